"""The one decision that is about the project itself. It is never in the record, which may be foreign or restored."""

from factory.model.decision import Decision, Kind
from factory.record import backup
from factory.record.reader import Reader
from factory.trust.acceptance import is_accepted

ID = "D0"
UNACCEPTED = "This project's .factory/ was not made on this machine. Nothing runs until you accept it."


def project_decision(record: Reader) -> list[Decision]:
    """None or one."""
    project = record.project
    if not is_accepted(project):
        from factory.redaction.project import project_redactor
        from factory.trust.listing import list_powers

        kind, text, option = Kind.TRUST, UNACCEPTED, "accept"
        detail = "\n".join(map(project_redactor(project).text, list_powers(record)))
    elif report := backup.read_report(project):
        kind, text, option, detail = Kind.RESTORED, report, "ok", ""
    else:
        return []
    created = project.folder.stat().st_mtime
    return [Decision(id=ID, kind=kind, run="", task=None, text=text, options=(option,), detail=detail, created=created)]
