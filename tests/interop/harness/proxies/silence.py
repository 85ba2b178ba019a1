"""Edits for a Link, which make the newest Kafka answer with no error and yet say nothing."""

import struct
import threading
from collections.abc import Iterator


class _Reply:
    """Walks through a flexible reply, from after its throttle time."""

    def __init__(self, frame: bytes) -> None:
        self._frame = frame
        self.position = 8  # The size and the correlation id.
        self.skip_tags()
        self.position += 4

    def varint(self) -> int:
        number = shift = 0
        while True:
            byte = self._frame[self.position]
            self.position += 1
            number |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return number

    def length(self) -> int:
        return max(self.varint() - 1, 0)

    def skip(self, size: int) -> None:
        self.position += size

    def skip_tags(self) -> None:
        for _ in range(self.varint()):
            self.varint()
            self.skip(self.varint())

    def items(self) -> Iterator[None]:
        """The caller walks through each one's fields, up to its tags."""
        for _ in range(self.length()):
            yield
            self.skip_tags()


class EmptyReads:
    """Takes the batches out of the next Fetch replies that have any, from version 13.

    A broker with tiered storage answers so when its remote read is late.
    """

    def __init__(self, count: int) -> None:
        self.left = count
        self._lock = threading.Lock()

    def __call__(self, frame: bytes) -> bytes:
        spans = list(_records(frame))
        with self._lock:
            if not spans or not self.left:
                return frame
            self.left -= 1
        for begin, end in reversed(spans):
            frame = frame[:begin] + b"\1" + frame[end:]
        return struct.pack(">i", len(frame) - 4) + frame[4:]


def _records(frame: bytes) -> Iterator[tuple[int, int]]:
    """Where each partition's records lie, with their length, unless it has none."""
    reply = _Reply(frame)
    reply.skip(6)  # The error and the session.
    for _topic in reply.items():
        reply.skip(16)
        for _partition in reply.items():
            reply.skip(30)  # The index, the error and three offsets.
            for _aborted in reply.items():
                reply.skip(16)
            reply.skip(4)  # The preferred replica.
            begin = reply.position
            reply.skip(size := reply.length())
            if size:
                yield begin, reply.position


def forget_epochs(frame: bytes) -> bytes:
    """Turns each answer of OffsetForLeaderEpoch, version 4, into epoch -1 and offset -1."""
    reply, edited = _Reply(frame), bytearray(frame)
    for _topic in reply.items():
        reply.skip(reply.length())
        for _partition in reply.items():
            reply.skip(6)  # The error and the index.
            struct.pack_into(">iq", edited, reply.position, -1, -1)
            reply.skip(12)
    return bytes(edited)
