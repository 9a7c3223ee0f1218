"""Options that many commands share."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from factory.api.client import Client
from factory.errors import FactoryError
from factory.paths import Project

_FOLDER = "factory.folder"


def _remember_folder(context: click.Context, _: click.Parameter, folder: Path | None) -> None:
    if folder:
        context.meta[_FOLDER] = folder


def _print_empty_result(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        context.call_on_close(lambda: None if sys.exc_info()[1] else click.echo("{}"))


folder_option = click.option(
    "-C",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    expose_value=False,
    callback=_remember_folder,
    help="Work on the project that holds DIR.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
bare_json_option = click.option(
    "--json", is_flag=True, expose_value=False, callback=_print_empty_result, help="Print {} when it has worked."
)
run_option = click.option("--run", metavar="RUN", help="A run such as R1, rather than the latest.")
detach_option = click.option("--detach", is_flag=True, help="Return at once; the work goes on.")


def project_command(function: Callable[..., Any]) -> click.Command:
    """Makes a command that also takes -C."""
    return click.command(function.__module__.rpartition(".")[2])(folder_option(function))


def project_here(context: click.Context | None = None) -> Project:
    return Project.holding((context or click.get_current_context()).meta.get(_FOLDER, Path.cwd()))


def client_here() -> Client:
    return Client(project_here())


def complete_task(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    from factory.views.outcome import outcome

    try:
        return [task.id for task in Client(project_here(context)).read(outcome).tasks if task.id.startswith(typed)]
    except FactoryError:
        return []


def complete_decision(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    from factory.views.outcome import inbox

    try:
        return [decision.id for decision in Client(project_here(context)).read(inbox) if decision.id.startswith(typed)]
    except FactoryError:
        return []
