"""One cluster with its links. It runs all of its tasks at once, each on an equal share."""

from collections import Counter
from collections.abc import Mapping
from math import inf
from typing import NamedTuple

from soc_sim.engines.processes.clock import Clock, Step
from soc_sim.engines.processes.jobs import LiveJobs
from soc_sim.engines.processes.recorder import Recorder
from soc_sim.engines.processes.sharing import SharedRate
from soc_sim.engines.processes.state import Copy, ResourceState, TaskState
from soc_sim.model.cloud.platform import MAX_QUEUES, ClusterSpec
from soc_sim.model.graph import Graph
from soc_sim.model.ticks import whole
from soc_sim.scheduling.interface import TaskStarted


class BatchWork(NamedTuple):
    """Each task's queue, and its ticks on each cluster with nothing else there."""

    queues: list[int]
    upload: list[list[float]]
    compute: list[list[float]]


class Cluster(ResourceState):
    __slots__ = (
        "_batches",
        "_clock",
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
        clock: Clock,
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
        self._clock = clock
        self._live = live
        busy = recorder.busy_resources
        self._processor = SharedRate(clock, Step.FINISH, index, self._computed, busy)
        self._links: dict[int, SharedRate] = {}
        self.uploads: Counter[int] = Counter()

    def expected_times(self, task: TaskState) -> tuple[float, float]:
        """Of the upload and the computing, if the shares stayed as they are assigned now."""
        (queue, upload, compute), joining = self._work(task), not task.copy_on(self)
        return upload * (self.uploads[queue] + joining), compute * (len(self.copies) + joining)

    def take(self, copy: Copy) -> None:
        queue, _, compute = self._work(copy.task)
        self.copies[copy] = None
        self.uploads[queue] += 1
        self.backlog += compute

    def release(self, copy: Copy) -> None:
        queue, _, compute = self._work(copy.task)
        del self.copies[copy]
        self.uploads[queue] -= not copy.started
        self.backlog = self.backlog - compute if self.copies else 0.0

    def fix_shares(self) -> None:
        self._processor.reserved = len(self.copies)
        for queue, count in self.uploads.items():
            self._link(queue).reserved = count

    def start(self, copy: Copy) -> None:
        queue, upload, _ = self._work(copy.task)
        copy.start_tick = self._clock.now
        copy.started, copy.ready, copy.cause = True, inf, None
        copy.speed, copy.watts = 0.0, self.upload_watts
        if self._live.tell_started:
            self._live.events.append(TaskStarted(copy.task, self))
        self._link(queue).add(upload, copy)

    @property
    def watts(self) -> float:
        started = [copy for copy in self.copies if copy.started]
        return sum(self.upload_watts if c.ready == inf else self.compute_watts for c in started)

    def end_as_expected(self) -> None:
        def expected(item: tuple[Copy, float]) -> tuple[float, tuple[Copy, float]]:
            compute = self._work(item[0].task)[2]
            return compute, (item[0], compute)

        self._processor.resize(expected)

    def _work(self, task: TaskState) -> tuple[int, float, float]:
        queues, upload, compute = self._batches[task.job.graph]
        return queues[task.index], upload[task.index][self.index], compute[task.index][self.index]

    def _link(self, queue: int) -> SharedRate:
        if queue not in self._links:
            number = self.index * MAX_QUEUES + queue
            self._links[queue] = SharedRate(self._clock, Step.DELIVER, number, self._uploaded)
        return self._links[queue]

    def _uploaded(self, copy: Copy) -> None:
        task = copy.task
        queue, _, compute = self._work(task)
        self.uploads[queue] -= 1
        copy.ready, copy.transfer = self._clock.now, self._clock.now - copy.start_tick
        if self._live.noise:
            compute = whole(compute * self._live.noise[task.job][task.index])
        self._processor.add(compute, (copy, compute))

    def _computed(self, done: tuple[Copy, float]) -> None:
        copy, compute = done
        copy.finish_tick = self._clock.now
        lasted = copy.finish_tick - copy.ready
        copy.changes = ((copy.ready, compute / lasted if lasted else 1.0, self.compute_watts),)
        self.release(copy)
        self._live.finish(copy)
