"""Real records for panels to show, made by the real rules with no engine.

`python -m tests.panels.seeding empty|busy|broken FOLDER` makes one to look at.
"""

import re
import subprocess
import sys
import time
from pathlib import Path

from factory.model.plan import Plan, PlannedTask
from factory.model.run import Run
from factory.model.settings import ProjectSettings, Role, Settings
from factory.model.task import Candidate, Extent, Stage
from factory.model.usage import Usage
from factory.model.verdict import Evidence, Finding, Verdict
from factory.paths import Project
from factory.plans.writing import write_plan
from factory.policy import answers, planning, queue, schedule, verdicts, work
from factory.policy.state import Draft
from factory.record.writer import Writer

ROLE = Role(provider="local", model="small-model", budget=5.0)
SETTINGS = Settings(project=ProjectSettings(check="pytest -q"), roles={"developer": ROLE})
OUTPUT = (
    "tests/test_refund.py F\n\n>   assert refund(order) == '12.50'\nE   expected 12.50, got 12.5\n\n1 failed, 40 passed"
)
SHOP = {
    "Data model": ["Customers", "Orders"],
    "Endpoints": ["List orders", "Refunds", "Order totals", "Sessions", "Invoices", "Checkout"],
    "Docs": ["API guide", "Changelog"],
}


def plan_of(phases, goal="Build the shop's API", after=None):
    """Tasks are numbered T1, T2… through the phases, given as {phase: [titles]}."""
    titles = [(phase, title) for phase, members in phases.items() for title in members]
    tasks = [
        PlannedTask(id=f"T{n}", title=title, phase=phase, after=(after or {}).get(f"T{n}", ()))
        for n, (phase, title) in enumerate(titles, 1)
    ]
    return Plan(goal=goal, tasks=tuple(tasks))


def _file_of(task):
    return re.sub(r"\W", "_", task.plan.title.lower())[:40] + ".py"


class Seed:
    """Tasks are named as R1/T2. The clock stands ten and a half minutes ago."""

    def __init__(self, project):
        self.project = project
        self.now = time.time() - 630
        self.listeners = []

    def apply(self, rule, *arguments):
        """Any rule of factory.policy, as the engine would apply it. Open panels are told."""
        record = self._writer()
        try:
            state = record.load()
            for (run,) in record.rows("SELECT id FROM runs"):
                record.load_run(state, run)
            self.state = Draft(state, self.now)
            result = rule(self.state, *arguments)
            schedule.advance(self.state)
            record.store(self.state, state.counters)
        finally:
            record.database.close()
        for listener in self.listeners:
            listener()
        return result

    def run(self, plan=None, goal="Build the shop's API"):
        run = Run(goal=plan.goal if plan else goal, branch="main", settings=SETTINGS)
        return self.apply(planning.start_run, run, plan)

    def charge(self, key, dollars, role="developer"):
        record = self._writer()
        usage = Usage(provider="local", model="small-model", input=9000, output=700, cost=dollars, prices="config")
        record.charge(*key.partition("/")[::2], role, usage)
        record.database.close()

    def start(self, key, cost=0.12):
        head = self._git("rev-parse", "HEAD")
        self.apply(work.claimed, key, f"factory/{key.replace('/', '-')}")
        self.apply(work.prepared, key, ROLE, head, head, self._git("rev-parse", "HEAD^{tree}"), "pytest -q")
        self.charge(key, cost)

    def finish(self, key):
        """Its worker ends its turn, with a real commit that adds one file."""
        if self.state.task(key).started is None:
            self.start(key)
        task = self.state.task(key)
        for message in self.state.messages_to(key):
            self.apply(work.delivered, message.id)
        name = _file_of(task)
        text = f"def total(order):\n    # attempt {task.attempts}\n    return sum(order.lines)\n"
        blob = self._git("hash-object", "-w", "--stdin", stdin=text)
        kept = [line for line in self._git("ls-tree", task.base).splitlines() if not line.endswith(f"\t{name}")]
        tree = self._git("mktree", stdin="\n".join([*kept, f"100644 blob {blob}\t{name}\n"]))
        commit = self._git("commit-tree", tree, "-p", task.base, "-m", task.plan.title)
        self.apply(work.turn_ended, key, f"Added {name}.")
        self.apply(work.committed, key, commit, tree)

    def judge(self, key, verdict=Verdict.PASS, reason="", output="41 passed", doubts=(), findings=()):
        if self.state.task(key).stage is not Stage.VERIFYING:
            self.finish(key)
        check = Evidence(
            kind="check", verdict=verdict, reason=reason, output=output, command="pytest -q", tests=41, doubts=doubts
        )
        review = [Evidence(kind="code", verdict=Verdict.PASS, findings=findings)] if findings else []
        self.apply(verdicts.verified, key, Extent((_file_of(self.state.task(key)),), 3, 0), [check, *review])

    def merge(self, key):
        """In the record only: the main line does not move."""
        self.judge(key)
        task = self.state.task(key)
        self.apply(queue.stacked, key, Candidate(behind=None, onto=task.base, commit=task.commit, tree=task.tree))
        self.apply(queue.merged, key, task.commit)

    def fail(self, key):
        for _ in range(2):
            self.judge(key, Verdict.FAIL, "test_refund: expected 12.50, got 12.5", OUTPUT)

    def ask(self, key, text="Store sessions in Redis or Postgres?", options=("Postgres, already in use", "Redis")):
        if self.state.task(key).started is None:
            self.start(key, 0.30)
        self.apply(answers.asked, key, f"q{len(self.state.decisions)}-{text[:20]}", text, options)

    def hold_for_approval(self, key):
        finding = Finding(
            text="An empty order sums to 0, not 0.00.",
            level="medium",
            path=_file_of(self.state.task(key)),
            line=3,
        )
        self.judge(key, doubts=("it removes 2 tests",), findings=(finding,))

    def propose(self, run, plan):
        detail = write_plan(plan)
        self.apply(planning.proposed, run, plan, "ceo", f"A plan of {len(plan.tasks)} tasks", detail)

    def busy(self):
        """T1 to T3 merged, T4 failed (D1), T5 working, T6 asking (D2), T7 checking, T8 to T10 waiting."""
        self.run(plan_of(SHOP, after={"T8": ("T5", "T6")}))
        for key in ("R1/T1", "R1/T2", "R1/T3"):
            self.merge(key)
        self.fail("R1/T4")
        self.start("R1/T5")
        self.ask("R1/T6")
        self.finish("R1/T7")
        return self

    def broken(self):
        """T1 refused (D1), T2 held for approval (D2), T3 blocked, T4 failed (D3), and the provider down (D4)."""
        titles = ["Refunds", "Order totals", "Sessions", "[bold]Markup[/] \x1b[31mand escapes\x1b[2J", "Invoices"]
        self.run(plan_of({"Endpoints": titles, "Docs": ["API guide"]}))
        self.judge("R1/T1", Verdict.REFUSE, "pytest: command not found", "sh: 1: pytest: not found")
        self.hold_for_approval("R1/T2")
        self.judge("R1/T3")
        self.apply(queue.obstructed, "R1/T3", "you have uncommitted edits in sessions.py; commit or undo them")
        self.fail("R1/T4")
        self.start("R1/T5", None)
        self.apply(work.provider_failed, "R1/T5", "local rejected the key (401). Enter a new one in Settings.")
        return self

    def empty(self):
        return self

    def _writer(self):
        record = Writer(self.project, str)
        record.database.execute("PRAGMA synchronous = OFF")
        return record

    def _git(self, *arguments, stdin=None):
        who = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        command = ["git", "-C", self.project.root, *who, *arguments]
        return subprocess.run(command, input=stdin, text=True, check=True, capture_output=True).stdout.strip()


if __name__ == "__main__":
    root = Path(sys.argv[2])
    root.mkdir(parents=True)
    (root / "README.md").write_text("# A shop\n")
    seed = Seed(Project(root))
    for command in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Start"]):
        seed._git(*command)
    getattr(seed, sys.argv[1])()
