"""Folds the run record, part by part, into the totals that the metrics are worked out from.

Energy is worked out here alone: watts times time, over the record's stretches.
"""

from dataclasses import dataclass
from math import inf, nan
from typing import NamedTuple

import numpy as np

from soc_sim.model.graph import Yardsticks
from soc_sim.model.routes import MESH
from soc_sim.model.scenario import Scenario
from soc_sim.model.workload import Warmup
from soc_sim.results.causes import (
    LatencyParts,
    along_the_chain,
    by_job,
    deciding_rows,
    latency_parts,
    power_wait,
    preempted_wait,
)
from soc_sim.results.chains import ChainTally
from soc_sim.results.latencies import Latencies
from soc_sim.results.overload import FinalBacklog, LatencyTrend
from soc_sim.results.record import (
    BusyRows,
    ChipRows,
    Counters,
    DomainRows,
    RunRecord,
    StretchRows,
    TransferRows,
)

MOST_EXACT_LATENCIES = 1_000_000
"""Past this many jobs in a run, their latencies are kept as histograms."""
_NO_WARMUP = Warmup()


class MeasuredWindow(NamedTuple):
    """The span that throughput, energy and utilisation cover, in ticks.

    It starts at infinity while a warm-up lasts.
    """

    start: float
    end: float

    @property
    def length(self) -> float:
        return max(self.end - self.start, 0.0)

    def overlap(self, start: np.ndarray, finish: np.ndarray) -> np.ndarray:
        return (
            np.maximum(finish - np.maximum(start, self.start), 0) if self.start else finish - start
        )


def measured_window(scenario: Scenario, counters: Counters, last_finish: float) -> MeasuredWindow:
    """From the end of the warm-up to the last finish of any copy, or to a later `duration`."""
    workload, ticks = scenario.workload, scenario.timebase.ticks
    warmup = workload.warmup or _NO_WARMUP
    # With a duration, the chip is on from time 0, even if its first job comes later.
    begins = counters.warmed_up if warmup.jobs or not workload.duration else 0.0
    start = max(begins, ticks(warmup.time)) if begins < inf else inf
    return MeasuredWindow(start, max(last_finish, scenario.duration_ticks))


def stretch_joules(
    stretches: StretchRows, scenario: Scenario, window: MeasuredWindow
) -> tuple[np.ndarray, np.ndarray]:
    """For each execution in all, and for each resource within the window."""
    start, finish, watts = stretches.start, stretches.finish, stretches.watts
    measured = joules = _joules(stretches.by_execution(watts * (finish - start)), scenario)
    if window.start or len(joules) < len(watts):
        measured = _joules(watts * window.overlap(start, finish), scenario)
    return joules, np.bincount(stretches.resource, measured, len(scenario.resource_names))


class PowerTally:
    """What the executions' own joules leave out: idle and base power, leakage, peaks and heat."""

    def __init__(self, scenario: Scenario) -> None:
        self.peak_watts = nan
        self.peak_temperature = nan
        self.throttled_ticks = 0.0 if scenario.is_dynamic else nan
        self._scenario = scenario
        self._background: np.ndarray | None = None
        """Watt-ticks, by domain, on a managed chip."""
        self._managed_peak = -inf

    def add(self, record: RunRecord, window: MeasuredWindow, last_finish: float) -> None:
        if len(record.domains.start):
            self._add_domains(record.domains, window)
        if len(record.chip.start):
            self._add_chip(record.chip, window)
        if self._scenario.exclusive and self._scenario.has_power:
            ends_idle = window.end > last_finish or not last_finish
            self.peak_watts = self._peak(record.counters.peak_watts, ends_idle)

    def idle_joules(self, idle_ticks: np.ndarray) -> np.ndarray:
        """For each resource. A domain's are shared out by its PEs' idle time."""
        if self._background is None:
            return _joules(idle_ticks * self._scenario.idle_watts, self._scenario)
        shares = []
        for domain, watt_ticks in zip(self._scenario.domains, self._background, strict=True):
            idle = idle_ticks[domain.pes]
            weights = idle if idle.any() else np.ones(len(idle))
            shares.append(watt_ticks * weights / weights.sum())
        return _joules(np.concatenate(shares), self._scenario)

    def base_joules(self, window: MeasuredWindow) -> float:
        return float(_joules(np.array(self._scenario.base_watts * window.length), self._scenario))

    def _peak(self, above_idle: float, ends_idle: bool) -> float:
        """Sums in another order differ in their last digits, and so would the two engines."""
        if self._managed_peak > -inf:
            return float(f"{self._managed_peak:.10g}")
        idle = self._scenario.idle_power
        peak = idle + (max(above_idle, 0) if ends_idle else above_idle)
        return float(f"{peak:.10g}") if abs(peak) > 1e-10 * idle else 0.0

    def _add_domains(self, rows: DomainRows, window: MeasuredWindow) -> None:
        watt_ticks = rows.background * window.overlap(rows.start, rows.finish)
        more = np.bincount(rows.domain, watt_ticks, len(self._scenario.domains))
        self._background = more if self._background is None else self._background + more

    def _add_chip(self, rows: ChipRows, window: MeasuredWindow) -> None:
        self._managed_peak = float(rows.watts.max(initial=self._managed_peak))
        hottest = np.fmax(self.peak_temperature, self._scenario.initial_temperature)
        self.peak_temperature = float(np.fmax.reduce(rows.temperature, initial=hottest))
        self.throttled_ticks += float(window.overlap(rows.start, rows.finish) @ rows.throttled)


def _joules(watt_ticks: np.ndarray, scenario: Scenario) -> np.ndarray:
    seconds = scenario.seconds_per_unit if scenario.has_power else nan
    return scenario.timebase.time(watt_ticks) * seconds


class JobSums(NamedTuple):
    """Over some jobs. The first four count them all, and the rest those after the warm-up."""

    offered: float
    completed: float
    dropped: float
    done_in_window: float
    measured: float
    with_deadline: float
    missed: float
    finished_with_deadline: float
    tardiness: float
    jet: float
    energy: float
    power_wait: float
    preempted: float
    setup: float
    memory_wait: float
    admission_wait: float
    resource_wait: float
    transfer: float
    compute: float


class JobFigures(NamedTuple):
    """What follows from one part of the record for each of its jobs. Times are in ticks."""

    warmup: np.ndarray
    jet: np.ndarray
    latency: np.ndarray
    parts: LatencyParts
    power_wait: np.ndarray
    preempted: np.ndarray
    setup: np.ndarray
    memory_wait: np.ndarray
    tardiness: np.ndarray
    energy: np.ndarray
    deciding_rows: np.ndarray


@dataclass
class YardstickSums:
    """Where jobs have graphs of their own. Times are in ticks."""

    length_ratios: float = 0.0
    serial: float = 0.0
    least: float = 0.0
    """These three are over the measured jobs, and the next two over all that were completed."""
    share: float = 0.0
    greatest_least: float = 0.0

    def add(self, own: Yardsticks, jet: np.ndarray, measured: np.ndarray) -> None:
        critical, done = own.critical[measured], ~np.isnan(jet)
        self.length_ratios += float((jet[measured] / np.where(critical, critical, nan)).sum())
        self.serial += float(own.serial[measured].sum())
        self.least += float(own.least[measured].sum())
        self.share += float(own.share[done].sum())
        self.greatest_least = float(own.least[done].max(initial=self.greatest_least))


class Tally:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.counters = Counters(0.0, 0.0, inf, 0.0, 0, 0.0)
        self.tasks = self.duplicates = self.preemptions = 0
        self.makespan = self.last_finish = 0.0
        """Of any job, and of any copy."""
        self.window = MeasuredWindow(inf, 0.0)
        self.trend = LatencyTrend(len(scenario.app_names))
        self.final_backlog = FinalBacklog(len(scenario.app_names))
        self.power = PowerTally(scenario)
        self.resource_busy = np.zeros(len(scenario.resource_names))
        self.link_busy = np.zeros(len(scenario.links))
        self.memory_busy = 0.0
        self.link_volume = np.zeros(len(scenario.links))
        self._busy_joules = np.zeros(len(scenario.resource_names))
        self._sums = np.zeros((len(JobSums._fields), len(scenario.app_names)))
        self._by_app = [Latencies(scenario.timebase) for _ in scenario.app_names]
        self._latencies = Latencies(scenario.timebase)
        self._folded = 0
        self.yardsticks = YardstickSums() if scenario.has_job_graphs else None
        self._chains = [ChainTally(chain) for chain in scenario.chains]

    def add(self, record: RunRecord) -> JobFigures:
        jobs, executions, transfers = record.jobs, record.executions, record.transfers
        self.counters = record.counters
        duplicates = int(np.count_nonzero(executions.duplicate))
        self.duplicates += duplicates
        self.tasks += len(executions.task) - duplicates
        self.preemptions += int(np.count_nonzero(record.stretches.resumes))
        self.makespan = float(np.fmax.reduce(jobs.finish, initial=self.makespan))
        self.last_finish = float(executions.finish.max(initial=self.last_finish))
        self.window = window = measured_window(self.scenario, self.counters, self.last_finish)

        joules, measured = stretch_joules(record.stretches, self.scenario, window)
        self._busy_joules += measured
        self.power.add(record, window, self.last_finish)
        self.resource_busy += _busy_ticks(record.busy_resources, window, len(self.resource_busy))
        self.link_busy += _busy_ticks(record.busy_links, window, len(self.link_busy))
        if len(transfers.link):
            self._add_transfers(transfers, window)
        if len((memory := record.memory).start):
            spans = window.overlap(memory.start, memory.finish)
            self.memory_busy += float(spans @ np.minimum(memory.demand, 1))

        figures = self._figures(record, joules)
        self._add_jobs(record, figures)
        for chain in self._chains:
            chain.add(record, ~figures.warmup)
        return figures

    def _add_transfers(self, transfers: TransferRows, window: MeasuredWindow) -> None:
        """A transfer that is under way as the window opens counts in proportion to its time."""
        start, finish, on_mesh = transfers.flow_start, transfers.finish, transfers.link == MESH
        inside = window.overlap(start, finish) / np.maximum(finish - start, 1)
        volumes = transfers.volume * np.maximum(inside, start >= window.start)
        self.link_volume += np.bincount(
            transfers.link[~on_mesh], volumes[~on_mesh], len(self.link_volume)
        )
        if grid := self.scenario.grid:
            ends = transfers.source[on_mesh], transfers.target[on_mesh]
            hops = slice(-len(grid.links), None)
            self.link_volume[hops] += grid.on_links(*ends, volumes[on_mesh])
            # Such a link may be in use and yet not full, so it counts as busy by what it carries.
            bandwidth = self.scenario.links[grid.link_names[0]]
            self.link_busy[hops] = self.scenario.timebase.unrounded(
                self.link_volume[hops] / bandwidth
            )

    def chains(self) -> list[ChainTally]:
        """Call it once the whole record has been added."""
        end = inf
        if self.scenario.workload.arrival_rate:
            end = self.scenario.duration_ticks or self.counters.source_end
        for chain in self._chains:
            chain.settle(inf, end)
        return self._chains

    def sums(self, app: int | None = None) -> JobSums:
        return JobSums._make((self._sums.sum(1) if app is None else self._sums[:, app]).tolist())

    def latencies(self, app: int | None = None) -> Latencies:
        """Of the measured jobs."""
        return self._latencies if app is None or len(self._by_app) == 1 else self._by_app[app]

    @property
    def resource_joules(self) -> np.ndarray:
        if self.window.start > self.window.end:
            return np.full_like(self._busy_joules, nan)
        return self._busy_joules + self.power.idle_joules(self.window.length - self.resource_busy)

    def utilisation(self, busy: np.ndarray) -> np.ndarray:
        return busy / (nan if self.window.start > self.window.end else self.window.length or inf)

    def _figures(self, record: RunRecord, joules: np.ndarray) -> JobFigures:
        jobs, scenario = record.jobs, self.scenario
        warmup, deciding = scenario.workload.warmup or _NO_WARMUP, deciding_rows(record)
        parts = latency_parts(record, deciding)
        setup = along_the_chain(record, deciding, record.stretches.setup)
        return JobFigures(
            warmup=(jobs.job < warmup.jobs) | (jobs.arrival < scenario.timebase.ticks(warmup.time)),
            jet=jobs.finish - jobs.admitted,
            latency=jobs.finish - jobs.arrival,
            parts=parts,
            power_wait=power_wait(record, deciding, parts),
            preempted=preempted_wait(record, deciding, parts, setup),
            setup=setup,
            memory_wait=along_the_chain(record, deciding, record.stretches.memory_wait),
            tardiness=np.maximum(jobs.finish - jobs.deadline, 0),
            energy=by_job(record, joules, slice(None)),
            deciding_rows=deciding,
        )

    def _add_jobs(self, record: RunRecord, figures: JobFigures) -> None:
        jobs, counted = record.jobs, ~figures.warmup
        dropped = np.isnan(jobs.finish)
        measured, due = counted & ~dropped, counted & ~np.isnan(jobs.deadline)
        # A dropped job misses its deadline, but has no tardiness.
        missed, judged = due & (dropped | (figures.tardiness > 0)), due & ~dropped
        counts = [
            np.ones_like(dropped),
            ~dropped,
            dropped,
            _share_in(self.window, record),
            measured,
            due,
            missed,
            judged,
        ]
        own = (
            figures.jet,
            figures.energy,
            figures.power_wait,
            figures.preempted,
            figures.setup,
            figures.memory_wait,
            *figures.parts,
        )
        amounts = [np.where(judged, figures.tardiness, 0), *np.where(measured, own, 0)]
        for total, values in zip(self._sums, counts + amounts, strict=True):
            if values.any():
                total += np.bincount(jobs.app, values, len(total))
        self._add_latencies(jobs.app[measured], figures.latency[measured])
        self.trend.add(jobs.job[~dropped], jobs.app[~dropped], figures.latency[~dropped])
        self.final_backlog.add(record, figures.parts)
        if self.yardsticks and (of_jobs := self.scenario.job_yardsticks(jobs.job, jobs.app)):
            self.yardsticks.add(of_jobs, figures.jet, measured)

    def _add_latencies(self, apps: np.ndarray, latencies: np.ndarray) -> None:
        if self._latencies.count - self._folded > MOST_EXACT_LATENCIES:
            self._folded = self._latencies.count
            for each in (self._latencies, *self._by_app):
                each.fold()
        self._latencies.add(latencies)
        if len(self._by_app) > 1:
            # For narrow integers, the stable sort is a radix sort.
            in_order = latencies.take(
                apps.astype(np.min_scalar_type(len(self._by_app))).argsort(kind="stable")
            )
            counts, start = np.bincount(apps), 0
            for app in np.flatnonzero(counts).tolist():
                self._by_app[app].add(in_order[start : (start := start + counts[app])])


def _share_in(window: MeasuredWindow, record: RunRecord) -> np.ndarray:
    """A job that is under way as the window opens counts by the share of its work done after."""
    jobs, rows = record.jobs, record.stretches
    inside = jobs.finish >= window.start
    if not window.start:
        return inside
    whole, part = (
        np.bincount(record.executions.job_row, rows.by_execution(ticks), len(inside))
        for ticks in (rows.finish - rows.start, window.overlap(rows.start, rows.finish))
    )
    return np.where(whole > 0, part / np.maximum(whole, 1), inside)


def _busy_ticks(periods: BusyRows, window: MeasuredWindow, users: int) -> np.ndarray:
    return np.bincount(periods.user, window.overlap(periods.start, periods.finish), users)
