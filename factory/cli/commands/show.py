import click
import msgspec

from factory.cli.options import client_here, complete_task, json_option, project_command, run_option
from factory.cli.output import event_line, one_line, plain, print_decisions, print_json, task_table
from factory.views.story import Story, story

_OUTPUT_LINES = 25


@project_command
@click.argument("task", shell_complete=complete_task)
@run_option
@click.option("--diff", is_flag=True, help="Print its change instead.")
@json_option
def command(task: str, run: str | None, diff: bool, as_json: bool) -> None:
    """Show one task: its brief, verdicts, hand-off note and history."""
    client = client_here()
    if diff:
        from factory.api.changes import read_change

        found = client.read(read_change, task, run)
        print_json(found) if as_json else click.echo(plain(found.patch) or "It has changed nothing.\n", nl=False)
    elif as_json:
        whole = msgspec.to_builtins(client.read(story, task, run))
        print_json(
            whole.pop("task") | whole | {"role": whole["plan"].get("role", "developer"), "role_settings": whole["role"]}
        )
    else:
        _print(client.read(story, task, run))


def _print(found: Story) -> None:
    click.echo("\n".join(task_table([found.task])).strip("\n"))
    model = f" on {found.role.provider}/{found.role.model}" if found.role else ""
    click.echo(plain(f"\n{found.task.role}{model}, attempts: {found.task.attempts}"))
    _section("Task", found.plan.description, *(f"- {criterion}" for criterion in found.plan.criteria))
    _section("Files", *found.files[:50])
    _section("Hand-off", found.handoff)
    for judgement in found.judgements:
        evidence = judgement.evidence
        findings = [
            f"{item.level}: {item.path and f'{item.path}:{item.line} '}{item.text}" for item in evidence.findings
        ]
        output = evidence.output.splitlines()[-_OUTPUT_LINES:] if evidence.verdict != "pass" else []
        title = (
            f"Attempt {judgement.attempt}, {evidence.kind} of {evidence.commit[:7] or 'its change'}: {evidence.verdict}"
        )
        _section(
            title, evidence.command and f"$ {evidence.command}", evidence.reason, *evidence.doubts, *findings, *output
        )
    said = [message for message in found.messages if message.sender != "factory"]
    _section("Messages", *(f"{message.sender} ({message.status}): {one_line(message.text)}" for message in said))
    _section("History", *map(event_line, found.events))
    print_decisions(decision for decision in found.decisions if decision.answer is None)


def _section(title: str, *parts: str) -> None:
    if text := "\n".join(filter(None, parts)):
        click.secho(f"\n{title}", bold=True)
        click.echo("\n".join(f"  {line}" for line in plain(text).splitlines()))
