"""Tells from a failed command's output whether confinement stopped it, and which setting would allow it."""

import os
import re
from pathlib import Path

from factory.launcher.reach import Reach
from factory.launcher.view import Access, build_view, list_git_dirs, list_own_places
from factory.paths import Project

_NO_NETWORK = re.compile(
    r"Network is unreachable|Could not resolve host|failure in name resolution|Name or service not known|dns error"
    r"|EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED|Connection refused|dial (tcp|udp)|Couldn't (connect|resolve)",
    re.I,
)
_DOCKER = re.compile(r"connect to the Docker (daemon|API)|docker\.sock|fetching server API version", re.I)
_READ_ONLY = re.compile(r"Read-only file system|EROFS", re.I)
_MISSING = re.compile(r"No such file|ENOENT|not found|does not exist|cannot open", re.I)
_PATH = re.compile(r"""['"`‘](/[^'"`’]+)['"`’]|(?<![\w.:/])(/[^\s'"`’:,)]+)""")
_UNSEEN = (Access.HIDDEN, Access.SCRATCH)
_MOST_LINES = 200


def explain_obstacle(project: Project, reach: Reach, output: str) -> str | None:
    """One sentence for a command that ran confined and failed, or None if nothing points at confinement."""
    if _DOCKER.search(output) and not any("docker" in path for path in reach.allow_paths):
        return 'Confinement hides Docker; allow_paths = ["/var/run/docker.sock"] would allow it.'
    if not reach.network and _NO_NETWORK.search(output):
        return "Confinement keeps it off the network; may_use_network = true would allow it."
    lines = [line[:1000] for line in output.splitlines() if _READ_ONLY.search(line) or _MISSING.search(line)]
    if not lines:
        return None
    view = build_view(project, [], reach)
    closed = [*list_own_places(project), *list_git_dirs(project, reach)]
    for line in lines[-_MOST_LINES:]:
        writing = bool(_READ_ONLY.search(line))
        # The last path on a line is the one it is about; the first may name the program.
        for quoted, bare in _PATH.findall(line)[-1:]:
            path = Path(os.path.realpath(quoted or bare))
            if not writing and not (os.access(path, os.F_OK) and view.access_to(path) in _UNSEEN):
                continue
            stopped = f"Confinement {'stopped a write to' if writing else 'hides'} {path}"
            if any(path.is_relative_to(place) for place in closed):
                return f"{stopped}, and no setting allows that."
            existing = next(place for place in (path, *path.parents) if os.access(place, os.F_OK))
            if existing == path or existing not in (Path.home(), *Path.home().parents):
                return f'{stopped}; allow_paths = ["{existing}"] would allow it.'
            # Never advise opening the whole home folder.
            return f"{stopped}; create {existing / path.relative_to(existing).parts[0]} and add it to allow_paths."
    if _READ_ONLY.search(output):
        return "Confinement stopped a write outside its folder; add that place to allow_paths to allow it."
    return None
