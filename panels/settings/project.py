"""The settings of the project itself."""

from collections.abc import Sequence

from factory.model.settings import ProjectSettings
from factory.record.reader import Reader
from factory.settings.project import load_settings
from panels.kit.rows import BLANK, Row, cell, heading
from panels.settings.fields import LABEL, Fields, shown, value_span
from panels.settings.wording import wording

_GROUPS = {
    "Checking": ("check", "setup", "review", "checks", "check_timeout", "allow_paths"),
    "Working": ("workers", "planner", "silence", "daily_cap"),
}


class ProjectSection(Fields[ProjectSettings]):
    TITLE = "Project"

    def read(self, record: Reader) -> ProjectSettings:
        return load_settings(record.project).project

    def table(self) -> tuple[str, ProjectSettings]:
        return "project", self.data

    def draw(self) -> Sequence[Row]:
        rest = [name for name in self.data.__struct_fields__ if not any(name in group for group in _GROUPS.values())]
        rows = [heading(self.panel.project.name, ".factory/settings.toml")]
        for title, names in {**_GROUPS, "More": rest}.items():
            rows += [BLANK, heading(title)]
            for name in names:
                spans = [cell(wording(name).label, LABEL), value_span(*shown(name, getattr(self.data, name)))]
                rows.append(Row(spans, key=name, value=self.field_item(name), wrap=True, indent=LABEL))
        return rows
