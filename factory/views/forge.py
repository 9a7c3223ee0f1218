"""The project's forge and its pull requests. Nothing here asks the forge."""

from msgspec import Struct

from factory.model.pull import PULL, TaskPull
from factory.record.reader import Reader


class PullLine(Struct, frozen=True, kw_only=True):
    run: str
    task: str
    number: int
    url: str
    state: str  # open, merged or closed
    title: str
    by_hand: bool = False  # a person merged or closed it


class Connection(Struct, frozen=True, kw_only=True):
    name: str  # the forge's, in the user's config
    url: str  # the forge's
    repo: str  # owner/name


def pulls(record: Reader, run: str | None = None) -> list[PullLine]:
    """The latest pull request of each task of the run, in the plan's order."""
    if run is None and record.latest_run() is None:
        return []
    run = record.run(run).id
    query = (
        "SELECT json_array(tasks.id, json(facts.body)) FROM tasks "
        "JOIN facts ON kind = ? AND key = run || '/' || tasks.id WHERE run = ? ORDER BY position"
    )
    return [
        PullLine(run=run, task=task, number=p.number, url=p.url, state=p.state, title=p.title, by_hand=p.by_hand)
        for task, p in record.bodies(tuple[str, TaskPull], query, PULL, run)
        if p.number
    ]


def connection(record: Reader) -> Connection | None:
    """The configured forge that the project's origin is on."""
    from factory.integrations.gitea.origin import find_remote

    remote = find_remote(record.project.root)
    return Connection(name=remote.forge, url=remote.server, repo=str(remote.repo)) if remote else None
