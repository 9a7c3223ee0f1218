"""What the factory tells the CEO. Each part is bounded, however large the run."""

from collections import Counter
from collections.abc import Mapping

from factory.model.plan import Plan
from factory.model.settings import Settings
from factory.plans.writing import write_plan
from factory.record.reader import Reader
from factory.views.costs import money
from factory.views.outcome import Outcome, TaskLine, inbox, outcome
from factory.views.story import story

_TASKS = 80
_DECISIONS = 20
_LINE = 400
_OUTPUT = 3000
_PLAN = 60_000

FIRST_PLAN = (
    "Read what you need of the project, then call propose_plan. Give each task a phase, its files and acceptance "
    "criteria. If this is too vague to plan, call ask_user_question instead."
)
VARIATION = (
    "To change the plan, call propose_plan with every task that is still to be done: one that you leave out is "
    "dropped. A task that keeps its id and title keeps each field that you leave out. Leave merged tasks out; they "
    "cannot change. Give new tasks ids that the run has not used. The person approves the difference."
)
TAKEOVER = (
    "Others began this project. From the survey below and what else you need to read, work out where it stands, and "
    "say so in the summary of propose_plan. Plan only what is left, and follow the project's own instructions. "
    "If you find nothing left, call ask_user_question."
)
NEW_RUN = "No run is open. If the person asks for work, call propose_plan, and it becomes a new run once approved."


def project(settings: Settings, check: str) -> str:
    roles = [f"- {name}: {settings.role(name).description}".removesuffix(": ") for name in settings.worker_roles()]
    return "\n".join(["Roles, the usual one first:", *roles, how_checked(settings, check)])


def how_checked(settings: Settings, check: str) -> str:
    if check:
        return f"Every task must pass the project's check: {check}"
    documents = " A task that only writes documents needs none." * ("criteria" in settings.project.review)
    return f"The project has no check. Let a first task create one, and give each task a check command.{documents}"


def plan_text(plan: Plan) -> str:
    text = write_plan(plan, default_role="")
    return text if len(text) <= _PLAN else f"{text[:_PLAN]}\n[The plan goes on. show_task gives any one task.]"


def sent_back(reasons: list[str]) -> str:
    return "\n".join(["The plan is not ready. Mend these, and propose it again:", *(f"- {r}" for r in reasons)])


def situation(record: Reader, run: str | None, doing: Mapping[str, str], brake: str) -> str:
    """How things stand this moment, in `run` or else the latest."""
    now = outcome(record, run)
    if now.run is None:
        return "The record: this project has had no run."
    lines = [f"The record now: {now.run} is {now.state}, and has cost {money(now.cost, now.unpriced)}."]
    lines += [f"Goal: {_short(now.goal)}", *([f"Nothing new starts, because {brake}."] if brake else [])]
    lines += _tasks(now, doing) if record.tasks(now.run) else _proposal(now)
    waiting = inbox(record)
    lines.append("Waiting for the person:" if waiting else "Nothing waits for the person.")
    lines += [
        f"- {d.id} ({d.kind}, {d.run}): {_short(d.text)} Options: {', '.join(d.options) or 'any text'}"
        for d in waiting[:_DECISIONS]
    ]
    return "\n".join(lines + _more(len(waiting) - _DECISIONS))


def task_record(record: Reader, task: str, run: str | None) -> str:
    told = story(record, task, run)
    parts = [_task(told.task, ""), plan_text(Plan(goal=f"Its brief in {told.run}", tasks=(told.plan,)))]
    parts.append(f"Attempts: {told.task.attempts}. Files changed: {', '.join(told.files[:40]) or 'none'}")
    for judgement in told.judgements[-4:]:
        found = judgement.evidence
        heading = f"Attempt {judgement.attempt}, {found.kind}: {found.verdict}. {_short(found.reason)}"
        parts.append(f"{heading}\n{found.output[-_OUTPUT:] if found.verdict != 'pass' else ''}".strip())
    parts += [f"{d.id} ({d.kind}): {_short(d.text)} Answer: {d.answer or 'none yet'}" for d in told.decisions[-4:]]
    return "\n\n".join([*parts, f"Its worker last said: {told.handoff[:_OUTPUT] or 'nothing'}"])


def _tasks(now: Outcome, doing: Mapping[str, str]) -> list[str]:
    counts = ", ".join(f"{count} {state}" for state, count in Counter(task.state for task in now.tasks).items())
    worth = {"merged": 2, "dropped": 2, "pending": 1, "blocked": 1}
    shown = {task.id for task in sorted(now.tasks, key=lambda task: worth.get(task.state, 0))[:_TASKS]}
    lines = [f"- {_task(task, doing.get(f'{now.run}/{task.id}', ''))}" for task in now.tasks if task.id in shown]
    return [f"Tasks: {counts}.", *lines, *_more(len(now.tasks) - _TASKS)]


def _proposal(now: Outcome) -> list[str]:
    lines = [f"- {task.id} {_short(task.title)} ({task.role})" for task in now.tasks[:_TASKS]]
    return [f"The plan proposed by {now.planner}:", *lines, *_more(len(now.tasks) - _TASKS)] if lines else []


def _task(task: TaskLine, doing: str) -> str:
    about = ", ".join(filter(None, (task.phase, task.role)))
    return f"{task.id} {_short(task.title)} ({about}): {task.state}. {_short(task.reason or doing)}".strip()


def _more(count: int) -> list[str]:
    return [f"- and {count} more"] if count > 0 else []


def _short(text: str) -> str:
    return " ".join(text[:_LINE].split())
