"""The drill's two clusters, its topics, and a mirror in each direction."""

from dataclasses import dataclass
from pathlib import Path

from harness.clients import Settings
from harness.kafka import AUTHORIZER, PROMPT_RETENTION, REPLICATED, Kafka, Quorum
from harness.lab import Lab
from harness.mirror import Mirror
from harness.plugin.disks import DISK_SETTINGS, repair_disk
from harness.plugin.tiers import TIERED, folder_tier
from harness.process import run
from harness.proxies.link import Link
from harness.reads import Partition

TOMBSTONE_SECONDS = 3
# A copy's cleaner waits for twice this, and must get its turn within a round.
_SHORT_ROLLBACK = {"mirror.failover.rollback.max.ms": "8000"}


@dataclass(frozen=True)
class Topic:
    name: str
    size: int
    configs: Settings

    @property
    def partitions(self) -> list[Partition]:
        return [Partition(self.name, index) for index in range(self.size)]

    @property
    def compacted(self) -> bool:
        return "compact" in self.configs.get("cleanup.policy", "")

    @property
    def expires(self) -> bool:
        return "retention.ms" in self.configs


_CLEANED = {"cleanup.policy": "compact", "segment.ms": "200", "min.cleanable.dirty.ratio": "0.01"}
_FORGETFUL = _CLEANED | {"delete.retention.ms": str(TOMBSTONE_SECONDS * 1000)}

ORDERS = Topic("orders", 2, {"segment.ms": "10000"})  # Kept for ever, by A's default.
CLICKS = Topic("clicks", 1, {"segment.ms": "500", "retention.ms": "15000"})
USERS = Topic("users", 2, _FORGETFUL)
ACCOUNTS = Topic("accounts", 1, _CLEANED)
SESSIONS = Topic(
    "sessions", 1, _FORGETFUL | {"cleanup.policy": "compact,delete", "retention.ms": "30000"}
)
TOPICS = [ORDERS, CLICKS, USERS, ACCOUNTS, SESSIONS]
# With a remote tier. Kafka cannot tier a compacted topic.
_TIERING = {
    ORDERS.name: TIERED | {"local.retention.ms": "10000"},
    CLICKS.name: TIERED | {"local.retention.ms": "5000"},
}
PARTITIONS = [partition for topic in TOPICS for partition in topic.partitions]


@dataclass(frozen=True)
class Layout:
    """How both clusters are built."""

    release: str
    dedicated_controllers: bool
    two_disks: bool
    tiered: bool

    def __str__(self) -> str:
        """As the drill's flags."""
        controllers = " --dedicated-controllers" * self.dedicated_controllers
        storage = " --two-disks" * self.two_disks + " --tiered" * self.tiered
        return f"--kafka {self.release}{controllers}{storage}"


class Stage:
    """A has one broker and begins as the primary. B has three, and a default retention of 2 s.

    Both have an authorizer, to which the load, the judges and the mirrors are super users.
    """

    def __init__(self, lab: Lab, layout: Layout) -> None:
        self.layout = layout
        self.primary = _cluster(lab, layout, "a", 1, {"log.retention.ms": "-1"})
        self.copy = _cluster(lab, layout, "b", 3, REPLICATED | {"log.retention.ms": "2000"})
        self.primary.nodes[1].server.start()
        self.copy.start()
        self.primary.start()
        for topic in TOPICS:
            configs = {**topic.configs, "min.insync.replicas": "2"}  # For when B serves it.
            configs |= _TIERING.get(topic.name, {}) if layout.tiered else {}
            self.primary.create_topic(topic.name, topic.size, configs=configs)
        self._links: dict[Kafka, Link] = {}
        self._mirrors: dict[Kafka, Mirror] = {}
        for source, destination in ((self.primary, self.copy), (self.copy, self.primary)):
            self._links[source] = link = lab.link(source)
            name = f"{name_of(source)}-to-{name_of(destination)}"
            self._mirrors[source] = mirror = Mirror(name, source, destination)
            mirror.create({"bootstrap.servers": link.address, **_SHORT_ROLLBACK})

    @property
    def mirror(self) -> Mirror:
        """From the primary to the copy."""
        return self._mirrors[self.primary]

    @property
    def link(self) -> Link:
        """The one through which that mirror reads."""
        return self._links[self.primary]

    @property
    def living(self) -> list[Kafka]:
        return [cluster for cluster in (self.primary, self.copy) if cluster.addresses]

    def start_mirror(self) -> None:
        """With a remote tier a partition may fail at once, which the round's end sees to."""
        result = run(self.mirror.command("--start", "--topics", ",".join(t.name for t in TOPICS)))
        excused = self.layout.tiered and " has failed: " in result.stderr
        assert result.returncode == 0 or excused, result.stdout + result.stderr

    def swap_roles(self) -> None:
        self.primary, self.copy = self.copy, self.primary


def name_of(cluster: Kafka) -> str:
    return cluster.folder.name


def is_whole(cluster: Kafka) -> bool:
    return len(cluster.addresses) == len(cluster.nodes) and not _failed_disks(cluster)


def heal(cluster: Kafka) -> None:
    """Repairs disks, starts the brokers that are down, and waits until each replica is in sync."""
    for broker, disk in _failed_disks(cluster):
        cluster.kill(broker)
        repair_disk(disk)
    cluster.start()
    for topic in TOPICS:
        cluster.wait_until_in_sync(topic.name)


def _failed_disks(cluster: Kafka) -> list[tuple[int, Path]]:
    return [(id, d) for id, node in cluster.nodes.items() for d in node.disks if not d.is_dir()]


def _cluster(lab: Lab, layout: Layout, name: str, size: int, settings: Settings) -> Kafka:
    # A node that was killed cannot register again until its old session has run out.
    session = {"broker.session.timeout.ms": REPLICATED["broker.session.timeout.ms"]}
    settings = {**AUTHORIZER, **PROMPT_RETENTION, **session, **settings}
    settings |= folder_tier(lab, size) if layout.tiered else {}
    return lab.kafka(
        layout.release,
        name=name,
        size=size,
        settings={**DISK_SETTINGS, **settings} if layout.two_disks else settings,
        quorum=Quorum(1, dedicated=True) if layout.dedicated_controllers else Quorum(size),
        plugin=True,
        disks=2 if layout.two_disks else 1,
        start=False,
    )
