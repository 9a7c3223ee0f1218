"""Stands in for a panel. It writes its name and process id at its centre, and runs each line typed as Python."""

import os
import signal
import sys

name = sys.argv[1]
note = ""
continued = 0


def draw(*_):
    columns, rows = os.get_terminal_size()
    mark = f"<{name} {os.getpid()}>"
    os.write(1, f"\033[H\033[2J{note}\033[{rows // 2};{(columns - len(mark)) // 2}H{mark}\r\n".encode())


def count_continuation(*_):
    global continued, note
    continued += 1
    note = f"{name} got {continued} SIGCONT"
    draw()


def scribble():
    os.write(1, b"\033[H\033[2Jscribbled")


def factory():
    from layouts import interface

    return interface


def project(root="."):
    from pathlib import Path

    from factory.paths import Project

    return Project(Path(root))


signal.signal(signal.SIGWINCH, draw)
signal.signal(signal.SIGCONT, count_continuation)
draw()
for line in sys.stdin:
    try:
        note = f"{name} says {eval(line)}"
    except Exception as error:
        note = f"{name} failed: {error}"
    if "scribble" not in line:
        draw()
