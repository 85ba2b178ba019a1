"""The few requests that Kafka's clients hide or will not send, in versions that 2.1 to 4.x take."""

import socket
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from harness.log_files import Batch
from harness.waiting import TIMEOUT_SECONDS, eventually

UNKNOWN_TOPIC_OR_PARTITION = 3
NOT_LEADER_OR_FOLLOWER = 6
NOT_ENOUGH_REPLICAS = 19
POLICY_VIOLATION = 44
_BROKER = 4

Login = tuple[str, str]  # A user and a password, for SASL PLAIN.


class Api(IntEnum):
    PRODUCE = 0
    FETCH = 1
    LIST_OFFSETS = 2
    METADATA = 3
    OFFSET_COMMIT = 8
    OFFSET_FETCH = 9
    FIND_COORDINATOR = 10
    LIST_GROUPS = 16
    SASL_HANDSHAKE = 17
    API_VERSIONS = 18
    OFFSET_FOR_LEADER_EPOCH = 23
    DESCRIBE_ACLS = 29
    DESCRIBE_CONFIGS = 32
    ALTER_CONFIGS = 33
    SASL_AUTHENTICATE = 36
    DESCRIBE_CLIENT_QUOTAS = 48
    DESCRIBE_CLUSTER = 60
    DESCRIBE_SHARE_GROUP_OFFSETS = 90


@dataclass(frozen=True)
class PartitionState:
    leader: int
    epoch: int
    replicas: list[int]
    in_sync: list[int]


@dataclass(frozen=True)
class Metadata:
    brokers: set[int]
    cluster_id: str
    topics: dict[str, dict[int, PartitionState]]


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._position = 0

    def _take(self, size: int) -> bytes:
        self._position += size
        return self._data[self._position - size : self._position]

    def integer(self, size: int) -> int:
        return int.from_bytes(self._take(size), "big", signed=True)

    def string(self) -> str:
        return self._take(max(self.integer(2), 0)).decode()

    def items(self) -> range:
        return range(self.integer(4))

    def integers(self) -> list[int]:
        return [self.integer(4) for _ in self.items()]

    def skip_to_first_partition(self) -> None:
        _topics, _name = self.items(), self.string()
        _partitions, _index = self.items(), self.integer(4)


def _string(text: str) -> bytes:
    return struct.pack(">h", len(text.encode())) + text.encode()


def read_frame(connection: socket.socket) -> bytes:
    """One request or response, with its size."""
    frame = bytearray()
    size = 4
    while len(frame) < size:
        if not (part := connection.recv(size - len(frame))):
            raise ConnectionError("the peer closed the connection")
        frame += part
        if len(frame) == 4:
            size += int.from_bytes(frame, "big")
    return bytes(frame)


def _exchange(connection: socket.socket, key: Api, version: int, body: bytes) -> _Reader:
    request = struct.pack(">hhi", key, version, 1) + _string("interop") + body
    connection.sendall(struct.pack(">i", len(request)) + request)
    return _Reader(read_frame(connection)[8:])


def _call(address: str, key: Api, version: int, body: bytes, login: Login | None = None) -> _Reader:
    host, port = address.split(":")
    with socket.create_connection((host, int(port)), TIMEOUT_SECONDS) as connection:
        if login:
            assert _exchange(connection, Api.SASL_HANDSHAKE, 1, _string("PLAIN")).integer(2) == 0
            token = "\0".join(["", *login]).encode()
            token = struct.pack(">i", len(token)) + token
            assert _exchange(connection, Api.SASL_AUTHENTICATE, 0, token).integer(2) == 0
        return _exchange(connection, key, version, body)


def metadata(address: str) -> Metadata:
    """All that one broker knows, with the leader epochs."""
    reply = _call(address, Api.METADATA, version=7, body=struct.pack(">i?", -1, False))
    _throttle = reply.integer(4)
    brokers = set()
    for _ in reply.items():
        brokers.add(reply.integer(4))
        _host, _port, _rack = reply.string(), reply.integer(4), reply.string()
    cluster_id, _controller = reply.string(), reply.integer(4)
    topics: dict[str, dict[int, PartitionState]] = {}
    for _ in reply.items():
        _error, name, _internal = reply.integer(2), reply.string(), reply.integer(1)
        topics[name] = {}
        for _ in reply.items():
            _error, index = reply.integer(2), reply.integer(4)
            leader, epoch = reply.integer(4), reply.integer(4)
            topics[name][index] = PartitionState(leader, epoch, reply.integers(), reply.integers())
            _offline = reply.integers()
    return Metadata(brokers, cluster_id, topics)


def auto_create_topic(address: str, topic: str) -> None:
    """Asks for a topic as a producer would, which creates it."""
    _call(address, Api.METADATA, version=7, body=struct.pack(">i", 1) + _string(topic) + b"\1")


def produce_once(
    address: str, topic: str, partition: int, batch: Batch, acks: int = -1
) -> tuple[int, int]:
    """Sends a batch as it is, with its producer id and sequence. Returns the error and offset."""
    data = struct.pack(">q", 0) + batch.data[8:]
    body = struct.pack(">hhii", -1, acks, TIMEOUT_SECONDS * 1000, 1) + _string(topic)
    body += struct.pack(">iii", 1, partition, len(data)) + data
    reply = _call(address, Api.PRODUCE, version=7, body=body)
    reply.skip_to_first_partition()
    return reply.integer(2), reply.integer(8)


def produce_to_many(
    address: str, partitions: Mapping[str, Sequence[int]], batch: Batch
) -> list[tuple[str, int]]:
    """Sends the batch to each partition of each topic in one request. Returns those that failed."""
    data = struct.pack(">i", len(batch.data)) + batch.data
    body = struct.pack(">hhii", -1, -1, TIMEOUT_SECONDS * 1000, len(partitions))
    for topic, indexes in partitions.items():
        body += _string(topic) + struct.pack(">i", len(indexes))
        body += b"".join(struct.pack(">i", index) + data for index in indexes)
    reply = _call(address, Api.PRODUCE, version=7, body=body)
    failed = []
    for _ in reply.items():
        topic = reply.string()
        for _ in reply.items():
            index, error, _offsets_and_time = reply.integer(4), reply.integer(2), reply.integer(24)
            if error:
                failed.append((topic, index))
    return failed


def try_produce(
    address: str, topic: str, partition: int, batch: Batch, acks: int = -1
) -> tuple[int, int]:
    """The leader's answer. Like any client, it retries while the broker does not lead yet."""

    def attempt() -> tuple[int, int]:
        error, offset = produce_once(address, topic, partition, batch, acks)
        assert error not in (UNKNOWN_TOPIC_OR_PARTITION, NOT_LEADER_OR_FOLLOWER), error
        return error, offset

    return eventually(attempt)


def produce(address: str, topic: str, partition: int, batch: Batch, acks: int = -1) -> int:
    """The same, for a write that must succeed."""
    error, offset = try_produce(address, topic, partition, batch, acks)
    assert error == 0, f"Produce failed with error {error}"
    return offset


def describe_broker_configs(address: str, login: Login, name: str) -> tuple[int, dict[str, str]]:
    """The error and the configs of a BROKER resource. Java would ask only that broker."""
    body = struct.pack(">ib", 1, _BROKER) + _string(name) + struct.pack(">i?", -1, False)
    reply = _call(address, Api.DESCRIBE_CONFIGS, version=1, body=body, login=login)
    _throttle, _resources = reply.integer(4), reply.items()
    error, _message = reply.integer(2), reply.string()
    _type, _name = reply.integer(1), reply.string()
    configs = {}
    for _ in reply.items():
        key = reply.string()
        configs[key] = reply.string()
        _read_only_source_and_sensitive, _synonyms = reply.integer(3), reply.items()
    return error, configs


def clear_broker_configs(address: str, login: Login, name: str) -> int:
    """Replaces the configs of a BROKER resource with none. Returns the error."""
    body = struct.pack(">ib", 1, _BROKER) + _string(name) + struct.pack(">i?", 0, False)
    reply = _call(address, Api.ALTER_CONFIGS, version=1, body=body, login=login)
    _throttle, _resources = reply.integer(4), reply.items()
    return reply.integer(2)


def offset_at(address: str, topic: str, partition: int, timestamp: int) -> int:
    """The first offset whose record is not older; -1 if there is none."""
    body = struct.pack(">ii", -1, 1) + _string(topic) + struct.pack(">iiq", 1, partition, timestamp)
    reply = _call(address, Api.LIST_OFFSETS, version=1, body=body)
    reply.skip_to_first_partition()
    error, _timestamp = reply.integer(2), reply.integer(8)
    assert error == 0, f"ListOffsets failed with error {error}"
    return reply.integer(8)


def replace_topic_configs(address: str, topic: str, configs: dict[str, str]) -> None:
    """The AlterConfigs request, which is all that Kafka 2.1 has and Java has since dropped."""
    body = struct.pack(">ib", 1, 2) + _string(topic) + struct.pack(">i", len(configs))
    body += b"".join(_string(key) + _string(value) for key, value in configs.items()) + b"\0"
    reply = _call(address, Api.ALTER_CONFIGS, version=1, body=body)
    _throttle, _resources = reply.integer(4), reply.items()
    error = reply.integer(2)
    assert error == 0, f"AlterConfigs failed with error {error}: {reply.string()}"


def commit_offset(coordinator: str, group: str, topic: str, offset: int) -> None:
    """For partition 0. With thousands of groups, this is far quicker than Java's admin client."""
    body = _string(group) + struct.pack(">i", -1) + _string("") + struct.pack(">qi", -1, 1)
    body += _string(topic) + struct.pack(">iiq", 1, 0, offset) + _string("")
    reply = _call(coordinator, Api.OFFSET_COMMIT, version=2, body=body)
    reply.skip_to_first_partition()
    error = reply.integer(2)
    assert error == 0, f"OffsetCommit failed with error {error}"


def committed_offset(coordinator: str, group: str, topic: str) -> int:
    """For partition 0; -1 if there is none."""
    body = _string(group) + struct.pack(">i", 1) + _string(topic) + struct.pack(">ii", 1, 0)
    reply = _call(coordinator, Api.OFFSET_FETCH, version=2, body=body)
    reply.skip_to_first_partition()
    return reply.integer(8)
