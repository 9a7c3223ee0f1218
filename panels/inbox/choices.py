"""How each kind of decision is worded, and the keys of its options."""

from typing import NamedTuple

from factory.model.decision import Decision, Kind

# Small letters and digits are the global keys' and the task keys'. G and N move in a list and a diff.
LETTERS = "ABCDEFHIJKLM"
_OPTIONS = {"a": "approve accept ok", "r": "retry continue start", "e": "check", "x": "reject drop"}
_KEYS = {option: key for key, options in _OPTIONS.items() for option in options.split()}
_LOOKS = {  # the state whose sign it takes, and what to say first where its own text does not
    Kind.FAILED: ("failed", ""),
    Kind.RECHECK: ("failed", ""),
    Kind.QUESTION: ("asking", "asks: "),
    Kind.INTERRUPTED: ("paused", ""),
    Kind.PROVIDER: ("failed", "provider: "),
    Kind.UNPLANNED: ("failed", "no plan: "),
}


class Choice(NamedTuple):
    key: str
    label: str
    option: str  # empty for an answer in the person's own words
    prompt: str = ""  # what the dialog says, if it asks for a note first
    needs_text: bool = False


def wording(decision: Decision) -> tuple[str, str]:
    return _LOOKS.get(decision.kind, ("held", ""))


def choices(decision: Decision) -> list[Choice]:
    letters = iter(LETTERS)
    if decision.kind is Kind.QUESTION:
        offered = [Choice(next(letters, ""), option, option) for option in decision.options]
        return [*offered, Choice("enter", "Type an answer…", "", decision.text, needs_text=True)]
    found = []
    for option in decision.options:
        key = _KEYS.get(option) or next(letters, "")
        found.append(Choice(key, option, option, _consequence(decision, option)))
        if key == "r" and decision.kind not in (Kind.PROVIDER, Kind.BUDGET):
            about = f"The {'worker' if decision.task else 'CEO'} gets your note."
            found.append(Choice("R", f"{option} with a note", option, about, needs_text=True))
        elif key == "a" and decision.kind is Kind.PLAN:
            found.append(Choice("A", "approve with a note", option, "Every worker gets your note.", needs_text=True))
    return found


def _consequence(decision: Decision, option: str) -> str:
    """Only for what is hard to undo."""
    match option, decision.task:
        case "reject", None:
            return "With a note, the CEO plans again. Without one, this plan is dropped."
        case "reject", _:
            return "With a note, it goes back to its worker. Without one, the task is dropped."
        case "drop", None:
            unplanned = decision.kind is Kind.UNPLANNED
            return "The CEO stops planning this." if unplanned else "Every task that has not merged is dropped."
        case "drop", _:
            return "Its work will not merge. Its patch stays in the run's files."
    return ""
