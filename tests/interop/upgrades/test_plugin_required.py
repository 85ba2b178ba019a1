"""No node runs without the plug-in while the cluster has mirror topics."""

import shutil

import pytest

from harness import wire
from harness.clients import values
from harness.java import NEWEST, java_command
from harness.kafka import REPLICATED, Kafka, Node, Quorum, write_properties
from harness.lab import Lab
from harness.log_files import Batch
from harness.mirror import Mirror
from harness.plugin.hosts import Host
from harness.plugin.stored import RELEASES, node_on
from harness.process import LOOPBACK, free_port, run
from harness.waiting import wait_for

FEATURE = "kmirror-plugin.required"
MARK = "this-cluster-has-mirror-topics.start-this-broker-with-kmirror-kafka-start"


def last_words_without_the_plugin(node: Node, *overrides: str) -> str:
    arguments = [word for setting in overrides for word in ("--override", setting)]
    result = run(java_command(NEWEST, "kafka.Kafka", node.properties, *arguments))
    assert result.returncode == 1
    assert "Kafka Server started" not in result.stderr
    return result.stderr


def empty_the_disk(node: Node) -> None:
    """Leaves what kafka-storage would format."""
    identity = (node.data / "meta.properties").read_text()
    shutil.rmtree(node.data)
    node.data.mkdir()
    (node.data / "meta.properties").write_text(identity)


@pytest.mark.long
def test_from_rolling_it_out_to_removing_it(kafka: Kafka, lab: Lab, topic: str) -> None:
    destination = lab.kafka(name="rolled", size=3, quorum=Quorum(3), settings=REPLICATED)
    third = destination.nodes[3]
    kafka.create_topic(topic)
    kafka.write(topic, ["mirrored"])
    destination.use_plugin(True)
    for id in (1, 2):
        destination.stop(id)
        destination.start(id)

    # A broker that seems to be down may only be cut off, and would then resume as it was.
    destination.stop(3)
    mirror = Mirror("rolled", kafka, destination)
    mirror.create()
    assert "plug-in: broker 3, controller 3." in mirror.refusal("--start", "--topics", topic)
    destination.start(3)
    mirror.start(topic)
    mirror.wait_until_identical(topic)

    destination.stop(3)
    # As a broker alone it needs no voter's port, and its id must be no voter's.
    address = f"PLAINTEXT://{LOOPBACK}:{free_port()}"
    new = lab.folder / "new-disk"
    new.mkdir()
    identity = {"version": "1", "node.id": "4", "cluster.id": destination.admin("cluster_id")}
    write_properties(new / "meta.properties", identity)
    words = last_words_without_the_plugin(
        third,
        *("node.id=4", "process.roles=broker", f"log.dirs={new}"),
        *(f"listeners={address}", f"advertised.listeners={address}"),
        "initial.broker.registration.timeout.ms=5000",
    )
    assert "unable to register with the controller quorum" in words
    assert f"does not support finalized version 1 of {FEATURE}" in destination.output()
    empty_the_disk(third)
    assert FEATURE in last_words_without_the_plugin(third), "the controller halts"

    destination.start(3)
    mirror.wait_until_identical(topic)
    mirror.stop()
    wait_for(lambda: run(mirror.command("--delete")).returncode == 0, "the deletion")
    destination.use_plugin(False)
    for id in destination.nodes:
        destination.wait_until_in_sync(topic)
        destination.stop(id)
        if id == 3:
            empty_the_disk(third)
        destination.start(id)
    destination.write(topic, ["own"])
    assert values(destination.read(topic)) == ["mirrored", "own"]


def test_a_broker_is_told_why_before_it_touches_a_log(
    dedicated: Host, kafka: Kafka, lab: Lab, topic: str
) -> None:
    destination = dedicated.kafka
    kafka.create_topic(topic)
    kafka.write(topic, ["mirrored"])
    mirror = lab.mirror(kafka, destination, topic)
    mirror.wait_until_identical(topic)
    destination.stop(3)

    words = last_words_without_the_plugin(destination.nodes[3])
    assert MARK in words
    loading = f"LogLoader partition={topic}-0"
    assert loading not in words
    destination.start(3)
    assert loading in destination.nodes[3].server.output()
    kafka.write(topic, ["later"])
    mirror.wait_until_identical(topic)


def test_the_mirrors_of_an_earlier_release_need_it_too(lab: Lab) -> None:
    node = node_on(lab, RELEASES[0])
    node.start()
    wait_for((node.nodes[1].data / MARK).exists, "the upgrade")
    node.stop(1)

    assert FEATURE in last_words_without_the_plugin(node.nodes[1])
    node.start()
    assert wire.try_produce(node.address, "paused", 0, Batch.of(["x"]))[0] == wire.POLICY_VIOLATION
