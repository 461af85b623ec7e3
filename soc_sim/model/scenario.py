"""The seam between chips and clouds: what the rest of soc_sim may ask of either."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from hashlib import sha256
from math import inf, nan
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from soc_sim.model.chains import BoundChain
from soc_sim.model.fields import Shared, convert_time
from soc_sim.model.graph import Graph, Yardsticks
from soc_sim.model.graph_block import GraphBlock
from soc_sim.model.streams import noise_factors
from soc_sim.model.ticks import Timebase
from soc_sim.model.workload import Flow


class AnyPlatform(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def time_unit(self) -> str: ...

    def outline(self) -> str:
        """Its name and size, in a line."""

    def pe_types(self) -> dict[str, str]: ...

    def model_dump_json(self, *, exclude: Any = None) -> str: ...


class Scenario(Shared, ABC):
    """A workload on a platform, checked against each other: all that an engine needs."""

    kind: ClassVar[str]
    """What its resources are called."""
    objective_metric: ClassVar[str]
    """The metric that schedulers aim at, and `bound_metric` its lower bound."""
    bound_metric: ClassVar[str]
    exclusive: ClassVar[bool]
    """Whether a resource runs one task at a time."""

    platform: AnyPlatform
    workload: Flow
    timebase: Timebase

    @property
    def redraws_graphs(self) -> bool:
        """Whether each seed has graphs of its own."""
        return False

    @property
    def has_job_graphs(self) -> bool:
        """Whether the jobs of some application have, too."""
        return False

    def draw_graphs(self, jobs: np.ndarray, apps: np.ndarray) -> Sequence[GraphBlock]:
        """For those among the jobs that have their own."""
        return ()

    def job_yardsticks(self, jobs: np.ndarray, apps: np.ndarray) -> Yardsticks | None:
        """Under `has_job_graphs`, they take the place of `yardsticks`."""
        return None

    @property
    def depends_on_seed(self) -> bool:
        """Whether anything in the workload is drawn at random."""
        return bool(self.noise_cv or self.redraws_graphs or self.workload.arrives_at_random)

    def for_seed(self, seed: int) -> Self:
        """Call it before a run: under `seed: run` or `job`, each seed has its own graphs."""
        return self

    @cached_property
    def resource_names(self) -> list[str]:
        return list(self.platform.pe_types())

    @cached_property
    def resource_types(self) -> list[str]:
        return list(self.platform.pe_types().values())

    @property
    def link_names(self) -> list[str]:
        return list(self.links)

    @property
    def links(self) -> Mapping[str, float]:
        """The bandwidth of each link whose use is measured."""
        return {}

    @property
    def idle_watts(self) -> Sequence[float]:
        return [0.0] * len(self.resource_names)

    @property
    def base_watts(self) -> float:
        """What is drawn apart from the resources."""
        return 0.0

    @property
    def idle_power(self) -> float:
        return self.base_watts + sum(self.idle_watts)

    @property
    def domains(self) -> Sequence[Any]:
        """A chip's clock domains."""
        return ()

    @property
    def is_governed_by_scheduler(self) -> bool:
        """Whether a scheduler has any frequency to choose."""
        return any(d.is_governed and d.governor == "scheduler" for d in self.domains)

    @property
    def initial_temperature(self) -> float:
        return nan

    @property
    def is_dynamic(self) -> bool:
        """Whether a governor, heat or a cap acts during a run."""
        return False

    @property
    def power_cap(self) -> float:
        return inf

    @property
    def area(self) -> float:
        return nan

    @cached_property
    def deadline_ticks(self) -> list[float]:
        """For each application; not a number where it has none, and infinite where each job's
        graph has its own."""
        return [self.timebase.ticks(time) if time else nan for time in self.deadlines]

    @property
    def apps_with_deadlines(self) -> set[str]:
        apps = list(zip(self.app_names, self.deadlines, self.workload.sources, strict=True))
        return {
            name
            for name, deadline, source in apps
            if deadline
            or any(
                job.deadline and job.app in (name, None)
                for job in self.workload.arrivals_of(source).rows
            )
        }

    @property
    def apps_with_jobs(self) -> list[str]:
        """Those that the workload means to run, however rarely."""
        shared = self.workload.arrivals.rows
        traced = {job.app for job in shared}
        return [
            name
            for name, source in zip(self.app_names, self.workload.sources, strict=True)
            if source.copies and source.weight
            if source.arrivals or not shared or traced & {name, None}
        ]

    @property
    def noise_cv(self) -> float:
        """The largest of any task, be it from noise, bounds or samples."""
        return self.workload.noise_cv

    def task_cvs(self, app: int, tasks: int) -> np.ndarray:
        """The noise of each task of a job that has that many."""
        return np.full(tasks, self.noise_cv)

    @property
    def factor_columns(self) -> Sequence[int]:
        """For each resource, its column in `time_factors`."""
        return [0] * len(self.resource_names)

    def time_factors(
        self, seed: int, app: int, tasks: int, sources: Sequence[int], numbers: Sequence[int]
    ) -> np.ndarray:
        """[job, task, column]: the true run times over the expected ones, for jobs of one app."""
        cvs, jobs = self.task_cvs(app, tasks), zip(sources, numbers, strict=True)
        if not cvs.any():
            return np.ones((len(numbers), tasks, 1))
        return np.array([noise_factors(seed, *job, cvs) for job in jobs])[..., None]

    def job_factors(self, seed: int, app: int, tasks: int, source: int, number: int) -> list[float]:
        """The same for one job, row after row."""
        return noise_factors(seed, source, number, self.task_cvs(app, tasks)).tolist()

    @property
    def preempts(self) -> bool:
        """Whether some resource can stop a running task."""
        return False

    @property
    def has_setup(self) -> bool:
        return False

    @property
    def has_traffic(self) -> bool:
        """Whether tasks share a memory of limited bandwidth."""
        return False

    @property
    def grid(self) -> Any:
        """A mesh whose links transfers compete for. They come last in `links`."""
        return None

    @property
    def chains(self) -> Sequence[BoundChain]:
        return ()

    @property
    def yardsticks(self) -> np.ndarray:
        """For each application, in ticks: its critical path and its time on the best single PE."""
        return np.full((len(self.app_names), 2), nan)

    @property
    def seconds_per_unit(self) -> float:
        return convert_time(1.0, self.platform.time_unit, "s")

    @property
    def seconds_per_tick(self) -> float:
        return self.timebase.tick * self.seconds_per_unit

    @property
    def duration_ticks(self) -> float:
        """0 for a workload without a `duration`."""
        return self.timebase.ticks(self.workload.duration or 0)

    @property
    def expected_tasks(self) -> float:
        return self.tasks_per_job * self.workload.expected_jobs

    def cost(self, jet: Any, energy: Any) -> Any:
        """Of a job, where the scenario has a cost. It is linear, so it takes means and arrays."""
        return nan

    def inputs(self) -> list[object]:
        """Plain data that tells it from any scenario that could give other results."""
        return [self.platform.model_dump_json(exclude={"description"}), self.workload_digest]

    @cached_property
    def workload_digest(self) -> str:
        descriptions = {"apps": {"__all__": {"app": {"description"}}}}
        return sha256(self.workload.model_dump_json(exclude=descriptions).encode()).hexdigest()

    @property
    @abstractmethod
    def app_names(self) -> Sequence[str]: ...

    @property
    @abstractmethod
    def deadlines(self) -> Sequence[float | None]: ...

    @property
    @abstractmethod
    def has_power(self) -> bool:
        """Whether energy is measured."""

    @property
    @abstractmethod
    def as_planned(self) -> bool:
        """Whether a plan's times come true, with no noise or contention to move them."""

    @property
    @abstractmethod
    def tasks_per_job(self) -> float: ...

    @property
    @abstractmethod
    def largest_job(self) -> int: ...

    @property
    @abstractmethod
    def offered_load(self) -> float:
        """The least share of the system that a stream needs under any scheduler. Above 1, none
        can keep up. Not a number unless jobs come at a known rate."""

    @property
    def final_load(self) -> float:
        """The same once the sources that start late have joined in."""
        return self.offered_load

    @abstractmethod
    def graph(self, seed: int, job: int, app: int) -> Graph: ...

    @abstractmethod
    def lower_bounds(
        self, seed: int, completed: Sequence[int], measured: Sequence[int], dropped: int
    ) -> dict[str, float]:
        """Figures that no scheduler can beat without noise, from the jobs of each application."""

    @abstractmethod
    def task_columns(
        self, seed: int, jobs: np.ndarray, apps: np.ndarray, tasks: np.ndarray
    ) -> dict[str, np.ndarray]:
        """What a trace says of these tasks, which come job by job: their names, at least."""

    @abstractmethod
    def checker_inputs(self, seed: int, jobs: int) -> dict[str, Any]:
        """The scenario as plain data, since the checker shares no code with the model."""
