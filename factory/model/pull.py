"""A task's pull request, as the record knows it."""

from typing import Literal

from msgspec import Struct

PULL = "pull"  # facts by task: its latest pull request
UNFINISHED = "unfinished pull"  # facts by task: the forge still has to be watched or tidied for it


class TaskPull(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Stored before the first push, so that no crash can leave a branch unaccounted for."""

    branch: str
    title: str
    number: int = 0  # until it is opened
    url: str = ""
    state: Literal["open", "merged", "closed"] = "open"
    by_hand: bool = False  # a person merged or closed it

    base: str = ""  # the task's own commit that `commit` was made from
    commit: str = ""  # the tip of its branch
    onto: str = ""  # with `tree`, set once `commit` has passed on the main line's tip and may merge
    tree: str = ""
    shown: str = ""  # a digest of the status that the forge last took
    heard: int = 0  # the last remark that went to the worker
