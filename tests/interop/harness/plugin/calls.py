"""The calls that the plug-in's nodes make to each other: see its rpc and controller packages."""

import socket
import struct
from collections.abc import Sequence
from contextlib import closing

from harness.waiting import TIMEOUT_SECONDS
from harness.wire import Api, read_frame

_SASL_HANDSHAKE, _SASL_AUTHENTICATE = 17, 36
_INTERNAL_TAG = b"\x80\x0a"  # 1280


def fields(*values: int | str | bytes) -> bytes:
    """An int32 for each number; a length and the content for the rest."""
    encoded = (value.encode() if isinstance(value, str) else value for value in values)
    return b"".join(
        struct.pack(">i", v) if isinstance(v, int) else struct.pack(">i", len(v)) + v
        for v in encoded
    )


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


class _Reply:
    def __init__(self, data: bytes) -> None:
        self._data = data

    def take(self, size: int) -> bytes:
        taken, self._data = self._data[:size], self._data[size:]
        return taken

    def integer(self) -> int:
        return int.from_bytes(self.take(4), "big")

    def error(self) -> str:
        """Reads a result as far as its value. Gives KIND: MESSAGE, or nothing for a success."""
        if self.take(1) == b"\1":
            return ""
        return ": ".join(self.take(self.integer()).decode() for _ in range(2))


class Caller:
    """Logs in to a SASL_PLAINTEXT listener of a node."""

    def __init__(self, address: str, user: str, password: str) -> None:
        host, port = address.split(":")
        self._address = (host, int(port))
        self._login = f"\0{user}\0{password}"

    def call(self, name: str, body: bytes, version: int = 1) -> str:
        """The call's error, or nothing."""
        return self._exchange(fields(version, name, body)).error()

    def perform(self, operations: Sequence[bytes]) -> list[str]:
        """Each operation's error, or nothing."""
        reply = self._exchange(fields(1, "OPERATIONS", fields(len(operations), *operations)))
        assert not reply.error()
        _length, _offset = reply.integer(), reply.take(8)
        return [reply.error() for _ in range(reply.integer())]

    def _exchange(self, content: bytes) -> _Reply:
        with closing(socket.create_connection(self._address, TIMEOUT_SECONDS)) as connection:

            def send(key: int, version: int, rest: bytes) -> bytes:
                connection.sendall(fields(struct.pack(">hhih", key, version, 1, -1) + rest))
                return read_frame(connection)[8:]

            assert send(_SASL_HANDSHAKE, 1, b"\0\5PLAIN")[:2] == b"\0\0"
            assert send(_SASL_AUTHENTICATE, 0, fields(self._login))[:2] == b"\0\0"
            tagged = b"\1" + _INTERNAL_TAG + _varint(len(content)) + content
            response = send(Api.DESCRIBE_CLUSTER, 0, b"\0\0" + tagged)
        # The response's other fields are empty.
        reply = _Reply(response.split(b"\1" + _INTERNAL_TAG, 1)[1])
        while reply.take(1)[0] >= 128:  # The length.
            pass
        return reply
