import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from factory import paths
from factory.errors import BadInput
from factory.launcher.launch import Reach, prepare, run
from factory.programs.install import require

SECRET = "made-up-secret"


pytestmark = pytest.mark.usefixtures("confined")


def git(folder, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=folder, text=True).strip()


def add_worktree(project, name):
    git(project.root, "worktree", "add", "-qb", name, project.worktrees / name)
    return project.worktrees / name


def plant(*files, text=SECRET):
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    return files


@pytest.fixture
def folder(project):
    return add_worktree(project, "T1")


@pytest.fixture
def inside(project, folder):
    async def inside(script, *arguments, **reach):
        return await run(prepare(project, ["sh", "-c", script, "sh", *arguments], Reach(folder, **reach)), 120)

    return inside


async def test_only_its_own_folder_is_writable(project, folder, inside, private_home):
    (private_home / ".cargo/bin").mkdir(parents=True)
    closed = [project.root, add_worktree(project, "T2"), private_home, private_home / ".cargo/bin", paths.config_dir()]
    ran = await inside('for place; do touch "$place/new" 2>/dev/null && echo "$place"; done', folder, *closed)
    assert ran.output == f"{folder}\n"
    assert (await inside("touch other", folder_writable=False)).code


async def test_git_reads_but_moves_nothing(project, folder, inside):
    link, refs = (folder / ".git").read_text(), git(project.root, "for-each-ref")
    ran = await inside("echo more >> README.md && git status -s && git log --format=%s")
    assert ran.output == " M README.md\nStart\n"
    for script in ("git add .", "git branch new", "git update-ref -d refs/heads/main", "echo > .git", "mv .git x"):
        assert (await inside(script)).code, script
    assert ((folder / ".git").read_text(), git(project.root, "for-each-ref")) == (link, refs)


async def test_a_project_that_is_itself_a_linked_worktree_works(project, tmp_path):
    git(project.root, "worktree", "add", "-qb", "side", tmp_path / "linked one")
    linked = paths.Project(tmp_path / "linked one")
    ran = await run(prepare(linked, ["git", "log", "--format=%s"], Reach(add_worktree(linked, "T1"))), 60)
    assert ran.output == "Start\n"


async def test_credentials_and_records_cannot_be_read(project, inside, private_home):
    in_home = [".ssh/id", ".aws/credentials", ".pi/agent/auth.json", ".netrc", ".docker/config.json", ".zshrc"]
    files = plant(
        *(private_home / name for name in in_home),
        Path(os.environ["XDG_CONFIG_HOME"], "gh/hosts.yml"),
        paths.config_dir() / "config.toml",
        paths.data_dir() / "key",
        project.runtime / "token",
        project.database,
        project.root / ".env",
        project.root / "apps/web/.env.local",
        add_worktree(project, "T2") / "work",
    )
    visible = plant(project.worktrees / "T1/.env.example", private_home / "notes", text="visible\n")
    ran = await inside('cat "$@" 2>/dev/null', *files, *visible)
    assert ran.output == "visible\n" * 2


async def test_an_agent_reading_the_project_itself_sees_no_secret(project):
    plant(project.root / ".env", project.database)
    launch = prepare(project, ["grep", "-r", "-e", SECRET, "-e", "A project", "."], Reach(project.root, False))
    assert (await run(launch, 60)).output == "./README.md:# A project\n"


async def test_tool_settings_keep_all_but_their_logins(project, inside, private_home):
    plant(private_home / ".npmrc", text=f"registry=https://npm.example/\n//npm.example/:_authToken={SECRET}\n")
    git(project.root, "remote", "add", "origin", f"https://me:{SECRET}@forge.example/a.git")
    ran = await inside("cat ~/.npmrc; git remote get-url origin")
    assert ran.output.split() == ["registry=https://npm.example/", "https://forge.example/a.git"]
    assert SECRET in (await inside("cat ~/.npmrc", allow_paths=("~/.npmrc",))).output


async def test_only_named_sockets_answer(project, inside, private_home, monkeypatch):
    monkeypatch.chdir(private_home)  # a socket's path must be short
    monkeypatch.setenv("TMUX", f"{private_home}/tmux,1,0")
    project.proxy_socket.parent.mkdir()
    places = [project.engine_socket, project.workers_socket, "tmux", project.proxy_socket]
    servers = [socket.create_server(str(place), family=socket.AF_UNIX) for place in places]
    dial = "import socket, sys; print([socket.socket(socket.AF_UNIX).connect_ex(s) == 0 for s in sys.argv[1:]])"
    reach = {"readable": (project.proxy_socket.parent,), "network": False}
    ran = await inside('cd; exec "$@"', sys.executable, "-c", dial, *places, **reach)
    for server in servers:
        server.close()
    assert ran.output == "[False, False, False, True]\n"


@pytest.mark.parametrize("network", [True, False])
async def test_the_network_can_be_taken_away(inside, network):
    with socket.create_server(("127.0.0.1", 0)) as server:
        dial = f"import socket; socket.create_connection({server.getsockname()})"
        assert ((await inside('"$@"', sys.executable, "-c", dial, network=network)).code == 0) is network


async def test_tmp_is_private_and_caches_last(inside, private_home):
    with tempfile.NamedTemporaryFile(dir="/tmp") as ours:
        ran = await inside('[ ! -e "$1" ] && echo mine > "$1" && mkdir "$XDG_CACHE_HOME"', ours.name)
        assert (ran.code, ours.read()) == (0, b"")
    assert (await inside('[ -d "$XDG_CACHE_HOME" ]')).code == 0
    assert os.listdir(os.environ["XDG_CACHE_HOME"]) == ["factory"]  # noqa: PTH208


async def test_allow_paths_opens_a_place_but_never_our_keys(project, inside, private_home):
    (key,) = plant(paths.config_dir() / "config.toml")
    ran = await inside('touch ~/new; cat "$1" 2>/dev/null', key, allow_paths=("~", "/not/there"))
    assert ran.output == "" and (private_home / "new").exists()
    (project.root / "link").symlink_to(key)
    for path in (str(key), "link", str(project.engine_socket), ".factory", ".git/hooks", ""):
        with pytest.raises(BadInput, match="allow_paths"):
            await inside("true", allow_paths=(path,))


async def test_allow_paths_opens_a_local_tools_socket(inside, private_home, monkeypatch):
    monkeypatch.chdir(private_home)  # a socket's path must be short
    (private_home / ".docker").mkdir()
    dial = "import socket; socket.socket(socket.AF_UNIX).connect('.docker/tool.sock')"
    with socket.create_server(".docker/tool.sock", family=socket.AF_UNIX):
        for allowed in ((), ("~/.docker/tool.sock",)):
            ran = await inside('cd; exec "$@"', sys.executable, "-c", dial, allow_paths=allowed)
            assert (ran.code == 0) is bool(allowed), ran.output


async def test_a_key_entered_while_a_worker_runs_stays_hidden(project, folder):
    launch = prepare(project, ["cat", paths.config_dir() / "config.toml"], Reach(folder))
    plant(paths.config_dir() / "config.toml")
    assert "No such file" in (await run(launch, 60)).output


async def test_npm_installs_and_runs_a_package(inside, folder, monkeypatch):
    monkeypatch.setenv("PATH", f"{require('node').parent}{os.pathsep}{os.environ['PATH']}")
    plant(folder / "dep/package.json", text='{"name": "dep", "version": "1.0.0"}')
    plant(folder / "dep/index.js", text="console.log('installed')")
    plant(folder / "package.json", text="{}")
    ran = await inside("npm install -s --offline --install-links ./dep && node -r dep -e 0", network=False)
    assert ran.output == "installed\n"


def test_a_terminal_stays_usable_in_a_pane(project, folder):
    script = 'trap "stty size" WINCH; echo ready > /dev/tty; read line; echo "got $line"; while :; do sleep 0.05; done'
    launch = prepare(project, ["sh", "-c", script], Reach(folder))
    tmux = [require("tmux"), "-f", "/dev/null", "-S", project.workers_socket]

    def wait_for(text):
        deadline = time.monotonic() + 60
        while text not in (screen := subprocess.check_output([*tmux, "capture-pane", "-p"], text=True)):
            assert time.monotonic() < deadline, screen
            time.sleep(0.02)

    subprocess.run([*tmux, "new-session", "-d", *launch.argv], env=launch.env, check=True)
    try:
        wait_for("ready")
        subprocess.run([*tmux, "send-keys", "hello", "Enter"], check=True)
        wait_for("got hello")
        subprocess.run([*tmux, "resize-window", "-x", "91", "-y", "31"], check=True)
        wait_for("31 91")
    finally:
        subprocess.run([*tmux, "kill-server"], check=True)


async def test_the_checkout_is_hidden_but_its_environments_work(project, inside, monkeypatch):
    (tool,) = plant(project.root / "env/bin/tool", text='#!/bin/sh\ncat "${0%/*}/../lib/data"\n')
    tool.chmod(0o755)
    plant(project.root / "env/lib/data", project.root / ".venv/data", text="there\n")
    monkeypatch.setenv("PATH", f"{tool.parent}{os.pathsep}{os.environ['PATH']}")
    ran = await inside('tool; cat "$1/.venv/data" "$1/README.md" 2>/dev/null', project.root)
    assert ran.output == "there\n" * 2
