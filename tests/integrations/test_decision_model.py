import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factory.integrations.decision_model import NoAnswer, read_answer, write_request
from factory.model.plan import PlannedTask
from factory.model.question import Answer, Question
from factory.model.verdict import Evidence, Verdict
from factory.policy import questions, verdicts
from tests.integrations.decider import choice, yes

WHETHER = Question(topic="merge", text="Is it?", state={})
WHICH = Question(topic="model", text="Which?", state={}, options={"a": "The one", "b": "The other"})


def read(question, answer):
    return read_answer(json.dumps({"answers": {question.topic: answer}}).encode(), question)


@pytest.mark.parametrize(
    ("question", "answer", "meaning"),
    [
        (WHETHER, yes(1), Answer("yes", 1.0)),
        (WHETHER, {"noul": 0.2}, Answer("yes", 0.2)),
        (WHICH, choice("a", 0.9), Answer("a", 0.9)),
        (WHICH, {"choice": "b", "confidence": 0.7}, Answer("b", 0.7)),
        (WHICH, choice("a", 0.99, mouse={"calibrated": True, "p_top": 0.6, "abstain": False}), Answer("a", 0.6)),
    ],
)
def test_answers_of_jev_and_of_mouse_are_read(question, answer, meaning):
    assert read(question, answer) == meaning


@pytest.mark.parametrize(
    ("question", "answer", "cause"),
    [
        (WHETHER, yes(7), "malformed"),
        (WHETHER, yes(-0.1), "malformed"),
        (WHETHER, yes(True), "malformed"),
        (WHETHER, yes(float("nan")), "malformed"),
        (WHETHER, None, "left the question out"),
        (WHETHER, {"type": "noul"}, "no probability"),
        (WHETHER, choice("a"), "another type"),
        (WHETHER, yes(0.99, mouse={"abstain": True}), "abstained"),
        (WHICH, {"type": "refusal"}, "abstained"),
        (WHICH, choice("a", 7), "malformed"),
        (WHICH, choice("c"), "none of the options"),
        (WHICH, {"choice": "a"}, "no probability"),
        (WHICH, {"choice": "a", "probabilities": {"a": 0.1, "b": 0.9}}, "do not fit"),
        (WHICH, {"choice": "a", "probabilities": {"a": 0.9, "b": 0.9}}, "do not fit"),
    ],
)
def test_an_unsound_answer_is_no_answer(question, answer, cause):
    with pytest.raises(NoAnswer, match=cause):
        read(question, answer)


@pytest.mark.parametrize("reply", [b"", b"<html>", b"\xff", b"{}", b'{"answers": {}}', b'{"answers": []}'])
def test_a_reply_in_another_format_is_no_answer(reply):
    with pytest.raises(NoAnswer):
        read_answer(reply, WHETHER)


_VALUES = st.none() | st.booleans() | st.floats() | st.floats(0, 1) | st.sampled_from(["a", "b", "noul", "choice"])
_FIELDS = st.sampled_from(["type", "noul", "choice", "confidence", "probabilities", "mouse", "p_top", "a", "b"])


@given(st.dictionaries(_FIELDS, _VALUES | st.dictionaries(_FIELDS, _VALUES)), st.sampled_from([WHETHER, WHICH]))
def test_whatever_is_read_is_an_option_with_a_probability(answer, question):
    with suppress(NoAnswer):
        found = read(question, answer)
        assert found.choice in (question.options or ["yes"]) and 0 <= found.probability <= 1


@given(st.floats(0, 1), st.sampled_from(Verdict), st.lists(st.text(min_size=1), max_size=2).map(tuple))
def test_no_answer_changes_a_verdict_or_removes_a_doubt(chance, verdict, doubts):
    gates = Evidence(kind="gates", verdict=verdict, doubts=doubts)
    after = verdicts.with_doubt(gates, questions.doubt_in(Answer("yes", chance)))
    assert (after.verdict, after.doubts[: len(doubts)]) == (verdict, doubts)
    assert len(after.doubts) - len(doubts) == (chance >= 0.8)


@pytest.mark.parametrize("filling", [10_000, 5_000_000])
def test_long_text_keeps_both_ends_and_no_part_of_a_secret_at_a_cut(filling):
    secret = "Z" * 40
    output = f"first{'.' * 2980}{secret}{'.' * filling}{secret}{'.' * 2980}last\udcff"
    question = Question(topic="failure", text="Why?", state={"output": output})
    sent = json.loads(write_request("jev", question, lambda text: text.replace(secret, "[gone]")))["state"]["output"]
    assert sent.startswith("first") and sent.endswith("last?") and len(sent) < 6100 and "Z" not in sent


def test_a_large_plan_offers_few_candidates_and_the_likeliest_among_them():
    plan = [PlannedTask(id=f"T{number}", title=f"Port module{number}") for number in range(10_000)]
    options = questions.which_duplicate(PlannedTask(id="X", title="Rewrite module9900"), plan).options
    assert len(options) == 21 and "T9900" in options
