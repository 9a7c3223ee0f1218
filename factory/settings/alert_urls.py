"""The alert services in the user's config. A URL is a secret, so no message here repeats one."""

import subprocess
import sys

from factory.errors import BadInput, NotFound
from factory.settings.config import change_config, load_config

_LONGEST = 4000
_UNDERSTOOD = "import apprise, sys; sys.exit(not apprise.Apprise().add(sys.stdin.read()))"


def services() -> list[str]:
    return [masked(url) for url in load_config().alerts.urls]


def masked(url: str) -> str:
    """Safe to show. Even the host may be a token, or the topic that anyone can read."""
    return f"{url.partition('://')[0][:20]}://••••"


def add_url(typed: str) -> int:
    """Gives its number."""
    url, urls = typed.strip().strip("\"'"), load_config().alerts.urls
    if url in urls:
        return urls.index(url) + 1
    if "://" not in url or len(url) > _LONGEST or not url.isprintable() or not _is_understood(url):
        raise BadInput("Apprise does not understand that URL. It takes ones such as ntfys://TOPIC or json://HOST/PATH.")
    return len(change_config({"alerts.urls": [*urls, url]}).alerts.urls)


def remove_url(number: int) -> None:
    urls = list(load_config().alerts.urls)
    if not 1 <= number <= len(urls):
        raise NotFound(f"There is no alert service {number}. `factory alerts` lists them.")
    del urls[number - 1]
    change_config({"alerts.urls": urls})


def _is_understood(url: str) -> bool:
    """In another process, so that a panel is not left holding all of Apprise."""
    asked = subprocess.run([sys.executable, "-P", "-c", _UNDERSTOOD], input=url.encode(), capture_output=True)
    return asked.returncode == 0
