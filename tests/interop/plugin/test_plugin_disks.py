"""Brokers with two log.dirs: replicas that move between them, and a disk that fails."""

import base64
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import wire
from harness.clients import numbered, values
from harness.collision import CollidingProducers
from harness.kafka import REPLICATED, Kafka, Node
from harness.lab import Lab
from harness.log_files import Batch, read_log, segments
from harness.mirror import Mirror
from harness.plugin.disks import (
    DISK_SETTINGS,
    STALLING_BYTES,
    await_move,
    begin_move,
    fail_disk,
    move,
    moves_stalled,
    other_disk,
    repair_disk,
)
from harness.plugin.stored import RELEASES, dead_source
from harness.process import output_of, run
from harness.waiting import eventually, wait_for, wait_until_equal

# A node that was killed cannot register again until its old session has run out.
SETTINGS = {**DISK_SETTINGS, "broker.session.timeout.ms": REPLICATED["broker.session.timeout.ms"]}


@pytest.fixture(scope="module")
def copy(shared_lab: Lab) -> Iterator[Kafka]:
    """Only its first test can stall a move, and its last leaves the second disk failed."""
    kafka = shared_lab.kafka(name="two-disks", settings=SETTINGS, plugin=True, disks=2)
    yield kafka
    kafka.kill()


def mirrored(source: Kafka, destination: Kafka, topic: str) -> Mirror:
    source.create_topic(topic)
    source.write(topic, numbered("first", 3))
    mirror = Mirror(topic, source, destination)
    mirror.create({"acls.include": ""})
    mirror.start(topic)
    assert_mirrors(mirror, topic)
    return mirror


def assert_mirrors(mirror: Mirror, topic: str) -> None:
    """It takes what the source gets next, and nothing from a client."""
    source, copy = mirror.source, mirror.destination
    assert isinstance(copy, Kafka)
    source.write(topic, ["next"])
    mirror.wait_until_identical(topic)
    wait_until_equal(lambda: copy.read(topic), source.read(topic))
    error, _ = wire.try_produce(copy.leader_address(topic), topic, 0, Batch.of(["stray"]))
    assert error == wire.POLICY_VIOLATION


def begin_stalled_move(kafka: Kafka, topic: str) -> Path:
    """Gives the disk, once the copy on it is level with the log."""
    node = kafka.nodes[1]
    disk = other_disk(node, topic)
    begin_move(kafka, node, disk, topic)
    wait_until_equal(
        lambda: [read_log(folder) for folder in disk.glob(f"{topic}-0.*-future")],
        [kafka.batches(topic)],
    )
    return disk


def is_assigned(node: Node, disk: Path) -> bool:
    """Whether the metadata log's last change of a directory is to this one."""

    def last_mention(directory: Path) -> int:
        text = (directory / "meta.properties").read_text().split("directory.id=")[1].split()[0]
        return log.rfind(base64.urlsafe_b64decode(text + "=="))

    log = b"".join(batch.data for batch in read_log(node.data / "__cluster_metadata-0"))
    return max(node.disks, key=last_mention) == disk


def salvaged(mirror: Mirror) -> list[str]:
    lines = mirror.run("--salvage", "--export", "-").splitlines()
    return [json.loads(line)["value"] for line in lines]


def test_a_move_brings_back_no_truncated_record(
    lab: Lab, copy: Kafka, kafka: Kafka, topic: str
) -> None:
    """Two copies of one topic fail over in the same epoch, and then one follows the other."""
    node, sibling = copy.nodes[1], lab.broker()
    first = mirrored(kafka, copy, topic)
    second = lab.mirror(kafka, sibling, topic, {"acls.include": ""})
    second.wait_until_identical(topic)
    first.stop()
    second.stop()
    # A fetch that began with the reset would use up the throttle, and store nothing beyond it.
    wait_for(lambda: segments(node.folder_of(topic))[1:], "the reset's segment to end")
    own = "on one disk".ljust(STALLING_BYTES)
    copy.write(topic, [own])
    sibling.write(topic, ["in its place"])
    assert copy.batches(topic)[-1].epoch == sibling.batches(topic)[-1].epoch

    with moves_stalled(copy, node):
        disk = begin_stalled_move(copy, topic)
        [outdated] = disk.glob(f"{topic}-0.*-future")
        mirror = lab.mirror(sibling, copy, topic, {"acls.include": ""})
        mirror.wait_until_identical(topic)
        # Kafka would truncate it too, but only if it looked before the mirror had refilled the log.
        wait_for(lambda: not outdated.exists(), "the outdated copy to be dropped")
        assert node.folder_of(topic).parent != disk
    await_move(node, disk, topic)
    assert_mirrors(mirror, topic)

    mirror.stop()
    copy.write(topic, ["on the other"])
    mirror.start(topic)
    assert_mirrors(mirror, topic)
    assert [len(list(disk.glob("*.manifest"))) for disk in node.disks] == [1, 1]
    assert salvaged(mirror) == [own, "on the other"]
    mirror.run("--salvage", "--topics", topic, "--purge")
    assert not [file for disk in node.disks for file in disk.glob("*kmirror-tail-*")]


def test_a_replica_moves_while_it_mirrors_and_after_a_failover(
    lab: Lab, copy: Kafka, kafka: Kafka, topic: str
) -> None:
    node = copy.nodes[1]
    mirror = mirrored(kafka, copy, topic)
    producers = CollidingProducers(lab, kafka, copy, topic, pairs=1)
    own_files = {"kmirror-compacted": "version: 1\nend: 2\ncatching_up: false\n"}
    (node.folder_of(topic) / "kmirror-compacted").write_text(own_files["kmirror-compacted"])

    disk = other_disk(node, topic)
    begin_move(copy, node, disk, topic)
    with kafka.producer() as producer:
        wait_for(
            lambda: producer.send(topic, ["meanwhile"]) and node.folder_of(topic).parent == disk,
            "the move",
        )
    await_move(node, disk, topic)
    assert_mirrors(mirror, topic)
    found = {file.name: file.read_text() for file in node.folder_of(topic).glob("kmirror*")}
    assert found == {**own_files, "kmirror.origin": ""}

    mirror.stop()
    move(copy, node, other_disk(node, topic), topic)
    producers.check("after the move")


def test_topics_are_made_again_beside_a_failed_disk(copy: Kafka, kafka: Kafka, topic: str) -> None:
    node = copy.nodes[1]
    good, bad = node.disks
    spared, same_id, new_id = (f"{topic}-{name}" for name in ("spared", "same-id", "new-id"))
    mirrors = {name: mirrored(kafka, copy, name) for name in (spared, same_id)}
    copy.create_topic(new_id)
    places = {spared: good, same_id: bad, new_id: bad, "__consumer_offsets": good}
    copy.commit_offsets(spared, {"makes-the-offsets-topic": 0})
    for name, disk in places.items():
        begin_move(copy, node, disk, name)
    for name, disk in places.items():
        await_move(node, disk, name)
    mirrors[same_id].stop()

    fail_disk(node, bad)
    assert_mirrors(mirrors[spared], spared)
    assert f"{bad}, which is offline" in mirrors[spared].refusal("--salvage")

    for name in (same_id, new_id):
        copy.admin("delete_topic", topic=name)
    wait_for(lambda: not {same_id, new_id} & copy.metadata().topics.keys(), "the deletions")
    mirrors[same_id].start(same_id)
    assert_mirrors(mirrors[same_id], same_id)
    mirrored(kafka, copy, new_id).stop()
    copy.write(new_id, ["own"])
    assert values(copy.read(new_id))[-1] == "own"


@pytest.mark.long
def test_a_crash_in_a_move_loses_no_record_and_no_reset(lab: Lab, kafka: Kafka, topic: str) -> None:
    copy = lab.kafka(settings=SETTINGS, plugin=True, disks=2)
    node = copy.nodes[1]
    mirror = mirrored(kafka, copy, topic)
    producers = CollidingProducers(lab, kafka, copy, topic, pairs=3)
    kafka.write(topic, ["." * STALLING_BYTES])
    mirror.wait_until_identical(topic)

    with moves_stalled(copy, node):
        disk = begin_stalled_move(copy, topic)
        # Once the controller names the new disk, Kafka alone would start from the copy.
        wait_for(lambda: is_assigned(node, disk), "the controller to hear of the move")
        mirror.stop()
        producers.check("during the move")
        before = copy.read(topic)
        copy.kill()
        copy.start()
        wait_until_equal(lambda: copy.read(topic), before)
    await_move(node, disk, topic)
    assert not list(disk.glob("kmirror-move-*"))
    producers.check("after the move")
    copy.kill()
    copy.start()
    producers.check("after a crash on the new disk")


@pytest.mark.long
def test_a_move_keeps_its_copy_while_the_original_does_not_load(lab: Lab, topic: str) -> None:
    kafka = lab.kafka(settings=SETTINGS, plugin=True, disks=2)
    node = kafka.nodes[1]
    good, dying = node.disks
    kafka.create_topic(topic)
    wait_until_equal(lambda: kafka.read(topic), [])
    move(kafka, node, dying, topic)
    record = "the last copy".ljust(STALLING_BYTES)
    kafka.write(topic, [record])
    with moves_stalled(kafka, node):
        begin_stalled_move(kafka, topic)
        wait_for(lambda: is_assigned(node, good), "the controller to hear of the move")
        kafka.kill()
        [segment] = (dying / f"{topic}-0").glob("*.log")
        segment.unlink()
        segment.mkdir()
        kafka.start()

    def check_offline() -> None:
        error, _ = wire.produce_once(node.address, topic, 0, Batch.of(["into an empty log"]))
        assert error != 0
        assert not (good / f"{topic}-0").exists()
        [held] = good.glob(f"*-stray/{topic}-0.*-future")
        assert f"is kept in {held}" in node.server.output()

    check_offline()
    kafka.stop(1)
    kafka.start()
    check_offline()

    kafka.stop(1)
    with node.properties.open("a") as properties:
        print(f"log.dirs={good}", file=properties)
    kafka.start()
    wait_until_equal(lambda: values(kafka.read(topic)), [record])
    assert not list(good.glob("*-stray"))


@pytest.mark.long
def test_a_replicated_mirror_outlives_a_disk(lab: Lab, kafka: Kafka, topic: str) -> None:
    copy = lab.kafka(size=3, settings={**REPLICATED, **SETTINGS}, plugin=True, disks=2)
    mirror = mirrored(kafka, copy, topic)
    producers = CollidingProducers(lab, kafka, copy, topic, pairs=2)
    copy.lead_from(3, [topic])
    for node in copy.nodes.values():
        move(copy, node, node.disks[1], topic)
    node = copy.nodes[3]

    fail_disk(node, node.disks[1])
    wait_for(lambda: copy.partition(topic).leader in (1, 2), "another leader")
    kafka.write(topic, ["without the disk"])
    wait_until_equal(lambda: copy.read(topic), kafka.read(topic))
    copy.stop(3)
    copy.start(3)
    mirror.stop()
    producers.check("without the disk")

    copy.stop(3)
    repair_disk(node.disks[1])
    copy.start(3)
    copy.wait_until_in_sync(topic)
    move(copy, node, node.disks[0], topic)
    copy.lead_from(3, [topic])
    producers.check("on the replica that missed the stop")
    assert copy.agreed_batches(topic)


def restore_release(node: Node, metadata: Path) -> None:
    """Puts what it stored on the last disk, and its metadata log on one of its own."""
    *new, old = node.disks
    for disk in node.disks:
        shutil.rmtree(disk)
    shutil.copytree(RELEASES[0], old)
    lines = (old / "meta.properties").read_text().splitlines(keepends=True)
    for disk in (*new, metadata):
        disk.mkdir()
        (disk / "meta.properties").write_text("".join(x for x in lines if "directory.id" not in x))
    shutil.move(old / "__cluster_metadata-0", metadata)
    with node.properties.open("a") as properties:
        print(f"metadata.log.dir={metadata}", file=properties)


def await_secret(mirror: Mirror) -> None:
    def check() -> None:
        [listed] = json.loads(output_of(mirror.tool("--list", "--json")))
        assert "ssl.key.password" in listed["config"]

    eventually(check)


@pytest.mark.long
def test_a_broker_with_one_disk_keeps_its_keys_there(lab: Lab) -> None:
    lab.enter_context(dead_source())
    kafka = lab.kafka(plugin=True, start=False)
    metadata, keys = lab.folder / "metadata", kafka.nodes[1].data / "kmirror.keys"
    restore_release(kafka.nodes[1], metadata)
    kafka.start()
    mirror = Mirror("a-to-b", kafka, kafka)
    await_secret(mirror)
    assert not (metadata / keys.name).exists()

    # Where they would be if it had had several disks until now.
    kafka.stop(1)
    stored = keys.read_bytes()
    shutil.move(keys, metadata)
    kafka.start()
    await_secret(mirror)
    assert keys.read_bytes() == stored


@pytest.mark.long
def test_what_a_release_stored_opens_beside_new_disks(lab: Lab) -> None:
    lab.enter_context(dead_source())
    kafka = lab.kafka(plugin=True, disks=2, start=False)
    node = kafka.nodes[1]
    restore_release(node, lab.folder / "metadata")
    kafka.start()
    mirror = Mirror("a-to-b", kafka, kafka)
    await_secret(mirror)
    assert salvaged(mirror) == ["cut"]
    mirror.wait_for_state("STOPPED", "stopped")
    kafka.write("stopped", ["later"])
    assert values(kafka.read("stopped")) == ["mirrored", "own", "later"]

    fail_disk(node, node.disks[-1])
    kafka.stop(1)
    kafka.start()
    await_secret(mirror)
    assert run(mirror.command("--salvage")).returncode == 1
