"""Dynamic level scheduling (Sih and Lee 1993), with the level that the paper calls DL1."""

from collections.abc import Iterator, Sequence
from math import inf
from statistics import median

import numpy as np

from soc_sim.model.graph import Graph
from soc_sim.schedulers.heuristics.finish_table import FinishTable
from soc_sim.schedulers.heuristics.ranks import PerGraph
from soc_sim.schedulers.planning import admitted_jobs
from soc_sim.scheduling.interface import Assign, Event, Job, JobAdmitted, View, is_unassigned


class Dls:
    """Plans each job at admission, always placing the (task, PE) pair with the highest level."""

    wakes_on = (JobAdmitted,)

    def __init__(self) -> None:
        self._levels = PerGraph(_levels_at_time_zero)

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Assign]:
        for job in admitted_jobs(events):
            yield from self._plan(job, view)

    def _plan(self, job: Job, view: View) -> Iterator[Assign]:
        levels, table = self._levels(job.graph, view), FinishTable(job.tasks, view)
        parents_left = {
            task: sum(map(is_unassigned, task.parents)) for task in job.tasks if is_unassigned(task)
        }
        table.add([task.index for task, left in parents_left.items() if not left])
        while len(table.waiting):
            dynamic_levels = levels[table.waiting, None] - table.finishes()
            row, pe = divmod(int(dynamic_levels.argmax()), len(view.resources))
            task = job.tasks[table.waiting[row]]
            yield from table.place(task.index, pe)
            children = [child for child in task.children if child in parents_left]
            for child in children:
                parents_left[child] -= 1
            table.add([child.index for child in children if not parents_left[child]])


def _levels_at_time_zero(graph: Graph, view: View) -> np.ndarray:
    """The paper's level is static level - start + (median - run time), so this less the finish."""
    medians = list(map(_adjusted_median, graph.ticks))
    static = list(medians)
    for task in reversed(graph.order):
        static[task] += max((static[child] for child, _ in graph.children[task]), default=0.0)
    return np.array(static) + medians


def _adjusted_median(ticks: Sequence[float]) -> float:
    """Over all PEs. Where that is infinite, the longest finite time."""
    return min(median(ticks), max(time for time in ticks if time < inf))
