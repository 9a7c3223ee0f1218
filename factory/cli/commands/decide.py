import click

from factory.api.requests import RecordChoice
from factory.cli.following import follow
from factory.cli.options import client_here, detach_option, json_option, project_command
from factory.cli.preparing import get_ready
from factory.views.outcome import outcome


@project_command
@click.argument("choice", metavar="CHOICE|ID")
@click.option("--why", default="", help="The reasons, and what was rejected.")
@detach_option
@json_option
def command(choice: str, why: str, detach: bool, as_json: bool) -> None:
    """Write a lasting choice into docs/decisions/, through the check and the merge queue.

    CHOICE is one line, or the id of one of `factory answers`.
    """
    get_ready(client := client_here())
    key = client.post("/decision-records", RecordChoice(choice=choice, why=why), str)
    follow(client, client.read(outcome, key.partition("/")[0]), as_json, detach)
