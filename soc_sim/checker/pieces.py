"""What holds each PE and when: a task's whole run, or each piece of one that was pre-empted."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .chip import ChipArrays, ChipRows, Work, check_cost_columns
from .run_times import RunTimes
from .tables import (
    UNKNOWN,
    Flags,
    Floats,
    Ints,
    Jobs,
    before,
    check_task_table,
    differ,
    figure,
    floats,
    optional_floats,
    show,
    slack,
    where,
)

PIECE_COLUMNS = ("job", "app", "task", "resource", "start", "finish", "switch")


class PieceRows(ChipRows):
    """The pieces table. `run` is each piece's row in the tasks table."""

    noun = "piece"

    def __init__(
        self, table: pd.DataFrame, rows: ChipRows, jobs: Jobs, work: Work, chip: ChipArrays
    ) -> None:
        super().__init__(table.assign(assigned=0.0, duplicate=False), jobs, work, chip)
        self.switch = floats(table["switch"])
        copies = rows.copies
        runs = np.append(copies.order[copies.first], UNKNOWN)
        self.run: Ints = runs[copies.find(self.job, self.task)]


def check_piece_table(listed: PieceRows, jobs: Jobs) -> Iterator[str]:
    """What must hold before the other rules can read it."""
    yield from check_task_table(listed, jobs)
    yield from check_cost_columns(listed)
    is_known = (listed.job != UNKNOWN) & (listed.task != UNKNOWN)
    for row in where(is_known & (listed.run == UNKNOWN)):
        yield listed.says(row, "belongs to no run in the tasks table")
    for row in where(~np.isfinite(listed.switch) | (listed.switch < 0)):
        yield listed.says(row, f"has {show(listed.switch[row])} as its switch time")
    for row in where(before(listed.finish, listed.start)):
        yield listed.says(row, "runs backwards")


def check_piece_counts(
    table: pd.DataFrame, rows: ChipRows, listed: PieceRows | None
) -> Iterator[str]:
    stops = optional_floats(table, "preemptions")
    counts = np.bincount(listed.run, minlength=len(stops)) if listed else np.zeros(len(stops), int)
    for row in where(counts != np.where(stops == 0, 0, stops + 1)):
        found = f"{show(stops[row])} as its preemptions, but {counts[row]} in the pieces table"
        yield rows.says(row, f"has {found}")


class Pieces:
    """By run, and then by time. A run that was never pre-empted is one piece."""

    def __init__(self, rows: ChipRows, listed: PieceRows | None, chip: ChipArrays) -> None:
        self.rows, self._pe_names = rows, chip.pe_names
        run = np.arange(len(rows.job))
        columns: list[Any] = [run, rows.pe, rows.start, rows.finish, np.zeros(len(run))]
        columns += rows.setup, rows.memory_wait
        if listed:
            is_whole = ~np.isin(run, listed.run)
            more: list[Any] = [listed.run, listed.pe, listed.start, listed.finish, listed.switch]
            more += listed.setup, listed.memory_wait
            columns = [np.append(a[is_whole], b) for a, b in zip(columns, more, strict=True)]
            order = np.lexsort((columns[3], columns[2], columns[0]))
            columns = [column[order] for column in columns]
        self.run: Ints = columns[0]
        self.pe: Ints = columns[1]
        self.start: Floats = columns[2]
        self.finish: Floats = columns[3]
        self.switch: Floats = columns[4]
        self.setup: Floats = columns[5]
        self.memory_wait: Floats = columns[6]
        ready = self.start + self.switch + self.setup
        self.begin: Floats = np.minimum(ready, np.maximum(self.finish, self.start))
        """When it is through its switch and its set-up."""
        self.computes: Floats = self.finish - ready - self.memory_wait
        """For how long it makes progress at its clock's speed."""
        self.job, self.task = rows.job[self.run], rows.task[self.run]
        self.is_first: Flags = np.diff(self.run, prepend=-1) > 0
        self.is_last: Flags = np.roll(self.is_first, -1)
        self.is_whole: Flags = self.is_first & self.is_last

    def label(self, piece: int) -> str:
        span = f"from {show(self.start[piece])} to {show(self.finish[piece])}"
        task = self.rows.task_label(self.run[piece])
        return f"{task} on {self._pe_names[self.pe[piece]]} {span}"

    def says(self, piece: int, complaint: str) -> str:
        return (
            f"The {'run' if self.is_whole[piece] else 'piece'} of {self.label(piece)} {complaint}."
        )


def jobs_that_end_promptly(pieces: Pieces, jobs: Jobs, uses_memory: Flags) -> Flags:
    """Those that start nothing in their last instant, and so end before all else in it.

    A new share of the memory can round the rest of a task to nothing, late in an instant.
    """
    is_late = ~before(np.where(uses_memory, pieces.finish, pieces.start), jobs.finish[pieces.job])
    return np.bincount(pieces.job[is_late], minlength=len(jobs.ids)) == 0


def check_preemptions(
    pieces: Pieces, rows: ChipRows, chip: ChipArrays, summary: Mapping[str, Any]
) -> Iterator[str]:
    says, run = pieces.says, pieces.run
    for piece in where(~pieces.is_whole & ~chip.preemptive[pieces.pe]):
        yield says(piece, "is on a PE that is not pre-emptive")
    stopped = where(pieces.is_first & ~pieces.is_last)
    copies = rows.copies
    for piece in stopped[copies.count[copies.find(pieces.job[stopped], pieces.task[stopped])] > 1]:
        yield says(piece, "is pre-empted, though the task is duplicated")
    for piece in where(~pieces.is_last & (pieces.finish <= pieces.start)):
        yield says(piece, "takes no time, and so should leave no trace")
    for piece in where(~pieces.is_first & before(pieces.start, np.roll(pieces.finish, 1))):
        yield says(piece, f"overlaps its own piece, {pieces.label(piece - 1)}")

    for piece in where(pieces.is_first & differ(pieces.start, rows.start[run])):
        yield says(piece, f"is the first, but the task starts at {show(rows.start[run[piece]])}")
    ends_otherwise = differ(pieces.finish, rows.finish[run]) | (pieces.pe != rows.pe[run])
    for piece in where(pieces.is_last & ends_otherwise):
        end = f"on {rows.pe_name[run[piece]]} at {show(rows.finish[run[piece]])}"
        yield says(piece, f"is the last, but the task ends {end}")
    yield from _check_switches(pieces, chip)
    for name, parts, listed in (
        ("set-up", pieces.setup, rows.setup),
        ("memory wait", pieces.memory_wait, rows.memory_wait),
    ):
        total = np.bincount(run, parts, len(listed)).astype(float)
        for row in where(differ(listed, total, slack(total) * np.bincount(run) ** 0.5)):
            found = f"{show(listed[row])} as its {name}, but its pieces have {show(total[row])}"
            yield rows.says(row, f"has {found}")

    stated, due = figure(summary, "preemptions"), len(run) - len(rows.job)
    if stated != due and not np.isnan(stated):
        yield f"The summary has {show(stated)} as its preemptions instead of {due}."


def _check_switches(pieces: Pieces, chip: ChipArrays) -> Iterator[str]:
    """Each resumption pays in full, unless it is stopped again before it is through."""
    length, error = pieces.finish - pieces.start, chip.tick + slack(pieces.finish)
    due = np.where(pieces.is_first, 0.0, chip.switch_time[pieces.pe])
    due = np.where(pieces.is_last, due, np.minimum(due, length))
    for piece in where(np.abs(pieces.switch - due) > error):
        paid = f"{show(pieces.switch[piece])} instead of {show(due[piece])}"
        yield pieces.says(piece, f"switches for {paid}")
    for piece in where(~pieces.is_whole & (pieces.switch > length + error)):
        yield pieces.says(piece, f"is shorter than its switch of {show(pieces.switch[piece])}")


def check_occupancy(pieces: Pieces) -> Iterator[str]:
    order = np.lexsort((pieces.finish, pieces.start, pieces.pe))
    for on_pe in np.split(order, where(np.diff(pieces.pe[order]) != 0) + 1):
        finish = pieces.finish[on_pe]
        # A long task can cover several later ones, so compare with the last to finish so far.
        is_latest = finish == np.maximum.accumulate(finish)
        latest = np.maximum.accumulate(np.where(is_latest, np.arange(len(on_pe)), 0))
        earlier, later = on_pe[latest[:-1]], on_pe[1:]
        starts_inside = before(pieces.start[later], pieces.finish[earlier])
        for pair in where(starts_inside & before(pieces.start[earlier], pieces.finish[later])):
            yield pieces.says(later[pair], f"overlaps {pieces.label(earlier[pair])}")


def check_affinity(
    pieces: Pieces,
    entries: Sequence[Mapping[str, Any]],
    apps: Sequence[Mapping[str, Any]],
    work: Work,
    times: RunTimes,
    chip: ChipArrays,
) -> Iterator[str]:
    # Each task has the number of a list of PEs. The first list is all of them.
    pes = np.arange(len(chip.pe_names))
    allowed = [np.ones(len(pes), dtype=bool)]
    list_of_task = np.zeros(len(work.task_names), dtype=np.intp)
    for app, numbers in zip(apps, work.tasks_of_graph, strict=True) if entries else ():
        affinity = entries[work.app_index[app["name"]]]["affinity"]
        for names, tasks in _bound_tasks(affinity, app, numbers, times, chip):
            list_of_task[tasks] = len(allowed)
            named = [pe for name in names for pe in chip.pes_named.get(name, ())]
            allowed.append(np.isin(pes, named))
    for piece in where(~np.array(allowed)[list_of_task[pieces.task], pieces.pe]):
        yield pieces.says(piece, "is on a PE that its affinity does not allow")


def _bound_tasks(
    affinity: Any,
    app: Mapping[str, Any],
    numbers: Mapping[str, int],
    times: RunTimes,
    chip: ChipArrays,
) -> Iterator[tuple[Sequence[str], Ints]]:
    """Lists of PEs and types, each with the tasks that it binds. A later one overrides."""
    if isinstance(affinity, Mapping):
        counts = app.get("counts", {})
        for task in affinity.keys() & counts.keys():
            yield affinity[task], np.array([numbers[f"{task}.{n}"] for n in range(counts[task])])
        for task in affinity.keys() & numbers.keys() - counts.keys():
            yield affinity[task], np.array([numbers[task]])
    elif affinity:
        kinds = [name if name in chip.type_index else name.rpartition(".")[0] for name in affinity]
        tasks = np.array(list(numbers.values()))
        there = times.least[tasks][:, [chip.type_index[kind] for kind in kinds]]
        yield affinity, tasks[~np.isnan(there).all(1)]
