"""The drill's judges, which use only ordinary clients. Each yields what it finds wrong."""

import time
from collections.abc import Callable, Iterator

from drill.history import settings_of
from drill.load import GROUPS
from drill.scene import Scene
from drill.stage import ORDERS, PARTITIONS, TOMBSTONE_SECONDS, TOPICS, name_of
from harness.clients import Record
from harness.kafka import Kafka
from harness.reads import ABORTED, Reading, Survey, differences, finding, wait_until_caught_up
from harness.rights import acls_of
from harness.waiting import eventually

Findings = Iterator[str]


class BrokenPromiseError(Exception):
    """A judge's findings, one a line."""


def require(findings: Findings) -> None:
    if lines := list(findings):
        raise BrokenPromiseError("\n".join(lines))


def each_replica_reads_like_the_source(scene: Scene) -> Findings:
    """At the mirror's first word that it has caught up, and then with each broker as the leader."""
    stage = scene.stage
    original = _read(stage.primary)
    leaders = scene.chance.sample(list(stage.copy.nodes), k=len(stage.copy.nodes))
    for leader in [None, *leaders] if len(leaders) > 1 else [None]:
        if leader:
            stage.copy.lead_from(leader, [topic.name for topic in TOPICS])
        wait_until_caught_up(stage.mirror, PARTITIONS)
        for line in _compare(scene, original, stopped=False):
            yield f"{name_of(stage.copy)}{leader or ''}: {line}"


def primary_keeps_its_word(scene: Scene) -> Findings:
    """It has what was acknowledged and nothing aborted, and no group has skipped a record."""
    primary = scene.stage.primary
    orders = _orders(primary)
    lost = sorted(scene.load.ledger.acknowledged - set(orders))
    yield from finding(f"acknowledged orders that {name_of(primary)} lacks", lost)
    aborted = [record for record in orders if (record.value or "").startswith(ABORTED)]
    yield from finding(f"aborted orders that {name_of(primary)} gives", aborted)
    yield from _skipped(scene, primary, orders)


def groups_would_go_on_where_they_are(scene: Scene) -> Findings:
    """Once synced, each would get the same next record from the copy as from the source."""
    stage = scene.stage
    yield from _lasting(lambda: (line for group in GROUPS for line in _out_of_step(scene, group)))
    yield from _skipped(scene, stage.copy, _orders(stage.copy))


def rights_and_settings_follow_the_primary(scene: Scene) -> Findings:
    """Once synced, the copy has the same, and the primary still has what it was given."""
    stage, given = scene.stage, scene.history.last

    def compare() -> Findings:
        for cluster in (stage.primary, stage.copy):
            own = scene.administrator.stranded if cluster is stage.copy else set()
            acls, settings, name = acls_of(cluster) - own, settings_of(cluster), name_of(cluster)
            yield from finding(f"ACLs that {name} lacks", sorted(given.acls - acls))
            yield from finding(f"ACLs that {name} should not have", sorted(acls - given.acls))
            yield from finding(f"settings that {name} lacks", sorted(given.settings - settings))

    yield from _lasting(compare)


# They judge at the end of each round, with the load at rest and every broker in sync.
JUDGES: list[Callable[[Scene], Findings]] = [
    each_replica_reads_like_the_source,
    primary_keeps_its_word,
    groups_would_go_on_where_they_are,
    rights_and_settings_follow_the_primary,
]


def drained_copy_is_whole(scene: Scene) -> Findings:
    for line in _compare(scene, _read(scene.stage.primary), stopped=True):
        yield f"{name_of(scene.stage.copy)} after a drain: {line}"


def transactions_are_whole(scene: Scene) -> Findings:
    """On a copy that has just been stopped."""
    orders = set(_orders(scene.stage.copy))
    for transaction in scene.load.ledger.transactions:
        if transaction & orders:
            yield from finding("orders that a transaction lacks", sorted(transaction - orders))


def _lasting(judge: Callable[[], Findings]) -> Findings:
    """What is still wrong once the mirror has had ample time."""

    def check() -> None:
        lines = list(judge())
        assert not lines, "\n".join(lines)

    try:
        eventually(check)
    except AssertionError as error:
        yield str(error)


def _compare(scene: Scene, original: Reading, stopped: bool) -> Findings:
    """Leaves out what the source's retention has taken by now, and that of a stopped copy."""
    copy = _read(scene.stage.copy)
    starts = Survey(scene.stage.primary, PARTITIONS).starts()
    own_starts = Survey(scene.stage.copy, PARTITIONS).starts() if stopped else starts
    for topic in TOPICS:
        for partition in topic.partitions:
            start = max(starts[partition], own_starts[partition] if topic.expires else 0)
            there = [record for record in original[partition] if record.offset >= start]
            here = [record for record in copy[partition] if record.offset >= start]
            for line in differences(there, here, topic.compacted):
                yield f"{partition}: {line}"


def _read(cluster: Kafka) -> Reading:
    compacted = [partition for t in TOPICS if t.compacted for partition in t.partitions]

    def read_in_time() -> Reading:
        began = time.monotonic()
        reading = Survey(cluster, compacted).read()
        # Kafka promises a slower consumer nothing: a tombstone may expire ahead of it.
        assert time.monotonic() - began < TOMBSTONE_SECONDS, "the machine is too slow"
        return reading

    others = [partition for partition in PARTITIONS if partition not in compacted]
    return eventually(read_in_time) | Survey(cluster, others).read()


def _orders(cluster: Kafka) -> list[Record]:
    return [r for records in Survey(cluster, ORDERS.partitions).read().values() for r in records]


def _skipped(scene: Scene, cluster: Kafka, orders: list[Record]) -> Findings:
    for group in GROUPS:
        offsets = list(Survey(cluster, ORDERS.partitions).committed(group).values())
        passed = {record for record in orders if record.offset < offsets[record.partition]}
        skipped = sorted(passed - scene.load.ledger.read_by[group])
        yield from finding(f"orders that group {group} skips on {name_of(cluster)}", skipped)


def _out_of_step(scene: Scene, group: str) -> Findings:
    source, copy = scene.stage.primary, scene.stage.copy
    there, here = (Survey(cluster, PARTITIONS).committed(group) for cluster in (source, copy))
    only_here = [p for p in PARTITIONS if there[p] < 0 <= here[p]]
    yield from finding(f"offsets that group {group} has only on the copy", only_here)
    if apart := [p for p in PARTITIONS if there[p] >= 0 and here[p] != there[p]]:
        for partition, records in Survey(source, apart).read().items():
            low, high = sorted((there[partition], here[partition]))
            if any(low <= record.offset < high for record in records):
                yield f"{partition}: group {group} is at {here[partition]}, not {there[partition]}"
