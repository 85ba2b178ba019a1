"""Elections on the source, and sources that are no longer what they were."""

import re

import pytest

from harness.broker import Broker
from harness.clients import numbered, values
from harness.java import NEWEST
from harness.kafka import Kafka
from harness.lab import Lab
from harness.mirror import Mirror
from harness.waiting import wait_for, wait_until_equal

FOLLOW = {"mirror.unclean.leader.election.enable": "true"}


@pytest.mark.parametrize("version", [NEWEST, pytest.param("2.1.1", marks=pytest.mark.long)])
def test_an_unclean_election_is_followed_only_if_enabled(
    request: pytest.FixtureRequest, lab: Lab, topic: str, version: str
) -> None:
    source = request.getfixturevalue("cluster") if version == NEWEST else lab.kafka(version, size=3)
    configs = {"unclean.leader.election.enable": "true", "min.insync.replicas": "1"}
    source.create_topic(topic, assignment=[[2, 3]], configs=configs)
    source.write(topic, numbered("kept", 10))
    # Two mirrors hear of the election only once the source has written past them. The third
    # sees the source's log while it is shorter than its own.
    link = lab.link(source)
    keeper, follower, witness = (lab.broker(name) for name in ("keeper", "follower", "witness"))
    keeping = lab.mirror(source, keeper, topic, through=link)
    following = lab.mirror(source, follower, topic, FOLLOW, through=link)
    witnessing = lab.mirror(source, witness, topic, FOLLOW)
    source.wait_until_in_sync(topic)
    source.stop(3)
    source.write(topic, numbered("lost", 10))
    for mirror in (keeping, following, witnessing):
        mirror.wait_until_identical(topic)
    before = keeper.batches(topic)

    link.hold_after(0)
    source.stop(2)
    source.start(3)
    wait_until_equal(lambda: source.partition(topic).leader, 3)
    witnessing.wait_until_identical(topic)
    assert source.write(topic, numbered("new", 30))[0] == 10
    link.hold_after(None)

    for mirror, broker in ((following, follower), (witnessing, witness)):
        mirror.wait_until_identical(topic)
        assert "ULE_RECOVERY" in broker.server.output()
        assert broker.has_preserved(topic, before[1:])
    status = keeping.wait_for_state("FAILED", topic)
    assert "mirror.unclean.leader.election.enable" in status["errorMessage"]
    assert keeper.batches(topic) == before
    keeping.stop()
    keeper.write(topic, ["local"])
    assert values(keeper.read(topic)) == [*numbered("kept", 10), *numbered("lost", 10), "local"]


@pytest.mark.long
def test_a_consumer_with_a_source_epoch_reads_on_after_25_elections(
    lab: Lab, cluster: Kafka, topic: str
) -> None:
    cluster.create_topic(topic, assignment=[[1, 2]])
    # Without periodic bumps, the fetcher alone must keep the epoch ahead.
    broker = lab.broker(settings={"mirror.metadata.refresh.interval.ms": "3600000"})
    mirror = lab.mirror(cluster, broker, topic)
    mirror.wait_for_state("MIRRORING", topic)
    margins = []
    for value in numbered("election", 25):
        cluster.move_leader(topic)
        margins.append(broker.partition(topic).epoch - cluster.partition(topic).epoch)
        cluster.write(topic, [value])
        mirror.wait_until_identical(topic)
    epochs = [batch.epoch for batch in broker.batches(topic)]
    assert len(set(epochs)) == 25

    with broker.consumer() as consumer:
        consumer.assign(topic)
        # Java ignores the epoch of a seek until it has metadata, as a member of a group always has.
        consumer.read(1)
        consumer.seek(topic, 0, offset=20, epoch=epochs[19])
        assert values(consumer.read(5)) == numbered("election", 25)[20:]
    print(f"DLE - SLE after each election: {margins}")
    assert min(margins) >= 0


def check_fails_and_keeps_the_data(mirror: Mirror, topic: str, cause: str) -> None:
    assert isinstance(mirror.destination, Broker)
    status = mirror.wait_for_state("FAILED", topic)
    assert re.search(cause, status["errorMessage"])
    assert "NonRetryable" in mirror.run("--describe", "--failed")
    assert values(mirror.destination.read(topic)) == numbered("original", 10)
    mirror.stop()
    assert mirror.destination.write(topic, ["local"]) == [11]


@pytest.mark.parametrize("watching", [True, False], ids=["while mirroring", "while down"])
def test_a_recreated_topic_fails(lab: Lab, kafka: Kafka, topic: str, watching: bool) -> None:
    kafka.create_topic(topic)
    kafka.write(topic, numbered("original", 10))
    broker = lab.broker()
    mirror = lab.mirror(kafka, broker, topic)
    mirror.wait_until_identical(topic)
    if not watching:
        broker.stop()

    kafka.admin("delete_topic", topic=topic)
    wait_for(lambda: topic not in kafka.metadata().topics, "the deletion")
    kafka.create_topic(topic)
    kafka.write(topic, numbered("impostor", 10))
    kafka.write(topic, numbered("impostor", 10))
    if not watching:
        broker.start()

    check_fails_and_keeps_the_data(mirror, topic, "deleted|recreated")


def test_a_swapped_cluster_fails(lab: Lab, topic: str) -> None:
    source = lab.kafka()
    source.create_topic(topic)
    source.write(topic, numbered("original", 10))
    link = lab.link(source)
    mirror = lab.mirror(source, lab.broker(), topic, through=link)
    mirror.wait_until_identical(topic)

    link.hold_after(0)
    source.replace()
    source.create_topic(topic)
    source.write(topic, numbered("impostor", 30))
    link.hold_after(None)

    check_fails_and_keeps_the_data(mirror, topic, re.escape(source.metadata().cluster_id))
