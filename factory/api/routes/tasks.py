"""Answering decisions, and talking to and steering tasks."""

from factory.api.requests import Answer, Note, Prioritise, Say, Watch
from factory.api.route import route
from factory.engine import ready_made
from factory.engine.core import Engine
from factory.engine.main_line import main_line
from factory.errors import Conflict
from factory.model.message import CEO, Message
from factory.policy import chores, person, planning, pulls
from factory.views import project_decision
from factory.views.outcome import Outcome, outcome


@route("POST", "/decisions/{decision}")
async def answer(engine: Engine, decision: str, body: Answer) -> Outcome:
    """Answer a decision with one of its options. A question also takes free text."""
    if decision.upper() == project_decision.ID:
        await engine.admission.answer(body.choice)
        return await engine.read(outcome)
    found = engine.record.decision(decision)
    engine.apply(person.answer, found.id, body.choice, body.note)
    return await engine.read(outcome, found.run)


@route("POST", "/messages", status=202)
async def say(engine: Engine, body: Say) -> Message:
    """Talk to a task, running or finished, or to the CEO. Answers once the message is stored."""
    to = CEO if body.to.lower() == CEO else engine.open_task(body.to)
    return engine.record.message(engine.apply(person.say, to, body.text).id)


@route("POST", "/messages/{message}/wait")
async def await_reply(engine: Engine, message: str) -> Message:
    """Answer once the message has its reply, or cannot get one without a person."""
    found = engine.record.message(message)
    run = found.to.partition("/")[0]
    await engine.until(
        lambda state: found.id not in state.messages or (run in state.runs and not state.runs[run].moving)
    )
    return engine.record.message(message)


@route("POST", "/runs/{run}/tasks/{task}/drop")
async def drop(engine: Engine, run: str, task: str, body: Note) -> Outcome:
    """Give up a task. Its patch stays in the run's files."""
    key = engine.open_task(task, run)
    engine.apply(planning.drop_task, key, body.note or "you dropped it")
    return await engine.read(outcome, engine.state.task(key).run)


@route("POST", "/runs/{run}/tasks/{task}/interrupt")
async def interrupt(engine: Engine, run: str, task: str) -> None:
    """Stop the worker where it is. The task then waits for a decision."""
    key = engine.open_task(task, run)
    if not engine.workers.interrupt(key):
        raise Conflict(f"{key} is not being worked on.")


@route("POST", "/runs/{run}/tasks/{task}/watch", local=True)
async def watch(engine: Engine, run: str, task: str, body: Watch) -> int:
    """Put the task's pi in a slot of the Workers page, reopening its conversation if need be. Gives the slot."""
    return engine.slots.watch(engine.open_task(task, run), body.slot)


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
