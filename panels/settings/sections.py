"""The sections of the Settings page, in the order of its menu."""

from typing import Any

from panels.settings.alerts import Alerts
from panels.settings.answers import Answers
from panels.settings.history import History
from panels.settings.installed import Installed
from panels.settings.mistake import Mistake
from panels.settings.project import ProjectSection
from panels.settings.providers import Providers
from panels.settings.roles import Roles
from panels.settings.routines import Routines
from panels.settings.section import Section
from panels.settings.team import Team

SECTIONS: tuple[type[Section[Any]], ...] = (
    Mistake,
    Roles,
    Team,
    Answers,
    ProjectSection,
    Providers,
    Alerts,
    Routines,
    History,
    Installed,
)
