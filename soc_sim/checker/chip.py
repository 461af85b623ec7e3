"""A chip's executions: every task runs, alone on its PE, for as long as it should."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from .jobs import check_job_finish
from .tables import (
    NANOSECONDS,
    UNKNOWN,
    Executions,
    Finder,
    Floats,
    Ints,
    Jobs,
    Names,
    before,
    differ,
    least_factor,
    show,
    slack,
    where,
)

_BUS = 0


class ChipArrays:
    def __init__(self, platform: Mapping[str, Any], tick: float) -> None:
        self.tick = tick
        self.pe_index: dict[str, int] = {}
        pes_named: dict[str, list[int]] = {}
        types: list[int] = []
        for type_index, (kind, spec) in enumerate(platform["pes"].items()):
            pes_named[kind] = []
            for number in range(spec["count"]):
                pe = self.pe_index[f"{kind}.{number}"] = len(types)
                pes_named[kind].append(pe)
                pes_named[f"{kind}.{number}"] = [pe]
                types.append(type_index)
        self.type_of_pe: Ints = np.array(types, dtype=np.intp)
        self._wire(platform["interconnect"], pes_named)

    def _wire(self, interconnect: Mapping[str, Any], pes_named: Mapping[str, list[int]]) -> None:
        shape = (len(self.pe_index), len(self.pe_index))
        bandwidth, latency = interconnect["bandwidth"] or np.inf, interconnect["latency"]
        self.link_names = ["bus"]
        self.link: Ints = np.full(shape, _BUS, dtype=np.intp)
        bandwidths = [bandwidth]
        self._latency = np.full(shape, latency, dtype=float)
        self.round_down = interconnect["round_down"]
        for link in interconnect["links"]:
            ends, number = link["between"], _BUS
            if link["bandwidth"]:
                number = len(bandwidths)
                bandwidths.append(link["bandwidth"])
                self.link_names.append(
                    "<->".join(ends) if ends else f"{link['from']}->{link['to']}"
                )
            for source, target in [ends, ends[::-1]] if ends else [(link["from"], link["to"])]:
                pairs = np.ix_(pes_named[source], pes_named[target])
                self.link[pairs] = number
                self._latency[pairs] = latency if link["latency"] is None else link["latency"]
        self.link_bandwidth: Floats = np.array(bandwidths, dtype=float)
        self._bandwidth = self.link_bandwidth[self.link]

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
    """The tasks of all applications, numbered in one sequence."""

    def __init__(self, apps: Sequence[Mapping[str, Any]], platform: Mapping[str, Any]) -> None:
        by_name = {app["name"]: app for app in apps}
        self.app_index = {name: index for index, name in enumerate(by_name)}
        self.task_names: list[str] = []
        self.kernels: list[str | None] = []
        self.tasks_of_app: list[dict[str, int]] = []
        times: list[list[float]] = []
        input_counts: list[int] = []
        parents: list[int] = []
        volumes: list[float] = []
        for app in by_name.values():
            numbers = {name: n for n, name in enumerate(app["tasks"], len(self.task_names))}
            self.tasks_of_app.append(numbers)
            self.task_names.extend(numbers)
            for task in app["tasks"].values():
                times.append(_run_times(task, app, platform))
                self.kernels.append(task["kernel"])
                input_counts.append(len(task["after"]))
                parents.extend(numbers[parent] for parent in task["after"])
                volumes.extend(task["after"].values())

        # By task and PE type; NaN where the type cannot run the task.
        self.run_time: Floats = np.array(times, dtype=float)
        own_noise = [
            task.get("noise") for app in by_name.values() for task in app["tasks"].values()
        ]
        # NaN for a task that has the workload's.
        self.noise_cv: Floats = np.array([noise["cv"] if noise else nan for noise in own_noise])
        # A task's inputs are consecutive entries of `parent` and `volume`.
        self.input_count: Ints = np.array(input_counts, dtype=np.intp)
        self.first_input: Ints = np.cumsum(self.input_count) - self.input_count
        self.parent: Ints = np.array(parents, dtype=np.intp)
        self.child: Ints = np.repeat(np.arange(len(input_counts)), self.input_count)
        self.volume: Floats = np.array(volumes, dtype=float)


def _run_times(
    task: Mapping[str, Any], app: Mapping[str, Any], platform: Mapping[str, Any]
) -> list[float]:
    kernel = task["kernel"]
    written = task["time"] if kernel is None else app["kernels"].get(kernel, {})
    unit = platform["time_unit"]
    scale = NANOSECONDS[app["time_unit"] or unit] / NANOSECONDS[unit]
    times = []
    for kind, spec in platform["pes"].items():
        if kernel in spec["kernels"]:
            times.append(spec["kernels"][kernel])
        elif isinstance(written, Mapping):
            times.append(written.get(kind, nan) * scale)
        else:
            times.append(nan if spec["accelerator"] else written * scale / spec["speed"])
    return times


class ChipRows(Executions):
    """The executions on PEs. `task` is a number from Work."""

    resource_kind = "PE"

    def __init__(self, table: pd.DataFrame, jobs: Jobs, work: Work, chip: ChipArrays) -> None:
        super().__init__(table, jobs, chip.pe_index)
        self.task = task_numbers(self.app, self.task_name, work)
        self._task_count = len(work.task_names)
        self._pe_count = len(chip.pe_index)

    @cached_property
    def copies(self) -> "Copies":
        return Copies(self, self._task_count)

    def find(self, job: Ints, task: Ints, pe: Ints) -> Ints:
        """The row of each (job, task, PE); UNKNOWN for a copy that never ran."""

        def key(job: Ints, task: Ints, pe: Ints) -> Ints:
            return (job * self._task_count + task) * self._pe_count + pe

        return Finder(key(self.job, self.task, self.pe)).find(key(job, task, pe))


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


def task_numbers(app: Ints, names: Names, work: Work) -> Ints:
    width = len(names.distinct)
    codes, pairs = pd.factorize(app * width + names.codes)
    found = [
        UNKNOWN if index == UNKNOWN else work.tasks_of_app[index].get(names.distinct[name], UNKNOWN)
        for index, name in (divmod(pair, width) for pair in pairs.tolist())
    ]
    numbers: Ints = np.array(found, dtype=np.intp)[codes]
    return numbers


def check_completion(rows: ChipRows, jobs: Jobs, work: Work) -> Iterator[str]:
    copies = rows.copies
    app_sizes = np.array([len(tasks) for tasks in work.tasks_of_app])
    all_ran = np.bincount(copies.job, minlength=len(jobs.ids)) == app_sizes[jobs.app]
    for job in where(jobs.completed & ~all_ran):
        ran = set(copies.task[copies.job == job].tolist())
        for name, task in work.tasks_of_app[jobs.app[job]].items():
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


def check_durations(
    rows: ChipRows,
    work: Work,
    chip: ChipArrays,
    speed: Floats,
    changes: Floats,
    noise: Mapping[str, Any] | None,
) -> Iterator[str]:
    """By execution, `speed` is its mean share of the top speed and `changes` how often it moved."""
    profiled = work.run_time[rows.task, chip.type_of_pe[rows.pe]]
    for row in where(np.isnan(profiled)):
        yield rows.says(row, "is on a PE type that cannot run it")

    # Work is rounded to a tick before it is slowed, and again at each change of speed.
    rounding = (chip.tick * (1 + changes) + slack(rows.finish) * changes) / speed
    due = profiled / speed

    cvs = np.nan_to_num(work.noise_cv, nan=noise["cv"] if noise else 0)[rows.task]
    noisy = (cvs > 0) & (profiled > 0)
    wrong = differ(rows.finish, rows.start + due, rounding)
    for row in where(wrong & ~noisy):
        lasts = rows.finish[row] - rows.start[row]
        if changes[row]:
            done = f"{show(lasts * speed[row])} of work instead of {show(profiled[row])}"
            yield rows.says(row, f"does {done}, at the frequencies of its clock")
        else:
            yield rows.says(row, f"lasts {show(lasts)} instead of {show(due[row])}")
    if noisy.any():
        yield from _check_noise(rows, np.where(noisy, due, np.nan), cvs.max(), rounding)


def _check_noise(rows: ChipRows, profiled: Floats, cv: float, rounding: Floats) -> Iterator[str]:
    """`profiled` is at each row's mean speed, and NaN for the rows that noise does not scale."""
    factor = (rows.finish - rows.start) / profiled
    error = (slack(rows.finish) + rounding * (1 + np.abs(factor))) / profiled

    # A real but tiny duration can vanish when added to a late start.
    for row in where((factor <= 0) & (factor + error < least_factor(cv))):
        yield rows.says(row, f"takes no positive time, though profiled at {show(profiled[row])}")

    copies = rows.copies
    at_least = copies.reduce(np.fmax, factor - error)
    at_most = copies.reduce(np.fmin, factor + error)
    for group in where(at_least > at_most):
        members = [row for row in copies.rows_of(group) if not np.isnan(factor[row])]
        factors = ", ".join(f"{show(factor[row])} on {rows.pe_name[row]}" for row in members)
        yield f"The runs of {rows.task_label(members[0])} have different noise factors: {factors}."


def check_occupancy(rows: ChipRows) -> Iterator[str]:
    order = np.lexsort((rows.finish, rows.start, rows.pe))
    for on_pe in np.split(order, where(np.diff(rows.pe[order]) != 0) + 1):
        finish = rows.finish[on_pe]
        # A long task can cover several later ones, so compare with the last to finish so far.
        is_latest = finish == np.maximum.accumulate(finish)
        latest = np.maximum.accumulate(np.where(is_latest, np.arange(len(on_pe)), 0))
        earlier, later = on_pe[latest[:-1]], on_pe[1:]
        starts_inside = before(rows.start[later], rows.finish[earlier])
        for pair in where(starts_inside & before(rows.start[earlier], rows.finish[later])):
            yield rows.says(later[pair], f"overlaps {rows.label(earlier[pair])}")
