"""Rules for workers' questions, so that the person answers each only once."""

import hashlib
import re
from collections.abc import Sequence

from factory.model.decision import Decision, Kind
from factory.model.knowledge import ANSWERS, Remembered
from factory.model.message import PERSON, Delivery, Message
from factory.model.task import Echo, Stage, Task
from factory.policy import prompts
from factory.policy.state import Draft, State

# Such a question means something else in each conversation, however it is spelt.
_POINTS = re.compile(
    r"\b(?:(?:this|that)(?! (?:project|repo|repository|codebase)\b)|these|those|it|its|they|them|here|above|below"
    r"|my|mine|one|ones|now|again|proceed|continue|go (?:on|ahead)|carry on|keep going|retry|give up|ready"
    r"|also|too|instead|anyway|still|yet|same|other|others|rest|current|previous|following"
    r"|(?:the|which|what) (?:(?:new|old|existing|failing|remaining) )?"
    r"(?:task|change|file|folder|function|method|class|module|variable|test|error|failure|conflict|bug|fix|output"
    r"|result|plan|design|draft|diff|work|name)(?:e?s)?)\b",
    re.IGNORECASE,
)
_ASKS_BACK = ("?", "\N{FULLWIDTH QUESTION MARK}", "\N{ARABIC QUESTION MARK}")
_EMPTY_WORDS = frozenset(
    "a an the which what who how why when where should shall can could may do does is are would will i we you to of or "  # noqa: SIM905
    "use want prefer like choose pick ok okay sure yes no next else anything option approach way please confirm".split()
)


def key_of(question: str, options: Sequence[str]) -> str:
    """Equal only for the same words and options. Empty for a question that does not stand alone."""
    text = " ".join(question.split()).rstrip("?. ")
    if _POINTS.search(text) or _EMPTY_WORDS.issuperset(re.findall(r"\w+", text.lower())):
        return ""
    # Past the first letter, case can be the very thing that is asked about.
    same = [text[0].lower() + text[1:], *sorted(" ".join(option.split()) for option in options)]
    return hashlib.sha256(ascii(same).encode()).hexdigest()[:32]


def asked(
    draft: Draft, key: str, question: str, text: str, options: tuple[str, ...], known: Remembered | None = None
) -> None:
    """`known` is what is remembered under the question's key. A question may be announced more than once."""
    task = draft.task(key)
    heard: list[Decision | Message | Echo] = [*draft.decisions_on(task), *draft.messages_to(key), *task.echoes]
    if any(other.question == question for other in heard):
        return
    task = draft.put(task, begun=True)
    if known:
        answer = prompts.remembered(known, options)
        draft.send(key, prompts.answered(text, answer), question=question, answer=answer)
        draft.log(task, "answer.reused", f"from {known.id}: {text} → {known.answer}")
    else:
        _put_to_person(draft, task, question, text, options)


def given(draft: Draft, decision: Decision, text: str) -> list[Message]:
    """The person has answered a worker's question, now closed. All others who wait for the same get the answer."""
    if (key := key_of(decision.text, decision.options)) and not text.rstrip().endswith(_ASKS_BACK):
        task = draft.task(f"{decision.run}/{decision.task}")
        about = {"question": decision.text, "answer": text, "task": task.key, "title": task.plan.title}
        draft.remember(ANSWERS, key, Remembered(id=decision.id, options=decision.options, at=draft.now, **about))
    sent = []
    twins = _same_as(draft, decision.text, decision.options)
    for twin in twins:
        draft.close(twin, text, f"answered in {decision.id}")
        sent.append(pass_on(draft, twin, text))
    closed = {other.id for other in (decision, *twins)}
    for task in [task for task in draft.all_tasks() if task.echoes]:
        for echo in task.echoes:
            if echo.decision in closed:
                said = prompts.answered(decision.text, text)
                sent.append(draft.send(task.key, said, PERSON, question=echo.question, answer=text))
                draft.log(task, "answer.shared", f"from {decision.id}: {decision.text} → {text}")
        draft.put(task, echoes=tuple(echo for echo in task.echoes if echo.decision not in closed))
    return sent


def pass_on(draft: Draft, decision: Decision, text: str) -> Message:
    to, said = f"{decision.run}/{decision.task}", prompts.answered(decision.text, text)
    return draft.send(to, said, PERSON, question=decision.question, answer=text)


def answered_in_pane(draft: Draft, key: str, question: str, text: str | None) -> None:
    """That worker has its answer already. None means that the question was dismissed."""
    task = draft.task(key)
    own = [decision for decision in draft.decisions_on(task, Kind.QUESTION) if decision.question == question]
    shared = [draft.decisions[echo.decision] for echo in task.echoes if echo.question == question]
    if shared:
        draft.put(task, echoes=tuple(echo for echo in task.echoes if echo.question != question))
    for decision in own if text is None else own + shared:
        draft.close(decision, "withdrawn" if text is None else text, f"in the pane of {task.id}")
        if text is not None:
            # For the record alone, from which a fallback model is told what the first one knew.
            draft.send(key, prompts.answered(decision.text, text), PERSON, delivery=Delivery.CLOSED)
            given(draft, decision, text)
            if decision in shared:
                pass_on(draft, decision, text)


def keep_asking(draft: Draft) -> None:
    """When a shared question is withdrawn, the next worker that waits for it asks in its own name."""
    changed = list(draft.changed.values())
    gone = {item.id: item for item in changed if isinstance(item, Decision) and item.answer is not None}
    for task in list(draft.all_tasks()) if gone else [item for item in changed if isinstance(item, Task)]:
        if task.echoes and task.stage not in (Stage.WORKING, Stage.PENDING):
            draft.put(task, echoes=())
        elif left := [echo for echo in task.echoes if echo.decision in gone]:
            draft.put(task, echoes=tuple(echo for echo in task.echoes if echo not in left))
            for echo in left:
                withdrawn = gone[echo.decision]
                _put_to_person(draft, draft.task(task.key), echo.question, withdrawn.text, withdrawn.options)


def forget(draft: Draft, remembered: dict[str, Remembered]) -> None:
    for key, answer in remembered.items():
        draft.remember(ANSWERS, key, None)
        draft.log(None, "answer.forgotten", f"{answer.id}: {answer.question}")


def _put_to_person(draft: Draft, task: Task, question: str, text: str, options: tuple[str, ...]) -> None:
    """Each run keeps a decision of its own, so that its outcome shows what it waits for."""
    if twin := next((other for other in _same_as(draft, text, options) if other.run == task.run), None):
        task = draft.put(task, echoes=(*task.echoes, Echo(twin.id, question)))
        draft.log(task, "question.shared", f"it asks the same as {twin.task}, and waits for {twin.id}: {text}")
    else:
        draft.ask(task, Kind.QUESTION, text, options, question=question)


def _same_as(state: State, text: str, options: tuple[str, ...]) -> list[Decision]:
    """The options must come in one order, as an answer may be "the second"."""
    key = key_of(text, options)
    return [
        other
        for other in state.decisions.values()
        if key and other.kind is Kind.QUESTION and other.task
        if other.options == options and key_of(other.text, options) == key
    ]
