"""The demo in the interface. Unlike real work, it ends when the person leaves."""

import signal
import subprocess
import sys
import time
from collections.abc import Callable

from factory.api.client import Client
from layouts import interface

_ENDINGS = (signal.SIGHUP, signal.SIGTERM, signal.SIGINT)


def show(client: Client, say: Callable[[str], object]) -> None:
    project = client.project
    attached: list[int] = []
    for ending in _ENDINGS:
        signal.signal(ending, lambda *_: sys.exit())
    try:
        interface.open_interface(project, attach=lambda command: attached.append(subprocess.call(command)))
        if not attached:  # it shows in the multiplexer that this terminal is inside
            say("The demo ends when you close its interface, or press Ctrl+C here.")
            while interface.is_open(project):
                time.sleep(1)
    finally:
        for ending in _ENDINGS:
            signal.signal(ending, signal.SIG_IGN)  # a closing terminal can hang up twice
        interface.close(project)
        client.stop()
    say(f"The demo has ended. What it built is in {project.root}. To begin your own, run `factory` in any folder.")
