"""What a run measures, as it is saved, and as Markdown tables."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

from harness.process import ROOT

FOLDER = ROOT / "out" / "bench"

Measures = dict[str, float]
Round = dict[str, Measures]  # By contender.

LABELS = {
    "floor": "Floor (a bare loop)",
    "kmirror": "kmirror's broker",
    "archive": "The archive's broker",
    "follower": "Kafka's follower",
    "plugin": "Kafka with the plug-in",
    "mirror-maker": "MirrorMaker 2",
    "mirror-maker-tuned": "MirrorMaker 2, tuned",
}
TLS_SUFFIX = "-tls"
LABELS |= {name + TLS_SUFFIX: f"{label}, TLS" for name, label in LABELS.items()}


@dataclass(frozen=True)
class Series:
    """The rounds of one experiment."""

    description: str
    rounds: list[Round]

    @property
    def names(self) -> list[str]:
        return list(self.rounds[0])

    def median(self, name: str, measure: str) -> float:
        return median(results[name][measure] for results in self.rounds)

    def ratio(self, name: str, base: str, measure: str) -> str:
        """The median and range of a ratio that is taken within each round, if both took part."""
        if not {name, base} <= set(self.names):
            return ""
        ratios = [results[name][measure] / results[base][measure] for results in self.rounds]
        middle = number(median(ratios))
        return f"{middle} ({number(min(ratios))}-{number(max(ratios))})" if ratios[1:] else middle


@dataclass(frozen=True)
class Figures:
    """Those of one part of a run."""

    conditions: str
    series: dict[str, Series]

    @staticmethod
    def file(part: str) -> Path:
        return FOLDER / f"{part}.json"

    @staticmethod
    def load(part: str) -> "Figures":
        saved = json.loads(Figures.file(part).read_text())
        series = {name: Series(**fields) for name, fields in saved["series"].items()}
        return Figures(saved["conditions"], series)

    def save(self, part: str) -> None:
        FOLDER.mkdir(parents=True, exist_ok=True)
        Figures.file(part).write_text(json.dumps(asdict(self), indent=1) + "\n")


def number(value: float) -> str:
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in [header, *rows]]
    lines.insert(1, "|---" * len(header) + "|")
    return "\n".join(lines) + "\n"
