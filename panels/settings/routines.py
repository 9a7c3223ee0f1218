"""The project's routines."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

from factory.api.client import Client
from factory.api.requests import AddRoutine
from factory.errors import BadInput
from factory.record.reader import Reader
from factory.routines.routine import read_name
from factory.views.routines import RoutineLine, routines, text
from panels.kit.actions import action
from panels.kit.dialogs import Confirm, Viewer
from panels.kit.rows import BLANK, Row, Span, heading, paragraph
from panels.settings.interview import Ask, Done, Option, ask
from panels.settings.section import Item, Section, button

_ABOUT = (
    "A goal or a plan on a schedule. It fires with the interface closed, and never while its last run is unfinished."
)


def _none_selected(section: "Routines") -> str:
    return "" if section.item.subject else "Select a routine."


class Routines(Section[list[RoutineLine]]):
    TITLE = "Routines"
    KEYS_IN_MENU = True

    def read(self, record: Reader) -> list[RoutineLine]:
        return routines(record)

    def entries(self) -> Sequence[Row]:
        failing = any(one.note.startswith("failed") for one in self.data)
        return [self.entry(self.TITLE, right=[("!", "bold warn")] if failing else [])]

    def draw(self) -> Sequence[Row]:
        rows = [heading(self.TITLE, "of this project"), BLANK, *paragraph(_ABOUT, "muted"), BLANK]
        rows += [row for one in self.data for row in (*self._rows(one), BLANK)]
        adding = Item("Asks for a name, a schedule and what to do.", self.add_routine)
        return [*rows, Row([("+ Add a routine", "accent", "open")], key="+", value=adding)]

    def _rows(self, one: RoutineLine) -> list[Row]:
        waits = " Each plan waits for your approval." * (one.kind == "goal" and not one.approve)
        item = Item(f"{one.cron} in {one.zone}.{waits} Enter shows its {one.kind}.", self.show_text, one)
        standing: Span = ("paused" if one.state == "paused" else "held until the project is accepted", "warn")
        if one.due:
            standing = (f"next {datetime.fromtimestamp(one.due, ZoneInfo(one.zone)):%a %d %b %H:%M}", "muted")
        last = [(f" · last {one.run} {one.run_state}", "muted")] if one.run else []
        buttons = [button("run now", "run_now"), " ", button("resume" if one.state == "paused" else "pause", "pause")]
        row = partial(Row, key=one.name, value=item)
        return [
            row([(one.name, "bold"), "  ", one.summary], buttons),
            row([(f"  {one.schedule} · ", "muted"), standing, *last], wrap=True, indent=2),
            *([row([(f"  Last time {one.note}", "warn")], wrap=True, indent=2)] if one.note else []),
        ]

    def show_text(self) -> None:
        panel, name = self.panel, self.item.subject.name
        panel.background(partial(panel.client.read, text, name), lambda all_: panel.open(Viewer(name, paragraph(all_))))

    @action("r", "Run this routine now", hint="run now", unless=_none_selected)
    def run_now(self) -> None:
        self._post(self.item.subject, "run", "Started {}.")

    @action("p", "Pause or resume this routine", hint="pause", unless=_none_selected)
    def pause(self) -> None:
        one = self.item.subject
        self._post(one, "resume", "Resumed {}.") if one.state == "paused" else self._post(one, "pause", "Paused {}.")

    @action("x", "Remove this routine", hint="remove", unless=_none_selected)
    def drop(self) -> None:
        one = self.item.subject
        question = Confirm(f"Remove the routine {one.name}?", f"Its {one.kind} is forgotten. Its runs stay.")
        self.panel.open(question, lambda _: self._post(one, "remove", "Removed {}."))

    def _post(self, one: RoutineLine, verb: str, message: str) -> None:
        panel = self.panel
        panel.post(f"/routines/{read_name(one.name)}/{verb}", None, lambda _: panel.tell(message.format(one.name)))

    @action("a", "Add a routine", hint="add a routine")
    def add_routine(self) -> None:
        client, taken = self.panel.client, {one.name for one in self.data}

        def named(typed: str) -> Ask:
            if (name := read_name(typed)) in taken:
                raise BadInput(f"There is already a routine {name}.")
            about = "Minute, hour, day, month and weekday, or @hourly, @daily, @weekly or @monthly."
            return Ask("When?", about, entered=partial(_ask_work, client, name), placeholder="0 3 * * mon-fri")

        ask(self.panel, "Add a routine", Ask("Its name", entered=named, placeholder="nightly-tidy"))


def _ask_work(client: Client, name: str, typed: str) -> Ask:
    from factory.routines.timetable import explain, read_cron

    cron = read_cron(typed)

    def add(request: AddRoutine) -> Done:
        client.post("/routines", request)
        return Done(f"Added {name}.", lambda panel: panel.reveal(f"routines#{name}"))

    def ask_approval(goal: str) -> Ask:
        if not goal:
            raise BadInput("The goal is empty.")
        choices = {"Wait for my approval": False, "Start the work at once": True}
        options = [
            Option(label, partial(add, AddRoutine(name=name, cron=cron, goal=goal, approve=approve)))
            for label, approve in choices.items()
        ]
        return Ask("Each time the CEO has made its plan:", options=options)

    def add_plan(path: str) -> Done:
        from factory.plans.written import decode_plan

        if not (file := client.project.root / Path(path).expanduser()).is_file():
            raise BadInput(f"There is no file {file}.")
        with file.open("rb") as opened:
            plan = decode_plan(opened, path)
        return add(AddRoutine(name=name, cron=cron, plan=plan, source=path))

    goal = Ask("Its goal", entered=ask_approval, placeholder="Update the dependencies")
    plan = Ask("The plan's file", "It is kept as it is now.", entered=add_plan, placeholder="plans/tidy.md")
    options = [Option("A goal for the CEO to plan", lambda: goal), Option("A written plan", lambda: plan)]
    options.append(Option("The digest, as an alert", partial(add, AddRoutine(name=name, cron=cron, digest=True))))
    return Ask("What should it run?", f"{explain(cron)}.", options)
