"""Folds the run record, part by part, into the totals that the metrics are worked out from."""

from math import inf, nan
from typing import NamedTuple

import numpy as np

from soc_sim.model.scenario import Scenario
from soc_sim.model.workload import Warmup
from soc_sim.results.causes import LatencyParts, deciding_rows, latency_parts
from soc_sim.results.energy import PowerTally, stretch_joules
from soc_sim.results.overload import FinalBacklog, LatencyTrend
from soc_sim.results.record import BusyRows, Counters, RunRecord, TransferRows
from soc_sim.results.window import MeasuredWindow, measured_window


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
    tardiness: np.ndarray
    energy: np.ndarray
    deciding_rows: np.ndarray


class Tally:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.counters = Counters(0.0, 0.0, inf, 0.0, 0, 0.0)
        self.tasks = self.duplicates = 0
        self.makespan = self.last_finish = 0.0
        """Of any job, and of any copy."""
        self.window = MeasuredWindow(inf, 0.0)
        self.trend = LatencyTrend()
        self.final_backlog = FinalBacklog(len(scenario.app_names))
        self.power = PowerTally(scenario)
        self.resource_busy = np.zeros(len(scenario.resource_names))
        self.link_busy = np.zeros(len(scenario.links))
        self.link_volume = np.zeros(len(scenario.links))
        self._busy_joules = np.zeros(len(scenario.resource_names))
        self._sums = np.zeros((len(JobSums._fields), len(scenario.app_names)))
        self._latencies: list[list[np.ndarray]] = [[] for _ in scenario.app_names]

    def add(self, record: RunRecord) -> JobFigures:
        jobs, executions, transfers = record.jobs, record.executions, record.transfers
        self.counters = record.counters
        duplicates = int(np.count_nonzero(executions.duplicate))
        self.duplicates += duplicates
        self.tasks += len(executions.task) - duplicates
        self.makespan = float(np.fmax.reduce(jobs.finish, initial=self.makespan))
        self.last_finish = float(executions.finish.max(initial=self.last_finish))
        self.window = window = measured_window(self.scenario, self.counters, self.last_finish)

        joules, measured = stretch_joules(record.stretches, self.scenario, window)
        self._busy_joules += measured
        self.power.add(record, window)
        self.resource_busy += _busy_ticks(record.busy_resources, window, len(self.resource_busy))
        self.link_busy += _busy_ticks(record.busy_links, window, len(self.link_busy))
        if len(transfers.link):
            self.link_volume += _volumes(transfers, window, len(self.link_volume))

        figures = self._figures(record, joules)
        self._add_jobs(record, figures)
        return figures

    def sums(self, app: int | None = None) -> JobSums:
        return JobSums(*(self._sums.sum(1) if app is None else self._sums[:, app]).tolist())

    def latencies(self, app: int | None = None) -> np.ndarray:
        """Of the measured jobs, in rising order."""
        apps = self._latencies if app is None else [self._latencies[app]]
        latencies = np.concatenate([[], *(part for parts in apps for part in parts)])
        latencies.sort()
        return latencies

    @property
    def resource_joules(self) -> np.ndarray:
        idle = self.power.idle_joules(self.window.length - self.resource_busy)
        return self._busy_joules + idle + (nan if self.window.start > self.window.end else 0)

    def utilisation(self, busy: np.ndarray) -> np.ndarray:
        return busy / (nan if self.window.start > self.window.end else self.window.length or inf)

    def _figures(self, record: RunRecord, joules: np.ndarray) -> JobFigures:
        jobs, scenario = record.jobs, self.scenario
        warmup, deciding = scenario.workload.warmup or Warmup(), deciding_rows(record)
        return JobFigures(
            warmup=(jobs.job < warmup.jobs) | (jobs.arrival < scenario.timebase.ticks(warmup.time)),
            jet=jobs.finish - jobs.admitted,
            latency=jobs.finish - jobs.arrival,
            parts=latency_parts(record, deciding),
            tardiness=np.maximum(jobs.finish - jobs.deadline, 0),
            energy=np.bincount(record.executions.job_row, joules, len(jobs.job)) + jobs.finish * 0,
            deciding_rows=deciding,
        )

    def _add_jobs(self, record: RunRecord, figures: JobFigures) -> None:
        jobs, counted = record.jobs, ~figures.warmup
        dropped = np.isnan(jobs.finish)
        measured, due = counted & ~dropped, counted & ~np.isnan(jobs.deadline)
        # A dropped job misses its deadline, but has no tardiness.
        missed, judged = due & (dropped | (figures.tardiness > 0)), due & ~dropped
        counts = [
            dropped | True,
            ~dropped,
            dropped,
            _share_in(self.window, record),
            measured,
            due,
            missed,
            judged,
        ]
        amounts = [np.where(judged, figures.tardiness, 0)]
        amounts += [np.where(measured, x, 0) for x in (figures.jet, figures.energy, *figures.parts)]
        for total, values in zip(self._sums, counts + amounts, strict=True):
            total += np.bincount(jobs.app, values, len(total))
        apps, latencies = jobs.app[measured], figures.latency[measured]
        for app in np.flatnonzero(np.bincount(apps)).tolist():
            self._latencies[app].append(latencies[apps == app])
        self.trend.add(jobs.job[~dropped], figures.latency[~dropped])
        self.final_backlog.add(record, figures.parts)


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


def _volumes(transfers: TransferRows, window: MeasuredWindow, links: int) -> np.ndarray:
    """A transfer that is under way as the window opens counts in proportion to its time."""
    start, finish = transfers.flow_start, transfers.finish
    inside = window.overlap(start, finish) / np.maximum(finish - start, 1)
    return np.bincount(
        transfers.link, transfers.volume * np.maximum(inside, start >= window.start), links
    )
