"""Where each scheduler's latency goes, as stacked bars of waiting, transfers and computing."""

from dataclasses import dataclass
from functools import partial

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from soc_sim.plots.charts.panels import (
    PanelSize,
    name_rows,
    panel_grid,
    panel_width,
    room_beside,
    scale_axis,
)
from soc_sim.plots.charts.study_runs import Group, StudyRuns
from soc_sim.plots.style import INK, STOPPED, Size, font, number
from soc_sim.results.causes import SPECIAL_PARTS
from soc_sim.results.metrics import MEMORY_WAIT, POWER_WAIT, PREEMPTED, SETUP
from soc_sim.study.stored.folder import ResultsFolder

_MOST_POINTS = 6
_MOST_APPS = 8
# Apart from the schedulers' colours, and distinct from their neighbours in lightness alone.
_COLOURS = {
    "mean_admission_wait": "#d9d9d9",
    "mean_resource_wait": "#c1121f",
    POWER_WAIT.name: "#8fb8de",
    PREEMPTED.name: STOPPED,
    SETUP.name: "#1b7f5c",
    "mean_transfer": "#f6c85f",
    MEMORY_WAIT.name: "#e07b39",
    "mean_compute": "#33475b",
}
# Beyond this ratio of totals, the parts of the short bars could not be seen.
_SHARES_FROM = 10


@dataclass(frozen=True)
class Breakdown:
    """Ready for either matplotlib or the report to draw."""

    panels: list[Group]
    """Each has a row for each of the `schedulers`, and a column for each part."""
    absences: list[dict[str, str]]
    """For each panel, why a scheduler that finished no run there has no bar."""
    schedulers: list[str]
    """Without a sweep, the quickest in the first panel comes first."""
    as_shares: bool
    """Whether to stretch every bar to the same length."""
    label: str
    notes: list[str]

    @property
    def colours(self) -> dict[str, str]:
        """By part."""
        return {part: _COLOURS[part] for part in self.panels[0].rows}


def draw(results: ResultsFolder, *, app: str | None, size: Size | None) -> Figure:
    runs = StudyRuns.of(results)
    breakdown = breakdown_of(runs, results.apps, _MOST_POINTS, _MOST_APPS, app)
    count, names = len(breakdown.panels), breakdown.schedulers
    width, height = 4.8 if count == 1 else 2.2, max(0.5, 0.2 * len(names))
    figure, panels = panel_grid(
        [panel.title for panel in breakdown.panels],
        PanelSize(width, height, room_beside(names), 0.7, 0.3, most_columns=3 if count <= 6 else 4),
        (breakdown.label, ""),
        [(runs.describe(part).title, Patch(color=c)) for part, c in breakdown.colours.items()],
        breakdown.notes,
        size,
    )
    longest = max(rows.sum(axis=1).max() for _, rows in breakdown.panels) or 1
    for axes, (_, rows), absent in zip(panels, breakdown.panels, breakdown.absences, strict=True):
        scale_axis(axes.xaxis, 0, 100 if breakdown.as_shares else longest, log=False)
        name_rows(axes, names)
        totals = rows.sum(axis=1, min_count=1)
        lengths = (100 * rows.div(totals, axis=0) if breakdown.as_shares else rows).fillna(0)
        starts = lengths.cumsum(axis=1) - lengths
        for part, colour in breakdown.colours.items():
            axes.barh(range(len(rows)), lengths[part], 0.76, starts[part], color=colour, gid=part)
        for y, total in enumerate(totals):
            words = absent.get(names[y], "-") if pd.isna(total) else number(total)
            text = axes.text(1 + 0.05 / panel_width(axes), y, words)
            text.set(transform=axes.get_yaxis_transform(), font=font(7), color=INK, va="center")
    return figure


def breakdown_of(
    runs: StudyRuns, apps: pd.DataFrame, most_points: int, most_apps: int, only: str | None = None
) -> Breakdown:
    """All jobs at some sweep points, then each application at the first of them.

    With `only`, that application's jobs at those points.
    """
    points, notes = runs.points(most_points)
    # The summary may have a scheduler's own figure under such a name, but apps.csv does not.
    specials = [part for part in SPECIAL_PARTS if f"mean_{part}" in apps]
    means = partial(_means, runs=runs, specials=specials)
    panels = [Group(title or "all jobs", means(rows)) for title, rows in points]
    first = points[0]
    by_app = list(apps[apps["run"].isin(first.rows["run"])].groupby("app", sort=False))
    if only is not None:
        own, by_app = apps[apps["app"] == only], []
        panels = [
            _app_panel(only, title, means(own[own["run"].isin(rows["run"])]))
            for title, rows in points
        ]
    if len(by_app) > 1:
        for app, rows in by_app[:most_apps]:
            panels.append(_app_panel(str(app), first.title, means(rows)))
    if len(by_app) > most_apps:
        notes.append(f"Shows the first {most_apps} of {len(by_app):,} applications.")
    absences = [_absences(runs, rows) for _, rows in points]
    absences += absences[:1] * (len(panels) - len(points))
    schedulers = runs.schedulers
    if len(points) == 1:
        latencies = panels[0].rows.sum(axis=1, min_count=1)
        schedulers = list(latencies.sort_values(kind="stable").index)
        panels = [Group(title, rows.loc[schedulers]) for title, rows in panels]
    totals = pd.concat([rows.sum(axis=1) for _, rows in panels])
    as_shares = bool(totals.max() > _SHARES_FROM * totals[totals > 0].min())
    label = runs.describe("mean_latency").label(runs.time_unit)
    about = runs.kind.latency_note
    return Breakdown(
        panels,
        absences,
        schedulers,
        as_shares,
        "share of latency (%)" if as_shares else label,
        [about, f"Beside each bar: the {label} over all seeds.", *notes, *runs.left_out],
    )


def _absences(runs: StudyRuns, finished: pd.DataFrame) -> dict[str, str]:
    planned = runs.summary.merge(finished[runs.swept][:1]) if runs.swept else runs.summary
    statuses = dict(zip(planned["scheduler"], planned["status"], strict=True))
    absent = set(runs.schedulers) - set(finished["scheduler"])
    return {name: statuses.get(name, "not run") for name in absent}


def _app_panel(app: str, point: str, means: pd.DataFrame) -> Group:
    return Group(", ".join(filter(None, [app, point])), means)


def _means(rows: pd.DataFrame, runs: StudyRuns, specials: list[str]) -> pd.DataFrame:
    parts = rows.reindex(columns=list(_COLOURS))
    for special, within in SPECIAL_PARTS.items():
        wait, whole = f"mean_{special}", f"mean_{within}"
        if special in specials and runs.summary[wait].any():
            parts[wait] = parts[wait].fillna(parts[whole] * 0)
            parts[whole] = (parts[whole] - parts[wait]).clip(lower=0)
        else:
            del parts[wait]
    return parts.groupby(rows["scheduler"]).mean().reindex(runs.schedulers)
