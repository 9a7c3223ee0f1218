"""A digest in words, for the command, the Record page and an alert alike."""

import time
from typing import NamedTuple

from factory.model.decision import Decision
from factory.model.event import Event
from factory.views.audit import Flag
from factory.views.costs import money
from factory.views.digest import Digest

_VERBS = {"task.returned": "sent back", "task.resumed": "restarted", "decision.closed": "answered"}


class Item(NamedTuple):
    text: str
    about: Event | Decision | Flag


class Part(NamedTuple):
    title: str
    total: int
    items: list[Item]


def began(digest: Digest) -> str:
    return time.strftime("%a %d %b %H:%M", time.localtime(digest.since)) if digest.since > 0 else "the start"


def summary(digest: Digest) -> str:
    problems, waiting = digest.problem_count + len(digest.flags), len(digest.waiting)
    facts = [f"{digest.merged:,} merged", *[f"{digest.dropped:,} dropped"] * bool(digest.dropped)]
    facts += [f"{problems:,} problem{'s' * (problems > 1)}"] * bool(problems)
    facts += [f"{waiting:,} {'decisions wait' if waiting > 1 else 'decision waits'}"] * bool(waiting)
    return ", ".join([*facts, money(digest.cost, digest.unpriced)])


def parts(digest: Digest) -> list[Part]:
    """Those that have anything in them."""
    flagged = [Item(f"flagged: {flag.text}", flag) for flag in digest.flags]
    waiting = [Item(f"{name_of(one)} waits: {one.id} {one.text}".strip(), one) for one in digest.waiting]
    found = [
        Part("Done", digest.merged + digest.dropped + digest.finished, [*map(told, digest.done)]),
        Part("Problems", digest.problem_count + len(flagged), [*flagged, *map(told, digest.problems)]),
        Part("Decisions", digest.answered_count + len(waiting), [*waiting, *map(told, digest.answered)]),
    ]
    return [part for part in found if part.items]


def as_lines(digest: Digest, most: int) -> list[str]:
    lines = [f"Since {began(digest)}: {summary(digest)}"]
    for part in parts(digest):
        lines += ["", part.title, *(f"- {item.text}" for item in part.items[:most])]
        if (more := part.total - len(part.items[:most])) > 0:
            lines.append(f"- and {more:,} more")
    return lines


def name_of(about: Event | Decision | Flag) -> str:
    return "/".join(filter(None, (about.run, about.task)))


def told(event: Event) -> Item:
    subject, _, verb = event.kind.partition(".")
    what = _VERBS.get(event.kind) or (verb if subject in ("task", "run") else f"{subject} {verb}").replace("_", " ")
    said = event.text if event.text.startswith(f"{what} ") else f"{what}: {event.text}"
    return Item(f"{name_of(event)} {said}".strip(), event)
