"""The corners of Kafka's logs and groups that the plug-in must get right."""

import json
import os
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import pytest

from harness import wire
from harness.clients import Settings, kcat_write, numbered, values
from harness.credentials import plain_users
from harness.kafka import AUTHORIZER, REPLICATED, Kafka
from harness.lab import Lab
from harness.log_files import Batch, crc32c, segments, split_batches
from harness.mirror import Mirror, cli
from harness.plugin.hosts import Host
from harness.process import output_of, run
from harness.waiting import moment_ms, wait_for, wait_until_equal

SHARE_GROUPS = {
    "share.coordinator.state.topic.min.isr": "1",
    "share.coordinator.state.topic.num.partitions": "1",
    "share.coordinator.state.topic.replication.factor": "1",
}
SEGMENT_BYTES = 1 << 20


@pytest.fixture(scope="module")
def one_node(shared_lab: Lab) -> Iterator[Kafka]:
    """With small segments and indexes. As a broker it has only the rights that Kafka needs."""
    settings = {
        **AUTHORIZER,
        **SHARE_GROUPS,
        "allow.everyone.if.no.acl.found": "true",
        # A node that was killed cannot register again until its old session has run out.
        "broker.session.timeout.ms": REPLICATED["broker.session.timeout.ms"],
        "group.consumer.heartbeat.interval.ms": "200",
        "group.consumer.min.heartbeat.interval.ms": "200",
        "inter.broker.listener.name": "INTERNAL",
        "sasl.enabled.mechanisms": "PLAIN",
        "sasl.mechanism.inter.broker.protocol": "PLAIN",
        "sasl.mechanism.controller.protocol": "PLAIN",
        "log.segment.bytes": str(SEGMENT_BYTES),
        "log.index.size.max.bytes": "1200",
        "log.index.interval.bytes": "1",
    }
    listeners = {"INTERNAL": "SASL_PLAINTEXT", "CONTROLLER": "SASL_PLAINTEXT"}
    for name in listeners:
        users = plain_users({"broker": "secret"}, own="broker")
        settings[f"listener.name.{name.lower()}.plain.sasl.jaas.config"] = users
    node = shared_lab.kafka(name="one-node", settings=settings, listeners=listeners, plugin=True)
    grant = ["kafka-acls", "--add", "--allow-principal", "User:broker", "--operation"]
    node.tool(*grant, "ClusterAction", "--operation", "Create", "--cluster")
    node.tool(*grant, "Describe", "--topic", "*")  # Kafka's own, for a share group's lag.
    # Anyone's right on a resource ends the access of everyone else.
    nobody = ["--allow-principal", "User:nobody", "--operation", "Read"]
    node.tool("kafka-acls", "--add", *nobody, "--topic", "*", "--group", "*")
    yield node
    node.kill()


@pytest.fixture
def node(one_node: Kafka) -> Kafka:
    one_node.use_plugin(True)
    one_node.kill_outdated()
    one_node.start()
    return one_node


def start_mirror(
    source: Kafka, destination: Kafka, topic: str, small_segments: bool = False
) -> Mirror:
    mirror = Mirror(topic, source, destination)
    # The node's small segments and indexes are what these tests are about.
    kept = ["segment.index.bytes", "index.interval.bytes", *(["segment.bytes"] * small_segments)]
    mirror.create({"topic.properties.exclude": ",".join(kept)})
    mirror.start(topic)
    return mirror


def restart_without_the_plugin(node: Kafka) -> None:
    """Kafka refuses to while any mirror has a topic, and earlier tests leave theirs."""
    for listed in json.loads(output_of(cli(node.address, "--list", "--json"))):
        for action in ("--stop", "--delete"):
            output_of(cli(node.address, action, "--mirror", listed["mirror"]))
    node.use_plugin(False)
    node.kill()
    node.start()


def tails(mirror: Mirror, topic: str) -> list[dict[str, Any]]:
    listing = output_of(mirror.tool("--salvage", "--topics", topic, "--json"))
    return list(json.loads(listing)["tails"])


def exported(mirror: Mirror, topic: str) -> list[str]:
    lines = output_of(mirror.tool("--salvage", "--topics", topic, "--export", "-")).splitlines()
    return [json.loads(line)["value"] for line in lines]


def large(prefix: str, count: int) -> list[str]:
    """Ten of these fill a segment."""
    return [name.ljust(100_000, ".") for name in numbered(prefix, count)]


def join_segments(folder: Path) -> None:
    data = b"".join(file.read_bytes() for file in segments(folder))
    for file in folder.glob("0*"):
        file.unlink()
    (folder / f"{0:020}.log").write_bytes(data)


def test_a_reset_holds_through_recovery(node: Kafka, kafka: Kafka, topic: str) -> None:
    first, second, third = (Batch.of(["again"], producer_id, 0) for producer_id in (7, 8, 9))
    kafka.create_topic(topic, 2)
    for partition in range(2):
        for batch in (first, second, third):
            wire.produce(kafka.address, topic, partition, batch)
    mirror = start_mirror(kafka, node, topic)
    mirror.wait_until_identical(topic)
    mirror.stop()
    assert wire.produce(node.address, topic, 0, first) == 4

    # A crash before either segment was ended. Partition 1 has had time only to append its reset.
    node.kill()
    recovery_points = node.nodes[1].data / "recovery-point-offset-checkpoint"
    recovery_points.write_text(f"0\n2\n{topic} 0 0\n{topic} 1 0\n")
    for partition in range(2):
        join_segments(node.nodes[1].data / f"{topic}-{partition}")
    (node.nodes[1].data / f"{topic}-1" / "leader-epoch-checkpoint").write_text("0\n1\n0 0\n")
    node.start()

    assert wire.produce(node.address, topic, 0, first) == 4, "a retry of a write since the reset"
    assert wire.produce(node.address, topic, 0, second) == 5
    assert wire.produce(node.address, topic, 1, second) == 4

    wait_for(
        lambda: len(re.findall(rf"{topic} \d [4-6]\n", recovery_points.read_text())) == 2,
        "the recovery points to pass the resets",
    )
    restart_without_the_plugin(node)
    assert [wire.produce(node.address, topic, partition, third) for partition in range(2)] == [6, 5]


def test_a_reset_below_the_log_start_holds_through_recovery(
    node: Kafka, kafka: Kafka, topic: str
) -> None:
    mirrored = [Batch.of(["again"], producer_id, 0) for producer_id in range(7, 12)]
    kafka.create_topic(topic)
    for batch in mirrored:
        wire.produce(kafka.address, topic, 0, batch)
    mirror = start_mirror(kafka, node, topic)
    mirror.wait_until_identical(topic)
    mirror.stop()
    assert [wire.produce(node.address, topic, 0, batch) for batch in mirrored[:3]] == [6, 7, 8]
    node.admin("delete_records", topic=topic, partition=0, before=8)

    # A crash after the log's start was noted, and before the reset's segment was ended.
    node.kill()
    data = node.nodes[1].data
    (data / "recovery-point-offset-checkpoint").write_text(f"0\n1\n{topic} 0 0\n")
    (data / "log-start-offset-checkpoint").write_text(f"0\n1\n{topic} 0 8\n")
    join_segments(data / f"{topic}-0")
    node.start()

    assert wire.produce(node.address, topic, 0, mirrored[2]) == 8, "a retry"
    assert wire.produce(node.address, topic, 0, mirrored[3]) == 9


def test_a_copy_knows_the_producers_of_small_batches(node: Kafka, kafka: Kafka, topic: str) -> None:
    def producers(cluster: Kafka) -> list[str]:
        tool = ["org.apache.kafka.tools.TransactionsCommand", "--bootstrap-server", cluster.address]
        table = cluster.driver.tool(
            *tool, "describe-producers", "--topic", topic, "--partition", "0"
        )
        return sorted(table.out.splitlines()[1:])

    kafka.create_topic(topic)
    wire.produce(kafka.address, topic, 0, Batch.of(["a run never begins a segment"]))
    mirror = start_mirror(kafka, node, topic)
    mirror.wait_until_identical(topic)
    mirror.run("--pause", "--topics", topic)
    mirror.wait_for_state("PAUSED", topic)
    for epoch in range(3):
        for producer_id in range(100, 120):
            wire.produce(kafka.address, topic, 0, Batch.of(["small"], producer_id, epoch))
        wire.produce(kafka.address, topic, 0, Batch.of(["of no producer"]))
    mirror.run("--resume", "--topics", topic)
    mirror.wait_until_identical(topic)

    assert len(producers(kafka)) == 20
    assert producers(node) == producers(kafka)


def test_a_backlog_of_small_batches_is_indexed_and_keeps_its_transactions(
    lab: Lab, kafka: Kafka, topic: str
) -> None:
    """Most of these bypass Kafka's own append."""
    kafka.create_topic(topic)

    def write_small(producers: range) -> None:
        for id in producers:
            wire.produce(kafka.address, topic, 0, Batch.of([f"{id}".ljust(50, ".")], id, 0))

    write_small(range(1000, 1200))
    moment = moment_ms()
    with kafka.producer({"transactional.id": topic}) as producer:
        producer.begin()
        producer.send(topic, ["aborted"])
        write_small(range(1200, 1400))
        producer.abort()
    write_small(range(1400, 1600))
    copy = lab.kafka(plugin=True)
    mirror = Mirror(topic, kafka, copy)
    mirror.create()
    mirror.start(topic)
    mirror.wait_until_identical(topic)
    mirror.stop()

    assert copy.read(topic) == kafka.read(topic)
    assert wire.offset_at(copy.address, topic, 0, moment) == 200
    assert wire.produce(copy.address, topic, 0, Batch.of(["own"], 1500, 0)) == 603
    copy.kill()
    copy.start()
    assert values(copy.read(topic)) == [*values(kafka.read(topic)), "own"]


def test_a_fetch_is_spread_over_small_segments(node: Kafka, kafka: Kafka, topic: str) -> None:
    kafka.create_topic(topic, configs={"max.message.bytes": str(2 * SEGMENT_BYTES)})
    for value in numbered("small", 400):  # More batches than an index has entries.
        wire.produce(kafka.address, topic, 0, Batch.of([value]))
    kafka.write(topic, large("large", 30))
    mirror = start_mirror(kafka, node, topic, small_segments=True)
    mirror.wait_until_identical(topic)

    assert max(file.stat().st_size for file in segments(node.partition_folder(topic))) <= 1 << 20
    assert node.read(topic) == kafka.read(topic)
    assert "FAILED" not in "".join(re.findall(rf".*{topic}-0.*", node.output()))

    kafka.write(topic, ["x" * SEGMENT_BYTES], settings={"max.request.size": "2000000"})
    assert "segment.bytes" in json.dumps(mirror.wait_for_state("FAILED", topic))
    raised = f"segment.bytes={4 * SEGMENT_BYTES}"
    node.tool("kafka-configs", "--alter", "--topic", topic, "--add-config", raised)
    mirror.wait_until_identical(topic)


def test_a_tail_of_many_segments_outlives_crashes_and_plain_kafka(
    node: Kafka, kafka: Kafka, topic: str
) -> None:
    kafka.create_topic(topic, configs={"segment.bytes": str(SEGMENT_BYTES)})
    kafka.write(topic, ["shared"])
    mirror = start_mirror(kafka, node, topic)
    mirror.wait_until_identical(topic)
    mirror.stop()
    wait_for(lambda: segments(node.partition_folder(topic))[1:], "the reset's segment to end")
    node.write(topic, own := large("own", 25))
    cut = node.batches(topic)[1:]
    mirror.start(topic)
    kafka.write(topic, numbered("later", 40))
    mirror.wait_until_identical(topic)

    data = node.nodes[1].data
    [tail] = tails(mirror, topic)
    pieces = sorted(data.glob(f"*.kmirror-tail-{tail['tail'].split(':')[-1]}.log"))
    assert len(pieces) == 4, "the reset, and three whole segments"
    assert [batch for file in pieces for batch in split_batches(file.read_bytes())] == cut
    dump = node.driver.tool("org.apache.kafka.tools.DumpLogSegments", "--files", pieces[1])
    assert "isvalid: true" in dump.out

    restart_without_the_plugin(node)
    node.use_plugin(True)
    node.kill()
    # What crashes leave: half a tail, and a whole one that is linked to a log which was not cut.
    leftovers = [data / "kmirror-tail-1.unfinished", data / f"{0:020}.kmirror-tail-1.log"]
    for file in leftovers:
        file.touch()
    live = segments(data / f"{topic}-0")[0]
    os.link(live, linked := data / f"{0:020}.kmirror-tail-2.log")
    manifest = data / "kmirror-tail-2.manifest"
    text = Path(tail["location"]).read_text()
    lines = f"{text.split('segments: ')[0]}segments: 0={live.stat().st_size}\n"
    manifest.write_text(f"{lines}crc32c: {crc32c(lines.encode()):08x}\n")
    node.start()

    assert not any(file.exists() for file in leftovers)
    assert not linked.samefile(live)
    assert linked.read_bytes() == live.read_bytes()
    # A damaged manifest hides no other tail, and its own can still be purged.
    for bad, owner in [(text.replace("cut: ", "cut: 1"), topic), ("", "__unknown")]:
        manifest.write_text(bad)
        assert tail in tails(mirror, topic)
        damaged = ["--salvage", "--tail", f"{owner}-0:1:2"]
        result = run(mirror.tool(*damaged, "--export", "-"))
        assert result.returncode == 1
        assert f"{manifest} is damaged" in result.stderr
    output_of(mirror.tool(*damaged, "--purge"))
    assert not linked.exists()
    assert exported(mirror, topic) == own

    output_of(mirror.tool("--salvage", "--tail", tail["tail"], "--purge"))
    assert tails(mirror, topic) == []
    assert not any(file.exists() for file in pieces)


def test_refused_writes_end_their_transactions_and_flood_no_log(
    node: Kafka, kafka: Kafka, topic: str
) -> None:
    kafka.create_topic(topic)
    kafka.write(topic, ["mirrored"])
    mirror = start_mirror(kafka, node, topic)
    mirror.wait_until_identical(topic)
    node.create_topic(ordinary := f"ordinary-{topic}")
    before = len(node.output())

    for _ in range(50):
        error, _offset = wire.try_produce(node.address, topic, 0, Batch.of(["refused"]))
        assert error == wire.POLICY_VIOLATION
    # librdkafka adds the partition to its transaction first, so an abort marker is sent there.
    transactional = ["-X", f"transactional.id={topic}"]
    with pytest.raises(RuntimeError, match="Policy violation"):
        kcat_write(node.address, topic, ["refused"], *transactional)
    kcat_write(node.address, ordinary, ["the next transaction"], *transactional)

    wait_until_equal(lambda: values(node.read(ordinary)), ["the next transaction"])
    mirror.wait_until_identical(topic)
    logged = node.output()[before:]
    assert "Error processing append" not in logged
    assert 1 <= logged.count("Refused a write") <= 2


def share_group(cluster: Kafka, group: str, *arguments: str) -> str:
    tool = "org.apache.kafka.tools.consumer.group.ShareGroupCommand"
    target = ["--bootstrap-server", cluster.address, "--group", group]
    return cluster.driver.tool(tool, *target, *arguments).out


def test_syncs_with_only_a_brokers_rights_and_a_cut_lowers_every_group(
    node: Kafka, lab: Lab, topic: str
) -> None:
    source = lab.kafka(settings={**AUTHORIZER, **SHARE_GROUPS})
    source.create_topic(topic, configs={"retention.ms": "123456789"})
    source.change_acl("--add", topic, "reader")
    source.write(topic, numbered("shared", 5))
    source.commit_offsets(topic, {"synced": 3})
    to_the_end = ["--topic", topic, "--reset-offsets", "--to-latest", "--execute"]
    share_group(source, "queue", *to_the_end)

    def queue_start() -> list[str]:
        rows = [row.split() for row in share_group(node, "queue", "--describe").splitlines()]
        return [row[3] for row in rows if row[1:2] == [topic]]

    mirror = start_mirror(source, node, topic, small_segments=True)
    mirror.wait_for_groups(topic, ["synced"])
    wait_until_equal(lambda: node.topic_configs(topic), {"retention.ms=123456789"})
    wait_until_equal(lambda: node.acls(topic), source.acls(topic))
    mirror.stop()
    assert queue_start() == ["5"]

    node.write(topic, numbered("own", 5))
    share_group(node, "queue", *to_the_end)
    members = ["classic", "consumer"]
    for protocol in members:
        settings: Settings = {"group.id": protocol, "group.protocol": protocol}
        consumer = lab.enter_context(node.consumer(settings))
        consumer.subscribe(topic)
        consumer.read(10)
        consumer.commit()
    source.commit_offsets(topic, {"classic": 1, "synced": 4})
    mirror.start(topic)
    mirror.wait_for_groups(topic, ["synced"])

    # Lowered by the cut in spite of their members, and for their sake not synced.
    assert node.committed_offsets(topic, members) == {"classic": 5, "consumer": 5}
    assert queue_start() == ["5"]


@pytest.mark.long
def test_a_long_copy_leaves_no_follower_behind(kafka: Kafka, lab: Lab, topic: str) -> None:
    settings = {
        "default.replication.factor": "2",
        "mirror.partition.in.flight.bytes": "50000",
        "replica.lag.time.max.ms": "6000",
        # The follower takes ten batches a second, and the mirror could take twice as many.
        "replica.fetch.max.bytes": "1",
        "replica.fetch.min.bytes": "1000000",
        "replica.fetch.wait.max.ms": "100",
    }
    destination = lab.kafka(name="pair", size=2, settings=settings, plugin=True)
    kafka.create_topic(topic)
    kafka.write(topic, [name.ljust(10_000, ".") for name in numbered("record", 130)])
    assert len(kafka.batches(topic)) == 130

    limits = {"mirror.replication.throttled.rate": "200000", "fetch.max.bytes": "10000"}
    lab.mirror(kafka, destination, topic, limits).wait_until_identical(topic)

    assert not re.findall(r"Shrinking ISR.*", destination.output())


def test_every_replica_keeps_the_true_start_of_each_epoch(
    combined: Host, cluster: Kafka, topic: str
) -> None:
    destination = combined.kafka
    cluster.create_topic(topic, replicas=3)
    mirror = start_mirror(cluster, destination, topic)
    for _ in range(2):
        for elected in (destination, cluster):
            cluster.write(topic, numbered("record", 3))
            mirror.wait_until_identical(topic)
            elected.wait_until_in_sync(topic)
            elected.move_leader(topic)
    cluster.write(topic, ["last"])
    mirror.wait_until_identical(topic)

    runs = groupby(cluster.batches(topic), lambda batch: batch.epoch)
    starts = [f"{epoch} {next(batches).offset}" for epoch, batches in runs]
    assert len(starts) == 3
    for replica in destination.nodes.values():
        checkpoint = replica.data / f"{topic}-0" / "leader-epoch-checkpoint"
        assert checkpoint.read_text().splitlines()[2:] == starts


@pytest.mark.parametrize(
    "deleted", [False, pytest.param(True, marks=pytest.mark.long)], ids=["cut", "deleted"]
)
def test_a_replica_that_sleeps_through_a_fresh_start_keeps_nothing(
    dedicated: Host, kafka: Kafka, lab: Lab, topic: str, deleted: bool
) -> None:
    destination = dedicated.kafka
    kafka.create_topic(topic)
    kafka.write(topic, numbered("old", 5))
    mirror = start_mirror(kafka, destination, topic)
    mirror.wait_until_identical(topic)
    mirror.stop()
    mirror.run("--delete")
    settings = {"transactional.id": topic, "transaction.timeout.ms": "900000"}
    producer = lab.enter_context(destination.producer(settings))
    producer.begin()
    producer.send(topic, ["open for ever"])
    destination.write(topic, numbered("own", 30))
    own = destination.agreed_batches(topic)[2:]
    # The source now starts inside a batch, and inside what the sleeper holds.
    kafka.write(topic, numbered("deleted", 10))
    kafka.write(topic, numbered("new", 40))
    kafka.admin("delete_records", topic=topic, partition=0, before=20)
    cutter = destination.partition(topic).leader
    sleeper = max(set(destination.nodes) - {cutter})
    destination.stop(sleeper)
    if deleted:
        destination.admin("delete_topic", topic=topic)
        wait_for(lambda: topic not in destination.metadata().topics, "the deletion")

    mirror = start_mirror(kafka, destination, topic)
    wait_for(lambda: f"replica {sleeper}" in mirror.run("--describe"), "the wait for the sleeper")
    destination.start(sleeper)

    wait_until_equal(lambda: destination.agreed_batches(topic), kafka.batches(topic)[2:])
    destination.wait_until_in_sync(topic)
    destination.move_leader(topic, to=sleeper)
    wait_until_equal(lambda: destination.read(topic), kafka.read(topic))
    if not deleted:
        assert destination.has_preserved(topic, own)
        assert exported(mirror, topic)[-30:] == numbered("own", 30), "from the former leader"
