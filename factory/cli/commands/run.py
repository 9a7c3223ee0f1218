import os
import sys
from contextlib import suppress
from typing import BinaryIO

import click
import msgspec

from factory.api.client import Client
from factory.api.requests import Answer, StartRun
from factory.cli.following import await_rest, follow
from factory.cli.options import client_here, detach_option, json_option, project_command
from factory.cli.output import plain, print_decisions, print_json, progress, task_table
from factory.cli.preparing import get_ready, offer_repository
from factory.errors import BadInput
from factory.model.plan import Plan
from factory.trust.acceptance import accept
from factory.views.outcome import Outcome, task_lines, tasks_of


@project_command
@click.argument("goal", required=False)
@click.option(
    "--plan", "plan_file", type=click.File("rb"), help="Run a written plan (- for stdin), with no planning call."
)
@click.option("--yes", "-y", is_flag=True, help="Approve the CEO's plan unseen.")
@click.option("--dry-run", is_flag=True, help="Only print the tasks of a written plan.")
@detach_option
@json_option
def command(
    goal: str | None, plan_file: BinaryIO | None, yes: bool, dry_run: bool, detach: bool, as_json: bool
) -> None:
    """Start a run from a goal or a written plan.

    It returns when nothing can move without you, and prints the outcome.

    \b
      factory run "Add a --json flag to the report command"
      factory run --plan plan.md
    """
    if bool(goal and goal.strip()) == bool(plan_file):
        raise BadInput('Give a goal, as in `factory run "Add a login page"`, or a written plan with --plan FILE.')
    if goal and " " not in goal and os.path.isfile(goal):  # noqa: PTH113 (unlike Path's, it takes any text)
        raise BadInput(f"{goal} is a file. To run it as a plan: factory run --plan {goal}")
    if dry_run and not plan_file:
        raise BadInput("--dry-run reads a written plan, so it needs --plan FILE.")
    client, request = client_here(), StartRun(goal=goal, approve=yes)
    if plan_file:
        request, plan = _read(client, plan_file)
        if dry_run:
            _print_tasks(client, plan, as_json)
            return
    offer_repository(client.project)
    accept(client.project)
    get_ready(client)
    started = client.post("/runs", request, Outcome)
    progress(f"{started.run} {started.state}" + (f", checked by: {started.check}" if started.check else ""))
    if goal and not (detach or as_json) and sys.stdin.isatty() and sys.stdout.isatty():
        _ask_about_plans(client, started)
    follow(client, started, as_json, detach)


def _read(client: Client, file: BinaryIO) -> tuple[StartRun, Plan]:
    """Read here as well as in the engine, so that a mistake starts nothing and makes nothing."""
    from factory.plans.written import decode_plan, read_plan
    from factory.settings.project import load_settings

    text = decode_plan(file, file.name)
    plan = read_plan(text, file.name, load_settings(client.project).worker_roles())
    return StartRun(plan=text, source=file.name), plan


def _ask_about_plans(client: Client, started: Outcome) -> None:
    """At a terminal the plan is decided on the spot. An empty answer leaves it in the inbox."""
    while plans := [
        decision for decision in await_rest(client, started.run or "").decisions if decision.kind == "plan"
    ]:
        print_decisions(plans)
        if not (answer := _ask()):
            return
        client.post(f"/decisions/{plans[0].id}", answer)
        if answer.choice == "approve":
            return


def _ask() -> Answer | None:
    """A stray word is never taken for a note, as that would pay for another plan."""
    with suppress(click.Abort):
        while True:
            said = click.prompt("Approve? y, n, or say what to change", default="", show_default=False).strip()
            word = said.lower().rstrip(".!")
            if word in ("", "q", "quit"):
                break
            if word in ("y", "yes", "ok", "okay", "approve"):
                return Answer(choice="approve")
            if word in ("n", "no", "reject") or " " in said:
                return Answer(choice="reject", note=said if " " in said else "")
    return None


def _print_tasks(client: Client, plan: Plan, as_json: bool) -> None:
    """With all that was read of each, so that a misread line shows."""
    lines = task_lines(tasks_of(plan), {})
    if as_json:
        fields = ("description", "files", "criteria", "check")
        tasks = zip(msgspec.to_builtins(lines), plan.tasks, strict=True)
        print_json({"tasks": [line | {name: getattr(task, name) for name in fields} for line, task in tasks]})
    else:
        from factory.plans.writing import write_plan
        from factory.settings.project import load_settings

        text = write_plan(plan, load_settings(client.project).project.default_role)
        click.echo(plain(text).rstrip() + "\n\nAt the start:" + "\n".join(task_table(lines)))
