import click

from factory.api.requests import Note
from factory.cli.following import await_proposal
from factory.cli.options import client_here, detach_option, json_option, project_command, run_option
from factory.cli.output import progress
from factory.cli.preparing import get_ready
from factory.record.reader import Reader
from factory.views.outcome import Outcome


@project_command
@click.argument("note", default="")
@run_option
@detach_option
@json_option
def command(note: str, run: str | None, detach: bool, as_json: bool) -> None:
    """Have the CEO plan what is left of a run afresh.

    The difference waits for your approval, and work goes on meanwhile. Merged work is never touched.

    \b
      factory replan "Split T4, and leave the docs for later"
    """
    client = client_here()
    run = client.read(Reader.run, run).id
    get_ready(client)
    started = client.post(f"/runs/{run}/replan", Note(note=note), Outcome)
    progress(f"The CEO is planning {run} again.")
    await_proposal(client, started, as_json, detach)
