"""Installs one conda-forge package. It runs as a process of its own, so that rattler never loads into the engine."""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(spec: str, prefix: Path, downloads: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, prefix, cache_dir=downloads / "packages", execute_link_scripts=False, show_progress=False
    )


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))
    os._exit(0)  # rattler's threads can crash the interpreter as it shuts down
