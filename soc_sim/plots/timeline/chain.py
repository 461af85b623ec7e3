"""Why one job finished when it did: its deciding chain, and the parts of its latency."""

import math
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from soc_sim.plots.style import ALARM, INK, MUTED, number
from soc_sim.plots.timeline.bars import add_bars
from soc_sim.plots.timeline.schedule import Schedule
from soc_sim.results.wording import unit_symbol

_CONNECTORS: dict[str, dict[str, Any]] = {
    "wait for admission": {"color": MUTED, "linewidth": 1.4, "linestyle": (0, (3.5, 1.5))},
    "transfer": {"color": INK, "linewidth": 1.4, "linestyle": "solid"},
    "wait for {noun}": {"color": ALARM, "linewidth": 1.8, "linestyle": (0, (1, 0.8))},
    "hand-over": {"color": INK, "linewidth": 0.5, "linestyle": "solid"},
}

Segment = list[tuple[float, float]]


def latency_summary(schedule: Schedule, job: int) -> str:
    rows = schedule.jobs[schedule.jobs["job"] == job]
    if rows.empty:
        return f"job {job} is not in this run"
    row = rows.iloc[0]
    if row["status"] == "dropped":
        return f"job {job} was dropped"
    resource, moving = schedule.kind.noun, schedule.kind.moving_data
    return (
        f"job {job}: latency {number(row['latency'])} {unit_symbol(schedule.time_unit)}"
        f" = {number(row['admission_wait'])} admission wait"
        f" + {number(row['resource_wait'])} {resource} wait"
        f" + {number(row['transfer'])} {moving} + {number(row['compute'])} compute"
    )


def draw_chain(axes: Axes, schedule: Schedule, chain: pd.DataFrame) -> dict[str, Artist]:
    """Outlines and joins a job's critical tasks, already laid out. Returns legend entries."""
    if chain.empty:
        return {}
    chain = chain.sort_values(["start", "finish", "ready"], kind="stable")
    start, end = axes.get_xlim()
    visible = chain[(chain["finish"] >= start) & (chain["start"] <= end)]
    outline: dict[str, Any] = {"edgecolor": "black", "linewidth": 1.1}
    add_bars(axes, visible, "critical", facecolor="none", zorder=5, clip_on=False, **outline)

    key: dict[str, Artist] = {"deciding chain": Patch(fill=False, **outline)}
    job = schedule.jobs[schedule.jobs["job"] == chain["job"].iloc[0]].iloc[0]
    if schedule.kind.uploads:
        # The upload is part of the bar, so all the time before it is a wait.
        chain = chain.assign(ready=job["admitted"], transfer=0.0)
    for name, segments in _connectors(chain, job).items():
        style, kind = _CONNECTORS[name], name.format(noun=schedule.kind.noun)
        lines = LineCollection(segments, gid=kind, zorder=4, **style)
        axes.add_collection(lines, autolim=False)
        if kind != "hand-over":
            # The halo keeps a line clear where it crosses other bars.
            lines.set_path_effects([withStroke(linewidth=style["linewidth"] + 1, foreground="w")])
            key[kind] = Line2D([], [], **style)
    return key


def _connectors(chain: pd.DataFrame, job: pd.Series) -> dict[str, list[Segment]]:
    """The lines that fill the time between the job's arrival and each task of its chain.

    Waits run along a lane's lower edge, clear of the names of the tasks that hold the PE.
    """
    lines: dict[str, list[Segment]] = {kind: [] for kind in _CONNECTORS}
    time, y, drop = job["admitted"], chain["y"].iloc[0], chain["height"].iloc[0] / 2
    if time > job["arrival"]:
        lines["wait for admission"].append([(job["arrival"], y + drop), (time, y + drop)])
    for task in chain.itertuples():
        ready = max(time, task.ready)
        # Data may wait for its consumer's assignment. Version 1 traces do not say how long.
        sent = ready - getattr(task, "transfer", ready - time)
        if sent > time and not math.isclose(sent, time, rel_tol=1e-14):
            lines["wait for {noun}"].append([(time, y + drop), (sent, y + drop)])
            time = sent
        waits = task.start > ready
        landing = (ready, task.y + drop * waits)
        if (ready, task.y) != (time, y):
            lines["transfer" if ready > time else "hand-over"].append([(time, y), landing])
        if waits:
            lines["wait for {noun}"].append([landing, (task.start, task.y + drop)])
        time, y = task.finish, task.y
    return {name: segments for name, segments in lines.items() if segments}
