"""Brokers with tiered storage, which any topic may use but one that is mirroring or paused."""

import pytest

from harness import wire
from harness.clients import numbered, values
from harness.collision import CollidingProducers
from harness.credentials import plain_users
from harness.java import JavaError, compile_java
from harness.kafka import PROMPT_RETENTION, Kafka, tiered_storage
from harness.lab import Lab
from harness.mirror import Mirror
from harness.plugin.sync_calls import SyncCaller
from harness.process import ROOT
from harness.waiting import wait_for, wait_until_equal

ENABLE = "remote.storage.enable"
SETTINGS = {
    **PROMPT_RETENTION,
    "listener.name.controller.plain.sasl.jaas.config": plain_users({"broker": "pw"}, own="broker"),
    "sasl.enabled.mechanisms": "PLAIN",
    "sasl.mechanism.controller.protocol": "PLAIN",
    "rlmm.config.remote.log.metadata.topic.min.isr": "1",
}


def start_tiered(lab: Lab, size: int = 1) -> Kafka:
    classes = lab.folder / "classes"
    compile_java([ROOT / "tests/interop/tier/FolderTier.java"], classes)
    settings = {
        **tiered_storage("FolderTier", lab.folder / "remote"),
        **SETTINGS,
        "remote.log.storage.manager.class.path": str(classes),
    }
    listeners = {"CONTROLLER": "SASL_PLAINTEXT"}
    return lab.kafka(name="tiered", size=size, settings=settings, listeners=listeners, plugin=True)


def start_mirror(lab: Lab, source: Kafka, copy: Kafka, topic: str) -> Mirror:
    source.create_topic(topic)
    source.write(topic, numbered("mirrored", 3))
    mirror = lab.mirror(source, copy, topic, {"acls.include": "", "groups.include": ""})
    mirror.wait_until_identical(topic)
    return mirror


def configure(kafka: Kafka, topic: str, *changes: str) -> None:
    kafka.tool("kafka-configs", "--alter", "--topic", topic, "--add-config", ",".join(changes))
    wait_for(lambda: set(changes) <= kafka.topic_configs(topic), "the new settings")


def move_to_remote_tier(kafka: Kafka, topic: str) -> None:
    """All that the topic holds now."""
    [end] = kafka.write(topic, ["the last before"])
    configure(kafka, topic, f"{ENABLE}=true", "local.retention.ms=1", "segment.ms=500")
    with kafka.producer() as producer:

        def only_remote() -> bool:
            producer.send(topic, ["filler"])
            return all(batch.offset > end for batch in kafka.batches(topic))

        wait_for(only_remote, "the local segments to be deleted")


def test_a_topic_is_tiered_only_while_it_does_not_mirror(
    lab: Lab, kafka: Kafka, topic: str
) -> None:
    copy = start_tiered(lab)
    mirror = start_mirror(lab, kafka, copy, topic)
    copy.create_topic("ordinary")
    copy.write("ordinary", ["oldest"])
    move_to_remote_tier(copy, "ordinary")
    assert copy.read("ordinary")[0].value == "oldest"

    with pytest.raises(JavaError, match=r"PolicyViolation.*cannot use tiered storage"):
        copy.admin("set_topic_setting", topic=topic, key=ENABLE, value=" TRUE")
    with pytest.raises(AssertionError, match="cannot use tiered storage"):
        wire.replace_topic_configs(copy.address, topic, {ENABLE: "true"})
    assert copy.topic_settings(topic)[ENABLE] == "false"

    mirror.stop()
    move_to_remote_tier(copy, topic)
    assert "uses tiered storage here" in mirror.refusal("--start", "--topics", topic)
    # A new leader looks for the stop's reset, which is no longer on its disk.
    copy.stop(1)
    copy.start()
    copy.write(topic, ["own"])
    read = values(copy.read(topic))
    assert (read[:3], read[-1]) == (numbered("mirrored", 3), "own")

    configure(copy, topic, f"{ENABLE}=false", "remote.log.delete.on.disable=true")
    mirror.start(topic)
    kafka.write(topic, ["again"])
    wait_until_equal(lambda: copy.read(topic)[-1:], kafka.read(topic)[-1:])


@pytest.mark.long
def test_tiering_that_gets_past_the_controller_ends_the_copying(
    lab: Lab, kafka: Kafka, topic: str
) -> None:
    """The brokers' own call for a topic's settings stands in for a change that crosses a start."""
    copy = start_tiered(lab)
    mirror = start_mirror(lab, kafka, copy, topic)
    controller = SyncCaller(copy, copy.controller_address(1), "broker", "pw")
    assert controller.configure_topic(topic, {ENABLE: "true"}) == ""
    wait_for(lambda: f"{ENABLE}=true" in copy.topic_configs(topic), "the setting")

    with kafka.producer() as producer:

        def failed() -> bool:
            producer.send(topic, ["later"])
            return "uses tiered storage" in (mirror.status(topic)["errorMessage"] or "")

        wait_for(failed, "the partition to fail")
    assert len(copy.read(topic)) < len(kafka.read(topic))
    mirror.stop()
    copy.write(topic, ["own"])


@pytest.mark.long
def test_a_replica_built_from_the_remote_tier_has_no_mirrored_producer(
    lab: Lab, kafka: Kafka, topic: str
) -> None:
    copy = start_tiered(lab, size=2)
    mirror = start_mirror(lab, kafka, copy, topic)
    producers = CollidingProducers(lab, kafka, copy, topic, pairs=1)
    mirror.wait_until_identical(topic)
    mirror.stop()
    move_to_remote_tier(copy, topic)

    [old] = copy.partition(topic).replicas
    [new] = copy.nodes.keys() - {old}
    copy.admin("reassign", topic=topic, partition=0, replicas=[new])
    wait_until_equal(lambda: list(copy.partition(topic).replicas), [new])
    configure(copy, topic, "local.retention.ms=3600000")
    producers.check("on the new replica")
    assert copy.batches(topic)[0].offset > kafka.batches(topic)[-1].last_offset
    assert values(copy.read(topic))[:3] == numbered("mirrored", 3)
