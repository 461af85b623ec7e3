"""The clock. SimPy moves it from instant to instant, and `Step` orders what happens within one.

What is due is kept as plain data, since a suspended generator could not be copied.
"""

from collections.abc import Callable
from copy import deepcopy
from enum import IntEnum
from heapq import heappop, heappush
from typing import Any

import simpy

_PLACES = 2**32


class Step(IntEnum):
    """Of all that is due in an instant, the lowest step comes next. Within a step the lower
    resource or link comes first, and after that whatever was set first."""

    FINISH = 0 * _PLACES
    DELIVER = 1 * _PLACES
    """A transfer or an upload arrives."""
    FLOW = 2 * _PLACES
    """A transfer has waited out its latency."""
    START = 3 * _PLACES
    ADMIT = 4 * _PLACES
    WAKE_UP = 5 * _PLACES
    POWER = 6 * _PLACES
    """Governors take their samples, and then the temperature acts."""


Call = tuple[int, int, Callable[[Any], None], Any]


class Clock:
    """A call cannot be taken back: whoever gets one checks that it still applies."""

    def __init__(self) -> None:
        self.now = 0.0
        self._due: list[Call] = []
        self._later: dict[float, list[Call]] = {}
        self._calls_set = 0
        self._simpy = simpy.Environment()

    def at(self, tick: float, rank: int, call: Callable[[Any], None], item: Any = None) -> None:
        """`rank` is a step, plus the number of the resource or link."""
        calls = self._due if tick == self.now else self._later.get(tick)
        if calls is None:
            calls = self._later[tick] = []
            self._set_timeout(tick)
        self._calls_set += 1
        heappush(calls, (rank, self._calls_set, call, item))

    def settle(self) -> None:
        """Makes every call that is due now, and those that they make due."""
        due = self._due
        while due:
            _, _, call, item = heappop(due)
            call(item)

    def move_on(self) -> bool:
        """To the next instant, if there is one."""
        if not self._later:
            return False
        self._simpy.step()
        return True

    def awaits_only(self, step: Step) -> bool:
        instants = (self._due, *self._later.values())
        return all(not calls or calls[0][0] >= step for calls in instants)

    def forget(self, first: Step, last: Step) -> None:
        """Drops the calls of those steps and the ones between, and the instants left empty."""

        def kept(calls: list[Call]) -> list[Call]:
            return sorted(call for call in calls if not first <= call[0] < last + _PLACES)

        self._due = kept(self._due)
        self._later = {tick: left for tick, calls in self._later.items() if (left := kept(calls))}
        self._restart()

    def _restart(self) -> None:
        self._simpy = simpy.Environment(int(self.now))
        for tick in self._later:
            self._set_timeout(tick)

    def _set_timeout(self, tick: float) -> None:
        # SimPy adds the delay to its time again, which only integers do exactly at any size.
        self._simpy.timeout(int(tick) - self._simpy.now, tick).callbacks.append(self._begin)

    def _begin(self, timeout: simpy.Event) -> None:
        self.now = timeout.value  # type: ignore[assignment]
        self._due = self._later.pop(self.now)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Clock":
        twin = memo[id(self)] = Clock()
        twin.now, twin._calls_set = self.now, self._calls_set
        twin._due, twin._later = deepcopy(self._due, memo), deepcopy(self._later, memo)
        twin._restart()
        return twin
