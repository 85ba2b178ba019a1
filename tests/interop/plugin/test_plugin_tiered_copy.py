"""The first copy of a history that is in the source's remote tier."""

import re
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from harness.clients import kcat_read, kcat_write
from harness.kafka import PROMPT_RETENTION, Kafka
from harness.lab import Lab
from harness.plugin.tiers import TIERED, await_only_remote, disk_usage, folder_tier
from harness.reads import Partition, wait_until_caught_up

pytestmark = pytest.mark.long

MIB = 1 << 20
RECORD_BYTES = 16 << 10
# The harness would shorten these.
TIMERS = ("log.retention.check.interval.ms", "remote.log.manager.task.interval.ms")


def fill(source: Kafka, topic: str, size: int, partition: int = 0, *options: str) -> int:
    """Writes that many bytes in small batches. Gives the end."""
    records = [f"{n}-".ljust(RECORD_BYTES, "x") for n in range(size // RECORD_BYTES)]
    options = ("-p", str(partition), "-X", "batch.size=100000", *options)
    kcat_write(source.address, topic, records, *options)
    return len(records)


def fill_with_transactions(source: Kafka, topic: str, size: int) -> None:
    """At most 4 MiB in the two seconds for which the copy holds its uploads back."""
    for _ in range(size // (2 * MIB)):
        fill(source, topic, 2 * MIB, 0, "-X", f"transactional.id={topic}")
        time.sleep(1)


@pytest.mark.parametrize("transactions", [False, True], ids=["plain", "with transactions"])
def test_the_disks_stay_within_twice_the_local_retention(
    lab: Lab, topic: str, transactions: bool
) -> None:
    retention = 8 * MIB
    source = lab.kafka(name="a", settings={**PROMPT_RETENTION, **folder_tier(lab)})
    default_timers = {key: value for key, value in folder_tier(lab).items() if key not in TIMERS}
    settings = {**default_timers, "default.replication.factor": "2"}
    copy = lab.kafka(name="b", size=2, settings=settings, plugin=True)
    configs = TIERED | {"local.retention.bytes": str(retention), "segment.bytes": str(MIB)}
    source.create_topic(topic, configs=configs)
    (fill_with_transactions if transactions else fill)(source, topic, 12 * retention)
    await_only_remote(source, topic, 10 * retention // RECORD_BYTES + 100)  # Some are markers.
    rollback = {"mirror.failover.rollback.max.ms": "1000"} if transactions else {}

    def first_copy() -> None:
        mirror = lab.mirror(source, copy, topic, {"acls.include": "", **rollback})
        wait_until_caught_up(mirror, [Partition(topic, 0)])

    peaks = dict.fromkeys(copy.nodes, 0)
    with ThreadPoolExecutor() as threads:
        copied = threads.submit(first_copy)
        while not wait([copied], timeout=0.005).done:
            for id, node in copy.nodes.items():
                peaks[id] = max(peaks[id], disk_usage(node.folder_of(topic)))
        copied.result()

    print("Each replica's peak, in local retentions:", [p / retention for p in peaks.values()])
    assert all(retention <= peak <= 2 * retention for peak in peaks.values())
    there, here = (kcat_read(cluster.address, "-C", "-t", topic) for cluster in (source, copy))
    assert len(there) == 12 * retention // RECORD_BYTES
    assert here == there


def test_a_source_before_4_2_is_read_several_partitions_at_a_time(lab: Lab, topic: str) -> None:
    """It serves only one partition of each fetch from its remote tier."""
    slow = {**PROMPT_RETENTION, **folder_tier(lab), "rsm.config.read.delay.ms": "200"}
    source, copy = lab.kafka("3.9.1", name="a", settings=slow), lab.broker()
    partitions = [Partition(topic, index) for index in range(8)]
    configs = TIERED | {"local.retention.ms": "1", "segment.bytes": str(MIB // 4)}
    source.create_topic(topic, len(partitions), configs=configs)
    ends = [fill(source, topic, 2 * MIB, index) for _, index in partitions]
    for index, end in enumerate(ends):
        await_only_remote(source, topic, end, index)

    wait_until_caught_up(lab.mirror(source, copy, topic, {"acls.include": ""}), partitions)

    at_once = max(map(int, re.findall(r"Remote reads under way: (\d+)", source.output())))
    print(f"Up to {at_once} remote reads were under way")
    assert at_once > 2
    assert [len(copy.read(topic, index)) for _, index in partitions] == ends
