"""Catching up across a round trip of 50 ms, from a source that is not tuned for it."""

import far_network
from backlog import BULK
from contenders import CONTENDERS
from figures import LABELS, Measures, Series, number, table
from rig import Plan, Rig
from rounds import take_turns, trace
from stock_kafka import FAR

_SECONDS = 12


def run(rig: Rig, plan: Plan) -> dict[str, Series]:
    backlog, address = rig.backlogs[BULK.topic], rig.leader.addresses[FAR]
    far_network.start_delay_line(rig.lab, one_way_ms=25)
    description = f"a round trip of {far_network.round_trip_ms(address):.0f} ms"

    def measure(name: str) -> Measures:
        with CONTENDERS[name](rig, backlog, address) as copier:
            result = trace(rig, copier, backlog, _SECONDS)
        # The start counts here, since a contender may use it to open connections. A copy grows in
        # steps of one fetch, seconds apart, so its speed is read at the top of a late step.
        late = result.samples[2 * len(result.samples) // 3 :]
        return {
            "mb_per_s": max(sample.copied / 1e6 / sample.seconds for sample in late),
            "first_bytes_s": result.samples[0].seconds,
            "peak_rss_mib": result.peak_rss_mib,
        }

    return {"link": Series(description, take_turns("link", plan.contenders, plan, measure))}


def tables(series: dict[str, Series]) -> list[str]:
    link = series["link"]
    rows = [
        [
            LABELS[name],
            number(link.median(name, "mb_per_s")),
            link.ratio(name, "mirror-maker", "mb_per_s") if name != "mirror-maker" else "",
            number(link.median(name, "first_bytes_s")),
        ]
        for name in link.names
    ]
    header = [f"Across {link.description}", "MB/s", "Speed / MirrorMaker 2's", "First bytes, s"]
    return [table(header, rows)]
