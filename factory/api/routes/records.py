"""Search, the digest and the auditor."""

from factory.api.route import route
from factory.engine.core import Engine
from factory.errors import NotFound
from factory.policy.state import Draft
from factory.views.audit import DISMISSED, flags, last_flags
from factory.views.digest import digest
from factory.views.search import search

route("GET", "/search")(search)
route("GET", "/digest")(digest)
route("GET", "/flags")(flags)


@route("POST", "/flags/{flag}/dismiss")
async def dismiss_flag(engine: Engine, flag: str) -> None:
    """The auditor does not raise it again."""
    name = flag.lower()
    for view in (last_flags, flags):
        if any(one.id == name for one in await engine.read(view)):
            return engine.apply(Draft.remember, DISMISSED, name, True)
    raise NotFound(f"There is no flag {flag[:40]}. `factory audit` lists them.")
