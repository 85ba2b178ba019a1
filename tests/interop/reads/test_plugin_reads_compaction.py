"""Every key has its source's value on the copy, whatever the cleaners have done in between."""

import json

import pytest

from harness.cluster import Cluster
from harness.kafka import Kafka
from harness.mirror import Mirror
from harness.plugin.hosts import Host
from harness.plugin.pair import COMPACT, HURRIED, MINUTE_MS, Pair, bulky, keyed
from harness.process import run
from harness.reads import ABORTED, table
from harness.waiting import eventually, wait_for, wait_until_equal

CLEANED = COMPACT | HURRIED
FORGETFUL = CLEANED | {"delete.retention.ms": "500"}
OVERWRITES = [("k1", "overwritten"), ("k2", "overwritten")]
ORIGINALS = dict(keyed("original", 6))


def write_six_keys(pair: Pair) -> None:
    """A batch for each. The last outlives the cleaners, and so both logs seem to agree up to it."""
    with pair.a.producer() as producer:
        for record in keyed("original", 6):
            producer.send_keyed(pair.topic, [record])


def create_with_six_keys(pair: Pair, configs: dict[str, str]) -> None:
    pair.a.create_topic(pair.topic, configs=configs)
    write_six_keys(pair)


def assert_values(pair: Pair, mirror: Mirror, expected: dict[str | None, str | None]) -> None:
    found = table(pair.assert_same_reads(mirror, compacted=True))
    found.pop("churn", None)
    assert found == expected


def has_batch_at(cluster: Cluster, topic: str, offset: int) -> bool:
    """Consumers cannot tell whether a marker is still there."""
    return any(batch.offset <= offset <= batch.last_offset for batch in cluster.batches(topic))


def test_a_start_brings_back_the_keys_that_a_rehearsal_overwrote(pair: Pair) -> None:
    create_with_six_keys(pair, CLEANED)
    mirror = pair.mirror()
    mirror.stop()
    pair.write(pair.b, OVERWRITES)
    pair.compact_away(pair.b, {1, 2})

    mirror.start(pair.topic)

    assert_values(pair, mirror, ORIGINALS)
    pair.assert_verified(mirror)


def test_a_failback_brings_back_the_keys_that_stranded_records_overwrote(pair: Pair) -> None:
    create_with_six_keys(pair, CLEANED)
    pair.mirror().stop()
    pair.write(pair.a, OVERWRITES)
    pair.compact_away(pair.a, {1, 2})
    pair.write(pair.b, [("k3", "new")])

    back = pair.fail_back()

    assert_values(pair, back, ORIGINALS | {"k3": "new"})
    salvaged = [(r["key"], r["value"]) for r in pair.salvage(back) if r["key"] != "churn"]
    assert salvaged == OVERWRITES


def test_a_failback_is_incremental_if_the_cleaner_has_not_passed_the_stranded_records(
    pair: Pair,
) -> None:
    create_with_six_keys(pair, CLEANED)
    pair.write(pair.a, [*bulky(3000), ("k0", "again")])
    pair.compact_away(pair.a, {0})
    pair.configure(pair.a, {"segment.ms": str(60 * MINUTE_MS)})  # No further segment is closed.
    pair.mirror().stop()
    [first_stranded, _] = pair.write(pair.a, OVERWRITES)
    pair.write(pair.b, [("k3", "new")])
    link = pair.lab.link(pair.b)

    back = pair.fail_back(through=link)

    assert table(pair.assert_same_reads(back, compacted=True))["k1"] == "original"
    assert back.status(pair.topic)["cutRange"] == {"from": first_stranded, "to": first_stranded + 2}
    assert link.fetched_bytes < 1_000_000  # Of three million.


def test_a_transaction_that_a_stop_aborted_returns_if_the_source_commits_it(pair: Pair) -> None:
    pair.a.create_topic(pair.topic, configs=CLEANED)
    producer = pair.transactional_producer(pair.a)
    producer.begin()
    # So old that the stop's marker closes their segment.
    producer.send_keyed(pair.topic, keyed("original", 6), age_ms=MINUTE_MS)
    [plain] = pair.write(pair.a, [("plain", "outside it")], age_ms=MINUTE_MS)
    mirror = pair.mirror()
    mirror.stop()
    wait_until_equal(lambda: pair.offsets(pair.b), {plain})
    producer.commit()
    wait_for(lambda: pair.read(pair.a), "the marker")

    mirror.start(pair.topic)

    assert_values(pair, mirror, ORIGINALS | {"plain": "outside it"})


def test_a_key_that_was_deleted_after_a_failover_is_gone_after_the_failback(pair: Pair) -> None:
    create_with_six_keys(pair, FORGETFUL)
    pair.mirror().stop()
    [tombstone] = pair.write(pair.b, [("k1", None)])
    pair.compact_away(pair.b, {1, tombstone})

    back = pair.fail_back()

    assert_values(pair, back, {key: value for key, value in ORIGINALS.items() if key != "k1"})


@pytest.mark.parametrize("absence", ["paused", "cut off", "stopped"])
def test_a_mirror_that_missed_a_tombstone_and_a_marker_catches_up(pair: Pair, absence: str) -> None:
    create_with_six_keys(pair, FORGETFUL)
    producer = pair.transactional_producer(pair.a)
    producer.begin()
    producer.send_keyed(pair.topic, [("k2", ABORTED)])
    link = pair.lab.link(pair.a)
    mirror = pair.mirror(through=link)
    if absence == "cut off":
        link.hold_after(0)
    else:
        mirror.run("--pause" if absence == "paused" else "--stop")
        mirror.wait_for_state(absence.upper(), pair.topic)
    [last_heard] = pair.write(pair.a, [("churn", "answers the fetch that is waiting")])
    producer.abort()
    producer.begin()  # Without the marker, this commit would take the aborted record with it.
    producer.send_keyed(pair.topic, [("k3", "committed")])
    producer.commit()
    [tombstone] = pair.write(pair.a, [("k1", None)])
    pair.compact_away(pair.a, {1, tombstone})
    marker = last_heard + 1
    pair.churn_until(pair.a, lambda: not has_batch_at(pair.a, pair.topic, marker), "the marker")

    if absence == "cut off":
        link.hold_after(None)
    elif absence == "paused":
        mirror.run("--resume")
    else:
        mirror.start(pair.topic)

    survivors = {key: value for key, value in ORIGINALS.items() if key != "k1"}
    assert_values(pair, mirror, survivors | {"k3": "committed"})
    pair.assert_verified(mirror)


def compact_ahead_of_the_source(pair: Pair) -> Mirror:
    """Leaves a mirror whose copy lacks offsets 1 and 2, which the source still holds."""
    create_with_six_keys(pair, COMPACT)
    mirror = pair.mirror({"topic.properties.exclude": ",".join(HURRIED)})
    pair.configure(pair.b, HURRIED)
    pair.write(pair.a, OVERWRITES)
    pair.catch_up(mirror)
    pair.compact_away(pair.b, {1, 2}, by=pair.a)
    assert pair.offsets(pair.a) > {1, 2}
    return mirror


def test_a_source_that_stops_compacting_gets_all_its_records_copied(pair: Pair) -> None:
    mirror = compact_ahead_of_the_source(pair)

    pair.configure(pair.a, {"cleanup.policy": "delete"})

    eventually(lambda: pair.assert_same_reads(mirror))  # It learns of that at its next refresh.
    pair.assert_verified(mirror)
    assert pair.salvage(mirror) == []


def test_a_damaged_copy_fails_verify_and_a_drain_until_it_is_repaired(
    dedicated: Host, pair: Pair
) -> None:
    pair.b = dedicated.kafka
    mirror = compact_ahead_of_the_source(pair)
    state = pair.b.partition(pair.topic)
    sleeper = max(set(state.replicas) - {state.leader})
    pair.b.stop(sleeper)  # The repair has to wait for it.

    pair.configure(pair.a, {"cleanup.policy": "delete"})

    def admits_it() -> None:
        status = mirror.status(pair.topic)
        assert status["lag"] == -1, status
        assert status["waitingFor"], status

    eventually(admits_it)
    verify = run(mirror.command("--verify", "--json"))
    assert verify.returncode == 1, verify.stdout
    assert json.loads(verify.stdout)["partitions"][0]["result"] != "same"
    assert pair.topic in mirror.refusal("--stop", "--drain", "--timeout", "4s")
    admits_it()

    pair.b.start()
    pair.assert_same_reads(mirror)
    pair.assert_verified(mirror)
    mirror.run("--stop", "--drain", "--quiet-period", "1s")


def test_every_replica_gets_back_the_keys_that_a_rehearsal_overwrote(
    dedicated: Host, pair: Pair
) -> None:
    pair.b = dedicated.kafka
    create_with_six_keys(pair, CLEANED)
    mirror = pair.mirror()
    mirror.stop()
    pair.write(pair.b, OVERWRITES)

    def all_cleaned() -> bool:
        logs = pair.b.replica_batches(pair.topic).values()
        return all(sum(b"original" in batch.data for batch in log) == 4 for log in logs)

    pair.churn_until(pair.b, all_cleaned, "the cleaner of each replica")

    mirror.start(pair.topic)

    for broker in pair.b.nodes:
        pair.catch_up(mirror)
        pair.b.lead_from(broker, [pair.topic])
        assert_values(pair, mirror, ORIGINALS)


def test_an_unclean_election_brings_back_the_keys_that_lost_records_overwrote(
    pair: Pair, cluster: Kafka
) -> None:
    pair.a = cluster
    unclean = {"unclean.leader.election.enable": "true", "min.insync.replicas": "1"}
    cluster.create_topic(pair.topic, assignment=[[2, 3]], configs=CLEANED | unclean)
    write_six_keys(pair)
    mirror = pair.mirror({"mirror.unclean.leader.election.enable": "true"})
    cluster.wait_until_in_sync(pair.topic)
    cluster.stop(3)
    pair.write(cluster, OVERWRITES)
    pair.catch_up(mirror)
    pair.compact_away(pair.b, {1, 2}, by=cluster)

    cluster.stop(2)
    cluster.start(3)
    wait_until_equal(lambda: cluster.partition(pair.topic).leader, 3)
    pair.write(cluster, [("k3", "new")])

    wait_for(lambda: mirror.status(pair.topic)["cutRange"], "the mirror to follow")
    assert_values(pair, mirror, ORIGINALS | {"k3": "new"})
