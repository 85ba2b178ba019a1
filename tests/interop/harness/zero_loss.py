"""Clients that never pause for a command, and whether a cluster has all that they were promised."""

import itertools
from collections import Counter, defaultdict
from contextlib import ExitStack

from harness.clients import CONSUMER_DEFAULTS, Record, Settings
from harness.cluster import Cluster
from harness.reads import ABORTED, Partition, Survey, finding
from harness.traffic import Application
from harness.waiting import eventually, wait_for

# A producer that soon gives up on a write that is refused or held.
IMPATIENT = {"delivery.timeout.ms": "1500", "request.timeout.ms": "1000", "linger.ms": "0"}

_eras = itertools.count()


class Load(ExitStack):
    """On the topics that begin with `name`, in one cluster after another.

    An idempotent producer writes the input, which a group reads. With `transactions`, an
    exactly-once job copies that to the output, and another producer commits and aborts transfers.
    """

    def __init__(self, name: str, partitions: int, transactions: bool, pause_ms: int = 20) -> None:
        super().__init__()
        self.name = name
        self.pattern = f"{name}-.*"
        self.input, self.output, self.transfers = (f"{name}-{s}" for s in ("in", "out", "txn"))
        self.topics = [self.input, self.output, self.transfers] if transactions else [self.input]
        self._count = partitions
        self._pause_ms = pause_ms
        self.partitions = [Partition(t, p) for t in self.topics for p in range(partitions)]
        # By topic, or by "" for what the group has read.
        self._running: dict[str, Application] = {}
        self._told: dict[str, list[Record]] = defaultdict(list)
        self.callback(self.abandon)

    def create_topics(self, cluster: Cluster, replicas: int = 1) -> None:
        for topic in self.topics:
            cluster.create_topic(topic, self._count, replicas=replicas)

    def start(self, cluster: Cluster, reader: bool = False) -> None:
        """Returns once each has got something done. Any earlier ones have run on until then."""
        old, self._running = self._running, {}
        self._start(cluster, self.input, "writer", {}, self.input)
        if self.output in self.topics:
            self._start_job(cluster)
            settings = {"transactional.id": self.transfers}
            self._start(cluster, self.transfers, "writer", settings, self.transfers)
        if reader:
            self._start_reader(cluster)
        self.wait_for_progress()
        self._collect(old)

    def wait_for_progress(self) -> None:
        for name, application in self._running.items():
            before = application.count()
            wait_for(lambda: application.count() > before, f"the client of '{name}'")  # noqa: B023

    def abandon(self) -> None:
        running, self._running = self._running, {}
        self._collect(running)

    def missing(self, cluster: Cluster) -> list[Record]:
        """Of all that was acknowledged to the clients which have ended."""
        held = self._read(cluster)
        return [r for topic in self.topics for r in set(self._told[topic]) - set(held[topic])]

    def acknowledged(self) -> int:
        return sum(len(self._told[topic]) for topic in self.topics)

    def faults_at_rest(self, cluster: Cluster) -> list[str]:
        """While no client runs there, and no transaction is open."""
        faults = finding("acknowledged records that are missing", self.missing(cluster))
        if self.output not in self.topics:
            return faults
        held = self._read(cluster)
        offsets = Survey(cluster, self.partitions).committed(self.output)
        inputs = held[self.input]
        done = {r.value for r in inputs if r.offset < offsets[Partition(self.input, r.partition)]}
        ahead = {r.value for r in inputs} - done
        made = Counter(r.value for r in held[self.output])
        # A transfer's values differ only in their partition, which is the last number but one.
        rounds = Counter(tuple((r.value or "").rsplit("-", 2)[::2]) for r in held[self.transfers])
        return [
            *faults,
            *finding("inputs below the job's offsets with no output", list(done - made.keys())),
            *finding("outputs of inputs that the job will read again", list(ahead & made.keys())),
            *finding("repeated outputs", [value for value in made if made[value] > 1]),
            *finding("torn transfers", [each for each in rounds if rounds[each] != self._count]),
            *finding("aborted transfers", [each for each in rounds if each[0].startswith(ABORTED)]),
        ]

    def finish(self, cluster: Cluster) -> list[str]:
        """Ends the clients, which include a reader, and judges them once they have read it all."""
        for topic in (self.input, self.transfers):
            if topic in self._running:
                self._running[topic].finish()
        survey = Survey(cluster, [p for p in self.partitions if p.topic == self.input])
        ends = {p: records[-1].offset + 1 for p, records in survey.read().items()}

        def check(group: str) -> None:
            assert all(offset >= ends[p] for p, offset in survey.committed(group).items()), group

        for group in (self.name, self.output) if self.output in self.topics else (self.name,):
            eventually(lambda: check(group))  # noqa: B023
        self.abandon()
        skipped = set(self._read(cluster)[self.input]) - set(self._told[""])
        return self.faults_at_rest(cluster) + finding("records that the group skips", list(skipped))

    def _start(
        self, cluster: Cluster, name: str, kind: str, settings: Settings, topic: str
    ) -> None:
        self._running[name] = Application(
            cluster,
            kind,
            {"max.block.ms": "90000", "retry.backoff.max.ms": "200", **settings},
            topic=topic,
            output=self.output,
            partitions=self._count,
            prefix=f"era{next(_eras)}",
            pause_ms=self._pause_ms,
        )

    def _start_job(self, cluster: Cluster) -> None:
        settings = {**CONSUMER_DEFAULTS, "group.id": self.output, "transactional.id": self.output}
        self._start(cluster, self.output, "job", settings, self.input)

    def _start_reader(self, cluster: Cluster) -> None:
        group = {
            "group.id": self.name,
            "session.timeout.ms": "6000",
            "heartbeat.interval.ms": "500",
        }
        self._start(cluster, "", "reader", {**CONSUMER_DEFAULTS, **group}, self.input)

    def _collect(self, applications: dict[str, Application]) -> None:
        for name, application in applications.items():
            with application:
                application.abandon()
                self._told[name] += application.records

    def _read(self, cluster: Cluster) -> dict[str, list[Record]]:
        held: dict[str, list[Record]] = defaultdict(list)
        for partition, records in Survey(cluster, self.partitions).read().items():
            held[partition.topic] += records
        return held
