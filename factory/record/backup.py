"""Copies of the database, and the way back from a damaged one. Only the engine writes here."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import Literal

from factory.paths import Project, write_atomically

DAY = 24 * 60 * 60
KEPT = {"daily": 7, "migration": 3}
# Reading every page of a larger one would slow each start. That is left to the daily backup.
_CHECKED_AT_START = 32 << 20


def list_backups(project: Project, kind: str = "*") -> list[Path]:
    """Newest first."""
    return sorted((project.folder / "backups").glob(f"[0-9]*-{kind}.db"), reverse=True)


def seconds_until_due(project: Project) -> float:
    ages = [time.time() - file.stat().st_mtime for file in list_backups(project, "daily")[:1]]
    return DAY - ages[0] if ages and 0 <= ages[0] < DAY else 0.0


def back_up(project: Project, kind: Literal["daily", "migration"]) -> bool:
    """False if the database is damaged. Such a copy is not kept, so it never pushes out a good one."""
    folder = project.folder / "backups"
    folder.mkdir(mode=0o700, exist_ok=True)
    draft = folder / "draft"
    draft.unlink(missing_ok=True)
    draft.touch(0o600)
    try:
        with closing(_open(project.database)) as database, closing(_open(draft)) as copy:
            database.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")  # so that a backup is one file
        if find_damage(draft):
            return False
        draft.replace(folder / f"{_stamp()}-{kind}.db")
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        return False
    finally:
        draft.unlink(missing_ok=True)
    for old in list_backups(project, kind)[KEPT[kind] :]:
        old.unlink()
    return True


def is_damage(error: Exception) -> bool:
    """A full disk or a lock is not."""
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def find_damage(file: Path, thoroughly: bool = True) -> str:
    try:
        with closing(_open(file)) as database:
            if not database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                return "it is empty"
            found: str = database.execute("PRAGMA quick_check(1)").fetchone()[0] if thoroughly else "ok"
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        return str(error)
    return "" if found == "ok" else found.rpartition("\n")[2]


def suspect(project: Project) -> None:
    """Have the next engine read every page, whatever the size."""
    _suspicion(project).touch()


def mend(project: Project) -> None:
    """Set a damaged database aside, and put the newest good backup in its place. Safe to repeat after a crash."""
    database, backups = project.database, list_backups(project)
    if database.exists():
        damage = find_damage(database, database.stat().st_size < _CHECKED_AT_START or _suspicion(project).exists())
    else:
        damage = "it is missing"
    never_written = damage in ("it is missing", "it is empty") and not backups and not any(project.runs.glob("R*"))
    if damage and not never_written:
        good = next((file for file in backups if not find_damage(file)), None)
        aside = project.folder / f"damaged-{_stamp()}"
        report = f"The record was damaged ({damage})." + f" It is kept in .factory/{aside.name}/." * database.exists()
        if good:
            made = time.strftime("%Y-%m-%d %H:%M", time.localtime(good.stat().st_mtime))
            report += f" The backup of {made} is restored. Merged work stays merged."
        else:
            report += " There was no good backup, so a new record is begun. Merged work stays merged."
        report += " The files of every run are still in .factory/runs/."
        write_atomically(_report(project), report)
        write_atomically(unreconciled(project), report)
        # Its log goes first: SQLite would replay that into the restored file.
        for part in filter(Path.exists, (Path(f"{database}{suffix}") for suffix in ("-wal", "-shm", ""))):
            aside.mkdir(mode=0o700, exist_ok=True)
            part.rename(aside / part.name)
        if good:
            import shutil  # not at the top, as every command loads this module

            Path(shutil.copy(good, project.folder / "restoring")).replace(database)
    _suspicion(project).unlink(missing_ok=True)


def unreconciled(project: Project) -> Path:
    """Exists from a restore until the record has caught up with git."""
    return project.folder / "unreconciled"


def read_report(project: Project) -> str:
    """What was last restored, until the person has seen it."""
    return _report(project).read_text(errors="replace") if _report(project).is_file() else ""


def dismiss_report(project: Project) -> None:
    _report(project).unlink(missing_ok=True)


def _report(project: Project) -> Path:
    return project.folder / "restored.txt"


def _suspicion(project: Project) -> Path:
    return project.folder / "suspect"


def _open(file: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{file.as_uri()}?mode=rw", uri=True, isolation_level=None, timeout=30)


def _stamp() -> str:
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    return f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime(seconds))}.{nanoseconds // 1000:06}"
