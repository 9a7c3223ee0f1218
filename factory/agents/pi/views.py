"""What a pane of the Workers page runs to show one slot."""

from pathlib import Path

from factory.paths import Project
from factory.programs.install import require


def slot_session(slot: int) -> str:
    return f"slot-{slot}"


def slot_text_file(project: Project, slot: int) -> Path:
    return project.runtime / f"{slot_session(slot)}.txt"


def view_command(project: Project, slot: int) -> list[str]:
    """It only attaches, so closing it harms no worker, and it comes back whenever the private tmux does."""
    script = Path(__file__).resolve().with_name("view.sh")
    places = [str(project.workers_socket), slot_session(slot), str(slot_text_file(project, slot))]
    return ["/bin/sh", str(script), str(require("tmux")), *places]
