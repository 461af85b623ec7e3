"""What it takes to move data between any two PEs, in ticks."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from soc_sim.model.fields import Shared
from soc_sim.model.ticks import Timebase, Times


class Route(NamedTuple):
    """One kind of way between PEs, in the platform's unit."""

    latency: float
    bandwidth: float
    link: int
    """What a `shared` transfer on it competes for: a link's number, or `MESH`."""


MESH = -1
_KINDS_ON_A_BUS = 2
LOCAL = Route(0.0, math.inf, 0)


class Routes(Shared):
    """`between[source, target]` is a position in `kinds`, whose first is `LOCAL`."""

    def __init__(
        self,
        kinds: Sequence[Route],
        between: np.ndarray,
        timebase: Timebase,
        round_down: bool = False,
        shared: bool = False,
    ) -> None:
        self.shared = shared
        """Whether transfers compete for links, and so wait for their consumer's assignment."""
        self.kinds = kinds
        self.between = between
        self.timebase = timebase
        self._round_down = round_down
        self._latency, self._bandwidth, _ = map(np.array, zip(*kinds, strict=True))
        self._delays: dict[float, Delays] = {}

    def delay_table(self, volumes: Sequence[float] | np.ndarray) -> np.ndarray:
        """[volume, kind of route]."""
        times = self._latency + np.array(volumes, float)[:, None] / self._bandwidth
        ticks = self.timebase.tick_array(times)
        return ticks - ticks % self.timebase.ticks(1) if self._round_down else ticks

    def delays(self, volume: float) -> "Delays":
        if volume not in self._delays:
            self._delays[volume] = Delays(self, volume)
        return self._delays[volume]

    def least_onward(self, times: np.ndarray, volume: Any) -> np.ndarray:
        """For each PE: the least, over all PEs, of a volume's delay to there plus the time there.

        `times` is one row, or has a row for each of several volumes.
        """
        delays = self.delay_table(np.ravel(volume))
        if len(self.kinds) == _KINDS_ON_A_BUS:
            moved = times.min(-1) + delays[:, 1]
            return np.asarray(np.minimum(times.T, moved).T)
        if times.ndim == 1:
            return np.asarray((times + delays[0][self.between]).min(1))
        return np.stack([(times + delays[:, kinds]).min(1) for kinds in self.between], axis=1)

    def least_between(self, firsts: np.ndarray) -> Callable[[float], np.ndarray]:
        """From a volume to its least delay between the groups of PEs that start at `firsts`."""

        @lru_cache(maxsize=256)
        def least(volume: float) -> np.ndarray:
            return np.asarray(np.where(joins, self.delay_table([volume]), math.inf).min(2))

        joins = self.kinds_between(firsts)
        return least

    def kinds_between(self, firsts: np.ndarray) -> np.ndarray:
        """[group, group, kind]: whether some pair of their PEs has that kind of route."""
        group = firsts.searchsorted(np.arange(len(self.between)), "right") - 1
        joins = np.zeros((len(firsts), len(firsts), len(self.kinds)), bool)
        joins[group[:, None], group, self.between] = True
        return joins

    def shared_leg(self, kind: int, volume: float, total: float) -> tuple[float, float, float]:
        """A `shared` transfer's latency, its time alone on the link, and the volume to carry.

        `round_down` trims them, so that a transfer alone takes `total`, its ticks under `ideal`.
        """
        route = self.kinds[kind]
        latency = min(self.timebase.ticks(route.latency), total)
        if route.bandwidth == math.inf:
            return total, 0.0, 0.0
        if self._round_down:
            volume = self.timebase.time(total - latency) * route.bandwidth
        return latency, total - latency, volume

    def mean_delay(self, volume: Times) -> Times:
        """Mean latency plus the volume over the mean bandwidth. A mean, so not a whole number."""
        latency, bandwidth = self._means
        return self.timebase.unrounded(latency + volume / bandwidth)

    @cached_property
    def _means(self) -> tuple[float, float]:
        pairs = np.bincount(self.between.ravel(), minlength=len(self.kinds))
        used = np.flatnonzero(pairs[1:]) + 1
        if not len(used):
            return 0.0, math.inf
        pairs, total = pairs[used], pairs[used].sum()
        bandwidth = float(pairs @ self._bandwidth[used] / total)
        # One unlimited pair would make every transfer seem free, so average the times.
        if bandwidth == math.inf and (slowness := float(pairs @ (1 / self._bandwidth[used]))):
            bandwidth = float(total / slowness)
        return float(pairs @ self._latency[used] / total), bandwidth


class Delays(dict[int, list[float]], Shared):
    """`delays[source][target]` is the time that one volume takes. Rows are made on first use."""

    __slots__ = ("_by_kind", "_legs", "_routes", "longest", "volume")

    def __init__(self, routes: Routes, volume: float) -> None:
        self._routes = routes
        self.volume = volume
        self._by_kind = routes.delay_table([volume])[0]
        self.longest: float = max(self._by_kind.tolist())
        self._legs: dict[int, tuple[float, float, float]] = {}

    def __missing__(self, source: int) -> list[float]:
        row: list[float] = self._by_kind[self._routes.between[source]].tolist()
        self[source] = row
        return row

    def shared_leg(self, kind: int) -> tuple[float, float, float]:
        if kind not in self._legs:
            self._legs[kind] = self._routes.shared_leg(kind, self.volume, self._by_kind.item(kind))
        return self._legs[kind]
