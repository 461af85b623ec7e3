"""Under `seed: job`: each job's own graph on a chip, and what it is measured against."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import ceil, inf
from typing import TypeVar

import numpy as np

from soc_sim.model.chip.binding import ticks_by_pe, with_time_for_traffic
from soc_sim.model.chip.drawing import Drawer
from soc_sim.model.chip.machine import Machine
from soc_sim.model.chip.platform import Platform
from soc_sim.model.chip.workload import Workload
from soc_sim.model.graph import Graph, Yardsticks
from soc_sim.model.graph_block import GraphBlock

_MOST_REMEMBERED_JOBS = 2**16
_SAMPLED_TASKS, _SAMPLED_TIMES = 2**14, 2**20

Some = TypeVar("Some", Graph, GraphBlock)


def alone(graph: Some) -> Some:
    """With the times that its tasks take when they have the memory to themselves."""
    if not graph.costs:
        return graph
    return replace(graph, tick_table=np.maximum(graph.tick_table, graph.costs.traffic))


class JobGraphs:
    """For one seed. `graphs` has one for each application, and for a drawn one its largest."""

    def __init__(
        self,
        drawers: Mapping[int, Drawer],
        graphs: Sequence[Graph],
        platform: Platform,
        workload: Workload,
        machine: Machine,
        seed: int,
    ) -> None:
        self._drawers, self._graphs, self._seed = drawers, graphs, seed
        self._platform, self._workload, self._machine = platform, workload, machine
        slots = int(min(2 * workload.expected_jobs + 256, _MOST_REMEMBERED_JOBS))
        self._remembered = np.full(slots, -1)
        """Which job has its yardsticks in each slot. Any other is drawn again."""
        self._yardsticks = np.empty((len(Yardsticks._fields), slots))

    def draw(self, jobs: np.ndarray, apps: np.ndarray) -> list[GraphBlock]:
        """Of those among the jobs that have graphs of their own."""
        blocks = []
        for app in self._drawers.keys() & np.unique(apps).tolist():
            block = self._block(app, self._seed, jobs[apps == app])
            yardsticks, slots = self._measure(block), block.jobs % len(self._remembered)
            self._remembered[slots], self._yardsticks[:, slots] = block.jobs, yardsticks
            due = self._workload.deadline_by_path(app, yardsticks.critical)
            blocks.append(replace(block, deadlines=due))
        return sorted(blocks, key=lambda block: block.app)

    def yardsticks(self, jobs: np.ndarray, apps: np.ndarray) -> Yardsticks:
        """Only the columns of jobs that have graphs of their own mean anything."""
        slots = jobs % len(self._remembered)
        found, is_lost = self._yardsticks[:, slots], self._remembered[slots] != jobs
        for app in self._drawers.keys() & np.unique(apps[is_lost]).tolist():
            own = is_lost & (apps == app)
            found[:, own] = self._measure(self._block(app, self._seed, jobs[own]))
        return Yardsticks._make(found)

    def typical(self, app: int) -> tuple[np.ndarray, float]:
        """From a sample that no seed changes: ticks by task and PE that add up to the mean job's,
        and the mean of the jobs' least ticks."""
        drawer = self._drawers[app]
        tasks = min(_SAMPLED_TASKS, _SAMPLED_TIMES / len(self._machine.names))
        block = self._block(app, 0, np.arange(ceil(tasks / drawer.mean_size)))
        ticks = alone(block).tick_table
        return ticks * (drawer.mean_size / len(ticks)), float(self._measure(block).least.mean())

    def shares(self, ticks: np.ndarray) -> np.ndarray:
        """What each task adds, at least, to a weighted mean of the PEs' busy times."""
        return np.asarray((ticks * self._weights).min(1))

    def _block(self, app: int, seed: int, jobs: np.ndarray) -> GraphBlock:
        drawer, largest = self._drawers[app], self._graphs[app]
        shapes, times = drawer.draw(seed, jobs)
        usual, scale = largest.tick_table[shapes.namesakes], self._workload.time_scale
        ticks = ticks_by_pe(times, drawer.largest, self._platform, scale, self._machine)
        if largest.costs:
            ticks = with_time_for_traffic(ticks, largest.costs.traffic[shapes.namesakes])
        table = np.where(np.isnan(ticks) | (usual == inf), usual, ticks)
        return GraphBlock(largest, app, jobs, shapes, table)

    def _measure(self, block: GraphBlock) -> Yardsticks:
        block, routes = alone(block), block.routes

        def arrivals(ends: np.ndarray, volumes: np.ndarray) -> np.ndarray:
            least = routes.delay_table(volumes.ravel())[:, 1:].min(1, keepdims=True)
            return np.asarray(np.minimum(ends, ends.min(1, keepdims=True) + least))

        ticks = block.tick_table
        path = critical = block.over_each(np.maximum, block.paths_from_entry(ticks.min(1))[0])
        # A pre-empted task can move to another PE, and its inputs follow for free.
        if not any(self._machine.preemptive):
            ends = block.paths_from_entry(ticks, arrivals).with_task
            path = block.over_each(np.maximum, ends.min(1))
        serial = block.over_each(np.add, ticks).min(1)
        share = block.over_each(np.add, self.shares(ticks))
        least = np.maximum(path, np.floor(share))
        return Yardsticks(critical, np.where(serial < inf, serial, np.nan), least, share)

    @cached_property
    def _weights(self) -> np.ndarray:
        """Any that add up to 1 give a bound, as `bounds.load_bound` explains. These go by speed."""
        platform, types = self._platform, self._machine.types
        speeds = np.array([platform.pes[kind].speed for kind in types])
        is_used = np.isfinite(np.concatenate([graph.tick_table for graph in self._graphs])).any(0)
        # A weight of 0 would turn an infinite time into no number.
        weights = np.where(is_used, speeds, 1e-30)
        return np.asarray(weights / weights.sum())
