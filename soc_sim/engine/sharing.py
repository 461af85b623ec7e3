"""One rate split equally among whoever is using it: a bus, a link or a cluster."""

from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from typing import Any

from soc_sim.engine.clock import Alarm, Clock, Process

# Finishes this close, as a share of the work done so far, differ only by rounding.
_TOGETHER = 1e-14


class Share:
    """One piece of work in progress."""

    __slots__ = ("active", "goal", "item")

    def __init__(self, goal: float, item: Any) -> None:
        self.goal = goal
        self.item = item
        self.active = True


class SharedRate:
    """Everyone advances at one speed, so a single counter of work done by each serves them all,
    and a start or a finish costs log n."""

    def __init__(self, clock: Clock, rate: float, on_done: Callable[[Any, float], None]) -> None:
        self.rate = rate
        self.reserved = 0
        """Splits the rate this many ways even when fewer are active."""
        self.busy_time = 0.0
        self._on_done = on_done
        self._shares: list[tuple[float, int, Share]] = []
        self._order = count()
        self._active = 0
        self._done_by_each = self._as_of = self._due = 0.0
        self._alarm = Alarm(clock)
        clock.process(self._process())

    def add(self, work: float, item: Any, now: float) -> Share:
        self._catch_up(now)
        share = Share(self._done_by_each + work, item)
        heappush(self._shares, (share.goal, next(self._order), share))
        self._active += 1
        self._set_alarm()
        return share

    def cancel(self, share: Share, now: float) -> float:
        """Returns the work that it had left."""
        self._catch_up(now)
        left = max(share.goal - self._done_by_each, 0.0)
        share.active = False
        self._active -= 1
        self._set_alarm()
        return left

    def expected_finish(self, share: Share) -> float:
        """If nobody starts or stops."""
        return self._as_of + max(share.goal - self._done_by_each, 0.0) * self._ways() / self.rate

    def _process(self) -> Process:
        shares = self._shares
        while True:
            yield self._alarm
            self._alarm.rearm()
            now = self._due
            self._catch_up(now)
            self._done_by_each = shares[0][0]
            limit = self._done_by_each * (1 + _TOGETHER)
            finished = []
            while shares and shares[0][0] <= limit:
                if (share := heappop(shares)[2]).active:
                    share.active = False
                    finished.append(share.item)
            self._active -= len(finished)
            self._set_alarm()
            for item in finished:
                self._on_done(item, now)

    def _ways(self) -> int:
        return self._active if self._active > self.reserved else self.reserved

    def _catch_up(self, now: float) -> None:
        if self._active:
            self._done_by_each += (now - self._as_of) * self.rate / self._ways()
            self.busy_time += now - self._as_of
        self._as_of = now

    def _set_alarm(self) -> None:
        shares = self._shares
        if not self._active:
            shares.clear()
            self._done_by_each = 0.0
            self._alarm.cancel()
            return
        while not shares[0][2].active:
            heappop(shares)
        self._due = self.expected_finish(shares[0][2])
        self._alarm.set(self._due)
