from factory.cli.following import follow
from factory.cli.options import client_here, detach_option, json_option, project_command, run_option
from factory.record.reader import Reader
from factory.views.outcome import outcome


@project_command
@run_option
@detach_option
@json_option
def command(run: str | None, detach: bool, as_json: bool) -> None:
    """Wait until nothing can move without you, and print the outcome."""
    client = client_here()
    follow(client, client.read(outcome, client.read(Reader.run, run).id), as_json, detach)
