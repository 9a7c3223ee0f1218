import click

from factory.cli.options import client_here, json_option, project_command
from factory.cli.output import one_line, print_json
from factory.views.knowledge import notes


@project_command
@json_option
def command(as_json: bool) -> None:
    """List the notes that workers left for other tasks and the CEO, and whether each has been read.

    The work that they propose is in `factory todo`.
    """
    found = client_here().read(notes)
    if as_json:
        print_json(found)
        return
    lines = [f"{n.id}  {n.sender} → {n.to} ({'read' if n.read else 'unread'}): {n.text}" for n in found]
    click.echo("\n".join(one_line(line, 5000) for line in lines) or "No worker has left a note.")
