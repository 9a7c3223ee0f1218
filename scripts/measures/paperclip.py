"""The same lines for Paperclip. Its agent is a shell script, with no worktree, check or merge."""

import os
import pwd
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import psutil

from measures.common import Figures, command_time, idle, until

_PORT, _CHAIN = 38417, 10
_OFFLINE = {
    "DO_NOT_TRACK": "1",
    "PAPERCLIP_TELEMETRY_DISABLED": "1",
    "PAPERCLIP_UPDATE_CHECK": "0",
    "PAPERCLIP_ANNOUNCEMENTS_ENABLED": "false",
    "PAPERCLIP_NO_BROWSER": "1",
    "PAPERCLIP_OPEN_ON_LISTEN": "false",
    "PAPERCLIP_BIND": "loopback",
    "AWS_EC2_METADATA_DISABLED": "true",
}
# Notes when it started and when it reported its issue done.
_AGENT = """
started=$(date +%s.%N)
set -- -s -H "Authorization: Bearer $PAPERCLIP_API_KEY" -H "X-Paperclip-Run-Id: $PAPERCLIP_RUN_ID"
issue=$(curl "$@" "$PAPERCLIP_API_URL/api/heartbeat-runs/$PAPERCLIP_RUN_ID" | grep -o '"issueId":"[^"]*' | head -n 1)
issue=${issue##*\\"}
[ -e "times-$issue" ] || echo "$started $(date +%s.%N)" > "times-$issue"
curl "$@" -X PATCH --json '{"status": "done", "comment": "Done"}' "$PAPERCLIP_API_URL/api/issues/$issue"
"""


class Paperclip:
    def __init__(self, folder: Path, node: Path, home: Path) -> None:
        self.home, self.url = home, f"http://127.0.0.1:{_PORT}"
        self.cli = [str(node), str(folder / "node_modules/paperclipai/dist/index.js")]
        env = {"PATH": f"{node.parent}:/usr/bin:/bin", "HOME": str(home), "LANG": "C.UTF-8", **_OFFLINE}
        env |= {"HOST": "127.0.0.1", "PORT": str(_PORT), "PAPERCLIP_API_URL": self.url}
        self.options: dict[str, Any] = {"env": env, "cwd": home}
        if os.geteuid() == 0:  # its PostgreSQL refuses root
            nobody = pwd.getpwnam("nobody")
            os.chown(home, nobody.pw_uid, nobody.pw_gid)
            self.options |= {"user": nobody.pw_uid, "group": nobody.pw_gid}
        self.api = httpx.Client(base_url=f"{self.url}/api", timeout=120, trust_env=False)

    def start(self, *arguments: str) -> float:
        def answers(server: subprocess.Popen[bytes]) -> bool:
            assert server.poll() is None, "Paperclip ended"
            with suppress(httpx.HTTPError):
                return self.api.get("/health").is_success and self.api.get("/companies").is_success
            return False

        began, quiet = time.perf_counter(), subprocess.DEVNULL
        self.server: subprocess.Popen[bytes] = subprocess.Popen(
            [*self.cli, *arguments], stdin=quiet, stdout=quiet, **self.options
        )
        until(lambda: answers(self.server), step=0.05)
        return time.perf_counter() - began

    def processes(self) -> list[psutil.Process]:
        root = psutil.Process(self.server.pid)
        return [root, *root.children(recursive=True)]

    def stop(self) -> None:
        processes = self.processes()
        self.server.terminate()
        for process in psutil.wait_procs(processes, 20)[1]:
            process.kill()

    def make(self, path: str, **body: object) -> str:
        return str(self.api.post(path, json=body).raise_for_status().json()["id"])

    def hand_off(self, company: str) -> float:
        script = {"command": "/bin/sh", "args": ["-c", _AGENT], "cwd": str(self.home)}
        agent = {"role": "engineer", "adapterType": "process", "adapterConfig": script}
        agents = [self.make(f"/companies/{company}/agents", name=f"worker{n}", **agent) for n in range(3)]
        issues: list[str] = []
        for n in range(_CHAIN):
            order = {"status": "todo" if issues else "backlog", "blockedByIssueIds": issues[-1:]}
            issues.append(
                self.make(f"/companies/{company}/issues", title=f"{n}", assigneeAgentId=agents[n % 3], **order)
            )
        until(lambda: not self.api.get(f"/companies/{company}/live-runs").json(), step=0.25)
        self.api.patch(f"/issues/{issues[0]}", json={"status": "todo"})
        until((self.home / f"times-{issues[-1]}").exists)
        time.sleep(1)
        times = [[float(t) for t in (self.home / f"times-{issue}").read_text().split()] for issue in issues]
        return 1000 * median(started - done for (_, done), (started, _) in pairwise(times))


def paperclip(folder: Path, node: Path) -> Figures:
    peer = Paperclip(folder, node, Path(tempfile.mkdtemp(prefix="paperclip-")))
    peer.start("onboard", "--yes", "--no-install-service")
    try:
        company, starts = peer.make("/companies", name="Benchmark"), []
        for _ in range(3):
            peer.stop()
            starts.append(peer.start("run"))
        ((memory, cpu),) = idle(peer.processes)
        dashboard = [*peer.cli, "dashboard", "get", "-C", company, "--api-base", peer.url, "--json"]
        figures = {"start": median(starts), "idle memory": memory, "idle CPU": cpu}
        return figures | {"status": command_time(dashboard, 21, **peer.options), "hand-off": peer.hand_off(company)}
    finally:
        peer.stop()
        shutil.rmtree(peer.home, ignore_errors=True)
