"""Runs Open Code Review, and passes a change only if every file of code was really reviewed."""

import asyncio
import hashlib
import json
import re
import shutil
import time
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from factory.errors import FactoryError
from factory.git.command import git
from factory.launcher.launch import Ran, Reach, prepare, run
from factory.model.verdict import Evidence, Finding, Verdict
from factory.programs.install import require
from factory.verification.change import FileChange
from factory.verification.ocr_relay import LEVELS, Relay, open_relay
from factory.verification.review import ReviewRequest, clip, one_line, request_allowance

Json = dict[str, Any]

SERIOUS = LEVELS[:2]
# Prose, data and generated files, by name in lower case. Everything else is code.
NOT_CODE = (
    *("*.md", "*.markdown", "*.rst", "*.txt", "*.adoc", "*.org", "*.tex", "*.bib", "license", "readme", "notice"),
    *("*.csv", "*.tsv", "*.jsonl", "*.log", "*.svg", "*.pdf", "*.po", "*.snap", "*.ipynb", ".gitignore", ".env*"),
    *("*.lock", "*-lock.json", "*-lock.yaml", "go.sum", "*.min.js", "*.min.css", "*.map", "*.pb.go", "*_pb2.py"),
)
_DATA = (".json", ".xml", ".yaml", ".yml", ".geojson", ".html")  # reviewed, unless too large to be hand-written
_PROTOCOLS = {"anthropic-messages": "anthropic", "openai-responses": "openai-responses"}
_WAY_OUT = 'or set review = ["criteria"] under [project] in .factory/settings.toml.'


class _NotReviewed(FactoryError):
    """The review did not really happen."""


async def review_code(request: ReviewRequest) -> Evidence:
    started = time.monotonic()
    # Its home folder is here too, and its logs hold the code unredacted. The same name, so a crash's remains go too.
    scratch = request.project.runtime / f"ocr-{hashlib.sha256(request.name.encode()).hexdigest()[:10]}"
    try:
        evidence = await _review(request, scratch)
    except (FactoryError, OSError) as error:
        reason = one_line(f"The code was not reviewed: {error}")
        evidence = Evidence(kind="code", verdict=Verdict.REFUSE, reason=reason, output=clip(str(error), 8000))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return replace(evidence, commit=request.commit, seconds=time.monotonic() - started)


def _is_code(file: FileChange) -> bool:
    name = file.path.rpartition("/")[2].lower()
    written = bool(file.added or file.removed) and file.status != "deleted" and file.mode not in ("120000", "160000")
    return written and not any(fnmatchcase(name, pattern) for pattern in NOT_CODE)


async def _review(request: ReviewRequest, scratch: Path) -> Evidence:
    code = [file.path for file in request.change.files if _is_code(file)]
    if not code:
        return Evidence(kind="code", verdict=Verdict.PASS, reason="No code changed, so it was not reviewed.")
    if request.route.provider == "openai-codex":
        raise _NotReviewed(
            f"Open Code Review cannot use a Codex login. Give [roles.reviewer] another provider, {_WAY_OUT}"
        )
    command = await _set_up(request, scratch, code)
    async with open_relay(request.proxy_url, request.route, request_allowance(request.change)) as relay:
        preview = await _run(request, scratch, relay, [*command, "--preview"])
        expected, doubts = _read_preview(preview, code)
        if not expected:
            reason = "The changed files are vendored or data, so they were not reviewed."
            return Evidence(kind="code", verdict=Verdict.PASS, reason=reason, doubts=doubts)
        report = await _run(request, scratch, relay, command)
    findings = _read_findings(report)
    doubts += tuple(one_line(f"Code review has a finding {fault}") for fault in list(dict.fromkeys(relay.ungraded))[:3])
    serious = [finding for finding in findings if finding.level in SERIOUS]
    if not serious:  # a serious finding stands, whatever became of the other files
        _confirm_coverage(report, expected, request.commit, relay.last_error)
    return Evidence(
        kind="code",
        verdict=Verdict.FAIL if serious else Verdict.PASS,
        reason=one_line(f"Code review, {len(serious)} serious: {_describe(serious[0])}") if serious else "",
        doubts=() if serious else doubts,
        command=f"ocr review --from {request.base} --to {request.commit}",
        output="\n".join(map(_describe, findings)) or f"No findings. Files reviewed: {len(expected)}.",
        findings=findings,
    )


async def _set_up(request: ReviewRequest, scratch: Path, code: list[str]) -> list[str]:
    """Returns the command."""
    program = await asyncio.to_thread(require, "ocr")
    shutil.rmtree(scratch, ignore_errors=True)
    (scratch / "tree").mkdir(parents=True)
    # It reads the commits through an empty work tree. In a real one, the change's own .opencodereview/rule.json,
    # .gitignore or .gitattributes could exempt its files, or write the reviewer's checklist.
    git_dir = await git(request.folder, "rev-parse", "--absolute-git-dir")
    (scratch / "tree/.git").write_text(f"gitdir: {git_dir}", errors="surrogateescape")
    # Its patterns ignore case, so an exclusion must not catch a file of code too.
    wanted = {path.lower() for path in code}
    others = [re.sub(r"[][*?{}\\]", r"\\\g<0>", path) for path in request.change.paths if path.lower() not in wanted]
    (scratch / "rule.json").write_text(json.dumps({"include": ["**/*"], "exclude": others}))
    task = request.task
    background = "\n".join(
        [task.title, task.description, *(f"- {text}" for text in task.criteria), request.role.prompt]
    )
    background = background.replace("ocr_user_background>", "ocr_user_background >")  # a tag that it reserves
    (scratch / "task.md").write_text(clip(background, 6000), errors="replace")
    options = {
        "repo": scratch / "tree",
        "from": request.base,
        "to": request.commit,
        "rule": scratch / "rule.json",
        "background-file": scratch / "task.md",
        "output": scratch / "report.json",
        "format": "json",
        "audience": "agent",
        "effort": "low",  # one round; more rounds repeat the same findings
        "concurrency": 4,
        "timeout": int(request.seconds // 60) + 1,
        "max-tokens": (request.route.context_window or 0) * 3 // 4,
    }
    return [str(program), "review", *(f"--{name}={value}" for name, value in options.items())]


async def _run(request: ReviewRequest, scratch: Path, relay: Relay, command: list[str]) -> Json:
    env = {
        "HOME": str(scratch),  # the person's own config would beat the variables below, and bypass the proxy
        "XDG_CONFIG_HOME": str(scratch),
        "GIT_INDEX_FILE": str(scratch / "index"),  # git looks there for the attributes that a work tree lacks
        "OCR_NO_UPDATE": "1",
        "OCR_ENABLE_TELEMETRY": "0",
        "OCR_LLM_URL": relay.url,
        "OCR_LLM_TOKEN": request.route.token,
        "OCR_LLM_MODEL": request.route.model,
        "OCR_LLM_PROTOCOL": _PROTOCOLS.get(request.route.api, "openai"),
        "OCR_LLM_TIMEOUT": "900",
    }
    output = scratch / "report.json"
    output.unlink(missing_ok=True)
    launch = await asyncio.to_thread(
        prepare, request.project, command, Reach(scratch / "tree", writable=(scratch,)), env
    )
    running: asyncio.Future[Any] = asyncio.ensure_future(run(launch, request.seconds))
    try:
        await asyncio.wait([running, relay.gave_up], return_when=asyncio.FIRST_COMPLETED)
    finally:
        running.cancel()
        await asyncio.wait([running])
    if relay.gave_up.done():
        raise _NotReviewed(relay.gave_up.result())
    ran: Ran = running.result()
    if ran.timed_out:
        raise _NotReviewed(f"it took more than {request.seconds:g} seconds.")
    if ran.code:
        said = re.sub(r"(?m)^warning: git .*\n", "", ran.output)
        raise _NotReviewed(relay.last_error or f"Open Code Review exited with {ran.code}: {said}")
    try:
        return dict(json.loads(output.read_bytes()))
    except (OSError, ValueError):
        raise _NotReviewed(f"Open Code Review wrote no report: {ran.output}") from None


def _read_preview(preview: Json, code: list[str]) -> tuple[set[str], tuple[str, ...]]:
    """The files that must be reviewed, and doubts about the rest. Its report is silent on what it leaves out."""
    listed = {file["path"]: file for file in preview["files"] or ()}
    expected, withheld = set(), []
    for path in code:
        why = listed[path].get("exclude_reason") if path in listed else "unreadable name"
        if not why:
            expected.add(path)
        elif why in ("provider_directory", "secret_exclude"):
            withheld.append(path)
        elif why != "too_large" or not path.lower().endswith(_DATA):
            raise _NotReviewed(f"Open Code Review skips {path} ({why.replace('_', ' ')}). Change that, {_WAY_OUT}")
    doubt = one_line(f"Code review leaves out vendored and key files: {', '.join(withheld)}")
    return expected, (doubt,) if withheld else ()


def _confirm_coverage(report: Json, expected: set[str], commit: str, last_error: str) -> None:
    manifest = report.get("manifest") or {}
    completed = {item["path"] for item in manifest.get("coverage", {}).get("completed") or ()}
    if missed := sorted(expected - completed):
        raise _NotReviewed(f"{len(missed)} of {len(expected)} files got no verdict, such as {missed[0]}. {last_error}")
    if report["status"] != "complete":
        raise _NotReviewed(f"Open Code Review's result is {report['status']}: {report.get('message')}")
    if not manifest["input"]["resolved_head"].startswith(commit):
        raise _NotReviewed("Open Code Review looked at another commit.")
    if (report["tool_calls"].get("failure_by_tool") or {}).get("code_comment"):
        raise _NotReviewed("the reviewer's model wrote a finding that could not be read.")


def _read_findings(report: Json) -> tuple[Finding, ...]:
    findings = {
        Finding(
            text=comment["content"].strip(),
            level=comment.get("severity") or "low",
            path=comment["path"],
            line=comment.get("start_line", 0),
            quote=comment.get("existing_code", ""),
        ): None
        for comment in report.get("comments") or ()
    }
    return tuple(sorted(findings, key=lambda finding: (LEVELS.index(finding.level), finding.path, finding.line)))


def _describe(finding: Finding) -> str:
    return f"{finding.path}{f':{finding.line}' if finding.line else ''} ({finding.level}): {finding.text}"
