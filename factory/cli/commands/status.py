from factory.cli.options import client_here, json_option, project_command, run_option
from factory.cli.output import print_outcome
from factory.views.outcome import outcome


@project_command
@run_option
@json_option
def command(run: str | None, as_json: bool) -> None:
    """Show a run: its tasks, its cost, and what waits for you."""
    print_outcome(client_here().read(outcome, run), as_json)
