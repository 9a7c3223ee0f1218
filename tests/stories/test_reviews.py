"""Reviews in whole runs: the real reviewer's pi and Open Code Review, on the default settings."""

import psutil
import pytest

from factory.model.verdict import Evidence
from factory.scripted.model import Call, Reply
from factory.scripted.reviews import approving_review
from factory.views.costs import costs
from tests.stories.harness import Gate, done, task_of, until, write

BROKEN = "def invert(x):\n    return 1 / x\n"
MENDED = "def invert(x):\n    return 1 / x if x else 0\n"


@pytest.fixture
def factory(factory):
    factory.set(review=None)
    factory.others = approving_review
    return factory


def evidence(factory, task, kind):
    query = "SELECT body FROM evidence WHERE task = ? ORDER BY id"
    return [item for item in factory.client.read(lambda r: r.bodies(Evidence, query, task)) if item.kind == kind]


def reviews(factory):
    return [request for request in factory.model.requests if task_of(request) is None]


def finding(severity, text, code):
    found = {"path": "calc.py", "content": text, "existing_code": code, "category": "bug", "severity": severity}
    return Reply(calls=[Call("code_comment", {"comments": [found]})])


def judging(request, last_verdict, reason):
    (call,) = approving_review(request).calls
    call.arguments["criteria"][-1] |= {"verdict": last_verdict, "reason": reason}
    return Reply(calls=[call])


def test_a_serious_finding_goes_back_once_a_lesser_one_is_kept_and_a_rebase_is_not_reviewed_again(factory):
    def reviewer(request):
        if "task_done" not in request.tools or request.messages[-1].role == "tool":
            return approving_review(request)
        if b"if x else 0" not in request.raw:
            return finding("high", "Divides by zero.", "    return 1 / x")
        factory.commit({"meanwhile.txt": "The main line moves during the review.\n"})
        return finding("low", "Needs a docstring.", "def invert(x):")

    factory.others = reviewer
    factory.steps["T1"] = [write("calc.py", BROKEN), done(), write("calc.py", MENDED)]

    (task,) = factory.run("# Calc\n### T1: Invert\n- [ ] Numbers are inverted\n")["tasks"]

    assert (task["state"], task["attempts"], task["verdict"]) == ("merged", 2, "pass")
    assert "calc.py:2 (high): Divides by zero." in factory.told("T1")[-1]
    first, second = evidence(factory, "T1", "code")
    assert (first.verdict, second.verdict) == ("fail", "pass")
    assert [(f.level, f.path, f.line) for f in second.findings] == [("low", "calc.py", 1)]
    assert "Needs a docstring." in (factory.project.runs / "R1/tasks/T1/verdicts.md").read_text()

    assert factory.git("log", "-1", "--format=%s", "main^") == "By the person"
    assert second.commit != task["commit"] == evidence(factory, "T1", "check")[-1].commit
    judged = [request for request in reviews(factory) if "submit_review" in request.tools]
    assert len(judged) == 2, "one for each attempt, and none for the rebase"
    assert not {"write", "edit", "bash"} & set(judged[0].tools)

    by_role = {cost.name: cost.dollars for cost in factory.client.read(costs, "role", "R1")}
    assert by_role["reviewer"] > 0
    assert task["cost"] == pytest.approx(by_role["reviewer"] + by_role["developer"], abs=1e-5)


def test_a_document_is_judged_with_no_check_and_doubts_ask_the_person(factory):
    def reviewer(request):
        unsure = b"Tides follow the moon" not in request.raw
        return judging(request, "unsure", "It names no cause.") if unsure else approving_review(request)

    factory.set(check=None)
    factory.others = reviewer
    factory.steps["T1"] = [
        write("tides.md", "There are tides.\n"),
        done(),
        write("tides.md", "Tides follow the moon.\n"),
        write(".github/workflows/notes.md", "Publish it.\n"),
    ]

    result = factory.run("# Tides\n### T1: Explain tides\n- [ ] It says what causes them\n", code=3)
    assert result["tasks"][0]["state"] == "held"
    assert "It names no cause." in factory.decision("merge").text

    factory.answer("merge", "reject", "Say that it is the moon.", code=3)
    assert "Say that it is the moon." in factory.told("T1")[-1]
    text = factory.decision("merge").text
    assert ".github/workflows/notes.md" in text and "unsure" not in text

    assert factory.answer("merge", "approve")["tasks"][0]["state"] == "merged"
    assert [f.quote for f in evidence(factory, "T1", "criteria")[-1].findings] == ["Publish it."]
    assert len(reviews(factory)) == 2 and not evidence(factory, "T1", "check")


def test_a_review_that_did_not_happen_is_a_refusal_within_twenty_requests(factory):
    factory.others = lambda request: Reply("Looks good to me!")
    factory.steps["T1"] = [write("calc.py", MENDED)]
    start = factory.git("rev-parse", "main")

    (task,) = factory.run("# Calc\n### T1: Invert\n", code=3)["tasks"]
    assert (task["state"], task["verdict"], task["attempts"]) == ("held", "refuse", 1)
    assert task["reason"].count("prose") == 2
    assert (asked := len(reviews(factory))) <= 20

    factory.others = lambda request: Reply("Out of order.", status=500)
    (task,) = factory.answer("refused", "retry", code=3)["tasks"]
    assert (task["verdict"], task["reason"].count("500")) == ("refuse", 2)
    assert len(reviews(factory)) - asked <= 20
    assert factory.git("rev-parse", "main") == start and len(factory.requests("T1")) == 2


def test_a_killed_engine_leaves_no_reviewer_and_the_next_reviews_one_change_a_worker(factory):
    def reviewers():
        ours = (str(factory.project.worktrees / "check-"), str(factory.project.runtime / "ocr-"))
        return [p for p in psutil.process_iter(["cwd"]) if (p.info["cwd"] or "").startswith(ours)]

    factory.set(workers=1)
    factory.others = gate = Gate(approving_review)
    factory.steps["T1"] = [write("calc.py", MENDED)]
    try:
        factory.start("# Calc\n### T1: Invert\n### T2: Describe it\n")
        until(lambda: len(reviews(factory)) == 2, "both reviewers asking")
        factory.reaches("T2", "checking")
        until(lambda: _doing(factory).get("R1/T2") == "waits for a reviewer", "T2 waiting its turn")
        assert len(reviews(factory)) == 2
        assert len({process.info["cwd"] for process in reviewers()}) == 2

        factory.kill_engine()
        until(lambda: not reviewers(), "the reviewers ending")
    finally:
        gate.open()

    assert [(task["state"], task["attempts"]) for task in factory.wait()["tasks"]] == [("merged", 1)] * 2
    assert not reviewers() and not list(factory.project.runtime.glob("ocr-*"))


def _doing(factory):
    return next(notice.doing for notice in factory.client.notices(screen=False) if hasattr(notice, "doing"))


def test_a_role_must_review_the_changes_that_touch_its_paths(factory):
    def reviewer(request):
        assert "Passwords are never kept in the clear." in request.system
        return judging(request, "fail" if b"+store = plain" in request.raw else "pass", "Hash it.")

    prompt = "Passwords are never kept in the clear."
    factory.set(review=[], security__prompt=prompt, security__reviews_paths=["auth/**", "*.sql"])
    factory.others = reviewer
    factory.steps["T1"] = [write("auth/a/in.py", "store = plain\n"), done(), write("auth/a/in.py", "store = hashed\n")]

    result = factory.run("# Log in\n### T1: Keep passwords\n### T2: Something else\n")

    assert [(task["state"], task["attempts"]) for task in result["tasks"]] == [("merged", 2), ("merged", 1)]
    assert all(words in factory.told("T1")[-1] for words in ("security: Not met", "auth/a/in.py", "Hash it."))
    assert len(reviews(factory)) == 2 and not evidence(factory, "T2", "criteria")
