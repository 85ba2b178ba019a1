"""Catching up across a round trip of 50 ms, from a source that is not tuned for it."""

import time
from functools import partial

import far_network
from backlog import Backlog
from contenders import Copier, prepare
from figures import LABELS, TLS_SUFFIX, Measures, Series, number, table
from harness.waiting import wait_for
from rig import Plan, Rig
from rounds import take_turns, trace

_SECONDS = 12
_COLUMNS = {
    "first_bytes_s": "First bytes, s",
    "peak_rss_mib": "Peak RSS, MiB",
    "twice_percent": "Sent beyond the log's size, %",
    "settled_s": "Extra connections gone after, s",
}
# One fetches, and the others carry the mirror's queries.
_CONNECTIONS_AT_REST = 4


def run(rig: Rig, plan: Plan) -> dict[str, Series]:
    far_network.start_delay_line(rig.lab, one_way_ms=25)
    round_trip = far_network.round_trip_ms(rig.route(far=True)["bootstrap.servers"])

    def measure(backlog: Backlog, name: str) -> Measures:
        with prepare(name, rig, backlog, far=True) as copier:
            carried = far_network.payload_bytes()
            result = trace(rig, copier, backlog, _SECONDS)
            rest = {} if name.startswith("mirror-maker") else _finish(copier, backlog, carried)
        # The start counts here, since a contender may use it to open connections. A copy grows in
        # steps of one fetch, seconds apart, so its speed is read at the top of a late step.
        late = result.samples[2 * len(result.samples) // 3 :]
        return {
            "mb_per_s": max(sample.copied / 1e6 / sample.seconds for sample in late),
            "first_bytes_s": result.samples[0].seconds,
            "peak_rss_mib": result.peak_rss_mib,
            **rest,
        }

    series = {}
    for backlog in (rig.backlogs[shape.topic] for shape in plan.shapes):
        partitions = f"{len(backlog.logs)} partition{'s' if backlog.logs[1:] else ''}"
        description = f"a round trip of {round_trip:.0f} ms, {partitions}"
        series[backlog.topic] = take_turns(
            description, plan.contenders, partial(measure, backlog), plan.rounds, plan.warm_ups
        )
    return series


def _finish(copier: Copier, backlog: Backlog, carried_before: int) -> Measures:
    """Both figures are read off the link, and not from the mirror's own metrics."""
    wait_for(lambda: copier.copy.progress() == backlog.size, "the whole copy")
    carried, caught_up = far_network.payload_bytes() - carried_before, time.monotonic()
    wait_for(lambda: far_network.connections() <= _CONNECTIONS_AT_REST, "the connections to go")
    settled = time.monotonic() - caught_up
    copier.copy.check()
    return {"twice_percent": 100 * (carried / backlog.size - 1), "settled_s": settled}


def tables(series: dict[str, Series]) -> list[str]:
    def row(link: Series, name: str) -> list[str]:
        base = "mirror-maker" + (TLS_SUFFIX if name.endswith(TLS_SUFFIX) else "")
        measured = link.rounds[0][name]
        return [
            LABELS[name],
            number(link.median(name, "mb_per_s")),
            link.ratio(name, base, "mb_per_s") if name != base else "",
            *(number(link.median(name, each)) if each in measured else "" for each in _COLUMNS),
        ]

    header = ["MB/s", "Speed / MirrorMaker 2's", *_COLUMNS.values()]
    return [
        table([f"Across {link.description}", *header], [row(link, name) for name in link.names])
        for link in series.values()
    ]
