"""Where credentials and control sockets are kept on a developer's machine."""

import os
import re
import time
from collections import deque
from pathlib import Path

from factory.launcher.environment import strip_logins

_IN_HOME = """
    .ssh .gnupg .aws .azure .kube .docker .oci .pi .claude .claude.json .codex .gemini .password-store .mozilla
    .netrc .git-credentials .git-credential-cache .pypirc .pgpass .my.cnf .vault-token .s3cfg .boto .env .envrc
    .terraform.d/credentials.tfrc.json .cargo/credentials .cargo/credentials.toml .gem/credentials
    .m2/settings.xml .gradle/gradle.properties .huggingface .cache/huggingface/token .apprise .apprise.yml
    .profile .bashrc .bash_profile .zshrc .zshenv .zprofile .bash_history .zsh_history .python_history .Xauthority
"""
_IN_CONFIG = """
    factory gcloud gh hub glab-cli tea github-copilot git/credentials op rclone sops doctl containers/auth.json
    pypoetry/auth.toml apprise environment.d fish google-chrome chromium BraveSoftware
"""
_IN_DATA = "keyrings kwalletd python_keyring uv/credentials opencode fish atuin"
_NAMED_BY = """
    SSH_AUTH_SOCK TUIOS_SOCKET XDG_RUNTIME_DIR GNUPGHOME NETRC KUBECONFIG DOCKER_CONFIG GH_CONFIG_DIR CLOUDSDK_CONFIG
    AWS_SHARED_CREDENTIALS_FILE GOOGLE_APPLICATION_CREDENTIALS PI_CODING_AGENT_DIR XAUTHORITY
"""
_LOGIN_LINE = re.compile(
    r"""^[^=\n]*(_auth|authtoken|authident|token|password|pass|extraheader)["']?[ \t]*[=:].*$""", re.I | re.M
)
_SAMPLES = (".example", ".sample", ".template", ".dist")
_NOT_SEARCHED = frozenset({".git", ".factory", "node_modules", ".venv", "venv", ".tox", "target", "__pycache__"})
MOST_FOLDERS = 20_000

_listings: dict[str, tuple[int, list[str], list[str]]] = {}


def list_private_places() -> list[str]:
    """Files and folders that a confined process must not see. Most will not exist."""
    home, env, uid = Path.home(), os.environ, os.getuid()
    places = [f"{home}/{name}" for name in _IN_HOME.split()]
    for variable, usual, names in (("CONFIG", ".config", _IN_CONFIG), ("DATA", ".local/share", _IN_DATA)):
        for base in {f"{home}/{usual}", env.get(f"XDG_{variable}_HOME") or f"{home}/{usual}"}:
            places += [f"{base}/{name}" for name in names.split()]
    places += [env[name] for name in _NAMED_BY.split() if env.get(name) and not home.is_relative_to(env[name])]
    if cargo := env.get("CARGO_HOME"):
        places += [f"{cargo}/credentials", f"{cargo}/credentials.toml"]
    if tmux := env.get("TMUX"):
        places.append(tmux.rsplit(",", 2)[0])
    for base in {"/tmp", env.get("TMUX_TMPDIR") or "/tmp", env.get("TMPDIR") or "/tmp"}:
        places += [f"{base}/tmux-{uid}", f"{base}/tuios-{uid}"]
    return places


def list_tool_settings() -> list[str]:
    """Files that toolchains need, and that may hold a login among their settings."""
    home = Path.home()
    config = os.environ.get("XDG_CONFIG_HOME") or home / ".config"
    return [
        *(f"{home}/{name}" for name in (".npmrc", ".yarnrc.yml", ".gitconfig", ".pip/pip.conf", ".cargo/config.toml")),
        *(f"{config}/{name}" for name in ("git/config", "pip/pip.conf", "uv/uv.toml", "go/env", "pnpm/rc")),
    ]


def remove_logins(settings: str) -> str:
    return _LOGIN_LINE.sub("", strip_logins(settings))


def find_env_files(root: Path) -> list[str]:
    """The project's `.env` files, nearest first. A folder that has not changed is not listed again."""
    found: list[str] = []
    waiting = deque([str(root)])
    for _ in range(MOST_FOLDERS):
        if not waiting:
            break
        try:
            files, folders = _list(waiting.popleft())
        except OSError:  # gone or unreadable, and so for a confined process too
            continue
        found += files
        waiting += folders
    return found


def _list(folder: str) -> tuple[list[str], list[str]]:
    changed = os.stat(folder).st_ctime_ns  # noqa: PTH116
    listing = _listings.get(folder)
    if not listing or listing[0] != changed:
        entries = list(os.scandir(folder))
        listing = (
            changed,
            [entry.path for entry in entries if _is_env_file(entry.name) and entry.is_file()],
            [e.path for e in entries if e.is_dir(follow_symlinks=False) and e.name not in _NOT_SEARCHED],
        )
        # File times are coarse: a folder changed a moment ago may change again and keep its time.
        if time.time_ns() - changed > 2e9:
            _listings[folder] = listing
    return listing[1], listing[2]


def _is_env_file(name: str) -> bool:
    name = name.lower()
    return (name.startswith(".env.") or name.endswith((".env", ".envrc"))) and not name.endswith(_SAMPLES)
