"""The source of jobs, which also holds the system to its capacity."""

from collections import deque
from collections.abc import Callable
from heapq import heappop, heappush
from math import inf

from soc_sim.engines.processes.clock import Clock, Step
from soc_sim.engines.processes.jobs import LiveJobs
from soc_sim.engines.processes.recorder import Recorder
from soc_sim.engines.processes.state import Arrival, JobState
from soc_sim.model.arrivals import ArrivalStream
from soc_sim.model.scenario import Scenario


class NoJobs:
    """The source of a fork."""

    exhausted, undecided = True, False

    def drop(self) -> None:
        """No job is ever undecided."""

    def slot_freed(self) -> None:
        """No job waits for it."""


class JobSource:
    def __init__(
        self,
        scenario: Scenario,
        seed: int,
        head_start: int,
        clock: Clock,
        live: LiveJobs,
        recorder: Recorder,
        new_job: Callable[[Arrival], JobState],
    ) -> None:
        workload = scenario.workload
        self.exhausted = False
        self.undecided = False
        """Under `drop`: a job has found no room, but one may still finish in this instant."""
        self._clock = clock
        self._live = live
        self._recorder = recorder
        self._new_job = new_job
        self._capacity = workload.capacity or inf
        self._when_full = workload.when_full
        self._end = scenario.timebase.ticks(workload.duration) if workload.duration else inf
        self._by_priority = workload.admits_by_priority
        self._stream = ArrivalStream(scenario, seed)
        self._coming: deque[tuple[float, int, float, int, int, int]] = deque()
        self._waiting: list[tuple[int, Arrival]] = []
        """A heap, with the most urgent first and then the oldest."""
        self._warmup_jobs = workload.warmup.jobs if workload.warmup else 0
        self._occupied_since = 0.0
        self._offered = 0
        self._blocked = False
        while len(self._coming) <= head_start and self._draw():
            pass
        # A pause stops the source's own clock, so the gaps that follow are kept.
        self._lag = -self._coming[min(head_start, len(self._coming) - 1)][0] if head_start else 0.0
        live.on_job_finished = self._slot_freed
        self._offer_due_jobs()

    def drop(self) -> None:
        """Call it once nothing else can happen in the instant."""
        self.undecided = self._blocked = False
        self._recorder.add_dropped(self._next_arrival())
        self._offer_due_jobs()

    def _slot_freed(self) -> None:
        if not self._live.jobs:
            self._recorder.occupied += self._clock.now - self._occupied_since
        if self._waiting or self._blocked:
            self._clock.at(self._clock.now, Step.ADMIT, self._use_free_slots)

    def _use_free_slots(self, _: None) -> None:
        self._admit_waiting()
        if self._blocked and len(self._live.jobs) < self._capacity:
            self.undecided = self._blocked = False
            due, resumed = max(self._coming[0][0] + self._lag, 0), min(self._clock.now, self._end)
            self._lag += resumed - due
            self._recorder.paused += resumed - due
            self._recorder.source_end = resumed
            self._offer_due_jobs()

    def _admit_waiting(self) -> None:
        while self._waiting and len(self._live.jobs) < self._capacity:
            arrived, now = heappop(self._waiting)[1], self._clock.now
            if arrived.job >= self._warmup_jobs and now < self._recorder.warmed_up:
                self._recorder.warmed_up = now
            if not self._live.jobs:
                self._occupied_since = now
            self._live.admit(self._new_job(arrived))

    def _offer_due_jobs(self, _: None = None) -> None:
        while (self._coming or self._draw()) and (due := self._due()) < self._end:
            if due > self._clock.now:
                self._clock.at(due, Step.ADMIT + 1, self._offer_due_jobs)
                break
            if self._when_full != "wait" and len(self._live.jobs) >= self._capacity:
                self._blocked, self.undecided = True, self._when_full == "drop"
                break
            arrived = self._next_arrival()
            heappush(self._waiting, (-arrived.priority * self._by_priority, arrived))
            # Of jobs that arrive together, the most urgent should get the free slots.
            if not self._by_priority:
                self._admit_waiting()
        else:
            self.exhausted = True
        self._admit_waiting()

    def _due(self) -> float:
        return max(self._coming[0][0] + self._lag, self._clock.now)

    def _next_arrival(self) -> Arrival:
        _, app, deadline, priority, source, number = self._coming.popleft()
        now = self._recorder.source_end = self._clock.now
        self._offered += 1
        return Arrival(self._offered - 1, app, now, now + deadline, priority, (source, number))

    def _draw(self) -> bool:
        block = self._stream.next_block()
        self._coming += zip(*(column.tolist() for column in block), strict=True)
        return bool(len(block.due))
