"""The source of jobs, and the gates that hold each source and the system to their capacities."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from heapq import heappop, heappush
from math import inf
from typing import Any

import simpy

from soc_sim.engines.processes.environment import Environment, Life, Process, Step
from soc_sim.engines.processes.jobs import LiveJobs
from soc_sim.engines.processes.recorder import Recorder
from soc_sim.engines.processes.state import Arrival, JobState
from soc_sim.model.arrivals import NO_GATE, ArrivalStream
from soc_sim.model.scenario import Scenario


@dataclass(slots=True)
class _OwnGate:
    """Before the system's. A job that has passed it counts, even while it waits at that one."""

    room: int
    when_full: str
    waiting: deque[Arrival] = field(default_factory=deque)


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
        self._coming: deque[tuple[float, int, float, int, int, int, Any, int]] = deque()
        self._waiting: list[tuple[int, int, Arrival]] = []
        """A heap, with the most urgent first and then the one that came first."""
        self._own_gates = [_OwnGate(s.capacity or 0, s.when_full) for _, s in workload.gates]
        self._is_first_come = not (self._by_priority or self._own_gates)
        self._chained = {step.app for chain in scenario.chains for step in chain.steps}
        self._offered = self._passed = 0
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
            elif (gate := self._coming[0][-1]) != NO_GATE and not self._own_gates[gate].room:
                self._hold_back(self._next_arrival(), self._own_gates[gate])
            elif self._when_full == "wait" or len(self._live.jobs) < self._capacity:
                arrived = self._next_arrival()
                if (
                    self._is_first_come
                    and not self._waiting
                    and len(self._live.jobs) < self._capacity
                ):
                    self._admit(arrived)
                    continue
                self._pass(arrived)
                # Of jobs that arrive together, the most urgent should get the free slots.
                if not self._by_priority:
                    self._admit_waiting()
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

    def _slot_freed(self, job: JobState) -> None:
        if job.arrived.gate != NO_GATE:
            gate = self._own_gates[job.arrived.gate]
            gate.room += 1
            if gate.waiting:
                self._pass(gate.waiting.popleft())
        if self._waiting or self._blocked:
            self._gate.reschedule(self._env.now)

    def _resume(self, due: float) -> None:
        resumed = self._recorder.source_end = min(self._env.now, self._end)
        self._lag += resumed - due
        self._recorder.paused += resumed - due

    def _hold_back(self, arrived: Arrival, gate: _OwnGate) -> None:
        gate.waiting.append(arrived)
        if gate.when_full == "drop" or (gate.when_full == "replace" and len(gate.waiting) > 1):
            self._recorder.add_dropped(gate.waiting.popleft())

    def _pass(self, arrived: Arrival) -> None:
        if arrived.gate != NO_GATE:
            self._own_gates[arrived.gate].room -= 1
        self._passed += 1
        lowliness = -arrived.priority if self._by_priority else 0
        heappush(self._waiting, (lowliness, self._passed, arrived))

    def _admit_waiting(self) -> None:
        while self._waiting and len(self._live.jobs) < self._capacity:
            self._admit(heappop(self._waiting)[-1])

    def _admit(self, arrived: Arrival) -> None:
        job = self._new_job(arrived)
        if job.id >= self._warmup_jobs and job.admitted_tick < self._recorder.warmed_up:
            self._recorder.warmed_up = job.admitted_tick
        self._live.admit(job)

    def _next_arrival(self) -> Arrival:
        _, app, deadline, priority, source, number, graph, gate = self._coming.popleft()
        job, now = self._offered, self._env.now
        self._offered, self._recorder.source_end = job + 1, now
        if self._chained and app in self._chained:
            self._recorder.awaited_by_chains[job] = now
        # Arrival's own constructor is a function in Python.
        facts = job, app, now, now + deadline, priority, (source, number), gate, graph
        return tuple.__new__(Arrival, facts)

    def _draw(self) -> bool:
        block, drawn = self._stream.next_with_graphs()
        first = self._offered + len(self._coming)
        graphs: list[Any] = [None] * len(block.due)
        for each in drawn:
            for number, job in enumerate(each.jobs.tolist()):
                graphs[job - first] = partial(each.graph, number)
        *facts, gates = (column.tolist() for column in block)
        self._coming += zip(*facts, graphs, gates, strict=True)
        return bool(len(block.due))
