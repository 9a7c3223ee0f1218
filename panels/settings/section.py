"""A section of the Settings page. To add one, subclass `Section` in a module of its own and list it in `sections`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from msgspec import Struct

from factory.record.reader import Reader
from factory.settings.editing import tell_engine
from panels.kit.actions import action
from panels.kit.lines import LineList, panel_of
from panels.kit.panel import Panel
from panels.kit.rows import Row, Span

Data = TypeVar("Data")


class Item(Struct, frozen=True):
    """The `value` of a row that can be selected."""

    help: str = ""  # shown under the list
    open: Callable[[], object] | None = None  # what Enter does
    subject: Any = None


class Section(LineList, Generic[Data]):
    """Its actions apply while it has the focus."""

    TITLE: ClassVar[str]
    KEYS_IN_MENU: ClassVar[bool] = False  # its actions also apply while it is chosen in the menu
    data: Data
    place = ""  # which of its menu entries is shown

    @property
    def panel(self) -> Panel[Any]:
        return panel_of(self)

    @property
    def item(self) -> Item:
        return self.selected.value if self.selected and self.selected.value else Item()

    def read(self, record: Reader) -> Data:
        """In a thread. If it raises, the section shows the error."""
        raise NotImplementedError

    def draw(self) -> Sequence[Row]:
        raise NotImplementedError

    def entries(self) -> Sequence[Row]:
        """Its rows in the menu."""
        return [self.entry(self.TITLE)]

    def entry(self, label: Span, place: str = "", right: Sequence[Span] = ()) -> Row:
        return Row([label], right, key=f"{self.TITLE}/{place}".lower().rstrip("/"), value=(self, place))

    def file(self) -> Path:
        """What `E` opens in the editor."""
        return self.panel.project.settings_file

    def store(self, work: Callable[[], object], message: str = "") -> None:
        """Makes a change in a thread, and shows it."""
        panel = self.panel

        def done(_: object) -> None:
            panel.reload()
            if message:
                panel.clear_notifications()
                panel.tell(message)

        def change() -> None:
            work()
            tell_engine(panel.project)

        panel.background(change, done)

    @action("enter space", "Open or change it", listed=False)
    def open(self) -> None:
        if self.item.open:
            self.item.open()


def button(label: str, does: str) -> Span:
    return (f" {label} ", "accent on-surface", does)
