"""`python -m factory.engine ROOT`, which the client runs when a command needs an engine."""

import resource
import sys
from pathlib import Path

from factory.errors import FactoryError
from factory.paths import Project
from factory.record.presence import claim

_OPEN_FILES = 1024  # macOS starts a process with 256


def main() -> None:
    project = Project(Path(sys.argv[1]))
    if claim(project):
        # Only now: each panel of a launch starts an engine, and all but one leave at once.
        import asyncio
        import logging

        from factory.engine.life import live

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))
        logging.basicConfig(format="%(asctime)s %(message)s")
        try:
            asyncio.run(live(project))
        except FactoryError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
