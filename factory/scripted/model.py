"""A model provider on loopback that answers from a script and records every request."""

import json
import socket
import socketserver
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any, Self

from factory.model.agent import Api
from factory.scripted.reading import read_request
from factory.scripted.values import Call, Message, Reply, Request
from factory.scripted.writing import ANSWERS

__all__ = ["Call", "Message", "Reply", "Request", "ScriptedModel"]


class ScriptedModel:
    """Each connection has its own thread, so a script may block. One that raises gives a 400 that says so."""

    url: str

    def __init__(self, script: Callable[[Request], Reply]) -> None:
        self.script = script
        self.requests: list[Request] = []
        self.connections: list[socket.socket] = []  # every one accepted so far

    def base_url(self, api: Api) -> str:
        return self.url + {"anthropic-messages": "", "google-generative-ai": "/v1beta"}.get(api, "/v1")

    def __enter__(self) -> Self:
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"
        self._open = True
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._open = False
        socket.create_connection(self._server.socket.getsockname()).close()  # wakes the loop, which never polls
        self._thread.join()
        self._server.server_close()
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _serve(self) -> None:
        while self._open:
            self._server.handle_request()


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, model: ScriptedModel) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model = model

    def verify_request(self, request: Any, client_address: Any) -> bool:
        self.model.connections.append(request)
        return True


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):  # callers are interrupted and killed
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_POST(self) -> None:
        length = int(self.headers.get("content-length", 0))
        raw = self.rfile.read(length)
        if len(raw) < length:
            raise ConnectionError
        request = read_request(self.path, {name.lower(): value for name, value in self.headers.items()}, raw)
        if request is None:
            self._send(404, {"error": {"message": f"No format has the path {self.path}"}})
            return
        self.server.model.requests.append(request)
        try:
            reply = self.server.model.script(request)
        except Exception as error:
            traceback.print_exc()
            reply = Reply(f"The script raised {error!r}", status=400)
        answer = ANSWERS[request.api](request, reply)
        if reply.status != 200:
            self._send(reply.status, answer.error(reply.status), retry_after=reply.retry_after)
        elif request.stream:
            self._stream(answer.frames(), reply)
        else:
            self._send(200, answer.whole(), reply.cut)

    def _send(self, status: int, body: object, cut: bool = False, retry_after: int | None = None) -> None:
        data = json.dumps(body).encode()
        self._begin(status, "application/json", {"content-length": len(data), "retry-after": retry_after})
        self.wfile.write(data[: len(data) // 2] if cut else data)
        self.close_connection |= cut

    def _stream(self, frames: list[bytes], reply: Reply) -> None:
        self._begin(200, "text/event-stream", {"transfer-encoding": "chunked"})
        if reply.cut:
            frames = frames[: max(1, (len(frames) - 1) // 2)]
        for number, frame in enumerate(frames):
            if number and reply.pace:
                time.sleep(reply.pace)
            self.wfile.write(b"%x\r\n%b\r\n" % (len(frame), frame))
        if reply.cut:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    def _begin(self, status: int, content_type: str, headers: dict[str, object]) -> None:
        self.send_response(status)
        self.send_header("content-type", content_type)
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
