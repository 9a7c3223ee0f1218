import click

from factory.api.requests import Note
from factory.cli.following import follow
from factory.cli.options import client_here, detach_option, json_option, project_command
from factory.cli.output import progress
from factory.cli.preparing import get_ready, offer_repository
from factory.views.outcome import Outcome


@project_command
@click.argument("note", default="")
@detach_option
@json_option
def command(note: str, detach: bool, as_json: bool) -> None:
    """Have the CEO say where this project stands, and propose a plan for what is left.

    It reads AGENTS.md, CLAUDE.md, the README, TODO and plan files, the git log and the test set-up.
    Nothing changes until you approve the plan.

    \b
      factory takeover
      factory takeover "Only what the 2.0 release needs"
    """
    client = client_here()
    offer_repository(client.project)
    get_ready(client)
    started = client.post("/takeover", Note(note=note), Outcome)
    progress(f"{started.run} {started.state}: the CEO reads the project.")
    follow(client, started, as_json, detach)
