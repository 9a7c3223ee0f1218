from datetime import datetime
from typing import BinaryIO
from zoneinfo import ZoneInfo

import click

from factory.api.client import Client
from factory.api.requests import AddRoutine
from factory.cli.options import client_here, detach_option, folder_option, json_option
from factory.cli.output import one_line, plain, print_json
from factory.errors import BadInput
from factory.routines.routine import read_name
from factory.views.routines import RoutineLine, routine, routines, text

name_argument = click.argument("name")


@click.group("routine", invoke_without_command=True)
@folder_option
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Run a goal or a written plan on a cron schedule.

    \b
      factory routine add nightly "0 3 * * *" "Update the dependencies" --yes
      factory routine add weekly @weekly --plan tidy.md
      factory routine add morning "0 8 * * *" --digest
    """
    if context.invoked_subcommand is None:
        context.invoke(list_routines, as_json=as_json)


@command.command("list")
@folder_option
@json_option
def list_routines(as_json: bool) -> None:
    """List the routines, each with its next time and its last run."""
    client = client_here()
    found = client.read(routines)
    if as_json:
        print_json(found)
        return
    click.echo("\n".join(map(_describe, found)) or "There is no routine. See `factory routine add --help`.")
    if any(one.due for one in found) and not client.is_running():
        click.echo("\nNo engine is running, so none will fire. `factory` or `factory serve` starts it.")


@command.command()
@folder_option
@name_argument
@click.argument("cron")
@click.argument("goal", required=False)
@click.option("--plan", "plan_file", type=click.File("rb"), help="A written plan (- for stdin), kept as it is now.")
@click.option("--digest", is_flag=True, help="Send the digest as an alert, rather than start a run.")
@click.option("--zone", default="", metavar="ZONE", help="Such as Europe/London. By default this machine's.")
@click.option("--yes", "-y", is_flag=True, help="Approve the CEO's plan unseen, every time.")
@json_option
def add(
    name: str,
    cron: str,
    goal: str | None,
    plan_file: BinaryIO | None,
    digest: bool,
    zone: str,
    yes: bool,
    as_json: bool,
) -> None:
    """Add a routine. CRON is five fields in quotes, or @hourly, @daily, @weekly or @monthly."""
    from factory.cli.preparing import get_ready
    from factory.plans.written import decode_plan
    from factory.routines.timetable import read_cron, read_zone

    if bool(goal and goal.strip()) + bool(plan_file) + digest != 1:
        raise BadInput("Give a goal, or a written plan with --plan FILE, or --digest.")
    request = AddRoutine(
        name=read_name(name),
        cron=read_cron(cron),
        zone=read_zone(zone),
        goal=goal,
        plan=decode_plan(plan_file, plan_file.name) if plan_file else None,
        source=plan_file.name if plan_file else "plan",
        approve=yes,
        digest=digest,
    )
    get_ready(client := client_here())
    _print(client.post("/routines", request, RoutineLine), as_json)


@command.command()
@folder_option
@name_argument
@json_option
def show(name: str, as_json: bool) -> None:
    """Show a routine with the whole of its goal or plan."""
    from msgspec.structs import asdict

    client = client_here()
    line, whole = client.read(routine, name), client.read(text, name)
    print_json({**asdict(line), "text": whole}) if as_json else click.echo(f"{_describe(line)}\n\n{plain(whole)}")


@command.command()
@folder_option
@name_argument
@json_option
def pause(name: str, as_json: bool) -> None:
    """Let a routine's times pass."""
    client = client_here()
    _print(client.post(_path(client, name, "pause"), None, RoutineLine), as_json)


@command.command()
@folder_option
@name_argument
@json_option
def resume(name: str, as_json: bool) -> None:
    """Take up a paused routine, from its next time on."""
    from factory.cli.preparing import get_ready

    path = _path(client := client_here(), name, "resume")
    get_ready(client)
    _print(client.post(path, None, RoutineLine), as_json)


@command.command()
@folder_option
@name_argument
@json_option
def remove(name: str, as_json: bool) -> None:
    """Forget a routine. Its runs stay in the record."""
    client = client_here()
    client.post(_path(client, name, "remove"))
    print_json({"removed": name.lower()}) if as_json else click.echo(plain(f"Removed {name.lower()}."))


@command.command("run-now")
@folder_option
@name_argument
@detach_option
@json_option
def run_now(name: str, detach: bool, as_json: bool) -> None:
    """Fire a routine now, and follow its run. Its schedule stays as it is."""
    from factory.cli.following import follow
    from factory.cli.preparing import get_ready
    from factory.views.outcome import outcome

    path = _path(client := client_here(), name, "run")
    get_ready(client)
    fired = client.post(path, None, RoutineLine)
    follow(client, client.read(outcome, fired.run), as_json, detach) if fired.run else _print(fired, as_json)


def _path(client: Client, name: str, verb: str) -> str:
    return f"/routines/{read_name(client.read(routine, name).name)}/{verb}"


def _print(line: RoutineLine, as_json: bool) -> None:
    print_json(line) if as_json else click.echo(_describe(line))


def _describe(line: RoutineLine) -> str:
    if line.due:
        standing = f"next {datetime.fromtimestamp(line.due, ZoneInfo(line.zone)):%a %d %b %Y %H:%M}"
    elif line.state == "paused":
        standing = "paused"
    else:
        standing = "held until the project is accepted: see `factory trust`"
    facts = [f"{line.schedule} ({line.zone}); {standing}"]
    facts += ["Each plan waits for your approval."] * (line.kind == "goal" and not line.approve)
    facts += [f"Last run: {line.run}, {line.run_state}"] * bool(line.run) + [f"Last time {line.note}"] * bool(line.note)
    head = f"{click.style(one_line(line.name), bold=True)}  {one_line(line.summary)}"
    return "\n".join([head, *(f"  {one_line(fact, 400)}" for fact in facts)])
