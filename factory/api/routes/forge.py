"""The project's repository on a forge."""

from factory.api.requests import Name, Request
from factory.api.route import route
from factory.engine.core import Engine
from factory.views import forge
from factory.views.outcome import Outcome, outcome


class Connect(Request, frozen=True, kw_only=True):
    forge: Name = ""  # its name in the user's config; by default the only one
    repo: Name = ""  # NAME, OWNER/NAME or its address; by default the folder's name
    create: bool = False  # make it, private, if it is missing


class Import(Request, frozen=True, kw_only=True):
    label: Name | None = None


route("GET", "/forge")(forge.connection)
route("GET", "/runs/{run}/pulls")(forge.pulls)


@route("POST", "/forge/connect")
async def connect(engine: Engine, body: Connect) -> Outcome:
    """Make a repository on a configured forge the project's origin. An empty one is given the checked-out branch."""
    from factory.engine import forge_setup

    await forge_setup.connect(engine, body.forge, body.repo, body.create)
    return await engine.read(outcome)


@route("POST", "/forge/import", status=202)
async def import_issues(engine: Engine, body: Import) -> Outcome:
    """Start a run with a task for each open issue that has none yet."""
    from factory.engine import forge_setup

    return await engine.read(outcome, await forge_setup.import_issues(engine, body.label or ""))
