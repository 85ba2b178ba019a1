"""Has the plug-in write a log directory with each of its formats, for plugin/test/stored/.

A release that changes a format adds it here and to test_plugin_stored.py. After `./dev plugin`:

    PYTHONPATH=tests/interop python3 tests/interop/upgrades/store_release.py \\
        plugin/test/stored/VERSION
"""

import json
import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from harness.clients import Settings
from harness.java import Driver
from harness.kafka import Kafka
from harness.lab import Lab
from harness.mirror import Mirror
from harness.plugin.pair import COMPACT, HURRIED
from harness.plugin.stored import JOURNAL, PREFIX, SECRET, SOURCE_PORT, dead_source
from harness.process import LOOPBACK
from harness.reads import Partition, Survey, wait_for_markers
from harness.transactions.failover import wait_until_following
from harness.waiting import wait_for, wait_until_equal

FOR_EVER = {"retention.ms": "-1"}
PREFIXED = {"topics.prefix": PREFIX}
MOVED = {"bootstrap.servers": f"{LOOPBACK}:{SOURCE_PORT}"}


def stop_and_truncate(lab: Lab, node: Kafka) -> Mirror:
    """What every release has stored, but for the pause and the secret."""
    source = lab.broker("a")
    for topic, partitions in {"paused": 2, "stopped": 1}.items():
        source.create_topic(topic, partitions, configs=FOR_EVER)
        source.write(topic, ["mirrored"])
    mirror = lab.mirror(source, node, "paused,stopped")
    mirror.wait_until_identical("paused", "stopped")
    wait_for(
        lambda: all("retention.ms=-1" in node.topic_configs(t) for t in ("paused", "stopped")),
        "the topics' settings",
    )
    mirror.run("--stop", "--topics", "stopped")
    node.write("stopped", ["cut"])
    mirror.start("stopped")
    mirror.run("--stop", "--topics", "stopped")
    node.write("stopped", ["own"])
    return mirror


def close_for_a_switchover(lab: Lab, node: Kafka) -> None:
    """Leaves a guard."""
    node.create_topic("closed", configs=FOR_EVER)
    node.write("closed", ["moved"])
    lab.mirror(node, lab.broker("c"), "closed").run("--switchover")


def compact(node: Kafka) -> None:
    """Leaves a kmirror-compacted."""
    node.create_topic("table", configs=COMPACT | HURRIED)
    with node.producer() as producer:

        def write_and_look() -> bool:
            producer.send_keyed("table", [("key", "value")])
            return (node.partition_folder("table") / "kmirror-compacted").exists()

        wait_for(write_and_look, "the cleaner")


def catch_up(mirror: Mirror, topic: str) -> None:
    there = Survey(mirror.source, [Partition(topic, 0)])
    wait_for_markers(there)
    [end] = there.ends().values()
    mirror.wait_for_state("MIRRORING", PREFIX + topic)
    wait_for(lambda: mirror.status(PREFIX + topic)["destinationOffset"] == end, topic)


def leave_out_and_set_aside(mirror: Mirror) -> None:
    for topic in ("recent", "trimmed"):
        mirror.source.create_topic(topic, configs=FOR_EVER)
        mirror.source.write(topic, ["old"])
    mirror.run("--start", "--topics", "recent", "--from", "latest")
    mirror.start("trimmed")
    for topic in ("recent", "trimmed"):
        mirror.source.write(topic, ["new"])
        catch_up(mirror, topic)
    mirror.run("--stop", "--topics", PREFIX + "trimmed")
    mirror.source.admin("delete_records", topic="trimmed", partition=0, before=1)
    mirror.start("trimmed")
    catch_up(mirror, "trimmed")


def tear_a_transaction(mirror: Mirror, debits: str, credits: str) -> None:
    """The copy gets half of "torn", and after its marker that of "kept"."""
    source = mirror.source
    for topic in (debits, credits):
        source.create_topic(topic, configs=FOR_EVER)
    mirror.start(f"{debits},{credits}")
    with (
        source.producer({"transactional.id": debits}) as one,
        source.producer({"transactional.id": credits}) as other,
    ):
        one.begin()
        for topic in (debits, credits):
            one.send(topic, ["whole"])
        one.commit()
        for topic in (debits, credits):
            catch_up(mirror, topic)
        wait_until_following(mirror)
        mirror.run("--pause", "--topics", PREFIX + credits)
        mirror.wait_for_state("PAUSED", PREFIX + credits)
        other.begin()
        other.send(debits, ["kept"])
        one.begin()
        for topic in (debits, credits):
            one.send(topic, ["torn"])
        one.commit()
        wait_for_markers(Survey(source, [Partition(credits, 0)]))
        other.commit()
    catch_up(mirror, debits)


def lose_a_source_of_transactions(lab: Lab, node: Kafka) -> Mirror:
    """One torn transaction has been taken back, and only the journal knows of another."""
    mirror = Mirror("east-to-b", lab.kafka(name="east"), node)
    mirror.create(PREFIXED)
    leave_out_and_set_aside(mirror)
    tear_a_transaction(mirror, "orders", "invoices")
    mirror.run("--stop", "--topics", f"{PREFIX}orders,{PREFIX}invoices")
    tear_a_transaction(mirror, "debits", "credits")

    def taken_back() -> int:
        report = json.loads(mirror.run("--stop", "--dry-run", "--json"))
        return int(report["transactions"]["rolledBack"])

    wait_until_equal(taken_back, 1)
    snapshots = node.batches(JOURNAL)
    mirror.source.commit_offsets("debits", {"tellers": 1})  # Any news leads to a snapshot.
    wait_for(lambda: node.batches(JOURNAL) != snapshots, "a snapshot")
    mirror.source.kill()
    return mirror


def alter(mirror: Mirror, settings: Settings) -> None:
    mirror.run("--alter", "--mirror-config", mirror.config_file(settings))


def store(lab: Lab, target: Path) -> None:
    node = lab.kafka(name="b", plugin=True)
    first = stop_and_truncate(lab, node)
    close_for_a_switchover(lab, node)
    compact(node)
    second = lose_a_source_of_transactions(lab, node)
    with dead_source():
        alter(second, MOVED | PREFIXED)
        alter(first, MOVED | {SECRET: "of no use"})
        first.run("--pause", "--topics", "paused")
        for partition in range(2):
            first.wait_for_state("PAUSED", "paused", partition)
        node.stop(1)
    rebuilt = ("*.index", "*.timeindex", "*.deleted", ".lock", ".kafka_cleanshutdown")
    # Git keeps no empty folder, and the plug-in makes this one again.
    ignored = shutil.ignore_patterns(*rebuilt, "this-cluster-has-mirror-topics.*")
    shutil.copytree(node.nodes[1].data, target, ignore=ignored)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Driver(Path(scratch))) as java,
        Lab(java, Path(scratch)) as place,
    ):
        store(place, Path(sys.argv[1]))
