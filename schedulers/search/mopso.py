"""MoPSO: a particle swarm maps each job's tasks, trading latency against energy.

The swarm is that of Coello, Pulido and Lechuga (2004).
"""

from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from soc_sim.model.batch import Batch, smallest_batch
from soc_sim.model.fields import AnyCase, PositiveCount
from soc_sim.schedulers.planning import admitted_jobs, assign_batch
from soc_sim.schedulers.reporting import Reporting
from soc_sim.schedulers.search.problem import (
    Energies,
    EnergyWeight,
    ProblemBuilder,
    assignments,
    check_energy_weight,
    smallest_problem,
)
from soc_sim.schedulers.search.timer import blank_plan, evaluate, evaluate_pins, new_timer
from soc_sim.scheduling.interface import Assign, Event, Job, JobAdmitted, View
from soc_sim.scheduling.ranks import PerGraph, upward_rank_order

_INERTIA = 0.4
_GRID_CELLS = 30

Size = Annotated[PositiveCount, Field(le=100_000)]


class Front(NamedTuple):
    """Points of which none is better than another on both objectives, by rising first objective."""

    positions: np.ndarray
    objectives: np.ndarray


class Mopso(Reporting):
    wakes_on = (JobAdmitted,)

    def __init__(
        self,
        particles: Size = 100,
        iterations: Size = 100,
        archive: Size = 100,
        energy_weight: EnergyWeight = 0.0,
        preset: Annotated[Literal["default", "paper"], AnyCase] = "default",
    ) -> None:
        self._sees_load = preset != "paper"
        self._budget = (particles, iterations, archive)
        self._energy_weight = energy_weight
        self._order = PerGraph(upward_rank_order)
        self._fronts = array("d")
        self._builder: ProblemBuilder | None = None
        _compile_timers()

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Assign]:
        for job in admitted_jobs(events):
            batch = job.graph.batch
            yield from self._on_clusters(job, batch, view) if batch else self._on_pes(job, view)

    def check_fit(self, scenario: Any) -> None:
        check_energy_weight(self._energy_weight, scenario)

    def run_summary(self, as_planned: bool) -> dict[str, Any]:
        return {"cost_evaluations": self._budget[0] * self._budget[1]}

    def run_tables(self) -> dict[str, dict[str, np.ndarray]]:
        job, latency, energy, chosen = np.array(self._fronts).reshape(-1, 4).T
        front = {"job": job.astype(int), "latency": latency, "energy": energy, "chosen": chosen > 0}
        return {"pareto": front}

    def _on_clusters(self, job: Job, batch: Batch, view: View) -> Iterator[Assign]:
        if self._sees_load:
            batch = batch.under_load(view)

        def objectives(choices: np.ndarray) -> np.ndarray:
            return np.column_stack(batch.latency_and_steps(choices))

        sizes = np.full(len(job.tasks), len(view.resources))
        front = pareto_front(objectives, sizes, view.rng, *self._budget)
        weights = (batch.latency_weight, batch.problem.energy_weight)
        latencies = front.objectives[:, 0] * batch.units_per_second
        clusters = self._choose(job, front, weights, latencies, batch.problem.joules_per_step)
        return assign_batch(job, clusters, view)

    def _on_pes(self, job: Job, view: View) -> Iterator[Assign]:
        """A particle picks one of each task's candidates. Tasks queue in HEFT's order."""
        self._builder = self._builder or ProblemBuilder(view)
        problem, order = self._builder.around_the_queues(job, view), self._order(job.graph, view)
        plan, timer, tasks = blank_plan(order), new_timer(problem), np.arange(len(order))
        cannot_run = np.isinf(problem.times)
        candidates = cannot_run.argsort(axis=1, kind="stable")
        energies = Energies([job], view)

        def objectives(choices: np.ndarray) -> np.ndarray:
            pins, latency = candidates[tasks, choices], np.empty(len(choices))
            evaluate_pins(problem, plan, timer, pins, latency)
            return np.column_stack([latency, energies.steps[tasks, pins].sum(1)])

        front = pareto_front(objectives, (~cannot_run).sum(1), view.rng, *self._budget)
        weights = (1, energies.ticks_per_step(self._energy_weight))
        latencies = job.graph.timebase.time(front.objectives[:, 0])
        choices = self._choose(job, front, weights, latencies, energies.joules_per_step)
        plan.pins[:] = candidates[tasks, choices]
        return assignments(job, problem, plan, view)

    def _choose(
        self,
        job: Job,
        front: Front,
        weights: tuple[float, float],
        latencies: np.ndarray,
        joules_per_step: float,
    ) -> list[int]:
        best = int((front.objectives @ weights).argmin())
        joules = front.objectives[:, 1] * joules_per_step
        for number, point in enumerate(zip(latencies.tolist(), joules.tolist(), strict=True)):
            self._fronts.fromlist([job.id, *point, number == best])
        return list(front.positions[best].tolist())


@cache
def _compile_timers() -> None:
    smallest_batch()
    problem, plan = smallest_problem(), blank_plan([0])
    evaluate(problem, plan, new_timer(problem))
    evaluate_pins(problem, plan, new_timer(problem), plan.pins[None].copy(), np.empty(1))


def pareto_front(
    evaluate: Callable[[np.ndarray], np.ndarray],
    sizes: np.ndarray,
    rng: np.random.Generator,
    particles: int,
    iterations: int,
    archive_size: int,
) -> Front:
    """Choice i is a whole number below `sizes[i]`. `evaluate` takes a row for each particle."""
    top = np.nextafter(sizes, 0)
    position = rng.random((particles, len(sizes))) * top
    velocity = np.zeros_like(position)
    best = Front(position, evaluate(position.astype(int)))
    archive = _archived(best, archive_size, rng)
    for iteration in range(1, iterations):
        leaders = archive.positions[_roulette(archive, particles, rng)]
        own_pull, leader_pull = rng.random((2, *position.shape))
        velocity = _INERTIA * velocity + own_pull * (best.positions - position)
        velocity += leader_pull * (leaders - position)
        position = position + velocity
        velocity[(position < 0) | (position > top)] *= -1
        position = position.clip(0, top)
        _mutate(position, top, max(1 - 2 * iteration / iterations, 0) ** 1.5, rng)
        objectives = evaluate(position.astype(int))
        better, worse = (objectives < best.objectives).any(1), (objectives > best.objectives).any(1)
        replaced = np.where(better == worse, rng.random(particles) < 0.5, better)[:, None]
        best = Front(
            np.where(replaced, position, best.positions),
            np.where(replaced, objectives, best.objectives),
        )
        seen = Front(
            np.vstack([archive.positions, position]), np.vstack([archive.objectives, objectives])
        )
        archive = _archived(seen, archive_size, rng)
    return Front(archive.positions.astype(int), archive.objectives)


def _mutate(
    position: np.ndarray, top: np.ndarray, strength: float, rng: np.random.Generator
) -> None:
    rows = np.flatnonzero(rng.random(len(position)) < strength)
    columns = rng.integers(len(top), size=len(rows))
    centre, reach = position[rows, columns], top[columns] * strength
    low, high = np.maximum(centre - reach, 0), np.minimum(centre + reach, top[columns])
    position[rows, columns] = np.minimum(rng.uniform(low, high), high)


def _archived(points: Front, size: int, rng: np.random.Generator) -> Front:
    order = np.lexsort(points.objectives.T[::-1])
    second = points.objectives[order, 1]
    kept = order[second < np.minimum.accumulate(np.append(np.inf, second[:-1]))]
    while len(kept) > size:
        crowding = _crowding(points.objectives[kept])
        kept = np.delete(kept, rng.choice(np.flatnonzero(crowding == crowding.max())))
    return Front(points.positions[kept], points.objectives[kept])


def _roulette(archive: Front, count: int, rng: np.random.Generator) -> np.ndarray:
    """A cell's weight is 10 over its members, and one of them is then drawn evenly."""
    weights = 10 / _crowding(archive.objectives) ** 2
    return rng.choice(len(weights), count, p=weights / weights.sum())


def _crowding(objectives: np.ndarray) -> np.ndarray:
    """How many points share each point's cell, on a grid that spans them all."""
    span = np.ptp(objectives, axis=0)
    shares = (objectives - objectives.min(0)) / np.where(span > 0, span, 1)
    cells = np.minimum(shares * _GRID_CELLS, _GRID_CELLS - 1).astype(int) @ (_GRID_CELLS, 1)
    return np.asarray(np.bincount(cells)[cells])
