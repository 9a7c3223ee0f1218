"""Providers and their keys. A whole key never reaches this section."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from factory.errors import BadInput
from factory.record.reader import Reader
from factory.settings import editing, key_file, keys
from factory.settings.config import config_file
from factory.settings.keys import FoundKey, ProviderLine
from factory.settings.trial import Trial
from panels.kit.actions import action
from panels.kit.dialogs import Confirm
from panels.kit.rows import BLANK, Row, Span, cell, heading
from panels.settings import connecting
from panels.settings.interview import Ask, Done, Next, Option, ask
from panels.settings.section import Item, Section, button

_NAME = 16  # columns


def _not_ready(section: "Providers") -> str:
    return "" if section.provider and section.provider.usable else "Select a provider that is ready."


def _not_stored(section: "Providers") -> str:
    return "" if section.provider and section.provider.source == "stored" else "No key is stored for this one."


class Providers(Section[tuple[list[ProviderLine], list[FoundKey]]]):
    TITLE = "Providers and keys"
    KEYS_IN_MENU = True

    def __init__(self) -> None:
        super().__init__()
        self._trials: dict[str, Trial | None] = {}  # None while it is under way

    def read(self, record: Reader) -> tuple[list[ProviderLine], list[FoundKey]]:
        return keys.provider_lines(), [found for found in keys.found_keys() if not key_file.stored_key(found.provider)]

    def file(self) -> Path:
        return config_file()

    @property
    def provider(self) -> ProviderLine | None:
        return subject if isinstance(subject := self.item.subject, ProviderLine) else None

    def entries(self) -> Sequence[Row]:
        return [self.entry(self.TITLE, right=[] if any(one.usable for one in self.data[0]) else [("!", "bold warn")])]

    def draw(self) -> Sequence[Row]:
        providers, found = self.data
        ready = [row for one in providers if one.usable for row in self._ready_rows(one)]
        rows = [heading(self.TITLE, "for all your projects"), BLANK, heading("Ready")]
        rows += ready or [Row([("None yet. Choose one below, and enter its key.", "warn")])]
        adding = Item(
            "Ollama, llama.cpp, a gateway: any server with a format that the proxy speaks.", self.add_provider
        )
        rows.append(Row([("+ Add a local or other server", "accent", "open")], key="+", value=adding))
        rows += [BLANK, heading("Found on this machine"), *map(self._found_row, found)] if found else []
        if others := [one for one in providers if not one.usable]:
            rows += [BLANK, heading("No key yet")]
        for one in others:
            item = Item(f"Enter stores a key. Setting {one.variable} works too.", self.enter_key, one)
            spans: list[Span] = [(cell(one.name, _NAME), "", "open"), (one.address, "muted")]
            rows.append(Row(spans, key=one.name, value=item))
        return rows

    def _ready_rows(self, one: ProviderLine) -> list[Row]:
        item = Item(f"{one.address} speaks {one.api}.", self.show_choices, one)
        key = [one.masked, (f"  {one.source}", "muted")] if one.masked else [(one.address, "muted")]
        buttons = [button("test", "try_it"), " ", button("change", "open")]
        rows = [Row([cell(one.name, _NAME), *key], buttons, key=one.name, value=item)]
        if one.name in self._trials:
            trial, indent = self._trials[one.name], " " * _NAME
            result = (
                ("● Sending one tiny request…", "accent")
                if trial is None
                else (f"✓ {trial.detail}", "good")
                if trial.passed
                else (f"✗ {trial.detail}", "bad")
            )
            rows.append(Row([indent, result], key=one.name, value=item, wrap=True, indent=_NAME + 2))
        return rows

    def _found_row(self, found: FoundKey) -> Row:
        def take() -> None:
            if found.reason:
                raise BadInput(found.reason)
            self.store(partial(keys.import_key, found.provider, found.source), f"Stored the key for {found.provider}.")

        item = Item(found.reason or "Enter stores it, so that it works wherever the factory is started.", take)
        place = (f"  {connecting.where_found(found)}", "muted")
        spans: list[Span] = [cell(found.provider, _NAME), found.masked or ("cannot be used", "muted"), place]
        right = [] if found.reason else [button("store", "open")]
        return Row(spans, right, key=f"{found.provider} {found.source}", value=item)

    @action("t", "Test this provider with one tiny request", hint="test", unless=_not_ready)
    def try_it(self) -> None:
        assert self.provider
        self._try(self.provider.name)

    def _try(self, name: str, model: str = "") -> None:
        def tried(trial: Trial) -> None:
            self._trials[name] = trial
            if trial.detail.startswith("No role uses"):
                del self._trials[name]
                ask(self.panel, name, partial(self._ask_model_to_try, name))
            self.panel.repaint()

        if self._trials.get(name, True) is not None:
            self._trials[name] = None
            self.panel.repaint()
            self.panel.background(partial(connecting.try_model, self.panel.client, name, model), tried)

    def _ask_model_to_try(self, name: str) -> Ask:
        about = "One tiny request tries it."
        return connecting.ask_model([name], lambda _, model: Done(then=lambda _: self._try(name, model)), about)

    @action("e", "Enter a key", hint="enter a key", unless=lambda s: "" if s.provider else "Select a provider.")
    def enter_key(self) -> None:
        assert self.provider
        ask(self.panel, self.provider.name, connecting.ask_key(self.panel.project, self.provider.name, self._changed))

    def _changed(self, name: str) -> Done:
        self._trials.pop(name, None)
        return Done(f"Saved {name}. Press t to test it.")

    @action("a", "Add a local or other server", hint="add a server")
    def add_provider(self) -> None:
        def added(name: str) -> Done:
            return Done(self._changed(name).message, lambda panel: panel.reveal(f"{self.TITLE.lower()}#{name}"))

        ask(self.panel, "Add a provider", connecting.ask_server(self.panel.project, added))

    @action("x", "Forget this key", hint="forget", unless=_not_stored)
    def forget_key(self) -> None:
        assert self.provider
        name = self.provider.name
        work = partial(self.store, partial(key_file.forget_key, name), f"Forgot the key for {name}.")
        about = "Tasks that use it stop at their next request, until there is another."
        self.panel.open(Confirm(f"Forget the key for {name}?", about), lambda _: (self._changed(name), work()))

    @action("enter space", "Change this provider", hint="change", listed=False, unless=_not_ready)
    def show_choices(self) -> None:
        one, project = self.provider, self.panel.project
        assert one
        table = f'providers."{one.name}"'

        def move(typed: str) -> Next:
            if "••••" not in typed:  # or it is the masked address, unchanged
                editing.change(project, {f"{table}.base_url": connecting.read_address(typed)})
            return self._changed(one.name)

        def ask_price(_: str, model: str) -> Ask:
            def put(typed: str) -> Next:
                if len(figures := typed.replace(", ", " ").replace("/", " ").split()) != 2:
                    raise BadInput("Type two numbers, such as: 3 15")
                price = dict(
                    zip((f'{table}.prices."{model}".{side}' for side in ("input", "output")), figures, strict=True)
                )
                editing.change(project, {key: editing.read_value(key, text) for key, text in price.items()})
                return Done(f"Saved the price of {model}.")

            about = "Dollars per million tokens: input, then output."
            return Ask(f"The price of {model}", about, entered=put, placeholder="3 15")

        def remove() -> Next:
            editing.change(project, {table: None})
            key_file.forget_key(one.name)
            return Done(f"Removed {one.name}.")

        address = Ask("Its address", "Its key will be sent there.", entered=move, text=one.address)
        sure = Ask(
            f"Remove {one.name}?", "Its stored key goes too.", [Option("Keep it", Done), Option("Remove", remove)]
        )
        options = [
            Option("Enter a key", partial(connecting.ask_key, project, one.name, self._changed), one.masked),
            Option("Test one of its models", partial(self._ask_model_to_try, one.name)),
            Option("Set a model's price", partial(connecting.ask_model, [one.name], ask_price)),
            Option("Change its address", lambda: address, one.address),
            *([Option("Remove it", lambda: sure)] if one.custom else []),
        ]
        ask(self.panel, one.name, Ask("What would you like to change?", options=options))
