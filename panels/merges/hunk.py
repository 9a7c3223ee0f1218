"""Shows a change in Hunk, with the review's findings as its notes."""

import json
import tempfile
from pathlib import Path

from panels.kit.opening import run_in_pane
from panels.kit.shell import Shell
from panels.kit.text import plain
from panels.merges.changes import Review


def show_in_hunk(panel: Shell, program: Path, title: str, review: Review) -> None:
    """Hunk gets the redacted patch rather than the worktree, so it shows no more than we do."""
    notes: dict[str, list[object]] = {}
    for finding in review.findings:
        line = max(1, finding.line)
        note = {"newRange": [line, line], "summary": plain(f"{finding.level}: {finding.text}"), "author": "review"}
        notes.setdefault(finding.path, []).append(note)
    files = [{"path": path, "annotations": found} for path, found in notes.items() if path]
    with tempfile.TemporaryDirectory(dir=panel.project.runtime) as folder:
        patch, context = Path(folder, "change.patch"), Path(folder, "findings.json")
        patch.write_text(plain(review.patch), encoding="utf-8")
        context.write_text(json.dumps({"version": 1, "summary": plain(title), "files": files}))
        command = [str(program), "patch", str(patch), "--agent-context", str(context), "--agent-notes"]
        run_in_pane(panel, [*command, "--no-extensions"], {"HUNK_DISABLE_UPDATE_NOTICE": "1", "HUNK_MCP_DISABLE": "1"})
