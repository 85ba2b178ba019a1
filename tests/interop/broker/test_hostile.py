"""Sizes and counts that are only claimed cost nothing. Each broker here has 256 MiB of memory."""

import json
import re
import resource
import socket
import struct
import sys
from collections import deque
from collections.abc import Callable
from pathlib import Path

from harness import wire
from harness.bombs import MIB, TIMESTAMP, bombs, varint
from harness.broker import Broker
from harness.lab import Lab
from harness.log_files import segments
from harness.process import run
from harness.proxies.link import Link
from harness.waiting import TIMEOUT_SECONDS, wait_for
from harness.wire import Api

MAX_TIMESTAMP_AT = 35
CAP = 256 * MIB
CAPPED = ["prlimit", f"--data={CAP}"]


def capped_broker(lab: Lab, name: str = "b") -> Broker:
    broker = lab.broker(name)
    resource.prlimit(broker.server.pid, resource.RLIMIT_DATA, (CAP, CAP))
    return broker


def peak_memory(broker: Broker) -> int:
    broker.server.check_alive()
    [kib] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{broker.server.pid}/status").read_text())
    return int(kib) << 10


def framed(content: bytes) -> bytes:
    return struct.pack(">I", len(content)) + content


def request(api: Api, version: int, body: bytes) -> bytes:
    return framed(struct.pack(">hhih", api, version, 1, 0) + body)


def test_the_cap_is_enforced_here() -> None:
    assert run([*CAPPED, sys.executable, "-c", f"bytearray({CAP // 2})"]).returncode == 0
    assert "MemoryError" in run([*CAPPED, sys.executable, "-c", f"bytearray({CAP})"]).stderr


def test_a_client_is_refused_before_it_sends_what_it_claims(lab: Lab) -> None:
    broker = capped_broker(lab)
    host, port = broker.address.split(":")
    for sent, cause in [
        (struct.pack(">I", 2**31 - 1), "a frame of 2147483647 bytes is over the limit"),
        (struct.pack(">I", 2**31), "a frame of 2147483648 bytes is over the limit"),
        (request(Api.METADATA, 4, struct.pack(">I", 2**31 - 1)), "2147483647 elements"),
        (request(Api.METADATA, 4, struct.pack(">I", 2**31)), "a length is -2147483648"),
        (request(Api.METADATA, 9, b"\0" + varint(2**31 + 1)), "2147483648 elements"),
    ]:
        with socket.create_connection((host, int(port)), TIMEOUT_SECONDS) as connection:
            connection.sendall(sent)
            assert connection.recv(1) == b""
        assert cause in broker.server.output()

    assert broker.metadata().brokers
    assert peak_memory(broker) < 32 * MIB


class Liar(Link):
    """A source that answers with `lie` in place of any reply that holds the word "marked"."""

    lie: Callable[[bytes], bytes] | None = None

    def _pass_reply(self, asked: deque[int], reply: bytes) -> bytes:
        lie = self.lie
        return lie(reply) if lie and b"marked" in reply else super()._pass_reply(asked, reply)


def test_a_source_is_refused_before_it_sends_what_it_claims(lab: Lab, topic: str) -> None:
    source, broker = lab.broker("a"), capped_broker(lab)
    source.create_topic(topic)
    liar = Liar(source.addresses)
    lab.callback(liar.close)
    # Only a refusal, and no time-out, can end a fetch here.
    mirror = lab.mirror(source, broker, topic, {"request.timeout.ms": "3600000"}, through=liar)

    def check(lie: Callable[[bytes], bytes], cause: str) -> None:
        copied = broker.batches(topic)
        liar.lie = lie
        source.write(topic, ["marked"])
        wait_for(lambda: cause in mirror.run("--describe", "--json"), cause)
        assert broker.batches(topic) == copied
        liar.lie = None
        mirror.wait_until_identical(topic)

    check(lambda _: struct.pack(">I", 2**31), "a frame of 2147483648 bytes is over the limit")
    # The count of a fetch's topics follows its correlation id, tags, throttle, error and session.
    check(lambda reply: framed(reply[4:19] + varint(2**31 + 1)), "2147483648 elements")
    assert peak_memory(broker) < 32 * MIB


def planted(lab: Lab, topic: str) -> Broker:
    """A broker to which a client has written a bomb for each partition."""
    broker = capped_broker(lab, "a")
    broker.create_topic(topic, partitions=len(bombs()))
    for partition, bomb in enumerate(bombs()):
        assert wire.produce(broker.address, topic, partition, bomb) == 0
    return broker


def test_a_lookup_by_time_expands_no_bomb(lab: Lab, topic: str) -> None:
    source, copy = planted(lab, topic), capped_broker(lab)
    lab.mirror(source, copy, topic).wait_until_identical(topic)

    for broker in (source, copy):
        found = [
            wire.offset_at(broker.address, topic, partition, TIMESTAMP + 1)
            for partition in range(len(bombs()))
        ]
        # An unreadable batch gives its first offset. The fifth is only very full, and is read.
        assert found == [0, 0, 0, 0, -1, 0]
        assert peak_memory(broker) < 160 * MIB


def test_verify_and_salvage_expand_no_bomb(lab: Lab, topic: str) -> None:
    source, copy = planted(lab, topic), capped_broker(lab)
    mirror = lab.mirror(source, copy, topic)
    mirror.wait_until_identical(topic)

    # A new mirror that may not search for where the logs parted sets the whole copy aside.
    mirror.stop()
    mirror.run("--delete")
    lab.mirror(source, copy, topic, {"mirror.alignment": "lme"}).wait_until_identical(topic)
    tails = [t for t in json.loads(mirror.run("--salvage", "--json"))["tails"] if t["setAside"]]
    assert len(tails) == len(bombs())
    assert {tail["broker"] for tail in tails} == {1}, "it is the node.id"
    for tail in tails[:4]:  # One for each codec.
        export = mirror.command("--salvage", "--tail", tail["tail"], "--export", "-")
        exported = run([*CAPPED, *export])
        assert exported.returncode == 1
        assert "expand to more than 67108864 bytes" in exported.stderr

    # A verification decodes only the batches that differ.
    for partition in range(len(bombs())):
        with segments(copy.partition_folder(topic, partition))[0].open("r+b") as log:
            log.seek(MAX_TIMESTAMP_AT)
            log.write(b"\1")
    verified = run([*CAPPED, *mirror.command("--verify", "--json")])
    assert verified.returncode == 1, verified.stderr
    rows = json.loads(verified.stdout)["partitions"]
    causes = ["expand to more than"] * 4 + ["more than 1048576 records"]
    for row, cause in zip(rows[:5], causes, strict=True):
        assert row["result"] == "undecided"
        assert cause in row["reason"]
    assert rows[5]["result"] != "same"
    assert peak_memory(copy) < 32 * MIB
