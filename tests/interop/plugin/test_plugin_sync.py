"""What Kafka's own clients, tools and JMX see of a mirror in Kafka with the plug-in."""

import re
from collections import defaultdict

import pytest

from harness.clients import numbered, values
from harness.java import JavaError
from harness.kafka import Kafka
from harness.lab import Lab
from harness.mirror import Mirror
from harness.plugin.hosts import Host
from harness.waiting import eventually, wait_for, wait_until_equal

DOMAIN = "kafka.server.mirror"
STATES = ["LogAlignment", "EpochFencing", "Mirroring", "UleRecovery", "Pausing", "Paused"]
STATES += ["Stopping", "Stopped", "Failed"]
SYNC_ERRORS = ["TopicMetadataRefreshError", "TopicConfigSyncError", "AclSyncError"]
SYNC_ERRORS += ["ConsumerGroupOffsetSyncError", "ShareGroupOffsetSyncError"]


def test_topics_configs_and_acls_follow(combined: Host, kafka: Kafka, lab: Lab, topic: str) -> None:
    destination = combined.kafka
    old, new = f"{topic}-old", f"{topic}-new"
    kafka.create_topic(old, configs={"retention.ms": "111111111", "min.insync.replicas": "1"})
    kafka.write(old, numbered("record", 10))
    kafka.change_acl("--add", old, "leaver")
    wait_for(lambda: kafka.acls(old), "the source to apply the ACL")
    mirror = lab.mirror(kafka, destination, f"{topic}-.*")
    min_isr = "min.insync.replicas=1"  # The destination's default is 2.
    wait_until_equal(lambda: destination.topic_configs(old), {"retention.ms=111111111", min_isr})
    wait_until_equal(lambda: destination.acls(old), kafka.acls(old))
    destination.change_acl("--add", old, "local")
    [local] = wait_for(lambda: destination.acls(old) - kafka.acls(old), "the local ACL")

    edit = ["--add-config", "max.message.bytes=222222", "--delete-config", "retention.ms"]
    kafka.tool("kafka-configs", "--alter", "--topic", old, *edit)
    kafka.change_acl("--remove", old, "leaver")
    kafka.change_acl("--add", old, "joiner")
    kafka.admin("grow_topic", topic=old, partitions=2)
    kafka.create_topic(new, configs={"retention.ms": "333333333"})
    kafka.write(old, ["in the new partition"], partition=1)
    kafka.write(new, ["in the new topic"])

    def check() -> None:
        assert destination.topic_configs(old) == {"max.message.bytes=222222", min_isr}
        assert destination.topic_configs(new) == {"retention.ms=333333333", min_isr}
        assert destination.acls(old) == kafka.acls(old) | {local}

    mirror.wait_until_identical(old, new)
    eventually(check)
    assert destination.topic_id(new) == kafka.topic_id(new)
    assert len(destination.partition(old, 1).replicas) == 3

    kafka.admin("delete_records", topic=old, partition=0, before=7)
    wait_until_equal(lambda: values(destination.read(old)), numbered("record", 10)[7:])


def test_clients_cannot_change_a_mirror(combined: Host, kafka: Kafka, lab: Lab, topic: str) -> None:
    destination = combined.kafka
    kafka.create_topic(topic)
    kafka.write(topic, ["mirrored"])
    mirror = lab.mirror(kafka, destination, topic)
    mirror.wait_until_identical(topic)

    def check_refused() -> None:
        with pytest.raises(JavaError, match=r"PolicyViolation.*mirror"):
            destination.write(topic, ["refused"])
        with destination.producer({"transactional.id": topic}) as producer:
            producer.begin()
            with pytest.raises(JavaError, match="PolicyViolation"):
                producer.send(topic, ["refused"])
            producer.abort()
        with pytest.raises(JavaError, match="PolicyViolation"):
            destination.admin("delete_records", topic=topic, partition=0, before=1)

    check_refused()
    mirror.run("--pause")
    mirror.wait_for_state("PAUSED", topic)
    check_refused()
    mirror.run("--resume")
    mirror.wait_until_identical(topic)
    assert values(destination.read(topic)) == ["mirrored"]


def test_has_beans_and_logs(combined: Host, kafka: Kafka, lab: Lab, topic: str) -> None:
    destination = combined.kafka
    kafka.create_topic(topic, 3)
    mirror = Mirror("measured", kafka, destination)
    mirror.create()
    mirror.start(topic)
    for partition in range(3):
        kafka.write(topic, numbered("record", 100), partition)
    mirror.wait_until_identical(topic)
    size = sum(len(b.data) for partition in range(3) for b in kafka.batches(topic, partition))
    brokers = [lab.enter_context(destination.beans(id)) for id in destination.nodes]

    def totals() -> dict[str, float]:
        """Over the brokers, by the bean's name without its domain."""
        sums: dict[str, float] = defaultdict(float)
        for broker in brokers:
            for name, attributes in broker.call("read", like=f"{DOMAIN}:*").items():
                value = attributes["Count" if "Count" in attributes else "Value"]
                sums[name.removeprefix(f"{DOMAIN}:")] += value
        return dict(sums)

    def check(expected: dict[str, float]) -> None:
        wait_until_equal(lambda: {k: v for k, v in totals().items() if k in expected}, expected)

    def states(only: str) -> dict[str, float]:
        name = "name={}PartitionState,type=MirrorMetadataManager"
        return {name.format(state): 3 if state == only else 0 for state in STATES}

    check(
        {
            **states("Mirroring"),
            "clientId=MirrorReplica,name=MaxLag,type=MirrorFetcherManager": 0,
            "clientId=MirrorReplica,name=FailedPartitionsCount,type=MirrorFetcherManager": 0,
            "mirrorName=measured,name=AppendedBytes,type=Mirror": size,
        }
    )
    assert totals()["mirrorName=measured,name=MirrorTopicCount,type=MirrorSourceSyncer"] >= 1
    assert {f"name={name},type=MirrorSourceSyncer" for name in SYNC_ERRORS} <= totals().keys()
    assert re.search(rf"INFO {DOMAIN}.Engine .*{topic}-0.*MIRRORING", destination.output())

    mirror.stop()
    check(states("Stopped"))
    mirror.run("--delete")
    wait_for(lambda: not any("measured" in name for name in totals()), "the beans to go")
