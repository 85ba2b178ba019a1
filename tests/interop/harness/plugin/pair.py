"""One topic on two clusters with the plug-in, whose retention and cleaners are in a hurry."""

import itertools
import json
import secrets
from collections.abc import Callable, Sequence
from typing import Any

from harness.clients import KeyValue, Producer, Record, Settings
from harness.cluster import Cluster
from harness.credentials import plain_login, plain_users
from harness.kafka import AUTHORIZER, PROMPT_RETENTION, Kafka
from harness.lab import Lab
from harness.mirror import Mirror
from harness.process import output_of
from harness.proxies.link import Link
from harness.reads import UNCOMMITTED, Partition, Survey, differences, wait_until_caught_up
from harness.waiting import eventually, wait_for

MINUTE_MS = 60_000
HOUR_MS = 60 * MINUTE_MS
MONTH_MS = 30 * 24 * HOUR_MS

COMPACT = {"cleanup.policy": "compact"}
HURRIED = {"segment.ms": "100", "min.cleanable.dirty.ratio": "0.01"}
USER = "mirror"

_numbers = itertools.count()


def start_sites(lab: Lab) -> tuple[Kafka, Kafka]:
    """A keeps records for ever, and B for Kafka's week. On A's LOGIN listener, USER needs ACLs."""
    common = {**AUTHORIZER, **PROMPT_RETENTION}
    only_a = {
        "log.retention.ms": "-1",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.login.plain.sasl.jaas.config": plain_users({USER: "secret"}, own=USER),
    }
    login = {"LOGIN": "SASL_PLAINTEXT"}
    a = lab.kafka(name="a", settings=common | only_a, listeners=login, plugin=True, start=False)
    b = lab.kafka(name="b", settings=common, plugin=True, start=False)
    b.nodes[1].server.start()
    a.start()
    b.start()
    return a, b


def keyed(value: str, count: int) -> list[KeyValue]:
    """The keys k0, k1 and so on, with one value."""
    return [(f"k{number}", value) for number in range(count)]


def bulky(count: int) -> list[KeyValue]:
    """Records of a kilobyte, each with a key of its own."""
    return [(secrets.token_hex(8), secrets.token_hex(500)) for _ in range(count)]


class Pair:
    """Partition 0 of a topic on clusters `a` and `b`. Its mirrors are stopped when the lab ends."""

    def __init__(self, lab: Lab, a: Kafka, b: Kafka, topic: str) -> None:
        self.lab = lab
        self.a = a
        self.b = b
        self.topic = topic
        self._partition = Partition(topic, 0)

    def create_mirror(self, source: Cluster, copy: Cluster, settings: Settings = {}) -> Mirror:
        mirror = Mirror(f"to-{copy.folder.name}-{next(_numbers)}", source, copy)
        mirror.create({"acls.include": "", **settings})
        self.lab.callback(_stop_unless_deleted, mirror)
        return mirror

    def mirror(self, settings: Settings = {}, through: Link | None = None) -> Mirror:
        """From A to B, once it has caught up."""
        return self._caught_up_mirror(self.a, self.b, settings, through)

    def fail_back(self, through: Link | None = None) -> Mirror:
        """From B to A, once it has caught up."""
        return self._caught_up_mirror(self.b, self.a, {}, through)

    def login(self) -> Settings:
        """The settings of a mirror that reads A as USER."""
        address = self.a.nodes[1].addresses["LOGIN"]
        connection = {"bootstrap.servers": address, "security.protocol": "SASL_PLAINTEXT"}
        return connection | plain_login(USER, "secret")

    def write(self, cluster: Cluster, records: Sequence[KeyValue], age_ms: int = 0) -> list[int]:
        with cluster.producer() as producer:
            return producer.send_keyed(self.topic, records, age_ms=age_ms)

    def transactional_producer(self, cluster: Cluster) -> Producer:
        settings = {"transactional.id": self.topic, "transaction.timeout.ms": "900000"}
        return self.lab.enter_context(cluster.producer(settings))

    def read(self, cluster: Cluster) -> list[Record]:
        return self._survey(cluster).read()[self._partition]

    def offsets(self, cluster: Cluster) -> set[int]:
        """Those of all the records, committed or not."""
        return {r.offset for r in self._survey(cluster).read(UNCOMMITTED)[self._partition]}

    def start_of(self, cluster: Cluster) -> int:
        return self._survey(cluster).starts()[self._partition]

    def end_of(self, cluster: Cluster) -> int:
        return self._survey(cluster).ends()[self._partition]

    def configure(self, cluster: Cluster, configs: Settings) -> None:
        changes = [f"{key}={value}" for key, value in configs.items()]
        arguments = ["--alter", "--topic", self.topic, "--add-config", ",".join(changes)]
        cluster.tool("kafka-configs", *arguments)
        wait_for(lambda: set(changes) <= cluster.topic_configs(self.topic), "the new settings")

    def delete_records(self, cluster: Cluster, before: int) -> None:
        cluster.admin("delete_records", topic=self.topic, partition=0, before=before)

    def churn_until(self, cluster: Cluster, done: Callable[[], bool], what: str) -> None:
        """Keeps writing one key, since a cleaner takes only closed segments of a dirty log."""
        with cluster.producer() as producer:

            def write_and_look() -> bool:
                producer.send_keyed(self.topic, [("churn", f"churn-{next(_numbers)}")])
                return done()

            wait_for(write_and_look, what)

    def compact_away(self, cluster: Cluster, offsets: set[int], by: Cluster | None = None) -> None:
        """Writes to the cluster, or `by` its source, until its cleaner has removed the records."""
        what = f"the cleaner of {cluster.folder.name} to remove {offsets}"
        self.churn_until(by or cluster, lambda: not offsets & self.offsets(cluster), what)

    def catch_up(self, mirror: Mirror) -> None:
        wait_until_caught_up(mirror, [self._partition])

    def assert_same_reads(self, mirror: Mirror, compacted: bool = False) -> list[Record]:
        """The promise, at the mirror's first word that it has caught up. Returns the copy."""
        self.catch_up(mirror)
        copy, source = self.read(mirror.destination), self.read(mirror.source)
        assert source
        assert differences(source, copy, compacted) == []
        return copy

    def assert_verified(self, mirror: Mirror) -> None:
        assert json.loads(mirror.run("--verify", "--json"))["partitions"][0]["result"] == "same"

    def salvage(self, mirror: Mirror) -> list[dict[str, Any]]:
        """The records that an operator would produce again."""
        command = mirror.command("--salvage", "--topics", self.topic, "--export", "-")
        return [json.loads(line) for line in output_of(command).splitlines()]

    def _survey(self, cluster: Cluster) -> Survey:
        return Survey(cluster, [self._partition])

    def _caught_up_mirror(
        self, source: Cluster, copy: Cluster, settings: Settings, through: Link | None
    ) -> Mirror:
        address = {"bootstrap.servers": (through or source).address}
        mirror = self.create_mirror(source, copy, {**address, **settings})
        mirror.start(self.topic)
        self.catch_up(mirror)
        return mirror


def await_retention(cluster: Cluster) -> None:
    """Until the broker has applied retention to all its logs: it has twice emptied a new topic."""
    topic = f"expiring-{next(_numbers)}"
    cluster.create_topic(topic, configs={"cleanup.policy": "delete", "retention.ms": "1"})
    survey = Survey(cluster, [Partition(topic, 0)])

    def check_empty() -> None:
        assert survey.starts() == survey.ends()

    for _ in range(2):
        cluster.write(topic, ["expired"])
        eventually(check_empty)


def _stop_unless_deleted(mirror: Mirror) -> None:
    listed = json.loads(output_of(mirror.tool("--list", "--json")))
    if any(row["mirror"] == mirror.name for row in listed):
        mirror.stop()
