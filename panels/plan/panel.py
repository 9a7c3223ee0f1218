"""The plan panel."""

from pathlib import Path

from msgspec import Struct
from textual import events
from textual.app import ComposeResult

from factory.api.requests import Note
from factory.model.run import RunState
from factory.paths import Project
from factory.record.reader import Reader
from factory.views.outcome import RunLine, runs
from factory.views.projects import ProjectLine, projects
from panels.kit.actions import action
from panels.kit.dialogs import Prompt, Viewer
from panels.kit.footer import hint
from panels.kit.lines import Bar, LineList
from panels.kit.rows import BLANK, Row, Span, paragraph
from panels.kit.theme import mark
from panels.plan.approval import Approving, decision_rows
from panels.plan.lists import project_rows, run_rows, start_rows
from panels.plan.project_keys import ProjectKeys
from panels.plan.tree import OBJECTIVE, Entry, Tree, brief_rows, current_run, objective_rows, read_tree, tree_rows

TABS = ("Plan", "Runs", "Projects")
_PROJECTS_SECONDS = 30  # other projects send no notices here


class Plans(Struct, frozen=True):
    current: str | None
    tree: Tree | None
    runs: list[RunLine]  # only while their tab shows


def _no_open_run(app: "App") -> str:
    if app.tab != "Plan" or not app.shown:
        return "No plan is shown. Press n to write one."
    run = app.shown.run
    return f"{run.id} has finished. Press n to write a new plan." if run.state is RunState.FINISHED else ""


def _nowhere_back(app: "App") -> str:
    return "" if app.tab != "Plan" or app.pinned or app.advice else "This is the current plan."


class App(Approving[Plans]):
    NAME = "plan"
    CSS = """
    #tabs { background: $surface; margin-bottom: 1; }
    #banner { margin-bottom: 1; }
    #brief { max-height: 40%; border-top: solid $faint; }
    """

    def body(self) -> ComposeResult:
        self.tabs, self.banner, self.list, self.brief = Bar(id="tabs"), Bar(id="banner"), LineList(), Bar(id="brief")
        self.tab, self.advice = "Plan", ""
        self.pinned: str | None = None  # a run that the person chose over the current one
        self.project_keys = ProjectKeys(self)
        self.shared_keys = (self.project_keys, *self.shared_keys)
        self._folded: set[str] = set()
        self._projects: list[ProjectLine] = []
        self._left_at: dict[str, str | None] = {}  # by tab, the row that was selected
        self._drawn: object = None  # what the tree's rows were made from
        self._wanted = ""  # a row to select once it is there
        self.banner.display = self.brief.display = False
        yield from (self.tabs, self.banner, self.list, self.brief)

    def on_mount(self) -> None:
        self.read_projects()
        self.set_interval(_PROJECTS_SECONDS, self.read_projects)

    @property
    def shown(self) -> Tree | None:
        return self.data.tree if self.data else None

    def read(self, record: Reader) -> Plans:
        current = current_run(record)
        name = self.pinned or current
        return Plans(current, read_tree(record, name) if name else None, runs(record) if self.tab == "Runs" else [])

    def read_projects(self) -> None:
        def done(found: list[ProjectLine]) -> None:
            if found != self._projects:
                self._projects = found
                self.repaint()

        self.background(projects, done)

    def show(self, data: Plans) -> None:
        tree = data.tree if self.tab == "Plan" else None
        if self.pinned == data.current:
            self.pinned = None
        self.asked = tree.asked if tree else None
        self.tabs.set_rows([self._tab_row()])
        banner = [*paragraph(self.advice, "accent"), *(self._run_banner(tree, data.current) if tree else [])]
        self.banner.set_rows(banner)
        self.banner.display = bool(banner)
        drawn, self._drawn = self._drawn, (tree, frozenset(self._folded), self.list.room)
        if self.tab == "Projects":
            self.list.set_rows(project_rows(self._projects, self.project.root))
        elif not data.tree:
            self.list.set_rows(start_rows())
        elif self.tab == "Runs":
            self.list.set_rows(run_rows(data.runs))
        elif drawn != self._drawn or not self.list.rows:  # every streamed word repaints, and a plan can be long
            rows = tree_rows(data.tree, self._folded, self.list.room)
            self.list.set_rows(rows + self._without_tasks(data.tree))
        self.list.select(self._wanted or self.list.key, scroll=bool(self._wanted))
        if self.list.key == self._wanted:
            self._wanted = ""
        self._show_brief()

    def reveal(self, what: str) -> None:
        """Takes a run, a task as R1/T2, "new" for the editor, or "projects"."""
        if what == "new":
            self.write_plan()
        elif what == "projects":
            self.show_tab("Projects")
        else:
            self.pinned = what.partition("/")[0] or None
            self._wanted = what if "/" in what else ""
            self.show_tab("Plan")

    def advise(self, text: str) -> None:
        self.advice = text
        self.repaint()

    @action("e", "Edit the plan", hint="edit", unless=_no_open_run)
    def edit_plan(self) -> None:
        from panels.plan.editor import Editor, text_to_revise  # the parser is not needed for the first paint

        if self.shown:
            run = self.shown.run.id
            self.open(Editor(run, self.client.read(text_to_revise, run)))

    @action("n", "Write a new plan", hint="new plan")
    def write_plan(self, pasted: str = "") -> None:
        from panels.plan.editor import Editor

        self.open(Editor(pasted=pasted))

    @action("R", "Have the CEO plan the rest again", hint="replan", unless=_no_open_run)
    def replan(self) -> None:
        if self.shown:
            run = self.shown.run.id
            about = "The CEO plans what is left, and you approve the difference. Merged work is not touched."
            self._ask_ceo(f"Plan {run} again?", "What should change (optional)", about, f"/runs/{run}/replan", run)

    @action("T", "Take over the work in this folder")
    def take_over(self) -> None:
        about = "The CEO reads its notes, history and tests, and proposes a plan for what is left. You approve it."
        self._ask_ceo(f"Take over {self.project.name}?", "What matters most (optional)", about, "/takeover", "")

    @action("r", "See past runs")
    def show_runs(self) -> None:
        self.show_tab("Plan" if self.tab == "Runs" else "Runs")

    @action("p", "See your projects, and switch")
    def show_projects(self) -> None:
        self.show_tab("Plan" if self.tab == "Projects" else "Projects")

    @action("l right", "The next tab", listed=False)
    def show_tab(self, tab: str = "") -> None:
        self._left_at[self.tab] = self.list.key
        self.tab, self.advice = tab or TABS[(TABS.index(self.tab) + 1) % len(TABS)], ""
        self.list.set_rows([])
        self.list.key = self._left_at.get(self.tab)
        if self.tab == "Projects":
            self.read_projects()
        self.reload()
        self.repaint()

    @action("h left", "The previous tab", listed=False)
    def previous_tab(self) -> None:
        self.show_tab(TABS[TABS.index(self.tab) - 1])

    @action("escape", "Back to the current plan", hint="back", unless=_nowhere_back)
    def back(self) -> None:
        self.reveal("")

    @action("space", "Fold or unfold the phase", unless=lambda app: "" if app.phase_key else "Select a phase first.")
    def fold(self, key: str = "") -> None:
        key = key or self.phase_key
        self._folded ^= {key}
        self.list.select(key)
        self.repaint()

    @property
    def phase_key(self) -> str:
        row = self.list.selected
        if row and self.shown and isinstance(row.value, Entry):
            return f"{self.shown.run.id} phase {row.value.plan.phase}"
        return row.key if row and row.key and self.tab == "Plan" and " phase " in row.key else ""

    def on_line_list_moved(self) -> None:
        self._show_brief()
        self.call_after_refresh(lambda: self.list.select(self.list.key))  # the brief may have taken its place

    def on_line_list_opened(self, event: LineList.Opened) -> None:
        row = event.row
        if row.task:
            return
        if isinstance(row.value, Entry):
            self.open(Viewer(f"{row.value.plan.id} {row.value.plan.title}", brief_rows(row.value)))
        elif isinstance(row.value, RunLine):
            self.reveal(row.value.run)
        elif isinstance(row.value, ProjectLine):
            self.project_keys.switch(Project(Path(row.value.root)))
        elif row.key == OBJECTIVE and self.shown:
            self.open(Viewer(f"The objectives of {self.shown.run.id}", objective_rows(self.shown)))
        elif self.phase_key:
            self.fold()
        else:
            self.call_later(self.perform, row.value)

    def on_paste(self, event: events.Paste) -> None:
        """A plan can be pasted without first opening the editor."""
        if event.is_forwarded and not self.screen.is_modal:
            self.write_plan(event.text)

    def _ask_ceo(self, title: str, placeholder: str, about: str, path: str, run: str) -> None:
        def work(note: str) -> None:
            self.client.post(path, Note(note=note))

        prompt = Prompt(title, placeholder, about=about, draft=path, allow_empty=True, work=work)
        self.open(prompt, lambda _: self.reveal(run))

    def _tab_row(self) -> Row:
        elsewhere = sum(line.waiting for line in self._projects if line.root != str(self.project.root))
        spans: list[Span] = []
        for tab in TABS:
            spans += ["   ", (tab, "bold accent underline" if tab == self.tab else "muted", f"show_tab:{tab}")]
        badge: Span = (f" ◆ {elsewhere}" if elsewhere else "", "bold warn", "show_tab:Projects")
        return Row([*spans[1:], badge], [("← →", "muted", "show_tab")])

    def _run_banner(self, tree: Tree, current: str | None) -> list[Row]:
        if tree.asked:
            return decision_rows(tree.asked)
        if tree.run.planning is not None and tree.run.state is not RunState.QUEUED:
            doing = self.live.doing.get("ceo")
            return [Row([mark("planning"), (" The CEO is planning" + (f": {doing}" if doing else "…"), "accent")])]
        if tree.run.id != current:
            return [Row([(f"The current run is {current}.  ", "muted"), *hint("Esc", "go to it", "back")])]
        return []

    def _without_tasks(self, tree: Tree) -> list[Row]:
        if tree.phases:
            return []
        if tree.run.state is RunState.FINISHED:
            return [BLANK, *paragraph("This run ended without a plan.", "muted"), *start_rows()[1:]]
        return [BLANK, *paragraph("The phases appear here once it is planned. Or press e to write them.", "muted")]

    def _show_brief(self) -> None:
        entry = row.value if (row := self.list.selected) and isinstance(row.value, Entry) else None
        self.brief.display = entry is not None
        if entry:
            title = Row([(f"{entry.plan.id} {entry.plan.title}", "bold")], wrap=True)
            self.brief.set_rows([title, *brief_rows(entry)[: self.size.height]])
