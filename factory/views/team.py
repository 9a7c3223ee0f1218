"""Who does what, and how it has gone for each role and model."""

from collections import defaultdict
from statistics import median

from msgspec import Struct

from factory.model.plan import DEFAULT_ROLE
from factory.model.task import Stage
from factory.record.reader import Reader
from factory.settings.project import load_settings
from factory.settings.trial import TRIAL_ROLE
from factory.views.costs import money

_TASKS = "SELECT CAST(body AS BLOB) FROM tasks WHERE stage != 'pending' AND (?1 IS NULL OR run = ?1)"
_COSTS = """SELECT role, provider || '/' || model, total(dollars), sum(requests), sum(unpriced) FROM costs
    WHERE ?1 IS NULL OR run = ?1 GROUP BY 1, 2"""


class _Planned(Struct, gc=False):
    id: str
    role: str = DEFAULT_ROLE


class _Role(Struct, gc=False):
    provider: str = ""
    model: str = ""


class _Task(Struct, gc=False):
    """Only what is counted, since every task of the project is read."""

    run: str
    plan: _Planned
    stage: Stage
    role: _Role | None = None
    failures: int = 0
    verdict: str | None = None
    started: float | None = None
    ended: float | None = None
    ready_made: bool = False


class Tally(Struct, kw_only=True):
    """One role on one model. A task that moved to a fallback counts there; each request, where it was made."""

    model: str
    tasks: int = 0
    merged: int = 0
    judged: int = 0  # tasks that passed or failed; a refusal says nothing of the worker
    passed: int = 0  # of those, without a fail
    pass_rate: float | None = None
    seconds: float | None = None  # the median from start to merge
    cost: float | None = 0.0  # None is unpriced
    unpriced: int = 0


class Member(Struct, frozen=True, kw_only=True):
    role: str
    description: str
    model: str  # as the settings give it
    working: list[str]  # tasks, as R1/T2
    tallies: list[Tally]


def team(record: Reader, run: str | None = None) -> list[Member]:
    """Every role, with its pass rate, time and cost on each model. Over the whole project, unless a run is named."""
    settings, run = load_settings(record.project), run and record.run(run).id
    tallies: dict[str, dict[str, Tally]] = {name: {} for name in settings.roles}
    working, times = defaultdict(list), defaultdict(list)

    def tally_of(role: str, model: str) -> Tally:
        by_model = tallies.setdefault(role, {})
        return by_model.get(model) or by_model.setdefault(model, Tally(model=model))

    for task in record.bodies(_Task, _TASKS, run):
        if task.role and task.role.model and task.started is not None and not task.ready_made:
            tally = tally_of(role := task.plan.role, f"{task.role.provider}/{task.role.model}")
            tally.tasks += 1
            tally.judged += bool(task.failures or task.verdict == "pass")
            tally.passed += not task.failures and task.verdict == "pass"
            if task.stage is Stage.MERGED:
                tally.merged += 1
                times[role, tally.model].append((task.ended or task.started) - task.started)
            elif task.stage is Stage.WORKING:
                working[role].append(f"{task.run}/{task.plan.id}")
    for role, model, dollars, requests, unpriced in record.rows(_COSTS, run):
        tally = tally_of(role, model)
        tally.cost, tally.unpriced = None if unpriced == requests else round(dollars, 8), unpriced
    tallies.pop(TRIAL_ROLE, None)
    members = []
    for role, by_model in tallies.items():
        for tally in by_model.values():
            tally.pass_rate = tally.passed / tally.judged if tally.judged else None
            tally.seconds = round(median(times[role, tally.model]), 1) if times[role, tally.model] else None
        now = settings.role(role) if role in settings.roles else None
        members.append(
            Member(
                role=role,
                description=now.description if now else "No longer in the settings",
                model="/".join(filter(None, (now.provider, now.model))) if now else "",
                working=working[role],
                tallies=list(by_model.values()),
            )
        )
    return members


def figures(tally: Tally) -> str:
    """In words, for the command and the page alike."""
    parts = [f"{tally.merged}/{tally.tasks} merged"] if tally.tasks else []
    if tally.pass_rate is not None:
        parts.append(f"{tally.pass_rate:.0%} passed first time")
    if tally.seconds is not None:
        parts.append(f"{tally.seconds:.0f} s each" if tally.seconds < 120 else f"{tally.seconds / 60:.0f} min each")
    return " · ".join([*parts, money(tally.cost, tally.unpriced)])
