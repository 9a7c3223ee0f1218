"""The board panel."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from factory.integrations.todo import Offer
from factory.record.reader import Reader
from panels.board.adding import add_task
from panels.board.cards import COLUMNS, OFFERED, Board, columns_of, detail_row, read_board
from panels.kit.actions import action
from panels.kit.dialogs import Confirm, Prompt
from panels.kit.filters import choose, choose_run, filter_spans
from panels.kit.lines import Bar, LineList, TextView
from panels.kit.panel import Panel
from panels.kit.rows import Row, Span, heading
from panels.kit.theme import mark

_TALL = 20  # rows from which cards have two lines
_WIDE = 160  # columns below which an empty column gives up its room
_EMPTY = (
    "No tasks yet. Press n to add one, or g to type a goal for the CEO to plan.\n\n"
    "What you jot in .factory/todo.txt or .factory/inbox.md is offered here too."
)


def _no_offer(app: "App") -> str:
    return "" if app.offer else "Select an offered task first."


def _no_tasks(app: "App") -> str:
    return "" if app.data and app.data.outcome.tasks else "There are no tasks yet."


class Cards(LineList, can_focus=False):
    """Only the column in use takes the focus, so that Tab goes on to the next pane."""

    def look_of(self, row: Row) -> tuple[str, str, str]:
        return super().look_of(row) if self.can_focus else (" ", "", "")

    def on_mouse_down(self) -> None:
        if self.rows and isinstance(self.app, App):
            self.app.enter(self)


class Column(Vertical):
    def __init__(self) -> None:
        self.head, self.cards = Bar(), Cards()
        super().__init__(self.head, self.cards)


class App(Panel[Board]):
    NAME = "board"
    CSS = """
    #head { background: $surface; }
    #columns, #nothing { height: 1fr; }
    #nothing, .tall { padding-top: 1; }
    Column { width: 1fr; }
    Column.bare { width: 12; }
    """

    def body(self) -> ComposeResult:
        self.head, self.detail, self.nothing = Bar(id="head"), Bar(), TextView(id="nothing")
        self.columns = {name: Column() for name in COLUMNS}
        self.grid = Horizontal(*self.columns.values(), id="columns")
        self.cards: Cards | None = None  # the column in use
        self.filters: dict[str, str | None] = dict.fromkeys(("run", "phase", "role"))
        self.nothing.can_focus = False
        yield from (self.head, self.nothing, self.grid, self.detail)

    def read(self, record: Reader) -> Board:
        return read_board(record, self.filters["run"])

    def show(self, data: Board) -> None:
        found, phase, role = data.outcome, self.filters["phase"], self.filters["role"]
        tasks = [task for task in found.tasks if phase in (None, task.phase) and role in (None, task.role)]
        chosen = self.cards.key if self.cards else None
        for name, rows in columns_of(data, tasks, self.live.doing, self.size.height >= _TALL).items():
            column, number = self.columns[name], len({row.key for row in rows})
            column.display = bool(rows) or name != OFFERED
            column.set_class(not rows and self.size.width < _WIDE, "bare")
            column.head.set_rows([heading(name, str(number or ""), COLUMNS[name][0] if rows else "faint")])
            column.cards.set_rows(rows)
        self.grid.set_class(self.size.height >= _TALL, "tall")
        self.grid.display = bool(tasks or data.offers)
        self.nothing.display = not self.grid.display
        self.nothing.set_text(self._why_empty(data), "muted")
        title: list[Span] = [("Tasks", "bold")]
        if found.run:
            title = [mark(found.state or ""), (f" {found.run} ", "bold", "choose_run"), found.goal]
        filters = [*filter_spans("phase", phase, "choose_phase"), *filter_spans("role", role, "choose_role")]
        trouble = [Row([(data.trouble, "bad")], wrap=True)] if data.trouble else []
        self.head.set_rows([Row(title, filters if found.tasks else ()), *trouble])
        self._follow(chosen)

    def reveal(self, what: str) -> None:
        """Takes a task as R1/T2."""
        self._follow(what)

    def selected_task(self) -> str | None:
        card = self.cards.selected if self.cards else None
        return super().selected_task() if self.screen.is_modal else card.task if card else None

    @property
    def offer(self) -> Offer | None:
        card = self.cards.selected if self.cards else None
        return card.value if card and isinstance(card.value, Offer) else None

    def enter(self, cards: Cards | None) -> None:
        if cards is not self.cards:
            for column in self.columns.values():
                column.cards.can_focus = column.cards is cards
                column.cards.refresh()
            self.cards = cards
            self.grid.screen.set_focus(cards)
        self.detail.set_rows([detail_row(cards.selected, self.size.width - 2)] if cards and cards.selected else [])
        self.show_footer()

    @action("a", "Accept the line as a task", hint="accept", unless=_no_offer)
    def accept(self) -> None:
        if offer := self.offer:
            self.post(f"/todo/{offer.id}/accept", None, lambda task: self.tell(f"Added as {task}."))

    @action("x", "Dismiss the line", hint="dismiss", unless=_no_offer)
    def dismiss_offer(self) -> None:
        if offer := self.offer:
            question = "Take this line out of todo.txt?" if offer.source == "todo.txt" else "Dismiss this proposal?"
            dialog = Confirm(question, f"{offer.text[:300]}\n \nThe audit log keeps it.")
            self.open(dialog, lambda _: self.post(f"/todo/{offer.id}/dismiss"))

    @action("n", "Add a task", hint="new task")
    def new_task(self) -> None:
        added: list[str] = []
        prompt = Prompt(
            "Add a task",
            "What is to be done",
            about="It joins the open run, or starts one, with no planning. +phase and @role choose those.",
            draft="task",
            work=lambda text: added.append(add_task(self.client, text)),
        )
        self.open(prompt, lambda _: self.tell(f"Added as {added[0]}."))

    @action("l right", "The next column", listed=False)
    def next_column(self) -> None:
        self._step(1)

    @action("h left", "The previous column", listed=False)
    def previous_column(self) -> None:
        self._step(-1)

    @action("p", "Filter by phase", hint="phase", unless=_no_tasks)
    def choose_phase(self) -> None:
        tasks = self.data.outcome.tasks if self.data else []
        choose(self, "phase", [*dict.fromkeys(task.phase for task in tasks if task.phase)], self._setter("phase"))

    @action("r", "Filter by role", hint="role", unless=_no_tasks)
    def choose_role(self) -> None:
        tasks = self.data.outcome.tasks if self.data else []
        choose(self, "role", [*dict.fromkeys(task.role for task in tasks)], self._setter("role"))

    @action("R", "Show another run", hint="run", unless=lambda app: "" if app.has_run else "There is no run yet.")
    def choose_run(self) -> None:
        choose_run(self, self._setter("run"), "The current run")

    @action(
        "escape", "Clear the filters", hint="clear", unless=lambda app: "" if app.is_filtered else "No filter is set."
    )
    def clear_filters(self) -> None:
        self._setter("run")(None)

    @property
    def has_run(self) -> bool:
        return bool(self.data and self.data.outcome.run)

    @property
    def is_filtered(self) -> bool:
        return any(self.filters.values())

    def on_line_list_moved(self) -> None:
        self.enter(self.cards)

    def on_line_list_opened(self, event: LineList.Opened) -> None:
        if isinstance(offer := event.row.value, Offer):
            dialog = Confirm("Accept this line as a task?", f"{offer.text}\n{offer.details}".strip()[:1000])
            self.open(dialog, lambda _: self.accept() if self.offer == offer else None)

    def _setter(self, name: str) -> Callable[[str | None], None]:
        def take(value: str | None) -> None:
            self.filters = (dict.fromkeys(self.filters) if name == "run" else self.filters) | {name: value}
            self.repaint()
            self.reload()

        return take

    def _filled(self) -> list[Cards]:
        return [column.cards for column in self.columns.values() if column.cards.rows]

    def _follow(self, key: str | None) -> None:
        """The selection goes with its card into another column, so that no key lands on a neighbour."""
        filled = self._filled()
        holder = next((cards for cards in filled if any(row.key == key for row in cards.rows)), None)
        if holder and holder.key != key:
            holder.select(key)
        self.enter(holder or (self.cards if self.cards in filled else next(iter(filled), None)))

    def _step(self, by: int) -> None:
        if self.cards in (filled := self._filled()):
            self.enter(filled[max(0, min(filled.index(self.cards) + by, len(filled) - 1))])

    @staticmethod
    def _why_empty(board: Board) -> str:
        if board.outcome.tasks:
            return "No task fits these filters. Press Esc to clear them."
        if board.outcome.decisions:
            return "A decision waits for you. Press i to see it."
        return "The CEO is planning. Press c to follow it." if board.outcome.state == "planning" else _EMPTY
