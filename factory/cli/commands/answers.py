import click

from factory.cli.options import client_here, json_option, project_command
from factory.cli.output import one_line, print_json
from factory.model.knowledge import Remembered
from factory.views.knowledge import answer, answers


@project_command
@click.argument("verb", required=False, type=click.Choice(["forget"], case_sensitive=False))
@click.argument("name", required=False, metavar="[ID|all]")
@json_option
def command(verb: str | None, name: str | None, as_json: bool) -> None:
    """List the answers that workers get without asking you again, or forget one."""
    client = client_here()
    if verb is None:
        found = client.read(answers)
        lines = [f"{one.id}  {one_line(one.question)}  ({one.task})\n    {one_line(one.answer)}" for one in found]
        lines.append("→ factory answers forget ID|all, or factory decide ID" if found else "No answer is remembered.")
    elif name is None:
        raise click.UsageError("Say which answer to forget, or all. `factory answers` lists their ids.")
    else:
        name = "all" if name.lower() == "all" else client.read(answer, name).id
        found = client.post(f"/answers/{name}/forget", None, list[Remembered]) if client.read(answers) else []
        lines = [f"Forgot {one.id}: {one_line(one.question)}" for one in found] or ["No answer was remembered."]
    print_json(found) if as_json else click.echo("\n".join(lines))
