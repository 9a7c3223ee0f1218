"""The bodies of requests that steer tasks, answers and decision records."""

from typing import Annotated

from msgspec import Meta

from factory.api.requests import Name, Request, Text

HIGHEST_PRIORITY = 1_000_000


class Prioritise(Request, frozen=True, kw_only=True):
    priority: Annotated[int, Meta(ge=-HIGHEST_PRIORITY, le=HIGHEST_PRIORITY)]  # higher starts first


class RecordChoice(Request, frozen=True, kw_only=True):
    choice: Name  # in one line, or the id of a remembered answer
    why: Text = ""
