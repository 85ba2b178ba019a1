"""What the plug-in does inside Kafka's coordinators and controller, in each release."""

import re
import struct
import uuid
from collections.abc import Iterator
from dataclasses import dataclass

import pytest

from harness.clients import Consumer, numbered
from harness.credentials import plain_users
from harness.java import NEWEST, PLUGIN_RELEASES, compile_java
from harness.kafka import AUTHORIZER, Kafka
from harness.lab import Lab
from harness.plugin.calls import fields
from harness.plugin.sync_calls import Stored, SyncCaller, send, text
from harness.process import ROOT
from harness.waiting import wait_for, wait_until_equal

SETTINGS = {
    **AUTHORIZER,
    "broker.session.timeout.ms": "4000",
    "listener.name.controller.plain.sasl.jaas.config": plain_users({"broker": "pw"}, own="broker"),
    "listener.name.login.plain.sasl.jaas.config": plain_users({"broker": "pw"}, own="broker"),
    "offsets.retention.check.interval.ms": "500",
    "offsets.retention.minutes": "1",
    "sasl.enabled.mechanisms": "PLAIN",
    "sasl.mechanism.controller.protocol": "PLAIN",
    "share.coordinator.state.topic.min.isr": "1",
    "share.coordinator.state.topic.num.partitions": "1",
    "share.coordinator.state.topic.replication.factor": "1",
    "super.users": "User:ANONYMOUS;User:broker",
    "transaction.partition.verification.enable": "false",
}
# The tool that formats a node cannot load the class, so these are not in the file.
POLICIES = [
    *("--override", "alter.config.policy.class.name=StrictPolicy"),
    *("--override", "create.topic.policy.class.name=StrictPolicy"),
]
WRITE_TXN_MARKERS, TXN_OFFSET_COMMIT = 27, 28
OFFSETS = "__consumer_offsets"


@dataclass(frozen=True)
class Site:
    """Broker 1 is the controller and every coordinator. Broker 2 is registered, and down."""

    kafka: Kafka
    broker: SyncCaller
    controller: SyncCaller

    def topic(self, name: str) -> str:
        self.kafka.create_topic(name, assignment=[[1]])
        self.kafka.write(name, numbered("record", 10))
        return name

    def member(self, group: str, topic: str, protocol: str = "classic") -> Consumer:
        """It has committed offset 10."""
        consumer = self.kafka.consumer({"group.id": group, "group.protocol": protocol})
        consumer.subscribe(topic)
        consumer.read(10)
        consumer.commit()
        return consumer

    def ensure(self, topic: str, id: bytes, *counts: int) -> list[int]:
        """Takes the partitions, and maybe the replicas. Gives the brokers of partition 0."""
        operation = fields("EnsureTopic", topic) + id + fields(*counts)
        assert self.controller.perform([operation]) == [""]
        wait_until_equal(lambda: len(self.kafka.metadata().topics.get(topic, {})), counts[0])
        return sorted(self.kafka.partition(topic).replicas)


OLDER = [pytest.param(release, marks=pytest.mark.long) for release in PLUGIN_RELEASES[:-1]]


@pytest.fixture(scope="module", params=[*OLDER, NEWEST])
def site(request: pytest.FixtureRequest, shared_lab: Lab) -> Iterator[Site]:
    classes = shared_lab.folder / f"policy-{request.param}"
    compile_java([ROOT / "tests/interop/policy/StrictPolicy.java"], classes)
    kafka = shared_lab.kafka(
        request.param,
        name=f"sync-{request.param}",
        size=2,
        settings=SETTINGS,
        listeners={"LOGIN": "SASL_PLAINTEXT", "CONTROLLER": "SASL_PLAINTEXT"},
        plugin=True,
        start=False,
    )
    for node in kafka.nodes.values():
        node.server.command = ["env", f"CLASSPATH={classes}", *node.server.command, *POLICIES]
    with kafka.nodes[2].properties.open("a") as file:
        file.write("allow.everyone.if.no.acl.found=true\n")
    kafka.start()
    kafka.stop(2)
    addresses = (kafka.nodes[1].addresses["LOGIN"], kafka.controller_address(1))
    site = Site(kafka, *(SyncCaller(kafka, address, "broker", "pw") for address in addresses))
    kafka.commit_offsets(site.topic("other"), {"first": 1})
    yield site
    kafka.kill()


def test_a_commit_or_a_renewal_begins_the_retention_anew(site: Site, lab: Lab, topic: str) -> None:
    site.topic(topic)
    for group, protocol in [("left", "classic"), ("modern", "consumer"), ("moved", "classic")]:
        site.member(group, topic, protocol).close()
    site.kafka.admin(
        "commit_position", topic=topic, partition=0, group="plain", position=[3, 0, "m"]
    )
    site.kafka.commit_offsets(topic, {"busy": 4})
    lab.enter_context(site.member("busy", "other"))
    # The last to leave, so all the others would expire before it.
    site.member("forgotten", topic).close()
    before = site.broker.offsets(topic)
    assert not before["forgotten"].aging

    wait_for(lambda: site.broker.offsets(topic)["forgotten"].aging, "half of the retention")
    # A client's commit does nothing for such a group.
    site.kafka.commit_offsets(topic, {"forgotten": 9})
    assert [it.aging for it in site.broker.offsets(topic).values()] == [True] * 6
    for group in ("left", "modern", "plain", "busy"):
        assert site.broker.renew(topic, group) == []
    assert site.broker.commit(topic, "moved", 7) == []
    assert [name for name, it in site.broker.offsets(topic).items() if it.aging] == ["forgotten"]

    wait_for(lambda: "forgotten" not in site.broker.offsets(topic), "the expiry")
    del before["forgotten"]
    kept = {group: it[:3] for group, it in site.broker.offsets(topic).items()}
    assert kept == {group: it[:3] for group, it in before.items()} | {"moved": (7, -1, "")}
    assert kept["plain"] == (3, 0, "m")
    with site.kafka.consumer({"group.id": "moved"}) as consumer:
        consumer.subscribe(topic)
        assert [record.offset for record in consumer.read(3)] == [7, 8, 9]


def test_deletes_only_in_groups_without_members(site: Site, lab: Lab, topic: str) -> None:
    site.topic(topic)
    site.kafka.commit_offsets(topic, {"idle": 1, "live": 2})
    site.kafka.commit_offsets("other", {"idle": 3})
    lab.enter_context(site.member("live", "other"))
    for group, left_alone in [("idle", []), ("idle", []), ("unknown", []), ("live", ["live"])]:
        assert site.broker.delete(topic, group) == left_alone
    assert site.broker.renew(topic, "idle") == []
    assert site.kafka.committed_offsets(topic, ["idle", "live", "unknown"]) == {"live": 2}
    assert site.kafka.committed_offsets("other", ["idle"]) == {"idle": 3}


def test_a_renewal_does_not_overtake_a_transaction(site: Site, topic: str) -> None:
    """Kafka drops a transaction's offset if another was written after it."""
    site.kafka.commit_offsets(site.topic(topic), {"exact": 1})
    address = site.kafka.nodes[1].address
    producer = struct.pack(">qh", 77, 0)
    offset = fields(1) + text(topic) + struct.pack(">iiq", 1, 0, 5) + text("")
    commit = text("id") + text("exact") + producer + offset
    assert send(address, TXN_OFFSET_COMMIT, 0, commit).endswith(b"\0\0")
    assert site.broker.renew(topic, "exact") == []
    shard = b"\2" + bytes([len(OFFSETS) + 1]) + OFFSETS.encode() + b"\2" + fields(0) + b"\0"
    send(address, WRITE_TXN_MARKERS, 1, b"\0\2" + producer + b"\1" + shard + fields(0) + b"\0\0")
    assert site.kafka.committed_offsets(topic, ["exact"]) == {"exact": 5}


def test_a_clamp_drops_the_metadata(site: Site, topic: str) -> None:
    site.topic(topic)
    for group, offset in [("ahead", 9), ("behind", 2)]:
        position = [offset, 0, "acks"]
        site.kafka.admin(
            "commit_position", topic=topic, partition=0, group=group, position=position
        )
    assert site.broker.clamp(topic, 5, 0) == ["ahead"]
    assert site.broker.offsets(topic) == {"ahead": Stored(5, 0), "behind": Stored(2, 0, "acks")}


def test_lists_while_the_offsets_topic_lacks_replicas(site: Site, topic: str) -> None:
    kafka = site.kafka
    kafka.commit_offsets(site.topic(topic), {"waiting": 8})
    kafka.admin("reassign", topic=OFFSETS, partition=0, replicas=[1, 2])
    configure = ["kafka-configs", "--alter", "--topic", OFFSETS]
    kafka.tool(*configure, "--add-config", "min.insync.replicas=2")
    wait_for(lambda: "min.insync.replicas=2" in kafka.topic_configs(OFFSETS), "the setting")
    try:
        with pytest.raises(AssertionError, match="OUTCOME_UNKNOWN"):
            site.broker.commit(topic, "waiting", 3)
        assert site.broker.offsets(topic)["waiting"].offset == 8
    finally:
        kafka.tool(*configure, "--delete-config", "min.insync.replicas")
        kafka.admin("reassign", topic=OFFSETS, partition=0, replicas=[1])


def test_lists_share_groups_and_transactional_ids(site: Site, topic: str) -> None:
    site.kafka.commit_offsets(site.topic(topic), {"reader": 1})
    assert site.broker.commit(topic, "share:queue", 6) == []
    assert site.broker.offsets(topic) == {"reader": Stored(1), "share:queue": Stored(6)}
    with site.kafka.producer({"transactional.id": "writer"}) as producer:
        producer.begin()
    inventory = site.broker.inventory([0])
    assert (inventory.groups["reader"], inventory.groups["queue"]) == ([topic], [topic])
    assert inventory.transactional_ids == ["writer"]

    assert site.broker.commit(topic, "share:queue", -1) == []
    assert site.broker.offsets(topic) == {"reader": Stored(1)}


def test_each_node_says_whether_it_is_open_without_acls(site: Site) -> None:
    site.kafka.start(2)
    lenient = SyncCaller(site.kafka, site.kafka.nodes[2].addresses["LOGIN"], "broker", "pw")
    nodes = (site.broker, site.controller, lenient)
    assert [node.inventory([]).open_without_acls for node in nodes] == [False, False, True]
    site.kafka.stop(2)


def test_names_every_refused_setting_and_changes_nothing(site: Site, topic: str) -> None:
    site.kafka.create_topic(topic, assignment=[[1]], configs={"max.compaction.lag.ms": "5"})
    taken = {"min.compaction.lag.ms": "10", "min.insync.replicas": "3", "retention.ms": "1"}
    refused = {
        "flush.ms": "1",
        "message.format.version": "2.8",
        "remote.storage.enable": "true",
        "segment.ms": "soon",
    }
    conflict = {"max.compaction.lag.ms": "9", "min.compaction.lag.ms": "10"}
    for name in (topic, "absent"):
        answer = site.controller.refusals(name, 1, taken | refused)
        assert answer.keys() == refused.keys()
        assert answer["flush.ms"] == "nobody flushes here"
        assert list(site.controller.refusals(name, 1, conflict)) == ["min.compaction.lag.ms"]
    assert site.kafka.topic_configs(topic) == {"max.compaction.lag.ms=5"}
    assert "absent" not in site.kafka.metadata().topics


def test_replicas_are_as_many_as_the_brokers_and_the_policy_allow(site: Site, topic: str) -> None:
    def shortfall(name: str, replicas: int) -> str:
        return site.controller.refusals(name, replicas).get("replication.factor", "")

    cheap, old = f"{topic}-cheap", f"{topic}-old"
    assert shortfall(topic, 2) == ""
    assert "has brokers for 2" in shortfall(topic, 3)
    assert "one replica will do" in shortfall(cheap, 2)
    assert site.ensure(topic, uuid.uuid4().bytes, 1, 3) == [1, 2]
    assert site.ensure(cheap, uuid.uuid4().bytes, 1, 2) == [1]
    assert site.ensure(old, uuid.uuid4().bytes, 1) == [1]  # As release 1.0.0 asks.
    assert shortfall(topic, 2) == ""
    assert shortfall(cheap, 2) == "the source has 2 replicas, and the copy 1"


def test_applies_the_group_configs_that_kafka_takes(site: Site) -> None:
    settings = {
        "new": "1",
        "share.auto.offset.reset": "?",
        "share.isolation.level": "read_committed",
    }
    error = site.controller.configure_group("unborn", settings)
    assert re.findall(r"Kafka refuses (\S+):", error) == ["new", "share.auto.offset.reset"]
    describe = ["kafka-configs", "--describe", "--group", "unborn"]
    wait_for(lambda: "level=read_committed" in site.kafka.tool(*describe), "the setting")


def test_forgets_a_deleted_topic_once_no_broker_can_hold_it(site: Site, topic: str) -> None:
    kafka = site.kafka

    def writes_of(id: bytes) -> int:
        """A value's first write is its creation, and here its second is its removal."""
        log = b"".join(f.read_bytes() for f in kafka.nodes[1].data.glob("__cluster_*/*.log"))
        return log.count(f"kmirror.origin/{uuid.UUID(bytes=id)}#0".encode())

    # Origins are recorded only while some mirror has a topic. This catalog's has none to copy.
    entries = fields("version", b"\0\1\x08\2") + b"\0" + fields("topic/none", b"\0\1") + b"\0"
    catalog = struct.pack(">iqi", 1, 1, 2) + entries
    assert site.controller.perform([fields("SwapCatalog", catalog)]) == [""]
    gone, kept = uuid.uuid4().bytes, uuid.uuid4().bytes
    site.ensure(topic, gone, 1, 2)
    site.ensure(f"{topic}-kept", kept, 1, 2)
    kafka.admin("delete_topic", topic=topic)
    wait_for(lambda: topic not in kafka.metadata().topics, "the deletion")
    site.topic(f"{topic}-later")
    assert writes_of(gone) == 1

    kafka.start(2)
    wait_until_equal(lambda: writes_of(gone), 2)
    assert writes_of(kept) == 1
    kafka.stop(2)
