"""What a panel stands on: actions found and carried out, work done in threads, and errors that become toasts."""

import contextlib
import inspect
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, TypeVar

from textual import events
from textual.app import App
from textual.message import Message
from textual.screen import Screen
from textual.timer import Timer
from textual.widget import Widget

from factory.errors import FactoryError
from factory.paths import Project
from panels.kit import mailbox, presence
from panels.kit.actions import Offer, offers_of
from panels.kit.text import plain

Result = TypeVar("Result")
_LONGEST_TOAST = 600


class Shell(App[None], inherit_bindings=False):  # Textual's own would quit on Ctrl+Q
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, project: Project) -> None:
        super().__init__()
        self.animation_level = "none"
        for stand_in in (self._capture_stdout, self._capture_stderr):
            vars(stand_in)["encoding"] = "utf-8"  # libtmux reads it on import, and Textual's streams have none
        self.project = project
        self.shared_keys: tuple[object, ...] = ()  # the owners of actions that every panel has
        self.last_key = ""
        self.jobs = 0  # under way in threads
        self.faults: list[str] = []  # tracebacks of errors that are our own
        self.leaving_for = ""  # the panel that the focus is on its way to
        self._had_focus = False
        self._last_focus: Widget | None = None
        self._opening: list[Callable[[], Any]] = []

    def set_timer(self, *arguments: Any, **options: Any) -> Timer:
        """Textual skips a tick that is already late, and on a busy machine that can be a timer's only one."""
        timer = super().set_timer(*arguments, **options)
        timer._skip = False
        return timer

    def tell(self, text: str) -> None:
        self.notify(plain(text)[:_LONGEST_TOAST], markup=False, timeout=3)

    def complain(self, text: str) -> None:
        text = plain(text)[:_LONGEST_TOAST]
        if all(shown.message != text for shown in self._notifications):
            self.notify(text, severity="error", markup=False, timeout=8)

    def background(
        self,
        work: Callable[[], Result],
        then: Callable[[Result], object] | None = None,
        failed: Callable[[str], object] | None = None,
    ) -> None:
        """Calls `work` in a thread, and then `then` here. An error's text goes to `failed`, or else to a toast."""

        async def finish(callback: Callable[[Any], object] | None, value: object) -> None:
            if callback:
                await self.guarded(callback, value)
            self.jobs -= 1

        def run() -> None:
            try:
                result = work()
            except Exception as error:
                self.from_thread(finish, failed or self.complain, self.explain(error))
            else:
                self.from_thread(finish, then, result)

        self.jobs += 1
        threading.Thread(target=run, daemon=True).start()

    def from_thread(self, callback: Callable[..., object], *arguments: object) -> None:
        """Calls it on the panel's own thread, without waiting."""
        with contextlib.suppress(RuntimeError):  # the panel has closed
            self.call_later(self.guarded, callback, *arguments)

    async def guarded(self, callback: Callable[..., object], *arguments: object) -> None:
        try:
            if inspect.isawaitable(result := callback(*arguments)):
                await result
            while self._opening:
                await self._opening.pop(0)()
        except Exception as error:
            self.complain(self.explain(error))

    def explain(self, error: Exception) -> str:
        if isinstance(error, FactoryError | OSError):
            return str(error)
        self.faults = [*self.faults[-9:], "".join(traceback.format_exception(error))]
        log = self.project.folder / "panels.log"
        with contextlib.suppress(OSError), log.open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"{time.ctime()}\n{self.faults[-1]}\n")
        return f"This is a fault in the panel: {error!r}. See {log}."

    def open(self, dialog: Screen[Any], then: Callable[[Any], object] | None = None) -> None:
        """Shows a dialog. `then` gets its answer, unless that is None."""

        def answered(answer: object) -> None:
            if then and answer is not None:
                self.call_later(self.guarded, then, answer)
            self.call_later(self.show_footer)

        async def mounted() -> None:
            await mounting
            if dialog.focused is None and dialog.is_attached:
                wanted = dialog.query(dialog.AUTO_FOCUS or "*")
                dialog.set_focus(next((widget for widget in wanted if widget.focusable), None))
            self.show_footer()

        with self._context():  # so that the answer comes to the panel, and not to a dialog that may have closed
            mounting = self.push_screen(dialog, answered)
        self._opening.append(mounted)  # awaited before the next key, so that typing ahead lands in the dialog
        self.call_later(self.guarded, str)

    def show_footer(self) -> None:
        """Call it when what is available has changed by itself."""

    @property
    def focus_holder(self) -> Widget | None:
        """The focused widget, even while the terminal's focus is in another pane."""
        if self.screen.focused or self.app_focus:
            return self.screen.focused
        last = self._last_focus
        return last if last and last.is_attached and last.screen is self.screen else None

    @staticmethod
    def takes_text(widget: Widget | None) -> bool:
        return widget is not None and widget.check_consume_key("a", "a")

    @property
    def is_typing(self) -> bool:
        return self.takes_text(self.focus_holder)

    def owners(self, start: Widget | None = None) -> Iterator[object]:
        """Whose actions apply now, the nearest first."""
        screen = self.screen
        yield from (node for node in (start or self.focus_holder or screen).ancestors_with_self if node is not self)
        if not screen.is_modal:
            yield self
        if getattr(screen, "GLOBAL_KEYS", not screen.is_modal):
            yield from self.shared_keys

    def offers(self, start: Widget | None = None) -> list[Offer]:
        return [offer for owner in self.owners(start) for offer in offers_of(owner)]

    def usable_offers(self) -> Iterator[Offer]:
        """Those whose first key would run them now."""
        taken: set[str] = set()
        for offer in self.offers():
            keys = offer.action.keys
            if keys and keys[0] not in taken and not (self.is_typing and len(keys[0]) == 1) and not offer.obstacle:
                taken.update(keys)
                yield offer

    async def perform(self, request: str, clicked: Widget | None = None) -> None:
        """Runs an action by "name" or "name:argument". One with an argument judges for itself if it is available."""
        name, _, argument = request.partition(":")
        offers = [*(self.offers(clicked) if clicked and clicked.can_focus else ()), *self.offers()] if name else []
        if named := [offer for offer in offers if offer.action.name == name]:
            await self.carry_out(min(named, key=lambda offer: bool(offer.obstacle)), *filter(None, [argument]))

    async def carry_out(self, offer: Offer, *arguments: str) -> None:
        if not arguments and (obstacle := offer.obstacle):
            self.clear_notifications()
            self.tell(obstacle)
        else:
            await self.guarded(getattr(offer.owner, offer.action.name), *arguments)
            self.show_footer()

    async def on_event(self, event: events.Event) -> None:
        """Actions run here, before the next key is read, so that fast typing is taken in order."""
        if isinstance(event, events.Key | events.Paste | events.MouseDown | events.AppFocus):
            self.take_focus()
            presence.stay(self.project)
        if isinstance(event, events.Key) and not event.is_forwarded:
            for_field = self.is_typing and (self.screen.is_modal or event.key not in ("escape", "tab"))
            if self.leaving_for:  # it was meant for there, and must set nothing off here
                if event.is_printable:
                    mailbox.type_ahead(self.project, self.leaving_for, event.character or "")
                return
            if not for_field and await self._take(event):
                return
        await super().on_event(event)

    async def _on_message(self, message: Message) -> None:
        await self.shielded(super()._on_message, message)

    async def shielded(self, handle: Callable[[Message], Awaitable[None]], message: Message) -> None:
        """An error in the handler of a widget's message becomes a toast. Textual would end the panel."""
        try:
            await handle(message)
        except Exception as error:
            if isinstance(message, events.Event):
                raise
            self.complain(self.explain(error))

    def take_focus(self) -> None:
        self._had_focus = self.app_focus = True

    def assume_blurred(self) -> None:
        self.app_focus = self._had_focus

    async def on_key(self, event: events.Key) -> None:
        """A key that a text field had no use for."""
        if self.is_typing and not event.is_printable and await self._take(event):
            event.prevent_default()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        self._last_focus = event.widget
        self.show_footer()

    async def _take(self, event: events.Key) -> bool:
        key = event.character if event.is_printable and event.key != "space" else event.key
        found: list[Offer] = []
        for owner in self.owners():
            found += [offer for offer in offers_of(owner) if key in offer.action.keys]
            if not found and owner is self.focus_holder and event.key in self._keys_of(owner):
                return False  # one of Textual's own widgets wants it
        if found:
            self.last_key = key or ""
            await self.carry_out(min(found, key=lambda offer: bool(offer.obstacle)))
        return bool(found)

    @staticmethod
    def _keys_of(owner: object) -> list[str]:
        return list(owner._bindings.key_to_bindings) if isinstance(owner, Widget) else []
