"""The figures of each chain, from a walk along it for every job of its first and last steps."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from math import floor, nan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .chip import ChipRows, Work
from .tables import Flags, Floats, Ints, Jobs, Names, figure, floats, show, slack, where

CHAIN_COLUMNS = ("chain", "figure", "step", "job", "read", "write")


class _Step(NamedTuple):
    """Its completed jobs, in the order in which they read. Times are in ticks."""

    name: str
    job: Ints
    read: Floats
    write: Floats


class _Walks(NamedTuple):
    steps: list[_Step]
    places: Ints
    """By walk and step: the place of its job among the step's."""

    @property
    def lengths(self) -> Floats:
        return self.steps[-1].write[self.places[:, -1]] - self.steps[0].read[self.places[:, 0]]


class ChainRun:
    """What chains need to know of a run. It counts in ticks, so that a sum can equal a time."""

    def __init__(
        self,
        workload: Mapping[str, Any],
        table: pd.DataFrame,
        jobs: Jobs,
        rows: ChipRows,
        work: Work,
        tick: float,
    ) -> None:
        self.chains: Mapping[str, Any] = workload["chains"]
        self.jobs, self.tick, self._rows, self._work = jobs, tick, rows, work
        no_deadlines = np.full(len(table), nan)
        self._deadline = floats(table["deadline"]) if "deadline" in table else no_deadlines
        warmup = workload["warmup"] or {"jobs": 0, "time": 0}
        is_early = self.ticks(jobs.arrival) < self.ticks(np.array(warmup["time"]))
        self.measured: Flags = ~is_early & (jobs.ids.to_numpy() >= warmup["jobs"])
        entries = workload["apps"]
        self._gaps = [_gap(entry, workload) for entry in entries]
        is_stream = any(
            gap and entry["count"] and entry["weight"]
            for (gap, _), entry in zip(self._gaps, entries, strict=True)
        )
        end = (workload["duration"] or jobs.arrival.max()) if is_stream else np.inf
        self.arrivals_end = self.ticks(np.array(end))

    def ticks(self, times: Floats) -> Floats:
        return np.rint(times / self.tick) if self.tick else times

    def time(self, ticks: float) -> float:
        """Without the noise of a product, for messages."""
        return float(f"{ticks * self.tick:.15g}") if self.tick else ticks

    def step(self, name: str, communication: str) -> _Step:
        jobs, rows = self.jobs, self._rows
        app, task = self._app_and_task(name)
        own = where(rows.app == app)
        if task is not None:
            own = own[rows.task_name.look_up({task: 0})[own] == 0]
        # A job reads as its first task starts. Of a task's copies, the first to end counts.
        own = own[(rows.start if task is None else rows.finish)[own].argsort(kind="stable")]
        job, first = np.unique(rows.job[own], return_index=True)
        read = self.ticks(rows.start[own[first]])
        write = self.ticks(jobs.finish[job] if task is None else rows.finish[own[first]])
        if communication == "let":
            read, deadline = self.ticks(jobs.arrival[job]), self.ticks(self._deadline[job])
            end = read + self._period(app)
            is_period = np.isnan(deadline) | (np.abs(deadline - end) <= (1 if self.tick else 0))
            write = np.maximum(write, np.where(is_period, end, deadline))
        order = np.lexsort((jobs.ids[job], read))
        return _Step(name, job[order], read[order], write[order])

    def _period(self, app: int) -> float:
        """One that is no whole number of ticks ends in time for the next release."""
        gap, is_periodic = self._gaps[app]
        period = gap if is_periodic else 0.0
        return floor(period / self.tick * (1 + 2e-15)) if self.tick else period

    def _app_and_task(self, step: str) -> tuple[int, str | None]:
        """The longest name of an application that fits, since names may hold dots."""
        work, name = self._work, step
        if step in work.app_index:
            return work.app_index[step], None
        while name := name.rpartition(".")[0]:
            app, task = work.app_index.get(name), step[len(name) + 1 :]
            if app is not None and task in work.tasks_of_graph[app]:
                return app, task
        raise ValueError(f"the step {step!r} names no application or task")


def _gap(entry: Mapping[str, Any], workload: Mapping[str, Any]) -> tuple[float, bool]:
    """Between the entry's jobs, or 0 unless they are a stream; and whether it is a period."""
    if entry["period"]:
        return entry["period"], True
    arrivals = entry["arrivals"] or workload["arrivals"]
    gap = 1 / arrivals["rate"] if arrivals["rate"] else arrivals["gap"] or arrivals["mean_gap"]
    return gap or 0.0, arrivals["process"] == "periodic"


def _reactions(steps: list[_Step], run: ChainRun) -> _Walks:
    """From a read, through that step's next job, and then each first read of what is written."""
    missed = where(run.measured[steps[0].job[:-1]])
    places = [missed, missed + 1]
    for writer, reader in pairwise(steps):
        # A walk that has run off the end stays there.
        written = np.append(writer.write, np.inf)[places[-1]]
        places.append(np.searchsorted(reader.read, written))
    return _Walks([steps[0], *steps], np.column_stack(places)[places[-1] < len(steps[-1].job)])


def _ages(steps: list[_Step], run: ChainRun) -> _Walks:
    """Back from a write, through each last write before a read. Of equals, the newest counts."""
    places = [where(run.measured[steps[-1].job] & (steps[-1].read <= run.arrivals_end))]
    for reader, writer in pairwise(reversed(steps)):
        order = writer.write.argsort(kind="stable")
        read = np.append(reader.read, -np.inf)[places[-1]]
        places.append(np.append(-1, order)[np.searchsorted(writer.write[order], read, "right")])
    return _Walks(steps, np.column_stack(places[::-1])[places[-1] >= 0])


def check_chains(
    run: ChainRun, summary: Mapping[str, Any] | None, table: pd.DataFrame | None
) -> Iterator[str]:
    error = run.tick + 2 * slack(np.fmax.reduce(run.jobs.finish, initial=0.0))
    listed = None if table is None else _listed_walks(table, run)
    for name, chain in run.chains.items():
        steps = [run.step(step, chain["communication"]) for step in chain["path"]]
        reactions, ages = _reactions(steps, run), _ages(steps, run)
        for metric, walks, reduce in (
            ("max_reaction", reactions, np.max),
            ("max_age", ages, np.max),
            ("mean_age", ages, np.mean),
        ):
            due = run.time(float(reduce(walks.lengths))) if len(walks.places) else nan
            found = figure(summary, f"{name}.{metric}") if summary else due
            agree = abs(found - due) <= error + slack(np.array(due))
            if not (agree or (np.isnan(found) and np.isnan(due))):
                values = f"{show(found)} as its {name}.{metric} instead of {show(due)}"
                yield f"The summary has {values}."
            if listed is None or metric == "mean_age":
                continue
            if not _is_a_longest(listed.get((name, metric), []), walks):
                yield f"The chains table does not hold a walk that gives {name}.{metric}."


_Listed = list[tuple[str, int, float, float]]


def _listed_walks(table: pd.DataFrame, run: ChainRun) -> dict[tuple[str, str], _Listed]:
    """By chain and figure: the step, the job's position, the read and the write of each row."""
    chain, metric, step = (Names(table[name]) for name in ("chain", "figure", "step"))
    job = run.jobs.ids.get_indexer(table["job"].to_numpy())
    read, write = (run.ticks(floats(table[name])) for name in ("read", "write"))
    walks: dict[tuple[str, str], _Listed] = {}
    for row in range(len(table)):
        visit = step[row], job[row], read[row], write[row]
        walks.setdefault((chain[row], metric[row]), []).append(visit)
    return walks


def _is_a_longest(listed: _Listed, walks: _Walks) -> bool:
    if not len(walks.places) or len(listed) != len(walks.steps):
        return not listed and not len(walks.places)
    longest = walks.lengths.max()
    fits = walks.lengths >= longest - slack(walks.steps[-1].write.max())
    for step, places, (name, job, read, write) in zip(
        walks.steps, walks.places.T, listed, strict=True
    ):
        fits &= (step.name == name) & (step.job[places] == job)
        for times, time in (step.read[places], read), (step.write[places], write):
            fits &= np.abs(times - time) <= slack(times)
    return bool(fits.any())
