"""A task's story, its verdicts and its messages, as rows."""

from collections.abc import Sequence

from factory.model.message import FACTORY, PERSON, Message
from factory.model.verdict import Finding
from factory.views.costs import money
from factory.views.outcome import TaskLine
from factory.views.story import Judgement, Story
from panels.kit.diff import finding_rows
from panels.kit.rows import BLANK, Row, Span, cell, heading, paragraph
from panels.kit.text import clock, count
from panels.kit.theme import mark, tone_of

_JUDGES = {"gates": "Gates", "setup": "Set-up", "check": "Check", "criteria": "Criteria", "code": "Code review"}


def extent_spans(task: TaskLine) -> list[Span]:
    return [(f"+{task.added}", "good"), " ", (f"−{task.removed}", "bad")]


def story_rows(story: Story) -> list[Row]:
    task, plan = story.task, story.plan
    facts = {
        "Phase": plan.phase,
        "Role": f"{plan.role} on {task.model}" if task.model else plan.role,
        "After": ", ".join(plan.after),
        "Attempts": str(task.attempts or ""),
        "Cost": ", ".join(f"{money(cost.dollars, cost.unpriced)} {cost.name}" for cost in story.costs),
        "Branch": task.branch or "",
        "Merged as": ", ".join(commit[:7] for commit in story.landed),
    }
    criteria = [row for text in plan.criteria for row in paragraph(f"• {text}")]
    decisions = [
        row
        for decision in story.decisions
        for row in (
            *paragraph(decision.text),
            *paragraph(f"→ {decision.answer or 'waits for you'}  {decision.note}", "accent", 2),
        )
    ]
    events = [
        Row([(f"{clock(event.at)} {event.kind}  ", "muted"), event.text[:500]], wrap=True, indent=6)
        for event in story.events
    ]
    sections = {
        "Brief": [*paragraph(plan.description), *criteria],
        "The worker's note": paragraph(story.handoff),
        "Change": [Row([count(task.files, "file"), "  ", *extent_spans(task)])] * bool(story.files)
        + [Row([(path, "muted")], wrap=True) for path in story.files],
        "Verdicts": [_judgement_row(judgement) for judgement in story.judgements],
        "Decisions": decisions,
        "Messages": message_rows(story.messages),
        "Log": events,
    }
    reason = task.reason or ""
    why = reason.removeprefix(task.state) if reason.startswith(task.state) else f"  {reason}"
    rows = [Row([mark(task.state), (f" {task.state}", tone_of(task.state)), why], wrap=True)]
    rows += [Row([(cell(name, 10), "muted"), value], wrap=True, indent=10) for name, value in facts.items() if value]
    return rows + [row for title, body in sections.items() if body for row in (BLANK, heading(title), *body)]


def verdict_rows(story: Story) -> list[Row]:
    """The latest first, each with all its evidence."""
    rows: list[Row] = []
    for judgement in reversed(story.judgements):
        evidence = judgement.evidence
        rows.append(_judgement_row(judgement))
        rows += [row for doubt in evidence.doubts for row in paragraph(doubt, "warn", 2)]
        rows += [row for finding in evidence.findings for row in finding_rows(finding, 2)]
        rows += paragraph(f"$ {evidence.command}" if evidence.command else "", "accent", 2)
        rows += [*paragraph(evidence.output, "muted", 2), BLANK]
    return rows


def latest_findings(story: Story) -> tuple[Finding, ...]:
    """What the last code review said."""
    reviews = [judgement.evidence for judgement in story.judgements if judgement.evidence.kind == "code"]
    return reviews[-1].findings if reviews else ()


def message_rows(messages: Sequence[Message], answerer: str = "worker") -> list[Row]:
    """What people and agents said, each with whether it has arrived, and its reply."""
    rows: list[Row] = []
    for message in messages:
        if message.sender == FACTORY:
            continue
        state = message.status
        who = "you" if message.sender == PERSON else message.sender
        status: list[Span] = [mark(state), (f" {state}", "muted")]
        rows += [BLANK, Row([(who, "bold accent"), (f"  {clock(message.created)}", "muted")], status)]
        rows += paragraph(message.answer or message.text)
        if message.reply:
            rows += [BLANK, Row([(answerer, "bold other")]), *paragraph(message.reply)]
    return rows[1:]


def _judgement_row(judgement: Judgement) -> Row:
    evidence = judgement.evidence
    notes = [
        f"attempt {judgement.attempt}",
        count(evidence.tests, "test") if evidence.tests is not None else "",
        f"{evidence.seconds:.1f} s" if evidence.seconds else "",
    ]
    left: list[Span] = [
        mark(evidence.verdict),
        (f" {_JUDGES[evidence.kind]} ", "bold"),
        (evidence.verdict, tone_of(evidence.verdict)),
        f"  {evidence.reason}  " if evidence.reason else "  ",
        (" · ".join(filter(None, notes)), "muted"),
    ]
    return Row(left, wrap=True, indent=2)
