"""One figure from many runs, made as its metric declares, with the range that the jobs allow.

A figure that is no mean gives each run a *stand-in* (a jackknife pseudo-value). A group's stand-ins
average to its figure and vary as its runs sway it, so intervals and paired differences treat them
like any other values.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv, ndtri, stdtrit

from soc_sim.results.latencies import Histogram, merged
from soc_sim.results.metrics import (
    ALL_APPS,
    CHAIN_METRICS,
    SAMPLE,
    Metric,
    OverRuns,
    app_and_metric,
    describe,
)

CONFIDENCE = 0.95
_OUTSIDE = (1 - CONFIDENCE) / 2
_Z = float(ndtri(1 - _OUTSIDE))
RAREST_SHARE = 0.01
"""A worst case, or no miss at all, needs as many jobs as it takes to show so rare an event."""
# Jobs count as queueing when it takes so many to tell as much as one independent job.
_QUEUEING = 2.0
# In independent jobs: what a queue's runs need in all, and each of them to forget its empty start.
_FEWEST_IN_ALL = 200
_FEWEST_IN_A_RUN = 80
_ENOUGH_WARM_UP = 5
_FEWEST_RARE_JOBS = 30
_MOST_JOBS_KEPT_UNPACKED = 1_000_000


class JobSample(NamedTuple):
    """What one run knows of an application's jobs, or of them all."""

    measured: int
    warm_up: int
    due: int
    """How many had a deadline."""
    missed: float
    longest: float
    correlation: float
    """How many tell as much as one independent job; 0 where the workload is not random."""
    latencies: tuple[str, ...]
    """Packed histograms."""
    estimated: bool = False
    """Whether those come from the few percentiles that an earlier release stored."""


NO_JOBS = JobSample(0, 0, 0, 0.0, 0.0, 0.0, ())


class RunSample(NamedTuple):
    """A cell of the column `SAMPLE`. A failed run's is empty."""

    all_jobs: JobSample
    apps: Mapping[str, JobSample]
    """Those that were meant to have jobs."""
    link_utilisation: Mapping[str, float]

    def of(self, app: str) -> JobSample:
        return self.all_jobs if app == ALL_APPS else self.apps.get(app, NO_JOBS)


class Combined(NamedTuple):
    """`stand_ins` has an entry for each run, and the rest one for each group."""

    stand_ins: np.ndarray
    figure: np.ndarray
    low: np.ndarray
    high: np.ndarray
    """With `low`, the 95% range that the number of jobs leaves open, however alike the seeds."""
    lack: np.ndarray
    """By what factor it needs more jobs. Above 1, the runs are too short to trust the figure."""


def combined(
    runs: pd.DataFrame, group: np.ndarray, names: Sequence[str], *, lone_ranges: bool = False
) -> dict[str, Combined]:
    """`group` numbers the runs from 0. A lone run's percentile gets a range only if asked."""
    found, by_app = {}, dict[str, _Jobs]()
    for name in names:
        metric, values = describe(name), runs[name].to_numpy(float, na_value=np.nan)
        app, own = app_and_metric(name)
        app = app if metric.queues and own not in CHAIN_METRICS else ALL_APPS
        if app not in by_app:
            by_app[app] = _Jobs(runs, group, app)
        with np.errstate(divide="ignore", invalid="ignore"):
            found[name] = _combine(by_app[app], metric, values, names, lone_ranges)
    return found


class _Jobs:
    """The samples of one application, or of all, for runs in groups."""

    def __init__(self, runs: pd.DataFrame, group: np.ndarray, app: str) -> None:
        self.runs, self.group, self.app = runs, group, app
        self.groups = int(group.max(initial=-1)) + 1
        self.percentiles: dict[float, _Percentile] = {}

    @cached_property
    def samples(self) -> list[JobSample]:
        return [run.of(self.app) for run in self.runs[SAMPLE]]

    @cached_property
    def seed(self) -> np.ndarray:
        return np.asarray(pd.factorize(self.runs["seed"])[0])

    @cached_property
    def measured(self) -> np.ndarray:
        return np.array([sample.measured for sample in self.samples], float)

    @cached_property
    def differ(self) -> np.ndarray:
        """By group. Copies of one run are no sample."""
        first: dict[int, RunSample] = {}
        pairs = zip(self.group.tolist(), self.runs[SAMPLE], strict=True)
        unlike = [bool(run.apps) and first.setdefault(group, run) != run for group, run in pairs]
        return self.total(np.array(unlike)) > 0

    @cached_property
    def correlation(self) -> np.ndarray:
        """By group; 0 where nothing is random, so that any number of jobs is enough."""
        own = np.array([sample.correlation for sample in self.samples])
        mean = self.total(own * self.measured) / np.maximum(self.total(self.measured), 1)
        return np.asarray(np.maximum(mean, self.differ | (self.total(own) > 0)))

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.group, np.where(np.isnan(values), 0, values), self.groups)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return pd.Series(values).groupby(self.group).mean().to_numpy()

    def count(self, values: np.ndarray) -> np.ndarray:
        return self.total(~np.isnan(values))

    def most(self, values: np.ndarray) -> np.ndarray:
        return _most(self.group, values, self.groups)

    def lack_for_tail(self, share: float) -> np.ndarray:
        """With fewer jobs, chance may leave none beyond that percentile."""
        needed = _Z**2 * share / (1 - share) * self.correlation
        return np.asarray(needed / self.total(self.measured))

    @cached_property
    def lack_to_settle(self) -> np.ndarray:
        """A queue that starts empty flatters its first jobs, and its rare long waits weigh much."""
        jobs, runs = self.total(self.measured), self.total(self.measured > 0)
        warm_up = self.total(np.array([sample.warm_up for sample in self.samples], float)) / runs
        cold = warm_up < _ENOUGH_WARM_UP * self.correlation
        to_forget = np.where(cold, _FEWEST_IN_A_RUN * runs, 0)
        needed = np.maximum(_FEWEST_IN_ALL, to_forget) * self.correlation
        return np.where(self.correlation >= _QUEUEING, needed / jobs, 0)

    @cached_property
    def lack_of_rare_jobs(self) -> np.ndarray:
        """Where some runs have none, the seeds that are left may give no interval to go by."""
        ran = np.array([bool(run.apps) for run in self.runs[SAMPLE]])
        is_rare = (self.total(ran & (self.measured == 0)) > 0) & (self.correlation > 0)
        return np.where(is_rare, _FEWEST_RARE_JOBS / self.total(self.measured), 0)


def _combine(
    jobs: _Jobs, metric: Metric, values: np.ndarray, beside: Sequence[str], lone_ranges: bool
) -> Combined:
    if metric.over_runs is OverRuns.PERCENTILE:
        if metric.share not in jobs.percentiles:
            # Unpacking the latencies takes the time, so all the percentiles are found at once.
            shares = {m.share for m in map(describe, beside) if m.over_runs is metric.over_runs}
            jobs.percentiles = _percentiles(jobs, sorted(shares), lone_ranges)
        return _percentile(jobs, metric.share, values)
    if metric.over_runs is OverRuns.WORST:
        return _worst(jobs, metric, values)
    if metric.over_runs is not OverRuns.MEAN:
        return _highest_share(jobs, metric, values)
    mean, unsettled = jobs.mean(values), metric.queues and SAMPLE in jobs.runs
    lack = np.zeros(jobs.groups)
    if unsettled:
        lack = np.fmax(jobs.lack_to_settle, jobs.lack_of_rare_jobs)
    return Combined(values, mean, mean, mean, lack)


def _worst(jobs: _Jobs, metric: Metric, values: np.ndarray) -> Combined:
    worst = jobs.most(values)
    lack = jobs.lack_for_tail(1 - RAREST_SHARE) if metric.queues else np.zeros(jobs.groups)
    return Combined(_resting_on_one_run(jobs, worst, values), worst, worst, worst, lack)


def _resting_on_one_run(jobs: _Jobs, figure: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Stand-ins that leave the figure all the noise of a single run."""
    sway = np.where(jobs.most(-values) == -jobs.most(values), 0, np.sqrt(jobs.count(values)))
    group = jobs.group
    return np.asarray(figure[group] + (values - jobs.mean(values)[group]) * sway[group])


class _Percentile(NamedTuple):
    """`excess` has an entry for each run, and the rest one for each group."""

    figure: np.ndarray
    low: np.ndarray
    high: np.ndarray
    lack: np.ndarray
    excess: np.ndarray
    """How far the run's slow jobs move the figure."""


def _percentiles(jobs: _Jobs, shares: list[float], lone_ranges: bool) -> dict[float, _Percentile]:
    """Woodruff's (1952) range: that of the share of slower jobs, read back as latencies."""
    share, order = np.array(shares), jobs.group.argsort(kind="stable")
    order = order[jobs.measured[order] > 0]
    ends = np.full((4, jobs.groups, len(shares)), np.nan)
    excess = np.zeros((len(jobs.group), len(shares)))
    firsts = jobs.group[order].searchsorted(np.arange(jobs.groups + 1))
    wanted = jobs.differ | (lone_ranges & (jobs.correlation > 0))
    for group in np.flatnonzero(wanted & (np.diff(firsts) > 0)):
        rows = order[firsts[group] : firsts[group + 1]]
        samples, counts = [jobs.samples[row] for row in rows], jobs.measured[rows]
        pooled, slower = _pooled(samples, shares)
        total = counts.sum()
        sway = (slower - np.outer(counts, slower.sum(0) / total)) / total
        least = jobs.correlation[group] * share * (1 - share) / total
        reach = _Z * np.sqrt(np.fmax(least, _variance_by_seed(sway, jobs.seed[rows])))
        at = pooled.at(np.clip([share, share - reach, share + reach], 0, 1))
        ends[:3, group] = at = np.minimum(at, max(sample.longest for sample in samples))
        ends[3, group] = (reach / (1 - share)) ** 2
        covered = np.minimum(share + reach, 1) - np.maximum(share - reach, 0)
        excess[rows] = sway * (at[2] - at[1]) / covered
    return {
        each: _Percentile._make([*ends[:, :, n], excess[:, n]]) for n, each in enumerate(shares)
    }


def _pooled(samples: Sequence[JobSample], shares: list[float]) -> tuple[Histogram, np.ndarray]:
    """All their latencies, and by [run, share] how many jobs lie beyond each percentile."""

    def unpacked(sample: JobSample) -> list[Histogram]:
        return list(map(Histogram.unpacked, sample.latencies))

    fits = sum(sample.measured for sample in samples) <= _MOST_JOBS_KEPT_UNPACKED
    kept = list(map(unpacked, samples)) if fits else []
    pooled = merged(part for parts in kept or map(unpacked, samples) for part in parts)
    bins = np.array(list(map(pooled.bin_at, shares)))
    slower = [sum(part.beyond(bins) for part in parts) for parts in kept or map(unpacked, samples)]
    return pooled, np.array(slower)


def _variance_by_seed(sway: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Of the sum of each column, where only runs of different seeds are independent."""
    distinct, place = np.unique(seeds, return_inverse=True)
    totals = np.zeros((len(distinct), sway.shape[1]))
    np.add.at(totals, place, sway)
    return np.asarray((totals**2).sum(0) * len(distinct) / max(len(distinct) - 1, 1))


def _percentile(jobs: _Jobs, share: float, values: np.ndarray) -> Combined:
    found, group = jobs.percentiles[share], jobs.group
    # One run's own figure is exact, and so is that of its copies.
    figure = np.where(jobs.differ, found.figure, jobs.most(values))
    low, high = np.fmin(found.low, figure), np.fmax(found.high, figure)
    if (estimated := jobs.total(np.array([each.estimated for each in jobs.samples])) > 0).any():
        low = np.where(estimated, np.fmin(low, -jobs.most(-values)), low)
        high = np.where(estimated, np.fmax(high, jobs.most(values)), high)
    stand_ins = figure[group] + found.excess * jobs.count(values)[group] + 0 * values
    lack = np.fmax(found.lack, jobs.lack_for_tail(share))
    # With few jobs, one run may hold all the slow ones.
    stand_ins = np.where(lack[group] > 1, _resting_on_one_run(jobs, figure, values), stand_ins)
    return Combined(stand_ins, figure, low, high, np.fmax(lack, jobs.lack_to_settle))


def _highest_share(jobs: _Jobs, metric: Metric, values: np.ndarray) -> Combined:
    """Each part's share over all of a group's runs, and then the highest of those."""
    cells = [
        (row, *part)
        for row, (run, value) in enumerate(zip(jobs.runs[SAMPLE], values.tolist(), strict=True))
        if value == value
        for part in _parts(run, jobs.app, metric.over_runs)
    ]
    table = pd.DataFrame(cells, columns=["row", "part", "hits", "trials", "correlation"])
    row, group = table["row"].to_numpy(int), jobs.group[table["row"].to_numpy(int)]
    hits, trials, correlation = table[["hits", "trials", "correlation"]].to_numpy(float).T
    part = table.groupby([group, "part"], sort=False).ngroup().to_numpy(int)
    owner = group[np.unique(part, return_index=True)[1]]

    total = np.bincount(part, trials)
    share = np.bincount(part, hits) / total
    sway = (hits - share[part] * trials) / total[part]
    by_seed = pd.Series(sway).groupby([part, jobs.seed[row]]).sum()
    of_part = by_seed.index.get_level_values(0).to_numpy(int)
    seeds = np.bincount(of_part)
    error = np.sqrt(np.bincount(of_part, by_seed**2) * seeds / (seeds - 1))
    # The highest of several is likely to be too high, so each must be held to a stricter level.
    below = _OUTSIDE / np.bincount(owner)[owner]
    low = np.fmin(share, share + error * stdtrit(seeds - 1, below))
    high = np.fmax(share, share - error * stdtrit(seeds - 1, _OUTSIDE))
    if metric.queues:
        alike = np.maximum(np.bincount(part, correlation * trials) / total, jobs.differ[owner])
        independent = np.fmin(total / alike, share * (1 - share) / error**2)
        low, high = _with_binomial_range(
            share, np.where(alike, independent, np.nan), below, low, high
        )

    figure = _most(owner, share, jobs.groups)
    leaders = np.flatnonzero(share == figure[owner])
    leads = np.isin(part, leaders[np.unique(owner[leaders], return_index=True)[1]])
    excess = np.bincount(row[leads], sway[leads], len(values)) * jobs.differ[jobs.group]
    stand_ins = figure[jobs.group] + excess * jobs.count(values)[jobs.group] + 0 * values
    lack = jobs.lack_to_settle if metric.queues else np.zeros(jobs.groups)
    low, high = (_most(owner, end, jobs.groups).clip(0, 1) for end in (low, high))
    return Combined(stand_ins, figure, low, high, lack)


def _parts(run: RunSample, app: str, over_runs: OverRuns) -> list[tuple[str, float, float, float]]:
    """Each has a name, its hits, its trials and their correlation."""
    if over_runs is OverRuns.BUSIEST_LINK:
        return [(link, busy, 1, 0) for link, busy in run.link_utilisation.items()]
    apps = run.apps if over_runs is OverRuns.WORST_RATE else {app: run.of(app)}
    return [(name, own.missed, own.due, own.correlation) for name, own in apps.items() if own.due]


def _with_binomial_range(
    share: np.ndarray, trials: np.ndarray, below: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Clopper and Pearson's, for that many independent trials, as Korn and Graubard (1998) use it.

    Seeds that all saw no miss agree, yet do not show that there never is one.
    """
    hits, others = share * trials, (1 - share) * trials
    least, most = betaincinv(hits, others + 1, below), betaincinv(hits + 1, others, 1 - _OUTSIDE)
    return np.fmin(low, np.where(hits > 0, least, np.nan)), np.fmax(
        high, np.where(others > 0, most, np.nan)
    )


def _most(group: np.ndarray, values: np.ndarray, groups: int) -> np.ndarray:
    most = np.full(groups, np.nan)
    np.fmax.at(most, group, values)
    return most
