import pytest

from factory.record.writer import Writer
from factory.views.log import Filter, kinds, log, page


@pytest.fixture
def record(project):
    record = Writer(project, str)
    rare = {7: ("budget.passed", "École is 100% over_budget [a]"), 24_000: ("budget.raised", "again")}
    with record.transaction():
        rows = [(n, *rare.get(n, ("task.started", f"event {n}"))) for n in range(1, 25_001)]
        record.database.executemany("INSERT INTO events (id, at, kind, text) VALUES (?, 0, ?, ?)", rows)
    yield record
    record.database.close()


def test_pages_go_back_through_every_event_once(record):
    seen, before = [], 25_001
    while before:
        found = page(record, Filter(), before, limit=3000)
        seen, before = seen + [event.id for event in found.events], found.before
    assert seen == list(range(25_000, 0, -1))


def test_a_page_out_of_time_says_where_to_go_on(record):
    found = page(record, Filter(kind="Budget"), seconds=0)
    assert ([event.id for event in found.events], found.before) == ([24_000], 21_001)
    assert [event.id for event in log(record, kind="budget")] == [7, 24_000]
    assert kinds(record) == ["budget.passed", "budget.raised", "task.started"]


def test_words_match_in_any_case_and_none_is_a_pattern(record):
    for text in ("éCOLE", "%", "_ OVER", "[a]", "budget.passed 100"):
        assert [event.id for event in log(record, text=text)] == [7], text
    assert log(record, text="é*") == log(record, kind="nothing") == []
