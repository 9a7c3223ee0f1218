from typing import BinaryIO

import click

from factory.api.requests import Revise
from factory.cli.options import client_here, json_option, project_command, run_option
from factory.cli.output import plain, print_json, print_outcome, progress
from factory.cli.preparing import get_ready
from factory.errors import NotFound
from factory.record.reader import Reader
from factory.views.log import log
from factory.views.outcome import Outcome, plan


@project_command
@click.argument("file", type=click.File("rb"), required=False)
@run_option
@json_option
def command(file: BinaryIO | None, run: str | None, as_json: bool) -> None:
    """Print a run's plan, or the proposal that waits. With FILE (- for stdin), make that the plan.

    A plan that you write needs no approval. A task that it leaves out is dropped; merged work is never touched.

    \b
      factory plan > plan.md
      factory plan plan.md
    """
    from factory.plans.writing import write_plan
    from factory.plans.written import decode_plan
    from factory.settings.project import load_settings

    client = client_here()
    run = client.read(Reader.run, run).id
    if file is None:
        if not (found := client.read(plan, run)).tasks:
            raise NotFound(f"{run} has no plan. `factory status` says where it stands.")
        if as_json:
            print_json(found)
        else:
            click.echo(plain(write_plan(found, load_settings(client.project).project.default_role)), nl=False)
        return
    request = Revise(plan=decode_plan(file, file.name), source=file.name)
    get_ready(client)
    seen = max((event.id for event in client.read(log, run, None, "plan", None, 1)), default=0)
    result = client.post(f"/runs/{run}/plan", request, Outcome)
    for event in client.read(log, run, None, "plan"):
        if event.id > seen:
            progress(event.text)
    print_outcome(result, as_json)
