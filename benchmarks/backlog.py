"""Large topics on a real Kafka broker, for the contenders to catch up with."""

import hashlib
import json
import os
import random
import struct
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from harness.kafka import Kafka
from harness.log_files import Batch, segments

PARTITIONS = 8
_SAMPLE_BATCHES = 200


@dataclass(frozen=True)
class Shape:
    topic: str
    records_per_batch: int
    size: int  # Bytes in all partitions together.


SHAPES = [Shape("bulk", 80, 1 << 30), Shape("tiny", 1, 256 << 20)]


@dataclass(frozen=True)
class Backlog:
    source: Kafka
    topic: str
    size: int
    mean_batch_size: int
    digests: list[str]

    def copied_bytes(self, data: Path) -> int:
        return sum(file.stat().st_size for log in _logs(data, self.topic) for file in segments(log))

    def check_copy(self, data: Path) -> None:
        if [_digest(log) for log in _logs(data, self.topic)] != self.digests:
            raise RuntimeError(f"the copy in {data} differs from the source")


def plant(source: Kafka, shape: Shape) -> Backlog:
    """Repeats a sample of a real producer's batches in the broker's files, while it is down."""
    source.create_topic(shape.topic, PARTITIONS)
    events = random.Random(1279)
    with source.producer({"compression.type": "lz4", "batch.size": "1000000"}) as producer:
        for _ in range(_SAMPLE_BATCHES):
            producer.send(shape.topic, [_event(events) for _ in range(shape.records_per_batch)])
    sample = source.batches(shape.topic)

    source.stop(1)
    logs = _logs(source.nodes[1].data, shape.topic)
    size = sum(_fill(log, sample, shape.size // PARTITIONS) for log in logs)
    source.start()
    mean = sum(len(batch.data) for batch in sample) // len(sample)
    return Backlog(source, shape.topic, size, mean, [_digest(log) for log in logs])


def _logs(data: Path, topic: str) -> list[Path]:
    return [data / f"{topic}-{partition}" for partition in range(PARTITIONS)]


def _event(events: random.Random) -> str:
    event = {
        "id": events.randbytes(12).hex(),
        "user": events.randrange(10**6),
        "action": events.choice(["view", "click", "add_to_cart", "purchase"]),
        "page": f"/products/{events.randrange(10**4)}",
        "time": 1_700_000_000_000 + events.randrange(10**7),
    }
    return json.dumps(event)


def _fill(log: Path, sample: list[Batch], size: int) -> int:
    """Returns the bytes written. Kafka rebuilds the indexes when it finds none."""
    for file in log.iterdir():
        if file.name != "partition.metadata":
            file.unlink()
    batches = cycle([(batch.data[8:], batch.last_offset - batch.offset + 1) for batch in sample])
    offset = written = 0
    with (log / f"{0:020}.log").open("wb") as segment:
        while written < size:
            rest, count = next(batches)
            # The CRC does not cover the base offset.
            written += segment.write(struct.pack(">q", offset) + rest)
            offset += count
        segment.flush()
        os.fsync(segment.fileno())
    return written


def _digest(log: Path) -> str:
    digest = hashlib.sha256()
    for segment in segments(log):
        with segment.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()
