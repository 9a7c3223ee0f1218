"""What the decision model is asked, and what may follow. It can choose a cheaper model, warn, label and doubt."""

import heapq
import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from factory.model.decision import Kind
from factory.model.plan import PlannedTask
from factory.model.question import YES, Answer, Asked, Cheaper, Question
from factory.model.task import Extent
from factory.model.verdict import Evidence
from factory.policy.state import Draft

ASKED, CHEAPER = "asked", "cheaper"  # kinds of fact
SURE, LIKELY = 0.8, 0.5
NO_TASK = "(none)"
LABELLED = (Kind.FAILED, Kind.REFUSED, Kind.RECHECK)
_CANDIDATES, _LOOK_BACK = 20, 300
_LONGEST_DECISION = 1000
_FAILURES = {
    "code": "The change is wrong or unfinished.",
    "test": "A test or review is itself wrong, flaky or out of date.",
    "environment": "A program, package, service, permission or resource is missing or broken.",
    "other": "None of these.",
}

TRIAL = Question(
    topic="trial",
    text="What kind of failure is this?",
    state={"reason": "the check exited with 127", "output": "sh: pytest: command not found"},
    options=_FAILURES,
)


def describe(task: PlannedTask) -> str:
    files = f"Files: {', '.join(task.files)}" if task.files else ""
    return "\n".join(filter(None, (task.title, files, *(f"- {line}" for line in task.criteria), task.description)))


def which_model(task: PlannedTask, own: str, cheaper: Sequence[str]) -> Question:
    options = dict.fromkeys(cheaper, "A cheaper model. Enough for small, routine, clearly specified work.")
    return Question(
        topic="model",
        text="Which is the cheapest of these models that will do this coding task correctly at the first attempt?",
        state={"role": task.role, "task": describe(task)},
        options=options | {own: "The usual, more capable model. Needed for design, debugging, risky or vague work."},
    )


def which_duplicate(task: PlannedTask, earlier: Sequence[PlannedTask]) -> Question:
    """Only the tasks that share most words with it are offered, so a question does not grow with the plan."""
    words = _words(task)
    near = heapq.nlargest(_CANDIDATES, earlier[-_LOOK_BACK:], key=lambda other: len(words & _words(other)))
    return Question(
        topic="duplicate",
        text="Which of these tasks asks for the same work as this one?",
        state={"task": describe(task)},
        options={other.id: describe(other) for other in near} | {NO_TASK: "None: it asks for work of its own."},
    )


def _words(task: PlannedTask) -> set[str]:
    return set(re.findall(r"\w{3,}", f"{task.title} {task.description[:200]}".casefold()))


def is_needless(task: PlannedTask, other: PlannedTask) -> Question:
    return Question(
        topic="duplicate",
        text=f"Once the other task ({other.id}) is done, is nothing of this task left to do?",
        state={"task": describe(task), "other task": describe(other)},
    )


def which_failure(task: PlannedTask, evidence: Evidence) -> Question:
    state = {"task": describe(task), "judge": evidence.kind, "reason": evidence.reason, "output": evidence.output}
    return replace(TRIAL, topic="failure", state=state)


def should_be_seen(task: PlannedTask, extent: Extent, patch: str) -> Question:
    return Question(
        topic="merge",
        text="Is this change risky, surprising or beyond its task, so that a person should read it before it merges?",
        state={"task": describe(task), "files": "\n".join(extent.files), "diff": patch},
    )


def chosen(answer: Answer | None, at_least: float = SURE) -> str:
    """Nothing, unless it is sure enough."""
    return answer.choice if answer and answer.probability >= at_least else ""


def pick_model(answer: Answer | None, cheaper: Mapping[str, Cheaper]) -> Cheaper | None:
    return cheaper.get(chosen(answer))


def doubt_in(answer: Answer | None) -> str:
    if answer and chosen(answer) == YES:
        return f"the decision model thinks that you should see it ({answer.probability:.0%})"
    return ""


def warning_in(answer: Answer | None, task: PlannedTask, other: PlannedTask) -> str:
    if answer and chosen(answer) == YES:
        return f"{task.id} may be a duplicate of {other.id} ({answer.probability:.0%})"
    return ""


def label_in(answer: Answer | None) -> str:
    if answer and chosen(answer, LIKELY):
        return f"probable cause: {answer.choice} ({answer.probability:.0%})"
    return ""


def summarise(asked: Asked) -> str:
    if asked.answer is None:
        return f"no answer, as it {asked.trouble}"
    return f"{asked.answer.choice} {asked.answer.probability:.0%}"


def recorded(draft: Draft, name: str, asked: Asked) -> None:
    """A warning or a label also joins the decision that it bears on, whose options stay as they are."""
    draft.remember(ASKED, name, asked)
    if asked.effect:
        kind, text = f"advice.{asked.topic}", asked.effect
    else:
        kind, text = "advice.noted", f"{asked.topic}: {summarise(asked)}"
    task = draft.tasks.get(asked.run, {}).get(asked.task)
    named = task or not asked.task or text.startswith(f"{asked.task} ")  # a task that is only proposed has no log
    draft.log(task or draft.runs.get(asked.run), kind, text if named else f"{asked.task} {text}")
    for decision in list(draft.decisions.values()):
        warns = asked.topic == "duplicate" and decision.kind is Kind.PLAN
        labels = asked.topic == "failure" and decision.task == asked.task and decision.kind in LABELLED
        if asked.effect and decision.run == asked.run and (warns or labels) and len(decision.text) < _LONGEST_DECISION:
            noted = replace(decision, text=f"{decision.text} [{asked.effect}]")
            draft.changed[decision.id] = draft.decisions[decision.id] = noted


def cheaper_used(draft: Draft, key: str, cheaper: Cheaper) -> None:
    draft.remember(CHEAPER, key, cheaper)
