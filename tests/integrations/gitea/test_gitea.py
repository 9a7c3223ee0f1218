"""The client and the git traffic together, against one real server."""

import asyncio
import os
import shutil

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Listener

from factory.integrations.gitea import client, transport
from factory.integrations.gitea.client import Gitea
from factory.integrations.gitea.remote import Remote, delete_branch, fetch, push, read_tip
from factory.integrations.gitea.values import ForgeDown, ForgeRefused, MergeResult, Repo, is_signed
from factory.model.verdict import Finding, Verdict
from tests.integrations.gitea_server import GiteaServer
from tests.verification.changes import commit, run_git

BRANCH = "factory/R1/T1"


@pytest.fixture(scope="module")
def server():
    with GiteaServer() as server:
        server.tokens = {name: server.add_user(name) for name in ("owner", "colleague", "stranger")}
        yield server


class Scene:
    """A repository on the forge whose main is pushed."""

    def __init__(self, server, gitea, repo, root):
        self.server, self.gitea, self.repo, self.root = server, gitea, repo, root
        self.git = (root, Remote("home", server.url, repo), server.tokens["owner"])
        self.start = run_git(root, "rev-parse", "HEAD")

    def api(self, method, path, body=None, user="owner"):
        return self.server.api(method, f"/repos/{self.repo}{path}", body, self.server.tokens[user])

    def commit(self, parent, files):
        run_git(self.root, "checkout", "-q", "--detach", parent)
        return commit(self.root, files)

    async def offer(self, parent, files, body="Body"):
        sha = self.commit(parent, files)
        await push(*self.git, sha, BRANCH, replace=True)
        return sha, await self.ensure_pull(sha, body)

    async def ensure_pull(self, sha, body="Body"):
        return await self.gitea.ensure_pull(self.repo, branch=BRANCH, base="main", commit=sha, title="T1", body=body)


@pytest.fixture
async def gitea(server):
    async with Gitea(server.url + "/", server.tokens["owner"] + "\n") as gitea:
        yield gitea


@pytest.fixture
async def scene(server, gitea, project):
    scene = Scene(server, gitea, await gitea.ensure_repo(os.urandom(4).hex()), project.root)
    await push(*scene.git, scene.start, "main")
    return scene


async def test_every_step_done_twice_lands_the_checked_commit_once_on_a_protected_main(scene, gitea, server):
    repo = scene.repo
    assert await gitea.ensure_repo(repo.name) == await gitea.ensure_repo(repo.name, "OWNER") == repo
    server.protect(repo)
    sha, pull = await scene.offer(scene.start, {"a.py": "a\nb\n"})
    with pytest.raises(ForgeRefused, match="protected"):
        await push(*scene.git, sha, "main")
    await gitea.set_status(repo, sha, Verdict.REFUSE, "The check could not run")
    blocked = await gitea.merge(repo, pull.number, sha)
    assert blocked.result is MergeResult.BLOCKED and "status checks" in blocked.reason

    findings = [Finding(text="Placed", level="low", path="a.py", line=2), Finding(text="Loose", level="medium")]
    for _ in range(2):
        await push(*scene.git, sha, BRANCH, replace=True)
        assert (await scene.ensure_pull(sha, "New body")).number == pull.number
        await gitea.set_status(repo, sha, Verdict.PASS, "Checked")
        await gitea.post_review(repo, pull.number, sha, "Reviewed", findings)
        assert (await gitea.merge(repo, pull.number, sha)).result is MergeResult.MERGED
        await delete_branch(*scene.git, BRANCH)

    assert await fetch(*scene.git, "main") == sha
    assert await fetch(*scene.git, BRANCH) is None
    assert [(p["body"], p["merged"]) for p in scene.api("GET", "/pulls?state=all")] == [("New body", True)]
    assert sorted(status["status"] for status in scene.api("GET", f"/statuses/{sha}")) == ["error", "success"]
    (review,) = scene.api("GET", f"/pulls/{pull.number}/reviews")
    (comment,) = scene.api("GET", f"/pulls/{pull.number}/reviews/{review['id']}/comments")
    assert "Loose" in review["body"] and (comment["path"], comment["position"]) == ("a.py", 2)

    later, second = await scene.offer(sha, {"b.py": "b\n"})
    assert (second.number, second.state) == (pull.number + 1, "open")
    assert (await scene.ensure_pull(later)).number == second.number


@pytest.mark.parametrize(("theirs", "protected"), [("other.py", False), ("other.py", True), ("a.py", False)])
async def test_a_push_to_main_by_someone_else_asks_for_a_rebase(scene, gitea, server, theirs, protected):
    sha, pull = await scene.offer(scene.start, {"a.py": "ours\n"})
    moved = scene.commit(scene.start, {theirs: "theirs\n"})
    await push(*scene.git, moved, "main")
    if protected:
        server.protect(scene.repo, contexts=())
    assert (await gitea.merge(scene.repo, pull.number, sha)).result is MergeResult.BASE_MOVED
    if not protected:
        return
    rebased, same = await scene.offer(await fetch(*scene.git, "main"), {"a.py": "ours\n"})
    assert (await gitea.merge(scene.repo, same.number, rebased)).result is MergeResult.MERGED
    assert (same.number, await read_tip(*scene.git, "main")) == (pull.number, rebased)


async def test_someone_elses_commit_on_the_branch_is_neither_merged_nor_lost(scene, gitea, monkeypatch):
    sha, pull = await scene.offer(scene.start, {"a.py": "a\n"})
    monkeypatch.setattr(client, "PAUSES", ())  # not before: Gitea takes a moment to see a new branch
    theirs = scene.commit(sha, {"a.py": "unchecked\n"})
    await push(*scene.git, theirs, BRANCH)
    assert (await gitea.merge(scene.repo, pull.number, sha)).result is MergeResult.BLOCKED
    with pytest.raises(ForgeRefused, match="never overwritten"):
        await scene.offer(scene.start, {"a.py": "rebased\n"})
    await delete_branch(*scene.git, BRANCH)
    assert [await read_tip(*scene.git, name) for name in ("main", BRANCH)] == [scene.start, theirs]


async def test_closing_or_merging_by_hand_is_noticed(scene, gitea):
    sha, pull = await scene.offer(scene.start, {"a.py": "a\n"})
    scene.api("PATCH", f"/pulls/{pull.number}", {"state": "closed"})
    assert (await scene.ensure_pull(sha)).state == "closed"
    assert "closed by hand" in (await gitea.merge(scene.repo, pull.number, sha)).reason
    assert (await gitea.set_pull_state(scene.repo, pull.number, "open")).state == "open"
    while True:
        try:
            scene.api("POST", f"/pulls/{pull.number}/merge", {"Do": "squash"})
            break
        except AssertionError as refusal:
            assert "try again later" in str(refusal)
            await asyncio.sleep(0.1)
    merged = await gitea.read_pull(scene.repo, pull.number)
    assert merged.state == "merged" and merged.merge_commit == await read_tip(*scene.git, "main") != sha
    assert "merged by hand" in (await gitea.merge(scene.repo, pull.number, sha)).reason


async def test_a_commit_pushed_straight_to_main_counts_as_merged(scene, gitea):
    sha, pull = await scene.offer(scene.start, {"a.py": "a\n"})
    await push(*scene.git, sha, "main")
    assert (await gitea.merge(scene.repo, pull.number, sha)).result is MergeResult.MERGED
    assert (await gitea.read_pull(scene.repo, pull.number)).state != "open"
    assert await read_tip(*scene.git, "main") == sha


async def test_members_remarks_arrive_once_in_the_order_of_publishing(scene, gitea, server):
    scene.api("PATCH", "", {"private": False})
    server.add_collaborator(scene.repo, "colleague")
    sha, pull = await scene.offer(scene.start, {"a.py": "a\nb\n"})
    reviews, comments = f"/pulls/{pull.number}/reviews", f"/issues/{pull.number}/comments"
    await gitea.post_review(scene.repo, pull.number, sha, "Ours", [Finding(text="x", level="low", path="a.py", line=1)])
    note = {"path": "a.py", "new_position": 2, "body": "Rename b"}
    draft = scene.api("POST", reviews, {"event": "PENDING", "body": "Draft", "comments": [note]}, "colleague")
    scene.api("POST", comments, {"body": "From a passer-by"}, "stranger")
    scene.api("POST", comments, {"body": "From the token's own user"})
    (first,) = await gitea.read_remarks(scene.repo, pull.number)
    assert (first.author, first.text) == ("owner", "From the token's own user")

    scene.api("POST", f"{reviews}/{draft['id']}", {"event": "REQUEST_CHANGES", "body": "Nearly"}, "colleague")
    later = await gitea.read_remarks(scene.repo, pull.number, first.id)
    assert [(r.text, r.path, r.line) for r in later] == [("Nearly", "", 0), ("Rename b", "a.py", 2)]
    assert await gitea.read_remarks(scene.repo, pull.number, later[-1].id) == []


async def test_a_remark_is_heard_after_pages_of_comments_on_code(scene, gitea, monkeypatch):
    monkeypatch.setattr(transport, "PAGE_SIZE", 2)
    sha, pull = await scene.offer(scene.start, {"a.py": "a\n" * 4})
    findings = [Finding(text="x", level="low", path="a.py", line=line + 1) for line in range(4)]
    await gitea.post_review(scene.repo, pull.number, sha, "Ours", findings)
    scene.api("POST", f"/issues/{pull.number}/comments", {"body": "Hold on"})
    assert [remark.text for remark in await gitea.read_remarks(scene.repo, pull.number)] == ["Hold on"]


async def test_a_barred_merge_style_and_a_renamed_repository_say_what_to_do(scene, gitea):
    sha, pull = await scene.offer(scene.start, {"a.py": "a\n"})
    scene.api("PATCH", "", {"has_pull_requests": True, "allow_fast_forward_only_merge": False})
    assert "must allow the merge style" in (await gitea.merge(scene.repo, pull.number, sha)).reason
    assert await gitea.withholds_merge(scene.repo, pull.number)
    scene.api("PATCH", "", {"has_pull_requests": True, "allow_fast_forward_only_merge": True})
    assert not await gitea.withholds_merge(scene.repo, pull.number)
    assert await read_tip(*scene.git, "main") == scene.start, "asking merges nothing"

    scene.api("PATCH", "", {"name": f"{scene.repo.name}-renamed"})
    for call in (gitea.read_pull(scene.repo, pull.number), fetch(*scene.git, "main")):
        with pytest.raises(ForgeRefused, match="git remote set-url"):
            await call


async def test_members_are_those_who_may_write_and_not_readers_or_watchers(scene, gitea, server):
    scene.api("PATCH", "", {"private": False})
    server.add_collaborator(scene.repo, "colleague", "read")
    scene.api("PUT", "/subscription", user="stranger")
    assert await gitea.read_members(scene.repo) == {"owner"}
    server.add_collaborator(scene.repo, "colleague", "write")
    async with Gitea(server.url, server.tokens["colleague"]) as no_administrator:
        assert await no_administrator.read_members(scene.repo) == {"owner", "colleague"}

    server.api("POST", "/orgs", {"username": "firm"})
    server.api("POST", "/orgs/firm/repos", {"name": "shared"})
    units = dict.fromkeys(("repo.code", "repo.issues", "repo.pulls"), "write")
    fields = {"name": "writers", "permission": "write", "units_map": units, "includes_all_repositories": True}
    server.api("PUT", f"/teams/{server.api('POST', '/orgs/firm/teams', fields)['id']}/members/colleague")
    assert server.tokens.keys() & await gitea.read_members(Repo("firm", "shared")) == {"colleague"}


async def test_our_review_never_publishes_the_persons_draft(scene, gitea):
    sha, pull = await scene.offer(scene.start, {"a.py": "a\n"})
    note = {"path": "a.py", "new_position": 1, "body": "Half a thought"}
    scene.api("POST", f"/pulls/{pull.number}/reviews", {"event": "PENDING", "body": "Draft", "comments": [note]})
    with pytest.raises(ForgeRefused, match="unfinished review"):
        await gitea.post_review(scene.repo, pull.number, sha, "Ours", [])


async def test_issues_are_read_past_the_first_page_and_closed_once(scene, gitea):
    for number in range(1, 53):
        scene.api("POST", "/issues", {"title": f"Issue {number}"})
    await scene.offer(scene.start, {"a.py": "a\n"})
    for _ in range(2):
        await gitea.close_issue(scene.repo, 1, "Merged")
    assert [issue.title for issue in await gitea.read_issues(scene.repo)] == [f"Issue {n}" for n in range(2, 53)]
    assert len(scene.api("GET", "/issues/1/comments")) == 1


async def test_a_real_webhook_is_recognised_by_its_signature(scene):
    deliveries = asyncio.Queue()

    async def receive(request):
        deliveries.put_nowait((await request.read(), request.headers["X-Gitea-Signature"]))
        return web.Response()

    app = web.Application()
    app.router.add_post("/", receive)
    async with Listener(app) as listener:
        config = {"url": str(listener.make_url("/")), "content_type": "json", "secret": "made-up"}
        scene.api("POST", "/hooks", {"type": "gitea", "active": True, "events": ["issues"], "config": config})
        scene.api("POST", "/issues", {"title": "Ring"})
        body, signature = await deliveries.get()
    assert is_signed(body, signature, "made-up")
    assert not any(
        [is_signed(body + b" ", signature, "made-up"), is_signed(body, "é", "made-up"), is_signed(b"", "", "")]
    )


async def test_the_token_reaches_no_argument_file_or_hook(scene, tmp_path, monkeypatch):
    spy, log = tmp_path / "bin" / "git", tmp_path / "log"
    spy.parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$@" >> "{log}"\nexec "{shutil.which("git")}" "$@"\n')
    hook = scene.root / ".git/hooks/pre-push"
    hook.write_text(f'#!/bin/sh\nenv >> "{log}"\n')
    for program in (spy, hook):
        program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{spy.parent}:{os.environ['PATH']}")
    await push(*scene.git, scene.start, BRANCH, replace=True)
    assert await fetch(*scene.git, BRANCH) == scene.start
    assert "push" in log.read_text()
    token = scene.git[2].encode()
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and token in path.read_bytes()]


async def test_a_wrong_token_and_a_stopped_server_are_told_apart(scene, gitea, server):
    assert await gitea.find_repo(Repo("owner", "../absent")) is None
    async with Gitea(server.url, "wrong") as outsider:
        with pytest.raises(ForgeRefused, match="does not accept the token"):
            await outsider.read_issues(scene.repo)
    with pytest.raises(ForgeRefused, match="does not accept the token"):
        await fetch(*scene.git[:2], "wrong", "main")

    sha, pull = await scene.offer(scene.start, {"a.py": "a\n"})
    server.stop()
    try:
        with pytest.raises(ForgeDown, match="cannot be reached"):
            await gitea.merge(scene.repo, pull.number, sha)
        with pytest.raises(ForgeDown, match="cannot be reached"):
            await push(*scene.git, sha, BRANCH)
    finally:
        server.start()
    assert (await gitea.merge(scene.repo, pull.number, sha)).result is MergeResult.MERGED
