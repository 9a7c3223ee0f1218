"""The environment of a started process: what toolchains need, and no credential."""

import contextlib
import json
import os
import re
from pathlib import Path
from urllib.parse import unquote

from factory.programs.install import path_entries

SCRATCH_FOLDERS = ("/tmp/", "/var/tmp/", "/run/")  # a confined process gets empty ones of its own

_NAMES = """
    HOME USER LOGNAME SHELL TZ LANG LANGUAGE TERM COLORTERM TERMINFO TERMINFO_DIRS NO_COLOR TMPDIR
    XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME XDG_STATE_HOME XDG_DATA_DIRS
    HTTP_PROXY HTTPS_PROXY ALL_PROXY
    SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO NIX_SSL_CERT_FILE
    CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH SDKROOT DEVELOPER_DIR
    PYENV_ROOT PYENV_VERSION CONDA_PREFIX PYTHONDONTWRITEBYTECODE
    PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_FIND_LINKS PIP_NO_INDEX PIP_CERT PIP_TRUSTED_HOST PIP_CONFIG_FILE
    UV_INDEX UV_DEFAULT_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL UV_FIND_LINKS UV_NATIVE_TLS UV_SYSTEM_CERTS UV_OFFLINE
    UV_PYTHON UV_PYTHON_DOWNLOADS UV_PYTHON_INSTALL_DIR UV_PYTHON_INSTALL_MIRROR
    NPM_CONFIG_REGISTRY COREPACK_NPM_REGISTRY COREPACK_ENABLE_AUTO_PIN NVM_DIR VOLTA_HOME
    CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS
    GOROOT GOPATH GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB GOFLAGS GOTOOLCHAIN CGO_ENABLED
    JAVA_HOME ANDROID_HOME DOTNET_ROOT RBENV_ROOT GEM_HOME GEM_PATH ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR DOCKER_HOST
"""
_ALLOWED = frozenset(_NAMES.split())
_URL_LOGIN = re.compile(r"(?<=://)(?!git@)[^/\s]+@")

# Variable, and the folder it gets among the project's own caches.
_CACHES = {
    "XDG_CACHE_HOME": "cache",  # uv, pip, poetry, go's builds, yarn, corepack, deno and most others
    "XDG_STATE_HOME": "state",
    "UV_PYTHON_INSTALL_DIR": "uv-python",
    "UV_TOOL_DIR": "uv-tools",
    "npm_config_cache": "npm",
    "PNPM_HOME": "pnpm",
    "YARN_GLOBAL_FOLDER": "yarn",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "CARGO_HOME": "cargo",
    "GOPATH": "go",
    "GOMODCACHE": "go/pkg/mod",
    "GOCACHE": "go-build",
    "GRADLE_USER_HOME": "gradle",
}


def strip_logins(text: str) -> str:
    """Take user names and passwords out of the URLs in `text`."""
    return _URL_LOGIN.sub("", text)


def inherit() -> dict[str, str]:
    env = {
        name: strip_logins(value)
        for name, value in os.environ.items()
        if name.upper() in _ALLOWED or name.startswith("LC_")
    }
    # Ours come last, so that they shadow nothing of the person's.
    env["PATH"] = os.pathsep.join(dict.fromkeys([*os.get_exec_path(), *map(str, path_entries())]))
    # pi sends even loopback requests to a configured web proxy.
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    env["NO_PROXY"] = env["no_proxy"] = ",".join(filter(None, [direct, "127.0.0.1", "localhost"]))
    env["GIT_TERMINAL_PROMPT"] = "0"
    return env


def redirect_caches(env: dict[str, str], caches: Path) -> dict[str, str]:
    """Point toolchains away from the person's own caches, which a confined process cannot write."""
    data = env.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    # uv looks in one install folder only, but it also searches PATH: the person's Pythons need no second download.
    pythons = sorted(Path(env.get("UV_PYTHON_INSTALL_DIR") or Path(data, "uv/python")).glob("*/bin"), reverse=True)
    # fnm and NixOS put links under /run on PATH.
    path = [os.path.realpath(each) if each.startswith(SCRATCH_FOLDERS) else each for each in os.get_exec_path(env)]
    return {
        **env,
        **{name: f"{caches}/{folder}" for name, folder in _CACHES.items()},
        "PATH": os.pathsep.join([*path, *map(str, pythons)]),
        "TMPDIR": "/tmp",
        "UV_LINK_MODE": "copy",  # hard links cannot cross mounts
    }


def shadow_editable_install(root: Path, folder: Path) -> dict[str, str]:
    """Make Python import the task's copy of the project, not the one that the person's environment has linked in.

    Otherwise a check would pass or fail on the person's checkout, whatever the task changed.
    """
    active = [Path(each).parent for each in os.get_exec_path() if os.access(f"{each}/../pyvenv.cfg", os.F_OK)]
    prefixes = {*active, root / ".venv", Path(os.environ.get("CONDA_PREFIX") or root / "venv")}
    sources = set()
    for prefix in prefixes:
        for record in prefix.glob("lib/python*/site-packages/*.dist-info/direct_url.json"):
            with contextlib.suppress(OSError, ValueError, KeyError):  # unreadable, or some other project's
                installed = Path(unquote(json.loads(record.read_bytes())["url"]).removeprefix("file://"))
                copy = folder / installed.relative_to(root)
                sources.add(str(copy / "src" if (copy / "src").is_dir() else copy))
    return {"PYTHONPATH": os.pathsep.join(sorted(sources))} if sources else {}
