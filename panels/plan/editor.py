"""Writing a plan: it is read as it is typed, and a fault shows at its line."""

import re

from msgspec import Struct
from rich.text import Text
from textual.app import ComposeResult
from textual.timer import Timer

from factory.api.requests import Revise, StartRun
from factory.errors import Conflict
from factory.model.order import phases
from factory.plans.writing import write_plan
from factory.plans.written import PlanError, read_plan
from factory.policy.variation import fit
from factory.record.reader import Reader
from factory.settings.project import load_settings
from factory.views import outcome
from panels.kit.actions import action
from panels.kit.dialogs import Confirm, Sheet
from panels.kit.input_box import InputBox
from panels.kit.lines import Bar, panel_of
from panels.kit.rows import Row, Span, paragraph
from panels.kit.text import count, plain
from panels.kit.theme import mark, style

SOURCE = "the plan"
EXAMPLE = """\
# The goal

## A phase
### T1: A task
What the worker should know.
- [ ] How to tell that it is done

### T2: The next task
after: T1"""
_NAMED = 4
_PAUSE = 0.15  # seconds without a key before the plan is read again
_LOOKS = (
    (re.compile(r"#{1,2} .*"), "bold accent"),
    (re.compile(r"#{3,} .*"), "bold"),
    (re.compile(r"(role|after|files|check|priority|issue|phase|id):|\s*[-*] (\[.\])?", re.IGNORECASE), "muted"),
)


class Reading(Struct, frozen=True):
    """What the text comes to: a fault, or else a summary."""

    fault: str = ""
    line: int = 0
    summary: str = ""
    drops: str = ""
    remarks: list[str] = []  # wherever the run would not follow the text


def text_to_revise(record: Reader, run: str) -> str:
    return write_plan(outcome.plan(record, run), load_settings(record.project).project.default_role)


def read_text(record: Reader, text: str, run: str | None) -> Reading:
    if not text.strip():
        return Reading()
    try:
        plan = read_plan(text, SOURCE, load_settings(record.project).worker_roles())
    except PlanError as error:
        return Reading(error.cause, error.line)
    named = [name for name in phases(plan.tasks) if name]
    size = count(len(plan.tasks), "task") + (f" in {count(len(named), 'phase')}" if named else "")
    if not (tasks := record.tasks(run) if run else []):
        return Reading(summary=size)
    try:
        variation = fit({task.id: task for task in tasks}, plan)
    except Conflict as error:
        return Reading(str(error))
    effects = {
        "adds": _listed([planned.id for planned in variation.added]),
        "changes": _listed([task.id for task, _ in variation.changed]),
        "drops": _listed([task.id for task in variation.dropped]),
        "reorders": "them" * variation.reordered,
    }
    said = "; ".join(f"{verb} {what}" for verb, what in effects.items() if what) or "none is changed"
    return Reading(summary=f"{size}: {said}", drops=effects["drops"], remarks=variation.remarks)


def _listed(ids: list[str]) -> str:
    return ", ".join(ids[:_NAMED]) + (f" and {len(ids) - _NAMED} more" if len(ids) > _NAMED else "")


class PlanBox(InputBox):
    DEFAULT_CSS = "PlanBox, PlanBox:focus { height: 1fr; max-height: 100%; border: none; padding: 0; }"
    faulty_line = 0

    def point_at(self, line: int) -> None:
        if line != self.faulty_line:
            self.faulty_line = line
            self.notify_style_update()  # forgets the lines that it has drawn
            self.refresh()

    def get_line(self, line_index: int) -> Text:
        line, dark = super().get_line(line_index), self.app.current_theme.dark
        if line_index + 1 == self.faulty_line:
            line.stylize(style("bad underline on-removed", dark))
            return line
        for pattern, tone in _LOOKS:
            if found := pattern.match(line.plain):
                line.stylize(style(tone, dark), 0, found.end())
        return line

    @action("ctrl+s", "Run this plan", hint="run it", listed=False)
    def save(self) -> None:
        self.send()


class RevisionBox(PlanBox):
    @action("ctrl+s", "Apply the revised plan", hint="apply", listed=False)
    def save(self) -> None:
        self.send()


class Editor(Sheet[Reading]):
    """Revises `run`, or with none starts a new run. What is typed is kept until it has been sent."""

    DEFAULT_CSS = "Editor #reading { max-height: 9; margin-top: 1; }"
    AUTO_FOCUS = "PlanBox"

    def __init__(self, run: str | None = None, text: str = "", pasted: str = "") -> None:
        super().__init__(f"Revise the plan of {run}" if run else "A new plan")
        self.run, self.reading = run, Reading()
        self.box = (RevisionBox if run else PlanBox)(EXAMPLE, f"plan {run or 'new'}", text, editor=True)
        self._status, self._as_given, self._pasted = Bar(id="reading"), self.box.text, plain(pasted)
        self._text = ""
        self._sent: list[Row] = []  # what became of sending the text as it stands
        self._pause: Timer | None = None

    def body(self) -> ComposeResult:
        yield from (self.box, self._status)

    def on_mount(self) -> None:
        if self._pasted:
            self.box.set_text("\n\n".join(filter(None, (self.box.text.rstrip(), self._pasted))))
        self._text = self.box.text

    def on_text_area_changed(self) -> None:
        self._text, self._sent = self.box.text, []
        if self._pause:
            self._pause.stop()
        self._pause = self.set_timer(_PAUSE, self.reload)

    def read(self, record: Reader) -> Reading:
        return read_text(record, self._text, self.run)

    def show(self, data: Reading) -> None:
        self.reading = data
        self.box.point_at(data.line)
        said: list[Span] = [("Type or paste a plan. A plain list of tasks will do.", "muted")]
        if data.fault:
            place = f" Line {data.line}: " if data.line else " "
            said = [mark("fail"), (place, "bold bad", "go_to_fault"), (data.fault[:1000], "bad", "go_to_fault")]
        elif data.summary:
            said = [mark("pass"), " ", (data.summary, "warn" if data.drops else "good")]
        remarks = [row for remark in data.remarks[:_NAMED] for row in paragraph(remark, "warn", 2)]
        rows = [Row(said, wrap=True, indent=2 * bool(data.fault or data.summary)), *remarks]
        self._status.set_rows(self._sent or rows)
        panel_of(self).show_footer()

    @action("ctrl+g", "Go to the fault", hint="fault", unless=lambda e: "" if e.reading.line else "There is no fault.")
    def go_to_fault(self) -> None:
        self.box.move_cursor((self.reading.line - 1, 0), center=True)

    @action(
        "ctrl+r",
        "Start again (Ctrl+Z undoes it)",
        hint="reset",
        unless=lambda editor: "Nothing is changed." if editor.box.text == editor._as_given else "",
    )
    def start_again(self) -> None:
        self.box.history.checkpoint()
        self.box.replace(self._as_given, (0, 0), self.box.document.end)
        self.box.move_cursor((0, 0))

    def _say(self, text: str, tone: str) -> None:
        self._sent = paragraph(text, tone)
        self.show(self.reading)

    def on_input_box_sent(self, event: InputBox.Sent) -> None:
        def refused(reason: str) -> None:
            event.failed()
            if self.is_attached:
                self._say(reason, "bad")
            else:
                panel.complain(reason)

        def sent(result: outcome.Outcome) -> None:
            self.finish(None)
            panel.reveal(result.run or "")

        def send(_: object = None) -> None:
            self.box.sending = True
            self._say("Sending…", "muted")
            path = f"/runs/{self.run}/plan" if self.run else "/runs"
            body = Revise(plan=event.text, source=SOURCE) if self.run else StartRun(plan=event.text, source=SOURCE)
            panel.post(path, body, sent, shape=outcome.Outcome, sent=event, failed=refused)

        def checked(reading: Reading) -> None:
            event.failed()
            self.show(reading)
            if reading.line:
                self.go_to_fault()
            elif reading.drops:
                about = "This plan leaves them out. Any work on them stops, and will not merge."
                panel.open(Confirm(f"Drop {reading.drops}?", about), send)
            elif not reading.fault:
                send()

        event.stop()
        panel = panel_of(self)
        if self._pause:
            self._pause.stop()
        panel.background(lambda: panel.client.read(read_text, event.text, self.run), checked, refused)
