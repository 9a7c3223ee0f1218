"""When a worker's provider fails, its role's fallback models are tried before the person is asked."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from factory.errors import BadInput
from factory.model.message import Message
from factory.model.settings import Role
from factory.model.task import Stage, Task
from factory.policy import work
from factory.settings.config import choose_alternative

if TYPE_CHECKING:
    from factory.engine.core import Engine

_SAID = "SELECT body FROM messages WHERE recipient = ? AND number >= ? ORDER BY number"


def provider_failed(engine: "Engine", task: Task, error: str) -> None:
    # A talk with a finished task is worth nothing without its own conversation.
    if task.stage is Stage.WORKING and not task.aside and (role := _next_role(engine, task)):
        messages = engine.record.bodies(Message, _SAID, task.key, int(task.opening[1:] or 0))
        said = [message for message in messages if message.status == "delivered"]
        said.sort(key=lambda message: not message.text.startswith(f"Your task is {task.id}:"))
        if said:
            engine.apply(work.fell_back, task.key, role, said, error)
            return
    engine.apply(work.provider_failed, task.key, error)


def _next_role(engine: "Engine", task: Task) -> Role | None:
    """Those that are left get their providers spelt out, as a bare name means the provider that the role began with."""
    assert task.role
    usable: dict[tuple[str, str], None] = {}
    for entry in task.role.fallback_models:
        try:
            provider, model = choose_alternative(task.role, entry.strip())
            usable[provider.name, model] = None
        except BadInput as error:
            engine.log(task, "task.no_fallback", f"{entry} cannot be used: {error}")
    usable.pop((task.role.provider, task.role.model), None)
    if not usable:
        return None
    (name, model), *rest = usable
    return replace(task.role, provider=name, model=model, fallback_models=tuple(map("/".join, rest)))
