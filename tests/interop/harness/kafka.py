"""Real Apache Kafka: with ZooKeeper before 3.0, and with KRaft from then on."""

import base64
import shutil
import socket
import uuid
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from harness import wire
from harness.clients import JavaClient, Settings
from harness.cluster import SYNC_INTERVAL, Cluster
from harness.java import NEWEST, QUICK_JVM, Driver, JavaError, java_command, plugin_command
from harness.log_files import Batch, read_log
from harness.process import LOOPBACK, PROGRAMS, Command, Server, free_port, output_of
from harness.waiting import eventually, wait_for, wait_until_equal

# Small and quick.
_DEFAULTS = {
    "auto.create.topics.enable": "false",
    "auto.leader.rebalance.enable": "false",
    "background.threads": "2",
    "controlled.shutdown.max.retries": "1",
    "controlled.shutdown.retry.backoff.ms": "100",
    "group.initial.rebalance.delay.ms": "0",
    "log.cleaner.backoff.ms": "200",
    "log.cleaner.dedupe.buffer.size": "4194304",
    "log.index.size.max.bytes": "262144",
    "num.io.threads": "2",
    "num.network.threads": "1",
    "num.recovery.threads.per.data.dir": "1",
    "offsets.topic.num.partitions": "1",
    "offsets.topic.replication.factor": "1",
    "replica.fetch.backoff.ms": "100",
    "transaction.state.log.min.isr": "1",
    "transaction.state.log.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
}

# Every topic outlives any one of three brokers, and a killed broker is soon missed.
REPLICATED = {
    "broker.session.timeout.ms": "4000",
    "default.replication.factor": "3",
    "min.insync.replicas": "2",
    "offsets.topic.replication.factor": "3",
    "transaction.state.log.min.isr": "2",
    "transaction.state.log.replication.factor": "3",
}

# Retention is applied twice a second, from the start.
PROMPT_RETENTION = {"log.initial.task.delay.ms": "100", "log.retention.check.interval.ms": "500"}

AUTHORIZER = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:ANONYMOUS",
}


def tiered_storage(manager: str, folder: Path) -> Settings:
    """A prompt remote tier in that folder, by way of that class."""
    return {
        "log.retention.check.interval.ms": "500",
        "remote.log.manager.task.interval.ms": "200",
        "remote.log.metadata.manager.listener.name": "PLAINTEXT",
        "remote.log.storage.manager.class.name": manager,
        "remote.log.storage.system.enable": "true",
        "rlmm.config.remote.log.metadata.topic.num.partitions": "1",
        "rlmm.config.remote.log.metadata.topic.replication.factor": "1",
        "rsm.config.dir": str(folder),
    }


def write_properties(file: Path, settings: Settings) -> Path:
    file.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    return file


@dataclass(frozen=True)
class Quorum:
    """KRaft's controllers: the first brokers, or else nodes of their own with ids from 101."""

    size: int = 1
    dedicated: bool = False

    @property
    def ids(self) -> range:
        first = 101 if self.dedicated else 1
        return range(first, first + self.size)


@dataclass(frozen=True)
class Node:
    id: int
    addresses: dict[str, str]  # By listener name. A dedicated controller has none.
    properties: Path
    disks: list[Path]  # Its log.dirs.
    server: Server

    @property
    def data(self) -> Path:
        """The first disk, which also has the metadata log."""
        return self.disks[0]

    def folder_of(self, topic: str, partition: int = 0) -> Path:
        """On whichever disk has it, or else on the first."""
        folders = [disk / f"{topic}-{partition}" for disk in self.disks]
        return next(filter(Path.is_dir, folders), folders[0])

    @property
    def address(self) -> str:
        return self.addresses["PLAINTEXT"]


class Kafka(Cluster):
    """Brokers 1 to `size`, which are the `nodes`, and their `controllers`.

    `listeners` maps the names of further listeners to their security protocols; each node's
    `addresses` says where they are. It may also give the protocol of CONTROLLER.
    `format_arguments` go to kafka-storage. Each broker has `disks` log directories.
    """

    _TAILS = "data-*/*.kmirror-tail-*"
    _JVM = QUICK_JVM
    _SETTINGS: Settings = _DEFAULTS

    def __init__(
        self,
        driver: Driver,
        folder: Path,
        version: str = NEWEST,
        size: int = 1,
        settings: Settings = {},
        listeners: Settings = {},
        format_arguments: tuple[str, ...] = (),
        quorum: Quorum = Quorum(),
        plugin: bool = False,
        disks: int = 1,
    ) -> None:
        super().__init__(driver, folder)
        self.version = version
        self._disks = disks
        self._protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **listeners}
        self._quorum_ports = {id: free_port() for id in quorum.ids}
        self._zookeeper = self._configure_zookeeper() if version.startswith("2.") else None
        settings = {**SYNC_INTERVAL, **settings} if plugin else settings
        brokers = range(1, size + 1)
        self.all_nodes = {
            id: self._configure_node(id, id in brokers, settings)
            for id in sorted({*brokers, *quorum.ids})
        }
        self.nodes = {id: self.all_nodes[id] for id in brokers}
        self.controllers = {id: self.all_nodes[id] for id in quorum.ids}
        self.use_plugin(plugin)
        if not self._zookeeper:
            self._format(format_arguments)

    @property
    def addresses(self) -> list[str]:
        return [node.address for node in self.nodes.values() if node.server.running]

    def partition_folder(self, topic: str, partition: int = 0) -> Path:
        leader = self.partition(topic, partition).leader if len(self.nodes) > 1 else 1
        assert leader >= 0, f"{topic}-{partition} has no leader"
        return self.nodes[leader].folder_of(topic, partition)

    def replica_batches(self, topic: str, partition: int = 0) -> dict[int, list[Batch]]:
        replicas = self.partition(topic, partition).replicas
        return {id: read_log(self.nodes[id].folder_of(topic, partition)) for id in replicas}

    def leader_address(self, topic: str, partition: int = 0) -> str:
        return self.nodes[self.partition(topic, partition).leader].address

    def agreed_batches(self, topic: str, partition: int = 0) -> list[Batch]:
        """A partition's batches, once every replica holds the same."""

        def agreed() -> list[Batch]:
            first, *others = self.replica_batches(topic, partition).values()
            for other in others:
                assert other == first
            return first

        return eventually(agreed)

    def beans(self, id: int) -> JavaClient:
        """A JMX client of a node with the plug-in. Each run of a node takes only one."""
        pid, port = self.all_nodes[id].server.pid, free_port()
        return JavaClient(
            self.driver, "jmx", {"pid": f"{pid}", "host": LOOPBACK, "port": f"{port}"}
        )

    def output(self) -> str:
        """All that any node has ever logged."""
        return "".join(n.server.log.read_text(errors="replace") for n in self.all_nodes.values())

    def use_plugin(self, wanted: bool, *ids: int, programs: Path = PROGRAMS) -> None:
        """Whether these nodes, or all, have the plug-in of `programs` from their next start."""
        for node in (self.all_nodes[id] for id in ids or self.all_nodes):
            node.server.command = self._command(node.properties, wanted, programs)

    def kill_outdated(self) -> None:
        """Kills the nodes that do not run as use_plugin() has said."""
        for node in self.all_nodes.values():
            if node.server.outdated:
                node.server.kill()

    def start(self, *ids: int) -> None:
        """Starts these nodes, or all that are down, and waits until the brokers know each other."""
        if self._zookeeper and not self._zookeeper.running:
            self._zookeeper.start()
            self._zookeeper.wait_until(lambda: _accepts(self._quorum_ports[1]))
        for node in (self.all_nodes[id] for id in ids or self.all_nodes):
            if not node.server.running:
                node.server.start()
                # The first to reach ZooKeeper becomes the controller.
                if self._zookeeper and node.id == 1:
                    node.server.wait_until(self._is_ready(node))
        for node in self.all_nodes.values():
            if node.server.running:
                node.server.wait_until(self._is_ready(node))

    def stop(self, id: int) -> None:
        """Shuts one node down cleanly."""
        self.all_nodes[id].server.stop()
        if self.addresses:
            wait_for(lambda: id not in self.metadata().brokers, f"broker {id} to leave")

    def kill(self, *ids: int) -> None:
        """SIGKILL for these nodes, or for every process."""
        servers = [self.all_nodes[id].server for id in ids or self.all_nodes]
        if self._zookeeper and not ids:
            servers.insert(0, self._zookeeper)
        with ExitStack() as kills:
            for server in servers:
                kills.callback(server.kill)

    def replace(self) -> None:
        """Puts a new, empty KRaft cluster at the same addresses."""
        self.kill()
        for node in self.all_nodes.values():
            for disk in node.disks:
                shutil.rmtree(disk)
        self._format(())
        self.start()

    def controller_address(self, id: int) -> str:
        return f"{LOOPBACK}:{self._quorum_ports[id]}"

    def active_controller(self) -> int:
        return int(self.admin("active_controller"))

    def wait_until_in_sync(self, topic: str) -> None:
        def in_sync() -> bool:
            states = self.metadata().topics[topic].values()
            return all(set(state.in_sync) == set(state.replicas) for state in states)

        wait_for(in_sync, f"the replicas of {topic}")

    def move_leader(self, topic: str, partition: int = 0, to: int | None = None) -> None:
        """A clean election of that replica, or of the next. Needs Kafka 2.4."""
        state = self.partition(topic, partition)
        after_leader = (state.replicas.index(state.leader) + 1) % len(state.replicas)
        first = state.replicas.index(to) if to else after_leader
        replicas = state.replicas[first:] + state.replicas[:first]
        self.admin("reassign", topic=topic, partition=partition, replicas=replicas)

        def elect() -> None:
            try:
                self.admin("elect_preferred", topic=topic, partition=partition)
            except JavaError as error:
                if self.partition(topic, partition).leader != replicas[0]:
                    raise AssertionError("the reassignment has not arrived") from error

        eventually(elect)
        wait_until_equal(lambda: self.partition(topic, partition).leader, replicas[0])

    def lead_from(self, id: int, topics: Iterable[str]) -> None:
        """Clean elections of that broker, for topics that have a replica on every broker."""
        replicas = sorted(self.nodes, key=lambda other: other != id)
        layout = {topic: self.metadata().topics[topic] for topic in topics}

        def elect(admin: JavaClient) -> None:
            now = self.metadata().topics
            others = [(t, p) for t in layout for p in layout[t] if now[t][p].leader != id]
            for topic, partition in others:
                with suppress(JavaError):  # It has just been elected, or is not yet in sync.
                    admin.call("elect_preferred", topic=topic, partition=partition)
            assert not others, f"broker {id} does not lead {others}"

        with self.admin_client() as admin:
            for topic, partitions in layout.items():
                count = len(partitions)
                admin.call("reassign_topic", topic=topic, partitions=count, replicas=replicas)
            eventually(lambda: elect(admin))

    def _is_ready(self, node: Node) -> Callable[[], bool]:
        def is_ready() -> bool:
            for other in self.all_nodes.values():
                other.server.check_alive()  # This one may be waiting for it.
            if node.id not in self.nodes:
                return _accepts(self._quorum_ports[node.id])
            running = {id for id, other in self.nodes.items() if other.server.running}
            try:
                return running <= wire.metadata(node.address).brokers
            except ConnectionError:
                return False

        return is_ready

    def _command(self, properties: Path, plugin: bool, programs: Path) -> Command:
        if plugin:
            return plugin_command(self.version, properties, self._JVM, programs)
        return java_command(self.version, "kafka.Kafka", properties, jvm=self._JVM)

    def _listener_addresses(self, name: str) -> tuple[str, str]:
        """Where a new listener binds, and where its clients find it."""
        address = f"{LOOPBACK}:{free_port()}"
        return address, address

    def _configure_zookeeper(self) -> Server:
        settings = {
            "admin.enableServer": "false",
            "clientPort": str(self._quorum_ports[1]),
            "clientPortAddress": LOOPBACK,
            "dataDir": str(self.folder / "zookeeper"),
            "forceSync": "no",
            "maxSessionTimeout": "30000",
            "tickTime": "500",
        }
        file = write_properties(self.folder / "zookeeper.properties", settings)
        main = "org.apache.zookeeper.server.ZooKeeperServerMain"
        return Server(java_command(self.version, main, file), self.folder / "zookeeper.out")

    def _configure_node(self, id: int, is_broker: bool, overrides: Settings) -> Node:
        names = [name for name in self._protocols if name != "CONTROLLER"] if is_broker else []
        ends = {name: self._listener_addresses(name) for name in names}
        addresses = {name: advertised for name, (_, advertised) in ends.items()}
        listeners = [f"{name}://{bound}" for name, (bound, _) in ends.items()]
        protocols = ",".join(f"{name}:{protocol}" for name, protocol in self._protocols.items())
        more = range(2, self._disks + 1) if is_broker else ()
        disks = [self.folder / f"data-{id}", *(self.folder / f"data-{id}.{n}" for n in more)]
        settings = {
            **self._SETTINGS,
            "listener.security.protocol.map": protocols,
            "log.dirs": ",".join(map(str, disks)),
        }
        if is_broker:
            settings["advertised.listeners"] = ",".join(f"{k}://{v}" for k, v in addresses.items())
        quorum = {id: f"{LOOPBACK}:{port}" for id, port in self._quorum_ports.items()}
        if self._zookeeper:
            settings["broker.id"] = str(id)
            settings["zookeeper.connect"] = quorum[1]
            settings["zookeeper.session.timeout.ms"] = "30000"
        else:
            roles = ["broker"] if is_broker else []
            if id in quorum:
                roles.append("controller")
                listeners.append(f"CONTROLLER://{quorum[id]}")
            settings["node.id"] = str(id)
            settings["process.roles"] = ",".join(roles)
            settings["controller.quorum.voters"] = ",".join(f"{k}@{v}" for k, v in quorum.items())
            settings["broker.heartbeat.interval.ms"] = "500"
            settings["controller.listener.names"] = "CONTROLLER"
        settings["listeners"] = ",".join(listeners)
        file = write_properties(self.folder / f"node-{id}.properties", {**settings, **overrides})
        return Node(id, addresses, file, disks, Server([], self.folder / f"node-{id}.out"))

    def _format(self, extra: tuple[str, ...]) -> None:
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        for node in self.all_nodes.values():
            file = str(node.properties)
            tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={cluster_id}", "-c", file]
            if self.version == NEWEST:
                self.driver.tool(*tool, *extra)
            else:
                output_of(java_command(self.version, *tool, *extra))


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
