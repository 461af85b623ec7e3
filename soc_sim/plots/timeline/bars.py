"""A timeline's tasks, their pieces and transfers as bars, and a job's deciding chain."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from soc_sim.plots.style import (
    ALARM,
    INK,
    MUTED,
    POINTS_PER_INCH,
    RULE,
    STOPPED,
    font,
    ink_on,
    literal,
    number,
    shade,
    text_width,
)
from soc_sim.plots.timeline.pieces import is_cut_short, resumes
from soc_sim.plots.timeline.schedule import Schedule
from soc_sim.results.causes import latency_parts_of
from soc_sim.results.wording import unit_symbol

RASTERISE_ABOVE = 5_000
# How much paler a bar is during an upload, or while a link's latency passes.
LEAD_IN = 0.58
_HATCH = "/////"
_DOTS = "......"
# How much paler a set-up is than its task, and how opaque the black over a wait for memory is.
SETUP_TINT = 0.85
STALL_SHADE = 0.42
STALL = "memory wait (dark share)"
_MOST_NAMES = 1_000
_SMALLEST_NAME = 5.5
_NAME_PADDING = 0.035
# Below this many inches, a white edge would hide the bar that it is meant to set apart.
_EDGED_FROM = 0.025
_EDGED_HEIGHT = 0.05
# Where a piece is cut short or resumes, it tapers over so many inches to this share of its height.
_TAPER = 0.04
NECK = 0.4
# A row of narrower pieces, all tapered, would shimmer.
_TAPERED_FROM = 0.05

_CONNECTORS: dict[str, dict[str, Any]] = {
    "wait for admission": {"color": MUTED, "linewidth": 1.4, "linestyle": (0, (3.5, 1.5))},
    "transfer": {"color": INK, "linewidth": 1.4, "linestyle": "solid"},
    "wait for {noun}": {"color": ALARM, "linewidth": 1.8, "linestyle": (0, (1, 0.8))},
    "pre-empted": {"color": STOPPED, "linewidth": 1.8, "linestyle": (0, (2.2, 0.8))},
    "hand-over": {"color": INK, "linewidth": 0.5, "linestyle": "solid"},
}

Segment = list[tuple[float, float]]


def draw_bars(axes: Axes, bars: pd.DataFrame, uploads: bool) -> dict[str, Artist]:
    """Draws painted tasks that have a `y` and a `height`. Returns legend entries."""
    key: dict[str, Artist] = {}
    instant, raster = bars["finish"] == bars["start"], len(bars) > RASTERISE_ABOVE
    if bars["preemptions"].any():
        key |= _draw_switches(axes, bars, raster)
        bars = _after_switches(bars)
    key |= _draw_setups(axes, bars[bars["setup"] > 0], raster)
    bars = _after_setups(bars)
    # A piece may be over before it computes, and a window may end in a set-up.
    in_view = instant | (_widths(axes, bars) > 0) | (bars["setup"] == 0)
    bars, instant = bars[in_view], instant[in_view]
    originals, copies = bars[~instant & ~bars["duplicate"]], bars[~instant & bars["duplicate"]]
    if uploads:
        # The chain may share its sub-lane with another task, and must lie on top of it.
        for _, alike in originals.groupby("on_chain"):
            fill_bars(axes, _lead_in(alike, "ready"), "uploads", raster)
            fill_bars(axes, alike.assign(start=alike["ready"]), "tasks", raster)
        key["upload (pale)"] = Patch(facecolor=shade(MUTED, LEAD_IN))
        key["computing (dark)"] = Patch(facecolor=MUTED)
    else:
        fill_bars(axes, originals, "tasks", raster)
    # Older matplotlib gives a collection one hatch colour, which is that of its edges.
    for (colour, faded), alike in copies.groupby(["colour", "faded"]):
        ink = shade(colour, -0.3 if faded else 0.6 if ink_on(colour) == "white" else -0.45)
        hatched = {"facecolor": colour, "edgecolor": ink, "linewidth": 0, "hatch": _HATCH}
        add_bars(axes, alike, "duplicates", rasterized=raster, **hatched)
        key["duplicate"] = Patch(facecolor="white", edgecolor=MUTED, hatch=_HATCH, linewidth=0.5)
    key |= _draw_memory_waits(axes, bars[~instant & (bars["memory_wait"] > 0)], raster)
    if instant.any():
        _draw_ticks(axes, bars[instant], raster)
        key["zero-time task"] = Line2D([], [], linestyle="", marker="|", markersize=8, color=INK)
    if uploads:
        bars = _longer_phase(axes, bars)
    _write_names(axes, bars[~instant & ~bars["faded"]], "task name")
    _write_names(axes, bars[~instant & bars["faded"]], "job number")
    return key


def _draw_switches(axes: Axes, bars: pd.DataFrame, raster: bool) -> dict[str, Artist]:
    """Each is a dark neck that leads into its piece. Returns legend entries for both."""
    taper: Any = [(-2, 1), (1.2, 1), (2, NECK), (2, -NECK), (1.2, -1), (-2, -1), (-2, 1)]
    mirrored: Any = [(-x, y) for x, y in taper]
    look: dict[str, Any] = {"linestyle": "", "markersize": 15, "markeredgewidth": 0}
    key: dict[str, Artist] = {
        "cut short": Line2D([], [], marker=taper, color=MUTED, **look),
        "resumes": Line2D([], [], marker=mirrored, color=MUTED, **look),
    }
    if len(switching := bars[bars["switch"] > 0]):
        necks = switching[["start", "y"]].assign(
            finish=switching["start"] + switching["switch"], height=NECK * switching["height"]
        )
        solid = {"facecolor": np.where(switching["faded"], MUTED, "black"), "linewidth": 0}
        add_bars(axes, necks, "switches", rasterized=raster, snap=False, **solid)
        key["switch time"] = Line2D([], [], color="black", linewidth=3, solid_capstyle="butt")
    return key


def _after_switches(bars: pd.DataFrame) -> pd.DataFrame:
    return bars.assign(start=np.minimum(bars["start"] + bars["switch"], bars["finish"]))


def _draw_setups(axes: Axes, bars: pd.DataFrame, raster: bool) -> dict[str, Artist]:
    """Each is pale and dotted, in its task's colour."""
    if bars.empty:
        return {}
    # Its end is square, as the piece goes on.
    setups = bars.assign(finish=bars["start"] + bars["setup"], preemptions=bars["piece"])
    # Dots would only blur a bar that is too small to hold a few.
    roomy = (_widths(axes, setups) >= _EDGED_FROM) & (setups["height"] >= _EDGED_HEIGHT)
    for (colour, dotted), alike in setups.groupby([setups["colour"], roomy]):
        look = {"facecolor": shade(colour, SETUP_TINT if dotted else LEAD_IN), "edgecolor": colour}
        hatch = _DOTS if dotted else None
        add_bars(axes, alike, "set-ups", rasterized=raster, snap=False, lw=0, hatch=hatch, **look)
    pale = shade(MUTED, SETUP_TINT)
    return {"set-up": Patch(facecolor=pale, edgecolor=MUTED, hatch=_DOTS, linewidth=0)}


def _after_setups(bars: pd.DataFrame) -> pd.DataFrame:
    """What follows a set-up begins square, like a first piece."""
    earlier = bars["piece"].where(bars["setup"] > 0, 0)
    return bars.assign(
        start=np.minimum(bars["start"] + bars["setup"], bars["finish"]),
        piece=bars["piece"] - earlier,
        preemptions=bars["preemptions"] - earlier,
    )


def _draw_memory_waits(axes: Axes, bars: pd.DataFrame, raster: bool) -> dict[str, Artist]:
    """The wait has no place in time, so it darkens its share of the bar from end to end."""
    if bars.empty:
        return {}
    height = bars["height"] * _stalled_share(bars)
    floors = bars["y"] + bars["height"] / 2
    bands = PolyCollection(_below(axes, bars, floors - height), gid="memory waits", zorder=2.2)
    bands.set(facecolor=(0, 0, 0, STALL_SHADE), linewidth=0, snap=False, rasterized=raster)
    axes.add_collection(bands, autolim=False)
    look: dict[str, Any] = {"fillstyle": "bottom", "markerfacecoloralt": RULE, "markeredgewidth": 0}
    dark = shade(RULE, -STALL_SHADE)
    return {STALL: Line2D([], [], linestyle="", marker="s", markersize=9, color=dark, **look)}


def _stalled_share(bars: pd.DataFrame) -> pd.Series:
    """Of bars that are through their switch and set-up."""
    return (bars["memory_wait"] / (bars["finish"] - bars["start"])).clip(upper=1)


def _below(axes: Axes, bars: pd.DataFrame, tops: pd.Series) -> Any:
    """The outline of each bar from that height down."""
    corners = _outlines(axes, bars)
    corners[..., 1] = np.maximum(corners[..., 1], tops.to_numpy()[:, None])
    return corners


def draw_transfers(axes: Axes, transfers: pd.DataFrame) -> dict[str, Artist]:
    """Like `draw_bars`, for the rows of transfers.csv."""
    key: dict[str, Artist] = {}
    cancelled = transfers["cancelled"].astype(bool)
    done, raster = transfers[~cancelled], len(transfers) > RASTERISE_ABOVE
    if len(delayed := done[done["flow_start"] > done["start"]]):
        fill_bars(axes, _lead_in(delayed, "flow_start"), "link latency", raster)
        key["link latency (pale)"] = Patch(facecolor=shade(MUTED, LEAD_IN))
    fill_bars(axes, done.assign(start=done["flow_start"]), "transfers", raster)
    if cancelled.any():
        hollow = transfers[cancelled].assign(height=lambda rows: 0.8 * rows["height"])
        outline = {"facecolor": "white", "edgecolor": _rgba(hollow["colour"]), "linewidth": 0.5}
        add_bars(axes, hollow, "cancelled transfers", rasterized=raster, **outline)
        key["cancelled transfer"] = Patch(facecolor="white", edgecolor=MUTED, linewidth=0.6)
    return key


def draw_chain(axes: Axes, schedule: Schedule, chain: pd.DataFrame) -> dict[str, Artist]:
    """Outlines and joins a job's critical tasks, already laid out. Returns legend entries."""
    if chain.empty:
        return {}
    chain = chain.sort_values(["start", "finish", "ready"], kind="stable")
    start, end = axes.get_xlim()
    visible = _after_switches(chain[(chain["finish"] >= start) & (chain["start"] <= end)])
    visible = visible[(visible["start"] < visible["finish"]) | (visible["switch"] == 0)]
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
        if task.piece:
            # Along the PE that it lost, and so under the task that took its place.
            lines["pre-empted"].append([(time, y + drop), (task.start, y + drop)])
            if task.y != y:
                lines["hand-over"].append([(task.start, y + drop), (task.start, task.y)])
            time, y = task.finish, task.y
            continue
        ready = max(time, task.ready)
        # Data may wait for its consumer's assignment. Version 1 traces do not say how long.
        sent = ready - getattr(task, "transfer", ready - time)
        if sent > time and not math.isclose(sent, time, rel_tol=1e-14):
            lines["wait for {noun}"].append([(time, y + drop), (sent, y + drop)])
            time = sent
        waits = task.start > ready
        landing = (ready, task.y + drop if waits else task.y)
        if (ready, task.y) != (time, y):
            lines["transfer" if ready > time else "hand-over"].append([(time, y), landing])
        if waits:
            lines["wait for {noun}"].append([landing, (task.start, task.y + drop)])
        time, y = task.finish, task.y
    return {name: segments for name, segments in lines.items() if segments}


def add_bars(axes: Axes, bars: pd.DataFrame, gid: str, **style: Any) -> None:
    corners: Any = _outlines(axes, bars)
    style.setdefault("zorder", 2)
    axes.add_collection(PolyCollection(corners, gid=gid, **style), autolim=False)


def _outlines(axes: Axes, bars: pd.DataFrame) -> NDArray[np.float64]:
    is_in_pieces = "preemptions" in bars and bars["preemptions"].any()
    return (_tapered if is_in_pieces else _rectangles)(axes, bars)


def _rectangles(axes: Axes, bars: pd.DataFrame) -> NDArray[np.float64]:
    """The four corners of each bar, cut to the window."""
    left, right = _visible_ends(axes, bars)
    top, bottom = bars["y"] - bars["height"] / 2, bars["y"] + bars["height"] / 2
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    return np.array(corners, dtype=float).transpose(2, 0, 1)


def _tapered(axes: Axes, bars: pd.DataFrame) -> NDArray[np.float64]:
    """Eight corners for each. An end that only the window makes stays square."""
    left, right = _visible_ends(axes, bars)
    taper = np.minimum(_TAPER / inches_per_time(axes), (right - left) / 4)
    taper[_widths(axes, bars) < _TAPERED_FROM] = 0
    after = left + taper * (resumes(bars) & (left == bars["start"]))
    before = right - taper * (is_cut_short(bars) & (right == bars["finish"]))
    half, neck = bars["height"] / 2, NECK * bars["height"] / 2
    side = [(left, neck), (after, half), (before, half), (right, neck)]
    corners = [(x, bars["y"] - up) for x, up in side] + [
        (x, bars["y"] + up) for x, up in side[::-1]
    ]
    return np.array(corners, dtype=float).transpose(2, 0, 1)


def inches_per_time(axes: Axes) -> float:
    start, end = axes.get_xlim()
    return float(axes.bbox.width / axes.figure.dpi / (end - start))


def fill_bars(axes: Axes, bars: pd.DataFrame, gid: str, raster: bool = False) -> None:
    if bars.empty:
        return
    raster |= len(bars) > RASTERISE_ABOVE
    edged = (_widths(axes, bars) >= _EDGED_FROM) & (bars["height"].to_numpy() >= _EDGED_HEIGHT)
    width = np.where(edged, 0.4, 0) if edged.any() else 0
    solid = {"facecolor": _rgba(bars["colour"]), "edgecolor": "white", "linewidth": width}
    # Snapping to pixels would drop the bars that are narrower than one.
    add_bars(axes, bars, gid, rasterized=raster, snap=False, **solid)


def _lead_in(bars: pd.DataFrame, until: str) -> pd.DataFrame:
    # Grey is pale already.
    tints = list(zip(bars["colour"], np.where(bars["faded"], 0.35, LEAD_IN), strict=True))
    pale = {tint: shade(*tint) for tint in set(tints)}
    return bars.assign(finish=bars[until], colour=[pale[tint] for tint in tints])


def _longer_phase(axes: Axes, tasks: pd.DataFrame) -> pd.DataFrame:
    """A name that lay across both phases could not stand out against both."""
    uploads, computing = _lead_in(tasks, "ready"), tasks.assign(start=tasks["ready"])
    longer = _widths(axes, uploads) > _widths(axes, computing)
    return pd.concat([uploads[longer], computing[~longer]]).reindex(tasks.index)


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


def _draw_ticks(axes: Axes, instants: pd.DataFrame, raster: bool) -> None:
    # Taller than a bar and darker, to show against a neighbour of the same job.
    segments = list(_rectangles(axes, instants.assign(height=instants["height"] * 1.18))[:, 1:3])
    ticks = LineCollection(segments, colors=_rgba(instants["colour"]) * (0.7, 0.7, 0.7, 1))
    ticks.set(gid="zero-time tasks", linewidth=0.9, zorder=3, clip_on=False, rasterized=raster)
    axes.add_collection(ticks, autolim=False)


def _write_names(axes: Axes, bars: pd.DataFrame, gid: str) -> None:
    size = min(8, 0.72 * bars["height"].min() * POINTS_PER_INCH) if len(bars) else 0
    if size < _SMALLEST_NAME:
        return
    bars = bars.assign(
        room=_widths(axes, bars) - _NAME_PADDING, is_dark=_stalled_share(bars) > 0.45
    )
    bars = bars[bars["room"] > 0].sort_values("room", ascending=False, kind="stable")
    labels = {name: literal(name) for name in bars["label"].unique()}
    needed = {name: text_width(label, _SMALLEST_NAME) for name, label in labels.items()}
    bars = bars[bars["label"].map(needed).astype(float) <= bars["room"]].head(_MOST_NAMES)
    for bar, x in zip(bars.itertuples(), _visible_ends(axes, bars).mean(axis=0), strict=True):
        fitting = size if text_width(labels[bar.label], size) <= bar.room else _SMALLEST_NAME
        behind = shade(bar.colour, -STALL_SHADE) if bar.is_dark else bar.colour
        ink = getattr(bar, "ink", "") or ink_on(behind)
        name = axes.text(x, bar.y, labels[bar.label], font=font(fitting), color=ink)
        name.set(gid=gid, ha="center", va="center_baseline", zorder=6)
        if bar.duplicate:
            name.set_bbox({"facecolor": bar.colour, "linewidth": 0, "pad": 0.5})


def latency_summary(schedule: Schedule, job: int) -> str:
    rows = schedule.jobs[schedule.jobs["job"] == job]
    if rows.empty:
        return f"job {job} is not in this run"
    row = rows.iloc[0]
    if row["status"] == "dropped":
        return f"job {job} was dropped"
    words = {
        "admission_wait": "admission wait",
        "resource_wait": f"{schedule.kind.noun} wait",
        "power_wait": "power wait",
        "preempted": "pre-empted",
        "setup": "set-up",
        "transfer": schedule.kind.moving_data,
        "memory_wait": "memory wait",
        "compute": "compute",
    }
    parts = latency_parts_of(rows).iloc[0]
    told = " + ".join(f"{number(parts[part])} {words[part]}" for part in words if part in parts)
    return f"job {job}: latency {number(row['latency'])} {unit_symbol(schedule.time_unit)} = {told}"
