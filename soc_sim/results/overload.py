"""Says when a system cannot keep up, since JET leaves out waiting, refused and delayed jobs."""

from math import hypot, sqrt
from typing import NamedTuple

import numpy as np

from soc_sim.model.scenario import Scenario
from soc_sim.results.record import Counters
from soc_sim.results.wording import number, unit_symbol

PAUSED_SHARE = 0.1
TOO_SHORT = "too short to tell"

_MOST_BINS = 64
_STRETCHES = 8
_FEWEST_JOBS = 2 * _STRETCHES
# A stable queue wanders by about the square root of the number of jobs, in gaps.
_WANDER = 1.5
_LEAST_RISE_IN_GAPS = 2
_STEADY_CORRELATION = 0.99


class LatencyTrend:
    """Mean latency over the course of a run, in constant memory."""

    def __init__(self) -> None:
        self._jobs_and_totals = np.zeros((2, _MOST_BINS))
        self._jobs_in_a_bin = 1

    def add(self, jobs: np.ndarray, latencies: np.ndarray) -> None:
        while jobs.max(initial=0) >= self._jobs_in_a_bin * _MOST_BINS:
            merged = self._jobs_and_totals.reshape(2, -1, 2).sum(2)
            self._jobs_and_totals = np.concatenate([merged, 0 * merged], axis=1)
            self._jobs_in_a_bin *= 2
        bins = jobs // self._jobs_in_a_bin
        self._jobs_and_totals += [np.bincount(bins, w, _MOST_BINS) for w in (None, latencies)]

    def means(self) -> np.ndarray:
        """Over up to eight stretches of about as many jobs each."""
        used = self._jobs_and_totals[:, self._jobs_and_totals[0] > 0]
        stretch = np.arange(used.shape[1]) * min(_STRETCHES, used.shape[1]) // used.shape[1]
        return np.bincount(stretch, used[1]) / np.bincount(stretch, used[0])


class Overload(NamedTuple):
    certain: bool = False
    symptom: str = ""


def overload(
    scenario: Scenario, offered: int, dropped: int, counters: Counters, trend: LatencyTrend
) -> Overload:
    if dropped:
        return Overload(True, f"{dropped} of {offered} jobs were dropped")
    if not counters.source_end or scenario.workload.is_all_at_once:
        return Overload()
    if (share := paused_share(counters)) > PAUSED_SHARE:
        return Overload(True, f"the source was paused {share:.0%} of the time")
    # A load of exactly 1 can come out a rounding error above it.
    if (load := round(scenario.offered_load, 6)) > 1:
        return Overload(True, f"the offered load is at least {load:.1%} of what the system can do")
    return _growing_backlog(scenario, offered, counters, trend)


def paused_share(counters: Counters) -> float:
    return counters.paused / counters.source_end if counters.source_end else 0.0


def _growing_backlog(
    scenario: Scenario, offered: int, counters: Counters, trend: LatencyTrend
) -> Overload:
    """The hardware could keep up, or a trace does not say; this scheduler still may not."""
    workload, timebase = scenario.workload, scenario.timebase
    rate = workload.arrival_rate
    gap = timebase.unrounded(1 / rate) if rate else counters.source_end / max(offered - 1, 1)
    # A burst also makes latency climb, but does not make the jobs take longer than their gaps.
    if counters.occupied <= gap * offered:
        return Overload()
    means = trend.means()
    if len(means) < 3:
        return Overload()
    quarter = max(len(means) // 4, 1)
    first, last = means[:quarter].mean(), means[-quarter:].mean()
    if last - first <= _LEAST_RISE_IN_GAPS * gap or last <= means[quarter:-quarter].mean():
        return Overload()
    # The jobs of a burst are one draw, so they wander further and are less evidence.
    burst = max(arrivals.burst or 1 for arrivals in workload.processes)
    wander = _WANDER * hypot(sqrt(burst), scenario.noise_cv) * sqrt(offered) * gap
    steady = np.corrcoef(means, np.arange(len(means)))[0, 1] > _STEADY_CORRELATION
    before, after = (number(timebase.time(ticks)) for ticks in (first, last))
    rise = f"latency rose from {before} to {after} {unit_symbol(scenario.platform.time_unit)}"
    if offered >= _FEWEST_JOBS * burst and (last - first > wander or steady):
        return Overload(True, f"the backlog keeps growing: {rise}")
    return Overload(False, f"{TOO_SHORT} if it keeps up: {rise}" if last > 2 * first else "")
