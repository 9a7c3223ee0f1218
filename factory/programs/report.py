"""What `factory setup` installs and `factory doctor` reports."""

from concurrent.futures import ThreadPoolExecutor

from msgspec import Struct, structs

from factory.errors import FactoryError
from factory.programs import install
from factory.programs.catalogue import CATALOGUE


class Program(Struct, frozen=True, kw_only=True):
    name: str
    present: bool
    version: str
    path: str
    required: bool
    purpose: str
    advice: str  # how to get it; empty when it is present


def survey() -> list[Program]:
    """What is here now. Installs nothing."""
    return [_describe(name) for name, entry in CATALOGUE.items() if entry.in_setup]


def setup(progress: install.Progress | None = None) -> list[Program]:
    """Install all that is missing, side by side. Only a required program's failure raises, once the rest are done."""

    def attempt(name: str) -> Program:
        try:
            if not install.why_not_installable(name):
                install.require(name, progress)
        except FactoryError as error:
            return structs.replace(_describe(name), advice=str(error))
        return _describe(name)

    names = [name for name, entry in CATALOGUE.items() if entry.in_setup]
    with ThreadPoolExecutor(len(names)) as pool:
        programs = list(pool.map(attempt, names))
    if failures := [program.advice for program in programs if program.required and not program.present]:
        raise FactoryError("\n".join(dict.fromkeys(failures)))
    return programs


def _describe(name: str) -> Program:
    entry, path = CATALOGUE[name], install.find(name)
    version = advice = ""
    if not path:
        advice = (entry.installable and install.why_not_installable(name)) or entry.advice
    elif path.is_relative_to(install.own_folder(name)):
        version = entry.version
    elif path.is_file():
        version = install.read_version(name, path)
    return Program(
        name=name,
        present=path is not None,
        version=version,
        path=str(path or ""),
        required=entry.required,
        purpose=entry.purpose,
        advice=advice,
    )
