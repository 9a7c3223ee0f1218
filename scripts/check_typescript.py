"""Type-checks our TypeScript against the very packages that it runs with."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from factory.programs.install import own_folder, require

AGENTS = Path(__file__).parent.parent / "factory" / "agents"
SOURCES = {AGENTS / "pi" / "bridge": "pi", AGENTS / "ceo" / "sidecar": "pi-durable"}


def check(source: Path, package: str) -> int:
    require(package)
    typescript = require("typescript") / "node_modules"
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(source, Path(scratch, source.name)))
        Path(scratch, "package.json").write_text('{"type": "module"}')
        (copy / "node_modules").mkdir()
        (copy / "node_modules/@types").symlink_to(typescript / "@types")
        (copy / "node_modules/@earendil-works").symlink_to(own_folder(package) / "node_modules/@earendil-works")
        return subprocess.run([require("node"), typescript / "typescript/bin/tsc", "-p", "."], cwd=copy).returncode


if __name__ == "__main__":
    sys.exit(max(check(source, package) for source, package in SOURCES.items()))
