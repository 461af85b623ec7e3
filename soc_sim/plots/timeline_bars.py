"""A timeline's tasks, as bars on lanes that are already laid out."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

from soc_sim.plots.style import (
    INK,
    MUTED,
    POINTS_PER_INCH,
    font,
    ink_on,
    literal,
    shade,
    text_width,
)

RASTERISE_ABOVE = 5_000
_HATCH = "/////"
_MOST_NAMES = 1_000
_SMALLEST_NAME = 5.5
_NAME_PADDING = 0.035
# Below this many inches, a white edge would hide the bar that it is meant to set apart.
_EDGED_FROM = 0.025


def draw_bars(axes: Axes, bars: pd.DataFrame, height: float) -> dict[str, Artist]:
    """Draws tasks that have a `y`, a `colour` and a `faded` flag. Returns legend entries."""
    key: dict[str, Artist] = {}
    instant = bars["finish"] == bars["start"]
    originals, copies = bars[~instant & ~bars["duplicate"]], bars[~instant & bars["duplicate"]]
    raster = len(bars) > RASTERISE_ABOVE
    if len(originals):
        edged = (_widths(axes, originals) >= _EDGED_FROM) & (height >= 2 * _EDGED_FROM)
        solid = PolyCollection(
            rectangles(axes, originals, height),  # type: ignore[arg-type]
            facecolors=_rgba(originals["colour"]),
            edgecolors="white",
            linewidths=np.where(edged, 0.4, 0) if edged.any() else 0,
            # Snapping to pixels would drop the bars that are narrower than one.
            snap=False,
        )
        solid.set(gid="tasks", zorder=2, rasterized=raster)
        axes.add_collection(solid, autolim=False)
    # Older matplotlib gives a collection one hatch colour, which is that of its edges.
    for (colour, faded), alike in copies.groupby(["colour", "faded"]):
        hatched = PolyCollection(
            rectangles(axes, alike, height),  # type: ignore[arg-type]
            facecolors=colour,
            edgecolors=shade(
                colour, -0.15 if faded else 0.6 if ink_on(colour) == "white" else -0.45
            ),
            linewidths=0,
            hatch=_HATCH,
        )
        hatched.set(gid="duplicates", zorder=2, rasterized=raster)
        axes.add_collection(hatched, autolim=False)
        key["duplicate"] = Patch(facecolor="white", edgecolor=MUTED, hatch=_HATCH, linewidth=0.5)
    if instant.any():
        _draw_ticks(axes, bars[instant], height, raster)
        key["zero-time task"] = Line2D([], [], linestyle="", marker="|", markersize=8, color=INK)
    _write_names(axes, bars[~instant & ~bars["faded"]], height)
    return key


def rectangles(axes: Axes, bars: pd.DataFrame, height: float) -> NDArray[np.float64]:
    """The four corners of each bar, cut to the window."""
    left, right = _visible_ends(axes, bars)
    top, bottom = bars["y"].to_numpy() - height / 2, bars["y"].to_numpy() + height / 2
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    return np.array(corners, dtype=float).transpose(2, 0, 1)


def inches_per_time(axes: Axes) -> float:
    start, end = axes.get_xlim()
    return float(axes.bbox.width / axes.figure.dpi / (end - start))


def _visible_ends(axes: Axes, bars: pd.DataFrame) -> NDArray[np.float64]:
    start, end = axes.get_xlim()
    return np.array([bars["start"].clip(start, end), bars["finish"].clip(start, end)], np.float64)


def _widths(axes: Axes, bars: pd.DataFrame) -> NDArray[np.float64]:
    left, right = _visible_ends(axes, bars)
    widths: NDArray[np.float64] = (right - left) * inches_per_time(axes)
    return widths


def _rgba(colours: pd.Series) -> NDArray[np.float64]:
    codes, distinct = pd.factorize(colours)
    return np.asarray(to_rgba_array(list(distinct))[codes])


def _draw_ticks(axes: Axes, instants: pd.DataFrame, height: float, raster: bool) -> None:
    # Taller than a bar and darker, to show against a neighbour of the same job.
    segments = list(rectangles(axes, instants, height * 1.18)[:, 1:3])
    ticks = LineCollection(segments, colors=_rgba(instants["colour"]) * (0.7, 0.7, 0.7, 1))
    ticks.set(gid="zero-time tasks", linewidth=0.9, zorder=3, clip_on=False, rasterized=raster)
    axes.add_collection(ticks, autolim=False)


def _write_names(axes: Axes, bars: pd.DataFrame, height: float) -> None:
    size = min(8, 0.72 * height * POINTS_PER_INCH)
    if size < _SMALLEST_NAME:
        return
    bars = bars.assign(room=_widths(axes, bars) - _NAME_PADDING)
    bars = bars[bars["room"] > 0].sort_values("room", ascending=False, kind="stable")
    labels = {name: literal(name) for name in bars["task"].unique()}
    needed = {name: text_width(label, _SMALLEST_NAME) for name, label in labels.items()}
    bars = bars[bars["task"].map(needed).astype(float) <= bars["room"]].head(_MOST_NAMES)
    for bar, x in zip(bars.itertuples(), _visible_ends(axes, bars).mean(axis=0), strict=True):
        fitting = size if text_width(labels[bar.task], size) <= bar.room else _SMALLEST_NAME
        name = axes.text(x, bar.y, labels[bar.task], font=font(fitting), color=ink_on(bar.colour))
        name.set(gid="task name", ha="center", va="center_baseline", zorder=6)
        if bar.duplicate:
            name.set_bbox({"facecolor": bar.colour, "linewidth": 0, "pad": 0.5})
