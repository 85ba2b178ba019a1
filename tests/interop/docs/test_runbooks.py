"""Applications move with their data. Every block of docs/runbooks.md runs here, as written."""

import json
import re

import pytest

from harness.clients import Record, kcat_read, numbered, values
from harness.cluster import Cluster
from harness.java import JavaError
from harness.lab import Lab
from harness.manual import MIGRATION, RUNBOOKS, Reader
from harness.mirror import Mirror
from harness.rights import Operation, Resource, allow, grant
from harness.waiting import wait_for, wait_until_equal

RECOVERY = [block for block in RUNBOOKS.blocks if block not in MIGRATION]


def java_group_reads(cluster: Cluster, topic: str, count: int | None = None) -> list[Record]:
    """Reads `count` records or all that are left, and commits."""
    with cluster.consumer({"group.id": "java", "max.poll.records": "1"}) as consumer:
        consumer.subscribe(topic)
        records = consumer.read(count) if count else consumer.read_to_end()
        consumer.commit()
    return records


def kcat_group_reads(cluster: Cluster, topic: str, count: int | None = None) -> list[Record]:
    limit = ["-c", str(count)] if count else []
    start = ["-X", "auto.offset.reset=earliest"]
    return kcat_read(cluster.address, *limit, *start, "-G", "kcat", topic)


def wait_for_group(mirror: Mirror, group: str, topic: str, read: list[Record]) -> None:
    for partition in {record.partition for record in read}:
        mirror.wait_for_groups(topic, [group], partition)


def test_disaster_recovery(lab: Lab) -> None:
    a, b = lab.kafka(name="a"), lab.broker("b")
    a.create_topic("orders", 3)
    for partition in range(3):
        a.write("orders", numbered(f"order-{partition}", 200), partition)
    everything = [record for partition in range(3) for record in a.read("orders", partition)]
    mirror = lab.mirror(a, b, ".*")
    mirror.wait_until_identical("orders")
    table = mirror.run("--describe").split("\n\n")[0]
    header, *rows = (line.split() for line in table.splitlines())
    columns = (
        "MIRROR TOPIC PARTITION SOURCE-OFFSET DESTINATION-OFFSET LAG STATE LAG-TIME LAST-FETCH"
    )
    assert " ".join(header) == columns
    expected = [["a-to-b", "orders", p, "200", "200", "0", "MIRRORING", "0ms"] for p in "012"]
    assert [row[:-1] for row in rows] == expected
    java, kcat = java_group_reads(a, "orders", 300), kcat_group_reads(a, "orders", 300)
    assert len(java) == len(kcat) == 300
    wait_for_group(mirror, "java", "orders", java)
    wait_for_group(mirror, "kcat", "orders", kcat)

    a.kill()
    mirror.stop()

    assert sorted(java + java_group_reads(b, "orders")) == everything
    assert sorted(kcat + kcat_group_reads(b, "orders")) == everything


def set_up(reader: Reader, forward: Mirror) -> None:
    reader.run("Runbooks")
    reader.run("Set up")
    with reader.running("Set up") as output:
        caught_up = re.compile(r"orders-0 +100 +100 +0 +MIRRORING")
        wait_for(lambda: caught_up.search(output.read_text()), "the watch to show no lag")
    assert re.search(r"orders +0 +0-99 +100 +0 +same", reader.run("Set up"))
    forward.wait_for_groups("orders", ["java"])


def fail_back(reader: Reader, back: Mirror) -> None:
    plan = back.run("--start", "--dry-run", "--topics", ".*")
    assert re.search(r"orders +0 +0-99 +100-109 ", plan)
    assert "orders-0: truncated offsets 100-109," in reader.run("Failback")
    salvaged = [line for line in reader.run("Failback").splitlines() if line.startswith("{")]
    assert [json.loads(line)["value"] for line in salvaged] == numbered("stranded", 10)
    reader.run("Failback")
    assert json.loads(back.run("--salvage", "--json"))["tails"] == []
    reader.run("Failback")


def rehearse(reader: Reader, forward: Mirror) -> None:
    reader.run("Rehearsal")
    forward.destination.write("orders", ["rehearsed"])
    forward.source.write("orders", ["meanwhile"])
    reader.run("Rehearsal")
    forward.wait_until_identical("orders")
    assert json.loads(forward.run("--salvage", "--json"))["tails"] == []


def test_the_runbooks_as_written(lab: Lab) -> None:
    a, b = lab.broker("a"), lab.broker("b")
    forward, back = Mirror("a-to-b", a, b), Mirror("b-to-a", b, a)
    a.create_topic("orders")
    a.write("orders", numbered("shared", 100))
    read = java_group_reads(a, "orders", 40)

    with Reader(RECOVERY, lab.folder, {"A:9092": a.address, "B:9092": b.address}) as reader:
        set_up(reader, forward)
        forward.run("--pause")  # It stands in for the lag.
        forward.wait_for_state("PAUSED", "orders")
        a.write("orders", numbered("stranded", 10))
        a.kill()

        reader.run("Failover")
        b.write("orders", ["on-b"])
        read += java_group_reads(b, "orders")

        a.start()
        fail_back(reader, back)
        a.write("orders", ["back-on-a"])
        forward.wait_until_identical("orders")
        rehearse(reader, forward)
        read += java_group_reads(a, "orders")

        a.write("orders", ["last-on-a"])
        reader.run("Planned cut-over")

    read += java_group_reads(b, "orders")
    assert values(read) == [*numbered("shared", 100), "on-b", "back-on-a", "meanwhile", "last-on-a"]


def test_migration_from_zookeeper(lab: Lab) -> None:
    authorizer = {
        "authorizer.class.name": "kafka.security.auth.SimpleAclAuthorizer",
        "allow.everyone.if.no.acl.found": "true",
    }
    old, new = lab.kafka("2.1.1", name="old", settings=authorizer), lab.broker("new")
    grant(old, allow("ANONYMOUS", Operation.ALL, Resource.TOPIC, "*"))
    mirror = Mirror("old-to-new", old, new)
    old.create_topic("orders", 2, configs={"retention.ms": "123456789"})
    old.create_topic("users", configs={"cleanup.policy": "compact"})
    addresses = {"OLD:9092": old.address, "NEW:9092": new.address}
    for name in "old", "new":
        (lab.folder / f"{name}.properties").write_text("security.protocol=PLAINTEXT\n")

    with Reader(MIGRATION, lab.folder, addresses) as reader:
        with old.producer({"compression.type": "lz4"}) as producer:
            producer.send("orders", numbered("early", 100))
            producer.send_keyed("users", [("ada", "1")])
            read = java_group_reads(old, "orders", 40)

            for _block in "the function", "create and check", "start":
                reader.run("Migration")
            layout = {"orders": 2, "users": 1}
            topics = new.metadata().topics
            assert {t: len(topics[t]) for t in topics if not t.startswith("__")} == layout
            describe = ["--describe", "--topic", "orders"]
            wait_for(lambda: "=123456789" in new.tool("kafka-configs", *describe), "the config")
            producer.send("orders", numbered("late", 100))

        wait_until_equal(
            lambda: [(row["destinationOffset"], row["lag"]) for row in mirror.describe()],
            [(200, 0), (0, 0), (1, 0)],
        )
        mirror.wait_until_identical(*layout)
        reader.run("Migration")
        new.write("orders", ["migrated"])
        with pytest.raises(JavaError, match="TopicAuthorization"):
            old.write("orders", ["forgotten"])
    old.kill()
    mirror.run("--delete")

    read += java_group_reads(new, "orders")
    assert values(read) == [*numbered("early", 100), *numbered("late", 100), "migrated"]


def test_group_offsets_follow_a_failback(lab: Lab, topic: str) -> None:
    a, b = lab.broker("a"), lab.broker("b")
    a.create_topic(topic)
    a.write(topic, numbered("shared", 100))
    java_group_reads(a, topic, 50)
    outage = lab.link(a)
    forward = lab.mirror(a, b, ".*", through=outage)
    forward.wait_until_identical(topic)
    forward.wait_for_groups(topic, ["java"])
    # On A, the groups get to offset 300, which will mean another record after the failback.
    outage.hold_after(0)
    a.write(topic, numbered("stranded", 200))
    java_group_reads(a, topic)
    a.commit_offsets(topic, {"only-on-a": 300})
    a.kill()
    forward.stop()
    b.write(topic, numbered("on-b", 400))
    assert values(java_group_reads(b, topic, 80))[-1] == "on-b-29"

    a.start()
    back = lab.mirror(b, a, ".*")
    back.wait_until_identical(topic)
    back.wait_for_groups(topic, ["java"])
    back.stop()

    assert values(java_group_reads(a, topic)) == numbered("on-b", 400)[30:]
    assert a.committed_offsets(topic, ["only-on-a"]) == {"only-on-a": 100}
