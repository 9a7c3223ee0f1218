"""What is written on a pull request, and how people's words there are passed on."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from factory.integrations.gitea.values import Remark
from factory.model.task import Task
from factory.model.verdict import Evidence, Finding
from factory.verification.review import clip

_NAMES = {"gates": "Gates", "setup": "Set-up", "check": "Check", "criteria": "Criteria review", "code": "Code review"}
_MOST_COMMENTS = 100


class Review(NamedTuple):
    body: str
    findings: list[Finding]


def title(task: Task) -> str:
    """The id comes first: Gitea will not merge a title that starts with WIP."""
    return f"{task.id}: {_unlinked(' '.join(task.plan.title.split()))}"


def body(task: Task, evidence: Sequence[Evidence], cost: str) -> str:
    criteria = "\n".join(f"- {_line(criterion)}" for criterion in task.plan.criteria)
    issue = f", for #{task.plan.issue}" if task.plan.issue else ""
    parts = {
        "": _literal(clip(task.plan.description, 10_000)),
        "### Acceptance criteria\n": clip(criteria, 20_000),
        "### Hand-off\n": _literal(clip(task.handoff, 10_000)),
        "### Verdicts\n": "\n".join(map(_verdict, evidence)),
        "---\n": f"Task {task.key}{issue}. Cost: {cost}, reviews included.",
    }
    return "\n\n".join(heading + text for heading, text in parts.items() if text.strip())


def review(commit: str, evidence: Sequence[Evidence]) -> Review | None:
    """A criterion's judgement goes in the body, and a finding in the code on its line."""
    reviews = [item for item in evidence if item.kind in ("criteria", "code")]
    lines, findings = [f"Reviews of {commit[:10]}", ""], []
    for item in reviews:
        lines.append(_verdict(item))
        if item.kind == "criteria":
            lines += [f"  - **{finding.level}** {_line(finding.text)}" for finding in item.findings]
        else:
            findings += [replace(finding, text=_literal(clip(finding.text, 4000))) for finding in item.findings]
    if len(findings) > _MOST_COMMENTS:
        lines.append(f"- {len(findings) - _MOST_COMMENTS} lesser findings are in the task's record only")
    return Review(clip("\n".join(lines), 40_000), findings[:_MOST_COMMENTS]) if reviews else None


def pass_on(remark: Remark, number: int) -> str:
    place = f", at {remark.path}" + (f":{remark.line}" if remark.line else "") if remark.path else ""
    return f"{remark.author} wrote on your pull request #{number}{place}:\n{clip(remark.text, 50_000)}"


def _verdict(item: Evidence) -> str:
    return f"- {_NAMES[item.kind]}: **{item.verdict}** {_line(item.reason or '; '.join(item.doubts))}".rstrip()


def _line(text: str) -> str:
    return _literal(" ".join(text.split()))


def _literal(text: str) -> str:
    """No HTML, and no image that a reader's browser would fetch."""
    return _unlinked(re.sub(r"(?<=!)\[", "&#91;", text.replace("<", "&lt;")))


def _unlinked(text: str) -> str:
    """A word joiner, so that "fixes #3" closes no issue and "@name" calls nobody."""
    return re.sub(r"((?<!&)[#!](?=\d)|(?<!\w)@(?=\w)|/(?:issues|pulls)/(?=\d))", "\\1\u2060", text)
