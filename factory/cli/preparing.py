"""What a command sees to before it starts work."""

import sys

import click

from factory.api.client import Client
from factory.cli.output import plain, progress
from factory.errors import BadInput
from factory.paths import Project


def get_ready(client: Client) -> None:
    """Install what a run needs, and give a running engine this shell's PATH and keys."""
    from factory.programs.install import require

    for name in ("git", "tmux", "node", "pi", "rg"):
        require(name, progress)
    if client.is_running():
        client.share_environment()


def offer_repository(project: Project) -> None:
    """Returns once the folder has a repository."""
    if project.has_repository:
        return
    from factory.projects import adoption

    adoption.refuse_home(project)
    lack = f"{project.root} is not a git repository."
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise BadInput(f"{lack} Run `factory init` to start one; it leaves out secrets and ignored files.")
    if not click.confirm(plain(f"{lack} Start one, leaving out secrets and ignored files?"), default=True, err=True):
        raise BadInput("Work needs a git repository. Nothing was changed.")
    progress("\n".join(adoption.start_repository(project).describe()))
