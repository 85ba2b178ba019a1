"""What synchronous mirroring costs the source's producers, across a round trip of 10 ms."""

import argparse
import json
import subprocess
import time
from statistics import median, quantiles

import far_network
from figures import Measures, Series, number, table
from harness.java import NEWEST, compile_java, java_command, kafka_home
from harness.lab import Lab
from harness.mirror import Mirror
from harness.process import ROOT, tied_to_us
from harness.reads import Partition, Survey, wait_until_caught_up
from machine import description
from rounds import take_turns
from standalone import positive, temporary_lab
from stock_kafka import FAR, STOCK_JVM, StockKafka

ASYNCHRONOUS = "Asynchronous"
BESIDE = "Asynchronous, beside a synchronous mirror"
SYNCHRONOUS = "Synchronous"

_PARTITIONS = 8  # As in ProduceProbe.java.
_LATENCY_RECORDS = 500


class Probe:
    def __init__(self, lab: Lab, address: str) -> None:
        classes = lab.folder / "probe"
        compile_java([ROOT / "benchmarks" / "ProduceProbe.java"], classes)
        command = java_command(NEWEST, "ProduceProbe", address, classes=classes, jvm=STOCK_JVM)
        log = lab.enter_context((lab.folder / "probe.out").open("w"))
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            tied_to_us(command), stdin=pipe, stdout=pipe, stderr=log, text=True
        )
        lab.callback(self._process.kill)

    def milliseconds(self, command: str, topic: str, count: int) -> list[float]:
        assert self._process.stdin
        assert self._process.stdout
        print(command, topic, count, file=self._process.stdin, flush=True)
        return [nanoseconds / 1e6 for nanoseconds in json.loads(self._process.stdout.readline())]


def measure(probe: Probe, mirror: Mirror, mebibytes: int) -> Measures:
    """The mirror's topic has its name."""
    partitions = [Partition(mirror.name, index) for index in range(_PARTITIONS)]
    latencies = probe.milliseconds("latency", mirror.name, _LATENCY_RECORDS)
    began = time.monotonic()
    [acknowledged_ms] = probe.milliseconds("flood", mirror.name, mebibytes)
    if not mirror.status(mirror.name)["synchronous"]:
        wait_until_caught_up(mirror, partitions)
        copied_ms = 1000 * (time.monotonic() - began)
    else:
        copied_ms = acknowledged_ms
    for (topic, index), end in Survey(mirror.source, partitions).ends().items():
        mirror.source.admin("delete_records", topic=topic, partition=index, before=end)
    megabytes = mebibytes * 2**20 / 1e6
    return {
        "p50": median(latencies),
        "p99": quantiles(latencies, n=100)[-1],
        "acknowledged": 1000 * megabytes / acknowledged_ms,
        "copied": 1000 * megabytes / copied_ms,
    }


def results_table(series: Series) -> str:
    header = ["Topic", "p50, ms", "p99, ms", "Acknowledged, MB/s", "Ratio", "Copied, MB/s", "Ratio"]
    rows = [
        [
            arm,
            *(number(series.median(arm, measure)) for measure in ("p50", "p99", "acknowledged")),
            series.ratio(arm, ASYNCHRONOUS, "acknowledged") if arm != ASYNCHRONOUS else "",
            number(series.median(arm, "copied")),
            series.ratio(arm, ASYNCHRONOUS, "copied") if arm != ASYNCHRONOUS else "",
        ]
        for arm in (ASYNCHRONOUS, BESIDE, SYNCHRONOUS)
    ]
    return table(header, rows)


def run(lab: Lab, rounds: int, mebibytes: int) -> None:
    source = StockKafka(lab, "source", listeners={FAR: "PLAINTEXT"}, plugin=True)
    copy = StockKafka(lab, "copy", plugin=True)
    source.start()
    copy.start()
    far_network.start_delay_line(lab, one_way_ms=5)
    address = source.nodes[1].addresses[FAR]
    plain, held = mirrors = [Mirror(name, source, copy) for name in ("plain", "held")]
    for mirror in mirrors:
        source.create_topic(mirror.name, _PARTITIONS, configs={"max.message.bytes": "2097152"})
        mirror.create({"bootstrap.servers": address})
        mirror.start(mirror.name)
    probe = Probe(lab, source.address)

    def take_turn(arm: str) -> Measures:
        held.run("--synchronous", "off" if arm == ASYNCHRONOUS else "on")
        return measure(probe, held if arm == SYNCHRONOUS else plain, mebibytes)

    series = take_turns("producers", (ASYNCHRONOUS, BESIDE, SYNCHRONOUS), take_turn, rounds, 1)
    print(f"A round trip of {far_network.round_trip_ms(address):.1f} ms, on {description()}\n")
    print(results_table(series))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench synchronous", description=__doc__)
    parser.add_argument("--rounds", type=positive, default=3, help="that count (default 3)")
    parser.add_argument(
        "--mebibytes", type=positive, default=384, help="of each flood (default 384)"
    )
    arguments = parser.parse_args()
    kafka_home(NEWEST)  # Nothing can be fetched from inside the namespace.
    far_network.enter_namespace()
    with temporary_lab() as lab:
        run(lab, arguments.rounds, arguments.mebibytes)


if __name__ == "__main__":
    main()
