"""The conversation. What has been said is wrapped once, so a streaming reply costs only its own lines."""

from factory.model.message import FACTORY, Delivery, Message
from panels.kit.footer import hint
from panels.kit.lines import TextView
from panels.kit.rows import BLANK, Row, lay_out, paragraph
from panels.kit.story import message_rows
from panels.kit.text import clock

NAME = "CEO"
_ABOUT = "The CEO plans the work and knows how it stands. Nothing in a plan changes until you approve it."
_OPENINGS = ("What are you waiting for?", "Why did that task fail?", "Add a task to ", "Change the plan so that ")


class Conversation(TextView, can_focus=False):
    def __init__(self) -> None:
        super().__init__()
        self._at_end = True  # kept apart, since a taller box or a banner moves the end out of view
        self._said: list[Message] = []
        self._wrapped: dict[tuple[Message, int], list[Row]] = {}
        self._written = ("", "")  # the message that is being answered, and the reply so far

    def show(self, said: list[Message], has_earlier: bool, streaming: str) -> None:
        answering = next((message.id for message in said if message.delivery is Delivery.DELIVERED), "")
        # The stream ends a moment before the record has the reply, which must not blink out meanwhile.
        if streaming or not answering or answering != self._written[0]:
            self._written = (answering, streaming)
        reply = [Row([(NAME, "bold other")]), *paragraph(f"{self._written[1].rstrip()}▍")] if self._written[1] else []
        keys = [(message, self.room) for message in said]
        self._wrapped = {key: self._wrapped.get(key) or self._wrap(key[0]) for key in keys}
        blocks = [[Row(hint("e", "earlier messages", "show_earlier"))] if has_earlier else []]
        for (message, _), rows in self._wrapped.items():
            blocks += [rows, reply if message.id == answering else []]
        if not answering and not any(message.reply.strip() == streaming.strip() for message in said[-3:]):
            blocks.append(reply)  # it is planning, and nobody asked it anything
        grew_above = bool(self._said) and self._said[0] in said[1:]
        top, length, self._said = self.scroll_y, len(self.lines), said
        self.set_rows([row for block in blocks if block for row in (BLANK, *block)][1:] or _welcome())
        if grew_above:
            self.jump(top + len(self.lines) - length - self.size.height // 2)
        else:
            self._follow()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._at_end = new_value >= self.max_scroll_y

    def on_resize(self) -> None:
        self.call_after_refresh(self._follow)

    def _follow(self) -> None:
        if self._at_end:
            self.to_end()

    def copied_text(self) -> str:
        return "\n\n".join(text for message in self._said for text in (message.text, message.reply) if text)

    def _wrap(self, message: Message) -> list[Row]:
        rows = message_rows([message], NAME)
        if message.sender == FACTORY and message.reply:  # a report, which nobody asked for
            title = Row([(NAME, "bold other"), (f"  {clock(message.created)}", "muted")])
            rows = [title, *paragraph(message.text, "bold"), *paragraph(message.reply)]
        return [Row(line.left, line.right) for line in lay_out(rows, self.room)]


def _welcome() -> list[Row]:
    openings = [
        Row([("  › ", "muted"), (text.rstrip() + "…" * text.endswith(" "), "accent", f"start_typing:{text}")])
        for text in _OPENINGS
    ]
    return [*paragraph(_ABOUT, "muted"), BLANK, *paragraph("Type below, such as:", "muted"), *openings]
