"""A metric against a swept value, or a dot for each scheduler when nothing is swept."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from soc_sim.comparison.runs import mixes_engines, require_one_engine, trainings, with_app_metrics
from soc_sim.comparison.settings import swept_path
from soc_sim.comparison.statistics import WALL_CLOCK, compare_one, method, scale_notes
from soc_sim.comparison.tables import estimate_notes
from soc_sim.errors import InputError, counted, some
from soc_sim.model.ticks import as_written
from soc_sim.plots.charts.panels import (
    OVERLOADED,
    Legend,
    PanelSize,
    is_narrow,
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
    widest_tick,
    within,
)
from soc_sim.plots.charts.study_runs import Group, StudyRuns, needs_log_axis, spread
from soc_sim.plots.style import ALARM, INK, TEXT_SIZE, NoRoom, Size, font, text_width
from soc_sim.results.metrics import OverRuns
from soc_sim.results.wording import all_of, number
from soc_sim.study.stored.folder import ResultsFolder

ARRIVAL_RATE = "arrival_rate"
RATE_PATH = "workload.arrivals.rate"
CURVE_COLUMNS = ("scheduler", "mean", "ci95", "low", "high", "seeds", "overloaded", "lack")
_GAP_PATHS = ("workload.arrivals.mean_gap", "workload.arrivals.gap")

_MOST_PANELS = 9
# Of more settings than this any panels are a mere sample, and a small one is quicker to draw.
_VAST_SWEEP = 100
_PANELS_OF_A_VAST_SWEEP = 3
_MOST_CATEGORIES = 20
# The share of a category's width that its schedulers' dots spread over.
_DODGE = 0.6

_MOST_DRAWN = 20_000
# Beyond this many points on a line, intervals are a band and only some points have a marker.
_CROWD = 30
_FAR_APART = 3


@dataclass(frozen=True)
class Curves:
    """Ready for either matplotlib or the report to draw."""

    label: str
    x_label: str
    """Empty when nothing is swept; the categories are then the schedulers, best first."""
    categories: list[str]
    """The names at x = 0, 1, ...; empty when x is a number."""
    panels: list[Group]
    """Their rows have `x` and `CURVE_COLUMNS`."""
    log_x: bool
    log_metric: bool
    possible: tuple[float, float]
    """The metric's range, to which intervals and axes are cut."""
    notes: list[str]


def with_app_metric(results: ResultsFolder, runs: StudyRuns, app: str, metric: str) -> StudyRuns:
    """With the column `APP.METRIC`."""
    name = f"{app}.{metric}"
    summary = with_app_metrics(runs.summary, results.apps, [name])
    if summary[name].isna().all():
        raise InputError(f"no run has a value for {metric} of {app}")
    return runs.but(summary=summary)


def by_arrival_rate(results: ResultsFolder, runs: StudyRuns) -> StudyRuns:
    """With the rate in place of the swept gap. It counts bursts and every source's jobs."""
    if RATE_PATH in results.swept:
        return runs
    gap = next((path for path in _GAP_PATHS if path in results.swept), None)
    if gap is None:
        raise InputError(f"to draw against {ARRIVAL_RATE}, sweep {_GAP_PATHS[0]} or {RATE_PATH}")
    # An infeasible point has no scenario to ask.
    finished = runs.summary[runs.summary["status"] == "ok"]
    first = finished.groupby(list(results.swept), sort=False)["run"].transform("first")
    rates = first.map({run: _arrival_rate(results, run) for run in first.unique()})
    summary = runs.summary.assign(**{gap: rates}).rename(columns={gap: RATE_PATH})
    swept = [RATE_PATH if path == gap else path for path in runs.short_names]
    return runs.but(summary=summary, swept=swept, pool=runs.pool.without(gap))


def _arrival_rate(results: ResultsFolder, run: str) -> float:
    """Rounded, so that the same rate from two mixes of applications is one value."""
    return as_written(results.run_tables(run).scenario.workload.arrival_rate)


def curves_of(
    runs: StudyRuns, metric: str, x: str | None, most_points: int, baseline: str | None = None
) -> Curves:
    """Swept paths other than `x` get panels. With a baseline, the figures are differences."""
    path = _swept_path(runs, x)
    runs = runs.apart_by(path)
    finished, table = runs.finished, figures_of(runs, metric)
    label, pairing = runs.describe(metric).label(runs.time_unit), list[str]()
    if baseline is not None:
        table, pairing = _differences(runs, table, metric, baseline)
        label = f"{runs.describe(metric).title} vs {baseline} (%)"
    if path is None and not _engine_notes(finished, metric):
        table = _best_first(table, runs.describe(metric).sign, trainings(runs.summary))

    axis = path or "scheduler"
    others = [other for other in runs.swept if other != path]
    numeric = _is_number(table[axis])
    values = sorted(table[axis].unique()) if numeric else list(table[axis].unique())
    vast = len(table) > _VAST_SWEEP * len(runs.schedulers) * len(values)
    panels, notes = runs.groups(table, others, _PANELS_OF_A_VAST_SWEEP if vast else _MOST_PANELS)
    room = max(2, most_points // (len(panels) * len(runs.schedulers)))
    shown = spread(values, room if numeric else _MOST_CATEGORIES)
    x_label = runs.label(path) if path else ""
    if len(shown) < len(values):
        notes.append(f"Shows {len(shown):,} of {len(values):,} values of {x_label}, evenly spread.")

    def placed(rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows[rows[axis].isin(shown)]
        places = rows[axis] if numeric else rows[axis].map({v: i for i, v in enumerate(shown)})
        if path and not numeric:
            places = places + rows["scheduler"].map(_offsets(runs.schedulers))
        return rows[[*CURVE_COLUMNS]].assign(x=places.astype(float)).sort_values("x", kind="stable")

    panels = [Group(title, placed(rows)) for title, rows in panels]
    names = runs.settings.value_names(path) if path else {name: name for name in shown}
    drawn = pd.concat([panel.rows for panel in panels])
    return Curves(
        label=label,
        x_label=x_label,
        categories=[] if numeric else [names[value] for value in shown],
        panels=panels,
        log_x=numeric and _is_geometric(pd.Series(shown, dtype=float)),
        log_metric=baseline is None and needs_log_axis(drawn["mean"]),
        possible=runs.possible(metric) if baseline is None else (-np.inf, np.inf),
        notes=[
            *method_notes(runs, drawn, metric),
            *pairing,
            *scale_notes(finished, runs.swept, metric, runs.pool),
            *notes,
            *_engine_notes(finished, metric),
            *runs.left_out,
        ],
    )


def figures_of(runs: StudyRuns, metric: str) -> pd.DataFrame:
    """A row for each sweep point and scheduler that has a value."""
    table = runs.figures(runs.finished, [*runs.swept, "scheduler"], metric)
    return table[table["seeds"] > 0]


def _differences(
    runs: StudyRuns, table: pd.DataFrame, metric: str, baseline: str
) -> tuple[pd.DataFrame, list[str]]:
    """`figures_of` as paired differences in percent, and notes on them."""
    keys, finished = [*runs.swept, "scheduler"], runs.summary[runs.summary["status"] == "ok"]
    require_one_engine(finished, metric)
    paired = compare_one(finished, runs.swept, metric, baseline, runs.pool)
    paired.loc[(paired["scheduler"] == baseline) & (paired["mean"].abs() > 0), "percent"] = 0
    every = table.merge(paired[[*keys, "percent", "percent_ci95"]], on=keys)
    known = every[every["percent"].notna()]
    if known.empty:
        problem = f"{baseline} has no {metric} other than 0, so there are no percentages of it"
        raise InputError(f"{problem}; choose another baseline, or none")
    mean, ci95 = known["percent"], known["percent_ci95"]
    notes = ["Differences are paired."]
    if runs.describe(metric).over_runs is OverRuns.WORST and ci95.any():
        notes = ["Differences are paired, with 95% confidence intervals."]
    if lacking := len(every) - len(known):
        notes.append(f"Left out: {counted(lacking, 'figure')} where {baseline} has 0 or none.")
    return known.assign(mean=mean, ci95=ci95, low=mean - ci95, high=mean + ci95), notes


def _best_first(table: pd.DataFrame, sign: int, trained: pd.Series) -> pd.DataFrame:
    """As in the tables, a mean that lacks some runs may flatter, so it comes after."""
    runs = table.get("runs", table["seeds"]) / table["scheduler"].map(trained)
    ranked = table.assign(score=sign * table["mean"], runs=runs)
    return table.loc[ranked.sort_values(["runs", "score"], ascending=[False, True]).index]


def _swept_path(runs: StudyRuns, name: str | None) -> str | None:
    """By default the path with the most values; numbers before names, if they make a curve."""
    if name is None:
        varied = [path for path in runs.swept if runs.summary[path].nunique() > 1]
        return max(varied, key=lambda path: _fitness_as_x(runs.summary[path]), default=None)
    if not runs.short_names:
        raise InputError(f"this study sweeps nothing, so {name!r} cannot be x; leave x out")
    return swept_path(name, list(runs.short_names))


def _fitness_as_x(column: pd.Series) -> tuple[bool, int, bool]:
    return _is_number(column) and column.nunique() > 2, column.nunique(), _is_number(column)


def _is_number(column: pd.Series) -> bool:
    return bool(is_numeric_dtype(column) and not is_bool_dtype(column))


def _is_geometric(values: pd.Series) -> bool:
    """True for 1, 10, 100, but not for 1, 2, ..., 100."""
    return needs_log_axis(values) and bool(values.median() < 0.3 * values.max())


def _offsets(schedulers: list[str]) -> dict[str, float]:
    count = len(schedulers)
    return {name: _DODGE * (rank - (count - 1) / 2) / count for rank, name in enumerate(schedulers)}


def _engine_notes(runs: pd.DataFrame, metric: str) -> list[str]:
    if not metric.endswith(WALL_CLOCK) or not mixes_engines(runs):
        return []
    compiled = runs["engine"] == "compiled"
    names = [
        str(name) if own.all() else f"{name} (some runs)"
        for name, own in compiled.groupby(runs["scheduler"], sort=False)
        if own.any()
    ]
    return [f"Timed on the compiled engine, so not comparable with the rest: {some(names)}."]


def method_notes(runs: StudyRuns, table: pd.DataFrame, metric: str) -> list[str]:
    """How the `figures` in the table came about."""
    notes = [_seeds_note(runs, table, metric), *estimate_notes(runs.finished, [metric])]
    if short := int((table["lack"] > 1).sum()):
        which = (
            "these figures" if short == len(table) else f"{short:,} of these {len(table):,} figures"
        )
        notes.append(f"The runs are too short to trust {which}.")
    return notes


def _seeds_note(runs: StudyRuns, table: pd.DataFrame, metric: str) -> str:
    if runs.pool:
        names = {path: runs.settings.describe(path).title for path in runs.pool.paths}
        return runs.pool.note(runs.finished, [metric], bool(table["ci95"].any()), names)
    fewest, most = table["seeds"].min(), table["seeds"].max()
    if most == 1:
        return "One seed, so no intervals."
    count = most if fewest == most else f"{fewest} to {most}"
    if not table["ci95"].any() and runs.describe(metric).over_runs is not OverRuns.WORST:
        every = all_of(most) if fewest == most else f"all {count}"
        return f"The same on {every} seeds, so no intervals."
    return method([metric], f"{count} seeds")


def metric_figure(
    runs: StudyRuns,
    metric: str,
    x: str | None = None,
    size: Size | None = None,
    baseline: str | None = None,
) -> Figure:
    runs = runs.but(ranked_by=metric)
    curves = curves_of(runs, metric, x, _MOST_DRAWN, baseline)
    drawn = pd.concat([panel.rows for panel in curves.panels])
    key: Legend = (
        [("overloaded", Line2D([], [], **OVERLOADED))] if drawn["overloaded"].any() else []
    )
    draw = _against_sweep if curves.x_label else _by_scheduler
    try:
        return draw(runs, curves, drawn, key, size)
    except NoRoom as error:
        if len(curves.panels) == 1:
            raise
        others = [runs.short_names[path] for path in runs.swept if path != _swept_path(runs, x)]
        raise InputError(f"{error}, or average over them with --pool {','.join(others)}") from None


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
        ends = [np.maximum(low, row.low), np.minimum(high, row.high)]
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
    scales = []
    for _, rows in curves.panels:
        log = needs_log_axis(rows["mean"]) if own_scales else curves.log_metric
        scales.append((*_metric_limits(rows if own_scales else drawn, log, curves.possible), log))
    x_scale = (*padded(drawn["x"].min(), drawn["x"].max(), curves.log_x), curves.log_x)
    left, right = 0.8, 0.55 if own_scales else PanelSize.right
    if is_narrow(size):
        y_ticks = max(widest_tick(*scale) for scale in scales) + 0.1
        # The last tick's label of one panel and the first of the next each jut out by half.
        x_ticks = 0 if curves.categories or len(scales) == 1 else widest_tick(*x_scale, bins=3)
        left, right = 0.26 + y_ticks, max(0.08, x_ticks, y_ticks if own_scales else 0)
    layout = PanelSize(width, height, left, right, below, most_columns=max(1, int(10 // width)))
    linestyle: Literal["", "-"] = "" if curves.categories else "-"
    figure, panels = panel_grid(
        [panel.title for panel in curves.panels],
        layout,
        (curves.x_label, curves.label),
        scheduler_legend(runs, linestyle) + key,
        [*curves.notes, "Each panel has its own scale."] if own_scales else curves.notes,
        size,
    )
    for axes, (_, rows), (low, high, log) in zip(panels, curves.panels, scales, strict=True):
        scale_axis(axes.yaxis, low, high, log)
        if own_scales:
            axes.tick_params(axis="y", labelleft=True)
        if curves.categories:
            name_columns(axes, curves.categories, panel_width(axes))
            for column in range(1, len(curves.categories), 2):
                axes.axvspan(column - 0.5, column + 0.5, color="#f4f4f4", linewidth=0, zorder=0)
        else:
            scale_axis(axes.xaxis, *x_scale)
            if _make_ticks(values := drawn["x"].unique(), curves.log_x, panel_width(axes)):
                axes.set_xticks(np.sort(values))
        for scheduler, line in rows.groupby("scheduler", sort=False):
            style = scheduler_style(runs, scheduler) | {"linestyle": linestyle}
            _draw_line(axes, line, (low, high), style)
    return figure


def _draw_line(
    axes: Axes, line: pd.DataFrame, ends: tuple[float, float], style: dict[str, Any]
) -> None:
    x, mean = line["x"].to_numpy(), line["mean"].to_numpy()
    lower, upper = np.clip([line["low"], line["high"]], *ends)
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
        style = ring_style(ALARM, 4, 0.4) if small else OVERLOADED
        axes.plot(x, y, **style, gid="overloaded", clip_on=False)


def _make_ticks(values: np.ndarray, log: bool, width: float) -> bool:
    """Whether the values are few and round, and each has room for a label of its own."""
    if not 1 < len(values) <= 8 or any(float(f"{value:.5g}") != value for value in values):
        return False
    places = np.sort(np.log(values) if log else values)
    label = max(text_width(f"{value:,.5g}", TEXT_SIZE) for value in values)
    return bool(np.diff(places).min() >= max(0.12, 1.15 * label / width) * np.ptp(places))


def _metric_limits(
    drawn: pd.DataFrame, log: bool, possible: tuple[float, float]
) -> tuple[float, float]:
    mean = drawn["mean"]
    lowest = max(drawn["low"].fillna(mean).min(), mean.min() / 3 if log else possible[0])
    highest = min(drawn["high"].fillna(mean).max(), possible[1])
    return within(padded(lowest, highest, log), possible)
