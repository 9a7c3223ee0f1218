"""Writes `.factory/runs/RUN/` from the record. Its event log doubles as the mark of how far that has got."""

import mmap
from collections.abc import Callable
from pathlib import Path

import msgspec

from factory.model.event import Event
from factory.paths import write_atomically
from factory.record.reader import Reader
from factory.reports import markdown
from factory.reports.notes import notes
from factory.views.change import raw_patch
from factory.views.outcome import outcome, plan
from factory.views.story import Story, story_of

_CHANGES_THE_PATCH = ("task.finished", "task.merged", "task.kept", "task.held")


def bring_up_to_date(record: Reader, run: str, redact: Callable[[str], str]) -> None:
    folder = record.project.runs / run
    events = record.events("run = ? AND id > ? ORDER BY id", run, _last_written(folder / "events.jsonl"))
    if not events:
        return
    result = outcome(record, run)
    if any(event.kind.startswith(("plan.", "run.created")) for event in events):
        _write_plan(record, run, folder)
    touched = {event.task for event in events}
    patched = {event.task for event in events if event.kind in _CHANGES_THE_PATCH}
    for line in result.tasks:
        if line.id in touched:
            task_folder = folder / "tasks" / line.id
            _write_task(task_folder, story_of(record, f"{run}/{line.id}", line))
            if line.id in patched:
                patch = raw_patch(record.project, record.task(line.id, run), as_it_is_written=False)
                write_atomically(task_folder / "change.patch", redact(patch))
    write_atomically(folder / "report.md", markdown.report(result) + notes(record, run))
    write_atomically(folder / "outcome.json", _json(msgspec.structs.replace(result, engine_pid=None)))
    with (folder / "events.jsonl").open("ab") as log:  # last, so that a crash before it means all is written again
        log.write(msgspec.json.Encoder().encode_lines(events))


def _write_plan(record: Reader, run: str, folder: Path) -> None:
    import tomlkit

    from factory.plans.writing import write_plan
    from factory.settings.toml_file import without_none

    settings = record.run(run).settings
    write_atomically(folder / "plan.md", write_plan(plan(record, run), settings.project.default_role))
    write_atomically(folder / "settings.toml", tomlkit.dumps(without_none(msgspec.to_builtins(settings))))


def _write_task(folder: Path, story: Story) -> None:
    brief = next((message.text for message in story.messages if message.sender == "factory"), story.plan.title)
    write_atomically(folder / "brief.md", brief + "\n")
    write_atomically(folder / "cost.json", _json({"dollars": story.task.cost, "by_role": story.costs}))
    if story.judgements:
        write_atomically(folder / "verdicts.md", markdown.verdicts(story))
    if story.handoff:
        write_atomically(folder / "handoff.md", story.handoff + "\n")


def _last_written(log: Path) -> int:
    """The id of the log's last whole line. A line that a crash tore is cut off."""
    if not log.exists() or not log.stat().st_size:
        return 0
    with log.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0) as lines:
            end = lines.rfind(b"\n") + 1
            last = lines[lines.rfind(b"\n", 0, max(end - 1, 0)) + 1 : end]
        file.truncate(end)
    return msgspec.json.decode(last, type=Event).id if last else 0


def _json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode() + "\n"
