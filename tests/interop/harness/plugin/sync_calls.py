"""What the plug-in's sync target asks of a node, for partition 0: see its sync/Messages.java."""

import base64
import itertools
import socket
import struct
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple, TypeVar

from harness.clients import Settings
from harness.kafka import Kafka
from harness.plugin.calls import Caller, _Reply, fields
from harness.waiting import TIMEOUT_SECONDS, eventually
from harness.wire import read_frame

T = TypeVar("T")

_sequence = itertools.count()


class Stored(NamedTuple):
    offset: int
    epoch: int = -1
    metadata: str = ""
    aging: bool = False


class Inventory(NamedTuple):
    open_without_acls: bool
    groups: dict[str, list[str]]
    transactional_ids: list[str]


def text(value: str) -> bytes:
    """A string of Kafka's own protocol."""
    return struct.pack(">h", len(value)) + value.encode()


def send(address: str, key: int, version: int, rest: bytes) -> bytes:
    """A request of Kafka's own that no client would send so. Gives the response."""
    host, port = address.split(":")
    with closing(socket.create_connection((host, int(port)), TIMEOUT_SECONDS)) as connection:
        connection.sendall(fields(struct.pack(">hhih", key, version, 1, -1) + rest))
        return read_frame(connection)


def _raw_topic_id(kafka: Kafka, topic: str) -> bytes:
    return base64.urlsafe_b64decode(kafka.topic_id(topic) + "==")


def _text(reply: _Reply) -> str:
    return reply.take(reply.integer()).decode()


def _flag(reply: _Reply) -> bool:
    return reply.take(1) == b"\1"


def _each(reply: _Reply, item: Callable[[_Reply], T]) -> list[T]:
    return [item(reply) for _ in range(reply.integer())]


def _group(reply: _Reply) -> str:
    name = _text(reply)
    return f"share:{name}" if _flag(reply) else name


def _stored(reply: _Reply) -> tuple[str, Stored]:
    group, (offset, epoch) = _group(reply), struct.unpack(">qi", reply.take(12))
    return group, Stored(offset, epoch, _text(reply), _flag(reply))


def _put_group(group: str) -> bytes:
    return fields(group.removeprefix("share:")) + bytes([group.startswith("share:")])


def _put_settings(settings: Settings) -> bytes:
    return fields(len(settings), *itertools.chain(*settings.items()))


def _stamp() -> bytes:
    return struct.pack(">iqq", 99, 0, next(_sequence))


class SyncCaller(Caller):
    """For a cluster whose internal topics have one partition. A share group is "share:ID"."""

    def __init__(self, kafka: Kafka, address: str, user: str, password: str) -> None:
        super().__init__(address, user, password)
        self._kafka = kafka

    def offsets(self, topic: str) -> dict[str, Stored]:
        query = fields(topic, 0) + _raw_topic_id(self._kafka, topic)
        return dict(_each(self._result(fields("listing", 1, 0, 1) + query), _stored))

    def commit(self, topic: str, group: str, offset: int) -> list[str]:
        """Like the next three, it gives the groups that the answer names."""
        item = self._leadership(topic) + _put_group(group) + struct.pack(">qii", offset, -1, 0)
        return _each(self._result(fields("commits") + _stamp() + fields(1) + item), _group)

    def delete(self, topic: str, group: str) -> list[str]:
        return self._touch(topic, group, b"\1")

    def renew(self, topic: str, group: str) -> list[str]:
        return self._touch(topic, group, b"\0")

    def clamp(self, topic: str, offset: int, epoch: int) -> list[str]:
        item = self._leadership(topic) + struct.pack(">qi", offset, epoch)
        return _each(self._result(fields("clamps") + _stamp() + fields(1, 0, 1) + item), _group)

    def inventory(self, shards: Sequence[int]) -> Inventory:
        listed = fields(len(shards), *shards)
        reply = self._reply(fields("inventory") + listed + listed)
        is_open, _topics = _flag(reply), _each(reply, _text)
        groups = dict(_each(reply, lambda _: (_text(reply), _each(reply, _text))))
        return Inventory(is_open, groups, _each(reply, _text))

    def refusals(self, topic: str, replicas: int, settings: Settings = {}) -> Mapping[str, str]:
        """Like the next, it is for a controller."""
        reply = self._result(fields("proposals", 1, topic, replicas) + _put_settings(settings))
        return dict(_each(reply, lambda _: (_text(reply), _text(reply))))

    def configure_group(self, group: str, settings: Settings) -> str:
        """Like the next, it gives the error, or nothing."""
        return self._configure("group-configs", group, settings)

    def configure_topic(self, topic: str, settings: Settings) -> str:
        return self._configure("configs", topic, settings)

    def _configure(self, call: str, name: str, settings: Settings) -> str:
        reply = self._reply(fields(call, 1, name) + _put_settings(settings) + fields(0))
        assert reply.integer() == 1
        return reply.error()

    def _touch(self, topic: str, group: str, delete: bytes) -> list[str]:
        item = self._leadership(topic) + _put_group(group) + delete
        return _each(self._result(fields("touches") + _stamp() + fields(1) + item), _group)

    def _leadership(self, topic: str) -> bytes:
        epoch = self._kafka.partition(topic).epoch
        return fields(topic, 0) + _raw_topic_id(self._kafka, topic) + fields(epoch)

    def _reply(self, request: bytes) -> _Reply:
        def ask() -> tuple[str, _Reply]:
            reply = self._exchange(fields(1, "SYNC", fields(1) + request))
            error = reply.error()
            assert not error.startswith("RETRIABLE"), error
            return error, reply

        error, reply = eventually(ask)
        assert not error, error
        reply.integer()  # The length.
        return reply

    def _result(self, request: bytes) -> _Reply:
        reply = self._reply(request)
        assert (reply.integer(), reply.error()) == (1, "")
        return reply
