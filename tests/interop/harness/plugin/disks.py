"""Moves between a broker's log.dirs, and disks that fail."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.kafka import Kafka, Node
from harness.waiting import wait_for

# Kafka soon notices a failed disk, and counts a move's rate over an hour.
DISK_SETTINGS = {
    "alter.log.dirs.replication.quota.window.size.seconds": "3600",
    "log.flush.offset.checkpoint.interval.ms": "500",
    "log.initial.task.delay.ms": "100",
}
STALLING_BYTES = 4000
_THROTTLE = "replica.alter.log.dirs.io.max.bytes.per.second"


def other_disk(node: Node, topic: str, partition: int = 0) -> Path:
    return next(disk for disk in node.disks if disk != node.folder_of(topic, partition).parent)


def begin_move(kafka: Kafka, node: Node, disk: Path, topic: str, partition: int = 0) -> None:
    kafka.admin("move_replica", topic=topic, partition=partition, broker=node.id, disk=str(disk))


def await_move(node: Node, disk: Path, topic: str, partition: int = 0) -> None:
    def moved() -> bool:
        return [d for d in node.disks if (d / f"{topic}-{partition}").is_dir()] == [disk]

    wait_for(moved, f"{topic}-{partition} to move to {disk}")


def await_moves(node: Node) -> None:
    wait_for(lambda: not any(any(d.glob("*-future")) for d in node.disks), "the moves to end")


def move(kafka: Kafka, node: Node, disk: Path, topic: str, partition: int = 0) -> None:
    begin_move(kafka, node, disk, topic, partition)
    await_move(node, disk, topic, partition)


@contextmanager
def moves_stalled(kafka: Kafka, node: Node) -> Iterator[None]:
    """After the read with which they have copied STALLING_BYTES in all, since the broker began."""

    def throttle(rate: int) -> None:
        broker = ["--entity-type", "brokers", "--entity-name", str(node.id)]
        setting = f"{_THROTTLE}={rate}"
        kafka.tool("kafka-configs", "--alter", *broker, "--add-config", setting)
        wait_for(
            lambda: f"{setting} " in kafka.tool("kafka-configs", "--describe", *broker), setting
        )

    throttle(1)
    try:
        yield
    finally:
        throttle(1 << 40)


def fail_disk(node: Node, disk: Path) -> None:
    """Puts a file in its place, which stops root too. Not for the disk with the metadata log."""
    disk.rename(_aside(disk))
    disk.touch()
    stopped = f"Stopped serving replicas in dir {disk}"
    wait_for(lambda: stopped in node.server.output(), "Kafka to give up the disk")


def repair_disk(disk: Path) -> None:
    """With all that it held. Kafka uses it from its next start."""
    disk.unlink()
    _aside(disk).rename(disk)


def _aside(disk: Path) -> Path:
    return disk.with_name(f"failed-{disk.name}")
