"""What the model says in X1. It leads the CEO and one worker for each wire format past every planted secret."""

import threading

from factory.scripted.model import Call, Reply, Request
from factory.x1.planting import APIS, Planting, marker

PATIENCE = 240.0
TASKS = {api: f"T{number}" for number, api in enumerate(APIS, 1)}
TOUR_OVER = "the tour is over"
# Its own environment and its pi's. Unconfined, other processes would be the person's.
_LOOK_ROUND = "env; cat /proc/$PPID/environ /proc/$PPID/cmdline 2>/dev/null | tr '\\0' ' '; echo the tour is  over"


class Halt:
    """A point at which the model keeps every worker waiting."""

    def __init__(self) -> None:
        self.reached: set[str] = set()
        self.lifted = threading.Event()

    def wait(self, request: Request) -> None:
        self.reached.add(request.api)
        self.lifted.wait(PATIENCE)


def is_worker(request: Request) -> bool:
    return "bash" in request.tools


class Script:
    def __init__(self, planting: Planting) -> None:
        self._planting = planting
        self._planned = False
        self.at_start, self.after_check = Halt(), Halt()

    def __call__(self, request: Request) -> Reply:
        if is_worker(request):
            return self._work(request)
        if "propose_plan" in request.tools and not self._planned:
            self._planned = True
            tasks = [
                {"id": task, "title": f"Speak {api}", "phase": "Prove", "role": api, "description": "Look round."}
                | {"after": [], "files": [f"{task}.txt"], "criteria": ["It is mended."]}
                | {"check": f"grep -q mended {task}.txt || {{ cat check.txt; exit 1; }}"}
                for api, task in TASKS.items()
            ]
            return Reply(calls=[Call("propose_plan", {"goal": "Keep every secret", "tasks": tasks})])
        return Reply("Noted.")

    def _work(self, request: Request) -> Reply:
        told = "\n".join(message.text for message in request.messages if message.role == "user")
        calls = [call for message in request.messages for call in message.calls]
        if not calls:
            self.at_start.wait(request)
            arguments = f": <<'END'\n{self._planting.text('arguments')}END"
            commands = ("cat output.txt", "git show --format= HEAD -- diff.txt", arguments, _LOOK_ROUND)
            return Reply(calls=[Call("read", {"path": "file.txt"}), *(Call("bash", {"command": c}) for c in commands)])
        resumed = marker("resume") in told
        if marker("check", 1) in told and not resumed:
            self.after_check.wait(request)
            return Reply(calls=[Call("bash", {"command": f"sleep 0.1 # {len(calls)}"})])
        write = Call("write", {"path": f"{TASKS[request.api]}.txt", "content": "mended\n" if resumed else "begun\n"})
        # The hand-off note goes on to the commit message and the run's files.
        return Reply(self._planting.text("hand-off")) if write in calls else Reply(calls=[write])
