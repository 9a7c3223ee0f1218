"""A plan as text that reads back as the same plan. Whatever the reader would take for structure is quoted."""

import re
from itertools import groupby

import msgspec

from factory.model.plan import DEFAULT_ROLE, Plan, PlannedTask
from factory.plans import fields
from factory.plans.draft import field_of, unquote
from factory.plans.outline import PASTED, Node, scan
from factory.plans.validation import LineFault


def write_plan(plan: Plan, default_role: str = DEFAULT_ROLE) -> str:
    """`default_role` is that of the project which will read it back. With none, every task names its role."""
    titled = _is_plain_heading(plan.goal) and not fields.PHASE.fullmatch(fields.bare(plan.goal))
    blocks = [f"# {plan.goal}" if titled else f"goal: {_json(plan.goal)}"]
    if plan.notes:
        blocks.append(_free_text(plan.notes, "notes"))
    # Headings can only show phases whose tasks stand together.
    names = [name for name, _ in groupby(task.phase for task in plan.tasks)]
    headed = len(set(names)) == len(names) and all(map(_is_plain_heading, names if names[:1] != [""] else names[1:]))
    phase = ""
    for task in plan.tasks:
        heading = ""
        if headed and task.phase != phase:
            phase = task.phase
            heading = f"## {phase}\n"
        blocks.append(heading + _write_task(task, phase, default_role))
    return "\n\n".join(blocks) + "\n"


def _write_task(task: PlannedTask, phase: str, default_role: str) -> str:
    plain = _is_plain_heading(task.title) and not fields.PHASE.fullmatch(task.title)
    title = task.title if plain else _json(task.title)
    lines = [f"### {task.id}: {title}" if re.fullmatch("T[0-9]{1,6}", task.id) else f"### {title}\nid: {task.id}"]
    files, after = ", ".join(task.files), ", ".join(task.after)
    boxes = all(_is_line(criterion) for criterion in task.criteria)
    values = {
        "phase": task.phase != phase and _value(task.phase),
        "role": {task.role, default_role} != {DEFAULT_ROLE} and _value(task.role),
        "after": _json(task.after) if after and fields.NOTHING.fullmatch(after) else after,
        "files": task.files
        and (files if _is_line(files) and fields.read_files(files) == list(task.files) else _json(task.files)),
        "check": task.check and _value(task.check),
        "priority": task.priority,
        "issue": task.issue is not None and f"#{task.issue}",
        "criteria": not boxes and _json(task.criteria),
    }
    lines += [f"{name}: {value}" for name, value in values.items() if value]
    if task.description:
        lines += ["", _free_text(task.description, "description")]
    if task.criteria and boxes:
        lines += ["", *(f"- [ ] {criterion}" for criterion in task.criteria)]
    return "\n".join(lines)


def _json(value: object) -> str:
    return PASTED.sub(lambda found: f"\\u{ord(found[0]):04x}", msgspec.json.encode(value).decode())


def _is_line(text: str) -> bool:
    return bool(text) and text.isprintable() and text == text.strip()


def _value(text: str) -> str:
    plain = _is_line(text) and fields.read_value(text) == text and not fields.NOTHING.fullmatch(text)
    return text if plain else _json(text)


def _is_plain_heading(text: str) -> bool:
    if not (_is_line(text) and (text[0].isalnum() or text[0] == "`") and text[-1] not in ":#"):
        return False
    name = fields.bare(text)
    special = fields.ASIDE.fullmatch(name) or fields.GENERIC.fullmatch(name) or fields.read_field(f"{name}:")
    numbered = fields.TASK_ID.match(text) or fields.NUMBERED.match(text)
    return not (special or numbered or fields.split_inline_fields(text)[1])


def _free_text(text: str, name: str) -> str:
    lines = text.split("\n")
    invisible = PASTED.search(text) or re.search("[\r\u200b\ufeff]", text)
    if invisible or text != text.strip() or any(line != line.rstrip() for line in lines):
        return f"{name}: {_json(text)}"
    try:
        nodes = list(scan(f".\n{text}"))  # not first, where a fence or a rule means more
        plain = unquote(text) == text and all(_is_plain_line(node, name == "description") for node in nodes)
    except LineFault:
        plain = False
    return text if plain else "\n".join(f"> {line}".rstrip() for line in lines)


def _is_plain_line(node: Node, in_task: bool) -> bool:
    if node.kind in ("heading", "rule") or node.ticked is not None or field_of(node) or not node.text:
        return False
    text = fields.unwrap(node.text)
    if fields.PHASE.fullmatch(text) or fields.TASK_ID.match(text):
        return False
    return in_task or (node.kind != "item" and not node.text.startswith("|"))
