"""Code and Markdown as rows, in the theme's own tones."""

from typing import ClassVar

from pygments.lexers import get_lexer_for_filename
from pygments.token import Token
from pygments.util import ClassNotFound
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, TableElement
from rich.syntax import ANSISyntaxTheme, Syntax
from rich.table import Table
from rich.theme import Theme

from panels.kit.rows import Row, Span, rendered
from panels.kit.theme import style

MOST_STYLED = 100_000  # characters; more would take seconds to colour
_TOKENS = {
    Token.Comment: "muted italic",
    Token.Keyword: "other",
    Token.Operator.Word: "other",
    Token.String: "good",
    Token.Number: "warn",
    Token.Name.Function: "accent",
    Token.Name.Class: "accent bold",
    Token.Name.Tag: "accent",
    Token.Name.Attribute: "accent",
    Token.Name.Decorator: "warn",
    Token.Name.Builtin: "accent",
    Token.Generic.Heading: "accent bold",
    Token.Generic.Subheading: "accent",
    Token.Generic.Inserted: "good",
    Token.Generic.Deleted: "bad",
}
_MARKDOWN = {
    "h1": "accent bold underline",
    "h2": "accent bold",
    **dict.fromkeys(("h3", "h4", "h5", "h6", "table.header"), "bold"),
    **dict.fromkeys(("item.bullet", "item.number", "list", "link", "link_url"), "accent"),
    **dict.fromkeys(("hr", "table.border"), "faint"),
    "code": "warn",
    "block_quote": "muted italic",
}


def code_rows(name: str, text: str) -> list[Row]:
    lines = _coloured(name, text.removesuffix("\n"))
    digits = len(str(len(lines)))
    return [
        Row([(f"{n:>{digits}}  ", "faint"), *line], wrap=True, indent=digits + 2) for n, line in enumerate(lines, 1)
    ]


def markdown_rows(text: str, width: int, dark: bool) -> list[Row]:
    return rendered(_Document(text, dark), min(width, 110))


def _coloured(name: str, text: str) -> list[list[Span]]:
    text = text.expandtabs(4)
    try:
        lexer = get_lexer_for_filename(name, stripnl=False, ensurenl=False) if len(text) <= MOST_STYLED else None
    except ClassNotFound:
        lexer = None
    if lexer is None:
        return [[line] for line in text.split("\n")]
    lines: list[list[Span]] = [[]]
    for token, value in lexer.get_tokens(text):
        while token and token not in _TOKENS:
            token = token.parent
        first, *rest = ((part, _TOKENS.get(token, "")) for part in value.split("\n"))
        lines[-1].append(first)
        lines += [[span] for span in rest]
    return lines


class _Heading(Heading):
    LEVEL_ALIGN: ClassVar[dict[str, JustifyMethod]] = {}


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Syntax(str(self.text).rstrip(), self.lexer_name, theme=self.theme, word_wrap=True, padding=(0, 2))


class _Table(TableElement):
    """One too wide for the viewer becomes a block for each row, so that no cell is cut."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        names = [cell.content for cell in self.header.row.cells] if self.header and self.header.row else []
        rows = [[cell.content for cell in row.cells] for row in self.body.rows] if self.body else []
        longest_words = (
            max((len(word) for cell in column for word in cell.plain.split()), default=0)
            for column in zip(names, *rows, strict=False)
        )
        if sum(longest + 2 for longest in longest_words) + 2 <= options.max_width:
            for table in super().__rich_console__(console, options):
                for column in table.columns if isinstance(table, Table) else ():
                    column.overflow = "fold"
                yield table
            return
        blocks = Table.grid(padding=(0, 2))
        blocks.add_column(style="markdown.table.header", overflow="fold")
        blocks.add_column(overflow="fold")
        for row in rows:
            for name, cell in zip(names, row, strict=False):
                blocks.add_row(name, cell)
            blocks.add_row()
        yield blocks


class _Document(Markdown):
    elements = Markdown.elements | {"heading_open": _Heading, "fence": _Code, "code_block": _Code, "table_open": _Table}

    def __init__(self, text: str, dark: bool) -> None:
        tones = ANSISyntaxTheme({token: style(tone, dark) for token, tone in _TOKENS.items()})
        super().__init__(text, code_theme=tones, hyperlinks=False)  # type: ignore[arg-type]
        for token in (child for block in self.parsed for child in block.children or () if child.type == "image"):
            token.type, token.tag, token.children = "text", "", None  # Rich would move it out of its sentence
            token.content = f"[image: {token.content or token.attrs['src']}]"
        self._theme = Theme({f"markdown.{name}": style(tone, dark) for name, tone in _MARKDOWN.items()})

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        with console.use_theme(self._theme):
            yield from super().__rich_console__(console, options)
