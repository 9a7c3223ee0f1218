"""Writing a lasting choice into the project."""

import re
import time

from factory.api.requests import RecordChoice
from factory.api.route import route
from factory.engine import starting
from factory.engine.core import Engine
from factory.errors import BadInput
from factory.git.command import git
from factory.model.plan import Plan
from factory.policy import chores, planning, todo
from factory.policy.state import Draft
from factory.views import knowledge

_RECORDS = "docs/decisions"


@route("POST", "/decision-records", status=202)
async def record_choice(engine: Engine, body: RecordChoice) -> str:
    """Add a task that writes a lasting choice into docs/decisions/, through the check and the queue."""
    title, text = _word(engine, body)
    blank = await starting.blank_run(engine, "", Plan(goal=f"Record the decision: {title}", tasks=()))
    engine.models.pin(engine.settings.role("developer"))
    run = todo.open_run(engine.state)
    run = run if run and run.admitted else None  # a queued run must not start out of turn
    branch = f"refs/heads/{(run or blank).branch}"
    listed = await git(engine.project.root, "ls-tree", "-z", "--name-only", branch, f"{_RECORDS}/")

    def add(draft: Draft) -> str:
        taken = {*listed.split("\0"), *(task.writes for task in draft.all_tasks())}
        words = "-".join(re.findall(r"[^\W_]+", title.lower()))[:50].strip("-") or "decision"
        stem = f"{_RECORDS}/{time.strftime('%Y-%m-%d')}-{words}"
        names = (f"{stem}-{number}.md" if number > 1 else f"{stem}.md" for number in range(1, len(taken) + 2))
        into = run.id if run and run.id in draft.runs else planning.create_run(draft, blank)
        return chores.record_choice(draft, into, title, next(name for name in names if name not in taken), text)

    return engine.apply(add)


def _word(engine: Engine, body: RecordChoice) -> tuple[str, str]:
    """The record's title, and all of its text."""
    title, sections = " ".join(body.choice.split()), {}
    if re.fullmatch(r"[Dd]\d+", title):
        known = knowledge.answer(engine.record, title)
        title = " ".join(known.question.split())[:200]
        others = "\n".join(f"- {option}" for option in known.options)
        context = f"It came up in the task “{known.title}”.\n\n{known.question}"
        sections = {"Question": context, "Options": others, "Decision": known.answer}
    sections["Why"] = body.why.replace("\r\n", "\n").strip()
    parts = (f"## {name}\n\n{words}" for name, words in sections.items() if words)
    text = "\n\n".join([f"# {title}", f"Decided on {time.strftime('%Y-%m-%d')}.", *parts])
    if not title or "\0" in text:
        raise BadInput("Say what was chosen, in one line of text.")
    if "[REDACTED:" in engine.redactor.text(text):
        raise BadInput("That holds a secret, which must not go into the project. Say it without.")
    return title, text
