"""Task priorities and the orders that planners take from them."""

from collections.abc import Callable, Iterable, Sequence
from heapq import heapify, heappop, heappush
from math import inf
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from soc_sim.model.graph import Crossing, Graph
from soc_sim.model.graph_block import AnyGraph, GraphBlock
from soc_sim.model.ticks import whole
from soc_sim.scheduling.interface import Task, View

T = TypeVar("T")

_CLEARLY_LESS = 1 - 1e-13


class PerGraph(Generic[T]):
    """Works something out once for each graph, rather than once for each job."""

    def __init__(self, compute: Callable[[Graph, View], T]) -> None:
        self._compute = compute
        self._known: WeakKeyDictionary[Graph, T] = WeakKeyDictionary()

    def __call__(self, graph: Graph, view: View) -> T:
        if graph not in self._known:
            self._known[graph] = self._compute(graph, view)
        return self._known[graph]


def mean_ticks(graph: AnyGraph) -> list[float]:
    """Each task's mean run time over the resources that can run it. Means are not whole ticks."""
    able = graph.tick_table < inf
    return (np.where(able, graph.tick_table, 0).sum(1) / able.sum(1)).tolist()


def upward_ticks(graph: AnyGraph) -> list[float]:
    """The longest path from each task to an exit, in mean run and transfer times."""
    return graph.paths_to_exit(mean_ticks(graph), _mean_crossing(graph)).with_task


def downward_ticks(graph: Graph) -> list[float]:
    """The longest path from an entry to each task's start, in mean run and transfer times."""
    return graph.paths_from_entry(mean_ticks(graph), _mean_crossing(graph)).without_task


def _mean_crossing(graph: AnyGraph) -> Crossing:
    mean_delay = graph.routes.mean_delay
    return lambda length, volume: length + mean_delay(volume)


def optimistic_ticks(graph: AnyGraph, true_transfers: bool = False) -> np.ndarray:
    """PEFT's table: for each task and PE, the least time from its finish there to an exit.

    PEFT itself charges the mean transfer time for any move to another PE.
    """
    routes = graph.routes

    def onward(staying: np.ndarray, volume: float) -> np.ndarray:
        return np.minimum(staying, staying.min(-1, keepdims=True) + routes.mean_delay(volume))

    crossing = routes.least_onward if true_transfers else onward
    return graph.paths_to_exit(graph.tick_table, crossing).without_task


def first_least(times: Sequence[float]) -> int:
    """Where the least time is, with no say for rounding in a tie. Users' schedulers import it."""
    least = min(times)
    return next(index for index, time in enumerate(times) if time * _CLEARLY_LESS <= least)


def mean_times(graph: Graph) -> list[float]:
    return list(map(graph.timebase.time, mean_ticks(graph)))


def upward_ranks(graph: Graph, view: View | None = None) -> list[float]:
    """In the platform's unit. Each is rounded to a tick, so equal sums of means tie."""
    return [graph.timebase.time(whole(rank)) for rank in upward_ticks(graph)]


def priority_order(priorities: Sequence[float], parents: Sequence[Iterable[int]]) -> list[int]:
    """Always the highest priority among those whose parents are taken; ties to the lower number."""
    children: list[list[int]] = [[] for _ in priorities]
    waiting = [0] * len(priorities)
    for child, its_parents in enumerate(parents):
        for parent in its_parents:
            children[parent].append(child)
            waiting[child] += 1
    free = [(-priorities[number], number) for number, count in enumerate(waiting) if not count]
    heapify(free)
    order = []
    while free:
        _, number = heappop(free)
        order.append(number)
        for child in children[number]:
            waiting[child] -= 1
            if not waiting[child]:
                heappush(free, (-priorities[child], child))
    return order


def graph_order(graph: Graph, priorities: Sequence[float]) -> list[int]:
    return priority_order(priorities, [[parent for parent, _ in edges] for edges in graph.parents])


def block_order(block: GraphBlock, keys: np.ndarray) -> np.ndarray:
    """`graph_order` for each of its graphs, with the least key first."""
    (starts, _, _, (parent, child, _)), graph_of = block.shapes, block.shapes.graph_of_task
    order = block.indexes[np.lexsort((keys, graph_of))]
    overtakes = (keys[child] < keys[parent]) | ((keys[child] == keys[parent]) & (child < parent))
    for number in np.unique(graph_of[child[overtakes]]).tolist():
        tasks = slice(starts[number], starts[number + 1])
        order[tasks] = graph_order(block.graph(number), (-keys[tasks]).tolist())
    return np.asarray(order)


def upward_rank_order(graph: Graph, view: View) -> list[int]:
    return graph_order(graph, list(map(whole, upward_ticks(graph))))


def task_order(tasks: Sequence[Task], priorities: Sequence[float]) -> list[Task]:
    """`priority_order` over tasks of any jobs. Parents outside `tasks` count as taken."""
    number = {task: index for index, task in enumerate(tasks)}
    parents = [[number[parent] for parent in task.parents if parent in number] for task in tasks]
    return [tasks[index] for index in priority_order(priorities, parents)]
