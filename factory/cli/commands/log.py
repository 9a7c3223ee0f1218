import click

from factory.cli.options import client_here, complete_task, json_option, project_command, run_option
from factory.cli.output import event_line, print_json
from factory.record.reader import Reader
from factory.views.log import MOST, log


@project_command
@click.argument("task", required=False, shell_complete=complete_task)
@run_option
@click.option("--all", "everything", is_flag=True, help="Every run, and what belongs to none.")
@click.option("--kind", help="Only events such as task.merged, or of a subject such as decision.")
@click.option("--limit", "-n", type=click.IntRange(1, MOST), default=1000, show_default=True, help="The last N events.")
@json_option
def command(task: str | None, run: str | None, everything: bool, kind: str | None, limit: int, as_json: bool) -> None:
    """Print the audit log of a run, or of one task."""
    client = client_here()
    if not (run or everything or task) and (latest := client.read(Reader.latest_run)):
        run = latest.id
    events = client.read(log, run, task, kind, limit=limit)
    if as_json:
        print_json(events)
    else:
        click.echo(
            "\n".join(event_line(event, 400, "%Y-%m-%d %H:%M:%S") for event in events) or "Nothing is recorded yet."
        )
