"""A processing element: one task at a time, without pre-emption, strictly in queue order."""

from soc_sim.engines.processes.chip.gaps import Gaps
from soc_sim.engines.processes.chip.interconnect import Interconnect
from soc_sim.engines.processes.clock import Clock, Step
from soc_sim.engines.processes.jobs import LiveJobs
from soc_sim.engines.processes.recorder import Recorder
from soc_sim.engines.processes.state import Copy, ResourceState, TaskState
from soc_sim.model.chip.domain import Domain
from soc_sim.model.chip.machine import Machine
from soc_sim.model.ticks import whole
from soc_sim.scheduling.interface import TaskStarted


class PE(ResourceState):
    __slots__ = (
        "_clock",
        "_finish_rank",
        "_idle_watts",
        "_interconnect",
        "_live",
        "_next_start",
        "_recorder",
        "_start_rank",
        "free",
        "gaps",
        "running",
    )

    def __init__(
        self,
        index: int,
        machine: Machine,
        clock: Clock,
        live: LiveJobs,
        interconnect: Interconnect,
        recorder: Recorder,
    ) -> None:
        super().__init__(index, machine.names[index], machine.types[index])
        self.running: Copy | None = None
        self.domain: Domain = machine.domain_of[index]
        self.free = 0.0
        """The forecast of when the queue will be empty."""
        self.gaps: Gaps | None = None
        """The forecast's idle gaps, kept only while a scheduler asks for them."""
        self._clock = clock
        self._live = live
        self._recorder = recorder
        self._idle_watts = machine.idle_watts[index]
        self._interconnect = interconnect
        self._next_start: float | None = None
        self._start_rank, self._finish_rank = Step.START + index, Step.FINISH + index

    @property
    def level(self) -> int:
        return self.domain.nominal

    def watts_of(self, task: TaskState) -> float:
        """If it ran now, with the other PEs idle."""
        return task.job.graph.watts.item(task.index, self.index)

    def reconsider(self) -> None:
        """Works out when the head of the queue can start, from what has happened."""
        if self.running:
            return
        copy = self.queue[0] if self.queue else None
        if not copy or copy.task.parents_left or not self._interconnect.settle_inputs(copy):
            self._next_start = None
            return
        start = max(self._clock.now, copy.ready, copy.assigned)
        if start != self._next_start:
            self._next_start = start
            self._clock.at(start, self._start_rank, self._start, start)

    def end_as_expected(self) -> None:
        if copy := self.running:
            finish = max(copy.finish_tick, self._clock.now)
            self._clock.at(finish, self._finish_rank, self._finish, copy)

    def _start(self, now: float) -> None:
        if now != self._next_start:
            return
        self._next_start = None
        copy = self.running = self.queue.pop(0)
        task, live = copy.task, self._live
        copy.started, copy.start_tick, copy.finish_tick = True, now, now + task.ticks[self.index]
        if self.gaps:
            self.gaps.expire(copy)
        if live.tell_started:
            live.events.append(TaskStarted(task, self))
        self._run(copy, live.noise[task.job][task.index] if live.noise else 1.0)

    def _run(self, copy: Copy, noise: float) -> None:
        task = copy.task
        duration = task.ticks[self.index] if noise == 1 else whole(task.ticks[self.index] * noise)
        copy.speed, copy.watts = 1.0, task.job.graph.watts.item(task.index, self.index)
        self._recorder.draw(copy.start_tick, copy.watts - self._idle_watts)
        self._clock.at(copy.start_tick + duration, self._finish_rank, self._finish, copy)

    def _stop(self, copy: Copy) -> None:
        self._recorder.draw(copy.finish_tick, self._idle_watts - copy.watts)

    def _finish(self, copy: Copy) -> None:
        now = copy.finish_tick = self._clock.now
        self._stop(copy)
        self._interconnect.send_outputs(copy)
        self._live.finish(copy)
        self.running = None
        if self.queue:
            self.reconsider()
        else:
            self.free = now
