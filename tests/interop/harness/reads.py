"""What ordinary consumers get from a cluster, and how a copy may differ in that from its source."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from harness.clients import CONSUMER_DEFAULTS, JavaClient, Record, Settings
from harness.cluster import Cluster
from harness.mirror import Mirror
from harness.waiting import TIMEOUT_SECONDS, eventually, wait_until_equal

ABORTED = "aborted"  # How the values of a transaction that its producer aborts begin.
UNCOMMITTED = {"isolation.level": "read_uncommitted"}


class Partition(NamedTuple):
    topic: str
    partition: int

    def __repr__(self) -> str:
        return f"{self.topic}-{self.partition}"


Offsets = dict[Partition, int]
Reading = dict[Partition, list[Record]]


class Survey:
    """Looks at some partitions of a cluster, each time with a new Java consumer."""

    def __init__(self, cluster: Cluster, partitions: Iterable[Partition]) -> None:
        self._cluster = cluster
        self._partitions = list(partitions)

    def starts(self) -> Offsets:
        return self._ask("starts")

    def ends(self) -> Offsets:
        return self._ask("ends", UNCOMMITTED)

    def stable_ends(self) -> Offsets:
        return self._ask("ends")

    def committed(self, group: str) -> Offsets:
        """-1 where the group has no offset."""
        return self._ask("committed", {"group.id": group})

    def read(self, settings: Settings = {}) -> Reading:
        """All that is committed, unless the settings ask for more."""
        return _reading(self._ask("read", settings))

    def consume(self, group: str, count: int) -> Reading:
        """The group's next records, up to `count` of each partition. It commits them."""
        settings = {"group.id": group, "max.poll.records": "1"}
        return _reading(self._ask("consume", settings, count=count))

    def _ask(self, action: str, settings: Settings = {}, **more: int) -> dict[Partition, Any]:
        settings = {**CONSUMER_DEFAULTS, "bootstrap.servers": self._cluster.address, **settings}
        partitions = [partition._asdict() for partition in self._partitions]
        with JavaClient(self._cluster.driver, "survey", settings) as consumer:
            answers = consumer.call(action, partitions=partitions, timeout=TIMEOUT_SECONDS, **more)
        return dict(zip(self._partitions, answers, strict=True))


def _reading(answers: Mapping[Partition, Any]) -> Reading:
    return {partition: [Record(*r) for r in records] for partition, records in answers.items()}


def table(records: Iterable[Record]) -> dict[str | None, str]:
    """The last value of each key that has not been deleted."""
    last = {record.key: record.value for record in records}
    return {key: value for key, value in last.items() if value is not None}


def differences(source: Sequence[Record], copy: Sequence[Record], compacted: bool) -> list[str]:
    """How the committed records of a copy break the promise. Both begin at the source's log start.

    Each side compacts at its own pace. So either may lack a tombstone, or a record whose key the
    source has written again, as long as every key has the same value.
    """
    held, copied = set(source), set(copy)
    lacking = [record for record in source if record not in copied]
    extra = [record for record in copy if record not in held]
    keys = []
    if compacted:
        last = {record.key: record for record in source}
        lacking = [r for r in lacking if r == last[r.key] and r.value is not None]
        offsets = {record.offset for record in source}
        extra = [r for r in extra if r.offset in offsets or (r.value or "").startswith(ABORTED)]
        there, here = table(source), table(copy)
        keys = [
            f"{key} is {here.get(key)}, not {there.get(key)}"
            for key in sorted({*there, *here}, key=str)
            if here.get(key) != there.get(key)
        ]
    return [
        *finding("records that the copy lacks", lacking),
        *finding("records that the source has not committed", extra),
        *finding("keys with another value on the copy", keys),
    ]


def finding(what: str, items: Sequence[object]) -> list[str]:
    """One line with the first few items, if there are any."""
    return [f"{what} ({len(items)}): {'; '.join(map(str, items[:4]))}"] if items else []


def wait_until_caught_up(mirror: Mirror, partitions: Iterable[Partition]) -> None:
    """Until the mirror says that it has no lag behind what the source holds now."""
    ends = Survey(mirror.source, partitions).ends()

    def check() -> None:
        rows = {Partition(row["topic"], row["partition"]): row for row in mirror.describe()}
        for partition, end in ends.items():
            row = rows.get(partition)
            assert row, f"{mirror.name} does not describe {partition}"
            if row["state"] == "FAILED" and row["retryAttempt"] == -1:
                raise RuntimeError(f"{partition} has failed for good: {row['errorMessage']}")
            level = row["state"] == "MIRRORING" and row["lag"] == 0 and row["sourceOffset"] >= end
            assert level, f"the mirror has not caught up with offset {end}: {row}"

    eventually(check)


def wait_for_markers(survey: Survey) -> None:
    """Until no transaction is open. A commit returns before its markers are written."""
    wait_until_equal(lambda: survey.stable_ends() == survey.ends(), True)
