"""The programs that copy a backlog. To add one, write its function and list it in CONTENDERS."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial

from backlog import Backlog
from copies import ByteCopy, Copy, RecordCopy
from figures import TLS_SUFFIX
from harness.clients import Settings
from harness.process import PROGRAMS, Server
from rig import FOLLOWER_IDS, Rig


@dataclass(frozen=True)
class Copier:
    """A contender that is set up, and has copied nothing yet."""

    start: Callable[[], object]
    servers: list[Server]  # Whose CPU time and memory count.
    copy: Copy
    stop: Callable[[], object] = lambda: None  # Frees the cores for the check.


# Takes a Rig.route(). Leaving its `with` block deletes the copy.
Contender = Callable[[Rig, Backlog, Settings], AbstractContextManager[Copier]]


@contextmanager
def _floor(rig: Rig, backlog: Backlog, route: Settings) -> Iterator[Copier]:
    with rig.scratch() as lab:
        port = route["bootstrap.servers"].split(":")[1]
        arguments = [port, backlog.topic, str(len(backlog.logs)), str(lab.folder)]
        server = Server([f"{PROGRAMS}/kmirror-floor", *arguments], lab.folder / "floor.out")
        lab.callback(server.kill)
        yield Copier(server.start, [server], ByteCopy.of(backlog, lab.folder))


@contextmanager
def _library(host: str, rig: Rig, backlog: Backlog, route: Settings) -> Iterator[Copier]:
    with rig.destination(host, route) as destination:
        start = partial(destination.mirror.start, backlog.topic)
        yield Copier(start, [destination.server], ByteCopy.of(backlog, destination.data))


@contextmanager
def _follower(rig: Rig, backlog: Backlog, route: Settings) -> Iterator[Copier]:
    node = rig.source.nodes[FOLLOWER_IDS["security.protocol" in route]]

    def assign(*replicas: int) -> None:
        layout = {"partitions": len(backlog.logs), "replicas": replicas}
        rig.source.admin("reassign_topic", topic=backlog.topic, **layout)

    start = partial(assign, rig.leader.id, node.id)
    yield Copier(start, [node.server], ByteCopy.of(backlog, node.data))
    # Kafka would not drop a replica that it is still adding.
    rig.source.wait_until_in_sync(backlog.topic)
    assign(rig.leader.id)
    rig.source.wait_until_gone(backlog.topic, node.id)


@contextmanager
def _mirror_maker(
    settings: Settings, rig: Rig, backlog: Backlog, route: Settings
) -> Iterator[Copier]:
    maker, name = rig.mirror_maker, rig.new_name()
    topic = f"{name}.{backlog.topic}"
    yield Copier(
        partial(maker.start, name, route, backlog.topic, settings),
        maker.servers,
        RecordCopy(backlog, rig.source, maker.destination, topic),
        partial(maker.stop, name),
    )
    maker.destination.delete_topic(topic)


CONTENDERS: dict[str, Contender] = {
    "floor": _floor,
    "kmirror": partial(_library, "kmirror"),
    "archive": partial(_library, "archive"),
    "follower": _follower,
    "plugin": partial(_library, "plugin"),
    "mirror-maker": partial(_mirror_maker, {}),
    "mirror-maker-tuned": partial(_mirror_maker, {"source.consumer.receive.buffer.bytes": "-1"}),
}


def prepare(
    name: str, rig: Rig, backlog: Backlog, *, far: bool = False
) -> AbstractContextManager[Copier]:
    """The name is one of CONTENDERS, perhaps with TLS_SUFFIX."""
    route = rig.route(far=far, tls=name.endswith(TLS_SUFFIX))
    return CONTENDERS[name.removesuffix(TLS_SUFFIX)](rig, backlog, route)
