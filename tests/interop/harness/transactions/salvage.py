"""Whether the backups offer each record that a failover took from its readers, exactly once."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from harness.clients import Settings
from harness.cluster import Cluster
from harness.mirror import cli
from harness.process import output_of
from harness.reads import Partition, Survey, finding


class Stored(NamedTuple):
    """The same on both clusters. Its key or value tells it from a later record at its offset."""

    topic: str
    partition: int
    offset: int
    key: str | None
    value: str | None


def readable(
    cluster: Cluster, partitions: Iterable[Partition], settings: Settings = {}
) -> set[Stored]:
    reading = Survey(cluster, partitions).read(settings)
    return {Stored(partition.topic, *r) for partition, records in reading.items() for r in records}


def _export(cluster: Cluster, *flags: str) -> list[tuple[Stored, dict[str, Any]]]:
    lines = output_of(cli(cluster.address, "--salvage", "--export", "-", *flags)).splitlines()
    rows = [json.loads(line) for line in lines]
    return [(Stored(*(row[field] for field in Stored._fields)), row) for row in rows]


def exported(cluster: Cluster) -> set[Stored]:
    return {record for record, _ in _export(cluster)}


def stranded(cluster: Cluster) -> list[Stored]:
    """Those that an operator would produce again."""
    return [record for record, row in _export(cluster, "--set-aside") if row["stranded"]]


def offer_faults(before: set[Stored], after: set[Stored], offered: list[Stored]) -> list[str]:
    """From what read_committed consumers got before and get after, and all that is stranded."""
    counts = Counter(offered)
    return [
        *finding("records gone, and not stranded", sorted(before - after - set(counts), key=str)),
        *finding("records stranded twice", [record for record in counts if counts[record] > 1]),
        *finding(
            "records stranded, and readable", [record for record in counts if record in after]
        ),
        *finding("aborted records stranded", [r for r in counts if r.value == "aborted"]),
    ]
