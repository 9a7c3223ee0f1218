"""Starting another project, and going to one."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from factory.errors import BadInput
from factory.paths import Project
from factory.projects.opened import forget, remember
from factory.views.projects import ProjectLine
from panels.kit.actions import action
from panels.kit.dialogs import Choose, Prompt
from panels.kit.rows import Row, cell

if TYPE_CHECKING:
    from panels.plan.panel import App

_KINDS = {"software": "code, checked by its tests", "research": "documents, with their sources"}


def _cannot_forget(keys: "ProjectKeys") -> str:
    if not keys.chosen:
        return "Select one under Projects first."
    return "You are in that project." if keys.chosen.root == str(keys.panel.project.root) else ""


class ProjectKeys:
    GROUP = "Projects"

    def __init__(self, panel: "App") -> None:
        self.panel = panel

    @property
    def chosen(self) -> ProjectLine | None:
        row = self.panel.list.selected
        return row.value if row and isinstance(row.value, ProjectLine) else None

    @action("N", "Start a new project")
    def new_project(self) -> None:
        def ask_where(kind: Literal["software", "research"]) -> None:
            def create(typed: str) -> None:
                from factory.projects.adoption import new_project

                made.append(new_project(self._folder(typed), kind))

            made: list[Project] = []
            self.panel.open(self._prompt(f"A new {kind} project", create), lambda _: self.switch(made[-1]))

        kinds = [Row([cell(kind.capitalize(), 10), (about, "muted")], key=kind) for kind, about in _KINDS.items()]
        self.panel.open(Choose("What kind of project?", kinds), ask_where)

    @action("O", "Open another folder as a project")
    def open_folder(self) -> None:
        def holding(typed: str) -> Project:
            return Project.holding(self._folder(typed))

        self.panel.open(self._prompt("Open a folder", holding), lambda typed: self.switch(holding(typed)))

    @action("F", "Forget the project (its files stay)", hint="forget", unless=_cannot_forget)
    def forget_project(self) -> None:
        if self.chosen:
            forget(Project(Path(self.chosen.root)))
            self.panel.read_projects()

    def switch(self, other: Project) -> None:
        def work() -> None:
            from layouts import interface

            remember(other)
            interface.switch_to(panel.project, other)

        def ended(advice: str | None) -> None:
            panel.advise(advice or "")  # it may hold a command to type, so it stays in view
            panel.read_projects()

        panel = self.panel
        if other.id == panel.project.id:
            panel.show_tab("Plan")
        else:
            panel.advise(f"Opening {other.name}…")
            panel.background(work, ended, ended)

    def _prompt(self, title: str, work: Callable[[str], object]) -> Prompt:
        about = f"A path, or a name in {self.panel.project.root.parent}"
        return Prompt(title, "Its folder", about=about, draft="project folder", work=work)

    def _folder(self, typed: str) -> Path:
        if not (typed := typed.strip()).isprintable():
            raise BadInput("Type the folder on one line.")
        return self.panel.project.root.parent / os.path.expanduser(typed)  # noqa: PTH111 (Path's raises on ~nobody)
