"""The one theme, light and dark, and the sign and tone of every state.

A tone is a name from `TONES`, or several with spaces between, such as "bad bold". In CSS, use Textual's variables:
$background, $surface, $panel, $foreground, $primary, $success, $warning, $error, and our own $muted and $faint.
"""

from functools import cache

from rich.style import Style
from textual.theme import Theme

from factory.paths import config_dir, write_atomically

DARK, LIGHT = "dark", "light"
TONES = {  # on dark, on light
    "text": ("#d5d9e2", "#252a34"),
    "muted": ("#8790a2", "#646c7c"),
    "faint": ("#454c5c", "#bfc4cf"),
    "accent": ("#7fadf2", "#1f5fbf"),
    "good": ("#8cc98f", "#22753a"),
    "warn": ("#e8bd72", "#946200"),
    "bad": ("#f0858c", "#c0303c"),
    "other": ("#bb9ff0", "#7447bd"),
    "on-ground": ("#15181e", "#fafaf8"),
    "on-surface": ("#1e222b", "#efefec"),
    "on-chosen": ("#262f48", "#dce7f8"),  # any greener, and a terminal of 256 colours makes it a glaring teal
    "on-added": ("#182a20", "#e3f4e4"),
    "on-removed": ("#301d22", "#fbe6e6"),
}
_STATES = {  # of tasks, runs, verdicts, findings and messages
    ("○", "muted"): "pending queued unread",
    ("◌", "muted"): "blocked",
    ("●", "accent"): "working running planning",
    ("◐", "other"): "checking",
    ("↑", "other"): "merging",
    ("◆", "warn"): "held waiting refuse unsure medium",
    ("?", "warn"): "asking",
    ("‖", "warn"): "paused",
    ("✗", "bad"): "failed fail critical high",
    ("✓", "good"): "merged finished pass delivered closed",
    ("–", "muted"): "dropped",
}
_MARKS = {state: sign for sign, states in _STATES.items() for state in states.split()}


def mark(state: str) -> tuple[str, str]:
    """A state's sign and tone, which is a span as it stands."""
    return _MARKS.get(state, ("·", "muted"))


def tone_of(state: str) -> str:
    return mark(state)[1]


def colour(tone: str, dark: bool) -> str:
    return TONES[tone][not dark]


@cache
def style(tone: str, dark: bool) -> Style:
    """A word that is no tone is Rich's, such as bold or italic."""
    words = (
        (f"on {colour(word, dark)}" if word.startswith("on-") else colour(word, dark)) if word in TONES else word
        for word in tone.split()
    )
    return Style.parse(" ".join(words))


def build_theme(name: str) -> Theme:
    shade = {tone: colour(tone, name == DARK) for tone in TONES}
    return Theme(
        name=name,
        dark=name == DARK,
        primary=shade["accent"],
        secondary=shade["other"],
        accent=shade["accent"],
        success=shade["good"],
        warning=shade["warn"],
        error=shade["bad"],
        foreground=shade["text"],
        background=shade["on-ground"],
        surface=shade["on-surface"],
        panel=shade["on-chosen"],
        variables={
            "muted": shade["muted"],
            "faint": shade["faint"],
            "scrollbar": shade["faint"],
            "scrollbar-hover": shade["muted"],
            "scrollbar-active": shade["accent"],
            **{f"scrollbar-background{state}": shade["on-ground"] for state in ("", "-hover", "-active")},
        },
    )


def remembered_theme() -> str:
    try:
        return LIGHT if (config_dir() / "theme").read_bytes().strip() == LIGHT.encode() else DARK
    except OSError:
        return DARK


def remember_theme(name: str) -> None:
    write_atomically(config_dir() / "theme", f"{name}\n")
