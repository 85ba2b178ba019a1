"""The copy is the source's log, byte for byte."""

import pytest

from harness import wire
from harness.clients import kcat_read, kcat_write, numbered, values
from harness.java import OLDEST
from harness.kafka import Kafka
from harness.lab import Lab
from harness.waiting import wait_for, wait_until_equal
from harness.workload import Workload, check_with_dump_log


def test_copies_three_brokers_while_one_restarts(lab: Lab, cluster: Kafka, topic: str) -> None:
    workload = Workload(lab, cluster, topic)
    mirror = lab.mirror(cluster, lab.broker(), workload.pattern)
    mirror.wait_until_identical(workload.codecs)
    assert 3 in [state.leader for state in cluster.metadata().topics[workload.codecs].values()]

    cluster.stop(3)
    workload.write_each_codec()
    mirror.wait_until_identical(workload.codecs)
    cluster.start(3)
    workload.write_each_codec()

    workload.check_copy(mirror)


def test_goes_on_by_itself_after_each_kill(lab: Lab, cluster: Kafka, topic: str) -> None:
    workload = Workload(lab, cluster, topic)
    bulk = numbered("x" * 1000, 12_000)
    kcat_write(cluster.address, workload.codecs, bulk, "-p", "0", "-X", "batch.num.messages=20")
    original = cluster.batches(workload.codecs)
    link, broker = lab.link(cluster), lab.broker()
    # The link lets 2 MB through in each life, so that the copy cannot end before the kill.
    link.hold_after(2_000_000)
    small_fetches = {"fetch.max.bytes": "65536", "fetch.response.max.bytes": "131072"}
    mirror = lab.mirror(cluster, broker, workload.pattern, small_fetches, through=link)

    def kill_past(count: int) -> int:
        wait_for(lambda: len(broker.batches(workload.codecs)) > count, "the copy to advance")
        broker.kill()
        copy = broker.batches(workload.codecs)
        assert len(copy) < len(original)
        assert copy == original[: len(copy)]
        return len(copy)

    copied = 0
    for _ in range(4):
        copied = kill_past(copied)
        link.hold_after(link.bytes_received + 2_000_000)
        broker.start()
    link.hold_after(None)

    workload.check_copy(mirror)


@pytest.mark.parametrize(
    "version",
    [
        OLDEST,
        pytest.param("2.8.2", marks=pytest.mark.long),
        pytest.param("3.9.1", marks=pytest.mark.long),
    ],
)
def test_copies_an_older_release(request: pytest.FixtureRequest, lab: Lab, version: str) -> None:
    source = request.getfixturevalue("oldest") if version == OLDEST else lab.kafka(version)
    workload = Workload(lab, source, "old")
    mirror = lab.mirror(source, lab.broker(), workload.pattern)
    mirror.wait_until_identical(workload.codecs)
    workload.write_each_codec()
    workload.check_copy(mirror)


def test_copies_a_log_of_all_three_formats(lab: Lab, oldest: Kafka, topic: str) -> None:
    source, broker = oldest, lab.broker()
    source.create_topic(topic, configs={"message.format.version": "0.9.0"})
    mirror = lab.mirror(source, broker, topic)

    def write_in_format(magic: int, release: str) -> None:
        wire.replace_topic_configs(source.address, topic, {"message.format.version": release})

        def write(codec: str) -> int:
            settings = {"enable.idempotence": "false", "compression.type": codec}
            source.write(topic, numbered(f"v{magic}-{codec}", 20), settings=settings)
            return source.batches(topic)[-1].magic

        wait_until_equal(lambda: write("none"), magic)
        assert [write(codec) for codec in ("gzip", "snappy", "lz4")] == [magic] * 3

    for magic, release in enumerate(["0.9.0", "0.10.2", "2.1"]):
        write_in_format(magic, release)
        mirror.wait_until_identical(topic)

    broker.kill()
    broker.start()
    source.write(topic, ["after the restart"])
    mirror.wait_until_identical(topic)
    check_with_dump_log(broker, topic)
    assert broker.read(topic) == source.read(topic)


def test_follows_the_log_start_into_a_batch(lab: Lab, kafka: Kafka, topic: str) -> None:
    kafka.create_topic(topic)
    records = numbered("first", 10) + numbered("second", 10)
    kafka.write(topic, records[:10])
    kafka.write(topic, records[10:])
    broker = lab.broker()
    lab.mirror(kafka, broker, topic).wait_until_identical(topic)

    kafka.admin("delete_records", topic=topic, partition=0, before=13)

    earliest = ["--topic", topic, "--time", "earliest"]
    wait_until_equal(lambda: broker.tool("kafka-get-offsets", *earliest), f"{topic}:0:13\n")
    assert values(broker.read(topic)) == records[13:]
    assert values(kcat_read(broker.address, "-C", "-t", topic)) == records[13:]


def test_starts_at_a_log_start_inside_a_batch(lab: Lab, kafka: Kafka, topic: str) -> None:
    kafka.create_topic(topic)
    kafka.write(topic, numbered("record", 10))
    kafka.admin("delete_records", topic=topic, partition=0, before=4)
    broker = lab.broker()

    lab.mirror(kafka, broker, topic).wait_until_identical(topic)

    wait_until_equal(lambda: values(broker.read(topic)), numbered("record", 10)[4:])


def test_reports_what_the_source_deleted_before_it_was_copied(
    lab: Lab, kafka: Kafka, topic: str
) -> None:
    kafka.create_topic(topic)
    kafka.write(topic, numbered("copied", 17))
    broker = lab.broker()
    mirror = lab.mirror(kafka, broker, topic)
    mirror.wait_until_identical(topic)
    broker.stop()

    kafka.write(topic, numbered("lost", 25))
    kafka.write(topic, numbered("kept", 5))
    kafka.admin("delete_records", topic=topic, partition=0, before=42)
    broker.start()

    wait_until_equal(lambda: broker.batches(topic), kafka.batches(topic)[2:])
    assert broker.read(topic) == kafka.read(topic)
    status = mirror.wait_for_state("MIRRORING", topic)
    assert status["lostRanges"] == [{"from": 17, "to": 42}]
