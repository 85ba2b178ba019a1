"""Sizes and counts that are only claimed cost nothing. Each broker here has 256 MiB of memory."""

import re
import resource
import socket
import struct
import sys
from collections.abc import Callable
from pathlib import Path

import pytest

from harness import wire
from harness.bombs import MIB, TIMESTAMP, bombs, varint
from harness.broker import Broker
from harness.lab import Lab
from harness.link import Link
from harness.process import run
from harness.waiting import TIMEOUT_SECONDS, eventually, wait_for
from harness.wire import Api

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

    def _pass_reply(self, reply: bytes) -> bytes:
        lie = self.lie
        return lie(reply) if lie and b"marked" in reply else super()._pass_reply(reply)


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


@pytest.mark.parametrize("origin", ["client", "source"])
def test_a_bomb_is_stored_and_copied_but_never_expanded(lab: Lab, topic: str, origin: str) -> None:
    source = capped_broker(lab, "a")
    source.create_topic(topic, partitions=len(bombs()))
    for partition, bomb in enumerate(bombs()):
        assert wire.produce(source.address, topic, partition, bomb) == 0
    broker = source
    if origin == "source":
        broker = capped_broker(lab)
        mirror = lab.mirror(source, broker, topic)
        eventually(lambda: mirror.wait_until_identical(topic))

    # A lookup by time must read records. For an unreadable batch it gives the first offset, and
    # the fifth batch, which is only very full, has no record that late.
    found = [wire.offset_at(broker.address, topic, p, TIMESTAMP + 1) for p in range(len(bombs()))]
    assert found == [0, 0, 0, 0, -1, 0]
    assert peak_memory(broker) < 160 * MIB
