"""Applications and platforms that a file names by their family and size, and that are drawn."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from random import Random
from statistics import fmean
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from soc_sim.errors import some
from soc_sim.model.chip.application import MAX_GENERATED_EDGES, Application
from soc_sim.model.chip.platform import MAX_PES, Platform
from soc_sim.model.fields import (
    MAX_TASKS,
    AnyCase,
    Count,
    Invalid,
    Model,
    Name,
    NonNegative,
    Positive,
    PositiveCount,
    TimeUnit,
    Version,
)

Structure = Iterator[tuple[str, list[str]]]
"""Each task's name and its parents', parents first."""

GraphSeed = Annotated[
    Annotated[Count, Tag("<number>")] | Annotated[Literal["run"], AnyCase, Tag("<word>")],
    Discriminator(lambda seed: "<word>" if str(seed).strip().isalpha() else "<number>"),
]


class Family(Model):
    seed: GraphSeed = Field(0, description="With `run`, each of the run's seeds draws another.")
    ccr: NonNegative = Field(1.0, description="Mean transfer time over mean run time at speed 1.")
    heterogeneity: NonNegative = Field(
        0.5, lt=2, description="The range of a task's times over PE types, as a share of its mean."
    )
    mean_time: Positive = 13.0
    bandwidth: Positive | None = Field(
        None, description="The bandwidth at which 'ccr' holds. Default: the platform's."
    )

    @property
    @abstractmethod
    def task_count(self) -> int: ...

    @property
    @abstractmethod
    def label(self) -> str:
        """The start of its application's name."""

    @abstractmethod
    def structure(self, rng: Random) -> Structure: ...

    def bandwidth_on(self, platform: Platform) -> float:
        net = platform.interconnect
        links = [link.bandwidth for link in net.links if link.bandwidth]
        return self.bandwidth or net.bandwidth or fmean(links or [1])

    def draw(self, platform: Platform, run_seed: int) -> dict[str, Any]:
        """The tasks, as an application's file holds them."""
        seed = run_seed if self.seed == "run" else self.seed
        # Only random() is used: Python keeps its sequence the same in every release.
        shape, timing = Random(2 * seed), Random(2 * seed + 1)
        general = {name: kind for name, kind in platform.pes.items() if not kind.accelerator}
        mean_volume = self.ccr * self.mean_time * self.bandwidth_on(platform)
        structure, tasks = self.structure(shape), {}
        for _ in range(self.task_count):
            mean = self.mean_time * (0.5 + shape.random())
            spread = {name: self.heterogeneity * (timing.random() - 0.5) for name in general}
            task, parents = next(structure)
            tasks[task] = {
                "time": {
                    name: _tidy(mean * (1 + spread[name]) / kind.speed)
                    for name, kind in general.items()
                },
                "after": {each: _tidy(mean_volume * (0.5 + shape.random())) for each in parents},
            }
        return tasks


def _tidy(value: float) -> float:
    return float(f"{value:.3g}")


_USUAL_MOST_PARENTS = 3


class RandomDag(Family):
    tasks: PositiveCount = Field(10, le=MAX_TASKS)
    shape: Positive = Field(1.0, description="Above 1 is wide, below 1 is deep.")
    regularity: NonNegative = Field(0.5, le=1, description="At 1, all layers are equally wide.")
    density: NonNegative | None = Field(
        None, le=1, description="A task has up to this share of the layer above as parents."
    )
    out_degree: PositiveCount | None = Field(None, description="The most children of a task.")
    jump: PositiveCount = Field(1, description="How many layers an edge may span.")

    @property
    def task_count(self) -> int:
        return self.tasks

    @property
    def label(self) -> str:
        return f"random_{self.tasks}"

    def structure(self, rng: Random) -> Structure:
        return self._edges(self._layers(rng), rng)

    @property
    def _mean_width(self) -> float:
        return self.shape * math.sqrt(self.tasks)

    @model_validator(mode="after")
    def _has_few_enough_edges(self) -> Self:
        if self.tasks * self._most_parents(min(self._mean_width, self.tasks)) > MAX_GENERATED_EDGES:
            fix = "lower 'tasks', 'density' or 'out_degree'"
            raise Invalid(f"the graph could have over {MAX_GENERATED_EDGES:,} edges; {fix}")
        return self

    def _most_parents(self, above: float) -> float:
        if self.density is not None:
            return max(self.density * above, 1)
        # With as many parents on average as a task may have children, most reach that limit.
        return min(2 * self.out_degree - 1, 2 * above) if self.out_degree else _USUAL_MOST_PARENTS

    def _layers(self, rng: Random) -> list[range]:
        layers: list[range] = []
        first, regularity = 0, self.regularity
        while first < self.tasks:
            share = regularity + 2 * (1 - regularity) * rng.random()
            width = max(1, round(self._mean_width * share))
            layers.append(range(first, min(first + width, self.tasks)))
            first += width
        return layers

    def _edges(self, layers: list[range], rng: Random) -> Structure:
        children = Counter[int]()
        open_tasks = [list(layer) for layer in layers]
        """Those of each layer that may have more children."""
        for depth, layer in enumerate(layers):
            for task in layer:
                parents: set[int] = set()
                most = self._most_parents(len(layers[depth - 1]))
                for draw in range(1 + int(rng.random() * most) if depth else 0):
                    # The first parent keeps the task in its layer.
                    jumps = (
                        int(rng.random() * min(self.jump, depth)) if draw and self.jump > 1 else 0
                    )
                    if not (among := open_tasks[depth - 1 - jumps]):
                        continue
                    place = int(rng.random() * len(among))
                    if (parent := among[place]) not in parents:
                        parents.add(parent)
                        children[parent] += 1
                        if children[parent] == self.out_degree:
                            del among[place]
                yield f"t{task}", [f"t{parent}" for parent in sorted(parents)]


class _Algorithm(Family):
    @model_validator(mode="after")
    def _is_small_enough(self) -> Self:
        if self.task_count > MAX_TASKS:
            raise Invalid(f"the graph would have over {MAX_TASKS:,} tasks; make it smaller")
        return self


class GaussianElimination(_Algorithm):
    size: PositiveCount = Field(5, ge=2, description="The matrix's rows.")

    @property
    def task_count(self) -> int:
        return (self.size**2 + self.size - 2) // 2

    @property
    def label(self) -> str:
        return f"gaussian_elimination_{self.size}"

    def structure(self, rng: Random) -> Structure:
        for step in range(1, self.size):
            for column in range(step, self.size + 1):
                earlier = [f"update_{step - 1}_{column}"] if step > 1 else []
                if column == step:
                    yield f"pivot_{step}", earlier
                else:
                    yield f"update_{step}_{column}", [f"pivot_{step}", *earlier]


class Fft(_Algorithm):
    points: PositiveCount = Field(4, ge=2, description="A power of two.")

    @property
    def task_count(self) -> int:
        return self.points * (self.points.bit_length() + 1) - 1

    @property
    def label(self) -> str:
        return f"fft_{self.points}"

    def structure(self, rng: Random) -> Structure:
        for call in range(1, 2 * self.points):
            yield f"call_{call}", [f"call_{call // 2}"] if call > 1 else []
        above = [f"call_{self.points + point}" for point in range(self.points)]
        for stage in range(self.points.bit_length() - 1):
            names = [f"butterfly_{stage + 1}_{point}" for point in range(self.points)]
            for point, name in enumerate(names):
                yield name, [above[point], above[point ^ (1 << stage)]]
            above = names

    @model_validator(mode="after")
    def _halves_evenly(self) -> Self:
        if self.points.bit_count() != 1:
            raise Invalid(f"expected a power of two, such as 4 or 8, not {self.points}", "points")
        return self


class ForkJoin(_Algorithm):
    width: PositiveCount = Field(8, description="The tasks that run side by side in a stage.")
    stages: PositiveCount = Field(1, description="Each one's join is the next one's fork.")

    @property
    def task_count(self) -> int:
        return 1 + self.stages * (self.width + 1)

    @property
    def label(self) -> str:
        return f"fork_join_{self.width}x{self.stages}"

    def structure(self, rng: Random) -> Structure:
        yield (fork := "fork"), []
        for stage in range(1, self.stages + 1):
            branches = [f"branch_{stage}_{number}" for number in range(self.width)]
            yield from ((branch, [fork]) for branch in branches)
            yield (fork := f"join_{stage}"), branches


FAMILIES = ("random_dag", "gaussian_elimination", "fft", "fork_join")
APPLICATION_KEYS = frozenset({"tasks", *FAMILIES})
"""A mapping with one of these is an application."""


class GeneratedApplication(Model):
    version: Version = 1
    name: Name | None = None
    deadline: Positive | None = None
    random_dag: RandomDag | None = None
    gaussian_elimination: GaussianElimination | None = None
    fft: Fft | None = None
    fork_join: ForkJoin | None = None

    @property
    def family(self) -> Family:
        return next(family for key in FAMILIES if (family := getattr(self, key)))

    def build(self, platform: Platform, run_seed: int = 0) -> Application:
        name = self.name or f"{self.family.label}_{self.family.seed}"
        tasks = self.family.draw(platform, run_seed)
        return Application.model_validate({"name": name, "deadline": self.deadline, "tasks": tasks})

    @model_validator(mode="after")
    def _has_one_family(self) -> Self:
        if sum(getattr(self, key) is not None for key in FAMILIES) != 1:
            raise Invalid(f"give exactly one of {some(FAMILIES)}, with its keys or {{}}")
        return self


class RandomSoc(Model):
    pes: PositiveCount = Field(4, le=MAX_PES, description="Each is a type of its own.")
    bandwidth: Positive = 1


class GeneratedPlatform(Model):
    """The PEs differ by the times that a generated application draws for each."""

    version: Version = 1
    name: Name = "random_soc"
    time_unit: TimeUnit = "us"
    random_soc: RandomSoc

    def build(self) -> Platform:
        return Platform.model_validate(
            {
                "name": self.name,
                "time_unit": self.time_unit,
                "pes": {f"p{number}": {} for number in range(self.random_soc.pes)},
                "interconnect": {"bandwidth": self.random_soc.bandwidth},
            }
        )
