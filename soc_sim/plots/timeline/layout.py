"""Where a timeline's lanes and bars lie. Lengths are inches from the first lane down."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd

from soc_sim.plots.timeline.lanes import Band, Lanes
from soc_sim.plots.timeline.schedule import Schedule
from soc_sim.plots.timeline.sub_lanes import SubLanes
from soc_sim.plots.timeline.window import Window, in_window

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
class Panel:
    """Its tasks and transfers have a `y` and a `height`."""

    lanes: Lanes
    tasks: pd.DataFrame
    """Those in the window, and those of the chosen job's chain."""
    transfers: pd.DataFrame | None
    notes: list[str]

    def stretched(self, factor: float) -> "Panel":
        def scaled(bars: pd.DataFrame) -> pd.DataFrame:
            return bars.assign(y=factor * bars["y"], height=factor * bars["height"])

        transfers = None if self.transfers is None else scaled(self.transfers)
        return Panel(self.lanes.stretched(factor), scaled(self.tasks), transfers, self.notes)


@dataclass(frozen=True)
class _Stack:
    """Bars in the sub-lanes of some clusters or links."""

    names: Sequence[str]
    bars: pd.DataFrame
    """With a `lane` and a `row`."""

    @classmethod
    def of(cls, names: Sequence[str], bars: pd.DataFrame, lane: str) -> "_Stack":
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
    def of(cls, stacks: Sequence[_Stack], room: float, thickest: float) -> "_Scale":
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
        return [f"Shows 1 in {self.stride:,} concurrent {noun}"] * (self.stride > 1)


def lay_out(schedules: Sequence[Schedule], window: Window, job: int | None) -> list[Panel]:
    tasks = [_shown_tasks(schedule, window, job) for schedule in schedules]
    stacked = {
        index: _Stack.of(list(run.resources), tasks[index], "resource")
        for index, run in enumerate(schedules)
        if not run.kind.exclusive
    }
    links = {
        index: _Stack.of(run.links, run.transfers[in_window(run.transfers, window)], "link")
        for index, run in enumerate(schedules)
        if run.transfers is not None
    }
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
        notes = of_tasks.notes("tasks") + of_transfers.notes("transfers")
        panels.append(Panel(Lanes(lanes, groups, stripes), bars, transfers, notes))
    return panels


def _shown_tasks(schedule: Schedule, window: Window, job: int | None) -> pd.DataFrame:
    tasks = schedule.tasks.astype({"duplicate": bool, "critical": bool})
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
