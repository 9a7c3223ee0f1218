"""One request to the CEO's conversation, and the tools that it may call.

A tool's effect and the note that it happened are one transaction, so no crash loses an effect or repeats one.
"""

import hashlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from factory.agents.ceo import briefing, reading, tools
from factory.agents.ceo.speech import Speech
from factory.engine.ceo_proposing import SEND_BACKS, Desk
from factory.engine.starting import blank_run
from factory.errors import BadInput, FactoryError
from factory.model.agent import Tool
from factory.model.plan import Plan
from factory.model.settings import CEO
from factory.plans.proposal import PROPOSE_PLAN, plan_from_proposal
from factory.policy import ceo, notes, person, planning, prompts, work
from factory.policy.state import Draft
from factory.policy.variation import is_final, keep_issues, standing
from factory.settings.keys import known_secrets
from factory.views import outcome
from factory.views.knowledge import unread_by_ceo

if TYPE_CHECKING:
    from factory.engine.core import Engine

_PROGRESS = "ceo turn"
_INVALID_PLANS = 4  # for one request
_OPTIONS = 10


class Progress(Struct, frozen=True, kw_only=True):
    """What a request has done so far."""

    run: str
    basis: tuple[str, ...]
    not_oma: str = ""  # why OMA does not write this first plan
    sent_back: tuple[str, ...] = ()  # the calls whose plans were not ready
    lacking: Plan | None = None  # the last of those plans
    done: dict[str, str] = {}  # what each effect came to, by a digest of its call


class _Arguments(Struct, frozen=True):
    task: str = ""
    text: str = ""
    question: str = ""
    options: tuple[str, ...] | None = None
    summary: str | None = None


class _GiveUp(Exception):
    """Ends the turn, where a `FactoryError` would only go back to the model."""


class Turn:
    def __init__(self, engine: "Engine", request: str, progress: Progress, desk: Desk, asked_for: bool) -> None:
        self._engine, self._request, self._asked_for = engine, request, asked_for
        self.progress, self.desk = progress, desk
        self.preface = ""  # stands above a plan in its decision
        self.over = False  # a request for a plan has had its plan or its question
        self._invalid = 0
        self._speech = Speech(engine.redactor.text, known_secrets(engine.project), self._show)

    @classmethod
    async def open(cls, engine: "Engine", request: str, run: str, asked_for: bool) -> "Turn":
        basis = tuple(planned.id for planned in standing(engine.state.tasks.get(run, {}).values()))
        progress = engine.record.fact(_PROGRESS, request, Progress) or Progress(run=run, basis=basis)
        turn = cls(engine, request, progress, await Desk.open(engine, progress.run, progress.basis), asked_for)
        engine.apply(turn.note)
        return turn

    def note(self, draft: Draft, /, **changes: Any) -> None:
        self.progress = replace(self.progress, **changes)
        draft.remember(_PROGRESS, self._request, self.progress)

    def end(self, draft: Draft) -> None:
        self.over = True
        draft.remember(_PROGRESS, self._request, None)

    async def situation(self) -> str:
        engine = self._engine
        return await engine.read(briefing.situation, self.desk.run or None, engine.feed.live.doing, engine.state.brake)

    async def ask(self, parts: Sequence[str], extra: Tool) -> str:
        engine, unread = self._engine, unread_by_ceo(self._engine.record)
        text = "\n\n".join(part for part in (*parts, *map(prompts.note, unread)) if part)
        async with engine.ceo.at_work(self.desk.run, "planning" if self._asked_for else "thinking") as account:
            try:
                reply = await engine.ceo.sidecar.ask(
                    self._request,
                    text,
                    route=account.route,
                    proxy_url=engine.models.proxy.url,
                    prompt=account.role.prompt,
                    tools=[*reading.TOOLS, tools.READ_PLAN, tools.SHOW_TASK, PROPOSE_PLAN, extra],
                    on_call=self._call,
                    on_text=self._speech.add,
                    thinking=account.role.thinking,
                )
            except _GiveUp as error:
                raise FactoryError(f"The CEO made {_INVALID_PLANS} plans that cannot run. The last: {error}") from None
            finally:
                self._speech.stop()
        engine.apply(notes.read, unread)
        return reply

    async def propose(self, plan: Plan, words: str, digest: str = "plan") -> str:
        run = None if self.desk.run else await blank_run(self._engine, plan.goal, None)
        why = self.progress.not_oma
        credit = "the CEO's conversation" + (f". OMA was not used: {why}" if why else "")

        def rule(draft: Draft) -> str:
            if run:
                self.desk.run = planning.create_run(draft, run)
            line = self.desk.propose(draft, plan, CEO, credit, f"{self.preface}\n\n{words}", self._asked_for)
            return f"Proposed for {self.desk.run}. {line}."

        return self._effect(digest, rule)

    def ask_person(self, question: str, options: tuple[str, ...] = ()) -> str:
        def rule(draft: Draft) -> str:
            planning.asked(draft, self.desk.run, question, options, self.preface)
            return "The person has been asked."

        return self._effect("question", rule)

    def _effect(self, digest: str, rule: Callable[[Draft], str]) -> str:
        def with_note(draft: Draft) -> str:
            result = rule(draft)
            if self._asked_for:
                self.end(draft)
            else:
                self.note(draft, run=self.desk.run, lacking=None, done=self.progress.done | {digest: result})
            return result

        if self.desk.run:
            self._engine.open_run(self.desk.run)
        return self._engine.apply(with_note)

    def _show(self, text: str) -> None:
        self._engine.feed.show(ceo_reply=text)

    async def _call(self, call: str, tool: str, given: dict[str, Any]) -> str:
        engine, run = self._engine, self.desk.run or None
        # By content: a turn that is taken up again after a failure may make the same call under a new id.
        digest = hashlib.sha256(msgspec.json.encode([tool, given], order="sorted")).hexdigest()[:16]
        if digest in self.progress.done:
            return self.progress.done[digest]
        if self.over:
            raise BadInput("This request is already with the person.")
        try:
            arguments = msgspec.convert(given, _Arguments)
        except msgspec.ValidationError as error:
            raise BadInput(f"{tool} failed: {error}.") from None
        about = arguments.task or given.get("path") or given.get("pattern") or ""
        engine.feed.doing(CEO, engine.redactor.text(f"{tool.replace('_', ' ')} {about}").strip()[:120])
        match tool:
            case PROPOSE_PLAN.name:
                return await self._consider(call, digest, given, arguments.summary or self._speech.text)
            case tools.READ_PLAN.name:
                return briefing.plan_text(await engine.read(outcome.plan, run))
            case tools.SHOW_TASK.name:
                return await engine.read(briefing.task_record, arguments.task, run)
            case tools.TELL_WORKER.name if not self._asked_for:
                key = engine.open_task(arguments.task, run)
                return self._effect(
                    digest, lambda draft: f"Passed to {key} as {person.say(draft, key, arguments.text, CEO).id}."
                )
            case tools.ASK.name if self._asked_for:
                if not arguments.question.strip():
                    raise BadInput("The question is empty.")
                options = dict.fromkeys(filter(None, map(str.strip, arguments.options or ())))
                return self.ask_person(arguments.question.strip(), tuple(options)[:_OPTIONS])
        return await reading.call(engine.project, tool, given)

    async def _consider(self, call: str, digest: str, given: dict[str, Any], words: str) -> str:
        engine, sent_back = self._engine, self.progress.sent_back
        tasks = engine.state.tasks[engine.open_run(self.desk.run)].values() if self.desk.run else {}.values()
        current = [planned for planned in standing(tasks) if planned.id in self.progress.basis]
        # A task that has begun keeps its role, even one that the settings no longer have.
        roles = dict.fromkeys([*engine.settings.worker_roles(), *(t.plan.role for t in tasks if t.started is not None)])
        try:
            plan = plan_from_proposal(given, roles, current, {task.id for task in tasks if is_final(task)})
            plan = keep_issues(plan, current)
            reasons = self.desk.lacks(plan)
        except BadInput as error:
            self._invalid += 1
            if self._invalid >= _INVALID_PLANS:
                raise _GiveUp(error) from None
            raise
        if not self._asked_for and self.desk.changes_nothing(plan):
            raise BadInput("That is the plan as it stands, so there is nothing to approve.")
        if reasons and (call in sent_back or len(sent_back) < SEND_BACKS):
            if call not in sent_back:
                engine.apply(self._send_back, call, plan, reasons)
            raise BadInput(briefing.sent_back(reasons))
        return await self.propose(plan, words, digest)

    def _send_back(self, draft: Draft, call: str, plan: Plan, reasons: list[str]) -> None:
        self.note(draft, sent_back=(*self.progress.sent_back, call), lacking=plan)
        draft.log(draft.runs.get(self.desk.run), "plan.returned", " ".join(reasons))


async def converse(engine: "Engine", message_id: str) -> None:
    message, run = engine.state.messages[message_id], ceo.current_run(engine.state)
    engine.apply(work.delivered, message_id)
    turn = await Turn.open(engine, f"{message_id}-{message.created}", run.id if run else "", asked_for=False)
    parts = [message.text, "---", await turn.situation(), briefing.project(engine.settings, turn.desk.commands.check)]
    try:
        reply = await turn.ask([*parts, briefing.VARIATION if turn.desk.run else briefing.NEW_RUN], tools.TELL_WORKER)
    except FactoryError as error:
        reply = f"I could not answer: {error}"
    if turn.progress.lacking:
        await turn.propose(turn.progress.lacking, "")

    def finish(draft: Draft) -> None:
        # What it did is told from the record, whatever the model says that it did.
        told = "\n\n".join(filter(None, (reply.strip(), "\n".join(turn.progress.done.values()))))
        ceo.replied(draft, message_id, told or "The CEO's model gave an empty reply. Ask again.")
        turn.end(draft)

    engine.apply(finish)
