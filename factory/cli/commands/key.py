import sys

import click

from factory.cli.options import client_here, folder_option, json_option, project_here
from factory.cli.output import plain, print_json
from factory.errors import BadInput, FactoryError, NotFound
from factory.settings import keys
from factory.settings.config import load_config, provider
from factory.settings.editing import tell_engine
from factory.settings.key_file import forget_key, keys_file, store_key, stored_key, stored_keys
from factory.settings.trial import Trial, TryProvider, trial_path


@click.group("key", invoke_without_command=True)
@folder_option
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List, store and test the keys of model providers.

    NAME is a provider, forge.NAME for a forge's token, or decision_model.
    """
    if context.invoked_subcommand is None:
        context.invoke(list_keys, as_json=as_json)


@command.command("list")
@folder_option
@json_option
def list_keys(as_json: bool) -> None:
    """List the providers with their keys masked, and keys found elsewhere."""
    providers, found = keys.provider_lines(), keys.found_keys()
    names = {one.name for one in providers}
    others = {name: keys.mask(key) for name, key in stored_keys().items() if name not in names}
    if as_json:
        print_json({"providers": providers, "others": others, "found": found})
        return
    lines = [
        f"{one.name:<16} {one.masked or 'no key':<13} {one.source or one.address}" for one in providers if one.usable
    ]
    lines += [f"{name:<16} {masked:<13} stored" for name, masked in others.items()]
    lines += [
        f"Found {one.provider} in {one.source}. {one.reason or f'To store it: factory key import {one.provider}'}"
        for one in found
        if one.provider not in stored_keys()
    ]
    if without := [one.name for one in providers if not one.usable]:
        lines.append(f"No key yet (factory key set NAME): {', '.join(without)}")
    click.echo(plain("\n".join(lines)))


@command.command("set", context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
@click.argument("name")
@folder_option
@click.pass_context
def set_key(context: click.Context, name: str) -> None:
    """Store a key, from a hidden prompt or from stdin."""
    if context.args or "=" in name or len(name) > 30:  # and the error must not repeat it
        raise BadInput("A key on the command line stays in your shell's history. Run `factory key set NAME` alone.")
    if name != "decision_model" and name not in (f"forge.{forge}" for forge in load_config().forges):
        provider(name)
    if sys.stdin.isatty():
        value = click.prompt(f"Key for {name} (not shown)", hide_input=True, err=True)
    else:
        value = sys.stdin.buffer.read(10_000).decode("utf-8-sig", "replace")
    store_key(name, value)
    _stored(name)


@command.command("import")
@click.argument("name")
@folder_option
def import_key(name: str) -> None:
    """Store a key that was found in the environment or in your pi."""
    keys.import_key(name)
    _stored(name)


def _stored(name: str) -> None:
    tell_engine(project_here())
    click.echo(plain(f"Stored {keys.mask(stored_key(name) or '')} for {name} in {keys_file()}"))


@command.command()
@click.argument("name")
@folder_option
def forget(name: str) -> None:
    """Remove a stored key."""
    if name not in stored_keys():
        raise NotFound(f"No key is stored for {name}. `factory key` lists them.")
    forget_key(name)
    tell_engine(project_here())
    click.echo(plain(f"Forgot the key for {name}."))


@command.command("test")
@click.argument("name")
@click.option("--model", default="", help="By default, one that a role uses there.")
@folder_option
@json_option
def try_key(name: str, model: str, as_json: bool) -> None:
    """Send a provider one tiny request through the proxy."""

    provider(name)
    client = client_here()
    client.share_environment()
    trial = client.post(trial_path(name), TryProvider(model=model), Trial)
    if as_json:
        print_json(trial)
        sys.exit(0 if trial.passed else 1)
    if not trial.passed:
        raise FactoryError(trial.detail)
    click.echo(plain(f"{name} works: {trial.detail}"))
