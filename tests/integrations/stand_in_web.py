"""Stands in for a tuios-web that has `--password-file`. The first argument says how it behaves.

`honest` has a real Basic login. `open` has none, `open-socket` none on /ws, and `any-password` takes any.
`deaf` takes none, and `dying` ends at once. Each start is noted in the file that the second argument names.
"""

import argparse
import base64
import json
import os
import ssl
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from socketserver import TCPServer

parser = argparse.ArgumentParser()
parser.add_argument("behaviour")
parser.add_argument("starts", type=Path)
for flag in ("--host", "--port", "--default-session", "--user", "--password-file", "--cert", "--key"):
    parser.add_argument(flag)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        given = self.headers["Authorization"]
        right = given == "Basic " + base64.b64encode(f"{options.user}:{password}".encode()).decode()
        admitted = {"honest": right, "open": True, "open-socket": right or self.path == "/ws", "any-password": given}
        self.send_response(200 if admitted.get(options.behaviour) else 401)
        self.end_headers()


if __name__ == "__main__":
    options = parser.parse_args()
    password = Path(options.password_file).read_text()
    with options.starts.open("a") as starts:
        print(json.dumps({"pid": os.getpid(), "port": int(options.port), "argv": sys.argv}), file=starts)
    print(f"Log in with {password}", flush=True)
    if options.behaviour == "dying":
        sys.exit("The daemon has gone.")
    HTTPServer.server_bind = TCPServer.server_bind  # its own looks the host's name up
    server = HTTPServer((options.host, int(options.port)), Handler)
    if options.cert:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(options.cert, options.key)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    server.serve_forever()
