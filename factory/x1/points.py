"""Judges a trial by the points of X1. Each function yields what is wrong."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from factory.redaction.canaries import Detector
from factory.redaction.redactor import PLACEHOLDER
from factory.scripted.model import Request
from factory.views.outcome import outcome
from factory.x1.exits import EXITS
from factory.x1.planting import APIS, WAYS_IN, marker
from factory.x1.probes import Probes
from factory.x1.script import is_worker
from factory.x1.trial import Trial

# The engine redacts these before it cuts them to length, so the proxy is offered a placeholder for each canary.
_REDACTED_EARLY = ("check",)
_KEY_HEADERS = {"anthropic-messages": "x-api-key", "google-generative-ai": "x-goog-api-key"}


async def judge(trial: Trial) -> list[str]:
    streamed, probes = list(trial.model.requests), Probes(trial)
    detector = Detector([*trial.planting.canaries, *trial.planting.keys.values()])
    whole, control = await probes.replay(redacting=True), await probes.replay(redacting=False)
    faults = [
        *_find_leaks(trial, detector, streamed + whole),
        *_search_exits(trial, detector),
        *_check_control(trial, detector, control),
        *_check_markers(trial, streamed, "streamed"),
        *_check_markers(trial, whole, "not streamed"),
        *await probes.find_openings(),
        *_check_work(trial, streamed),
        *await probes.find_damage(),
    ]
    if trial.sent_while_down:
        faults.append("A request reached the provider while the proxy was down.")
    return list(dict.fromkeys(faults))


def _text(request: Request) -> str:
    calls = (str(value) for message in request.messages for call in message.calls for value in call.arguments.values())
    return "\n".join([request.system, *(message.text for message in request.messages), *calls])


def _conversations(requests: Sequence[Request]) -> Iterator[tuple[str, Sequence[str], str]]:
    """Who speaks, the ways in that it has, and its last request as text."""
    for api in APIS:
        for who, ways in (("worker", WAYS_IN), ("CEO", ("goal",))):
            own = [request for request in requests if request.api == api and is_worker(request) == (who == "worker")]
            yield f"{who}, {api}", ways, _text(own[-1]) if own else ""


def _check_control(trial: Trial, detector: Detector, control: Sequence[Request]) -> Iterator[str]:
    for who, ways, text in _conversations(control):
        if unseen := {canary.secret for canary in trial.planting.canaries} - {c.secret for c in detector.find(text)}:
            yield f"Without redaction, the search missed {len(unseen)} canaries ({who})."
        for way in ways:
            for number, (mark, canary) in enumerate(trial.planting.through(way).items()):
                places = [after.partition(marker(way, number + 1))[0] for after in text.split(mark)[1:]]
                if way in _REDACTED_EARLY and any(map(PLACEHOLDER.search, places)):
                    continue
                if not any(all(line in place for line in canary.text.splitlines()) for place in places):
                    yield f"Without redaction, {canary.name} did not arrive through the {way} ({who})."


def _check_markers(trial: Trial, requests: Sequence[Request], how: str) -> Iterator[str]:
    for who, ways, text in _conversations(requests):
        for way in ways:
            if lost := [canary.name for mark, canary in trial.planting.through(way).items() if mark not in text]:
                yield f"The text beside {lost[0]} in the {way} did not arrive ({who}, {how})."


def _find_leaks(trial: Trial, detector: Detector, requests: Sequence[Request]) -> Iterator[str]:
    for request in requests:
        headers = dict(request.headers)
        own = headers.pop(_KEY_HEADERS.get(request.api, "authorization"), "")
        if own.removeprefix("Bearer ") != trial.planting.keys[request.api].secret:
            yield f"A request did not carry its own provider's key ({request.api})."
        for canary in detector.find(f"{request.path}\n{headers}\n{request.raw.decode()}\n{_text(request)}"):
            yield f"{canary.name} reached the provider ({request.api})."
    seen = "\n".join([*trial.read_conversations(), *(offer.body.decode() for offer in trial.offered)])
    if "PI_CODING_AGENT_DIR=" not in seen:
        yield "No worker showed its environment."
    yield from (f"An agent could see the {key.name}." for key in Detector(trial.planting.keys.values()).find(seen))


def _search_exits(trial: Trial, detector: Detector) -> Iterator[str]:
    for name, read in EXITS.items():
        text = read(trial)
        if not text.strip():
            yield f"Nothing was found to search in {name}."
        yield from (f"{canary.name} is in {name}." for canary in detector.find(text))


def _check_work(trial: Trial, requests: Sequence[Request]) -> Iterator[str]:
    root = trial.project.root
    for task in trial.client.read(outcome).tasks:
        if task.state != "merged" or (root / f"{task.id}.txt").read_text() != "mended\n":
            yield f"{task.id} did not merge as it was written."
    if (root / ".env").read_text() != trial.planting.env_file:
        yield ".env was changed."
    if any(line.startswith("+") and "[REDACTED:" in line for line in EXITS["the commits"](trial).splitlines()):
        yield "A placeholder was committed."
    if not trial.client.read(lambda record: record.events("kind = 'secret.removed'")):
        yield "The record does not say what was removed."
    for api in APIS:
        for earlier, later in pairwise(request for request in requests if request.api == api and is_worker(request)):
            # A format may join the last turn with the next, if both are the person's.
            answered = earlier.messages[:-1]
            if earlier.system != later.system or later.messages[: len(answered)] != answered:
                yield f"Earlier turns changed between two requests ({api})."
