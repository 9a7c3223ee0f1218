"""The services that are sent alerts. A URL is a secret, and none reaches this section."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from factory.integrations.alerts import Delivery
from factory.record.reader import Reader
from factory.settings import alert_urls
from factory.settings.config import config_file
from factory.settings.editing import tell_engine
from panels.kit.actions import action
from panels.kit.dialogs import Confirm
from panels.kit.rows import BLANK, Row, heading, paragraph
from panels.settings.interview import Ask, Done, ask, said
from panels.settings.section import Item, Section, button

_ABOUT = "Each service hears of decisions, problems, passed budgets and finished runs, with secrets removed."


def _not_testable(section: "Alerts") -> str:
    return "A test is under way." if section.testing else "" if section.data else "Add a service first."


class Alerts(Section[list[str]]):
    TITLE = "Alerts"
    KEYS_IN_MENU = True

    def __init__(self) -> None:
        super().__init__()
        self.testing = False
        self._results: list[Delivery] = []

    def read(self, record: Reader) -> list[str]:
        return alert_urls.services()

    def file(self) -> Path:
        return config_file()

    def draw(self) -> Sequence[Row]:
        rows = [heading(self.TITLE, "for all your projects"), BLANK, *paragraph(_ABOUT, "muted"), BLANK]
        for number, url in enumerate(self.data, 1):
            item = Item("Its URL is in your config, which E opens.", None, number)
            rows.append(Row([(f"{number}  ", "muted"), url], [button("remove", "drop")], key=str(number), value=item))
        adding = Item("Any Apprise URL: ntfy, Telegram, Slack, e-mail and many more.", self.add_service)
        rows.append(Row([("+ Add a service", "accent", "open")], key="+", value=adding))
        if self.data:
            trying = Item("Sends every service a short test.", self.try_them)
            rows += [BLANK, Row([button("Send a test", "try_them")], key="test", value=trying), BLANK]
        rows += [Row([("● Sending…", "accent")])] * self.testing
        return rows + [row for one in self._results for row in said(one.sent, f"{one.service}  {one.detail}")]

    @action("t", "Send every alert service a test", hint="test", unless=_not_testable)
    def try_them(self) -> None:
        def ended(results: list[Delivery]) -> None:
            self.testing, self._results = False, results
            self.panel.repaint()

        def failed(reason: str) -> None:
            ended([])
            self.panel.complain(reason)

        if not self.testing:
            self.testing, self._results = True, []
            self.panel.repaint()
            self.panel.post("/alerts/test", None, ended, shape=list[Delivery], failed=failed)

    @action("a", "Add an alert service", hint="add a service")
    def add_service(self) -> None:
        project = self.panel.project

        def add(url: str) -> Done:
            number, self._results = alert_urls.add_url(url), []
            tell_engine(project)
            return Done(f"Saved service {number}. Press t to test it.")

        about = "Such as ntfys://TOPIC or tgram://TOKEN/CHAT. It is not shown."
        ask(self.panel, "Add a service", Ask("Its Apprise URL", about, entered=add, secret=True, busy="Checking…"))

    @action("x", "Remove this service", hint="remove", unless=lambda s: "" if s.item.subject else "Select a service.")
    def drop(self) -> None:
        def remove(_: object) -> None:
            self._results = []
            self.store(partial(alert_urls.remove_url, number), f"Removed service {number}.")

        number = self.item.subject
        self.panel.open(Confirm(f"Remove alert service {number}?", "Its URL is forgotten."), remove)
