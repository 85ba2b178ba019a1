"""What a test can do with any cluster, be it Apache Kafka or our broker."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness import wire
from harness.clients import Consumer, JavaClient, Producer, Record, Settings
from harness.credentials import SCRAM
from harness.java import Driver
from harness.log_files import Batch, read_log
from harness.waiting import wait_for

SYNC_INTERVAL = {"mirror.metadata.refresh.interval.ms": "1000"}

_TOOLS = {
    "kafka-acls": "org.apache.kafka.tools.AclCommand",
    "kafka-configs": "org.apache.kafka.tools.ConfigCommand",
    "kafka-consumer-groups": "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
    "kafka-get-offsets": "org.apache.kafka.tools.GetOffsetShell",
    "kafka-topics": "org.apache.kafka.tools.TopicCommand",
}


class Cluster(ABC):
    _TAILS: str  # The files of preserved tails, as a pattern under `folder`.

    def __init__(self, driver: Driver, folder: Path) -> None:
        self.driver = driver
        self.folder = folder
        folder.mkdir()

    @property
    @abstractmethod
    def addresses(self) -> list[str]:
        """HOST:PORT of each broker that is running."""

    @abstractmethod
    def partition_folder(self, topic: str, partition: int = 0) -> Path:
        """Where the leader keeps the partition's log."""

    @abstractmethod
    def kill(self) -> None:
        """SIGKILL for every process."""

    @property
    def address(self) -> str:
        return ",".join(self.addresses)

    def metadata(self) -> wire.Metadata:
        return wire.metadata(self.addresses[0])

    def partition(self, topic: str, partition: int = 0) -> wire.PartitionState:
        return self.metadata().topics[topic][partition]

    def batches(self, topic: str, partition: int = 0) -> list[Batch]:
        return read_log(self.partition_folder(topic, partition))

    def replica_batches(self, topic: str, partition: int = 0) -> dict[int, list[Batch]]:
        """What each assigned replica has on its disk, by broker, be it running or not."""
        return {self.partition(topic, partition).leader: self.batches(topic, partition)}

    def has_preserved(self, topic: str, batches: list[Batch], partition: int = 0) -> bool:
        """Whether these batches, which the log no longer has, are still on a disk."""
        assert batches
        assert not set(batches) & set(self.batches(topic, partition))
        files = [file.read_bytes() for file in self.folder.glob(self._TAILS)]
        return all(any(batch.data in file for file in files) for batch in batches)

    def producer(self, settings: Settings = {}) -> Producer:
        return Producer(self.driver, {"bootstrap.servers": self.address, **settings})

    def consumer(self, settings: Settings = {}) -> Consumer:
        return Consumer(self.driver, {"bootstrap.servers": self.address, **settings})

    def write(
        self, topic: str, values: Sequence[str], partition: int = 0, settings: Settings = {}
    ) -> list[int]:
        """Writes with a new producer, and returns the offsets."""
        with self.producer(settings) as producer:
            return producer.send(topic, values, partition)

    def read(self, topic: str, partition: int = 0) -> list[Record]:
        """All the committed records of a partition."""
        with self.consumer() as consumer:
            consumer.assign(topic, partition)
            return consumer.read_to_end()

    def tool(self, name: str, *arguments: str) -> str:
        """The output of one of Kafka's own tools."""
        return self.driver.tool(_TOOLS[name], "--bootstrap-server", self.address, *arguments).out

    def admin(self, action: str, **arguments: object) -> Any:
        """One action of DrivenAdmin.java, from a new client that has no stale metadata."""
        with self.admin_client() as client:
            return client.call(action, **arguments)

    def admin_client(self) -> JavaClient:
        return JavaClient(self.driver, "admin", {"bootstrap.servers": self.address})

    def create_topic(
        self,
        topic: str,
        partitions: int = 1,
        *,
        replicas: int = 1,
        assignment: Sequence[Sequence[int]] = (),
        configs: Settings = {},
    ) -> None:
        """An `assignment` names the brokers of each partition, in place of the two counts."""
        layout = {"partitions": partitions, "replicas": replicas, "assignment": assignment}
        self.admin("create_topic", topic=topic, configs=configs, **layout)
        for address in self.addresses:
            _wait_for_leaders(address, topic)

    def topic_configs(self, topic: str) -> set[str]:
        """The topic's own, as KEY=VALUE."""
        lines = self.tool("kafka-configs", "--describe", "--topic", topic).splitlines()
        return {line.split()[0] for line in lines[1:]}

    def topic_settings(self, topic: str) -> dict[str, str]:
        """All that are in force, inherited or not."""
        return dict(self.admin("topic_settings", topic=topic))

    def change_acl(self, change: str, topic: str, user: str) -> None:
        """With --add or --remove, the user's right to read the topic."""
        rule = ["--allow-principal", f"User:{user}", "--operation", "Read", "--topic", topic]
        self.tool("kafka-acls", change, "--force", *rule)

    def acls(self, topic: str) -> set[str]:
        lines = self.tool("kafka-acls", "--list", "--topic", topic).splitlines()
        return {line.strip() for line in lines if "principal=" in line}

    def set_password(self, user: str, password: str | None) -> None:
        """For SCRAM. None removes the user."""
        add = ["--add-config", f"{SCRAM}=[password={password}]"]
        change = add if password else ["--delete-config", SCRAM]
        self.tool("kafka-configs", "--alter", "--user", user, *change)

    def topic_id(self, topic: str) -> str:
        return str(self.admin("topic_id", topic=topic))

    def commit_offsets(self, topic: str, offsets: Mapping[str, int], partition: int = 0) -> None:
        """Commits for groups that have no members. `offsets` is keyed by group."""
        self.admin("commit_offsets", topic=topic, partition=partition, offsets=offsets)

    def committed_offsets(
        self, topic: str, groups: Sequence[str], partition: int = 0
    ) -> dict[str, int]:
        """Leaves out the groups that have none."""
        return dict(
            self.admin("committed_offsets", topic=topic, partition=partition, groups=groups)
        )


def _wait_for_leaders(address: str, topic: str) -> None:
    def all_led() -> bool:
        partitions = wire.metadata(address).topics.get(topic, {}).values()
        return bool(partitions) and all(partition.leader >= 0 for partition in partitions)

    wait_for(all_led, f"{address} to know the leaders of {topic}")
