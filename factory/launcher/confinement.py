"""Confinement with bubblewrap, on wherever it works."""

import functools
import os
import subprocess
import sys
from collections.abc import Sequence

from factory.errors import FactoryError
from factory.launcher.reach import Reach
from factory.launcher.view import Access, build_view
from factory.paths import Project
from factory.programs.install import require

# No --new-session: pi needs its terminal, and the only terminal it can reach is its own pane.
_ISOLATION = ["--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--die-with-parent"]
_DEVICES = ["--dev", "/dev", "--proc", "/proc"]


def unavailable() -> str | None:
    """Why nothing can be confined on this machine, or None if it can."""
    if os.environ.get("FACTORY_CONFINEMENT", "").lower() == "off":
        return "Confinement is turned off by FACTORY_CONFINEMENT=off."
    return _probe()


@functools.cache
def _probe() -> str | None:
    if sys.platform != "linux":
        return "Confinement needs bubblewrap, which exists only for Linux."
    try:
        bwrap = require("bwrap")
        trial = [str(bwrap), *_ISOLATION, "--unshare-net", "--ro-bind", "/", "/", *_DEVICES, "/bin/sh", "-c", ":"]
        done = subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    except (FactoryError, OSError) as error:
        return f"Confinement needs bubblewrap. {error}"
    if done.returncode:
        return (
            f"bubblewrap cannot start here ({done.stderr.strip()}). It needs unprivileged user namespaces; "
            f"on Ubuntu 24.04 and later, an AppArmor profile must allow them for {bwrap}."
        )
    return None


def confine(project: Project, argv: Sequence[str], reach: Reach) -> list[str]:
    """The command that runs `argv` within `reach`."""
    view = build_view(project, argv, reach)
    command = [str(require("bwrap")), *_ISOLATION, *([] if reach.network else ["--unshare-net"])]
    sealed = []
    ways_in = {folder for place, rule in view.rules.items() if rule is not Access.HIDDEN for folder in place.parents}
    for place, access in sorted(view.rules.items()):  # a folder sorts before what it holds
        path = str(place)
        around = view.access_to(place.parent)
        if access is Access.HIDDEN and (around is Access.HIDDEN or (around is Access.SCRATCH and place not in ways_in)):
            continue  # not there in the first place
        if place in view.stand_ins:
            command += ["--ro-bind", str(view.stand_ins[place]), path]
        elif access is Access.READ:
            command += ["--ro-bind", path, path]
        elif access is Access.WRITE:
            command += ["--dev-bind" if place.is_relative_to("/dev") else "--bind", path, path]
        else:
            command += ["--tmpfs", path]
            if access is Access.HIDDEN:  # or a write there would seem to work
                sealed += ["--remount-ro", path]
        if place == place.parent:
            command += _DEVICES
    return [*command, *sealed, "--chdir", str(reach.folder.resolve()), "--", *argv]
