"""The questions that lead to a working model. The Settings page and the welcome both ask them."""

import ipaddress
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from urllib.parse import urlsplit

from factory.api.client import Client
from factory.errors import BadInput, FactoryError
from factory.paths import Project
from factory.settings import editing, key_file, keys
from factory.settings.config import provider, provider_names
from factory.settings.keys import FoundKey
from factory.settings.trial import Trial, TryProvider, served_models, trial_path
from panels.settings.interview import Ask, Next, Option

Then = Callable[[str], Next]  # given the provider's name

FORMATS = {
    "openai-completions": "most servers",
    "anthropic-messages": "as Anthropic",
    "openai-responses": "as OpenAI",
    "google-generative-ai": "as Gemini",
}
_LOCAL_PORTS = {"Ollama": 11434, "LM Studio": 1234, "llama.cpp": 8080, "vLLM": 8000}
KEPT = "It is kept in a file that only you can read. No agent ever sees it."


def where_found(found: FoundKey) -> str:
    return found.source if found.source.startswith("$") else "your pi"


def ask_key(project: Project, name: str, then: Then) -> Ask:
    def store(key: str) -> Next:
        key_file.store_key(name, key)
        editing.tell_engine(project)
        return then(name)

    return Ask(f"Your key for {name}", KEPT, entered=store, placeholder="Paste it here", secret=True, stage="Provider")


def take_key(project: Project, found: FoundKey, then: Then) -> Next:
    keys.import_key(found.provider, found.source)
    editing.tell_engine(project)
    return then(found.provider)


def ask_server(project: Project, then: Then) -> Ask:
    """Nothing is written until the last answer."""

    def ask_format(typed: str) -> Ask:
        url = read_address(typed)
        options = [Option(api, partial(ask_name, url, api), note) for api, note in FORMATS.items()]
        return Ask("Which format does it speak?", options=options, stage="Provider")

    def ask_name(url: str, api: str) -> Ask:
        host = urlsplit(url).hostname or ""
        stem = "local" if _is_near(host) else re.sub(r"\W", "", host.split(".")[-2]) or "server"
        free = next(name for n in count(1) if (name := f"{stem}{n if n > 1 else ''}") not in provider_names())
        return Ask("A name for it", entered=partial(ask_its_key, url, api), text=free, stage="Provider")

    def ask_its_key(url: str, api: str, typed: str) -> Ask:
        name = "-".join(typed.lower().split())
        if not re.fullmatch(r"[a-z][a-z0-9_-]{0,29}", name):
            raise BadInput("A name starts with a letter, and holds at most 30 letters, digits, - and _.")
        if name in provider_names():
            raise BadInput(f"There is a provider named {name} already.")
        placeholder = "Paste it, or press Enter if it needs none"
        entered = partial(add, name, url, api)
        return Ask("Its key", KEPT, entered=entered, placeholder=placeholder, secret=True, stage="Provider")

    def add(name: str, url: str, api: str, key: str) -> Next:
        # A key left from an earlier provider of this name must not go to the new address.
        key_file.store_key(name, key) if key else key_file.forget_key(name)
        editing.change(project, {f"providers.{name}.base_url": url, f"providers.{name}.api": api})
        return then(name)

    usual = {label: f"http://127.0.0.1:{port}/v1" for label, port in _LOCAL_PORTS.items()}
    return Ask(
        "Where is the server?",
        "Choose one, or type the address of any other.",
        [Option(label, partial(ask_name, url, "openai-completions"), url) for label, url in usual.items()],
        more=lambda typed: [Option(typed, partial(ask_format, typed))],
        placeholder="https://example.com/v1",
        stage="Provider",
    )


def read_address(typed: str) -> str:
    """The base address, from one typed without its scheme or pasted with its endpoint."""
    with suppress(ValueError):
        url = urlsplit(typed if "://" in typed else f"//{typed}")
        if url.hostname and url.port != 0 and url.scheme in ("", "http", "https") and " " not in typed:
            scheme = url.scheme or ("http" if _is_near(url.hostname) else "https")
            path = re.sub(r"/(chat/completions|v1/messages|responses)$", "", url.path.rstrip("/"))
            return url._replace(scheme=scheme, path=path).geturl()
    raise BadInput("That is not an address such as https://example.com/v1.")


def _is_near(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_private
    return "." not in host or host.endswith((".local", ".lan"))


def ask_model(names: Sequence[str], chosen: Callable[[str, str], Next], about: str = "", busy: str = "") -> Ask:
    """`chosen` gets the provider and the model."""

    def option(name: str, model: str) -> Option:
        return Option(model, partial(chosen, name, model), name)

    options = [
        option(one.name, model)
        for one in map(provider, names)
        for model in dict.fromkeys((*one.models, *served_models(one)))
    ]
    return Ask(
        "Which model?",
        about,
        options,
        more=lambda typed: [option(name, typed) for name in names],
        placeholder="Choose one, or type any other" if options else "Type its name, as the server knows it",
        busy=busy,
        stage="Model",
    )


def try_model(client: Client, name: str, model: str = "") -> Trial:
    try:
        return client.post(trial_path(name), TryProvider(model=model), Trial)
    except FactoryError as error:
        return Trial(provider=name, model=model, passed=False, detail=str(error))
