"""Kafka with the plug-in while its nodes die."""

import random
import re
from collections import Counter

import pytest

from harness import wire
from harness.clients import numbered, values
from harness.collision import CollidingProducers
from harness.kafka import Kafka
from harness.lab import Lab
from harness.log_files import Batch
from harness.plugin.hosts import Host
from harness.traffic import StrayWriter, Traffic
from harness.waiting import eventually, wait_for, wait_until_equal

PARTITIONS = 6


class Chaos:
    """Faults that each leave the cluster whole again, though its replicas may be behind."""

    def __init__(self, kafka: Kafka, topic: str, seed: int) -> None:
        self._kafka = kafka
        self._topic = topic
        self._random = random.Random(seed)

    def kill_a_leader(self) -> None:
        state = self._kafka.partition(self._topic, self._random.randrange(PARTITIONS))
        self._kill_and_start(state.leader if state.leader >= 0 else state.replicas[0])

    def kill_the_controller(self) -> None:
        self._kill_and_start(self._kafka.active_controller())

    def kill_all(self) -> None:
        self._kill_and_start(*self._kafka.all_nodes)

    def move_leaders(self) -> None:
        self._kafka.wait_until_in_sync(self._topic)
        for partition in self._random.choices(range(PARTITIONS), k=4):
            self._kafka.move_leader(self._topic, partition)

    def _kill_and_start(self, *ids: int) -> None:
        self._kafka.kill(*ids)
        self._kafka.start()


def check_mirrors_through(
    lab: Lab, source: Kafka, destination: Kafka, topic: str, seed: int, faults: Counter[str]
) -> None:
    source.create_topic(topic, PARTITIONS)
    traffic = Traffic.start(lab, source, topic, era="chaos")
    mirror = lab.mirror(source, destination, topic)
    mirror.wait_for_state("MIRRORING", topic)
    chaos = Chaos(destination, topic, seed)
    plan = list(faults.elements())
    random.Random(seed).shuffle(plan)

    def copied() -> int:
        return sum(max(row["destinationOffset"], 0) for row in mirror.describe())

    with StrayWriter(destination, topic, seed) as stray:
        for fault in plan:
            before = copied()
            getattr(chaos, fault)()
            wait_for(lambda: copied() > before, f"the copy to go on after {fault}")  # noqa: B023
        traffic.finish()
        mirror.wait_until_identical(topic)

    print(f"Faults: {', '.join(plan)}. Writes by error code: {dict(stray.answers)}")
    assert stray.answers[0] == 0
    assert stray.answers[wire.POLICY_VIOLATION] > 0
    for partition in range(PARTITIONS):
        assert len(destination.replica_batches(topic, partition)) == 3
        assert destination.read(topic, partition) == source.read(topic, partition)
    assert [row["cutRange"] for row in mirror.describe()] == [None] * PARTITIONS


@pytest.mark.long
def test_chaos_among_combined_nodes(
    combined: Host, kafka: Kafka, lab: Lab, topic: str, seed: int
) -> None:
    faults = Counter(kill_a_leader=2, kill_the_controller=2, kill_all=1, move_leaders=4)
    check_mirrors_through(lab, kafka, combined.kafka, topic, seed, faults)


def test_chaos_with_a_dedicated_controller(
    dedicated: Host, kafka: Kafka, lab: Lab, topic: str, seed: int
) -> None:
    faults = Counter(kill_a_leader=1, kill_the_controller=2, move_leaders=2)
    check_mirrors_through(lab, kafka, dedicated.kafka, topic, seed, faults)


def test_recovery_from_an_unclean_election_waits_for_a_replica(
    dedicated: Host, combined: Host, lab: Lab, topic: str
) -> None:
    source, destination = dedicated.kafka, combined.kafka
    configs = {"unclean.leader.election.enable": "true", "min.insync.replicas": "1"}
    source.create_topic(topic, assignment=[[2, 3]], configs=configs)
    source.write(topic, numbered("kept", 10))
    follow = {"mirror.unclean.leader.election.enable": "true"}
    mirror = lab.mirror(source, destination, topic, follow)
    source.wait_until_in_sync(topic)
    source.stop(3)
    source.write(topic, numbered("lost", 10))
    mirror.wait_until_identical(topic)
    kept, lost = destination.agreed_batches(topic)
    state = destination.partition(topic)
    sleeper = max(set(state.replicas) - {state.leader})
    destination.kill(sleeper)

    source.stop(2)
    source.start(3)
    wait_until_equal(lambda: source.partition(topic).leader, 3)
    assert source.write(topic, numbered("new", 30))[0] == 10

    def waits() -> None:
        status = mirror.status(topic)
        assert status["state"] == "ULE_RECOVERY", status
        assert f"replica {sleeper}" in (status["waitingFor"] or ""), status
        logs = destination.replica_batches(topic)
        assert logs == {id: [kept, lost] for id in (1, 2, 3)}

    eventually(waits)
    # The in-sync replicas alone would now be enough for Kafka. They must not be for the mirror.
    wait_for(lambda: sleeper not in destination.partition(topic).in_sync, "the ISR to shrink")
    assert f"replica {sleeper}" in mirror.run("--describe")
    destination.move_leader(topic, to=6 - sleeper - state.leader)
    eventually(waits)

    destination.start(sleeper)
    mirror.wait_until_identical(topic)
    assert values(destination.read(topic)) == numbered("kept", 10) + numbered("new", 30)
    assert destination.has_preserved(topic, [lost])


@pytest.mark.long
def test_a_stop_needs_one_replica_and_colliding_producers_lose_nothing(
    dedicated: Host, lab: Lab, topic: str
) -> None:
    source, destination = lab.kafka(name="source"), dedicated.kafka
    source.create_topic(topic, configs={"min.insync.replicas": "2"})
    # First, so that the destination's ids are none that the source gives out itself.
    mirror = lab.mirror(source, destination, topic)
    mirror.wait_for_state("MIRRORING", topic)
    producers = CollidingProducers(lab, source, destination, topic, pairs=3)
    source.commit_offsets(topic, {topic: 3})
    with source.producer({"transactional.id": "unfinished"}) as producer:
        producer.begin()
        producer.send(topic, ["never committed"])
    mirror.wait_until_identical(topic)
    mirror.wait_for_groups(topic, [topic])
    copy = destination.batches(topic)
    state = destination.partition(topic)
    survivor = max(set(state.replicas) - {state.leader})

    source.kill()
    destination.kill(*(set(state.replicas) - {survivor}))
    mirror.stop()

    assert destination.partition(topic).in_sync == [survivor]
    *mirrored, abort, reset = destination.batches(topic)
    assert mirrored == copy
    assert (abort.control_type, reset.control_type) == ("ABORT", "MIRROR_PID_RESET")
    alone = wire.produce(destination.address, topic, 0, Batch.of(["alone"]), acks=1)
    assert alone == reset.offset + 1

    destination.start()
    destination.wait_until_in_sync(topic)
    assert destination.partition(topic).leader == survivor
    producers.check("on the same leader")
    destination.move_leader(topic)
    producers.check("on another leader")
    destination.kill()
    destination.start()
    producers.check("after a crash of all")
    assert destination.agreed_batches(topic)[: len(copy)] == copy
    assert destination.committed_offsets(topic, [topic]) == {topic: 3}


def test_a_reset_holds_through_a_truncation_within_its_segment(
    dedicated: Host, kafka: Kafka, lab: Lab, topic: str
) -> None:
    destination, colliding = dedicated.kafka, Batch.of(["again"], 7, 0)
    kafka.create_topic(topic)
    wire.produce(kafka.address, topic, 0, colliding)
    mirror = lab.mirror(kafka, destination, topic)
    mirror.wait_until_identical(topic)
    state = destination.partition(topic)
    node, followers = destination.nodes[state.leader], set(state.replicas) - {state.leader}

    mirror.stop()
    assert wire.produce(node.address, topic, 0, Batch.of(["kept"])) == 2
    destination.kill(*followers)
    assert wire.produce(node.address, topic, 0, Batch.of(["lost"]), acks=1) == 3
    # From then on, only the truncation makes Kafka read the mirrored producer's batch again.
    recovery_points = node.data / "recovery-point-offset-checkpoint"
    wait_for(
        lambda: re.search(rf"(?m)^{topic} 0 [2-4]$", recovery_points.read_text()),
        "the recovery point to pass the reset",
    )
    unclean = ["--add-config", "unclean.leader.election.enable=true"]
    destination.tool("kafka-configs", "--alter", "--topic", topic, *unclean)
    destination.kill(state.leader)
    destination.start(*followers)
    wait_for(lambda: destination.partition(topic).leader in followers, "another leader")
    destination.start(state.leader)
    destination.wait_until_in_sync(topic)
    destination.move_leader(topic, to=state.leader)

    assert wire.produce(node.address, topic, 0, colliding) == 3
    assert values(destination.read(topic)) == ["again", "kept", "again"]
