"""A run's report and a task's verdicts, as Markdown."""

import re
import time

from factory.views.costs import money
from factory.views.outcome import Outcome
from factory.views.story import Story


def report(outcome: Outcome) -> str:
    merged = sum(task.state == "merged" for task in outcome.tasks)
    lines = [
        f"# {outcome.run}: {inline(outcome.goal)}",
        "",
        f"- State: {outcome.state}, with {merged} of {len(outcome.tasks)} tasks merged into {inline(outcome.branch)}",
        f"- Started: {when(outcome.created)}" + (f"; ended: {when(outcome.ended)}" if outcome.ended else ""),
        f"- Plan: {outcome.planner or 'not yet made'}",
        f"- Check: {inline(outcome.check) or 'none for the whole project'}",
        f"- Cost: {money(outcome.cost, outcome.unpriced)}",
        "",
        "| Task | Title | Phase | Role | State | Attempts | Verdict | Change | Commit | Cost |",
        "|---|---|---|---|---|---|---|---|---|---|",
    ]
    for task in outcome.tasks:
        change = f"+{task.added} −{task.removed}" if task.files else ""
        state = f"{task.state}: {task.reason}" if task.reason else task.state
        cells = (task.id, task.title, task.phase, task.role, state, task.attempts, task.verdict or "", change)
        lines.append(
            f"| {' | '.join(inline(str(cell)) for cell in cells)} | {(task.commit or '')[:7]} | {money(task.cost)} |"
        )
    if outcome.decisions:
        lines += ["", "## Decisions needed", ""]
        lines += [f"- {decision.id} ({decision.kind}): {inline(decision.text)}" for decision in outcome.decisions]
    return "\n".join(lines) + "\n"


def verdicts(story: Story) -> str:
    lines = [f"# {story.task.id}: {inline(story.task.title)}"]
    for judgement in story.judgements:
        evidence = judgement.evidence
        lines += ["", f"## Attempt {judgement.attempt}, {evidence.kind}: {evidence.verdict}", ""]
        lines.append(f"At {when(judgement.at)}" + (f", on commit {evidence.commit}." if evidence.commit else "."))
        lines += [f"\n{inline(text)}" for text in (evidence.reason, *evidence.doubts) if text]
        for finding in evidence.findings:
            place = f" ({finding.path}:{finding.line})" if finding.path else ""
            lines.append(f"- {finding.level}{inline(place)}: {inline(finding.text)}")
        if shown := (f"$ {evidence.command}\n" if evidence.command else "") + evidence.output:
            lines += ["", fenced(shown)]
    return "\n".join(lines) + "\n"


def inline(text: str) -> str:
    """Foreign text on one line, where it can start no link, tag or table cell."""
    return re.sub(r"([\\|<\[`])", r"\\\1", re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text))


def fenced(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text.rstrip()}\n{fence}"


def when(moment: float | None) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))
