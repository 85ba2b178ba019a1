"""The applications of transactions/apps, and what a read_committed consumer must find of each."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from harness.clients import Record
from harness.cluster import Cluster
from harness.java import NEWEST, QUICK_JVM, Driver, Jvm, compile_java, java_command
from harness.lab import Lab
from harness.process import ROOT, Server
from harness.reads import ABORTED, Partition, Survey, finding

PARTITIONS = 2  # As in Apps.java.
_WORDS = 7  # As in Feed.java.
_TELLERS = ("ann", "bob", "cy")

_runs = itertools.count(1)


@functools.cache
def _classes(driver: Driver) -> Path:
    classes = driver.folder / "apps"
    compile_java(sorted((ROOT / "tests/interop/transactions/apps").glob("*.java")), classes)
    return classes


def launch(lab: Lab, cluster: Cluster, apps: Iterable[str], jvm: Jvm = QUICK_JVM) -> Server:
    """One JVM for them all, with no local state. Apps.java says how to name them."""
    run = f"run{next(_runs)}"
    arguments = ("Apps", cluster.address, run, str(lab.folder / f"{run}-state"), *apps)
    command = java_command(NEWEST, *arguments, classes=_classes(lab.driver), jvm=jvm)
    process = Server(command, lab.folder / f"{run}-on-{cluster.folder.name}.out")
    lab.callback(process.kill)
    process.start()
    return process


def partitions_of(topics: Iterable[str]) -> list[Partition]:
    return [Partition(topic, index) for topic in topics for index in range(PARTITIONS)]


def wait_for_output(process: Server, cluster: Cluster, topics: Iterable[str], count: int) -> None:
    """Until each partition has grown by that many offsets, in finished transactions."""
    survey = Survey(cluster, partitions_of(topics))
    before = survey.ends()
    process.wait_until(lambda: all(n >= before[p] + count for p, n in survey.stable_ends().items()))


def _read(cluster: Cluster, topic: str) -> list[Record]:
    reading = Survey(cluster, partitions_of([topic])).read()
    return [record for records in reading.values() for record in records]


def _values(records: Iterable[Record]) -> list[str]:
    return [record.value or "" for record in records]


def _once_each(inputs: Iterable[str], outputs: Iterable[str]) -> list[str]:
    given, made = Counter(inputs), Counter(outputs)
    return [
        *finding("inputs with no output", list(given - made)),
        *finding("inputs with several outputs", [value for value in given if made[value] > 1]),
        *finding("outputs of no input", [value for value in made if value not in given]),
    ]


@dataclass(frozen=True)
class App:
    name: str

    _TOPICS: ClassVar[tuple[str, ...]] = ("input", "output")

    @property
    def topics(self) -> list[str]:
        """Those that it does not create for itself."""
        return [f"{self.name}-{suffix}" for suffix in self._TOPICS]

    def create_topics(self, cluster: Cluster) -> None:
        for topic in self.topics:
            cluster.create_topic(topic, PARTITIONS)


class Job(App):
    """Makes one output of each input."""

    _KIND: ClassVar[str]

    @property
    def job(self) -> str:
        return f"{self._KIND}:{self.name}"

    @property
    def feed(self) -> str:
        return f"feed:{self.name}"

    def inputs(self, cluster: Cluster) -> list[Record]:
        return _read(cluster, f"{self.name}-input")

    def outputs(self, cluster: Cluster) -> list[Record]:
        return _read(cluster, f"{self.name}-output")

    def processed(self, cluster: Cluster) -> list[str]:
        """The input of each output."""
        return _values(self.outputs(cluster))

    def finish(self, cluster: Cluster, process: Server) -> None:
        """Sends new inputs down every path through the job, and waits until they come out.

        Whatever was ahead of them has then come out too, or never will.
        """
        last: set[str] = set()
        with cluster.producer() as producer:
            for partition in range(PARTITIONS):
                values = [f"word{word} last-{next(_runs)}" for word in range(_WORDS)]
                producer.send(f"{self.name}-input", values, partition)
                last.update(values)
        process.wait_until(lambda: last <= set(self.processed(cluster)))

    def faults(self, cluster: Cluster) -> list[str]:
        """After finish()."""
        return _once_each(_values(self.inputs(cluster)), self.processed(cluster))


class Count(Job):
    _KIND = "count"

    @property
    def repartition(self) -> str:
        return f"{self.name}-words-repartition"

    @property
    def changelog(self) -> str:
        return f"{self.name}-counts-changelog"

    def processed(self, cluster: Cluster) -> list[str]:
        return [value.split(" ", 1)[1] for value in _values(self.outputs(cluster))]

    def faults(self, cluster: Cluster) -> list[str]:
        last: dict[str | None, int] = defaultdict(int)
        jumps = []
        for output in self.outputs(cluster):
            count = int((output.value or "").split()[0])
            if count != last[output.key] + 1:
                jumps.append(f"{output.key} from {last[output.key]} to {count}")
            last[output.key] = count
        return [*super().faults(cluster), *finding("counts that do not rise by one", jumps)]


class Loop(Job):
    _KIND = "loop"

    def faults_at_rest(self, cluster: Cluster) -> list[str]:
        """Before it resumes, the outputs must be those of the inputs below its group's offsets."""
        topic = f"{self.name}-input"
        offsets = Survey(cluster, partitions_of([topic])).committed(self.name)
        done = [
            r for r in self.inputs(cluster) if r.offset < offsets[Partition(topic, r.partition)]
        ]
        if not done:
            return [f"its group has read nothing: {offsets}"]
        return _once_each(_values(done), self.processed(cluster))


class Transfers(App):
    _TOPICS = ("debits", "credits")

    @property
    def tellers(self) -> list[str]:
        return [f"transfers:{self.name}:{teller}" for teller in _TELLERS]

    def ledger(self, cluster: Cluster, side: str) -> Counter[tuple[str, str]]:
        """The teller and the number of each transfer."""
        return Counter((r.key or "", r.value or "") for r in _read(cluster, f"{self.name}-{side}"))

    def faults(self, cluster: Cluster) -> list[str]:
        """While no transaction is open."""
        debits, credits = (self.ledger(cluster, side) for side in self._TOPICS)
        either = debits | credits
        if not either:
            return ["there are no transfers"]
        numbers = [(teller, int(value)) for teller, value in either if value != ABORTED]
        holes = [(teller, n) for teller, n in numbers if n and (teller, f"{n - 1}") not in either]
        return [
            *finding("debits with no credit", list(debits - credits)),
            *finding("credits with no debit", list(credits - debits)),
            *finding("repeated transfers", [each for each in either if either[each] > 1]),
            *finding("aborted transfers", [each for each in either if each[1] == ABORTED]),
            *finding("transfers that follow a hole in their teller's order", holes),
        ]
