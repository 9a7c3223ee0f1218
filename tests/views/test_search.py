import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from factory.api.client import Client
from factory.errors import BadInput, FactoryError
from factory.policy import person
from factory.policy.state import Draft
from factory.record.search_conversations import LONGEST_LINE, bring_up_to_date
from factory.views.search import search
from tests.panels.seeding import Seed, plan_of


@pytest.fixture
def seed(project):
    seed = Seed(project)
    seed.run(plan_of({"Core": ["Café menus", "Refunds", "Sessions"]}))
    return seed


def find(seed, text, **options):
    client = Client(seed.project)
    client.read(bring_up_to_date, lambda words: words.replace("hunter2", "[gone]"), 60)
    return [(hit.kind, hit.run, hit.task) for hit in client.read(search, text, **options)]


def say(seed, text, ending="\n"):
    file = seed.project.conversations / "R1" / "T1" / "conversation.jsonl"
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a") as opened:
        opened.write(json.dumps({"message": {"role": "assistant", "content": text}}) + ending)
    return file


def test_each_kind_is_found_across_runs_with_plans_first(seed):
    seed.merge("R1/T1")
    seed.fail("R1/T2")
    seed.ask("R1/T3")
    seed.apply(person.answer, "D2", "Use Valkey")
    seed.run(plan_of({"More": ["Partial refund"]}))
    assert find(seed, "CAFE menu")[0] == ("plan", "R1", "T1")
    assert find(seed, "added café_menus.py") == [("note", "R1", "T1")]
    assert ("verdict", "R1", "T2") in find(seed, "expected 12.50")
    assert find(seed, "redis valkey")[0] == ("answer", "R1", "T3")
    assert {run for _, run, _ in find(seed, "refund")} == {"R1", "R2"}
    assert find(seed, "refund", run="r2") == [("plan", "R2", "T1")]
    assert find(seed, "refund")[-1][0] in ("verdict", "message") and len(find(seed, "refund", limit=1)) == 1


def test_a_half_typed_word_or_a_whole_question_still_finds(seed):
    assert find(seed, "sess") == find(seed, "where do we keep sessions?") == [("plan", "R1", "T3")]


def test_conversations_are_redacted_and_read_once_as_they_grow(seed):
    seed.start("R1/T1")
    say(seed, "the walrus password is hunter2")
    assert find(seed, "walrus") == [("conversation", "R1", "T1")] and not find(seed, "hunter2")
    say(seed, "x" * LONGEST_LINE + " narwhal")
    file = say(seed, "a second walrus", ending="")
    assert len(find(seed, "walrus")) == 1
    with file.open("a") as opened:
        opened.write("\n")
    assert len(find(seed, "walrus")) == 2 and not find(seed, "narwhal")
    assert not any(b"hunter2" in file.read_bytes() for file in seed.project.folder.glob("search.db*"))


def test_a_conversation_that_is_a_link_is_not_followed(seed, tmp_path):
    seed.start("R1/T1")
    file = say(seed, "walrus")
    file.symlink_to(file.rename(tmp_path / "elsewhere"))
    assert not find(seed, "walrus")


def test_only_listed_kinds_of_event_are_indexed(seed):
    seed.apply(Draft.log, None, "alert.sent", "walrus")
    assert not find(seed, "walrus")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(['"', "*", "(", "NEAR", "OR", "run:", "^", "-", " ", "\0", "\udc80", "'"]) | st.text()))
def test_typed_text_is_never_syntax(seed, pieces):
    assert any(hit.task == "T3" for hit in Client(seed.project).read(search, "sessions " + "".join(pieces)[:60]))


def test_a_lost_damaged_or_outdated_index_is_made_again(seed):
    assert find(seed, "sessions")
    (seed.project.folder / "search.db").write_bytes(b"junk" * 2000)
    with pytest.raises(FactoryError, match="damaged"):
        find(seed, "sessions")
    assert find(seed, "sessions")
    seed.project.database.unlink()
    Seed(seed.project).run(plan_of({"Core": ["Walruses"]}))
    assert find(seed, "walruses") and not find(seed, "sessions")


def test_an_empty_project_stays_empty_and_a_huge_search_is_refused(project):
    assert Client(project).read(search, "anything") == [] and not list(project.folder.glob("*.db"))
    with pytest.raises(BadInput, match="at most"):
        Client(project).read(search, "x" * 10_001)
