"""What partitions that get no records cost: in CPU, and in the speed of a busy one beside them."""

import time
from collections import Counter
from functools import partial

import machine
from backlog import BUSY, first_segments
from contenders import Copier
from copies import ByteCopy
from figures import LABELS, Measures, Series, number, table
from harness import wire
from harness.log_files import Batch
from harness.waiting import TIMEOUT_SECONDS, eventually, wait_until_equal
from rig import Destination, Plan, Rig
from rounds import take_turns, trace

_TOPIC = "idle"
_PARTITIONS = 1000
# Long enough for one sync of topics, configs and group offsets.
_WATCH_SECONDS = 60


def run(rig: Rig, plan: Plan) -> dict[str, Series]:
    rig.source.create_topic(_TOPIC, assignment=[[rig.leader.id]] * _PARTITIONS)
    batch = Batch.of(["the only record"])
    for partition in range(_PARTITIONS):
        eventually(partial(wire.produce, rig.leader.address, _TOPIC, partition, batch))
    series, watched = {}, {}
    seconds = plan.scale * _WATCH_SECONDS
    for host in plan.contenders:
        measure = partial(_copy_busy_partition, rig, host)
        title = f"{host}, {rig.backlogs[BUSY.topic].description}"
        series[host] = take_turns(title, ["alone", "among"], measure, plan.rounds, plan.warm_ups)
        watched[host] = _watch(rig, host, seconds)
    return series | {"all idle": Series(f"{seconds:g} s", [watched])}


def tables(series: dict[str, Series]) -> list[str]:
    watched = series["all idle"]
    rows = [
        [
            LABELS[host],
            *(number(series[host].median(name, "mb_per_s")) for name in ("alone", "among")),
            series[host].ratio("among", "alone", "mb_per_s"),
            number(series[host].median("among", "first_bytes_s")),
            number(watched.median(host, "percent_of_core")),
        ]
        for host in watched.names
    ]
    speeds = ["Alone, MB/s", f"Among {_PARTITIONS:,} idle, MB/s", "Among / alone"]
    return [
        table(["Destination", *speeds, "First bytes among them, s", "All idle, % of a core"], rows)
    ]


def _copy_busy_partition(rig: Rig, host: str, company: str) -> Measures:
    backlog = rig.backlogs[BUSY.topic]
    with rig.destination(host, rig.route()) as destination:
        if company == "among":
            _mirror_idle_partitions(rig, destination)
        start = partial(destination.mirror.start, backlog.topic)
        copier = Copier(start, [destination.server], ByteCopy.of(backlog, destination.data))
        return trace(rig, copier, backlog, TIMEOUT_SECONDS).measures()


def _watch(rig: Rig, host: str, seconds: float) -> Measures:
    with rig.destination(host, rig.route()) as destination:
        _mirror_idle_partitions(rig, destination)
        machine.settle()
        before = machine.cpu_seconds([destination.server])
        time.sleep(seconds)
        used = machine.cpu_seconds([destination.server]) - before
        _wait_until_mirroring(destination)
    return {"percent_of_core": 100 * used / seconds}


def _mirror_idle_partitions(rig: Rig, destination: Destination) -> None:
    destination.mirror.start(_TOPIC)
    originals = first_segments(rig.leader.data, _TOPIC, _PARTITIONS)
    copy = ByteCopy(originals, first_segments(destination.data, _TOPIC, _PARTITIONS))
    wait_until_equal(copy.progress, sum(log.stat().st_size for log in originals))
    copy.check()
    _wait_until_mirroring(destination)


def _wait_until_mirroring(destination: Destination) -> None:
    wait_until_equal(
        lambda: Counter((row["state"], row["lag"]) for row in destination.mirror.describe()),
        {("MIRRORING", 0): _PARTITIONS},
    )
