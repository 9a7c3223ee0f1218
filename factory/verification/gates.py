"""The rules on a diff: what may never merge, and what is not obvious enough to merge unseen."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, groupby, islice

from factory.model.settings import Role
from factory.model.verdict import Evidence, Finding, Verdict
from factory.redaction.redactor import PLACEHOLDER, Hit
from factory.verification.change import Change, FileChange, Line
from factory.verification.check_setup import find_setup_edits

# Searched for in a path relative to the repository, by Python here and by JavaScript in a worker's pi.
TEST_PATHS: tuple[str, ...] = (
    r"(^|/)([Tt]ests?|__tests__|__snapshots__|testdata|e2e|androidTest)/",
    r"(^|/)[^/]+\.(Unit|Integration)?Tests?/",
    r"(^|/)spec/.*\.(rb|js|ts|lua|cr)$",
    r"(^|/)test[_-][^/]*\.(py|rb|c|cc|cpp|sh|js|mjs|lua|R)$",
    r"(^|/)(conftest\.py|tests?\.(py|rs|js|mjs|ts|sh))$",
    r"_(test|spec|unittest)\.(py|go|rb|rs|c|cc|cpp|exs|dart|js|ts|lua|sh|clj|zig)$",
    r"\.(test|spec|cy)\.[cm]?[jt]sx?$",
    r"[a-z0-9]Tests?\.(java|kt|scala|groovy|cs|fs|php|swift)$",
    r"\.(bats|feature)$",
)
MANY_LINES = 300
MANY_FILES = 10
MAX_FINDINGS = 20

_TEST_PATH = re.compile("|".join(TEST_PATHS))
_TEST = re.compile(
    r"""\s*(?:(?:async\s+)?def\s+test | func\s+(?:Test|test|Fuzz) | (?:public\s+)?function\s+test
    | (?:it|test|specify|scenario)(?:\.(?:each|concurrent|only))?(?:\s*[(`]|\s+["']) | Deno\.test\b | Scenario\b
    | @(?:Test|ParameterizedTest|test)\b | \[(?:Fact|Theory|Test|TestMethod)\b | TEST(?:_F|_P|_CASE)?\s*\()""",
    re.VERBOSE,
)
_INLINE_TEST = re.compile(r"\s*#\[(?:\w+::)?test\b")  # Rust keeps tests beside the code
_SKIP = re.compile(
    r"""\b(?:mark|pytest|unittest)\.(?:skip|xfail|expectedFailure) | \.skipTest\( | \bSkipTest\b | ^\s*@skip
    | \b(?:it|test|describe|suite|context|t|this)\.(?:skip|todo|Skip) | ^\s*x(?:it|test|describe|context)\b
    | ^\s*(?:skip|pending)(?:\s*$|\s*\(?\s*["']) | \{\s*skip: | @(?:Disabled|Ignore)\b | \[Ignore\b | \(Skip\s*=
    | markTestSkipped | GTEST_SKIP""",
    re.VERBOSE,
)
_FOCUS = re.compile(r"\s*(?:(?:it|test|describe|suite|context)\.only\b|f(?:it|describe)\s*\(\s*[\"'`])")
_CONFLICT = re.compile(r"(?:<{7}|>{7})(?: |$)")
_LOCK_FILE = re.compile(r"(\.lock|-lock\.(json|yaml)|(^|/)go\.sum)$")

FindSecrets = Callable[[str], list[Hit]]


def is_test(path: str) -> bool:
    return bool(_TEST_PATH.search(path))


def judge_change(change: Change, role: Role, find_secrets: FindSecrets, check: str) -> Evidence:
    """Fail a change that breaks a rule; otherwise pass it, with the reasons why it needs the person, if any."""
    findings = tuple(islice(_find_faults(change, role, find_secrets), MAX_FINDINGS))
    if not findings:
        return Evidence(kind="gates", verdict=Verdict.PASS, doubts=tuple(_find_doubts(change, role, check)))
    lines = [f"{_place(finding)}: {finding.text}" for finding in findings]
    reason = lines[0] + (f" (and {len(lines) - 1} more)" if lines[1:] else "")
    return Evidence(kind="gates", verdict=Verdict.FAIL, reason=reason, output="\n".join(lines), findings=findings)


def _place(finding: Finding) -> str:
    path = finding.path if finding.path.isprintable() else repr(finding.path)
    return f"{path}:{finding.line}" if finding.line else path


def _find_faults(change: Change, role: Role, find_secrets: FindSecrets) -> Iterator[Finding]:
    removed_lines = {line.text.strip() for file in change.files for line in file.removed}
    removed_text = "\n".join(removed_lines)

    def is_new(value: str) -> bool:
        return not all(part.strip() in removed_lines or part.strip() in removed_text for part in value.split("\n"))

    for file in change.files:
        faults = list(islice(_find_leaks(file, find_secrets, is_new), MAX_FINDINGS))
        if not role.may_change_tests and _changes_tests(file):
            faults.append((0, "This role may not change tests. Put the file's tests back as they were."))
        if file.status != "deleted" and file.path.lower().split("/")[0] == ".factory":
            faults.append((0, "Nothing under .factory/ may be committed."))
        if file.mode == "160000" and not _is_submodule(file, change):
            faults.append((0, "This folder is a repository of its own, so its files would be lost. Remove its .git."))
        markers = [line for line in file.added if _CONFLICT.match(line.text) and line.text.strip() not in removed_lines]
        if markers:
            faults.append((markers[0].number, "A conflict marker is left in. Resolve it, or indent it if an example."))
        yield from (Finding(text=text, level="critical", path=file.path, line=number) for number, text in faults)


def _find_leaks(
    file: FileChange, find_secrets: FindSecrets, is_new: Callable[[str], bool]
) -> Iterator[tuple[int, str]]:
    lines = file.added or [Line(0, text) for text in file.strings]
    if not lines:
        return
    # As one text, because a private key spans lines.
    text = "\n".join(line.text for line in lines)
    ends = list(accumulate(len(line.text) + 1 for line in lines))
    spans = [
        (hit.start, hit.end, f"Adds a secret ({hit.kind}). Read it from the environment or an ignored file.")
        for hit in find_secrets(text)
    ] + [
        (*match.span(), "Adds the placeholder of a redacted secret, which is not the real value. Take it out.")
        for match in PLACEHOLDER.finditer(text)
    ]
    for start, end, fault in spans:
        if is_new(text[start:end]):
            yield lines[bisect_right(ends, start)].number, fault


def _is_submodule(file: FileChange, change: Change) -> bool:
    """A link to a repository is deliberate if it was there before, or if .gitmodules declares it."""
    if any(line.text.startswith("Subproject commit ") for line in file.removed):
        return True
    declared = (line.text.strip() for other in change.files if other.path == ".gitmodules" for line in other.added)
    return f"path = {file.path}" in declared


def _changes_tests(file: FileChange) -> bool:
    inline = any(_INLINE_TEST.match(line.text) for line in (*file.added, *file.removed))
    return is_test(file.path) or is_test(file.old_path) or (inline and file.path.endswith(".rs"))


def _find_doubts(change: Change, role: Role, check: str) -> Iterator[str]:
    if not role.may_merge:
        yield "This role may not merge without approval."
    if paths := _find_removed_tests(change.files):
        yield f"It removes tests: {_list(paths)}."
    if paths := _find_skipped_tests(change.files):
        yield f"It skips tests: {_list(paths)}."
    if paths := find_setup_edits(change.files, check, is_test):
        yield f"It edits the set-up of the check or of CI: {_list(paths)}."
    if paths := [file.path for file in change.files if file.mode == "160000"]:
        yield f"It changes a submodule, whose content is not in the diff: {_list(paths)}."
    written = [file for file in change.files if not _LOCK_FILE.search(file.path)]
    lines = sum(len(file.removed) - len(file.added) for file in written)
    files = sum((file.status == "deleted") - (file.status == "added") for file in written)
    if files >= MANY_FILES:
        yield f"It deletes {files:,} more files than it adds."
    elif lines >= MANY_LINES:
        yield f"It deletes {lines:,} more lines than it adds."


def _count_tests(path: str, lines: Sequence[Line]) -> int:
    if path.endswith(".rs"):
        return sum(bool(_INLINE_TEST.match(line.text)) for line in lines)
    return sum(bool(_TEST.match(line.text)) for line in lines) if is_test(path) else 0


def _find_removed_tests(files: Sequence[FileChange]) -> list[str]:
    """Net, so that renaming a test or moving it to another file is ordinary work."""
    gains = {f.old_path: _count_tests(f.path, f.added) - _count_tests(f.old_path, f.removed) for f in files}
    lost = [path for path, gain in gains.items() if gain < 0] if sum(gains.values()) < 0 else []
    # A test runner finds files by name, and the lines of a renamed file are not in the diff.
    hidden = [f.old_path for f in files if f.status == "renamed" and _is_collected(f.old_path) > _is_collected(f.path)]
    # Tests in a form that is not recognised can only be counted by the file.
    deleted = [f.path for f in files if f.status == "deleted" and _is_collected(f.path) and not gains[f.path]]
    replaced = sum(f.status == "added" and is_test(f.path) for f in files) >= len(deleted)
    return list(dict.fromkeys(lost + hidden + ([] if replaced else deleted)))


def _is_collected(path: str) -> bool:
    return is_test(path.rpartition("/")[2])


def _find_skipped_tests(files: Sequence[FileChange]) -> list[str]:
    skipping, net = [], 0
    for file in files:
        if not is_test(file.path) and not file.path.endswith(".rs"):
            continue
        if any(_FOCUS.match(line.text) for line in file.added):
            return [file.path]
        old = {line.text.strip() for line in file.removed}
        gain = -_count_skips(file.path, file.removed)
        for _, run in groupby(enumerate(file.added), lambda pair: pair[1].number - pair[0]):
            block = [line for _, line in run]
            # A skip that arrives with a new test, say for another platform, takes nothing away.
            fresh = _count_tests(file.path, [line for line in block if line.text.strip() not in old])
            if file.status != "added" and not fresh:
                gain += _count_skips(file.path, block)
        net += gain
        if gain > 0:
            skipping.append(file.path)
    return skipping if net > 0 else []


def _count_skips(path: str, lines: Sequence[Line]) -> int:
    if path.endswith(".rs"):
        return sum(line.text.lstrip().startswith("#[ignore") for line in lines)
    return sum(bool(_SKIP.search(line.text)) for line in lines)


def _list(paths: Sequence[str]) -> str:
    return ", ".join(paths[:3]) + (f" and {len(paths) - 3} more" if paths[3:] else "")
