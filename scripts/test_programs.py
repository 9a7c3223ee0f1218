"""Installs the programs that the tests run, once, so that no test waits for a download."""

import sys

from factory.programs import install, report


def say(text: str) -> None:
    print(text, file=sys.stderr)


if __name__ == "__main__":
    report.setup(say)
    install.require("gitea", say)
