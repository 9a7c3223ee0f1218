"""A scripted reviewer that approves, for the demo and for tests of whole runs."""

import re

from factory.scripted.values import Call, Reply, Request


def approving_review(request: Request) -> Reply | None:
    """The answer to a criteria or code review's request, or None if it is neither."""
    if "submit_review" in request.tools:
        return _approve_criteria(next(message.text for message in request.messages if "<criteria>" in message.text))
    if "task_done" in request.tools:
        return Reply(calls=[Call("task_done", {"state": "DONE"})])
    if "approve_all_comments" in request.tools:
        return Reply(calls=[Call("approve_all_comments", {})])
    if request.headers.get("user-agent", "").startswith("open-code-review"):
        return Reply("Nothing to add.")  # grouping files or planning, both of which it can do without
    return None


def _approve_criteria(brief: str) -> Reply:
    numbers = re.findall(r"(?m)^(\d+)\. ", brief.partition("\n</criteria>")[0])
    diff = brief.rpartition("\n<diff>\n")[2]
    path, quote = "", diff.partition("\n")[0]  # a header will do for a change that adds no text
    for section in diff.split("\ndiff --git "):
        name = re.search(r"(?m)^\+\+\+ b/([^\t\n]+)", section)
        if name and (added := re.search(r"(?m)^\+(?!.*REDACTED)(.*\w.*)", section[name.end() :])):
            path, quote = name[1], added[1].strip()[:200]
            break
    verdict = {"verdict": "pass", "reason": "Approved by a scripted reviewer.", "path": path, "quote": quote}
    return Reply(calls=[Call("submit_review", {"criteria": [{"number": int(n), **verdict} for n in numbers]})])
