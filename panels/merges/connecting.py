"""Connecting the project to a forge, and importing its issues: one small dialog after another."""

import re
from typing import Any
from urllib.parse import urlsplit

from textual.app import ComposeResult
from textual.widgets import Input

from factory.errors import BadInput
from factory.settings.config import change_config, forge_token, load_config
from factory.settings.key_file import store_key
from panels.kit.actions import action
from panels.kit.dialogs import Choose, Dialog, Prompt
from panels.kit.lines import Bar, panel_of
from panels.kit.panel import Panel
from panels.kit.rows import Row, paragraph


class TokenPrompt(Dialog[bool]):
    """The token is masked, and is kept as no draft."""

    DEFAULT_CSS = "TokenPrompt Input, TokenPrompt Input:focus { border: round $primary; background: transparent; }"

    def __init__(self, forge: str) -> None:
        super().__init__(f"A token for {forge}")
        self._forge, self._error = forge, Bar()
        self._box = Input(password=True, placeholder="Paste the token")

    def body(self) -> ComposeResult:
        about = "Make one under Settings, Applications, with write access to repositories, issues and your user."
        yield from (Bar(paragraph(f"{about} It is stored in your own config, not in the project.", "muted")), self._box)
        yield self._error

    @action("enter", "Store the token", hint="store", listed=False)
    def store(self) -> None:
        token = self._box.value
        panel_of(self).background(
            lambda: store_key(f"forge.{self._forge}", token),
            lambda _: self.finish(True),
            lambda reason: self._error.set_rows(paragraph(reason, "bad")),
        )

    def on_input_submitted(self) -> None:
        self.store()


def connect(panel: Panel[Any]) -> None:
    forges = load_config().forges
    rows = [Row([(name, "bold"), (f"  {forge.url}", "muted")], key=name) for name, forge in forges.items()]
    rows += [Row([f"Enter a new token for {name}…"], key=f"\0{name}", value=(name,)) for name in forges]
    rows.append(Row(["Add a forge…"], key="\0", value=()))

    def chosen(choice: str | tuple[str, ...]) -> None:
        if not choice:
            _ask_address(panel)
        elif isinstance(choice, str) and forge_token(choice):
            _ask_repository(panel, choice)
        else:
            _ask_token(panel, choice if isinstance(choice, str) else choice[0])

    if forges:
        panel.open(Choose("Connect to which forge?", rows), chosen)
    else:
        _ask_address(panel)


def import_issues(panel: Panel[Any]) -> None:
    prompt = Prompt(
        "Import issues as tasks",
        "A label, or nothing for every open issue",
        about="This starts a run, with a task for each open issue that has none yet.",
        allow_empty=True,
        work=lambda label: panel.client.post("/forge/import", {"label": label or None}),
    )
    panel.open(prompt, lambda _: panel.tell("The issues are imported. Home shows their run."))


def add_forge(address: str) -> str:
    """Gives its name. A name is never reused for another address, which would send the old token there."""
    try:
        parts = urlsplit(address)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or parts.password:
        raise BadInput("Give an address such as http://gitea.lan:3000, with no user or token in it.")
    address, forges = parts._replace(query="", fragment="").geturl().rstrip("/"), load_config().forges
    name = re.sub(r"[^a-z0-9]+", "-", parts.hostname).strip("-") or "forge"
    for known, forge in forges.items():
        if forge.url.rstrip("/") == address:
            return known
    while name in forges:
        name += "-2"
    change_config({f"forges.{name}.url": address})
    return name


def _ask_address(panel: Panel[Any]) -> None:
    about = "A Gitea or Forgejo server. Each task then gets a pull request there."
    prompt = Prompt("Add a forge", "http://gitea.lan:3000", about=about, work=add_forge)
    panel.open(prompt, lambda address: _ask_token(panel, add_forge(address)))


def _ask_token(panel: Panel[Any], forge: str) -> None:
    panel.open(TokenPrompt(forge), lambda _: _ask_repository(panel, forge))


def _ask_repository(panel: Panel[Any], forge: str) -> None:
    def ask_name(create: bool) -> None:
        def work(repo: str) -> None:
            panel.client.post("/forge/connect", {"forge": forge, "repo": repo, "create": create})

        def connected(repo: str) -> None:
            panel.tell(f"Connected to {repo} on {forge}.")
            panel.reload()

        title = f"{'Create a' if create else 'Which'} repository on {forge}{'' if create else '?'}"
        about = "Its name, OWNER/NAME or its address. The project's main line and each task's branch are pushed there."
        name = re.sub(r"[^\w.-]+", "-", panel.project.name, flags=re.ASCII)
        panel.open(Prompt(title, "owner/name", about=about, text=name, work=work), connected)

    rows = [
        Row(["Use a repository that exists"], key="use", value=False),
        Row(["Create a private one"], key="new", value=True),
    ]
    panel.open(Choose(f"Connect to {forge}", rows), ask_name)
