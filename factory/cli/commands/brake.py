import click

from factory.cli.options import client_here, json_option, project_command
from factory.cli.output import plain, print_json
from factory.settings.brakes import set_cap, set_stop, stops
from factory.views.brakes import brakes


@project_command
@click.argument("verb", required=False, type=click.Choice(["on", "off", "cap"], case_sensitive=False))
@click.argument("dollars", required=False, metavar="[DOLLARS|none]")
@click.option("--all", "everywhere", is_flag=True, help="For all of your projects.")
@json_option
def command(verb: str | None, dollars: str | None, everywhere: bool, as_json: bool) -> None:
    """Show the brakes, or set one. Under a brake nothing new starts, and tasks that have begun go on.

    \b
      factory brake on [--all]     makes the STOP file; off removes it
      factory brake cap 20         at most $20 a day in this project; none lifts it
    """
    from factory.settings.project import load_settings

    client = client_here()
    if (verb == "cap") != (dollars is not None) or (everywhere and verb not in ("on", "off")):
        raise click.UsageError("Use `brake on|off [--all]` or `brake cap DOLLARS|none`.")
    if dollars is not None:
        set_cap(client.project, dollars)
    elif verb:
        set_stop(client.project, verb == "on", everywhere)
    reasons = client.read(brakes)
    # A mistake in the settings must not get in the way of a STOP.
    cap = None if verb in ("on", "off") else load_settings(client.project).project.daily_cap
    if as_json:
        print_json({"brakes": reasons} | ({} if verb in ("on", "off") else {"daily_cap": cap}))
        return
    lines = [f"Nothing new starts, because {reason}." for reason in reasons] or ["No brake is on."]
    lines += [] if cap is None else [f"The daily cap is ${cap:g}."]
    if verb == "off" and stops(client.project):
        lines.append(f"→ factory brake off{' --all' * (not everywhere)}")
    click.echo(plain("\n".join(lines)))
