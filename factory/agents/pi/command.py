"""Turns an agent's spec into the files and the command that start its pi. Everything here blocks."""

import contextlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
from filelock import FileLock

from factory import paths
from factory.agents.pi.model import Json, describe
from factory.agents.pi.places import Places, conversation_lock, digest
from factory.agents.pi.spec import AgentSpec
from factory.errors import FactoryError
from factory.launcher.launch import prepare
from factory.programs.install import require

HERE = Path(__file__).resolve().parent
BRIDGE = HERE / "bridge"

FLAGS = ("--no-approve", "--no-extensions", "--no-skills", "--no-prompt-templates", "--no-themes", "--no-context-files")
SETTINGS = {
    "quietStartup": True,
    "cacheWarming": "off",  # it would spend while the agent waits
    "transport": "sse",
    "steeringMode": "all",
    "doubleEscapeAction": "none",
    "httpIdleTimeoutMs": 0,  # a request waits for as long as the engine is away
}
KEYS: Json = {"app.suspend": [], "app.model.select": []}  # no shell stands behind the pane to wake a suspended pi


def write_command(project: paths.Project, spec: AgentSpec, places: Places) -> list[str]:
    """Returns what the agent's pane must run."""
    if not spec.reach.folder.is_dir():
        raise FactoryError(f"pi could not start for {spec.name}: its folder {spec.reach.folder} is missing.")
    node, package = require("node"), require("pi").parents[2]
    start = [str(node), str(BRIDGE / "start.ts"), str(package)]
    cache = _fill_compile_cache(start)

    shutil.rmtree(places.folder, ignore_errors=True)
    for folder in (places.given, places.pi_config, project.proxy_socket.parent, spec.conversation.parent):
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)
    paths.write_atomically(places.name, spec.name)
    model, compaction = describe(spec.route, spec.thinking)
    config = {"auth.json": {}, "settings.json": SETTINGS | {"compaction": compaction}, "keybindings.json": KEYS}
    for name, content in config.items():
        paths.write_atomically(places.pi_config / name, json.dumps(content), 0o600)
    setup = _write_setup(project, spec, places, model)

    readable = (BRIDGE, places.given, project.proxy_socket.parent)
    reach = msgspec.structs.replace(
        spec.reach,
        readable=(*spec.reach.readable, *readable, *spec.skills),
        writable=(*spec.reach.writable, places.pi_config, spec.conversation.parent),
    )
    env = {
        places.mark: "1",
        "NODE_COMPILE_CACHE": str(cache),
        "PI_CODING_AGENT_DIR": str(places.pi_config),
        "PI_OFFLINE": "1",
        "PI_SKIP_VERSION_CHECK": "1",
        "COLORTERM": "truecolor",
    }
    launch = prepare(project, [*start, str(setup)], reach, env)
    lock = conversation_lock(project, spec.conversation)
    entry = {"argv": launch.argv, "env": launch.env, "cwd": launch.cwd, "lock": lock}
    paths.write_atomically(places.launch, json.dumps(entry, default=str), 0o600)
    return [sys.executable, "-IS", str(HERE / "enter.py"), str(places.launch)]


def _write_setup(project: paths.Project, spec: AgentSpec, places: Places, model: Json) -> Path:
    prompt = places.given / "prompt.md"
    paths.write_atomically(prompt, spec.prompt, 0o600)
    tools = [*spec.builtin_tools, *(tool.name for tool in spec.tools), *(["ask_user_question"] if spec.may_ask else [])]
    tools += ["mcp__*", "list_mcp_*", "read_mcp_resource"] if spec.mcp else []
    arguments = [*FLAGS, "--session", str(spec.conversation), "--append-system-prompt", str(prompt)]
    arguments += ["--provider", spec.route.provider, "--model", spec.route.model]
    arguments += ["--tools", ",".join(tools)] if tools else ["--no-tools"]
    if spec.thinking:
        arguments += ["--thinking", spec.thinking]
    for skill in spec.skills:
        arguments += ["--skill", str(skill)]
    setup = {
        "arguments": arguments,
        "title": " ".join(spec.title.split()),
        "conversation": str(spec.conversation),
        "engine_socket": str(places.socket),
        "proxy_socket": str(project.proxy_socket),
        "route": spec.route,
        "model": model,
        "may_ask": spec.may_ask,
        "tools": spec.tools,
        "context_files": spec.context_files,
        "mcp": spec.mcp,
        "protected": spec.protected,
        "protected_reason": spec.protected_reason,
    }
    file = places.given / "setup.json"
    paths.write_atomically(file, msgspec.json.encode(setup).decode(), 0o600)
    return file


def _fill_compile_cache(start: list[str]) -> Path:
    """Filled here and only read by confined agents: one that could write it could run code in all the others."""
    cache = paths.programs_dir().absolute() / "pi-compile-cache"
    sources = [file.read_text(encoding="utf-8") for file in sorted(BRIDGE.glob("*.ts"))]
    filled = cache / digest(repr([start, Path(start[0]).stat().st_mtime, sources]))
    if not filled.exists():
        # Without the cache pi is only slower, and whatever is wrong with pi shows when it starts.
        with contextlib.suppress(OSError, subprocess.SubprocessError), FileLock(cache / "lock"):
            if not filled.exists():
                env = {"NODE_COMPILE_CACHE": str(cache)}
                subprocess.run(start, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=120)
                filled.touch()
    return cache
