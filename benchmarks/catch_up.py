"""Catching up with a backlog on loopback: what each contender costs, and how fast it is."""

from functools import partial

from backlog import Backlog
from contenders import prepare
from figures import LABELS, Measures, Series, number, table
from rig import Plan, Rig
from rounds import take_turns, trace

# MirrorMaker 2 would need half a minute for a whole backlog.
_SECONDS_MAX = 4
# Many producers are run with only these, to save time.
_BYTE_COPIERS = ("floor", "kmirror", "archive", "follower", "plugin")

_RATIOS = [
    ("CPU: kmirror's broker / floor", "kmirror", "floor", "cpu_s_per_gib"),
    ("CPU: kmirror's broker / follower", "kmirror", "follower", "cpu_s_per_gib"),
    ("CPU: MirrorMaker 2 / kmirror's broker", "mirror-maker", "kmirror", "cpu_s_per_gib"),
    ("CPU: plug-in / follower", "plugin", "follower", "cpu_s_per_gib"),
    ("CPU with TLS: kmirror's broker / follower", "kmirror-tls", "follower-tls", "cpu_s_per_gib"),
    ("CPU with TLS: plug-in / follower", "plugin-tls", "follower-tls", "cpu_s_per_gib"),
    ("Speed: kmirror's broker / floor", "kmirror", "floor", "mb_per_s"),
    ("CPU: the archive's broker / kmirror's broker", "archive", "kmirror", "cpu_s_per_gib"),
    ("Speed: the archive's broker / kmirror's broker", "archive", "kmirror", "mb_per_s"),
]


def run(rig: Rig, plan: Plan) -> dict[str, Series]:
    def measure(backlog: Backlog, name: str) -> Measures:
        with prepare(name, rig, backlog) as copier:
            return trace(rig, copier, backlog, _SECONDS_MAX).measures()

    series = {}
    for shape in plan.shapes:
        backlog = rig.backlogs[shape.topic]
        names = [name for name in plan.contenders if shape.producers == 1 or name in _BYTE_COPIERS]
        series[backlog.topic] = take_turns(
            backlog.description, names, partial(measure, backlog), plan.rounds, plan.warm_ups
        )
    return series


def tables(series: dict[str, Series]) -> list[str]:
    columns = {"cpu_s_per_gib": "CPU s/GiB", "mb_per_s": "MB/s", "peak_rss_mib": "Peak RSS, MiB"}
    medians = [
        [
            f"`{topic}`: {each.description}" if name == each.names[0] else "",
            LABELS[name],
            *(number(each.median(name, measure)) for measure in columns),
        ]
        for topic, each in series.items()
        for name in each.names
    ]
    ratios = [
        [title, *cells]
        for title, name, base, measure in _RATIOS
        if any(cells := [each.ratio(name, base, measure) for each in series.values()])
    ]
    return [
        table(["Backlog", "Contender", *columns.values()], medians),
        table(["Ratio", *(f"`{topic}`" for topic in series)], ratios),
    ]
