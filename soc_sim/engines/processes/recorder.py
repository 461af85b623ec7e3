"""Writes the run record, and hands it to its reader part by part."""

import struct
from math import inf, nan
from typing import Any

import numpy as np

from soc_sim.engines.processes.state import Arrival, Copy, JobState
from soc_sim.results import record
from soc_sim.results.record import (
    NO_ROW,
    BusyRows,
    ChipRows,
    Counters,
    DomainRows,
    ExecutionRows,
    JobRows,
    MemoryRows,
    PowerWaitRows,
    RecordReader,
    RunRecord,
    StretchRows,
    TransferRows,
    no_rows,
    table_of,
)

_STRETCH = struct.Struct("8d")
stretch = _STRETCH.pack
"""From the columns of `StretchRows`, but for the first."""
_execution = struct.Struct("7d").pack


class Recorder:
    """Each table is flat, row after row, which is the cheapest to add to. The two longest are
    packed at once, since so many floats would crowd the run out of the processor's cache."""

    def __init__(self, reader: RecordReader | None, exclusive: bool) -> None:
        self.transfers: list[float] = []
        self.busy_resources: list[float] = []
        self.busy_links: list[float] = []
        self.domains: list[float] = []
        self.memory: list[float] = []
        self.power_waits: dict[Copy, float] = {}
        """Of the copies that had one, until their jobs retire."""
        self._power_waits: list[float] = []
        self.awaited_by_chains: dict[int, float] = {}
        """When each job arrived that is a step of some chain, until it is recorded."""
        self.paused = self.source_end = self.occupied = self.decision_seconds = 0.0
        self.peak_watts = -inf
        self.warmed_up = inf
        self.decisions = 0
        self._jobs: list[float] = []
        self._executions, self._stretches = bytearray(), bytearray()
        self._chip: list[float] = []
        self._job_count = self._execution_count = 0
        self._reader = reader
        self._exclusive = exclusive

    def blanks(self) -> dict[int, Any]:
        """For `deepcopy`'s memo: a recorder that keeps nothing, in place of this one."""
        blank = Recorder(None, self._exclusive)
        return {id(self): blank, id(self.busy_resources): [], id(self.busy_links): []}

    def add_dropped(self, arrived: Arrival) -> None:
        if self._reader:
            self._add_job(arrived, nan, nan, NO_ROW)

    def add_retired(self, job: JobState) -> None:
        if not self._reader:
            self._discard()
            return
        copies = [copy for task in job.tasks for copy in task.copies]
        for row, copy in enumerate(copies, self._execution_count):
            copy.row = row
        self._execution_count += len(copies)
        rows, stretches, job_row = self._executions, self._stretches, self._job_count
        waits = self.power_waits
        for copy in copies:
            task, first, packed = copy.task, copy, copy.stretches
            if past := task.template.past:
                first, packed = past.first, past.all_stretches() + packed
            cause = first.cause.row if first.cause else NO_ROW
            rows += _execution(
                job_row, task.index, first.assigned, first.ready, first.transfer, cause, len(packed)
            )
            stretches += packed
            if waits and first in waits:
                self._power_waits += (copy.row, waits.pop(first))
        self._add_job(job.arrived, job.admitted_tick, job.last.finish_tick, job.last.row)

    def add_chip_span(self, *row: float) -> None:
        self._chip += row
        if len(self._chip) >= len(row) * record.ROWS_IN_A_PART:
            self.hand_over()

    def hand_over(self) -> None:
        if not self._reader:
            self._discard()
            return
        executions, stretches = self._take_executions()
        busy = stretches.as_busy() if self._exclusive else _take(BusyRows, self.busy_resources)
        self._job_count = self._execution_count = 0
        self._reader(
            RunRecord(
                _take(JobRows, self._jobs),
                executions,
                stretches,
                _take(TransferRows, self.transfers),
                busy,
                _take(BusyRows, self.busy_links),
                Counters(
                    self.paused,
                    self.source_end,
                    self.warmed_up,
                    self.occupied,
                    self.decisions,
                    self.decision_seconds,
                    self.peak_watts,
                    next(iter(self.awaited_by_chains.values()), self.source_end),
                ),
                _take(DomainRows, self.domains),
                _take(ChipRows, self._chip),
                _take(PowerWaitRows, self._power_waits),
                _take(MemoryRows, self.memory),
            )
        )

    def _discard(self) -> None:
        for rows in (
            self.transfers,
            self.busy_resources,
            self.busy_links,
            self.domains,
            self.memory,
            self.power_waits,
            self.awaited_by_chains,
            self._chip,
        ):
            rows.clear()

    def _take_executions(self) -> tuple[ExecutionRows, StretchRows]:
        """An execution's resource, start and finish follow from its stretches."""
        job_row, task, assigned, ready, transfer, cause, size = _unpack(self._executions, 7)
        counts = size.astype(int) // _STRETCH.size
        rows = np.arange(len(counts)).repeat(counts)
        stretches = table_of(StretchRows, [rows, *_unpack(self._stretches, 8)])
        last = counts.cumsum() - 1
        resource, finish = stretches.resource[last], stretches.finish[last]
        start = stretches.start[last + 1 - counts]
        duplicate = (np.diff(job_row, prepend=-1) == 0) & (np.diff(task, prepend=-1) == 0)
        executions = (job_row, task, duplicate, resource, assigned, ready, transfer, start, finish)
        return table_of(ExecutionRows, [*executions, cause]), stretches

    def _add_job(self, arrived: Arrival, admitted: float, finish: float, last: int) -> None:
        job, app, arrival, deadline, _, _, _, _ = arrived
        if self.awaited_by_chains:
            self.awaited_by_chains.pop(job, None)
        self._jobs += (job, app, arrival, admitted, finish, deadline, last)
        self._job_count += 1
        if self._job_count + self._execution_count >= record.ROWS_IN_A_PART:
            self.hand_over()


def _take(table: Any, flat: list[float]) -> Any:
    if not flat:
        return no_rows(table)
    columns = np.fromiter(flat, float, len(flat)).reshape(-1, len(table._fields)).T.copy()
    flat.clear()
    return table_of(table, columns)


def _unpack(packed: bytearray, width: int) -> np.ndarray:
    columns = np.frombuffer(packed).reshape(-1, width).T.copy()
    packed.clear()
    return columns
