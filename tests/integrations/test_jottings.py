from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factory.integrations import jottings
from factory.integrations.jottings import MOST_AT_ONCE, rescue, sift, swap

JOTTED = """# Inbox
Ring the bank.

## Bugs
- [ ] Fix the login
  It fails on Safari.
  - [ ] add a test
- [x] Done already
* [] fix the  LOGIN.
- [link](somewhere)
- [ ]

```
- [ ] an example
# a comment
```
## Export as CSV
With a header.
"""


@pytest.mark.parametrize("saved", [JOTTED, "\ufeff" + JOTTED.replace("\n", "\r\n"), JOTTED.replace("\n", "\r")])
def test_tasks_are_taken_once_and_all_else_stays_as_it_was(saved):
    found = sift(saved)
    assert [(offer.text, offer.details) for offer in found.offers] == [
        ("Fix the login", "It fails on Safari.\n- [ ] add a test\n\nListed under: Bugs"),
        ("Export as CSV", "With a header."),
    ]
    lines = saved.splitlines(keepends=True)
    assert found.rest == "".join(lines[n] for n in (0, 1, 2, 3, 7, *range(9, 16)))


def test_a_heading_whose_checkboxes_have_gone_does_not_become_a_task():
    found = sift("## Bugs\n- [ ] One\n")
    assert found.rest == "## Bugs\n" and not sift(found.rest, found.groups).offers


def test_what_is_past_a_limit_stays_in_the_file():
    found = sift(f"- [ ] {'long ' * 30_000}\n" + "".join(f"- [ ] Task {n}\n" for n in range(MOST_AT_ONCE + 1)))
    assert len(found.offers) == MOST_AT_ONCE and found.rest.count("\n") == 2


@given(st.lists(st.sampled_from(["# ", "## ", "- [ ] ", "- [x] ", "  - [ ] ", "  ", "", "```", "<!-- ", "--> "])))
def test_no_word_is_lost(leads):
    found = sift("".join(f"{lead}w{n}w\n" for n, lead in enumerate(leads)))
    kept = found.rest + " ".join(f"{offer.text} {offer.details}" for offer in found.offers)
    assert all(f"w{n}w" in kept for n in range(len(leads)))


@pytest.mark.parametrize("moment", ["rename", "hardlink_to"])
@pytest.mark.parametrize("how", ["append", "replace"])
def test_an_edit_at_any_moment_of_the_swap_is_kept(tmp_path, monkeypatch, moment, how):
    path, real = tmp_path / "inbox.md", getattr(Path, moment)
    path.write_text(read := "prose\n- [ ] One\n")

    def edit_first(*arguments):
        monkeypatch.setattr(Path, moment, real)
        with path.open("a" if how == "append" else "w") as file:
            file.write("late\n" if how == "append" else read + "late\n")
        return real(*arguments)

    monkeypatch.setattr(Path, moment, edit_first)
    swap(path, read, "prose\n")
    assert sorted(path.read_text().split("\n")) == ["", "- [ ] One", "late", "prose"]
    assert list(tmp_path.iterdir()) == [path]


def test_a_write_through_a_file_that_was_already_open_is_kept(tmp_path, monkeypatch):
    (path := tmp_path / "inbox.md").write_text(read := "prose\n- [ ] One\n")
    monkeypatch.setattr(jottings, "_LATE_WRITE_SECONDS", 3600)
    with path.open("a") as file:
        swap(path, read, "prose\n")
        assert path.read_text() == "prose\n"
        file.write("late\n")
    assert not rescue(path) and "late\n" in path.read_text()


def test_a_crash_with_the_file_moved_aside_loses_nothing(tmp_path):
    (tmp_path / ".inbox.0123abcd.aside").write_text("prose\n")
    rescue(tmp_path / "inbox.md")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["prose\n"]
