"""Clusters and the links from their queues. A task uploads its data, then computes."""

from math import nan
from typing import Any, cast
from weakref import WeakKeyDictionary

from soc_sim.engines.processes.clock import Clock, Step
from soc_sim.engines.processes.cloud.cluster import BatchWork, Cluster
from soc_sim.engines.processes.cloud.forecast import CloudForecast
from soc_sim.engines.processes.jobs import LiveJobs
from soc_sim.engines.processes.recorder import Recorder
from soc_sim.engines.processes.state import Arrival, Copy, JobState, task_templates
from soc_sim.model.batch import Batch
from soc_sim.model.cloud.scenario import CloudScenario
from soc_sim.model.graph import Graph


class CloudHardware:
    def __init__(
        self, scenario: CloudScenario, seed: int, clock: Clock, live: LiveJobs, recorder: Recorder
    ) -> None:
        self._scenario = scenario
        self._seed = seed
        self._clock = clock
        self._batches: WeakKeyDictionary[Graph, BatchWork] = WeakKeyDictionary()
        self.resources = tuple(
            Cluster(index, name, spec, self._batches, clock, live, recorder)
            for index, (name, spec) in enumerate(scenario.platform.clusters.items())
        )
        self.forecast = CloudForecast(scenario, self.resources)

    def new_job(self, arrived: Arrival) -> JobState:
        graph = self._scenario.graph(self._seed, arrived.job, arrived.app)
        batch = cast(Batch, graph.batch)
        work = (batch.queues, *self._scenario.phase_ticks(batch))
        self._batches[graph] = BatchWork(*(array.tolist() for array in work))
        return JobState(arrived, graph, task_templates(graph, self.resources), self._clock.now)

    def place(self, copy: Copy, follower: Copy | None) -> None:
        self.resources[copy.resource.index].take(copy)
        job = copy.task.job
        if self._scenario.platform.sharing == "fluid":
            self._clock.at(copy.assigned, Step.START, self._start_task, copy)
        elif job.copies_left == len(job.tasks):
            self._clock.at(copy.assigned, Step.START, self._start_batch, job)

    def withdraw(self, copy: Copy) -> None:
        self.resources[copy.resource.index].release(copy)

    def _start_task(self, copy: Copy) -> None:
        if copy in copy.task.copies:
            self.resources[copy.resource.index].start(copy)

    def _start_batch(self, job: JobState) -> None:
        """Fixed shares depend on every task's cluster, so the batch waits for its last one."""
        copies, now = [copy for task in job.tasks for copy in task.copies], self._clock.now
        if len(copies) == len(job.tasks) and not any(c.started or c.assigned > now for c in copies):
            for cluster in self.resources:
                cluster.fix_shares()
            for copy in copies:
                self.resources[copy.resource.index].start(copy)

    def set_level(self, resource: int, level: int) -> None:
        raise ValueError("clusters have no frequency levels")

    def power(self) -> float:
        return sum(cluster.watts for cluster in self.resources)

    def temperature(self) -> float:
        return nan

    def run_down(self) -> None:
        """An idle cluster draws nothing."""

    def blanks(self) -> dict[int, Any]:
        return {}

    def forget_noise(self) -> None:
        for cluster in self.resources:
            cluster.end_as_expected()
