"""Tells a value that could be a secret from a name, a reference or a sample."""

import re

PASSWORD_NAMES = "pass(?:word|wd|phrase)|_pass|_pwd|;pwd"
SECRET_NAMES = (
    f"{PASSWORD_NAMES}|secret|token|credentials?|_auth"
    "|(?:api|access|secret|private|signing|encryption|master|account|app)[_-]?key(?:_base)?"
)
SECRET_NAME = re.compile(f"(?i)(?:{SECRET_NAMES}|authorization)$")

_COMMON = re.compile(r"[A-Z]?[a-z]{1,11}|[A-Z]{1,11}|\d{1,7}")
_STOCK = re.compile(r"(?i)(sk-)?(not?[-_ ](needed|used|key.*)|lm-studio|change[-_]?me|x+|\*+|your[-_ ][a-z_ -]+|<.*>)")
_SAMPLE = re.compile(
    r"(?i)example|sample|dummy|fake|mock|test|your|change.?(?:me|this|it)|placeholder|redacted|xxxx|\*\*\*|\.\.\."
    r"|12345|abcdef|00000|aaaaa|deadbeef|foobar"
)
_GENERIC = re.compile(
    r"(?i)pass|pa[s$5]{2}w|secret|token|admin|root|user|guest|postgres|mysql|maria|mongo|redis|rabbit|minio|elastic"
    r"|local|default|unset|undefined|none|null|true|false|required|optional|string|value|demo|foo|abc123|^dev|here$"
)
_REFERENCE = re.compile(r"^[$%<{\[(/~@*&!#.-]|[$%#][{(]|\{\w*\}|\{\{|%s|\w[(\[]|://|^[A-Z_]+$|^\w+(\.[A-Za-z_]\w*)+$")
_RUNS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_WORD = re.compile(r"(?i)(?!.*[^aeiouy]{4})(?=.*[aeiouy])[a-z]{4,}")
_NAME = re.compile(r"([a-z]+|[A-Z]+|[A-Z][a-z]+)?\d*")
_HEX = re.compile(r"(?i)(?=.*[a-f])(?=.*\d)[0-9a-f-]{20,}")


def is_distinctive(value: str) -> bool:
    """Whether a value can be removed wherever it occurs without mangling prose."""
    return len(value) >= 6 and not _COMMON.fullmatch(value) and not _STOCK.fullmatch(value)


def is_sample(value: str) -> bool:
    # A random key spells a short word now and then, so words must be in an ordinary case and a fair share of it.
    words = [word for word in _SAMPLE.findall(value) if word[1:] in (word[1:].lower(), word.upper()[1:])]
    return sum(map(len, words)) * 12 > min(len(value), 72)


def looks_random(value: str) -> bool:
    """As if a machine made it: few of its characters are in anything like a word."""
    value = value[:256]
    if len(value) < 12 or len(set(value)) < 8 or is_sample(value):
        return False
    if _HEX.fullmatch(value):
        return True
    runs = _RUNS.findall(value)
    if len(runs) < 5 or all(_NAME.fullmatch(part) for part in re.split(r"[\W_]+", value)):
        return False
    wordy = sum(len(run) for run in runs if _WORD.fullmatch(run))
    return wordy < sum(map(len, runs)) * (0.6 if any(map(str.isdigit, runs)) else 0.45)


def is_reference(value: str) -> bool:
    """A variable, template, path or call, which only says where the secret is."""
    return bool(_REFERENCE.search(value[:256]))


def could_be_password(value: str) -> bool:
    """Where a password is expected, anything but a reference or one of the stock ones."""
    return len(value) >= 6 and not (is_reference(value) or _SAMPLE.search(value) or _GENERIC.search(value))
