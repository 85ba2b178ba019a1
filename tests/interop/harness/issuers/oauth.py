"""An OAuth server whose tokens expire in seconds."""

import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from harness.credentials import write_token
from harness.process import LOOPBACK, free_port

LIFETIME_SECONDS = 10


class TokenServer:
    """Over TLS, it gives the client `alice` a token for the scope `kafka`."""

    def __init__(self, folder: Path, key_and_certificate: Path) -> None:
        self.issued = 0
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                form = self.rfile.read(int(self.headers["Content-Length"]))
                client = base64.b64decode(self.headers["Authorization"].removeprefix("Basic "))
                granted = (self.path, client, form) == (
                    "/token",
                    b"alice:alice-secret",
                    b"grant_type=client_credentials&scope=kafka",
                )
                token = write_token(folder / "issued", "alice", LIFETIME_SECONDS).read_text()
                grant = {"access_token": token.strip(), "expires_in": LIFETIME_SECONDS}
                outer.issued += granted
                self.send_response(200 if granted else 401)
                self.end_headers()
                answer = grant if granted else {"error": "invalid_client"}
                self.wfile.write(json.dumps(answer).encode())

        self._server = HTTPServer((LOOPBACK, free_port()), Handler)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(key_and_certificate)
        self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"https://{LOOPBACK}:{self._server.server_port}/token"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
