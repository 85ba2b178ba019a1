"""Offset commits that the driver cannot make: in an open transaction, or by the thousand."""

import socket
import struct
from collections.abc import Mapping

from harness.waiting import TIMEOUT_SECONDS, wait_until_equal
from harness.wire import read_frame

_OFFSET_COMMIT = 8
_FIND_COORDINATOR = 10
_INIT_PRODUCER_ID = 22
_ADD_OFFSETS_TO_TXN = 25
_END_TXN = 26
_TXN_OFFSET_COMMIT = 28


def _string(text: str) -> bytes:
    return struct.pack(">h", len(text.encode())) + text.encode()


def _offsets(topic: str, by_partition: Mapping[int, int]) -> bytes:
    entries = (struct.pack(">iq", *entry) + _string("") for entry in by_partition.items())
    head = struct.pack(">i", 1) + _string(topic) + struct.pack(">i", len(by_partition))
    return head + b"".join(entries)


class Committer(socket.socket):
    """A connection to the only broker of a cluster."""

    def __init__(self, address: str) -> None:
        super().__init__()
        host, port = address.split(":")
        self.settimeout(TIMEOUT_SECONDS)
        self.connect((host, int(port)))
        self._producer = b""

    def commit(self, group: str, topic: str, by_partition: Mapping[int, int]) -> None:
        body = _string(group) + struct.pack(">i", -1) + _string("") + struct.pack(">q", -1)
        self._insist(_OFFSET_COMMIT, 2, body + _offsets(topic, by_partition), error_at=-2)

    def begin(self, transactional_id: str) -> None:
        self._id = _string(transactional_id)
        self._insist(_FIND_COORDINATOR, 1, self._id + b"\1")
        self._producer = self._insist(_INIT_PRODUCER_ID, 0, self._id + struct.pack(">i", 600_000))[
            6:
        ]

    def commit_pending(self, group: str, topic: str, by_partition: Mapping[int, int]) -> None:
        """Inside the transaction that has begun."""
        self._insist(_ADD_OFFSETS_TO_TXN, 0, self._id + self._producer + _string(group))
        body = self._id + _string(group) + self._producer + _offsets(topic, by_partition)
        self._insist(_TXN_OFFSET_COMMIT, 0, body, error_at=-2)

    def end(self) -> None:
        """Commits the transaction."""
        self._insist(_END_TXN, 0, self._id + self._producer + b"\1")

    def _insist(self, key: int, version: int, body: bytes, error_at: int = 4) -> bytes:
        """Repeats a request while its coordinator is not ready."""
        request = struct.pack(">hhi", key, version, 1) + _string("interop") + body
        reply = b""

        def error() -> int:
            nonlocal reply
            self.sendall(struct.pack(">i", len(request)) + request)
            reply = read_frame(self)[8:]
            return int(struct.unpack_from(">h", reply, error_at)[0])

        wait_until_equal(error, 0)
        return reply
