"""Applications on PEs, checked against each other."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import starmap
from math import fsum, inf, nan
from typing import Any

import numpy as np

from soc_sim.model.arrivals import first_jobs
from soc_sim.model.chains import WHOLE_JOB, BoundChain, ChainBinder
from soc_sim.model.chip.application import Application
from soc_sim.model.chip.binding import (
    has_spread,
    rebind,
)
from soc_sim.model.chip.bounds import critical_ticks, load_bound, path_bound
from soc_sim.model.chip.domain import CAP_TOLERANCE, Domain
from soc_sim.model.chip.drawing import Drawer, applications_of
from soc_sim.model.chip.job_graphs import JobGraphs, alone
from soc_sim.model.chip.machine import Machine
from soc_sim.model.chip.mesh import Grid
from soc_sim.model.chip.platform import Platform
from soc_sim.model.chip.run_time import Draws, Spread
from soc_sim.model.chip.workload import AppEntry, RelativeDeadline, Workload
from soc_sim.model.fields import Invalid
from soc_sim.model.graph import Graph, Yardsticks
from soc_sim.model.graph_block import GraphBlock
from soc_sim.model.scenario import Scenario
from soc_sim.model.ticks import Timebase

_SAME_FOR_ANY_COUNTS = (
    "workload_digest",
    "yardsticks",
    "noise_cv",
    "deadline_ticks",
    "chains",
    "_ticks_by_type",
)
_SAME_FOR_ANY_SEED = (*_SAME_FOR_ANY_COUNTS, "alone_bounds", "offered_load", "final_load")
_NOT_FOR_THE_CHECKER: Any = {
    "arrivals": {"file"},
    "apps": {"__all__": {"app": True, "arrivals": {"file"}}},
}


@dataclass(eq=False)
class ChipScenario(Scenario):
    kind = "PEs"
    objective_metric = "mean_jet"
    bound_metric = "jet_bound"
    exclusive = True

    platform: Platform
    workload: Workload
    timebase: Timebase
    apps: tuple[Application, ...]
    """One for each entry of the workload, generated ones built and counts unfolded."""
    machine: Machine
    graphs: tuple[Graph, ...]
    build: Callable[[Platform, Workload, int], "ChipScenario"]
    """Makes one for another seed, under `seed: run`."""
    draws: tuple[Draws, ...] = ()
    """Empty unless some run time is drawn from bounds or samples."""
    has_affinity: bool = False
    _path_bounds: dict[bytes, list[float]] = field(default_factory=dict)
    """By the kinds of route between the types. Those made by `with_counts_of` share it."""

    drawn_for: int = 0
    """The seed of its graphs, under `seed: run` or `job`."""
    drawers: Mapping[int, Drawer] = field(default_factory=dict)
    """Of the applications under `seed: job`, for which `apps` and `graphs` have the largest."""

    @property
    def redraws_graphs(self) -> bool:
        return self.workload.redraws_graphs or self.has_job_graphs

    @property
    def has_job_graphs(self) -> bool:
        return bool(self.drawers)

    @property
    def sizes_vary(self) -> bool:
        """Within one application."""
        return any(drawer.sizes_vary for drawer in self.drawers.values())

    def for_seed(self, seed: int) -> "ChipScenario":
        if seed == self.drawn_for or not self.redraws_graphs:
            return self
        return _redrawn(self, seed)

    @cached_property
    def _job_graphs(self) -> JobGraphs:
        parts = self.drawers, self.graphs, self.platform, self.workload, self.machine
        return JobGraphs(*parts, self.drawn_for)

    def draw_graphs(self, jobs: np.ndarray, apps: np.ndarray) -> Sequence[GraphBlock]:
        return self._job_graphs.draw(jobs, apps)

    def job_yardsticks(self, jobs: np.ndarray, apps: np.ndarray) -> Yardsticks | None:
        if not self.drawers:
            return None
        own, usual = self._job_graphs.yardsticks(jobs, apps), self._app_yardsticks[:, apps]
        return Yardsticks._make(np.where(np.isin(apps, list(self.drawers)), own, usual))

    @cached_property
    def _app_yardsticks(self) -> np.ndarray:
        least = self.timebase.unrounded(np.array(self.alone_bounds))
        shares = [self._job_graphs.shares(graph.tick_table).sum() for graph in self._alone]
        return np.array([*self.yardsticks.T, least, shares])

    @cached_property
    def _typical(self) -> dict[int, tuple[np.ndarray, float]]:
        return {app: self._job_graphs.typical(app) for app in self.drawers}

    @cached_property
    def deadline_ticks(self) -> list[float]:
        entries = enumerate(zip(self.workload.apps, super().deadline_ticks, strict=True))
        return [
            inf if app in self.drawers and isinstance(entry.deadline, RelativeDeadline) else ticks
            for app, (entry, ticks) in entries
        ]

    def with_counts_of(self, platform: Platform) -> "ChipScenario":
        """Far quicker than building anew, for a platform that is the same `apart_from_counts`."""
        machine = Machine(platform, self.timebase)
        graphs = rebind(self.graphs, self.machine, machine)
        other = replace(self, platform=platform, machine=machine, graphs=graphs)
        for name in _SAME_FOR_ANY_COUNTS:
            setattr(other, name, getattr(self, name))
        if not self.drawers:
            other.kept = self.kept
        return other

    @cached_property
    def kept(self) -> dict[Hashable, Any]:
        """For an engine to keep what holds for any counts of PEs. `with_counts_of` shares it."""
        return {}

    def one_job_of(self, app: int) -> "ChipScenario":
        """Alone on the chip, and without noise."""
        written, graph = self.apps[app], self.graphs[app]
        tasks = {name: t.model_copy(update={"noise": None}) for name, t in written.tasks.items()}
        quiet = written.model_copy(update={"tasks": tasks})
        workload = Workload.model_validate({"apps": [{"app": quiet}]})
        return replace(
            self, workload=workload, apps=(quiet,), graphs=(graph,), draws=(), _path_bounds={}
        )

    def inputs(self) -> list[object]:
        return [self.platform.apart_from_counts, self.machine.counts.tolist(), self.workload_digest]

    @cached_property
    def resource_names(self) -> list[str]:
        return list(self.machine.names)

    @cached_property
    def resource_types(self) -> list[str]:
        return list(self.machine.types)

    @property
    def app_names(self) -> list[str]:
        return [graph.name for graph in self.graphs]

    @property
    def deadlines(self) -> list[float | None]:
        return [graph.deadline for graph in self.graphs]

    @property
    def links(self) -> Mapping[str, float]:
        return self.machine.links if self.machine.routes.shared else {}

    @property
    def idle_watts(self) -> Sequence[float]:
        return self.machine.idle_watts

    @property
    def has_power(self) -> bool:
        return bool(self.base_watts) or any(kind.has_power for kind in self.platform.pes.values())

    @property
    def base_watts(self) -> float:
        return self.platform.power.base if self.platform.power else 0.0

    @property
    def domains(self) -> Sequence[Domain]:
        return self.machine.domains

    @property
    def initial_temperature(self) -> float:
        return self.platform.thermal.starts_at if self.platform.thermal else nan

    @property
    def is_dynamic(self) -> bool:
        return self.machine.is_dynamic

    def sample_ticks(self, domain: Domain) -> float:
        return max(self.timebase.ticks(domain.ondemand.period_in(self.platform.time_unit)), 1)

    @property
    def area(self) -> float:
        return self.platform.area

    @property
    def power_cap(self) -> float:
        return self.machine.cap

    @property
    def may_hold_starts(self) -> bool:
        """Whether lower levels alone may fail to keep the cap."""
        if self.power_cap == inf:
            return False
        most = self.base_watts + sum(domain.most_watts(domain.floor) for domain in self.domains)
        heats = self.platform.thermal and any(domain.leaks for domain in self.domains)
        return bool(heats) or most > self.power_cap * (1 + CAP_TOLERANCE)

    @property
    def as_planned(self) -> bool:
        return not (self.has_noise_or_contention or self.machine.speeds_vary or self.has_setup)

    @property
    def has_noise_or_contention(self) -> bool:
        """Whether a forecast can go wrong while every frequency stays as it is."""
        return bool(self.noise_cv or self.links or self.machine.cap < inf or self.has_traffic)

    @property
    def has_costs(self) -> bool:
        """Set-up or traffic. Either every graph has their tables, or none."""
        return bool(self.graphs[0].costs)

    @cached_property
    def has_setup(self) -> bool:
        return any(graph.costs and graph.costs.setups.any() for graph in self.graphs)

    @cached_property
    def has_traffic(self) -> bool:
        return any(graph.costs and graph.costs.traffic.any() for graph in self.graphs)

    @property
    def grid(self) -> Grid | None:
        return self.machine.grid if self.machine.routes.shared else None

    @cached_property
    def _task_cvs(self) -> list[np.ndarray]:
        """Bounds and samples take the place of noise."""
        usual, found = self.workload.noise_cv, []
        kernels = (time for kind in self.platform.pes.values() for time in kind.kernels.values())
        in_kernels = any(isinstance(time, Spread) for time in kernels)
        for app in self.apps:
            cvs = [task.noise.cv if task.noise else usual for task in app.tasks.values()]
            may_have = any(cvs) and (in_kernels or app.has_spreads)
            for index, task in enumerate(app.tasks.values()) if may_have else ():
                if has_spread(app, task, self.platform):
                    cvs[index] = 0.0
            found.append(np.array(cvs))
        return found

    @cached_property
    def noise_cv(self) -> float:
        spreads = (draws.largest_cv for draws in self.draws)
        return max(*(float(cvs.max()) for cvs in self._task_cvs), *spreads, 0.0)

    @property
    def factor_columns(self) -> Sequence[int]:
        if not self.draws:
            return super().factor_columns
        return np.arange(len(self.machine.counts)).repeat(self.machine.counts).tolist()

    def time_factors(
        self, seed: int, app: int, tasks: int, sources: Sequence[int], numbers: Sequence[int]
    ) -> np.ndarray:
        noise = super().time_factors(seed, app, len(self._task_cvs[app]), sources, numbers)
        if not self.draws:
            return noise
        return np.asarray(
            noise * self.draws[app].factors(seed, np.array(sources), np.array(numbers))
        )

    def job_factors(self, seed: int, app: int, tasks: int, source: int, number: int) -> list[float]:
        if not self.draws:
            return super().job_factors(seed, app, tasks, source, number)
        return self.time_factors(seed, app, tasks, [source], [number]).ravel().tolist()

    @cached_property
    def preempts(self) -> bool:
        return any(self.machine.preemptive)

    @cached_property
    def chains(self) -> Sequence[BoundChain]:
        tasks_of = {graph.name: graph.task_names for graph in self.graphs}
        if not self.workload.chains:
            return ()
        binder = ChainBinder(self.workload, tasks_of, self.apps_with_deadlines, self.timebase)
        chains = list(starmap(binder.bind, self.workload.chains.items()))
        for chain in chains:
            for index, step in enumerate(chain.steps):
                drawer = self.drawers.get(step.app)
                if drawer and step.task != WHOLE_JOB and drawer.sizes_vary:
                    problem = "not every job has this task, since their sizes differ"
                    raise Invalid(
                        f"{problem}; name the application alone",
                        "chains",
                        chain.name,
                        "path",
                        index,
                    )
        return chains

    def task_cvs(self, app: int, tasks: int) -> np.ndarray:
        return self._task_cvs[app]

    @property
    def tasks_per_job(self) -> float:
        sizes = {app: float(len(graph.task_names)) for app, graph in enumerate(self.graphs)}
        sizes |= {app: drawer.mean_size for app, drawer in self.drawers.items()}
        return sum(sizes.values()) / len(sizes)

    @property
    def largest_job(self) -> int:
        return max(len(graph.task_names) for graph in self.graphs)

    def graph(self, seed: int, job: int, app: int) -> Graph:
        if app not in self.drawers:
            return self.graphs[app]
        return self.for_seed(seed).draw_graphs(np.array([job]), np.array([app]))[0].graph(0)

    @cached_property
    def yardsticks(self) -> np.ndarray:
        ticks = [(critical_ticks(graph), graph.tick_table.sum(0).min()) for graph in self._alone]
        return np.nan_to_num(ticks, posinf=nan)

    @cached_property
    def alone_bounds(self) -> list[float]:
        """For one job of each application on an empty platform. Of drawn graphs, their mean."""
        firsts, _ = self._groups
        joins = self.machine.routes.kinds_between(firsts).tobytes()
        if joins not in self._path_bounds:
            # A pre-empted task can move to another group, and its inputs follow for free.
            can_move = sum(self.machine.preemptive[first] for first in firsts) > 1
            self._path_bounds[joins] = [
                critical_ticks(graph) if can_move else path_bound(graph, firsts)
                for graph in self._alone
            ]
        paths = zip(self._ticks_by_type, self._path_bounds[joins], strict=True)
        means = {app: self.timebase.time(least) for app, (_, least) in self._typical.items()}
        return [
            means[app] if app in means else self._load_bound(ticks, at_least=path)
            for app, (ticks, path) in enumerate(paths)
        ]

    @cached_property
    def _groups(self) -> tuple[np.ndarray, np.ndarray]:
        """The first PE and the size of each type, or of each part that affinities split it into."""
        machine = self.machine
        if not self.has_affinity:
            return machine.firsts, machine.counts
        able = np.concatenate([np.isfinite(graph.tick_table) for graph in self.graphs])
        firsts = np.union1d(machine.firsts, 1 + np.flatnonzero(np.diff(able).any(0)))
        return firsts, np.diff(firsts, append=len(machine.names))

    @cached_property
    def _alone(self) -> list[Graph]:
        return list(map(alone, self.graphs))

    @cached_property
    def _ticks_by_type(self) -> list[np.ndarray]:
        tables = {app: graph.tick_table for app, graph in enumerate(self._alone)}
        tables |= {app: ticks for app, (ticks, _) in self._typical.items()}
        return [ticks.take(self._groups[0], axis=1) for ticks in tables.values()]

    def _load_bound(self, ticks: np.ndarray, at_least: float = 0.0) -> float:
        return self.timebase.time(load_bound(ticks, self._groups[1], at_least))

    def _memory_bound(self, jobs_by_app: Sequence[tuple[int, float]]) -> float:
        """The least time for which so many jobs keep the memory busy."""
        ticks = 0.0
        for app, jobs in jobs_by_app:
            if costs := (graph := self.graphs[app]).costs:
                ticks += jobs * np.where(graph.tick_table < inf, costs.traffic, inf).min(1).sum()
        return self.timebase.time(float(ticks))

    @cached_property
    def offered_load(self) -> float:
        return self.load_at(self.workload.mean_rates)

    @cached_property
    def final_load(self) -> float:
        rates = self.workload.final_rates
        return self.offered_load if rates == self.workload.mean_rates else self.load_at(rates)

    def load_at(self, rates: Sequence[float]) -> float:
        if not (apps := [(app, rate) for app, rate in enumerate(rates) if rate]):
            return nan
        work = np.concatenate([self._ticks_by_type[app] * rate for app, rate in apps])
        load = max(self._load_bound(work), self._memory_bound(apps))
        for app, rate in apps:
            if capacity := (source := self.workload.sources[app]).capacity:
                load = max(load, rate * self.alone_bounds[app] / capacity / source.copies)
        if not self.workload.capacity:
            return load
        in_system = fsum(rate * self.alone_bounds[app] for app, rate in apps)
        return max(load, in_system / self.workload.capacity)

    def lower_bounds(
        self, seed: int, completed: Sequence[int], measured: Sequence[int], dropped: int
    ) -> dict[str, float]:
        if self.drawers:
            # The jobs' own yardsticks give the rest.
            return {"makespan_bound": self._memory_bound(list(enumerate(completed)))}
        ran = [app for app, jobs in enumerate(completed) if jobs]
        makespan = max(self.alone_bounds[app] for app in ran)
        if sum(completed) > 1:
            work = np.concatenate([self._ticks_by_type[app] * completed[app] for app in ran])
            makespan = max(makespan, self._load_bound(work))
        makespan = max(makespan, self._memory_bound(list(enumerate(completed))))
        jets = fsum(jobs * alone for jobs, alone in zip(measured, self.alone_bounds, strict=True))
        return {"jet_bound": jets / sum(measured), "makespan_bound": makespan}

    def task_columns(
        self, seed: int, jobs: np.ndarray, apps: np.ndarray, tasks: np.ndarray
    ) -> dict[str, np.ndarray]:
        first_task = np.cumsum([0, *(len(graph.task_names) for graph in self.graphs)])
        names = np.array([name for graph in self.graphs for name in graph.task_names], object)
        tasks = tasks.copy() if self.drawers else tasks
        for app, drawer in self.drawers.items():
            own = apps == app
            tasks[own] = drawer.namesakes(seed, jobs[own], tasks[own])
        return {"task": names.take(tasks + first_task.take(apps))}

    def checker_inputs(self, seed: int, jobs: int) -> dict[str, Any]:
        apps = list(map(_for_the_checker, self.apps, self.workload.apps))
        app_of_job = first_jobs(self, seed, jobs).app if self.drawers else np.zeros(0)
        for app, drawer in self.drawers.items():
            if len(own := np.flatnonzero(app_of_job == app)):
                drawn = applications_of(drawer.draw(seed, own), drawer.largest, self.platform)
                dumps = (_for_the_checker(each, self.workload.apps[app]) for each in drawn)
                apps += [dump | {"job": job} for job, dump in zip(own.tolist(), dumps, strict=True)]
        return {
            "platform": self.platform.model_dump(mode="json"),
            "workload": self.workload.model_dump(mode="json", exclude=_NOT_FOR_THE_CHECKER),
            "apps": apps,
            "tick": self.timebase.tick,
        }


def _for_the_checker(app: Application, entry: AppEntry) -> dict[str, Any]:
    """Unfolded, with the `counts` that it had. Copies share a time, which may be many samples."""
    plain = app.model_dump(mode="json", exclude={"tasks": {"__all__": {"time"}}})
    sharers = {id(task.time): task for task in app.tasks.values()}
    times = {key: task.model_dump(mode="json", include={"time"}) for key, task in sharers.items()}
    for name, task in app.tasks.items():
        plain["tasks"][name] |= times[id(task.time)]
    folded = entry.app.tasks if isinstance(entry.app, Application) else {}
    return plain | {"counts": {name: task.count for name, task in folded.items() if task.count}}


@lru_cache(maxsize=1)
def _redrawn(scenario: ChipScenario, seed: int) -> ChipScenario:
    """The schedulers of one seed share it, if they run one after the other."""
    if scenario.workload.redraws_graphs:
        return scenario.build(scenario.platform, scenario.workload, seed)
    other = replace(scenario, drawn_for=seed)
    for name in _SAME_FOR_ANY_SEED:
        setattr(other, name, getattr(scenario, name))
    return other
