"""What commands print. Foreign text passes `plain`, so that it cannot drive the terminal."""

import re
import time
from collections.abc import Iterable

import click
import msgspec

from factory.model.decision import Decision
from factory.model.event import Event
from factory.reports.words import shortened
from factory.views.costs import money
from factory.views.outcome import Outcome, TaskLine

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MARKS = {
    "pending": ("○", None),
    "blocked": ("◌", "bright_black"),
    "working": ("●", "cyan"),
    "checking": ("◐", "blue"),
    "merging": ("◑", "blue"),
    "held": ("!", "yellow"),
    "failed": ("✗", "red"),
    "merged": ("✓", "green"),
    "dropped": ("–", "bright_black"),
}


def plain(text: str) -> str:
    return _CONTROL.sub("", text)


def one_line(text: str, most: int = 200) -> str:
    return shortened(plain(text), most)


def print_json(value: object) -> None:
    click.echo(msgspec.json.encode(value))


def progress(text: str) -> None:
    click.echo(plain(text), err=True)


def print_outcome(outcome: Outcome, as_json: bool) -> None:
    if as_json:
        print_json(outcome)
        return
    if outcome.run is None:
        click.echo('There is no run here yet. Start one with `factory run "GOAL"`, or try `factory demo`.')
        print_decisions(outcome.decisions)
        return
    lines = [click.style(headline(outcome), bold=True), one_line(outcome.goal), *task_table(outcome.tasks)]
    if outcome.brakes:
        lines += ["", *(f"Nothing new starts, because {plain(reason)}." for reason in outcome.brakes)]
    elif outcome.moving and outcome.engine_pid is None:
        lines += ["", "No engine is running. `factory resume` carries on."]
    click.echo("\n".join(lines))
    if outcome.decisions:
        click.echo()
        print_decisions(outcome.decisions)


def headline(outcome: Outcome) -> str:
    merged = sum(task.state == "merged" for task in outcome.tasks)
    budget = f" of {money(outcome.budget)}" if outcome.budget else ""
    cost = money(outcome.cost, outcome.unpriced)
    return f"{outcome.run} {outcome.state}  {merged}/{len(outcome.tasks)} merged  {cost}{budget}"


def task_table(tasks: list[TaskLine]) -> list[str]:
    id_width = max((len(task.id) for task in tasks), default=0)
    title_width = min(48, max((len(task.title) for task in tasks), default=0))
    lines, phase = [], None
    for task in tasks:
        if task.phase != phase:
            lines += ["", one_line(task.phase)] if task.phase else [""]
        phase, (mark, colour) = task.phase, _MARKS[task.state]
        facts = [f"+{task.added} −{task.removed}", task.commit[:7]] if task.commit else [one_line(task.reason or "")]
        facts.append(money(task.cost) if task.started else "")
        title, state = one_line(task.title, title_width), click.style(f"{mark} {task.state:<8}", fg=colour)
        lines.append(
            f"  {state}  {task.id:<{id_width}}  {title:<{title_width}}  {'  '.join(filter(None, facts))}".rstrip()
        )
    return lines


def print_decisions(decisions: Iterable[Decision], detail: bool = False) -> None:
    for decision in decisions:
        about = f"{decision.run}/{decision.task}" if decision.task else decision.run or "project"
        click.echo(
            click.style(f"{decision.id} {decision.kind} ({about}): ", fg="yellow", bold=True) + plain(decision.text)
        )
        whole = decision.kind in ("plan", "trust")
        if decision.detail and (detail or whole):
            lines = plain(decision.detail).strip().splitlines()
            click.echo("\n".join(f"    {line}" for line in (lines if whole else lines[-15:])))
        options = [f'"{option}"' if " " in option else option for option in map(one_line, decision.options)]
        ending = ['"your own words"'] if decision.kind == "question" else []
        click.echo(f"  → factory answer {decision.id} {' | '.join(options + ending)}")


def event_line(event: Event, most: int = 200, moment: str = "%H:%M:%S") -> str:
    about = f"{event.run}/{event.task}" if event.task else event.run or ""
    return (
        f"{time.strftime(moment, time.localtime(event.at))}  {about:<7} {event.kind:<17} {one_line(event.text, most)}"
    )
