"""A timeline's jobs: their colours, and the marks for arrivals and deadlines above the lanes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from soc_sim.plots.style import (
    ALARM,
    INK,
    MUTED,
    PALETTE,
    colours,
    font,
    ink_on,
    literal,
    shade,
    text_width,
)
from soc_sim.plots.timeline.bars import RASTERISE_ABOVE, inches_per_time
from soc_sim.plots.timeline.schedule import Schedule, missed

MARK_ROW = 0.14
# Several, so that neighbouring jobs can be told apart.
GREYS = ("#a3a3a3", "#bcbcbc", "#8f8f8f")
_OFF_CHAIN = 0.45
# A job's own colour may be too pale to stand out from the grey ones.
_FOCUS = PALETTE[0]
_ID_SIZE = 6
_MOST_APPS = 36
_MARKS: dict[str, dict[str, Any]] = {
    "arrival": {"marker": "v", "facecolor": MUTED, "edgecolor": INK, "linewidth": 0.3},
    "dropped job": {"marker": "X", "facecolor": INK, "edgecolor": "white", "linewidth": 0.3},
    "deadline met": {"marker": "d", "facecolor": "white", "edgecolor": INK, "linewidth": 0.7},
    "deadline missed": {"marker": "D", "facecolor": ALARM, "edgecolor": ALARM, "linewidth": 0},
    "later deadline": {"marker": ">", "facecolor": "white", "edgecolor": INK, "linewidth": 0.7},
}

Entry = Artist | tuple[Artist, ...]


@dataclass(frozen=True)
class Colouring:
    """One colour for each job, in every panel and whatever the window."""

    of_job: Mapping[tuple[int, str], str]
    of_app: Mapping[str, str] | None
    """None when colours stand for jobs."""
    focus: int | None
    pale_off_chain: bool = False

    @classmethod
    def of(cls, schedules: Sequence[Schedule], colour_by: str, focus: int | None) -> "Colouring":
        jobs = pd.concat([schedule.jobs[["job", "app"]] for schedule in schedules])
        jobs = jobs.drop_duplicates().sort_values("job", kind="stable")
        keys = list(zip(jobs["job"], jobs["app"], strict=True))
        of_app = colours(sorted(jobs["app"].unique(), key=str))
        # Where tasks upload, a paler shade already has a meaning.
        pale = not any(schedule.kind.uploads for schedule in schedules)
        if colour_by == "job" or (colour_by == "auto" and len(of_app) == 1):
            return cls({key: PALETTE[key[0] % len(PALETTE)] for key in keys}, None, focus, pale)
        shades = {colour: _three_shades(colour) for colour in PALETTE}
        turns = jobs.groupby("app").cumcount() % 3
        of_job = {key: shades[of_app[key[1]]][turn] for key, turn in zip(keys, turns, strict=True)}
        return cls(of_job, of_app, focus, pale)

    def paint(self, rows: pd.DataFrame, are_tasks: bool = False) -> pd.DataFrame:
        """The rows with their `colour`, and whether it is `faded`. Tasks also get a `label`."""
        if are_tasks:
            is_named = self.focus is None or rows["job"] == self.focus
            rows = rows.assign(label=np.where(is_named, rows["task"], rows["job"].astype(str)))
        keys = zip(rows["job"].tolist(), rows["app"].tolist(), strict=True)
        colour = pd.Series([self.of_job[key] for key in keys], rows.index, dtype=object)
        if self.focus is None:
            return rows.assign(colour=colour, faded=False)
        faded = rows["job"] != self.focus
        grey = (rows["job"] % len(GREYS)).map(dict(enumerate(GREYS))).astype(object)
        colour = grey.where(faded, _FOCUS)
        if are_tasks and self.pale_off_chain:
            colour = colour.where(faded | rows["critical"], shade(_FOCUS, _OFF_CHAIN))
        return rows.assign(colour=colour, faded=faded)

    def legend(self, shown: pd.DataFrame) -> dict[str, Entry]:
        """Entries for the painted jobs that are in the window."""
        if self.focus is not None:
            entries: dict[str, Entry] = {
                f"job {job.job} ({literal(job.app)})": (
                    swatch(job.colour),
                    swatch(shade(job.colour, _OFF_CHAIN)),
                )
                for job in shown[~shown["faded"]].itertuples()
            }
            if others := list(shown["colour"][shown["faded"]].unique()[:3]):
                entries["other jobs"] = tuple(map(swatch, others))
            return entries
        if self.of_app is not None:
            return self._app_legend(self.of_app, shown)
        by_id = shown.drop_duplicates("job").sort_values("job")
        if len(by_id) > 2 * len(PALETTE):
            label = f"jobs (colours repeat every {len(PALETTE)})"
            return {label: tuple(map(swatch, PALETTE[:4]))}
        return {f"job {job.job}": swatch(job.colour) for job in by_id.itertuples()}

    @staticmethod
    def _app_legend(of_app: Mapping[str, str], shown: pd.DataFrame) -> dict[str, Entry]:
        shades = shown.groupby("app")["colour"].unique()
        apps = [app for app in of_app if app in shades.index]
        entries: dict[str, Entry] = {}
        for app in apps[:_MOST_APPS]:
            label = literal(app)
            # Two long names can be cut to the same label.
            while label in entries:
                label += "\u200b"
            entries[label] = tuple(map(swatch, shades[app]))
        if len(apps) > _MOST_APPS:
            entries[f"and {len(apps) - _MOST_APPS} more"] = swatch("none")
        return entries


def _three_shades(colour: str) -> list[str]:
    """A darker shade of a dark colour would look no different, so that gets two lighter ones."""
    amounts = (0, 0.48, 0.25) if ink_on(colour) == "white" else (0, 0.34, -0.22)
    return [shade(colour, amount) for amount in amounts]


def swatch(colour: str) -> Patch:
    return Patch(facecolor=colour, linewidth=0)


def mark_rows(schedule: Schedule) -> int:
    """Arrivals have a row, and deadlines another if there are any."""
    return 2 if schedule.jobs["deadline"].notna().any() else 1


def draw_marks(axes: Axes, jobs: pd.DataFrame, pin_later: bool) -> dict[str, Artist]:
    """Marks painted jobs. `pin_later` also shows deadlines beyond the window, at its edge."""
    start, end = axes.get_xlim()
    arrivals = jobs.assign(x=jobs["arrival"], y=-MARK_ROW / 2)[jobs["arrival"].between(start, end)]
    deadlines = jobs.assign(x=jobs["deadline"].clip(upper=end), y=-1.5 * MARK_ROW)
    due = deadlines[jobs["deadline"].between(start, end)]
    met = ~missed(due)
    dropped = arrivals["status"] == "dropped"
    marks = {
        "arrival": arrivals[~dropped],
        "dropped job": arrivals[dropped],
        "deadline met": due[met],
        "deadline missed": due[~met],
        "later deadline": deadlines[(jobs["deadline"] > end) & ~jobs["faded"] & pin_later],
    }
    _write_ids(axes, arrivals)
    _write_ids(axes, due)
    return {kind: _draw_mark(axes, kind, rows) for kind, rows in marks.items() if len(rows)}


def _draw_mark(axes: Axes, kind: str, jobs: pd.DataFrame) -> Artist:
    style = _MARKS[kind]
    marks = axes.scatter(jobs["x"], jobs["y"], s=16 if kind == "deadline missed" else 28, **style)
    marks.set(gid=kind, clip_on=False, zorder=4, rasterized=len(jobs) > RASTERISE_ABOVE)
    if kind == "arrival":
        marks.set_facecolor(list(jobs["colour"]))
    elif jobs["faded"].any():
        marks.set_alpha(np.where(jobs["faded"], 0.3, 1.0).tolist())
    return Line2D(
        [],
        [],
        linestyle="",
        marker=style["marker"],
        markersize=4.5 if kind == "deadline missed" else 5.5,
        markerfacecolor=style["facecolor"],
        markeredgecolor=style["edgecolor"],
        markeredgewidth=style["linewidth"],
    )


def _write_ids(axes: Axes, marks: pd.DataFrame) -> None:
    """Each mark's job, where there is room for it before the next mark."""
    marks = marks.sort_values("x", kind="stable")
    gaps = np.diff(marks["x"].to_numpy(float), append=np.inf) * inches_per_time(axes)
    for mark, gap in zip(marks[gaps > 0.1].itertuples(), gaps[gaps > 0.1], strict=True):
        if gap > text_width(str(mark.job), _ID_SIZE) + 0.11:
            label = axes.annotate(str(mark.job), (mark.x, mark.y), (4, 0), "data", "offset points")
            label.set(font=font(_ID_SIZE), color=MUTED, va="center_baseline", gid="job id")
