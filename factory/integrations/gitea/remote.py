"""Git traffic with a forge. The token is in one git process's environment, and nowhere else."""

import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from msgspec import Struct

from factory.errors import FactoryError
from factory.git.command import git
from factory.integrations.gitea.values import MOVED, ForgeDown, ForgeRefused, Repo

_SCP_STYLE = re.compile(r"^((?:[^/@]+@)?[^/:]+):(?!//)/?")
_DOWN = re.compile(
    r"Failed to connect|Could not resolve|timed out|too slow|Empty reply|Connection (reset|refused)"
    r"|(error: |HTTP )(5\d\d|429)|hung up|early EOF|unexpected disconnect|\(stale info\)"
)
# Each commit is noted here before it is pushed, so that after any crash we know which tips are ours to replace.
_OFFERED = "refs/factory/offered"


class Remote(Struct, frozen=True):
    forge: str  # its name in the user's config
    server: str  # the forge's URL
    repo: Repo

    @property
    def url(self) -> str:
        return f"{self.server.rstrip('/')}/{quote(self.repo.owner, safe='')}/{quote(self.repo.name, safe='')}.git"


def match_remote(url: str, forges: Mapping[str, str]) -> Remote | None:
    """The repository that a git URL names on one of the forges, given as name: URL. SSH matches by host alone."""
    try:
        parts = urlsplit(_SCP_STYLE.sub(r"ssh://\1/", url.strip()))
        place = _locate(parts.geturl())
    except ValueError:
        return None
    *prefix, owner, name = ["", "", *unquote(parts.path).rstrip("/").removesuffix(".git").split("/")]
    if not all(re.fullmatch(r"[\w.-]+", word) and word.strip(".") for word in (owner, name)):
        return None
    for forge, server in forges.items():
        same_site = place == _locate(server) and "/".join(prefix).strip("/") == urlsplit(server).path.strip("/")
        same_host = parts.hostname == urlsplit(server).hostname and not any(prefix)
        if {"http": same_site, "https": same_site, "ssh": same_host}.get(parts.scheme):
            return Remote(forge, server, Repo(owner, name))
    return None


def _locate(url: str) -> tuple[str | None, int | None]:
    parts = urlsplit(url)
    return parts.hostname, None if parts.port in (80, 443) else parts.port


async def read_tip(folder: Path, remote: Remote, token: str, branch: str) -> str | None:
    """The commit that the branch has on the forge, or None if there is no such branch."""
    listed = await _talk(folder, remote, token, "ls-remote", remote.url, f"refs/heads/{branch}")
    return next((line.split()[0] for line in listed.split("\n") if line.endswith(f"\trefs/heads/{branch}")), None)


async def is_empty(folder: Path, remote: Remote, token: str) -> bool:
    return not await _talk(folder, remote, token, "ls-remote", "--heads", remote.url)


async def fetch(folder: Path, remote: Remote, token: str, branch: str) -> str | None:
    """Bring the branch's commits and return its tip, or None if there is no such branch. No local branch moves."""
    ref = f"refs/factory/forge/{branch}"
    options = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
    try:
        await _talk(folder, remote, token, "fetch", *options, remote.url, f"+refs/heads/{branch}:{ref}")
    except ForgeRefused:
        if await read_tip(folder, remote, token, branch) is None:
            return None
        raise
    return (await git(folder, "rev-parse", "--verify", ref)).strip()


async def push(folder: Path, remote: Remote, token: str, commit: str, branch: str, *, replace: bool = False) -> None:
    """Put the branch at `commit`. With `replace`, as after a rebase, our own push may be dropped, never another."""
    if not commit:
        raise ValueError("An empty commit would delete the branch.")
    options = ["--no-follow-tags", "--no-signed", "--recurse-submodules=no"]
    if replace:
        tip = await read_tip(folder, remote, token, branch)
        if tip in await _read_offered(folder, branch):
            options.append(f"--force-with-lease=refs/heads/{branch}:{tip}")
        await git(folder, "update-ref", f"{_OFFERED}/{branch}/{commit}", commit)
    await _talk(folder, remote, token, "push", *options, remote.url, f"{commit}:refs/heads/{branch}")


async def delete_branch(folder: Path, remote: Remote, token: str, branch: str) -> None:
    """Remove a branch that was pushed with `replace`, unless someone else has added to it."""
    offered = await _read_offered(folder, branch)
    if (tip := await read_tip(folder, remote, token, branch)) in offered:
        lease = f"--force-with-lease=refs/heads/{branch}:{tip}"
        await _talk(folder, remote, token, "push", lease, remote.url, f":refs/heads/{branch}")
    for ref in offered.values():
        await git(folder, "update-ref", "-d", ref)


async def _read_offered(folder: Path, branch: str) -> dict[str | None, str]:
    listed = await git(folder, "for-each-ref", "--format=%(objectname) %(refname)", f"{_OFFERED}/{branch}/*")
    return {line.split()[0]: line.split()[1] for line in listed.splitlines()}


async def _talk(folder: Path, remote: Remote, token: str, *arguments: str) -> str:
    header = f"http.{remote.url}.extraHeader"
    settings = [
        (header, ""),  # empties the list
        (header, f"Authorization: token {token.strip()}"),
        ("http.followRedirects", "false"),
        ("http.lowSpeedLimit", "1"),
        ("http.lowSpeedTime", "60"),
        # Each of these would run a program that inherits the token.
        ("core.hooksPath", "/dev/null"),
        ("core.fsmonitor", "false"),
        ("credential.helper", ""),
    ]
    env = {"GIT_CONFIG_COUNT": str(len(settings)), "GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "LC_ALL": "C"}
    for number, (key, value) in enumerate(settings):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    try:
        return await git(folder, *arguments, env=env)
    except FactoryError as error:
        said = " ".join(line.strip() for line in str(error).splitlines() if not line.startswith("hint:"))
        if _DOWN.search(said):
            raise ForgeDown(f"Gitea at {remote.server} cannot be reached: {said}") from None
        if re.search("could not read Username|Authentication failed", said):
            said = "it does not accept the token."
        elif re.search(r"returned error: 30\d", said):
            said = f"it redirects elsewhere. {MOVED}"
        elif re.search(r"\((fetch first|non-fast-forward)\)", said):
            said = "the branch there has commits that ours lacks, and they are never overwritten."
        raise ForgeRefused(f"Gitea at {remote.server} refused git on {remote.repo}: {said}") from None
