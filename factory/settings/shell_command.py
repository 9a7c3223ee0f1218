"""A shell command that a person typed or pasted."""

import re

_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*+["]""", re.DOTALL)
_TYPESET = re.compile(r"(?<![^\s=])[“”‘’]|(?<!\S)[–—]\w")


def typesetting_fault(command: str) -> str | None:
    """What a word processor did to it. The shell would run it all the same, and a check might pass wrongly."""
    if found := _TYPESET.search(_QUOTED.sub("_", command)):
        return f"holds {found[0][0]}, which a shell takes for a letter. Type a straight quote or plain hyphens instead."
    return None
