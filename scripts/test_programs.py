"""Installs the programs that the tests run, once, so that no test waits for a download."""

import os
import sys

from factory.programs import install, report


def say(text: str) -> None:
    print(text, file=sys.stderr)


if __name__ == "__main__":
    os.environ["FACTORY_OMA"] = os.environ.get("FACTORY_OMA") or "off"
    report.setup(say)
    install.require("gitea", say)
