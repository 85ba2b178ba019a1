"""Many partitions on Kafka with the plug-in."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wire
from harness.clients import numbered
from harness.kafka import Kafka
from harness.lab import Lab
from harness.log_files import Batch, read_log
from harness.plugin.hosts import Host
from harness.waiting import eventually, wait_until_equal

TOPICS = numbered("wide", 10)
PARTITIONS = [(topic, partition) for topic in TOPICS for partition in range(100)]


def write_to_each(kafka: Kafka, value: str) -> list[int]:
    """Once each, with no retry. Returns the offsets."""
    topics, batch = kafka.metadata().topics, Batch.of([value])

    def write(topic: str, partition: int) -> int:
        leader = kafka.nodes[topics[topic][partition].leader]
        return wire.produce(leader.address, topic, partition, batch)

    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(lambda each: write(*each), PARTITIONS))


def logs(kafka: Kafka, broker: int) -> list[list[Batch]]:
    return [read_log(kafka.nodes[broker].data / f"{t}-{p}") for t, p in PARTITIONS]


@pytest.mark.long
def test_1000_partitions_mirror_and_fail_over(combined: Host, lab: Lab) -> None:
    source, destination = lab.kafka(name="source"), combined.kafka
    for topic in TOPICS:
        source.create_topic(topic, 100)
    eventually(lambda: write_to_each(source, "mirrored"))
    original = logs(source, 1)

    mirror = lab.mirror(source, destination, ".*")
    wait_until_equal(
        lambda: Counter((row["state"], row["lag"]) for row in mirror.describe()),
        {("MIRRORING", 0): 1000},
    )
    source.kill()
    mirror.stop()

    assert write_to_each(destination, "local") == [len(log) + 1 for log in original]
    wait_until_equal(
        lambda: logs(destination, 1) == logs(destination, 2) == logs(destination, 3), True
    )
    for expected, (*copy, reset, _local) in zip(original, logs(destination, 1), strict=True):
        assert copy == expected
        assert reset.control_type == "MIRROR_PID_RESET"
