"""The engine's calls for groups, replicas and settings reach Kafka through the plug-in."""

import base64
import re
import struct
import uuid
from collections.abc import Iterator

import pytest

from harness.clients import numbered, values
from harness.java import JavaError
from harness.kafka import Kafka
from harness.lab import Lab
from harness.mirror import Mirror
from harness.plugin.sync_calls import send, text
from harness.waiting import wait_for, wait_until_equal

CREATE_PARTITIONS = 37
SETTINGS = {"offsets.retention.check.interval.ms": "500", "offsets.retention.minutes": "1"}


@pytest.fixture(scope="module")
def copy(shared_lab: Lab) -> Iterator[Kafka]:
    """Two brokers with the plug-in, which keep an offset for a minute."""
    kafka = shared_lab.kafka(name="forgetful", size=2, settings=SETTINGS, plugin=True)
    yield kafka
    kafka.kill()


def start_mirror(source: Kafka, copy: Kafka, topic: str) -> Mirror:
    mirror = Mirror(topic, source, copy)
    mirror.create({"acls.include": "", "groups.include": f"{topic}.*"})
    mirror.start(topic)
    mirror.wait_until_identical(topic)
    return mirror


def test_offsets_outlast_their_retention(kafka: Kafka, copy: Kafka, lab: Lab, topic: str) -> None:
    groups = left, busy, dropped = [f"{topic}-{name}" for name in ("left", "busy", "dropped")]
    kafka.create_topic(topic)
    kafka.write(topic, numbered("record", 10))
    kafka.commit_offsets(topic, dict.fromkeys(groups, 4))
    mirror = start_mirror(kafka, copy, topic)
    mirror.wait_for_groups(topic, groups)

    copy.create_topic("local")
    copy.write("local", ["record"])
    members = {group: lab.enter_context(copy.consumer({"group.id": group})) for group in groups[:2]}
    for member in members.values():
        member.subscribe("local")
        member.read(1)
    members[left].close()
    copy.commit_offsets("local", {"control": 1})
    kafka.tool("kafka-consumer-groups", "--delete", "--group", dropped)
    wait_until_equal(lambda: copy.committed_offsets(topic, [dropped]), {})

    def control_is_gone() -> bool:
        gone = not copy.committed_offsets("local", ["control"])
        if len(offsets := copy.committed_offsets(topic, [left, busy])) < 2:
            pytest.fail(f"only {offsets} are left")
        return gone

    wait_for(control_is_gone, "an offset that is younger than the mirror's to expire")


def test_copies_replicas_and_settings_and_stops(
    cluster: Kafka, copy: Kafka, lab: Lab, topic: str
) -> None:
    """The copy has fewer replicas than its min ISR, and would refuse the records from a client."""
    cluster.create_topic(topic, replicas=3, configs={"retention.ms": "-1"})
    with cluster.producer() as producer:
        producer.send_keyed(topic, [(None, "old")], age_ms=3_600_000)
    settings = [
        "message.timestamp.after.max.ms=0",
        "message.timestamp.before.max.ms=0",
        "message.timestamp.type=LogAppendTime",
        "min.insync.replicas=3",
        "unclean.leader.election.enable=true",
    ]
    cluster.tool("kafka-configs", "--alter", "--topic", topic, "--add-config", ",".join(settings))
    group = ["--alter", "--group", topic, "--add-config", "share.isolation.level=read_committed"]
    cluster.tool("kafka-configs", *group)
    cluster.commit_offsets(topic, {topic: 1})
    mirror = start_mirror(cluster, copy, topic)
    wait_for(lambda: set(settings) <= copy.topic_configs(topic), "the topic's settings")
    describe = ["kafka-configs", "--describe", "--group", topic]
    wait_for(lambda: "level=read_committed" in copy.tool(*describe), "the group's setting")
    assert len(copy.partition(topic).replicas) == 2

    cluster.write(topic, ["stamped"])
    producer = lab.enter_context(cluster.producer({"transactional.id": topic}))
    producer.begin()
    producer.send(topic, ["open"])
    mirror.wait_until_identical(topic)
    mirror.stop()
    copy.write(topic, ["own"])
    assert values(copy.read(topic)) == ["old", "stamped", "own"]


def test_only_the_mirror_adds_partitions(kafka: Kafka, copy: Kafka, topic: str) -> None:
    def check_refused(partitions: int) -> None:
        # A broker forwards the request.
        with pytest.raises(JavaError, match=r"PolicyViolation.*read-only mirror"):
            copy.admin("grow_topic", topic=topic, partitions=partitions)
        body = b"\0\0\0\1" + text(topic) + struct.pack(">iii?", partitions, -1, 30_000, False)
        assert b"read-only mirror" in send(copy.controller_address(1), CREATE_PARTITIONS, 0, body)

    kafka.create_topic(topic)
    mirror = start_mirror(kafka, copy, topic)
    check_refused(2)
    copy.create_topic("ordinary")
    copy.admin("grow_topic", topic="ordinary", partitions=2)

    kafka.admin("grow_topic", topic=topic, partitions=2)
    wait_until_equal(lambda: len(copy.metadata().topics[topic]), 2)
    mirror.run("--pause")
    check_refused(3)
    mirror.stop()
    copy.admin("grow_topic", topic=topic, partitions=3)


def test_a_deleted_topic_leaves_nothing_stored(kafka: Kafka, copy: Kafka, topic: str) -> None:
    def stored(id: bytes) -> set[bytes]:
        """The kinds of value that the metadata log holds for the topic."""
        log = b"".join(f.read_bytes() for f in sorted(copy.nodes[1].data.glob("__cluster_*/*.log")))
        # A key, and the first byte of its value's length, which is 0 for a removal.
        last = dict(re.findall(rb"kmirror\.(\w+)/[^#]*?" + id + rb"[/0]*#0(.)", log, re.S))
        return {kind for kind, length in last.items() if length != b"\0"}

    kafka.create_topic(topic)
    kafka.write(topic, ["record"])
    mirror = start_mirror(kafka, copy, topic)
    id = str(uuid.UUID(bytes=base64.urlsafe_b64decode(kafka.topic_id(topic) + "=="))).encode()
    assert stored(id) == {b"origin", b"record"}
    mirror.stop()
    for cluster in (kafka, copy):
        cluster.admin("delete_topic", topic=topic)
    wait_until_equal(lambda: stored(id), set())
