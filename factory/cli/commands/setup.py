from factory.cli.commands.doctor import report
from factory.cli.options import json_option, project_command, project_here
from factory.cli.output import progress
from factory.doctor import health


@project_command
@json_option
def command(as_json: bool) -> None:
    """Install the programs that are missing, and verify them.

    It asks nothing and needs no root.
    """
    report(health.set_up(project_here(), progress), as_json)
