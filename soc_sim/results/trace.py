"""The run record as the tables of a trace: job by job, with names, in the platform's unit."""

from collections.abc import Callable, Sequence
from functools import partial
from math import inf
from typing import Any

import numpy as np

from soc_sim.model.arrivals import first_jobs
from soc_sim.model.scenario import Scenario
from soc_sim.results.chains import JOB, READ, WRITE, ChainTally
from soc_sim.results.record import ChipRows, DomainRows, RunRecord, StretchRows
from soc_sim.results.tally import JobFigures

Columns = dict[str, np.ndarray]


class TraceTables:
    def __init__(self, scenario: Scenario, seed: int) -> None:
        self._scenario = scenario
        self._seed = seed
        self._parts: dict[str, list[Columns]] = {
            "tasks": [],
            "jobs": [],
            "transfers": [],
            "pieces": [],
        }
        self._spans: dict[str, list[Columns]] = {"domains": [], "power": [], "memory": []}

    def add(self, record: RunRecord, figures: JobFigures) -> None:
        self._parts["tasks"].append(self._task_rows(record, figures))
        self._parts["jobs"].append(self._job_rows(record, figures))
        if self._scenario.preempts:
            self._parts["pieces"].append(self._piece_rows(record))
        if self._scenario.links:
            self._parts["transfers"].append(self._transfer_rows(record))
        if self._scenario.has_traffic:
            (start, finish, demand), time = record.memory, self._scenario.timebase.time
            self._spans["memory"].append(
                {"start": time(start), "finish": time(finish), "demand": demand.copy()}
            )
        if self._scenario.is_dynamic:
            self._spans["domains"].append(self._domain_rows(record.domains))
            self._spans["power"].append(self._power_rows(record.chip))

    def tables(self, chains: Sequence[ChainTally]) -> dict[str, Columns]:
        """Call it once, at the end: it lets go of each part as soon as that is copied."""
        scenario = self._scenario
        tables = {name: _sorted(parts, "job") for name, parts in self._parts.items() if parts}
        tasks, jobs = tables["tasks"], tables["jobs"]
        tasks |= scenario.task_columns(self._seed, tasks["job"], tasks["app"], tasks["task"])
        tasks["resource"] = _named(tasks["resource"], scenario.resource_names)
        if pieces := tables.get("pieces"):
            pieces |= scenario.task_columns(
                self._seed, pieces["job"], pieces["app"], pieces["task"]
            )
            pieces["resource"] = _named(pieces["resource"], scenario.resource_names)
        if scenario.objective_metric == "cost":
            jobs["cost"] = scenario.cost(jobs["jet"], jobs["energy"])
        if scenario.workload.has_priorities:
            jobs["priority"] = first_jobs(scenario, self._seed, len(jobs["job"])).priority
        if sent := tables.get("transfers"):
            for task, pe in (("parent", "source"), ("task", "target")):
                names = scenario.task_columns(self._seed, sent["job"], sent["app"], sent[task])
                sent[task], sent[pe] = names["task"], _named(sent[pe], scenario.resource_names)
            sent["link"] = _named(sent["link"], [*scenario.link_names, "mesh"])
        for table in tables.values():
            table["app"] = _named(table["app"], scenario.app_names)
        if chains:
            tables["chains"] = self._worst_walks(chains)
        return tables | {
            name: _sorted(parts, "start") for name, parts in self._spans.items() if parts
        }

    def _task_rows(self, record: RunRecord, figures: JobFigures) -> Columns:
        rows, time = record.executions, self._scenario.timebase.time
        critical = np.zeros(len(rows.task), bool)
        critical[figures.deciding_rows] = True
        return {
            "job": record.jobs.job[rows.job_row],
            "app": record.jobs.app[rows.job_row],
            "task": rows.task.copy(),
            "resource": rows.resource.copy(),
            "start": time(rows.start),
            "finish": time(rows.finish),
            "duplicate": rows.duplicate.astype(bool),
            "assigned": time(rows.assigned),
            "ready": time(rows.ready),
            "critical": critical,
            "transfer": time(rows.transfer),
            **({"preemptions": _preemptions(record)} if self._scenario.preempts else {}),
            **self._costs(record.stretches, record.stretches.by_execution),
        }

    def _costs(self, rows: Any, add_up: Callable[[np.ndarray], np.ndarray] = np.asarray) -> Columns:
        """The two columns that only some chips have."""
        scenario = self._scenario
        has = {"setup": scenario.has_setup, "memory_wait": scenario.has_traffic}
        return {
            n: scenario.timebase.time(add_up(getattr(rows, n)).astype(float)) for n in has if has[n]
        }

    def _piece_rows(self, record: RunRecord) -> Columns:
        """Of the tasks that were pre-empted. A piece has several stretches if its speed changes."""
        is_broken = _preemptions(record)[record.stretches.execution_row] > 0
        rows = StretchRows._make(column[is_broken] for column in record.stretches)
        begins = (np.diff(rows.execution_row, prepend=-1) > 0) | (rows.resumes > 0)
        first, last = np.flatnonzero(begins), np.flatnonzero(np.roll(begins, -1))
        switching = np.where(rows.speed > 0, 0, rows.finish - rows.start - rows.setup)
        by_piece = partial(np.bincount, begins.cumsum() - 1, minlength=len(first))
        execution, time = rows.execution_row[first], self._scenario.timebase.time
        job_row = record.executions.job_row[execution]
        return {
            "job": record.jobs.job[job_row],
            "app": record.jobs.app[job_row],
            "task": record.executions.task[execution],
            "resource": rows.resource[first],
            "start": time(rows.start[first]),
            "finish": time(rows.finish[last]),
            "switch": time(by_piece(switching).astype(float)),
            **self._costs(rows, by_piece),
        }

    def _worst_walks(self, chains: Sequence[ChainTally]) -> Columns:
        rows, time = [], self._scenario.timebase.time
        for tally in chains:
            name, steps = tally.chain.name, [step.name for step in tally.chain.steps]
            for figure, worst in (("max_reaction", tally.reaction), ("max_age", tally.age)):
                named = zip([steps[0], *steps][-len(worst.walk) :], worst.walk, strict=False)
                rows += [
                    (name, figure, step, int(job[JOB]), time(job[READ]), time(job[WRITE]))
                    for step, job in named
                ]
        kinds = {
            "chain": object,
            "figure": object,
            "step": object,
            "job": int,
            "read": float,
            "write": float,
        }
        return {
            name: np.array([row[place] for row in rows], kind)
            for place, (name, kind) in enumerate(kinds.items())
        }

    def _job_rows(self, record: RunRecord, figures: JobFigures) -> Columns:
        jobs, time = record.jobs, self._scenario.timebase.time
        capped = {"power_wait": time(figures.power_wait)} if self._scenario.power_cap < inf else {}
        return {
            "job": jobs.job.copy(),
            "app": jobs.app.copy(),
            "arrival": time(jobs.arrival),
            "admitted": time(jobs.admitted),
            "finish": time(jobs.finish),
            "status": _named(np.isnan(jobs.finish).astype(int), ["completed", "dropped"]),
            "jet": time(figures.jet),
            "latency": time(figures.latency),
            **{part: time(ticks) for part, ticks in figures.parts._asdict().items()},
            "deadline": time(jobs.deadline),
            "tardiness": time(figures.tardiness),
            "energy": figures.energy,
            "warmup": figures.warmup,
            **capped,
            **self._costs(figures),
            **({"preempted": time(figures.preempted)} if self._scenario.preempts else {}),
        }

    def _transfer_rows(self, record: RunRecord) -> Columns:
        rows, time = record.transfers, self._scenario.timebase.time
        return rows._replace(
            start=time(rows.start),
            flow_start=time(rows.flow_start),
            finish=time(rows.finish),
            cancelled=rows.cancelled.astype(bool),
        )._asdict()

    def _domain_rows(self, rows: DomainRows) -> Columns:
        domains, time = self._scenario.domains, self._scenario.timebase.time
        first = np.cumsum([0, *(len(domain.points) for domain in domains)])
        mhz = np.array([point.mhz for domain in domains for point in domain.points])
        return {
            "domain": _named(rows.domain, [domain.name for domain in domains]),
            "start": time(rows.start),
            "finish": time(rows.finish),
            "mhz": mhz[first[rows.domain] + rows.level],
            "throttled": rows.throttled.astype(bool),
            "watts": rows.watts,
        }

    def _power_rows(self, rows: ChipRows) -> Columns:
        time = self._scenario.timebase.time
        return rows._replace(
            start=time(rows.start), finish=time(rows.finish), throttled=rows.throttled.astype(bool)
        )._asdict()


def _preemptions(record: RunRecord) -> np.ndarray:
    stretches = record.stretches
    resumed = stretches.execution_row[stretches.resumes > 0]
    return np.bincount(resumed, minlength=len(record.executions.task))


def _sorted(parts: Sequence[Columns], column: str) -> Columns:
    order = np.concatenate([part[column] for part in parts]).argsort(kind="stable")
    return {
        name: np.concatenate([part.pop(name) for part in parts]).take(order)
        for name in list(parts[0])
    }


def _named(numbers: np.ndarray, names: Sequence[str]) -> np.ndarray:
    return np.array(names, dtype=object).take(numbers)
