from factory.cli.following import follow
from factory.cli.options import client_here, detach_option, json_option, project_command, run_option
from factory.cli.preparing import get_ready
from factory.errors import NotFound
from factory.record.backup import list_backups
from factory.record.reader import Reader
from factory.trust.acceptance import accept
from factory.views.outcome import Outcome


@project_command
@run_option
@detach_option
@json_option
def command(run: str | None, detach: bool, as_json: bool) -> None:
    """Carry on with a run. Merged work is never done again, and nothing is planned again."""
    client = client_here()
    if not client.project.database.exists() and not list_backups(client.project):
        raise NotFound('There is no run here yet. Start one with `factory run "GOAL"`.')
    accept(client.project)
    get_ready(client)
    client.post("/engine/refresh")  # starts the engine, which mends a damaged record before it is read
    follow(client, client.post(f"/runs/{client.read(Reader.run, run).id}/resume", None, Outcome), as_json, detach)
