"""Stopping a mirror, and mirroring back."""

import secrets

import pytest

from harness import wire
from harness.clients import kcat_read, numbered, values
from harness.java import JavaError
from harness.kafka import Kafka
from harness.lab import Lab
from harness.workload import Workload, check_with_dump_log


def test_one_stop_without_the_source_leaves_the_committed_records(lab: Lab) -> None:
    source, broker = lab.kafka(), lab.broker()
    workload = Workload(lab, source, "live")
    mirror = lab.mirror(source, broker, ".*")
    mirror.wait_until_identical(*workload.topics)
    partitions = [(t, p) for t in workload.topics for p in source.metadata().topics[t]]
    expected = {partition: source.read(*partition) for partition in partitions}
    # On the source, the open transaction hides the committed one behind it.
    with source.consumer({"isolation.level": "read_uncommitted"}) as consumer:
        consumer.assign(workload.transactions)
        committed = [r for r in consumer.read_to_end() if r.value in workload.committed]
    assert values(committed) == workload.committed
    expected[workload.transactions, 0] = committed

    source.kill()
    mirror.stop()

    assert [row["state"] for row in mirror.describe()] == ["STOPPED"] * len(partitions)
    ending = [batch.control_type for batch in broker.batches(workload.transactions)[-2:]]
    assert ending == ["ABORT", "MIRROR_PID_RESET"]
    for (topic, partition), records in expected.items():
        assert broker.read(topic, partition) == records
        assert kcat_read(broker.address, "-C", "-t", topic, "-p", str(partition)) == records
        end = broker.batches(topic, partition)[-1].last_offset + 1
        with broker.producer() as producer:
            assert producer.send_keyed(topic, [("key", "new")], partition) == [end]
        assert values(broker.read(topic, partition)) == [*values(records), "new"]
        check_with_dump_log(broker, topic, partition)


def test_refuses_writes_until_stopped(lab: Lab, kafka: Kafka, topic: str) -> None:
    kafka.create_topic(topic)
    kafka.write(topic, ["mirrored"])
    broker = lab.broker()
    mirror = lab.mirror(kafka, broker, topic)
    mirror.wait_until_identical(topic)

    with pytest.raises(JavaError, match=r"(?i)read.only|mirror"):
        broker.write(topic, ["refused"])
    mirror.stop()
    broker.write(topic, ["accepted"])

    assert values(broker.read(topic)) == ["mirrored", "accepted"]


@pytest.mark.parametrize("restart", [False, True], ids=["at once", "after a crash"])
def test_stores_a_reused_producer_id_but_not_a_retry(
    lab: Lab, kafka: Kafka, topic: str, restart: bool
) -> None:
    kafka.create_topic(topic)
    kafka.write(topic, ["one", "two"])
    broker = lab.broker()
    mirror = lab.mirror(kafka, broker, topic)
    mirror.wait_until_identical(topic)
    [batch] = broker.batches(topic)
    assert batch.producer_id >= 0
    mirror.stop()
    if restart:
        broker.kill()
        broker.start()
        mirror.stop()  # Returns once the partition is writable.

    # Offset 2 is the MIRROR_PID_RESET.
    assert wire.produce(broker.address, topic, 0, batch) == 3
    assert wire.produce(broker.address, topic, 0, batch) == 3
    assert [record.offset for record in broker.read(topic)] == [0, 1, 3, 4]


def test_failback_fetches_only_the_difference(lab: Lab, topic: str) -> None:
    a, b = lab.broker("a"), lab.broker("b")
    a.create_topic(topic)
    a.write(topic, [secrets.token_hex(500) for _ in range(8000)])
    shared = a.batches(topic)
    outage = lab.link(a)
    forward = lab.mirror(a, b, ".*", through=outage)
    forward.wait_until_identical(topic)
    outage.hold_after(0)
    a.write(topic, numbered("stranded", 100))
    stranded = a.batches(topic)[len(shared) :]
    a.kill()
    forward.stop()
    b.write(topic, [secrets.token_hex(500) for _ in range(400)])

    a.start()
    link = lab.link(b)
    back = lab.mirror(b, a, ".*", through=link)
    back.wait_until_identical(topic)

    fetched = link.bytes_received
    difference = sum(len(batch.data) for batch in b.batches(topic)[len(shared) :])
    whole = sum(len(batch.data) for batch in b.batches(topic))
    print(f"Fetched {fetched} bytes for a difference of {difference}, in a log of {whole}")
    # The rest is metadata, and the batches that boundary checks compare.
    assert difference <= fetched < difference + 200_000 < whole / 10
    assert a.has_preserved(topic, stranded)

    back.stop()
    a.write(topic, ["home again"])
    assert values(a.read(topic)) == [*values(b.read(topic)), "home again"]


def test_a_second_start_cuts_what_was_written_since_the_stop(
    lab: Lab, kafka: Kafka, topic: str
) -> None:
    kafka.create_topic(topic)
    kafka.write(topic, numbered("shared", 10))
    broker = lab.broker()
    mirror = lab.mirror(kafka, broker, topic)
    mirror.wait_until_identical(topic)
    mirror.stop()
    broker.write(topic, numbered("drill", 10))
    drill = broker.batches(topic)[1:]
    kafka.write(topic, numbered("production", 30))

    mirror.start(topic)

    mirror.wait_until_identical(topic)
    assert broker.has_preserved(topic, drill)


def test_a_search_keeps_what_stock_kafka_holds_too(lab: Lab, kafka: Kafka, topic: str) -> None:
    kafka.create_topic(topic)
    kafka.write(topic, [secrets.token_hex(500) for _ in range(4000)])
    broker = lab.broker()
    mirror = lab.mirror(kafka, broker, topic)
    mirror.wait_until_identical(topic)
    shared = broker.batches(topic)
    mirror.stop()
    mirror.run("--delete")
    broker.write(topic, numbered("drill", 10))
    kafka.write(topic, numbered("production", 30))

    mirror.create({"mirror.alignment": "search"})
    mirror.start(topic)
    mirror.wait_until_identical(topic)
    assert mirror.status(topic)["cutRange"]["from"] == shared[-1].last_offset + 1
