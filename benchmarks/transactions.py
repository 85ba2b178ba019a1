"""What keeping transactions whole costs: at a stop, and in the destination's CPU until then."""

import argparse
import json
import random
import time

from figures import LABELS, Measures, Series, number, table
from harness.clients import Settings
from harness.cluster import Cluster
from harness.java import NEWEST
from harness.lab import Lab
from harness.mirror import Mirror
from harness.process import Server
from harness.reads import Partition, wait_until_caught_up
from harness.transactions.apps import PARTITIONS, launch, partitions_of, wait_for_output
from harness.transactions.failover import Standby, coordinators, doubts, wait_until_following
from machine import cpu_seconds, description, jit_seconds
from rounds import take_turns
from standalone import positive, temporary_lab
from stock_kafka import DEFAULT_SYNC_INTERVAL, STOCK_JVM, StockKafka

WHOLE = "whole"
OFF = "off"
PLAIN = "plain"
SETTINGS: dict[str, Settings] = {
    WHOLE: {},
    OFF: {"mirror.failover.rollback.max.ms": "0"},
    PLAIN: {},
}

PRODUCERS = 4
_COMMITS_PER_SECOND = 10  # Of each producer, as in Load.java.
_RECORD_BYTES = 1000
_BYTES_PER_SECOND = 10_000_000
_SMALL_COMMIT_RECORDS = 20
# An alter has the mirror connect and sync anew.
_SETTLE_SECONDS = 2

_SOURCE = {
    **coordinators(50),  # Kafka's default.
    "transaction.state.log.min.isr": "1",
    "transaction.state.log.replication.factor": "1",
}


class Load:
    """Producers that each write to four partitions every 100 ms."""

    def __init__(self, lab: Lab, source: Cluster, name: str, records: int, plain: bool) -> None:
        self.pattern = f"{name}-.*"
        written = [f"{name}-debits", f"{name}-credits"]
        topics = [*written, f"{name}-input"]
        self.partitions: list[Partition] = partitions_of(topics)
        for topic in topics:
            source.create_topic(topic, PARTITIONS)
        ids = ["-" if plain else f"{name}-{index}" for index in range(PRODUCERS)]
        self.process = launch(lab, source, [f"load:{name}:{records}:{id}" for id in ids], STOCK_JVM)
        wait_for_output(self.process, source, written, 1)


def time_stop(standby: Standby, load: Load, arm: str) -> Measures:
    """The link goes silent at lag 0, and the stop follows at once."""
    mirror = standby.mirror
    mirror.start(load.pattern)
    if arm != OFF:
        wait_until_following(mirror)
    wait_until_caught_up(mirror, load.partitions)
    # At any point between two commits, and between two reads of the source's own logs.
    time.sleep(random.uniform(1, 1.5))
    standby.link.hold_after(0)
    began = time.monotonic()
    output = mirror.run("--stop", "--json")
    elapsed_ms = 1000 * (time.monotonic() - began)
    standby.link.hold_after(None)
    load.process.check_alive()
    if arm != WHOLE:
        return {"ms": elapsed_ms}
    report = json.loads(output)["transactions"] or {}
    if doubts(report):
        raise RuntimeError(f"the stop did not keep every transaction whole: {report}")
    return {"ms": elapsed_ms, "went back": report["wentBackMs"], "commits": report["rolledBack"]}


def measure_stops(lab: Lab, source: Cluster, copy: Cluster, rounds: int) -> Series:
    host = copy.folder.name
    loads = {
        arm: Load(lab, source, f"{host}-{arm}", _SMALL_COMMIT_RECORDS, plain=arm == PLAIN)
        for arm in SETTINGS
    }
    standbys = {
        arm: Standby(lab, arm, source, copy, load.pattern, SETTINGS[arm])
        for arm, load in loads.items()
    }
    series = take_turns(
        f"{host}, stops", SETTINGS, lambda arm: time_stop(standbys[arm], loads[arm], arm), rounds, 1
    )
    for load in loads.values():
        load.process.stop()
    return series


def watch_cpu(mirror: Mirror, server: Server, load: Load, arm: str, seconds: int) -> Measures:
    def sample() -> list[float]:
        wait_until_caught_up(mirror, load.partitions)
        copied = sum(row["destinationOffset"] for row in mirror.describe())
        return [time.monotonic(), copied * _RECORD_BYTES / 1e6]

    mirror.run("--alter", "--mirror-config", mirror.config_file(SETTINGS[arm]))
    if arm == WHOLE:
        wait_until_following(mirror)
    time.sleep(_SETTLE_SECONDS)
    first = sample()
    # The describes of sample() stay outside the CPU's window.
    began, cpu, jit = time.monotonic(), cpu_seconds([server]), jit_seconds([server])
    time.sleep(seconds)
    # A compiler thread that ends takes its time out of the compilers' sum.
    used = cpu_seconds([server]) - cpu - max(jit_seconds([server]) - jit, 0)
    share = used / (time.monotonic() - began)
    elapsed, megabytes = (b - a for a, b in zip(first, sample(), strict=True))
    load.process.check_alive()
    rate = megabytes / elapsed
    return {"percent": 100 * share, "rate": rate, "per byte": share / rate}


def measure_cpu(
    lab: Lab, source: Cluster, copy: Cluster, server: Server, rounds: int, seconds: int
) -> Series:
    records = _BYTES_PER_SECOND // (_RECORD_BYTES * _COMMITS_PER_SECOND * PRODUCERS)
    load = Load(lab, source, f"{copy.folder.name}-bulk", records, plain=False)
    mirror = lab.mirror(source, copy, load.pattern)
    series = take_turns(
        f"{copy.folder.name}, CPU",
        (WHOLE, OFF),
        lambda a: watch_cpu(mirror, server, load, a, seconds),
        rounds,
        1,
    )
    load.process.stop()
    mirror.stop()
    return series


def stops_table(results: dict[str, Series]) -> str:
    header = ["Destination", "Went back, ms", "At most", "Commits", "Stop, ms"]
    header += ["With rollback off", "Ratio", "Without transactions", "Ratio"]
    rows = [
        [
            host,
            number(series.median(WHOLE, "went back")),
            number(max(each[WHOLE]["went back"] for each in series.rounds)),
            number(series.median(WHOLE, "commits")),
            number(series.median(WHOLE, "ms")),
            number(series.median(OFF, "ms")),
            series.ratio(WHOLE, OFF, "ms"),
            number(series.median(PLAIN, "ms")),
            series.ratio(WHOLE, PLAIN, "ms"),
        ]
        for host, series in results.items()
    ]
    return table(header, rows)


def cpu_table(results: dict[str, Series]) -> str:
    header = ["Destination", "MB/s", "% of a core", "With rollback off", "Ratio, for each byte"]
    rows = [
        [
            host,
            number(series.median(WHOLE, "rate")),
            *(number(series.median(arm, "percent")) for arm in (WHOLE, OFF)),
            series.ratio(WHOLE, OFF, "per byte"),
        ]
        for host, series in results.items()
    ]
    return table(header, rows)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench transactions", description=__doc__)
    parser.add_argument("--stops", type=positive, default=5, help="of each kind (default 5)")
    parser.add_argument("--rounds", type=positive, default=3, help="of CPU watches (default 3)")
    parser.add_argument("--seconds", type=positive, default=6, help="of each watch (default 6)")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    print(f"A source of Kafka {NEWEST}, on {description()}", flush=True)
    stops, cpu = {}, {}
    with temporary_lab() as lab:
        source = StockKafka(lab, "source", settings=_SOURCE)
        source.start()
        broker = lab.broker("broker", DEFAULT_SYNC_INTERVAL)
        plugin = StockKafka(lab, "plugin", plugin=True)
        plugin.start()
        hosts: dict[str, tuple[Cluster, Server]] = {
            LABELS["kmirror"]: (broker, broker.server),
            LABELS["plugin"]: (plugin, plugin.nodes[1].server),
        }
        for host, (copy, server) in hosts.items():
            stops[host] = measure_stops(lab, source, copy, arguments.stops)
            cpu[host] = measure_cpu(lab, source, copy, server, arguments.rounds, arguments.seconds)
            print(f"{host} is done", flush=True)
    print(f"\nA stop at lag 0, with {PRODUCERS} producers that each commit every 100 ms:\n")
    print(stops_table(stops))
    print("The destination's CPU while it mirrors them at 10 MB/s, without a JVM's compilers:\n")
    print(cpu_table(cpu))


if __name__ == "__main__":
    main()
