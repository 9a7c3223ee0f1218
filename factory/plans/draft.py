"""One task of a written plan, before ids are given out and its dependencies looked up."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from factory.plans import fields
from factory.plans.fields import Field, read_field, read_value, unwrap
from factory.plans.outline import Node, as_written
from factory.plans.validation import MAX_TASKS, LineFault, quoted

MAX_CHECK = 100_000  # characters; about what one argument to a shell can hold
_PRIORITIES = {"urgent": 2, "critical": 2, "high": 1, "medium": 0, "normal": 0, "low": -1}
Roles = Mapping[str, str]  # a role's name in `role_key` form, to the name itself


class Need(NamedTuple):
    """What an `after` says."""

    value: str
    line: int
    fallback: str = ""  # if it names no task, it is this text after all
    in_title: bool = False


@dataclass(slots=True)
class Draft:
    line: int
    phase: str
    title: str = ""
    id: str = ""
    number: str = ""  # in its list
    done: bool = False
    role: str = ""
    check: str = ""
    description: str = ""
    priority: int = 0
    issue: int | None = None
    needs: list[Need] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    criteria: list[str] = field(default_factory=list)
    lines: dict[str, int] = field(default_factory=dict)  # where each field is


def role_key(name: str) -> str:
    return re.sub(r"[\s_]+", "-", name.strip("@`*\"'. ").lower())


def task_id(number: str) -> str:
    return "T" + number.replace(".", "-")


def read_draft(node: Node, body: Sequence[Node], phase: str, roles: Roles) -> Draft:
    draft = Draft(node.line, phase, number=node.number, done=bool(node.ticked))
    lead = _read_title(draft, node, roles)
    text = as_written(_read_body(draft, body, roles))
    draft.description = "\n\n".join(filter(None, (lead, draft.description, unquote(text))))
    if not draft.title and not node.text.endswith(":"):  # "Task 1" and no more is a title as well as an id
        draft.title = unwrap(node.text)
    return draft


def unquote(text: str) -> str:
    """Text that is quoted as a whole is the way to keep lines that look like fields or tasks."""
    lines = text.split("\n")
    if all(line == ">" or line.startswith("> ") for line in lines):
        return "\n".join(line[2:] for line in lines)
    return text


def _read_title(draft: Draft, node: Node, roles: Roles) -> str:
    """Returns what follows a bold title, which starts the description."""
    text, lead = node.text, ""
    if node.kind == "heading" and (box := re.match(r"\[([ xX])\]\s|(✅)\s?", text)):
        text, draft.done = text[box.end() :], box[1] != " "
    if struck := re.fullmatch("~~([^~]+)~~.*", text):
        text, draft.done = struck[1], True
    named = fields.TASK_ID.match(text)
    if (exact := fields.exact(text[named.end() if named else 0 :])) is not None:
        draft.id, draft.title = task_id(named["number"]) if named else "", exact
        return ""
    text, inline = fields.split_inline_fields(text)
    if (bold := re.fullmatch(r"\*\*([^*]+?)(?::\*\*|\*\*:|\*\*\s[-–—])\s+(.+)", text)) and not (
        fields.TASK_ID.fullmatch(bold[1]) or fields.NUMBERED.fullmatch(f"{bold[1]}: ")
    ):
        text, lead = bold[1], bold[2]
    text, more = fields.split_inline_fields(unwrap(text))
    if numbered := fields.NUMBERED.match(text) if node.kind == "heading" or text[:4].lower() == "step" else None:
        draft.number, text = numbered[numbered.lastindex or 1], text[numbered.end() :]
    if named := fields.TASK_ID.match(text):
        draft.id, text = task_id(named["number"]), text[named.end() :]
    draft.title = unwrap(text).removesuffix(":").strip()
    if node.kind == "item" and (first := read_field(text)) and first.name in ("id", "title") and text[0].islower():
        draft.title = ""  # a list in the manner of YAML
        if not _set(draft, first, node.line, roles, text):
            draft.title = text
    for found, raw in (*more, *inline):
        if not _set(draft, found, node.line, roles, raw, in_title=True):
            draft.title += raw
    return lead


def _read_body(draft: Draft, body: Sequence[Node], roles: Roles) -> list[Node]:
    """Takes out fields and criteria, and returns the rest."""
    rest: list[Node] = []
    index = 0
    while index < len(body):
        node = body[index]
        index += 1
        if node.kind == "item" and node.ticked is not None:
            draft.criteria += _entries(node)
            continue
        found = field_of(node)
        if node.kind in ("text", "item") and (meant := fields.misspelt_field(node.text)):
            typed = quoted(node.text.partition(":")[0])
            raise LineFault(node.line, f'There is no field {typed}. Did you mean "{meant}"? If not, capitalise it.')
        if found and not found.value and found.name in ("after", "files", "criteria", "check"):
            following = list(node.children)
            while node.kind == "text" and index < len(body) and _continues(found, body[index], following):
                following.append(body[index])
                index += 1
            rest += _set_from_list(draft, found, node, following, roles)
        elif found and _set(draft, found, node.line, roles, node.text):
            rest += _read_body(draft, node.children, roles)
        elif node.kind == "heading":
            rest += [node, *_read_body(draft, node.children, roles)]
        else:
            rest += node.walk()
    return rest


def field_of(node: Node) -> Field | None:
    """A heading or a bold line needs no colon to introduce a list."""
    if node.kind in ("verbatim", "rule") or node.ticked is not None:
        return None
    label = node.kind == "heading" or (node.text.startswith("**") and node.text.endswith("**"))
    return read_field(node.text) or (read_field(f"{fields.bare(node.text)}:") if label else None)


def _continues(found: Field, node: Node, taken: list[Node]) -> bool:
    if found.name == "check" and node.kind == "verbatim":
        return not taken
    if node.kind != "item" or (node.ticked is not None and found.name != "criteria"):
        return False
    return not field_of(node) and not (taken and node.gap and found.name != "criteria")


def _set_from_list(draft: Draft, found: Field, label: Node, nodes: list[Node], roles: Roles) -> list[Node]:
    """Returns the nodes that are not entries of the list."""
    if found.name == "check" and label.kind == "heading":
        return list(label.walk())  # a section on checking is prose, and must not be run
    rest: list[Node] = []
    for node in nodes:
        if found.name == "check" and node.kind == "verbatim" and not node.text.startswith("<"):
            command = as_written([node]).split("\n")[1:-1]
            _add_check(draft, "\n".join(command))
        elif node.kind == "item" and found.name == "criteria":
            draft.criteria += _entries(node)
        elif node.kind == "item":
            value = node.text
            if found.name == "files" and (remarked := re.match(r"`([^`]+)`.|(\S+)(?::| [-–—(])", value)):
                value = remarked[1] or remarked[2]
                rest.append(node)
            _set(draft, found._replace(value=value), node.line, roles, f"{fields.bare(label.text)}: {node.text}")
            rest += list(node.walk())[1:]
        else:
            rest += node.walk()
    return rest


def _entries(item: Node) -> list[str]:
    """A criterion with its wrapped lines, then those nested in it."""
    entries: list[list[str]] = []
    for node in item.walk():
        if node.kind == "item":
            entries.append([node.text])
        else:
            entries[-1].append(node.raw.strip())
    return [text for entry in entries if (text := " ".join(entry).strip())]


def _add_check(draft: Draft, command: str) -> None:
    draft.check = f"({draft.check}) && ({command})" if draft.check else command


def _set(draft: Draft, found: Field, line: int, roles: Roles, raw: str, in_title: bool = False) -> bool:
    """False if the line is only text."""
    if len(draft.needs) > MAX_TASKS or len(draft.check) > MAX_CHECK:
        raise LineFault(line, "This task has too many after or check lines.")
    value = read_value(found.value)
    empty = fields.NOTHING.fullmatch(found.value)
    match found.name:
        case "role" if role_key(value) in roles or not found.loose:
            role = "" if empty else roles.get(role_key(value), value)
            if draft.role not in ("", role):
                raise LineFault(line, f"This task already has the role {quoted(draft.role)}, and can have only one.")
            draft.role = role
        case "after":
            if not empty:
                draft.needs.append(Need(found.value, line, raw if found.loose else "", in_title))
        case "files":
            draft.files += fields.read_files(found.value)
        case "criteria":
            draft.criteria += fields.exact_list(found.value) or [found.value]
        case "check":
            if not empty:
                _add_check(draft, value)
        case "priority" if value.lower() in _PRIORITIES or re.fullmatch(r"[-+]?[0-9]{1,9}", value):
            draft.priority = _PRIORITIES[value.lower()] if value.isalpha() else int(value)
        case "issue" if re.fullmatch("#?[0-9]{1,9}", value):
            draft.issue = int(value.lstrip("#"))
        case "id" if value and " " not in value and draft.id in ("", value):
            draft.id = value
        case "title" if value and not draft.title:
            draft.title = value
        case "phase" if value or found.value == '""':
            draft.phase = value
        case "description" if fields.exact(found.value) is not None:
            draft.description += value
        case _:
            return False
    draft.lines.setdefault(found.name, line)
    return True
