"""The `factory` command. A subcommand's module is imported only when it is used."""

import gc
import importlib
import sys
from pathlib import Path

import click

from factory.cli.options import folder_option
from factory.errors import FactoryError


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(path.stem for path in Path(__file__).with_name("commands").glob("[a-z]*.py"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"factory.cli.commands.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        if args[0] not in names and not args[0].startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            guess = f"Did you mean {close[0]}?" if (close := get_close_matches(args[0], names, 1)) else ""
            ctx.fail(f"There is no command {args[0]!r}. " + (guess or 'To start work, use: factory run "GOAL"'))
        return super().resolve_command(ctx, args)


@click.group(cls=Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@folder_option
@click.version_option(package_name="factory")
@click.pass_context
def factory(context: click.Context) -> None:
    """An autonomous coding factory. A CEO plans, workers do the tasks, and only checked work merges.

    With no command, opens the interface for the project that holds this folder.

    \b
    Exit codes: 0 everything merged or dropped, 1 error, 2 bad input, 3 waiting for a person.
    """
    if context.invoked_subcommand is None:
        from factory.cli.commands.open import command

        context.invoke(command)


def main() -> None:
    try:
        factory(prog_name="factory")
    except FactoryError as error:
        from factory.cli.output import plain, print_json

        click.echo(f"factory: {plain(str(error))}", err=True)
        if "--json" in sys.argv:
            print_json({"error": str(error)})
        sys.exit(error.exit_code)
    finally:
        gc.freeze()  # spares the collection at exit
