"""The two lines at the foot of every panel: what can be done here, and where one can go."""

from collections.abc import Iterable

from layouts.pages import PAGES, Page
from panels.kit.actions import Offer, key_name
from panels.kit.rows import Row, Span, width_of


def hint(key: str, text: str, does: str) -> list[Span]:
    """A key and what it does, which can be clicked."""
    return [(key, "bold accent", does), (f" {text}", "muted", does)]


def hint_row(offers: Iterable[Offer], width: int) -> Row:
    """As many as fit. The way back is never left out."""
    hinted = [offer.action for offer in offers if offer.action.hint and offer.action.keys]
    hints = [(action.name, [*hint(key_name(action.keys[0]), action.hint, action.name), "  "]) for action in hinted]
    last = next((spans for name, spans in hints if name == "back"), [])
    shown: list[Span] = []
    for name, spans in hints:
        if name != "back" and width_of([*shown, *spans, *last]) - 2 <= width:
            shown += spans
    return Row([*shown, *last][:-1])


def need_you(waiting: int) -> str:
    return f"{waiting} {'needs' if waiting == 1 else 'need'} you"


def page_row(here: Page, waiting: int, trouble: str, width: int) -> Row:
    def pages(named: Iterable[Page], gap: str) -> list[Span]:
        spans: list[Span] = []
        for page in PAGES:
            text = f"{page.number} {page.name}" if page in named else str(page.number)
            spans += [gap, (text, "bold accent" if page is here else "muted", f"show_page:{page.number}")]
        return spans[1:]

    def ending(decisions: str) -> list[Span]:
        return [(decisions if waiting else "", "bold warn", "show_inbox"), "  ", *hint("?", "keys", "show_help")]

    long, short = ending(f"◆ {need_you(waiting)}"), ending(f"◆ {waiting}")
    lefts = [[(trouble, "bold warn")]] if trouble else [pages(PAGES, "  "), pages([here], "  "), pages([here], " ")]
    choices = [(left, right) for left in [*lefts, *([] if trouble else [pages([], " ")])] for right in (long, short)]
    left, right = next((pair for pair in choices if width_of([*pair[0], *pair[1]]) < width), choices[-1])
    return Row(left, right)
