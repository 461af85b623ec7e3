"""The wake-ups that a scheduler asks for, watched for loops that would never end."""

from collections.abc import Callable
from math import inf

from soc_sim.engine.board import Board
from soc_sim.engine.clock import Clock, Timetable
from soc_sim.interface import WakeUp

# Each limit is far above what a working scheduler needs, and is reached within seconds.
MOST_AT_ONE_INSTANT = 10_000
MOST_WITHOUT_WORK = 1_000_000


class WakeUps:
    def __init__(self, clock: Clock, board: Board, fault: Callable[[str], Exception]) -> None:
        self._clock = clock
        self._board = board
        self._fault = fault
        self._timetable = Timetable(clock)
        self._times: set[float] = set()
        self._progress = (0, 0)
        self._last = -inf
        self._at_this_instant = self._without_work = 0

    def add(self, time: float) -> None:
        if time not in self._times:
            self._times.add(time)
            self._timetable.add(time, self._ring, None)

    def _ring(self, _: None, time: float) -> None:
        self._times.remove(time)
        self._board.events.append(WakeUp(time))
        progress = (self._board.tasks_admitted, self._board.tasks_done)
        stuck = progress == self._progress
        nothing_else = self._clock.pending == bool(self._times)
        self._at_this_instant = self._at_this_instant + 1 if stuck and time == self._last else 0
        self._without_work = self._without_work + 1 if stuck and nothing_else else 0
        self._progress, self._last = progress, time
        if self._at_this_instant > MOST_AT_ONE_INSTANT:
            raise self._fault("it loops endlessly at one instant")
        if self._without_work > MOST_WITHOUT_WORK:
            raise self._fault("it stalled, waking up again and again")
