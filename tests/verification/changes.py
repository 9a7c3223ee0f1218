"""Real commits for the verification tests."""

import subprocess

from factory.verification.change import read_change


def run_git(root, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(
        ["git", *identity, *args], cwd=root, check=True, capture_output=True, text=True
    ).stdout.strip()


def commit(root, files):
    """Write the files (None deletes one) and commit everything."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    run_git(root, "add", "-A")
    run_git(root, "commit", "-qm", "Change", "--allow-empty")
    return run_git(root, "rev-parse", "HEAD")


async def make_change(root, before, after):
    return await read_change(root, commit(root, before), commit(root, after))
