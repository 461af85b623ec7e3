"""Exact search for each job, with a proof of its answer or the width of the gap."""

from collections.abc import Iterator, Sequence
from typing import Any

from soc_sim.errors import InputError
from soc_sim.model.fields import Positive
from soc_sim.model.scenario import Scenario
from soc_sim.schedulers.planning import admitted_jobs, complete_greedily, joined_midway, under_load
from soc_sim.schedulers.reporting import Reporting
from soc_sim.schedulers.search.anneal.planner import Planner
from soc_sim.schedulers.search.anneal.plans import Search, compile_kernel
from soc_sim.schedulers.search.optimal.batch import solve_batch
from soc_sim.schedulers.search.optimal.job import solve_job
from soc_sim.schedulers.search.problem import assignments
from soc_sim.scheduling.interface import Assign, Event, Job, JobAdmitted, View

MOST_TASKS = 500
# The plan for an empty chip is a poor start on a busy one.
_HINT_MOVES = 5_000
# Times that are not finite decimals lose up to one of the solver's steps each: no real gap.
_ROUNDING = 1e-6


class Optimal(Reporting):
    """`limit` counts work, about a second to the unit, so a result repeats on any machine."""

    wakes_on = (JobAdmitted,)

    def __init__(self, limit: Positive = 10.0) -> None:
        compile_kernel()
        self._limit = limit
        self._gaps: list[float] = []
        self._overlapped = False
        self._planner: Planner | None = None

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Assign]:
        self._overlapped |= len(view.jobs) > 1
        for job in admitted_jobs(events):
            yield from (
                complete_greedily([job], view) if joined_midway([job]) else self._solve(job, view)
            )

    def check_fit(self, scenario: Scenario) -> None:
        if (size := scenario.largest_job) > MOST_TASKS:
            raise InputError(
                f"optimal takes jobs of up to {MOST_TASKS} tasks, not {size:g}; try anneal"
            )

    def run_summary(self, as_planned: bool) -> dict[str, Any]:
        gap = max(self._gaps)
        unproved = sum(gap > 0 for gap in self._gaps)
        verdict = (
            "proved optimal among schedules without duplicates"
            if self._planner
            else "proved optimal"
        )
        if unproved:
            verdict = (
                f"not proved for {unproved} of {len(self._gaps)} jobs; the gap is at most {gap:.2%}"
            )
        if self._overlapped:
            verdict += ", for each job given the plans of earlier ones, not for the stream"
        if not as_planned:
            verdict += ", leaving out noise, contention and overhead"
        proved = not unproved and not self._overlapped and as_planned
        return {"proved": proved, "optimality_gap": gap, "verdict": verdict}

    def _solve(self, job: Job, view: View) -> Iterator[Assign]:
        if job.graph.batch:
            clusters, value, bound = solve_batch(
                under_load(job.graph.batch, view), self._limit, view.rng
            )
            for task, cluster in zip(job.tasks, clusters, strict=True):
                yield Assign(task, view.resources[cluster])
        else:
            self._planner = self._planner or Planner(view, None, duplicate=False, energy_weight=0)
            problem = self._planner.builder.around_the_queues(job, view)
            hint = self._planner.solo(job, view)
            if len(problem.reserved):
                hint = Search(problem, False, view.rng).improved(hint, _HINT_MOVES)
            plan, value, bound = solve_job(problem, hint, self._limit)
            yield from assignments(job, problem, plan, view)
        gap = 1 - bound / value if value else 0.0
        self._gaps.append(gap if gap > _ROUNDING else 0.0)
