"""A chain's worst instance in a timeline: its jobs' colours, and a lane for each of its steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from soc_sim.plots.style import (
    ALARM,
    INK,
    MUTED,
    colours,
    font,
    number,
    shade,
    shortened,
)
from soc_sim.plots.timeline.bars import LEAD_IN, add_bars, fill_bars
from soc_sim.plots.timeline.jobs import Entry, swatch
from soc_sim.plots.timeline.lanes import Band, Panel
from soc_sim.plots.timeline.schedule import Schedule
from soc_sim.plots.timeline.walk import AGE, REACTION, Walk, carries, of_step

# Paler than behind a single job, since several colours must stand out.
FAINT = ("#d4d4d4", "#e0e0e0", "#c8c8c8")
SPAN_LANE = {AGE: "age", REACTION: "reaction"}
# Inches.
_PITCH = 0.32
_LEAST_PITCH = 0.12
_WITH_JOBS_FROM = 0.28
_ALL_STEPS = 6
# Of a lane's height.
_BAR = 0.38
_NOTE_SIZE = 6
_DOT: dict[str, Any] = {"linestyle": "", "markersize": 4, "markeredgewidth": 0.8, "color": INK}
_MARKS: dict[str, dict[str, Any]] = {
    "read": _DOT | {"marker": "o", "markerfacecolor": "white"},
    "write": _DOT | {"marker": "o"},
    "read misses a change": _DOT | {"marker": "x", "markeredgewidth": 1.4, "color": ALARM},
}
_LINES: dict[str, dict[str, Any]] = {
    "value passes on": {"color": INK, "linewidth": 0.9},
    "change is unread": {"color": ALARM, "linewidth": 0.9, "linestyle": (0, (3, 1.5))},
}


@dataclass(frozen=True)
class WalkColouring:
    """A colour for each application of the walk. It stands in for a `Colouring`."""

    walk: Walk
    of_app: dict[str, str]
    single_tasks: list[str]
    """The applications whose own name says more than their one task's."""

    @classmethod
    def of(cls, schedule: Schedule, walk: Walk) -> "WalkColouring":
        tasks = schedule.tasks[schedule.tasks["job"].isin(walk.jobs)]
        counts = tasks.groupby("app")["task"].nunique()
        return cls(walk, colours(walk.steps["app"]), list(counts.index[counts == 1]))

    def paint(self, rows: pd.DataFrame, are_tasks: bool = False) -> pd.DataFrame:
        faded = ~rows["job"].isin(self.walk.jobs)
        grey = (rows["job"] % len(FAINT)).map(dict(enumerate(FAINT))).astype(object)
        colour = grey.where(faded, rows["app"].map(self.of_app))
        if not are_tasks:
            return rows.assign(colour=colour, faded=faded)
        pale = {app: shade(own, LEAD_IN) for app, own in self.of_app.items()}
        colour = colour.where(faded | self.walk.carriers(rows), rows["app"].map(pale))
        label = rows["app"].where(faded | rows["app"].isin(self.single_tasks), rows["task"])
        return rows.assign(
            colour=colour, faded=faded, label=label, ink=np.where(faded, "#555555", "")
        )

    def legend(self, shown: pd.DataFrame) -> dict[str, Entry]:
        """The steps' lanes name the colours."""
        own = list(self.of_app.values())[:4]
        entries: dict[str, Entry] = {"carries the value": tuple(map(swatch, own))}
        if self.walk.missed or any(self.walk.steps["task"]):
            pale = (swatch(shade(colour, LEAD_IN)) for colour in own)
            entries["does not (pale)"] = tuple(pale)
        return entries | {"other jobs": tuple(map(swatch, FAINT))}


def with_steps(panel: Panel, walk: Walk) -> Panel:
    """Below its own lanes come one for each step, and one for the figure."""
    names = [*walk.steps["step"], SPAN_LANE[walk.figure.figure]]
    pitch = max(_LEAST_PITCH, min(_PITCH, _ALL_STEPS / len(names)))
    return panel.with_lanes(walk.figure.chain, names, pitch)


def summary(walk: Walk, unit: str) -> str:
    return f"{shortened(walk.figure.title, 80)} {number(walk.length)} {unit}"


def draw_steps(
    axes: Axes, panel: Panel, bars: pd.DataFrame, walk: Walk, unit: str
) -> dict[str, Artist]:
    """The value enters a step at its top left, and leaves at its bottom right.

    `bars` are the painted ones in the window. Returns legend entries.
    """
    *lanes, last = panel.lanes.lanes[-len(walk.steps) - 1 :]
    height = _BAR * (last.bottom - last.top)
    steps = walk.steps.assign(y=[lane.middle for lane in lanes], height=height)
    axes.axhline(lanes[0].top, color=MUTED, linewidth=0.6, zorder=1)
    for step in steps.itertuples():
        own = bars[of_step(bars, step)].assign(y=step.y, height=height, preemptions=0)
        is_ours = carries(own, step)
        if walk.missed and step.y == lanes[0].middle:
            is_ours |= own["job"] == walk.missed.job
        fill_bars(axes, own[~is_ours].assign(colour=FAINT[0]), "other jobs of a step")
        fill_bars(axes, own[is_ours], "steps")
    start, end = axes.get_xlim()
    frames = steps.assign(start=steps["read"], finish=steps["write"])
    frames = frames[(frames["finish"] >= start) & (frames["start"] <= end)]
    add_bars(axes, frames, "read to write", facecolor="none", edgecolor=INK, linewidth=0.6)
    if last.bottom - last.top >= _WITH_JOBS_FROM:
        _write_jobs(axes, steps)
    _draw_span(axes, walk, (lanes[0].middle, lanes[-1].middle), last, unit)

    reads = np.column_stack([steps["read"], steps["y"] - height / 2])
    writes = np.column_stack([steps["write"], steps["y"] + height / 2])
    missed = np.array([(walk.missed.read, reads[0, 1])] if walk.missed else []).reshape(-1, 2)
    hops = [list(zip(writes, reads[1:], strict=False)), list(zip(missed, reads, strict=False))]
    key: dict[str, Artist] = {}
    for (name, look), points in zip(_MARKS.items(), (reads, writes, missed), strict=True):
        if len(points):
            axes.add_artist(Line2D(*points.T, gid=name, zorder=7, **look))
            key[name] = Line2D([], [], **look)
    for (name, look), segments in zip(_LINES.items(), hops, strict=True):
        if segments:
            axes.add_collection(LineCollection(segments, gid=name, zorder=5, **look), autolim=False)
            key[name] = Line2D([], [], **look)
    return key


def _write_jobs(axes: Axes, steps: pd.DataFrame) -> None:
    """Each step's job, above its frame, where it hides no other job."""
    for step in steps[steps["read"].between(*axes.get_xlim())].itertuples():
        corner = step.read, step.y - step.height / 2
        label = axes.annotate(f"job {step.job}", corner, (4, 1.8), "data", "offset points")
        label.set(font=font(_NOTE_SIZE), color=MUTED, gid="step's job")


def _draw_span(axes: Axes, walk: Walk, tops: tuple[float, float], lane: Band, unit: str) -> None:
    """The figure, as a measured length between the first read and the last write."""
    start, end = axes.get_xlim()
    guides = [[(time, top), (time, lane.bottom)] for time, top in zip(walk.span, tops, strict=True)]
    dotted = LineCollection(guides, colors=INK, linewidths=0.6, linestyles=":", zorder=2.5)
    axes.add_collection(dotted, autolim=False)
    ends: Sequence[float] = np.clip(walk.span, start, end).tolist()
    if ends[0] < ends[1]:
        heads = ("<-" if ends[0] == walk.span[0] else "-") + (
            ">" if ends[1] == walk.span[1] else ""
        )
        arrow = {"arrowstyle": heads, "color": INK, "linewidth": 0.9, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", (ends[1], lane.middle), (ends[0], lane.middle), arrowprops=arrow)
        text = axes.text(sum(ends) / 2, lane.middle, f"{number(walk.length)} {unit}", gid="span")
        text.set(font=font(8), color=INK, ha="center", va="center_baseline", zorder=6)
        text.set_bbox({"facecolor": "white", "linewidth": 0, "pad": 2})
