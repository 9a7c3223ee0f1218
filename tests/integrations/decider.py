"""A scripted decision model on loopback."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from factory.settings.config import change_config
from factory.settings.key_file import store_key

KEY = "made-up-" + "d3c1" * 8
COST = 0.0005  # of each answer: 1,000 tokens at $0.50 a million


def yes(chance, **more):
    return {"type": "noul", "noul": chance, **more}


def choice(name, probability=0.95, **more):
    return {"type": "choice", "choice": name, "confidence": 0.5, "probabilities": {name: probability}, **more}


@contextmanager
def decider(script):
    """Sets it up in the config, and gives the list of its requests.

    `script(topic, state, question)` gives an answer, an HTTP status, or None for silence.
    """
    requests, over = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            ((topic, question),) = body["questions"].items()
            requests.append(body | {"topic": topic, "path": self.path, "key": self.headers["authorization"]})
            if (answer := script(topic, body["state"], question)) is None:
                over.wait()
                return
            failed = isinstance(answer, int)
            reply = {"error": "No."} if failed else {"answers": {topic: answer}, "usage": {"input_tokens": 1000}}
            with suppress(OSError):
                self.send_response(answer if failed else 200)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        block = {"url": f"http://127.0.0.1:{server.server_port}/v1/decisions", "model": "mouse-1"}
        change_config({"decision_model": block | {"prices": {"mouse-1": {"input": 0.5, "output": 0.0}}}})
        store_key("decision_model", KEY)
        try:
            yield requests
        finally:
            over.set()
            server.shutdown()
