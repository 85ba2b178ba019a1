"""A start that leaves older records out, with --from."""

import json
from datetime import UTC, datetime
from typing import Any

import pytest

from harness.clients import Producer, numbered, values
from harness.kafka import Kafka
from harness.lab import Lab
from harness.mirror import Mirror
from harness.plugin.pair import COMPACT, Pair
from harness.reads import Partition, Survey, wait_for_markers, wait_until_caught_up
from harness.waiting import moment_ms, wait_until_equal

DRAIN = ("--stop", "--drain", "--quiet-period", "1s")


@pytest.fixture(params=["oldest", "kafka"], ids=["oldest", "newest"])
def source(request: pytest.FixtureRequest) -> Kafka:
    kafka: Kafka = request.getfixturevalue(request.param)
    return kafka


def new_mirror(lab: Lab, source: Kafka) -> Mirror:
    mirror = Mirror("recent", source, lab.broker())
    mirror.create({"acls.include": ""})
    return mirror


def begin_transaction(lab: Lab, source: Kafka, name: str) -> Producer:
    settings = {"transactional.id": name, "transaction.timeout.ms": "900000"}
    producer = lab.enter_context(source.producer(settings))
    producer.begin()
    return producer


def report_of(mirror: Mirror, action: str, *arguments: str) -> dict[str, Any]:
    return dict(json.loads(mirror.run(action, *arguments, "--json")))


def assert_copied_from(mirror: Mirror, topic: str, offset: int, partition: int = 0) -> None:
    """The copy has the source's records from that offset on, and knows why it has no others."""
    partitions = [Partition(topic, each) for each in mirror.source.metadata().topics[topic]]
    wait_for_markers(Survey(mirror.source, partitions))
    wait_until_caught_up(mirror, partitions)
    wanted = [r for r in mirror.source.read(topic, partition) if r.offset >= offset]
    wait_until_equal(lambda: mirror.destination.read(topic, partition), wanted)
    status = mirror.status(topic, partition)
    assert (status["leftOutBelow"], status["lostRanges"]) == (offset, [])
    rows = report_of(mirror, "--verify", "--topics", topic)["partitions"]
    [row] = [row for row in rows if row["partition"] == partition]
    assert (row["result"], row["leftOutRange"]) == ("same", {"from": 0, "to": offset})


def assert_drains(mirror: Mirror) -> None:
    report = report_of(mirror, *DRAIN)
    assert {topic["drained"] for topic in report["topics"]} == {True}


def test_from_latest_keeps_open_transactions_and_compacted_topics(
    lab: Lab, source: Kafka, topic: str
) -> None:
    events, table = f"{topic}-events", f"{topic}-table"
    source.create_topic(events)
    source.create_topic(table, configs=COMPACT)
    with source.producer() as producer:
        producer.send_keyed(table, [("key", "current")])
        producer.send(events, numbered("old", 3))
    transaction = begin_transaction(lab, source, topic)
    [first] = transaction.send(events, ["open-0"])
    source.write(events, ["behind"])
    mirror = new_mirror(lab, source)

    started = report_of(mirror, "--start", "--topics", f"{topic}-.*", "--from", "latest")

    transaction.send(events, ["open-1"])
    transaction.commit()
    source.write(events, ["new"])
    assert_copied_from(mirror, events, first)
    assert values(mirror.destination.read(events)) == ["open-0", "behind", "open-1", "new"]
    assert f"topic '{table}' is compacted, so it is copied whole" in started["warnings"]
    wait_until_equal(lambda: values(mirror.destination.read(table)), ["current"])
    assert mirror.status(table)["leftOutBelow"] == -1
    assert_drains(mirror)


def test_from_a_time_goes_back_to_where_no_transaction_is_open(
    lab: Lab, source: Kafka, topic: str
) -> None:
    across, plain, idle = range(3)
    source.create_topic(topic, 3)
    for partition in across, plain, idle:
        source.write(topic, numbered("old", 3), partition)
    transaction = begin_transaction(lab, source, topic)
    [first] = transaction.send(topic, ["across-0"], across)
    source.write(topic, ["between"], across)
    moment = datetime.fromtimestamp(moment_ms() / 1000, UTC).isoformat(timespec="milliseconds")
    transaction.send(topic, ["across-1"], across)
    transaction.commit()
    source.write(topic, ["new"], plain)
    wait_for_markers(Survey(source, [Partition(topic, across)]))
    mirror = new_mirror(lab, source)

    mirror.run("--start", "--topics", topic, "--from", moment)

    for partition, offset in {across: first, plain: 3, idle: 3}.items():
        assert_copied_from(mirror, topic, offset, partition)
    assert values(mirror.destination.read(topic, across)) == ["across-0", "between", "across-1"]
    assert_drains(mirror)
    assert mirror.destination.write(topic, ["at the source's offset"], idle)[0] >= 3


def test_a_failback_keeps_what_the_copy_never_had(pair: Pair, topic: str) -> None:
    a, b, old = pair.a, pair.b, numbered("old", 3)
    busy, idle = partitions = [Partition(topic, 0), Partition(topic, 1)]
    a.create_topic(topic, 2)
    for each in partitions:
        a.write(topic, old, each.partition)
    there = pair.create_mirror(a, b)
    there.run("--start", "--topics", topic, "--from", "latest")
    a.write(topic, ["copied"], busy.partition)
    assert_drains(there)
    assert Survey(b, partitions).starts() == {busy: 3, idle: 3}
    b.write(topic, ["on b"], busy.partition)

    back = pair.create_mirror(b, a)
    started = report_of(back, "--start", "--topics", topic)
    assert_drains(back)

    held = Survey(a, partitions).read()
    assert values(held[busy]) == [*old, "copied", "on b"]
    assert values(held[idle]) == old
    removed = [(each["cutRange"], each["setAsideRange"]) for each in started["partitions"]]
    assert removed == [(None, None), (None, None)]
    assert report_of(back, "--salvage", "--topics", topic)["tails"] == []
