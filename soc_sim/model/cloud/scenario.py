"""Batches on a cloud, checked against each other."""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from math import inf, nan
from statistics import fmean
from typing import Any

import numpy as np

from soc_sim.errors import unknown
from soc_sim.model.batch import Batch, batch_bound, least_gap
from soc_sim.model.cloud.platform import Cloud
from soc_sim.model.cloud.workload import BatchTask, BatchWorkload, Objective
from soc_sim.model.fields import MAX_TASKS, Invalid, convert_time
from soc_sim.model.graph import Graph
from soc_sim.model.load import with_gaps_for_loads
from soc_sim.model.routes import LOCAL, Routes
from soc_sim.model.scenario import Scenario
from soc_sim.model.streams import Stream, stream
from soc_sim.model.ticks import Timebase, choose_timebase


class CloudScenario(Scenario):
    """Raises `Invalid`, with a path inside the workload, when the two do not fit."""

    kind = "clusters"
    objective_metric = "cost"
    bound_metric = "cost_bound"
    exclusive = False
    has_power = True

    platform: Cloud
    workload: BatchWorkload

    app_names = ("batch",)
    deadlines = (None,)

    def __init__(self, platform: Cloud, workload: BatchWorkload, objective: Objective) -> None:
        self.platform, self.workload, self.objective = platform, workload, objective
        clusters = platform.clusters
        self.bandwidth = np.array([[q.to(c) for c in clusters] for q in platform.queues.values()])
        self.speed = np.array([cluster.speed for cluster in clusters.values()])
        self._transfer_power = np.array([cluster.transfer_power for cluster in clusters.values()])
        self._compute_power = np.array([cluster.compute_power for cluster in clusters.values()])
        if platform.sharing == "fixed" and workload.capacity != 1 and workload.job_limit > 1:
            message = "batches can overlap only under 'sharing: fluid'"
            raise Invalid(f"{message}; set that, or 'capacity: 1'", "arrivals")
        self._written = [self._read(n, batch) for n, batch in enumerate(workload.batches or ())]
        if self.largest_job > MAX_TASKS:
            raise Invalid(f"a batch has at most {MAX_TASKS:,} tasks", "random_batches")
        if workload.has_loads:
            self.workload = with_gaps_for_loads(workload, self._load_at)
        self.timebase = self._timebase()
        self._routes = Routes([LOCAL], np.zeros((len(clusters),) * 2, int), self.timebase)

    @property
    def as_planned(self) -> bool:
        return not self.workload.noise_cv and self.platform.sharing == "fixed"

    @property
    def largest_job(self) -> int:
        if self.workload.random_batches:
            return self.longest_queue * len(self.platform.queues)
        return max(len(batch.queues) for batch in self._written)

    @property
    def tasks_per_job(self) -> float:
        if self.workload.random_batches:
            return fmean(self.workload.random_batches.tasks_per_queue) * len(self.platform.queues)
        return sum(len(batch.queues) for batch in self._written) / len(self._written)

    @property
    def longest_queue(self) -> int:
        if self.workload.random_batches:
            return max(self.workload.random_batches.tasks_per_queue)
        return max(int(np.bincount(batch.queues).max()) for batch in self._written)

    def batch(self, seed: int, job: int) -> Batch:
        """Written batches come in order; any further ones are drawn from them."""
        if job < len(self._written):
            return self._written[job]
        rng = stream(seed, Stream.BATCHES, job)
        if not self.workload.random_batches:
            return self._written[rng.integers(len(self._written))]
        return self.batch_of(*self.workload.random_batches.draw(rng, len(self.platform.queues)))

    def batch_of(self, queues: np.ndarray, data: np.ndarray, cycles: np.ndarray) -> Batch:
        upload, compute = data[:, None] / self.bandwidth[queues], cycles[:, None] / self.speed
        arrays = (queues, data, cycles, upload, compute, self._transfer_power, self._compute_power)
        for array in arrays:
            array.flags.writeable = False
        units = convert_time(1.0, "s", self.platform.time_unit)
        return Batch(*arrays, self.objective.latency, self.objective.energy, units)

    def graph(self, seed: int, job: int, app: int) -> Graph:
        batch = self.batch(seed, job)
        names, no_edges = self._task_names(batch), ((),) * len(batch.queues)
        return Graph(
            name="batch",
            task_names=names,
            parents=no_edges,
            children=no_edges,
            tick_table=np.add(*self.phase_ticks(batch)),
            order=tuple(range(len(names))),
            deadline=None,
            timebase=self.timebase,
            routes=self._routes,
            watts=np.broadcast_to(batch.compute_power, batch.compute.shape),
            batch=batch,
        )

    def phase_ticks(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """Each task's upload and computing on each cluster, with nothing else there."""
        in_ticks, units = self.timebase.tick_array, batch.units_per_second
        return in_ticks(batch.upload * units), in_ticks(batch.compute * units)

    def cost(self, jet: Any, energy: Any) -> Any:
        seconds = jet * self.seconds_per_unit
        return self.objective.latency * seconds + self.objective.energy * energy

    def inputs(self) -> list[object]:
        return [*super().inputs(), self.objective.model_dump()]

    @cached_property
    def offered_load(self) -> float:
        return self._load_at(self.workload.source_rates) if self.workload.arrival_rate else nan

    def _load_at(self, rates: Sequence[float]) -> float:
        workload, batches = self.workload, self._written
        if drawn := workload.random_batches:
            batches = [self.batch_of(*each) for each in drawn.typical(len(self.platform.queues))]
        seconds = least_gap(batches, workload.capacity or inf)
        return seconds * sum(rates) / self.seconds_per_unit

    @property
    def depends_on_seed(self) -> bool:
        written = len(self.workload.batches or ())
        return super().depends_on_seed or not written or 1 < written < self.workload.job_limit

    def lower_bounds(
        self, seed: int, completed: Sequence[int], measured: Sequence[int], dropped: int
    ) -> dict[str, float]:
        if dropped:
            return {}
        fixed = self.platform.sharing == "fixed"
        bound = lru_cache(maxsize=1024)(lambda batch: batch_bound(batch, fixed))
        jobs = range(completed[0] - measured[0], completed[0])
        return {"cost_bound": fmean(bound(self.batch(seed, job)) for job in jobs)}

    def task_columns(
        self, seed: int, jobs: np.ndarray, apps: np.ndarray, tasks: np.ndarray
    ) -> dict[str, np.ndarray]:
        # Each task of a batch runs exactly once.
        batches = [self.batch(seed, job) for job in np.unique(jobs).tolist()]
        queues = np.array(list(self.platform.queues), object)
        return {
            "task": np.array([name for b in batches for name in self._task_names(b)], object),
            "queue": np.concatenate([queues[batch.queues] for batch in batches]),
            "data": np.concatenate([batch.data for batch in batches]),
            "cycles": np.concatenate([batch.cycles for batch in batches]),
        }

    def checker_inputs(self, seed: int, jobs: int) -> dict[str, Any]:
        batches = (self.batch(seed, job) for job in range(jobs))
        return {
            "platform": self.platform.model_dump(mode="json"),
            "workload": self.workload.model_dump(include={"capacity", "when_full", "noise"}),
            "objective": self.objective.model_dump(),
            "batches": [{"queues": b.queues, "data": b.data, "cycles": b.cycles} for b in batches],
            "tick": self.timebase.tick,
        }

    def _task_names(self, batch: Batch) -> tuple[str, ...]:
        """Tasks are named after their queue: q1.0, q1.1, ..."""
        names, seen = [], dict.fromkeys(self.platform.queues, 0)
        queues = list(seen)
        for queue in map(queues.__getitem__, batch.queues.tolist()):
            names.append(f"{queue}.{seen[queue]}")
            seen[queue] += 1
        return tuple(names)

    def _timebase(self) -> Timebase:
        """Drawn batches are alike, so one stands for them all."""
        tasks, phases, longest = [], [], 0.0
        for batch in self._written or [self.batch(0, 0)]:
            upload, compute = (t * batch.units_per_second for t in (batch.upload, batch.compute))
            fastest = (upload + compute).min(1)
            tasks += fastest.tolist()
            phases += [*upload.min(1).tolist(), *compute.min(1).tolist()]
            longest = max(longest, fastest.sum())
        if self.workload.random_batches:
            longest *= self.largest_job / len(tasks)
        horizon = max(self.workload.arrival_span, longest * self.workload.expected_jobs)
        return choose_timebase(tasks, phases + self.workload.written_times, horizon)

    def _read(self, number: int, written: Mapping[str, Sequence[BatchTask]]) -> Batch:
        queues = {name: index for index, name in enumerate(self.platform.queues)}
        for name in written:
            if name not in queues:
                raise Invalid(unknown("queue", name, queues), "batches", number, name)
        rows = [(queues[name], t.data, t.cycles) for name, tasks in written.items() for t in tasks]
        return self.batch_of(*map(np.array, zip(*rows, strict=True)))
