"""The two ends of the outside world, both on loopback: `factory serve`, and a server that takes what is sent to it."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import httpx

from tests.stories.harness import KEY, PATIENCE, until


@contextmanager
def serving(factory, *options, **variables):
    """Gives an httpx client that holds the token, with what serve printed as `.printed`."""
    command = [sys.executable, "-P", "-m", "factory", "-C", factory.root, "serve", "--port", "0", "--json", *options]
    env = os.environ | {"SCRIPTED_KEY": KEY} | variables
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=env) as process:
        try:
            printed = json.loads(process.stdout.readline() or "null")
            assert printed, process.stderr.read()
            token = variables.get("FACTORY_API_TOKEN") or Path(printed["token_in"]).read_text().strip()
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(base_url=printed["url"], headers=headers, timeout=PATIENCE, trust_env=False) as api:
                api.printed, api.token = printed, token
                yield api
        finally:
            process.send_signal(signal.SIGINT)
            said = process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 0 and "Traceback" not in said, said


class Receiver:
    """`answers[path]` lists the statuses to give before 200, or is a function that gives one."""

    def __init__(self):
        self.answers, self.requests = {}, []
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                script = receiver.answers.get(self.path.partition("?")[0], [])
                status = script() if callable(script) else script.pop(0) if script else 200
                receiver.requests.append(
                    SimpleNamespace(path=self.path, headers=self.headers, body=body, status=status)
                )
                self.send_response(status)
                self.send_header("Location", "/moved")
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # a sender that was killed is part of some tests
        self.address = f"127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def at(self, path, status=None):
        return [one for one in self.requests if one.path.partition("?")[0] == path and status in (None, one.status)]

    def taken(self, path, count=1):
        """The bodies that it answered with 200, once there are that many."""
        until(lambda: len(self.at(path, 200)) >= count, f"{count} requests at {path}")
        return [one.body for one in self.at(path, 200)]
