"""The one answer to "what would this assignment of a batch cost?", compiled for searches."""

from typing import NamedTuple

import numpy as np

from soc_sim.model.batch_forecast import BatchForecast, time_added
from soc_sim.support.jit import compiled, inlined


class Sharers(NamedTuple):
    """How many tasks share each [queue, cluster] link, and each cluster."""

    link: np.ndarray
    cluster: np.ndarray


class BatchProblem(NamedTuple):
    """Seconds and steps of energy are by task and cluster, for a task that is alone there."""

    queues: np.ndarray
    upload: np.ndarray
    compute: np.ndarray
    upload_energy: np.ndarray
    compute_energy: np.ndarray
    joules_per_step: float
    latency_weight: float
    energy_weight: float
    """Of a step."""
    others: Sharers
    """Other batches' tasks."""
    forecast: BatchForecast | None
    """If there is one, it times whole assignments in place of the fixed shares."""


@compiled
def first_sharers(batch: BatchProblem) -> Sharers:
    return Sharers(batch.others.link.copy(), batch.others.cluster.copy())


@inlined
def count_in(batch: BatchProblem, sharers: Sharers, task: int, cluster: int, count: int) -> None:
    """A count of -1 takes the task out again."""
    sharers.link[batch.queues[task], cluster] += count
    sharers.cluster[cluster] += count


@inlined
def time_batch(
    batch: BatchProblem, sharers: Sharers, chosen: np.ndarray, tasks: int
) -> tuple[float, float]:
    """The latency and energy of the first `tasks`."""
    return _time_batch(batch, sharers, chosen, tasks, batch.forecast)


@inlined
def _time_batch(
    batch: BatchProblem,
    sharers: Sharers,
    chosen: np.ndarray,
    tasks: int,
    forecast: BatchForecast | None,
) -> tuple[float, float]:
    # Only for an argument does numba leave out the branch that None rules out.
    if forecast is not None:
        seconds, joules = time_added(forecast, chosen)
        return seconds, joules / batch.joules_per_step
    latency = energy = 0.0
    for task in range(tasks):
        here = chosen[task]
        link, cluster = sharers.link[batch.queues[task], here], sharers.cluster[here]
        latency = max(
            latency, batch.upload[task, here] * link + batch.compute[task, here] * cluster
        )
        energy += (
            batch.upload_energy[task, here] * link + batch.compute_energy[task, here] * cluster
        )
    return latency, energy


@inlined
def batch_cost(batch: BatchProblem, sharers: Sharers, chosen: np.ndarray, tasks: int) -> float:
    latency, energy = time_batch(batch, sharers, chosen, tasks)
    return batch.latency_weight * latency + batch.energy_weight * energy


@compiled
def time_assignments(batch: BatchProblem, assignments: np.ndarray) -> np.ndarray:
    """The latency and energy of each row."""
    figures, sharers = np.empty((2, len(assignments))), first_sharers(batch)
    for row, chosen in enumerate(assignments):
        for task, cluster in enumerate(chosen):
            count_in(batch, sharers, task, cluster, 1)
        figures[0, row], figures[1, row] = time_batch(batch, sharers, chosen, len(chosen))
        for task, cluster in enumerate(chosen):
            count_in(batch, sharers, task, cluster, -1)
    return figures
