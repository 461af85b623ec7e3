"""The idle gaps in one PE's forecast, searchable without walking its queue."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from operator import attrgetter

import numpy as np

from soc_sim.engines.processes.state import Copy, TaskState

# Beyond this many gaps, one vectorised comparison is quicker than a loop.
_LONGEST_LOOP = 24
_finish = attrgetter("finish_tick")


class Gaps(list[Copy]):
    """The queued copies that idle time precedes, in order, with that time's bounds."""

    __slots__ = ("_ends", "_starts")

    def __init__(self, free: float, queue: Iterable[Copy]) -> None:
        self._starts = array("d")
        self._ends = array("d")
        for copy in queue:
            self.note_appended(free, copy)
            free = copy.finish_tick

    def __deepcopy__(self, memo: object) -> None:
        """A copy of the run finds its gaps again when it needs them."""

    def note_appended(self, free: float, copy: Copy) -> None:
        self._add(len(self), free, copy)

    def note_inserted(self, free: float, copy: Copy, follower: Copy) -> None:
        index = bisect_left(self._ends, follower.start_tick)
        if index < len(self) and self[index] is follower:
            del self[index], self._starts[index], self._ends[index]
        self._add(index, copy.finish_tick, follower)
        self._add(index, free, copy)

    def note_removed(self, free: float, copy: Copy, follower: Copy | None) -> None:
        index = bisect_left(self._ends, copy.start_tick)
        while (
            index < len(self) and self[index] is not copy and self._ends[index] <= copy.start_tick
        ):
            index += 1
        for ending in (copy, follower):
            if index < len(self) and self[index] is ending:
                del self[index], self._starts[index], self._ends[index]
        if follower:
            self._add(index, free, follower)

    def expire(self, started: Copy) -> None:
        if self[0] is started:
            del self[0], self._starts[0], self._ends[0]

    def first_fit(self, ready: float, duration: float) -> tuple[float, TaskState] | None:
        """The earliest start in a gap, exact fits included, and the task that ends that gap."""
        starts, ends = self._starts, self._ends
        first = bisect_left(ends, ready + duration)
        count = len(ends)
        if count - first > _LONGEST_LOOP:
            fits = np.frombuffer(starts)[first:] + duration <= np.frombuffer(ends)[first:]
            first += int(fits.argmax())
            count = first + 1
        for index in range(first, count):
            start = starts[index]
            if start + duration <= ends[index]:
                return (start if start > ready else ready), self[index].task
        return None

    def _add(self, index: int, idle_from: float, follower: Copy) -> None:
        if idle_from < follower.start_tick:
            self.insert(index, follower)
            self._starts.insert(index, idle_from)
            self._ends.insert(index, follower.start_tick)


def first_seam(queue: Sequence[Copy], ready: float) -> tuple[float, TaskState | None]:
    """A task that takes no time fits between any two others. It goes after all that end by its
    start, since those may be its ancestors."""
    place = bisect_right(queue, ready, key=_finish)
    if place < len(queue) and queue[place].start_tick < ready:
        ready = queue[place].finish_tick
        place = bisect_right(queue, ready, key=_finish)
    return ready, queue[place].task if place < len(queue) else None
