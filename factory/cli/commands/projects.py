from pathlib import Path

import click

from factory.cli.options import json_option, project_command
from factory.cli.output import one_line, plain, print_json
from factory.errors import NotFound
from factory.paths import Project
from factory.projects.opened import forget, known
from factory.views.projects import projects


@project_command
@click.option("--forget", "unwanted", metavar="DIR", type=Path, help="Take a project off the list. Its files stay.")
@json_option
def command(unwanted: Path | None, as_json: bool) -> None:
    """List the projects you have opened, those that need you first."""
    if unwanted:
        project = Project(unwanted)
        if all(project.id != other.id for other, _ in known()):
            raise NotFound(f"{project.root} is not on the list. `factory projects` shows it.")
        forget(project)
    found = projects()
    if as_json:
        print_json(found)
        return
    width = max((len(line.name) for line in found), default=0)
    for line in found:
        state = f"{line.run} {line.state}" if line.run else "unreadable" if line.problem else "no run yet"
        waiting = f"{line.waiting} to decide" if line.waiting else ""
        click.echo(f"{one_line(line.name):<{width}}  {state:<13} {waiting:<12}  {plain(line.root)}")
    if not found:
        click.echo("No project has been opened yet. Run `factory` in a folder, or start one with `factory new DIR`.")
