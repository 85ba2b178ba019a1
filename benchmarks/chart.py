"""The README's chart."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from backlog import BULK, TINY
from figures import LABELS, TLS_SUFFIX, Series, number

_OURS = ("kmirror", "plugin")
_STYLE = {
    "font.size": 10,
    "svg.fonttype": "none",
    "svg.hashsalt": "kmirror",  # The same figures give the same file.
}


def draw(catch_up: dict[str, Series], link: dict[str, Series], file: Path) -> None:
    """The suffix of `file` chooses the format."""
    panels = [
        (
            f"CPU to copy {each.description}",
            "seconds per GiB, less is better",
            each,
            "cpu_s_per_gib",
        )
        for each in (catch_up[BULK.topic], catch_up[TINY.topic])
    ]
    panels += [
        (f"Speed across {each.description}", "MB/s, more is better", each, "mb_per_s")
        for each in link.values()
    ]
    heights = [len(_shown(series)) for _, _, series, _ in panels]
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(8, 0.25 * sum(heights) + 0.6 * len(panels)), layout="constrained")
        figure.get_layout_engine().set(hspace=0.08, w_pad=0.15, h_pad=0.08)
        grid = figure.subplots(len(panels), height_ratios=heights)
        for axes, (title, unit, series, measure) in zip(grid, panels, strict=True):
            axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
            axes.set_title(unit, loc="right", fontsize=9, color="#57606a")
            _draw_bars(axes, series, measure)
        figure.savefig(file, metadata={"Date": None, "Creator": None})


def _shown(series: Series) -> list[str]:
    return [name for name in series.names if not name.endswith(TLS_SUFFIX)]


def _draw_bars(axes: Axes, series: Series, measure: str) -> None:
    names = _shown(series)
    values = [series.median(name, measure) for name in names]
    colours = ["#0969da" if name in _OURS else "#afb8c1" for name in names]
    bars = axes.barh([LABELS[name] for name in names], values, color=colours, height=0.7)
    axes.bar_label(bars, [number(value) for value in values], padding=4)
    axes.invert_yaxis()
    axes.set_xlim(0, 1.1 * max(values))
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
