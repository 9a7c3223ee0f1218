"""The System One format, as Jev speaks it and Mouse-1 is reported to. Every request goes to our proxy."""

from collections.abc import Callable
from typing import Annotated

import aiohttp
import msgspec
from msgspec import Meta, Struct

from factory.model.question import DECISION_MODEL, YES, Answer, Question
from factory.proxy.grant import Grant
from factory.settings.config import DecisionModel, decision_model_key

_LONGEST_TEXT, _LONGEST_DIFF, _LONGEST_OPTION = 6000, 24_000, 400  # characters; Jev is said to take 32k tokens
_MARGIN = 16_000  # redacted beyond a cut, since half a key is not recognised

Probability = Annotated[float, Meta(ge=0, le=1)]


class NoAnswer(Exception):
    """Its text completes "the decision model …"."""


class _Calibration(Struct):
    p_top: Probability | None = None
    abstain: bool | None = None


class _Answer(Struct):
    type: str | None = None
    noul: Probability | None = None
    choice: str | None = None
    confidence: Probability | None = None
    probabilities: dict[str, Probability] | None = None
    mouse: _Calibration | None = None


class _Reply(Struct):
    answers: dict[str, _Answer | None]


def grant_for(block: DecisionModel, account: str) -> Grant:
    return Grant(
        account=account,
        provider=DECISION_MODEL,
        api="system-one",
        base_url=block.url,
        key=decision_model_key() or "",
        model=block.model,
        prices=block.prices,
    )


def write_request(model: str, question: Question, redact: Callable[[str], str]) -> bytes:
    def shorten(text: str, most: int) -> str:
        text = text.encode(errors="replace").decode()  # a file name need not be UTF-8
        if len(text) <= most + 2 * _MARGIN and len(text := redact(text)) <= most:
            return text
        half = most // 2
        return f"{redact(text[: half + _MARGIN])[:half]}\n[…]\n{redact(text[-half - _MARGIN :])[-half:]}"

    state = {
        name: shorten(text, _LONGEST_DIFF if name == "diff" else _LONGEST_TEXT) for name, text in question.state.items()
    }
    asked: dict[str, object] = {"type": _type_of(question), "instructions": question.text}
    if question.options:
        asked["criteria"] = {name: shorten(text, _LONGEST_OPTION) for name, text in question.options.items()}
    body = {"model": model, "state": state, "questions": {question.topic: asked}}
    return msgspec.json.encode(body)


async def post(proxy: str, token: str, request: bytes) -> bytes:
    headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
    try:
        async with aiohttp.request("POST", f"{proxy}/decide", data=request, headers=headers) as response:
            if response.status >= 300:
                raise NoAnswer(f"failed ({response.status}: {(await response.text(errors='replace'))[:500]})")
            return await response.read()
    except aiohttp.ClientError as error:
        raise NoAnswer(f"could not be asked ({type(error).__name__})") from None


def read_answer(reply: bytes, question: Question) -> Answer:
    try:
        found = msgspec.json.decode(reply, type=_Reply).answers.get(question.topic)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise NoAnswer(f"gave a malformed reply ({error})") from None
    if found is None:
        raise NoAnswer("left the question out")
    if found.type == "refusal" or (found.mouse and found.mouse.abstain):
        raise NoAnswer("abstained")
    if found.type not in (None, _type_of(question)):
        raise NoAnswer("answered another type of question")
    choice, probability = _read_choice(found, question) if question.options else (YES, found.noul)
    if probability is None:
        raise NoAnswer("gave no probability")
    return Answer(choice, probability)


def _read_choice(found: _Answer, question: Question) -> tuple[str, float | None]:
    spread = found.probabilities or {}
    if found.choice is None or not {found.choice, *spread} <= question.options.keys():
        raise NoAnswer("chose none of the options")
    if spread and (spread.get(found.choice, -1) < max(spread.values()) or sum(spread.values()) > 1.05):
        raise NoAnswer("gave probabilities that do not fit its choice")
    calibrated = found.mouse.p_top if found.mouse else None
    return found.choice, spread.get(found.choice, found.confidence) if calibrated is None else calibrated


def _type_of(question: Question) -> str:
    return "choice" if question.options else "noul"
