"""The base of the record's sections. A new one is a module, and a line in `sections.SECTIONS`."""

from typing import Any, ClassVar, Generic, TypeVar

from textual.containers import Vertical

from factory.record.reader import Reader
from panels.kit.lines import panel_of
from panels.kit.panel import Panel
from panels.kit.rows import Span

Data = TypeVar("Data")


class Section(Vertical, Generic[Data]):
    """Like a panel, it has `read` (in a thread) and `show`. Only the one in view is read."""

    TITLE: ClassVar[str]
    SEARCHES: ClassVar[bool] = False  # it shows the search box
    BY_RUN: ClassVar[bool] = True  # it can be narrowed to one run

    run: str | None = None  # the one that the person has chosen
    words: str = ""  # in the search box

    def read(self, record: Reader) -> Data:
        raise NotImplementedError

    def show(self, data: Data) -> None:
        raise NotImplementedError

    def filters(self) -> list[Span]:
        """Its own, shown beside the run's."""
        return []

    @property
    def is_filtered(self) -> bool:
        return False

    def clear_filters(self) -> None:
        pass

    @property
    def panel(self) -> Panel[Any]:
        return panel_of(self)
