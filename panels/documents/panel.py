"""The documents panel."""

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.timer import Timer

from factory.record.reader import Reader
from panels.documents.content import Content, Look, content_of, stamp_of
from panels.documents.finder import Finder
from panels.documents.tree import OUTPUT, PROJECT, RECORD, STRETCH, Kind, Node, file_names, place_of, read_tree
from panels.documents.watching import Watcher
from panels.kit.actions import action
from panels.kit.latest import Latest
from panels.kit.lines import Bar, LineList, TextView
from panels.kit.opening import editor_command, open_outside, run_in_pane
from panels.kit.panel import Panel
from panels.kit.rows import Row, Span, paragraph

_SLOW_SECONDS = 0.2  # before the viewer says that it is reading
_TONES = {Kind.FOLDER: "accent", Kind.NOTE: "muted italic", Kind.MORE: "muted"}


def _no_file(app: "App") -> str:
    return "" if app.node and app.node.kind is Kind.FILE else "Select a file first."


def _cannot_edit(app: "App") -> str:
    return _no_file(app) or (
        "This is how the task left it. Edit it under Project." if app.node and app.node.blob else ""
    )


def _one_page(app: "App") -> str:
    return "" if app.viewer.content.pages > 1 else "It has no other page."


class Files(LineList):
    async def on_click(self, event: events.Click) -> None:
        """One click folds or unfolds, so the second of a double click must not undo it."""
        event.prevent_default()
        y = event.y + self.scroll_offset.y
        if y < len(self.lines) and (row := self.lines[y].row).key:
            self.select(row.key, scroll=False)
            if event.chain == (2 if row.value.kind is Kind.FILE else 1):
                self.open()

    @action("enter", "Open", listed=False, unless=lambda tree: "" if tree.selected else "Nothing is selected.")
    def open(self) -> None:
        """At once, so that the next key finds it done."""
        if isinstance(self.app, App):
            self.app.open_node()


class Viewer(TextView):
    content = Content()

    def copied_text(self) -> str:
        return self.content.text

    def on_resize(self) -> None:
        if isinstance(self.app, App):
            self.app.view()


class App(Panel[list[Node]]):
    NAME = "documents"
    AUTO_FOCUS = "Files"
    CSS = """
    .head { background: $surface; margin-bottom: 1; }
    #side { width: 32%; min-width: 24; max-width: 48; }
    #main { width: 1fr; }
    """

    def body(self) -> ComposeResult:
        self.files, self.viewer, self.caption = Files(), Viewer(), Bar()
        self.unfolded = dict.fromkeys((PROJECT, OUTPUT, RECORD), STRETCH)
        self._found = ""  # listed even beyond its folder's stretch
        self._wanted: str | None = None  # to select once it is listed
        self._page, self._other, self._reads = 0, False, 0
        self._listed: list[Node] = []
        self._asked: tuple[Node, Look, object] | None = None
        self._viewed: tuple[str, int, bool] | None = None
        self._slow: Timer | None = None
        self._latest, self._watcher = Latest(self), Watcher(lambda: self.from_thread(self.reload))
        title = Bar([Row([("Documents", "bold"), (f"  {self.project.name}", "muted")])])
        title.add_class("head")
        self.caption.add_class("head")
        self.side = Vertical(title, self.files, id="side")
        yield Horizontal(self.side, Vertical(self.caption, self.viewer, id="main"))

    def on_mount(self) -> None:
        self.watch(self, "theme", self.view, init=False)

    def on_unmount(self) -> None:
        self._watcher.close()

    def read(self, record: Reader) -> list[Node]:
        return read_tree(record, dict(self.unfolded), self._found)

    def show(self, data: list[Node]) -> None:
        if data is not self._listed:
            self._listed, self._reads = data, self._reads + 1
            self.files.set_rows([self._row(node) for node in data])
            if self._reads == 1:
                self.files.select(f"{PROJECT}/README.md")
            if any(node.key == self._wanted for node in data):
                self.files.select(self._wanted)
                self._wanted = None
        self.view()

    def reveal(self, what: str) -> None:
        """Takes a path in the project, or a key such as output/R1/T2 or record/R1/report.md."""
        self.find(what if what.partition("/")[0] in (OUTPUT, RECORD) else f"{PROJECT}/{what}")

    def find(self, key: str) -> None:
        parts = key.split("/")
        for depth in range(1, len(parts)):
            self.unfolded.setdefault("/".join(parts[:depth]), STRETCH)
        self._wanted = self._found = key
        self.to_tree()
        self.reload()

    @property
    def node(self) -> Node | None:
        return self.files.selected.value if self.files.selected else None

    def view(self) -> None:
        """Draws the selected node, unless it would come out as it is."""
        node, size = self.node, self.viewer.size
        if node is None or not size.width:
            return
        if self._asked and node.key != self._asked[0].key:
            self._page, self._other = 0, False
        look = Look(max(8, self.viewer.room), max(2, size.height), self.current_theme.dark, self._page, self._other)
        stamp = (self.live.doing.get(node.task or ""), self._reads) if node.kind is Kind.TASK else stamp_of(node)
        unfolded = (one.path for one in self._listed if one.path and one.key in self.unfolded)
        self._watcher.watch([*unfolded, *([node.path.parent] if node.path and node.kind is Kind.FILE else [])])
        if (asked := (node, look, stamp)) == self._asked:
            return
        self._asked = asked

        def show(content: Content) -> None:
            self.viewer.content = content
            self.viewer.set_rows(content.rows)
            if (viewed := (node.key, look.page, look.other)) != self._viewed:
                self._viewed = viewed
                self.viewer.jump(0)
            self.caption.set_rows([Row([(_name(node), "bold")], [(content.about, "muted")])])
            self.show_footer()

        def still_reading() -> None:
            if self._asked is asked and (not self._viewed or self._viewed[0] != node.key):
                show(Content(paragraph("Reading…", "muted")))

        if self._slow:
            self._slow.stop()
        self._slow = self.set_timer(_SLOW_SECONDS, still_reading)
        self._latest.ask(
            lambda: content_of(self.project, node, look), show, lambda why: show(Content(paragraph(why, "bad")))
        )

    def open_node(self) -> None:
        if not (node := self.node):
            return
        if node.kind is Kind.FILE:
            self.screen.set_focus(self.viewer)
        elif node.kind is Kind.MORE:
            self.unfolded[node.parent] = self.unfolded.get(node.parent, STRETCH) * 4
            self.files.step(-1)
        elif not self.unfolded.pop(node.key, None):
            self.unfolded[node.key] = STRETCH
        self.reload()

    @action("l right", "Unfold, or go to the viewer", listed=False)
    def go_in(self) -> None:
        if self.viewer.has_focus or not self.node:
            return
        if self.node.key not in self.unfolded:
            self.open_node()
        elif self.node.kind is Kind.TASK:
            self.screen.set_focus(self.viewer)
        else:
            self.files.step(1)

    @action("h left", "Fold, or go back up", listed=False)
    def go_out(self) -> None:
        if self.viewer.has_focus:
            self.to_tree()
        elif self.node and self.node.key in self.unfolded:
            self.open_node()
        elif self.node:
            self.files.select(self.node.parent)

    @action(
        "escape", "Back to the tree", listed=False, unless=lambda app: "" if app.viewer.has_focus else "In the tree."
    )
    def to_tree(self) -> None:
        self.side.display = True
        self.files.screen.set_focus(self.files)

    @action("f", "Find a file by name", hint="find")
    def find_file(self) -> None:
        def offer(names: list[str]) -> None:
            self.open(Finder(names), lambda name: self.find(f"{PROJECT}/{name}"))

        self.background(lambda: file_names(self.project), offer)

    @action("e", "Open it in the editor", hint="edit", unless=_cannot_edit)
    def edit(self) -> None:
        if self.node:
            run_in_pane(self, editor_command(place_of(self.project, self.node)))
            self.reload()

    @action("o", "Open it outside", hint="open outside", unless=_no_file)
    def open_externally(self) -> None:
        if node := self.node:
            self.background(lambda: open_outside(place_of(self.project, node)))

    @action("n", "The next page", hint="next page", unless=_one_page)
    def next_page(self) -> None:
        self._page = min(self._page + 1, self.viewer.content.pages - 1)
        self.view()

    @action("p N", "The previous page", hint="previous", unless=_one_page)
    def previous_page(self) -> None:
        self._page = max(self._page - 1, 0)
        self.view()

    @action(
        "m",
        "Markdown's source, or a PDF's page as a picture",
        hint="other view",
        unless=lambda app: "" if app.viewer.content.has_other else "Only Markdown and PDFs have another view.",
    )
    def other_view(self) -> None:
        self._other = not self._other
        self.view()

    @action("z", "Give the viewer the whole pane, or the tree back", hint="zoom")
    def zoom(self) -> None:
        self.side.display = not self.side.display
        self.screen.set_focus(self.files if self.side.display else self.viewer)

    @action("space", "Read on in the viewer", listed=False)
    def read_on(self) -> None:
        self.viewer.page_down()

    def on_line_list_moved(self) -> None:
        self.view()

    def _row(self, node: Node) -> Row:
        fold = ("▾ " if node.key in self.unfolded else "▸ ") if node.folds else "  "
        tone = "bold" if not node.depth else _TONES.get(node.kind, "")
        left: list[Span] = [
            "  " * node.depth,
            (fold, "muted"),
            node.sign or "",
            " " if node.sign else "",
            (node.label, tone),
        ]
        return Row(left, key=None if node.kind is Kind.NOTE else node.key, task=node.task, value=node)


def _name(node: Node) -> str:
    if node.kind is Kind.FILE and node.task:
        return f"{node.task}  {node.label}"
    return node.key.partition("/")[2] if node.path and node.depth else node.label
