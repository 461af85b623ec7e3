"""The graphs of many jobs side by side, so that NumPy can work on all of them at once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from soc_sim.model.fields import Shared
from soc_sim.model.graph import Costs, Crossing, Edges, Graph, Paths, Wiring
from soc_sim.model.routes import Routes
from soc_sim.model.ticks import Timebase


class Shapes(NamedTuple):
    """The tasks of several graphs, numbered in one sequence."""

    starts: np.ndarray
    """Each graph's first task, and then the number of them all."""
    namesakes: np.ndarray
    """For each task, the one of its name in the application's largest graph."""
    depths: np.ndarray
    """Greater for each task than for its parents."""
    wiring: Wiring

    @property
    def graph_of_task(self) -> np.ndarray:
        return np.arange(len(self.starts) - 1).repeat(np.diff(self.starts))

    @property
    def indexes(self) -> np.ndarray:
        """Each task's number within its graph."""
        return np.arange(self.starts[-1]) - self.starts[:-1].repeat(np.diff(self.starts))


@dataclass(frozen=True, eq=False, repr=False)
class GraphBlock(Shared):
    """Of one application. What it has in common with `Graph` means the same as there."""

    largest: Graph
    app: int
    jobs: np.ndarray
    shapes: Shapes
    tick_table: np.ndarray
    deadlines: np.ndarray | None = None
    """In ticks, where each job has its own."""

    @property
    def name(self) -> str:
        return self.largest.name

    @property
    def timebase(self) -> Timebase:
        return self.largest.timebase

    @property
    def routes(self) -> Routes:
        return self.largest.routes

    @property
    def wiring(self) -> Wiring:
        return self.shapes.wiring

    @cached_property
    def indexes(self) -> np.ndarray:
        return self.shapes.indexes

    @cached_property
    def watts(self) -> np.ndarray:
        watts = self.largest.watts
        if watts.strides[0] == 0:
            return np.broadcast_to(watts[0], self.tick_table.shape)
        return np.asarray(watts[self.shapes.namesakes])

    @cached_property
    def costs(self) -> Costs | None:
        costs = self.largest.costs
        return costs and Costs._make(table[self.shapes.namesakes] for table in costs)

    def over_each(self, operation: np.ufunc, by_task: np.ndarray) -> np.ndarray:
        """Such as the sum, or the greatest, for each graph."""
        return np.asarray(operation.reduceat(by_task, self.shapes.starts[:-1]))

    def paths_from_entry(self, times: Any, crossing: Crossing | None = None) -> Paths:
        """`crossing` gets arrays, with a row for each of several edges."""
        return _longest_paths(self._steps_from_entry, np.asarray(times), crossing)

    def paths_to_exit(self, times: Any, crossing: Crossing | None = None) -> Paths:
        return _longest_paths(self._steps_to_exit, np.asarray(times), crossing)

    @cached_property
    def _steps_from_entry(self) -> list["_Step"]:
        parent, child, volume = self.wiring
        return list(_steps(self.shapes.depths[child], child, parent, volume))

    @cached_property
    def _steps_to_exit(self) -> list["_Step"]:
        parent, child, volume = self.wiring
        return list(_steps(-self.shapes.depths[parent], parent, child, volume))

    @cached_property
    def graphs(self) -> list[Graph]:
        return list(map(self.graph, range(len(self.jobs))))

    def graph(self, number: int) -> Graph:
        largest, (starts, first_edges, namesakes, edges) = self.largest, self._as_lists
        tasks = slice(starts[number], starts[number + 1])
        names = tuple(map(largest.task_names.__getitem__, namesakes[tasks]))
        own = slice(first_edges[number], first_edges[number + 1])
        parents, children = _edges(len(names), *(column[own] for column in edges))
        deadline = largest.deadline
        if self.deadlines is not None:
            deadline = self.timebase.time(self.deadlines.item(number))
        return Graph(
            name=largest.name,
            task_names=names,
            parents=parents,
            children=children,
            tick_table=self.tick_table[tasks],
            order=tuple(self.shapes.depths[tasks].argsort(kind="stable").tolist()),
            deadline=deadline,
            timebase=largest.timebase,
            routes=largest.routes,
            watts=self.watts[tasks],
            drawn_in=(self, tasks),
            costs=self.costs and Costs._make(table[tasks] for table in self.costs),
        )

    @cached_property
    def _as_lists(self) -> tuple[list[int], list[int], list[int], list[list[Any]]]:
        starts, namesakes, _, (parent, child, volume) = self.shapes
        edges = [self.indexes[parent].tolist(), self.indexes[child].tolist(), volume.tolist()]
        return starts.tolist(), child.searchsorted(starts).tolist(), namesakes.tolist(), edges


AnyGraph = Graph | GraphBlock


def task_count(graphs: Iterable[AnyGraph]) -> int:
    return sum(len(graph.tick_table) for graph in graphs)


def _edges(
    tasks: int, parents: list[int], children: list[int], volumes: list[float]
) -> tuple[Edges, Edges]:
    inputs: list[list[tuple[int, float]]] = [[] for _ in range(tasks)]
    outputs: list[list[tuple[int, float]]] = [[] for _ in range(tasks)]
    for parent, child, volume in zip(parents, children, volumes, strict=True):
        inputs[child].append((parent, volume))
        outputs[parent].append((child, volume))
    return tuple(map(tuple, inputs)), tuple(map(tuple, outputs))


class _Step(NamedTuple):
    """Tasks whose paths all go on through those of earlier steps, and their edges."""

    tasks: np.ndarray
    first_edges: np.ndarray
    neighbours: np.ndarray
    volumes: np.ndarray


def _steps(
    turns: np.ndarray, tasks: np.ndarray, neighbours: np.ndarray, volumes: np.ndarray
) -> Iterator[_Step]:
    """The arguments have an entry for each edge."""
    order = np.lexsort((tasks, turns))
    turns, tasks, neighbours, volumes = (a[order] for a in (turns, tasks, neighbours, volumes))
    is_first = np.diff(tasks, prepend=-1) != 0
    for start, end in pairwise([*np.unique(turns, return_index=True)[1].tolist(), len(turns)]):
        firsts = np.flatnonzero(is_first[start:end])
        yield _Step(tasks[start + firsts], firsts, neighbours[start:end], volumes[start:end])


def _longest_paths(steps: list[_Step], times: np.ndarray, crossing: Crossing | None) -> Paths:
    with_task, without_task = times.copy(), np.zeros_like(times)
    for tasks, first_edges, neighbours, volumes in steps:
        lengths = with_task[neighbours]
        if crossing:
            lengths = crossing(lengths, volumes if times.ndim == 1 else volumes[:, None])
        without_task[tasks] = longest = np.maximum.reduceat(lengths, first_edges)
        with_task[tasks] += longest
    return Paths(with_task, without_task)
