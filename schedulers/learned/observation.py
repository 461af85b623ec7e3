"""What networks and agents see of a run: the features of an application and of a PE, and the live
jobs as a graph of arrays."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import inf
from statistics import fmean
from typing import NamedTuple

import numpy as np

from soc_sim.errors import InputError
from soc_sim.model.graph import Graph
from soc_sim.model.ticks import whole
from soc_sim.schedulers.planning import edge_list, finish_tick
from soc_sim.scheduling.interface import Assign, Job, Resource, Task, View, is_unassigned
from soc_sim.scheduling.ranks import (
    mean_ticks,
    optimistic_ticks,
    upward_ticks,
)
from soc_sim.scheduling.rules.facts import once_for_each_graph

STATUSES = ("blocked", "ready", "queued", "running", "done")
STATUS_CODES = {status: code for code, status in enumerate(STATUSES)}
# The wait for a PE, a task's run time there, and the wait for its inputs.
PE_INPUTS = 3

TASK_FEATURES = (
    *STATUSES,
    "may_assign",
    "mean_time",
    "least_time",
    "upward_rank",
    "rank_below_top",
    "earliest_finish",
    "age",
    "has_deadline",
    "laxity",
    "priority",
)
PE_FEATURES = ("free_in", "busy", "slowdown")
PAIR_FEATURES = (
    "run_time",
    "start",
    "finish_after_best",
    "idle_before",
    "outlook_after_best",
    "children_after_best",
)
LARGEST = 100.0


@dataclass(frozen=True, eq=False)
class GraphFeatures:
    """What the bundled networks know of an application. Times are in ticks."""

    support: np.ndarray
    """The share of PEs that can run each task."""
    times: np.ndarray
    """Columns: mean time, least time, upward rank, heaviest input, heaviest output."""
    heights: np.ndarray
    """Edges on the longest path to an exit."""
    edges: np.ndarray
    """Rows of (parent, child), by parent."""
    ranks: list[float]
    typical_time: float


@once_for_each_graph
def graph_features(graph: Graph) -> GraphFeatures:
    least = [min(ticks) for ticks in graph.ticks]
    ranks = list(map(whole, upward_ticks(graph)))
    heaviest = [
        [max((graph.routes.mean_delay(volume) for _, volume in edges), default=0) for edges in side]
        for side in (graph.parents, graph.children)
    ]
    edges, _ = edge_list(graph)
    return GraphFeatures(
        support=(graph.tick_table < inf).mean(1),
        times=np.column_stack([mean_ticks(graph), least, ranks, *heaviest]),
        heights=np.array(graph.paths_to_exit([1] * len(least)).without_task, np.int64),
        edges=edges[edges[:, 0].argsort(kind="stable")],
        ranks=ranks,
        typical_time=fmean(least),
    )


def time_scale(features: list[GraphFeatures]) -> float:
    """Dividing by this lets one network serve workloads in any unit and of any size."""
    return sum(each.typical_time for each in features) / len(features) or 1.0


def ticks_since_admission(job: Job, view: View) -> float:
    return view.in_ticks.now - job.graph.timebase.ticks(job.admitted)


def empty_arrays(first: tuple[int, ...], tasks: int, edges: int, pes: int) -> dict[str, np.ndarray]:
    """For so many tasks and a last row that is none. `first` is any axes before their own."""
    shapes = {
        "tasks": (tasks + 1, len(TASK_FEATURES)),
        "edge_features": (edges, 1),
        "pes": (pes, len(PE_FEATURES)),
        "run_times": (tasks + 1, pes),
        "pairs": (tasks + 1, pes, len(PAIR_FEATURES)),
    }
    return {name: np.zeros((*first, *shape), np.float32) for name, shape in shapes.items()} | {
        "edge_index": np.zeros((*first, 2, edges), np.int64),
        "mask": np.zeros((*first, tasks + 1, pes), np.int8),
    }


class Encoded(NamedTuple):
    arrays: dict[str, np.ndarray]
    tasks: list[Task]
    """The task of each row."""


class _Fixed(NamedTuple):
    times: np.ndarray
    """[task, (mean, least, upward rank)], in ticks."""
    ahead: np.ndarray
    edges: np.ndarray
    delays: np.ndarray
    delays_by_route: np.ndarray


@once_for_each_graph
def _fixed(graph: Graph) -> _Fixed:
    edges, volumes = edge_list(graph)
    return _Fixed(
        times=np.column_stack([mean_ticks(graph), graph.tick_table.min(1), upward_ticks(graph)]),
        ahead=optimistic_ticks(graph),
        edges=edges,
        delays=np.array([graph.routes.mean_delay(volume) for volume in volumes]),
        delays_by_route=graph.routes.delay_table(volumes),
    )


def may_assign(task: Task) -> bool:
    """Whether it is unassigned and all its parents are assigned."""
    return is_unassigned(task) and not any(map(is_unassigned, task.parents))


class Waiting:
    """Late binding within one instant: a task that is given to a busy PE waits for it."""

    def __init__(self, view: View) -> None:
        if any(job.graph.batch for job in view.jobs[:1]):
            raise InputError("action 'late' is not for clusters, which are never full")
        self._view, self._tasks = view, set[Task]()
        self.pencilled = np.zeros(len(view.resources))
        """By PE: when those that wait for it would be through."""

    def is_idle(self, pe: Resource) -> bool:
        return not (self._view.running(pe) or self._view.queue(pe))

    def open_tasks(self) -> list[Task]:
        view, idle = self._view, set(filter(self.is_idle, self._view.resources))
        undecided = (task for task in view.ready if task not in self._tasks)
        return [task for task in undecided if not idle.isdisjoint(view.candidates(task))]

    def finish(self, task: Task, pe: Resource) -> float:
        ticks = task.job.graph.ticks[task.index][pe.index] * self._view.slowdown(pe)
        in_turn = self.pencilled[pe.index] + ticks
        return max(self._view.in_ticks.finish_time(task, pe), float(in_turn))

    def choose(self, task: Task, pe: Resource) -> list[Assign]:
        if self.is_idle(pe):
            return [Assign(task, pe)]
        self.pencilled[pe.index] = self.finish(task, pe)
        self._tasks.add(task)
        return []

    def let_all_wait(self) -> None:
        self._tasks.update(self._view.ready)


class GraphEncoder:
    """What a user's agent or network sees.

    Times are in mean run times of the tasks shown, so that a policy carries over to other graphs
    and platforms. With `max_tasks` and `max_edges`, the arrays are padded to those sizes.
    """

    def __init__(self, max_tasks: int | None = None, max_edges: int | None = None) -> None:
        self._max_tasks, self._max_edges = max_tasks, max_edges

    def encode(
        self, view: View, only: Collection[Task] | None = None, late: Waiting | None = None
    ) -> Encoded:
        """The mask allows every task that `may_assign`, or `only` those."""
        jobs = self._shown(view, only)
        tasks = [task for job in jobs for task in job.tasks]
        rows, pes = (self._max_tasks or len(tasks)) + 1, len(view.resources)
        fixed = [_fixed(job.graph) for job in jobs]
        firsts = np.cumsum([0, *(len(job.tasks) for job in jobs)])[:-1]
        edges = np.concatenate(
            [np.zeros((0, 2), np.int64), *(f.edges + n for f, n in zip(fixed, firsts, strict=True))]
        )
        empty = empty_arrays((), rows - 1, self._max_edges or len(edges), pes)
        padded, mask = empty.pop("edge_index"), empty.pop("mask")
        # Padding edges loop on the last row, where they disturb nothing.
        padded[:], padded[:, : len(edges)] = rows - 1, edges.T
        arrays = {name: array.astype(float) for name, array in empty.items()}
        if jobs:
            self._fill(arrays, mask, edges.T, jobs, tasks, only, late, view)
        bounded = {name: a.clip(-LARGEST, LARGEST).astype(np.float32) for name, a in arrays.items()}
        return Encoded({**bounded, "edge_index": padded, "mask": mask}, tasks)

    def _shown(self, view: View, only: Collection[Task] | None) -> list[Job]:
        """The oldest jobs with work to assign that fit. The others wait for their turn."""
        shown: list[Job] = []
        tasks = edges = 0
        first = {task.job for task in only or ()}
        for job in sorted(view.jobs, key=lambda job: job not in first):
            if not any(map(is_unassigned, job.tasks)):
                continue
            tasks, edges = tasks + len(job.tasks), edges + len(_fixed(job.graph).edges)
            if tasks > (self._max_tasks or inf) or edges > (self._max_edges or inf):
                if not shown:
                    size = f"a job has {tasks} tasks and {edges} edges"
                    raise InputError(f"{size}; raise 'max_tasks' or 'max_edges'")
                break
            shown.append(job)
        return shown

    def _fill(
        self,
        arrays: dict[str, np.ndarray],
        mask: np.ndarray,
        edges: np.ndarray,
        jobs: Sequence[Job],
        tasks: Sequence[Task],
        only: Collection[Task] | None,
        late: Waiting | None,
        view: View,
    ) -> None:
        exact, pes, count = view.in_ticks, view.resources, len(tasks)
        fixed = [_fixed(job.graph) for job in jobs]
        times, ahead, _, delays, by_route = map(np.concatenate, zip(*fixed, strict=True))
        scale = times[:, 0].mean() or 1.0
        slowdowns = [view.slowdown(pe) for pe in pes]
        run_times = np.concatenate([job.graph.tick_table for job in jobs]) * slowdowns
        free = np.array([exact.free_at(pe) for pe in pes])
        busy = [not late.is_idle(pe) for pe in pes] if late else free > exact.now
        free = np.maximum(free, late.pencilled) if late else free

        is_open = set(only).__contains__ if only else may_assign
        finish_time = late.finish if late else exact.finish_time
        chosen = [number for number, task in enumerate(tasks) if is_open(task)]
        finish = np.full((len(chosen), len(pes)), inf)
        for row, number in zip(finish, chosen, strict=True):
            for pe in view.candidates(tasks[number]):
                row[pe.index] = finish_time(tasks[number], pe)
        mask[chosen] = able = np.isfinite(run_times[chosen])
        own_times = np.where(able, run_times[chosen], 0)
        start, outlook = finish - own_times, finish + ahead[chosen]
        best, soonest = finish.min(1, keepdims=True), start.min(initial=inf)
        pairs = [own_times, start - soonest, finish - best, np.maximum(start - free, 0)]
        finishes = np.full(run_times.shape, inf)
        finishes[chosen] = finish
        onward = _through_children(tasks, edges, by_route, finishes, run_times + ahead, free, view)
        pairs += [each - each.min(1, keepdims=True) for each in (outlook, onward[chosen])]
        arrays["pairs"][chosen] = np.where(able[..., None], np.stack(pairs, -1), 0) / scale

        features = dict(zip(TASK_FEATURES, arrays["tasks"][:count].T, strict=True))
        arrays["tasks"][range(count), [STATUS_CODES[task.status] for task in tasks]] = 1
        features["may_assign"][chosen] = 1
        features["mean_time"][:], features["least_time"][:], rank = times.T / scale
        top = rank[chosen].max(initial=0)
        features["upward_rank"][:] = rank / (rank.max() or 1)
        features["rank_below_top"][:] = top - rank
        features["earliest_finish"][chosen] = (best[:, 0] - soonest) / scale
        ticks = jobs[0].graph.timebase.ticks
        of_jobs = [
            (
                ticks_since_admission(job, view) / scale,
                job.deadline is not None,
                (ticks(job.deadline) - exact.now) / scale if job.deadline is not None else 0,
                job.priority,
            )
            for job in jobs
        ]
        arrays["tasks"][:count, -4:] = np.repeat(of_jobs, [len(job.tasks) for job in jobs], 0)
        features["laxity"] -= rank * features["has_deadline"]

        arrays["run_times"][:count] = np.where(run_times < inf, run_times, 0) / scale
        arrays["edge_features"][: len(delays), 0] = delays / scale
        arrays["pes"][:] = np.column_stack([(free - free.min()) / scale, busy, slowdowns])


def _through_children(
    tasks: Sequence[Task],
    edges: np.ndarray,
    delays: np.ndarray,
    finishes: np.ndarray,
    to_exit: np.ndarray,
    free: np.ndarray,
    view: View,
) -> np.ndarray:
    """[task, PE]: PEFT's outlook, but each child also waits for its PE and its other parents."""
    graph, (parents, children) = tasks[0].job.graph, edges
    routes, can_start = graph.routes.between, np.full(finishes.shape, free, float)
    open_edges = np.isfinite(finishes).any(1)[parents]
    has_open_parent = np.zeros(len(tasks), bool)
    has_open_parent[children[open_edges]] = True
    for edge in np.flatnonzero(has_open_parent[children] & ~open_edges):
        for copy in view.executions(tasks[parents[edge]])[:1]:
            there = finish_tick(copy) + delays[edge, routes[copy.resource.index]]
            can_start[children[edge]] = np.maximum(can_start[children[edge]], there)
    parents, children = parents[open_edges], children[open_edges]
    there = finishes[parents, :, None] + delays[open_edges][:, routes]
    ends = np.maximum(there, can_start[children, None]) + to_exit[children, None]
    outlook = finishes.copy()
    np.maximum.at(outlook, parents, ends.min(2))
    return outlook
