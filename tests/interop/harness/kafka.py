"""Real Apache Kafka: with ZooKeeper before 3.0, and with KRaft from then on."""

import base64
import shutil
import socket
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from harness import wire
from harness.clients import Settings
from harness.cluster import Cluster
from harness.java import NEWEST, Driver, JavaError, java_command
from harness.process import LOOPBACK, Server, free_port, output_of
from harness.waiting import eventually, wait_for, wait_until_equal

# Small and quick.
_DEFAULTS = {
    "auto.create.topics.enable": "false",
    "auto.leader.rebalance.enable": "false",
    "controlled.shutdown.max.retries": "1",
    "controlled.shutdown.retry.backoff.ms": "100",
    "group.initial.rebalance.delay.ms": "0",
    "log.cleaner.backoff.ms": "200",
    "log.cleaner.dedupe.buffer.size": "4194304",
    "num.io.threads": "2",
    "num.network.threads": "1",
    "offsets.topic.num.partitions": "1",
    "offsets.topic.replication.factor": "1",
    "replica.fetch.backoff.ms": "100",
    "transaction.state.log.min.isr": "1",
    "transaction.state.log.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
}

AUTHORIZER = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:ANONYMOUS",
}


def write_properties(file: Path, settings: Settings) -> Path:
    file.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    return file


@dataclass(frozen=True)
class Node:
    id: int
    addresses: dict[str, str]  # By listener name.
    data: Path
    server: Server

    @property
    def address(self) -> str:
        return self.addresses["PLAINTEXT"]


class Kafka(Cluster):
    """Brokers 1 to `size`. With KRaft, node 1 is also the only controller.

    `listeners` maps the names of further listeners to their security protocols; each node's
    `addresses` says where they are. `format_arguments` go to kafka-storage.
    """

    def __init__(
        self,
        driver: Driver,
        folder: Path,
        version: str = NEWEST,
        size: int = 1,
        settings: Settings = {},
        listeners: Settings = {},
        format_arguments: tuple[str, ...] = (),
    ) -> None:
        super().__init__(driver, folder)
        self.version = version
        self._protocols = {"PLAINTEXT": "PLAINTEXT", **listeners}
        self._quorum_port = free_port()
        self._zookeeper = self._configure_zookeeper() if version.startswith("2.") else None
        self.nodes = {id: self._configure_node(id, settings) for id in range(1, size + 1)}
        if not self._zookeeper:
            self._format(format_arguments)

    @property
    def addresses(self) -> list[str]:
        return [node.address for node in self.nodes.values() if node.server.running]

    def partition_folder(self, topic: str, partition: int = 0) -> Path:
        leader = self.partition(topic, partition).leader if len(self.nodes) > 1 else 1
        return self.nodes[leader].data / f"{topic}-{partition}"

    def start(self, *ids: int) -> None:
        """Starts these brokers, or all that are down, and waits until they know each other."""
        starting = [self.nodes[id] for id in ids or self.nodes if not self.nodes[id].server.running]
        if self._zookeeper and not self._zookeeper.running:
            self._zookeeper.start()
            self._zookeeper.wait_until(lambda: _accepts(self._quorum_port))
        for node in starting:
            node.server.start()
            # The first to reach ZooKeeper becomes the controller.
            if self._zookeeper and node.id == 1:
                node.server.wait_until(self._sees_running_brokers(node))
        for node in self.nodes.values():
            if node.server.running:
                node.server.wait_until(self._sees_running_brokers(node))

    def stop(self, id: int) -> None:
        """Shuts one broker down cleanly."""
        self.nodes[id].server.stop()
        if self.addresses:
            wait_for(lambda: id not in self.metadata().brokers, f"broker {id} to leave")

    def kill(self) -> None:
        with ExitStack() as kills:
            for server in [self._zookeeper, *(node.server for node in self.nodes.values())]:
                if server:
                    kills.callback(server.kill)

    def replace(self) -> None:
        """Puts a new, empty KRaft cluster at the same addresses."""
        self.kill()
        for node in self.nodes.values():
            shutil.rmtree(node.data)
        self._format(())
        self.start()

    def wait_until_in_sync(self, topic: str) -> None:
        def in_sync() -> bool:
            states = self.metadata().topics[topic].values()
            return all(set(state.in_sync) == set(state.replicas) for state in states)

        wait_for(in_sync, f"the replicas of {topic}")

    def move_leader(self, topic: str, partition: int = 0) -> None:
        """A clean election of the next replica. Needs Kafka 2.4."""
        state = self.partition(topic, partition)
        first = (state.replicas.index(state.leader) + 1) % len(state.replicas)
        replicas = state.replicas[first:] + state.replicas[:first]
        self.admin("reassign", topic=topic, partition=partition, replicas=replicas)

        def elect() -> None:
            try:
                self.admin("elect_preferred", topic=topic, partition=partition)
            except JavaError as error:
                raise AssertionError("the reassignment has not arrived") from error

        eventually(elect)
        wait_until_equal(lambda: self.partition(topic, partition).leader, replicas[0])

    def _sees_running_brokers(self, node: Node) -> Callable[[], bool]:
        def sees() -> bool:
            running = {id for id, other in self.nodes.items() if other.server.running}
            try:
                return running <= wire.metadata(node.address).brokers
            except ConnectionError:
                return False

        return sees

    def _configure_zookeeper(self) -> Server:
        settings = {
            "admin.enableServer": "false",
            "clientPort": str(self._quorum_port),
            "clientPortAddress": LOOPBACK,
            "dataDir": str(self.folder / "zookeeper"),
            "forceSync": "no",
            "maxSessionTimeout": "30000",
            "tickTime": "500",
        }
        file = write_properties(self.folder / "zookeeper.properties", settings)
        main = "org.apache.zookeeper.server.ZooKeeperServerMain"
        return Server(java_command(self.version, main, file), self.folder / "zookeeper.out")

    def _configure_node(self, id: int, overrides: Settings) -> Node:
        addresses = {name: f"{LOOPBACK}:{free_port()}" for name in self._protocols}
        listeners = ",".join(f"{name}://{address}" for name, address in addresses.items())
        protocols = {**self._protocols, "CONTROLLER": "PLAINTEXT"}
        data = self.folder / f"data-{id}"
        quorum = f"{LOOPBACK}:{self._quorum_port}"
        settings = _DEFAULTS | {
            "advertised.listeners": listeners,
            "listener.security.protocol.map": ",".join(f"{k}:{v}" for k, v in protocols.items()),
            "listeners": listeners,
            "log.dirs": str(data),
        }
        if self._zookeeper:
            settings["broker.id"] = str(id)
            settings["zookeeper.connect"] = quorum
            settings["zookeeper.session.timeout.ms"] = "30000"
        else:
            settings["node.id"] = str(id)
            settings["process.roles"] = "broker,controller" if id == 1 else "broker"
            settings["controller.quorum.voters"] = f"1@{quorum}"
            settings["broker.heartbeat.interval.ms"] = "500"
            settings["controller.listener.names"] = "CONTROLLER"
            settings["listeners"] += f",CONTROLLER://{quorum}" if id == 1 else ""
        file = write_properties(self.folder / f"node-{id}.properties", {**settings, **overrides})
        command = java_command(self.version, "kafka.Kafka", file)
        return Node(id, addresses, data, Server(command, self.folder / f"node-{id}.out"))

    def _format(self, extra: tuple[str, ...]) -> None:
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        for id in self.nodes:
            file = f"{self.folder}/node-{id}.properties"
            tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={cluster_id}", "-c", file]
            if self.version == NEWEST:
                self.driver.tool(*tool, *extra)
            else:
                output_of(java_command(self.version, *tool, *extra))


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
