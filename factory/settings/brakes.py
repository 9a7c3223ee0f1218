"""Setting the brakes. While a STOP file exists nothing new starts, in its project or in all."""

from pathlib import Path

from factory import paths


def stop_file(project: paths.Project, everywhere: bool) -> Path:
    return (paths.config_dir() if everywhere else project.folder) / "STOP"


def stops(project: paths.Project) -> list[str]:
    """Each that is on, in words that can follow "because"."""
    shared = stop_file(project, everywhere=True)
    reasons = {stop_file(project, everywhere=False): ".factory/STOP exists", shared: f"{shared} stops all projects"}
    return [reason for path, reason in reasons.items() if path.exists()]


def set_stop(project: paths.Project, on: bool, everywhere: bool) -> None:
    """Other projects' engines notice within two seconds."""
    from factory.settings.editing import tell_engine

    path = stop_file(project, everywhere)
    if not on:
        path.unlink(missing_ok=True)
    elif not path.exists():
        if not everywhere:
            project.adopt()
        paths.write_atomically(path, "")
    tell_engine(project)


def set_cap(project: paths.Project, typed: str) -> None:
    """Dollars as the person typed them. Nothing, "none" or "off" lifts the cap."""
    from factory.settings.editing import change, read_value

    key = "project.daily_cap"
    change(project, {key: None if typed.strip().lower() in ("", "none", "off") else read_value(key, typed)})
