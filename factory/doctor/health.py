"""What is present, missing and verified on this machine. `setup`, `doctor` and the Settings page all show this."""

import os
from contextlib import suppress

from msgspec import Struct

from factory import paths
from factory.doctor.examinations import State, examinations, prove_oma
from factory.errors import BadInput, FactoryError
from factory.paths import Project
from factory.programs import install, report
from factory.programs.catalogue import CATALOGUE
from factory.programs.report import Program


class Check(Struct, frozen=True):
    name: str
    state: State
    detail: str


class Health(Struct, frozen=True, kw_only=True):
    ok: bool  # every required program is present, and no check has failed
    programs: list[Program]
    checks: list[Check]


def examine(project: Project) -> Health:
    """As things stand. Installs and proves nothing."""
    return _judge(project, report.survey(), None)


def verify(project: Project, progress: install.Progress) -> Health:
    """Also runs each proof that has no current pass. Installs nothing."""
    return _judge(project, report.survey(), progress)


def set_up(project: Project, progress: install.Progress) -> Health:
    return _judge(project, _install(progress), progress)


def set_up_once(progress: install.Progress) -> None:
    """For opening the interface: after the first time it reads one file. What failed then is `setup`'s to try again."""
    with suppress(OSError):
        if (paths.programs_dir() / ".set-up").read_text(encoding="utf-8") == _wanted():
            return
    for program in _install(progress):
        if not program.present and not install.why_not_installable(program.name):
            progress(program.advice)
    prove_oma(progress)


def _wanted() -> str:
    return repr([os.environ.get("FACTORY_OMA"), *((name, entry.version) for name, entry in CATALOGUE.items())])


def _install(progress: install.Progress) -> list[Program]:
    programs = report.setup(progress)
    with suppress(OSError):  # the programs may be in a folder that only their installer can write
        paths.write_atomically(paths.programs_dir() / ".set-up", _wanted())
    return programs


def _judge(project: Project, programs: list[Program], progress: install.Progress | None) -> Health:
    complete = all(program.present for program in programs if program.required)
    proving = progress if complete else None
    checks = []
    for name, examination in examinations(project, proving).items():
        try:
            checks.append(Check(name, *examination()))
        except FactoryError as error:
            if all(check.detail != str(error) for check in checks):
                checks.append(Check(name, "failed", str(error)))
    return Health(ok=complete and all(check.state != "failed" for check in checks), programs=programs, checks=checks)


def try_decision_model(project: Project, found: Health) -> Health:
    """One real call, through the project's engine. Its result takes the place of the untried check."""
    from factory.api.client import Client
    from factory.model.question import LIMIT_SECONDS, Asked
    from factory.settings.config import config_file, load_config

    if load_config().decision_model is None:
        raise BadInput(f"There is no decision model to try. Add [decision_model] to {config_file()}.")
    if (client := Client(project)).is_running():
        client.share_environment()
    asked = client.post("/questions/trial", None, Asked)
    if (answer := asked.answer) is None:
        check = Check("decisions", "failed", f"{asked.model} {asked.trouble.removesuffix('.')}.")
    else:
        slow, cost = asked.seconds > LIMIT_SECONDS, "an unknown cost" if asked.cost is None else f"${asked.cost:.6f}"
        said = f'{asked.model} put a missing program down to "{answer.choice}" ({answer.probability:.0%})'
        late = f" A run waits only {LIMIT_SECONDS:g} s; if it was cold, try again." if slow else ""
        check = Check("decisions", "warning" if slow else "ok", f"{said} in {asked.seconds:.1f} s, for {cost}.{late}")
    checks = [one for one in found.checks if one.name != check.name or one.state != "ok"]
    return Health(ok=found.ok and check.state != "failed", programs=found.programs, checks=[*checks, check])
