"""Keeps a task's pull request in step with the record. Hold the task's lock. Every step is safe to repeat."""

from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from factory.engine.forge import Forge, ForgeAway
from factory.integrations.gitea import remote as traffic
from factory.integrations.gitea import wording
from factory.integrations.gitea.values import ForgeRefused
from factory.model.pull import PULL, UNFINISHED, TaskPull
from factory.model.task import ENDED, Candidate, Stage, Task
from factory.model.verdict import Evidence, Verdict
from factory.policy import pulls, work
from factory.redaction.project import project_redactor
from factory.views.costs import money

if TYPE_CHECKING:
    from factory.engine.core import Engine


def pull_of(engine: "Engine", key: str) -> TaskPull | None:
    return engine.record.fact(PULL, key, TaskPull)


def task_now(engine: "Engine", key: str) -> Task:
    """Its run may have finished, and left the engine's state."""
    return engine.state.task(engine.open_task(key))


def may_be_pushed(engine: "Engine", task: Task) -> bool:
    """Only what has passed the gates leaves the machine: they are what finds a secret."""
    return any(item.kind == "gates" and item.verdict is Verdict.PASS for item in _evidence(engine, task))


async def keep_up(forge: Forge, key: str) -> None:
    engine = forge.engine
    if not await look(forge, key):
        return
    task, pull = task_now(engine, key), pull_of(engine, key)
    if task.stage in ENDED:
        if pull:
            await _tidy(forge, task, pull)
    elif pulls.needs_showing(task, pull) and may_be_pushed(engine, task) and (status := pulls.status_of(task)):
        await show(forge, task, status)
    elif pull and pulls.is_withheld(task, pull):
        await _offer_again(forge, task, pull)


async def _offer_again(forge: Forge, task: Task, pull: TaskPull) -> None:
    """As soon as the forge has what it asked for. Only once, since a hook there may refuse what its rules allow."""
    if await forge.api.withholds_merge(forge.repo, pull.number):
        forge.offered_again.discard(pull.commit)
    elif pull.commit not in forge.offered_again and task_now(forge.engine, task.key) == task:
        forge.offered_again.add(pull.commit)
        forge.engine.apply(work.unblocked, task.key)


async def look(forge: Forge, key: str) -> bool:
    """Take up what people did to the pull request. False if some of it has to wait for the task's worker."""
    engine, pull = forge.engine, pull_of(forge.engine, key)
    if pull is None or not pull.number or pull.state == "merged":
        return True
    found = await forge.api.read_pull(forge.repo, pull.number)
    if found.state == "open" and task_now(engine, key).stage not in ENDED:
        if pull.state == "closed":
            engine.apply(pulls.noted, key, pull := replace(pull, state="open", by_hand=False))
        if remarks := await forge.api.read_remarks(forge.repo, pull.number, pull.heard):
            redact = project_redactor(engine.project).text
            texts = [wording.pass_on(replace(remark, text=redact(remark.text)), pull.number) for remark in remarks]
            engine.apply(pulls.commented, engine.open_task(key), replace(pull, heard=remarks[-1].id), texts)
    elif found.state == "merged":
        if found.merge_commit not in task_now(engine, key).landed:
            with suppress(ForgeAway):  # the merge is a fact, even if the local branch cannot follow
                await forge.latest(found.base)
        if task_now(engine, key).stage not in pulls.AT_REST:
            return False
        engine.apply(pulls.merged_there, key, pull, found.merge_commit, found.head)
    elif (found.state, pull.state) == ("closed", "open") and task_now(engine, key).stage not in ENDED:
        if task_now(engine, key).stage not in pulls.AT_REST:
            return False
        engine.apply(pulls.closed_by_hand, key, pull)
    return True


async def show(forge: Forge, task: Task, status: pulls.Status, candidate: Candidate | None = None) -> TaskPull:
    """Push the task's commit, or the candidate that is to merge, and say on its pull request what is known of it."""
    engine, api, repo = forge.engine, forge.api, forge.repo
    redact = project_redactor(engine.project).text
    pull = await _begin(forge, task, redact(task.plan.title))
    reopen = pull.state == "closed"
    if candidate:
        pull = replace(pull, base=task.commit, commit=candidate.commit, onto=candidate.onto, tree=candidate.tree)
    elif pull.base != task.commit:
        pull = replace(pull, base=task.commit, commit=task.commit, onto="", tree="")
    engine.apply(pulls.noted, task.key, pull := replace(pull, shown=""))
    if reopen and await traffic.read_tip(*forge.access, pull.branch):
        await api.set_pull_state(repo, pull.number, "open")  # first, as a closed one does not follow its branch
    await traffic.push(*forge.access, pull.commit, pull.branch, replace=True)
    if reopen:
        await api.set_pull_state(repo, pull.number, "open")
        engine.apply(pulls.noted, task.key, pull := replace(pull, state="open", by_hand=False))

    evidence = _evidence(engine, task)
    query = "SELECT total(dollars), total(unpriced) FROM costs WHERE run = ? AND task = ?"
    ((dollars, unpriced),) = engine.record.rows(query, task.run, task.id)
    stored = engine.record.task(task.key)  # redacted before any of it is escaped or cut
    found = await api.ensure_pull(
        repo,
        branch=pull.branch,
        base=engine.record.run(task.run).branch,
        commit=pull.commit,
        title=redact(wording.title(stored)),
        body=redact(wording.body(stored, evidence, money(dollars, bool(unpriced)))),
    )
    if found.number != pull.number:
        engine.apply(pulls.opened, task, pull := replace(pull, number=found.number, url=found.url))
    if found.state == "closed":
        raise ForgeRefused(f"Pull request {found.number} was closed by hand.")
    if review := wording.review(task.commit, evidence):
        findings = [replace(finding, text=redact(finding.text)) for finding in review.findings]
        await api.post_review(repo, pull.number, pull.commit, redact(review.body), findings)
    await api.set_status(repo, pull.commit, status.verdict, redact(status.text))
    engine.apply(pulls.noted, task.key, pull := replace(pull, shown=status.digest))
    return pull


async def _begin(forge: Forge, task: Task, title: str) -> TaskPull:
    """Work that follows a merge gets a branch and a pull request of its own."""
    branch = f"{task.branch}.{len(task.landed) + 1}" if task.landed else task.branch
    pull = pull_of(forge.engine, task.key)
    if pull and pull.branch != branch and forge.engine.record.fact(UNFINISHED, task.key, bool):
        await _tidy(forge, task, pull)
    return pull if pull and pull.branch == branch else TaskPull(branch=branch, title=title)


async def _tidy(forge: Forge, task: Task, pull: TaskPull) -> None:
    """After a merge or a drop, nothing is left open on the forge."""
    if pull.number and pull.state != "merged":
        found = await forge.api.set_pull_state(forge.repo, pull.number, "closed")
        if found.state == "merged" and task.stage is Stage.DROPPED:
            await keep_up(forge, task.key)  # merged just as it was dropped
            return
        pull = replace(pull, state="merged" if pull.commit in task.landed else found.state)
    if task.landed and task.plan.issue:
        note = f"Merged as {task.landed[0]}."
        try:
            await forge.api.close_issue(forge.repo, task.plan.issue, note)
        except ForgeRefused as error:
            forge.engine.log(task, "issue.left_open", str(error))
    await traffic.delete_branch(*forge.access, pull.branch)
    forge.engine.apply(pulls.finished, task, pull)


def _evidence(engine: "Engine", task: Task) -> list[Evidence]:
    """What was said of the task's present commit, the last time that it was verified."""
    query = (
        "SELECT body FROM evidence WHERE run = ? AND task = ? AND json_extract(body, '$.commit') = ? AND id >= "
        "(SELECT max(id) FROM evidence WHERE run = ? AND task = ? AND json_extract(body, '$.kind') = 'gates') "
        "ORDER BY id"
    )
    return engine.record.bodies(Evidence, query, task.run, task.id, task.commit, task.run, task.id)
