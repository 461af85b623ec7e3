"""The source of jobs, and the door that holds the system to its capacity."""

from collections import deque
from collections.abc import Callable, Iterator
from math import inf

from soc_sim.engine.board import Board
from soc_sim.engine.clock import AFTER_FINISHES, Alarm, Clock, Process
from soc_sim.engine.recorder import Recorder
from soc_sim.engine.state import Blueprint, JobState
from soc_sim.model.workload import Flow

# Times this close, as a share, differ only by rounding: 0.5 + 0.1 is not 6 * 0.1.
_SAME_INSTANT = 1e-12


class Injector:
    def __init__(
        self,
        clock: Clock,
        workload: Flow,
        blueprint: Callable[[int, int], Blueprint],
        board: Board,
        recorder: Recorder,
    ) -> None:
        self.exhausted = False
        self.patience: float | None = None
        """Until when a job that found no room waits to see if one finishes in its instant."""
        self._clock = clock
        self._workload = workload
        self._blueprint = blueprint
        self._board = board
        self._recorder = recorder
        self._waiting: deque[tuple[int, int, float]] = deque()
        # A job that finishes in the instant of an arrival frees its slot first.
        self._alarm = Alarm(clock, AFTER_FINISHES)
        self._paused = False
        board.on_job_finished = self._free_slot

    def process(self, arrivals: Iterator[tuple[float, int]]) -> Process:
        workload, recorder, live = self._workload, self._recorder, self._board.jobs
        capacity, end = workload.capacity or inf, workload.duration or inf
        for number, (due, app) in enumerate(arrivals):
            # A pause stops the source's own clock, so the gaps that follow are kept.
            time = max(due + recorder.paused_time, self._clock.now)
            if time >= end:
                break
            if time > self._clock.now:
                yield self._alarm.rearm().set(time)
            if len(live) >= capacity and workload.when_full == "pause":
                self._paused = True
                yield self._alarm.rearm()
                resumed = min(self._clock.now, end)
                recorder.paused(resumed - time, resumed)
                time = resumed
                if time >= end:
                    break
            elif len(live) >= capacity and workload.when_full == "drop":
                self._paused, self.patience = True, time * (1 + _SAME_INSTANT)
                yield self._alarm.rearm()
                self.patience = None
                time = time if len(live) >= capacity else self._clock.now
            recorder.offered(app, time, backlog=len(live) + len(self._waiting))
            if len(live) < capacity:
                self._admit(number, app, time)
            elif workload.when_full == "drop":
                recorder.dropped(number, app, time)
            else:
                self._waiting.append((number, app, time))
        self.exhausted = True

    def _admit(self, number: int, app: int, arrival: float) -> None:
        self._board.admit(JobState(number, self._blueprint(number, app), arrival, self._clock.now))

    def _free_slot(self) -> None:
        if self._waiting:
            self._admit(*self._waiting.popleft())
        elif self._paused:
            self.resume()

    def resume(self) -> None:
        self._paused = False
        self._alarm.set(self._clock.now)
