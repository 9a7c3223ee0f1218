"""git's lock files, which a killed git leaves behind."""

import re
import time
from contextlib import suppress
from pathlib import Path

_NAMED = re.compile(r"Unable to create '(.+?\.lock)': File exists")
_STALE_SECONDS = 10


def lock_named_in(message: str) -> Path | None:
    return Path(found[1]) if (found := _NAMED.search(message)) else None


def is_free(lock: Path, folder: Path) -> bool:
    """Whether the lock has gone. One that is old, and that no git at work in `folder` can own, is removed."""
    import psutil

    with suppress(FileNotFoundError):
        made = lock.stat().st_mtime
        if time.time() - made < _STALE_SECONDS:
            return False
        # `git commit` holds the lock for as long as the person's editor is open.
        for process in psutil.process_iter(["name", "cwd", "create_time"]):
            is_here = process.info["name"] == "git" and Path(process.info["cwd"] or "/").is_relative_to(folder)
            if is_here and process.info["create_time"] <= made + 2:
                return False
        lock.unlink()
    return True
