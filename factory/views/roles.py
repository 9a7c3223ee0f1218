"""Each role as its next task will get it, beside what its unfinished tasks started with."""

from msgspec import Struct, structs

from factory.errors import FactoryError
from factory.model.settings import Role
from factory.model.task import ENDED, Task
from factory.record.reader import Reader
from factory.settings.config import choose_model
from factory.settings.project import load_settings


class Active(Struct, frozen=True, kw_only=True):
    task: str  # as R1/T2
    role: Role


class RoleLine(Struct, frozen=True, kw_only=True):
    name: str
    written: Role
    next: Role  # with the provider and model spelt out
    trouble: str  # why it has no usable model
    active: list[Active]
    spent: float  # in the latest run


def roles(record: Reader) -> list[RoleLine]:
    """Every role: what its next task will get, and what its unfinished tasks started with."""
    settings, run = load_settings(record.project), record.latest_run()
    active: dict[str, list[Active]] = {}
    for task in record.bodies(Task, "SELECT body FROM tasks WHERE NOT cleared AND stage NOT IN (?, ?)", *ENDED):
        if task.role:
            active.setdefault(task.plan.role, []).append(Active(task=task.key, role=task.role))
    spent = dict(record.rows("SELECT role, total(dollars) FROM costs WHERE run = ? GROUP BY role", run and run.id))
    lines = []
    for name, written in settings.roles.items():
        role, trouble = settings.role(name), ""
        try:
            provider, model = choose_model(role)
            role = structs.replace(role, provider=provider.name, model=model)
        except FactoryError as error:
            trouble = str(error)
        lines.append(
            RoleLine(
                name=name,
                written=written,
                next=role,
                trouble=trouble,
                active=active.get(name, []),
                spent=spent.get(name, 0.0),
            )
        )
    return lines
