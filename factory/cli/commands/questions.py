import click

from factory.cli.options import client_here, json_option, only_run_option, project_command
from factory.cli.output import one_line, print_json
from factory.model.question import Asked
from factory.policy.questions import summarise
from factory.views.costs import money
from factory.views.questions import Saving, describe, questions, savings


@project_command
@only_run_option
@click.option("--limit", type=click.IntRange(0), default=200, show_default=True, help="How many of the last to list.")
@json_option
def command(run: str | None, limit: int, as_json: bool) -> None:
    """List what the decision model was asked, and what it saved."""
    asked, saved = client_here().read(lambda record: (questions(record, run, limit), savings(record, run)))
    if as_json:
        print_json({"questions": asked, "savings": saved})
    elif saved.questions:
        parts = (map(_question, asked), map(_saving, saved.tasks), (f"{line}." for line in describe(saved)))
        click.echo("\n\n".join(filter(None, map("\n".join, parts))))
    else:
        click.echo("No decision model has been asked anything. [decision_model] in your config sets one up.")


def _question(asked: Asked) -> str:
    about = f"{asked.run}/{asked.task}" if asked.run else "-"
    cost = money(None) if asked.cost is None else f"${asked.cost:.6f}"
    said = asked.effect or f"{summarise(asked)}; nothing changed"
    return f"{one_line(about):<8} {asked.topic:<9} {asked.seconds:5.2f} s {cost:>10}  {one_line(said, 300)}"


def _saving(saving: Saving) -> str:
    own = f"{money(saving.default_cost)} on {saving.instead_of}"
    return one_line(f"{saving.task} cost {money(saving.cost)} on {saving.model}; the same tokens are {own}")
