"""The source of jobs, and the gate that holds the system to its capacity."""

from collections import deque
from collections.abc import Callable
from heapq import heappop, heappush
from math import inf
from typing import Any

import simpy

from soc_sim.engines.processes.environment import Environment, Life, Process, Step
from soc_sim.engines.processes.jobs import LiveJobs
from soc_sim.engines.processes.recorder import Recorder
from soc_sim.engines.processes.state import Arrival, JobState
from soc_sim.model.arrivals import ArrivalStream
from soc_sim.model.scenario import Scenario


class JobSource:
    def __init__(
        self,
        scenario: Scenario,
        seed: int,
        head_start: int,
        env: Environment,
        live: LiveJobs,
        recorder: Recorder,
        new_job: Callable[[Arrival], JobState],
    ) -> None:
        workload = scenario.workload
        self._env, self._live, self._recorder, self._new_job = env, live, recorder, new_job
        self._capacity = workload.capacity or inf
        self._when_full = workload.when_full
        self._end = scenario.timebase.ticks(workload.duration) if workload.duration else inf
        self._by_priority = workload.admits_by_priority
        self._warmup_jobs = workload.warmup.jobs if workload.warmup else 0
        self._stream = ArrivalStream(scenario, seed)
        self._coming: deque[tuple[float, int, float, int, int, int]] = deque()
        self._waiting: list[tuple[int, Arrival]] = []
        """A heap, with the most urgent first and then the oldest."""
        self._offered = 0
        self._blocked = False
        while len(self._coming) <= head_start and self._draw():
            pass
        # A pause stops the source's own clock, so the gaps that follow are kept.
        self._lag = -self._coming[min(head_start, len(self._coming) - 1)][0] if head_start else 0.0
        self._source = Process(env, self._release_jobs)
        self._gate = Process(env, self._fill_free_slots)
        live.on_slot_freed = self._slot_freed

    def _release_jobs(self) -> Life:
        until = self._source.until
        while self._coming or self._draw():
            now, due = self._env.now, self._coming[0][0] + self._lag
            if max(due, now) >= self._end and not self._blocked:
                break
            if due > now:
                self._admit_waiting()
                yield until(due, Step.ARRIVE)
            elif self._when_full == "wait" or len(self._live.jobs) < self._capacity:
                self._offer(self._next_arrival())
            else:
                self._blocked = True
                try:
                    # Until the instant's very end, a job may still finish and make room.
                    yield until(now if self._when_full == "drop" else inf, Step.DROP)
                    self._recorder.add_dropped(self._next_arrival())
                except simpy.Interrupt:
                    self._resume(max(due, 0))
                self._blocked = False
        self._admit_waiting()
        self._live.expect_no_more()

    def _fill_free_slots(self) -> Life:
        while True:
            yield self._gate.until(inf, Step.ADMIT)
            self._admit_waiting()
            if self._blocked:
                self._source.interrupt()

    def blanks(self) -> dict[int, Any]:
        """For `deepcopy`'s memo, to leave the source out."""
        return dict.fromkeys(map(id, (self, self._source, self._gate, self._live.on_slot_freed)))

    def _slot_freed(self) -> None:
        if self._waiting or self._blocked:
            self._gate.reschedule(self._env.now)

    def _resume(self, due: float) -> None:
        resumed = self._recorder.source_end = min(self._env.now, self._end)
        self._lag += resumed - due
        self._recorder.paused += resumed - due

    def _offer(self, arrived: Arrival) -> None:
        if self._by_priority:
            # Of jobs that arrive together, the most urgent should get the free slots.
            heappush(self._waiting, (-arrived.priority, arrived))
        else:
            heappush(self._waiting, (0, arrived))
            self._admit_waiting()

    def _admit_waiting(self) -> None:
        while self._waiting and len(self._live.jobs) < self._capacity:
            job = self._new_job(heappop(self._waiting)[1])
            if job.id >= self._warmup_jobs and job.admitted_tick < self._recorder.warmed_up:
                self._recorder.warmed_up = job.admitted_tick
            self._live.admit(job)

    def _next_arrival(self) -> Arrival:
        _, app, deadline, priority, source, number = self._coming.popleft()
        now = self._recorder.source_end = self._env.now
        self._offered += 1
        return Arrival(self._offered - 1, app, now, now + deadline, priority, (source, number))

    def _draw(self) -> bool:
        block = self._stream.next_block()
        self._coming += zip(*(column.tolist() for column in block), strict=True)
        return bool(len(block.due))
