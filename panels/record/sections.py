"""The record's sections, in the order of their tabs."""

from typing import Any

from panels.record.costs import Costs
from panels.record.digest import Summary
from panels.record.log import Log
from panels.record.search import Search
from panels.record.section import Section
from panels.record.stories import Stories

SECTIONS: tuple[type[Section[Any]], ...] = (Log, Costs, Stories, Summary, Search)
