"""A proxy between a mirror and its source, which counts what passes and can hold it up."""

import socket
import struct
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from harness.process import LOOPBACK, free_port
from harness.wire import Api, read_frame


class Link:
    """Stands in for every broker in `addresses`. Replies name the proxy's ports, not theirs."""

    def __init__(self, addresses: list[str]) -> None:
        self.bytes_received = 0
        self.requests: Counter[int] = Counter()  # By API key.
        self.fetched_bytes = 0  # Those of `bytes_received` that answered a Fetch.
        self.bytes_from: Counter[str] = Counter()  # By the broker's own address.
        self.fetch_delay_seconds = 0.0  # Makes the link seem long.
        self.edits: dict[int, Callable[[bytes], bytes]] = {}  # Of whole replies, by API key.
        self._limit: int | None = None
        self._held_api: Api | None = None
        self._disguises: dict[bytes, bytes] = {}
        self._changed = threading.Condition()
        self._sockets: list[socket.socket] = []
        self._ports = {int(address.split(":")[1]): free_port() for address in addresses}
        self.address = ",".join(f"{LOOPBACK}:{port}" for port in self._ports.values())
        for source_port, port in self._ports.items():
            self._disguises[_endpoint(source_port)] = _endpoint(port)
            listener = socket.create_server((LOOPBACK, port))
            self._sockets.append(listener)
            _in_background(self._accept, listener, source_port)

    def hold_after(self, total_bytes: int | None) -> None:
        """Holds replies back once `bytes_received` reaches this. None lets them all through."""
        with self._changed:
            self._limit = total_bytes
            self._changed.notify_all()

    def hold_requests(self, api: Api | None) -> None:
        """Holds requests of one kind back, and so whatever follows them on their connection."""
        with self._changed:
            self._held_api = api
            self._changed.notify_all()

    def disguise(self, real: str, shown: str) -> None:
        """Shows the mirror another name, of the same length, than the source has."""
        assert len(real) == len(shown)
        self._disguises[real.encode()] = shown.encode()

    def close(self) -> None:
        _shut_down(*self._sockets)
        self.hold_requests(None)
        self.hold_after(None)

    def _accept(self, listener: socket.socket, source_port: int) -> None:
        with suppress(OSError):
            while True:
                _in_background(self._serve, listener.accept()[0], source_port)

    def _serve(self, mirror: socket.socket, source_port: int) -> None:
        with mirror, suppress(OSError), socket.create_connection((LOOPBACK, source_port)) as source:
            self._sockets += [mirror, source]
            asked: deque[int] = deque()  # The API keys of the requests that await a reply.
            _in_background(_forward, mirror, source, partial(self._pass_request, asked))
            _forward(source, mirror, partial(self._count_reply, source_port, asked))

    def _count_reply(self, source_port: int, asked: deque[int], reply: bytes) -> bytes:
        reply = self._pass_reply(asked, reply)
        with self._changed:
            self.bytes_from[f"{LOOPBACK}:{source_port}"] += len(reply)
        return reply

    def _pass_request(self, asked: deque[int], request: bytes) -> bytes:
        api = int.from_bytes(request[4:6], "big")
        asked.append(api)
        if api == Api.FETCH and self.fetch_delay_seconds:
            time.sleep(self.fetch_delay_seconds)
        with self._changed:
            self.requests[api] += 1
            self._changed.wait_for(lambda: api != self._held_api)
        for real, shown in self._disguises.items():
            request = request.replace(shown, real)
        return request

    def _pass_reply(self, asked: deque[int], reply: bytes) -> bytes:
        api = asked.popleft()
        if edit := self.edits.get(api):
            reply = edit(reply)
        with self._changed:
            self._changed.wait_for(lambda: self._limit is None or self.bytes_received < self._limit)
            self.bytes_received += len(reply)
            self.fetched_bytes += len(reply) if api == Api.FETCH else 0
        for real, shown in self._disguises.items():
            reply = reply.replace(real, shown)
        return reply


def _endpoint(port: int) -> bytes:
    """A broker's host and port, as every message that names one lays them out."""
    return LOOPBACK.encode() + struct.pack(">i", port)


def _forward(origin: socket.socket, target: socket.socket, edit: Callable[[bytes], bytes]) -> None:
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while True:
            target.sendall(edit(read_frame(origin)))
    _shut_down(origin, target)


def _shut_down(*sockets: socket.socket) -> None:
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


def _in_background(work: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, daemon=True).start()
