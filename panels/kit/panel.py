"""The base of every panel. `panels/NAME/panel.py` defines `App`:

    class App(Panel[Outcome]):
        NAME = "board"

        def body(self) -> ComposeResult:
            yield LineList("No tasks yet. Press g to type a goal.")

        def read(self, record: Reader) -> Outcome:  # in a thread: at the start, and whenever the record changes
            return outcome(record)

        def show(self, data: Outcome) -> None:  # after each read, `Live` notice and resize, and twice a minute
            self.query_one(LineList).set_rows([Row([mark(t.state), " ", t.title], key=t.id) for t in data.tasks])

`rows` says what a row is, `actions` how keys are declared, and `shell` has `background`, `open`, `tell` and `complain`.
The widgets are in `lines`, `diff`, `input_box` and `dialogs`.
"""

import time
from collections.abc import Callable
from typing import Any, ClassVar, Generic, TypeVar

from textual.app import ComposeResult
from textual.containers import Vertical

from factory.api.client import Client
from factory.api.notices import Changed, Live, Notice
from factory.paths import Project
from factory.record.reader import Reader
from factory.views.project_decision import project_decision
from panels.kit import mailbox
from panels.kit.dialogs import Dialog, Sheet
from panels.kit.footer import hint_row, page_row
from panels.kit.input_box import InputBox
from panels.kit.lines import Bar, LineList
from panels.kit.link import Link
from panels.kit.names import PAGE_OF
from panels.kit.navigation import Navigation
from panels.kit.shell import Shell
from panels.kit.steering import Steering
from panels.kit.task_keys import TaskKeys
from panels.kit.theme import DARK, LIGHT, build_theme, remembered_theme

Data = TypeVar("Data")
_TICK = 30  # seconds between repaints of ages
_SETTLED = 1.5  # seconds after the start, by when the page is up
_REST = 0.03  # the least time between two reads; a slow read rests as long as it took


class Panel(Shell, Generic[Data]):
    NAME: ClassVar[str]
    DEFAULT_CSS = """
    #panel-body { height: 1fr; }
    #panel-footer { height: 2; background: $surface; }
    ToastRack { margin-bottom: 2; }
    """

    def __init__(self, project: Project, client: Client | None = None) -> None:
        super().__init__(project)
        self.client = client or Client(project)
        self.data: Data | None = None  # the last that `read` gave
        self.live = Live()
        self.waiting = 0  # decisions
        self.trouble = ""  # with the engine
        self.tasks, self.navigation = TaskKeys(self), Navigation(self)
        self.shared_keys = (self.tasks, self.navigation, Steering(self))
        self._footer = Bar(id="panel-footer")
        self._link = Link(self.client, self._hear, lambda *trouble: self.from_thread(self._troubled, *trouble))
        self._has_read = self._reading = self._stale = self._repaint_due = False
        self._stop_listening: Callable[[], None] = lambda: None
        for name in (DARK, LIGHT):
            self.register_theme(build_theme(name))
        self.theme = remembered_theme()

    # What a panel defines.

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def read(self, record: Reader) -> Data:
        raise NotImplementedError

    def show(self, data: Data) -> None:
        raise NotImplementedError

    def reveal(self, what: str) -> None:
        """Focus or select what another panel's `go` named. It is never called before the first `show`.

        The global keys send "goal" to overview, "say" to ceo, "search" to record and "" to inbox.
        """

    def selected_task(self) -> str | None:
        """As R1/T2. By default, that of the open dialog, or of the selected row in the focused or else first list."""
        if isinstance(self.screen, Dialog) and self.screen.task_key:
            return self.screen.task_key
        focused = self.focus_holder
        lines = focused if isinstance(focused, LineList) else next(iter(self.screen.query(LineList)), None)
        return lines.selected.task if lines and lines.selected else None

    # What a panel calls.

    def post(
        self,
        path: str,
        body: object = None,
        then: Callable[[Any], object] | None = None,
        *,
        shape: Any = Any,
        sent: InputBox.Sent | None = None,
        failed: Callable[[str], object] | None = None,
    ) -> None:
        """A command to the engine. With `sent`, the box is emptied only once the engine has taken its text."""

        def done(result: object) -> object:
            if sent:
                sent.done()
            self._link.nudge()
            self.reload()
            return then(result) if then else None

        def refused(reason: str) -> object:
            if sent:
                sent.failed()
            self.reload()
            return (failed or self.complain)(reason)

        self.background(lambda: self.client.post(path, body, shape), done, refused)

    def go(self, panel: str, what: str = "") -> None:
        """Moves to another panel, started or not, and has it `reveal(what)`."""
        if panel == self.NAME:
            self._reveal(what)
            return
        mailbox.leave(self.project, panel, what)
        self.leaving_for = panel
        self.steer("go", PAGE_OF[panel].number, panel)

    def steer(self, verb: str, *arguments: object) -> None:
        """Calls a function of `layouts.interface` on this project, in a thread."""

        def work() -> None:
            from layouts import interface

            try:
                getattr(interface, verb)(self.project, *arguments)
            finally:
                self.leaving_for = "" if verb == "go" else self.leaving_for

        self.background(work)

    def reload(self) -> None:
        """Reads again. Calls that arrive during a read become one more read."""
        self._stale = True
        if self._reading:
            return
        self._reading, self._stale, began = True, False, time.monotonic()
        sheets = [screen for screen in self.screen_stack if isinstance(screen, Sheet) and screen.is_running]

        def read_all(record: Reader) -> tuple[int, Data]:
            waiting = record.rows("SELECT count(*) FROM decisions WHERE open")[0][0] + len(project_decision(record))
            return waiting, self.read(record)

        def rested() -> None:
            self._reading = False
            self.jobs -= 1
            if self._stale:
                self.reload()

        def rest() -> None:
            self.jobs += 1
            self.set_timer(min(1.0, max(_REST, time.monotonic() - began)), rested)

        def done(result: tuple[int, Data]) -> None:
            rest()
            first, self._has_read, (self.waiting, self.data) = not self._has_read, True, result
            self.repaint()
            if first:
                self._read_mail()

        def failed(reason: str) -> None:
            rest()
            self.complain(reason)

        self.background(lambda: self.client.read(read_all), done, failed)
        for sheet in sheets:
            sheet.reload()

    def repaint(self) -> None:
        """Shows the last data again, such as after a filter has changed."""
        self._repaint_due = False
        if self._has_read:
            self.show(self.data)  # type: ignore[arg-type]
        self.show_footer()

    def show_footer(self) -> None:
        if not self.screen_stack or not self._footer.is_attached:
            return
        screen, width = self.screen, self.size.width - 2
        pages = page_row(PAGE_OF[self.NAME], self.waiting, self.trouble, width, self.is_typing)
        if isinstance(screen, Dialog):
            hints = hint_row(self.usable_offers(), screen.hint_bar.size.width or width)
            screen.hint_bar.set_rows([hints, pages] if screen.GLOBAL_KEYS else [hints])
        elif not screen.is_modal:
            self._footer.set_rows([hint_row(self.usable_offers(), width), pages])

    # The rest is the panel's own running.

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return build_theme(DARK).variables

    def compose(self) -> ComposeResult:
        with Vertical(id="panel-body"):
            yield from self.body()
        yield self._footer

    def on_mount(self) -> None:
        self._stop_listening = mailbox.listen(self.project, self.NAME, lambda: self.from_thread(self._read_mail))
        self.reload()
        self.call_after_refresh(self._link.start)  # starting the engine must not delay the first paint
        self.set_interval(_TICK, lambda: self.repaint_soon() if self._has_read else self.reload())
        if self.is_headless:
            return
        self.set_timer(_SETTLED, lambda: self.steer("is_open"))  # loads the driver, so that the first jump is quick
        # A page opens on its first pane, and a multiplexer reports only changes of focus.
        if next(iter(PAGE_OF[self.NAME].slots.values())) != self.NAME:
            self.call_after_refresh(self.assume_blurred)

    def on_unmount(self) -> None:
        self._link.close()
        self._stop_listening()

    def on_resize(self) -> None:
        self.call_after_refresh(self.repaint_soon)

    def on_line_list_opened(self, event: LineList.Opened) -> None:
        if event.row.task and not event._stop_propagation:
            self.tasks.show_story(event.row.task)

    def repaint_soon(self) -> None:
        if not self._repaint_due:
            self._repaint_due = True
            self.call_later(self.guarded, self.repaint)

    def _hear(self, notice: Notice) -> None:
        self.from_thread(self._take_notice, notice)

    def _take_notice(self, notice: Notice) -> None:
        self.trouble = ""
        if isinstance(notice, Changed):
            self.reload()
        elif isinstance(notice, Live):
            self.live = notice
            self.repaint_soon()

    def _troubled(self, trouble: str, cause: str) -> None:
        if cause:
            self.complain(cause)
        self.trouble, self.live = trouble, Live()
        self.reload()

    def _read_mail(self) -> None:
        self.theme = remembered_theme()
        if not self._has_read:
            return
        if (what := mailbox.take(self.project, self.NAME)) is not None:
            self._reveal(what)
        if typed := mailbox.take(self.project, self.NAME, mailbox.TYPED):
            self.call_later(self._type, typed)  # `reveal` may have moved the focus with `Widget.focus`, which is late

    def _type(self, text: str) -> None:
        if isinstance(self.focused, InputBox):
            self.focused.insert(text, maintain_selection_offset=False)

    def _reveal(self, what: str) -> None:
        self.take_focus()
        while isinstance(self.screen, Sheet):
            self.screen.back()
        self.reveal(what)
