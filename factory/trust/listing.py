"""What a project would run once it is accepted."""

from collections.abc import Iterator

from factory.errors import FactoryError
from factory.integrations.callbacks import OUTBOX, Callback
from factory.model.run import Run, RunState
from factory.model.settings import Role
from factory.model.task import ENDED
from factory.record.reader import Reader
from factory.routines.routine import ROUTINES, TEXTS, Routine
from factory.settings.project import load_settings


def list_powers(record: Reader) -> list[str]:
    """One line each. A command is quoted, so that no line break or control code in it can hide a part."""
    powers = [*_in_settings(record), *_in_runs(record), *_in_routines(record)]
    return list(dict.fromkeys(powers)) or ["Its settings name no command."]


def _in_settings(record: Reader) -> Iterator[str]:
    try:
        settings = load_settings(record.project)
    except FactoryError as error:
        yield f"Its settings cannot be read: {error}"
        return
    project = settings.project
    yield from _quote("The project", {"sets up with": project.setup, "checks with": project.check})
    yield from (f"Every task may write to {path!r}" for path in project.allow_paths)
    for name, role in settings.roles.items():
        yield from _in_role(name, role)


def _in_runs(record: Reader) -> Iterator[str]:
    for run in record.bodies(Run, "SELECT body FROM runs ORDER BY number"):
        tasks = [task for task in record.tasks(run.id) if task.stage not in ENDED]
        if run.state is not RunState.FINISHED or tasks:
            yield f"{run.id} is unfinished, with {len(tasks)} of its tasks left: {run.goal[:200]!r}"
            uses = {"sets up with": run.setup, "checks with": run.check, "reports to": run.callback_url}
            yield from _quote(run.id, uses)
            for planned in (*(task.plan for task in tasks), *(run.proposal.tasks if run.proposal else ())):
                yield from _quote(f"{run.id}/{planned.id}", {"checks with": planned.check})
        elif record.fact(OUTBOX, run.id, Callback):
            yield from _quote(run.id, {"has yet to report to": run.callback_url})
        for task in record.tasks(run.id):  # talking to a finished task brings back the role it had
            yield from _in_role(task.plan.role, task.role) if task.role else ()


def _in_routines(record: Reader) -> Iterator[str]:
    for name, routine in record.facts(ROUTINES, Routine).items():
        when = f"at {routine.cron!r}" + ", once it is resumed," * routine.paused
        unasked = ", with no approval" * routine.approve
        yield f"The routine {name!r} runs {when} the {routine.kind} {record.fact(TEXTS, name, str)!r}{unasked}"


def _in_role(name: str, role: Role) -> Iterator[str]:
    who = f"The role {name}"
    yield from _quote(who, {"uses the model": "/".join(filter(None, (role.provider, role.model)))})
    yield from _quote(who, {f"has the tool {tool}:": command.command for tool, command in role.tools.items()})
    yield from _quote(who, {f"starts the server {n}:": " ".join((s.command, *s.args)) for n, s in role.mcp.items()})
    yield from (f"{who} may write to {path!r}" for path in role.allow_paths)
    yield from (f"{who} loads the skill {path!r}" for path in role.skills)


def _quote(who: str, uses: dict[str, str]) -> Iterator[str]:
    return (f"{who} {verb} {value!r}" for verb, value in uses.items() if value)
