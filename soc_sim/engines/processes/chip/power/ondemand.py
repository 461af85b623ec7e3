"""The `ondemand` governor. It skips the samples that could change nothing."""

from collections.abc import Callable
from math import inf, nextafter

from soc_sim.engines.processes.chip.power.domain import DomainState
from soc_sim.engines.processes.clock import Clock, Step


class Ondemand:
    def __init__(
        self,
        domain: DomainState,
        period: float,
        clock: Clock,
        update: Callable[[DomainState], None],
    ) -> None:
        self._domain, self._period, self._clock, self._update = domain, period, clock, update
        self._busy_since: dict[int, float] = {}
        self._busy_ticks: dict[int, float] = {}
        """Of each PE, since the last sample."""
        self._next_sample = inf
        self._wake()

    def note_start(self, pe: int) -> None:
        self._wake()
        self._busy_since[pe] = self._clock.now

    def note_finish(self, pe: int) -> None:
        self._wake()
        self._count(pe, self._busy_since.pop(pe))

    def _count(self, pe: int, since: float) -> None:
        ticks = self._clock.now - max(since, self._next_sample - self._period)
        self._busy_ticks[pe] = self._busy_ticks.get(pe, 0.0) + ticks

    def _wake(self) -> None:
        if self._next_sample == inf:
            now = self._clock.now
            self._next_sample = max((now // self._period + 1) * self._period, nextafter(now, inf))
            self._clock.at(self._next_sample, Step.POWER, self._sample)

    def _sample(self, _: None) -> None:
        domain = self._domain
        for pe, since in self._busy_since.items():
            self._count(pe, since)
        wanted = self._level_for(list(self._busy_ticks.values()))
        self._busy_ticks, self._next_sample = {}, inf
        if wanted != domain.wanted:
            domain.wanted = wanted
            self._update(domain)
        if self._level_for([self._period] * len(self._busy_since)) != domain.wanted:
            self._wake()

    def _level_for(self, busy_ticks: list[float]) -> int:
        domain, settings = self._domain, self._domain.spec.ondemand
        ticks = sum(busy_ticks) if settings.load == "sum" else max(busy_ticks, default=0)
        if ticks / self._period > settings.up:
            return domain.spec.nominal
        return max(domain.level - 1, 0) if ticks / self._period < settings.down else domain.wanted
