"""An OAuth server whose tokens expire in seconds."""

import base64
import hmac
import json
import secrets
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from harness.process import LOOPBACK, free_port

LIFETIME_SECONDS = 10
AUDIENCE, ISSUER = "kafka", "kmirror-tests"


def _encoded(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _signed_token(key: bytes) -> str:
    now = int(time.time())
    claims = {"sub": "alice", "aud": AUDIENCE, "iss": ISSUER, "scope": "kafka"}
    parts = [{"alg": "HS256", "kid": "only"}, {**claims, "iat": now, "exp": now + LIFETIME_SECONDS}]
    text = ".".join(_encoded(json.dumps(part).encode()) for part in parts)
    return f"{text}.{_encoded(hmac.digest(key, text.encode(), 'sha256'))}"


class TokenServer:
    """Over TLS, it gives the client `alice` a token for the scope `kafka`."""

    def __init__(self, folder: Path, key_and_certificate: Path) -> None:
        self.issued = 0
        outer = self
        key = secrets.token_bytes(32)
        keys = folder / "jwks.json"
        keys.write_text(json.dumps({"keys": [{"kty": "oct", "kid": "only", "k": _encoded(key)}]}))
        self.keys_url = keys.as_uri()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                form = self.rfile.read(int(self.headers["Content-Length"]))
                client = base64.b64decode(self.headers["Authorization"].removeprefix("Basic "))
                granted = (self.path, client, form) == (
                    "/token",
                    b"alice:alice-secret",
                    b"grant_type=client_credentials&scope=kafka",
                )
                grant = {"access_token": _signed_token(key), "expires_in": LIFETIME_SECONDS}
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
