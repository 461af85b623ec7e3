"""Draws graphs, or new costs for a written one, for many jobs at a time.

Every number is a hash of the seed, the application's name and the job, so a job's graph is the
same whichever others are drawn with it.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from graphlib import TopologicalSorter
from itertools import chain
from random import Random
from statistics import fmean
from typing import NamedTuple, cast

import numpy as np

from soc_sim.model.chip.application import Application, TaskSpec
from soc_sim.model.chip.binding import has_spread, usual_times
from soc_sim.model.chip.generated import CostKeys, Family, bandwidth_of, seed_to_draw_with
from soc_sim.model.chip.platform import Platform
from soc_sim.model.chip.workload import AppEntry
from soc_sim.model.fields import Invalid
from soc_sim.model.graph import Wiring
from soc_sim.model.graph_block import Shapes
from soc_sim.model.streams import graph_hashes, mixed, uniform

_SIZE, _SHAPE, _MEANS, _SPREADS, _VOLUMES = np.arange(5)[:, None]
_SIZES_AVERAGED = 1_000


class DrawnGraphs(NamedTuple):
    shapes: Shapes
    times: np.ndarray
    """[task, type of PE], as an application's file would have them; NaN where they are not new."""


class _Shape(NamedTuple):
    """Of one graph."""

    namesakes: Sequence[int]
    depths: list[int]
    inputs: list[int]
    """How many of `parents` each task has."""
    parents: list[int]


class Drawer(ABC):
    largest: Application
    """Unfolded. It has every task that any of the graphs has."""
    mean_size: float

    @abstractmethod
    def draw(self, seed: int, jobs: np.ndarray) -> DrawnGraphs: ...

    @property
    def sizes_vary(self) -> bool:
        return self.mean_size < len(self.largest.tasks)

    def namesakes(self, seed: int, jobs: np.ndarray, tasks: np.ndarray) -> np.ndarray:
        """Of those tasks of those jobs."""
        return tasks

    def _hashes(self, seed: int, jobs: np.ndarray, what: np.ndarray) -> np.ndarray:
        return mixed(graph_hashes(seed, self.largest.name, jobs), what)

    def _by_task(self, hashes: np.ndarray, shapes: Shapes) -> np.ndarray:
        return mixed(hashes[shapes.graph_of_task], shapes.indexes)

    def _spreads(self, seed: int, jobs: np.ndarray, shapes: Shapes, types: int) -> np.ndarray:
        """[task, type], from -1/2 to 1/2."""
        tasks = self._by_task(self._hashes(seed, jobs, _SPREADS), shapes)
        return uniform(mixed(tasks[:, None], np.arange(types))) - 0.5

    def _with_volumes(self, seed: int, jobs: np.ndarray, shapes: Shapes, mean: float) -> Shapes:
        child = shapes.wiring.child
        tasks = self._by_task(self._hashes(seed, jobs, _VOLUMES), shapes)
        shares = uniform(mixed(tasks[child], np.arange(len(child)) - child.searchsorted(child)))
        volumes = _three_digits(mean * (0.5 + shares))
        return shapes._replace(wiring=shapes.wiring._replace(volume=volumes))


class FamilyDrawer(Drawer):
    def __init__(self, keys: CostKeys, largest: Application, platform: Platform) -> None:
        self._keys, self.largest = keys, largest
        self._volume = keys.ccr * keys.mean_time * keys.bandwidth_on(platform)
        kinds = platform.pes.values()
        self._speeds = np.array([np.nan if kind.accelerator else kind.speed for kind in kinds])
        self._number = {name: number for number, name in enumerate(largest.tasks)}
        self._regular: dict[Family, _Shape] = {}

    @cached_property
    def mean_size(self) -> float:  # type: ignore[override]
        evenly = (np.arange(_SIZES_AVERAGED) + 0.5) / _SIZES_AVERAGED
        return fmean(family.task_count for family in self._keys.sized(evenly))

    def draw(self, seed: int, jobs: np.ndarray) -> DrawnGraphs:
        seeds = self._hashes(seed, jobs, _SHAPE).tolist()
        shapes = _side_by_side(list(map(self._shape, self._families(seed, jobs), seeds)))
        tasks, keys = self._by_task(self._hashes(seed, jobs, _MEANS), shapes), self._keys
        means = keys.mean_time * (0.5 + uniform(tasks))
        spreads = keys.heterogeneity * self._spreads(seed, jobs, shapes, len(self._speeds))
        times = _three_digits(means[:, None] * (1 + spreads) / self._speeds)
        return DrawnGraphs(self._with_volumes(seed, jobs, shapes, self._volume), times)

    def namesakes(self, seed: int, jobs: np.ndarray, tasks: np.ndarray) -> np.ndarray:
        distinct, job_of_task = np.unique(jobs, return_inverse=True)
        families = self._families(seed, distinct)
        if not families or families[0].is_random:
            return tasks
        shapes = [self._shape(family, 0).namesakes for family in families]
        starts = np.cumsum([0, *map(len, shapes)])
        return np.asarray(_joined(shapes)[starts[job_of_task] + tasks])

    def _families(self, seed: int, jobs: np.ndarray) -> list[Family]:
        return self._keys.sized(uniform(self._hashes(seed, jobs, _SIZE)))

    def _shape(self, family: Family, seed: int) -> _Shape:
        if family.is_random:
            return _shape_of(range(family.task_count), list(family.parents(Random(seed))))
        if family not in self._regular:
            # Only a few sizes are kept, since a wide range has many and large ones.
            if len(self._regular) * family.task_count > 2**18:
                self._regular.clear()
            namesakes = [self._number[name] for name in family.task_names]
            self._regular[family] = _shape_of(namesakes, list(family.parents(Random())))
        return self._regular[family]


class CostDrawer(Drawer):
    """It keeps a written application's tasks and edges."""

    def __init__(
        self,
        app: Application,
        platform: Platform,
        ccr: float | None,
        heterogeneity: float | None,
        bandwidth: float | None,
    ) -> None:
        self.largest = app = app.unfolded()
        self.mean_size, tasks = len(app.tasks), app.tasks.values()
        self._heterogeneity = heterogeneity
        for name, task in app.tasks.items() if heterogeneity is not None else ():
            if has_spread(app, task, platform):
                problem = f"{name!r} of {app.name!r} has bounds or samples, which would be lost"
                raise Invalid(f"{problem}; remove this, or give it a plain time", "heterogeneity")
        self._times, mean_time = usual_times(app, platform)

        number = {name: index for index, name in enumerate(app.tasks)}
        parents = [[number[parent] for parent in task.after] for task in tasks]
        order = TopologicalSorter(dict(enumerate(parents))).static_order()
        self._shape = _shape_of(range(len(parents)), parents, order)
        self._volumes = np.array([volume for task in tasks for volume in task.after.values()])
        self._mean_volume = None
        if ccr is not None:
            wanted = ccr * mean_time * (bandwidth or bandwidth_of(platform))
            if self._volumes.any():
                self._volumes = self._volumes * (wanted / self._volumes.mean())
            else:
                self._mean_volume = wanted

    @property
    def is_random(self) -> bool:
        return bool(self._heterogeneity or (self._mean_volume and len(self._volumes)))

    def draw(self, seed: int, jobs: np.ndarray) -> DrawnGraphs:
        shapes = _side_by_side([self._shape] * len(jobs))
        if self._mean_volume is None:
            volumes = np.tile(self._volumes, len(jobs))
            shapes = shapes._replace(wiring=shapes.wiring._replace(volume=volumes))
        else:
            shapes = self._with_volumes(seed, jobs, shapes, self._mean_volume)
        times = self._times[shapes.namesakes]
        if self._heterogeneity is None:
            return DrawnGraphs(shapes, times * np.nan)
        spreads = self._heterogeneity * self._spreads(seed, jobs, shapes, times.shape[1])
        return DrawnGraphs(shapes, times * (1 + spreads))


def drawn_for(
    entry: AppEntry, platform: Platform, run_seed: int
) -> tuple[Application, Application, Drawer | None]:
    """Its application as written and with its new costs, and under `seed: job` what draws those."""
    generated, seed = entry.generated, entry.graph_seed
    app = generated.build(platform, run_seed) if generated else cast(Application, entry.app)
    app = app.model_copy(update={"name": entry.name}) if entry.name else app
    if generated:
        return app, app, FamilyDrawer(generated.family, app, platform) if seed == "job" else None
    if not entry.cost_keys:
        return app, app, None
    drawer = CostDrawer(app, platform, entry.ccr, entry.heterogeneity, entry.bandwidth)
    number = seed_to_draw_with(seed, run_seed)
    (timed,) = applications_of(drawer.draw(number, np.zeros(1, int)), drawer.largest, platform)
    return app, timed, drawer if seed == "job" and drawer.is_random else None


def applications_of(
    drawn: DrawnGraphs, largest: Application, platform: Platform
) -> list[Application]:
    """The graphs as their files would have them."""
    (starts, namesakes, _, wiring), written = drawn.shapes, list(largest.tasks.items())
    names = [written[namesake][0] for namesake in namesakes.tolist()]
    afters: list[dict[str, float]] = [{} for _ in names]
    for parent, child, volume in zip(*(column.tolist() for column in wiring), strict=True):
        afters[child][names[parent]] = volume
    tasks: list[TaskSpec] = []
    for name, after, row in zip(names, afters, drawn.times.tolist(), strict=True):
        task = largest.tasks[name]
        time = task.time
        if new := {kind: t for kind, t in zip(platform.pes, row, strict=True) if t == t}:
            old = largest.written_times_of(task)
            time = (old if isinstance(old, dict) else {}) | new
        tasks.append(task.model_copy(update={"time": time, "after": after}))
    spans = map(slice, starts[:-1], starts[1:])
    graphs = (dict(zip(names[span], tasks[span], strict=True)) for span in spans)
    return [largest.model_copy(update={"tasks": graph}) for graph in graphs]


def _shape_of(
    namesakes: Sequence[int], parents: list[list[int]], order: Iterable[int] | None = None
) -> _Shape:
    """Without an `order`, parents come first as they are."""
    depths = [0] * len(parents)
    for task in order or range(len(parents)):
        for parent in parents[task]:
            if depths[parent] >= depths[task]:
                depths[task] = depths[parent] + 1
    return _Shape(namesakes, depths, list(map(len, parents)), list(chain.from_iterable(parents)))


def _side_by_side(shapes: Sequence[_Shape]) -> Shapes:
    """Their edges carry no data yet."""
    namesakes, depths, inputs, parents = map(_joined, zip(*shapes, strict=True))
    sizes = [len(shape.depths) for shape in shapes]
    starts, child = np.cumsum([0, *sizes]), np.arange(len(inputs)).repeat(inputs)
    parent = parents + starts[:-1].repeat(sizes)[child]
    return Shapes(starts, namesakes, depths, Wiring(parent, child, np.zeros(len(child))))


def _joined(lists: Iterable[Iterable[int]]) -> np.ndarray:
    return np.fromiter(chain.from_iterable(lists), int)


def _three_digits(values: np.ndarray) -> np.ndarray:
    """A run then meets only so many volumes, whose transfer times it keeps."""
    places = 2 - np.floor(np.log10(np.where(values > 0, values, 1)))
    finer, coarser = 10 ** places.clip(0), 10 ** (-places).clip(0)
    return np.asarray(np.rint(values * finer / coarser) * coarser / finer)
