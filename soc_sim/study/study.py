"""An experiment expanded into runs. All input is checked here, before anything runs."""

import base64
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from soc_sim.comparison.designs import conditions
from soc_sim.comparison.settings import short_names
from soc_sim.engines.choice import Engine, fastest_engine, may_compile
from soc_sim.errors import InfeasibleError, InputError, some, unknown
from soc_sim.formats.axes import Change, Setting
from soc_sim.formats.experiment import MAX_RUNS, Experiment, Indices, Point, depends_on_seed
from soc_sim.formats.files import find
from soc_sim.formats.input_warnings import Bandwidths, PowerWarnings, input_warnings
from soc_sim.formats.references import References
from soc_sim.formats.tree import Place, from_python, locate
from soc_sim.model.scenario import Scenario
from soc_sim.results.metrics import APP_METRICS, METRICS, app_and_metric
from soc_sim.schedulers.catalogue import BUNDLED
from soc_sim.study.folder_format import MANIFEST, RESULTS_FORMAT, read_manifest
from soc_sim.study.plugins.fingerprint import digest, scenario_digest
from soc_sim.study.plugins.loader import PluginLoader
from soc_sim.study.plugins.plugin import Plugin, UserFiles
from soc_sim.study.plugins.training import Progress, Trainings, one_for_each_training, trained
from soc_sim.study.plugins.user_modules import UserModules
from soc_sim.study.worker import PlannedRun
from soc_sim.support.garbage import fewer_collections

_LONGEST_PART = 40
_LONGEST_ID = 120
_MOST_KEPT_BYTES = 200e6

_PATHS = ("platform.", "workload.", "objective.", "schedulers.")
_NEED_A_DEADLINE = ("miss_rate", "worst_miss_rate", "mean_tardiness")

FileOrMapping = str | PathLike[str] | Mapping[str, Any]


class _Cell(NamedTuple):
    """One scheduler at one sweep point."""

    point: int
    inputs: str
    tasks: float
    plugin: Plugin
    may_compile: bool = False


class _Part(NamedTuple):
    """Some points of a search, whose input has been checked."""

    points: Sequence[Indices]
    seeds: tuple[int, ...]
    fastest: Engine


class Study:
    """That of a search has only enough points to check the input; `of_points` gives others."""

    @fewer_collections()
    def __init__(
        self, experiment: Experiment, user_files: UserFiles | None = None, part: _Part | None = None
    ) -> None:
        self.experiment = experiment
        self.settings = settings = experiment.settings
        self.scenario = lru_cache(maxsize=64)(self._take_scenario)
        self._kept: dict[int, Scenario] = {}
        room = _MOST_KEPT_BYTES if experiment.varies_only_pe_counts else 0
        self._part = part
        self.seeds = part.seeds if part else settings.seed_list
        chosen = part.points if part else experiment.telling_points() if experiment.search else None
        self.points = list(experiment.points(chosen))
        self._cells: list[_Cell] = []
        trainings = Trainings(self.points, self.scenario)
        loader = PluginLoader(user_files)
        self.user_files = loader.user_files
        warnings = dict.fromkeys(experiment.warnings)
        point_inputs: list[str | None] = [None] * len(self.points)
        seeds_matter = priorities_differ = priorities_matter = False
        has_deadline: dict[str, bool] = {}
        bandwidths: Bandwidths = {}
        power = PowerWarnings()
        units = set()
        varies_platform = any(
            path.startswith("platform") for paths in experiment.varied.values() for path in paths
        )
        self.infeasible: dict[int, str] = {}
        """For each point whose platform cannot run the workload, the reason."""
        for index, point in enumerate(self.points):
            plugins = loader.load_all(point.tree["schedulers"], point.tree.places["schedulers"])
            plugins = [each for plugin in plugins for each in one_for_each_training(plugin)]
            self._check_size(len(plugins))
            try:
                scenario = self.scenario(index)
            except InfeasibleError as error:
                if not varies_platform or (
                    len(self.infeasible) == len(self.points) - 1 and not part
                ):
                    raise
                self.infeasible[index] = str(error)
                first = next(iter(self.infeasible.values()))
                warnings[f"some sweep points are infeasible: {first}"] = None
                self._cells += [_Cell(index, "infeasible", 0, plugin) for plugin in plugins]
                continue
            if (room := room - _rough_bytes(scenario)) > 0:
                self._kept[index] = scenario
            units.add(scenario.platform.time_unit)
            warnings.update(dict.fromkeys(input_warnings(scenario, point.tree, bandwidths)))
            power.add_platform(scenario, point.tree)
            sets_frequency = any(plugin.may_set_frequency for plugin in plugins)
            power.add_scheduler(scenario, experiment.tree.places["schedulers"], sets_frequency)
            seeds_matter = (
                seeds_matter or depends_on_seed(scenario) or any(p.may_use_seed for p in plugins)
            )
            if scenario.workload.has_priorities:
                priorities_differ = True
                priorities_matter |= scenario.workload.admits_by_priority
                priorities_matter |= any(plugin.may_heed_priority for plugin in plugins)
            due = scenario.apps_with_deadlines
            has_deadline |= {a: has_deadline.get(a) or a in due for a in scenario.app_names}
            inputs = digest(scenario_digest(scenario), settings.trace)
            point_inputs[index] = digest(inputs, [(p.digest, p.train) for p in plugins])
            tasks = scenario.tasks_per_job * scenario.workload.expected_jobs
            for plugin in plugins:
                plugin.check_platform(scenario)
                plugin = trainings.settle(plugin, index)
                if plugin.training and experiment.search:
                    problem = f"a search cannot train {plugin.label!r}; give it 'weights'"
                    raise point.tree.places["schedulers"].error(problem)
                plugin.check(scenario)
                warnings.update(dict.fromkeys(plugin.option_warnings()))
                power.add_governors(plugin.idle_governors(scenario))
                self._cells.append(
                    _Cell(index, inputs, tasks, plugin, self._may_compile(scenario, plugin))
                )
        placed = ((cell.point, cell.plugin) for cell in self._cells)
        self.untouched = untouched_by(experiment, self.points, placed)
        self._cells = [cell for cell in self._cells if not self._is_repeat(cell)]
        self._lay_out_runs()
        self.warnings = [*warnings, *power.messages]
        self.same_inputs = {
            path: experiment.alike_values(path, self.points, point_inputs)
            for path in experiment.swept
        }
        """By swept path, any values that only spell the same thing in several ways."""
        for path, values in self.same_inputs.items():
            if values:
                problem = "changes nothing: the runs get the same inputs"
                self.warnings.append(f"{experiment.sweeping(path, values)} {problem}")
        places = experiment.tree.places
        if len(settings.seed_list) > 1 and not seeds_matter:
            problem = "nothing in this study is random, so every seed gives the same results"
            self.warnings.append(f"{places['seeds']}: {problem}; use one, or add 'workload.noise'")
        if priorities_differ and not priorities_matter:
            able = some(name for name, entry in BUNDLED.items() if entry.heeds_priority)
            problem = "the jobs' priorities differ, but none of these schedulers heeds them"
            self.warnings.append(f"{places['schedulers']}: {problem}; these do: {able}")
        if len(units) > 1:
            raise places["sweep"].error("the swept platforms must share one 'time_unit'")
        self.labels = list(dict.fromkeys(run.plugin.label for run in self.runs))
        self.baseline = settings.baseline or self.labels[0]
        if part:
            return
        if self.baseline not in self.labels:
            raise places["baseline"].error(unknown("baseline", self.baseline, self.labels))
        distinct = {cell.plugin.digest: cell.plugin for cell in self._cells}.values()
        own_metrics = [name for plugin in distinct for name in plugin.own_metrics]
        check_metrics(experiment, own_metrics, has_deadline, self.first_scenario.area)
        check_budget(experiment)

    def of_points(self, points: Sequence[Indices], seeds: tuple[int, ...] = ()) -> "Study":
        """On the same engines and with the same files as this one."""
        part = _Part(points, seeds or self.seeds, self._fastest_engine())
        return Study(self.experiment, self.user_files, part)

    @property
    def first_scenario(self) -> Scenario:
        return self.scenario(next(n for n in range(len(self.points)) if n not in self.infeasible))

    def train(self, workers: int | None, progress: Progress) -> None:
        """Trains what is not cached. The runs' keys then cover the weights."""
        if any(cell.plugin.training for cell in self._cells):
            plugins = trained([cell.plugin for cell in self._cells], workers, progress)
            self._cells = [
                cell._replace(plugin=p) for cell, p in zip(self._cells, plugins, strict=True)
            ]
            self._lay_out_runs()

    def _take_scenario(self, index: int) -> Scenario:
        """One that was kept from planning is let go, since running makes it grow."""
        return self._kept.pop(index, None) or self.points[index].scenario()

    def values_for(self, point: int, label: str) -> Mapping[str, Setting]:
        """The point's swept values, less those that do not touch that scheduler."""
        values, ignored = self.points[point].values, self.untouched.get(label)
        return {p: v for p, v in values.items() if p not in ignored} if ignored else values

    def _is_repeat(self, cell: _Cell) -> bool:
        values, first = self.points[cell.point].values, self.points[0].values
        return any(values[p] != first[p] for p in self.untouched.get(cell.plugin.label, ()))

    def _may_compile(self, scenario: Scenario, plugin: Plugin) -> bool:
        try:
            return may_compile(self.settings.engine, scenario, plugin.list_scheduler, plugin.label)
        except InputError as error:
            raise self.experiment.tree.places["engine"].error(str(error)) from None

    def _check_size(self, schedulers: int) -> None:
        runs = self.experiment.most_points * schedulers * len(self.settings.seed_list)
        if runs > MAX_RUNS:
            tree = self.experiment.tree
            place = tree.places.get("sweep") or tree.places.get("seeds", tree.place)
            raise place.error(f"{runs:,} runs are over the limit of {MAX_RUNS:,}; split the study")

    def _fastest_engine(self) -> Engine:
        if self._part:
            return self._part.fastest
        compilable = sum(cell.tasks for cell in self._cells if cell.may_compile)
        repeats = len(self.seeds) * self.experiment.most_points / len(self.points)
        return fastest_engine(self.settings.engine, compilable * repeats)

    def _lay_out_runs(self) -> None:
        self.runs: list[PlannedRun] = []
        fastest = self._fastest_engine()
        for index, inputs, tasks, plugin, compiles in self._cells:
            engine = fastest if compiles else "simpy"
            values = self.values_for(index, plugin.label)
            stem = run_stem(values, plugin.label) + plugin.training_suffix
            for seed in self.seeds:
                key = digest(inputs, plugin.digest, seed, engine + plugin.training_suffix)
                self.runs.append(
                    PlannedRun(f"{stem}-seed{seed}", key, index, plugin, seed, tasks, engine)
                )
        self._make_ids_distinct()

    def _make_ids_distinct(self) -> None:
        """Some file systems ignore letter case."""
        counts = Counter(run.id.casefold() for run in self.runs)
        for number, run in enumerate(self.runs):
            if counts[run.id.casefold()] > 1:
                tag = digest(self.points[run.point].values, run.plugin.label)[:8]
                self.runs[number] = replace(run, id=f"{run.id}-{tag}")


def load_study(source: FileOrMapping, changes: Sequence[Change] = ()) -> Study:
    return Study(*load_experiment(source, changes))


def load_experiment(
    source: FileOrMapping, changes: Sequence[Change]
) -> tuple[Experiment, UserFiles | None]:
    """From an experiment's file, bundled name or mapping, or from a manifest."""
    if isinstance(source, Mapping):
        return Experiment(from_python(source, Place("experiment")), changes), None
    path = find("experiment", str(source), None)
    if (path / MANIFEST).is_file():
        path /= MANIFEST
    if path.name != MANIFEST and not _looks_like_manifest(path):
        return Experiment(References().document("experiment", str(source), None), changes), None
    manifest, folder = read_manifest(path), path.parent.absolute()
    user_files = UserFiles(
        {name: UserModules(folder, modules) for name, modules in manifest.code.items()},
        {name: base64.b64decode(text) for name, text in manifest.files.items()},
    )
    return Experiment(manifest.tree(path), changes), user_files


def _looks_like_manifest(path: Path) -> bool:
    if path.suffix != ".json" or not path.is_file():
        return False
    with path.open("rb") as file:
        return RESULTS_FORMAT.encode() in file.read(100)


def safe_name(text: str) -> str:
    """A plain file name for any text. One that had to change carries a hash of the original."""
    plain = re.sub(r"[^A-Za-z0-9_.+-]+", "_", text).strip("_.+-")[:_LONGEST_PART]
    return plain if plain == text else f"{plain}_{digest(text)[:6]}".lstrip("_")


def run_stem(values: Mapping[str, Setting], label: str) -> str:
    names = short_names(list(values))
    point = "".join(
        f"{safe_name(names[path])}={safe_name(str(value))}-" for path, value in values.items()
    )
    if len(point) > _LONGEST_ID:
        point = f"{point[:_LONGEST_ID]}_{digest(point)[:8]}-"
    return point + safe_name(label)


def _rough_bytes(scenario: Scenario) -> float:
    """Apart from the applications, which points that differ only in PE counts share."""
    pes, tasks = len(scenario.resource_names), scenario.tasks_per_job * len(scenario.app_names)
    return 25_000 + 8 * pes * (pes + 2 * tasks)


def untouched_by(
    experiment: Experiment, points: Sequence[Point], plugins: Iterable[tuple[int, Plugin]]
) -> dict[str, tuple[str, ...]]:
    """By label, the swept paths that only change other schedulers. `plugins` have their points."""
    options = [
        name
        for name, paths in experiment.varied.items()
        if all(path.startswith("schedulers.") for path in paths)
        and any(point.values[name] != points[0].values[name] for point in points)
    ]
    # Sizing judges every point, and may visit only some.
    if not options or experiment.settings.sizing:
        return {}
    versions: dict[str, dict[int, str]] = defaultdict(dict)
    for point, plugin in plugins:
        versions[plugin.label][point] = digest([plugin.digest, plugin.train])

    def ignores(own: dict[int, str], option: str) -> bool:
        others = [tuple(v for path, v in p.values.items() if path != option) for p in points]
        return len({(rest, own.get(n)) for n, rest in enumerate(others)}) == len(set(others))

    return {
        label: tuple(option for option in options if ignores(own, option))
        for label, own in versions.items()
    }


def check_metrics(
    experiment: Experiment, own: Sequence[str], has_deadline: Mapping[str, bool], area: float
) -> None:
    """`own` are the schedulers' metrics; `has_deadline` has every application of the sweep."""
    settings, tree, known = experiment.settings, experiment.tree, [*METRICS, *own]
    for name in settings.metrics or ():
        if name not in known and (problem := _naming_problem(name, known, has_deadline)):
            raise tree.places["metrics"].error(problem)
    if sizing := settings.sizing:
        paths = {name: ["constraints", name] for name in sizing.constraints}
        objective = ["maximise" if sizing.maximise else "minimise"]
        if sizing.objective not in experiment.axes:
            paths[sizing.objective] = objective
        elif not experiment.axes[sizing.objective].ends:
            problem = f"sweep {sizing.objective!r} over numbers only, to {objective[0]} it"
            raise locate(tree, ["sizing", *objective], tree.place).error(problem)
        for name, path in paths.items():
            if (
                path is objective
                and name.startswith(_PATHS)
                and name.split(".")[0] not in has_deadline
            ):
                problem = unknown("swept path", name, experiment.swept)
                raise locate(tree, ["sizing", *path], tree.place).error(problem)
            if problem := _sizing_problem(name, known, has_deadline, area):
                raise locate(tree, ["sizing", *path], tree.place).error(problem)


def check_budget(experiment: Experiment) -> None:
    """Each condition has a search of its own, with an equal share of the budget."""
    sizing, tree = experiment.settings.sizing, experiment.tree
    if not sizing or not sizing.search:
        return
    fixed = conditions(experiment.varied, sizing)
    cases = math.prod(len(experiment.axes[name]) for name in fixed)
    if cases > sizing.search.budget:
        problem = f"each of the {cases:,} settings of {some(fixed)} needs a search of its own"
        fix = "raise the budget, sweep fewer of them, or name the path in 'maximise' or 'minimise'"
        raise locate(tree, ["sizing", "search", "budget"], tree.place).error(f"{problem}; {fix}")


def _naming_problem(name: str, known: Sequence[str], apps: Collection[str]) -> str:
    app, metric = app_and_metric(name)
    if not app and metric not in known:
        return unknown("metric", metric, known)
    if app and app not in apps:
        return unknown("application", app, apps)
    if app and metric not in APP_METRICS:
        if metric in known:
            return f"{metric!r} is a figure of the whole run; name it without an application"
        return unknown("metric", metric, APP_METRICS)
    return ""


def _sizing_problem(
    name: str, known: Sequence[str], has_deadline: Mapping[str, bool], area: float
) -> str:
    if problem := _naming_problem(name, known, has_deadline):
        return problem
    app, metric = app_and_metric(name)
    if metric == "area" and math.isnan(area):
        return "sizing by area needs an 'area' on the platform's PE types"
    due = has_deadline[app] if app else any(has_deadline.values())
    if metric in _NEED_A_DEADLINE and not due:
        return f"this constraint needs a 'deadline' on {repr(app) if app else 'some application'}"
    return ""
