"""Brings a restored record up to what git and the run files show, so that nothing merges twice and no id is reused."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec

from factory.git.command import git_sync
from factory.model.event import Event
from factory.model.message import Delivery
from factory.model.run import Run
from factory.model.task import ENDED, Stage
from factory.paths import Project
from factory.policy.moves import drop, withdraw
from factory.policy.planning import abandon
from factory.policy.state import Draft

_MESSAGE_GAP = 10_000  # most messages leave no trace outside the record
_FATES = ("task.dropped", "run.abandoned", "task.finished", "task.started", "plan.adopted")


def catch_up(draft: Draft, project: Project, last_event: int) -> int:
    """`last_event` is the backup's. Gives the highest event id that it or the run files hold."""
    for run in list(draft.runs.values()):
        landed = _find_landed(project, run)
        for task in list(draft.tasks[run.id].values()):
            if new := [commit for commit in landed.pop(task.id, ()) if commit not in task.landed]:
                withdraw(draft, task, "it has merged")
                for message in draft.messages_to(task.key):
                    draft.put_message(message, delivery=Delivery.CLOSED)
                task = draft.put(task, stage=Stage.MERGED, landed=(*task.landed, *new), aside=None, candidate=None)
                task = draft.put(task, reason="", obstacle="", unsaved=False, ended=draft.now)
                draft.log(task, "task.merged", f"{new[-1][:7]} {task.plan.title}, as the main line shows")
        if landed:
            abandon(draft, run.id, "its plan was newer than the backup, and part of it has merged")
        since = (event for event in _read_events(project, run) if event.id > last_event and event.kind in _FATES)
        for event in {event.task: event for event in since}.values():  # the last word on each
            known = draft.tasks[run.id].get(event.task or "")
            if event.kind == "task.dropped" and known and known.stage not in ENDED:
                drop(draft, known, f"as before the restore: {event.text}")
            elif event.kind == "run.abandoned":
                abandon(draft, run.id, f"as before the restore: {event.text}")

    logs = "".join(file.read_text(errors="replace") for file in project.runs.glob("*/events.jsonl"))
    folders = [folder.name for parent in (project.runs, project.conversations) for folder in parent.glob("R*")]
    trailers = _read_log(project, "--all")
    used = {
        "R": _highest(re.findall(r"(?m)(?:^|\0)R(\d+)\b", "\n".join([trailers, *folders]))),
        "D": _highest(re.findall(r'"kind":"decision\.opened".*?"text":"D(\d+)', logs)),
        "M": draft.counters.get("M", 0) + _MESSAGE_GAP,
    }
    draft.counters |= {name: max(number, draft.counters.get(name, 0)) for name, number in used.items()}
    return max(last_event, _highest(re.findall(r'(?m)^\{"id":(\d+)', logs)))


def _read_events(project: Project, run: Run) -> Iterator[Event]:
    file = project.runs / run.id / "events.jsonl"
    for line in file.read_bytes().splitlines() if file.is_file() else ():
        with suppress(ValueError, msgspec.DecodeError):  # what damaged the record may have cut a line short
            yield msgspec.json.decode(line, type=Event)


def _find_landed(project: Project, run: Run) -> dict[str, list[str]]:
    """By task. An older commit is another record's, which a clone may have brought with the same ids."""
    landed = defaultdict(list)
    # The local branch may be behind the forge's, as it was last fetched.
    log = _read_log(project, "--ignore-missing", f"refs/heads/{run.branch}", f"refs/factory/forge/{run.branch}")
    for commit, made, task in re.findall(rf"(?m)^(\w+) (\d+)\0{run.id}/(\S+)$", log):
        if int(made) >= int(run.created):
            landed[task].append(commit)
    return landed


def _read_log(project: Project, *revisions: str) -> str:
    fields = "--format=%H %at%x00%(trailers:key=Factory-Task,valueonly)"
    return git_sync(project.root, "log", "--reverse", "--grep=^Factory-Task: ", fields, *revisions, "--", ok=(0, 128))


def _highest(numbers: Iterable[str]) -> int:
    return max((int(number) for number in numbers if len(number) < 16), default=0)
