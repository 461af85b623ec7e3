"""A metric against a swept value, or a dot for each scheduler when nothing is swept."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from soc_sim.plots.charts.curve_data import Curves, curves_of
from soc_sim.plots.charts.panels import (
    Legend,
    PanelSize,
    name_columns,
    name_rows,
    padded,
    panel_grid,
    panel_width,
    ring_style,
    room_below,
    room_beside,
    scale_axis,
    scheduler_legend,
    scheduler_style,
    within,
)
from soc_sim.plots.charts.study_runs import StudyRuns, needs_log_axis
from soc_sim.plots.size import Size
from soc_sim.plots.style import ALARM, INK, TEXT_SIZE, font
from soc_sim.results.wording import number

_MOST_POINTS = 20_000
# Beyond this many points on a line, intervals are a band and only some points have a marker.
_CROWD = 30
_FAR_APART = 3
_RING = ring_style(ALARM, 10, 0.9)


def metric_figure(
    runs: StudyRuns, metric: str, x: str | None = None, size: Size | None = None
) -> Figure:
    runs = runs.best_on(metric)
    curves = curves_of(runs, metric, x, _MOST_POINTS)
    drawn = pd.concat([panel.rows for panel in curves.panels])
    key: Legend = [("overloaded", Line2D([], [], **_RING))] if drawn["overloaded"].any() else []
    return (_against_sweep if curves.x_label else _by_scheduler)(runs, curves, drawn, key, size)


def _by_scheduler(
    runs: StudyRuns, curves: Curves, drawn: pd.DataFrame, key: Legend, size: Size | None
) -> Figure:
    names = curves.categories
    layout = PanelSize(3.8, max(0.6, 0.26 * len(names)), room_beside(names), right=1.35)
    titles = [panel.title for panel in curves.panels]
    figure, (axes,) = panel_grid(titles, layout, (curves.label, ""), key, curves.notes, size)
    low, high = _metric_limits(drawn, curves.log_metric, curves.possible)
    scale_axis(axes.xaxis, low, high, curves.log_metric)
    name_rows(axes, names)
    for row in drawn.itertuples():
        style = scheduler_style(runs, row.scheduler)
        ends = [np.maximum(low, row.mean - row.ci95), np.minimum(high, row.mean + row.ci95)]
        axes.plot(ends, [row.x, row.x], color=style["color"], linewidth=1.2, gid="interval")
        axes.plot(row.mean, row.x, **style, gid="means", clip_on=False)
        text = axes.text(1.03, row.x, number(row.mean, row.ci95), va="center_baseline")
        text.set(transform=axes.get_yaxis_transform(), font=font(TEXT_SIZE), color=INK)
    overloaded = drawn[drawn["overloaded"]]
    _ring(axes, overloaded["mean"], overloaded["x"])
    return figure


def _against_sweep(
    runs: StudyRuns, curves: Curves, drawn: pd.DataFrame, key: Legend, size: Size | None
) -> Figure:
    width, height = (5.2, 3.0) if len(curves.panels) == 1 else (3.0, 2.1)
    below = PanelSize.below
    if curves.categories:
        width = max(width, min(9, 0.07 * len(curves.categories) * len(runs.schedulers)))
        below = room_below(
            curves.categories, size[0] / min(3, len(curves.panels)) - 1.5 if size else width
        )
    floors = [panel.rows["mean"].min() for panel in curves.panels]
    # On one scale, panels at very different levels would each show only a flat line.
    own_scales = bool(max(floors) > _FAR_APART * min(floors) > 0)
    right = 0.55 if own_scales else PanelSize.right
    layout = PanelSize(width, height, 0.8, right, below, most_columns=max(1, int(10 // width)))
    linestyle: Literal["", "-"] = "" if curves.categories else "-"
    figure, panels = panel_grid(
        [panel.title for panel in curves.panels],
        layout,
        (curves.x_label, curves.label),
        scheduler_legend(runs, linestyle) + key,
        curves.notes + ["Each panel has its own scale."] * own_scales,
        size,
    )
    for axes, (_, rows) in zip(panels, curves.panels, strict=True):
        log = needs_log_axis(rows["mean"]) if own_scales else curves.log_metric
        low, high = _metric_limits(rows if own_scales else drawn, log, curves.possible)
        scale_axis(axes.yaxis, low, high, log)
        if own_scales:
            axes.tick_params(axis="y", labelleft=True)
        if curves.categories:
            name_columns(axes, curves.categories, panel_width(axes))
            for column in range(1, len(curves.categories), 2):
                axes.axvspan(column - 0.5, column + 0.5, color="#f4f4f4", linewidth=0, zorder=0)
        else:
            ends = padded(drawn["x"].min(), drawn["x"].max(), curves.log_x)
            scale_axis(axes.xaxis, *ends, curves.log_x)
            if _make_ticks(values := drawn["x"].unique(), curves.log_x):
                axes.set_xticks(np.sort(values))
        for scheduler, line in rows.groupby("scheduler", sort=False):
            style = scheduler_style(runs, scheduler) | {"linestyle": linestyle}
            _draw_line(axes, line, (low, high), style)
    return figure


def _draw_line(
    axes: Axes, line: pd.DataFrame, ends: tuple[float, float], style: dict[str, Any]
) -> None:
    x, mean, ci95 = (line[column].to_numpy() for column in ("x", "mean", "ci95"))
    lower, upper = np.clip([mean - ci95, mean + ci95], *ends)
    interval = {"color": style["color"], "gid": "interval"}
    if len(line) > _CROWD:
        axes.fill_between(x, lower, upper, alpha=0.2, linewidth=0, **interval)
    else:
        axes.vlines(x, lower, upper, linewidth=0.9, **interval)
    step = len(line) // 10 if len(line) > _CROWD else 1
    axes.plot(x, mean, **style, markevery=step, gid="means", clip_on=False)
    overloaded = line["overloaded"].to_numpy()
    _ring(axes, x[overloaded], mean[overloaded], small=step > 1)


def _ring(axes: Axes, x: Any, y: Any, small: bool = False) -> None:
    if len(x):
        style = ring_style(ALARM, 4, 0.4) if small else _RING
        axes.plot(x, y, **style, gid="overloaded", clip_on=False)


def _make_ticks(values: np.ndarray, log: bool) -> bool:
    """Whether the values are few and round, and each has room for a label of its own."""
    if not 1 < len(values) <= 8 or any(float(f"{value:.5g}") != value for value in values):
        return False
    places = np.sort(np.log(values) if log else values)
    return bool(np.diff(places).min() >= 0.12 * np.ptp(places))


def _metric_limits(
    drawn: pd.DataFrame, log: bool, possible: tuple[float, float]
) -> tuple[float, float]:
    mean, ci95 = drawn["mean"], drawn["ci95"].fillna(0)
    lowest = max((mean - ci95).min(), mean.min() / 3 if log else possible[0])
    return within(padded(lowest, min((mean + ci95).max(), possible[1]), log), possible)
