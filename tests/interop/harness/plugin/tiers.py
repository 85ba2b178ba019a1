"""Brokers whose remote tier is a folder, and what a test can see of it."""

from contextlib import suppress
from pathlib import Path

from harness.clients import Settings
from harness.java import compile_java
from harness.kafka import Kafka, Node, tiered_storage
from harness.lab import Lab
from harness.process import ROOT
from harness.waiting import wait_for, wait_until_equal

TIERED = {"remote.storage.enable": "true"}
_METADATA_TOPIC = "rlmm.config.remote.log.metadata.topic"
_REBUILT = "Updated the epoch cache from remote tier"


def bucket_of(lab: Lab) -> Path:
    """All the clusters of a lab share it, though their topics have the same ids."""
    return lab.folder / "remote"


def folder_tier(lab: Lab, brokers: int = 1) -> Settings:
    """The settings of a cluster of that size, whose uploads are prompt."""
    classes = lab.folder / "tier-classes"
    if not classes.exists():
        compile_java([ROOT / "tests/interop/tier/FolderTier.java"], classes)
    return {
        **tiered_storage("FolderTier", bucket_of(lab)),
        "remote.log.storage.manager.class.path": str(classes),
        f"{_METADATA_TOPIC}.min.isr": str(brokers // 2 + 1),
        f"{_METADATA_TOPIC}.replication.factor": str(brokers),
    }


def local_start(node: Node, topic: str, partition: int = 0) -> int:
    """Where the first segment on that broker's disk begins. 0 if there is none."""
    files = node.folder_of(topic, partition).glob("*.log")
    return min((int(file.stem) for file in files), default=0)


def await_only_remote(kafka: Kafka, topic: str, end: int, partition: int = 0) -> None:
    """Until no replica has an offset below `end` on its disk."""
    nodes = [kafka.nodes[id] for id in kafka.partition(topic, partition).replicas]
    wait_for(
        lambda: all(local_start(node, topic, partition) >= end for node in nodes),
        f"{kafka.folder.name} to have {topic}-{partition} below {end} only in the remote tier",
    )


def disk_usage(folder: Path) -> int:
    """In bytes, of all its files. That includes those that Kafka has marked as deleted."""
    while True:
        with suppress(FileNotFoundError):  # One was renamed or removed meanwhile.
            files = list(folder.iterdir()) if folder.is_dir() else []
            return sum(file.stat().st_blocks * 512 for file in files)


def renew_replica(kafka: Kafka, node: Node, topic: str, partition: int = 0) -> None:
    """Takes the replica from that broker, and assigns it an empty one."""
    place = {"topic": topic, "partition": partition}
    replicas = list(kafka.partition(topic, partition).replicas)
    kafka.admin("reassign", replicas=[id for id in replicas if id != node.id], **place)
    wait_for(lambda: not node.folder_of(topic, partition).exists(), "the replica to be deleted")
    kafka.admin("reassign", replicas=replicas, **place)
    wait_until_equal(lambda: set(kafka.partition(topic, partition).replicas), set(replicas))


def rebuild_from_remote_tier(kafka: Kafka, node: Node, topic: str, partition: int = 0) -> None:
    """That broker then leads, with a replica that never had the records of the remote tier."""

    def rebuilds() -> int:
        lines = node.server.log.read_text(errors="replace").splitlines()
        place = f"Topic: {topic}; Partition: {partition};"
        return sum(_REBUILT in line and place in line for line in lines)

    before = rebuilds()
    renew_replica(kafka, node, topic, partition)
    kafka.wait_until_in_sync(topic)
    assert rebuilds() > before, "Kafka has copied the whole log from the leader"
    kafka.move_leader(topic, partition, to=node.id)
