"""Log directories that releases of the plug-in wrote, and data of a release that is yet to come.

plugin/test/stored/ has a directory for each release that changed a format, and none may ever be
edited. After `./dev plugin`, this adds one:

    PYTHONPATH=tests/interop python3 tests/interop/upgrades/test_plugin_stored.py FOLDER
"""

import base64
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest

from harness import wire
from harness.clients import values
from harness.java import Driver
from harness.kafka import Kafka
from harness.lab import Lab
from harness.log_files import Batch, read_log, segments, split_batches
from harness.mirror import Mirror, cli
from harness.plugin.stored import RELEASES, SOURCE_PORT, dead_source, node_on
from harness.process import LOOPBACK, output_of, run
from harness.waiting import wait_for, wait_until_equal

SECRET = "ssl.key.password"


def write_release(lab: Lab, target: Path) -> None:
    source, node = lab.broker("a"), lab.kafka(name="b", plugin=True)
    for topic, partitions in {"paused": 2, "stopped": 1}.items():
        source.create_topic(topic, partitions, configs={"retention.ms": "-1"})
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
    mirror.run("--pause", "--topics", "paused")
    for partition in range(2):
        mirror.wait_for_state("PAUSED", "paused", partition)
    with dead_source():
        moved = {"bootstrap.servers": f"{LOOPBACK}:{SOURCE_PORT}", SECRET: "of no use"}
        mirror.run("--alter", "--mirror-config", mirror.config_file(moved))
        node.stop(1)
    rebuilt = shutil.ignore_patterns("*index", "*.deleted", ".lock", ".kafka_cleanshutdown")
    shutil.copytree(node.nodes[1].data, target, ignore=rebuilt)


def listing(node: Kafka, action: str) -> Any:
    return json.loads(output_of(cli(node.address, action, "--json")))


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_opens_what_a_release_stored(lab: Lab, release: Path) -> None:
    node = node_on(lab, release)
    node.start()
    mirror = Mirror("a-to-b", node, node)

    def states() -> list[tuple[str, str, int]]:
        return [(r["topic"], r["state"], r["destinationOffset"]) for r in mirror.describe()]

    wait_until_equal(
        states, [("paused", "PAUSED", 1), ("paused", "PAUSED", 0), ("stopped", "STOPPED", 3)]
    )
    assert mirror.status("stopped")["cutRange"] == {"from": 1, "to": 3}
    [listed] = listing(node, "--list")
    assert SECRET in listed["config"], "the sealed settings were opened"
    assert wire.try_produce(node.address, "paused", 0, Batch.of(["x"]))[0] == wire.POLICY_VIOLATION
    assert json.loads(output_of(mirror.tool("--salvage", "--export", "-")))["value"] == "cut"

    mirror.stop()
    for topic in ("paused", "stopped"):
        node.write(topic, ["later"])
    assert values(node.read("paused")) == ["mirrored", "later"]
    assert values(node.read("stopped")) == ["mirrored", "own", "later"]


def edit_values(data: Path, key: bytes, edit: Callable[[bytes], bytes]) -> None:
    """Edits each value in the metadata log whose key matches, and must keep its length."""

    def edited(match: re.Match[bytes]) -> bytes:
        return match[1] + base64.b64encode(edit(base64.b64decode(match[2])))

    # Between the key and the value, which begins with its version, is the value's length.
    setting = re.compile(b"(" + key + rb"#0[\x80-\xff]*[\x00-\x7f])(AAAAA[A-Za-z0-9+/=]+)")
    folder = data / "__cluster_metadata-0"
    before = read_log(folder)
    # Kafka begins another segment once the stored one is a week old.
    for segment in segments(folder):
        stored = split_batches(segment.read_bytes())
        batches = [Batch(setting.sub(edited, batch.data)) for batch in stored]
        segment.write_bytes(b"".join(batch.with_crc().data for batch in batches))
    assert read_log(folder) != before


def as_version_2(value: bytes) -> bytes:
    return b"\0\0\0\2" + value[4:]


def with_newer_secrets(catalog: bytes) -> bytes:
    return re.sub(rb"(?s)(secrets/a-to-b....\x00\x00\x00)\x01", b"\\1\2", catalog)


def test_names_newer_data_and_leaves_it_untouched(lab: Lab) -> None:
    node = node_on(lab, RELEASES[-1])
    data = node.nodes[1].data
    metadata = data / "__cluster_metadata-0"
    record = rb"kmirror\.record/a-to-b/[-0-9a-f]+/1"
    edit_values(data, record, as_version_2)
    edit_values(data, rb"kmirror\.catalog", with_newer_secrets)
    [manifest] = data.glob("*.manifest")
    files = {
        data / "kmirror-tail-1.manifest": manifest.read_text().replace("version: 1", "version: 2"),
        data / "kmirror-tail-2.unfinished": "version: 2\n",
        data / f"{0:020}.kmirror-tail-1.log": "newer",
        data / f"{0:020}.kmirror-tail-2.log": "newer",
    }
    for file, text in files.items():
        file.write_text(text)

    def writes_of_the_record() -> int:
        return sum(len(re.findall(record + b"#0", batch.data)) for batch in read_log(metadata))

    writes = writes_of_the_record()
    node.start()
    mirror = Mirror("a-to-b", node, node)

    assert "secrets/a-to-b has format version 2" in node.output()
    assert "kmirror-tail-2.unfinished has format version 2" in node.output()
    assert len(listing(node, "--salvage")["tails"]) == 2
    for action in (["--export", "-"], ["--purge"]):
        result = run(mirror.tool("--salvage", "--tail", "stopped-0:1:1", *action))
        assert result.returncode == 1
        assert "kmirror-tail-1.manifest has format version 2" in result.stderr

    assert "not writable: paused-1" in mirror.refusal("--stop", "--timeout", "2s")
    wait_for(lambda: re.search("paused-1: .* format version 2", node.output()), "the cause")
    assert node.write("paused", ["not held up"]) == [2]
    assert wire.produce_once(node.address, "paused", 1, Batch.of(["x"]))[0] != 0
    assert writes_of_the_record() == writes
    assert {file: file.read_text() for file in files} == files

    node.stop(1)
    edit_values(data, rb"kmirror\.catalog", lambda value: b"\0\0\0\3" + value[4:])
    before = read_log(metadata)
    result = run(node.nodes[1].server.command)
    assert result.returncode == 1
    assert "the stored mirror metadata has format version 3" in result.stderr
    assert not [batch for batch in read_log(metadata)[len(before) :] if b"kmirror." in batch.data]


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Driver(Path(scratch))) as java,
        Lab(java, Path(scratch)) as place,
    ):
        write_release(place, Path(sys.argv[1]))
