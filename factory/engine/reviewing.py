"""Has a change reviewed by others than its author, at the task's expense."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec.structs import replace

from factory.errors import BadInput, FactoryError
from factory.model.plan import PlannedTask
from factory.model.settings import REVIEWER, Settings
from factory.model.task import Task
from factory.model.verdict import Evidence, Verdict
from factory.verification.change import Change
from factory.verification.review import ReviewRequest, request_allowance

if TYPE_CHECKING:
    from factory.engine.core import Engine


class Review(NamedTuple):
    kind: Literal["criteria", "code"]
    role: str
    paths: tuple[str, ...] = ()  # the changed files that make this role a required reviewer


def required(settings: Settings, change: Change) -> list[Review]:
    reviews = {(kind, REVIEWER): Review(kind, REVIEWER) for kind in settings.project.review}
    for name, role in settings.roles.items():
        if role.reviews_paths and (paths := _touched(change, name, role.reviews_paths)):
            reviews["criteria", name] = Review("criteria", name, paths)
    return list(reviews.values())


def _touched(change: Change, role: str, globs: Sequence[str]) -> tuple[str, ...]:
    """As in .gitignore, in any letter case. A file that is moved away counts where it was."""
    from pathspec import GitIgnoreSpec

    try:
        spec = GitIgnoreSpec.from_lines(glob.strip().removeprefix("./").lower() for glob in globs)
    except ValueError as error:
        raise BadInput(f"reviews_paths under [roles.{role}] has a glob that cannot be read: {error}") from None
    paths = dict.fromkeys(path for file in change.files for path in (file.old_path, file.path))
    return tuple(path for path in paths if spec.match_file(path.lower()))


async def review(
    engine: "Engine", task: Task, change: Change, reviews: Sequence[Review], so_far: Sequence[Evidence]
) -> list[Evidence]:
    check_output = "\n".join(item.output for item in so_far if item.kind == "check")
    async with _turn(engine, task), engine.checks.checkout(task.commit) as folder, asyncio.TaskGroup() as group:
        running = [group.create_task(_review(engine, task, change, one, folder, check_output)) for one in reviews]
    return [_signed(one.result(), task, asked) for one, asked in zip(running, reviews, strict=True)]


@cache
def _line_of(engine: "Engine") -> list[object]:
    return []


@asynccontextmanager
async def _turn(engine: "Engine", task: Task) -> AsyncIterator[None]:
    """As many changes are under review at once as there are workers, first come first served."""
    line = _line_of(engine)
    line.append(ticket := object())
    try:
        engine.feed.doing(task.key, "waits for a reviewer")
        await engine.until(lambda state: line.index(ticket) < state.workers)
        engine.feed.doing(task.key, "being reviewed")
        yield
    finally:
        line.remove(ticket)
        engine.wake()


def _signed(evidence: Evidence, task: Task, review: Review) -> Evidence:
    if review.role == REVIEWER:
        return replace(evidence, commit=task.commit)
    return replace(
        evidence,
        commit=task.commit,
        command=f"reviewed by {review.role}",
        reason=evidence.reason and f"{review.role}: {evidence.reason}",
        doubts=tuple(f"{review.role}: {doubt}" for doubt in evidence.doubts),
    )


def _to_be_judged(task: PlannedTask, review: Review) -> PlannedTask:
    """A required reviewer may fail only a criterion, so its own concern is made one."""
    if not review.paths:
        return task
    from factory.verification.submission import list_criteria

    files = ", ".join(review.paths[:20]) + (" and others" if len(review.paths) > 20 else "")
    concern = f"The change to {files} meets the standards that you keep in your role as {review.role}."
    return replace(task, criteria=(*list_criteria(task), concern))


async def _review(engine: "Engine", task: Task, change: Change, review: Review, folder: Path, output: str) -> Evidence:
    name = f"{task.name}-{review.role}-{review.kind}"
    conversations = engine.project.conversations / task.run / f"{task.id}.{review.role}-{review.kind}"
    try:
        role = engine.settings.role(review.role)
        plan = _to_be_judged(task.plan, review)
        allowance = request_allowance(change, len(plan.criteria) if review.kind == "criteria" else 0)
        with engine.models.account(name, review.role, role, task.run, task.id, allowance) as account:
            request = ReviewRequest(
                project=engine.project,
                name=name,
                folder=folder,
                base=task.base,
                commit=task.commit,
                change=change,
                goal=engine.state.runs[task.run].goal,
                task=plan,
                handoff=task.handoff,
                check_output=output,
                role=role,
                route=account.route,
                proxy_url=engine.models.proxy.url,
                conversation=conversations / f"{time.time_ns()}.jsonl",
            )
            if review.kind == "criteria":
                from factory.verification.criteria import review_criteria

                evidence = await review_criteria(engine.agents, request)
                if evidence.verdict is Verdict.REFUSE and account.trouble:  # pi would quote the provider's raw JSON
                    return replace(evidence, reason=f"The criteria were not reviewed. {account.trouble}")
                return evidence
            from factory.verification.code_review import review_code

            return await review_code(request)
    except FactoryError as error:
        return Evidence(
            kind=review.kind, verdict=Verdict.REFUSE, reason=f"the {review.kind} review could not start: {error}"
        )
