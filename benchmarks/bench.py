"""Measures kmirror and its peers against one real Kafka broker. See docs/performance.md."""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import catch_up
import far_network
import idle
import latency
import long_link
import machine
import mirror_maker
from backlog import BULK, BULK_100, BUSY, TINY, TINY_100, Shape
from contenders import CONTENDERS
from figures import FOLDER, Figures, Series
from harness import archive
from harness.java import NEWEST, Driver, kafka_home
from harness.lab import Lab
from harness.process import ROOT
from rig import Plan, Rig, Tuning

_CHART = ROOT / "docs" / "performance.svg"


@dataclass(frozen=True)
class Part:
    run: Callable[[Rig, Plan], dict[str, Series]]
    tables: Callable[[dict[str, Series]], list[str]]
    shapes: Sequence[Shape]
    contenders: Sequence[str]
    on_request: Sequence[str]  # Further contenders.
    rounds: int
    warm_ups: int


# In the order that they run. The last leaves the source with many partitions.
PARTS = {
    "catch-up": Part(
        catch_up.run,
        catch_up.tables,
        shapes=[BULK, TINY, BULK_100, TINY_100],
        contenders=[
            *("floor", "kmirror", "follower", "plugin", "mirror-maker"),
            *("kmirror-tls", "follower-tls"),
        ],
        on_request=["archive", "plugin-tls"],
        rounds=5,
        warm_ups=2,
    ),
    "link": Part(
        long_link.run,
        long_link.tables,
        shapes=[BULK, BUSY],
        contenders=[
            *("kmirror", "plugin", "mirror-maker"),
            *("kmirror-tls", "plugin-tls", "mirror-maker-tls"),
        ],
        on_request=["mirror-maker-tuned"],
        rounds=3,
        warm_ups=0,
    ),
    "latency": Part(
        latency.run,
        latency.tables,
        shapes=[],
        contenders=["kmirror"],
        on_request=["plugin"],
        rounds=5,
        warm_ups=10,
    ),
    "idle": Part(
        idle.run,
        idle.tables,
        shapes=[BUSY],
        contenders=["kmirror"],
        on_request=["plugin"],
        rounds=5,
        warm_ups=0,
    ),
}


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"'{text}' is not KEY=VALUE")
    return key, value


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all), or report")
    add("--contenders", metavar="NAME,...", help=f"of {', '.join(CONTENDERS)}; some also -tls")
    shapes = dict.fromkeys(shape.topic for part in PARTS.values() for shape in part.shapes)
    add("--shape", choices=shapes, action="append", help="only this backlog")
    add("--rounds", type=int, metavar="N", help="the rounds that count")
    add("--warm-ups", type=int, metavar="N", help="the rounds before those")
    add("--scale", type=float, default=1, metavar="SHARE", help="of each backlog, up to 1")
    for flag, whose in ("--override", "kmirror's hosts"), ("--mirror-setting", "its mirrors"):
        add(
            flag,
            type=_setting,
            action="append",
            default=[],
            metavar="KEY=VALUE",
            help=f"for {whose}",
        )
    return parser


def _plan(name: str, options: argparse.Namespace) -> Plan:
    """Raises ValueError if the options do not fit the part."""
    if name not in PARTS:
        raise ValueError(f"there is no part '{name}'")
    part = PARTS[name]
    known = [*part.contenders, *part.on_request]
    contenders = options.contenders.split(",") if options.contenders else part.contenders
    if strangers := [contender for contender in contenders if contender not in known]:
        raise ValueError(f"{name} has no contender '{strangers[0]}', only {', '.join(known)}")
    plan = Plan(
        list(dict.fromkeys(contenders)),
        [shape for shape in part.shapes if shape.topic in (options.shape or ())] or part.shapes,
        part.rounds if options.rounds is None else options.rounds,
        part.warm_ups if options.warm_ups is None else options.warm_ups,
        options.scale,
    )
    if plan.rounds < 1 or plan.warm_ups < 0 or not 0 < plan.scale <= 1:
        raise ValueError("--rounds must be above 0, --warm-ups at least 0, and --scale in (0, 1]")
    return plan


def _run(plans: dict[str, Plan], tuning: Tuning) -> None:
    # Nothing can be fetched from inside the namespace.
    kafka_home(NEWEST)
    if any(name.startswith("mirror-maker") for plan in plans.values() for name in plan.contenders):
        kafka_home(mirror_maker.RELEASE)
    if any("archive" in plan.contenders for plan in plans.values()):
        archive.build(archive.THIS_MACHINE)
    if "link" in plans:
        far_network.enter_namespace()
    folder = Path(tempfile.mkdtemp(prefix="kmirror-bench-"))
    try:
        with closing(Driver(folder)) as driver, Lab(driver, folder) as lab:
            rig = Rig(lab, list(plans.values()), tuning, far="link" in plans)
            for name in (name for name in PARTS if name in plans):
                series = PARTS[name].run(rig, plans[name])
                Figures(_conditions(plans[name], tuning), series).save(name)
                _print_tables(name)
    finally:
        _keep_logs(folder)
        shutil.rmtree(folder)


def _conditions(plan: Plan, tuning: Tuning) -> str:
    settings = "".join(f" {k}={v}." for k, v in {**tuning.broker, **tuning.mirror}.items())
    rounds = f"Rounds: {plan.rounds}, after {plan.warm_ups} to warm up. Scale: {plan.scale:g}."
    return f"{machine.description()}. {rounds}{settings}"


def _keep_logs(folder: Path) -> None:
    logs = FOLDER / "logs"
    shutil.rmtree(logs, ignore_errors=True)
    logs.mkdir(parents=True)
    for log in folder.rglob("*.out"):
        shutil.copy(log, logs / "-".join(log.relative_to(folder).parts))


def _print_tables(name: str) -> None:
    figures = Figures.load(name)
    tables = PARTS[name].tables(figures.series)
    print(f"\n## {name}\n", f"{figures.conditions}\n", *tables, sep="\n", flush=True)


def _report() -> None:
    """Prints each part's latest figures, and draws the chart."""
    # Not at the top: Matplotlib starts threads, and then no user namespace could be entered.
    import chart

    saved = [name for name in PARTS if Figures.file(name).exists()]
    for name in saved:
        _print_tables(name)
    if not {"catch-up", "link"} <= set(saved):
        sys.exit("The chart needs the figures of: ./dev bench catch-up link")
    chart.draw(Figures.load("catch-up").series, Figures.load("link").series, _CHART)
    print(f"The chart is {_CHART}, and the raw figures are in {FOLDER}.")


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    if options.parts == ["report"]:
        _report()
        return
    try:
        plans = {name: _plan(name, options) for name in options.parts or PARTS}
    except ValueError as error:
        parser.error(str(error))
    _run(plans, Tuning(dict(options.override), dict(options.mirror_setting)))
    if options == parser.parse_args([]):
        _report()


if __name__ == "__main__":
    main()
