import re
from io import BytesIO
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factory.model.plan import Plan, PlannedTask
from factory.plans.writing import write_plan
from factory.plans.written import PlanError, decode_plan, looks_like_plan, read_plan

ROLES = ["developer", "qa", "product-owner"]
FULL = """# Add a tokenizer

## Core
### T1: Split words
role: qa
files: tokens.py
check: pytest tests/test_tokens.py

Free text for the worker.

- [ ] An acceptance criterion

### T2: Count words
after: T1
"""


def read(text):
    return read_plan(text, "plan.md", ROLES)


def shape(text):
    """Each task as "phase/id title<after"."""
    return [
        f"{task.phase}/{task.id} {task.title}" + (f"<{','.join(task.after)}" if task.after else "")
        for task in read(text).tasks
    ]


def test_the_full_form_fills_every_field_and_is_written_back_as_typed():
    first = PlannedTask(
        id="T1",
        title="Split words",
        phase="Core",
        role="qa",
        files=("tokens.py",),
        check="pytest tests/test_tokens.py",
        description="Free text for the worker.",
        criteria=("An acceptance criterion",),
    )
    second = PlannedTask(id="T2", title="Count words", phase="Core", after=("T1",))
    assert read(FULL) == Plan(goal="Add a tokenizer", tasks=(first, second))
    assert write_plan(read(FULL)) == FULL


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + FULL,
        FULL.replace("\n", "\r\n"),
        FULL.replace("\n", "\r"),
        FULL.replace("\n", "  \n"),
        FULL.replace("\n", "\n\n"),
        FULL.replace("\n\n", "\n"),
        FULL.replace("\n", "\n    ").replace("# Add", "    # Add"),
        FULL.replace(": ", ":\u00a0").replace("# ", "#\u00a0"),
        FULL.replace("# ", "#"),
        FULL.replace(" ", "\u00a0"),
        FULL.replace("### T1: Split words", "\x1b[1;32m### T1: Split words\x1b[0m"),
        f"```markdown\n{FULL}```\n",
        FULL.replace("T1", "t1").replace("role: qa", "ROLE: QA").replace("after", "After"),
        re.sub(r"(?m)^(\w+): (.*)", r"- **\1:** `\2`", FULL),
        re.sub(r"(?m)^(\w+): ", r"**\1**: ", FULL),
        re.sub(r"(?m)^### (.*)", r"**\1**", FULL),
        FULL.replace("### ", ""),
        FULL.replace("T1:", "Task 1 -").replace("T2:", "[T2]").replace("after: T1", "Depends on: task 1"),
        FULL.replace("T1: ", "").replace("T2: ", "").replace("after: T1", "after: split words"),
        FULL.replace("- [ ] ", "Acceptance criteria:\n- "),
        FULL.replace("- [ ] ", "#### Acceptance criteria\n1. "),
        FULL.replace("check: pytest tests/test_tokens.py", "check:\n```sh\npytest tests/test_tokens.py\n```"),
        FULL.replace("files: ", "Files:\n- "),
        FULL.replace("# Add a tokenizer", "Add a tokenizer\n===").replace("## Core", "Core\n----"),
        FULL.replace("### T2", "---\n### T2"),
    ],
)
def test_another_spelling_gives_the_same_plan(text):
    assert read(text) == read(FULL)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- a\n* b\n • c\n", ["/T1 a", "/T2 b", "/T3 c"]),
        ("Write the parser\nWrite the docs\n", ["/T1 Write the parser", "/T2 Write the docs"]),
        ("1. a\n2) b (after 1)\n", ["/T1 a", "/T2 b<T1"]),
        ("PHASE 1:\n1. a\nphase 2 - Ship\n1. b\n", ["PHASE 1/T1 a", "phase 2 - Ship/T2 b"]),
        ("Phase 1:\nDo a\nPhase 2:\nDo b\n", ["Phase 1/T1 Do a", "Phase 2/T2 Do b"]),
        ("Phase 1:\n## T1: a\n## T2: b\nPhase 2:\n## T3: c", ["Phase 1/T1 a", "Phase 1/T2 b", "Phase 2/T3 c"]),
        ("- Phase 1\n  - a\n- **Phase 2: B**\n\t- b\n", ["Phase 1/T1 a", "Phase 2: B/T2 b"]),
        ("# G\n## A\n- [ ] a\n- [ ] b\n## B\n- [ ] c\n", ["A/T1 a", "A/T2 b", "B/T3 c"]),
        ("# A\n- a\n# B\n- b\n", ["A/T1 a", "B/T2 b"]),
        ("### A\n- a\n### B\n- b\n", ["A/T1 a", "B/T2 b"]),
        ("**Back**\n- a\nFront:\n- b\n", ["Back/T1 a", "Front/T2 b"]),
        ("## A\n- a\n## B\n- b\n## A\n- c\n", ["A/T1 a", "B/T2 b", "A (2)/T3 c"]),
        ("# G\n## A\n### a\n- [ ] a criterion\n### b\n", ["A/T1 a", "A/T2 b"]),
        ("# G\n### a\n### b\n- [ ] a criterion\n", ["/T1 a", "/T2 b"]),
        ("# G\n## a\nText.\n## b\nText.\n", ["/T1 a", "/T2 b"]),
        ("# G\n## Step 1: a\n- detail\n## Step 2: b\n- detail\n", ["/T1 a", "/T2 b"]),
        ("# G\n## Overview\nText.\n### T1: a\n", ["/T1 a"]),
        ("# G\n## Tasks\n- a\n## Out of scope\n- b\n", ["/T1 a"]),
        ("# G\n- Use Python\n## A\n### T1: a\n", ["A/T1 a"]),
        ("- a\n\nNotes:\n- not a task\n", ["/T1 a"]),
        ("1. a\n\nNotes:\n- not a task\n\n2. b\n", ["/T1 a", "/T2 b"]),
        ("1. a\n\nAcceptance criteria:\n- not a task\n\n2. b\n", ["/T1 a", "/T2 b"]),
        ("## A\n### Introduction\nText.\n### Method\n### Notes\nText.", ["A/T1 Introduction", "A/T2 Method"]),
        ("## Phase 1\n### Goal\nText.\n### Tasks\n- a\n", ["Phase 1/T1 a"]),
        ("- a\n- T1: b\n- c\n", ["/T2 a", "/T1 b", "/T3 c"]),
        ("- [x] a\n- [ ] b\n  after: T1\n- [ ] c\n  after: a, b\n- [ ] \n", ["/T2 b", "/T3 c<T2"]),
        ("☑ a\n☐ b\n- ~~c~~\n", ["/T2 b"]),
        ("- a\n- b\n- c\n  after: T1 and T2\n- d\n  deps: T1-T3", ["/T1 a", "/T2 b", "/T3 c<T1,T2", "/T4 d<T1,T2,T3"]),
        ("- Read and write\n- b\nafter: read and write\n", ["/T1 Read and write", "/T2 b<T1"]),
        ("- a\n- b — after: T1\n- c [depends on: T1; T2]\n", ["/T1 a", "/T2 b<T1", "/T3 c<T1,T2"]),
        ("- a\n- b (depends on T1)\n- Tidy (after lunch)\n", ["/T1 a", "/T2 b<T1", "/T3 Tidy (after lunch)"]),
        (
            "Phase 1: A\n- a\n- b\nPhase 2\n- c\n  after: phase 1",
            ["Phase 1: A/T1 a", "Phase 1: A/T2 b", "Phase 2/T3 c<T1,T2"],
        ),
        ("### parse: a\n### b\nafter: parse\n", ["/parse a", "/T1 b<parse"]),
        (
            "- API-1: a\n- API-2: b\n- S3: upload\n- fix: typo",
            ["/API-1 a", "/API-2 b", "/T1 S3: upload", "/T2 fix: typo"],
        ),
        ("### T1.1: a\n### T1.2: b\nafter: T1.1\n", ["/T1-1 a", "/T1-2 b<T1-1"]),
        ("- Files: allow uploads\n- Check: links\n", ["/T1 Files: allow uploads", "/T2 Check: links"]),
        ("- Add __init__.py\n- 3.11 support\n", ["/T1 Add __init__.py", "/T2 3.11 support"]),
        ("- a\n<!--\n- hidden\n-->\n```\n- code\n```\n", ["/T1 a"]),
        ("| ID | Task | Depends on |\n|--|--|--|\n| T1 | a | - |\n| T2 | b | T1 |\n", ["/T1 a", "/T2 b<T1"]),
    ],
)
def test_plans_as_people_type_them(text, expected):
    assert shape(text) == expected


def test_what_is_nested_in_an_item_belongs_to_its_task():
    text = """1. **Split words**: on white space (role: Product Owner, files: a.py b.py)
   - keep apostrophes
   - [ ] "it's" is one word,
         not two
   - priority: high
   Requires: Python 3.11
   Owner: the core team
"""
    (task,) = read(text).tasks
    assert (task.title, task.role, task.files, task.priority) == ("Split words", "product-owner", ("a.py", "b.py"), 1)
    assert task.criteria == ('"it\'s" is one word, not two',)
    assert task.description == "on white space\n\n- keep apostrophes\nOwner: the core team\nRequires: Python 3.11"


def test_a_code_fence_reaches_the_worker_untouched():
    fence = "```yaml\n# T9: no task\nrole: admin\n\n- [ ] no criterion\n```"
    (task,) = read(f"### T1: a\n{fence}\n").tasks
    assert (task.description, task.role, task.criteria) == (fence, "developer", ())


def test_loose_text_becomes_the_notes():
    plan = read("# G\nUse Python.\n## A\nBe brief.\n- a\n\nThanks.\n## Risks\n- time\n")
    assert plan.notes == "Use Python.\nBe brief.\n\nThanks.\n## Risks\n- time"


def test_a_role_under_a_phase_is_the_default_of_its_tasks():
    tasks = read("Phase 1:\nrole: qa\n- a\n- b\n  role: developer\nPhase 2:\n- c\n").tasks
    assert [task.role for task in tasks] == ["qa", "developer", "developer"]


@pytest.mark.parametrize(
    ("text", "goal"), [("Goal: Ship\n- a", "Ship"), ("# Plan\nGoal: Ship\n- a", "Ship"), ("- a\n- b", "a; b")]
)
def test_a_plan_without_a_title_takes_its_goal_from_its_own_words(text, goal):
    assert read(text).goal == goal


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "empty"),
        ("# Goal\n\n## Core\n\n## Later\n", 1, "no tasks"),
        ("# Goal\nSome prose that goes\non for two lines.\n", 1, "no tasks"),
        ("\n- [x] a\n", 2, "every task is ticked"),
        ("- a\n- b\n  after: T9\n", 3, 'unknown dependency "T9"'),
        ("- a\n- b (after T9)\n", 2, 'unknown dependency "T9"'),
        ("- a\n\n  role: develper\n", 3, 'unknown role "develper". Did you mean "developer"?'),
        ("- a\n  role: qa\n  role: developer\n", 3, "only one"),
        ("### T1: a\nafter: T2\n### T2: b\nafter: T1\n", 2, "cycle"),
        ("- a\n  after: T1\n", 2, "T1 → T1"),
        ("## A\n- a\n  after: T2\n## B\n- b\n", 3, "T2 has no after, so it waits for all earlier phases"),
        ("- T1: a\n- t1: b\n", 2, "Duplicate id T1"),
        ("### a\nid: ../x\n", 2, "cannot name a branch"),
        ("### T1:\n", 1, "no title"),
        ("## A\n1. a\n## B\n1. b\n2. c\n   after: 1\n", 6, "lines 2 and 4"),
        ("- a\n```\n- b\n", 2, "never closed"),
        ("- a\n-\0 \0b", 2, "not UTF-8"),
        pytest.param("".join(" " * 2 * depth + "- a\n" for depth in range(50)), 41, "nested", id="deep"),
        pytest.param("- a\n" * 10_001, 10_001, "10,000 tasks", id="many"),
        pytest.param("x" * 5_000_001, 1, "5 MB", id="big"),
    ],
)
def test_a_fault_is_named_with_its_line(text, line, cause):
    with pytest.raises(PlanError, match=f"^plan.md:{line}: .*{re.escape(cause)}") as caught:
        read(text)
    assert (caught.value.line, caught.value.exit_code) == (line, 2)


def test_only_utf8_is_decoded():
    assert decode_plan(BytesIO("- café".encode("utf-8-sig")), "p") == "- café"
    with pytest.raises(PlanError, match=r"p:2: .*UTF-8"):
        decode_plan(BytesIO("- a\n- café".encode("cp1252")), "p")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (FULL, True),
        ("- a\n- b", True),
        ("Do these:\n- [ ] a", True),
        ("### T1: a\nafter: T9", True),
        ("Phase 1:\n- a", True),
        ("", False),
        ("Add a tokenizer", False),
        ("Phase 2 of the migration needs finishing", False),
        ("Build a blog with:\n- login\n- comments", False),
        ("Fix this:\n```\n- trace\n", False),
    ],
)
def test_a_plan_is_told_from_a_goal(text, expected):
    assert looks_like_plan(text) is expected


def test_the_examples_in_the_manual_are_plans():
    examples = re.findall(r"(?s)```markdown\n(.*?)```", (Path(__file__).parents[2] / "docs/plans.md").read_text())
    assert [len(read(example).tasks) for example in examples] == [2, 3]


PIECES = [
    *'\n\n\n \t\r#-*>|`"\\:,([])é\u00a0\u2028\ufeff',
    *("word", "Notes", "Tasks", "none", "Phase 1", "Phase 1: ", "T1", "T2: ", "1. ", "- ", "- [x] ", "- [ ] ", "  "),
    *("## ", "### ", "```", "---", "**", "~~", "<!--", "role: ", "after: ", " (after T1)", "check:", "goal: ", "id: "),
]
texts = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
filled = texts.filter(str.strip)
tuples = st.lists(texts, max_size=2).map(tuple)


@st.composite
def plans(draw):
    ids = draw(
        st.lists(
            st.sampled_from(["T1", "T2", "T07", "t3", "db", "1", "none", "T1-2"]), min_size=1, max_size=3, unique=True
        )
    )
    phases = ["", "Core", draw(texts)]
    tasks = [
        PlannedTask(
            id=name,
            title=draw(filled),
            phase=draw(st.sampled_from(phases)),
            role=draw(st.sampled_from(ROLES)),
            description=draw(texts),
            after=(ids[index - 1],) if index else (),
            files=draw(tuples),
            criteria=draw(tuples),
            check=draw(texts),
            priority=draw(st.integers(-1, 1)),
            issue=draw(st.sampled_from([None, 7])),
        )
        for index, name in enumerate(ids)
    ]
    return Plan(goal=draw(filled), tasks=tuple(tasks), notes=draw(texts))


@settings(max_examples=60)
@given(plans())
def test_any_plan_reads_back_as_it_was_written(plan):
    assert read(write_plan(plan)) == plan


@settings(max_examples=80)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_gives_a_plan_or_a_plan_error(text):
    assert looks_like_plan(text) in (True, False)
    try:
        assert read(text).tasks
    except PlanError as error:
        assert error.line >= 1


STARTS = ["", "", "\n", "  ", "- ", "  - ", "- [ ] ", "  - [ ] ", "1. ", "# ", "## ", "### ", "#### ", "### T{}: "]
STARTS += ["Phase {}: ", "- Phase {}: ", "## Notes\n", "Notes:\n- ", "Files:\n", "Requires: ", "Acceptance criteria:\n"]


@settings(max_examples=80)
@given(st.lists(st.tuples(st.sampled_from(STARTS), st.sampled_from(["", "", ":", "."])), max_size=10))
def test_no_word_is_lost(lines):
    text = "".join(f"{start.format(n)}word{n}{end}\n" for n, (start, end) in enumerate(lines)) + "\n### T99: last\n"
    kept = repr(read(text))
    assert [n for n in range(len(lines)) if f"word{n}" not in kept] == []
