"""A new mirror topic is copied while one of its replicas is down."""

import pytest

from harness.clients import numbered, values
from harness.kafka import Kafka
from harness.lab import Lab
from harness.plugin.hosts import Host
from harness.waiting import wait_for, wait_until_equal


def test_copies_new_partitions_and_waits_over_a_used_one(
    dedicated: Host, kafka: Kafka, lab: Lab, topic: str
) -> None:
    destination = dedicated.kafka
    records = numbered("record", 500)
    kafka.create_topic(topic, 3)
    for partition in range(3):
        kafka.write(topic, records, partition)
    # Until Kafka misses the broker, it makes it a leader too.
    destination.kill(3)
    mirror = lab.mirror(kafka, destination, topic)
    kafka.admin("grow_topic", topic=topic, partitions=4)
    kafka.write(topic, records, 3)
    wait_until_equal(lambda: [row["destinationOffset"] for row in mirror.describe()], [500] * 4)
    mirror.stop()
    for partition in range(4):
        assert values(destination.read(topic, partition)) == records

    # This log is empty too, but for all that its leader can tell, broker 3 holds its batches.
    destination.admin("delete_records", topic=topic, partition=0, before=501)
    mirror.start(topic)
    wait_for(lambda: "replica 3" in str(mirror.status(topic)), "the wait for the replica")
    destination.start(3)
    mirror.wait_until_identical(topic)


@pytest.mark.long
def test_a_broker_that_slept_through_the_deletion_of_the_original_keeps_nothing(
    dedicated: Host, lab: Lab, topic: str
) -> None:
    """A failback makes the topic again, with the id that the sleeper knows."""
    home, away = dedicated.kafka, lab.broker("away")
    home.create_topic(topic, assignment=[[1, 2, 3]])
    home.write(topic, numbered("old", 5))
    outward = lab.mirror(home, away, topic)
    outward.wait_until_identical(topic)
    outward.stop()
    settings = {"transactional.id": topic, "transaction.timeout.ms": "900000"}
    producer = lab.enter_context(home.producer(settings))
    producer.begin()
    producer.send(topic, ["open for ever"])
    home.write(topic, numbered("own", 30))
    home.agreed_batches(topic)
    away.write(topic, numbered("deleted", 14))
    away.write(topic, new := numbered("new", 40))
    away.admin("delete_records", topic=topic, partition=0, before=20)
    home.stop(3)
    home.admin("delete_topic", topic=topic)
    wait_for(lambda: topic not in home.metadata().topics, "the deletion")

    back = lab.mirror(away, home, topic)
    wait_until_equal(lambda: back.status(topic)["destinationOffset"], 60)
    home.start(3)

    wait_until_equal(lambda: home.agreed_batches(topic), away.batches(topic)[-1:])
    home.wait_until_in_sync(topic)
    home.move_leader(topic, to=3)
    wait_until_equal(lambda: values(home.read(topic)), new)

    # What it has copied since outlives a restart.
    home.stop(3)
    home.start(3)
    assert "Emptying" not in home.nodes[3].server.output()
