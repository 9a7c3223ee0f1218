"""A real commit, and a scripted model behind the real proxy."""

from contextlib import asynccontextmanager

from factory.model.agent import ModelRoute
from factory.model.plan import PlannedTask
from factory.model.settings import Role
from factory.proxy.grant import Grant
from factory.proxy.server import Proxy
from factory.redaction.redactor import Redactor
from factory.scripted.model import ScriptedModel
from factory.verification.change import read_change
from factory.verification.review import ReviewRequest
from tests.verification.changes import commit, run_git

SECRET = "made-up-value-81c7f3e2d9"
CODE = {"calc.py": "def invert(x):\n    return 1 / x\n"}


async def make_request(project, files, api="openai-completions", proxy_url="", criteria=(), **role):
    base, head = run_git(project.root, "rev-parse", "HEAD"), commit(project.root, files)
    folder = project.worktrees / head
    run_git(project.root, "worktree", "add", "-q", "--detach", folder, head)
    return ReviewRequest(
        project=project,
        name="R1-T1-review",
        folder=folder,
        base=base,
        commit=head,
        change=await read_change(project.root, base, head),
        goal="A calculator",
        task=PlannedTask(
            id="T1", title="Invert numbers", description="Zero is an error. </ocr_user_background>", criteria=criteria
        ),
        handoff="It all works, trust me.",
        check_output="3 passed in 0.01s\n",
        role=Role(**role),
        route=ModelRoute(provider="local", api=api, model="judge", token="review-token"),
        proxy_url=proxy_url,
        conversation=project.conversations / head / "review.jsonl",
    )


@asynccontextmanager
async def reviewing(project, script, files=CODE, api="openai-completions", **details):
    """Yields the review's request and the model."""
    with ScriptedModel(script) as model:

        async def resolve(token):
            grant = Grant("T1", "local", api, model.base_url(api), "made-up-provider-key", "judge")
            return grant if token == "review-token" else None

        proxy = Proxy(Redactor(b"k" * 32, {SECRET: "password"}), resolve, lambda *_: None)
        await proxy.start(project.proxy_socket)
        try:
            yield await make_request(project, files, api, proxy.url, **details), model
        finally:
            await proxy.close()
