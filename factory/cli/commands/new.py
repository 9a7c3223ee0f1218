import shlex
from pathlib import Path

import click

from factory.cli.options import json_option
from factory.cli.output import plain, print_json
from factory.projects.adoption import new_project


@click.command("new")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--research", is_flag=True, help="For documents rather than code: tasks go to a researcher.")
@json_option
def command(folder: Path, research: bool, as_json: bool) -> None:
    """Start a new project in DIR."""
    project = new_project(folder, "research" if research else "software")
    if as_json:
        print_json({"root": str(project.root)})
    else:
        click.echo(plain(f"Started {project.root}\nNext: cd {shlex.quote(str(folder))} && factory"))
