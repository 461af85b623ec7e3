"""What a timeline shows: a run's trace, and a window of its time.

Stored traces are read in chunks, so that a long one costs little memory.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Generic, Self, TypeVar

import numpy as np
import pandas as pd

from soc_sim.errors import InputError, some
from soc_sim.model.chip.mesh import Grid
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.scenario import Scenario
from soc_sim.plots.resource_kind import CLUSTERS, PES, ResourceKind
from soc_sim.plots.timeline.pieces import as_bars
from soc_sim.results.csv_tables import read_chunks
from soc_sim.study.stored.folder import ResultsFolder, RunTables, trace_file

Rows = TypeVar("Rows")
Window = tuple[float, float]

MHZ, WATTS, CELSIUS, PERCENT = "MHz", "W", "°C", "%"
MESH = "mesh"
"""The `link` of a transfer that crosses one."""
_TRANSFERS_PER_TASK = 2
PIECES_PER_TASK = 2


@dataclass(frozen=True)
class ChipTrace(Generic[Rows]):
    """One run's domains.csv and power.csv, with the limits that the platform sets."""

    domains: Rows
    power: Rows
    levels: Mapping[str, Sequence[float]]
    """The MHz of each clock domain that has a choice."""
    cap: float
    trips: Sequence[float]
    initial_temperature: float
    """NaN without a thermal model."""

    @classmethod
    def of(cls, scenario: ChipScenario, table: Callable[[str], Rows]) -> Self:
        domains = scenario.domains
        return cls(
            table("domains"),
            table("power"),
            {domain.name: domain.levels for domain in domains if len(domain.levels) > 1},
            scenario.machine.cap,
            sorted({trip for domain in domains for trip, _ in domain.trips}),
            scenario.initial_temperature,
        )


@dataclass(frozen=True)
class Trace(Generic[Rows]):
    """One run's tasks.csv, jobs.csv and the tables beside them, either whole or in chunks."""

    title: str
    time_unit: str
    resources: Mapping[str, str]
    """The type of each PE or cluster, by its name, in platform order."""
    tasks: Rows
    jobs: Rows
    kind: ResourceKind = PES
    links: Sequence[str] = ()
    """Apart from the mesh's."""
    transfers: Rows | None = None
    chip: ChipTrace[Rows] | None = None
    """Of a chip with a governor, heat, leakage or a cap."""
    pieces: Rows | None = None
    """Of a chip with pre-emptive PEs."""
    chains: Rows | None = None
    """Of a workload with chains."""
    memory: Rows | None = None
    """Of tasks with traffic in a limited memory."""
    grid: Grid | None = None
    """Of a mesh with a bandwidth."""

    @classmethod
    def of(cls, title: str, scenario: Scenario, table: Callable[[str], Rows]) -> Self:
        links, chip = _shared_links(scenario), None
        if isinstance(scenario, ChipScenario) and scenario.is_dynamic:
            chip = ChipTrace.of(scenario, table)
        hops = set(scenario.grid.link_names if scenario.grid else ())
        return cls(
            title,
            scenario.platform.time_unit,
            scenario.platform.pe_types(),
            table("tasks"),
            table("jobs"),
            CLUSTERS if scenario.kind == "clusters" else PES,
            [name for name in links if name not in hops],
            table("transfers") if links else None,
            chip,
            table("pieces") if scenario.preempts else None,
            table("chains") if scenario.chains else None,
            table("memory") if scenario.has_traffic else None,
            scenario.grid if hops.intersection(links) else None,
        )


class Schedule(Trace[pd.DataFrame]):
    """A trace that is held in memory."""

    @cached_property
    def bars(self) -> pd.DataFrame:
        """What held each resource, and when. A row of `tasks` may span gaps and several PEs."""
        pieces = None if self.pieces is None else [self.pieces]
        return pd.concat(as_bars([self.tasks], pieces), ignore_index=True)

    @property
    def lanes(self) -> list[str]:
        """The resources, with those of one type together."""
        types = list(self.resources.values())
        return sorted(self.resources, key=lambda name: types.index(self.resources[name]))

    @property
    def complete_until(self) -> float:
        """For a trace that is cut short: no job that it lacks has begun by then."""
        admitted = self.jobs["admitted"].dropna()
        # Under priorities or a source's own capacity, a job may get in ahead of earlier ones.
        times = admitted if admitted.is_monotonic_increasing else self.jobs["arrival"]
        return float(max(times, default=0))


def _shared_links(scenario: Scenario) -> list[str]:
    """The links that transfers compete for. A bus without a bandwidth is never busy."""
    return [name for name, bandwidth in scenario.links.items() if bandwidth < math.inf]


def shared_unit(schedules: Sequence[Schedule]) -> str:
    units = list(dict.fromkeys(schedule.time_unit for schedule in schedules))
    if len(units) > 1:
        raise InputError(f"the runs have different time units ({some(units)}); draw them apart")
    return units[0]


def is_traced(results: ResultsFolder, run: str) -> bool:
    return trace_file(results, run, "tasks").exists()


def schedule_of(run: RunTables) -> Schedule:
    return Schedule.of(run.title, run.scenario, run.required)


def opening_of(results: ResultsFolder, run: str, most_tasks: int) -> tuple[Schedule, bool]:
    """A run's first tasks, in the order of their jobs, and whether that is the whole run."""
    stored = results.run_tables(run)
    limits = {"tasks": most_tasks, "jobs": most_tasks}
    if _shared_links(stored.scenario):
        limits["transfers"] = _TRANSFERS_PER_TASK * most_tasks
    if stored.scenario.preempts:
        limits["pieces"] = PIECES_PER_TASK * most_tasks
    tables = {name: head(trace_file(results, run, name), most + 1) for name, most in limits.items()}
    cut = [name for name, most in limits.items() if len(tables[name]) > most]
    if cut:
        tables = {name: tables[name].head(most) for name, most in limits.items()}
        last = min(tables[name]["job"].max() for name in cut)
        tables = {name: table[table["job"] <= last] for name, table in tables.items()}
    spans = ["domains", "power"] if stored.scenario.is_dynamic else []
    if stored.scenario.has_traffic:
        spans.append("memory")
    end = max(tables["tasks"]["finish"], default=0) if cut else math.inf
    tables |= {name: _until(trace_file(results, run, name), end) for name in spans}
    if stored.scenario.chains:
        tables["chains"] = stored.required("chains")
    return Schedule.of(stored.title, stored.scenario, tables.__getitem__), not cut


def _until(path: Path, end: float) -> pd.DataFrame:
    """The rows that start by then, from a table in order of start."""
    chunks = []
    with closing(read_chunks(path)) as reader:
        for chunk in reader:
            chunks.append(chunk[chunk["start"] <= end])
            if len(chunks[-1]) < len(chunk):
                break
    return pd.concat(chunks, ignore_index=True)


def head(path: Path, rows: int) -> pd.DataFrame:
    with closing(read_chunks(path, rows=rows)) as reader:
        return next(reader)


def run_span(schedules: Sequence[Schedule]) -> Window:
    """From the first arrival to the last arrival or finish, over all the schedules."""
    if not schedules:
        raise InputError("there are no schedules to draw; give at least one")
    times = np.concatenate(
        [
            column.dropna().to_numpy(float)
            for run in schedules
            for column in (run.jobs["arrival"], run.tasks["start"], run.tasks["finish"])
        ]
    )
    return (float(times.min()), float(times.max())) if times.size else (0.0, 0.0)


def job_window(schedules: Sequence[Schedule], job: int) -> Window:
    """From the job's arrival to its last finish in any schedule."""
    jobs = pd.concat([schedule.jobs for schedule in schedules])
    completed = jobs[jobs["status"] == "completed"]
    own = completed[completed["job"] == job]
    if own.empty:
        known = (jobs["job"] == job).any()
        problem = f"job {job} was dropped" if known else f"there is no job {job!r}"
        ids = some(_ranges(sorted(set(completed["job"]))))
        others = f"the completed jobs are {ids}" if ids else "no job completed"
        raise InputError(f"{problem}; {others}")
    return widened(own["arrival"].min(), own["finish"].max())


def _ranges(ids: list[int]) -> Iterator[str]:
    # Consecutive ids are equally far ahead of their places.
    for _, run in groupby(enumerate(ids), lambda pair: pair[1] - pair[0]):
        first, *rest = (job for _, job in run)
        yield f"{first} to {rest[-1]}" if rest else f"{first}"


def in_window(spans: pd.DataFrame, window: Window) -> pd.Series:
    start, end = window
    overlaps = (spans["finish"] > start) & (spans["start"] < end)
    instant = (spans["finish"] == spans["start"]) & spans["start"].between(start, end)
    return overlaps | instant


def checked_window(window: Window) -> Window:
    try:
        start, end = map(float, window)
    except (TypeError, ValueError):
        raise InputError(f"a window is two times, its start and end, not {window!r}") from None
    if not math.isfinite(end - start):
        raise InputError(f"a window needs two finite times, not {start:g} and {end:g}")
    if start >= end:
        raise InputError(f"a window must end after it starts, not run from {start:g} to {end:g}")
    return start, end


def widened(start: float, end: float) -> Window:
    """An axis needs some length, even when everything happens in one instant."""
    return float(start), float(end if end > start else start + max(1, start * 1e-9))


def missed(jobs: pd.DataFrame) -> pd.Series:
    """As `miss_rate` counts them: a dropped job misses its deadline too."""
    return jobs["deadline"].notna() & ~(jobs["finish"] <= jobs["deadline"])
