"""Topics, configs, ACLs and group offsets, as Kafka's own tools show them."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wire
from harness.clients import numbered
from harness.kafka import Kafka
from harness.lab import Lab
from harness.waiting import eventually, wait_for, wait_until_equal
from harness.wire import Api

# A topic inherits this on Kafka, and not on the single-node broker.
KAFKAS_RETENTION = "retention.ms=604800000"
TIMESTAMP_LIMIT = "message.timestamp.after.max.ms=3600000"
# A broker syncs when it starts. With this interval it does so once, so what arrives took one cycle.
ONE_CYCLE = {"mirror.metadata.refresh.interval.ms": "3600000"}


@pytest.mark.parametrize("one_cycle", [False, True], ids=["periodically", "in one cycle"])
def test_changes_arrive(lab: Lab, kafka: Kafka, topic: str, one_cycle: bool) -> None:
    old, new = f"{topic}-old", f"{topic}-new"
    kafka.create_topic(old, configs={"retention.ms": "111111111"})
    kafka.write(old, numbered("record", 10))
    kafka.change_acl("--add", old, "leaver")
    wait_for(lambda: kafka.acls(old), "the source to apply the ACL")
    broker = lab.broker(settings=ONE_CYCLE if one_cycle else {})
    mirror = lab.mirror(kafka, broker, f"{topic}-.*")
    wait_until_equal(lambda: broker.topic_configs(old), {"retention.ms=111111111", TIMESTAMP_LIMIT})
    wait_for(lambda: broker.acls(old) == kafka.acls(old), "the first ACL")
    broker.change_acl("--add", old, "local")
    [local] = broker.acls(old) - kafka.acls(old)

    edit = ["--add-config", "max.message.bytes=222222", "--delete-config", "retention.ms"]
    kafka.tool("kafka-configs", "--alter", "--topic", old, *edit)
    kafka.change_acl("--remove", old, "leaver")
    kafka.change_acl("--add", old, "joiner")
    kafka.admin("grow_topic", topic=old, partitions=2)
    # A broker applies metadata in order, so once it shows this topic it shows all of the above.
    kafka.create_topic(new, configs={"retention.ms": "333333333"})
    kafka.write(old, ["in the new partition"], partition=1)
    kafka.write(new, ["in the new topic"])
    kafka.commit_offsets(old, {topic: 7})
    if one_cycle:
        broker.stop()
        broker.start()

    def check() -> None:
        changed = {"max.message.bytes=222222", KAFKAS_RETENTION, TIMESTAMP_LIMIT}
        assert broker.topic_configs(old) == changed
        assert broker.topic_configs(new) == {"retention.ms=333333333", TIMESTAMP_LIMIT}
        assert broker.acls(old) == kafka.acls(old) | {local}

    mirror.wait_until_identical(old, new)
    eventually(check)
    assert broker.topic_id(new) == kafka.topic_id(new)
    mirror.wait_for_groups(old, [topic])
    assert topic in broker.tool("kafka-consumer-groups", "--list").split()
    described = broker.tool("kafka-consumer-groups", "--describe", "--group", topic)
    assert [topic, old, "0", "7", "10", "3"] in [row.split()[:6] for row in described.splitlines()]


@pytest.mark.long
def test_5000_groups_sync_in_one_cycle_that_does_not_stall_the_copy(lab: Lab, topic: str) -> None:
    source, broker = lab.kafka(), lab.broker(settings=ONE_CYCLE)
    source.create_topic(topic)
    source.write(topic, numbered("record", 5000))
    offsets = {group: offset for offset, group in enumerate(numbered("group", 5000))}
    source.commit_offsets(topic, {"group-0": 0})  # Waits for Kafka to start its coordinator.
    with ThreadPoolExecutor(32) as pool:
        list(pool.map(lambda g: wire.commit_offset(source.address, g, topic, offsets[g]), offsets))
    link = lab.link(source)
    link.hold_requests(Api.OFFSET_FETCH)
    mirror = lab.mirror(source, broker, topic, {"request.timeout.ms": "300000"}, through=link)
    wait_for(lambda: link.requests[Api.OFFSET_FETCH], "the sync to begin")

    source.write(topic, ["written in mid-sync"])
    mirror.wait_until_identical(topic)
    link.hold_requests(None)

    def all_listed() -> bool:
        return set(broker.tool("kafka-consumer-groups", "--list").split()) == offsets.keys()

    began = time.monotonic()
    wait_for(all_listed, "the groups")
    seconds = time.monotonic() - began
    print(f"5000 groups took {seconds:.1f} s and {link.requests[Api.OFFSET_FETCH]} OffsetFetches")
    assert {g: wire.committed_offset(broker.address, g, topic) for g in offsets} == offsets


def test_an_active_local_group_keeps_its_offset(lab: Lab, kafka: Kafka, topic: str) -> None:
    kafka.create_topic(topic)
    kafka.write(topic, numbered("record", 100))
    broker = lab.broker()
    mirror = lab.mirror(kafka, broker, topic)
    mirror.wait_until_identical(topic)
    active, idle = f"{topic}-active", f"{topic}-idle"

    with broker.consumer({"group.id": active, "max.poll.records": "1"}) as consumer:
        consumer.subscribe(topic)
        consumer.read(10)
        consumer.commit()
        kafka.commit_offsets(topic, {active: 90})
        # Two changes in turn, so that a whole cycle has seen the first commit.
        for offset in (80, 90):
            kafka.commit_offsets(topic, {idle: offset})
            mirror.wait_for_groups(topic, [idle])
        assert broker.committed_offsets(topic, [active]) == {active: 10}
