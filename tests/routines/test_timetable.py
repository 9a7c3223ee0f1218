from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factory.errors import BadInput
from factory.routines.timetable import explain, next_time, read_cron, read_zone

ZONE = "America/New_York"


def times(cron, start, count):
    at, found = datetime.fromisoformat(start).timestamp(), []
    for _ in range(count):
        at = next_time(cron, ZONE, at)
        found.append(f"{datetime.fromtimestamp(at, ZoneInfo(ZONE)):%d %H:%M %Z}")
    return found


def test_a_time_that_spring_skips_comes_once_right_after_the_gap():
    assert times("30 2 * * *", "2027-03-13T00:00-05:00", 3) == ["13 02:30 EST", "14 03:00 EDT", "15 02:30 EDT"]


def test_a_time_that_autumn_repeats_comes_once():
    assert times("30 1 * * *", "2027-11-07T00:00-04:00", 2) == ["07 01:30 EDT", "08 01:30 EST"]
    assert times("30 1 * * *", "2027-11-07T01:10-05:00", 1) == ["08 01:30 EST"]


def test_an_hourly_routine_keeps_its_pace_through_the_repeated_hour():
    assert times("0 * * * *", "2027-11-07T00:30-04:00", 3) == ["07 01:00 EDT", "07 01:00 EST", "07 02:00 EST"]


@pytest.mark.parametrize("typed", ["@daily", "Daily", ' "0  0 * * *"\r\n'])
def test_schedules_are_read_as_people_type_them(typed):
    assert read_cron(typed) == "0 0 * * *"


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("0 3 * *", "4 fields"), ("0 0 3 * * *", "6 fields"), ("61 * * * *", "minute"), ("0 0 30 2 *", "day-of-month")],
)
def test_a_wrong_schedule_names_its_fault(typed, cause):
    with pytest.raises(BadInput, match=cause):
        read_cron(typed)


def test_zones_are_known_by_name_in_any_case():
    assert read_zone("europe/london") == "Europe/London"
    with pytest.raises(BadInput, match="no time zone"):
        read_zone("Europe/Nowhere")


FIELD = st.sampled_from(["*", "*", "*", "0", "1", "2", "*/7", "1-5", "2,3", "L", "5L", "1#5", "31", "*/0", "²", "-"])


@given(st.lists(FIELD, min_size=5, max_size=5), st.integers(1_790_000_000, 1_830_000_000))
def test_any_schedule_is_refused_or_has_a_next_time(fields, now):
    try:
        cron = read_cron(" ".join(fields))
    except BadInput:
        return
    assert next_time(cron, ZONE, now) > now and explain(cron)
