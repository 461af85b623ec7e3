"""The jobs to come, in blocks that either engine can take."""

from collections.abc import Sequence
from functools import cached_property
from heapq import heapify, heapreplace
from math import ceil, inf
from typing import NamedTuple

import numpy as np

from soc_sim.model.graph_block import GraphBlock
from soc_sim.model.scenario import Scenario
from soc_sim.model.sources import Source
from soc_sim.model.streams import MAIN_SOURCE, Stream, source_key, stream
from soc_sim.model.ticks import whole, whole_array

_LEAST_DRAW = 16
TASKS_IN_A_BLOCK, _TIMES_IN_A_BLOCK = 2**15, 2**19
NO_GATE = -1


class Block(NamedTuple):
    """Jobs in time order, with their times in ticks."""

    due: np.ndarray
    app: np.ndarray
    deadline: np.ndarray
    """Counted from the arrival; not a number where there is none."""
    priority: np.ndarray
    source: np.ndarray
    number: np.ndarray
    """With `source`, it keys the job's noise."""
    gate: np.ndarray
    """Its place in the workload's `gates`, or `NO_GATE`."""

    def take(self, which: slice | np.ndarray) -> "Block":
        return Block._make(column[which] for column in self)


_NO_JOBS = Block._make(np.zeros(0, kind) for kind in (float, int, float, int, int, int, int))


def _joined(blocks: list[Block]) -> Block:
    return Block._make(map(np.concatenate, zip(*blocks, strict=True)))


class _Apps(NamedTuple):
    """What the jobs of each application have, unless a trace says otherwise."""

    deadlines: np.ndarray
    priorities: np.ndarray
    gates: np.ndarray
    """That of its first copy."""


class _Source:
    """The workload's own arrivals, or one copy of an application's, if `app` is given."""

    def __init__(
        self, scenario: Scenario, seed: int, usual: _Apps, app: int | None, copy: int = 0
    ) -> None:
        workload = scenario.workload
        self._scenario, self._usual, self._app = scenario, usual, app
        self._copy = copy if app is not None and workload.sources[app].capacity else 0
        self._own = Source() if app is None else workload.sources[app]
        self._arrivals = workload.arrivals_of(self._own)
        self._key = MAIN_SOURCE if app is None else source_key(scenario.app_names[app], copy)
        self._offset = self.horizon = scenario.timebase.ticks(self._own.offset)
        """No job that is still to be drawn comes before `horizon`."""
        self._gap = scenario.timebase.period_ticks(self._arrivals.usual_gap)
        self.rate = self._arrivals.job_rate
        self._releases = self._jobs = 0
        key = () if app is None else (self._key,)
        self._gaps = stream(seed, Stream.GAPS, *key) if self._arrivals.is_random else None
        self._jitters = stream(seed, Stream.JITTER, *key) if self._own.jitter else None
        self._mix = stream(seed, Stream.APPS) if app is None and len(workload.sources) > 1 else None
        if self._gaps and app is not None:
            # Random sources that all began with a job would open each run with a burst.
            self.horizon += whole(whole(self._gap) * self._gaps.standard_exponential())

    def draw(self, count: int) -> Block:
        """Jitter may leave them out of order."""
        jobs = self._traced() if self._arrivals.rows else self._released(count)
        if self._jitters:
            most = self._scenario.timebase.ticks(self._own.jitter)
            jobs = jobs._replace(
                due=jobs.due + whole_array(most * self._jitters.random(len(jobs.due)))
            )
        return jobs

    def _released(self, count: int) -> Block:
        burst = self._arrivals.burst or 1
        count = max(count // burst, 1)
        if self._gaps:
            gaps = whole_array(whole(self._gap) * self._gaps.standard_exponential(count))
            times = np.cumsum(np.append(self.horizon, gaps))
        elif self._own.finite_jobs:
            times = np.array([self._offset, inf])
        else:
            numbers = np.arange(self._releases, self._releases + count + 1)
            times = self._offset + whole_array(self._gap * numbers)
        self._releases, self.horizon = self._releases + count, times[-1]
        times = times[:-1].repeat(burst)
        return self._block(times, self._apps(len(times)))

    def _apps(self, count: int) -> np.ndarray:
        if not self._mix:
            return np.full(count, self._app or 0)
        return self._shares.searchsorted(self._mix.random(count), side="right")

    @cached_property
    def _shares(self) -> np.ndarray:
        sources = self._scenario.workload.sources
        bounds = np.cumsum([0 if source.arrivals else source.weight for source in sources])
        return np.asarray(bounds / bounds[-1])

    def _traced(self) -> Block:
        scenario, self.horizon = self._scenario, inf
        rows = sorted(self._arrivals.rows, key=lambda job: job.time)
        times, names, deadlines, priorities = zip(*rows, strict=True)
        number = {name: index for index, name in enumerate(scenario.app_names)}
        # A trace that names no application has only one to go to.
        only = self._app or [
            s.arrivals is self._own.arrivals for s in scenario.workload.sources
        ].index(True)
        ticks = scenario.timebase.tick_array
        apps = np.array([number.get(name, only) for name in names])
        jobs = self._block(self._offset + ticks(np.array(times)), apps)
        deadline, priority = ticks(np.array(deadlines, float)), np.array(priorities, float)
        return jobs._replace(
            deadline=np.where(np.isnan(deadline), jobs.deadline, deadline),
            priority=np.where(np.isnan(priority), jobs.priority, priority).astype(int),
        )

    def _block(self, times: np.ndarray, apps: np.ndarray) -> Block:
        numbers = np.arange(self._jobs, self._jobs + len(times))
        self._jobs += len(times)
        deadlines, priorities, gates = (column[apps] for column in self._usual)
        sources = np.full(len(times), self._key)
        return Block(times, apps, deadlines, priorities, sources, numbers, gates + self._copy)


class ArrivalStream:
    """The size of the blocks changes no job. A tie goes to the earlier source."""

    def __init__(self, scenario: Scenario, seed: int, block: int = 256) -> None:
        workload = scenario.workload
        priorities = [source.priority for source in workload.sources]
        gates = np.full(len(priorities), NO_GATE)
        for gate, (app, _) in reversed(list(enumerate(workload.gates))):
            gates[app] = gate
        usual = _Apps(np.array(scenario.deadline_ticks), np.array(priorities), gates)
        self._sources = [
            _Source(scenario, seed, usual, app, copy)
            for app, source in enumerate(workload.sources)
            for copy in range(source.copies if source.arrivals else 0)
        ]
        if not all(source.arrivals for source in workload.sources):
            self._sources.append(_Source(scenario, seed, usual, None))
        self._horizons = [(source.horizon, place) for place, source in enumerate(self._sources)]
        heapify(self._horizons)
        self._limit, self._given = workload.job_limit, 0
        self._scenario = scenario
        if scenario.has_job_graphs:
            tasks = min(TASKS_IN_A_BLOCK, _TIMES_IN_A_BLOCK / len(scenario.resource_names))
            block = min(block, ceil(tasks / scenario.tasks_per_job))
        self._block = min(block, self._limit)
        self._rate = sum(source.rate for source in self._sources) or 1.0
        self._always_in_order = len(self._sources) == 1 and not any(
            source.jitter for source in workload.sources
        )
        self._settled = self._unsettled = _NO_JOBS
        self._places = np.zeros(0, int)
        """Of the source of each unsettled job."""
        self._draws_by_source = workload.draws_by_source

    def next_with_graphs(self, tasks: int = 0) -> tuple[Block, Sequence[GraphBlock]]:
        """With the graphs of the jobs that have their own, and then with about so many tasks."""
        if not self._scenario.has_job_graphs:
            return self.next_block(), ()
        blocks = 1 + int(tasks / self._block / self._scenario.tasks_per_job)
        first, jobs = self._given, _joined([self.next_block() for _ in range(blocks)])
        graphs = self._scenario.draw_graphs(np.arange(first, self._given), jobs.app)
        for block in (block for block in graphs if block.deadlines is not None):
            usual = jobs.deadline[block.jobs - first]
            jobs.deadline[block.jobs - first] = np.where(usual == inf, block.deadlines, usual)
        return jobs, graphs

    def next_block(self) -> Block:
        """Empty once `jobs` have come. The engine applies `duration`, since pauses move jobs."""
        count = min(self._block, self._limit - self._given)
        while count and not len(self._settled.due) and self._horizons[0][0] < inf:
            self._settled = self._draw_and_settle()
        jobs = self._settled
        if len(jobs.due) > count:
            jobs, self._settled = jobs.take(slice(count)), jobs.take(slice(count, None))
        else:
            self._settled = _NO_JOBS
        numbers = np.arange(self._given, self._given + len(jobs.due))
        self._given += len(numbers)
        if self._draws_by_source:
            return jobs
        return jobs._replace(source=np.full(len(numbers), MAIN_SOURCE), number=numbers)

    def _draw_and_settle(self) -> Block:
        """The jobs that no job still to be drawn can precede.

        It draws at least as many as it has to sort again, so idle sources cost a job nothing.
        """
        blocks, places = [], []
        wanted = max(self._block, len(self._places))
        while wanted > 0 and self._horizons[0][0] < inf:
            place = self._horizons[0][1]
            source = self._sources[place]
            share = ceil(self._block * source.rate / self._rate)
            blocks.append(source.draw(max(share, min(self._block, _LEAST_DRAW))))
            heapreplace(self._horizons, (source.horizon, place))
            if self._always_in_order:
                return blocks[0]
            places.append(np.full(len(blocks[-1].due), place))
            wanted -= len(places[-1])
        jobs, of_source = (
            _joined([self._unsettled, *blocks]),
            np.concatenate([self._places, *places]),
        )
        order, (horizon, first) = np.lexsort((of_source, jobs.due)), self._horizons[0]
        count = np.count_nonzero(
            np.where(of_source <= first, jobs.due <= horizon, jobs.due < horizon)
        )
        self._unsettled, self._places = jobs.take(order[count:]), of_source[order[count:]]
        return jobs.take(order[:count])


def first_jobs(scenario: Scenario, seed: int, jobs: int) -> Block:
    arrivals, blocks, count = ArrivalStream(scenario, seed, jobs), [_NO_JOBS], 0
    while count < jobs:
        blocks.append(arrivals.next_block())
        count += len(blocks[-1].due)
    return _joined(blocks).take(slice(jobs))
