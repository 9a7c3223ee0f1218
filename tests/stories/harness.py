"""Whole runs: the real command, engine, pi and git, with only the model scripted."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import contextmanager

import psutil

from factory import paths
from factory.api.client import Client
from factory.scripted.model import Call, Reply, ScriptedModel
from factory.settings.config import change_config
from factory.settings.project import change_settings
from factory.views.outcome import outcome

PATIENCE = float(os.environ.get("FACTORY_TEST_PATIENCE", 180))
KEY = "made-up-" + "k3y" * 8


def write(path, content="x\n"):
    return Reply(calls=(Call("write", {"path": path, "content": content}),))


def bash(command):
    return Reply(calls=(Call("bash", {"command": command}),))


def ask(question, *options):
    return Reply(calls=(Call("ask_user_question", {"question": question, "options": list(options)}),))


def done(text="Done."):
    return Reply(text)


def until(holds, what="the condition"):
    deadline = time.monotonic() + PATIENCE
    while not (value := holds()):
        assert time.monotonic() < deadline, f"{what} never held"
        time.sleep(0.02)
    return value


class Gate:
    """A step that keeps the model silent until the test opens it."""

    def __init__(self, then):
        self.then, self.reached, self.opened = then, threading.Event(), threading.Event()

    def __call__(self, request):
        self.reached.set()
        self.opened.wait(PATIENCE)
        return self.then(request) if callable(self.then) else self.then

    def wait(self):
        assert self.reached.wait(PATIENCE), "the worker never got there"

    def open(self):
        self.opened.set()


def task_of(request):
    """The id of the task whose worker made this request."""
    first = request.messages[0].text if request.messages else ""
    return found[1] if (found := re.match(r"Your task is ([\w-]+):", first)) else None


class Factory:
    """`steps[TASK]` lists a worker's replies in turn: each a Reply, or a function of the request.

    A task with no steps writes TASK.txt. Past its last step a worker says that it is done.
    `others` answers the CEO and the reviewers.
    """

    def __init__(self, project):
        self.point_at(project)
        self.steps = {}
        self.others = lambda request: Reply("No script answers this.", status=400)
        self.model = ScriptedModel(self._reply)

    def point_at(self, project):
        self.project, self.root, self.client = project, project.root, Client(project)

    def _reply(self, request):
        if (task := task_of(request)) is None:
            return self.others(request)
        steps = self.steps.get(task, [write(f"{task}.txt")])
        turn = sum(message.role == "assistant" for message in request.messages)
        step = steps[turn] if turn < len(steps) else done(f"{task} is done.")
        return step(request) if callable(step) else step

    def use(self, api):
        block = {"api": api, "base_url": self.model.base_url(api), "api_key_env": "SCRIPTED_KEY"}
        change_config({"providers.local": block | {"prices": {"scripted": {"input": 3.0, "output": 15.0}}}})

    def set(self, **changes):
        """Project settings by name; a role's as role__key."""
        keys = {name: "roles." + name.replace("__", ".") if "__" in name else f"project.{name}" for name in changes}
        change_settings(self.project, {keys[name]: value for name, value in changes.items()})

    def cli(self, *args, code=0, input=None):
        command = [sys.executable, "-P", "-m", "factory", "-C", self.root, *args]
        env = os.environ | {"SCRIPTED_KEY": KEY}
        result = subprocess.run(command, input=input or "", capture_output=True, text=True, env=env, timeout=PATIENCE)
        assert code in (None, result.returncode), f"{result.stdout}\n{result.stderr}\n{self.engine_log()}"
        return result

    def json(self, *args, **options):
        return json.loads(self.cli(*args, "--json", **options).stdout)

    def run(self, plan, code=0):
        return self.json("run", "--plan", "-", input=plan, code=code)

    def start(self, plan):
        return self.json("run", "--plan", "-", "--detach", input=plan)

    def wait(self, code=0):
        return self.json("wait", code=code)

    def answer(self, kind, choice, note="", code=0):
        """Answer the first decision of that kind, and wait."""
        self.cli("answer", self.decision(kind).id, choice, "--note", note)
        return self.wait(code)

    def outcome(self, run=None):
        return self.client.read(outcome, run)

    def task(self, name, run=None):
        return next(task for task in self.outcome(run).tasks if task.id == name)

    def reaches(self, name, state, run=None):
        return until(lambda: (task := self.task(name, run)).state == state and task, f"{name} being {state}")

    def decision(self, kind):
        def find():
            return next((d for d in self.client.read(lambda record: record.open_decisions()) if d.kind == kind), None)

        return until(find, f"a {kind} decision")

    def events(self, kind):
        return self.client.read(lambda record: record.events("kind = ? ORDER BY id", kind))

    def requests(self, task):
        return [request for request in self.model.requests if task_of(request) == task]

    def told(self, task):
        """All that the task's worker has been told, in its one conversation."""
        return [message.text for message in self.requests(task)[-1].messages if message.role == "user"]

    def git(self, *args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *identity, *args], cwd=self.root, text=True).strip()

    def commit(self, files, message="By the person"):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        self.git("add", "--", *files)
        self.git("commit", "-qm", message)
        return self.git("rev-parse", "HEAD")

    def pis(self):
        """This project's pi processes, by the name of their folder."""
        found = defaultdict(list)
        for process in psutil.process_iter(["cwd", "exe"]):
            cwd, exe = process.info["cwd"] or "", process.info["exe"] or ""
            if cwd.startswith(str(self.project.worktrees)) and exe.endswith("node"):
                found[cwd.rpartition("/")[2]].append(process)
        return found

    def kill_engine(self):
        os.kill(self.outcome().engine_pid, signal.SIGKILL)
        until(lambda: not self.client.is_running(), "the engine ending")

    def engine_log(self):
        log = self.project.folder / "engine.log"
        return log.read_text() if log.exists() else ""


@contextmanager
def factory_in(project: paths.Project):
    """Checked by `true`, with no reviews, until the test sets otherwise."""
    factory = Factory(project)
    with factory.model:
        factory.use("openai-completions")
        factory.set(check="true", review=[], developer__provider="local", developer__model="scripted")
        try:
            yield factory
        finally:
            for step in (step for steps in factory.steps.values() for step in steps if isinstance(step, Gate)):
                step.open()
            factory.client.stop()
    assert "Traceback" not in factory.engine_log(), factory.engine_log()
