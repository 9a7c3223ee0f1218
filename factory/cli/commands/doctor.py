import sys

import click

from factory.cli.options import json_option, project_command, project_here
from factory.cli.output import plain, print_json, progress
from factory.doctor import health

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "failed": ("✗", "red"), "absent": ("–", "bright_black")}


@project_command
@click.option("--try-decision-model", "trial", is_flag=True, help="Also make one real call to it, with your key.")
@json_option
def command(trial: bool, as_json: bool) -> None:
    """Report what is present, missing and verified.

    It installs nothing. The exit code is 1 if a required program is missing or a check has failed.
    """
    project = project_here()
    found = health.verify(project, progress)
    report(health.try_decision_model(project, found) if trial else found, as_json)


def report(found: health.Health, as_json: bool) -> None:
    print_json(found) if as_json else click.echo("\n".join(_lines(found)))
    if not found.ok:
        sys.exit(1)


def _lines(found: health.Health) -> list[str]:
    def line(state: str, name: str, text: str) -> str:
        sign, colour = _MARKS[state]
        return f"  {click.style(sign, fg=colour)} {name:<12} {plain(text)}"

    present = [line("ok", one.name, f"{one.version:<9} {one.purpose}") for one in found.programs if one.present]
    missing = [
        line("failed" if one.required else "absent", one.name, f"{one.purpose}\n{'':17}{one.advice}")
        for one in found.programs
        if not one.present
    ]
    checks = [line(check.state, check.name, check.detail) for check in found.checks]
    groups = {"Present": present, "Missing": missing, "Verified": checks}
    return [text for title, lines in groups.items() if lines for text in (click.style(title, bold=True), *lines)]
