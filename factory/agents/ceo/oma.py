"""Open Multi Agent, run in the sidecar: it writes first plans and ranks tasks."""

import asyncio
import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from factory import paths
from factory.agents.ceo import reading
from factory.agents.ceo.connection import Connection
from factory.agents.ceo.oma_plan import INSTRUCTIONS, Answer, InvalidPlan, read_answer
from factory.errors import BadInput, FactoryError
from factory.model.agent import ModelRoute
from factory.model.plan import Plan, PlannedTask
from factory.programs import install
from factory.programs.catalogue import CATALOGUE

__all__ = ["InvalidPlan", "Oma", "prove", "supports", "unavailable", "version"]

MAX_TURNS = 30
PROOF_SECONDS = 180
MAX_TOKENS = 16_000  # Anthropic's client refuses much more without streaming, and OMA does not stream a plan
# Node drops a request that is unanswered for 300 seconds, and OMA would send it twice more, each time to be paid for.
CALL_SECONDS = 290
_PROVIDERS = {"openai-completions": "openai", "anthropic-messages": "anthropic"}
_OMA_NAMES = {"list_files": "glob", "read_file": "file_read", "search_text": "grep"}
_T = TypeVar("_T")


def supports(route: ModelRoute) -> bool:
    return route.api in _PROVIDERS


def _adapter(route: ModelRoute) -> str:
    """DeepSeek refuses a tool's result unless the reasoning before the call is sent back, which only its own does."""
    return "deepseek" if (route.provider, route.api) == ("deepseek", "openai-completions") else _PROVIDERS[route.api]


class Oma:
    def __init__(self, sidecar: Connection) -> None:
        self._sidecar = sidecar

    async def plan(self, goal: str, context: str, roles: Mapping[str, str], route: ModelRoute, proxy_url: str) -> Plan:
        """`roles` maps each name to a description, of which the model sees 140 characters."""
        if not supports(route):
            raise BadInput(f"OMA cannot speak {route.api}, the format of {route.provider}.")
        llm = {
            "provider": _adapter(route),
            "model": route.model,
            "base_url": proxy_url.rstrip("/"),
            "key": route.token,
            # OMA would send it as `max_tokens`, which OpenAI's reasoning models reject.
            "max_tokens": min(route.max_tokens or MAX_TOKENS, MAX_TOKENS)
            if route.api == "anthropic-messages"
            else None,
        }
        body = {
            "goal": goal,
            "instructions": f"{INSTRUCTIONS}\n\n{context}".strip(),
            "roles": dict(roles),
            "tools": {_OMA_NAMES[tool.name]: tool for tool in reading.TOOLS},
            "llm": llm,
            "max_turns": MAX_TURNS,
            "call_seconds": CALL_SECONDS,
        }
        return read_answer(await self._request("/plan", body, Answer), goal, roles)

    async def rank(self, tasks: Sequence[PlannedTask]) -> list[str]:
        """Every id, those that most others wait for first. Only `after` counts; ties keep their order."""
        body = {"tasks": [{"id": task.id, "after": task.after} for task in tasks]}
        return await self._request("/rank", body, list[str])

    async def _request(self, path: str, body: dict[str, Any], shape: type[_T]) -> _T:
        async def read(_call: str, tool: str, arguments: dict[str, Any]) -> str:
            return await reading.call(self._sidecar.project, tool, arguments)

        if (package := _package()) is None:
            raise FactoryError(_why_absent())
        try:
            return msgspec.convert(await self._sidecar.request(path, {"package": str(package), **body}, read), shape)
        except msgspec.ValidationError as error:
            raise FactoryError(f"OMA {version()} answered in an unknown form: {error}") from error


def _package() -> Path | None:
    folder = install.find("oma")
    return folder / "node_modules" / CATALOGUE["oma"].npm if folder else None


def _why_absent() -> str:
    return install.why_not_installable("oma") or f"OMA is not installed. {CATALOGUE['oma'].advice}"


def version() -> str | None:
    """Of the installed OMA."""
    if (package := _package()) is None:
        return None
    try:
        return str(json.loads((package / "package.json").read_bytes())["version"])
    except (OSError, ValueError, KeyError):
        return "unknown"


def _proofs_file() -> Path:
    return paths.programs_dir() / "oma-proofs.json"


def _proofs() -> dict[str, str | None]:
    """Why each version failed its proof, or None for one that passed."""
    try:
        return msgspec.json.decode(_proofs_file().read_bytes(), type=dict[str, str | None])
    except (OSError, msgspec.DecodeError):
        return {}


def unavailable() -> str | None:
    """Why OMA will not be used, or None if it will. Starts nothing."""
    if (installed := version()) is None:
        return _why_absent()
    return _proofs().get(installed, f"OMA {installed} has not been proved here yet. Run `factory setup`.")


async def prove(*, again: bool = False) -> str | None:
    """Why OMA will not be used, after a scripted plan has been run on it. That is done once a version, or `again`."""
    installed = version()
    if installed is None or (installed in _proofs() and not again):
        return unavailable()
    with tempfile.TemporaryDirectory() as folder:
        sidecar = Connection(paths.Project(Path(folder)))
        try:
            # Outside the proof, so that a fault of another program is not held against OMA.
            await sidecar.start()
            await asyncio.to_thread(lambda: (install.require("git"), install.require("rg")))
            try:
                fault = await asyncio.wait_for(_find_fault(Oma(sidecar), sidecar.project.root), PROOF_SECONDS)
            except TimeoutError:
                fault = f"it had not finished after {PROOF_SECONDS} seconds."
            except FactoryError as error:
                fault = str(error)
        finally:
            await sidecar.close()
            shutil.rmtree(sidecar.project.runtime, ignore_errors=True)
    reason = fault and f"OMA {installed} failed its proof: {fault}"
    paths.write_atomically(_proofs_file(), json.dumps(_proofs() | {installed: reason}))
    return reason


async def _find_fault(oma: Oma, root: Path) -> str | None:
    from factory.scripted.model import Call, Reply, ScriptedModel

    for name, text in {"open": "in plain view", "shut": "kept from view", ".gitignore": "shut"}.items():
        (root / name).write_text(text)
    calls = [Call("file_read", {"path": str(root / name)}) for name in ("open", "shut")]
    calls += [Call("grep", {"pattern": "view"})]
    written = [
        {"title": "One", "description": "Start.\nFiles: a", "assignee": "writer", "role": "First"},
        {"title": "Two", "description": "Go on.", "assignee": "developer", "dependsOn": ["One"]},
    ]
    expected = (
        PlannedTask(id="T1", title="One", description="Start.", files=("a",), role="writer", phase="First"),
        PlannedTask(id="T2", title="Two", description="Go on.", after=("T1",)),
    )
    for api in ("openai-completions", "anthropic-messages"):
        with ScriptedModel(
            lambda sent: Reply(json.dumps(written)) if sent.messages[1:] else Reply(calls=calls)
        ) as model:
            route = ModelRoute(provider="proof", api=api, model="scripted", token="proof")
            plan = await oma.plan("Prove it", "", {"developer": "Codes", "writer": "Writes"}, route, model.url)
        if plan.tasks != expected:
            return "the plan came back changed."
        last = model.requests[-1]
        if sorted(last.tools) != sorted(_OMA_NAMES.values()):
            return f"its coordinator was offered the tools {', '.join(last.tools)}."
        if b"in plain view" not in last.raw or b"kept from view" in last.raw:
            return "its coordinator did not read exactly the files that it may."
    return None if await oma.rank(expected[::-1]) == ["T1", "T2"] else "its scheduler ranked two tasks wrongly."
