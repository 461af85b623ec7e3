"""One run. The caller owns the loop: `advance()` to the next decision, `apply()` each action."""

from collections.abc import Collection
from math import inf
from numbers import Real
from time import perf_counter
from typing import cast

from soc_sim.engine.arrivals import arrivals
from soc_sim.engine.board import Board
from soc_sim.engine.clock import Alarm, Clock
from soc_sim.engine.faults import unfinished_work, why_illegal
from soc_sim.engine.forecast import Forecast
from soc_sim.engine.injector import Injector
from soc_sim.engine.pe import PE
from soc_sim.engine.recorder import Recorder
from soc_sim.engine.state import Blueprint, Copy, TaskState
from soc_sim.engine.streams import Stream, stream
from soc_sim.engine.view import EngineView
from soc_sim.errors import SchedulerError
from soc_sim.interface import (
    Action,
    Assign,
    Duplicate,
    Event,
    Retract,
    Scheduler,
    View,
    WakeAt,
    WakeUp,
)
from soc_sim.model.scenario import Scenario

# Each limit is far above what a working scheduler needs, and is reached within seconds.
MOST_WAKE_UPS_AT_ONE_INSTANT = 10_000
MOST_WAKE_UPS_WITHOUT_WORK = 1_000_000
MOST_ACTIONS_PER_DECISION = 200_000


class Simulation:
    def __init__(
        self,
        scenario: Scenario,
        seed: int = 0,
        *,
        trace: bool = True,
        label: str = "scheduler",
        wakes_on: Collection[type] | None = None,
        head_start: int = 0,
    ) -> None:
        """For training, `head_start` more jobs arrive together with the first."""
        self.scenario = scenario
        self.decisions = 0
        self.decision_seconds = 0.0
        self._label = label
        self._clock = clock = Clock()
        machine, workload = scenario.machine, scenario.workload
        self._noise = workload.noise.cv if workload.noise else 0.0
        self.recorder = Recorder(scenario, trace)
        self.board = board = Board(self.recorder, wakes_on, self._noise, seed)
        self.pes = pes = tuple(
            PE(index, name, machine.types[index], clock) for index, name in enumerate(machine.names)
        )
        self._own_pes = frozenset(pes)
        self._forecast = Forecast(pes)
        rng = stream(seed, Stream.SCHEDULER)
        self.view = cast(View, EngineView(board, self._forecast, machine, pes, rng))
        for pe in pes:
            power = scenario.platform.pes[pe.type].power
            clock.process(pe.process(board, self._forecast, power.busy if power else 0.0))
        blueprints = [
            Blueprint(number, graph, machine, pes) for number, graph in enumerate(scenario.graphs)
        ]
        self._injector = Injector(clock, workload, blueprints, board, self.recorder)
        clock.process(self._injector.process(arrivals(scenario, seed, head_start)))
        self._wake_times: set[float] = set()
        self._actions = 0
        self._progress = (0, 0)
        self._wake_ups_now = self._wake_ups_without_work = 0
        self._last_wake_up = -inf

    def run(self, scheduler: Scheduler) -> None:
        decide, apply, view = scheduler.decide, self.apply, self.view
        while events := self.advance():
            began = perf_counter()
            for action in decide(events, view) or ():
                apply(action)
            self.decision_seconds += perf_counter() - began

    def advance(self) -> list[Event]:
        """Runs to the end of the next instant with events. Returns them; none at the run's end."""
        board, clock, forecast = self.board, self._clock, self._forecast
        events = board.events
        while not events:
            if not board.unretired and self._injector.exhausted:
                return events
            if not clock.pending:
                raise self._fault(f"it stalled with work left: {self._unfinished()}")
            forecast.now = clock.run_instant()
        board.events = []
        self.decisions += 1
        self._actions = 0
        if self._noise:
            forecast.stale = True
        return events

    def apply(self, action: Action) -> None:
        self._actions += 1
        if self._actions > MOST_ACTIONS_PER_DECISION:
            self._check_endless_decision(action)
        if isinstance(action, Assign):
            self._place(action, False)
        elif isinstance(action, Retract):
            self._retract(action)
        elif isinstance(action, Duplicate):
            self._place(action, True)
        elif isinstance(action, WakeAt):
            self._wake_at(action)
        else:
            raise self._fault(f"it yielded {action!r}, not Assign, Duplicate, Retract or WakeAt")

    def _place(self, action: Assign | Duplicate, duplicate: bool) -> None:
        task, pe, before = action.task, action.resource, action.before
        board = self.board
        if not (
            type(task) is TaskState
            and type(pe) is PE
            and pe in self._own_pes
            and board.jobs.get(task.job.id) is task.job
            and task.times[pe.index] < inf
            and (task.copies and not task.copy_on(pe) if duplicate else not task.copies)
        ):
            raise self._illegal(action)
        follower = None
        if before is not None:
            follower = before.copy_on(pe) if type(before) is TaskState else None
            if not follower or follower.started:
                raise self._illegal(action)
        now = self._forecast.now
        copy = Copy(task, pe, now)
        task.copies += (copy,)
        task.job.copies_left += 1
        if duplicate:
            self.recorder.duplicates += 1
        elif not task.parents_left:
            del board.ready[task]
        self._forecast.enqueue(copy, follower)
        if not pe.running and pe.queue[0] is copy:
            pe.reconsider(now)

    def _retract(self, action: Retract) -> None:
        task, board = action.task, self.board
        if type(task) is not TaskState or board.jobs.get(task.job.id) is not task.job:
            raise self._illegal(action)
        copy = task.copy_on(action.resource)
        if not copy or copy.started:
            raise self._illegal(action)
        task.copies = tuple(other for other in task.copies if other is not copy)
        task.job.copies_left -= 1
        if task.copies:
            self.recorder.duplicates -= 1
        elif not task.parents_left:
            board.ready[task] = None
        pe = copy.resource
        was_next = pe.queue[0] is copy
        pe.queue.remove(copy)
        self._forecast.stale = True
        if was_next:
            pe.reconsider(self._forecast.now)

    def _wake_at(self, action: WakeAt) -> None:
        if not isinstance(action.time, Real) or not self._forecast.now <= action.time < inf:
            raise self._fault(f"{action!r} is illegal: the time must be finite and not past")
        time = float(action.time)
        if time not in self._wake_times:
            self._wake_times.add(time)
            Alarm(self._clock).set(time).callbacks.append(lambda _: self._wake_up(time))

    def _wake_up(self, time: float) -> None:
        self._wake_times.remove(time)
        self.board.events.append(WakeUp(time))
        progress = (self.board.tasks_admitted, self.board.tasks_done)
        stuck = progress == self._progress
        idle = stuck and self._clock.pending == len(self._wake_times)
        repeated = stuck and time == self._last_wake_up
        self._wake_ups_now = self._wake_ups_now + 1 if repeated else 0
        self._wake_ups_without_work = self._wake_ups_without_work + 1 if idle else 0
        self._progress, self._last_wake_up = progress, time
        if self._wake_ups_now > MOST_WAKE_UPS_AT_ONE_INSTANT:
            raise self._fault(f"it loops endlessly at one instant: {self._unfinished()}")
        if self._wake_ups_without_work > MOST_WAKE_UPS_WITHOUT_WORK:
            raise self._fault(f"it stalled, waking up again and again: {self._unfinished()}")

    def _check_endless_decision(self, action: Action) -> None:
        live_tasks = self.board.tasks_admitted - self.board.tasks_done
        if self._actions > MOST_ACTIONS_PER_DECISION + 4 * (len(self.pes) + 2) * live_tasks:
            raise self._fault(f"it loops endlessly at one instant, last yielding {action!r}")

    def _unfinished(self) -> str:
        return unfinished_work(self.board, self.pes)

    def _illegal(self, action: Assign | Duplicate | Retract) -> SchedulerError:
        return self._fault(f"{action!r} is illegal: {why_illegal(action, self.board, self.pes)}")

    def _fault(self, problem: str) -> SchedulerError:
        when = f"{self._clock.now:.15g} {self.scenario.platform.time_unit}"
        return SchedulerError(f"scheduler {self._label!r} at time {when}: {problem}")
