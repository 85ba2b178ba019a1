"""A cluster gives no producer an id that a mirrored batch carries."""

import pytest

from harness import wire
from harness.clients import numbered, values
from harness.kafka import REPLICATED, Kafka
from harness.lab import Lab
from harness.log_files import Batch
from harness.mirror import Mirror
from harness.waiting import eventually

LARGEST_ID = 2**63 - 1


def next_id(cluster: Kafka, topic: str) -> int:
    """A new producer writes one record."""
    cluster.write(topic, ["who am I"])
    return cluster.batches(topic)[-1].producer_id


def test_new_producers_lose_nothing_once_the_plugin_is_gone(
    kafka: Kafka, lab: Lab, topic: str
) -> None:
    timeout = {"broker.session.timeout.ms": REPLICATED["broker.session.timeout.ms"]}
    node = lab.kafka(name="node", settings=timeout, plugin=True)
    node.create_topic("own")
    before = next_id(node, "own")
    kafka.create_topic(topic)
    mirror = lab.mirror(kafka, node, topic)
    during = next_id(node, "own")
    # What the broker would give next: from the block that it holds, and after a restart.
    ids = [first + step for first in (before, during) for step in (1, 2, 3, 1000, 1001, 1002)]
    ids += [during + 2**50, LARGEST_ID]
    for id in ids:
        wire.produce(kafka.address, topic, 0, Batch.of(numbered("mirrored", 5), id, 0))
    mirror.wait_until_identical(topic)
    assert next_id(node, "own") == during + 1, "clusters that mirror each other would run out"

    mirror.stop()
    assert max(ids[:-1]) < next_id(node, "own") < LARGEST_ID // 2
    mirror.run("--delete")
    node.use_plugin(False)
    node.kill()
    data = node.nodes[1].data
    for file in [data / "recovery-point-offset-checkpoint", *data.glob(f"{topic}-0/*.snapshot")]:
        file.unlink()
    node.start()

    def is_remembered() -> None:
        again = Batch.of(numbered("dropped", 5), ids[0], 0)
        assert wire.try_produce(node.address, topic, 0, again) == (0, 0)

    eventually(is_remembered)
    own = [numbered(name, 5) for name in numbered("own", 3)]
    for records in own:
        node.write(topic, records)
    assert values(node.read(topic))[5 * len(ids) :] == [value for each in own for value in each]


@pytest.mark.long
def test_ids_stay_apart_through_failovers_and_failbacks(lab: Lab, topic: str) -> None:
    active = lab.kafka("4.3.2", name="a", plugin=True)
    standby = lab.kafka(name="b", plugin=True)
    active.create_topic(topic)
    ids = [next_id(active, topic)]
    mirrors: dict[Kafka, Mirror] = {}
    for _ in range(4):
        if standby in mirrors:
            mirrors[standby].start(topic)
        else:
            mirrors[standby] = lab.mirror(active, standby, topic)
        mirrors[standby].wait_until_identical(topic)
        mirrors[standby].stop()
        active, standby = standby, active
        ids.append(next_id(active, topic))

    assert ids == sorted(set(ids))
    assert ids[-1] < 2**47, "each stop takes a small part of the range"
    assert values(active.read(topic)) == ["who am I"] * len(ids)
