"""A job's tasks, numbered, with a run time on every resource."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from soc_sim.model.batch import Batch
from soc_sim.model.fields import Shared
from soc_sim.model.routes import Routes
from soc_sim.model.ticks import Timebase

Edges = tuple[tuple[tuple[int, float], ...], ...]
Crossing = Callable[[Any, Any], Any]
"""From a path's length and an edge's volume: the length once it has crossed that edge."""


class Paths(NamedTuple):
    """The length of a longest path for each task, with and without the task's own time."""

    with_task: Any
    without_task: Any


class Costs(NamedTuple):
    """What each task may cost beyond its time. The tables are in ticks, by task and resource."""

    kernels: np.ndarray
    """Numbers from 1, which are equal for tasks that need no set-up after each other."""
    setups: np.ndarray
    traffic: np.ndarray
    """How long it would take with all of the memory's bandwidth."""


class Wiring(NamedTuple):
    """The edges as arrays, in the order of their children."""

    parent: np.ndarray
    child: np.ndarray
    volume: np.ndarray


class Yardsticks(NamedTuple):
    """What jobs are measured against, in ticks. Each is an array, with an entry for each job."""

    critical: np.ndarray
    """Its critical path."""
    serial: np.ndarray
    """Its time on the best single PE."""
    least: np.ndarray
    """No scheduler ends it sooner."""
    share: np.ndarray
    """No scheduler ends several jobs sooner than the sum of theirs."""


@dataclass(frozen=True, eq=False, repr=False)
class Graph(Shared):
    """An application's jobs share one, unless each draws its own. Tasks are in file order."""

    name: str
    task_names: tuple[str, ...]
    parents: Edges
    """For each task, its (parent, volume) pairs."""
    children: Edges
    """For each task, its (child, volume) pairs."""
    tick_table: np.ndarray
    """`times`, in ticks."""
    order: tuple[int, ...]
    """The tasks, parents before children."""
    deadline: float | None
    timebase: Timebase
    routes: Routes
    watts: np.ndarray
    """By task and resource: the power while it runs, alone and at the nominal level."""
    batch: Batch | None = None
    """On clusters: the tasks' needs, and the cost function."""
    costs: Costs | None = None
    """On a chip where some task has set-up or traffic."""
    drawn_in: tuple[Any, slice] | None = None
    """Its `GraphBlock`, and its tasks there. It is quicker to work a table out for them all."""

    @cached_property
    def times(self) -> tuple[tuple[float, ...], ...]:
        """`times[task][resource.index]`, infinite where the task cannot run."""
        return tuple(map(tuple, self.timebase.time(self.tick_table).tolist()))

    @cached_property
    def ticks(self) -> tuple[tuple[float, ...], ...]:
        """`tick_table`, for code that reads one time after another."""
        return tuple(map(tuple, self.tick_table.tolist()))

    @property
    def indexes(self) -> np.ndarray:
        return np.arange(len(self.task_names))

    @cached_property
    def wiring(self) -> Wiring:
        edges = [edge for inputs in self.parents for edge in inputs]
        child = self.indexes.repeat(list(map(len, self.parents)))
        parent, volume = np.array(edges, float).reshape(-1, 2).T
        return Wiring(parent.astype(int), child, volume)

    def paths_from_entry(self, times: Any, crossing: Crossing | None = None) -> Paths:
        """`times` is a list of numbers, or an array with a row for each task, which gives a row of
        lengths. Without `crossing`, edges take no time."""
        return _longest_paths(self.order, self.parents, times, crossing)

    def paths_to_exit(self, times: Any, crossing: Crossing | None = None) -> Paths:
        """As `paths_from_entry`, from the other end."""
        return _longest_paths(reversed(self.order), self.children, times, crossing)

    @cached_property
    def watts_by_task(self) -> list[list[float]]:
        """`watts`, likewise. Where all tasks draw the same, they share one row."""
        if self.watts.strides[0] == 0:
            return self.watts[:1].tolist() * len(self.watts)
        return self.watts.tolist()

    def __repr__(self) -> str:
        return f"<graph {self.name}>"


def _longest_paths(
    order: Iterable[int], edges: Edges, times: Any, crossing: Crossing | None
) -> Paths:
    has_rows = isinstance(times, np.ndarray)
    with_task: Any = times.copy()
    without_task: Any = np.zeros_like(times) if has_rows else [0.0] * len(times)
    for task in order:
        longest = without_task[task]
        for neighbour, volume in edges[task]:
            length = crossing(with_task[neighbour], volume) if crossing else with_task[neighbour]
            if has_rows:
                longest = np.maximum(longest, length)
            elif length > longest:
                longest = length
        without_task[task] = longest
        with_task[task] += longest
    return Paths(with_task, without_task)
