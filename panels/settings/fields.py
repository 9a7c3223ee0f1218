"""Sections whose rows are the fields of a struct: how each is named, shown and changed."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, TypeVar, get_args, get_origin

from textual.app import ComposeResult

from factory.settings import editing
from factory.settings.shapes import fields_of
from factory.views.costs import money
from panels.kit.actions import action
from panels.kit.dialogs import Prompt
from panels.kit.input_box import InputBox
from panels.kit.rows import Span
from panels.settings.interview import Ask, Done, Option, ask
from panels.settings.section import Item, Section
from panels.settings.wording import CHOICES, wording

Data = TypeVar("Data")
LABEL = 18  # columns
SAVED = "It applies from the next task."


class TextEditor(Prompt):
    """For text of several lines."""

    DEFAULT_CSS = "TextEditor InputBox, TextEditor InputBox:focus { height: 12; max-height: 12; }"

    def __init__(self, title: str, about: str, text: str, draft: str, work: Callable[[str], object]) -> None:
        super().__init__(title, about=about, work=work)
        self.box = InputBox(draft=draft, text=text, editor=True, allow_empty=True)
        self.box.show_line_numbers = False

    def body(self) -> ComposeResult:
        yield from super().body()
        self.call_after_refresh(lambda: self.box.move_cursor(self.box.document.end))


def shown(name: str, value: Any) -> tuple[str, str]:
    """A value's text and tone."""
    known = wording(name)
    if isinstance(value, bool):
        return ("✓ yes", "good") if value else ("– no", "muted")
    if value in (None, "", (), {}):
        return known.unset, "muted"
    if known.unit == "dollars":
        return money(value), ""
    if known.unit == "seconds":
        return f"{value / 60:.10g} min" if value >= 60 and value % 60 == 0 else f"{value:.10g} s", ""
    return ", ".join(value) if isinstance(value, dict | tuple) else editing.write_value(value), ""


def value_span(text: str, tone: str) -> Span:
    """One click on a value changes it."""
    return (text, tone, "change")


def _no_field(section: "Fields[Any]") -> str:
    return "" if section.item.subject else "Select a setting first."


class Fields(Section[Data]):
    def table(self) -> tuple[str, Any]:
        """The dotted key of the table shown, and the struct that it is read into."""
        raise NotImplementedError

    def field_item(self, name: str) -> Item:
        return Item(wording(name).help, self.change, name)

    @action("enter space", "Change this setting", hint="change", unless=_no_field)
    def change(self) -> None:
        (table, struct), name, project = self.table(), self.item.subject, self.panel.project
        key, value, known = f"{table}.{name}", getattr(struct, name), wording(name)
        shape: Any = type(struct)
        kind, title = fields_of(shape)[name].type, table.removeprefix("roles.").replace("project", "Project")

        def put(value: object) -> Done:
            editing.change(project, {key: value})
            return Done(f"Saved. {SAVED}")

        def put_typed(text: str) -> Done:
            # An empty list is a value of its own, where the default is not empty.
            return put(editing.read_value(key, text) if text or isinstance(value, tuple) else None)

        if isinstance(value, bool):
            self.store(partial(editing.flip, project, key))
        elif name in CHOICES or get_origin(kind) is Literal:
            choices = CHOICES.get(name) or get_args(kind)
            options = [Option(shown(name, one)[0], partial(put, one), "now" if one == value else "") for one in choices]
            ask(self.panel, title, Ask(known.label, known.help, options))
        elif name == "prompt" or (isinstance(value, str) and "\n" in value):
            editor = TextEditor(f"{title}: {known.label}", known.help, value, key, put_typed)
            self.panel.open(editor, lambda _: self.store(str, f"Saved. {SAVED}"))
        else:
            how = (
                known.unit.capitalize() + ". " if known.unit else "Commas between entries. " * isinstance(value, tuple)
            )
            about, text = f"{known.help} {how}".strip(), editing.write_value(value)
            ask(self.panel, title, Ask(known.label, about, entered=put_typed, text=text, placeholder=known.example))

    @action("x", "Bring back this setting's default", hint="default", unless=_no_field)
    def reset(self) -> None:
        table, name = self.table()[0], self.item.subject
        keys = dict.fromkeys(f"{table}.{one}" for one in ((name, "provider") if name == "model" else (name,)))
        self.store(partial(editing.change, self.panel.project, keys), "Back to its default. u undoes this.")
