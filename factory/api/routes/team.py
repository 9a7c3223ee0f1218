"""The team and what it keeps: answers, notes and decision records. Also priority, and reverting."""

import re
import time

from factory.api.requests import Note
from factory.api.route import route
from factory.api.steering import Prioritise, RecordChoice
from factory.engine import ready_made, starting
from factory.engine.core import Engine
from factory.engine.main_line import main_line
from factory.errors import BadInput, Conflict
from factory.git.command import git
from factory.model.knowledge import ANSWERS, Remembered
from factory.model.plan import Plan
from factory.policy import answers, chores, person, planning, pulls, todo
from factory.policy.state import Draft
from factory.views import brakes, knowledge, team

_RECORDS = "docs/decisions"

route("GET", "/team")(team.team)
route("GET", "/notes")(knowledge.notes)
route("GET", "/answers")(knowledge.answers)
route("GET", "/brakes")(brakes.brakes)


@route("POST", "/answers/{answer}/forget")
async def forget(engine: Engine, answer: str) -> list[Remembered]:
    """Forget one remembered answer, or "all". The next worker to ask reaches the person."""
    chosen = engine.record.facts(ANSWERS, Remembered)
    if answer.lower() != "all":
        name = knowledge.answer(engine.record, answer).id
        chosen = {key: known for key, known in chosen.items() if known.id == name}
    engine.apply(answers.forget, chosen)
    return list(chosen.values())


@route("POST", "/runs/{run}/tasks/{task}/priority")
async def prioritise(engine: Engine, run: str, task: str, body: Prioritise) -> None:
    """Among the tasks that are ready, a higher priority starts first."""
    engine.apply(person.prioritise, engine.open_task(task, run), body.priority)


@route("POST", "/runs/{run}/tasks/{task}/revert", status=202)
async def revert(engine: Engine, run: str, task: str, body: Note) -> str:
    """Add a task that undoes a merged one, through the check and the queue. Gives it as R1/T5."""
    found = engine.state.task(engine.open_task(task, run))
    if engine.record.fact(pulls.MIXED, found.key, bool):
        # After a rebase or a fast-forward, the commit on record is only the last of them.
        raise Conflict(f"{found.key} was merged by hand along with other commits. Undo it with `git revert`.")
    if found.landed:
        tip = await (await main_line(engine, found.run)).tip()
        if gone := [commit for commit in found.landed if not await engine.repository.holds(tip.commit, commit)]:
            raise Conflict(f"The main line no longer holds {gone[0][:7]} of {found.key}. Its history was rewritten.")
        if await ready_made.without(engine, found, tip) == (tip.tree, ()):
            raise Conflict(f"The change of {found.key} has been undone already.")
    key = engine.open_task(found.key)  # a finished run may have been put away meanwhile
    return engine.apply(chores.revert, key, engine.redactor.text(body.note.strip()), engine.settings.worker_roles())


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
