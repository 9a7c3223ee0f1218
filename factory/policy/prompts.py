"""What the factory says to workers."""

from collections.abc import Sequence

from factory.model.run import Run
from factory.model.task import Task

_HANDOFF_CHARACTERS = 1500
_HANDOFFS = 8
_OUTPUT_CHARACTERS = 8000

CARRY_ON = "Carry on with your task from where you were. If it is already complete, give your hand-off note."
RESTARTED = f"You were restarted; your files are as you left them. {CARRY_ON}"
FOLDER_RESTORED = "Your folder was lost and has been made again from your last commit. Look at what it holds now."
WORKER_RULES = (
    "You have one task and a folder of your own. Do not commit: the factory commits, checks and merges when your turn "
    "ends. Use ask_user_question only for what the person alone can decide. End with a short hand-off note: what "
    "changed, choices made, how you tested it, known gaps."
)


def brief(run: Run, task: Task, earlier: Sequence[Task], check: str) -> str:
    """The first message of a task's conversation."""
    plan = task.plan
    parts = [f"Your task is {plan.id}: {plan.title}", plan.description]
    if plan.criteria:
        parts.append("Acceptance criteria:\n" + "\n".join(f"- {criterion}" for criterion in plan.criteria))
    if plan.files:
        parts.append(f"Files: {', '.join(plan.files)}")
    if checks := [command for command in (check, plan.check) if command]:
        parts.append("It must pass: " + " and ".join(f"`{command}`" for command in checks))
    parts += [f"It is one part of this goal: {run.goal}", run.notes]
    parts += [
        f"{other.id} ({other.plan.title}) is merged and handed over:\n{other.handoff[:_HANDOFF_CHARACTERS]}"
        for other in earlier[-_HANDOFFS:]
        if other.landed and other.handoff
    ]
    return "\n\n".join(part for part in parts if part)


def after_failure(reason: str, output: str, note: str = "") -> str:
    return _join(f"Your change did not pass: {reason}", output[-_OUTPUT_CHARACTERS:], with_note("Fix it.", note))


def after_conflict(reason: str, note: str) -> str:
    advice = "Your folder now holds the latest work with your change on top. Resolve every conflict marker in it."
    return _join(f"Your change could not merge: {reason}", with_note(advice, note))


def after_recheck(reason: str, output: str, note: str) -> str:
    advice = "Your folder now holds the latest work with your change on top. Make them work together."
    return _join(f"Your change could not merge: {reason}", output[-_OUTPUT_CHARACTERS:], with_note(advice, note))


def after_rejection(note: str) -> str:
    return with_note("The person looked at your change and sent it back.", note)


def answered(question: str, answer: str) -> str:
    return f"You asked: {question}\nThe answer: {answer}"


def with_note(text: str, note: str) -> str:
    return _join(text, f"The person says: {note}" if note else "")


def _join(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)
