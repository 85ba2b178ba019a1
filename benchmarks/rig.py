"""The servers that all parts of a run share, so that their JVMs are warm."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

from backlog import Shape, plant
from far_network import FAR_HOST
from harness import archive
from harness.clients import Settings
from harness.credentials import Authority
from harness.lab import Lab
from harness.mirror import Mirror
from harness.process import LOOPBACK, PROGRAMS, Server
from machine import PageReserve
from mirror_maker import MirrorMaker
from stock_kafka import DEFAULT_SYNC_INTERVAL, FAR, FAR_TLS, TLS, StockKafka

# The source's brokers that follow it, by whether they do so with TLS.
FOLLOWER_IDS = {False: 2, True: 3}


@dataclass(frozen=True)
class Plan:
    """How one part is to run."""

    contenders: Sequence[str]
    shapes: Sequence[Shape]
    rounds: int
    warm_ups: int
    scale: float  # For every size and duration.


@dataclass(frozen=True)
class Tuning:
    """What differs from kmirror's defaults."""

    broker: Settings
    mirror: Settings


@dataclass(frozen=True)
class Destination:
    """A host of the library, with a mirror that has no topics yet."""

    mirror: Mirror
    server: Server
    data: Path


class Rig:
    def __init__(self, lab: Lab, plans: Sequence[Plan], tuning: Tuning, *, far: bool) -> None:
        self.lab = lab
        self._tuning = tuning
        self._numbers = count(1)
        self._credentials = lab.folder / "credentials"
        self._credentials.mkdir()
        self._authority = Authority(self._credentials, "authority")
        self.source = self._configure_source([n for p in plans for n in p.contenders], far)
        shapes = list(dict.fromkeys(shape for plan in plans for shape in plan.shapes))
        self.backlogs = plant(self.source, shapes, plans[0].scale) if shapes else {}
        self.source.start()
        self.leader = self.source.nodes[1]
        self.reserve = PageReserve(max((each.size for each in self.backlogs.values()), default=0))

    def route(self, *, far: bool = False, tls: bool = False) -> Settings:
        """The settings with which a client reaches the source's leader."""
        listener = (FAR_TLS if far else TLS) if tls else (FAR if far else "PLAINTEXT")
        secure = {"security.protocol": "SSL", **self._trust} if tls else {}
        return {"bootstrap.servers": self.leader.addresses[listener], **secure}

    @cached_property
    def mirror_maker(self) -> MirrorMaker:
        maker = MirrorMaker(self.lab)
        maker.warm_up([self.route(), self.route(tls=True)], next(iter(self.backlogs)))
        return maker

    def new_name(self) -> str:
        return f"copy{next(self._numbers)}"

    @contextmanager
    def scratch(self) -> Iterator[Lab]:
        """Its files are deleted afterwards, before the kernel would write them back."""
        folder = self.lab.folder / self.new_name()
        folder.mkdir()
        with Lab(self.lab.driver, folder) as lab:
            yield lab
        shutil.rmtree(folder)

    @contextmanager
    def destination(self, host: str, route: Settings) -> Iterator[Destination]:
        """A new single-node broker, or the Kafka with the plug-in."""
        settings = {**route, **self._tuning.mirror}
        with self._plugin_host() if host == "plugin" else self._broker(host) as destination:
            destination.mirror.create(settings)
            yield destination

    def _configure_source(self, contenders: Sequence[str], far: bool) -> StockKafka:
        key_store = self._authority.issue("source", [LOOPBACK, FAR_HOST])
        followers = [FOLLOWER_IDS["tls" in name] for name in contenders if "follower" in name]
        source = StockKafka(
            self.lab,
            "source",
            size=max(followers, default=1),
            settings={"ssl.keystore.type": "PEM", "ssl.keystore.location": str(key_store)}
            | self._trust,
            listeners={TLS: "SSL"} | ({FAR: "PLAINTEXT", FAR_TLS: "SSL"} if far else {}),
        )
        if node := source.nodes.get(FOLLOWER_IDS[True]):
            with node.properties.open("a") as properties:
                print(f"inter.broker.listener.name={TLS}", file=properties)
        return source

    @property
    def _trust(self) -> dict[str, str]:
        store = str(self._authority.certificate)
        return {"ssl.truststore.type": "PEM", "ssl.truststore.location": store}

    @property
    def _host_settings(self) -> Settings:
        allowed = {"mirror.credential.dirs": str(self._credentials)}
        return {**DEFAULT_SYNC_INTERVAL, **allowed, **self._tuning.broker}

    @contextmanager
    def _broker(self, host: str) -> Iterator[Destination]:
        programs = self._archive / "bin" if host == "archive" else PROGRAMS
        with self.scratch() as lab:
            broker = lab.broker(settings=self._host_settings, programs=programs)
            yield Destination(Mirror("bench", self.source, broker), broker.server, broker.data)

    @contextmanager
    def _plugin_host(self) -> Iterator[Destination]:
        kafka = self._kafka_with_plugin
        mirror = Mirror(self.new_name(), self.source, kafka)
        yield Destination(mirror, kafka.nodes[1].server, kafka.nodes[1].data)
        topics = {row["topic"] for row in mirror.describe()}
        mirror.stop()
        mirror.run("--delete")
        for topic in topics:
            kafka.delete_topic(topic)

    @cached_property
    def _archive(self) -> Path:
        return archive.unpack(archive.THIS_MACHINE, self.lab.folder / "archive")

    @cached_property
    def _kafka_with_plugin(self) -> StockKafka:
        kafka = StockKafka(self.lab, "plugin", settings=self._host_settings, plugin=True)
        kafka.start()
        return kafka
