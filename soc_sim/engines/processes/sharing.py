"""One rate split equally among whoever is using it: a bus, a link or a cluster."""

from collections.abc import Callable
from heapq import heappop, heappush
from math import inf
from typing import Any

from soc_sim.engines.processes.clock import Clock
from soc_sim.model.ticks import whole


class Share:
    """One piece of work in progress."""

    __slots__ = ("active", "began_at", "goal", "item")

    def __init__(self, began_at: float, work: float, item: Any) -> None:
        self.began_at = began_at
        self.goal = began_at + work
        self.item = item
        self.active = True


class SharedRate:
    """Work is counted in the ticks that it would take alone. Everyone advances at one speed, so
    a single counter of work done by each serves them all, and a start or a finish costs log n."""

    def __init__(
        self,
        clock: Clock,
        step: int,
        number: int,
        on_done: Callable[[Any], None],
        busy_rows: list[float] | None = None,
    ) -> None:
        self.reserved = 0
        """Splits the rate this many ways even when fewer are active."""
        self._clock = clock
        self._rank = step + number
        self._number = number
        self._on_done = on_done
        self._busy_rows = busy_rows
        self._shares: list[tuple[float, int, Share]] = []
        self._added = self._active = 0
        self._done_by_each = self._as_of = self._busy_since = 0.0
        self._next_look = inf

    def add(self, work: float, item: Any) -> Share:
        self._catch_up()
        share = Share(self._done_by_each, work, item)
        self._added += 1
        self._active += 1
        heappush(self._shares, (share.goal, self._added, share))
        self._look_ahead()
        return share

    def cancel(self, share: Share) -> float:
        """Returns the work that it had done."""
        self._catch_up()
        done = min(self._done_by_each, share.goal) - share.began_at
        share.active = False
        self._active -= 1
        self._look_ahead()
        return done

    def resize(self, work_and_item: Callable[[Any], tuple[float, Any]]) -> None:
        """Gives each share another whole amount of work. One that has done that much ends now."""
        self._catch_up()
        active = [(number, share) for _, number, share in self._shares if share.active]
        for _, share in active:
            work, share.item = work_and_item(share.item)
            share.goal = max(share.began_at + work, self._done_by_each)
        self._shares = sorted((share.goal, number, share) for number, share in active)
        self._next_look = inf
        if active:
            self._look_ahead()

    def expected_finish(self, share: Share) -> float:
        """If nobody starts or stops."""
        return self._as_of + whole(max(share.goal - self._done_by_each, 0.0) * self._ways())

    def _look(self, _: None) -> None:
        now, shares, finished = self._clock.now, self._shares, []
        if now != self._next_look:
            return
        self._next_look = inf
        if not self._active:
            return
        while shares and (not shares[0][2].active or self.expected_finish(shares[0][2]) <= now):
            if (share := heappop(shares)[2]).active:
                finished.append(share)
        if finished:
            self._as_of, self._done_by_each = now, finished[0].goal
            self._active -= len(finished)
        for share in finished:
            share.active = False
        self._look_ahead()
        for share in finished:
            self._on_done(share.item)

    def _ways(self) -> int:
        return self._active if self._active > self.reserved else self.reserved

    def _catch_up(self) -> None:
        now = self._clock.now
        if self._active:
            self._done_by_each += (now - self._as_of) / self._ways()
        else:
            self._busy_since = now
        self._as_of = now

    def _look_ahead(self) -> None:
        shares = self._shares
        if not self._active:
            shares.clear()
            self._done_by_each = 0.0
            if self._busy_rows is not None:
                self._busy_rows += (self._number, self._busy_since, self._clock.now)
            return
        while not shares[0][2].active:
            heappop(shares)
        # A newcomer usually puts the next finish off, and then the earlier look sets a new one.
        if (due := self.expected_finish(shares[0][2])) < self._next_look:
            self._next_look = due
            self._clock.at(due, self._rank, self._look)
