import click

from factory.api.client import Client
from factory.api.requests import Answer
from factory.cli.options import client_here, completer, json_option, project_command, project_here
from factory.cli.output import print_json
from factory.cli.preparing import get_ready
from factory.record.reader import Reader
from factory.views.outcome import Outcome, inbox
from factory.views.project_decision import ID


def _choices(context: click.Context) -> dict[str, tuple[str, ...]]:
    return {decision.id: decision.options for decision in Client(project_here(context)).read(inbox)}


@completer
def _complete_choice(context: click.Context) -> tuple[str, ...]:
    return _choices(context).get(context.params["decision"].upper(), ())


@project_command
@click.argument("decision", shell_complete=completer(_choices))
@click.argument("choice", shell_complete=_complete_choice)
@click.option("--note", default="", help="Goes to the worker or the CEO with your choice.")
@json_option
def command(decision: str, choice: str, note: str, as_json: bool) -> None:
    """Answer a decision. A question also takes free text as CHOICE.

    Rejecting a plan or a change with a note gets a new one; without a note it is given up.
    """
    client = client_here()
    name = ID if decision.upper() == ID else client.read(Reader.decision, decision).id
    get_ready(client)
    result = client.post(f"/decisions/{name}", Answer(choice=choice, note=note), Outcome)
    if as_json:
        print_json(result)
    else:
        state = f" {result.run} is {result.state}." if result.run else ""
        click.echo(f"{name} is answered.{state}" + f" `factory wait --run {result.run}` follows it." * result.moving)
