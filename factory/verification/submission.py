"""A reviewer's submission: its form, and the proof that it covers every criterion and invents no evidence."""

import re
from functools import cache
from typing import Any, Literal

import msgspec

from factory.git.command import git
from factory.model.agent import Tool
from factory.model.plan import PlannedTask
from factory.model.verdict import Finding
from factory.redaction.redactor import PLACEHOLDER
from factory.verification.change import MAX_BYTES
from factory.verification.review import ReviewRequest

SHORTEST_QUOTE = 8  # unless it is a whole line: a few letters are found anywhere

SUBMIT_REVIEW = Tool(
    name="submit_review",
    description="Give your verdict on every criterion. This ends the review.",
    ends_turn=True,
    parameters={
        "type": "object",
        "required": ["criteria"],
        "properties": {
            "criteria": {
                "type": "array",
                "items": {
                    "type": "object",
                    "required": ["number", "verdict", "reason"],
                    "properties": {
                        "number": {"type": "integer"},
                        "verdict": {"type": "string", "enum": ["pass", "fail", "unsure"]},
                        "reason": {"type": "string"},
                        "path": {"type": "string", "description": "The file quoted; empty for the check's output"},
                        "quote": {"type": "string", "description": "One passage, copied exactly; a pass needs it"},
                    },
                },
            }
        },
    },
)


class _Judgement(msgspec.Struct):
    number: int
    verdict: Literal["pass", "fail", "unsure"]
    reason: str
    path: str | None = None
    quote: str | None = None


def list_criteria(task: PlannedTask) -> list[str]:
    """Each on one line. A task with none is judged against its title and description."""
    fallback = f"The change does what the task's title and description ask: {task.title}"
    return [_squeeze(text) for text in task.criteria or (fallback,)]


async def confirm_submission(
    request: ReviewRequest, arguments: dict[str, Any]
) -> tuple[tuple[Finding, ...], list[str]]:
    """A finding for each criterion, and whatever is wrong with the submission."""
    try:
        judgements = msgspec.convert(arguments.get("criteria"), list[_Judgement], strict=False)
    except msgspec.ValidationError as error:
        return (), [f"`criteria` is malformed: {error}."]
    criteria = list_criteria(request.task)
    judgements.sort(key=lambda judgement: judgement.number)
    if (numbers := [judgement.number for judgement in judgements]) != list(range(1, len(criteria) + 1)):
        return (), [f"Each criterion from 1 to {len(criteria)} must be judged once; these were: {numbers}."]

    @cache
    def elsewhere() -> list[str]:
        # People quote a diff with its signs or without them.
        patch = request.change.patch
        return [request.check_output, patch, *(re.sub(rf"(?m)^{side}.*\n|^[ +-]", "", patch) for side in ("-", r"\+"))]

    findings, problems = [], []
    for judgement, criterion in zip(judgements, criteria, strict=True):
        quote, reason = (judgement.quote or "").strip(), judgement.reason.strip()
        path = (judgement.path or "").removeprefix(f"{request.folder}/").removeprefix("./")
        content = await _read_file(request, path)
        line = _locate(quote, content) if quote and content else 0
        label = f"Criterion {judgement.number}"
        if not reason:
            problems.append(f"{label} has no reason.")
        elif not quote and judgement.verdict == "pass":
            problems.append(f"{label} passes with no quote.")
        elif quote and not line and not any(_locate(quote, text) for text in elsewhere()):
            problems.append(
                f"{label}: the quote is not in {path or 'a named file'}, the diff or the check's output. "
                f"Copy one passage exactly: a whole line, or at least {SHORTEST_QUOTE} characters."
            )
        if content is None and path not in request.change.paths:
            path = ""
        text = f"“{criterion}”: {reason}"
        findings.append(Finding(text=text, level=judgement.verdict, path=path, line=line, quote=quote))
    return tuple(findings), problems


async def _read_file(request: ReviewRequest, path: str) -> str | None:
    """From the commit, not the disk: neither a link nor a stray file can then pass for evidence."""
    if not path or not path.isprintable() or len(path) > 4096:
        return None
    name = f"{request.commit}:{path}"
    size = await git(request.folder, "cat-file", "-s", name, ok=(0, 128))
    if not size or int(size) > MAX_BYTES:
        return None
    return await git(request.folder, "cat-file", "blob", name, ok=(0, 128))


def _locate(quote: str, text: str) -> int:
    """The line where the quote begins, or 0. Spacing is ignored, and a placeholder stands for what it hid."""
    lines = [_squeeze(line) for line in text.split("\n")]
    parts = [part for part in map(_squeeze, PLACEHOLDER.split(quote)) if part]
    if sum(map(len, parts)) < SHORTEST_QUOTE:
        return lines.index(parts[0]) + 1 if len(parts) == 1 and parts[0] in lines else 0
    flat = " ".join(filter(None, lines))
    start = end = flat.find(parts[0])
    for part in parts:
        if end < 0 or (end := flat.find(part, end)) < 0:
            return 0
        end += len(part)
    for number, line in enumerate(lines, 1):
        if (start := start - len(line) - bool(line)) < 0:
            return number
    return 0


def _squeeze(text: str) -> str:
    return " ".join(text.split())
