"""Mirror topics in tiered storage. All the clusters of a lab share one bucket."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pytest

from harness.clients import Producer, Settings, values
from harness.collision import CollidingProducers
from harness.java import NEWEST, PLUGIN_RELEASES
from harness.kafka import AUTHORIZER, PROMPT_RETENTION, Kafka
from harness.lab import Lab
from harness.mirror import Mirror
from harness.plugin.pair import COMPACT, HOUR_MS, HURRIED, Pair, await_retention, bulky, keyed
from harness.plugin.tiers import (
    TIERED,
    await_only_remote,
    folder_tier,
    local_start,
    rebuild_from_remote_tier,
)
from harness.process import run
from harness.rights import Operation, Resource, acls_of, allow, grant
from harness.waiting import wait_for, wait_until_equal

# Kafka ends the active segment, uploads it and deletes it, all within a second or two.
FLEETING = TIERED | {"local.retention.ms": "1"}
# No upload waits for a rollback.
NO_ROLLBACK = {"mirror.failover.rollback.max.ms": "0"}
# However slow the machine, a stop takes back what a test has torn.
LONG_ROLLBACK = {"mirror.failover.rollback.max.ms": "300000"}
# Uploads wait for twice this, also after a stop.
SHORT_ROLLBACK = {"mirror.failover.rollback.max.ms": "1000"}
REFUSAL = "tiered storage cannot be truncated"
SMALL = TIERED | {"local.retention.bytes": str(4 << 20), "segment.bytes": str(1 << 20)}


def start_sites(lab: Lab, release: str = NEWEST) -> tuple[Kafka, Kafka]:
    settings = {**PROMPT_RETENTION, **folder_tier(lab)}
    a, b = (lab.kafka(release, name=n, settings=settings, plugin=True, start=False) for n in "ab")
    b.nodes[1].server.start()
    a.start()
    b.start()
    return a, b


@pytest.fixture(scope="module")
def sites(request: pytest.FixtureRequest, shared_lab: Lab) -> Iterator[tuple[Kafka, Kafka]]:
    folder = shared_lab.folder / request.node.path.stem
    folder.mkdir()
    with Lab(shared_lab.driver, folder) as lab:
        yield start_sites(lab)


@pytest.fixture
def pair(sites: tuple[Kafka, Kafka], lab: Lab, topic: str) -> Pair:
    return Pair(lab, *sites, topic)


def write_history(pair: Pair, cluster: Kafka, era: str) -> None:
    """Plain records, and a transaction of each outcome."""
    pair.write(cluster, keyed(era, 3))
    with cluster.producer({"transactional.id": f"{pair.topic}-{era}"}) as producer:
        for outcome, end in (("aborted", producer.abort), ("committed", producer.commit)):
            producer.begin()
            producer.send(pair.topic, [f"{outcome}-{era}"])
            end()
    wait_for(lambda: f"committed-{era}" in values(pair.read(cluster)), "the marker")


def all_remote(pair: Pair, cluster: Kafka) -> None:
    await_only_remote(cluster, pair.topic, pair.end_of(cluster))


def tiered_mirror(pair: Pair, settings: Settings = NO_ROLLBACK) -> Mirror:
    """Both clusters then have all the records, and only in the remote tier."""
    pair.a.create_topic(pair.topic, configs=FLEETING)
    write_history(pair, pair.a, "first")
    all_remote(pair, pair.a)
    mirror = pair.mirror(settings)
    all_remote(pair, pair.b)
    return mirror


def uploads_of(cluster: Kafka, topic: str) -> set[str]:
    """The folders in the bucket that hold records, on either cluster, which name the topic."""
    files = (cluster.folder.parent / "remote").glob("*/log")
    return {file.parent.name for file in files if topic.encode() in file.read_bytes()}


def fail_over_and_back(pair: Pair) -> None:
    mirror = tiered_mirror(pair, SHORT_ROLLBACK)
    assert values(pair.assert_same_reads(mirror)) == ["first"] * 3 + ["committed-first"]
    pair.assert_verified(mirror)

    mirror.run("--stop", "--drain", "--quiet-period", "1s")
    write_history(pair, pair.b, "second")
    all_remote(pair, pair.b)
    first_uploads = local_start(pair.a.nodes[1], pair.topic)
    back = pair.create_mirror(pair.b, pair.a, NO_ROLLBACK)
    back.start(pair.topic)
    pair.catch_up(back)
    all_remote(pair, pair.a)

    assert local_start(pair.a.nodes[1], pair.topic) > first_uploads
    assert pair.start_of(pair.a) == 0
    assert values(pair.assert_same_reads(back))[4:] == ["second"] * 3 + ["committed-second"]
    assert pair.salvage(back) == []


def test_a_tiered_topic_fails_over_and_back(pair: Pair) -> None:
    fail_over_and_back(pair)


@pytest.mark.long
@pytest.mark.parametrize("release", PLUGIN_RELEASES[:-1])
def test_so_it_does_on_older_releases(lab: Lab, release: str, topic: str) -> None:
    fail_over_and_back(Pair(lab, *start_sites(lab, release), topic))


@pytest.mark.long
def test_a_topic_outside_any_mirror_is_tiered_and_expires_as_usual(pair: Pair) -> None:
    pair.b.create_topic(pair.topic, configs=FLEETING)
    pair.write(pair.b, keyed(pair.topic, 3))
    all_remote(pair, pair.b)
    assert len(pair.read(pair.b)) == 3

    pair.configure(pair.b, {"retention.ms": "1"})

    wait_until_equal(lambda: (pair.start_of(pair.b), uploads_of(pair.b, pair.topic)), (3, set()))


@pytest.mark.long
def test_a_rehearsal_within_the_local_retention_is_truncated(pair: Pair) -> None:
    configs = TIERED | {"local.retention.ms": str(HOUR_MS), "segment.ms": "100"}
    pair.a.create_topic(pair.topic, configs=configs)
    write_history(pair, pair.a, "first")
    mirror = pair.mirror(NO_ROLLBACK)
    mirror.stop()
    for _ in range(3):
        pair.write(pair.b, keyed("rehearsal", 1))
        await_retention(pair.b)  # Kafka would have uploaded the last segment by then.

    mirror.start(pair.topic)

    write_history(pair, pair.a, "second")
    pair.assert_same_reads(mirror)
    assert len(pair.salvage(mirror)) == 3


@pytest.mark.long
def test_making_room_on_the_disk_leaves_a_backup_whole(pair: Pair) -> None:
    """The backup shares its files with segments that the log has deleted."""
    pair.a.create_topic(pair.topic, configs=SMALL)
    pair.write(pair.a, keyed("first", 1))
    mirror = pair.mirror(NO_ROLLBACK)
    mirror.stop()
    rehearsed = pair.write(pair.b, bulky(3000))
    pair.write(pair.a, bulky(12000))

    mirror.start(pair.topic)

    pair.assert_same_reads(mirror)
    folder = pair.b.partition_folder(pair.topic)
    wait_for(lambda: any(f.stat().st_size == 0 for f in folder.glob("*.log.deleted")), "room")
    assert [record["offset"] for record in pair.salvage(mirror)] == rehearsed


def delete_the_topic(pair: Pair, mirror: Mirror) -> None:
    mirror.stop()
    pair.b.admin("delete_topic", topic=pair.topic)
    mirror.start(pair.topic)


def empty_the_remote_tier(pair: Pair, mirror: Mirror) -> None:
    changes = "remote.storage.enable=false,remote.log.delete.on.disable=true"
    pair.b.tool("kafka-configs", "--alter", "--topic", pair.topic, "--add-config", changes)
    wait_for(lambda: pair.start_of(pair.b) > 0, "the log's start to pass the remote tier")
    mirror.run("--recover")


@pytest.mark.long
@pytest.mark.parametrize("remedy", [delete_the_topic, empty_the_remote_tier])
def test_a_cut_in_the_remote_tier_is_refused_and_loses_nothing(
    pair: Pair, remedy: Callable[[Pair, Mirror], None]
) -> None:
    mirror = tiered_mirror(pair)
    mirror.stop()
    write_history(pair, pair.b, "rehearsal")
    all_remote(pair, pair.b)
    before = pair.read(pair.b)

    refusal = mirror.refusal("--start", "--topics", pair.topic)

    assert f"consume what you need of it from offset {pair.end_of(pair.a)} on" in refusal
    assert REFUSAL in mirror.status(pair.topic)["errorMessage"]
    assert pair.read(pair.b) == before

    # The same offsets and epochs are then uploaded again, under the same topic id.
    remedy(pair, mirror)
    wait_for(lambda: mirror.status(pair.topic)["state"] == "MIRRORING", "the new copy")
    write_history(pair, pair.a, "second")
    pair.catch_up(mirror)
    all_remote(pair, pair.b)
    assert len(pair.assert_same_reads(mirror)) == 8


@pytest.mark.long
def test_a_failback_backs_up_stranded_records_that_are_still_local(pair: Pair) -> None:
    pair.a.create_topic(pair.topic, configs=SMALL)
    pair.write(pair.a, bulky(7000))
    mirror = pair.mirror(NO_ROLLBACK)
    for cluster in (pair.a, pair.b):
        await_only_remote(cluster, pair.topic, 1)
    mirror.stop()
    stranded = pair.write(pair.a, keyed("stranded", 1))
    pair.write(pair.b, keyed("own", 2))

    back = pair.fail_back()

    assert len(pair.assert_same_reads(back)) == 7002
    assert [record["offset"] for record in pair.salvage(back)] == stranded


@pytest.mark.long
def test_a_failback_onto_uploaded_stranded_records_keeps_them(pair: Pair) -> None:
    tiered_mirror(pair).stop()
    [stranded] = pair.write(pair.a, keyed("stranded", 1))
    all_remote(pair, pair.a)
    before = pair.read(pair.a)
    back = pair.create_mirror(pair.b, pair.a, NO_ROLLBACK)

    dry_run = run(back.command("--start", "--dry-run", "--topics", pair.topic))
    refusal = back.refusal("--start", "--topics", pair.topic)

    for words in (dry_run.stdout + dry_run.stderr, refusal):
        assert f"consume what you need of it from offset {stranded} on" in words
    back.stop()
    assert pair.read(pair.a) == before
    pair.a.admin("delete_topic", topic=pair.topic)
    back.start(pair.topic)
    assert pair.assert_same_reads(back) == before[:-1]


def tear_a_transaction(pair: Pair, mirror: Mirror, producer: Producer, other: str) -> None:
    """Its marker is copied to the pair's topic, and not to the other."""
    mirror.run("--pause", "--topics", other)
    producer.send(pair.topic, ["torn"])
    producer.commit()
    wait_for(lambda: "torn" in values(pair.read(pair.b)), "the marker")


def test_a_stop_takes_back_a_torn_transaction_that_local_retention_wants_gone(pair: Pair) -> None:
    other = f"other-{pair.topic}"
    for name in (pair.topic, other):
        pair.a.create_topic(name, configs=FLEETING)
    pair.write(pair.a, keyed("first", 3))
    producer = pair.transactional_producer(pair.a)
    mirror = pair.mirror(LONG_ROLLBACK)
    mirror.start(other)
    all_remote(pair, pair.b)
    producer.begin()
    producer.send(other, ["torn"])
    tear_a_transaction(pair, mirror, producer, other)
    all_remote(pair, pair.a)
    await_retention(pair.b)  # It would be in this remote tier too by now.

    report = json.loads(mirror.run("--stop", "--json"))

    assert report["transactions"]["whole"], report
    mirror.run("--alter", "--mirror-config", mirror.config_file(SHORT_ROLLBACK))
    all_remote(pair, pair.b)
    assert (values(pair.read(pair.b)), pair.b.read(other)) == (["first"] * 3, [])


@pytest.mark.long
def test_a_stop_backs_up_a_transaction_that_began_in_the_remote_tier(pair: Pair) -> None:
    """A rehearsal has aborted it, which let its beginning be uploaded."""
    other = f"other-{pair.topic}"
    for name in (pair.topic, other):
        pair.a.create_topic(name, configs=SMALL)
    producer = pair.transactional_producer(pair.a)
    mirror = pair.mirror(LONG_ROLLBACK)
    mirror.start(other)
    producer.begin()
    producer.send(other, ["torn"])
    written = producer.send_keyed(pair.topic, bulky(7000))
    wait_until_equal(lambda: pair.offsets(pair.b), set(written))
    mirror.stop()
    mirror.run("--alter", "--mirror-config", mirror.config_file(SHORT_ROLLBACK))
    await_only_remote(pair.b, pair.topic, 1)
    mirror.run("--alter", "--mirror-config", mirror.config_file(LONG_ROLLBACK))
    mirror.start(f"{pair.topic},{other}")
    tear_a_transaction(pair, mirror, producer, other)

    report = json.loads(mirror.run("--stop", "--json"))

    assert report["transactions"]["whole"], report
    assert (pair.read(pair.b), pair.b.read(other)) == ([], [])
    stranded = [record["offset"] for record in pair.salvage(mirror) if record["stranded"]]
    assert stranded == [*written, written[-1] + 1]


@pytest.mark.long
def test_the_remote_tier_follows_the_start_of_the_source_and_not_its_retention(pair: Pair) -> None:
    pair.a.create_topic(pair.topic, configs=FLEETING | {"retention.ms": str(HOUR_MS)})
    pair.write(pair.a, keyed(pair.topic, 3))
    mirror = pair.mirror(NO_ROLLBACK)
    all_remote(pair, pair.b)
    [kept] = pair.write(pair.a, keyed("kept", 1))
    pair.catch_up(mirror)
    all_remote(pair, pair.b)
    mirror.run("--pause")
    # While paused, the sync leaves it so.
    pair.configure(pair.b, {"retention.ms": "1"})
    pair.delete_records(pair.a, kept)
    await_retention(pair.b)
    assert len(pair.read(pair.b)) == 4

    mirror.run("--resume")

    wait_until_equal(lambda: uploads_of(pair.b, pair.topic), set())
    assert values(pair.assert_same_reads(mirror)) == ["kept"]


@pytest.mark.long
@pytest.mark.parametrize("retention", ["retention.ms", "retention.bytes"])
def test_a_retention_of_its_own_applies_to_the_remote_tier(pair: Pair, retention: str) -> None:
    mirror = tiered_mirror(pair, NO_ROLLBACK | {"topic.properties.exclude": retention})

    pair.configure(pair.b, {retention: "1" if retention == "retention.ms" else "0"})

    wait_until_equal(lambda: pair.start_of(pair.b), pair.end_of(pair.b))
    assert mirror.status(pair.topic)["state"] == "MIRRORING"
    assert len(pair.read(pair.a)) == 4


@pytest.mark.long
def test_a_restart_does_not_count_uploaded_local_segments_twice(pair: Pair) -> None:
    pair.a.create_topic(pair.topic, configs=TIERED | {"segment.bytes": str(1 << 20)})
    pair.write(pair.a, bulky(6000) + keyed(pair.topic, 1) + bulky(1500))
    pair.mirror(NO_ROLLBACK | {"topic.properties.exclude": "retention.bytes"})
    pair.configure(pair.b, {"retention.bytes": str(9 << 20)})
    wait_for(lambda: len(uploads_of(pair.b, pair.topic)) == 2, "an upload by each cluster")

    pair.b.stop(1)
    pair.b.start()

    await_retention(pair.b)
    assert pair.start_of(pair.b) == 0


@pytest.mark.long
def test_a_copy_is_tiered_only_once_every_broker_has_a_tier(pair: Pair) -> None:
    settings = {**PROMPT_RETENTION, **folder_tier(pair.lab)}
    copy = pair.lab.kafka(name="two", size=2, settings=settings, plugin=True, start=False)
    properties = copy.nodes[2].properties
    with_tier = properties.read_text()
    properties.write_text(f"{with_tier}remote.log.storage.system.enable=false\n")
    copy.start()
    # Their names' hashes give each broker one of them to sync.
    mirrors = {f"{pair.topic}-{name}": Mirror(name, pair.a, copy) for name in ("m0", "m1")}

    for topic, mirror in mirrors.items():
        pair.a.create_topic(topic, configs=FLEETING)
        pair.a.write(topic, ["first"])
        mirror.create({"acls.include": "", **NO_ROLLBACK})
        mirror.start(topic)

    def is_said(reason: str) -> bool:
        return any(reason in mirror.run("--describe") for mirror in mirrors.values())

    wait_for(lambda: is_said("broker 2 has no remote tier"), "the refusal by broker 1")
    wait_for(lambda: is_said("this cluster cannot tier a mirror topic"), "that by broker 2")
    copy.stop(2)
    properties.write_text(with_tier)
    copy.start()
    for topic in mirrors:
        await_only_remote(copy, topic, 1)
        assert values(copy.read(topic)) == ["first"]


@pytest.mark.long
def test_a_copy_that_begins_with_a_gap_is_read_from_its_start(pair: Pair) -> None:
    pair.a.create_topic(pair.topic, configs=COMPACT | HURRIED)
    pair.compact_away(pair.a, set(pair.write(pair.a, [("churn", "first")])))
    pair.configure(pair.a, {"cleanup.policy": "delete"})
    pair.configure(pair.a, FLEETING)
    mirror = pair.mirror(NO_ROLLBACK)
    all_remote(pair, pair.b)

    assert pair.start_of(pair.b) == 0
    assert pair.assert_same_reads(mirror)[0].offset > 0


@contextmanager
def bucket_down(cluster: Kafka) -> Iterator[None]:
    bucket = cluster.folder.parent / "remote"
    aside = bucket.rename(bucket.with_name("aside"))
    bucket.touch()
    try:
        yield
    finally:
        bucket.unlink()
        aside.rename(bucket)


@pytest.mark.long
def test_mirroring_and_a_failover_go_on_while_the_bucket_is_down(pair: Pair) -> None:
    mirror = tiered_mirror(pair)
    with bucket_down(pair.b):
        pair.write(pair.a, keyed("second", 1))
        pair.catch_up(mirror)
        wait_for(lambda: "last upload failed" in mirror.run("--describe"), "word of the bucket")
        mirror.stop()
        pair.write(pair.b, keyed("own", 1))

    all_remote(pair, pair.b)
    assert values(pair.read(pair.b))[3:] == ["committed-first", "second", "own"]


@pytest.mark.long
def test_a_replica_built_from_the_remote_tier_has_no_mirrored_producer(pair: Pair) -> None:
    lab, topic = pair.lab, pair.topic
    settings = {**PROMPT_RETENTION, **folder_tier(lab), "default.replication.factor": "2"}
    pair.b = copy = lab.kafka(name="two", size=2, settings=settings, plugin=True)
    mirror = tiered_mirror(pair)
    producers = CollidingProducers(lab, pair.a, copy, topic, pairs=1)
    mirrored = pair.assert_same_reads(mirror)
    mirror.stop()
    all_remote(pair, copy)

    [follower] = copy.nodes.keys() - {copy.partition(topic).leader}
    rebuild_from_remote_tier(copy, copy.nodes[follower], topic)

    assert pair.read(copy) == mirrored
    pair.configure(copy, {"local.retention.ms": str(HOUR_MS)})
    producers.check("on the new replica")


@pytest.mark.long
def test_the_remote_log_metadata_does_not_narrow_a_wildcard_acl(lab: Lab, topic: str) -> None:
    source = lab.kafka(name="a", settings=AUTHORIZER)
    copy = lab.kafka(name="b", settings={**AUTHORIZER, **folder_tier(lab)}, plugin=True)
    wait_for(lambda: "__remote_log_metadata" in copy.metadata().topics, "Kafka's own topic")
    source.create_topic(topic)
    wildcard = allow("alice", Operation.READ, Resource.TOPIC, "*")
    grant(source, wildcard)

    lab.mirror(source, copy, topic)

    wait_until_equal(lambda: acls_of(copy), {wildcard})
