"""Kafka's Java clients, and librdkafka by way of kcat. Values and keys are text."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from harness.java import Driver
from harness.process import output_of
from harness.waiting import TIMEOUT_SECONDS

Settings = Mapping[str, str]
KeyValue = tuple[str | None, str | None]

CONSUMER_DEFAULTS = {
    "auto.offset.reset": "earliest",
    "enable.auto.commit": "false",
    "fetch.max.wait.ms": "100",
    "isolation.level": "read_committed",
}


class Record(NamedTuple):
    partition: int
    offset: int
    key: str | None
    value: str | None


def values(records: Sequence[Record]) -> list[str | None]:
    return [record.value for record in records]


def numbered(prefix: str, count: int) -> list[str]:
    """Distinct values: prefix-0, prefix-1 and so on."""
    return [f"{prefix}-{number}" for number in range(count)]


class JavaClient:
    """A client in the driver. Its `with` block closes it."""

    def __init__(self, driver: Driver, kind: str, settings: Settings) -> None:
        self._driver = driver
        self._id = next(driver.client_ids)
        self.call("open", kind=kind, settings=settings)
        self._open = True

    def call(self, action: str, **arguments: object) -> Any:
        return self._driver.call(action, client=self._id, **arguments)

    def close(self) -> None:
        if self._open:
            self._open = False
            self.call("close")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class Producer(JavaClient):
    def __init__(self, driver: Driver, settings: Settings) -> None:
        # Each send ends with a flush, so lingering only makes it fill its batches.
        super().__init__(driver, "producer", {"linger.ms": "60000", **settings})

    def send(self, topic: str, values: Sequence[str], partition: int = 0) -> list[int]:
        """Returns the offsets, once all are acknowledged."""
        return self.send_keyed(topic, [(None, value) for value in values], partition)

    def send_keyed(
        self, topic: str, records: Sequence[KeyValue], partition: int = 0, age_ms: int = 0
    ) -> list[int]:
        """The records are stamped `age_ms` ago."""
        place = {"topic": topic, "partition": partition}
        return list(self.call("send", records=records, age_ms=age_ms, **place))

    def begin(self) -> None:
        self.call("begin")

    def send_offset(self, group: str, topic: str, offset: int) -> None:
        """Adds the group's offset in partition 0 to the transaction."""
        self.call("send_offset", group=group, topic=topic, offset=offset)

    def commit(self) -> None:
        self.call("commit")

    def abort(self) -> None:
        self.call("abort")


class Consumer(JavaClient):
    def __init__(self, driver: Driver, settings: Settings) -> None:
        super().__init__(driver, "consumer", {**CONSUMER_DEFAULTS, **settings})

    def subscribe(self, topic: str) -> None:
        self.call("subscribe", topic=topic)

    def assign(self, topic: str, partition: int = 0) -> None:
        self.call("assign", topic=topic, partition=partition)

    def seek(self, topic: str, partition: int, offset: int, epoch: int) -> None:
        self.call("seek", topic=topic, partition=partition, offset=offset, epoch=epoch)

    def read(self, count: int) -> list[Record]:
        """At least `count` records; exactly that many, if max.poll.records is 1."""
        return [Record(*r) for r in self.call("read", count=count, timeout=TIMEOUT_SECONDS)]

    def read_to_end(self) -> list[Record]:
        return [Record(*r) for r in self.call("read_to_end", timeout=TIMEOUT_SECONDS)]

    def commit(self) -> None:
        self.call("commit")


def kcat_read(address: str, *arguments: str) -> list[Record]:
    """Consumes committed records until the end of every partition, or kcat's own -c limit."""
    settings = ["-X", "isolation.level=read_committed", "-X", "fetch.wait.max.ms=100"]
    lines = output_of(["kcat", "-b", address, "-e", "-q", "-J", *settings, *arguments])
    messages = [json.loads(line) for line in lines.splitlines()]
    return [Record(m["partition"], m["offset"], m["key"], m["payload"]) for m in messages]


def kcat_write(address: str, topic: str, values: Sequence[str], *arguments: str) -> None:
    output_of(["kcat", "-b", address, "-P", "-t", topic, *arguments], "\n".join(values) + "\n")
