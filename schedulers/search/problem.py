"""What a search on PEs is given: the work that has not started, and the price of energy."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import inf
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from soc_sim.errors import InputError
from soc_sim.model.chip.bounds import critical_ticks
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.energy_steps import in_steps
from soc_sim.model.fields import NonNegative
from soc_sim.model.graph import Graph
from soc_sim.model.scenario import Scenario
from soc_sim.model.ticks import whole_array
from soc_sim.schedulers.planning import edge_list, finish_tick
from soc_sim.schedulers.search.timer import Plan, Problem, evaluate, new_timer
from soc_sim.scheduling.interface import Assign, Execution, Job, Task, View, work_on
from soc_sim.scheduling.ranks import PerGraph

EnergyWeight = Annotated[NonNegative, Field(le=1)]

# Even at weight 1, time settles ties.
_LEAST_TIME_WEIGHT = 1e-6


class _GraphArrays(NamedTuple):
    times: np.ndarray
    tails: np.ndarray
    edges: np.ndarray
    """Rows of (parent, child), by child."""
    delays: np.ndarray


class ProblemBuilder:
    def __init__(self, view: View) -> None:
        pes = view.resources
        types = [[pe.index for pe in same] for _, same in groupby(pes, key=lambda pe: pe.type)]
        spans = [*([pe.index] for pe in pes), *types, range(len(pes))]
        self._groups = np.array([(span[0], span[-1] + 1) for span in spans], np.int64)
        self._type_pins = np.repeat(len(pes) + np.arange(len(types)), [len(t) for t in types])
        self._arrays = PerGraph(_graph_arrays)

    def build(self, jobs: Sequence[Job], fixed: dict[Task, list[Execution]], view: View) -> Problem:
        """Its tasks are those of `jobs` that have no `fixed` copy, in job and file order."""
        pes, routes = view.resources, jobs[0].graph.routes.between

        def finish(copy: Execution) -> float:
            return finish_tick(copy) - view.in_ticks.now

        arrays = [self._arrays(job.graph, view) for job in jobs]
        tasks = [task for job in jobs for task in job.tasks]
        is_open = np.array([task not in fixed for task in tasks])
        number = is_open.cumsum() - 1
        sizes = [len(job.tasks) for job in jobs]
        firsts = np.cumsum([0, *sizes[:-1]])
        edges = np.concatenate([a.edges + first for a, first in zip(arrays, firsts, strict=True)])
        delays = np.concatenate([each.delays for each in arrays])
        times = np.concatenate([each.times for each in arrays])[is_open]
        if max(slowdowns := [view.slowdown(pe) for pe in pes]) > 1:
            times = whole_array(times * slowdowns)

        free = np.zeros(len(pes))
        floors = dict.fromkeys(jobs, 0.0)
        for task, copies in fixed.items():
            if task.job in floors:
                floors[task.job] = max(floors[task.job], min(map(finish, copies)))
            for copy in copies:
                free[copy.resource.index] = max(free[copy.resource.index], finish(copy))
        ready = np.zeros_like(times)
        for edge in np.flatnonzero(~is_open[edges[:, 0]] & is_open[edges[:, 1]]).tolist():
            parent, child = edges[edge].tolist()
            deliveries = [
                finish(copy) + delays[edge, routes[copy.resource.index]]
                for copy in fixed[tasks[parent]]
            ]
            ready[number[child]] = np.maximum(ready[number[child]], np.min(deliveries, axis=0))

        inner = is_open[edges].all(1)
        parents, children = number[edges[inner]].T
        by_parent = parents.argsort(kind="stable")
        bounds = np.arange(len(times) + 1)
        return Problem(
            times=times,
            prices=np.zeros_like(times),
            ready=ready,
            tails=np.concatenate([each.tails for each in arrays])[is_open],
            jobs=_indices(np.repeat(np.arange(len(jobs)), sizes)[is_open]),
            floors=np.array(list(floors.values())),
            free=free,
            first_input=_indices(children.searchsorted(bounds)),
            parents=_indices(parents),
            delays=delays[inner],
            routes=routes,
            first_output=_indices(parents[by_parent].searchsorted(bounds)),
            children=_indices(children[by_parent]),
            groups=self._groups,
            type_pins=_indices(self._type_pins),
            first_reserved=np.zeros(len(pes) + 1, np.int64),
            reserved=np.zeros((0, 2)),
        )

    def around_the_queues(self, job: Job, view: View) -> Problem:
        """One new job, which may use the idle gaps of the work that is already queued."""
        counts, reserved = [0], list[list[float]]()
        for pe in view.resources:
            first = len(reserved)
            for start, finish in _spans(work_on(pe, view), view):
                if len(reserved) > first and start <= reserved[-1][1]:
                    reserved[-1][1] = finish
                else:
                    reserved.append([start, finish])
            counts.append(len(reserved))
        table = np.array(reserved, float).reshape(-1, 2)
        return self.build([job], {}, view)._replace(first_reserved=_indices(counts), reserved=table)


def assignments(job: Job, problem: Problem, plan: Plan, view: View) -> Iterator[Assign]:
    """Queues a plan for `around_the_queues`, each task in the gap that it was timed in."""
    evaluate(problem, plan, new_timer(problem))
    queues = [view.queue(pe) for pe in view.resources]
    finishes = [[finish for _, finish in _spans(queue, view)] for queue in queues]
    for index in plan.order.tolist():
        pe = plan.pes.item(index)
        place = bisect_right(finishes[pe], plan.finishes[index] - problem.times[index, pe])
        before = queues[pe][place].task if place < len(queues[pe]) else None
        yield Assign(job.tasks[index], view.resources[pe], before)


def _spans(copies: Sequence[Execution], view: View) -> list[tuple[float, float]]:
    return [(_from_now(c.start, c, view), _from_now(c.finish, c, view)) for c in copies]


def _from_now(time: float, copy: Execution, view: View) -> float:
    return copy.task.job.graph.timebase.ticks(time) - view.in_ticks.now if time < inf else inf


def smallest_problem() -> Problem:
    """For compiling kernels, or loading them from numba's cache, before any decision is timed."""
    first, no_edges = np.zeros(1, np.int64), np.zeros(0, np.int64)
    no_rows = np.zeros(2, np.int64)
    return Problem(
        times=np.ones((1, 1)),
        prices=np.zeros((1, 1)),
        ready=np.zeros((1, 1)),
        tails=np.zeros(1),
        jobs=first,
        floors=np.zeros(1),
        free=np.zeros(1),
        first_input=no_rows,
        parents=no_edges,
        delays=np.zeros((0, 1)),
        routes=first[None],
        first_output=no_rows,
        children=no_edges,
        groups=np.array([[0, 1]]),
        type_pins=first,
        first_reserved=no_rows,
        reserved=np.zeros((0, 2)),
    )


def _graph_arrays(graph: Graph, view: View) -> _GraphArrays:
    edges, volumes = edge_list(graph)
    return _GraphArrays(
        times=graph.tick_table,
        tails=np.array(graph.paths_to_exit(list(map(min, graph.ticks))).without_task),
        edges=edges,
        delays=graph.routes.delay_table(volumes),
    )


def _indices(numbers: np.ndarray | list[int]) -> np.ndarray:
    return np.ascontiguousarray(numbers, np.int64)


class Energies:
    """What the tasks of some jobs would spend."""

    def __init__(self, jobs: Sequence[Job], view: View) -> None:
        self._jobs = jobs
        joules = [[view.energy(t, pe) for pe in view.resources] for job in jobs for t in job.tasks]
        self.steps, self.joules_per_step = in_steps(np.array(joules))
        """[task, PE], in job and file order; infinite where it cannot run."""

    def ticks_per_step(self, weight: float) -> float:
        """At weight 0.5, one percent of the jobs' least possible energy counts as much as one
        percent of their critical paths."""
        time, steps = sum(critical_ticks(job.graph) for job in self._jobs), self.steps
        energy = steps.min(1).sum() or steps.max(1, initial=0, where=steps < inf).sum()
        return weight / max(1 - weight, _LEAST_TIME_WEIGHT) * time / energy if energy else 0.0


def check_energy_weight(weight: float, scenario: Scenario) -> None:
    if not weight:
        return
    if not isinstance(scenario, ChipScenario):
        raise InputError(
            "on clusters, set the experiment's 'objective' in place of 'energy_weight'"
        )
    if not any(graph.watts.any() for graph in scenario.graphs):
        raise InputError("'energy_weight' needs a platform whose PEs have a 'power'")
