"""An experiment expanded into runs. All input is checked before any of them starts."""

import base64
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from soc_sim.comparison.settings import short_names
from soc_sim.engines.choice import Engine, Verdict, fastest_engine, first_verdict, last_verdict
from soc_sim.errors import InfeasibleError, InputError, unknown
from soc_sim.formats.axes import Change, Setting
from soc_sim.formats.experiment import MAX_RUNS, Experiment, Indices
from soc_sim.formats.files import find
from soc_sim.formats.references import References
from soc_sim.formats.tree import Place, from_python
from soc_sim.model.scenario import Scenario
from soc_sim.study.folder_format import MANIFEST, RESULTS_FORMAT, read_manifest
from soc_sim.study.input_checks import InputChecks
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
        self.settings = experiment.settings
        self._part = part
        self.seeds = part.seeds if part else self.settings.seed_list
        chosen = part.points if part else experiment.telling_points() if experiment.search else None
        self.points = list(experiment.points(chosen))
        self.scenario = lru_cache(maxsize=64)(self._take_scenario)
        self.user_files = user_files or UserFiles()
        self.infeasible: dict[int, str] = {}
        """For each point whose platform cannot run the workload, the reason."""
        self._kept: dict[int, Scenario] = {}
        self._cells: list[_Cell] = []
        checks = InputChecks(experiment)
        inputs = self._plan_points(checks)
        self.same_inputs = {
            path: experiment.alike_values(path, self.points, inputs) for path in experiment.swept
        }
        """By swept path, any values that only spell the same thing in several ways."""
        self.untouched = self._find_untouched()
        """By label, the swept paths that only change other schedulers."""
        self._cells = [cell for cell in self._cells if not self._is_repeat(cell)]
        self._compile_rules(checks)
        self._lay_out_runs()
        self.warnings = checks.warnings(self.same_inputs)
        checks.check_time_units()
        self.labels = list(dict.fromkeys(run.plugin.label for run in self.runs))
        self.baseline = self.settings.baseline or self.labels[0]
        if part:
            return
        if self.baseline not in self.labels:
            problem = unknown("baseline", self.baseline, self.labels)
            raise experiment.tree.places["baseline"].error(problem)
        distinct = {cell.plugin.digest: cell.plugin for cell in self._cells}.values()
        own_metrics = [name for plugin in distinct for name in plugin.own_metrics]
        checks.check_metrics(own_metrics, self.first_scenario.area)
        checks.check_budget()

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

    def _plan_points(self, checks: InputChecks) -> list[str | None]:
        """Makes the cells. Returns a hash of each feasible point's inputs."""
        loader, trainings = PluginLoader(self.user_files), Trainings(self.points, self.scenario)
        room = _MOST_KEPT_BYTES if self.experiment.varies_only_pe_counts else 0
        hashes: list[str | None] = [None] * len(self.points)
        for index, point in enumerate(self.points):
            plugins = loader.load_all(point.tree["schedulers"], point.tree.places["schedulers"])
            plugins = [each for plugin in plugins for each in one_for_each_training(plugin)]
            self._check_size(len(plugins))
            try:
                scenario = self.scenario(index)
            except InfeasibleError as error:
                if not self._can_do_without_a_point():
                    raise
                if not self.infeasible:
                    checks.warn(f"some sweep points are infeasible: {error}")
                self.infeasible[index] = str(error)
                self._cells += [_Cell(index, "infeasible", 0, plugin) for plugin in plugins]
                continue
            if (room := room - _rough_bytes(scenario)) > 0:
                self._kept[index] = scenario
            checks.add_point(point, scenario, plugins)
            inputs = digest(scenario_digest(scenario), self.settings.trace)
            hashes[index] = digest(inputs, [(p.digest, p.train) for p in plugins])
            tasks = scenario.expected_tasks
            for plugin in plugins:
                plugin.check_platform(scenario)
                plugin = trainings.settle(plugin, index)
                checks.add_scheduler(point, scenario, plugin)
                compiles = self._may_compile(first_verdict, scenario, plugin, checks)
                self._cells.append(_Cell(index, inputs, tasks, plugin, may_compile=compiles))
        return hashes

    def _can_do_without_a_point(self) -> bool:
        """In a sweep over platforms or mappings, that some cannot run the workload is a finding."""
        paths = chain(*self.experiment.varied.values())
        others_remain = self._part is not None or len(self.infeasible) < len(self.points) - 1
        return others_remain and any(
            path.startswith("platform") or ".affinity" in path for path in paths
        )

    def _find_untouched(self) -> dict[str, tuple[str, ...]]:
        points = self.points
        options = [
            name
            for name, paths in self.experiment.varied.items()
            if all(path.startswith("schedulers.") for path in paths)
            and any(point.values[name] != points[0].values[name] for point in points)
        ]
        # Sizing judges every point, and may visit only some.
        if not options or self.settings.sizing:
            return {}
        versions: dict[str, dict[int, str]] = defaultdict(dict)
        for cell in self._cells:
            plugin = cell.plugin
            versions[plugin.label][cell.point] = digest([plugin.digest, plugin.train])

        def ignores(own: dict[int, str], option: str) -> bool:
            others = [tuple(v for path, v in p.values.items() if path != option) for p in points]
            return len({(rest, own.get(n)) for n, rest in enumerate(others)}) == len(set(others))

        return {
            label: tuple(option for option in options if ignores(own, option))
            for label, own in versions.items()
        }

    def _is_repeat(self, cell: _Cell) -> bool:
        values, first = self.points[cell.point].values, self.points[0].values
        return any(values[p] != first[p] for p in self.untouched.get(cell.plugin.label, ()))

    def _may_compile(
        self, judge: Callable[..., Verdict], scenario: Scenario, plugin: Plugin, checks: InputChecks
    ) -> bool:
        rule = plugin.rule_on(scenario)
        try:
            may_compile, note = judge(self.settings.engine, scenario, rule, plugin.label)
        except InputError as error:
            raise self.experiment.tree.places["engine"].error(str(error)) from None
        checks.warn(*filter(None, [note]))
        return may_compile

    def _compile_rules(self, checks: InputChecks) -> None:
        """Those that numba refuses go back to SimPy. A bundled one need not be tried."""
        if self._fastest_engine() != "compiled":
            return
        verdicts: dict[str, bool] = {}
        for number, cell in enumerate(self._cells):
            if cell.may_compile and not (plugin := cell.plugin).code.is_bundled:
                if plugin.digest not in verdicts:
                    scenario = self.points[cell.point].scenario()
                    with plugin.code.sources.importable():
                        verdict = self._may_compile(last_verdict, scenario, plugin, checks)
                    verdicts[plugin.digest] = verdict
                self._cells[number] = cell._replace(may_compile=verdicts[plugin.digest])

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
                    PlannedRun(
                        id=f"{stem}-seed{seed}",
                        key=key,
                        point=index,
                        plugin=plugin,
                        seed=seed,
                        tasks=tasks,
                        engine=engine,
                    )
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


@lru_cache(maxsize=256)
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
