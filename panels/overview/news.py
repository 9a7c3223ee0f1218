"""What happened while the person was away, and the auditor's flags, as rows."""

from factory.paths import Project
from factory.record.visits import last_visit, visit
from factory.reports.digest import name_of, summary
from factory.views.audit import TITLES, Flag
from factory.views.digest import Digest
from panels.kit.footer import hint
from panels.kit.presence import left_at
from panels.kit.rows import BLANK, Row
from panels.kit.text import clock


class Absence:
    """`since` is when the person left, until they have put the news away."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.since = last_visit(project)
        visit(project)

    def end(self) -> bool:
        """The person is here. True if they have just come back."""
        left = left_at(self._project)
        visit(self._project)
        self.since = left or self.since
        return left is not None


def news_rows(news: Digest | None) -> list[Row]:
    if not (news and news.has_news):
        return []
    ways = [*hint("↵", "digest", "read_news"), "  ", *hint("x", "dismiss", "dismiss_news")]
    return [
        Row([("Since you left", "bold"), (f"  {clock(news.since)}", "muted")], ways, key="news", value=news),
        Row(["  ", summary(news)], key="news", value=news, wrap=True, indent=2),
        BLANK,
    ]


def flag_rows(flag: Flag) -> list[Row]:
    key, task = f"flag {flag.id}", name_of(flag) if flag.task else None
    dismiss = hint("x", "dismiss", f"dismiss_flag:{flag.id}")
    return [
        Row([("!", "warn"), f" {TITLES[flag.kind]}"], dismiss, key=key, task=task, value=flag),
        Row(["  ", (flag.text[:400], "muted")], key=key, task=task, value=flag, wrap=True, indent=2),
    ]
