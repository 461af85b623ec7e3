"""One re-planning: from the live jobs to a new order for every PE's queue."""

from collections.abc import Sequence
from itertools import takewhile
from weakref import WeakKeyDictionary

import numpy as np

from soc_sim.model.graph import Graph
from soc_sim.schedulers.heuristics.ranks import PerGraph
from soc_sim.schedulers.search.anneal.plans import Search
from soc_sim.schedulers.search.anneal.starts import Starts, list_rules
from soc_sim.schedulers.search.energy import ticks_per_joule
from soc_sim.schedulers.search.problem import ProblemBuilder
from soc_sim.schedulers.search.timer import NONE, Plan, Problem
from soc_sim.scheduling.interface import Execution, Job, Task, View

# Keeps the search for a huge job to some seconds.
_MOST_PLACEMENTS = 6e8
# A small job has deep local optima and is cheap to search, so it gets several tries.
_SOLO_TRIES = 16
_SOLO_PLACEMENTS = 1e7
# A unit of work costs later jobs this, times the cube of the jobs that arrivals find for each PE.
_CROWDING = 2.5
_MOST_CROWD = 0.7
_MENDING_SHARE = 10


class Planner:
    def __init__(
        self, view: View, moves: int | None, duplicate: bool, energy_weight: float
    ) -> None:
        self.placements = 0
        self._moves = moves
        self._duplicate = duplicate
        self._energy_weight = energy_weight
        self._admissions = self._jobs_found = 0
        self.builder = ProblemBuilder(view)
        self._rules = PerGraph(list_rules)
        self._solos: WeakKeyDictionary[Graph, Plan] = WeakKeyDictionary()

    def plan(self, new_jobs: Sequence[Job], view: View) -> tuple[list[list[Task]], set[Execution]]:
        """The tasks to queue on each PE, and the copies that stay ahead of them.

        With no new jobs, a short search mends the standing plan.
        """
        if new_jobs:
            self._admissions += 1
            self._jobs_found += len(view.jobs) - len(new_jobs)
        fixed = _fixed_copies(view)
        jobs = [job for job in view.jobs if any(task not in fixed for task in job.tasks)]
        tasks = [task for job in jobs for task in job.tasks if task not in fixed]
        problem = self._problem(jobs, tasks, fixed, view)
        starts = Starts(problem, tasks, new_jobs, view)
        listed = starts.by_list_rules([self._rules(job.graph, view) for job in new_jobs])
        appended = starts.followed_by([self.solo(job, view) for job in new_jobs])
        search = Search(problem, self._duplicate, view.rng)
        moves = self._budget(len(tasks), 12_000 + 120 * len(tasks))
        moves = moves if new_jobs else moves // _MENDING_SHARE
        best = search.improved(search.best_of([appended, *listed]), moves)
        self.placements += search.placements
        queues: list[list[Task]] = [[] for _ in view.resources]
        for number in best.order.tolist():
            for pe in {best.pins.item(number), *best.twins[number].tolist()} - {NONE}:
                queues[pe].append(tasks[number])
        return queues, {copy for copies in fixed.values() for copy in copies}

    def solo(self, job: Job, view: View) -> Plan:
        """The best plan for the application alone. It is searched for once, so at length."""
        if job.graph not in self._solos:
            size = len(job.tasks)
            problem = self._problem([job], job.tasks, {}, view)
            search = Search(problem, self._duplicate, view.rng)
            starts = Starts(problem, job.tasks, [job], view)
            start = search.best_of(starts.by_list_rules([self._rules(job.graph, view)]))
            moves = self._budget(size, 2_000 * min(size, 15) + 10 * size**2)
            tries = int(np.clip(_SOLO_PLACEMENTS / (size * moves + 1), 1, _SOLO_TRIES))
            self._solos[job.graph] = search.best_of(
                search.improved(start, moves) for _ in range(tries)
            )
            self.placements += search.placements
        return self._solos[job.graph]

    def _budget(self, tasks: int, usual: int) -> int:
        return min(usual, int(_MOST_PLACEMENTS / tasks)) if self._moves is None else self._moves

    def _problem(
        self,
        jobs: Sequence[Job],
        tasks: Sequence[Task],
        fixed: dict[Task, list[Execution]],
        view: View,
    ) -> Problem:
        """Work delays the jobs still to come, the more so the busier past arrivals found it."""
        problem, pes = self.builder.build(jobs, fixed, view), view.resources
        crowd = min(self._jobs_found / (self._admissions or 1) / len(pes), _MOST_CROWD)
        prices = _CROWDING * crowd**3 * np.nan_to_num(problem.times, posinf=0)
        if worth := ticks_per_joule(self._energy_weight, jobs, view):
            prices += worth * np.array([[view.energy(task, pe) for pe in pes] for task in tasks])
        return problem._replace(prices=prices)


def _fixed_copies(view: View) -> dict[Task, list[Execution]]:
    """Copies that have started, and the extra copies of those tasks that head a queue."""
    fixed: dict[Task, list[Execution]] = {}
    for job in view.jobs:
        for task in job.tasks:
            if task.status in ("running", "done"):
                fixed[task] = [copy for copy in view.executions(task) if copy.started]
    for pe in view.resources:
        leftovers = [copy for copy in view.running(pe) if not copy.task.job.tasks_left]
        heads = takewhile(lambda copy: copy.task.status in ("running", "done"), view.queue(pe))
        for copy in (*leftovers, *heads):
            fixed.setdefault(copy.task, []).append(copy)
    return fixed
