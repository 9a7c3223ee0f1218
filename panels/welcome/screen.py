"""The welcome. Show it with `panel.open(Welcome(project))`; it sees to what follows by itself."""

from textual import events

from factory.paths import Project
from panels.kit.lines import panel_of
from panels.kit.rows import Row, Span, heading
from panels.settings.interview import Ask, Done, Interview, conclude
from panels.welcome.steps import STAGES, Steps


class Welcome(Interview):
    DEFAULT_CSS = """
    Welcome { align: center top; background: $background; }
    Welcome > #frame { max-width: 76; margin-top: 1; }
    """

    def __init__(self, project: Project) -> None:
        super().__init__("Welcome to factory", lambda: Steps(self._panel.client).first())
        self._project = project

    def on_compose(self) -> None:
        self._panel = panel_of(self)

    def present(self, ask: Ask) -> None:
        super().present(ask)
        rows = [heading("Welcome to factory", self._project.name)]
        if ask.stage:
            here, spans = STAGES.index(ask.stage), list[Span]()
            for place, stage in enumerate(STAGES):
                sign, tone = ("✓", "good") if place < here else ("●", "accent") if place == here else ("○", "muted")
                spans += [(f"{sign} ", tone), (stage, "bold" if place == here else "muted"), "  "]
            rows.append(Row(spans[:-1]))
        self.title_bar.set_rows(rows)

    def on_click(self, event: events.Click) -> None:
        """A click beside it only brings the focus to this pane."""
        event.prevent_default()

    def finish(self, answer: Done | None) -> None:
        super().finish(answer)
        if answer:
            self._panel.call_later(self._panel.guarded, conclude, self._panel, answer)
