"""How the plug-in keeps the mirrors' settings and topics in Kafka's metadata log."""

import hashlib
import json
import re
import struct
from pathlib import Path

import pytest

from harness.broker import Broker
from harness.credentials import plain_users
from harness.java import QUICK_JVM, Jvm
from harness.kafka import Kafka
from harness.lab import Lab
from harness.log_files import read_log
from harness.mirror import Mirror
from harness.plugin.calls import Caller, fields
from harness.plugin.stored import RELEASES, node_on
from harness.process import output_of
from harness.waiting import eventually, wait_for, wait_until_equal

# Idle partitions are to cost little, and the metadata log is to keep every record.
SETTINGS = {
    "broker.session.timeout.ms": "4000",
    "mirror.metadata.refresh.interval.ms": "60000",
    "metadata.log.max.record.bytes.between.snapshots": str(1 << 30),
}
PORTION_BYTES = 3_072_000


class RoomyKafka(Kafka):
    """Has the heap for 10,000 logs."""

    _JVM = Jvm(heap=("-Xms128m", "-Xmx2g"), tuning=QUICK_JVM.tuning)


def metadata_folder(node: Kafka) -> Path:
    return node.nodes[1].data / "__cluster_metadata-0"


def catalog_bytes(node: Kafka) -> int:
    """Of every setting that has ever been written for the catalog."""
    setting = re.compile(rb"kmirror\.catalog[.a-z/0-9]*#\d+[\x80-\xff]*[\x00-\x7f][A-Za-z0-9+/=]*")
    return sum(len(it) for b in read_log(metadata_folder(node)) for it in setting.findall(b.data))


def stored_parts(node: Kafka) -> set[int]:
    """The versions whose first piece has been written, and not removed since."""
    parts: set[int] = set()
    for batch in read_log(metadata_folder(node)):
        for version, length in re.findall(rb"(?s)kmirror\.catalog\.part/(\d+)#0(.)", batch.data):
            (parts.discard if length == b"\0" else parts.add)(int(version))
    return parts


def name_of(number: int) -> str:
    """So long that 10,000 of them are more than one batch of the metadata log holds."""
    return f"topic-{number:05}".ljust(240, "x")


def add_topics(source: Broker, mirror: Mirror, numbers: range) -> None:
    with source.admin_client() as admin:
        for number in numbers:
            layout = {"partitions": 1, "replicas": 1, "assignment": ()}
            admin.call("create_topic", topic=name_of(number), configs={}, **layout)
    mirror.run("--start", "--topics", "topic-.*", "--timeout", "170s")

    def all_mirror() -> None:
        assert [row["state"] for row in mirror.describe()] == ["MIRRORING"] * numbers.stop

    eventually(all_mirror, 300)


def bytes_of_a_pause(mirror: Mirror, node: Kafka, number: int) -> int:
    """The least of three, since the sync may write at the same time."""
    sizes = []
    for action in ("--pause", "--resume", "--pause"):
        before = catalog_bytes(node)
        mirror.run(action, "--topics", name_of(number))
        sizes.append(catalog_bytes(node) - before)
    mirror.run("--resume", "--topics", name_of(number))
    return min(sizes)


@pytest.mark.parametrize(
    ("few", "many"), [(3, 150), pytest.param(100, 10_000, marks=pytest.mark.long)]
)
def test_a_change_of_one_topic_writes_no_more_among_many(lab: Lab, few: int, many: int) -> None:
    source = lab.broker()
    node = RoomyKafka(lab.driver, lab.folder / "kafka", settings=SETTINGS, plugin=True)
    lab.callback(node.kill)
    node.start()
    mirror = Mirror("m", source, node)
    mirror.create()
    add_topics(source, mirror, range(few))
    among_few = bytes_of_a_pause(mirror, node, 1)
    add_topics(source, mirror, range(few, many))
    among_many = bytes_of_a_pause(mirror, node, 1)
    print(f"a pause writes {among_few} bytes among {few} topics, and {among_many} among {many}")
    assert 0 < among_many < 1.1 * among_few

    # To stop them all would take a second open file for each, which few machines allow.
    source.kill()
    before = catalog_bytes(node)
    mirror.run("--pause", "--topics", "topic-.*", "--timeout", "170s")
    print(f"pausing them all writes {catalog_bytes(node) - before} bytes")
    node.stop(1)
    node.start()

    def all_paused() -> None:
        assert [row["state"] for row in mirror.describe()] == ["PAUSED"] * many

    eventually(all_paused, 300)
    mirror.run("--stop", "--topics", name_of(many - 1))
    assert node.write(name_of(many - 1), ["own"]) == [1]


def test_parts_go_once_they_are_outweighed_or_hold_an_old_secret(lab: Lab) -> None:
    source, node = lab.broker(), lab.kafka(settings=SETTINGS, plugin=True)
    mirror = Mirror("m", source, node)
    mirror.create({"ssl.key.password": "first"})
    assert not stored_parts(node)
    add_topics(source, mirror, range(40))
    first = min(stored_parts(node))
    for action in ["--pause", "--resume"] * 2:
        mirror.run(action, "--topics", "topic-.*")
    wait_for(lambda: first not in stored_parts(node), "the first part to go")

    earlier = stored_parts(node)
    mirror.run("--alter", "--mirror-config", mirror.config_file({"ssl.key.password": "second"}))
    wait_for(lambda: not earlier & stored_parts(node), "the old secret to go")

    mirror.stop()
    mirror.run("--delete")
    wait_for(lambda: not stored_parts(node), "one value again, which every release reads")


def portions(version: int, filling: bytes) -> list[bytes]:
    """The writes of a whole catalog without entries, which removes a key that is the filling."""
    part = struct.pack(">iq", 1, version) + fields(0, 1, filling)
    writes = []
    for at in range(0, len(part), PORTION_BYTES):
        digest = hashlib.sha256(part).digest() if at + PORTION_BYTES >= len(part) else b""
        head = fields("WriteCatalogPart") + struct.pack(">qi", version, at)
        writes.append(head + fields(part[at : at + PORTION_BYTES], digest) + b"\1\0")
    return writes


def test_a_part_in_portions_is_disturbed_by_no_other_until_it_is_abandoned(lab: Lab) -> None:
    users = plain_users({"broker": "pw"}, own="broker")
    settings = {
        "listener.name.controller.plain.sasl.jaas.config": users,
        "sasl.enabled.mechanisms": "PLAIN",
        "sasl.mechanism.controller.protocol": "PLAIN",
    }
    node = lab.kafka(settings=settings, listeners={"CONTROLLER": "SASL_PLAINTEXT"}, plugin=True)
    controller = Caller(node.controller_address(1), "broker", "pw")

    def outcomes(*writes: bytes) -> list[str]:
        return [error.split(":")[0] for error in controller.perform(writes)]

    first, second = (portions(1, letter * PORTION_BYTES) for letter in (b"a", b"b"))
    assert outcomes(first[0], second[0], first[1]) == ["", "RETRIABLE", ""]

    abandoned, [small] = portions(2, b"a" * PORTION_BYTES), portions(2, b"b")
    assert outcomes(abandoned[0], small) == ["", "RETRIABLE"]
    wait_until_equal(lambda: outcomes(small), [""])
    assert outcomes(abandoned[1]) == ["CONFLICT"]


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_releases_catalog_goes_on_in_parts(lab: Lab, release: Path) -> None:
    node = node_on(lab, release)
    node.start()
    mirror = Mirror("a-to-b", node, node)
    wait_for(lambda: "kmirror-plugin.required" in node.output(), "the feature")

    def listed() -> object:
        return json.loads(output_of(mirror.tool("--list", "--json")))[0]["config"]

    config = listed()
    mirror.stop()
    assert stored_parts(node)
    node.stop(1)
    node.start()
    assert listed() == config
    assert {row["state"] for row in mirror.describe()} == {"STOPPED"}
