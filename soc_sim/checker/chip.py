"""A chip's executions: the PEs, the tasks, and that every one of them runs."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .jobs import check_job_column, check_job_finish
from .mesh import Mesh
from .tables import (
    UNKNOWN,
    Executions,
    Finder,
    Flags,
    Floats,
    Ints,
    Jobs,
    Names,
    optional_floats,
    show,
    slack,
    where,
)

BUS = 0
"""The number of the bus, or of the mesh that takes its place."""


class ChipArrays:
    def __init__(self, platform: Mapping[str, Any], tick: float) -> None:
        self.tick = tick
        self.pe_index: dict[str, int] = {}
        self.pes_named: dict[str, list[int]] = {}
        types: list[int] = []
        for type_index, (kind, spec) in enumerate(platform["pes"].items()):
            self.pes_named[kind] = []
            for number in range(spec["count"]):
                pe = self.pe_index[f"{kind}.{number}"] = len(types)
                self.pes_named[kind].append(pe)
                self.pes_named[f"{kind}.{number}"] = [pe]
                types.append(type_index)
        self.type_of_pe: Ints = np.array(types, dtype=np.intp)
        self.pe_names = list(self.pe_index)
        self.type_index = {kind: index for index, kind in enumerate(platform["pes"])}
        specs = [*platform["pes"].values()]
        self.preemptive: Flags = np.array([specs[kind]["preemptive"] for kind in types])
        self.switch_time: Floats = np.array([specs[kind]["switch_time"] for kind in types], float)
        self._wire(platform["interconnect"])

    def _wire(self, interconnect: Mapping[str, Any]) -> None:
        shape = (len(self.pe_index), len(self.pe_index))
        bandwidth, latency = interconnect["bandwidth"] or np.inf, interconnect["latency"]
        self.mesh = Mesh(interconnect["mesh"], self.pe_names) if interconnect["mesh"] else None
        self.link_names = ["mesh" if self.mesh else "bus"]
        hops = self.mesh.distances() if self.mesh else np.ones(shape, dtype=np.intp)
        self.link: Ints = np.full(shape, BUS, dtype=np.intp)
        bandwidths = [bandwidth]
        self._latency = hops * float(latency)
        self.round_down = interconnect["round_down"]
        for link in interconnect["links"]:
            ends, number = link["between"], BUS
            if link["bandwidth"]:
                number = len(bandwidths)
                bandwidths.append(link["bandwidth"])
                self.link_names.append(
                    "<->".join(ends) if ends else f"{link['from']}->{link['to']}"
                )
            for source, target in [ends, ends[::-1]] if ends else [(link["from"], link["to"])]:
                pairs = np.ix_(self.pes_named[source], self.pes_named[target])
                self.link[pairs] = number
                self._latency[pairs] = latency if link["latency"] is None else link["latency"]
        self.link_bandwidth: Floats = np.array(bandwidths, dtype=float)
        self._bandwidth = self.link_bandwidth[self.link]
        self._bandwidth[(hops == 0) & (self.link == BUS)] = np.inf

    def transfer_time(self, source: Ints, target: Ints, volume: Floats) -> Floats:
        time = self._latency[source, target] + volume / self._bandwidth[source, target]
        if self.round_down:
            time = np.floor(time + slack(time) + self.tick / 2)
        return np.where(source == target, 0.0, time)

    def latency_and_load(self, source: Ints, target: Ints, volume: Floats) -> tuple[Floats, Floats]:
        """A shared transfer's latency, and the volume that then flows: none if it has no row."""
        latency, bandwidth = self._latency[source, target], self._bandwidth[source, target]
        limited = np.isfinite(bandwidth) & (source != target)
        if self.round_down:
            whole = self.transfer_time(source, target, volume)
            latency = np.minimum(latency, whole)
            volume = (whole - latency) * np.where(limited, bandwidth, 0.0)
        return np.where(source == target, 0.0, latency), np.where(limited, volume, 0.0)


class Work:
    """The tasks of all applications, numbered in one sequence.

    After the applications may come graphs that single jobs have in their place.
    """

    def __init__(self, apps: Sequence[Mapping[str, Any]]) -> None:
        self.app_index = {app["name"]: n for n, app in enumerate(apps) if "job" not in app}
        self._owners = pd.Index([app["job"] for app in apps[len(self.app_index) :]], dtype=int)
        self._app_of_graph = np.array([self.app_index[app["name"]] for app in apps])
        self.task_names: list[str] = []
        self.kernels: list[str | None] = []
        self.tasks_of_graph: list[dict[str, int]] = []
        input_counts: list[int] = []
        parents: list[int] = []
        volumes: list[float] = []
        for app in apps:
            numbers = {name: n for n, name in enumerate(app["tasks"], len(self.task_names))}
            self.tasks_of_graph.append(numbers)
            self.task_names.extend(numbers)
            for task in app["tasks"].values():
                self.kernels.append(task["kernel"])
                input_counts.append(len(task["after"]))
                parents.extend(numbers[parent] for parent in task["after"])
                volumes.extend(task["after"].values())

        # A task's inputs are consecutive entries of `parent` and `volume`.
        self.input_count: Ints = np.array(input_counts, dtype=np.intp)
        self.first_input: Ints = np.cumsum(self.input_count) - self.input_count
        self.parent: Ints = np.array(parents, dtype=np.intp)
        self.child: Ints = np.repeat(np.arange(len(input_counts)), self.input_count)
        self.volume: Floats = np.array(volumes, dtype=float)

    def graphs_of(self, job_ids: Any, apps: Ints) -> Ints:
        """Positions in `tasks_of_graph`. A job that names another application gets that one's."""
        own = len(self.app_index) + self._owners.get_indexer(job_ids)
        has_own = (own >= len(self.app_index)) & (self._app_of_graph[own] == apps)
        return np.where(has_own, own, apps)


class ChipRows(Executions):
    """The executions on PEs. `task` is a number from Work."""

    resource_kind = "PE"

    def __init__(self, table: pd.DataFrame, jobs: Jobs, work: Work, chip: ChipArrays) -> None:
        super().__init__(table, jobs, chip.pe_index)
        self.task = task_numbers(work.graphs_of(self.job_id, self.app), self.task_name, work)
        self.input_pe: Ints = self.pe
        """Where it begins. A pre-empted task may end on another PE, which `pe` is."""
        self.setup = optional_floats(table, "setup")
        self.memory_wait = optional_floats(table, "memory_wait")
        self._task_count = len(work.task_names)
        self._pe_count = len(chip.pe_index)

    @cached_property
    def copies(self) -> "Copies":
        return Copies(self, self._task_count)

    def find(self, job: Ints, task: Ints, pe: Ints, among: Ints) -> Ints:
        """The row of each (job, task, PE), or UNKNOWN. `among` is `pe` or `input_pe`."""

        def key(job: Ints, task: Ints, pe: Ints) -> Ints:
            return (job * self._task_count + task) * self._pe_count + pe

        return Finder(key(self.job, self.task, among)).find(key(job, task, pe))


class Copies:
    """The rows in groups, one for each (job, task); within a group, in PE order."""

    def __init__(self, rows: ChipRows, task_count: int) -> None:
        self._task_count = task_count
        keys = rows.job * task_count + rows.task
        self.order: Ints = np.lexsort((rows.pe, keys))
        keys = keys[self.order]
        self.first: Ints = where(np.diff(keys, prepend=-1) != 0)
        self.count: Ints = np.diff(self.first, append=len(keys))
        self._finder = Finder(keys[self.first])
        self.job, self.task = np.divmod(keys[self.first], task_count)

    def rows_of(self, group: int) -> Ints:
        return self.order[self.first[group] : self.first[group] + self.count[group]]

    def reduce(self, operation: np.ufunc, per_row: Floats) -> Floats:
        per_group: Floats = operation.reduceat(per_row[self.order], self.first)
        return per_group

    def find(self, job: Ints, task: Ints) -> Ints:
        """The group of each (job, task); UNKNOWN for one that never ran."""
        return self._finder.find(job * self._task_count + task)


def task_numbers(graph: Ints, names: Names, work: Work) -> Ints:
    width = len(names.distinct)
    codes, pairs = pd.factorize(graph * width + names.codes)
    found = [
        UNKNOWN
        if index == UNKNOWN
        else work.tasks_of_graph[index].get(names.distinct[name], UNKNOWN)
        for index, name in (divmod(pair, width) for pair in pairs.tolist())
    ]
    numbers: Ints = np.array(found, dtype=np.intp)[codes]
    return numbers


def check_cost_columns(rows: ChipRows) -> Iterator[str]:
    for name, times in ("set-up", rows.setup), ("memory wait", rows.memory_wait):
        for row in where(~np.isfinite(times) | (times < 0)):
            yield rows.says(row, f"has {show(times[row])} as its {name}")


def check_job_costs(
    table: pd.DataFrame, jobs: Jobs, tasks: pd.DataFrame, rows: ChipRows
) -> Iterator[str]:
    """A job's are those of the runs that decided its finish."""
    if "critical" not in tasks:
        return
    decides = tasks["critical"].to_numpy(dtype=bool)
    for name, times in ("setup", rows.setup), ("memory_wait", rows.memory_wait):
        due = np.bincount(rows.job, times * decides, len(jobs.ids)).astype(float)
        yield from check_job_column(table, jobs, name, due, slack(jobs.finish))


def check_completion(rows: ChipRows, jobs: Jobs, work: Work) -> Iterator[str]:
    copies = rows.copies
    sizes = np.array([len(tasks) for tasks in work.tasks_of_graph])
    graph = work.graphs_of(jobs.ids, jobs.app)
    all_ran = np.bincount(copies.job, minlength=len(jobs.ids)) == sizes[graph]
    for job in where(jobs.completed & ~all_ran):
        ran = set(copies.task[copies.job == job].tolist())
        for name, task in work.tasks_of_graph[graph[job]].items():
            if task not in ran:
                yield f"Job {jobs.ids[job]} is completed, but its task {name!r} never ran."

    yield from _check_copies(rows)

    last_done = np.full(len(jobs.ids), -np.inf)
    np.maximum.at(last_done, copies.job, copies.reduce(np.minimum, rows.finish))
    yield from check_job_finish(jobs, np.where(all_ran, last_done, np.nan))


def _check_copies(rows: ChipRows) -> Iterator[str]:
    copies = rows.copies
    originals = copies.reduce(np.add, (~rows.duplicate).astype(float))
    for group in where(originals != 1):
        members = copies.rows_of(group)
        pes = ", ".join(rows.pe_name[row] for row in members)
        yield (
            f"The runs of {rows.task_label(members[0])} on {pes} include "
            f"{originals[group]:.0f} not marked as duplicates; there must be exactly one."
        )

    repeats = np.diff(rows.pe[copies.order], prepend=-1) == 0
    repeats[copies.first] = False
    for position in where(repeats):
        yield rows.says(copies.order[position], "is a second copy on the same PE")
