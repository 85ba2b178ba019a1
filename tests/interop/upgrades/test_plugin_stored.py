"""Log directories that releases of the plug-in wrote, and data of a release that is yet to come.

plugin/test/stored/ has a directory for each release that changed a format, and none may ever be
edited. store_release.py adds one.
"""

import base64
import json
import re
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from harness import wire
from harness.clients import values
from harness.kafka import PROMPT_RETENTION, Kafka
from harness.lab import Lab
from harness.log_files import Batch, read_log, segments, split_batches
from harness.mirror import Mirror, cli
from harness.plugin.pair import await_retention
from harness.plugin.stored import PREFIX, RELEASES, SECRET, node_on
from harness.process import output_of, run
from harness.waiting import wait_for, wait_until_equal

SINCE_2_0 = pytest.mark.parametrize("release", RELEASES[1:], ids=lambda folder: folder.name)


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
    [listed] = json.loads(mirror.run("--list", "--json"))
    assert SECRET in listed["config"], "the sealed settings were opened"
    assert wire.try_produce(node.address, "paused", 0, Batch.of(["x"]))[0] == wire.POLICY_VIOLATION
    assert json.loads(mirror.run("--salvage", "--export", "-"))["value"] == "cut"

    mirror.stop()
    for topic in ("paused", "stopped"):
        node.write(topic, ["later"])
    assert values(node.read("paused")) == ["mirrored", "later"]
    assert values(node.read("stopped")) == ["mirrored", "own", "later"]


def setting_of(key: bytes) -> re.Pattern[bytes]:
    """Its second group is the value of a matching key in the metadata log."""
    # Between the key and the value, which begins with its version, is the value's length.
    return re.compile(b"(" + key + rb"#0[\x80-\xff]*[\x00-\x7f])(AAAAA[A-Za-z0-9+/=]+)")


def last_value(release: Path, key: bytes) -> bytes:
    log = b"".join(batch.data for batch in read_log(release / "__cluster_metadata-0"))
    return base64.b64decode(setting_of(key).findall(log)[-1][1])


@SINCE_2_0
def test_a_release_has_stored_the_formats_of_2_0(release: Path) -> None:
    layout, version, base = struct.unpack_from(">iqq", last_value(release, rb"kmirror\.catalog"))
    assert layout == 2
    assert 0 < base < version, "changes follow the whole part"
    keys = [rb"kmirror\.catalog\.part/%d" % number for number in range(base, version + 1)]
    parts = b"".join(last_value(release, key) for key in keys)
    for entry in (b"guard/closed", b"mirror/east-to-b", b"topic/east.recent"):
        # Its value follows an int32 length, and is a CatalogChange.
        assert parts.rpartition(entry)[2][4:6] == b"\0\2", entry
    for key in (rb"producer\.ids", rb"origin/[-\w]+", rb"public\.key/1"):
        assert last_value(release, rb"kmirror\." + key).startswith(b"\0\0\0\1")
    assert (release / "paused-1" / "kmirror.origin").exists()
    assert (release / "table-0" / "kmirror-compacted").exists()


def check_guard(node: Kafka) -> None:
    assert (
        wire.try_produce(node.address, "closed", 0, Batch.of(["x"]))[0] == wire.NOT_ENOUGH_REPLICAS
    )
    Mirror("b-to-c", node, node).run("--switchover", "--abort", "--force")
    node.write("closed", ["reopened"])
    assert values(node.read("closed")) == ["moved", "reopened"]


def check_backups(mirror: Mirror) -> None:
    """The transaction that the stop kept is in a backup too, but is not to be produced again."""
    lines = mirror.run("--salvage", "--set-aside", "--export", "-").splitlines()
    fields = ("topic", "value", "transaction", "stranded", "setAside")
    assert {tuple(record[field] for field in fields) for record in map(json.loads, lines)} == {
        ("east.orders", "kept", "committed", False, False),
        ("east.orders", "torn", "committed", True, False),
        ("east.trimmed", "old", None, False, True),
    }


@SINCE_2_0
def test_opens_the_formats_of_2_0(lab: Lab, release: Path) -> None:
    # However long ago it was written, retention must not take the journal.
    node = node_on(lab, release, {**PROMPT_RETENTION, "log.retention.ms": "1000"})
    node.start()
    await_retention(node)
    mirror = Mirror("east-to-b", node, node)
    for topic, state in {"orders": "STOPPED", "debits": "MIRRORING", "credits": "PAUSED"}.items():
        mirror.wait_for_state(state, PREFIX + topic)
    [listed] = json.loads(mirror.run("--list", "--json"))
    assert listed["config"]["topics.prefix"] == PREFIX
    assert mirror.status("east.recent")["leftOutBelow"] == 1
    assert mirror.status("east.trimmed")["setAsideRange"] == {"from": 0, "to": 1}
    check_guard(node)
    check_backups(mirror)

    # With the source gone, only the journal says which transaction is torn.
    assert values(node.read("east.debits")) == ["whole", "kept", "torn"]
    running = "east.debits,east.credits,east.recent,east.trimmed"
    report = json.loads(mirror.run("--stop", "--topics", running, "--json"))["transactions"]
    assert (report["whole"], report["rolledBack"]) == (True, 1)
    for topics, expected in {
        ("orders", "debits"): ["whole", "kept"],
        ("invoices", "credits"): ["whole"],
        ("recent", "trimmed"): ["new"],
    }.items():
        assert [values(node.read(PREFIX + topic)) for topic in topics] == [expected] * 2
    check_compaction_mark(node)


def check_compaction_mark(node: Kafka) -> None:
    """The cleaner raises it from where it stood, which it could not if it were unreadable."""
    mark = node.partition_folder("table") / "kmirror-compacted"
    stored = mark.read_text()
    with node.producer() as producer:

        def write_and_look() -> bool:
            producer.send_keyed("table", [("key", "later")])
            return mark.read_text() != stored

        wait_for(write_and_look, "the cleaner")
    assert "catching_up: false" in mark.read_text()
    assert "whole log counts as compacted" not in node.output()


def edit_values(data: Path, key: bytes, edit: Callable[[bytes], bytes]) -> None:
    """Edits each value in the metadata log whose key matches, and must keep its length."""

    def edited(match: re.Match[bytes]) -> bytes:
        return match[1] + base64.b64encode(edit(base64.b64decode(match[2])))

    setting = setting_of(key)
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
    node = node_on(lab, RELEASES[0])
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
