"""Puts a plan before the person: fitted to the run, judged by the ready gate, and written out for approval."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from factory.model.plan import Plan
from factory.plans.readiness import shortcomings
from factory.policy import planning
from factory.policy.state import Draft
from factory.policy.variation import Variation, brief_differs, fit, is_final
from factory.reports import approval
from factory.verification.detect import Proposal, propose_check
from factory.views.estimate import estimate

if TYPE_CHECKING:
    from factory.engine.core import Engine

SEND_BACKS = 2  # by the ready gate, for one request


class Desk:
    """For the plans of one request. With no `run`, a proposal starts one."""

    def __init__(self, engine: "Engine", run: str, basis: Sequence[str], commands: Proposal) -> None:
        self._engine, self.run, self._basis, self.commands = engine, run, basis, commands

    @classmethod
    async def open(cls, engine: "Engine", run: str, basis: Sequence[str]) -> "Desk":
        project = engine.settings.project
        if run:
            commands = engine.checks.commands(engine.open_run(run))
        else:
            found = None if project.check else await asyncio.to_thread(propose_check, engine.project.root)
            commands = found or Proposal(project.check, project.setup)
        return cls(engine, run, basis, commands)

    def lacks(self, plan: Plan) -> list[str]:
        """Raises `BadInput` for a plan that cannot fit the run at all."""
        variation, tasks = self._fit(plan), self._engine.state.tasks.get(self.run, {})
        only = [planned.id for planned in variation.added]
        only += [planned.id for task, planned in variation.changed if brief_differs(task.plan, planned)]
        reviewed = "criteria" in self._engine.settings.project.review
        left = Plan(goal=plan.goal, tasks=tuple(variation.left))
        reasons = shortcomings(left, bool(self.commands.check), reviewed, only if tasks else None)
        return reasons + [
            f"{task.id} has merged and cannot change. Leave it out, and add a task for any more work."
            for planned in plan.tasks
            if (task := tasks.get(planned.id)) and is_final(task) and brief_differs(task.plan, planned)
        ]

    def changes_nothing(self, plan: Plan) -> bool:
        return self._fit(plan).is_empty

    def propose(self, draft: Draft, plan: Plan, planner: str, credit: str, words: str, asked_for: bool) -> str:
        """A rule, but for its look at past costs. Gives the decision's line."""
        engine, run, first = self._engine, draft.runs[self.run], not draft.tasks[self.run]
        variation, project = fit(draft.tasks[self.run], plan, self._basis), engine.settings.project
        parts = [
            words,
            approval.whole_plan(plan.tasks) if first else approval.difference(variation),
            f"Notes for every worker: {plan.notes}" if plan.notes else "",
            approval.order_of_work(variation.left),
            approval.checking(self.commands.check, self.commands.setup, bool(project.check), project.review)
            + f"\n{approval.cost(estimate(engine.record, variation.left), len(variation.left))}\nPlanned by: {credit}",
            approval.still_lacking(self.lacks(plan)),
        ]
        line = approval.headline(run.id, run.goal, variation, first)
        detail = "\n\n".join(part.strip() for part in parts if part.strip())
        planning.proposed(draft, run.id, plan, planner, line, detail, self._basis, asked_for)
        return line

    def _fit(self, plan: Plan) -> Variation:
        return fit(self._engine.state.tasks.get(self.run, {}), plan, self._basis)
