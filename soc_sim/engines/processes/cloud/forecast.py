"""Expected times on clusters, in ticks, if every share stays as it is assigned now."""

from collections.abc import Iterable, Sequence

import numpy as np

from soc_sim.engines.processes.cloud.cluster import Cluster
from soc_sim.engines.processes.state import Copy, TaskState
from soc_sim.model.cloud.scenario import CloudScenario
from soc_sim.scheduling.interface import Slot


class CloudForecast:
    def __init__(self, scenario: CloudScenario, clusters: tuple[Cluster, ...]) -> None:
        self.now = self.earliest = 0.0
        self._clusters = clusters
        self._links_shape = scenario.bandwidth.shape
        self._seconds_per_tick = scenario.timebase.tick * scenario.seconds_per_unit

    def begin_decision(self, now: float, earliest: float) -> None:
        self.now, self.earliest = now, earliest

    def run_time(self, task: TaskState, resource: Cluster) -> float:
        return task.ticks[resource.index]

    def energy(self, task: TaskState, resource: Cluster) -> float:
        upload, compute = resource.expected_times(task)
        spent = upload * resource.upload_watts + compute * resource.compute_watts
        return spent * self._seconds_per_tick

    def transfer_time(self, volume: float, source: Cluster, target: Cluster) -> float:
        return 0.0

    def mean_transfer_time(self, volume: float) -> float:
        return 0.0

    def free_at(self, resource: Cluster) -> float:
        return self.now + resource.backlog

    def inputs_at(self, task: TaskState, resource: Cluster) -> float:
        return self.earliest + resource.expected_times(task)[0]

    def deliveries(self, task: TaskState, resource: Cluster) -> Sequence[float]:
        return ()

    def finish_time(self, task: TaskState, resource: Cluster) -> float:
        return self.earliest + sum(resource.expected_times(task))

    def best_slot(
        self, task: TaskState, among: Sequence[Cluster] | None = None, fill_gaps: bool = False
    ) -> Slot:
        best = min(among or self._clusters, key=lambda cluster: self.finish_time(task, cluster))
        return Slot(best, self.earliest, self.finish_time(task, best), None)

    def sharers(self) -> tuple[np.ndarray, np.ndarray]:
        """How many tasks share each [queue, cluster] link, and each cluster."""
        links = np.zeros(self._links_shape)
        for cluster in self._clusters:
            links[list(cluster.uploads), cluster.index] = list(cluster.uploads.values())
        return links, np.array([len(cluster.copies) for cluster in self._clusters], float)

    def running(self, resource: Cluster) -> Sequence[Copy]:
        return self._estimated(copy for copy in resource.copies if copy.started)

    def queue(self, resource: Cluster) -> Sequence[Copy]:
        return self._estimated(copy for copy in resource.copies if not copy.started)

    def executions(self, task: TaskState) -> Sequence[Copy]:
        return self._estimated(task.copies)

    def _estimated(self, copies: Iterable[Copy]) -> Sequence[Copy]:
        copies = tuple(copies)
        for copy in copies:
            if copy.finished:
                continue
            upload, compute = self._clusters[copy.resource.index].expected_times(copy.task)
            if not copy.started:
                copy.start_tick = max(copy.assigned, self.now)
            uploaded = copy.started and copy.ready <= self.now
            ready = copy.ready if uploaded else copy.start_tick + upload
            copy.finish_tick = max(ready + compute, self.now)
        return copies
