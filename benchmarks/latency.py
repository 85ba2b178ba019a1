"""How long a record takes from its producer to a consumer of the mirror, and of the source."""

from pathlib import Path
from statistics import quantiles

import machine
from backlog import first_segments
from copies import ByteCopy
from figures import LABELS, Measures, Round, Series, number, table
from harness.java import NEWEST, compile_java, java_command
from harness.process import output_of
from rig import Plan, Rig
from rounds import show_progress
from stock_kafka import STOCK_JVM

_PARTITIONS = 8
_RECORDS_PER_SECOND = 10_000
_ROUND_SECONDS = 3


def run(rig: Rig, plan: Plan) -> dict[str, Series]:
    classes = rig.lab.folder / "probe"
    compile_java([Path(__file__).with_name("LatencyProbe.java")], classes)
    description = f"{_RECORDS_PER_SECOND:,} records/s"
    return {
        host: Series(description, _rounds(rig, plan, host, classes)) for host in plan.contenders
    }


def tables(series: dict[str, Series]) -> list[str]:
    rows = [
        [
            LABELS[host],
            *(
                number(each.median(n, m))
                for m in ("p50_ms", "p99_ms")
                for n in ("direct", "mirror")
            ),
            each.ratio("mirror", "direct", "p99_ms"),
        ]
        for host, each in series.items()
    ]
    columns = [f"{p} {where}, ms" for p in ("p50", "p99") for where in ("direct", "mirrored")]
    return [table(["Destination", *columns, "p99 mirrored / direct"], rows)]


def _rounds(rig: Rig, plan: Plan, host: str, classes: Path) -> list[Round]:
    """One steady stream, cut into rounds."""
    topic = rig.new_name()
    rig.source.create_topic(topic, assignment=[[rig.leader.id]] * _PARTITIONS)
    per_round = _RECORDS_PER_SECOND * _ROUND_SECONDS
    with rig.destination(host, rig.route()) as destination:
        destination.mirror.start(topic)
        for partition in range(_PARTITIONS):
            destination.mirror.wait_for_state("MIRRORING", topic, partition)
        machine.settle()
        counts = (_PARTITIONS, _RECORDS_PER_SECOND, per_round * (plan.warm_ups + plan.rounds))
        arguments = [rig.leader.address, destination.mirror.destination.address, topic]
        arguments += map(str, counts)
        probe = java_command(NEWEST, "LatencyProbe", *arguments, classes=classes, jvm=STOCK_JVM)
        nanoseconds = [int(word) for word in output_of(probe).split()]
        logs = (
            first_segments(data, topic, _PARTITIONS) for data in (rig.leader.data, destination.data)
        )
        ByteCopy(*logs).check()

    consumers = {"direct": nanoseconds[0::2], "mirror": nanoseconds[1::2]}
    rounds = []
    for first in range(0, len(consumers["direct"]), per_round):
        rounds.append(
            {n: _percentiles(each[first : first + per_round]) for n, each in consumers.items()}
        )
        for name, measures in rounds[-1].items():
            show_progress(f"latency of {host}, from record {first}", name, measures)
    return rounds[plan.warm_ups :]


def _percentiles(nanoseconds: list[int]) -> Measures:
    cuts = quantiles(nanoseconds, n=100)
    return {"p50_ms": cuts[49] / 1e6, "p99_ms": cuts[98] / 1e6}
