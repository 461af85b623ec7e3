"""Where a learned scheduler's weights come from: a file, the bundle, the cache or training."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from filelock import FileLock
from platformdirs import user_cache_path
from pydantic import Field

from soc_sim.errors import InfeasibleError, some, unknown
from soc_sim.formats.axes import Change
from soc_sim.formats.experiment import Point
from soc_sim.formats.tree import PlacedDict
from soc_sim.formats.validation import located
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.fields import Count, Invalid, Model, PositiveCount
from soc_sim.model.scenario import Scenario
from soc_sim.schedulers.catalogue import BUNDLED
from soc_sim.schedulers.training import Recipe, Training
from soc_sim.schedulers.weights import read_arrays
from soc_sim.study.plugins.fingerprint import digest, library_versions, scenario_digest
from soc_sim.study.plugins.options import Attachment, Constructor
from soc_sim.study.plugins.plugin import Plugin
from soc_sim.study.plugins.tuning import Tuner, recipe_for
from soc_sim.support.parallel import in_parallel

WEIGHTS = "weights.safetensors"

MOST_TRAININGS = 100

Progress = Callable[[int, int], None]
ScenarioAt = Callable[[int], Scenario]


class _Seeds(Model):
    seeds: PositiveCount = Field(le=MOST_TRAININGS)
    seed: Count = 0
    """The first."""


def one_for_each_training(plugin: Plugin) -> list[Plugin]:
    if not plugin.train or "seeds" not in plugin.train:
        return [plugin]
    with located(plugin.train, plugin.train.place):
        given = _Seeds.model_validate(
            {k: v for k, v in plugin.train.items() if k in ("seed", "seeds")}
        )
    plugins = []
    for seed in range(given.seed, given.seed + given.seeds):
        train = plugin.train.clone()
        del train["seeds"]
        train.put("seed", seed, train.places["seeds"])
        plugins.append(
            replace(plugin, train=train, training_seed=seed if given.seeds > 1 else None)
        )
    return plugins


class Trainings:
    """Works out what each learned scheduler needs at each sweep point."""

    def __init__(self, points: Sequence[Point], scenario: ScenarioAt) -> None:
        self._points = points
        self._scenario = scenario
        self._known: dict[str, Training] = {}
        self._bundled: dict[tuple[str, Path], Plugin] = {}

    def settle(self, plugin: Plugin, point: int) -> Plugin:
        """The plugin with its weights, or with the training that will make them."""
        if plugin.train is None:
            return plugin
        if plugin.is_tuned:
            return replace(plugin, training=self.training(plugin, point))
        with plugin.code.loaded() as learner:
            bundled = learner.bundled_weights(self._scenario(point))
        if plugin.wants_training or bundled is None:
            return replace(plugin, training=self.training(plugin, point))
        if (plugin.label, bundled) not in self._bundled:
            self._bundled[plugin.label, bundled] = _with_weights(plugin, bundled)
        return self._bundled[plugin.label, bundled]

    def training(self, plugin: Plugin, point: int, across_all: bool = False) -> Training:
        assert plugin.train is not None
        settings = plugin.train.clone()
        if "seeds" in settings:
            fix = "this makes one set of weights, so give 'seed'"
            raise settings.places["seeds"].error(f"'seeds' is for running an experiment; {fix}")
        across, changes = self._across(settings, across_all), _changes(settings)
        fixed = {path: v for path, v in self._points[point].values.items() if path not in across}
        if plugin.is_tuned and (own := [path for path in across if _is_option(path, plugin)]):
            problem = f"one tuning cannot cover {some(own)}, which changes {plugin.label!r} itself"
            place = plugin.train.places.get("across", plugin.place)
            raise place.error(f"{problem}; sweep it no more, or list only other paths in 'across'")
        request = digest(plugin.digest, plugin.label, plugin.train, fixed)
        if request not in self._known:
            alike = [n for n, p in enumerate(self._points) if fixed.items() <= p.values.items()]
            scenarios = {scenario_digest(each): each for each in self._feasible(alike, changes)}
            with located(plugin.train, plugin.train.place):
                self._known[request] = _training(plugin, settings, scenarios)
        return self._known[request]

    def _feasible(self, points: Sequence[int], changes: Sequence[Change]) -> list[Scenario]:
        scenarios, errors = [], []
        for point in points:
            try:
                changed = changes and self._points[point].changed(changes).scenario()
                scenarios.append(changed or self._scenario(point))
            except InfeasibleError as error:
                errors.append(error)
        if not scenarios:
            raise errors[0]
        return scenarios

    def _across(self, settings: PlacedDict, across_all: bool) -> list[str]:
        """The swept paths that one set of weights is to cover."""
        swept = list(self._points[0].values)
        paths = settings.pop("across", None) or []
        if across_all or paths == "all":
            return swept
        paths = paths if isinstance(paths, list) else [paths]
        for path in paths:
            if path not in swept:
                raise settings.places["across"].error(unknown("swept path", path, [*swept, "all"]))
        return list(paths)


def _changes(settings: PlacedDict) -> list[Change]:
    """Takes `on` out of the settings: what differs between training and the experiment's runs."""
    place = settings.places.get("on", settings.place)
    if not isinstance(on := settings.pop("on", None) or PlacedDict(place), PlacedDict):
        raise place.error("write 'on' as {PATH: VALUE}, such as {workload.arrivals.load: 0.5}")
    for path in on:
        if path.split(".")[0] not in ("platform", "workload", "objective"):
            problem = "a path starts with platform, workload or objective"
            raise on.places[path].error(f"cannot train on another {path!r}: {problem}")
    return [(path, on[path], on.places[path]) for path in on]


def _is_option(path: str, plugin: Plugin) -> bool:
    """Each recipe and each overhead gets a tuning of its own in any case."""
    rest = path.removeprefix(f"schedulers.{plugin.label}.")
    return rest != path and rest.split(".")[0] not in (
        "train",
        "overhead",
        "blind_to",
        "tuned",
        "weights",
    )


def _training(plugin: Plugin, settings: PlacedDict, scenarios: dict[str, Scenario]) -> Training:
    setups = list(scenarios.values())
    if plugin.is_tuned:
        for scenario in setups:
            plugin.check_platform(scenario)
        learner, recipe = cast(Any, Tuner), recipe_for(plugin, settings, setups)
    else:
        with plugin.code.loaded() as learner:
            recipe = _with_expert_options(learner.recipe.model_validate(settings))
    overhead = plugin.overhead if plugin.is_tuned else None
    # The scenarios' digests cover the bundled learners' code.
    code = learner.name if plugin.code.is_bundled and not plugin.is_tuned else plugin.digest
    libraries = library_versions([learner.__module__])
    return Training(
        learner=learner,
        recipe=recipe,
        scenarios=setups,
        overhead=overhead,
        trained_on=_describe(setups, recipe),
        key=digest(code, recipe.model_dump(), overhead, list(scenarios), libraries),
        importable=plugin.code.sources.importable,
        subject=plugin.for_worker() if plugin.is_tuned else None,
    )


def trained(plugins: Sequence[Plugin], workers: int | None, progress: Progress) -> list[Plugin]:
    """Each plugin with the weights of its training, if any, from the cache or else made now."""
    needy = {(p.label, folder_of(p.training)): p for p in plugins if p.training}
    _train_missing([p.training for p in needy.values() if p.training], workers, progress)
    ready = {key: _with_weights(plugin, key[1] / WEIGHTS) for key, plugin in needy.items()}
    return [ready[p.label, folder_of(p.training)] if p.training else p for p in plugins]


def _with_expert_options(recipe: Any) -> Any:
    """They are checked and converted as they are in that scheduler's own entry."""
    if not getattr(recipe, "expert", None):
        return recipe
    entry = BUNDLED[recipe.imitate]
    if entry.learned:
        raise Invalid(f"{recipe.imitate!r} is imitated as it is bundled; remove this", "expert")
    try:
        options = Constructor(entry.load()).convert(recipe.expert)
    except Invalid as problem:
        raise Invalid(str(problem), "expert", *problem.path) from None
    return recipe.model_copy(update={"expert": options})


def _with_weights(plugin: Plugin, path: Path) -> Plugin:
    weights = Attachment(path, path.read_bytes())
    plugin = replace(plugin, digest=digest(plugin.digest, weights.digest))
    if plugin.is_tuned:
        _, metadata = read_arrays(path, None)
        plugin = replace(plugin, tuning=metadata.tuning_columns)
        if "options" in metadata.shape:
            return replace(plugin, options=plugin.options | metadata.shape["options"])
    options, files = {"weights": str(path)}, {str(path): weights}
    return replace(plugin, options=plugin.options | options, files=plugin.files | files)


def _describe(scenarios: Sequence[Scenario], recipe: Recipe) -> str:
    def each(values: Any) -> str:
        return some(dict.fromkeys(value for value in values if value), 6)

    workloads = [scenario.workload for scenario in scenarios]
    gaps = each(f"{gap:g}" for w in workloads if (gap := w.arrivals.usual_gap))
    capacities = each(f"{w.capacity} ({w.when_full})" for w in workloads if w.capacity)
    chips = [scenario for scenario in scenarios if isinstance(scenario, ChipScenario)]
    sizes = each(str(len(chip.machine.names)) for chip in chips)
    noises = each(f"{w.noise.cv:g}" for w in workloads if w.noise)
    shared = any(chip.platform.interconnect.model == "shared" for chip in chips)
    metric = recipe.objective(scenarios[0])
    parts = [
        f"{each(name for scenario in scenarios for name in scenario.app_names)}"
        f" on {each(scenario.platform.name for scenario in scenarios)}",
        gaps and f"gap {gaps}",
        capacities and f"capacity {capacities}",
        sizes and f"{sizes} PEs",
        noises and f"noise {noises}",
        "shared interconnect" if shared else "",
        f"for {metric}" if metric != scenarios[0].objective_metric else "",
    ]
    return "; ".join(filter(None, parts))


def folder_of(training: Training) -> Path:
    root = Path(os.environ.get("SOC_SIM_CACHE") or user_cache_path("soc_sim"))
    return root.absolute() / f"{training.learner.name}-{training.key[:24]}"


def _train_missing(trainings: Sequence[Training], workers: int | None, progress: Progress) -> None:
    """Reports iterations done, out of those of all the trainings that are not cached."""
    from joblib import effective_n_jobs

    missing = {t.key: t for t in trainings if not (folder_of(t) / WEIGHTS).exists()}
    total, done = sum(training.recipe.iterations for training in missing.values()), 0
    # Asynchronous agents bring their own processes, and their timing is part of the result.
    apart = [t for t in missing.values() if not getattr(t.recipe, "asynchronous", False)]
    if len(apart) > 1 and effective_n_jobs(workers or -1) > 1:
        progress(0, total)
        folders = [(training, folder_of(training)) for training in apart]
        for key in in_parallel(lambda pair: _train(*pair), folders, workers or -1):
            done += missing.pop(key).recipe.iterations
            progress(done, total)
    for training in missing.values():
        _train(training, folder_of(training), lambda at, base=done: progress(base + at, total))  # type: ignore[misc]
        done += training.recipe.iterations


def _train(training: Training, folder: Path, tell: Callable[[int], None] | None = None) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        if not (folder / WEIGHTS).exists():
            report = tell or (lambda _: None)
            training.fit(folder / WEIGHTS, folder, lambda row: report(int(row["iteration"])))
    return training.key
