from factory.cli.options import client_here, json_option, project_command, run_option
from factory.cli.output import print_outcome
from factory.record.reader import Reader
from factory.views.outcome import Outcome


@project_command
@run_option
@json_option
def command(run: str | None, as_json: bool) -> None:
    """Start nothing new. Tasks that have begun go on."""
    client = client_here()
    print_outcome(client.post(f"/runs/{client.read(Reader.run, run).id}/pause", None, Outcome), as_json)
