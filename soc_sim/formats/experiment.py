"""An experiment file: its schema, and its expansion into one scenario for each sweep point."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any

from pydantic import Discriminator, Field, Tag, field_validator

from soc_sim.formats.documents import load_platform
from soc_sim.formats.overrides import entry_name, set_path
from soc_sim.formats.references import References
from soc_sim.formats.tree import Place, PlacedDict, PlacedList
from soc_sim.formats.validation import located
from soc_sim.model.batch_workload import BatchWorkload, Objective
from soc_sim.model.cloud_scenario import CloudScenario
from soc_sim.model.fields import Invalid, Model, Name, Positive, PositiveCount, Seed, Version
from soc_sim.model.platform import Platform
from soc_sim.model.scenario import AnyScenario, build_scenario
from soc_sim.model.workload import Workload

MAX_SWEEP_POINTS = 10_000
MAX_RUNS = 100_000
_SWEEPABLE = ("platform", "workload", "objective", "schedulers")

Setting = str | int | float | bool
Change = tuple[str, Any, Place]


class Settings(Model):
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
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] | None = Field(
        None, description="Dotted path: values. Every combination runs."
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


@dataclass(frozen=True)
class Point:
    """One combination of swept values."""

    values: Mapping[str, Setting]
    tree: PlacedDict

    def scenario(self) -> AnyScenario:
        return load_scenario(self.tree)


class Experiment:
    """`tree` is self-contained: every application, platform and trace is written out in it."""

    def __init__(self, source: PlacedDict, changes: Sequence[Change] = ()) -> None:
        if "workload" not in source and source.keys() & {"tasks", "pes", "clusters"}:
            message = f"this is {'an application' if 'tasks' in source else 'a platform'}"
            raise source.place.error(
                f"{message}, not an experiment; `init` writes one to name it in"
            )
        self._references = References()
        tree = self._references.inline("", source, source.place)
        for path, value, place in sorted(changes, key=lambda c: not c[0].startswith("sweep")):
            swept = tree["sweep"] if isinstance(tree.get("sweep"), PlacedDict) else {}
            if any(path.startswith(f"{other}.") for other in swept if other != path):
                # The sweep replaces what holds it, so it must be set again at each point.
                values = PlacedList(place)
                values.put(0, value, place)
                path, value = f"sweep.{path}", values
            elif path in swept:
                tree["sweep"] = tree["sweep"].clone()
                del tree["sweep"][path]
            tree = self._apply(tree, path, value, place)
        with located(tree, tree.place):
            self.settings = Settings.model_validate(tree)
        self.tree: PlacedDict = tree
        self.swept = list(self.settings.sweep or {})
        self._axes = [self._axis(path) for path in self.swept]
        self.size = math.prod(map(len, self._axes))
        if self.size > MAX_SWEEP_POINTS:
            message = f"the sweep has {self.size:,} points, over the limit of {MAX_SWEEP_POINTS:,}"
            raise tree.places["sweep"].error(f"{message}; split the study")

    def points(self) -> Iterator[Point]:
        for combination in product(*self._axes):
            yield self._point(combination)

    def _point(self, combination: Sequence[tuple[Setting, Change]]) -> Point:
        tree = self.tree
        # A whole platform is chosen before a path reaches into it.
        for _, change in sorted(combination, key=lambda choice: choice[1][0].count(".")):
            tree = self._apply(tree, *change)
        return Point({path: label for label, (path, _, _) in combination}, tree)

    def self_contained(self) -> dict[str, Any]:
        """The experiment as plain data that needs no other YAML or CSV file."""
        sweep = {
            path: [value for _, (_, value, _) in axis]
            for path, axis in zip(self.swept, self._axes, strict=True)
        }
        return {**self.tree, "sweep": sweep, "seeds": list(self.settings.seed_list)}

    def _apply(self, tree: PlacedDict, path: str, value: Any, place: Place) -> PlacedDict:
        changed: PlacedDict = self._references.inline("", set_path(tree, path, value, place), place)
        return changed

    def _axis(self, path: str) -> list[tuple[Setting, Change]]:
        sweep = self.tree["sweep"]
        if path.split(".")[0] not in _SWEEPABLE or path == "schedulers":
            message = "a path starts with platform, workload, objective or schedulers.NAME"
            raise sweep.places[path].error(f"cannot sweep {path!r}: {message}")
        values: PlacedList = sweep[path]
        axis: dict[Setting, Change] = {}
        for index, value in enumerate(values):
            place = values.places[index]
            value = self._references.at_path(path, value, place)
            label = _label(value, index)
            if label in axis and isinstance(value, dict | list) and axis[label][1] != value:
                label = f"{label} #{index}"
            if label in axis:
                comma = " (write decimals with a point)" if isinstance(label, int) else ""
                raise place.error(f"the sweep lists {label!r} twice; remove one{comma}")
            axis[label] = (path, value, place)
        return list(axis.items())


def load_scenario(tree: PlacedDict) -> AnyScenario:
    platform, workload = load_platform(tree, "platform"), tree["workload"]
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
            return build_scenario(platform, Workload.model_validate(workload))
    if isinstance(workload, dict) and "apps" in workload:
        raise tree.places["workload"].error(
            "clusters take 'batches' or 'random_batches', not 'apps'"
        )
    with located(tree, tree.place, "objective"):
        objective = Objective.model_validate(tree.get("objective") or {})
    with located(tree, tree.place, "workload"):
        return CloudScenario(platform, BatchWorkload.model_validate(workload), objective)


def _label(value: Any, index: int) -> Setting:
    """How a swept value shows in tables."""
    if isinstance(value, list) and value and all(map(entry_name, value)):
        names = "+".join(map(entry_name, value))
        return names if len(names) <= 60 else f"{len(value)} entries"
    if isinstance(value, dict | list):
        text = entry_name(value) or re.sub(r'["{}]', "", json.dumps(value, default=str))
        return text if len(text) <= 60 else f"#{index}"
    return "none" if value is None else plain_value(value)


def plain_value(value: Any) -> Any:
    """Text read as a number or a truth value where it spells one, with no schema to go by."""
    if isinstance(value, dict):
        return {key: plain_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain_value(item) for item in value]
    if not isinstance(value, str):
        return value
    if value.lower() in ("true", "false"):
        return value.lower() == "true"
    if re.fullmatch(r"[+-]?\d{1,30}", value):
        return int(value)
    return float(value) if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", value) else value
