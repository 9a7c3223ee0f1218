import click

from factory.cli.options import json_option, project_command, project_here
from factory.cli.output import plain, print_json
from factory.projects import adoption
from factory.settings.project import load_settings, write_starter
from factory.verification.detect import propose_check


@project_command
@json_option
def command(as_json: bool) -> None:
    """Adopt this folder, starting a git repository if it has none.

    The first commit leaves out ignored files, .env files and any file that holds a secret.
    """
    project = project_here()
    written = load_settings(project).project
    started = None if project.has_repository else adoption.start_repository(project)
    if not adoption.has_commit(project):
        started = adoption.commit_what_is_here(project)
    wrote = write_starter(project)
    proposal = None if written.check else propose_check(project.root)
    check, setup = (proposal.check, written.setup or proposal.setup) if proposal else (written.check, written.setup)
    if as_json:
        print_json({"root": str(project.root), "started": started, "check": check, "setup": setup})
        return
    lines = started.describe() if started else []
    lines.append(f"{'Wrote' if wrote else 'Kept'} {project.settings_file}")
    if check:
        lines += [f"Check{' (proposed)' if proposal else ''}: {check}", *([f"Set-up: {setup}"] if setup else [])]
    else:
        lines.append('No check was found. Set one with: factory settings set project.check "COMMAND"')
    click.echo(plain("\n".join([*lines, 'Next: `factory` opens the interface, and `factory run "GOAL"` starts work.'])))
