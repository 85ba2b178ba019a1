"""The servers that all parts of a run share, so that their JVMs are warm."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

from backlog import Shape, plant
from harness import archive
from harness.clients import Settings
from harness.lab import Lab
from harness.mirror import Mirror
from harness.process import PROGRAMS, Server
from machine import PageReserve
from mirror_maker import MirrorMaker
from stock_kafka import DEFAULT_SYNC_INTERVAL, StockKafka

FOLLOWER_ID = 2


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
        has_follower = any("follower" in plan.contenders for plan in plans)
        self.source = StockKafka(lab, "source", size=FOLLOWER_ID if has_follower else 1, far=far)
        shapes = list(dict.fromkeys(shape for plan in plans for shape in plan.shapes))
        self.backlogs = plant(self.source, shapes, plans[0].scale) if shapes else {}
        self.source.start()
        self.leader = self.source.nodes[1]
        self.reserve = PageReserve(max((each.size for each in self.backlogs.values()), default=0))

    @cached_property
    def mirror_maker(self) -> MirrorMaker:
        maker = MirrorMaker(self.lab)
        maker.warm_up(self.leader.address, next(iter(self.backlogs)))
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
    def destination(self, host: str, address: str) -> Iterator[Destination]:
        """A new single-node broker, or the Kafka with the plug-in. `address` is the source's."""
        settings = {"bootstrap.servers": address, **self._tuning.mirror}
        with self._plugin_host() if host == "plugin" else self._broker(host) as destination:
            destination.mirror.create(settings)
            yield destination

    @contextmanager
    def _broker(self, host: str) -> Iterator[Destination]:
        programs = self._archive / "bin" if host == "archive" else PROGRAMS
        settings = {**DEFAULT_SYNC_INTERVAL, **self._tuning.broker}
        with self.scratch() as lab:
            broker = lab.broker(settings=settings, programs=programs)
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
        kafka = StockKafka(self.lab, "plugin", settings=self._tuning.broker, plugin=True)
        kafka.start()
        return kafka
