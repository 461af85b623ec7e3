"""An experiment file: its schema, and its expansion into one scenario for each sweep point."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag, field_validator

from soc_sim.errors import some, unknown
from soc_sim.formats.axes import CASE, Axis, Change, ListedAxis, RangeAxis, Setting
from soc_sim.formats.documents import load_platform
from soc_sim.formats.overrides import entry_name, set_path
from soc_sim.formats.references import References, with_mixes_listed, with_suites_listed
from soc_sim.formats.sweep_labels import lone_label, telling_labels
from soc_sim.formats.tree import Place, PlacedDict, PlacedList
from soc_sim.formats.validation import Revalidator, located
from soc_sim.model.chip.building import TimedApps
from soc_sim.model.chip.platform import Platform
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.chip.workload import Workload
from soc_sim.model.cloud.platform import Cloud
from soc_sim.model.cloud.scenario import CloudScenario
from soc_sim.model.cloud.workload import BatchWorkload, Objective
from soc_sim.model.fields import (
    AnyCase,
    Invalid,
    Model,
    Name,
    Positive,
    PositiveCount,
    Seed,
    Version,
)
from soc_sim.model.scenario import Scenario
from soc_sim.model.sizing import Sizing

MAX_SWEEP_POINTS = 10_000
MAX_RUNS = 100_000
_MOST_KEPT_SCENARIOS = 32
_SWEEPABLE = ("platform", "workload", "objective", "schedulers")

Indices = tuple[int, ...]
"""A sweep point, as an index into each axis."""


class ExperimentSettings(Model):
    """All of an experiment that a sweep cannot change."""

    version: Version = 1
    name: Name = "experiment"
    description: str = ""
    platform: Any
    workload: Any
    schedulers: Any
    objective: Any = None
    seeds: Annotated[
        Annotated[PositiveCount, Field(le=MAX_RUNS), Tag("<count>")]
        | Annotated[tuple[Seed, ...], Field(min_length=1), Tag("<list>")],
        Discriminator(lambda seeds: "<list>" if isinstance(seeds, list | tuple) else "<count>"),
    ] = Field(1, description="A count, for the seeds 0, 1, ..., or a list of seeds.")
    sweep: Annotated[
        dict[str, Any] | None,
        Field(description="Dotted path: a list, or {from, to, step}. 'case' names sets of values."),
    ] = None
    pool: tuple[str, ...] | None = Field(
        None, description="Swept paths to compare over, as over seeds."
    )
    sizing: Sizing | None = None
    engine: Annotated[Literal["auto", "simpy", "compiled"], AnyCase] = Field(
        "auto", description="auto takes the compiled engine where it applies and repays compiling."
    )
    trace: bool = Field(True, description="False keeps only the summary.")
    baseline: Name | None = Field(None, description="The scheduler to compare the others with.")
    metrics: tuple[Name, ...] | None = Field(
        None, min_length=1, description="What to tabulate and plot; the first one leads."
    )
    time_limit: Positive | None = Field(None, description="Wall-clock seconds for each run.")

    @field_validator("seeds")
    @classmethod
    def _no_seed_twice(cls, seeds: int | tuple[int, ...]) -> int | tuple[int, ...]:
        if isinstance(seeds, tuple) and len(set(seeds)) < len(seeds):
            raise Invalid("a repeated seed would make the intervals too narrow; remove it")
        return seeds

    @property
    def seed_list(self) -> tuple[int, ...]:
        return tuple(range(self.seeds)) if isinstance(self.seeds, int) else self.seeds


class ChipScenarios:
    """Builds the scenarios of one sweep. What a point shares with the last is validated once."""

    def __init__(self) -> None:
        self._platforms = Revalidator(Platform, depth=2)
        self._workloads = Revalidator(Workload, depth=3)
        self._timed: dict[Hashable, tuple[Workload, TimedApps]] = {}

    def platform(self, tree: PlacedDict) -> Platform | Cloud:
        return load_platform(tree, "platform", self._platforms)

    def build(self, platform: Platform, written: Any) -> ChipScenario:
        workload = self._workloads(written)
        if (key := TimedApps.key(platform, workload)) not in self._timed:
            self._timed[key] = workload, TimedApps(platform, workload)
            if len(self._timed) > _MOST_KEPT_SCENARIOS:
                del self._timed[next(iter(self._timed))]
        return self._timed[key][1].scenario(platform, workload)


@dataclass(frozen=True)
class Point:
    """One combination of swept values."""

    values: Mapping[str, Setting]
    written: PlacedDict
    chips: ChipScenarios | None = None
    references: References = field(default_factory=References)

    @cached_property
    def tree(self) -> PlacedDict:
        return with_mixes_listed(self.written)

    def changed(self, changes: Iterable[Change]) -> "Point":
        tree = self.written
        for path, value, place in sorted(changes, key=lambda change: change[0].count(".")):
            tree = _applied(tree, (path, value, place), self.references)
        return replace(self, written=tree, chips=None)

    def scenario(self) -> Scenario:
        return load_scenario(self.tree, self.chips)


class Experiment:
    """`tree` is self-contained: every application, platform and trace is written out in it."""

    def __init__(self, source: PlacedDict, changes: Sequence[Change] = ()) -> None:
        if "workload" not in source and source.keys() & {"tasks", "pes", "clusters"}:
            message = f"this is {'an application' if 'tasks' in source else 'a platform'}"
            raise source.place.error(
                f"{message}, not an experiment; `init` writes one to name it in"
            )
        self._references = References()
        self.warnings = self._references.warnings
        tree = self._references.inline("", source, source.place)
        for path, value, place in sorted(changes, key=lambda c: not c[0].startswith("sweep")):
            sweep = (
                tree["sweep"] if isinstance(tree.get("sweep"), PlacedDict) else PlacedDict(place)
            )
            if path == "schedulers" and isinstance(sweep.get(CASE), PlacedDict):
                # They cannot be an axis of the sweep, so the cases give way instead.
                cases = _without_replaced_schedulers(sweep[CASE], tree.get(path), value)
                tree = set_path(tree, f"sweep.{CASE}", cases, sweep.places[CASE])
            elif _set_again_by(sweep, path):
                values = PlacedList(place)
                values.put(0, value, place)
                path, value = f"sweep.{path}", values
            elif path in sweep:
                tree["sweep"] = tree["sweep"].clone()
                del tree["sweep"][path]
            tree = _applied(tree, (path, value, place), self._references)
        with located(tree, tree.place):
            self.settings = ExperimentSettings.model_validate(tree)
        self.tree: PlacedDict = tree
        self.swept = list(self.settings.sweep or {})
        self._check_pool()
        self.axes = {name: self._axis(name) for name in self.swept}
        self.varied = {name: axis.paths for name, axis in self.axes.items()}
        """The paths that each swept name sets; only `case` has any but itself."""
        self.size = math.prod(map(len, self.axes.values()))
        self.search = self.settings.sizing.search if self.settings.sizing else None
        self.most_points = min(self.size, self.search.budget) if self.search else self.size
        """How many may be run."""
        if not self.search:
            self._require_listable()

    def _require_listable(self) -> None:
        if self.size > MAX_SWEEP_POINTS:
            message = f"the sweep has {self.size:,} points, over the limit of {MAX_SWEEP_POINTS:,}"
            fix = "split the study" if self.search else "split the study, or set 'sizing.search'"
            raise self.tree.places["sweep"].error(f"{message}; {fix}")

    @property
    def varies_only_pe_counts(self) -> bool:
        paths = {path for paths in self.varied.values() for path in paths}
        return all(re.fullmatch(r"platform\.pes\..+\.count", path) for path in paths)

    def points(self, chosen: Iterable[Indices] | None = None) -> Iterator[Point]:
        """By default, the whole grid."""
        if chosen is None:
            self._require_listable()
            chosen = product(*(range(len(axis)) for axis in self.axes.values()))
        chips = ChipScenarios()
        applied: list[tuple[Hashable, PlacedDict]] = [(None, self.tree)]
        for indices in chosen:
            picks = list(zip(self.axes.items(), indices, strict=True))
            labels = {name: axis.label(index) for (name, axis), index in picks}
            # Cases come first, and a whole platform is chosen before a path reaches into it.
            steps = [
                (name != CASE, change[0].count("."), (name, index), change)
                for (name, axis), index in picks
                for change in axis.changes(index)
            ]
            steps.sort(key=lambda step: step[:2])
            # The changes with which the point before began too are not made again.
            for done, (_, _, pick, change) in enumerate(steps, 1):
                if done == len(applied) or applied[done][0] != pick:
                    applied[done:] = [
                        (pick, _applied(applied[done - 1][1], change, self._references))
                    ]
            yield Point(labels, applied[len(steps)][1], chips, self._references)

    def indices_of(self, values: Mapping[Any, Any]) -> Indices:
        return tuple(axis.index(values[name]) for name, axis in self.axes.items())

    def telling_points(self) -> list[Indices]:
        """Few, but enough to find most bad input: each axis varied from the grid's last point."""
        last = tuple(len(axis) - 1 for axis in self.axes.values())
        varied = (
            (*last[:number], index, *last[number + 1 :])
            for number, axis in enumerate(self.axes.values())
            for index in axis.telling()
        )
        return list(dict.fromkeys([last, *varied, (0,) * len(last)]))

    def alike_values(
        self, path: str, points: Sequence[Point], outcomes: Sequence[Hashable]
    ) -> list[Setting]:
        """The first values of a swept path that have equal outcomes whatever else is swept.

        Each point has an outcome, or None where there is nothing to go by.
        """
        by_value: dict[Setting, dict[Hashable, Hashable]] = defaultdict(dict)
        for point, outcome in zip(points, outcomes, strict=True):
            others = tuple(value for other, value in point.values.items() if other != path)
            by_value[point.values[path]][others] = outcome
        alike: dict[Hashable, list[Setting]] = defaultdict(list)
        for value, own in by_value.items():
            # A search tries a value with only some of the other settings.
            is_whole = len(own) * len(self.axes[path]) == self.size
            if is_whole and set(own.values()) != {None}:
                alike[frozenset(own.items())].append(value)
        return next((values for values in alike.values() if len(values) > 1), [])

    def sweeping(self, path: str, values: Iterable[Setting]) -> str:
        """How a warning about those values begins."""
        return f"{self.tree['sweep'].places[path]}: sweeping {path!r} over {some(values)}"

    def self_contained(self) -> dict[str, Any]:
        """The experiment as plain data that needs no other YAML or CSV file."""
        sweep = {name: axis.written() for name, axis in self.axes.items()}
        return {**self.tree, "sweep": sweep, "seeds": list(self.settings.seed_list)}

    def _check_pool(self) -> None:
        pool = self.settings.pool or ()
        for number, path in enumerate(pool):
            place = self.tree["pool"].places[number]
            if not self.swept:
                raise place.error(f"cannot pool {path!r}, as nothing is swept; add it to 'sweep'")
            if path not in self.swept:
                raise place.error(unknown("swept path", path, self.swept))
            if path in pool[:number]:
                raise place.error(f"'pool' lists {path!r} twice; remove one")
            if self.settings.sizing:
                raise place.error("'sizing' judges each sweep point by itself; remove 'pool'")

    def _axis(self, path: str) -> Axis:
        values, place = self.tree["sweep"][path], self.tree["sweep"].places[path]
        if path == CASE:
            return ListedAxis(path, self._cases(values, place))
        if isinstance(values, PlacedDict) and values.keys() & {"from", "to", "step"}:
            _require_sweepable(path, place)
            return RangeAxis(path, values, place)
        values = with_suites_listed(path, values, place, self._references)
        if not isinstance(values, PlacedList) or not values:
            raise place.error(
                f"sweep {path!r} over a list of values, such as [1, 2], or {{from: 1, to: 8}}"
            )
        if path == "schedulers":
            raise place.error("every scheduler runs at every point, so list them in 'schedulers'")
        axis: dict[Setting, list[Change]] = {}
        for index, written in enumerate(values):
            _, value, place = change = self._change(path, written, values.places[index])
            label = lone_label(value, index)
            if label in axis and isinstance(value, dict | list) and axis[label][0][1] != value:
                label = f"{label} #{index}"
            if label in axis:
                comma = " (write decimals with a point)" if isinstance(label, int) else ""
                raise place.error(f"the sweep lists {label!r} twice; remove one{comma}")
            axis[label] = [change]
        labels = telling_labels([value for ((_, value, _),) in axis.values()], list(axis))
        return ListedAxis(path, dict(zip(labels, axis.values(), strict=True)), list(axis))

    def _cases(self, cases: Any, place: Place) -> dict[Setting, list[Change]]:
        if not (cases and isinstance(cases, PlacedDict)) or not all(
            case is None or isinstance(case, PlacedDict) for case in cases.values()
        ):
            raise place.error("write cases as NAME: {PATH: VALUE, ...}")
        return {
            name: [self._change(path, case[path], case.places[path]) for path in case or ()]
            for name, case in cases.items()
        }

    def _change(self, path: str, value: Any, place: Place) -> Change:
        _require_sweepable(path, place)
        return path, self._references.at_path(path, value, place), place


def _applied(tree: PlacedDict, change: Change, references: References) -> PlacedDict:
    """The branches that the path does not touch stay the same objects."""
    changed = set_path(tree, *change)
    for key, branch in changed.items():
        if key and branch is not tree.get(key):
            changed[key] = references.inline(key, branch, changed.places[key])
    return changed


def _require_sweepable(path: str, place: Place) -> None:
    if path.split(".")[0] not in _SWEEPABLE:
        message = "a path starts with platform, workload, objective or schedulers"
        raise place.error(f"cannot sweep {path!r}: {message}")


def _set_again_by(sweep: Mapping[str, Any], path: str) -> bool:
    """Whether each sweep point would undo a setting, by replacing it or what holds it."""
    cases = sweep[CASE].values() if isinstance(sweep.get(CASE), dict) else ()
    in_cases = [other for case in cases if isinstance(case, dict) for other in case]
    return path in in_cases or any(path.startswith(f"{other}.") for other in (*sweep, *in_cases))


def _without_replaced_schedulers(cases: PlacedDict, old: Any, new: Any) -> PlacedDict:
    """Drops each case's own list, and its options for the schedulers that are gone."""
    before, after = (set(map(entry_name, x if isinstance(x, list) else [x])) for x in (old, new))
    gone = tuple(f"schedulers.{name}." for name in before - after)
    cases = cases.clone()
    for name, case in list(cases.items()):
        if isinstance(case, PlacedDict):
            cases[name] = case.clone()
            for path in case:
                if path == "schedulers" or f"{path}.".startswith(gone):
                    del cases[name][path]
    return cases


def load_scenario(tree: PlacedDict, chips: ChipScenarios | None = None) -> Scenario:
    chips = chips or ChipScenarios()
    platform, workload = chips.platform(tree), tree["workload"]
    has_batches = isinstance(workload, dict) and bool(
        workload.keys() & {"batches", "random_batches"}
    )
    if isinstance(platform, Platform):
        if has_batches:
            raise tree.places["workload"].error("batches need a platform with 'clusters'")
        if tree.get("objective") is not None:
            message = "'objective' is for clusters; on PEs, give a scheduler an 'energy_weight'"
            raise tree.places["objective"].error(message)
        with located(tree, tree.place, "workload"):
            return chips.build(platform, workload)
    if isinstance(workload, dict) and "apps" in workload:
        raise tree.places["workload"].error(
            "clusters take 'batches' or 'random_batches', not 'apps'"
        )
    with located(tree, tree.place, "objective"):
        objective = Objective.model_validate(tree.get("objective") or {})
    with located(tree, tree.place, "workload"):
        return CloudScenario(platform, BatchWorkload.model_validate(workload), objective)
