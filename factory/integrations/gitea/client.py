"""Gitea's API. Every call looks before it writes, so repeating one after a crash makes no duplicate."""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence
from typing import Literal, Self
from urllib.parse import quote

from factory.integrations.gitea.transport import Json, Transport, read_message
from factory.integrations.gitea.values import (
    ForgeRefused,
    Issue,
    Merge,
    MergeResult,
    Pull,
    Remark,
    Repo,
)
from factory.model.verdict import Finding, Verdict

# Begins whatever we write. The author cannot tell us apart: the token is often the person's own.
MARK = "<!-- factory -->\n"
# Gitea digests a push in the background, and until then gives refusals that time cures.
PAUSES = (0.2, 0.3, 0.5, 1, 2, 4, 8)
_PASSING = re.compile("(?i)try again later|out of date|behind")  # refusals that time or a rebase cures
# Never `warning` or `skipped`, which satisfy a required check.
_STATES = {None: "pending", Verdict.PASS: "success", Verdict.FAIL: "failure", Verdict.REFUSE: "error"}


class Gitea:
    """Any call may raise ForgeDown or ForgeRefused. Text is sent as given: redact it first."""

    def __init__(self, url: str, token: str) -> None:
        self._api = Transport(url, token)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._api.close()

    async def read_user(self) -> str:
        """Whose the token is."""
        return str((await self._api.read("GET", "/user"))["login"])

    async def find_repo(self, repo: Repo) -> Repo | None:
        reply = await self._api.send("GET", _path(repo), allow=(404,))
        return None if reply.status_code == 404 else _read_repo(self._api.decode(reply))

    async def ensure_repo(self, name: str, owner: str = "", *, branch: str = "main", private: bool = True) -> Repo:
        """Find the repository, or create it empty. `owner` is the token's user unless it names an organisation."""
        if owner and (found := await self.find_repo(Repo(owner, name))):
            return found
        user = await self.read_user()
        repo = Repo(owner or user, name)
        path = "/user/repos" if repo.owner.lower() == user.lower() else f"/orgs/{quote(owner, safe='')}/repos"
        await self._api.send("POST", path, {"name": name, "private": private, "default_branch": branch}, allow=(409,))
        return _read_repo(await self._api.read("GET", _path(repo)))

    async def read_pull(self, repo: Repo, number: int) -> Pull:
        return _read_pull(await self._api.read("GET", _path(repo, "pulls", number)))

    async def ensure_pull(self, repo: Repo, *, branch: str, base: str, commit: str, title: str, body: str) -> Pull:
        """The branch's pull request, with this title and body.

        One that was closed is returned as it is, and so is one that merged `commit`. Work that follows a merge
        gets a new one.
        """
        text = {"title": title[:250], "body": body}
        async for _ in _tries():
            found = await self._find_pull(repo, branch, base)
            if found and (not found["merged"] or found["head"]["sha"] == commit):
                if found["state"] == "open" and any(found[key] != value for key, value in text.items()):
                    await self._api.send("PATCH", _path(repo, "pulls", found["number"]), text)
                return _read_pull(found)
            fields = {"head": branch, "base": base, **text}
            reply = await self._api.send("POST", _path(repo, "pulls"), fields, allow=(404, 409))
            if reply.is_success:
                return _read_pull(self._api.decode(reply))
        raise self._api.explain(reply)

    async def _find_pull(self, repo: Repo, branch: str, base: str) -> Json | None:
        """The open one, or else the latest."""
        reply = await self._api.send("GET", _path(repo, "pulls", base) + f"/{quote(branch)}", allow=(404,))
        if reply.status_code == 404:
            return None
        first: Json = self._api.decode(reply)
        if first["state"] == "open":
            return first
        # That look-up gives only the oldest. The list, which is slow, runs from the newest.
        latest = None
        async for pull in self._api.pages(_path(repo, "pulls"), state="all", base_branch=base):
            if pull["head"]["label"] == branch and pull["head"]["repo_id"] == pull["base"]["repo_id"]:
                if pull["state"] == "open":
                    return pull
                latest = latest or pull
            if pull["number"] <= first["number"]:
                break
        return latest or first

    async def set_pull_state(self, repo: Repo, number: int, state: Literal["open", "closed"]) -> Pull:
        """Close or reopen it. One that is merged stays so."""
        if (await self.read_pull(repo, number)).state not in (state, "merged"):
            await self._api.send("PATCH", _path(repo, "pulls", number), {"state": state})
        return await self.read_pull(repo, number)

    async def set_status(
        self, repo: Repo, commit: str, verdict: Verdict | None, description: str = "", context: str = "factory"
    ) -> None:
        """With no verdict, the status is pending."""
        state, description = _STATES[verdict], description[:250].strip()
        known = await self._api.read("GET", _path(repo, "commits", commit, "status"), limit=50)
        if not any(
            (status["context"], status["status"], status["description"]) == (context, state, description)
            for status in known["statuses"] or ()
        ):
            fields = {"context": context, "state": state, "description": description}
            await self._api.send("POST", _path(repo, "statuses", commit), fields)

    async def post_review(self, repo: Repo, number: int, commit: str, body: str, findings: Sequence[Finding]) -> None:
        """Once for each text, even across a rebase. A finding with no place goes in the body."""
        path = _path(repo, "pulls", number, "reviews")
        reviews = [review async for review in self._api.pages(path)]
        placed = [finding for finding in findings if finding.path and finding.line]
        loose = [f"- **{f.level}** {f.path} {f.text}" for f in findings if f not in placed]
        text = MARK + "\n".join([body, "", *loose]).strip()
        if any(review["body"] == text and review["state"] != "PENDING" for review in reviews):
            return
        for draft in (review for review in reviews if review["state"] == "PENDING"):
            comments = await self._api.read("GET", f"{path}/{draft['id']}/comments")
            if all(comment["body"].startswith(MARK) for comment in comments) and not draft["body"]:
                await self._api.send("DELETE", f"{path}/{draft['id']}")  # ours, cut off half-way
            elif draft["user"]["id"] == (await self._api.read("GET", "/user"))["id"]:
                raise ForgeRefused(
                    f"The token's user has an unfinished review on {repo}#{number}, which ours would publish. "
                    "Submit or delete it."
                )
        comments = [{"path": f.path, "new_position": f.line, "body": f"{MARK}**{f.level}** {f.text}"} for f in placed]
        await self._api.send(
            "POST", path, {"event": "COMMENT", "commit_id": commit, "body": text, "comments": comments}
        )

    async def merge(self, repo: Repo, number: int, commit: str) -> Merge:
        """Fast-forward the base to exactly `commit`, or say why not."""
        path = _path(repo, "pulls", number, "merge")
        async for _ in _tries():
            pull = await self.read_pull(repo, number)
            if pull.state == "merged" and pull.merge_commit == commit:
                return Merge(MergeResult.MERGED)
            if pull.state == "open":
                fields = {"Do": "fast-forward-only", "head_commit_id": commit}
                reply = await self._api.send("POST", path, fields, allow=(403, 405, 409, 422, 500))
                if reply.is_success and (await self.read_pull(repo, number)).merge_commit == commit:
                    return Merge(MergeResult.MERGED)
            # The history says what happened. Gitea's words do not: a conflict reads "try again later".
            if not await self._is_ahead(repo, commit, pull.base):
                await self._mark_merged(repo, number, commit)
                return Merge(MergeResult.MERGED)
            if pull.state != "open":
                return Merge(MergeResult.BLOCKED, f"Pull request {number} was {pull.state} by hand.")
            if await self._is_ahead(repo, pull.base, commit):
                return Merge(MergeResult.BASE_MOVED, f"{pull.base} has moved on the forge.")
            said = read_message(reply)
            if reply.status_code == 500:
                raise self._api.explain(reply)
            if not _PASSING.search(said):
                break
        if pull.head != commit:
            said = f"its branch is at {pull.head[:10]}, not at the checked commit {commit[:10]}"
        elif "merge style" in said:
            said = "the repository's settings must allow the merge style Fast-forward only"
        return Merge(MergeResult.BLOCKED, f"Gitea will not merge pull request {number}: {said}.")

    async def withholds_merge(self, repo: Repo, number: int) -> bool:
        """Whether its own rules, such as for approvals, stand in the way.

        Gitea has no dry run. It applies those rules before it compares the head, so a head that cannot exist is one.
        """
        fields = {"Do": "fast-forward-only", "head_commit_id": "0" * 40}
        reply = await self._api.send("POST", _path(repo, "pulls", number, "merge"), fields, allow=(403, 405, 409, 422))
        return not _PASSING.search(read_message(reply))

    async def _is_ahead(self, repo: Repo, ref: str, other: str) -> bool:
        """Whether `ref` holds a commit that `other` lacks."""
        path = _path(repo, "compare") + "/" + quote(f"{other}...{ref}")
        return bool((await self._api.read("GET", path, files="false", verification="false"))["total_commits"])

    async def _mark_merged(self, repo: Repo, number: int, commit: str) -> None:
        """The commit reached the base some other way, which leaves its pull request open."""
        fields = {"Do": "manually-merged", "MergeCommitID": commit}
        await self._api.send("POST", _path(repo, "pulls", number, "merge"), fields, allow=(403, 405, 409))
        await self.set_pull_state(repo, number, "closed")  # where the repository allows no manual merges

    async def read_remarks(self, repo: Repo, number: int, since: int = 0) -> list[Remark]:
        """What the repository's own people wrote after the remark with the id `since`. A passer-by directs nobody."""
        # In one piece. Comments on code are taken out of a page after it is cut, so an empty one need not be the last.
        events = await self._api.read("GET", _path(repo, "issues", number, "timeline")) or ()
        written = [(event["id"], event) for event in events if event["type"] == "comment"]
        published = {event["review_id"]: event["id"] for event in events if event["type"] == "review"}
        async for review in self._api.pages(_path(repo, "pulls", number, "reviews")):
            if review["state"] != "PENDING" and (at := published.get(review["id"])):
                comments = await self._api.read(
                    "GET", _path(repo, "pulls", number, "reviews", review["id"], "comments")
                )
                # Its comments were drafted before it was published, and replies to them come after.
                written += [(at, review), *((max(at, comment["id"]), comment) for comment in comments)]
        remarks = [
            Remark(
                id=order,
                author=(item["user"] or {}).get("login", ""),
                text=item["body"],
                path=item.get("path", ""),
                line=item.get("position") or item.get("original_position") or 0,
            )
            for order, item in sorted(written, key=lambda pair: pair[0])
            if order > since and item["body"].strip() and not item["body"].startswith(MARK)
        ]
        if not remarks:
            return []
        members = await self.read_members(repo)
        return [remark for remark in remarks if remark.author in members]

    async def read_members(self, repo: Repo) -> set[str]:
        """Those who may write to it, and the teams that its organisation has given its pull requests.

        Not the reviewers, who on some servers include anybody that watches. Nor each user's `permission`, which only
        an administrator may read, and which says "read" of a team that has its rights unit by unit.
        """
        return {user["login"] for user in await self._api.read("GET", _path(repo, "assignees"))}

    async def read_issues(self, repo: Repo) -> list[Issue]:
        """Every open issue, oldest first."""
        found = {i["number"]: i async for i in self._api.pages(_path(repo, "issues"), state="open", type="issues")}
        return [
            Issue(
                number=number,
                title=issue["title"],
                body=issue["body"],
                url=issue["html_url"],
                labels=tuple(label["name"] for label in issue["labels"] or ()),
                author=(issue["user"] or {}).get("login", ""),
            )
            for number, issue in sorted(found.items())
        ]

    async def close_issue(self, repo: Repo, number: int, note: str = "") -> None:
        path = _path(repo, "issues", number)
        if note and all(c["body"] != MARK + note for c in await self._api.read("GET", f"{path}/comments")):
            await self._api.send("POST", f"{path}/comments", {"body": MARK + note})
        if (await self._api.read("GET", path))["state"] != "closed":
            await self._api.send("PATCH", path, {"state": "closed"})


async def _tries() -> AsyncIterator[None]:
    for pause in (0, *PAUSES):
        await asyncio.sleep(pause)
        yield


def _path(repo: Repo, *parts: str | int) -> str:
    return "/repos/" + "/".join(quote(str(part), safe="") for part in (repo.owner, repo.name, *parts))


def _read_repo(data: Json) -> Repo:
    return Repo(data["owner"]["login"], data["name"])


def _read_pull(data: Json) -> Pull:
    return Pull(
        number=data["number"],
        url=data["html_url"],
        state="merged" if data["merged"] else data["state"],
        base=data["base"]["ref"],
        head=data["head"]["sha"],
        merge_commit=data["merge_commit_sha"] or "",
    )
