"""Kafka once the plug-in is taken away. It runs last, or the next test would restart every node."""

import re

from harness.clients import values
from harness.collision import CollidingProducers
from harness.kafka import Kafka
from harness.lab import Lab
from harness.plugin.hosts import Host
from harness.waiting import wait_for, wait_until_equal


def test_becomes_plain_kafka_again(dedicated: Host, kafka: Kafka, lab: Lab, topic: str) -> None:
    destination = dedicated.kafka
    kafka.create_topic(topic, configs={"retention.ms": "123456789"})
    producers = CollidingProducers(lab, kafka, destination, topic, pairs=3)
    kafka.commit_offsets(topic, {topic: 3})
    mirror = lab.mirror(kafka, destination, topic)
    mirror.wait_until_identical(topic)
    mirror.wait_for_groups(topic, [topic])
    copied = {"retention.ms=123456789", "min.insync.replicas=1"}
    wait_until_equal(lambda: destination.topic_configs(topic), copied)
    mirror.stop()
    mirror.run("--delete")
    destination.write(topic, ["local"])
    batches = destination.agreed_batches(topic)

    recovery_points = destination.nodes[1].data / "recovery-point-offset-checkpoint"
    flushed = re.compile(rf"{topic} 0 [1-9]")
    wait_for(
        lambda: flushed.search(recovery_points.read_text()), "the reset's segment to be flushed"
    )
    destination.kill(1)  # Stock Kafka recovers one log, and trusts the others.
    for id in (2, 3, *destination.controllers):
        destination.all_nodes[id].server.stop()
    destination.use_plugin(False)
    destination.start()
    destination.wait_until_in_sync(topic)

    assert "no cluster mirroring" in mirror.refusal("--list")
    assert destination.agreed_batches(topic) == batches
    assert values(destination.read(topic)) == [*values(kafka.read(topic)), "local"]
    assert destination.topic_id(topic) == kafka.topic_id(topic)
    assert destination.topic_configs(topic) == copied
    assert destination.committed_offsets(topic, [topic]) == {topic: 3}
    for leader in destination.nodes:
        destination.move_leader(topic, to=leader)
        producers.check(f"on broker {leader}")
    assert destination.agreed_batches(topic)[: len(batches)] == batches
