"""The redactor for one project: it knows the person's keys and the project's `.env` values."""

from functools import cache

from factory.paths import Project
from factory.redaction.redactor import Redactor, load_key
from factory.settings.keys import known_secrets


def project_redactor(project: Project) -> Redactor:
    """Brought up to date by every call."""
    redactor = _redactor(project.id)
    redactor.learn(known_secrets(project))
    return redactor


def forget_redactors() -> None:
    _redactor.cache_clear()


@cache
def _redactor(project_id: str) -> Redactor:
    return Redactor(load_key())
