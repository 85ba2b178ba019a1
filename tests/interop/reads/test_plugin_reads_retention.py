"""Records leave a copy only when they leave its source, whatever the settings on either side."""

import pytest

from harness.clients import Settings
from harness.kafka import Kafka
from harness.mirror import Mirror
from harness.plugin.pair import (
    COMPACT,
    HOUR_MS,
    HURRIED,
    MONTH_MS,
    USER,
    Pair,
    await_retention,
    bulky,
    keyed,
)
from harness.process import run
from harness.waiting import eventually, wait_for, wait_until_equal

AN_HOUR = {"retention.ms": str(HOUR_MS)}


def change_right(pair: Pair, change: str, operation: str) -> None:
    rule = ["--allow-principal", f"User:{USER}", "--operation", operation, "--topic", pair.topic]
    pair.a.tool("kafka-acls", change, "--force", *rule)


def mirror_as_user(pair: Pair, *operations: str) -> Mirror:
    """With only these rights on the topic, once it has copied it."""
    rule = ["--allow-principal", f"User:{USER}", "--operation", "Describe", "--cluster"]
    pair.a.tool("kafka-acls", "--add", *rule)
    for operation in operations:
        change_right(pair, "--add", operation)
    wait_for(lambda: len(pair.a.acls(pair.topic)) == len(operations), "the rights")
    mirror = pair.create_mirror(pair.a, pair.b, pair.login())
    mirror.start(pair.topic)
    wait_until_equal(lambda: mirror.status(pair.topic)["destinationOffset"], pair.end_of(pair.a))
    return mirror


def wait_for_configs(cluster: Kafka, topic: str, configs: Settings) -> None:
    def check() -> None:
        assert {f"{key}={value}" for key, value in configs.items()} <= cluster.topic_configs(topic)

    eventually(check)


def test_what_the_source_keeps_by_default_outlasts_a_stop_and_a_failback(pair: Pair) -> None:
    pair.a.create_topic(pair.topic)
    pair.write(pair.a, keyed("old", 500), age_ms=MONTH_MS)
    original = pair.read(pair.a)
    mirror = pair.mirror()
    await_retention(pair.b)
    assert pair.assert_same_reads(mirror) == original
    pair.assert_verified(mirror)

    mirror.run("--stop", "--drain", "--quiet-period", "1s")
    await_retention(pair.b)
    assert pair.read(pair.b) == original
    assert "retention.ms=-1" in pair.b.topic_configs(pair.topic)

    pair.fail_back()
    await_retention(pair.a)
    assert pair.read(pair.a) == original


def test_a_topic_that_is_compacted_by_default_keeps_its_keys(pair: Pair) -> None:
    defaults = ("kafka-configs", "--entity-type", "brokers", "--entity-default")
    pair.a.tool(*defaults, "--alter", "--add-config", "log.cleanup.policy=compact")
    pair.lab.callback(pair.a.tool, *defaults, "--alter", "--delete-config", "log.cleanup.policy")
    wait_for(lambda: "policy=compact" in pair.a.tool(*defaults, "--describe"), "the default")
    pair.a.create_topic(pair.topic, configs=AN_HOUR | HURRIED)
    pair.write(pair.a, keyed("old", 100), age_ms=MONTH_MS)
    mirror = pair.mirror()
    await_retention(pair.b)
    assert len(pair.assert_same_reads(mirror, compacted=True)) == 100

    mirror.stop()
    pair.write(pair.b, [("k0", "new")])
    pair.compact_away(pair.b, {0})
    await_retention(pair.b)
    assert pair.offsets(pair.b) >= set(range(1, 100))


def test_a_copy_has_a_retention_of_its_own_only_if_the_operator_gives_it_one(pair: Pair) -> None:
    pair.a.create_topic(pair.topic)
    mirror = pair.mirror({"topic.properties.exclude": "retention.ms"})
    pair.write(pair.a, keyed("old", 100), age_ms=MONTH_MS)
    pair.catch_up(mirror)
    pair.write(pair.a, keyed("new", 10))  # A month later, so in another segment.
    await_retention(pair.b)
    pair.assert_same_reads(mirror)

    pair.configure(pair.b, AN_HOUR)

    wait_until_equal(lambda: pair.start_of(pair.b), 100)
    assert f"retention.ms={HOUR_MS}" in mirror.run("--describe")
    pair.catch_up(mirror)
    pair.assert_verified(mirror)
    mirror.run("--stop", "--drain", "--quiet-period", "1s")
    assert pair.read(pair.b) == pair.read(pair.a)[100:]


def test_nothing_is_deleted_before_the_right_to_read_the_settings_arrives(pair: Pair) -> None:
    pair.a.create_topic(pair.topic, configs=COMPACT | AN_HOUR)
    pair.write(pair.a, keyed("old", 100), age_ms=MONTH_MS)
    mirror = mirror_as_user(pair, "Read")
    await_retention(pair.b)
    assert len(pair.read(pair.b)) == 100

    change_right(pair, "--add", "DescribeConfigs")

    wait_for_configs(pair.b, pair.topic, COMPACT | AN_HOUR)
    await_retention(pair.b)
    assert len(pair.assert_same_reads(mirror, compacted=True)) == 100


def test_a_stop_deletes_nothing_if_the_settings_were_never_read(pair: Pair) -> None:
    pair.a.create_topic(pair.topic, configs=COMPACT)
    pair.write(pair.a, keyed("old", 100), age_ms=MONTH_MS)
    mirror = mirror_as_user(pair, "Read")

    mirror.stop()

    await_retention(pair.b)
    assert pair.read(pair.b) == pair.read(pair.a)


def test_under_stale_settings_only_the_sources_log_start_deletes(pair: Pair) -> None:
    pair.a.create_topic(pair.topic, configs=AN_HOUR)
    mirror = mirror_as_user(pair, "Read", "DescribeConfigs")
    wait_for_configs(pair.b, pair.topic, AN_HOUR)
    change_right(pair, "--remove", "DescribeConfigs")
    wait_for(lambda: len(pair.a.acls(pair.topic)) == 1, "the right to go")

    pair.configure(pair.a, {"retention.ms": "-1"})
    pair.write(pair.a, keyed("old", 100), age_ms=MONTH_MS)
    pair.catch_up(mirror)
    await_retention(pair.b)
    assert len(pair.assert_same_reads(mirror)) == 100

    pair.delete_records(pair.a, before=40)
    wait_until_equal(lambda: pair.start_of(pair.b), 40)
    assert len(pair.assert_same_reads(mirror)) == 60


@pytest.mark.parametrize("cause", ["DeleteRecords", "retention"])
def test_a_start_brings_back_the_head_that_a_rehearsal_dropped(pair: Pair, cause: str) -> None:
    pair.a.create_topic(pair.topic)
    pair.write(pair.a, keyed("old", 100), age_ms=MONTH_MS)
    # With the setting on the topic, nothing but the rehearsal can drop them.
    pair.configure(pair.a, {"retention.ms": "-1"})
    mirror = pair.mirror()
    pair.write(pair.a, keyed("new", 10))  # A month later, so in another segment.
    pair.assert_same_reads(mirror)
    mirror.stop()
    if cause == "retention":
        pair.configure(pair.b, AN_HOUR)
    else:
        pair.delete_records(pair.b, before=100)
    wait_until_equal(lambda: pair.start_of(pair.b), 100)
    pair.write(pair.b, keyed("rehearsal", 5))

    mirror.start(pair.topic)

    pair.assert_same_reads(mirror)
    await_retention(pair.b)
    assert len(pair.assert_same_reads(mirror)) == 110
    pair.assert_verified(mirror)
    assert [record["value"] for record in pair.salvage(mirror)] == ["rehearsal"] * 5


def test_verify_and_a_drain_fail_until_a_dropped_head_is_back(pair: Pair) -> None:
    pair.a.create_topic(pair.topic)
    with pair.a.producer({"batch.size": "0"}) as producer:
        producer.send_keyed(pair.topic, bulky(1000))
    mirror = pair.mirror()
    mirror.stop()
    pair.delete_records(pair.b, before=990)
    slow = {"mirror.replication.throttled.rate": "4000"}  # The head takes four minutes.
    mirror.run("--alter", "--mirror-config", mirror.config_file(slow))

    mirror.start(pair.topic)

    verify = run(mirror.command("--verify"))
    assert verify.returncode == 1, verify.stdout
    assert pair.topic in mirror.refusal("--stop", "--drain", "--timeout", "4s")
    status = mirror.status(pair.topic)
    assert status["lag"] != 0
    assert status["waitingFor"]
    mirror.run("--alter", "--mirror-config", mirror.config_file())
    assert len(pair.assert_same_reads(mirror)) == 1000
    pair.assert_verified(mirror)
