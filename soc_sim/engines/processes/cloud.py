"""Clusters and the links from their queues. A task uploads its data, then computes."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from math import inf, nan
from typing import Any, NamedTuple, cast
from weakref import WeakKeyDictionary

import numpy as np

from soc_sim.engines.processes.environment import DelayLine, Environment, Step
from soc_sim.engines.processes.jobs import LiveJobs
from soc_sim.engines.processes.progress import SharedRate
from soc_sim.engines.processes.recorder import Recorder, stretch
from soc_sim.engines.processes.state import (
    Arrival,
    Copy,
    JobState,
    JobTemplate,
    ResourceState,
    TaskState,
)
from soc_sim.model.batch import Batch, LiveTasks
from soc_sim.model.cloud.platform import MAX_QUEUES, ClusterSpec
from soc_sim.model.cloud.scenario import CloudScenario
from soc_sim.model.graph import Graph
from soc_sim.model.ticks import whole
from soc_sim.scheduling.interface import Slot, TaskStarted


class BatchWork(NamedTuple):
    """Each task's queue, and its ticks on each cluster with nothing else there."""

    queues: list[int]
    upload: list[list[float]]
    compute: list[list[float]]


class Cluster(ResourceState):
    """It runs all of its tasks at once. Its processor and each of its links are shared rates."""

    __slots__ = (
        "_batches",
        "_env",
        "_links",
        "_live",
        "_processor",
        "backlog",
        "compute_watts",
        "copies",
        "upload_watts",
        "uploads",
    )

    def __init__(
        self,
        index: int,
        name: str,
        spec: ClusterSpec,
        batches: Mapping[Graph, BatchWork],
        env: Environment,
        live: LiveJobs,
        recorder: Recorder,
    ) -> None:
        super().__init__(index, name, "cluster")
        self.copies: dict[Copy, None] = {}
        self.backlog = 0.0
        """The computing that its unfinished tasks would take, one after the other."""
        # As in the paper, each task is charged the full power for all of its slowed time.
        self.upload_watts, self.compute_watts = spec.transfer_power, spec.compute_power
        self._batches = batches
        self._env = env
        self._live = live
        busy = recorder.busy_resources
        self._processor = SharedRate(env, Step.FINISH, index, self._computed, busy)
        self._links: dict[int, SharedRate[Copy]] = {}
        self.uploads: Counter[int] = Counter()

    def expected_times(self, task: TaskState) -> tuple[float, float]:
        """Of the upload and the computing, if the shares stayed as they are assigned now."""
        (queue, upload, compute), joining = self._work(task), 0 if task.copy_on(self) else 1
        return upload * (self.uploads[queue] + joining), compute * (len(self.copies) + joining)

    def work_left(self) -> Iterator[tuple[int, int, int, float, float]]:
        """A row of `LiveTasks` for each task, in ticks. It goes by expected times, not by noise."""
        uploaded = dict(each for link in self._links.values() for each in link.work_done())
        computed = {copy: done for (copy, _), done in self._processor.work_done()}
        for copy in self.copies:
            queue, upload, compute = self._work(copy.task)
            upload = 0.0 if copy in computed else max(upload - uploaded.get(copy, 0.0), 0.0)
            compute = max(compute - computed.get(copy, 0.0), 0.0)
            yield copy.task.job.id, queue, self.index, upload, compute

    def take(self, copy: Copy) -> None:
        queue, _, compute = self._work(copy.task)
        self.copies[copy] = None
        self.uploads[queue] += 1
        self.backlog += compute

    def release(self, copy: Copy) -> None:
        queue, _, compute = self._work(copy.task)
        del self.copies[copy]
        if not copy.started:
            self.uploads[queue] -= 1
        self.backlog = self.backlog - compute if self.copies else 0.0

    def fix_shares(self) -> None:
        self._processor.reserved = len(self.copies)
        for queue, count in self.uploads.items():
            self._link(queue).reserved = count

    def start(self, copy: Copy) -> None:
        queue, upload, _ = self._work(copy.task)
        copy.start_tick = self._env.now
        copy.started, copy.cause = True, None
        if self._live.tell_started:
            self._live.events.append(TaskStarted(copy.task, self))
        self._link(queue).add(upload, copy)

    @property
    def watts(self) -> float:
        started = [copy for copy in self.copies if copy.started]
        return sum(self.upload_watts if c.ready == inf else self.compute_watts for c in started)

    def end_as_expected(self) -> None:
        self._processor.resize(lambda item: self._work(item[0].task)[2])

    def _work(self, task: TaskState) -> tuple[int, float, float]:
        queues, upload, compute = self._batches[task.job.graph]
        return queues[task.index], upload[task.index][self.index], compute[task.index][self.index]

    def _link(self, queue: int) -> SharedRate[Copy]:
        if queue not in self._links:
            number = self.index * MAX_QUEUES + queue
            self._links[queue] = SharedRate(self._env, Step.DELIVER, number, self._uploaded)
        return self._links[queue]

    def _uploaded(self, copy: Copy) -> None:
        task = copy.task
        queue, _, compute = self._work(task)
        self.uploads[queue] -= 1
        copy.ready, copy.transfer = self._env.now, self._env.now - copy.start_tick
        if self._live.noise:
            compute = whole(compute * self._live.noise[task.job][task.index])
        self._processor.add(compute, (copy, compute))

    def _computed(self, done: tuple[Copy, float]) -> None:
        copy, compute = done
        copy.finish_tick = self._env.now
        lasted = copy.finish_tick - copy.ready
        speed = compute / lasted if lasted else 1.0
        upload = stretch(
            self.index, copy.start_tick, copy.ready, 0.0, self.upload_watts, False, 0, 0
        )
        computing = stretch(
            self.index, copy.ready, copy.finish_tick, speed, self.compute_watts, False, 0, 0
        )
        copy.stretches = upload + computing
        self.release(copy)
        self._live.finish(copy)


class CloudHardware:
    power_cap = inf

    def __init__(
        self,
        scenario: CloudScenario,
        seed: int,
        env: Environment,
        live: LiveJobs,
        recorder: Recorder,
        blind_to: Collection[str],
    ) -> None:
        self._scenario = scenario
        self._seed = seed
        self._env = env
        self._batches: WeakKeyDictionary[Graph, BatchWork] = WeakKeyDictionary()
        self.resources = tuple(
            Cluster(index, name, spec, self._batches, env, live, recorder)
            for index, (name, spec) in enumerate(scenario.platform.clusters.items())
        )
        self.forecast = CloudForecast(scenario, self.resources)
        self._is_fluid = scenario.platform.sharing == "fluid"
        start = self._start_task if self._is_fluid else self._start_batch
        self._assigned = DelayLine(env, Step.START, start)

    def new_job(self, arrived: Arrival) -> JobState:
        graph = self._scenario.graph(self._seed, arrived.job, arrived.app)
        batch = cast(Batch, graph.batch)
        work = (batch.queues, *self._scenario.phase_ticks(batch))
        self._batches[graph] = BatchWork(*(array.tolist() for array in work))
        return JobState(arrived, JobTemplate(graph, self.resources), self._env.now)

    def place(self, copy: Copy, follower: Copy | None) -> None:
        copy.resource.take(copy)
        job = copy.task.job
        if self._is_fluid or job.copies_left == len(job.tasks):
            self._assigned.add(copy.assigned, copy)

    def withdraw(self, copy: Copy) -> None:
        copy.resource.release(copy)

    def _start_task(self, copy: Copy) -> None:
        if copy in copy.task.copies:
            copy.resource.start(copy)

    def _start_batch(self, last: Copy) -> None:
        """Fixed shares depend on every task's cluster, so the batch waits for its last one."""
        job = last.task.job
        copies, now = [copy for task in job.tasks for copy in task.copies], self._env.now
        if len(copies) == len(job.tasks) and not any(c.started or c.assigned > now for c in copies):
            for cluster in self.resources:
                cluster.fix_shares()
            for copy in copies:
                copy.resource.start(copy)

    def preempt(self, copy: Copy) -> None:
        raise ValueError("clusters are not pre-emptive")

    def set_level(self, resource: int, level: int) -> None:
        raise ValueError("clusters have no frequency levels")

    def power(self) -> float:
        return sum(cluster.watts for cluster in self.resources)

    def power_budget(self) -> float:
        return inf

    def power_need(self, task: TaskState, resource: Any) -> float:
        return nan

    def temperature(self) -> float:
        return nan

    def run_down(self) -> None:
        """An idle cluster draws nothing."""

    def blanks(self) -> dict[int, Any]:
        return {}

    def forget_noise(self) -> None:
        for cluster in self.resources:
            cluster.end_as_expected()


class CloudForecast:
    def __init__(self, scenario: CloudScenario, clusters: tuple[Cluster, ...]) -> None:
        self.now = self.earliest = 0.0
        self._clusters = clusters
        self._is_fluid = scenario.platform.sharing == "fluid"
        self._links_shape = scenario.bandwidth.shape
        self._seconds_per_tick = scenario.seconds_per_tick

    def begin_decision(self, now: float, earliest: float) -> None:
        self.now, self.earliest = now, earliest

    def run_time(self, task: TaskState, resource: Cluster) -> float:
        return task.ticks[resource.index]

    def costs(self, task: TaskState, resource: Cluster, *context: Any) -> tuple[float, float]:
        return 0.0, 0.0

    def computes_from(self, task: TaskState) -> float:
        return next((copy.start_tick for copy in self.executions(task)), inf)

    def switch_time(self, resource: Cluster) -> float:
        return 0.0

    def time_slice(self, resource: Cluster) -> float:
        return inf

    def share_left(self, task: TaskState) -> float:
        for copy in self.executions(task):
            if copy.started and copy.start_tick < self.now:
                return max(copy.finish_tick - self.now, 0) / (
                    copy.finish_tick - copy.start_tick or 1
                )
        return 0.0 if task.done else 1.0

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

    def live_tasks(self) -> LiveTasks | None:
        """Nothing under fixed sharing, where a batch has the cloud to itself."""
        if not self._is_fluid:
            return None
        rows = [row for cluster in self._clusters for row in cluster.work_left()]
        columns = np.array(rows).reshape(-1, len(LiveTasks._fields)).T
        return LiveTasks(*columns[:3].astype(np.int64), *columns[3:] * self._seconds_per_tick)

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
            upload, compute = copy.resource.expected_times(copy.task)
            if not copy.started:
                copy.start_tick = max(copy.assigned, self.now)
            uploaded = copy.started and copy.ready <= self.now
            ready = copy.ready if uploaded else copy.start_tick + upload
            copy.finish_tick = max(ready + compute, self.now)
        return copies
