import click
from click.shell_completion import get_completion_class


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, tasks and decisions in a shell.

    \b
    bash or zsh:  eval "$(factory completion bash)"
    fish:         factory completion fish | source
    """
    completion = get_completion_class(shell)
    assert completion
    click.echo(completion(context.find_root().command, {}, "factory", "_FACTORY_COMPLETE").source())
