"""The CEO's jobs: planning a goal, and answering the person."""

import asyncio
from typing import TYPE_CHECKING, Any

from factory.agents.ceo import reading
from factory.agents.ceo.conversation import ProviderError, Sidecar
from factory.errors import FactoryError
from factory.model.decision import Kind
from factory.model.plan import Plan
from factory.model.settings import CEO
from factory.policy import ceo, planning, work

if TYPE_CHECKING:
    from factory.engine.core import Engine


class Ceo:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self.sidecar = Sidecar(engine.project)
        self._turn = asyncio.Lock()

    async def plan(self, run_id: str) -> None:
        from factory.plans.written import write_plan

        engine, run = self._engine, self._engine.state.runs[run_id]
        roles = "\n".join(
            f"- {name}: {engine.settings.role(name).description}" for name in engine.settings.worker_roles()
        )
        check = engine.checks.commands(run_id).check
        text = (
            f"Plan this, and call propose_plan:\n{run.planning}\n\nRoles:\n{roles}\n\nThe check: {check or 'none yet'}"
        )
        try:
            reply, plan = await self._ask(f"{run.id}-{run.created}-{run.round}", text, run_id)
        except ProviderError as error:
            engine.apply(planning.planning_failed, run_id, Kind.PROVIDER, str(error))
            return
        if plan is None:
            raise FactoryError(f"The CEO proposed no plan. It said: {reply[:500] or 'nothing'}")
        summary = (
            f"Approve the plan for “{run.goal}”? {len(plan.tasks)} tasks, checked by {check or 'their own checks'}"
        )
        engine.apply(planning.proposed, run_id, plan, "ceo", summary, write_plan(plan))

    async def converse(self, message_id: str) -> None:
        engine, message = self._engine, self._engine.state.messages[message_id]
        engine.apply(work.delivered, message_id)
        reply, _ = await self._ask(f"{message_id}-{message.created}", message.text, "")
        engine.apply(ceo.replied, message_id, reply)

    async def _ask(self, request_id: str, text: str, run: str) -> tuple[str, Plan | None]:
        from factory.plans.proposal import PROPOSE_PLAN, plan_from_proposal

        engine, role, plan = self._engine, self._engine.settings.role(CEO), None

        async def on_call(call: str, tool: str, arguments: dict[str, Any]) -> str:
            nonlocal plan
            if tool != PROPOSE_PLAN.name:
                return await reading.call(engine.project, tool, arguments)
            plan = plan_from_proposal(arguments, engine.settings.worker_roles())
            return "The plan waits for the person."

        async with self._turn:
            with engine.models.account(CEO, CEO, role, run) as account:
                reply = await self.sidecar.ask(
                    request_id,
                    text,
                    route=account.route,
                    proxy_url=engine.models.proxy.url,
                    prompt=role.prompt,
                    tools=[*reading.TOOLS, *([PROPOSE_PLAN] if run else [])],
                    on_call=on_call,
                    on_text=lambda text: None,
                )
        return reply, plan
