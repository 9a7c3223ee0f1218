import asyncio
import threading

import pytest

from factory.agents.pi.host import Agents
from factory.model.verdict import Verdict
from factory.scripted.model import Call, Reply
from factory.scripted.reviews import approving_review
from factory.verification.criteria import review_criteria
from factory.verification.submission import confirm_submission
from tests.verification.changes import commit
from tests.verification.reviewing import CODE, SECRET, make_request, reviewing

CRITERIA = ("It inverts", "It rejects zero")


@pytest.fixture
async def agents(project):
    agents = Agents(project)
    yield agents
    await agents.close_all()


@pytest.fixture
def review(project, agents):
    async def review(script, **details):
        async with reviewing(project, script, **details) as (request, model):
            evidence = await review_criteria(agents, request)
        assert evidence.commit == request.commit and await agents.alive() == set()
        return evidence, model.requests

    return review


def judged(number, verdict="pass", quote="return 1 / x", path="calc.py", reason="Because."):
    return {"number": number, "verdict": verdict, "reason": reason, "path": path, "quote": quote}


def submit(*judgements):
    return Reply(calls=[Call("submit_review", {"criteria": list(judgements)})])


async def test_a_task_with_no_criteria_is_judged_on_its_title_with_read_only_tools(review):
    evidence, (request,) = await review(approving_review)
    (finding,) = evidence.findings
    assert (evidence.verdict, evidence.doubts, finding.path, finding.line) == (Verdict.PASS, (), "calc.py", 1)
    assert "Invert numbers" in finding.text and "Zero is an error." in request.messages[0].text
    assert set(request.tools) == {"read", "grep", "find", "ls", "submit_review"}


async def test_a_bad_submission_goes_back_with_reasons_and_a_failed_criterion_fails(review):
    replies = iter(
        [
            Reply(calls=[Call("read", {"path": "calc.py"})]),
            submit(judged(1)),
            submit(judged(1), judged(2, quote="raise ValueError")),
            submit(judged(1), judged(2, "fail", "", reason="Nothing looks for zero.")),
        ]
    )
    evidence, requests = await review(lambda _: next(replies), criteria=CRITERIA)
    read, skipped, invented = (request.messages[-1].text for request in requests[1:])
    assert "return 1 / x" in read and "from 1 to 2" in skipped and "Criterion 2: the quote is not in" in invented
    assert evidence.verdict is Verdict.FAIL
    assert evidence.reason == "Not met (1 of 2): “It rejects zero”: Nothing looks for zero."


async def test_unsure_passes_with_a_doubt(review):
    evidence, _ = await review(lambda _: submit(judged(1), judged(2, "unsure")), criteria=CRITERIA)
    assert (evidence.verdict, len(evidence.doubts)) == (Verdict.PASS, 1) and "It rejects zero" in evidence.doubts[0]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply("All criteria pass."), "prose"),
        (Reply("Bad key", status=401), "Bad key"),
        (submit(judged(1, quote="It all works, trust me.")), "the quote is not in"),
        (Reply(calls=[Call("submit_review", {"verdict": "pass"})]), "no verdict"),
    ],
)
async def test_a_review_that_did_not_really_happen_is_refused_quickly(review, reply, cause):
    evidence, requests = await review(lambda _: reply)
    assert evidence.verdict is Verdict.REFUSE
    assert cause in evidence.reason
    assert len(requests) <= 25


async def test_cancelling_ends_the_reviewer(project, agents):
    asked, release = threading.Event(), threading.Event()

    def stall(_):
        asked.set()
        release.wait()
        return Reply()

    async with reviewing(project, stall) as (request, _):
        running = asyncio.create_task(review_criteria(agents, request))
        await asyncio.to_thread(asked.wait, 120)
        assert await agents.alive() == {request.name}
        running.cancel()
        await asyncio.wait([running])
        release.set()
    assert running.cancelled() and await agents.alive() == set()


async def test_only_a_quote_that_exists_is_evidence(project, tmp_path):
    (tmp_path / "outside").write_text("only outside the commit\n")
    (project.root / "link").symlink_to(tmp_path / "outside")
    commit(project.root, {"old.py": f"\r\n\r\nkey = '{SECRET}'  # kept\r\nx=1\r\n", "gone": "this line\nwas removed\n"})
    request = await make_request(project, {**CODE, "gone": None})
    (request.folder / "stray").write_text("only outside the commit\n")
    lines = {
        ("./calc.py", "def invert(x): return 1 / x"): 1,
        (f"{request.folder}/calc.py", "1 / x\n"): None,
        (f"{request.folder}/calc.py", "  return 1 / x\n"): 2,
        ("old.py", "key = '[REDACTED:password:0123abcd]'  # kept"): 3,
        ("old.py", "x=1"): 4,
        ("", "3 passed"): 0,
        ("", "+def invert(x):\n+    return"): 0,
        ("gone", "this line\nwas removed"): 0,
        ("calc.py", "# A project"): None,
        ("calc.py", ""): None,
        ("old.py", "[REDACTED:password:0123abcd]"): None,
        **{(path, "only outside the commit"): None for path in ("link", "stray", "../outside", "a\0", ".")},
    }
    for (path, quote), line in lines.items():
        (finding,), problems = await confirm_submission(request, {"criteria": [judged(1, quote=quote, path=path)]})
        assert (None if problems else finding.line) == line, (path, quote)
