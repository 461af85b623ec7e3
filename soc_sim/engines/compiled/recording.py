"""Turns what the loop has written into parts of the run record."""

from typing import Any

import numpy as np

from soc_sim.engines.compiled.state import PIECE, Live, Output
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.results.record import (
    NO_ROW,
    BusyRows,
    Counters,
    ExecutionRows,
    JobRows,
    MemoryRows,
    RunRecord,
    StretchRows,
    TransferRows,
    no_rows,
    table_of,
)

# NumPy moves these many times as fast as it does records.
_RAW = np.dtype((np.void, PIECE.itemsize))


_LOGS = (("transfers", "transfer_rows"), ("busy_links", "link_rows"), ("memory", "memory_rows"))


class RecordWriter:
    def __init__(self, scenario: ChipScenario, live: Live, most: int) -> None:
        """The loop is to return once it has written `most` rows."""
        self._most, self._scenario = most, scenario
        jobs, tasks = min(most, scenario.workload.job_limit), scenario.largest_job
        executions, run = min(most + tasks, jobs * tasks), live.run[0]
        self.out = Output(
            job_numbers=np.empty((3, jobs), np.int64),
            job_times=np.empty((4, jobs)),
            execution_numbers=np.empty((4, executions), np.int64),
            execution_times=np.empty((8 if run["has_costs"] else 6, executions)),
            pieces=np.empty(most + len(live.pes) if run["preempts"] else 0, PIECE),
            transfers=np.empty((0, len(TransferRows._fields))),
            busy_links=np.empty((most if scenario.links else 0, len(BusyRows._fields))),
            memory=np.empty((most if scenario.has_traffic else 0, len(MemoryRows._fields))),
        )
        self.fit_to(live)
        self._earlier = _EarlierPieces() if run["preempts"] else None
        self._logs: dict[str, list[np.ndarray]] = {name: [] for name, _ in _LOGS}

    def fit_to(self, live: Live) -> None:
        """All the transfers may end at once."""
        if self._scenario.links:
            shape = self._most + len(live.transfers), len(TransferRows._fields)
            self.out = self.out._replace(transfers=np.empty(shape))

    def empty_logs(self, run: np.void) -> None:
        if self._earlier:
            self._earlier.add(self.out.pieces[: run["piece_rows"]])
            run["piece_rows"] = 0
        for name, count in _LOGS:
            if run[count]:
                self._logs[name].append(getattr(self.out, name)[: run[count]].T.copy())
                run[count] = 0

    def take_part(self, live: Live, seconds: float, is_last: bool) -> RunRecord:
        """A decision is too short to time by itself, so its time is that of the whole loop."""
        run, out = live.run[0], self.out
        jobs, rows = run["job_rows"], run["execution_rows"]
        run["job_rows"] = run["execution_rows"] = 0
        job, app, last = out.job_numbers[:, :jobs]
        job_row, task, pe, cause = out.execution_numbers[:, :rows]
        assigned, ready, transfer, start, finish, watts, *costs = out.execution_times[:, :rows]
        never, costs = np.zeros(rows, bool), costs or [np.zeros(rows)] * 2
        executions = ExecutionRows(
            job_row, task, never, pe, assigned, ready, transfer, start, finish, cause
        )
        stretches = StretchRows(
            np.arange(rows), pe, start, finish, np.ones(rows), watts, never, *costs
        )
        if self._earlier:
            stretches = self._earlier.joined_with(job, executions, stretches)
        switches = self._scenario.machine.switch_ticks
        if run["has_costs"] or (self._earlier and any(switches)):
            stretches = _with_lead_ins(stretches, np.array(switches))
        times = [float(run[name]) for name in ("paused", "source_end", "warmed_up", "occupied")]
        counters = [*times, int(run["decisions"]), seconds, float(run["peak_watts"])]
        return RunRecord(
            JobRows._make([job, app, *out.job_times[:, :jobs], last]),
            executions,
            stretches,
            self._take("transfers", TransferRows),
            stretches.as_busy(),
            self._take("busy_links", BusyRows),
            Counters._make([*counters, self._chains_known_until(live)]),
            memory=self._take("memory", MemoryRows),
            stays_intact=is_last,
        )

    def _take(self, name: str, table: Any) -> Any:
        logs, self._logs[name] = self._logs[name], []
        return table_of(table, np.hstack(logs)) if logs else no_rows(table)

    def _chains_known_until(self, live: Live) -> float:
        latest = float(live.run[0]["source_end"])
        if not (apps := [step.app for chain in self._scenario.chains for step in chain.steps]):
            return latest
        awaited = (live.jobs["tasks_left"] > 0) & np.isin(live.jobs["app"], apps)
        return float(live.jobs["arrival"][awaited].min(initial=latest))


class _EarlierPieces:
    """Keeps each until its job is in a part of the record, which has only every task's last."""

    def __init__(self) -> None:
        self._held = [np.zeros(0, _RAW)]

    def add(self, pieces: np.ndarray) -> None:
        self._held.append(pieces.view(_RAW).copy())

    def joined_with(
        self, jobs: np.ndarray, executions: ExecutionRows, last: StretchRows
    ) -> StretchRows:
        """It overwrites the executions' columns that are about their first pieces."""
        pieces, job_row = self._take_those_of(jobs)
        if not len(pieces):
            return last
        sizes = np.bincount(executions.job_row, minlength=len(jobs))
        first_row = (sizes.cumsum() - sizes)[job_row]
        rows = first_row + pieces["task"]
        every = np.concatenate([rows, last.execution_row])
        order = every.argsort(kind="stable")
        names = "start", "finish", "watts", "setup", "memory_wait"
        columns = [("pe", last.resource), *((name, getattr(last, name)) for name in names)]
        pe, start, finish, watts, *costs = (
            np.concatenate([pieces[name], own]).take(order) for name, own in columns
        )
        every = every.take(order)
        resumes = np.diff(every, prepend=-1) == 0
        firsts = order[~resumes & (order < len(pieces))]
        at, cause = rows[firsts], pieces["cause"][firsts]
        for name in ("assigned", "ready", "transfer", "start"):
            getattr(executions, name)[at] = pieces[name][firsts]
        executions.cause[at] = np.where(cause < 0, NO_ROW, first_row[firsts] + cause)
        return StretchRows(every, pe, start, finish, np.ones(len(pe)), watts, resumes, *costs)

    def _take_those_of(self, jobs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """With the row of each one's job."""
        held, by_id = np.concatenate(self._held), jobs.argsort(kind="stable")
        if not len(jobs):
            return held[:0].view(PIECE), by_id
        wanted = held.view(PIECE)["job"]
        rows = by_id.take(jobs.take(by_id).searchsorted(wanted), mode="clip")
        is_there = jobs.take(rows) == wanted
        self._held = [held.compress(~is_there)]
        return held.compress(is_there).view(PIECE), rows[is_there]


def _with_lead_ins(pieces: StretchRows, switch_ticks: np.ndarray) -> StretchRows:
    """A piece with a switch or a set-up begins with a stretch at no speed, and may end in it."""
    switched = pieces.start + switch_ticks[pieces.resource] * pieces.resumes
    begins = switched + pieces.setup
    leads_in = begins > pieces.start
    is_split = leads_in & (pieces.finish > begins)
    setup = np.clip(pieces.finish - switched, 0, pieces.setup)
    counts = 1 + is_split
    stretches = StretchRows._make(column.repeat(counts) for column in pieces._replace(setup=setup))
    first = counts.cumsum() - counts
    stretches.speed[first[leads_in]] = stretches.memory_wait[first[leads_in]] = 0
    second = first[is_split] + 1
    stretches.finish[second - 1] = stretches.start[second] = begins[is_split]
    stretches.resumes[second] = stretches.setup[second] = 0
    return stretches
