"""How far a copy has come, and whether it is right as far as it goes."""

import os
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from backlog import Backlog, first_segments
from harness.kafka import Kafka
from harness.process import tied_to_us
from harness.waiting import TIMEOUT_SECONDS

_BLOCK_BYTES = 1 << 18
# Base offset, length, and after three other fields the last offset's delta.
_BATCH_HEADER = struct.Struct(">qi11xi")
_BYTES_BEFORE_LENGTH_COUNTS = 12


class WrongCopyError(Exception):
    pass


class Copy(Protocol):
    def progress(self) -> int:
        """In bytes of the source's log. It is cheap, and costs the contender nothing."""

    def check(self) -> None:
        """Raises WrongCopyError unless all that progress() has counted is the source's."""


@dataclass(frozen=True)
class ByteCopy:
    originals: list[Path]
    logs: list[Path]

    @staticmethod
    def of(backlog: Backlog, data: Path) -> "ByteCopy":
        return ByteCopy(backlog.logs, first_segments(data, backlog.topic, len(backlog.logs)))

    def progress(self) -> int:
        return sum(map(_size, self.logs))

    def check(self) -> None:
        for original, log in zip(self.originals, self.logs, strict=True):
            if size := _size(log):
                with original.open("rb") as expected, log.open("rb") as actual:
                    while actual.tell() < size:
                        block = actual.read(_BLOCK_BYTES)
                        if not block or block != expected.read(len(block)):
                            raise WrongCopyError(f"{log} differs from {original}")


class RecordCopy:
    """One that has the source's records in other batches."""

    def __init__(self, backlog: Backlog, source: Kafka, destination: Kafka, topic: str) -> None:
        self._backlog = backlog
        self._source = source
        self._destination = destination
        self._topic = topic
        logs = first_segments(destination.nodes[1].data, topic, len(backlog.logs))
        self._ends = [_LogEnd(log) for log in logs]

    def progress(self) -> int:
        records = sum(end.advance() for end in self._ends)
        return records * self._backlog.sample_size // self._backlog.sample_records

    def check(self) -> None:
        backlog = self._backlog
        sample = _records(self._source, backlog.topic, 0, backlog.sample_records)
        lines = sample.splitlines(keepends=True)

        def check_partition(partition: int) -> None:
            if count := self._ends[partition].offset:
                whole, rest = divmod(count, backlog.sample_records)
                expected = sample * whole + b"".join(lines[:rest])
                if _records(self._destination, self._topic, partition, count) != expected:
                    raise WrongCopyError(f"{self._topic}-{partition} has other records")

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(check_partition, range(len(self._ends))))


@dataclass
class _LogEnd:
    """Follows the whole batches of a growing log."""

    log: Path
    position: int = 0
    offset: int = 0

    def advance(self) -> int:
        size = _size(self.log)
        if size > self.position:
            with self.log.open("rb", buffering=0) as file:
                while self.position + _BATCH_HEADER.size <= size:
                    header = os.pread(file.fileno(), _BATCH_HEADER.size, self.position)
                    base, length, last_delta = _BATCH_HEADER.unpack(header)
                    end = self.position + _BYTES_BEFORE_LENGTH_COUNTS + length
                    if end > size:
                        break
                    self.position, self.offset = end, base + last_delta + 1
        return self.offset


def _size(file: Path) -> int:
    with suppress(FileNotFoundError):
        return file.stat().st_size
    return 0


def _records(kafka: Kafka, topic: str, partition: int, count: int) -> bytes:
    """A line with the timestamp, key and value of each of the first `count`."""
    command = ["kcat", "-C", "-q", "-e", "-b", kafka.nodes[1].address, "-f", "%T %k %s\n"]
    command += ["-t", topic, "-p", str(partition), "-o", "beginning", "-c", str(count)]
    # librdkafka pauses for a second whenever its queue is full.
    command += ["-X", "queued.min.messages=10000000", "-X", "queued.max.messages.kbytes=1000000"]
    command += ["-X", "fetch.wait.max.ms=10"]
    return subprocess.check_output(tied_to_us(command), timeout=TIMEOUT_SECONDS)
