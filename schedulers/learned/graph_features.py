"""What the networks know of an application. Times are in units of the live jobs' typical task."""

from dataclasses import dataclass
from math import inf
from statistics import fmean

import numpy as np

from soc_sim.model.graph import Graph
from soc_sim.schedulers.heuristics.ranks import mean_times, upward_ranks
from soc_sim.scheduling.interface import Resource, Task, View

STATUSES = ("blocked", "ready", "queued", "running", "done")
STATUS_CODES = {status: code for code, status in enumerate(STATUSES)}
PE_FEATURES = 3


@dataclass(frozen=True, eq=False)
class GraphFeatures:
    support: np.ndarray
    """The share of PEs that can run each task."""
    times: np.ndarray
    """Columns: mean time, least time, upward rank, heaviest input, heaviest output."""
    heights: np.ndarray
    """Edges on the longest path to an exit."""
    edges: np.ndarray
    """Rows of (parent, child)."""
    ranks: list[float]
    typical_time: float


def graph_features(graph: Graph, view: View) -> GraphFeatures:
    least = [min(times) for times in graph.times]
    ranks = upward_ranks(graph, view)
    heaviest = [
        [max((view.mean_transfer_time(volume) for _, volume in edges), default=0) for edges in side]
        for side in (graph.parents, graph.children)
    ]
    heights = [0] * len(least)
    for task in reversed(graph.order):
        heights[task] = max((heights[child] + 1 for child, _ in graph.children[task]), default=0)
    edges = [(task, child) for task, edges in enumerate(graph.children) for child, _ in edges]
    return GraphFeatures(
        support=(np.array(graph.times) < inf).mean(1),
        times=np.column_stack([mean_times(graph), least, ranks, *heaviest]),
        heights=np.array(heights),
        edges=np.array(edges, dtype=np.int64).reshape(-1, 2),
        ranks=ranks,
        typical_time=fmean(least),
    )


def time_scale(features: list[GraphFeatures]) -> float:
    """Dividing by this lets one network serve workloads in any unit and of any size."""
    return sum(each.typical_time for each in features) / len(features) or 1.0


def pe_features(task: Task, pe: Resource, view: View, scale: float) -> tuple[float, ...]:
    """The wait for the PE, the run time there, and the wait for the task's inputs."""
    now = view.now
    times = (view.free_at(pe) - now, view.run_time(task, pe), view.inputs_at(task, pe) - now)
    return times[0] / scale, times[1] / scale, times[2] / scale
