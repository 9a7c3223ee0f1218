import re
from pathlib import Path

TESTS = Path(__file__).parent


def test_every_test_that_the_list_of_promises_names_exists():
    page = (TESTS.parent / "reference" / "acceptance-tests.md").read_text(encoding="utf-8")
    named = re.findall(r"`([^`]*)::([^`]*)`", page)
    assert named
    assert [f"{file}::{name}" for file, name in named if f"def {name}(" not in (TESTS / file).read_text("utf-8")] == []
