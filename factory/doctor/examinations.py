"""One examination for each subject. Each imports what it needs, since opening the interface imports this."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from factory.errors import FactoryError
from factory.paths import Project
from factory.programs import install
from factory.programs.catalogue import CATALOGUE

State = Literal["ok", "warning", "failed"]
Examinations = dict[str, Callable[[], tuple[State, str]]]


def examinations(project: Project, proving: install.Progress | None) -> Examinations:
    """By name. With `proving`, they also run each proof that has no current pass."""
    found: Examinations = {
        "settings": lambda: _settings(project),
        "model": lambda: _model(project),
        "planner": lambda: _planner(project, proving),
        "X1": lambda: _x1(proving),
        "confinement": _confinement,
        "interface": _interface,
    }
    with suppress(FactoryError):  # reported under "settings"
        found |= _optional(project)
    return found


def _optional(project: Project) -> Examinations:
    """What is examined only once the person has turned it on."""
    from factory.settings.config import load_config

    config, found = load_config(), Examinations()
    if any(block.api_key_env for block in config.providers.values()):
        found["keys"] = _keys
    if config.web.enabled:
        found["web"] = _web
    if config.decision_model:
        found["decisions"] = lambda: _decision_model(project)
    return found


def _keys() -> tuple[State, str]:
    from factory.settings.config import load_config, provider

    named = [provider(name) for name, block in load_config().providers.items() if block.api_key_env]
    lacks = [
        f"{one.name} has no key, since {one.key_variable} is not set. Set it, or run `factory key set {one.name}`."
        for one in named
        if not one.key
    ]
    return ("warning", " ".join(lacks)) if lacks else ("ok", "Each provider that names a variable has its key.")


def _web() -> tuple[State, str]:
    from factory.integrations.web import find_program

    try:
        return "ok", f"{find_program()} offers a login, which `factory web` tries at each start."
    except FactoryError as error:
        return "warning", str(error)


def _decision_model(project: Project) -> tuple[State, str]:
    from factory.proxy.routes import is_loopback
    from factory.settings.config import choose_alternative, decision_model_key, load_config
    from factory.settings.project import load_settings

    block, settings = load_config().decision_model, load_settings(project)
    assert block
    if not decision_model_key() and (block.api_key_env or not is_loopback(block.url)):
        variable = f"Set {block.api_key_env}, or run" if block.api_key_env else "Run"
        return "warning", f"{block.model} has no key. {variable} `factory key set decision_model`."
    for name in settings.worker_roles():
        for entry in (role := settings.role(name)).cheaper_models:
            try:
                choose_alternative(role, entry)
            except FactoryError as error:
                return "warning", f"The cheaper model {entry} of {name} is never chosen. {error}"
    return "ok", f"{block.model} is set up. `factory doctor --try-decision-model` makes one call."


def _settings(project: Project) -> tuple[State, str]:
    from factory.settings.config import load_config
    from factory.settings.key_file import stored_keys
    from factory.settings.project import load_settings

    load_settings(project), load_config(), stored_keys()
    return "ok", "The project's settings and your config read without a mistake."


def _model(project: Project) -> tuple[State, str]:
    from factory.settings.config import choose_model
    from factory.settings.project import load_settings

    _settings(project)
    settings, users = load_settings(project), dict[str, list[str]]()
    for name in settings.roles:
        try:
            provider, model = choose_model(settings.role(name))
        except FactoryError as error:
            return "warning", f"{name}: {error}" if users else str(error)
        users.setdefault(f"{provider.name}/{model}", []).append(name)
    return "ok", "; ".join(f"{model} for {', '.join(names)}" for model, names in users.items()) + "."


def prove_oma(progress: install.Progress) -> None:
    import asyncio

    from factory.agents.ceo import oma

    if oma.version() and oma.unavailable():
        progress(f"Proving OMA {oma.version()} on a scripted plan")
        try:
            asyncio.run(oma.prove(again=True))
        except FactoryError as error:  # it stays unproved, and the CEO plans
            progress(str(error))


def _planner(project: Project, proving: install.Progress | None) -> tuple[State, str]:
    from factory.agents.ceo import oma
    from factory.model.agent import ModelRoute
    from factory.settings.config import choose_model
    from factory.settings.project import load_settings

    if proving:
        prove_oma(proving)
    settings, obstacle = load_settings(project), oma.unavailable()
    if settings.project.planner == "ceo":
        return "ok", "The CEO writes first plans, as the project's settings ask."
    with suppress(FactoryError):
        provider, model = choose_model(settings.role("ceo"))
        if not obstacle and not oma.supports(
            ModelRoute(provider=provider.name, api=provider.api, model=model, token="")
        ):
            obstacle = f"OMA cannot speak {provider.api}, the format of {provider.name}."
    if not obstacle:
        return "ok", f"OMA {oma.version()} writes first plans. It has passed its proof here."
    if settings.project.planner == "oma":
        return "failed", f'The project\'s settings say planner = "oma". {obstacle}'
    return "warning", f"The CEO writes first plans. {obstacle}"


def _x1(proving: install.Progress | None) -> tuple[State, str]:
    from factory.x1 import gate

    found = gate.status()
    if found.passed:
        return "ok", found.detail
    if not proving:
        return "warning", f"{found.detail} It runs before the first request to a provider beyond this machine."
    found = gate.prove(proving)
    return "ok" if found.passed else "failed", found.detail


def _confinement() -> tuple[State, str]:
    from factory.launcher.confinement import unavailable

    lacking = sys.platform == "linux" and not install.find("bwrap")  # asking would install it
    if obstacle := "bubblewrap is not installed. Run `factory setup`." if lacking else unavailable():
        return "warning", f"Workers and checks run unconfined. {obstacle}"
    return "ok", "Workers and checks are confined with bubblewrap."


def _interface() -> tuple[State, str]:
    from layouts.tuios import is_new_enough

    if not (program := install.find("tuios")):
        return "warning", "It opens on tmux, since TUIOS is not installed."
    named = f"TUIOS {install.read_version('tuios', program)}".strip()
    if not is_new_enough(str(program)):
        return "warning", f"It opens on tmux, since {named} is too old. {CATALOGUE['tuios'].advice}"
    return "ok", f"It opens on {named}."
