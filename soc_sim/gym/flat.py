"""One ready task and the PEs, as a vector."""

import numpy as np

from soc_sim.schedulers.heuristics.ranks import PerGraph
from soc_sim.schedulers.learned.graph_features import graph_features, time_scale
from soc_sim.scheduling.interface import Task, View

_TASK_INPUTS = 6
_PE_INPUTS = 5
LARGEST_INPUT = 20.0


class FlatEncoder:
    def __init__(self) -> None:
        self._features = PerGraph(graph_features)

    def encode(self, task: Task, view: View) -> np.ndarray:
        job, now = task.job, view.now
        scale = time_scale([self._features(live.graph, view) for live in view.jobs])
        mean, _, rank, _, _ = self._features(job.graph, view).times[task.index]
        counts = [job.tasks_left, len(view.jobs), len(view.ready)]
        earliest = view.best_slot(task).finish
        pes = np.zeros((len(view.resources), _PE_INPUTS))
        for pe in view.candidates(task):
            waits = view.free_at(pe) - now, view.inputs_at(task, pe) - now
            later = view.finish_time(task, pe) - earliest
            pes[pe.index] = scale, view.run_time(task, pe), *waits, later
        times = np.array([mean, rank, now - job.admitted])
        inputs = np.concatenate([times / scale, counts, pes.ravel() / scale])
        return np.asarray(np.log1p(inputs).clip(0, LARGEST_INPUT), np.float32)

    @staticmethod
    def size(pes: int) -> int:
        return _TASK_INPUTS + pes * _PE_INPUTS
