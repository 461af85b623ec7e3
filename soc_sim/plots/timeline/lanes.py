"""Where a timeline's lanes, labels and bars lie. Lengths are inches from the first lane down."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from heapq import heappop, heappush
from itertools import groupby

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.transforms import offset_copy
from numpy.typing import NDArray

from soc_sim.plots.style import INK, MUTED, RULE, fitted, font, text_width
from soc_sim.plots.timeline.links import shown_links
from soc_sim.plots.timeline.schedule import Schedule, Window, in_window

_LABEL_SIZE = 7
_LABEL_HEIGHT = 0.115
_LABEL_ROOM = 1.2
_LABEL_GAP = 0.07

_BAR = 0.84
_LANE = 0.15
_PADDING = 0.05
_THINNEST = 0.02
# Thinner than this, the outline of a task on the chain would cover it.
_OUTLINED = 0.06
_THICKEST_TASK = 0.2
_THICKEST_TRANSFER = 0.07
_LINKS_HEIGHT = 1.0


@dataclass(frozen=True)
class Band:
    name: str
    top: float
    bottom: float

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


@dataclass(frozen=True)
class Lanes:
    lanes: Sequence[Band]
    groups: Sequence[Band]
    stripes: Sequence[Band]
    """Every other one is shaded."""

    @property
    def height(self) -> float:
        return self.lanes[-1].bottom

    def stretched(self, factor: float) -> Lanes:
        def scaled(bands: Sequence[Band]) -> list[Band]:
            return [Band(band.name, factor * band.top, factor * band.bottom) for band in bands]

        return Lanes(scaled(self.lanes), scaled(self.groups), scaled(self.stripes))

    @property
    def thinnest(self) -> float:
        return min(lane.bottom - lane.top for lane in self.lanes)

    def lane_labels(self) -> dict[float, str]:
        """By position; every lane's, or an even sample of those that are thinner than text."""
        step = 2 ** max(0, math.ceil(math.log2(_LABEL_HEIGHT / self.thinnest)))
        return _apart(
            [
                lane
                for index, lane in enumerate(self.lanes)
                if index % step == 0 or lane.bottom - lane.top >= _LABEL_HEIGHT
            ]
        )

    def group_labels(self) -> dict[float, str]:
        """By position; none if they would only repeat the lanes' names."""
        names = {lane.name for lane in self.lanes}
        return {} if all(group.name in names for group in self.groups) else _apart(self.groups)

    def margin(self) -> float:
        """The room that the labels need to the left of the axes."""
        return _column_width(self.lane_labels()) + _column_width(self.group_labels())


def _apart(bands: Sequence[Band]) -> dict[float, str]:
    """Their labels, without those that would overlap."""
    labels, free_from = {}, 0.0
    for band in bands:
        if band.middle >= free_from:
            labels[band.middle] = fitted(band.name, _LABEL_SIZE, _LABEL_ROOM)
            free_from = band.middle + _LABEL_HEIGHT
    return labels


def _column_width(labels: Mapping[float, str]) -> float:
    widths = (text_width(label, _LABEL_SIZE) + 2 * _LABEL_GAP for label in labels.values())
    return max(widths, default=0)


@dataclass(frozen=True)
class Panel:
    """Its tasks and transfers have a `y` and a `height`."""

    lanes: Lanes
    tasks: pd.DataFrame
    """Those in the window, and those of the chosen job's chain."""
    transfers: pd.DataFrame | None
    notes: list[str]

    def stretched(self, factor: float) -> Panel:
        def scaled(bars: pd.DataFrame) -> pd.DataFrame:
            return bars.assign(y=factor * bars["y"], height=factor * bars["height"])

        transfers = None if self.transfers is None else scaled(self.transfers)
        return Panel(self.lanes.stretched(factor), scaled(self.tasks), transfers, self.notes)

    def with_lanes(self, group: str, names: Sequence[str], pitch: float) -> Panel:
        """Empty ones, below the others."""
        lanes, top = self.lanes, self.lanes.height
        more = [Band(name, top + n * pitch, top + (n + 1) * pitch) for n, name in enumerate(names)]
        groups = [*lanes.groups, Band(group, top, more[-1].bottom)]
        return replace(self, lanes=Lanes([*lanes.lanes, *more], groups, lanes.stripes))


def lay_out(
    schedules: Sequence[Schedule], windows: Sequence[Window], job: int | None
) -> list[Panel]:
    tasks = [_shown_tasks(run, window, job) for run, window in zip(schedules, windows, strict=True)]
    stacked = {
        index: _Stack.of(list(run.resources), tasks[index], "resource")
        for index, run in enumerate(schedules)
        if not run.kind.exclusive
    }
    shown = {
        index: shown_links(run, run.transfers[in_window(run.transfers, window)], window)
        for index, (run, window) in enumerate(zip(schedules, windows, strict=True))
        if run.transfers is not None
    }
    links = {
        index: _Stack.of(own.names, own.transfers, "link")
        for index, own in shown.items()
        if own.names
    }
    left_out = [f"{own.left_out} in this time" for own in shown.values() if own.left_out]
    of_tasks = _Scale.of([*stacked.values()], max(2.2, 6 / len(schedules)), _THICKEST_TASK)
    of_transfers = _Scale.of([*links.values()], _LINKS_HEIGHT, _THICKEST_TRANSFER)
    panels = []
    for index, schedule in enumerate(schedules):
        if index in stacked:
            lanes, bars = of_tasks.lay_out(stacked[index], top=0)
            groups = list(lanes)
        else:
            room = max(4, 11 / len(schedules))
            lanes, groups, bars = _one_at_a_time(schedule, tasks[index], room)
        transfers, stripes = None, list(groups)
        if index in links:
            below, transfers = of_transfers.lay_out(links[index], top=lanes[-1].bottom)
            lanes += below
            stripes += below
            groups.append(Band("links", below[0].top, below[-1].bottom))
        notes = of_tasks.notes("tasks") + of_transfers.notes("transfers") + left_out[:1]
        panels.append(Panel(Lanes(lanes, groups, stripes), bars, transfers, notes))
    return panels


def _shown_tasks(schedule: Schedule, window: Window, job: int | None) -> pd.DataFrame:
    tasks = schedule.bars.astype({"duplicate": bool, "critical": bool})
    tasks = tasks.assign(on_chain=(tasks["job"] == job) & tasks["critical"])
    return tasks[in_window(tasks, window) | tasks["on_chain"]]


def _one_at_a_time(
    schedule: Schedule, tasks: pd.DataFrame, room: float
) -> tuple[list[Band], list[Band], pd.DataFrame]:
    """Lanes of one height, and a group for each type."""
    names = schedule.lanes
    pitch = min(0.32, max(_LANE, 1.6 / len(names)), room / len(names))
    lanes = [Band(name, n * pitch, (n + 1) * pitch) for n, name in enumerate(names)]
    by_type = {key: list(own) for key, own in groupby(lanes, lambda b: schedule.resources[b.name])}
    groups = [Band(key, own[0].top, own[-1].bottom) for key, own in by_type.items()]
    y = tasks["resource"].map({lane.name: lane.middle for lane in lanes})
    return lanes, groups, tasks.assign(y=y, height=_BAR * pitch)


@dataclass(frozen=True)
class _Stack:
    """Bars in the sub-lanes of some clusters or links."""

    names: Sequence[str]
    bars: pd.DataFrame
    """With a `lane` and a `row`."""

    @classmethod
    def of(cls, names: Sequence[str], bars: pd.DataFrame, lane: str) -> _Stack:
        return cls(names, bars.assign(lane=bars[lane], row=SubLanes().place(bars, lane)))

    @property
    def depths(self) -> pd.Series:
        return self.bars.groupby("lane")["row"].max().reindex(self.names, fill_value=0) + 1


@dataclass(frozen=True)
class _Scale:
    """One for all panels, so that a lane's height tells how much ran on it at once."""

    pitch: float
    stride: int
    """Only every so many sub-lanes are drawn."""
    room: float

    @classmethod
    def of(cls, stacks: Sequence[_Stack], room: float, thickest: float) -> _Scale:
        rows = max((int(stack.depths.sum()) for stack in stacks), default=1)
        stride = math.ceil(rows * _THINNEST / room)
        return cls(min(thickest, stride * room / rows), stride, room)

    def lay_out(self, stack: _Stack, top: float) -> tuple[list[Band], pd.DataFrame]:
        least = min(_LANE, 2 * self.room / len(stack.names))
        bands, first = [], {}
        for name, depth in stack.depths.items():
            filled = math.ceil(depth / self.stride) * self.pitch
            height = max(least, filled + min(_PADDING, least / 3))
            bands.append(Band(name, top, top + height))
            first[name] = top + (height - filled + self.pitch) / 2
            top += height
        bars = stack.bars
        bars = bars[(bars["row"] % self.stride == 0) | bars.get("on_chain", False)]
        y = bars["lane"].map(first).astype(float) + bars["row"] // self.stride * self.pitch
        # A gap of less than a pixel would only make the bars look pale and uneven.
        height = self.pitch * (_BAR if self.pitch > 0.025 else 1.1)
        outlined = bars.get("on_chain", False)
        return bands, bars.assign(y=y, height=np.where(outlined, max(height, _OUTLINED), height))

    def notes(self, noun: str) -> list[str]:
        return [f"Shows 1 in {self.stride:,} concurrent {noun}"] if self.stride > 1 else []


def draw_lanes(axes: Axes, lanes: Lanes) -> None:
    across = axes.get_yaxis_transform()
    bands = [[(0, g.top), (1, g.top), (1, g.bottom), (0, g.bottom)] for g in lanes.stripes[::2]]
    axes.add_collection(
        PolyCollection(bands, transform=across, facecolors="#f4f4f4", linewidths=0, zorder=0),
        autolim=False,
    )
    axes.axhline(0, color=RULE, linewidth=0.6, zorder=1)
    names = lanes.lane_labels()
    axes.set_yticks(list(names), list(names.values()), fontproperties=font(_LABEL_SIZE), color=INK)
    axes.tick_params(axis="y", length=0, pad=3)

    types = lanes.group_labels()
    if not types:
        return
    figure = axes.get_figure()
    beside = offset_copy(across, figure, x=-_column_width(names))  # type: ignore[arg-type]
    inset = lanes.thinnest / 6
    brackets = [[(0, group.top + inset), (0, group.bottom - inset)] for group in lanes.groups]
    axes.add_collection(
        LineCollection(brackets, transform=beside, colors=RULE, linewidths=1, clip_on=False),
        autolim=False,
    )
    outside = offset_copy(beside, figure, x=-_LABEL_GAP)  # type: ignore[arg-type]
    for y, label in types.items():
        text = axes.text(0, y, label, transform=outside, font=font(_LABEL_SIZE), color=MUTED)
        text.set(ha="right", va="center_baseline", gid="type")


class SubLanes:
    """Keeps apart what runs at the same time on one cluster or link.

    It remembers what it has placed, so that a trace can come in chunks.
    """

    def __init__(self) -> None:
        self._free_from: dict[str, list[float]] = defaultdict(list)

    def place(self, spans: pd.DataFrame, lane: str) -> NDArray[np.int64]:
        """For each row, the first sub-lane of its `lane` that is free from `start` to `finish`."""
        start, finish = (spans[end].to_numpy(float) for end in ("start", "finish"))
        rows = np.zeros(len(spans), np.int64)
        for name, own in spans.groupby(lane, sort=False).indices.items():
            # Of those that start together the longest comes first, which makes a staircase.
            order = own[np.lexsort((-finish[own], start[own]))]
            rows[order] = _first_free(
                self._free_from[name], start[order].tolist(), finish[order].tolist()
            )
        return rows


def _first_free(free_from: list[float], starts: list[float], finishes: list[float]) -> list[int]:
    busy = sorted((time, row) for row, time in enumerate(free_from))
    free: list[int] = []
    rows = []
    for start, finish in zip(starts, finishes, strict=True):
        while busy and busy[0][0] <= start:
            heappush(free, heappop(busy)[1])
        if not free:
            free.append(len(free_from))
            free_from.append(finish)
        row = heappop(free)
        free_from[row] = finish
        heappush(busy, (finish, row))
        rows.append(row)
    return rows
