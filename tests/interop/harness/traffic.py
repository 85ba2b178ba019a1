"""Applications that keep a cluster busy in the background, and remember what they were told."""

import random
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from harness import wire
from harness.clients import CONSUMER_DEFAULTS, JavaClient, Record, Settings
from harness.cluster import Cluster
from harness.kafka import Kafka
from harness.lab import Lab
from harness.log_files import Batch
from harness.waiting import TIMEOUT_SECONDS, wait_for

GROUP = "readers"


class Application(JavaClient):
    """A Background of the driver. `records` is filled when it ends."""

    def __init__(self, cluster: Cluster, kind: str, settings: Settings, **work: object) -> None:
        super().__init__(cluster.driver, kind, {"bootstrap.servers": cluster.address, **settings})
        self.records: list[Record] = []
        self.call("start", **work)

    def count(self) -> int:
        return int(self.call("count"))

    def finish(self) -> None:
        """Completes the current round. Raises if any round has failed."""
        self.records = [Record(*record) for record in self.call("finish")]

    def abandon(self) -> None:
        """For an application whose cluster is dead."""
        self.records = [Record(*record) for record in self.call("abandon")]


@dataclass(frozen=True)
class Traffic:
    """On one topic: an idempotent producer, a transactional one and a consumer group.

    Values are unique, given a unique `era`. Those of aborted transactions begin with "aborted".
    """

    idempotent: Application
    transactional: Application
    reader: Application

    @staticmethod
    def start(lab: Lab, cluster: Cluster, topic: str, era: str) -> "Traffic":
        def start(kind: str, settings: Settings, prefix: str = "") -> Application:
            work = {"topic": topic, "partitions": len(cluster.metadata().topics[topic])}
            return lab.enter_context(Application(cluster, kind, settings, prefix=prefix, **work))

        group = {"group.id": GROUP, "session.timeout.ms": "6000", "heartbeat.interval.ms": "1000"}
        patient = {"max.block.ms": str(TIMEOUT_SECONDS * 1000)}
        return Traffic(
            start("writer", patient, f"{era}-idempotent"),
            start("writer", {**patient, "transactional.id": "writer"}, f"{era}-transactional"),
            start("reader", {**CONSUMER_DEFAULTS, **group}),
        )

    @property
    def applications(self) -> list[Application]:
        return [self.idempotent, self.transactional, self.reader]

    @property
    def acknowledged(self) -> list[Record]:
        return self.idempotent.records + self.transactional.records

    def wait_for_progress(self, *applications: Application) -> None:
        """Until these, or all three, have each handled a few rounds more."""
        goals = {each: each.count() + 12 for each in applications or self.applications}
        wait_for(lambda: all(each.count() >= goal for each, goal in goals.items()), "the traffic")

    def finish(self) -> None:
        for application in self.applications:
            application.finish()
        self.reader.close()  # It leaves its group.

    def abandon(self) -> None:
        for application in self.applications:
            application.abandon()
            application.close()


class StrayWriter:
    """Keeps writing to every broker of a mirror, leader or not, and counts the error codes."""

    def __init__(self, kafka: Kafka, topic: str, seed: int) -> None:
        self.answers: Counter[int] = Counter()
        self._addresses = kafka.addresses
        self._topic = topic
        self._partitions = len(kafka.metadata().topics[topic])
        self._random = random.Random(seed)
        self._ending = threading.Event()
        self._thread = threading.Thread(target=self._write)

    def __enter__(self) -> "StrayWriter":
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._ending.set()
        self._thread.join()

    def _write(self) -> None:
        batch = Batch.of(["stray"])
        while not self._ending.wait(0.01):
            address = self._random.choice(self._addresses)
            partition = self._random.randrange(self._partitions)
            acks = self._random.choice([1, -1])
            with suppress(OSError):
                error, _ = wire.produce_once(address, self._topic, partition, batch, acks)
                self.answers[error] += 1
