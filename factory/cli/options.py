"""Options that many commands share."""

import re
import sys
from collections.abc import Callable, Iterable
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
detach_option = click.option("--detach", is_flag=True, help="Return at once; the work goes on.")


def project_command(function: Callable[..., Any]) -> click.Command:
    """Makes a command that also takes -C."""
    return click.command(function.__module__.rpartition(".")[2])(folder_option(function))


def project_here(context: click.Context | None = None) -> Project:
    return Project.holding((context or click.get_current_context()).meta.get(_FOLDER, Path.cwd()))


def client_here() -> Client:
    return Client(project_here())


def completer(words: Callable[[click.Context], Iterable[str]]) -> Callable[..., list[str]]:
    """Offers only plain words: bash would put an agent's text on the command line unquoted."""

    def complete(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
        try:
            found = list(words(context))
        except FactoryError:
            return []
        return [word for word in found if word.lower().startswith(typed.lower()) and re.fullmatch(r"[\w.-]+", word)]

    return complete


def task_ids(context: click.Context) -> list[str]:
    from factory.views.outcome import outcome

    return [task.id for task in Client(project_here(context)).read(outcome, context.params.get("run")).tasks]


@completer
def complete_run(context: click.Context) -> list[str]:
    from factory.views.outcome import runs

    return [line.run for line in Client(project_here(context)).read(runs)]


complete_task = completer(task_ids)
run_option = click.option(
    "--run", metavar="RUN", shell_complete=complete_run, help="A run such as R1, rather than the latest."
)
only_run_option = click.option(
    "--run",
    metavar="RUN",
    shell_complete=complete_run,
    help="One run such as R1, or latest, rather than the whole project.",
)
