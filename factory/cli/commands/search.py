import math
from collections.abc import Callable
from functools import cache

import click

from factory.cli.options import client_here, complete_run, json_option, project_command
from factory.cli.output import one_line, print_json
from factory.record.search_conversations import bring_up_to_date
from factory.views.search import MOST, search


@project_command
@click.argument("text", nargs=-1, required=True)
@click.option("--run", metavar="RUN", shell_complete=complete_run, help="Only this run, rather than all.")
@click.option("--limit", "-n", type=click.IntRange(1, MOST), default=20, show_default=True, help="The best N passages.")
@json_option
def command(text: tuple[str, ...], run: str | None, limit: int, as_json: bool) -> None:
    """Search the plans, notes, verdicts, answers and redacted conversations of every run."""
    client = client_here()

    @cache
    def redactor() -> Callable[[str], str]:  # dear to load, and mostly the engine has left nothing to redact
        from factory.redaction.project import project_redactor

        return project_redactor(client.project).text

    client.read(bring_up_to_date, lambda words: redactor()(words), math.inf)
    hits = client.read(search, " ".join(text), limit, run)
    if as_json:
        print_json(hits)
        return
    for hit in hits:
        about = "/".join(filter(None, (hit.run, hit.task))) or "CEO"
        click.echo(f"{click.style(one_line(about), bold=True)} {hit.kind}\n  {one_line(hit.text, 600)}")
    if not hits:
        click.echo("Nothing holds those words.")
