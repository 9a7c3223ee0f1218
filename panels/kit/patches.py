"""A task's change, for any panel that shows one."""

from contextlib import suppress

from factory.api.client import Client
from factory.errors import FactoryError
from factory.record.reader import Reader
from factory.views.change import TaskChange, change
from panels.kit.task_keys import task_path


def read_patch(record: Reader, task: str) -> str:
    """Takes R1/T2. From the engine if it runs: it holds the redactor, which would cost a panel 33 MiB to load."""
    with suppress(FactoryError):
        return Client(record.project).get(task_path(task, "change"), TaskChange).patch
    return change(record, task).patch
