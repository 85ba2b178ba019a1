"""A mirror spares its source. `./dev bench throttle` measures by how much."""

import pytest

from harness.clients import kcat_write, numbered
from harness.java import NEWEST
from harness.kafka import Kafka
from harness.lab import Lab
from harness.meter import Meter
from harness.waiting import wait_for
from harness.wire import Api

RATE = "mirror.replication.throttled.rate"


def test_the_limit_holds_the_copy_back_until_it_is_raised(
    lab: Lab, kafka: Kafka, topic: str
) -> None:
    kafka.create_topic(topic)
    for batch in range(5):
        kafka.write(topic, [f"{batch}" * 10_000])
    meter = Meter(lab)
    # The first batch takes hours to pay for. The limit covers the source's logs of transactions
    # too, which would come first if another test has had one.
    settings = {RATE: "1", "mirror.failover.rollback.max.ms": "0"}
    mirror = lab.mirror(kafka, meter.broker, topic, settings)
    wait_for(lambda: meter.total("throttled_seconds") > 10_000, "the pause")
    wait_for(lambda: meter.broker.batches(topic), "the first batch")
    assert meter.broker.batches(topic) == kafka.batches(topic)[:1]

    mirror.run("--alter", "--mirror-config", mirror.config_file(settings | {RATE: "1000000"}))

    mirror.wait_until_identical(topic)


@pytest.mark.parametrize("version", [NEWEST, pytest.param("2.1.1", marks=pytest.mark.long)])
def test_a_quota_of_the_source_is_waited_out(
    request: pytest.FixtureRequest, lab: Lab, topic: str, version: str
) -> None:
    """Each quota allows about 1 MB in a window. Kafka 2.1 never answers a larger fetch."""
    if version == NEWEST:
        source = request.getfixturevalue("kafka")
        client = ["--entity-type", "clients", "--entity-name", topic]
        source.tool(
            "kafka-configs", "--alter", *client, "--add-config", "consumer_byte_rate=100000"
        )
    else:
        quota = {"quota.consumer.default": "400000", "quota.window.num": "2"}
        source = lab.kafka(version, settings=quota)
    source.create_topic(topic)
    records = numbered("x" * 1000, 1300 if version == NEWEST else 2500)
    kcat_write(source.address, topic, records, "-X", "batch.num.messages=10")
    meter = Meter(lab)

    lab.mirror(source, meter.broker, topic, {"client.id": topic}).wait_until_identical(topic)

    assert meter.total("throttled_seconds") > 0
    assert meter.total("fetch_failures") == 0


def test_idle_partitions_cost_nothing_on_any_fetcher(lab: Lab, kafka: Kafka, topic: str) -> None:
    kafka.create_topic(topic, partitions=60)
    link = lab.link(kafka)
    settings = {
        "mirror.num.replica.fetchers": "3",
        "mirror.metadata.refresh.interval.ms": "3600000",
    }
    broker = lab.broker(settings=settings)
    mirror = lab.mirror(kafka, broker, topic, {"fetch.wait.max.ms": "20"}, through=link)
    with kafka.producer() as producer:
        for partition in range(3):
            producer.send(topic, ["one"], partition)
    wait_for(lambda: all(row["lag"] == 0 for row in mirror.describe()), "every partition")
    wait_for(lambda: all(broker.batches(topic, p) for p in range(3)), "the records")

    fetches, received = link.requests[Api.FETCH], link.bytes_received
    wait_for(lambda: link.requests[Api.FETCH] > fetches + 300, "more fetches")

    # A response that listed its fetcher's 20 partitions would have over 700 bytes.
    assert (link.bytes_received - received) / (link.requests[Api.FETCH] - fetches) < 100


def test_partitions_that_are_behind_on_a_long_link_get_several_connections_each(
    lab: Lab, kafka: Kafka, topic: str
) -> None:
    kafka.create_topic(topic, partitions=2)
    for partition in "01":
        records = numbered("x" * 1000, 10_000)
        kcat_write(kafka.address, topic, records, "-p", partition, "-X", "batch.num.messages=4")
    link = lab.link(kafka)
    link.fetch_delay_seconds = 0.05
    meter = Meter(lab)

    mirror = lab.mirror(kafka, meter.broker, topic, {"fetch.max.bytes": "100000"}, through=link)

    mirror.wait_until_identical(topic)
    assert meter.total("added_fetchers") >= 5
    assert meter.total("fetch_failures") == 0
    assert meter.total("fetched_bytes") < 1.1 * meter.total("appended_bytes")
