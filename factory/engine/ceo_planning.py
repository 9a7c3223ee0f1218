"""A request for a plan. OMA writes a first plan where it can; the CEO's conversation writes every other."""

import asyncio
from typing import TYPE_CHECKING

from factory.agents.ceo import briefing, oma, tools
from factory.agents.ceo.conversation import ProviderError
from factory.agents.ceo.oma_plan import question_in
from factory.agents.ceo.survey import survey
from factory.engine.ceo_proposing import SEND_BACKS
from factory.engine.ceo_turn import Turn
from factory.errors import FactoryError
from factory.model.decision import Kind
from factory.model.plan import Plan
from factory.model.run import Run
from factory.plans.validation import validate
from factory.policy import planning
from factory.policy.state import Draft
from factory.policy.variation import standing

if TYPE_CHECKING:
    from factory.engine.core import Engine

OMA = "oma"
_SAID = 500


async def plan(engine: "Engine", run_id: str) -> None:
    run = engine.state.runs[run_id]
    turn = await Turn.open(engine, f"{run.id}-{run.created}-{run.round}", run_id, asked_for=True)
    try:
        if not (engine.state.tasks[run_id] or turn.progress.not_oma):
            if (why := await _try_oma(engine, run, turn)) is None:
                return
            engine.apply(_without_oma, run, turn, why)
        await _converse(engine, run, turn)
    except FactoryError as error:
        if not turn.over:
            # A provider decision would hold up the run's workers, whose provider may be another.
            kind = Kind.PROVIDER if isinstance(error, ProviderError) and not turn.progress.basis else Kind.UNPLANNED
            engine.apply(_fail, run, turn, kind, str(error))


def _without_oma(draft: Draft, run: Run, turn: Turn, why: str) -> None:
    turn.note(draft, not_oma=why)
    draft.log(run, "plan.without_oma", f"the CEO's conversation plans: {why}")


def _fail(draft: Draft, run: Run, turn: Turn, kind: Kind, reason: str) -> None:
    line, _, detail = reason.partition("\n")
    planning.planning_failed(draft, run.id, kind, line, detail)
    turn.end(draft)


def _is_takeover(run: Run) -> bool:
    return run.goal.startswith(planning.TAKEOVER)


async def _try_oma(engine: "Engine", run: Run, turn: Turn) -> str | None:
    """Why OMA did not plan, or None if it did."""
    if run.planner or _is_takeover(run):
        return "it writes first plans only." if run.planner else "it cannot say where a project stands."
    why = await engine.ceo.why_not_oma()
    async with engine.ceo.at_work(run.id, "planning with OMA") as account:
        if not why and not oma.supports(account.route):
            why = f"it cannot speak {account.route.api}."
        if why and engine.settings.project.planner == OMA:
            raise FactoryError(f'The settings say planner = "oma", which cannot be used: {why}')
        if why:
            return why
        settings, kept = engine.settings, None
        roles = {name: settings.role(name).description for name in settings.worker_roles()}
        context = rules = f"{account.role.prompt}\n{briefing.how_checked(settings, turn.desk.commands.check)}"
        for sent_back in range(SEND_BACKS + 1):
            try:
                written = await oma.Oma(engine.ceo.sidecar).plan(
                    run.planning or run.goal, context, roles, account.route, engine.models.proxy.url
                )
                validate(written, roles)
            except FactoryError as error:
                if kept:
                    break
                if isinstance(error, ProviderError):
                    raise
                return str(error)
            if question := question_in(written):
                turn.ask_person(question)
                return None
            kept = Plan(goal=run.goal, tasks=written.tasks)
            if not (reasons := turn.desk.lacks(kept)) or sent_back == SEND_BACKS:
                break
            engine.log(run, "plan.returned", " ".join(reasons))
            context = f"{rules}\n\nYour last plan:\n{briefing.plan_text(kept)}\n{briefing.sent_back(reasons)}"

    def propose(draft: Draft) -> None:
        assert kept
        turn.desk.propose(draft, kept, OMA, f"OMA {oma.version()}", "", asked_for=True)
        turn.end(draft)

    engine.apply(propose)
    return None


async def _converse(engine: "Engine", run: Run, turn: Turn) -> None:
    parts = [f"Plan this:\n{run.planning}"]
    if tasks := list(engine.state.tasks[run.id].values()):
        current = Plan(goal=run.goal, notes=run.notes, tasks=standing(tasks))
        parts += [await turn.situation(), f"The plan as it stands:\n{briefing.plan_text(current)}", briefing.VARIATION]
    elif _is_takeover(run):
        found = await asyncio.to_thread(survey, engine.project)
        turn.preface = found.for_person()
        parts += [briefing.FIRST_PLAN, briefing.TAKEOVER, found.for_model()]
    else:
        parts.append(briefing.FIRST_PLAN)
    if run.rejected:
        parts.append(f"The proposal that was not approved:\n{briefing.plan_text(run.rejected)}")
    parts.append(briefing.project(engine.settings, turn.desk.commands.check))
    try:
        reply = (await turn.ask(parts, tools.ASK)).strip()
    except FactoryError:
        if turn.over or not turn.progress.lacking:
            raise
        reply = ""
    if turn.over:
        return
    if turn.progress.lacking:
        await turn.propose(turn.progress.lacking, reply)
    elif reply.endswith("?"):
        turn.ask_person(reply)
    else:
        said = " ".join(reply.split())
        rest = "\n\n".join(filter(None, (turn.preface, reply if len(said) > _SAID else "")))
        raise FactoryError(f"The CEO proposed no plan. It said: {said[:_SAID] or 'nothing'}\n{rest}")
