"""Whether a project can start a run as it is."""

from factory.errors import FactoryError
from factory.model.plan import DEFAULT_ROLE
from factory.paths import Project
from factory.settings.config import choose_model, load_config
from factory.settings.key_file import stored_keys
from factory.settings.project import load_settings


def is_needed(project: Project) -> bool:
    """Not while a file has a mistake: the welcome could write nothing to it, and the Settings page shows the line."""
    try:
        load_settings(project), load_config(), stored_keys()
    except FactoryError:
        return False
    return not project.has_repository or not has_model(project)


def has_model(project: Project) -> bool:
    try:
        choose_model(load_settings(project).role(DEFAULT_ROLE))
    except FactoryError:
        return False
    return True
