"""A Markdown table of tasks, read as the list that it stands for."""

import re
from itertools import groupby

from factory.plans.fields import NOTHING, TASK_ID, bare, read_field, unwrap
from factory.plans.outline import Node


def rows_as_items(nodes: list[Node]) -> list[Node]:
    """Other tables, and all other nodes, stay as they are."""
    result: list[Node] = []
    for is_table, group in groupby(nodes, lambda node: node.kind == "text" and node.text.startswith("|")):
        rows = list(group)
        result += (_items(rows) if is_table else None) or rows
    return result


def _cells(row: Node) -> list[str]:
    return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", row.text.removesuffix("|")[1:])]


def _items(rows: list[Node]) -> list[Node] | None:
    names = [bare(cell).lower() or cell for cell in _cells(rows[0])]
    title = next((names.index(name) for name in ("title", "task") if name in names), None)
    if title is None or len(rows) < 3 or not re.fullmatch(r"[|:\s-]+", rows[1].text):
        return None
    items = []
    for row in rows[2:]:
        item = Node("item", row.line, row.raw)
        for column, cell in enumerate(_cells(row)):
            name = names[column] if column < len(names) else "more"
            if column == title:
                item.text += cell
            elif name in ("#", "id", "task", "no") and re.fullmatch(r"[\d.]+", cell):
                item.number = cell
            elif name in ("#", "id", "task") and TASK_ID.fullmatch(unwrap(cell)):
                item.text = f"{unwrap(cell)}: {item.text}"
            elif name in ("status", "done") and re.fullmatch(r"(?i)done|completed?|yes|x|\[x\]|✅|✓", cell):
                item.ticked = True
            elif not NOTHING.fullmatch(cell):
                text = cell if name == "description" and not read_field(cell) else f"{name}: {cell}"
                item.children.append(Node("text", row.line, text, text))
        items.append(item)
    return items
