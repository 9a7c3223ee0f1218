import sys

import click

from factory.api.requests import Say
from factory.cli.following import WAITING_FOR_A_PERSON
from factory.cli.options import client_here, completer, json_option, project_command, run_option, task_ids
from factory.cli.output import plain, print_json
from factory.cli.preparing import get_ready
from factory.model.message import CEO, Delivery, Message
from factory.record.reader import Reader


@project_command
@click.argument("to", metavar="TASK|ceo", shell_complete=completer(lambda context: [CEO, *task_ids(context)]))
@click.argument("text")
@run_option
@click.option("--wait", is_flag=True, help="Wait for the reply, and print it.")
@json_option
def command(to: str, text: str, run: str | None, wait: bool, as_json: bool) -> None:
    """Talk to a worker, running or finished, or to the CEO.

    A worker goes on in its own conversation. Any change it makes is checked before it merges.
    """
    client = client_here()
    to = CEO if to.lower() == CEO else client.read(Reader.task, to, run).key
    get_ready(client)
    message = client.post("/messages", Say(to=to, text=text), Message)
    if wait:
        message = client.post(f"/messages/{message.id}/wait", None, Message)
    unanswered = wait and message.delivery is not Delivery.CLOSED
    if as_json:
        print_json(message)
    elif unanswered:
        click.echo(f"{to} cannot reply until you decide something. See `factory status`.")
    else:
        click.echo(plain(message.reply) if wait else f"{message.id} is stored for {to}.")
    if unanswered:
        sys.exit(WAITING_FOR_A_PERSON)
