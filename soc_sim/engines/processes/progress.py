"""Work in progress. Frequency levels, shared links and clusters are all ways to set its rate."""

from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from math import inf
from typing import Generic

from soc_sim.engines.processes.environment import Environment, Item, Life, Process
from soc_sim.model.ticks import whole


class Progress:
    """The work that was done at some tick, and the rate since then.

    Work is counted in the ticks that it takes alone and at full speed. The rate is kept as a
    slowdown, which is exact for equal shares, and infinite for work that stands still.
    """

    __slots__ = ("as_of", "done", "slowdown")

    def __init__(self, start: float, slowdown: float = 1.0) -> None:
        self.as_of, self.done, self.slowdown = start, 0.0, slowdown

    def set_slowdown(self, now: float, slowdown: float) -> None:
        self.done += (now - self.as_of) / self.slowdown
        self.as_of, self.slowdown = now, slowdown

    def done_by(self, now: float) -> float:
        return self.done + max(now - self.as_of, 0) / self.slowdown

    def reaches(self, work: float) -> float:
        """The tick at which that much will be done, if the rate stays as it is."""
        if work <= self.done:
            return self.as_of
        return (
            self.as_of + whole((work - self.done) * self.slowdown) if self.slowdown < inf else inf
        )


class Share(Generic[Item]):
    """One piece of work at a shared rate, as a span of the common progress."""

    __slots__ = ("active", "began_at", "goal", "item")

    def __init__(self, began_at: float, work: float, item: Item) -> None:
        self.began_at = began_at
        self.goal = began_at + work
        self.item = item
        self.active = True


class SharedRate(Generic[Item]):
    """A process that splits its rate equally among its users: a bus, a link or a cluster.

    Everyone advances at one speed, so a single progress serves them all, and a start or a finish
    costs log n.
    """

    def __init__(
        self,
        env: Environment,
        step: int,
        number: int,
        on_done: Callable[[Item], None],
        busy_rows: list[float] | None = None,
    ) -> None:
        self.reserved = 0
        """Splits the rate this many ways even when fewer are active. Set it while none is."""
        self.progress = Progress(env.now, inf)
        self._env = env
        self._priority, self._number = step + number, number
        self._on_done = on_done
        self._busy_rows = busy_rows
        self._shares: list[tuple[float, int, Share[Item]]] = []
        self._added = self._active = 0
        self._busy_since = 0.0
        self._process = Process(env, self._life)

    def _life(self) -> Life:
        while True:
            yield self._process.until(self._next_finish(), self._priority)
            for share in self._take_finished():
                self._on_done(share.item)

    def add(self, work: float, item: Item) -> Share[Item]:
        self._split(self._active + 1)
        share = Share(self.progress.done, work, item)
        self._added += 1
        heappush(self._shares, (share.goal, self._added, share))
        self._wake_in_time()
        return share

    def cancel(self, share: Share[Item]) -> float:
        """Returns the work that it had done."""
        self.progress.set_slowdown(self._env.now, self.progress.slowdown)
        done = min(self.progress.done, share.goal) - share.began_at
        share.active = False
        self._split(self._active - 1)
        self._wake_in_time()
        return done

    def resize(self, work_of: Callable[[Item], float]) -> None:
        """Gives each share another whole amount of work. One that has done that much ends now."""
        self.progress.set_slowdown(self._env.now, self.progress.slowdown)
        active = [(number, share) for _, number, share in self._shares if share.active]
        for _, share in active:
            share.goal = max(share.began_at + work_of(share.item), self.progress.done)
        self._shares = sorted((share.goal, number, share) for number, share in active)
        self._wake_in_time()

    def work_done(self) -> Iterator[tuple[Item, float]]:
        done = self.progress.done_by(self._env.now)
        return ((share.item, done - share.began_at) for _, _, share in self._shares if share.active)

    def _split(self, active: int) -> None:
        now = self._env.now
        if not self._active:
            self._busy_since = now
        self._active = active
        if active:
            self.progress.set_slowdown(now, active if active > self.reserved else self.reserved)
            return
        # Counting afresh keeps the progress small, and so exact.
        self.progress = Progress(now, inf)
        self._shares.clear()
        if self._busy_rows is not None:
            self._busy_rows += (self._number, self._busy_since, now)

    def _next_finish(self) -> float:
        shares = self._shares
        while shares and not shares[0][2].active:
            heappop(shares)
        return self.progress.reaches(shares[0][0]) if shares else inf

    def _wake_in_time(self) -> None:
        # A newcomer usually puts the next finish off, and waking too early does no harm.
        if (due := self._next_finish()) < self._process.due:
            self._process.reschedule(due)

    def _take_finished(self) -> list[Share[Item]]:
        now, finished = self._env.now, []
        while self._next_finish() <= now:
            share = heappop(self._shares)[2]
            share.active = False
            finished.append(share)
        if finished:
            # The finish was rounded to a tick, which must not cost or give the others any work.
            self.progress.as_of, self.progress.done = now, finished[0].goal
            self._split(self._active - len(finished))
        return finished
