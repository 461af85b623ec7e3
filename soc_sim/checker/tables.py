"""The job and task tables as arrays, and what must hold before the other rules can read them.

A name that is not known gets the index UNKNOWN.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from .chip import ChipArrays, Work
from .numeric import Flags, Floats, Ints, show, where

UNKNOWN = -1

TASK_COLUMNS = ("job", "app", "task", "resource", "start", "finish", "duplicate", "assigned")
JOB_COLUMNS = ("job", "app", "arrival", "admitted", "finish", "status")


class Names:
    """A column of text, with each distinct name held once."""

    def __init__(self, column: pd.Series) -> None:
        codes, distinct = pd.factorize(column.to_numpy(), use_na_sentinel=False)
        self.codes: Ints = codes
        self.distinct = [str(name) for name in distinct]

    def __getitem__(self, row: int) -> str:
        return self.distinct[int(self.codes[row])]

    def look_up(self, index: Mapping[str, int]) -> Ints:
        found = np.array([index.get(name, UNKNOWN) for name in self.distinct], dtype=np.intp)
        return found[self.codes]


class Jobs:
    def __init__(self, table: pd.DataFrame, app_index: Mapping[str, int]) -> None:
        self.ids = pd.Index(table["job"].to_numpy())
        self.app_name = Names(table["app"])
        self.app = self.app_name.look_up(app_index)
        self.app_index = app_index
        self.status = Names(table["status"])
        outcome = self.status.look_up({"completed": 0, "dropped": 1})
        self.completed: Flags = outcome == 0
        self.dropped: Flags = outcome == 1
        self.arrival = floats(table["arrival"])
        self.admitted = floats(table["admitted"])
        self.finish = floats(table["finish"])
        self.priority = floats(table["priority"]) if "priority" in table else np.zeros(len(table))


class Executions:
    """The tasks table. `job` is a position in the jobs table and `pe` a PE's or a cluster's."""

    resource_kind: str
    task: Ints

    def __init__(self, table: pd.DataFrame, jobs: Jobs, pe_index: Mapping[str, int]) -> None:
        self.job_id = table["job"].to_numpy()
        self.job: Ints = jobs.ids.get_indexer(self.job_id)
        self.app_name = Names(table["app"])
        self.app = self.app_name.look_up(jobs.app_index)
        self.task_name = Names(table["task"])
        self.pe_name = Names(table["resource"])
        self.pe = self.pe_name.look_up(pe_index)
        self.assigned = floats(table["assigned"])
        self.start = floats(table["start"])
        self.finish = floats(table["finish"])
        self.duplicate: Flags = table["duplicate"].to_numpy(dtype=bool)

    def task_label(self, row: int) -> str:
        return f"task {self.task_name[row]!r} of job {self.job_id[row]}"

    def label(self, row: int) -> str:
        span = f"from {show(self.start[row])} to {show(self.finish[row])}"
        return f"{self.task_label(row)} on {self.pe_name[row]} {span}"

    def says(self, row: int, complaint: str) -> str:
        return f"The run of {self.label(row)} {complaint}."


class Rows(Executions):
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


class Finder:
    """Finds keys in an array, which may be empty or have repeats."""

    def __init__(self, keys: Ints) -> None:
        order = np.argsort(keys, kind="stable")
        self._keys = np.append(keys[order], np.iinfo(np.intp).max)
        self._positions = np.append(order, UNKNOWN)

    def find(self, keys: Ints) -> Ints:
        """The first position of each key, or UNKNOWN."""
        places = np.searchsorted(self._keys, keys)
        return np.where(self._keys[places] == keys, self._positions[places], UNKNOWN)


class Copies:
    """The rows in groups, one for each (job, task); within a group, in PE order."""

    def __init__(self, rows: Rows, task_count: int) -> None:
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


def floats(column: pd.Series) -> Floats:
    values: Floats = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    return values


def task_numbers(app: Ints, names: Names, work: Work) -> Ints:
    width = len(names.distinct)
    codes, pairs = pd.factorize(app * width + names.codes)
    found = [
        UNKNOWN if index == UNKNOWN else work.tasks_of_app[index].get(names.distinct[name], UNKNOWN)
        for index, name in (divmod(pair, width) for pair in pairs.tolist())
    ]
    numbers: Ints = np.array(found, dtype=np.intp)[codes]
    return numbers


def check_columns(name: str, table: pd.DataFrame, columns: Sequence[str]) -> Iterator[str]:
    for column in columns:
        if column not in table.columns:
            yield f"The {name} table has no column {column!r}."


def check_job_table(jobs: Jobs) -> Iterator[str]:
    ids = jobs.ids
    for job_id in ids[ids.duplicated()].unique():
        yield f"Job {job_id} is listed more than once in the jobs table."
    for job in where(jobs.app == UNKNOWN):
        yield f"Job {ids[job]} is of the unknown application {jobs.app_name[job]!r}."
    for job in where(~jobs.completed & ~jobs.dropped):
        yield f"Job {ids[job]} has the unknown status {jobs.status[job]!r}."
    for job in where(~np.isfinite(jobs.arrival) | (jobs.arrival < 0)):
        yield f"Job {ids[job]} has {show(jobs.arrival[job])} as its arrival time."
    for name, times in ("admission", jobs.admitted), ("finish", jobs.finish):
        for job in where(jobs.completed & ~np.isfinite(times)):
            yield f"Job {ids[job]} is completed but has {show(times[job])} as its {name} time."
        for job in where(jobs.dropped & ~np.isnan(times)):
            yield f"Job {ids[job]} was dropped but has {show(times[job])} as its {name} time."


def check_task_table(rows: Executions, jobs: Jobs) -> Iterator[str]:
    listed = rows.job != UNKNOWN
    for row in where(~listed):
        yield rows.says(row, "belongs to a job that is not in the jobs table")
    for row in where(listed & jobs.dropped[rows.job]):
        yield rows.says(row, "belongs to a dropped job")
    for row in where(listed & (rows.app != jobs.app[rows.job])):
        named, actual = rows.app_name[row], jobs.app_name[rows.job[row]]
        yield rows.says(row, f"names the application {named!r}, but its job is of {actual!r}")
    for row in where((rows.app != UNKNOWN) & (rows.task == UNKNOWN)):
        yield rows.says(row, f"names a task that {rows.app_name[row]!r} does not have")
    for row in where(rows.pe == UNKNOWN):
        yield rows.says(row, f"names a {rows.resource_kind} that the platform does not have")
    for name, times in (
        ("assignment", rows.assigned),
        ("start", rows.start),
        ("finish", rows.finish),
    ):
        for row in where(~np.isfinite(times)):
            yield rows.says(row, f"has {show(times[row])} as its {name} time")
