"""What is installed and verified, and how to get the rest."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from factory.record.reader import Reader
from panels.kit.actions import action
from panels.kit.rows import BLANK, Row, Span, cell, heading
from panels.settings.section import Item, Section, button

if TYPE_CHECKING:
    from factory.doctor.health import Health

_SIGNS = {"ok": ("✓ ", "good"), "warning": ("! ", "warn"), "failed": ("✗ ", "bad"), "absent": ("– ", "muted")}
_NAME = 13  # columns


def _busy(section: "Installed") -> str:
    return section.doing


class Installed(Section[None]):
    """It starts programs to ask their versions, so it looks when it is shown and not at every change."""

    TITLE = "Installed"
    health: "Health | None" = None
    doing = ""

    def read(self, record: Reader) -> None:
        pass

    def on_show(self) -> None:
        if not self.doing:
            self.look_again()

    def draw(self) -> Sequence[Row]:
        right = [(f"● {self.doing}", "accent")] if self.doing else [button("install and verify", "set_up")]
        rows = [Row(heading(self.TITLE, "on this machine").left, right)]
        if not self.health:
            return rows
        programs = self.health.programs
        groups = {
            "Verified": [_row(check.state, check.name, [check.detail]) for check in self.health.checks],
            "Missing": [
                _row("failed" if one.required else "absent", one.name, [one.advice], f"It is for: {one.purpose}.")
                for one in programs
                if not one.present
            ],
            "Present": [
                _row("ok", one.name, [cell(one.version, 10), (one.purpose, "muted")], one.path)
                for one in programs
                if one.present
            ],
        }
        return rows + [row for title, group in groups.items() if group for row in (BLANK, heading(title), *group)]

    @action("s", "Install what is missing, and verify it", hint="install and verify", unless=_busy)
    def set_up(self) -> None:
        from factory.doctor import health

        panel = self.panel
        self._work("Setting up…", lambda: health.set_up(panel.project, lambda text: panel.from_thread(self._say, text)))

    @action("r", "Look again", hint="look again", unless=_busy)
    def look_again(self) -> None:
        def look() -> "Health":
            from factory.doctor import health

            return health.examine(project)

        project = self.panel.project
        self._work("Looking…", look)

    def _work(self, doing: str, work: Callable[[], "Health"]) -> None:
        def done(health: "Health") -> None:
            self.health = health
            self._say("")

        def failed(reason: str) -> None:
            self._say("")
            self.panel.complain(reason)

        self._say(doing)
        self.panel.background(work, done, failed)

    def _say(self, doing: str) -> None:
        self.doing = doing
        self.panel.repaint()


def _row(state: str, name: str, spans: list[Span], help: str = "") -> Row:
    return Row([_SIGNS[state], cell(name, _NAME), *spans], key=name, value=Item(help), wrap=True, indent=_NAME + 2)
