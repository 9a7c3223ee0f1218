"""Commands and addresses that hold a secret. The record has them redacted, and the engine needs them as they were.

They are kept on this machine, beside the keys, where no confined process can look.
"""

import hashlib
from pathlib import Path
from typing import Any

from factory import paths

# Fields of a run or a task that the engine runs, opens or calls.
NEEDED_BACK = frozenset(
    {"check", "setup", "command", "args", "callback_url", "files"}
    | {"allow_paths", "skills", "context_files", "reviews_paths", "fallback_models", "cheaper_models"}
)


def keep(redacted: str, original: str) -> None:
    if not _file(redacted).exists():
        paths.write_atomically(_file(redacted), original, 0o600)


def restore(value: Any, field: str = "") -> Any:
    if isinstance(value, dict):
        return {name: restore(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [restore(item, field) for item in value]
    if field in NEEDED_BACK and isinstance(value, str) and _file(value).exists():
        return _file(value).read_bytes().decode()
    return value


def _file(redacted: str) -> Path:
    return paths.config_dir() / "originals" / hashlib.sha256(redacted.encode()).hexdigest()
