"""`python -m panels NAME ROOT` runs one panel, and imports no other."""

import gc
import importlib
import sys
from pathlib import Path

from factory.paths import Project
from panels.kit.names import PAGE_OF


def main(arguments: list[str]) -> int:
    if len(arguments) != 2 or arguments[0] not in PAGE_OF or not Path(arguments[1]).is_dir():
        print(f"Usage: python -m panels NAME FOLDER, where NAME is one of {', '.join(PAGE_OF)}.", file=sys.stderr)
        return 2
    gc.disable()  # imports make no garbage, and collecting during them costs a tenth of the start
    app = importlib.import_module(f"panels.{arguments[0]}.panel").App(Project(Path(arguments[1])))
    gc.freeze()
    gc.enable()
    app.run()
    return app.return_code or 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
