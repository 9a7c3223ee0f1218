"""The user's `config.toml`. A project can name a provider, but only this file says where its key is sent."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, field, structs

from factory import paths
from factory.errors import BadInput, NotFound
from factory.model.agent import Api
from factory.model.settings import Role
from factory.model.usage import Price
from factory.settings import toml_file
from factory.settings.key_file import find_key
from factory.settings.shapes import BadKey, convert, did_you_mean
from factory.settings.well_known import WELL_KNOWN

Url = Annotated[str, Meta(pattern=r"^https?://[^\s/]\S*\Z", description="an address starting with http:// or https://")]
Variable = Annotated[
    str, Meta(pattern=r"^([A-Za-z_]\w*)?\Z", description="the name of an environment variable, not its value")
]
AlertUrl = Annotated[str, Meta(pattern=r"^\w+://", description="an Apprise URL, such as ntfy://topic")]
Tokens = Annotated[int, Meta(ge=1, le=1_000_000_000)]


class ProviderBlock(Struct, frozen=True, kw_only=True):
    """As written. What it leaves out comes from the well-known provider of the same name."""

    api: Api | None = None
    base_url: Url | None = None
    api_key_env: Variable = ""
    prices: dict[str, Price] = field(default_factory=dict)
    context_window: Tokens | None = None
    max_tokens: Tokens | None = None


class Forge(Struct, frozen=True, kw_only=True):
    url: Url
    token_env: Variable = ""


class Alerts(Struct, frozen=True, kw_only=True):
    urls: tuple[AlertUrl, ...] = ()


class Web(Struct, frozen=True, kw_only=True):
    enabled: bool = False


class DecisionModel(Struct, frozen=True, kw_only=True):
    url: Url  # the full endpoint
    model: str
    api_key_env: Variable = ""
    prices: dict[str, Price] = field(default_factory=dict)


class Config(Struct, frozen=True, kw_only=True):
    providers: dict[str, ProviderBlock] = field(default_factory=dict)
    forges: dict[str, Forge] = field(default_factory=dict)
    alerts: Alerts = field(default_factory=Alerts)
    web: Web = field(default_factory=Web)
    decision_model: DecisionModel | None = None


class Provider(Struct, frozen=True, kw_only=True):
    """Holds the real key, so it is never stored or sent to a panel."""

    name: str
    api: Api
    base_url: str  # with no slash at the end
    key: str | None = None
    prices: dict[str, Price] = field(default_factory=dict)
    context_window: int | None = None
    max_tokens: int | None = None
    key_variable: str = ""
    models: tuple[str, ...] = ()  # suggestions

    def __repr__(self) -> str:
        return f"<Provider {self.name}>"


def config_file() -> Path:
    return paths.config_dir() / "config.toml"


def load_config() -> Config:
    return _load(toml_file.read_text(config_file()), config_file())


@lru_cache(maxsize=1)
def _load(text: str, path: Path) -> Config:
    with toml_file.located(text, path):
        return _config(toml_file.parse(text, path))


def _config(data: dict[str, Any]) -> Config:
    config = convert(data, Config)
    for name, block in config.providers.items():
        if block.base_url is None and name not in WELL_KNOWN:
            raise BadKey(("providers", name), f"providers.{name} needs base_url.{did_you_mean(name, WELL_KNOWN)}")
    return config


def change_config(changes: Mapping[str, object]) -> Config:
    """Set dotted keys; None removes one. All are made, or none."""
    path = config_file().resolve()  # it is often a link into a dotfiles repository
    with toml_file.locked(paths.config_dir()):
        text = toml_file.edit(toml_file.read_text(path), path, changes)
        config = _config(toml_file.parse(text, path))
        paths.write_atomically(path, text, 0o600)
    return config


def provider_names() -> list[str]:
    """Those with a block, then the other well-known ones."""
    return list(dict.fromkeys((*load_config().providers, *WELL_KNOWN)))


def provider(name: str) -> Provider:
    blocks = load_config().providers
    if name not in blocks and name not in WELL_KNOWN:
        advice = did_you_mean(name, provider_names()) or f" Add [providers.{name}] to {config_file()}."
        raise NotFound(f'There is no provider "{name}".{advice}')
    block, known = blocks.get(name, ProviderBlock()), WELL_KNOWN.get(name)
    variable = block.api_key_env or (known.key_variable if known else "")
    return Provider(
        name=name,
        api=block.api or (known.api if known else "openai-completions"),
        base_url=(block.base_url or WELL_KNOWN[name].base_url).rstrip("/"),
        key=find_key(name, variable),
        prices=block.prices,
        context_window=block.context_window,
        max_tokens=block.max_tokens,
        key_variable=variable,
        models=tuple(dict.fromkeys((*block.prices, *(known.models if known else ())))),
    )


def usable_providers() -> list[Provider]:
    return [one for one in map(provider, provider_names()) if is_usable(one)]


def is_usable(one: Provider) -> bool:
    """A server of the person's own may need no key."""
    return bool(one.key) or one.name not in WELL_KNOWN or one.base_url != WELL_KNOWN[one.name].base_url


def forge_token(name: str) -> str | None:
    return find_key(f"forge.{name}", load_config().forges[name].token_env)


def decision_model_key() -> str | None:
    block = load_config().decision_model
    return find_key("decision_model", block.api_key_env if block else "")


_WHERE = "under [roles.developer] in .factory/settings.toml, or on the Settings page"


def choose_model(role: Role) -> tuple[Provider, str]:
    """Where a role's requests go. Give it the result of `Settings.role`."""
    chosen, model = (provider(role.provider), role.model) if role.provider else _infer(role.model)
    if not is_usable(chosen):
        raise BadInput(f"{chosen.name} has no key. Set {chosen.key_variable}, or enter a key on the Settings page.")
    if model:
        return chosen, model
    if len(chosen.prices) == 1 or (chosen.name in WELL_KNOWN and not chosen.prices):
        return chosen, chosen.models[0]
    raise BadInput(f'No model of {chosen.name} is chosen. Set model = "{(*chosen.models, "NAME")[0]}" {_WHERE}.')


def choose_alternative(role: Role, entry: str) -> tuple[Provider, str]:
    """For an entry of `fallback_models` or `cheaper_models`. With no provider in it, it means the role's own."""
    return _split(entry, usable_providers()) or choose_model(
        structs.replace(role, provider=choose_model(role)[0].name, model=entry)
    )


def _split(model: str, usable: list[Provider]) -> tuple[Provider, str] | None:
    """Model names hold slashes too, so the first part names a provider only if that one is set up."""
    name, _, rest = model.partition("/")
    return next(((one, rest) for one in usable if rest and one.name == name), None)


def _infer(model: str) -> tuple[Provider, str]:
    usable = usable_providers()
    if named := _split(model, usable):
        return named
    possible = [one for one in usable if model in one.models]
    if not possible:
        makers = [name for name, known in WELL_KNOWN.items() if model.startswith(known.families)]
        # A maker serves only its own models; any other provider might serve any.
        possible = [
            one
            for one in usable
            if not model or one.name in makers or one.name not in WELL_KNOWN or not WELL_KNOWN[one.name].families
        ]
        if not possible:
            possible = [provider(name) for name in makers] or usable
    if len(possible) == 1:
        return possible[0], model
    if possible:
        choices = " or ".join(f'"{one.name}"' for one in possible)
        raise BadInput(f"Several providers are set up. Set provider = {choices} {_WHERE}.")
    raise BadInput(
        "No model provider is set up. Enter a key on the Settings page, set one such as ANTHROPIC_API_KEY, "
        f"OPENAI_API_KEY or GEMINI_API_KEY, or add a [providers.NAME] block to {config_file()}."
    )
