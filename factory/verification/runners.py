"""Reads what well-known test runners print: how many tests ran, which failed, or that there were none."""

import re

from msgspec import Struct


class Reading(Struct, frozen=True):
    tests: int | None  # passed and failed together; None where no runner gave a count
    failed: tuple[str, ...]  # names, in order
    any_failed: bool
    any_seen: bool  # some test exists, even if it was skipped or not counted


def _any_line(*patterns: str) -> re.Pattern[str]:
    return re.compile("^(?:" + "|".join(patterns) + ")", re.M)


# Summary lines that hold counts such as "3 passed".
_SUMMARY = _any_line(
    r"=* ?(?:\d+ [a-z ]{1,20}, )*\d+ [a-z ]{1,20} in [\d.]+ ?s.*",  # pytest
    r"test result: .*",  # cargo
    r" *Tests:? +\d.*",  # jest, vitest
    r" +\d+ (?:passing|failing|pending)\b.*",  # mocha
)
_COUNT = re.compile(r"(?<!\d)(\d{1,9}) (x?pass|x?fail|error|skipped|ignored|pending|todo)")
_TOTAL = _any_line(r"Ran (\d{1,9}) tests? in ", r"[#ℹ] tests (\d{1,9})$")  # unittest, node
_GO_TEST = _any_line(r"--- (?:PASS|FAIL): ")
_GO_VERBOSE = _any_line(r"=== RUN ")
_GO_PACKAGE = _any_line(r"ok +\t(?!.*\[no tests to run\])")
_FAILED_NAME = _any_line(
    r"(?:FAILED|ERROR) (\S+\.\w+(?:::.*?)?)(?: - .*)?$",  # pytest
    r"(?:FAIL|ERROR): (\w+ \(\S+\))",  # unittest
    r"--- FAIL: (\S+)",  # go
    r"test (.+) \.\.\. FAILED$",  # cargo
    r"---- (.+) stdout ----$",  # cargo --quiet
    r"  ● (?!Console$)(.+)",  # jest
    r" FAIL  (.+ > .+)",  # vitest
    r" *not ok \d+ - (.+)",  # TAP
    r" *✖ (.+) \([\d.]+ms\)$",  # node
)
_FAILED = _any_line(r"FAIL\b", r"FAILED \(", r"[#ℹ] fail [1-9]")

# Said by a runner that then exits 0.
_NONE_PASSING = _any_line(
    r"\? +\t\S+\t\[no test files\]",
    r"\t\S+\t+coverage: 0\.0% of statements",
    r"ok +\t.*\[no tests to run\]",
    r"running 0 tests$",
    r"[#ℹ] tests 0$",
    r" +0 passing\b",
    r"make(?:\[\d+\])?: Nothing to be done for [`'‘](?:test|tests|check)['’]",
    r"make(?:\[\d+\])?: [`'‘](?:test|tests|check)['’] is up to date",
)
# Said as its last word, whatever the exit code.
_NONE = _any_line(
    r"=* ?no tests ran in ",
    r"=* ?(?:\d+ (?:deselected|warnings?)(?:, )?)+ in [\d.]+ ?s",
    r"Ran 0 tests in ",
    r"(?:Error: )?No test(?:s| files) found",
    r"Error: no test specified",
    r"no packages to test",
    r"go: warning: \S+ matched no packages",
)
_ABSENT = _any_line(
    r"\S.*python[\d.]*: No module named '?(?:pytest|tox|nox|nose2?|coverage)'?$",
    r"error: Failed to spawn: .*",
    r"ImportError: Start directory is not importable.*",
    r"g?make(?:\[\d+\])?: \*\*\* No rule to make target [`'‘][^'’]*['’]\. +Stop\.",
    r"g?make(?:\[\d+\])?: \*\*\* (?:No targets.*|\[.*\] Error 12[67])$",
    r"npm (?:error|ERR!) (?:Missing script: .*|enoent Could not read package\.json.*)",
    r".?ERR_PNPM_NO_SCRIPT.*",
    r"error Command \".*\" not found\.",
    r"Usage Error: Couldn't find a script named .*",
    r"error: (?:could not find `Cargo\.toml`|no such command: |rustup could not choose a version).*",
    r"go: (?:go\.mod file not found|cannot find main module).*",
    r"(?:# )?pattern \S+: directory prefix \S+ does not contain main module.*",
    r"\S*sh: -c: line \d+: (?:syntax error|unexpected EOF).*",
)
_LAST_LINES = 15


def read_tests(output: str) -> Reading:
    counts = [(int(count), word) for line in _SUMMARY.findall(output) for count, word in _COUNT.findall(line)]
    ran = [count for count, word in counts if word.endswith(("pass", "fail"))]
    ran += [int(found[found.lastindex or 0]) for found in _TOTAL.finditer(output)]
    if _GO_VERBOSE.search(output):  # otherwise go names only its failures
        ran.append(len(_GO_TEST.findall(output)))
    failed = tuple(dict.fromkeys(found[found.lastindex or 0] for found in _FAILED_NAME.finditer(output)))
    return Reading(
        tests=sum(ran) if ran else None,
        failed=failed,
        any_failed=bool(failed or _FAILED.search(output) or any(n and w in ("fail", "error") for n, w in counts)),
        any_seen=bool(any(ran) or any(count for count, _ in counts) or _GO_PACKAGE.search(output)),
    )


def reports_no_tests(output: str, code: int) -> bool:
    reading = read_tests(output)
    if code == 0:
        return not reading.any_seen and bool(_NONE.search(output) or _NONE_PASSING.search(output))
    return not reading.any_failed and bool(_NONE.search(_last_lines(output)))


def find_absence(output: str) -> str | None:
    """The line of a failed command which says that its runner, script or target is not there."""
    found = _ABSENT.search(_last_lines(output))
    # A test that fails may print anything; a missing module is another matter, and go reports it as a failure.
    return found[0] if found and ("main module" in found[0] or not read_tests(output).any_failed) else None


def _last_lines(output: str) -> str:
    return "\n".join(output.splitlines()[-_LAST_LINES:])
