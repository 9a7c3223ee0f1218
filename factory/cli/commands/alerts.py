import sys

import click

from factory.cli.options import client_here, folder_option, json_option, project_here
from factory.cli.output import plain, print_json
from factory.errors import BadInput
from factory.settings import alert_urls
from factory.settings.editing import tell_engine


@click.group("alerts", invoke_without_command=True)
@folder_option
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List, add and test the services that hear of decisions, problems, passed budgets and finished runs."""
    if context.invoked_subcommand is None:
        context.invoke(list_services, as_json=as_json)


@command.command("list")
@folder_option
@json_option
def list_services(as_json: bool) -> None:
    """List the services, with their URLs hidden."""
    numbered = list(enumerate(alert_urls.services(), 1))
    if as_json:
        print_json([{"number": number, "url": url} for number, url in numbered])
    else:
        lines = "\n".join(f"{number}  {url}" for number, url in numbered)
        click.echo(plain(lines) or "No alert service is set up. `factory alerts add` takes any Apprise URL.")


@command.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
@folder_option
@click.pass_context
def add(context: click.Context) -> None:
    """Add an Apprise URL, from a hidden prompt or from stdin."""
    if context.args:
        raise BadInput("A URL on the command line stays in your shell's history. Run `factory alerts add` alone.")
    if sys.stdin.isatty():
        url = click.prompt("Apprise URL (not shown)", hide_input=True, err=True)
    else:
        url = sys.stdin.buffer.read(10_000).decode("utf-8-sig", "replace")
    number = alert_urls.add_url(url)
    tell_engine(project_here())
    click.echo(f"Stored as service {number}. `factory alerts test` tries it.")


@command.command()
@click.argument("number", type=int)
@folder_option
def remove(number: int) -> None:
    """Remove a service by its number."""
    alert_urls.remove_url(number)
    tell_engine(project_here())
    click.echo(f"Removed service {number}.")


@command.command("test")
@folder_option
@json_option
def try_services(as_json: bool) -> None:
    """Send every service a test. Exits 1 if any did not take it."""
    from factory.integrations.alerts import Delivery

    deliveries = client_here().post("/alerts/test", None, list[Delivery])
    if as_json:
        print_json(deliveries)
    else:
        click.echo(plain("\n".join(f"{'✓' if one.sent else '✗'} {one.service}  {one.detail}" for one in deliveries)))
    sys.exit(not all(one.sent for one in deliveries))
