"""Has a change reviewed by others than its author, at the task's expense."""

import asyncio
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec.structs import replace

from factory.errors import FactoryError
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


def required(settings: Settings, change: Change) -> list[Review]:
    return [Review(kind, REVIEWER) for kind in settings.project.review]


async def review(
    engine: "Engine", task: Task, change: Change, reviews: Sequence[Review], so_far: Sequence[Evidence]
) -> list[Evidence]:
    check_output = "\n".join(item.output for item in so_far if item.kind == "check")
    async with engine.checks.checkout(task.commit) as folder, asyncio.TaskGroup() as group:
        running = [group.create_task(_review(engine, task, change, one, folder, check_output)) for one in reviews]
    return [replace(one.result(), commit=task.commit) for one in running]


async def _review(engine: "Engine", task: Task, change: Change, review: Review, folder: Path, output: str) -> Evidence:
    name = f"{task.name}-{review.role}-{review.kind}"
    conversations = engine.project.conversations / task.run / f"{task.id}.{review.role}-{review.kind}"
    try:
        role = engine.settings.role(review.role)
        with engine.models.account(name, review.role, role, task.run, task.id, request_allowance(change)) as account:
            request = ReviewRequest(
                project=engine.project,
                name=name,
                folder=folder,
                base=task.base,
                commit=task.commit,
                change=change,
                goal=engine.state.runs[task.run].goal,
                task=task.plan,
                handoff=task.handoff,
                check_output=output,
                role=role,
                route=account.route,
                proxy_url=engine.models.proxy.url,
                conversation=conversations / f"{time.time_ns()}.jsonl",
            )
            if review.kind == "criteria":
                from factory.verification.criteria import review_criteria

                return await review_criteria(engine.agents, request)
            from factory.verification.code_review import review_code

            return await review_code(request)
    except FactoryError as error:
        return Evidence(
            kind=review.kind, verdict=Verdict.REFUSE, reason=f"the {review.kind} review could not start: {error}"
        )
