"""Says when a system cannot keep up, since JET leaves out waiting, refused and delayed jobs."""

from collections import deque
from collections.abc import Iterator
from math import hypot, sqrt
from typing import NamedTuple

import numpy as np

from soc_sim.model.scenario import Scenario
from soc_sim.results.causes import LatencyParts
from soc_sim.results.record import Counters, RunRecord
from soc_sim.results.wording import number, unit_symbol

PAUSED_SHARE = 0.1
TOO_SHORT = "too short to tell"
UNSURE = f"{TOO_SHORT} if it keeps up"

_GROWING = "the backlog keeps growing"
_MOST_BINS = 64
_STRETCHES = 8
_FEWEST_JOBS = 2 * _STRETCHES
# A stable queue wanders by about the square root of the number of jobs, in gaps.
_WANDER = 1.5
# That is for the mean of a stretch. At a single moment it is so many times as far.
_AT_A_MOMENT = 2
_LEAST_RISE_IN_GAPS = 2
_STEADY_CORRELATION = 0.99


class LatencyTrend:
    """Each application's mean latency over the course of a run, in constant memory."""

    def __init__(self, apps: int) -> None:
        self._jobs_and_totals = np.zeros((2, apps, _MOST_BINS))
        self._jobs_in_a_bin = 1

    def add(self, jobs: np.ndarray, apps: np.ndarray, latencies: np.ndarray) -> None:
        while jobs.max(initial=0) >= self._jobs_in_a_bin * _MOST_BINS:
            merged = self._jobs_and_totals[..., ::2] + self._jobs_and_totals[..., 1::2]
            self._jobs_and_totals = np.concatenate([merged, np.zeros_like(merged)], axis=2)
            self._jobs_in_a_bin *= 2
        bins = apps * _MOST_BINS + jobs // self._jobs_in_a_bin
        for sums, weights in zip(self._jobs_and_totals, (None, latencies), strict=True):
            sums += np.bincount(bins, weights, sums.size).reshape(sums.shape)

    def means(self, app: int | None = None) -> np.ndarray:
        """Over up to eight stretches of about as many jobs each."""
        own = self._jobs_and_totals.sum(1) if app is None else self._jobs_and_totals[:, app]
        used = own[:, own[0] > 0]
        stretch = np.arange(used.shape[1]) * min(_STRETCHES, used.shape[1]) // (used.shape[1] or 1)
        return np.bincount(stretch, used[1]) / np.bincount(stretch, used[0])

    def highest(self) -> np.ndarray:
        """For each application, a latency that none of its `means` exceeds."""
        jobs, totals = self._jobs_and_totals
        return np.asarray((totals / np.maximum(jobs, 1)).max(1))


class FinalBacklog:
    """The jobs that only waiting had kept unfinished at the last arrival."""

    def __init__(self, apps: int) -> None:
        self.offered = np.zeros(apps, int)
        self._parts: deque[np.ndarray] = deque()

    def add(self, record: RunRecord, parts: LatencyParts) -> None:
        jobs, end = record.jobs, record.counters.source_end
        self.offered += np.bincount(jobs.app, minlength=len(self.offered))
        rows = np.array([jobs.app, jobs.arrival + parts.transfer + parts.compute, jobs.finish])
        # The last arrival may be yet to come, so these are only candidates.
        self._parts.append(rows[:, jobs.finish > end])
        while self._parts and not (self._parts[0][-1] > end).any():
            self._parts.popleft()

    def at(self, end: float) -> tuple[np.ndarray, float]:
        """How many each application has, and the ticks until all have finished."""
        app, unhindered, finish = np.hstack([np.empty((3, 0)), *self._parts])
        held_up = (unhindered <= end) & (end < finish)
        counts = np.bincount(app[held_up].astype(int), minlength=len(self.offered))
        return counts, finish[held_up].max(initial=end) - end


class Overload(NamedTuple):
    certain: bool = False
    symptom: str = ""


def overload(
    scenario: Scenario,
    dropped: int,
    counters: Counters,
    trend: LatencyTrend,
    left: FinalBacklog,
    links_idle_from: np.ndarray,
) -> Overload:
    """`links_idle_from` is when each shared link would have been through, had it never paused."""
    offered = int(left.offered.sum())
    if dropped:
        return Overload(True, f"{dropped} of {offered} jobs were dropped")
    if not counters.source_end or scenario.workload.is_all_at_once:
        return Overload()
    if (share := paused_share(counters)) > PAUSED_SHARE:
        return Overload(True, f"the source was paused {share:.0%} of the time")
    # A load of exactly 1 can come out a rounding error above it.
    if (load := round(max(scenario.offered_load, scenario.final_load), 6)) > 1:
        return Overload(True, f"the offered load is at least {load:.1%} of what the system can do")
    signs = [
        _growing_backlog(scenario, offered, counters, trend),
        _starved(scenario, counters, left),
        _swamped_link(scenario, offered, counters, links_idle_from),
        *_falling_behind(scenario, counters, trend, left.offered),
    ]
    return max(signs, key=lambda sign: (sign.certain, bool(sign.symptom)))


def paused_share(counters: Counters) -> float:
    return counters.paused / counters.source_end if counters.source_end else 0.0


def _growing_backlog(
    scenario: Scenario, offered: int, counters: Counters, trend: LatencyTrend
) -> Overload:
    """The hardware could keep up, or a trace does not say; this scheduler still may not."""
    gap = _gap(scenario, sum(scenario.workload.mean_rates), counters, offered)
    # A burst also makes latency climb, but does not make the jobs take longer than their gaps.
    if counters.occupied <= gap * offered:
        return Overload()
    return _rise(scenario, trend.means(), offered, gap, _wander(scenario, offered) * gap, "latency")


def _swamped_link(
    scenario: Scenario, offered: int, counters: Counters, idle_from: np.ndarray
) -> Overload:
    """Transfers share a link equally, so the last jobs speed up as it drains, and hide the rise."""
    gap = _gap(scenario, sum(scenario.workload.mean_rates), counters, offered)
    behind = idle_from.max(initial=0) - max(gap * offered, counters.source_end + gap)
    if behind <= _LEAST_RISE_IN_GAPS * gap:
        return Overload()
    link = list(scenario.links)[idle_from.argmax()]
    symptom = f"the link {link} had more to carry than it could while the jobs arrived"
    if offered >= _FEWEST_JOBS * _burst(scenario) and behind > _wander(scenario, offered) * gap:
        return Overload(True, f"{_GROWING}: {symptom}")
    return Overload(False, f"{UNSURE}: {symptom}")


def _falling_behind(
    scenario: Scenario, counters: Counters, trend: LatencyTrend, offered: np.ndarray
) -> Iterator[Overload]:
    """One application's backlog may grow unseen among the many jobs of the others."""
    if np.count_nonzero(offered) < 2:
        return
    # A rare application's jobs may be the long ones, which hold up the others.
    rarest, fewest = int(offered[offered > 0].min()), _FEWEST_JOBS * _burst(scenario)
    wander = _wander(scenario, rarest) * counters.source_end / rarest
    streams = zip(scenario.workload.source_rates, offered.tolist(), trend.highest(), strict=True)
    for app, (rate, jobs, highest) in enumerate(streams):
        gap = _gap(scenario, rate, counters, jobs)
        if rate and jobs >= fewest and highest > _LEAST_RISE_IN_GAPS * gap:
            what = f"the latency of {scenario.app_names[app]}"
            yield _rise(scenario, trend.means(app), jobs, gap, wander, what)


def _gap(scenario: Scenario, rate: float, counters: Counters, jobs: int) -> float:
    return scenario.timebase.unrounded(1 / rate) if rate else counters.source_end / max(jobs - 1, 1)


def _rise(
    scenario: Scenario, means: np.ndarray, jobs: int, gap: float, wander: float, what: str
) -> Overload:
    """`wander` is how far chance may move those mean latencies."""
    if len(means) < 3:
        return Overload()
    quarter = max(len(means) // 4, 1)
    first, last = means[:quarter].mean(), means[-quarter:].mean()
    if last - first <= _LEAST_RISE_IN_GAPS * gap or last <= means[quarter:-quarter].mean():
        return Overload()
    steady = np.corrcoef(means, np.arange(len(means)))[0, 1] > _STEADY_CORRELATION
    before, after = (number(scenario.timebase.time(ticks)) for ticks in (first, last))
    rise = f"{what} rose from {before} to {after} {unit_symbol(scenario.platform.time_unit)}"
    if jobs >= _FEWEST_JOBS * _burst(scenario) and (last - first > wander or steady):
        return Overload(True, f"{_GROWING}: {rise}")
    return Overload(False, f"{UNSURE}: {rise}" if last > 2 * first else "")


def _starved(scenario: Scenario, counters: Counters, left: FinalBacklog) -> Overload:
    """Jobs that are passed over finish once the arrivals end, so their latency shows no rise."""
    end, offered = counters.source_end, left.offered
    if counters.occupied < (1 - 1 / _STRETCHES) * end:
        return Overload()
    waiting, drain = left.at(end)
    has_enough = offered >= _FEWEST_JOBS * _burst(scenario)
    shares = np.where(has_enough, waiting / np.maximum(offered, 1), 0)
    app, rarest, total = int(shares.argmax()), offered[offered > 0].min(), offered.sum()
    jobs = f"{waiting[app]:,} of {offered[app]:,} jobs of {scenario.app_names[app]}"
    symptom = f"{jobs} were still waiting when the arrivals ended"
    # A rare application's jobs may be the long ones, which hold up the others.
    many = shares[app] > max(1 / _STRETCHES, _AT_A_MOMENT * _wander(scenario, rarest) / rarest)
    # Small jobs also pile up behind one long busy period, so their work must be beyond chance too.
    if many and drain > _AT_A_MOMENT * _wander(scenario, total) * end / total:
        return Overload(True, f"{_GROWING}: {symptom}")
    return Overload(False, f"{UNSURE}: {symptom}" if many or shares[app] > 0.5 else "")


def _wander(scenario: Scenario, jobs: int) -> float:
    """How far chance moves a stable backlog over so many jobs."""
    return _WANDER * hypot(sqrt(_burst(scenario)), scenario.noise_cv) * sqrt(jobs)


def _burst(scenario: Scenario) -> int:
    """The jobs of a burst are one draw, so they wander further and are less evidence."""
    return max(arrivals.burst or 1 for arrivals in scenario.workload.processes)
