"""The digest: what was done, the problems, the decisions and the cost, over a span that the person chooses."""

from textual.app import ComposeResult

from factory.model.decision import Decision
from factory.record.reader import Reader
from factory.reports.digest import began, name_of, parts, summary
from factory.views.digest import LISTED, Digest, digest_since, read_since
from panels.kit.actions import action
from panels.kit.filters import choose
from panels.kit.lines import LineList
from panels.kit.rows import BLANK, Row, Span, heading, paragraph
from panels.record.section import Section

_SPANS = {"1h": "The last hour", "today": "Today", "7d": "The last 7 days", "30d": "The last 30 days"}
_USUAL = "24h"


class Summary(Section[Digest]):
    TITLE = "Digest"
    BY_RUN = False
    since = _USUAL

    def compose(self) -> ComposeResult:
        self.list = LineList()
        yield self.list

    def read(self, record: Reader) -> Digest:
        return digest_since(record, read_since(record, self.since))

    def show(self, data: Digest) -> None:
        rows = [heading(f"Since {began(data)}", summary(data))]
        for part in parts(data):
            rows += [BLANK, heading(part.title, f"{part.total:,}")]
            for text, about in part.items[:LISTED]:
                task = name_of(about) if about.task else None
                rows.append(Row(["  ", text[:500]], key=f"{type(about).__name__} {about.id}", task=task, value=about))
            if part.total > LISTED:
                rows.append(Row([(f"  and {part.total - LISTED:,} more in the log", "muted")]))
        if len(rows) == 1:
            rows += [BLANK, *paragraph("Nothing happened in that time. Press S to look further back.", "muted")]
        self.list.set_rows(rows)

    def filters(self) -> list[Span]:
        shown = self.since if self.since in (*_SPANS, _USUAL) else "you left"
        return ["  ", ("since ", "muted", "choose_since"), (f"{shown} ▾", "bold accent", "choose_since")]

    @action("S", "Choose how far back the digest goes", hint="since")
    def choose_since(self) -> None:
        def take(since: str | None) -> None:
            self.since = since or _USUAL
            self.panel.reload()

        choose(self.panel, "span", [Row([label], key=key) for key, label in _SPANS.items()], take, "The last 24 hours")

    def on_line_list_opened(self, event: LineList.Opened) -> None:
        if isinstance(event.row.value, Decision):
            event.stop()
            self.panel.go("inbox", event.row.value.id)
