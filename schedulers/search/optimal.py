"""Exact search for each job, with a proof of its answer or the width of the gap."""

import math
from collections.abc import Iterator, Sequence
from concurrent import futures
from functools import reduce
from math import nan
from statistics import mode
from typing import Any

import numpy as np
from ortools.sat.python import cp_model

from soc_sim.errors import InputError
from soc_sim.model.batch import Batch, batch_bound
from soc_sim.model.batch_timer import BatchProblem, batch_cost, count_in, first_sharers
from soc_sim.model.fields import Positive
from soc_sim.model.scenario import Scenario
from soc_sim.schedulers.planning import (
    admitted_jobs,
    assign_batch,
    complete_greedily,
    joined_midway,
)
from soc_sim.schedulers.reporting import Reporting
from soc_sim.schedulers.search.anneal.batch import best_assignment, default_moves
from soc_sim.schedulers.search.anneal.kernel import Search
from soc_sim.schedulers.search.anneal.planner import Planner, compile_kernels
from soc_sim.schedulers.search.problem import assignments
from soc_sim.schedulers.search.timer import Plan, Problem, blank_plan, evaluate, new_timer
from soc_sim.scheduling.interface import Assign, Event, Job, JobAdmitted, View
from soc_sim.support.jit import compiled, heed_interrupt

MOST_TASKS = 500
# The plan for an empty chip is a poor start on a busy one.
_HINT_MOVES = 5_000
# Times that are not finite decimals lose up to one of the solver's steps each: no real gap.
_ROUNDING = 1e-6
_MOST_STEPS = 1e9
_POLL_SECONDS = 0.05
# Building and simplifying a model is work that the solver's own limit does not count.
_FREE_TERMS = 5_000
_TERMS_PER_UNIT_OF_LIMIT = 2_000
_TASK_VISITS_PER_SECOND = 3e8


class Optimal(Reporting):
    """`limit` counts work, about a second to the unit, so a result repeats on any machine."""

    wakes_on = (JobAdmitted,)

    def __init__(self, limit: Positive = 10.0) -> None:
        compile_kernels()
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
        if not as_planned:
            verdict = (
                "not proved, since it plans without noise, contention, set-up, memory or overhead"
            )
            return {"proved": False, "optimality_gap": nan, "verdict": verdict}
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
        proved = not unproved and not self._overlapped
        return {"proved": proved, "optimality_gap": gap, "verdict": verdict}

    def _solve(self, job: Job, view: View) -> Iterator[Assign]:
        if job.graph.batch:
            clusters, value, bound = _solve_batch(
                job.graph.batch.under_load(view), self._limit, view.rng
            )
            yield from assign_batch(job, clusters, view)
        else:
            self._planner = self._planner or Planner(view, None, duplicate=False, energy_weight=0)
            problem = self._planner.builder.around_the_queues(job, view)
            hint = self._planner.solo(job, view)
            if len(problem.reserved):
                hint = Search(problem, False, view.rng).improved(hint, _HINT_MOVES)
            plan, value, bound = _solve_job(problem, hint, self._limit)
            yield from assignments(job, problem, plan, view)
        gap = 1 - bound / value if value else 0.0
        self._gaps.append(gap if gap > _ROUNDING else 0.0)


def _solve_job(problem: Problem, hint: Plan, limit: float) -> tuple[Plan, float, float]:
    """One job's least makespan on PEs, without duplication, by OR-Tools' CP-SAT.

    It improves on the hint. Returns a plan, its makespan and a bound, in ticks.
    """

    def makespan(plan: Plan) -> float:
        return evaluate(problem, plan, new_timer(problem))[0]

    plans, known = [hint], makespan(hint)
    critical_path = float((problem.times.min(1) + problem.tails).max())
    choices = (problem.times <= known).sum(1)
    terms = choices.sum() + choices[problem.parents].sum()
    if terms > _FREE_TERMS + limit * _TERMS_PER_UNIT_OF_LIMIT:
        return hint, known, critical_path
    step = _step(problem, known)
    model = _Model(problem, step, known)
    model.hint(hint)
    solver = cp_model.CpSolver()
    solver.parameters.max_deterministic_time = limit
    solver.parameters.num_workers = 1
    status = _solve_interruptibly(solver, model.model)
    if status in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        plans.append(model.plan(solver, hint))
    best = min(plans, key=makespan)
    bound = 0.0 if status == cp_model.INFEASIBLE else solver.best_objective_bound * step
    return best, makespan(best), max(bound, critical_path)


def _solve_interruptibly(solver: cp_model.CpSolver, model: cp_model.CpModel) -> Any:
    """Left to itself, CP-SAT takes Ctrl-C as a limit, and answers as if nothing had happened."""
    solver.parameters.catch_sigint_signal = False
    with futures.ThreadPoolExecutor(1) as thread:
        solving = thread.submit(solver.solve, model)
        try:
            while not solving.done():
                futures.wait([solving], _POLL_SECONDS)
        finally:
            # A search that has yet to begin does not hear the first request to stop.
            while not solving.done():
                solver.stop_search()
                futures.wait([solving], _POLL_SECONDS)
    return solving.result()


def _step(problem: Problem, horizon: float) -> float:
    """The solver's unit: the largest power of ten that divides every time, if that fits it."""
    times = np.concatenate(
        [problem.reserved.clip(0).ravel(), problem.times.ravel(), problem.delays.ravel()]
    )
    common = reduce(math.gcd, map(int, np.unique(times[times <= horizon])), 0) or 1
    step = 1
    while common % (10 * step) == 0 or horizon / step > _MOST_STEPS:
        step *= 10
    return float(step)


class _Model:
    """Times are rounded down to steps, so the solver's bound holds for the true times too."""

    def __init__(self, problem: Problem, step: float, known: float) -> None:
        def steps(ticks: float) -> int:
            return int(min(ticks, 2 * known + step) // step)

        self.model = model = cp_model.CpModel()
        horizon = steps(known) + 1
        times = problem.times.tolist()
        self._starts = [model.new_int_var(0, horizon, "") for _ in times]
        self._ends = [model.new_int_var(0, horizon, "") for _ in times]
        self._on = [
            {pe: model.new_bool_var("") for pe, time in enumerate(row) if time <= known}
            for row in times
        ]
        makespan = model.new_int_var(0, horizon, "")
        intervals: list[list[cp_model.IntervalVar]] = [[] for _ in problem.free]
        loads: list[list[cp_model.LinearExprT]] = [[] for _ in problem.free]
        for task, on in enumerate(self._on):
            start, end = self._starts[task], self._ends[task]
            sizes = {pe: steps(times[task][pe]) for pe in on}
            model.add_exactly_one(on.values())
            model.add(end == start + sum(sizes[pe] * chosen for pe, chosen in on.items()))
            model.add(makespan >= end)
            for pe, chosen in on.items():
                intervals[pe].append(
                    model.new_optional_fixed_size_interval_var(start, sizes[pe], chosen, "")
                )
                loads[pe].append(sizes[pe] * chosen)
            for edge in range(problem.first_input[task], problem.first_input[task + 1]):
                parent = problem.parents[edge]
                model.add(start >= self._ends[parent])
                for source, sends in self._on[parent].items():
                    # Most PEs are equally far, so only the others need a term.
                    delays = problem.delays[edge, problem.routes[source, list(on)]].tolist()
                    usual = mode(delays)
                    wait = steps(usual) + sum(
                        (steps(delay) - steps(usual)) * chosen
                        for delay, chosen in zip(delays, on.values(), strict=True)
                        if delay != usual
                    )
                    model.add(start >= self._ends[parent] + wait).only_enforce_if(sends)
        for pe, (on_pe, load) in enumerate(zip(intervals, loads, strict=True)):
            rows = problem.reserved[problem.first_reserved[pe] : problem.first_reserved[pe + 1]]
            for begins, ends in rows[rows[:, 0] < known].tolist():
                # Rounding must leave each gap at least as wide, and as early, as it truly is.
                first = -steps(-begins) if begins > 0 else 0
                if (size := steps(ends) - first) > 0:
                    on_pe.append(model.new_fixed_size_interval_var(first, size, ""))
            model.add_no_overlap(on_pe)
            model.add(makespan >= sum(load))
        model.minimize(makespan)

    def hint(self, plan: Plan) -> None:
        for task in plan.order.tolist():
            for pe, chosen in self._on[task].items():
                self.model.add_hint(chosen, pe == plan.pins.item(task))

    def plan(self, solver: cp_model.CpSolver, hint: Plan) -> Plan:
        def when(task: int) -> tuple[int, int]:
            return solver.value(self._starts[task]), solver.value(self._ends[task])

        # Tasks that take no time tie with their parents, which the hint's order has first.
        plan = blank_plan(sorted(hint.order.tolist(), key=when))
        plan.pins[:] = [next(pe for pe in on if solver.value(on[pe])) for on in self._on]
        return plan


def _solve_batch(
    batch: Batch, limit: float, rng: np.random.Generator
) -> tuple[list[int], float, float]:
    """A batch's least cost on clusters, by branch and bound.

    Returns each task's cluster, the cost, and a cost that nothing can beat.
    """
    tasks = len(batch.data)
    best = best_assignment(batch, default_moves(batch), rng)
    # With the largest tasks first, a partial cost soon comes near the whole.
    order = (batch.upload + batch.compute).min(1).argsort(kind="stable")[::-1]
    by_task = ("queues", "upload", "compute", "upload_energy", "compute_energy")
    problem = batch.problem._replace(
        **{name: getattr(batch.problem, name)[order] for name in by_task}
    )
    ordered, known = best[order], float(batch.cost(best))
    nodes = int(min(limit * _TASK_VISITS_PER_SECOND / tasks, 2**62))
    complete = _branch(problem, ordered, known, nodes)
    best[order] = ordered
    cost = float(batch.cost(best))
    return best.tolist(), cost, cost if complete else batch_bound(batch, fixed=True)


@compiled
def _branch(batch: BatchProblem, best: np.ndarray, least: float, nodes: int) -> bool:
    """Improves `best` in place. Adding a task never lowers a cost, so partial costs can prune."""
    tasks, clusters = batch.upload.shape
    cost_to_come = np.zeros(tasks + 1)
    for task in range(tasks - 1, -1, -1):
        cheapest = (batch.upload_energy[task] + batch.compute_energy[task]).min()
        cost_to_come[task] = cost_to_come[task + 1] + batch.energy_weight * cheapest
    sharers, chosen = first_sharers(batch), np.full(tasks, -1)
    depth = 0
    while depth >= 0 and nodes > 0:
        if chosen[depth] >= 0:
            count_in(batch, sharers, depth, chosen[depth], -1)
        chosen[depth] += 1
        if chosen[depth] == clusters:
            chosen[depth] = -1
            depth -= 1
            continue
        nodes -= 1
        if nodes % 4096 == 0:
            heed_interrupt()
        count_in(batch, sharers, depth, chosen[depth], 1)
        cost = batch_cost(batch, sharers, chosen, depth + 1) + cost_to_come[depth + 1]
        if cost < least and depth < tasks - 1:
            depth += 1
        elif cost < least:
            least = cost
            best[:] = chosen
    return depth < 0
