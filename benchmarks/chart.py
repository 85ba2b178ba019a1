"""The README's chart."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from figures import LABELS, Series, number

_OURS = ("kmirror", "plugin")
_STYLE = {
    "font.size": 10,
    "svg.fonttype": "none",
    "svg.hashsalt": "kmirror",  # The same figures give the same file.
}


def draw(catch_up: dict[str, Series], link: Series, file: Path) -> None:
    """The suffix of `file` chooses the format."""
    panels = [
        (
            f"CPU to copy {each.description}",
            "seconds per GiB, less is better",
            each,
            "cpu_s_per_gib",
        )
        for each in catch_up.values()
    ]
    panels.append((f"Speed across {link.description}", "MB/s, more is better", link, "mb_per_s"))
    heights = [len(series.names) for _, _, series, _ in panels]
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(8, 0.25 * sum(heights) + 0.6 * len(panels)), layout="constrained")
        figure.get_layout_engine().set(hspace=0.08, w_pad=0.15, h_pad=0.08)
        grid = figure.subplots(len(panels), height_ratios=heights)
        for axes, (title, unit, series, measure) in zip(grid, panels, strict=True):
            axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
            axes.set_title(unit, loc="right", fontsize=9, color="#57606a")
            _draw_bars(axes, series, measure)
        figure.savefig(file, metadata={"Date": None, "Creator": None})


def _draw_bars(axes: Axes, series: Series, measure: str) -> None:
    values = [series.median(name, measure) for name in series.names]
    colours = ["#0969da" if name in _OURS else "#afb8c1" for name in series.names]
    bars = axes.barh([LABELS[name] for name in series.names], values, color=colours, height=0.7)
    axes.bar_label(bars, [number(value) for value in values], padding=4)
    axes.invert_yaxis()
    axes.set_xlim(0, 1.1 * max(values))
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
