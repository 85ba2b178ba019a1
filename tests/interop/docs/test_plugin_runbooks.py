"""The runbooks of docs/runbooks.md, on clusters of three brokers with the plug-in."""

import json
import secrets

import pytest

from harness.clients import Record, numbered, values
from harness.kafka import Kafka, Quorum
from harness.lab import Lab
from harness.log_files import Batch
from harness.mirror import Mirror
from harness.plugin.hosts import Host
from harness.traffic import GROUP, Traffic
from harness.waiting import eventually, wait_for

TOPIC = "orders"
PARTITIONS = range(3)
HISTORY = 2000  # Records of 1,000 bytes in each partition, before the story begins.


def write_bulk(cluster: Kafka, count: int) -> list[Record]:
    records = []
    with cluster.producer() as producer:
        for partition in PARTITIONS:
            bulk = [secrets.token_hex(500) for _ in range(count)]
            offsets = producer.send(TOPIC, bulk, partition)
            records += [Record(partition, o, None, v) for o, v in zip(offsets, bulk, strict=True)]
    return records


def read_all(cluster: Kafka) -> list[Record]:
    return [record for partition in PARTITIONS for record in cluster.read(TOPIC, partition)]


def size(batches: list[Batch]) -> int:
    return sum(len(batch.data) for batch in batches)


class Drill:
    """Production moves from A to B and back. Its applications run whenever a cluster takes them."""

    def __init__(self, lab: Lab, a: Kafka, b: Kafka) -> None:
        self.lab, self.a, self.b = lab, a, b
        self.eras: list[Traffic] = []
        # By partition: what B had copied when A died, and what it had not.
        self.shared: list[list[Batch]] = []
        self.stranded: list[list[Batch]] = []
        self.copied_ends: dict[int, int] = {}  # Where the stop has taken some of it back.
        self.bulk_on_b: list[Record] = []
        a.create_topic(TOPIC, len(PARTITIONS), replicas=3)
        write_bulk(a, HISTORY)
        self.outage = lab.link(a)
        self.forward = lab.mirror(a, b, ".*", through=self.outage)
        self.way_back = lab.link(b)
        self.back = Mirror("way-back", b, a)
        self.back.create({"bootstrap.servers": self.way_back.address})

    def run(self) -> None:
        self.lose_a()
        self.fail_over()
        self.fail_back()
        self.switch_back()
        self.protect_a_again()

    def lose_a(self) -> None:
        a, b = self.a, self.b
        traffic = self._start_traffic(a)

        def group_is_synced() -> bool:
            offsets = (b.committed_offsets(TOPIC, [GROUP], p).get(GROUP, 0) for p in PARTITIONS)
            return all(offset > HISTORY + 12 for offset in offsets)

        wait_for(group_is_synced, "the group's offsets")
        assert b.topic_id(TOPIC) == a.topic_id(TOPIC)
        assert all(len(b.partition(TOPIC, p).replicas) == 3 for p in PARTITIONS)
        rows = [line.split() for line in self.forward.run("--describe").splitlines()[1:4]]
        assert [row[:3] for row in rows] == [[self.forward.name, TOPIC, p] for p in "012"]

        with a.producer({"transactional.id": "unfinished"}) as producer:
            producer.begin()
            [offset] = producer.send(TOPIC, ["aborted by the failover"])
            wait_for(lambda: self.forward.status(TOPIC)["destinationOffset"] > offset, "the copy")
            self.outage.hold_after(0)
            traffic.wait_for_progress()
            self.stranded = [a.batches(TOPIC, p) for p in PARTITIONS]
            a.kill()
        traffic.abandon()

    def fail_over(self) -> None:
        report = json.loads(self.forward.run("--stop", "--json"))
        for truncated in (report["transactions"] or {}).get("truncated", []):
            self.copied_ends[truncated["partition"]] = truncated["to"]
        self.outage.hold_after(None)

        for partition in PARTITIONS:
            on_a, on_b = self.stranded[partition], self.b.agreed_batches(TOPIC, partition)
            shared = [batch for batch in on_b if batch.epoch <= on_a[-1].epoch]
            assert shared == on_a[: len(shared)]
            *aborts, reset = (batch.control_type for batch in on_b[len(shared) :])
            assert reset == "MIRROR_PID_RESET"
            assert set(aborts) <= {"ABORT"}
            assert aborts or partition != 0
            self.shared.append(shared)
            self.stranded[partition] = on_a[len(shared) :]

        self.bulk_on_b = write_bulk(self.b, HISTORY // 20)
        self.b.create_topic("born-on-b", replicas=3)
        self.b.write("born-on-b", numbered("new", 10))

    def fail_back(self) -> None:
        a, b, back = self.a, self.b, self.back
        a.start()
        traffic = self._start_traffic(b)
        back.start(".*")
        for partition in PARTITIONS:
            back.wait_for_state("MIRRORING", TOPIC, partition)
        traffic.wait_for_progress()
        traffic.finish()
        back.wait_until_identical(TOPIC, "born-on-b")

        whole = sum(size(b.batches(TOPIC, partition)) for partition in PARTITIONS)
        shared = sum(map(size, self.shared))
        difference, fetched = whole - shared, self.way_back.fetched_bytes
        print(f"Fetched {fetched} bytes for a difference of {difference}, in logs of {whole}")
        # The rest is the framing of many small replies, and the batches of the boundary checks.
        assert difference <= fetched < difference + shared / 10
        for partition in PARTITIONS:
            cut = back.status(TOPIC, partition)["cutRange"]
            shared_end = self.shared[partition][-1].last_offset + 1
            assert cut["from"] == self.copied_ends.get(partition, shared_end)
            assert a.has_preserved(TOPIC, self.stranded[partition], partition)
            back.wait_for_groups(TOPIC, [GROUP], partition)
        self._check_records(b)

    def switch_back(self) -> None:
        self.back.run("--stop", "--drain")
        for partition in PARTITIONS:
            *copy, reset = self.a.agreed_batches(TOPIC, partition)
            assert copy == self.b.agreed_batches(TOPIC, partition)
            assert reset.control_type == "MIRROR_PID_RESET"
        self._start_traffic(self.a).finish()
        self._check_records(self.a)

    def protect_a_again(self) -> None:
        self.forward.start(".*")
        self.forward.wait_until_identical(TOPIC, "born-on-b")
        assert [row["cutRange"] for row in self.forward.describe()] == [None] * 4

    def _start_traffic(self, cluster: Kafka) -> Traffic:
        traffic = Traffic.start(self.lab, cluster, TOPIC, era=f"era{len(self.eras)}")
        self.eras.append(traffic)
        traffic.wait_for_progress()
        return traffic

    def _check_records(self, primary: Kafka) -> None:
        """The primary lacks nothing that it should hold, and the group has skipped nothing."""
        first, *later = self.eras
        ends = [shared[-1].last_offset for shared in self.shared]
        copied = [r for r in first.idempotent.records if r.offset <= ends[r.partition]]
        acknowledged = copied + self.bulk_on_b
        acknowledged += [record for era in later for record in era.acknowledged]
        log = eventually(lambda: self._read_with(primary, acknowledged))
        assert len(set(values(log))) == len(log)
        assert not [record for record in log if str(record.value).startswith("aborted")]

        resumed = [record for era in later for record in era.reader.records]
        assert min(record.offset for record in resumed) >= HISTORY, "the group began again"
        read = set(first.reader.records + resumed)
        for partition in PARTITIONS:
            position = max(r.offset for r in later[-1].reader.records if r.partition == partition)
            passed = {r for r in log if r.partition == partition and r.offset <= position}
            assert passed - read == set()

    @staticmethod
    def _read_with(cluster: Kafka, expected: list[Record]) -> list[Record]:
        log = read_all(cluster)
        assert set(expected) - set(log) == set()
        return log


def test_disaster_recovery(dedicated: Host, combined: Host, lab: Lab) -> None:
    Drill(lab, dedicated.kafka, combined.kafka).run()


@pytest.mark.long
def test_disaster_recovery_of_kafka_4_3(combined: Host, lab: Lab) -> None:
    older = Host(lab, "older", Quorum(3), version="4.3.2")
    Drill(lab, older.reset(), combined.kafka).run()
