"""Verifies a task on its own base: the gates on its diff, then the check, then the reviews."""

import asyncio
from typing import TYPE_CHECKING

from msgspec.structs import replace

from factory.engine import reviewing
from factory.model.task import Extent
from factory.model.verdict import Evidence, Verdict
from factory.policy import verdicts
from factory.redaction.project import project_redactor
from factory.verification.change import ChangeTooLarge, read_change
from factory.verification.gates import judge_change

if TYPE_CHECKING:
    from factory.engine.core import Engine


async def verify(engine: "Engine", key: str) -> None:
    task = engine.state.task(key)
    assert task.role
    try:
        change = await read_change(engine.project.root, task.base, task.commit)
    except ChangeTooLarge as error:
        engine.apply(
            verdicts.verified, key, Extent(), [Evidence(kind="gates", verdict=Verdict.FAIL, reason=str(error))]
        )
        return
    extent = Extent(change.paths, change.added, change.removed)
    if not change.files:
        engine.apply(verdicts.verified, key, extent, [verdicts.NO_CHANGE])
        return

    check = " && ".join(filter(None, (engine.checks.commands(task.run).check, task.plan.check)))
    gates = await asyncio.to_thread(judge_change, change, task.role, project_redactor(engine.project).find, check)
    evidence = [replace(gates, commit=task.commit)]
    reviews = reviewing.required(engine.settings, change)
    if gates.verdict is Verdict.PASS:
        if not verdicts.needs_own_check(task, gates, bool(check), bool(reviews)):
            engine.apply(verdicts.hurried, key, extent, evidence[0])
            return
        engine.feed.doing(key, "being checked")
        try:
            evidence += await engine.checks.run(task, task.commit)
            if reviews and not verdicts.objection_in(evidence):
                evidence += await reviewing.review(engine, task, change, reviews, evidence)
        finally:
            engine.feed.doing(key, None)
    engine.apply(verdicts.verified, key, extent, evidence)
