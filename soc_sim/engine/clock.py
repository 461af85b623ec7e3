"""SimPy with absolute times. The only module that touches SimPy's internals.

`timeout(t - now)` can land a rounding error away from `t`, which would split one instant in two
and make simulated times differ from planned ones.
"""

from collections.abc import Callable, Generator
from heapq import heapify, heappop, heappush
from itertools import count
from typing import Any

import simpy
from simpy.events import NORMAL, EventPriority

AFTER_FINISHES = EventPriority(NORMAL + 1)

Process = Generator[simpy.Event, Any, None]


class Clock(simpy.Environment):
    def __init__(self) -> None:
        super().__init__(0.0)

    @property
    def pending(self) -> int:
        return len(self._queue)

    def run_instant(self) -> float:
        """Moves to the next event's time and processes everything that happens then."""
        queue, step = self._queue, self.step
        now = queue[0][0]
        step()
        while queue and queue[0][0] == now:
            step()
        return now


class Alarm(simpy.Event):
    """A reusable event that others may set, move or cancel while its process waits on it."""

    env: Clock

    def __init__(self, clock: Clock, priority: EventPriority = NORMAL) -> None:
        super().__init__(clock)
        self._ok = True
        self._value = None
        self._priority = priority
        self._entry: tuple[float, EventPriority, int, simpy.Event] | None = None

    def rearm(self) -> "Alarm":
        """Its process calls this each time the alarm has rung."""
        self.callbacks = []
        self._entry = None
        return self

    def set(self, time: float) -> "Alarm":
        if self._entry:
            self.cancel()
        clock = self.env
        self._entry = entry = (time, self._priority, next(clock._eid), self)
        heappush(clock._queue, entry)
        return self

    def cancel(self) -> None:
        if self._entry:
            self.env._queue.remove(self._entry)
            heapify(self.env._queue)
            self._entry = None


class Timetable:
    """Calls functions at set times. However many wait, SimPy's queue holds one event for them."""

    def __init__(self, clock: Clock) -> None:
        self._calls: list[tuple[float, int, Callable[[Any, float], None], Any]] = []
        self._order = count()
        self._alarm = Alarm(clock)
        clock.process(self._process())

    def add(self, time: float, call: Callable[[Any, float], None], item: Any) -> None:
        entry = (time, next(self._order), call, item)
        heappush(self._calls, entry)
        if self._calls[0] is entry:
            self._alarm.set(time)

    def _process(self) -> Process:
        calls = self._calls
        while True:
            yield self._alarm
            self._alarm.rearm()
            time, _, call, item = heappop(calls)
            if calls:
                self._alarm.set(calls[0][0])
            call(item, time)
