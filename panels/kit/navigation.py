"""The keys that work in every panel."""

from typing import TYPE_CHECKING, Any

from layouts.pages import PAGES
from panels.kit import mailbox
from panels.kit.actions import Offer, action, key_name
from panels.kit.dialogs import Choose, Confirm, Viewer
from panels.kit.names import PAGE_OF
from panels.kit.rows import BLANK, Row, cell, heading
from panels.kit.theme import DARK, LIGHT, remember_theme

if TYPE_CHECKING:
    from panels.kit.panel import Panel

PAGE_KEYS = " ".join(str(page.number) for page in PAGES)
_PALETTE_ONLY = "In the palette"


def keys_text(keys: tuple[str, ...]) -> str:
    return f"{keys[0]}–{keys[-1]}" if len(keys) > 4 else " ".join(map(key_name, keys))


def _not_typing(navigation: "Navigation") -> str:
    return "" if navigation.panel.is_typing else "No text field has the focus."


class Navigation:
    GROUP = "Anywhere"

    def __init__(self, panel: "Panel[Any]") -> None:
        self.panel = panel

    @action(PAGE_KEYS, "Go to a page", listed=False)
    def show_page(self, number: str = "") -> None:
        self.panel.steer("go", int(number or self.panel.last_key))

    @action("i", "Go to the decisions")
    def show_inbox(self) -> None:
        self.panel.go("inbox")

    @action("g", "Type a new goal", hint="goal")
    def new_goal(self) -> None:
        self.panel.go("overview", "goal")

    @action("c", "Talk to the CEO", hint="CEO")
    def talk_to_ceo(self) -> None:
        self.panel.go("ceo", "say")

    @action("/", "Search the record", hint="search")
    def search(self) -> None:
        self.panel.go("record", "search")

    @action("tab", "The next section, then the next pane", listed=False)
    def next_section(self) -> None:
        panel, screen = self.panel, self.panel.screen
        chain = screen.focus_chain
        at_end = not chain or screen.focused is chain[-1]
        screen.focus_next()
        if at_end and not screen.is_modal and len(PAGE_OF[panel.NAME].slots) > 1:
            panel.steer("focus_next")

    @action("shift+tab", "The previous section", listed=False)
    def previous_section(self) -> None:
        self.panel.screen.focus_previous()

    @action("escape", "Leave a text field", hint="leave the box", unless=_not_typing, listed=False)
    def leave_field(self) -> None:
        screen = self.panel.screen
        screen.set_focus(next((widget for widget in screen.focus_chain if not self.panel.takes_text(widget)), None))

    @action("escape", "Clear the messages", listed=False)
    def clear_toasts(self) -> None:
        self.panel.clear_notifications()

    @action(":", "The command palette", hint="commands", listed=False)
    def show_palette(self) -> None:
        panel = self.panel
        offers = sorted((offer for offer in panel.offers() if offer.action.listed), key=lambda o: bool(o.obstacle))
        rows = [_palette_row(offer, str(number)) for number, offer in enumerate(offers)]
        at = sum(not offer.obstacle for offer in offers)
        rows[at:at] = [
            Row([f"Go to {page.name}"], [(str(page.number), "accent")], key=page.name, value=page.number)
            for page in PAGES
        ]

        async def chosen(choice: Offer | int) -> None:
            if isinstance(choice, int):
                self.show_page(str(choice))
            else:
                await panel.carry_out(choice)

        panel.open(Choose("Commands", rows, "Type a command"), chosen)

    @action("?", "Show the keys")
    def show_help(self) -> None:
        groups: dict[str, list[Row]] = {}
        for offer in self.panel.offers():
            if offer.action.keys or offer.action.listed:
                title = getattr(offer.owner, "GROUP", "Here") if offer.action.keys else _PALETTE_ONLY
                keys = keys_text(offer.action.keys) or ":"
                row = _help_row(keys, offer.action.label, "muted" if offer.obstacle else "")
                groups.setdefault(title, []).append(row)
        groups["Pages"] = [_help_row(f"{page.number} Alt+{page.number}", page.name) for page in PAGES]
        groups[_PALETTE_ONLY] = groups.pop(_PALETTE_ONLY)
        rows = [row for title, group in groups.items() for row in (heading(title), *group, BLANK)]
        self.panel.open(Viewer("Keys", rows))

    @action("", "Switch between light and dark")
    def switch_theme(self) -> None:
        self.panel.theme = LIGHT if self.panel.theme == DARK else DARK
        remember_theme(self.panel.theme)
        for name in PAGE_OF:
            mailbox.wake(self.panel.project, name)

    @action("", "Refresh the interface")
    def refresh_interface(self) -> None:
        self.panel.reload()
        self.panel.steer("refresh")

    @action("", "Reset the layout")
    def reset_interface(self) -> None:
        about = "Every pane starts afresh, the shell too. No task is disturbed."
        self.panel.open(Confirm("Reset the layout?", about), lambda _: self.panel.steer("reset"))

    @action("", "Close the interface (the work goes on)")
    def close_interface(self) -> None:
        about = "Every pane closes, the shell too. The work goes on, and `factory` brings you back."
        self.panel.open(Confirm("Close the interface?", about), lambda _: self.panel.steer("close"))


def _help_row(keys: str, label: str, tone: str = "") -> Row:
    return Row([(cell(keys, 12), "accent"), (label, tone)], wrap=True, indent=12)


def _palette_row(offer: Offer, key: str) -> Row:
    label, obstacle = offer.action.label, offer.obstacle
    left = [(label, "muted"), (f" · {obstacle}", "muted italic")] if obstacle else [(label, "")]
    return Row(left, [(keys_text(offer.action.keys[:1]), "accent")], key=key, value=offer)
