"""The oldest release that the plug-in runs on, from the first copy to a second start."""

import json

import pytest

from harness import wire
from harness.clients import numbered
from harness.collision import CollidingProducers
from harness.java import PLUGIN_RELEASES
from harness.kafka import Kafka, Quorum
from harness.lab import Lab
from harness.log_files import Batch
from harness.quotas import PRODUCE, Quota, set_quotas, wait_for_quotas
from harness.waiting import wait_for, wait_until_equal


@pytest.mark.long
@pytest.mark.parametrize("dedicated", [False, True], ids=["combined", "dedicated"])
def test_mirrors_fails_over_and_truncates(
    lab: Lab, kafka: Kafka, topic: str, dedicated: bool
) -> None:
    twice = {"default.replication.factor": "2", "offsets.topic.replication.factor": "2"}
    quorum = Quorum(1, dedicated)
    copy = lab.kafka(
        PLUGIN_RELEASES[0], name="b", size=2, settings=twice, quorum=quorum, plugin=True
    )
    kafka.create_topic(topic, configs={"max.message.bytes": "54321"})
    kafka.write(topic, numbered("first", 5))
    kafka.commit_offsets(topic, {topic: 3})
    quotas = {Quota(PRODUCE, user=topic): 1000}
    set_quotas(kafka, quotas)
    lab.callback(set_quotas, kafka, dict.fromkeys(quotas))
    only_its_own = {"acls.include": "", "groups.include": topic, "quotas.include": topic}
    mirror = lab.mirror(kafka, copy, topic, only_its_own)
    wait_for_quotas(copy, quotas)
    producers = CollidingProducers(lab, kafka, copy, topic, pairs=2)
    mirror.wait_until_identical(topic)
    mirror.wait_for_groups(topic, [topic])
    wait_for(lambda: "max.message.bytes=54321" in copy.topic_configs(topic), "the topic's config")
    assert len(copy.partition(topic).replicas) == 2
    error, _ = wire.try_produce(copy.leader_address(topic), topic, 0, Batch.of(["stray"]))
    assert error == wire.POLICY_VIOLATION

    mirror.stop()
    producers.check("on the leader")
    copy.move_leader(topic)
    producers.check("on the follower")
    [last] = copy.write(topic, ["last"])
    copy.commit_offsets(topic, {"ahead": last + 1})

    end = kafka.batches(topic)[-1].last_offset + 1
    assert (
        json.loads(mirror.run("--start", "--topics", topic, "--dry-run", "--json"))["freeBytes"] > 0
    )
    mirror.start(topic)
    wait_until_equal(lambda: copy.committed_offsets(topic, ["ahead"]), {"ahead": end})
    kafka.write(topic, numbered("second", 5))
    mirror.wait_until_identical(topic)
    wait_until_equal(lambda: copy.read(topic), kafka.read(topic))
    assert json.loads(mirror.run("--salvage", "--export", "-").splitlines()[-1])["value"] == "last"
