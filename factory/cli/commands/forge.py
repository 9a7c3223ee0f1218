import click

from factory.api.client import Client
from factory.cli.following import follow
from factory.cli.options import client_here, detach_option, folder_option, json_option, run_option
from factory.cli.output import one_line, print_json
from factory.cli.preparing import get_ready
from factory.views.forge import connection, pulls
from factory.views.outcome import Outcome


@click.group("forge", invoke_without_command=True)
@folder_option
@run_option
@json_option
@click.pass_context
def command(context: click.Context, run: str | None, as_json: bool) -> None:
    """Show the project's Gitea repository and pull requests, connect one, or import issues."""
    if context.invoked_subcommand is None:
        _show(client_here(), run, as_json)


@command.command()
@folder_option
@click.argument("repo", default="")
@click.option("--forge", default="", metavar="NAME", help="One of your config's forges, if it has several.")
@click.option("--create", is_flag=True, help="Make the repository, private, if it is missing.")
@json_option
def connect(repo: str, forge: str, create: bool, as_json: bool) -> None:
    """Make REPO the project's origin: NAME, OWNER/NAME or its address, by default the folder's name."""
    client = client_here()
    get_ready(client)
    client.post("/forge/connect", {"forge": forge, "repo": repo, "create": create})
    _show(client, None, as_json)


@command.command("import")
@folder_option
@click.option("--label", default="", help="Only issues with this label, whoever wrote them.")
@detach_option
@json_option
def import_issues(label: str, detach: bool, as_json: bool) -> None:
    """Start a run with a task for each open issue that has none yet. Merging a task closes its issue."""
    client = client_here()
    get_ready(client)
    follow(client, client.post("/forge/import", {"label": label}, Outcome), as_json, detach)


def _show(client: Client, run: str | None, as_json: bool) -> None:
    found, lines = client.read(connection), client.read(pulls, run)
    if as_json:
        print_json({"connection": found, "pulls": lines})
        return
    if found:
        click.echo(one_line(f"{found.repo} on {found.name} ({found.url})"))
    else:
        click.echo("The origin is on no configured forge, so nothing is pushed. See `factory forge connect --help`.")
    for line in lines:
        state = line.state + " by hand" * line.by_hand
        click.echo(f"  #{line.number:<4} {state:<14} {line.task}  {one_line(line.title, 60)}  {one_line(line.url)}")
