"""Everything that one test starts, and the folder that it all lives in."""

from contextlib import ExitStack
from pathlib import Path

from harness.broker import Broker
from harness.clients import Settings
from harness.cluster import Cluster
from harness.java import NEWEST, Driver
from harness.kafka import Kafka, Quorum
from harness.mirror import Mirror
from harness.process import PROGRAMS
from harness.proxies.link import Link


class Lab(ExitStack):
    """Ends its processes when its `with` block ends, and fails if one of them had crashed."""

    def __init__(self, driver: Driver, folder: Path) -> None:
        super().__init__()
        self.driver = driver
        self.folder = folder

    def kafka(
        self,
        version: str = NEWEST,
        *,
        name: str = "kafka",
        size: int = 1,
        settings: Settings = {},
        listeners: Settings = {},
        format_arguments: tuple[str, ...] = (),
        quorum: Quorum = Quorum(),
        plugin: bool = False,
        disks: int = 1,
        start: bool = True,
    ) -> Kafka:
        layout = (version, size, settings, listeners, format_arguments, quorum, plugin, disks)
        kafka = Kafka(self.driver, self.folder / name, *layout)
        self.callback(kafka.kill)
        if start:
            kafka.start()
        return kafka

    def broker(self, name: str = "b", settings: Settings = {}, programs: Path = PROGRAMS) -> Broker:
        broker = Broker(self.driver, self.folder / name, settings, programs)
        self.callback(broker.kill)
        broker.start()
        return broker

    def link(self, source: Cluster) -> Link:
        link = Link(source.addresses)
        self.callback(link.close)
        return link

    def mirror(
        self,
        source: Cluster,
        destination: Cluster,
        topics: str,
        settings: Settings = {},
        *,
        through: Link | None = None,
    ) -> Mirror:
        """Creates and starts a mirror named after its two ends, such as a-to-b."""
        mirror = Mirror(f"{source.folder.name}-to-{destination.folder.name}", source, destination)
        mirror.create({"bootstrap.servers": (through or source).address, **settings})
        mirror.start(topics)
        return mirror
