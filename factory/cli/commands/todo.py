import click

from factory.cli.options import client_here, json_option, project_command
from factory.cli.output import one_line, print_json
from factory.errors import NotFound
from factory.trust.acceptance import is_accepted
from factory.views.todo import has_jottings, offers


@project_command
@click.argument("verb", required=False, type=click.Choice(["accept", "dismiss"], case_sensitive=False))
@click.argument("offer", required=False)
@json_option
def command(verb: str | None, offer: str | None, as_json: bool) -> None:
    """List the tasks proposed in .factory/inbox.md and todo.txt, or accept or dismiss one by its id.

    An accepted one joins the open run as a task, or else starts a run.
    """
    client = client_here()
    if client.read(has_jottings) and is_accepted(client.project):
        client.post("/todo/collect")
    found = client.read(offers)
    if verb is None:
        result: object = found
        lines = [f"{one.id}  {one_line(one.text)}" for one in found]
        how = "Add a line to .factory/todo.txt, or a checkbox to .factory/inbox.md, to offer a task."
        ending = "→ factory todo accept|dismiss ID" if found else how
        said = "\n".join([*lines, ending])
    elif offer is None:
        raise click.UsageError(f"Say which line to {verb}. `factory todo` lists their ids.")
    elif offer.lower() not in {one.id for one in found}:
        raise NotFound(f"Nothing offers {offer}. `factory todo` lists what is offered.")
    else:
        task = client.post(f"/todo/{offer.lower()}/{verb}")
        result, said = {"task": task}, f"Added as {task}." if task else "Dismissed. The audit log keeps its words."
    if as_json:
        print_json(result)
    else:
        click.echo(said)
