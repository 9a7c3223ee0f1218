"""The first thing a pane runs: it locks the conversation, then becomes pi, which keeps the lock until it dies.

The command comes in a file, so that none of it passes through tmux's parser or shows in its arguments.
"""

import fcntl
import json
import os
import sys
import time

DYING_SECONDS = 3  # a pi that was just killed holds the lock a little longer


def enter(launch_file: str) -> None:
    with open(launch_file, "rb") as file:  # noqa: PTH123 - importing pathlib would slow every start
        launch = json.load(file)
    lock = os.open(launch["lock"], os.O_RDONLY | os.O_CREAT, 0o600)
    deadline = time.monotonic() + DYING_SECONDS
    while True:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            if time.monotonic() > deadline:
                sys.exit("Another pi has this conversation open.")
            time.sleep(0.02)
    os.set_inheritable(lock, True)
    os.chdir(launch["cwd"])
    os.execvpe(launch["argv"][0], launch["argv"], launch["env"] | {"TERM": os.environ["TERM"]})


if __name__ == "__main__":
    enter(sys.argv[1])
