"""How the plug-in holds Kafka's retention and cleaner back, on each replica.

The source never cleans, so whatever a copy lacks is the work of the copy's own brokers.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pytest

from harness.clients import Producer, Settings, values
from harness.java import NEWEST
from harness.kafka import Kafka
from harness.lab import Lab
from harness.log_files import read_log, segments
from harness.mirror import Mirror
from harness.waiting import wait_for, wait_until_equal

HURRIED = {"log.initial.task.delay.ms": "0", "log.retention.check.interval.ms": "200"}
# A batch that is stamped later than the last begins a segment.
BY_TIME = {"segment.ms": "1", "retention.ms": "1"}
BY_SIZE = {"segment.ms": "1", "retention.bytes": "0"}
COMPACTED = {"segment.ms": "1", "cleanup.policy": "compact", "min.cleanable.dirty.ratio": "0"}


@pytest.fixture(scope="module")
def source(shared_lab: Lab) -> Iterator[Kafka]:
    settings = {"log.cleaner.enable": "false", "log.initial.task.delay.ms": "86400000"}
    kafka = shared_lab.kafka(name="never-cleans", settings=settings)
    yield kafka
    kafka.kill()


@pytest.fixture(scope="module")
def two_brokers(shared_lab: Lab) -> Iterator[Kafka]:
    settings = {**HURRIED, "default.replication.factor": "2"}
    kafka = shared_lab.kafka(name="hurried", size=2, settings=settings, plugin=True)
    yield kafka
    kafka.kill()


@pytest.fixture
def pair(two_brokers: Kafka) -> Kafka:
    """A test may stop broker 2."""
    two_brokers.start()
    return two_brokers


def running(kafka: Kafka) -> list[int]:
    return [id for id, node in kafka.nodes.items() if node.server.running]


def names_in(data: bytes) -> list[str]:
    return [name.decode() for name in re.findall(rb"<<(\w+)>>", data)]


def folder(kafka: Kafka, id: int, topic: str) -> Path:
    return kafka.nodes[id].data / f"{topic}-0"


def stored(kafka: Kafka, topic: str) -> dict[int, list[str]]:
    """The records on the disk of each replica that is up."""
    replicas = set(kafka.partition(topic).replicas) & set(running(kafka))
    logs = {id: read_log(folder(kafka, id, topic)) for id in replicas}
    return {id: names_in(b"".join(batch.data for batch in log)) for id, log in logs.items()}


def wait_until_stored(kafka: Kafka, topic: str, names: str) -> None:
    wait_until_equal(lambda: {" ".join(held) for held in stored(kafka, topic).values()}, {names})


def send(producer: Producer, topic: str, name: str) -> None:
    """A record's key is the first letter of its name."""
    producer.send_keyed(topic, [(name[0], f"<<{name}>>")])


def write(kafka: Kafka, topic: str, names: str, copy: Kafka | None = None) -> None:
    """One record at a time, so that each has a segment to itself in the copy too."""
    for name in names.split():
        with kafka.producer() as producer:
            send(producer, topic, name)
        if copy:
            wait_until_copied(copy, topic, name)


def wait_until_copied(copy: Kafka, topic: str, name: str) -> None:
    wait_for(lambda: all(name in held for held in stored(copy, topic).values()), f"{name}'s copy")


def start_mirror(source: Kafka, copy: Kafka, topic: str, configs: Settings) -> Mirror:
    source.create_topic(topic, configs=configs)
    mirror = Mirror(topic, source, copy)
    # Otherwise the cleaner would wait for minutes in a topic with transactions.
    mirror.create({"mirror.failover.rollback.max.ms": "0"})
    mirror.start(topic)
    wait_for(lambda: topic in copy.metadata().topics, "the topic")
    wait_for(lambda: len(copy.topic_configs(topic)) >= len(configs), "the topic's settings")
    mirror.wait_for_state("MIRRORING", topic)
    return mirror


def outlast_retention(kafka: Kafka, topic: str) -> None:
    """Until each broker that is up has twice applied retention to an ordinary topic."""
    ordinary = f"{topic}-expiring"
    kafka.create_topic(ordinary, assignment=[running(kafka)], configs=BY_TIME)
    for name in ("first", "second"):
        write(kafka, ordinary, name)
        wait_until_stored(kafka, ordinary, "")


def outlast_cleaner(kafka: Kafka, topic: str) -> None:
    """Until each broker that is up has twice compacted an ordinary topic."""
    ordinary = f"{topic}-compacted"
    kafka.create_topic(ordinary, assignment=[running(kafka)], configs=COMPACTED)
    for names, left in [("k1 k2 k3", "k2 k3"), ("k4", "k3 k4")]:
        write(kafka, ordinary, names)
        wait_until_stored(kafka, ordinary, left)


def reassign(kafka: Kafka, topic: str, replicas: Sequence[int]) -> None:
    kafka.admin("reassign", topic=topic, partition=0, replicas=replicas)
    wait_until_equal(lambda: list(kafka.partition(topic).replicas), replicas)
    kafka.wait_until_in_sync(topic)


def restart(kafka: Kafka, id: int, topic: str) -> None:
    kafka.stop(id)
    kafka.start(id)
    kafka.wait_until_in_sync(topic)


def test_retention_spares_every_replica_until_the_stop(
    source: Kafka, pair: Kafka, topic: str
) -> None:
    kinds = {
        f"{topic}-time": BY_TIME,
        f"{topic}-size": BY_SIZE,
        # The cleaner's threads apply this one's retention.
        f"{topic}-both": {**BY_TIME, "cleanup.policy": "compact,delete"},
    }
    mirrors = {name: start_mirror(source, pair, name, configs) for name, configs in kinds.items()}
    for name in kinds:
        write(source, name, "a b c", pair)
    mirrors[f"{topic}-time"].run("--pause")
    restart(pair, 2, f"{topic}-size")
    outlast_retention(pair, topic)
    outlast_cleaner(pair, topic)
    for name in kinds:
        assert stored(pair, name) == {1: ["a", "b", "c"], 2: ["a", "b", "c"]}, name

    mirrors[f"{topic}-time"].run("--resume")
    for name in kinds:
        source.admin("delete_records", topic=name, partition=0, before=2)
    for name, mirror in mirrors.items():
        wait_until_stored(pair, name, "c")
        assert pair.read(name) == source.read(name)
        mirror.stop()
        wait_until_stored(pair, name, "")


@pytest.mark.parametrize(("version", "cleaner"), [("4.3.2", True), (NEWEST, False)])
def test_holds_on_each_release_and_without_a_cleaner(
    source: Kafka, lab: Lab, topic: str, version: str, cleaner: bool
) -> None:
    settings = {**HURRIED, "log.cleaner.enable": str(cleaner).lower()}
    node = lab.kafka(version, settings=settings, plugin=True)
    mirror = start_mirror(source, node, topic, BY_TIME)
    write(source, topic, "a b", node)
    outlast_retention(node, topic)
    assert node.read(topic) == source.read(topic)
    mirror.stop()
    wait_until_stored(node, topic, "")
    if cleaner:
        outlast_cleaner(node, topic)
    assert ("kafka-log-cleaner-thread" in node.output()) == cleaner


def test_a_retention_of_the_operators_own_applies_on_every_replica(
    source: Kafka, pair: Kafka, topic: str
) -> None:
    mirror = start_mirror(source, pair, topic, {"segment.ms": "1"})
    write(source, topic, "a b", pair)
    excluded = mirror.config_file({"topic.properties.exclude": "retention.ms"})
    mirror.run("--alter", "--mirror-config", excluded)
    pair.tool("kafka-configs", "--alter", "--topic", topic, "--add-config", "retention.ms=1")
    wait_until_stored(pair, topic, "")


def test_compacts_only_by_what_every_replica_holds(source: Kafka, pair: Kafka, topic: str) -> None:
    mirror = start_mirror(source, pair, topic, COMPACTED)
    reassign(pair, topic, [1, 2])
    write(source, topic, "k1 k2", pair)
    with source.producer({"transactional.id": topic, "transaction.timeout.ms": "900000"}) as late:
        late.begin()
        send(late, topic, "undecided")
        wait_until_copied(pair, topic, "undecided")
        write(source, topic, "a", pair)
        wait_until_stored(pair, topic, "k2 undecided a")
        pair.stop(2)
        late.abort()
    write(source, topic, "k3 b", pair)
    outlast_cleaner(pair, topic)
    assert stored(pair, topic) == {1: ["k2", "undecided", "a", "k3", "b"]}

    pair.start(2)
    pair.wait_until_in_sync(topic)
    write(source, topic, "c", pair)
    wait_until_stored(pair, topic, "a k3 b c")
    mirror.stop()
    write(pair, topic, "k4 d")
    wait_until_stored(pair, topic, "a b c k4 d")


@pytest.mark.long
def test_a_replica_that_was_built_from_a_compacted_one_is_copied_again(
    source: Kafka, pair: Kafka, topic: str
) -> None:
    mirror = start_mirror(source, pair, topic, COMPACTED)
    write(source, topic, "a b k1 c", pair)
    mirror.stop()
    reassign(pair, topic, [1])
    write(pair, topic, "k2 d")
    wait_until_stored(pair, topic, "a b c k2 d")
    # No cleaner touches the topic from here on, and the replica that did is replaced.
    never = "min.cleanable.dirty.ratio=1"
    pair.tool("kafka-configs", "--alter", "--topic", topic, "--add-config", never)
    reassign(pair, topic, [2])
    wait_for(lambda: not folder(pair, 1, topic).exists(), "the old replica to go")
    restart(pair, 2, topic)
    reassign(pair, topic, [2, 1])

    mirror.start(topic)
    wait_until_stored(pair, topic, "a b k1 c")
    # The four records, and the batch that the stop wrote after them.
    assert mirror.wait_for_state("MIRRORING", topic)["setAsideRange"] == {"from": 0, "to": 5}
    tails = sorted(pair.nodes[2].data.glob("*.kmirror-tail-*.log"))
    assert {name for file in tails for name in names_in(file.read_bytes())} >= {"a", "c", "k2", "d"}

    # What the old copy lacked does not count against the new.
    mirror.stop()
    first = segments(folder(pair, 2, topic))[0]
    write(pair, topic, "e")
    mirror.start(topic)
    wait_until_stored(pair, topic, "a b k1 c")
    assert mirror.wait_for_state("MIRRORING", topic)["setAsideRange"] is None
    assert first.exists()


def test_every_replica_gets_back_what_it_deleted_while_stopped(
    source: Kafka, pair: Kafka, topic: str
) -> None:
    mirror = start_mirror(source, pair, topic, {"segment.ms": "1"})
    write(source, topic, "a b c", pair)
    mirror.stop()
    pair.admin("delete_records", topic=topic, partition=0, before=2)
    wait_until_stored(pair, topic, "c")

    mirror.start(topic)
    wait_until_stored(pair, topic, "a b c")
    mirror.wait_until_identical(topic)
    pair.wait_until_in_sync(topic)
    pair.move_leader(topic)
    wait_until_equal(lambda: values(pair.read(topic)), ["<<a>>", "<<b>>", "<<c>>"])


def test_an_inherited_setting_is_copied_only_where_the_default_differs(
    source: Kafka, pair: Kafka, topic: str
) -> None:
    mirror = start_mirror(source, pair, topic, {"segment.ms": "1"})
    assert pair.topic_configs(topic) == {"segment.ms=1"}

    defaults = ["--alter", "--entity-type", "brokers", "--entity-default"]
    pair.tool("kafka-configs", *defaults, "--add-config", "log.cleaner.min.cleanable.ratio=0.9")
    wait_until_equal(
        lambda: pair.topic_configs(topic), {"segment.ms=1", "min.cleanable.dirty.ratio=0.5"}
    )
    pair.tool("kafka-configs", *defaults, "--delete-config", "log.cleaner.min.cleanable.ratio")
    mirror.stop()
