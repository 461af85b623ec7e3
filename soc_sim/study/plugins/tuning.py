"""The tuner: it fits any scheduler's numbers to a system by CMA-ES."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import inf, isnan, nan
from pathlib import Path
from statistics import fmean
from time import perf_counter
from typing import Any, NamedTuple, cast

import numpy as np
from pydantic import Field

from soc_sim.engines.choice import Engine, choose_engine, run_on
from soc_sim.errors import InputError, SchedulerError
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.fields import Count, Invalid, Name, PositiveCount
from soc_sim.model.scenario import Scenario
from soc_sim.results.latencies import merged
from soc_sim.results.metrics import (
    CHAIN_METRICS,
    METRICS,
    UNTRAINED,
    JobMeasures,
    OverRuns,
    RunMeasures,
    app_and_metric,
    describe,
    naming_problem,
    value_of,
)
from soc_sim.results.tally import Tally
from soc_sim.schedulers.reporting import Reporting
from soc_sim.schedulers.search_space import SearchSpace, TunableSpace
from soc_sim.schedulers.training import (
    VALIDATION_SEEDS,
    CurveRow,
    OnStep,
    Recipe,
    Trainable,
    Training,
    progress_at,
    training_seed,
    write_curve,
)
from soc_sim.schedulers.weights import WeightsMetadata
from soc_sim.study.plugins.options import Constructor
from soc_sim.study.plugins.plugin import Plugin
from soc_sim.support.garbage import fewer_collections

_MOST_JOBS_IN_A_RUN, _MOST_TASKS_IN_A_RUN = 400, 8_000
_VALIDATION_RUNS = 16
_AVERAGED_GENERATIONS = 10
# SimPy is some fifty times as slow, and a tuning should still take minutes.
_ON_SIMPY = {"iterations": 30, "population": 10}


class TuningRecipe(Recipe):
    """`recipe_for` has the defaults of `iterations` and `population`."""

    iterations: Count = Field(le=10_000_000)
    validate_every: PositiveCount = 15
    population: PositiveCount = Field(ge=4, le=1024)
    jobs: PositiveCount | None = Field(None, le=1_000_000)
    metric: Name

    def objective(self, scenario: Scenario) -> str:
        return self.metric


class Tuner(Trainable):
    """It stands in for the learner of a `Training`, whose `subject` is the plugin to tune."""

    name = "tuning"
    recipe = TuningRecipe
    works_untrained = True

    @classmethod
    @fewer_collections()
    def fit(cls, training: Training, weights: Path, logs: Path, on_step: OnStep) -> WeightsMetadata:
        with training.subject.factory() as new_scheduler:
            return _Tuning(training, new_scheduler).run(weights, logs, on_step)


def recipe_for(plugin: Plugin, settings: Any, scenarios: Sequence[Scenario]) -> TuningRecipe:
    space = _space_of(plugin, scenarios)
    usual = {"iterations": space.usual_iterations, "population": space.usual_population}
    if "simpy" in _engines(plugin, scenarios):
        usual = _ON_SIMPY
    metric = scenarios[0].objective_metric
    recipe = TuningRecipe.model_validate({**usual, "metric": metric, **settings})
    known = [name for name in METRICS if not name.endswith("_seconds")] + [*plugin.own_metrics]
    apps = {name for scenario in scenarios for name in scenario.app_names}
    chains = {chain.name for scenario in scenarios for chain in scenario.chains}
    if recipe.metric not in known and (
        problem := naming_problem(recipe.metric, known, apps, chains)
    ):
        raise Invalid(problem, "metric")
    return recipe


def _space_of(plugin: Plugin, scenarios: Sequence[Scenario]) -> SearchSpace:
    with plugin.code.loaded() as scheduler:
        constructor = Constructor(scheduler)
        if not constructor.tunables:
            return cast(SearchSpace, scheduler.search_space(scenarios, plugin.options.keys()))
    free = {name: each for name, each in constructor.tunables.items() if name not in plugin.options}
    return TunableSpace(free, {name: constructor.takes_fractions(name) for name in free})


def _engines(plugin: Plugin, scenarios: Sequence[Scenario]) -> list[Engine]:
    """Whatever the experiment's own is, since that must change no result."""
    with plugin.code.sources.importable():
        return [
            choose_engine("auto", each, plugin.rule, plugin.label, inf)[0] for each in scenarios
        ]


class _Run(NamedTuple):
    """What the tuner keeps of one."""

    value: float
    latency: float
    measures: RunMeasures
    jobs: JobMeasures
    """Those that the metric is about."""


class _Trial:
    """A scenario, cut to the length of one run of the tuning, and a seed."""

    def __init__(self, scenario: Scenario, engine: Engine, seed: int) -> None:
        self.scenario, self.engine, self.seed = scenario.for_seed(seed), engine, seed
        self.rerun = None
        if engine == "compiled":
            from soc_sim.engines.compiled.feeding import Rerun

            self.rerun = Rerun(cast(ChipScenario, self.scenario), seed)


def _cut(scenario: Scenario, jobs: int | None) -> Scenario:
    """A chip that heats up, and batches, take their whole runs unless `jobs` is given."""
    if not isinstance(scenario, ChipScenario) or (scenario.platform.thermal and not jobs):
        return scenario
    workload, most = scenario.workload, int(_MOST_TASKS_IN_A_RUN / scenario.tasks_per_job)
    jobs = jobs or max(1, min(_MOST_JOBS_IN_A_RUN, most))
    if not workload.arrival_rate and not workload.duration:
        jobs = min(jobs, workload.job_limit)
    cut = workload.model_copy(update={"jobs": jobs, "duration": None, "warmup": None})
    return replace(scenario, workload=cut)


class _Tuning:
    def __init__(self, training: Training, new_scheduler: Callable[..., Any]) -> None:
        self._training, self._new_scheduler = training, new_scheduler
        self._plugin: Plugin = training.subject
        self._recipe = recipe = cast(TuningRecipe, training.recipe)
        self._metric = describe(recipe.metric)
        self._space = _space_of(self._plugin, training.scenarios)
        scenarios = [_cut(scenario, recipe.jobs) for scenario in training.scenarios]
        self._systems = list(
            zip(scenarios, _engines(self._plugin, training.scenarios), strict=True)
        )
        self._unseen = [
            _Trial(*self._systems[n % len(scenarios)], VALIDATION_SEEDS + n)
            for n in range(max(_VALIDATION_RUNS, len(scenarios)))
        ]

    def run(self, weights: Path, logs: Path, on_step: OnStep) -> WeightsMetadata:
        recipe, sign, began = self._recipe, self._metric.sign, perf_counter()
        best, least = self._space.start, self._validate(self._space.start)
        if isnan(least[0]):
            problem = f"cannot tune for {recipe.metric}: the tuning's runs have no such figure"
            raise InputError(f"{problem}; choose another, or raise 'jobs' if its jobs are rare")
        curve: list[CurveRow] = [
            {"iteration": 0, "tasks": 0, "seconds": 0, "validation": sign * least[0]}
        ]
        kept = curve[0]
        for iteration, (point, tasks) in enumerate(self._generations(), 1):
            row = {"iteration": iteration, "tasks": curve[-1]["tasks"] + tasks}
            if iteration % recipe.validate_every == 0 or iteration == recipe.iterations:
                score = self._validate(point)
                row["validation"] = sign * score[0]
                if score < least:
                    best, least, kept = point, score, row
            row["seconds"] = perf_counter() - began
            curve.append(row)
            on_step(row)
        write_curve(logs, curve)
        metadata = WeightsMetadata(
            scheduler="",
            shape={},
            recipe=recipe.model_dump(),
            trained_on=self._training.trained_on if kept["iteration"] else UNTRAINED,
            progress={**progress_at(kept, curve), "values": self._space.in_words(best)},
        )
        self._space.write(best, weights, metadata)
        return metadata

    def _generations(self) -> Iterator[tuple[np.ndarray, float]]:
        """Yields the best guess after each generation, and the tasks that it simulated.

        A generation's candidates all meet the same new jobs, so that luck does not rank them.
        """
        from cmaes import CMA, SepCMA

        recipe, space = self._recipe, self._space
        point, rng = space.start, np.random.default_rng(recipe.seed)
        for free, step, generations, independent in space.stages(recipe.iterations):
            search = (SepCMA if independent else CMA)(
                point[:free],
                step,
                space.bounds,
                seed=recipe.seed,
                population_size=recipe.population,
            )
            means = []
            for _ in range(generations):
                system = self._systems[int(rng.integers(len(self._systems)))]
                trial = _Trial(*system, training_seed(rng))
                candidates = [search.ask() for _ in range(recipe.population)]
                runs = [self._try(np.append(each, point[free:]), trial) for each in candidates]
                values, latencies = np.transpose([run[:2] for run in runs])
                # Latency settles ties, of which a miss rate has many.
                places = np.lexsort((latencies, self._metric.sign * values)).argsort()
                search.tell(list(zip(candidates, places.astype(float), strict=True)))
                means.append(search.mean)
                point = np.append(np.mean(means[-_AVERAGED_GENERATIONS:], axis=0), point[free:])
                yield point, float(sum(run.measures.tally.tasks for run in runs))

    def _try(self, point: np.ndarray, trial: _Trial) -> _Run:
        plugin, scenario, tally = self._plugin, trial.scenario, Tally(trial.scenario)
        try:
            scheduler = self._space.scheduler(point, self._new_scheduler)
            if isinstance(scheduler, Reporting):
                scheduler.prepare(scenario)
            arguments = trial.seed, tally.add, plugin.label, plugin.overhead, trial.rerun
            run_on(trial.engine, scenario, scheduler, *arguments)
        except Exception as error:
            cause = error if isinstance(error, SchedulerError) else repr(error)
            problem = f"tuning {plugin.label!r} failed with {self._space.in_words(point)}"
            raise plugin.place.error(f"{problem}: {cause}") from error
        measures = RunMeasures(tally, trial.seed, 0.0)
        name, jobs = self._recipe.metric, cast(JobMeasures, measures)
        if name in plugin.own_metrics:
            return _Run(float(getattr(scheduler, name)), measures.mean_latency, measures, jobs)
        app, own = app_and_metric(name)
        app, name = ("", name) if own in CHAIN_METRICS else (app, own)
        if app in scenario.app_names:
            jobs = JobMeasures(tally, scenario.app_names.index(app))
        value = nan if app and jobs is measures else value_of(name, jobs)
        return _Run(value, measures.mean_latency, measures, jobs)

    def _validate(self, point: np.ndarray) -> tuple[float, float]:
        """The least is best. Each system's runs combine as the metric declares."""
        runs, systems = [self._try(point, trial) for trial in self._unseen], len(self._systems)
        measured = ([r for r in runs[n::systems] if not isnan(r.value)] for n in range(systems))
        figures = [self._over_runs(each) for each in measured if each] or [nan]
        return self._metric.sign * fmean(figures), fmean(run.latency for run in runs)

    def _over_runs(self, runs: Sequence[_Run]) -> float:
        metric = self._metric
        if metric.over_runs is OverRuns.WORST:
            return max(run.value for run in runs)
        if metric.over_runs is OverRuns.PERCENTILE:
            histogram = merged(run.jobs.latencies.histogram() for run in runs)
            return float(histogram.at(np.array(metric.share)))
        if metric.over_runs is OverRuns.RATE:
            return _miss_rate([run.jobs.sums for run in runs])
        if metric.over_runs is OverRuns.WORST_RATE:
            return max(map(_miss_rate, zip(*(run.measures.apps for run in runs), strict=True)))
        if metric.over_runs is OverRuns.BUSIEST_LINK:
            tallies = (run.measures.tally for run in runs)
            return float(np.mean([each.utilisation(each.link_busy) for each in tallies], 0).max())
        return fmean(run.value for run in runs)


def _miss_rate(sums: Sequence[Any]) -> float:
    return float(
        sum(each.missed for each in sums) / (sum(each.with_deadline for each in sums) or 1)
    )
