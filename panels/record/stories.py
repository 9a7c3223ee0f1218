"""Any task's full story, beside the list of a run's tasks."""

from textual.app import ComposeResult

from factory.record.reader import Reader
from factory.views.outcome import Outcome, outcome
from factory.views.story import story_of
from panels.kit.latest import Latest
from panels.kit.lines import LineList, TextView
from panels.kit.rows import BLANK, Row, heading, paragraph
from panels.kit.story import story_rows
from panels.kit.theme import mark
from panels.record.section import Section

_ENOUGH = 300  # tasks, past which no earlier run is listed


class Stories(Section[list[Outcome]]):
    TITLE = "Stories"
    DEFAULT_CSS = """
    Stories { layout: horizontal; }
    Stories LineList { width: 36%; max-width: 56; }
    Stories TextView { width: 1fr; }
    """

    def compose(self) -> ComposeResult:
        self.list, self.story = LineList("No tasks yet. Press g to type a goal."), TextView()
        self._latest, self._told = Latest(self.panel), ""
        self._listed: list[Outcome] | None = None
        yield from (self.list, self.story)

    def read(self, record: Reader) -> list[Outcome]:
        found: list[Outcome] = []
        for (run,) in record.rows("SELECT DISTINCT run FROM tasks ORDER BY length(run) DESC, run DESC"):
            if self.run in (None, run) and sum(len(one.tasks) for one in found) < _ENOUGH:
                found.append(outcome(record, run))
        return found

    def show(self, data: list[Outcome]) -> None:
        if data is self._listed:
            return
        rows: list[Row] = []
        for found in data:
            rows.append(heading(found.run or "", found.goal))
            for task in found.tasks:
                key = f"{found.run}/{task.id}"
                rows.append(
                    Row([mark(task.state), (f" {task.id} ", "muted"), task.title], key=key, task=key, value=task)
                )
            rows.append(BLANK)
        if sum(len(one.tasks) for one in data) >= _ENOUGH and not self.run:
            rows += paragraph("Press R for an earlier run.", "muted")
        self._listed = data
        self.list.set_rows(rows)
        self._tell()

    def on_line_list_moved(self) -> None:
        self._tell()

    def _tell(self) -> None:
        row, client = self.list.selected, self.panel.client
        key = (row.key or "") if row else ""

        def read() -> list[Row]:
            if row is None:
                return []
            return [*paragraph(f"{key} {row.value.title}", "bold"), *story_rows(client.read(story_of, key, row.value))]

        def show(rows: list[Row]) -> None:
            self.story.set_rows(rows)
            if key != self._told:
                self._told = key
                self.story.jump(0)

        self._latest.ask(read, show, lambda reason: show(paragraph(reason, "bad")))
