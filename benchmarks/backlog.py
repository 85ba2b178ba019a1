"""Large topics on a real Kafka broker, for the contenders to catch up with."""

import json
import random
import shutil
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path

from harness.kafka import Kafka
from harness.log_files import Batch

_SAMPLE_BATCHES = 200


@dataclass(frozen=True)
class Shape:
    topic: str
    records_per_batch: int
    partitions: int
    mib: int  # Of all partitions together. Each must fit one segment.
    producers: int = 1  # They take turns, batch by batch.


BULK = Shape("bulk", records_per_batch=80, partitions=8, mib=1024)
TINY = Shape("tiny", records_per_batch=1, partitions=8, mib=512)
BULK_100 = replace(BULK, topic="bulk-100", producers=100)
TINY_100 = replace(TINY, topic="tiny-100", producers=100)
BUSY = Shape("busy", records_per_batch=80, partitions=1, mib=1000)


@dataclass(frozen=True)
class Backlog:
    """Every partition holds the same sample of batches, again and again."""

    topic: str
    logs: list[Path]
    size: int
    sample_records: int
    sample_size: int

    @property
    def description(self) -> str:
        return (
            f"{self.size / 2**20:,.0f} MiB of {self.sample_size // _SAMPLE_BATCHES:,}-byte batches"
        )


def first_segments(data: Path, topic: str, partitions: int) -> list[Path]:
    return [data / f"{topic}-{partition}" / f"{0:020}.log" for partition in range(partitions)]


def plant(source: Kafka, shapes: Sequence[Shape], scale: float) -> dict[str, Backlog]:
    """Repeats a real producer's batches in the files of broker 1, and leaves that broker down."""
    source.start(1)
    samples = [_produce_sample(source, shape) for shape in shapes]
    source.stop(1)
    backlogs = {}
    for shape, sample in zip(shapes, samples, strict=True):
        logs = first_segments(source.nodes[1].data, shape.topic, shape.partitions)
        _fill(
            logs,
            _interleaved(sample, shape.producers),
            int(scale * shape.mib * 2**20 / shape.partitions),
        )
        backlogs[shape.topic] = Backlog(
            shape.topic,
            logs,
            size=sum(log.stat().st_size for log in logs),
            sample_records=_SAMPLE_BATCHES * shape.records_per_batch,
            sample_size=sum(len(batch.data) for batch in sample),
        )
    return backlogs


def _produce_sample(source: Kafka, shape: Shape) -> list[Batch]:
    source.create_topic(shape.topic, assignment=[[1]] * shape.partitions)
    events = random.Random(1279)
    with source.producer({"compression.type": "lz4", "batch.size": "1000000"}) as producer:
        for _ in range(_SAMPLE_BATCHES):
            producer.send(shape.topic, [_event(events) for _ in range(shape.records_per_batch)])
    return source.batches(shape.topic)


def _event(events: random.Random) -> str:
    event = {
        "id": events.randbytes(12).hex(),
        "user": events.randrange(10**6),
        "action": events.choice(["view", "click", "add_to_cart", "purchase"]),
        "page": f"/products/{events.randrange(10**4)}",
        "time": 1_700_000_000_000 + events.randrange(10**7),
    }
    return json.dumps(event)


def _interleaved(sample: list[Batch], producers: int) -> list[Batch]:
    def of_producer(batch: Batch, number: int) -> Batch:
        id = struct.pack(">q", batch.producer_id + number)
        return Batch(batch.data[:43] + id + batch.data[51:]).with_crc()

    return [of_producer(batch, index % producers) for index, batch in enumerate(sample)]


def _fill(logs: list[Path], sample: list[Batch], size: int) -> None:
    # Kafka rebuilds the indexes when it finds none.
    for file in [file for log in logs for file in log.parent.iterdir()]:
        if file.name != "partition.metadata":
            file.unlink()
    batches = cycle([(batch.data[8:], batch.last_offset - batch.offset + 1) for batch in sample])
    offset = written = 0
    with logs[0].open("wb", buffering=1 << 20) as segment:
        while written < size:
            rest, count = next(batches)
            # The CRC does not cover the base offset.
            written += segment.write(struct.pack(">q", offset) + rest)
            offset += count
    for log in logs[1:]:
        shutil.copyfile(logs[0], log)
