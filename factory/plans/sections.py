"""Which parts of a written plan are its goal, its phases, its tasks and its notes."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import pairwise

from factory.plans import fields
from factory.plans.draft import Draft, Roles, field_of, read_draft, unquote
from factory.plans.fields import ASIDE, GENERIC, PHASE, TASK_ID, bare, unwrap
from factory.plans.outline import Node, as_written
from factory.plans.tables import rows_as_items
from factory.plans.validation import MAX_TASKS, LineFault

_REMARK = re.compile(r"(?i).*notes?|goals?|objectives?|context|risks|out of scope|.*criteria|.*done|completed")
_NEEDS = re.compile(r"(?i)(?:[\w-]+ )?requirements|prerequisites|dependencies")  # a phase, unless tasks stand apart
_TASK_FIELDS = ("role", "after", "files", "check", "criteria", "id")


@dataclass(frozen=True)
class _Place:
    """What the headings above a task say about it."""

    phase: str = ""
    labelled: bool = False  # the phase is called "Phase 1" or the like
    topic: str = ""  # a heading between the phase and its list
    shared: tuple[Node, ...] = ()  # `role` and `after` lines


@dataclass
class Sections:
    roles: Roles
    plain_lines: bool = False  # a list typed without bullets
    goal: str = ""
    drafts: list[Draft] = field(default_factory=list)
    _notes: list[Node] = field(default_factory=list)
    _phases: Counter[str] = field(default_factory=Counter)

    def read(self, root: Node) -> "Sections":
        headings = [node for node in root.children if node.kind == "heading"]
        if headings and _is_title(title := headings[0], headings):
            self.goal = unwrap(title.text)
            at = root.children.index(title)
            root = replace(root, children=[*root.children[:at], *title.children, *root.children[at + 1 :]])
        self._group(root.children, _Place(), top=True)
        return self

    @property
    def notes(self) -> str:
        text = as_written(node for node in sorted(self._notes, key=lambda node: node.line) if node.kind != "rule")
        found = fields.read_field(text)
        exact = fields.exact(found.value) if found and found.name == "notes" else None
        return unquote(text) if exact is None else exact

    def _group(self, nodes: list[Node], place: _Place, top: bool = False, tasks_expected: bool = False) -> None:
        headings = [node for node in nodes if node.kind == "heading"]
        tasks = _task_headings(headings, tasks_expected)
        loose = rows_as_items([node for node in nodes if node.kind != "heading"])
        # Beside tasks that have headings, plain bullets are remarks on them.
        remarks = bool(tasks) or (top and any(map(_is_task_heading, _below(headings))))
        place = self._list(loose, place, top, remarks and not any(map(_is_marked_item, loose)))
        has_task_section = any(_is_generic(heading) or _is_structure(heading) for heading in headings)
        for heading in headings:
            if heading.line in tasks:
                self._heading_task(heading, place)
            elif _is_aside(heading) or (has_task_section and _NEEDS.fullmatch(bare(heading.text))):
                self._aside(heading)
            else:
                self._subgroup(heading, place)

    def _aside(self, heading: Node) -> None:
        """Tasks and phases that merely follow it, at a lower level, are not part of it."""
        inner = [node for node in heading.children if node.kind == "heading" and _is_structure(node)]
        if bare(heading.text).lower() in ("done", "completed", "out of scope", "won't do"):
            inner = [node for node in inner if PHASE.fullmatch(bare(node.text))]
        lines = {node.line for node in inner}
        self._notes += [heading, *(one for node in heading.children if node.line not in lines for one in node.walk())]
        if bare(heading.text).lower() == "goal" and heading.children and self._goal_is_open():
            self.goal = heading.children[0].text
        self._group(inner, _Place())

    def _goal_is_open(self) -> bool:
        return not self.goal or bool(GENERIC.fullmatch(bare(self.goal)))

    def _subgroup(self, node: Node, place: _Place) -> None:
        name = unwrap(node.text).rstrip(": ")
        generic, labelled = GENERIC.fullmatch(bare(name)), bool(PHASE.fullmatch(bare(name)))
        if labelled and not place.labelled:
            place = replace(place, phase=self._new_phase(name), labelled=True)
        elif not generic:
            place = replace(place, topic=name) if place.phase else replace(place, phase=self._new_phase(name))
        before = len(self.drafts)
        self._group(node.children, place, tasks_expected=True)
        added = self.drafts[before:]
        if not generic and not any(draft.phase == place.phase for draft in added):
            self._notes.append(node)
        for draft in added if node.ticked else ():
            draft.done = True

    def _new_phase(self, name: str) -> str:
        """A second "Test" heading is a later phase, not more of the first."""
        self._phases[name] += 1
        return name if self._phases[name] == 1 else f"{name} ({self._phases[name]})"

    def _heading_task(self, node: Node, place: _Place) -> None:
        inner = [child for child in node.children if child.kind == "heading" and _is_structure(child)]
        lines = {child.line for child in inner}
        self._add(node, [child for child in node.children if child.line not in lines], place)
        self._group(inner, replace(place, phase="") if any(PHASE.fullmatch(bare(one.text)) for one in inner) else place)

    def _list(self, nodes: list[Node], place: _Place, top: bool, remarks: bool) -> _Place:
        """Reads what stands directly under a heading. Returns the place for the headings below it."""
        numbered = any(node.number or (node.kind == "item" and _has_id(node)) for node in nodes)
        labels = {node.line for node, after in pairwise(nodes) if _is_label(node, after, numbered)}
        names = [node for node in nodes if node.line in labels and not _is_aside(node) and not _is_generic(node)]
        here, aside, index = place, False, 0
        while index < len(nodes):
            node, found = nodes[index], field_of(nodes[index])
            index += 1
            is_text = node.kind == "text"
            if aside and node.kind == "item" and _starts_another_list(nodes[index - 2], node):
                aside = False
            if node.line in labels:
                aside = _is_aside(node)
                name = unwrap(node.text).rstrip(": ")
                if not aside and not remarks and not _is_generic(node) and not place.phase and len(names) > 1:
                    here = replace(place, phase=self._new_phase(name))
                elif remarks or not _is_generic(node):
                    self._notes.append(node)
            elif node.kind == "item" and not aside and not remarks and _is_group_item(node):
                self._subgroup(node, here)
            elif (node.kind == "item" and not aside and not remarks) or (is_text and self.plain_lines and not found):
                end = _end_of_task(nodes, index, labels, self.plain_lines)
                self._add(node, [*node.children, *nodes[index:end]], here)
                index = end
            elif is_text and found and found.name == "goal" and found.value and top and self._goal_is_open():
                self.goal = fields.read_value(found.value)
            elif is_text and found and found.name in ("role", "after") and found.value and not found.loose:
                place, here = (replace(one, shared=(*one.shared[-9:], node)) for one in (place, here))
            else:
                self._notes += node.walk()
        return place

    def _add(self, node: Node, body: list[Node], place: _Place) -> None:
        if len(self.drafts) >= MAX_TASKS:
            raise LineFault(node.line, f"The plan is over the limit of {MAX_TASKS:,} tasks.")
        inner = [child for child in body if node.kind == child.kind == "item" and _has_id(node) and _has_id(child)]
        lines = {child.line for child in inner}
        draft = read_draft(node, [child for child in body if child.line not in lines], place.phase, self.roles)
        for line in reversed(place.shared):
            shared = read_draft(Node("item", line.line, ""), [line], "", self.roles)
            draft.role, draft.needs = draft.role or shared.role, draft.needs + shared.needs
            draft.lines = shared.lines | draft.lines
        draft.description = "\n\n".join(filter(None, (place.topic, draft.description)))
        if draft.title or draft.id or body or node.kind == "heading":  # an empty checkbox is no task
            self.drafts.append(draft)
        for child in inner:
            self._add(child, child.children, place)


def _end_of_task(nodes: list[Node], start: int, labels: set[int], plain_lines: bool) -> int:
    """Lines that were not indented still belong to the item above: its fields, and text that follows at once."""
    numbered, listing, end = nodes[start - 1].number.replace(".", "").isdigit(), False, start
    for end in range(start, len(nodes) + 1):
        if end == len(nodes) or nodes[end].line in labels:
            break
        node, found = nodes[end], field_of(nodes[end])
        if node.kind == "item":
            under_number = numbered and not node.number[:1].isdigit() and (not node.gap or listing or bool(found))
            if not under_number or _has_id(node) or _is_group_item(node):
                break
        elif found and found.name in _TASK_FIELDS:
            listing = not found.value
        elif node.kind == "rule" or plain_lines or (node.gap and node.kind == "text"):
            break
    return end


def _starts_another_list(before: Node, item: Node) -> bool:
    styles = [(bool(node.number), node.ticked is None) for node in (before, item)]
    return _has_id(item) or (before.kind == "item" and styles[0] != styles[1])


def _is_title(heading: Node, siblings: list[Node]) -> bool:
    if heading.level != 1 or _is_structure(heading):
        return False
    alone = not any(other.level == 1 for other in siblings[1:])
    return alone or not any(child.kind in ("item", "heading") for child in heading.children)


def _below(headings: list[Node]) -> list[Node]:
    return [node for heading in headings for node in heading.walk() if node.kind == "heading"]


def _has_id(node: Node) -> bool:
    text = unwrap(re.sub(r"^(?:\[[ xX]\]\s|✅\s?|~~)", "", node.text))
    found = TASK_ID.match(text)
    return bool(found and (found["mark"] or node.kind == "heading" or text[found.end() :][:1].isupper()))


def _is_marked_item(node: Node) -> bool:
    return node.kind == "item" and (node.ticked is not None or _has_id(node) or any(map(field_of, node.children)))


def _is_aside(node: Node) -> bool:
    return bool(ASIDE.fullmatch(bare(node.text)))


def _is_generic(node: Node) -> bool:
    return bool(GENERIC.fullmatch(bare(node.text)))


def _is_structure(heading: Node) -> bool:
    return _has_id(heading) or (bool(PHASE.fullmatch(bare(heading.text))) and not heading.raw.startswith("####"))


def _is_label(node: Node, following: Node, numbered: bool) -> bool:
    """A line such as "Backend:" or "**Backend**" above a list."""
    if node.kind != "text" or following.kind != "item" or len(node.text) > 80:
        return False
    found = field_of(node)
    # Apart from a bulleted list, "Acceptance criteria:" speaks of the whole plan.
    if found and found.name in _TASK_FIELDS and (numbered or not node.gap or not _is_aside(node)):
        return False
    return unwrap(node.text).endswith(":") or bool(re.fullmatch(r"\*\*[^*]+\*\*", node.text))


def _is_group_item(item: Node) -> bool:
    inner = [child for child in item.children if child.kind == "item"]
    named = PHASE.fullmatch(bare(item.text)) and any(not field_of(child) for child in inner)
    return bool(named) or (not _has_id(item) and any(map(_has_id, inner)))


def _holds_tasks(heading: Node) -> bool:
    return bool(PHASE.fullmatch(bare(heading.text))) or any(
        node.kind in ("item", "heading") and _has_id(node) for node in heading.children
    )


def _is_task_heading(heading: Node) -> bool:
    """It says so itself, with an id or with a field above any list."""
    first = field_of(heading.children[0]) if heading.children else None
    if _has_id(heading) or (first and first.name == "id"):
        return True
    if _holds_tasks(heading) or _is_generic(heading):
        return False
    for node in heading.children:
        found = field_of(node)
        if found and found.name in _TASK_FIELDS and not found.loose and (node.kind != "item" or heading.level >= 3):
            return heading.level >= 3 or not _has_subheadings(heading)
        if node.kind in ("item", "heading"):
            break
    return False


def _has_subheadings(heading: Node) -> bool:
    return any(node.kind == "heading" and not _is_aside(node) and not field_of(node) for node in heading.children)


def _task_headings(headings: list[Node], expected: bool) -> set[int]:
    """The lines of those that are tasks. Siblings are judged together, since people keep to one style."""
    certain = {node.line for node in headings if _is_task_heading(node) and (node.level >= 3 or not _is_aside(node))}
    open_ = [node for node in headings if node.line not in certain and not _holds_tasks(node) and not _is_generic(node)]
    if expected:
        # Among tasks that have no ids, "### Introduction" is one more thing to write.
        unmarked = not any(_has_id(node) or _is_generic(node) for node in headings) and not all(
            map(_is_aside, headings)
        )
        return certain | {
            node.line
            for node in open_
            if not _is_aside(node) or (unmarked and node.level >= 3 and not _REMARK.fullmatch(bare(node.text)))
            if node.level >= 3 or _is_prose(node) or certain
            if (node.level <= 3 and certain) or not _has_subheadings(node)
        }
    leaves = [node for node in open_ if not _is_aside(node) and not _has_subheadings(node)]
    levels = {node.level for node in headings if node.line in certain}
    levels |= {node.level for node in leaves if node.level >= 3 and not _has_list(node)}
    if len(leaves) > 1 and all(map(_is_prose, leaves)) and not any(map(_holds_tasks, headings)):
        levels |= {node.level for node in leaves if not any(map(_has_subheadings, open_))}
    stepped = {node.line for node in leaves if node.text[:4].lower() == "step" and fields.NUMBERED.match(node.text)}
    return certain | stepped | {node.line for node in leaves if node.level in levels}


def _has_list(heading: Node) -> bool:
    return any(node.kind == "item" for node in rows_as_items(heading.children))


def _is_prose(heading: Node) -> bool:
    return bool(heading.children) and not _has_list(heading)
