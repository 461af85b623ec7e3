"""One batch on one cloud, with the MHDNNL paper's cost function (its equation 9)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from soc_sim.model.energy_steps import in_steps
from soc_sim.model.ticks import as_written

if TYPE_CHECKING:
    from soc_sim.model.batch_timer import BatchProblem


class LiveTasks(NamedTuple):
    """The unfinished tasks of a cloud, and the seconds that each still needs if it is alone."""

    jobs: np.ndarray
    queues: np.ndarray
    clusters: np.ndarray
    upload: np.ndarray
    compute: np.ndarray


class _CloudView(Protocol):
    @property
    def in_ticks(self) -> Any: ...


@dataclass(frozen=True, eq=False)
class Batch:
    """Arrays are indexed by task, then by cluster. Times are in seconds."""

    queues: np.ndarray
    """The number of each task's queue."""
    data: np.ndarray
    cycles: np.ndarray
    upload: np.ndarray
    """How long each task takes with the link to itself."""
    compute: np.ndarray
    """How long each task takes with the cluster to itself."""
    transfer_power: np.ndarray
    compute_power: np.ndarray
    latency_weight: float
    energy_weight: float
    units_per_second: float
    """The platform's time units in a second."""
    others: tuple[np.ndarray, np.ndarray] | None = None
    """How many tasks of other batches share each [queue, cluster] link, and each cluster."""
    live: LiveTasks | None = None
    """If given, the figures are what the batch adds to those of all, under fluid sharing."""

    def under_load(self, view: _CloudView, exact: bool = False) -> "Batch":
        """The batch, with figures that count the tasks that are on the links and clusters now.

        Each counts as a share that lasts the whole batch. With `exact`, they are run to their ends
        beside it instead, and what it costs their batches is added to its own figures.
        """
        cloud = view.in_ticks
        return replace(self, others=cloud.sharers(), live=cloud.live_tasks() if exact else None)

    def latency_and_energy(self, assignments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For any array whose last axis holds each task's cluster."""
        latency, steps = self.latency_and_steps(assignments)
        return latency, np.asarray(steps * self.problem.joules_per_step)

    def latency_and_steps(self, assignments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same with exact energy, for a search to compare."""
        assignments = np.asarray(assignments)
        tasks, clusters = self.upload.shape
        if assignments.shape[-1:] != (tasks,) or not (
            0 <= assignments.min() <= assignments.max() < clusters
        ):
            raise ValueError(
                f"expected a cluster from 0 to {clusters - 1} for each of {tasks} tasks"
            )
        from soc_sim.model.batch_timer import time_assignments

        rows = np.ascontiguousarray(assignments.reshape(-1, tasks), np.int64)
        latency, energy = time_assignments(self.problem, rows).reshape(2, *assignments.shape[:-1])
        return np.asarray(latency), np.asarray(energy)

    def cost(self, assignments: np.ndarray) -> np.ndarray:
        latency, steps = self.latency_and_steps(assignments)
        return np.asarray(self.latency_weight * latency + self.problem.energy_weight * steps)

    def as_slowed(self) -> "Batch":
        """With each task's times as they would be beside the other batches' tasks."""
        if self.others is None:
            return self
        links, clusters = self.others
        upload, compute = self.upload * (1 + links[self.queues]), self.compute * (1 + clusters)
        return replace(self, upload=upload, compute=compute, others=None, live=None)

    @cached_property
    def problem(self) -> "BatchProblem":
        """As the compiled timer takes it. Importing numba is slow, and only searches need it."""
        from soc_sim.model.batch_forecast import new_forecast
        from soc_sim.model.batch_timer import BatchProblem, Sharers

        clusters = len(self.compute_power)
        others = self.others or (np.zeros((self.queues.max() + 1, clusters)), np.zeros(clusters))
        joules = np.array([self.upload * self.transfer_power, self.compute * self.compute_power])
        (upload_energy, compute_energy), step = in_steps(joules)
        forecast = None
        if self.live:
            watts = np.column_stack([self.transfer_power, self.compute_power]).astype(float)
            forecast = new_forecast(self.queues, self.upload, self.compute, watts, self.live)
        return BatchProblem(
            queues=self.queues.astype(np.int64),
            upload=self.upload.copy(),
            compute=self.compute.copy(),
            upload_energy=upload_energy,
            compute_energy=compute_energy,
            joules_per_step=step,
            latency_weight=float(self.latency_weight),
            energy_weight=as_written(self.energy_weight * step),
            others=Sharers(*others),
            forecast=forecast,
        )


@cache
def smallest_batch(forecast: bool = False) -> Batch:
    """For compiling kernels, or loading them from numba's cache, before any decision is timed."""
    one, table = np.ones(1), np.ones((1, 1))
    first = np.zeros(1, np.int64)
    live = LiveTasks(first, first, first, one, one) if forecast else None
    batch = Batch(first, one, one, table, table, one, one, 1.0, 1.0, 1.0, live=live)
    batch.cost(batch.queues)
    return batch


def batch_bound(batch: Batch, fixed: bool) -> float:
    """For a batch's cost. Fixed shares last the whole batch, which allows a tighter one."""
    upload_energy = batch.upload * batch.transfer_power
    compute_energy = batch.compute * batch.compute_power
    queues = [batch.queues == queue for queue in np.unique(batch.queues)]
    latency = max(
        (batch.upload + batch.compute).min(1).max(),
        _shared_time(batch.compute),
        *(_shared_time(batch.upload[queue]) for queue in queues),
    )
    energy = (upload_energy + compute_energy).min(1).sum()
    if fixed:
        # By Cauchy-Schwarz, n tasks that share one rate take at least (sum of roots) squared.
        parts = [compute_energy, *(upload_energy[queue] for queue in queues)]
        energy = max(energy, sum(_harmonic(np.sqrt(part).sum(0) ** 2) for part in parts))
    return float(batch.latency_weight * latency + batch.energy_weight * energy)


def least_gap(batches: Sequence[Batch], capacity: float) -> float:
    """The shortest mean gap, in seconds, at which such batches could be kept up with."""
    queues, upload, compute = (
        np.concatenate([getattr(batch, name) for batch in batches])
        for name in ("queues", "upload", "compute")
    )
    in_system = sum((batch.upload + batch.compute).min(1).max() for batch in batches) / capacity
    uploads = (_shared_time(upload[queues == queue]) for queue in np.unique(queues))
    return float(max(in_system, _shared_time(compute), *uploads) / len(batches))


def _shared_time(times: np.ndarray) -> float:
    """All the work, spread perfectly over the clusters."""
    return _harmonic(times.sum(0))


def _harmonic(totals: np.ndarray) -> float:
    return float(1 / (1 / totals).sum()) if totals.all() else 0.0
