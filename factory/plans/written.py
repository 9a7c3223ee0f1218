"""Reading a written plan. docs/plans.md describes the format."""

import re
from collections.abc import Collection
from typing import BinaryIO

from factory.model.plan import Plan, PlannedTask, default_among
from factory.plans import fields
from factory.plans.draft import role_key
from factory.plans.outline import read_outline, scan
from factory.plans.references import References, give_ids
from factory.plans.sections import Sections
from factory.plans.validation import MAX_BYTES, LineFault, PlanError, faults

__all__ = ["PlanError", "decode_plan", "looks_like_plan", "read_plan"]

_TOO_BIG = "The plan is over the limit of 5 MB."
_NOT_UTF8 = "This is not UTF-8 text. Save the file as UTF-8."


def decode_plan(file: BinaryIO, source: str) -> str:
    """The text of a plan file."""
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise PlanError(source, 1, _TOO_BIG)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise PlanError(source, error.object.count(b"\n", 0, error.start) + 1, _NOT_UTF8) from None


def read_plan(text: str, source: str, roles: Collection[str]) -> Plan:
    """`source` names the text in errors. `roles` are those that do tasks, the default one first."""
    try:
        return _read(text, roles)
    except LineFault as fault:
        raise PlanError(source, *fault.args) from None


def _read(text: str, roles: Collection[str]) -> Plan:
    sections = _sections(text, roles)
    if not sections.drafts and _is_list_without_bullets(text):
        sections = _sections(text, roles, plain_lines=True)
    if not sections.drafts:
        raise LineFault(1, 'The plan is empty: it has no tasks. Write each as "- Title" or "### T1: Title".')
    drafts = [draft for draft in sections.drafts if not draft.done]
    if not drafts:
        raise LineFault(sections.drafts[0].line, "The plan is empty: every task is ticked, so no tasks are left.")
    give_ids(sections.drafts)
    references = References(sections.drafts)
    afters = [references.resolve(draft) for draft in drafts]
    tasks = tuple(
        PlannedTask(
            id=draft.id,
            title=draft.title,
            phase=draft.phase,
            role=draft.role or default_among(roles),
            description=draft.description,
            after=after,
            files=tuple(draft.files),
            criteria=tuple(draft.criteria),
            check=draft.check,
            priority=draft.priority,
            issue=draft.issue,
        )
        for draft, after in zip(drafts, afters, strict=True)
    )
    notes = sections.notes
    plan = Plan(goal=sections.goal or _stand_in_goal(tasks, notes), tasks=tasks, notes=notes)
    for fault in faults(plan, roles):
        at = None if fault.task is None else drafts[fault.task]
        raise LineFault(at.lines.get(fault.field, at.line) if at else 1, fault.cause)
    return plan


def _sections(text: str, roles: Collection[str], plain_lines: bool = False) -> Sections:
    if len(text) > MAX_BYTES:
        raise LineFault(1, _TOO_BIG)
    if binary := re.search("[\0\ud800-\udfff]", text):
        raise LineFault(text.count("\n", 0, binary.start()) + 1, _NOT_UTF8)
    return Sections({role_key(role): role for role in roles}, plain_lines).read(read_outline(text))


def _is_list_without_bullets(text: str) -> bool:
    """Several short lines, none of them part of a sentence."""
    lines = [node.text for node in scan(text) if node.kind == "text" and not fields.read_field(node.text)]
    lines = [line for line in lines if not fields.PHASE.fullmatch(fields.bare(line))]
    return len(lines) > 1 and all(
        len(line) <= 100 and line[0].isalnum() and line[-1] not in '.,;:!?"' for line in lines
    )


def _stand_in_goal(tasks: tuple[PlannedTask, ...], notes: str) -> str:
    """For a plan with no title, in the person's own words."""
    first = notes.partition("\n")[0]
    if 0 < len(first) <= 200 and fields.unwrap(first)[:1].isalnum() and not fields.ASIDE.match(fields.bare(first)):
        return fields.unwrap(first).rstrip(":")
    return "; ".join(task.title for task in tasks[:3]) + ("; …" if len(tasks) > 3 else "")


def looks_like_plan(text: str) -> bool:
    """False for a goal, even one that lists its wishes. A plan with a mistake in it is still a plan."""
    try:
        sections = _sections(text, ())
        nodes = list(scan(text))
    except LineFault:
        return bool(re.search(r"(?m)^(?:#{1,3} |- \[[ xX]\] )", text))
    if len(nodes) == 1:
        return bool(sections.drafts) and (nodes[0].kind == "heading" or nodes[0].ticked is not None)
    marked = any(draft.id or draft.phase or draft.lines for draft in sections.drafts)
    listed = any(node.ticked is not None for node in nodes) or (bool(nodes) and nodes[0].kind != "text")
    return bool(sections.drafts) and (marked or listed or bool(fields.GENERIC.fullmatch(fields.bare(nodes[0].text))))
