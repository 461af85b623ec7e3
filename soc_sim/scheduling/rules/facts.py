"""What a rule can read of a task and of a PE. The manual says what each fact means."""

from collections.abc import Callable
from functools import wraps
from types import MappingProxyType
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from soc_sim.model.graph import Graph
from soc_sim.model.graph_block import AnyGraph
from soc_sim.model.ticks import whole_array
from soc_sim.scheduling.ranks import mean_ticks, optimistic_ticks, upward_ticks

Found = TypeVar("Found")
Table = Callable[[AnyGraph], np.ndarray]


def once_for_each_graph(work_out: Callable[[Any], Found]) -> Callable[[AnyGraph], Found]:
    """A tuning makes thousands of runs on the same graphs."""
    known: WeakKeyDictionary[AnyGraph, Found] = WeakKeyDictionary()

    @wraps(work_out)
    def recall(graph: AnyGraph) -> Found:
        if graph not in known:
            known[graph] = work_out(graph)
        return known[graph]

    return recall


def _remembered(table: Table) -> Table:
    """A drawn graph's is a part of its block's."""
    recall = once_for_each_graph(table)

    def whole_or_part(graph: AnyGraph) -> np.ndarray:
        if isinstance(graph, Graph) and graph.drawn_in:
            block, tasks = graph.drawn_in
            return recall(block)[tasks]
        return recall(graph)

    return whole_or_part


def can_run(graph: AnyGraph) -> np.ndarray:
    return np.isfinite(graph.tick_table)


@_remembered
def _ranks(graph: AnyGraph) -> np.ndarray:
    return whole_array(np.array(upward_ticks(graph)))


_outlook = _remembered(optimistic_ticks)
_paths = _remembered(lambda graph: optimistic_ticks(graph, true_transfers=True))

# These follow from a job's graph alone. Times are in ticks.
FIXED_OF_TASK = MappingProxyType[str, Table](
    {
        "index": lambda graph: graph.indexes,
        "rank": _ranks,
        "ahead": lambda graph: whole_array(_outlook(graph).mean(1, where=can_run(graph))),
        "path": _remembered(lambda graph: (graph.tick_table + _paths(graph)).min(1)),
        "least_time": lambda graph: graph.tick_table.min(1),
        "mean_time": _remembered(lambda graph: np.array(mean_ticks(graph))),
        "choices": lambda graph: can_run(graph).sum(1),
        "pe_count": lambda graph: np.full(len(graph.tick_table), graph.tick_table.shape[1]),
    }
)
FIXED_OF_PE = MappingProxyType[str, Table](
    {
        "index": lambda graph: np.indices(graph.tick_table.shape)[1],
        "place": lambda graph: can_run(graph).cumsum(1) - 1,
        "ahead": lambda graph: whole_array(_outlook(graph)),
        "path": _paths,
    }
)

WHEN_BINDING_LATE = ("job_path", "ready_tasks", "busy_pes")
OF_JOB = ("age", "admitted", "deadline", "priority", "job_id", "work_left")
OF_PROGRESS = ("running", "share_left")
CHANGING_OF_TASK = (
    *OF_JOB,
    "now",
    "earliest_finish",
    "random",
    "last_pe",
    *WHEN_BINDING_LATE,
    *OF_PROGRESS,
)
CHANGING_OF_PE = (
    "start",
    "finish",
    "time",
    "transfer",
    "energy",
    "free",
    "inputs_at",
    "setup",
    "memory_wait",
    "given",
)
TEXT_OF_TASK, TEXT_OF_PE = ("name", "app"), ("name", "type")
OF_ARRAYS = ("size", "shape", "ndim")
"""These stand for the attributes of arrays."""

OF_TASK = (*FIXED_OF_TASK, *CHANGING_OF_TASK, *TEXT_OF_TASK)
OF_PE = (*FIXED_OF_PE, *CHANGING_OF_PE, *TEXT_OF_PE)
CHANGING = frozenset(CHANGING_OF_TASK + CHANGING_OF_PE)
TIMES = frozenset(
    {"rank", "ahead", "path", "least_time", "mean_time", "now", "age", "admitted", "deadline"}
    | {"work_left", "earliest_finish", "job_path", *CHANGING_OF_PE}
) - {"energy"}
