"""Drain, dry run, verify and salvage, with real Kafka as the source and each host as the copy."""

import base64
import json
import os
import pty
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest

from conftest import lab_for
from harness.clients import Producer, Settings, numbered, values
from harness.cluster import Cluster
from harness.java import Driver, JavaError
from harness.kafka import Kafka, Quorum
from harness.lab import Lab
from harness.log_files import Batch, segments, split_batches
from harness.mirror import Mirror
from harness.process import output_of, run, tied_to_us
from harness.waiting import TIMEOUT_SECONDS, wait_for, wait_until_equal

# Only a start and a drain sync, so nothing arrives by luck.
NO_PERIODIC_SYNC = {"mirror.metadata.refresh.interval.ms": "3600000"}
COMPACT_AT_ONCE = {"cleanup.policy": "compact", "min.cleanable.dirty.ratio": "0", "segment.ms": "1"}
# Long enough that a busy machine does not make a running producer look quiet.
QUIET_PERIOD = ("--quiet-period", "3s")


@pytest.fixture(scope="module")
def module_lab(
    request: pytest.FixtureRequest, driver: Driver, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Lab]:
    with lab_for(request, driver, tmp_path_factory.mktemp("operations")) as lab:
        yield lab


@pytest.fixture(scope="module", params=["broker", "plugin"])
def destination(request: pytest.FixtureRequest, module_lab: Lab) -> Cluster:
    if request.param == "broker":
        return module_lab.broker("broker", NO_PERIODIC_SYNC)
    return module_lab.kafka(name="plugin", plugin=True, settings=NO_PERIODIC_SYNC)


@pytest.fixture(scope="module")
def standby(module_lab: Lab) -> Kafka:
    """The source of a failback has been a destination, so it needs the plug-in."""
    return module_lab.kafka(name="standby", plugin=True)


@pytest.fixture
def mirror(kafka: Kafka, destination: Cluster, topic: str) -> Mirror:
    return Mirror(topic, kafka, destination)


def catch_up(mirror: Mirror, topic: str, settings: Settings = {}) -> None:
    mirror.create(settings)
    mirror.start(topic)
    mirror.wait_until_identical(topic)


def report(mirror: Mirror, *arguments: str | Path, status: int = 0) -> Any:
    result = run(mirror.command("--json", *arguments))
    assert result.returncode == status, result.stdout + result.stderr
    return json.loads(result.stdout)


def span(batches: list[Batch]) -> dict[str, int] | None:
    return {"from": batches[0].offset, "to": batches[-1].last_offset + 1} if batches else None


def transactional(cluster: Cluster, name: str) -> Producer:
    return cluster.producer({"transactional.id": name, "transaction.timeout.ms": "900000"})


def drain_under_load(
    mirror: Mirror, topic: str, timeout: int, enough: Callable[[str], bool]
) -> tuple[int, Any, str]:
    """Produces, consumes and commits until the drain ends, or its progress says `enough`."""
    source, progress = mirror.source, mirror.destination.folder / f"{topic}.progress"
    command = mirror.command("--stop", "--drain", *QUIET_PERIOD, f"--timeout={timeout}", "--json")
    with source.producer() as producer, source.consumer({"group.id": topic}) as consumer:

        def work() -> None:
            for partition in range(2):
                producer.send(topic, numbered("live", 5), partition)
            consumer.read(10)
            consumer.commit()

        consumer.subscribe(topic)
        work()
        with progress.open("w") as errors:
            drain = subprocess.Popen(tied_to_us(command), stdout=subprocess.PIPE, stderr=errors)
        while drain.poll() is None and not enough(progress.read_text()):
            work()
        output, _ = drain.communicate(timeout=2 * TIMEOUT_SECONDS)
    return drain.returncode, json.loads(output), progress.read_text()


def test_a_drain_leaves_nothing_behind(mirror: Mirror, topic: str) -> None:
    source, copy = mirror.source, mirror.destination
    source.create_topic(topic, 2)
    catch_up(mirror, topic)

    status, stop, progress = drain_under_load(mirror, topic, 80, lambda text: topic in text)

    assert (status, stop["stopped"], stop["writable"]) == (0, True, True), progress
    assert f"waiting for {topic}-" in progress
    for partition in range(2):
        records = source.read(topic, partition)
        assert copy.read(topic, partition) == records
        assert source.committed_offsets(topic, [topic], partition) == {topic: len(records)}
        assert copy.committed_offsets(topic, [topic], partition) == {topic: len(records)}
        row = stop["partitions"][partition]
        assert (row["lastMirroredOffset"], row["lastKnownLag"]) == (records[-1].offset, 0)
        copy.write(topic, ["local"], partition)


def test_a_drain_times_out_while_a_producer_goes_on(mirror: Mirror, topic: str) -> None:
    mirror.source.create_topic(topic, 3)
    catch_up(mirror, topic)

    status, stop, errors = drain_under_load(mirror, topic, 4, lambda _: False)

    assert (status, stop["stopped"]) == (1, False), errors
    assert {row["partition"] for row in stop["moving"]} == {0, 1}
    assert f"{topic}-0, {topic}-1" in errors.splitlines()[-1]
    assert [row["state"] for row in mirror.describe()] == ["MIRRORING"] * 3
    mirror.source.write(topic, ["later"])
    mirror.wait_until_identical(topic)
    with pytest.raises(JavaError, match=r"(?i)read.only|mirror"):
        mirror.destination.write(topic, ["refused"])


def test_a_drain_of_kafka_2_1_waits_for_a_transaction(lab: Lab, oldest: Kafka, topic: str) -> None:
    source = oldest
    source.create_topic(topic)
    mirror = Mirror(topic, source, lab.broker(settings=NO_PERIODIC_SYNC))
    drain = ("--stop", "--drain", "--quiet-period", "500ms")
    with transactional(source, topic) as producer:
        producer.begin()
        producer.send(topic, numbered("open", 3))
        catch_up(mirror, topic)
        held = report(mirror, *drain, "--timeout=3", status=1)
        assert "has a transaction open since offset 0" in held["moving"][0]["reason"]
        producer.commit()
    source.commit_offsets(topic, {topic: 2})

    stop = report(mirror, *drain)

    assert stop["partitions"][0]["lastKnownLag"] == 0
    assert values(mirror.destination.read(topic)) == numbered("open", 3)
    assert mirror.destination.committed_offsets(topic, [topic]) == {topic: 2}


@pytest.mark.long
def test_a_drain_waits_for_a_group_without_a_coordinator(lab: Lab, topic: str) -> None:
    source = lab.kafka(size=2, quorum=Quorum(dedicated=True))
    source.create_topic("first")
    source.commit_offsets("first", {topic: 0})  # Kafka now picks the only coordinator.
    coordinator = source.partition("__consumer_offsets").leader
    source.create_topic(topic, assignment=[[3 - coordinator]])
    source.write(topic, numbered("record", 3))
    source.commit_offsets(topic, {topic: 1})
    mirror = Mirror(topic, source, lab.broker(settings=NO_PERIODIC_SYNC))
    catch_up(mirror, topic)
    mirror.wait_for_groups(topic, [topic])
    source.commit_offsets(topic, {topic: 3})
    drain = ("--stop", "--drain", "--quiet-period", "500ms")

    source.stop(coordinator)
    held = report(mirror, *drain, "--timeout=4", status=1)
    assert f"cannot sync the group offsets: group {topic}" in held["moving"][0]["reason"]

    source.start(coordinator)
    report(mirror, *drain)
    assert mirror.destination.committed_offsets(topic, [topic]) == {topic: 3}


def test_a_stop_without_rollbacks_reports_a_torn_transaction(mirror: Mirror, topic: str) -> None:
    source = mirror.source
    early, late = f"{topic}-early", f"{topic}-late"
    for name in (early, late):
        source.create_topic(name)
    mirror.create({"mirror.failover.rollback.max.ms": "0"})
    mirror.start(f"{early},{late}")
    with transactional(source, topic) as producer:
        producer.begin()
        for name in (early, late):
            producer.send(name, numbered("half", 3))
        mirror.wait_until_identical(early, late)
        mirror.run("--pause", "--topics", late)
        mirror.wait_for_state("PAUSED", late)
        producer.commit()
    wait_until_equal(lambda: mirror.status(early)["destinationOffset"], 4)

    whole, torn = report(mirror, "--stop")["partitions"]

    assert (whole["lastMirroredOffset"], whole["abortedTransactions"]) == (3, [])
    [aborted] = torn["abortedTransactions"]
    assert aborted["producerId"] == source.batches(late)[0].producer_id
    assert (torn["lastMirroredOffset"], aborted["firstOffset"]) == (2, 0)
    assert aborted["committedOn"] == f"{early}-0"


def test_a_start_does_what_its_dry_run_said(mirror: Mirror, topic: str) -> None:
    source, copy, new = mirror.source, mirror.destination, f"{topic}-new"
    source.create_topic(topic, 2)
    for partition in range(2):
        source.write(topic, numbered("shared", 10 + partition), partition)
    catch_up(mirror, topic)
    mirror.stop()
    copy.write(topic, numbered("drill", 7))
    source.write(topic, numbered("production", 30))
    source.create_topic(new)
    source.write(new, numbered("deleted", 5))
    source.write(new, numbered("retained", 8))
    source.admin("delete_records", topic=new, partition=0, before=5)
    before = {(topic, partition): copy.batches(topic, partition) for partition in range(2)}

    plan = report(mirror, "--start", "--dry-run", "--topics", f"{topic}.*")

    assert {key: copy.batches(*key) for key in before} == before
    assert [(row["state"], row["writable"]) for row in mirror.describe()] == [("STOPPED", True)] * 2
    assert new not in copy.metadata().topics
    assert report(mirror, "--salvage")["tails"] == []
    assert [row["created"] for row in plan["topics"]] == [False, True]

    started = report(mirror, "--start", "--topics", f"{topic}.*")
    mirror.wait_until_identical(topic)
    wait_until_equal(lambda: mirror.status(new)["destinationOffset"], 13)

    assert [row["cutRange"] for row in plan["partitions"]] == [
        {"from": 10, "to": 18},  # The stop's MIRROR_PID_RESET, and the drill.
        {"from": 11, "to": 12},
        None,
    ]
    for planned, done in zip(plan["partitions"], started["partitions"], strict=True):
        key = planned["topic"], planned["partition"]
        old, now = before.get(key, []), copy.batches(*key)
        assert planned["keepRange"] == span([batch for batch in old if batch in now])
        assert planned["cutRange"] == span([batch for batch in old if batch not in now])
        assert planned["copyRange"] == span([batch for batch in now if batch not in old])
        assert done["cutRange"] == planned["cutRange"]
        assert (done["tail"] or {}).get("offsets") == planned["cutRange"]
    location = Path(started["partitions"][0]["tail"]["location"])
    # Our broker names a folder. The plug-in names a manifest, with the segments beside it.
    files = [*segments(location), *location.parent.glob(f"*.{location.stem}.log")]
    assert any(before[topic, 0][-1].data in file.read_bytes() for file in files)


def mirror_then_compact(mirror: Mirror, topic: str, settings: Settings = {}) -> None:
    """The copy gets records that the source then compacts away. Offset 3, key d, survives."""
    source = mirror.source
    source.create_topic(topic, configs=COMPACT_AT_ONCE)
    with source.producer() as producer:
        producer.send_keyed(topic, [(key, f"first-{key}") for key in "abcdef"])
        catch_up(mirror, topic, settings)
        producer.send_keyed(topic, [("a", "second-a"), ("b", None), ("f", "second-f")])

        def compacted() -> bool:
            # The last segment is never cleaned, and each write begins another.
            producer.send_keyed(topic, [("roll", "roll")])
            return "first-a" not in values(source.read(topic))

        wait_for(compacted, "the source's cleaner")
        [last] = producer.send_keyed(topic, [("last", "last")])
    wait_until_equal(lambda: mirror.status(topic)["destinationOffset"], last + 1)


def test_verify_passes_while_each_side_compacts_as_it_likes(mirror: Mirror, topic: str) -> None:
    mirror_then_compact(mirror, topic)

    [row] = report(mirror, "--verify")["partitions"]

    assert row["result"] == "same"
    assert row["comparedRange"] == {"from": 0, "to": mirror.status(topic)["sourceOffset"]}


def test_verify_names_a_record_that_was_changed_on_disk(mirror: Mirror, topic: str) -> None:
    # The copy keeps one segment, so no cleaner rewrites it under the test.
    mirror_then_compact(mirror, topic, {"topic.properties.exclude": "segment.ms"})
    [healthy] = report(mirror, "--verify")["partitions"]
    assert (healthy["result"], healthy["compactedRecords"] >= 3) == ("same", True)
    segment = segments(mirror.destination.partition_folder(topic))[0]
    original = split_batches(segment.read_bytes())[0].data
    assert Batch(original).with_crc().data == original
    changed = original.replace(b"first-d", b"First-d")

    def overwrite(batch: bytes) -> None:
        with segment.open("r+b") as file:
            file.write(batch)

    overwrite(Batch(changed).with_crc().data)
    assert "First-d" in values(mirror.destination.read(topic))
    [row] = report(mirror, "--verify", status=1)["partitions"]
    assert (row["result"], row["firstDifference"]) == ("different", 3)
    assert f"{topic}-0 differs at offset 3: " in run(mirror.command("--verify")).stderr

    overwrite(changed)  # With its old CRC.
    [row] = report(mirror, "--verify", status=1)["partitions"]
    assert (row["result"], row["firstDifference"]) == ("different", 3)

    overwrite(original)
    assert "1 of 1 partition" in mirror.run("--verify")
    assert mirror.status(topic)["state"] == "MIRRORING"


def read_export(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_text("ascii").splitlines()]


def test_a_failback_keeps_every_acknowledged_record(
    lab: Lab, destination: Cluster, standby: Kafka, topic: str
) -> None:
    primary = destination
    acknowledged: set[tuple[int, int, str | None]] = set()

    def write(cluster: Cluster, prefix: str, count: int, codec: str = "none") -> None:
        for partition in range(2):
            records = numbered(f"{prefix}-{partition}", count)
            offsets = cluster.write(topic, records, partition, {"compression.type": codec})
            acknowledged.update((partition, *pair) for pair in zip(offsets, records, strict=True))

    primary.create_topic(topic, 2)
    write(primary, "shared", 100)
    outage = lab.link(primary)
    forward = Mirror(topic, primary, standby)
    catch_up(forward, topic, {"bootstrap.servers": outage.address})
    outage.hold_after(0)
    write(primary, "stranded", 50, "zstd")
    write(primary, "x" * 1000, 1200)  # More than one response holds.
    forward.stop()
    write(standby, "during-the-outage", 70)

    back = Mirror(topic, standby, primary)
    catch_up(back, topic)
    back.run("--stop", "--drain", "--quiet-period", "100ms")
    back.run("--salvage", "--export", file := lab.folder / "tails.jsonl")

    logged = {(p, r.offset, r.value) for p in range(2) for r in primary.read(topic, p)}
    exported = [(r["partition"], r["offset"], r["value"]) for r in read_export(file)]
    assert (len(logged), len(exported)) == (2 * 170, 2 * 1250)
    assert logged | set(exported) == acknowledged


def cut_everything(mirror: Mirror, topic: str) -> None:
    """A new mirror that may not search for where the logs parted sets the whole copy aside."""
    catch_up(mirror, topic)
    mirror.stop()
    mirror.run("--delete")
    catch_up(mirror, topic, {"mirror.alignment": "lme"})
    mirror.run("--salvage", "--topics", topic, "--purge")  # The stop's producer reset.


def test_an_export_has_all_that_a_record_had(lab: Lab, mirror: Mirror, topic: str) -> None:
    source, blob, file = mirror.source, lab.folder / "blob", lab.folder / "tails.jsonl"
    source.create_topic(topic)
    blob.write_bytes(bytes(range(256)))
    key = 'k\u00e9y "\n\x1b[2J'
    headers = [
        "-H",
        "trace=abc",
        "-H",
        b"raw=\xff\xfe".decode(errors="surrogateescape"),
        "-H",
        "no",
    ]
    output_of(["kcat", "-b", source.address, "-P", "-t", topic, "-k", key, *headers, blob])
    with transactional(source, topic) as producer:
        for end in (producer.commit, producer.abort):
            producer.begin()
            producer.send_keyed(topic, [(end.__name__, ""), (end.__name__, None)])
            end()
    wait_until_equal(lambda: source.batches(topic)[-1].control_type, "ABORT")
    consume = ["kcat", "-b", source.address, "-C", "-t", topic, "-c", "1", "-f", "%T"]
    timestamp = int(output_of(consume))
    cut_everything(mirror, topic)

    [tail] = report(mirror, "--salvage", "--set-aside", "--export", file)["tails"]

    binary, *others = read_export(file)
    assert tail["exportedRecords"] == 5
    assert (binary["key"], binary["timestamp"], binary["transaction"]) == (key, timestamp, None)
    assert base64.b64decode(binary["value"]["base64"]) == blob.read_bytes()
    assert binary["headers"] == [
        {"key": "trace", "value": "abc"},
        {"key": "raw", "value": {"base64": "//4="}},
        {"key": "no", "value": None},
    ]
    assert [(r["offset"], r["key"], r["value"], r["transaction"]) for r in others] == [
        (1, "commit", "", "committed"),
        (2, "commit", None, "committed"),
        (4, "abort", "", "aborted"),
        (5, "abort", None, "aborted"),
    ]
    assert mirror.run("--salvage", "--set-aside", "--export", "-") == file.read_text()


def test_a_purge_follows_only_a_whole_export(lab: Lab, mirror: Mirror, topic: str) -> None:
    mirror.source.create_topic(topic)
    mirror.source.write(topic, numbered("record", 10))
    cut_everything(mirror, topic)
    [tail] = report(mirror, "--salvage")["tails"]
    file = lab.folder / "tails.jsonl"
    purge = mirror.command("--salvage", "--tail", tail["tail"], "--export", file, "--purge")

    too_large = run(["prlimit", "--fsize=1000", *purge])
    with Path("/dev/full").open("w") as full:
        command = mirror.command("--salvage", "--set-aside", "--export", "-")
        no_space = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, check=False)

    assert (too_large.returncode, no_space.returncode) == (1, 1)
    assert "File too large" in too_large.stderr
    assert list(lab.folder.iterdir()) == []
    assert report(mirror, "--salvage")["tails"] == [tail]

    output_of(purge)

    assert [record["value"] for record in read_export(file)] == numbered("record", 10)
    assert report(mirror, "--salvage")["tails"] == []
    assert not Path(tail["location"]).exists()


def test_watch_redraws_a_terminal(lab: Lab, kafka: Kafka, topic: str) -> None:
    kafka.create_topic(topic)
    kafka.write(topic, numbered("record", 10))
    mirror = lab.mirror(kafka, lab.broker(), topic)
    mirror.wait_until_identical(topic)
    watch = mirror.command("--describe", "--watch", "--interval", "10ms")
    screen, terminal = pty.openpty()

    with closing(os.fdopen(screen, "rb", 0)) as reader:
        process = subprocess.Popen(tied_to_us(["env", "TERM=xterm", *watch]), stdout=terminal)
        os.close(terminal)
        drawn = b""
        while drawn.count(b"\x1b[J") < 2:
            drawn += reader.read(4096)
        process.terminate()
        process.wait()

    assert drawn.startswith(b"\x1b[H")
    assert b"lag 0, 0 offsets/s, 0 B/s, catch-up: done" in drawn
