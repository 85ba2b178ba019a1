"""Reads Kafka's .log files, sharing no code with the library under test."""

import struct
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

CODECS = ["none", "gzip", "snappy", "lz4", "zstd"]
CONTROL_TYPES = {0: "ABORT", 1: "COMMIT", 7: "MIRROR_PID_RESET"}


@dataclass(frozen=True)
class Batch:
    """One stored batch, of any format. Two are equal when their bytes are."""

    data: bytes

    @staticmethod
    def of(values: Sequence[str], producer_id: int = -1, producer_epoch: int = -1) -> "Batch":
        """A producer's first batch, of a few short values."""
        records = b""
        for index, value in enumerate(text.encode() for text in values):
            record = b"\0\0" + _varint(index) + _varint(-1) + _varint(len(value)) + value + b"\0"
            records += _varint(len(record)) + record
        now = int(time.time() * 1000)
        sequence = -1 if producer_id < 0 else 0
        body = struct.pack(">hiqq", 0, len(values) - 1, now, now)
        body += struct.pack(">qhii", producer_id, producer_epoch, sequence, len(values)) + records
        return Batch(struct.pack(">qiibI", 0, 9 + len(body), -1, 2, crc32c(body)) + body)

    def with_crc(self) -> "Batch":
        """This batch of format v2, with the CRC that its bytes now need."""
        return Batch(self.data[:17] + struct.pack(">I", crc32c(self.data[21:])) + self.data[21:])

    def __repr__(self) -> str:
        return f"<{self.offset}..{self.last_offset}@{self.epoch}, crc {self.data[17:21].hex()}>"

    def _field(self, layout: str, position: int) -> int:
        return int(struct.unpack_from(layout, self.data, position)[0])

    @property
    def magic(self) -> int:
        return self.data[16]

    @property
    def offset(self) -> int:
        """The first offset; in a compressed v0 or v1 batch, the last."""
        return self._field(">q", 0)

    @property
    def last_offset(self) -> int:
        return self.offset + (self._field(">i", 23) if self.magic == 2 else 0)

    @property
    def epoch(self) -> int:
        return self._field(">i", 12) if self.magic == 2 else -1

    @property
    def codec(self) -> str:
        return CODECS[self.data[22 if self.magic == 2 else 17] & 7]

    @property
    def producer_id(self) -> int:
        return self._field(">q", 43)

    @property
    def producer_epoch(self) -> int:
        return self._field(">h", 51)

    @property
    def timestamp(self) -> int:
        return self._field(">q", 35)

    @property
    def control_type(self) -> str | None:
        """For a control batch as a broker first writes it, before any compaction."""
        if self.magic < 2 or not self.data[22] & 0x20:
            return None
        return CONTROL_TYPES[self._field(">h", 68)]


def _varint(number: int) -> bytes:
    assert -64 <= number < 64, "only one byte is implemented"
    return bytes([(number << 1) ^ (number >> 7)])


def crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def split_batches(data: bytes) -> list[Batch]:
    """Leaves out an incomplete last batch: it may still be being written."""
    batches = []
    start = 0
    while start + 12 <= len(data):
        end = start + 12 + struct.unpack_from(">I", data, start + 8)[0]
        if end > len(data):
            break
        batches.append(Batch(data[start:end]))
        start = end
    return batches


def segments(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.log"))


def read_log(folder: Path) -> list[Batch]:
    """The batches of one partition, whichever way they are spread over segments."""
    while True:
        try:
            return [b for segment in segments(folder) for b in split_batches(segment.read_bytes())]
        except FileNotFoundError:
            continue  # A running broker has just replaced the segment.
