"""A mirror cuts only on evidence, and a salvage gives only what the source never had."""

import base64
from typing import Any

import pytest

from harness.clients import numbered, values
from harness.kafka import Kafka, tiered_storage
from harness.lab import Lab
from harness.mirror import Mirror
from harness.plugin.hosts import Host
from harness.plugin.pair import COMPACT, Pair, bulky, keyed
from harness.proxies.link import Link
from harness.proxies.silence import EmptyReads, forget_epochs
from harness.reads import ABORTED
from harness.waiting import wait_for, wait_until_equal
from harness.wire import Api

SHARED = 3000  # Bulky records.


def assert_kept_the_shared_records(pair: Pair, mirror: Mirror, link: Link, before: int) -> None:
    """`before` is what the link had fetched when the copy held them."""
    pair.assert_same_reads(mirror)
    cut = mirror.status(pair.topic)["cutRange"]
    assert cut is None or cut["from"] >= SHARED
    assert link.fetched_bytes - before < SHARED * 1000 / 3


def mirror_shared_records(pair: Pair) -> tuple[Mirror, Link]:
    pair.write(pair.a, bulky(SHARED))
    link = pair.lab.link(pair.a)
    return pair.mirror(through=link), link


@pytest.mark.parametrize("configs", [{}, COMPACT], ids=["delete", "compact"])
def test_reads_that_come_back_empty_cut_nothing(pair: Pair, configs: dict[str, str]) -> None:
    pair.a.create_topic(pair.topic, configs=configs)
    mirror, link = mirror_shared_records(pair)
    mirror.stop()
    before = link.fetched_bytes
    link.edits[Api.FETCH] = empty = EmptyReads(4)

    mirror.start(pair.topic)
    pair.write(pair.a, keyed("later", 10))

    assert_kept_the_shared_records(pair, mirror, link, before)
    assert empty.left == 0


def tiered_source(lab: Lab) -> Kafka:
    """This release gives a read from the remote tier only as long as the request would wait."""
    storage = "org.apache.kafka.server.log.remote.storage.LocalTieredStorage"
    return lab.kafka("3.7.2", settings=tiered_storage(storage, lab.folder / "remote"))


@pytest.mark.long
def test_a_start_keeps_what_the_source_has_moved_to_its_remote_tier(pair: Pair, lab: Lab) -> None:
    pair.a = tiered_source(lab)
    tiered = {"remote.storage.enable": "true", "local.retention.ms": "1", "segment.ms": "2000"}
    pair.a.create_topic(pair.topic, configs=tiered)
    mirror, link = mirror_shared_records(pair)
    mirror.stop()

    def only_remote() -> bool:
        return all(batch.offset >= SHARED for batch in pair.a.batches(pair.topic))

    pair.churn_until(pair.a, only_remote, "the source to delete its local segments")
    assert pair.start_of(pair.a) == 0
    before = link.fetched_bytes

    mirror.start(pair.topic)

    assert_kept_the_shared_records(pair, mirror, link, before)


@pytest.mark.parametrize(
    "restart",
    [False, pytest.param(True, marks=pytest.mark.long)],
    ids=["while mirroring", "at a start"],
)
def test_a_source_that_knows_no_epochs_after_an_election_has_not_diverged(
    pair: Pair, cluster: Kafka, restart: bool
) -> None:
    pair.a = cluster
    cluster.create_topic(pair.topic, assignment=[[1, 2]])
    mirror, link = mirror_shared_records(pair)
    if restart:
        mirror.stop()
    before, asked = link.fetched_bytes, link.requests[Api.OFFSET_FOR_LEADER_EPOCH]
    link.edits[Api.OFFSET_FOR_LEADER_EPOCH] = forget_epochs

    cluster.move_leader(pair.topic)
    pair.write(cluster, keyed("later", 10))
    if restart:
        mirror.start(pair.topic)

    assert_kept_the_shared_records(pair, mirror, link, before)
    assert link.requests[Api.OFFSET_FOR_LEADER_EPOCH] > asked


def test_without_topic_ids_a_start_takes_a_local_topic_only_if_it_is_the_same(
    pair: Pair, oldest: Kafka
) -> None:
    pair.a = oldest
    unrelated = f"{pair.topic}-unrelated"
    for topic in (pair.topic, unrelated):
        pair.a.create_topic(topic)
        pair.a.write(topic, numbered("theirs", 200))
    first = pair.mirror()
    first.stop()
    first.run("--delete")  # Now only its content shows what the copy is.
    pair.b.create_topic(unrelated)
    pair.b.write(unrelated, numbered("ours", 100))
    pair.write(pair.a, keyed("later", 10))
    mirror = pair.create_mirror(pair.a, pair.b)

    refusal = mirror.refusal("--start", "--topics", f"{pair.topic}.*")

    assert unrelated in refusal
    assert len(pair.assert_same_reads(mirror)) == 210
    assert pair.b.write(unrelated, ["still ours"])[0] >= 100
    assert values(pair.b.read(unrelated)) == [*numbered("ours", 100), "still ours"]


def test_without_a_last_mirror_epoch_a_start_searches_by_content(pair: Pair) -> None:
    pair.a.create_topic(pair.topic)
    first, link = mirror_shared_records(pair)
    first.stop()
    first.run("--delete")
    pair.write(pair.b, keyed("rehearsal", 10))
    pair.write(pair.a, keyed("production", 30))
    before = link.fetched_bytes

    mirror = pair.mirror(through=link)

    assert_kept_the_shared_records(pair, mirror, link, before)
    assert [record["value"] for record in pair.salvage(mirror)] == ["rehearsal"] * 10


@pytest.mark.parametrize("start", [1000, 1015])
def test_a_salvage_gives_only_the_stranded_records_after_the_log_start_has_passed(
    pair: Pair, start: int
) -> None:
    pair.a.create_topic(pair.topic)
    pair.write(pair.a, keyed("copied", 1000))
    pair.mirror().stop()
    pair.write(pair.a, keyed("stranded", 7))
    before = pair.a.batches(pair.topic)
    pair.write(pair.b, keyed("new", 20))
    pair.delete_records(pair.b, before=start)

    back = pair.fail_back()

    pair.assert_same_reads(back)
    assert [record["value"] for record in pair.salvage(back)] == ["stranded"] * 7
    wait_for(lambda: pair.a.has_preserved(pair.topic, before), "the rest to be set aside")


def test_a_start_reopens_a_transaction_though_no_producer_wrote_since_the_stop(
    dedicated: Host, pair: Pair
) -> None:
    """After a cut, Kafka does not replay a log whose producer state was empty, as a stop's is."""
    pair.b = dedicated.kafka
    pair.a.create_topic(pair.topic)
    pair.write(pair.a, keyed("plain", 1))
    producer = pair.transactional_producer(pair.a)
    producer.begin()
    producer.send(pair.topic, [ABORTED])
    mirror = pair.mirror()
    mirror.stop()

    mirror.start(pair.topic)

    assert values(pair.assert_same_reads(mirror)) == ["plain"]
    producer.abort()
    pair.write(pair.a, keyed("later", 1))
    wait_for(lambda: "later" in values(pair.read(pair.a)), "the marker")
    for broker in pair.b.nodes:
        pair.b.lead_from(broker, [pair.topic])
        assert values(pair.assert_same_reads(mirror)) == ["plain", "later"]


def test_a_recreated_topic_fails_even_if_that_cannot_be_stored_at_first(
    dedicated: Host, pair: Pair
) -> None:
    pair.b = dedicated.kafka
    pair.a.create_topic(pair.topic)
    pair.write(pair.a, keyed("original", 10))
    link = pair.lab.link(pair.a)
    mirror = pair.mirror(through=link)
    real_id = base64.urlsafe_b64decode(pair.a.topic_id(pair.topic) + "==")
    pair.b.kill(*pair.b.controllers)

    # The evidence passes, as it does when a source without topic ids has refilled its topic.
    link.edits[Api.METADATA] = lambda reply: reply.replace(real_id, real_id[::-1])
    wait_until_equal(lambda: mirror.status(pair.topic)["lag"], -1)
    del link.edits[Api.METADATA]
    wait_for(lambda: mirror.status(pair.topic)["waitingFor"], "the write to fail")
    pair.write(pair.a, keyed("impostor", 10))
    pair.b.start()

    def verdict() -> dict[str, Any] | None:
        status = mirror.status(pair.topic)
        return status if status["state"] == "FAILED" or status["destinationOffset"] > 10 else None

    status = wait_for(verdict, "the mirror to fail or go on")
    assert values(pair.read(pair.b)) == ["original"] * 10
    assert "recreated" in status["errorMessage"]
