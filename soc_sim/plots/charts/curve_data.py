"""A metric against a swept value, ready for either matplotlib or the report to draw."""

from dataclasses import dataclass

import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from soc_sim.comparison.runs import mixes_engines
from soc_sim.comparison.statistics import WALL_CLOCK, intervals
from soc_sim.errors import InputError, some, unknown
from soc_sim.plots.charts.study_runs import Group, StudyRuns, needs_log_axis, spread
from soc_sim.results.wording import all_of

_MOST_PANELS = 9
# Of more settings than this any panels are a mere sample, and a small one is quicker to draw.
_VAST_SWEEP = 100
_PANELS_OF_A_VAST_SWEEP = 3
_MOST_CATEGORIES = 20
# The share of a category's width that its schedulers' dots spread over.
_DODGE = 0.6


@dataclass(frozen=True)
class Curves:
    label: str
    x_label: str
    """Empty when nothing is swept; the categories are then the schedulers, best first."""
    categories: list[str]
    """The names at x = 0, 1, ...; empty when x is a number."""
    panels: list[Group]
    """Their rows have `scheduler`, `x`, `mean`, `ci95`, `seeds` and `overloaded`."""
    log_x: bool
    log_metric: bool
    possible: tuple[float, float]
    """The metric's range, to which intervals and axes are cut."""
    notes: list[str]


def curves_of(runs: StudyRuns, metric: str, x: str | None, most_points: int) -> Curves:
    """Swept paths other than `x` get panels."""
    path = _swept_path(runs, x)
    runs = runs.apart_by(path)
    finished, table = runs.finished.astype({metric: float}), means_of(runs, metric)
    if path is None and not _engine_notes(finished, metric):
        table = _best_first(table, runs.describe(metric).sign)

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
        columns = ["scheduler", "mean", "ci95", "seeds", "overloaded"]
        return rows[columns].assign(x=places.astype(float)).sort_values("x", kind="stable")

    panels = [Group(title, placed(rows)) for title, rows in panels]
    names = runs.settings.value_names(path) if path else {name: name for name in shown}
    drawn = pd.concat([panel.rows for panel in panels])
    return Curves(
        label=runs.describe(metric).label(runs.time_unit),
        x_label=x_label,
        categories=[] if numeric else [names[value] for value in shown],
        panels=panels,
        log_x=numeric and _is_geometric(pd.Series(shown, dtype=float)),
        log_metric=needs_log_axis(drawn["mean"]),
        possible=runs.possible(metric),
        notes=[seeds_note(runs, drawn), *notes, *_engine_notes(finished, metric), *runs.left_out],
    )


def means_of(runs: StudyRuns, metric: str) -> pd.DataFrame:
    """A row for each sweep point and scheduler that has a value."""
    keys = [*runs.swept, "scheduler"]
    finished = runs.finished.astype({metric: float})
    table = intervals(finished, keys, metric, runs.pool).reset_index()
    overloaded = finished.assign(overloaded=finished["overloaded"].eq(True))
    table["overloaded"] = overloaded.groupby(keys, sort=False)["overloaded"].any().to_numpy()
    return table[table["seeds"] > 0]


def _best_first(table: pd.DataFrame, sign: int) -> pd.DataFrame:
    """As in the tables, a mean that lacks some runs may flatter, so it comes after."""
    ranked = table.assign(score=sign * table["mean"], runs=table.get("runs", table["seeds"]))
    return table.loc[ranked.sort_values(["runs", "score"], ascending=[False, True]).index]


def _swept_path(runs: StudyRuns, name: str | None) -> str | None:
    """By default the path with the most values; numbers before names, if they make a curve."""
    if name is None:
        varied = [path for path in runs.swept if runs.summary[path].nunique() > 1]
        return max(
            varied,
            key=lambda path: _fitness_as_x(runs.summary[path]),
            default=None,
        )
    if not runs.short_names:
        raise InputError(f"this study sweeps nothing, so {name!r} cannot be x; leave x out")
    paths = {short: path for path, short in runs.short_names.items()}
    paths |= {path: path for path in runs.short_names}
    if name not in paths:
        raise InputError(unknown("swept path", name, paths))
    return paths[name]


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


def seeds_note(runs: StudyRuns, table: pd.DataFrame) -> str:
    if runs.pool:
        names = {path: runs.settings.describe(path).title for path in runs.pool.paths}
        return runs.pool.note(runs.finished, bool(table["ci95"].any()), names)
    fewest, most = table["seeds"].min(), table["seeds"].max()
    if most == 1:
        return "One seed, so no intervals."
    count = most if fewest == most else f"{fewest} to {most}"
    if not table["ci95"].any():
        every = all_of(most) if fewest == most else f"all {count}"
        return f"The same on {every} seeds, so no intervals."
    return f"Means over {count} seeds, with 95% confidence intervals."
