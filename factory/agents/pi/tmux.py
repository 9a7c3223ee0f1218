"""The project's private tmux: a session for each agent, and one for each slot of the Workers page.

It is called directly, because libtmux blocks and would add its imports to the idle engine.
"""

import asyncio
import os
from pathlib import Path

from msgspec import Struct

from factory.agents.pi.views import slot_session
from factory.errors import FactoryError
from factory.paths import Project, write_atomically
from factory.programs.install import require

ANSWER_SECONDS = 60

# Viewers get no key or menu that could close a window, and a viewer's hang-up only detaches it.
CONFIG = """\
set -s exit-empty off
set -s escape-time 0
set -s extended-keys on
set -s focus-events on
set -sq extended-keys-format csi-u
set -sa terminal-features ',*:RGB:extkeys'
set -g default-shell /bin/sh
set -g default-size 100x30
set -g prefix None
set -g status off
set -g mouse on
set -g update-environment ''
set -g automatic-rename off
set -g window-size latest
unbind -qn MouseDown3Pane
unbind -qn M-MouseDown3Pane
"""
# Shows a file, wrapped afresh whenever the pane's size changes, and swallows every key.
SHOW_TEXT = r"""stty -echo -isig -icanon -ixon; exec 3<&0
draw() {
    set -- $(stty size <&3); printf '\033[?25l\033[H\033[2J\033[2m\n'
    fold -sw $(($2 > 12 ? $2 - 2 : 10)) "$0" | sed 's/^/ /'
}
trap draw WINCH; draw; cat <&3 >/dev/null &
while kill -0 $! 2>/dev/null; do wait $!; done"""


class Pane(Struct, frozen=True):
    pid: int
    server: int  # tmux's own pid
    dead: bool
    name: str  # the agent's


class Tmux:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._program: Path | None = None
        self._starting = asyncio.Lock()

    async def list_agents(self) -> dict[str, Pane]:
        """By session."""
        _, listing = await self._run(["list-panes", "-aF", "#{session_name} #{pane_pid} #{pid} #{pane_dead} #{@agent}"])
        rows = [line.split(" ") for line in listing.splitlines() if line.startswith("agent-")]
        return {
            session: Pane(int(pid), int(server), dead == "1", bytes.fromhex(name).decode())
            for session, pid, server, dead, name in rows
        }

    async def start_agent(self, session: str, name: str, command: list[str]) -> Pane:
        """The pane stays after its process dies, so that its last output can be read, until `let_go`."""
        printed = await self._create(
            ["new-session", "-dPF", "#{pane_pid} #{pid}", "-s", session, *command],
            ["set", "-wt", f"={session}:", "remain-on-exit", "on"],
            ["set", "-t", f"={session}:", "@agent", name.encode().hex()],
        )
        pid, server = map(int, printed.split()[-2:])
        return Pane(pid, server, False, name)

    async def let_go(self, session: str) -> None:
        await self._run(["set", "-wt", f"={session}:", "remain-on-exit", "off"])

    async def read_output(self, session: str) -> str:
        worked, screen = await self._run(["capture-pane", "-pJS", "-200", "-t", f"={session}:"])
        lines = [line.rstrip() for line in screen.splitlines() if line.strip() and not line.startswith("Pane is dead")]
        return "\n".join(lines[-20:]) if worked else ""

    async def remove(self, session: str) -> None:
        await self._run(["kill-window", "-t", f"={session}:"])

    async def find_server(self) -> int | None:
        worked, pid = await self._run(["display", "-p", "#{pid}"])
        return int(pid) if worked and pid.strip() else None

    async def fill_slot(self, slot: int, text_file: Path, agent_session: str | None) -> None:
        """Window 0 shows the text. An agent's window is linked beside it, so the text is back when the agent ends."""
        session, show_text = slot_session(slot), ["/bin/sh", "-c", SHOW_TEXT, str(text_file)]
        # Not respawn-window, which would bring the text to the front.
        worked, _ = await self._run(["respawn-pane", "-kt", f"={session}:0", *show_text])
        if not worked:
            await self._create(["new-session", "-ds", session, *show_text])
        _, listing = await self._run(["list-windows", "-aF", "#{session_name}:#{window_index} #{window_id}"])
        windows = dict(line.partition(" ")[::2] for line in listing.splitlines())
        wanted = windows.get(f"{agent_session}:0")
        if wanted == windows.get(f"{session}:1"):
            return
        if wanted:
            await self._run(["link-window", "-ks", wanted, "-t", f"={session}:1"])
        else:
            await self._run(["unlink-window", "-kt", f"={session}:1"])

    async def end(self) -> None:
        await self._run(["kill-server"])
        self._project.workers_socket.unlink(missing_ok=True)

    async def _create(self, *commands: list[str]) -> str:
        """Runs commands that start the server if there is none."""
        config = self._project.runtime / "workers.conf"
        async with self._starting:
            if not config.exists():
                write_atomically(config, CONFIG)
            for _ in range(20):
                worked, printed = await self._run(*commands, flags=("-f", str(config)))
                if worked:
                    return printed
                if "server exited" not in printed:  # one that is being killed still answers for a moment
                    break
                await asyncio.sleep(0.1)
        raise FactoryError(f"The workers' tmux could not start a session: {printed.strip()}")

    async def _run(self, *commands: list[str], flags: tuple[str, ...] = ("-N",)) -> tuple[bool, str]:
        if "-N" in flags and not self._project.workers_socket.exists():
            return False, ""
        self._program = self._program or await asyncio.to_thread(require, "tmux")
        words = [word for command in commands for word in (";", *command)][1:]
        client = await asyncio.create_subprocess_exec(
            *(str(self._program), "-u", *flags, "-S", str(self._project.workers_socket), *words),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            cwd="/",
            # The server keeps its first client's environment, which must not be the engine's, with its keys.
            env={name: os.environ[name] for name in ("PATH", "HOME", "LANG", "LC_ALL") if name in os.environ},
            start_new_session=True,
        )
        try:
            printed, _ = await asyncio.wait_for(client.communicate(), ANSWER_SECONDS)
        except TimeoutError:
            client.kill()
            raise FactoryError(f"The workers' tmux at {self._project.workers_socket} does not answer.") from None
        return client.returncode == 0, printed.decode(errors="replace")
