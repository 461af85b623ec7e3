"""Applications and platforms that a file names by their family and size, and that are drawn."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from random import Random
from statistics import fmean
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Discriminator, Field, Tag, ValidationError, model_validator

from soc_sim.errors import some
from soc_sim.model.chip.application import MAX_GENERATED_EDGES, Application
from soc_sim.model.chip.costs import Memory
from soc_sim.model.chip.pe_type import PEType
from soc_sim.model.chip.platform import MAX_PES, Interconnect, Platform
from soc_sim.model.chip.power import ChipPower, Thermal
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
    Annotated[Count, Tag("<number>")] | Annotated[Literal["run", "job"], AnyCase, Tag("<word>")],
    Discriminator(lambda seed: "<word>" if str(seed).strip().isalpha() else "<number>"),
]
Heterogeneity = Annotated[NonNegative, Field(lt=2)]
SEED_DESCRIPTION = "With `run`, each of the run's seeds draws anew, and with `job` each job does."


def seed_to_draw_with(written: int | str, run_seed: int) -> int:
    """Under `job`, it is that of the graph that stands in for the jobs' own."""
    if isinstance(written, int):
        return written
    return run_seed if written == "run" else 0


def bandwidth_of(platform: Platform) -> float:
    net = platform.interconnect
    links = [link.bandwidth for link in net.links if link.bandwidth]
    return net.bandwidth or fmean(links or [1])


class CostKeys(Model):
    """What the keys of every family have in common."""

    seed: GraphSeed = Field(0, description=SEED_DESCRIPTION)
    ccr: NonNegative = Field(1.0, description="Mean transfer time over mean run time at speed 1.")
    heterogeneity: Heterogeneity = Field(
        0.5, description="The range of a task's times over PE types, as a share of its mean."
    )
    mean_time: Positive = 13.0
    bandwidth: Positive | None = Field(
        None, description="The bandwidth at which 'ccr' holds. Default: the platform's."
    )

    def bandwidth_on(self, platform: Platform) -> float:
        return self.bandwidth or bandwidth_of(platform)

    @abstractmethod
    def sized(self, quantiles: Iterable[float]) -> list["Family"]:
        """The graph's size at each of those, from 0 for the smallest to 1 for the largest."""

    @property
    @abstractmethod
    def app_name(self) -> str: ...

    def draw(self, platform: Platform, run_seed: int) -> dict[str, Any]:
        """The tasks, as an application's file holds them. Under `seed: job`, the most there are."""
        seed = seed_to_draw_with(self.seed, run_seed)
        (family,) = self.sized([1 if self.seed == "job" else Random(f"size {seed}").random()])
        # Only random() is used: Python keeps its sequence the same in every release.
        shape, timing = Random(2 * seed), Random(2 * seed + 1)
        general = {name: kind for name, kind in platform.pes.items() if not kind.accelerator}
        mean_volume = self.ccr * self.mean_time * self.bandwidth_on(platform)
        names, parents, tasks = family.task_names, family.parents(shape), {}
        for task in names:
            mean = self.mean_time * (0.5 + shape.random())
            spread = {name: self.heterogeneity * (timing.random() - 0.5) for name in general}
            tasks[task] = {
                "time": {
                    name: _tidy(mean * (1 + spread[name]) / kind.speed)
                    for name, kind in general.items()
                },
                "after": {
                    names[each]: _tidy(mean_volume * (0.5 + shape.random()))
                    for each in next(parents)
                },
            }
        return tasks


class Family(CostKeys):
    """Graphs of one family and one size."""

    is_random: ClassVar[bool] = False
    """Whether the edges are drawn too."""

    @property
    @abstractmethod
    def task_count(self) -> int: ...

    @property
    @abstractmethod
    def label(self) -> str: ...

    @property
    @abstractmethod
    def task_names(self) -> list[str]:
        """A larger graph of the family has them all too."""

    @abstractmethod
    def parents(self, rng: Random) -> Iterator[list[int]]:
        """Of each task, which comes after them."""

    @property
    def app_name(self) -> str:
        return f"{self.label}_{self.seed}"

    def sized(self, quantiles: Iterable[float]) -> list["Family"]:
        return [self for _ in quantiles]


def _tidy(value: float) -> float:
    return float(f"{value:.3g}")


_USUAL_MOST_PARENTS = 3


class LayerKeys(Model):
    shape: Positive = Field(1.0, description="Above 1 is wide, below 1 is deep.")
    regularity: NonNegative = Field(0.5, le=1, description="At 1, all layers are equally wide.")
    density: NonNegative | None = Field(
        None, le=1, description="A task has up to this share of the layer above as parents."
    )
    out_degree: PositiveCount | None = Field(None, description="The most children of a task.")
    jump: PositiveCount = Field(1, description="How many layers an edge may span.")


class RandomDag(Family, LayerKeys):
    is_random = True

    tasks: PositiveCount = Field(10, le=MAX_TASKS)

    @property
    def task_count(self) -> int:
        return self.tasks

    @property
    def label(self) -> str:
        return f"random_{self.tasks}"

    @property
    def task_names(self) -> list[str]:
        return [f"t{task}" for task in range(self.tasks)]

    def parents(self, rng: Random) -> Iterator[list[int]]:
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

    def _edges(self, layers: list[range], rng: Random) -> Iterator[list[int]]:
        children, random, jump, out_degree = (
            [0] * self.tasks,
            rng.random,
            self.jump,
            self.out_degree,
        )
        open_tasks = [list(layer) for layer in layers]
        """Those of each layer that may have more children."""
        for depth, layer in enumerate(layers):
            most = self._most_parents(len(layers[depth - 1]))
            for _ in layer:
                parents: set[int] = set()
                for draw in range(1 + int(random() * most) if depth else 0):
                    # The first parent keeps the task in its layer.
                    jumps = int(random() * min(jump, depth)) if draw and jump > 1 else 0
                    if not (among := open_tasks[depth - 1 - jumps]):
                        continue
                    place = int(random() * len(among))
                    if (parent := among[place]) not in parents:
                        parents.add(parent)
                        children[parent] += 1
                        if children[parent] == out_degree:
                            del among[place]
                yield sorted(parents)


class _Algorithm(Family):
    @abstractmethod
    def structure(self) -> Structure: ...

    @property
    def task_names(self) -> list[str]:
        return [task for task, _ in self.structure()]

    def parents(self, rng: Random) -> Iterator[list[int]]:
        number = {task: index for index, task in enumerate(self.task_names)}
        return ([number[parent] for parent in parents] for _, parents in self.structure())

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

    def structure(self) -> Structure:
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

    def structure(self) -> Structure:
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

    def structure(self) -> Structure:
        yield (fork := "fork"), []
        for stage in range(1, self.stages + 1):
            branches = [f"branch_{stage}_{number}" for number in range(self.width)]
            yield from ((branch, [fork]) for branch in branches)
            yield (fork := f"join_{stage}"), branches


class TaskRange(Model):
    least: PositiveCount = Field(alias="from", le=MAX_TASKS)
    most: PositiveCount = Field(alias="to", le=MAX_TASKS)

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.least > self.most:
            raise Invalid("'from' is above 'to'; swap them")
        return self


class AnyFamily(CostKeys, LayerKeys):
    """One set of keys for every family, so that a sweep can change the family alone."""

    family: Annotated[
        Literal["random_dag", "gaussian_elimination", "fft", "fork_join"], AnyCase
    ] = "random_dag"
    tasks: Annotated[
        Annotated[PositiveCount, Field(le=MAX_TASKS), Tag("<number>")]
        | Annotated[TaskRange, Tag("<range>")],
        Discriminator(
            lambda tasks: "<range>" if isinstance(tasks, Mapping | TaskRange) else "<number>"
        ),
    ] = Field(10, description="The graph has the family's size that is nearest to this.")
    stages: PositiveCount = Field(1, le=MAX_TASKS, description="Of a fork_join.")

    @property
    def app_name(self) -> str:
        return self.family

    def sized(self, quantiles: Iterable[float]) -> list[Family]:
        tasks, shape = self.tasks, tuple(getattr(self, key) for key in LayerKeys.model_fields)
        least, most = (tasks, tasks) if isinstance(tasks, int) else (tasks.least, tasks.most)
        wanted = (min(least + int(each * (most - least + 1)), most) for each in quantiles)
        return [_nearest(self.family, count, self.stages, shape) for count in wanted]

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        try:
            self.sized([1])
        except ValidationError as error:
            raise Invalid(error.errors()[0]["msg"].removeprefix("Value error, "), "tasks") from None
        return self


@lru_cache(maxsize=4096)
def _nearest(family: str, tasks: int, stages: int, layers: tuple[Any, ...]) -> Family:
    """Of two sizes that are equally near, the smaller."""
    if family == "random_dag":
        return RandomDag(tasks=tasks, **dict(zip(LayerKeys.model_fields, layers, strict=True)))
    rows, width = math.isqrt(2 * tasks), (tasks - 1) // stages - 1
    sizes: dict[str, list[Family]] = {
        "gaussian_elimination": [
            GaussianElimination.model_construct(size=max(rows + n, 2)) for n in (-1, 0, 1)
        ],
        "fft": [Fft.model_construct(points=2**n) for n in range(1, tasks.bit_length() + 1)],
        "fork_join": [
            ForkJoin.model_construct(width=max(width + n, 1), stages=stages) for n in (0, 1)
        ],
    }
    best = min(sizes[family], key=lambda each: abs(each.task_count - tasks))
    return best.model_validate(best.model_dump())


FAMILIES = ("generated", "random_dag", "gaussian_elimination", "fft", "fork_join")
APPLICATION_KEYS = frozenset({"tasks", *FAMILIES})
"""A mapping with one of these is an application."""


class GeneratedApplication(Model):
    version: Version = 1
    name: Name | None = None
    deadline: Positive | None = None
    generated: AnyFamily | None = None
    random_dag: RandomDag | None = None
    gaussian_elimination: GaussianElimination | None = None
    fft: Fft | None = None
    fork_join: ForkJoin | None = None

    @property
    def family(self) -> CostKeys:
        return next(family for key in FAMILIES if (family := getattr(self, key)))

    def with_keys(self, keys: Mapping[str, Any]) -> Self:
        key = next(key for key in FAMILIES if getattr(self, key))
        return self.model_copy(update={key: self.family.model_copy(update=keys)})

    def build(self, platform: Platform, run_seed: int = 0) -> Application:
        name = self.name or self.family.app_name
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
    description: str = ""
    time_unit: TimeUnit = "us"
    random_soc: RandomSoc
    pes: dict[Name, PEType | None] = Field({}, description="More types, or keys for p0 and on.")
    interconnect: Interconnect = Field(default_factory=lambda: Interconnect.model_validate({}))
    memory: Memory | None = None
    power: ChipPower | None = None
    thermal: Thermal | None = None

    def build(self) -> Platform:
        keys, net = dict(self), self.interconnect
        soc: RandomSoc = keys.pop("random_soc")
        if "bandwidth" not in net.model_fields_set:
            keys["interconnect"] = net.model_copy(update={"bandwidth": soc.bandwidth})
        elif "bandwidth" in soc.model_fields_set:
            raise Invalid("the interconnect has one too; remove one", "random_soc", "bandwidth")
        keys["pes"] = dict.fromkeys(f"p{number}" for number in range(soc.pes)) | self.pes
        return Platform.model_validate(keys)
