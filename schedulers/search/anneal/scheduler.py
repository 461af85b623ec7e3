"""On each admission, re-plans all that has not started to minimise the live jobs' finish times.

When noise takes the run away from the plan, it mends the plan.
"""

from collections.abc import Iterator, Sequence
from math import inf
from statistics import fmean
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from soc_sim.model.batch import Batch
from soc_sim.model.fields import Count
from soc_sim.model.graph import Graph
from soc_sim.schedulers.planning import (
    admitted_jobs,
    assign_batch,
    complete_greedily,
    finish_tick,
    joined_midway,
    requeue,
)
from soc_sim.schedulers.reporting import Reporting
from soc_sim.schedulers.search.anneal.batch import (
    best_assignment,
    compile_batch_kernel,
    default_moves,
)
from soc_sim.schedulers.search.anneal.planner import Planner, compile_kernels
from soc_sim.schedulers.search.problem import EnergyWeight, check_energy_weight
from soc_sim.scheduling.interface import (
    Action,
    Assign,
    Event,
    Job,
    JobAdmitted,
    Resource,
    Task,
    TaskFinished,
    View,
    work_on,
)
from soc_sim.scheduling.ranks import PerGraph

# In typical run times, for a plan of up to `_USUAL_PLAN` tasks; a larger plan gets more.
_TOLERATED_DRIFT = 0.25
_USUAL_PLAN = 200
_OVERHEADS_WORTH_MENDING = 4


def _tolerance(graph: Graph, view: View) -> float:
    if graph.routes.shared:
        # Moving a task starts its transfers again, which costs more than mending gains.
        return inf
    return _TOLERATED_DRIFT * fmean(map(min, graph.ticks)) or inf


def _has_queued_work(view: View) -> bool:
    return any(task.status == "queued" for job in view.jobs for task in job.tasks)


class Anneal(Reporting):
    wakes_on = (JobAdmitted, TaskFinished)

    def __init__(
        self,
        moves: Annotated[Count, Field(le=10**12)] | None = None,
        duplicate: bool = True,
        energy_weight: EnergyWeight = 0.0,
    ) -> None:
        compile_kernels()
        compile_batch_kernel()
        self._moves = moves
        self._duplicate = duplicate
        self._energy_weight = energy_weight
        self.planner: Planner | None = None
        self._evaluations: list[int] = []
        self._expected: dict[tuple[Task, Resource], float] = {}
        self._tolerance = PerGraph(_tolerance)

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Action]:
        begun = joined_midway(jobs := admitted_jobs(events))
        yield from complete_greedily(begun, view)
        jobs = [job for job in jobs if job not in begun]
        mends = begun and not begun[0].graph.batch and _has_queued_work(view)
        for job in jobs:
            if job.graph.batch:
                yield from self._on_clusters(job, job.graph.batch, view)
        if (jobs and not jobs[0].graph.batch) or mends or self._has_drifted(events, view):
            if self.planner is None:
                self.planner = Planner(view, self._moves, self._duplicate, self._energy_weight)
            yield from requeue(*self.planner.plan(jobs, view), view)
            copies = [c for pe in view.resources for c in work_on(pe, view)]
            self._expected = {(copy.task, copy.resource): finish_tick(copy) for copy in copies}

    def _has_drifted(self, events: Sequence[Event], view: View) -> bool:
        """Whether a task ended far from its planned time, with work left that could be moved.

        Mending costs the square of the plan, and the scheduler's own overhead.
        """
        drift, now = 0.0, view.in_ticks.now
        for event in events:
            if isinstance(event, TaskFinished) and self._expected:
                error = abs(now - self._expected.get((event.task, event.resource), now))
                if error > _OVERHEADS_WORTH_MENDING * (view.in_ticks.earliest - now):
                    drift = max(drift, error / self._tolerance(event.task.job.graph, view))
                else:
                    drift = 0.0
        return drift > max(1, len(self._expected) / _USUAL_PLAN) and _has_queued_work(view)

    def check_fit(self, scenario: Any) -> None:
        check_energy_weight(self._energy_weight, scenario)

    def run_summary(self, as_planned: bool) -> dict[str, Any]:
        return {"cost_evaluations": float(np.mean(self._evaluations))} if self._evaluations else {}

    def _on_clusters(self, job: Job, batch: Batch, view: View) -> Iterator[Assign]:
        moves = default_moves(batch) if self._moves is None else self._moves
        self._evaluations.append(moves)
        clusters = best_assignment(batch.under_load(view), moves, view.rng).tolist()
        return assign_batch(job, clusters, view)
