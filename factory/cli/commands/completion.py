import click
from click.shell_completion import get_completion_class


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, runs, tasks, decisions and settings in a shell.

    \b
    bash 4.4+:  eval "$(factory completion bash)"
    zsh:        autoload -U compinit && compinit; eval "$(factory completion zsh)"
    fish:       factory completion fish | source
    """
    completion = get_completion_class(shell)
    assert completion
    click.echo(completion(context.find_root().command, {}, "factory", "_FACTORY_COMPLETE").source())
