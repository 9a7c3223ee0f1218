"""The merges panel."""

from textual.app import ComposeResult

from factory.api.requests import Answer
from factory.model.task import Stage
from factory.record.reader import Reader
from factory.views.forge import PullLine
from factory.views.queue import QueueLine
from panels.kit.actions import action
from panels.kit.dialogs import Prompt
from panels.kit.diff import DiffView, finding_rows
from panels.kit.latest import Latest
from panels.kit.lines import Bar, LineList
from panels.kit.opening import open_outside
from panels.kit.panel import Panel
from panels.kit.rows import Row, Span, text_of
from panels.merges.changes import Changes, Review, caption_rows, change_rows, read_changes, read_review

_TALL = 36  # rows from which the groups stand apart
_EMPTY = (
    "No changes yet.\n \nPress g to type a goal. Each task's branch appears here with its diff.\n \n"
    "Press F to connect Gitea or Forgejo, and each gets a pull request too."
)


def _no_approval(app: "App") -> str:
    return "" if app.line and app.line.approval else "This change does not wait for your approval."


def _cannot_approve(app: "App") -> str:
    return _no_approval(app) or ("" if app.reviewed else "Its diff is still being read.")


def _no_change(app: "App") -> str:
    return "" if app.line else "Select a change first."


def _no_forge(app: "App") -> str:
    return "" if app.data and app.data.connection else "Connect a forge first: press F."


class App(Panel[Changes]):
    NAME = "merges"
    AUTO_FOCUS = "LineList"
    CSS = """
    #head { background: $surface; margin-bottom: 1; }
    LineList { height: auto; max-height: 42%; }
    #caption { margin-top: 1; background: $surface; }
    """

    def body(self) -> ComposeResult:
        self.head, self.list, self.caption = Bar(id="head"), LineList(_EMPTY), Bar(id="caption")
        self.diff, self.review = DiffView(""), Review()
        self._latest = Latest(self)
        self._asked: object = None
        self.reviewed: QueueLine | None = None  # whose diff is in view
        self._answering: set[str] = set()
        self._top: str | None = None  # what is selected until the person chooses
        yield from (self.head, self.list, self.caption, self.diff)

    def read(self, record: Reader) -> Changes:
        return read_changes(record)

    def show(self, data: Changes) -> None:
        place: Span = ("no forge", "muted", "connect_forge")
        if data.connection:
            place = (f"{data.connection.name} {data.connection.repo}", "other", "open_pull:repository")
        self.head.set_rows(
            [Row([("Merges", "bold"), (f"  into {data.branch}" if data.branch else "", "muted")], [place])]
        )
        is_ours = self.list.key == self._top and not (self._answering or self.diff.scroll_y)
        self.list.set_rows(change_rows(data, self.list.room, self.size.height >= _TALL))
        if is_ours:
            if self.line and self.line.stage is Stage.MERGED:  # or it would sink, and hide the changes that wait
                self.list.to_start()
            self._top = self.list.key
        self._view()

    def reveal(self, what: str) -> None:
        """Takes a task as R1/T2."""
        self.list.screen.set_focus(self.list)
        self.list.select(what)

    @property
    def line(self) -> QueueLine | None:
        return self.data.lines.get(self.list.key or "") if self.data else None

    @property
    def pull(self) -> PullLine | None:
        return self.data.pulls.get(self.list.key or "") if self.data else None

    @action("a", "Approve this change", hint="approve", unless=_cannot_approve)
    def approve(self) -> None:
        def refused(reason: str) -> None:
            self._answering.discard(name)
            self.complain(reason)

        if self.line and self.line.approval and (name := self.line.approval.id) not in self._answering:
            self._answering.add(name)
            said = f"{self.line.task} is approved, and joins the queue."
            self.post(f"/decisions/{name}", Answer(choice="approve"), lambda _: self.tell(said), failed=refused)

    @action("x", "Reject this change", hint="reject", unless=_no_approval)
    def reject(self) -> None:
        if self.line and (decision := self.line.approval):
            prompt = Prompt(
                f"Reject {self.line.task}?",
                "A note (optional)",
                about="With a note, it goes back to its worker. Without one, the task is dropped.",
                draft=f"decision {decision.id} reject",
                allow_empty=True,
                work=lambda note: self.client.post(f"/decisions/{decision.id}", Answer(choice="reject", note=note)),
            )
            self.open(prompt, lambda _: self.reload())

    @action("f", "The next finding", hint="finding", unless=lambda app: "" if app.review.findings else "It has none.")
    def next_finding(self) -> None:
        leads = {
            text_of(finding_rows(one, 0, placed)[0].left) for one in self.review.findings for placed in (True, False)
        }
        starts = [
            min(max(0, y - 3), self.diff.max_scroll_y)
            for y, line in enumerate(self.diff.lines)
            if text_of(line.row.left).lstrip() in leads and (not y or self.diff.lines[y - 1].row is not line.row)
        ]
        self.diff.jump(next((y for y in starts if y > self.diff.scroll_y), starts[0] if starts else 0))

    @action("H", "See the diff in Hunk, if it is installed", hint="Hunk", unless=_no_change)
    def open_hunk(self) -> None:
        from factory.programs.install import find
        from panels.merges.hunk import show_in_hunk

        if not (line := self.line):
            return
        if program := find("hunk"):
            self.background(
                lambda: self.client.read(read_review, line.key),
                lambda review: show_in_hunk(self, program, f"{line.task} {line.title}", review),
            )
        else:
            self.tasks.show_diff(line.key)
            self.tell("Hunk is not installed, so this is our own view. Settings says how to get it.")

    @action("o", "Open its pull request", hint="pull request", unless=lambda app: "" if app.pull else "It has none.")
    def open_pull(self, repository: str = "") -> None:
        connection = self.data.connection if self.data else None
        if (
            address := f"{connection.url}/{connection.repo}"
            if repository and connection
            else self.pull and self.pull.url
        ):
            self.copy_to_clipboard(address)
            self.background(lambda: open_outside(address), failed=lambda _: self.tell(f"Copied {address}"))

    @action("F", "Connect to a forge, or create a repository there", hint="forge")
    def connect_forge(self) -> None:
        from panels.merges.connecting import connect

        connect(self)

    @action("I", "Import the forge's issues as tasks", hint="import", unless=_no_forge)
    def import_issues(self) -> None:
        from panels.merges.connecting import import_issues

        import_issues(self)

    @action("space", "Read on in the diff", listed=False)
    def read_on(self) -> None:
        self.diff.page_down()

    def on_line_list_moved(self) -> None:
        self._view()

    def on_line_list_opened(self, event: LineList.Opened) -> None:
        event.stop()
        self.tasks.show_diff(event.row.task or "")

    def _view(self) -> None:
        line = self.line
        self.diff.can_focus = line is not None
        if not line or not self.reviewed or self.reviewed.key != line.key:
            self._show_review(
                None, Review(), "Reading the change…" if line else ""
            )  # never one change's diff under another's name
        self.caption.set_rows(caption_rows(line, self.pull, self.review.findings) if line else [])
        asked = line and (line, self.live.doing.get(line.key))
        if line and asked != self._asked:
            self._latest.ask(
                lambda: self.client.read(read_review, line.key),
                lambda review: self._show_review(line, review, "It has changed nothing yet."),
                lambda reason: self._show_review(line, Review(), reason),
            )
        self._asked = asked

    def _show_review(self, line: QueueLine | None, review: Review, empty: str) -> None:
        if line and line.key != self.list.key:
            return
        self.reviewed, self.review, self.diff.empty = line, review, empty
        self.diff.set_patch(review.patch, review.findings)
        self.diff.set_rows(self.diff.rows)
        if line:
            self.caption.set_rows(caption_rows(self.line or line, self.pull, review.findings))
        else:
            self.diff.jump(0)
        self.show_footer()
