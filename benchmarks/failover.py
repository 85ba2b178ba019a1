"""Starts many partitions and fails them over, beside release 1.0.0. See docs/performance.md."""

import argparse
import json
import subprocess
import time
from collections import ChainMap, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import machine
from figures import Measures, Series, number, table
from harness import first_release, wire
from harness.broker import Broker
from harness.cluster import Cluster
from harness.kafka import REPLICATED, Kafka
from harness.lab import Lab
from harness.log_files import Batch
from harness.mirror import Mirror
from harness.process import PROGRAMS
from rounds import take_turns
from standalone import positive, temporary_lab
from stock_kafka import DEFAULT_SYNC_INTERVAL

THIS, FIRST, KAFKA = "This release", first_release.VERSION, "Kafka alone"

_PARTITIONS_PER_TOPIC = 100
_PATIENCE_SECONDS = 300
_POLL_SECONDS = 0.1
# The harness would miss a busy broker sooner than Kafka does.
_CLUSTER = {
    **REPLICATED,
    **DEFAULT_SYNC_INTERVAL,
    "broker.session.timeout.ms": "18000",
    "log.segment.delete.delay.ms": "200",
    "log.initial.task.delay.ms": "200",
    "num.io.threads": "8",
    "background.threads": "10",
}

_numbers = count(1)


@dataclass(frozen=True)
class Topics:
    names: list[str]

    @staticmethod
    def new(partitions: int) -> "Topics":
        prefix = f"wide{next(_numbers)}"
        return Topics([f"{prefix}-{n}" for n in range(partitions // _PARTITIONS_PER_TOPIC)])

    @property
    def partitions(self) -> list[tuple[str, int]]:
        return [(name, index) for name in self.names for index in range(_PARTITIONS_PER_TOPIC)]

    def create(self, cluster: Cluster, replicas: int) -> None:
        with cluster.admin_client() as admin:
            for name in self.names:
                layout = {"partitions": _PARTITIONS_PER_TOPIC, "replicas": replicas}
                admin.call("create_topic", topic=name, configs={}, assignment=(), **layout)

    def write(self, cluster: Cluster, producer_id: int) -> None:
        """A batch of an idempotent producer for each partition, until all have acknowledged it."""
        batch = Batch.of(["value"], producer_id, producer_epoch=0)
        left = self.partitions

        def attempt() -> bool:
            nonlocal left
            left = _write_once(cluster, left, batch)
            return not left

        _poll(attempt, "every partition to take a write")

    def wait_until_copied(self, folders: list[Path]) -> None:
        """It looks at the files, which costs the brokers nothing."""
        logs = [f / f"{t}-{p}" / f"{0:020}.log" for t, p in self.partitions for f in folders]

        def all_have_a_batch() -> bool:
            while logs and logs[-1].exists() and logs[-1].stat().st_size:
                logs.pop()
            return not logs

        _poll(all_have_a_batch, "every replica to have its batch")

    def delete(self, kafka: Kafka) -> None:
        with kafka.admin_client() as admin:
            for name in self.names:
                admin.call("delete_topic", topic=name)
        folders = [node.data for node in kafka.nodes.values()]
        _poll(lambda: not any(any(f.glob("wide*")) for f in folders), "the files to be deleted")


def _poll(done: Callable[[], bool], what: str) -> None:
    """Unlike the tests' waits, it does not slow down."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not done():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(_POLL_SECONDS)


def _write_once(
    cluster: Cluster, partitions: list[tuple[str, int]], batch: Batch
) -> list[tuple[str, int]]:
    """Returns those that failed."""
    known = cluster.metadata().topics
    by_leader: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    failed = []
    for topic, index in partitions:
        if index in known.get(topic, {}) and known[topic][index].leader >= 0:
            by_leader[known[topic][index].leader][topic].append(index)
        else:
            failed.append((topic, index))
    addresses = dict(zip(sorted(cluster.metadata().brokers), cluster.addresses, strict=True))
    with ThreadPoolExecutor() as pool:
        calls = [
            pool.submit(wire.produce_to_many, addresses[leader], topics, batch)
            for leader, topics in by_leader.items()
        ]
    return failed + [partition for call in calls for partition in call.result()]


def _seconds(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def _start_and_fail_over(mirror: Mirror, topics: Topics, folders: list[Path]) -> Measures:
    topics.create(mirror.source, replicas=1)
    topics.write(mirror.source, producer_id=1)
    mirror.create()
    machine.settle()
    start = _seconds(lambda: mirror.start("wide.*"))
    start += _seconds(lambda: topics.wait_until_copied(folders))
    mirror.source.kill()
    machine.settle()
    stop = _seconds(mirror.stop)
    # The mirrored producer's id again: without the reset, these would be dropped as duplicates.
    write = _seconds(lambda: topics.write(mirror.destination, producer_id=1))
    last = mirror.destination.batches(*topics.partitions[-1])
    if [batch.control_type for batch in last] != [None, "MIRROR_PID_RESET", None]:
        raise RuntimeError(f"the last partition holds {last}")
    return {"start": start, "stop": stop, "written": stop + write}


def _broker(lab: Lab, programs: Path = PROGRAMS) -> Broker:
    return lab.broker(f"broker{next(_numbers)}", DEFAULT_SYNC_INTERVAL, programs)


def _on_kafka(lab: Lab, releases: dict[str, Path], options: argparse.Namespace) -> Series:
    def cluster(programs: Path | None) -> Kafka:
        kafka = lab.kafka(name=f"kafka{next(_numbers)}", size=3, settings=_CLUSTER, start=False)
        kafka.use_plugin(programs is not None, programs=programs or PROGRAMS)
        kafka.start()
        return kafka

    clusters = {arm: cluster(releases.get(arm)) for arm in [*releases, KAFKA]}

    def measure(arm: str) -> Measures:
        kafka, topics = clusters[arm], Topics.new(options.partitions or 1000)
        if arm == KAFKA:
            machine.settle()
            start = _seconds(lambda: topics.create(kafka, replicas=3))
            result = {"start": start + _seconds(lambda: topics.write(kafka, producer_id=1))}
        else:
            mirror = Mirror(f"m{next(_numbers)}", _broker(lab), kafka, programs=releases[arm])
            result = _start_and_fail_over(mirror, topics, [n.data for n in kafka.nodes.values()])
            mirror.run("--delete")
        topics.delete(kafka)
        return result

    return take_turns("plugin", clusters, measure, options.rounds, options.warm_ups)


def _on_broker(lab: Lab, releases: dict[str, Path], options: argparse.Namespace) -> Series:
    def measure(arm: str) -> Measures:
        broker = _broker(lab, releases[arm])
        mirror = Mirror("m", _broker(lab), broker, programs=releases[arm])
        topics = Topics.new(options.partitions or 10_000)
        result = _start_and_fail_over(mirror, topics, [broker.data])
        broker.kill()
        return result

    return take_turns("broker", releases, measure, options.rounds, warm_ups=0)


def _in_memory(_lab: Lab, releases: dict[str, Path], options: argparse.Namespace) -> Series:
    def measure(arm: str) -> Measures:
        flags = ["--benchmark_filter=Engine(ScaleTime|LongestTask)", "--benchmark_format=json"]
        report = subprocess.check_output([releases[arm] / "kmirror-micro", *flags])
        counters = ChainMap(*json.loads(report)["benchmarks"])
        start, stop = counters["start_100k_s"], counters["failover_100k_s"]
        result = {"start": start, "stop": stop, "both": start + stop}
        if "longest_task_ms" in counters:
            result["longest_task_ms"] = counters["longest_task_ms"]
        return result

    return take_turns("memory", releases, measure, options.rounds, warm_ups=0)


_HOSTS = {"plugin": _on_kafka, "broker": _on_broker, "memory": _in_memory}


def _table(host: str, series: Series) -> str:
    others = [name for name in series.names if name != THIS]
    rows = []
    for measure in series.rounds[0][THIS]:
        having = [name for name in series.names if measure in series.rounds[0][name]]
        medians = [number(series.median(n, measure)) if n in having else "" for n in series.names]
        ratios = [series.ratio(THIS, name, measure) if name in having else "" for name in others]
        rows.append([measure, *medians, *ratios])
    return table([host, *series.names, *(f"Against {name}" for name in others)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench failover", description=__doc__)
    parser.add_argument("--host", choices=_HOSTS, help="only this one")
    parser.add_argument("--partitions", type=positive, metavar="N", help="in hundreds")
    parser.add_argument("--rounds", type=positive, default=3, metavar="N")
    parser.add_argument("--warm-ups", type=int, default=1, metavar="N", help="for the JVMs")
    options = parser.parse_args()
    releases = {THIS: PROGRAMS, FIRST: first_release.programs()}
    print(f"{machine.description()}. Rounds: {options.rounds}.\n")
    for host in [options.host] if options.host else _HOSTS:
        with temporary_lab() as lab:
            print(_table(host, _HOSTS[host](lab, releases, options)), flush=True)


if __name__ == "__main__":
    main()
