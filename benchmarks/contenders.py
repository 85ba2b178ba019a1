"""The programs that copy a backlog. To add one, write its function and list it in CONTENDERS."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from backlog import PARTITIONS, Backlog
from harness.lab import Lab
from harness.mirror import Mirror
from harness.process import PROGRAMS, Server


@dataclass(frozen=True)
class Copier:
    """A contender that is set up, and has copied nothing yet."""

    start: Callable[[], None]
    servers: list[Server]  # Whose CPU time and memory count.
    data: Path  # Where the partitions' folders appear.


def floor(lab: Lab, backlog: Backlog) -> Copier:
    port = backlog.source.address.split(":")[1]
    command = [f"{PROGRAMS}/kmirror-floor", port, backlog.topic, str(PARTITIONS), str(lab.folder)]
    server = Server(command, lab.folder / "floor.out")
    lab.callback(server.kill)
    return Copier(server.start, [server], lab.folder)


def kmirror(lab: Lab, backlog: Backlog) -> Copier:
    # The harness shortens this for tests. Here every setting has its default.
    broker = lab.broker(settings={"mirror.metadata.refresh.interval.ms": "60000"})
    mirror = Mirror("bench", backlog.source, broker)
    mirror.create()
    return Copier(lambda: mirror.start(backlog.topic), [broker.server], broker.data)


CONTENDERS: dict[str, Callable[[Lab, Backlog], Copier]] = {"floor": floor, "kmirror": kmirror}
