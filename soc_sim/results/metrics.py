"""The register of metrics. One that is added here is stored, compared, plotted and constrained."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from enum import StrEnum
from functools import cached_property
from itertools import compress
from math import inf, nan
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from soc_sim.errors import InputError, unknown
from soc_sim.model.scenario import Scenario
from soc_sim.results.causes import LatencyParts
from soc_sim.results.latencies import Latencies
from soc_sim.results.overload import Overload, overload, paused_share
from soc_sim.results.tally import Tally
from soc_sim.results.wording import unit_symbol

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]
TIME = "{time}"
TRAINING_SEED = "training_seed"
SAMPLE = "(sample)"
"""A column that only tables in memory have: what it takes to combine each run with others."""
UNTRAINED = "nothing"
"""The `trained_on` of weights that training left as they were."""
ALL_APPS = ""
"""Stands for an application's name where all the jobs are meant."""


class OverRuns(StrEnum):
    """How a metric's figure over many runs comes about."""

    MEAN = "mean"
    WORST = "worst"
    PERCENTILE = "percentile of all jobs"
    RATE = "share of all jobs"
    WORST_RATE = "worst application"
    BUSIEST_LINK = "busiest link"


class Metric(NamedTuple):
    name: str
    formula: Callable[[Any], Any] | None = None
    """Nothing, where a scheduler reports it."""
    title: str = ""
    """A column without one is stored, but not compared."""
    unit: str = ""
    """`TIME` stands for the platform's time unit."""
    on_clusters: str = ""
    """Its title there, if that differs."""
    sign: int = 1
    """-1 where more is better, so that the best value times this is always the least."""
    most: float = inf
    """The greatest value that it can take."""
    over_runs: OverRuns = OverRuns.MEAN
    share: float = nan
    """Of the jobs that a percentile holds."""
    queues: bool = False
    """Whether it includes waiting, so that it takes long runs to settle."""

    def symbol(self, time_unit: str) -> str:
        return self.unit.format(time=unit_symbol(time_unit))

    def label(self, time_unit: str) -> str:
        """Only a run that finished tells the unit of time, so that may be empty."""
        return f"{self.title} ({self.symbol(time_unit)})" if self.unit and time_unit else self.title


class JobMeasures:
    """Of one application's jobs, or of them all."""

    def __init__(self, tally: Tally, app: int | None = None) -> None:
        self.tally = tally
        self.sums = tally.sums(app)
        self.time = tally.scenario.timebase.time
        self.latencies = tally.latencies(app)

    def per_job(self, total: float) -> float:
        return total / (self.sums.measured or nan)

    def mean_time(self, total_ticks: float) -> float:
        return self.per_job(self.time(total_ticks))

    @property
    def mean_latency(self) -> float:
        return self.mean_time(self.latencies.total)

    @property
    def max_latency(self) -> float:
        return self.time(self.latencies.longest) if self.latencies.count else nan

    @property
    def throughput(self) -> float:
        return self.sums.done_in_window / (self.time(self.tally.window.length) or nan)


class RunMeasures(JobMeasures):
    def __init__(self, tally: Tally, seed: int, wall_seconds: float) -> None:
        super().__init__(tally)
        self.scenario = tally.scenario
        self.wall_seconds = wall_seconds
        self.makespan = self.time(tally.makespan)
        self.energy = float(tally.resource_joules.sum()) + tally.power.base_joules(tally.window)
        self.apps = [tally.sums(app) for app in range(len(self.scenario.app_names))]
        self.cost: float = self.scenario.cost(
            self.mean_time(self.sums.jet), self.per_job(self.sums.energy)
        )
        self._seed = seed

    @cached_property
    def overload(self) -> Overload:
        dropped, tally = int(self.sums.dropped), self.tally
        idle_from = np.where(tally.link_busy, tally.window.start + tally.link_busy, 0)
        signs = tally.trend, tally.final_backlog, idle_from
        return overload(self.scenario, dropped, tally.counters, *signs)

    def bound(self, name: str) -> float:
        return self._bounds.get(name, nan)

    @cached_property
    def _bounds(self) -> dict[str, float]:
        """Under noise a task may beat its profiled time, so no bound holds."""
        if self.scenario.noise_cv or not self.sums.measured:
            return {}
        apps = self.apps
        completed, measured = [int(a.completed) for a in apps], [int(a.measured) for a in apps]
        bounds = self.scenario.lower_bounds(self._seed, completed, measured, int(self.sums.dropped))
        if own := self.tally.yardsticks:
            longest = self.time(max(own.share // 1, own.greatest_least))
            bounds["makespan_bound"] = max(bounds["makespan_bound"], longest)
            bounds["jet_bound"] = self.mean_time(own.least)
        return bounds


def _mean_part(part: str, title: str, on_clusters: str = "") -> Metric:
    def formula(jobs: JobMeasures) -> float:
        return jobs.mean_time(getattr(jobs.sums, part))

    return Metric(f"mean_{part}", formula, title, TIME, on_clusters, queues=part.endswith("wait"))


def _percentile(percent: int) -> Metric:
    def formula(jobs: JobMeasures) -> float:
        return jobs.latencies.time_at(percent / 100)

    metric = Metric(f"p{percent}_latency", formula, f"p{percent} latency", TIME, queues=True)
    return metric._replace(over_runs=OverRuns.PERCENTILE, share=percent / 100)


def _worst(name: str, formula: Callable[[Any], float], title: str, unit: str) -> Metric:
    return Metric(name, formula, title, unit, over_runs=OverRuns.WORST, queues=unit == TIME)


def _rate(name: str, formula: Callable[[Any], float], title: str, over_runs: OverRuns) -> Metric:
    return Metric(name, formula, title, most=1, over_runs=over_runs, queues=True)


def _miss_rate(jobs: JobMeasures) -> float:
    return jobs.sums.missed / (jobs.sums.with_deadline or nan)


def _worst_miss_rate(run: RunMeasures) -> float:
    return max(
        (app.missed / app.with_deadline for app in run.apps if app.with_deadline), default=nan
    )


def _mean_tardiness(jobs: JobMeasures) -> float:
    return jobs.time(jobs.sums.tardiness) / (jobs.sums.finished_with_deadline or nan)


def _energy_delay_product(run: RunMeasures) -> float:
    return (
        run.energy
        * run.time(run.tally.makespan - run.tally.window.start)
        * run.scenario.seconds_per_unit
    )


def _mean_power(run: RunMeasures) -> float:
    return run.energy / (run.time(run.tally.window.length) * run.scenario.seconds_per_unit or nan)


def _throttled_share(run: RunMeasures) -> float:
    return run.tally.power.throttled_ticks / (run.tally.window.length or nan)


def _utilisation(run: RunMeasures) -> float:
    return float(run.tally.utilisation(run.tally.resource_busy).mean())


def _link_utilisation(run: RunMeasures) -> float:
    return float(max(run.tally.utilisation(run.tally.link_busy), default=nan))


def _memory_utilisation(run: RunMeasures) -> float:
    return run.tally.memory_busy / (run.tally.window.length or nan)


def _slr(run: RunMeasures) -> float:
    if own := run.tally.yardsticks:
        return run.per_job(own.length_ratios)
    paths = run.scenario.yardsticks[:, 0].tolist()
    apps = zip(run.apps, paths, strict=True)
    return run.per_job(sum(app.jet / (path or nan) for app, path in apps if app.measured))


def _speedup(run: RunMeasures) -> float:
    if own := run.tally.yardsticks:
        return own.serial / (run.sums.jet or nan)
    apps = zip(run.apps, run.scenario.yardsticks[:, 1].tolist(), strict=True)
    return sum(app.measured * alone for app, alone in apps if app.measured) / (run.sums.jet or nan)


def _efficiency(run: RunMeasures) -> float:
    return _speedup(run) / len(run.scenario.resource_names)


def _bound_gap(run: RunMeasures) -> float:
    value = value_of(run.scenario.objective_metric, run)
    return value / (run.bound(run.scenario.bound_metric) or nan) - 1


_JOB_COUNTS = (
    Metric("jobs_offered", lambda jobs: int(jobs.sums.offered)),
    Metric("jobs_completed", lambda jobs: int(jobs.sums.completed), "jobs completed", sign=-1),
    Metric("jobs_dropped", lambda jobs: int(jobs.sums.dropped), "jobs dropped"),
)
_TASK_COUNT = Metric("tasks_completed", lambda run: run.tally.tasks)
# These take `JobMeasures`, so each application has them too.
_OF_JOBS = (
    Metric("jobs_measured", lambda jobs: int(jobs.sums.measured)),
    Metric("mean_jet", lambda jobs: jobs.mean_time(jobs.sums.jet), "mean JET", TIME, queues=True),
    Metric("mean_latency", lambda jobs: jobs.mean_latency, "mean latency", TIME, queues=True),
    *map(_percentile, (50, 95, 99)),
    _worst("max_latency", lambda jobs: jobs.max_latency, "worst latency", TIME),
    _mean_part("admission_wait", "waiting for admission"),
    _mean_part("resource_wait", "waiting for a PE", "waiting for a cluster"),
    _mean_part("transfer", "transfers", "uploads"),
    _mean_part("compute", "computing"),
    Metric("throughput", lambda jobs: jobs.throughput, "throughput", f"jobs/{TIME}", sign=-1),
    _rate("miss_rate", _miss_rate, "deadline miss rate", OverRuns.RATE),
    Metric("mean_tardiness", _mean_tardiness, "mean tardiness", TIME, queues=True),
    Metric("mean_job_energy", lambda jobs: jobs.per_job(jobs.sums.energy), "energy of a job", "J"),
)
# This is a part of `mean_resource_wait`, and only a chip with a cap has the column.
POWER_WAIT = _mean_part("power_wait", "waiting for power")
# So is this, which like the next is only for a chip with pre-emptive PEs.
PREEMPTED = _mean_part("preempted", "pre-empted")._replace(queues=True)
_PREEMPTIONS = Metric("preemptions", lambda run: run.tally.preemptions, "pre-emptions")
# The first is a part of `mean_resource_wait` too, and the second of `mean_compute`.
SETUP = _mean_part("setup", "set-up")
MEMORY_WAIT = _mean_part("memory_wait", "waiting for memory")
_MEMORY_USE = Metric("memory_utilisation", _memory_utilisation, "memory's utilisation", most=1)
_OPTIONAL_PARTS = (POWER_WAIT, PREEMPTED, SETUP, MEMORY_WAIT)
# These take a `ChainTally` and give ticks. Their columns begin with the chain's name.
_OF_CHAINS = (
    _worst("max_reaction", lambda chain: chain.reaction.ticks, "worst reaction time", TIME),
    _worst("max_age", lambda chain: chain.age.ticks, "worst data age", TIME),
    Metric("mean_age", lambda chain: chain.mean_age, "mean data age", TIME, queues=True),
)
CHAIN_METRICS = MappingProxyType({metric.name: metric for metric in _OF_CHAINS})
# These take `RunMeasures`.
_OF_RUN = (
    Metric("makespan", lambda run: run.makespan, "makespan", TIME),
    Metric("energy", lambda run: run.energy, "energy", "J"),
    Metric("energy_delay_product", _energy_delay_product, "energy-delay product", "J s"),
    Metric("cost", lambda run: run.cost, "cost"),
    Metric("area", lambda run: run.scenario.area, "area"),
    Metric("utilisation", _utilisation, "utilisation", most=1),
    Metric(
        "link_utilisation",
        _link_utilisation,
        "busiest link",
        most=1,
        over_runs=OverRuns.BUSIEST_LINK,
    ),
    Metric("duplicates", lambda run: run.tally.duplicates, "duplicates"),
    Metric(
        "paused_share", lambda run: paused_share(run.tally.counters), "share of time paused", most=1
    ),
    Metric("overloaded", lambda run: run.overload.certain),
    Metric("overload", lambda run: run.overload.symptom),
    Metric("time_unit", lambda run: run.scenario.platform.time_unit),
    Metric("decisions", lambda run: run.tally.counters.decisions),
    Metric("decision_seconds", lambda r: r.tally.counters.decision_seconds, "decision time", "s"),
    Metric("jet_bound", lambda run: run.bound("jet_bound")),
    Metric("makespan_bound", lambda run: run.bound("makespan_bound")),
    Metric("cost_bound", lambda run: run.bound("cost_bound")),
    Metric("bound_gap", _bound_gap, "gap to bound"),
    Metric("wall_seconds", lambda run: run.wall_seconds, "wall time", "s"),
    _rate(
        "worst_miss_rate", _worst_miss_rate, "worst application's miss rate", OverRuns.WORST_RATE
    ),
    Metric("offered_load", lambda run: run.scenario.offered_load, "offered load"),
    Metric("window_start", lambda run: run.time(min(run.tally.window))),
    Metric("window_end", lambda run: run.time(run.tally.window.end)),
    Metric("mean_power", _mean_power, "mean power", "W"),
    _worst("peak_power", lambda run: run.tally.power.peak_watts, "peak power", "W"),
    _worst("peak_temperature", lambda r: r.tally.power.peak_temperature, "peak temperature", "°C"),
    Metric("throttled_share", _throttled_share, "share of time throttled", most=1),
    Metric("slr", _slr, "schedule length ratio", queues=True),
    Metric("speedup", _speedup, "speedup", sign=-1),
    Metric("efficiency", _efficiency, "efficiency", sign=-1),
    Metric("cost_evaluations", title="cost evaluations"),
    *map(Metric, ("engine", "proved", "optimality_gap", "verdict")),
    *map(Metric, ("trained_on", "training_warning", "tuned_values")),
)

_REGISTER = MappingProxyType(
    {
        m.name: m
        for m in (
            *_OF_JOBS,
            *_OF_RUN,
            *_OPTIONAL_PARTS,
            _PREEMPTIONS,
            _MEMORY_USE,
            *_JOB_COUNTS,
            _TASK_COUNT,
        )
    }
)
METRICS = tuple(name for name, metric in _REGISTER.items() if metric.title)
APP_METRICS = tuple(
    metric.name for metric in (*_OF_JOBS, *_OPTIONAL_PARTS, *_JOB_COUNTS) if metric.title
)
RESERVED_COLUMNS = frozenset(
    {
        *_REGISTER,
        "run",
        "scheduler",
        "seed",
        TRAINING_SEED,
        "status",
        "error",
        "app",
        "case",
        "platform",
        "workload",
        "objective",
        SAMPLE,
    }
)
LATENCY_PART_METRICS = tuple(f"mean_{part}" for part in LatencyParts._fields)


def app_and_metric(name: str) -> tuple[str, str]:
    """Splits `camera.p99_latency`. Only an application's name may hold dots."""
    app, _, metric = name.rpartition(".")
    return (app, metric) if app else ("", name)


def naming_problem(
    name: str, known: Sequence[str], apps: Collection[str], chains: Collection[str]
) -> str:
    """What is wrong with a metric's name, which may begin with an application's or a chain's."""
    app, metric = app_and_metric(name)
    if metric in CHAIN_METRICS and name not in known:
        if not chains:
            return f"{metric!r} is a figure of a chain; give the workload 'chains'"
        if not app:
            return f"name the chain too, as in '{next(iter(chains))}.{metric}'"
        return "" if app in chains else unknown("chain", app, chains)
    if app in chains and app not in apps:
        return unknown("metric of a chain:", metric, CHAIN_METRICS)
    if not app and metric not in known:
        return unknown("metric", metric, known)
    if app and app not in apps:
        return unknown("application", app, apps)
    if app and metric not in APP_METRICS:
        if metric in known:
            return f"{metric!r} is a figure of the whole run; name it without an application"
        return unknown("metric", metric, APP_METRICS)
    return ""


def describe(name: str, on_clusters: bool = False) -> Metric:
    """A scheduler's own metric goes by its name."""
    app, own = app_and_metric(name)
    if app and (own in APP_METRICS or own in CHAIN_METRICS):
        metric = CHAIN_METRICS.get(own) or describe(own, on_clusters)
        return metric._replace(name=name, title=f"{app}: {metric.title}")
    metric = _REGISTER[name] if name in METRICS else Metric(name, title=name)
    return (
        metric._replace(title=metric.on_clusters) if on_clusters and metric.on_clusters else metric
    )


def value_of(name: str, run: JobMeasures) -> float:
    if name not in _REGISTER:
        return float(_chain_figures(run.tally).get(name, nan))
    formula = _REGISTER[name].formula
    return float(formula(run)) if formula else nan


def metrics_in(table: pd.DataFrame) -> list[str]:
    """Those that have a value in a table of runs: the registered ones, then schedulers' own."""
    figures = table.columns[table.columns.get_loc("seed") :]
    names = [*METRICS, *(name for name in figures if name not in RESERVED_COLUMNS)]
    return [name for name in names if name in table and table[name].notna().any()]


def own_metrics_of(scheduler: object) -> tuple[str, ...]:
    """The attributes that a scheduler, or its class, wants stored and compared."""
    names = getattr(scheduler, "own_metrics", ())
    if not isinstance(names, tuple | list) or not all(isinstance(name, str) for name in names):
        raise InputError('own_metrics must be a tuple of attribute names, such as ("replans",)')
    # A released program may have its own figures under these names, and then those are stored.
    later = {metric.name for metric in (_PREEMPTIONS, PREEMPTED, SETUP, MEMORY_WAIT, _MEMORY_USE)}
    for name in RESERVED_COLUMNS.intersection(names) - later:
        raise InputError(f"own_metrics names {name!r}, which is a column of ours; rename it")
    return tuple(names)


def summary_row(run: RunMeasures) -> Row:
    metrics = (*_JOB_COUNTS, _TASK_COUNT, *_OF_JOBS, *_OF_RUN)
    only_some = {_PREEMPTIONS: run.scenario.preempts, _MEMORY_USE: run.scenario.has_traffic}
    return _row(run, (*metrics, *filter(only_some.get, only_some))) | _chain_figures(run.tally)


def _chain_figures(tally: Tally) -> Row:
    ticks = {
        f"{chain.chain.name}.{metric.name}": metric.formula(chain)
        for chain in tally.chains()
        for metric in _OF_CHAINS
        if metric.formula
    }
    time = tally.scenario.timebase.time
    return {name: time(value) if value >= 0 else nan for name, value in ticks.items()}


def detail_rows(run: RunMeasures) -> dict[str, list[Row]]:
    tally, scenario, time = run.tally, run.scenario, run.time
    of_apps = {name: JobMeasures(tally, app) for app, name in enumerate(scenario.app_names)}
    apps = [{"app": app, **_row(jobs, (*_JOB_COUNTS, *_OF_JOBS))} for app, jobs in of_apps.items()]
    sampled = {app: of_apps[app] for app in scenario.apps_with_jobs}
    if len(sampled) > 1:
        sampled[ALL_APPS] = run
    samples = [
        sample_row(scenario, app, jobs.sums.with_deadline, jobs.latencies, run.overload.certain)
        for app, jobs in sampled.items()
    ]
    resources = _rows(
        resource=scenario.resource_names,
        type=scenario.resource_types,
        busy_time=time(tally.resource_busy).tolist(),
        utilisation=tally.utilisation(tally.resource_busy).tolist(),
        energy=tally.resource_joules.tolist(),
    )
    links = _rows(
        link=scenario.links,
        bandwidth=scenario.links.values(),
        volume=tally.link_volume.tolist(),
        busy_time=time(tally.link_busy).tolist(),
        utilisation=tally.utilisation(tally.link_busy).tolist(),
    )
    return {"apps": apps, "resources": resources, "links": links, "samples": samples}


def sample_row(
    scenario: Scenario, app: str, due: float, latencies: Latencies, overloaded: bool
) -> Row:
    """What a figure over many runs needs beside the summary. `due` jobs had a deadline."""
    # Only a stream that keeps up has a steady state for a run to be too short for.
    settles = scenario.workload.arrival_rate and not overloaded
    correlation = (latencies.correlation if settles else 1) if scenario.depends_on_seed else 0
    return {
        "app": app,
        "jobs_due": int(due),
        "correlation": float(f"{correlation:.3g}"),
        # Those of all the jobs are the sum of the applications'.
        "latencies": latencies.histogram().packed() if app != ALL_APPS else "",
    }


def _row(measures: JobMeasures, metrics: tuple[Metric, ...]) -> Row:
    chip = measures.tally.scenario
    has = chip.power_cap < inf, chip.preempts, chip.has_setup, chip.has_traffic
    metrics += tuple(compress(_OPTIONAL_PARTS, has))
    return {metric.name: metric.formula(measures) for metric in metrics if metric.formula}


def _rows(**columns: Any) -> list[Row]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
