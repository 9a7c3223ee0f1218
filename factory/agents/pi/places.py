"""Where one agent's sockets and start-up files live. Names are hashed, since a socket's path may have 104 bytes."""

import hashlib
from pathlib import Path

from factory.paths import Project


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:12]


class Places:
    def __init__(self, project: Project, name: str) -> None:
        key = digest(name)
        # In the environment of pi and of all that it starts, which is how strays are found.
        self.mark = f"FACTORY_AGENT_{project.id}_{key}"
        self.folder = project.runtime / "agents" / key
        self.name = self.folder / "name"
        self.launch = self.folder / "launch.json"
        self.handled = self.folder / "handled"
        # The agent may read this folder, and write the next.
        self.given = self.folder / "given"
        self.pi_config = self.folder / "pi"
        self.socket = self.given / "engine.sock"


def list_unclosed(project: Project) -> set[str]:
    """The agents that were started and never cleared away, alive or not."""
    return {file.read_text(encoding="utf-8") for file in project.runtime.glob("agents/*/name")}


def conversation_lock(project: Project, conversation: Path) -> Path:
    return project.runtime / "agents" / f"{digest(str(conversation.resolve()))}.lock"
