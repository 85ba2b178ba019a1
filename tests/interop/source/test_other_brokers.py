"""Sources that are not Apache Kafka: librdkafka's mock cluster, and Tansu."""

import re
import struct
import subprocess
from pathlib import Path

import pytest

from harness import wire
from harness.clients import Record, kcat_read, kcat_write, numbered, values
from harness.cluster import SYNC_INTERVAL, Cluster
from harness.lab import Lab
from harness.log_files import Batch
from harness.mirror import Mirror
from harness.process import LOOPBACK, ROOT, Command, Server, free_port
from harness.waiting import wait_until_equal

TOPIC = "orders"
TRANSACTIONAL, CONTROL = 0x10, 0x20
ABORT, COMMIT = 0, 1


class InMemory(Cluster):
    """Brokers in one process. `ready` finds their addresses in what it prints."""

    def __init__(self, lab: Lab, name: str, command: Command, ready: str) -> None:
        super().__init__(lab.driver, lab.folder / name)
        self._server = Server(command, self.folder / "broker.out")
        self._ready = re.compile(ready, re.DOTALL)
        lab.callback(self.kill)
        self._server.start()
        self._server.wait_until(lambda: bool(self.addresses))

    @property
    def addresses(self) -> list[str]:
        found = self._ready.search(self._server.output())
        return found[1].split(",") if found else []

    def partition_folder(self, topic: str, partition: int = 0) -> Path:
        raise NotImplementedError("it stores nothing")

    def kill(self) -> None:
        self._server.kill()


def mock_cluster(lab: Lab, brokers: int) -> InMemory:
    """It creates a topic, with four partitions, whenever a client names one."""
    unused = f"{LOOPBACK}:{free_port()}"
    command = ["kcat", "-C", "-t", TOPIC, "-b", unused, "-f", ""]
    command += ["-X", f"test.mock.num.brokers={brokers}"]
    return InMemory(lab, "mock", command, ready=r"replaced with (\S+)\n")


def tansu(lab: Lab) -> InMemory:
    fetch = [ROOT / "tools" / "fetch-tansu"]
    program = subprocess.run(fetch, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
    url = f"tcp://{LOOPBACK}:{free_port()}"
    # It sends metrics only to an endpoint that its environment or a .env file names.
    command = ["env", "--ignore-environment", f"--chdir={lab.folder}", program, "broker"]
    command += ["--listener-url", url, "--advertised-listener-url", url]
    command += ["--storage-engine", "memory://tansu/"]
    return InMemory(lab, "tansu", command, ready=r"listening on: tcp://(\S+).*ready in")


def read(cluster: Cluster) -> list[Record]:
    return sorted(kcat_read(cluster.address, "-C", "-t", TOPIC))


def lacks(mirror: Mirror) -> list[str]:
    return re.findall(r"the source has no (\w+)", mirror.run("--describe"))


def write_to_each(source: Cluster, prefix: str) -> None:
    for partition in range(4):
        texts = numbered(f"{prefix}-{partition}", 50)
        kcat_write(source.address, TOPIC, texts, "-p", str(partition), "-z", "gzip")


def drain_and_lose_the_source(mirror: Mirror, expected: list[Record]) -> None:
    mirror.run("--stop", "--drain")
    mirror.source.kill()
    copy = mirror.destination
    assert read(copy) == expected
    kcat_write(copy.address, TOPIC, ["after the failover"], "-p", "0")
    first = [record for record in expected if record.partition == 0]
    assert values(copy.read(TOPIC)) == [*values(first), "after the failover"]


def test_librdkafkas_mock_cluster_is_mirrored_and_failed_over(lab: Lab) -> None:
    source, copy = mock_cluster(lab, brokers=3), lab.broker()
    write_to_each(source, "before")
    mirror = lab.mirror(source, copy, TOPIC)
    wait_until_equal(lambda: read(copy), read(source))

    write_to_each(source, "meanwhile")
    wait_until_equal(
        lambda: lacks(mirror), ["OffsetForLeaderEpoch", "ListGroups", "DescribeConfigs"]
    )
    expected = read(source)
    assert len(expected) == 400
    drain_and_lose_the_source(mirror, expected)


@pytest.mark.long
def test_tansu_is_mirrored_rehearsed_and_failed_over(lab: Lab) -> None:
    source, copy = tansu(lab), lab.broker()
    source.create_topic(TOPIC, 2)
    expected: list[Record] = []

    # Neither Debian's kcat nor the newest Java producer can write to this release. It keeps the
    # leader epoch that a producer sends, which is 0 from librdkafka and -1 from Java.
    def write(prefix: str) -> None:
        for partition, epoch in (0, 0), (0, -1), (1, -1), (1, 0):
            texts = numbered(prefix, 10)
            data = Batch.of(texts).data
            batch = Batch(data[:12] + struct.pack(">i", epoch) + data[16:])
            base = wire.produce(source.address, TOPIC, partition, batch)
            expected.extend(Record(partition, base + i, None, text) for i, text in enumerate(texts))
        expected.sort()

    write("before")
    mirror = lab.mirror(source, copy, TOPIC)
    write("meanwhile")
    wait_until_equal(lambda: read(copy), expected)
    wait_until_equal(lambda: lacks(mirror), ["OffsetForLeaderEpoch"])

    mirror.stop()
    kcat_write(copy.address, TOPIC, ["rehearsal"], "-p", "0")
    write("during the rehearsal")
    mirror.start(TOPIC)
    write("later")
    wire.commit_offset(source.address, "readers", TOPIC, 60)
    wait_until_equal(lambda: read(copy), expected)
    mirror.run("--verify")

    drain_and_lose_the_source(mirror, expected)
    assert copy.committed_offsets(TOPIC, ["readers"]) == {"readers": 60}


def with_attributes(batch: Batch, attributes: int) -> Batch:
    return Batch(batch.data[:21] + struct.pack(">h", attributes) + batch.data[23:]).with_crc()


def marker_without_a_value(kind: int, producer_id: int) -> Batch:
    record = b"\x14\0\0\0\x08" + struct.pack(">hh", 0, kind) + b"\x01\0"
    header = Batch.of(["x"], producer_id, 0).data[:61]
    data = header[:8] + struct.pack(">i", 49 + len(record)) + header[12:53]
    data += struct.pack(">ii", -1, 1) + record
    return with_attributes(Batch(data), TRANSACTIONAL | CONTROL)


@pytest.mark.long
def test_kafka_takes_the_batches_that_only_other_brokers_serve(lab: Lab) -> None:
    """The mock cluster serves whatever it is given: here Redpanda's oddities, with no epochs."""
    source = mock_cluster(lab, brokers=1)
    for batch in [
        with_attributes(Batch.of(["begun"], 7, 0), TRANSACTIONAL),
        Batch.of(["cleared"], 7, 0),
        marker_without_a_value(COMMIT, 7),
        with_attributes(Batch.of(["aborted"], 8, 0), TRANSACTIONAL),
        marker_without_a_value(ABORT, 8),
        Batch.of(["plain"]),
    ]:
        wire.produce(source.address, TOPIC, 0, batch)
    copy = lab.kafka(plugin=True, settings=SYNC_INTERVAL)
    mirror = lab.mirror(source, copy, TOPIC)
    wait_until_equal(lambda: values(copy.read(TOPIC)), ["begun", "cleared", "plain"])
    mirror.run("--verify")
