"""The rules for jobs on any platform: when they enter and finish, and their derived columns.

The tables do not order the events of one instant, so any order that is legal is accepted.
"""

from collections.abc import Iterator
from heapq import heappop, heappush

import numpy as np
import pandas as pd

from .tables import Executions, Floats, Ints, Jobs, before, differ, floats, show, slack, where


def check_admission(jobs: Jobs, capacity: int | None, when_full: str) -> Iterator[str]:
    """Jobs enter by priority and arrival, within the capacity; only a full system holds them."""
    for job in where(before(jobs.admitted, jobs.arrival)):
        yield (
            f"Job {jobs.ids[job]} is admitted at {show(jobs.admitted[job])}, "
            f"before it arrives at {show(jobs.arrival[job])}."
        )
    limit = np.inf if capacity is None else capacity
    population = _Population(jobs.admitted[jobs.completed], jobs.finish[jobs.completed])
    yield from _check_capacity(jobs, limit)
    if before(jobs.arrival, jobs.admitted).any():
        yield from _check_order(jobs)
    yield from _check_waits(jobs, population, limit, when_full)
    yield from _check_drops(jobs, population, limit, when_full)


class _Population:
    """Counts the jobs in the system."""

    def __init__(self, admitted: Floats, finish: Floats) -> None:
        self._admitted = np.sort(admitted)
        self._finish = np.sort(finish)

    def after(self, times: Floats) -> Ints:
        """Once everything at that instant has happened."""
        return _up_to(self._admitted, times) - _up_to(self._finish, times)

    def most_during(self, times: Floats) -> Ints:
        return _up_to(self._admitted, times) - _short_of(self._finish, times)

    def throughout(self, times: Floats) -> Ints:
        """Exact only when no job enters and leaves in one instant."""
        return _short_of(self._admitted, times) - _up_to(self._finish, times)


def _up_to(events: Floats, times: Floats) -> Ints:
    return np.searchsorted(events, times + slack(times), side="right")


def _short_of(events: Floats, times: Floats) -> Ints:
    return np.searchsorted(events, times - slack(times), side="left")


def _check_capacity(jobs: Jobs, limit: float) -> Iterator[str]:
    stays = before(jobs.admitted, jobs.finish)
    staying = _Population(jobs.admitted[stays], jobs.finish[stays])
    # A job that takes no time still needs a slot, but may use it before the others enter.
    inside = np.where(stays, staying.after(jobs.admitted), staying.throughout(jobs.admitted) + 1)
    for job in where(jobs.completed & (inside > limit)):
        yield (
            f"Job {jobs.ids[job]} is admitted at {show(jobs.admitted[job])}, which makes "
            f"{inside[job]} jobs in a system of capacity {limit}."
        )


def _check_order(jobs: Jobs) -> Iterator[str]:
    """Going through the jobs as they are admitted, none that is waiting may come before it."""
    arrivals = where(jobs.completed)
    arrivals = arrivals[np.argsort(jobs.arrival[arrivals], kind="stable")].tolist()
    waiting: list[tuple[float, float, int]] = []
    arrived = 0
    for job in sorted(arrivals, key=jobs.admitted.item):
        now, own = jobs.admitted[job], (-jobs.priority[job], jobs.arrival[job])
        while arrived < len(arrivals) and before(jobs.arrival[arrivals[arrived]], now):
            other, arrived = arrivals[arrived], arrived + 1
            heappush(waiting, (-jobs.priority[other], jobs.arrival[other], other))
        while waiting and not before(now, jobs.admitted[waiting[0][2]]):
            heappop(waiting)
        if waiting and waiting[0][:2] < own:
            urgency, _, overtaken = waiting[0]
            why = "is more urgent" if urgency < own[0] else "arrived earlier"
            yield (
                f"Job {jobs.ids[job]} is admitted at {show(now)}, ahead of job "
                f"{jobs.ids[overtaken]}, which {why} and is admitted at "
                f"{show(jobs.admitted[overtaken])}."
            )


def _check_waits(
    jobs: Jobs, population: _Population, limit: float, when_full: str
) -> Iterator[str]:
    def waits(job: int) -> str:
        span = f"from {show(jobs.arrival[job])} to {show(jobs.admitted[job])}"
        return f"Job {jobs.ids[job]} waits {span}"

    if when_full != "wait":
        for job in where(before(jobs.arrival, jobs.admitted)):
            yield f"{waits(job)}, but no job waits under 'when_full: {when_full}'."
        return
    # A wait can first meet a free slot only as it begins or as some job finishes.
    instants = np.sort(np.concatenate([jobs.arrival, jobs.finish[jobs.completed]]))
    with_room = np.append(instants[population.after(instants) < limit], np.inf)
    first_room = with_room[np.searchsorted(with_room, jobs.arrival)]
    for job in where(before(first_room, jobs.admitted)):
        yield f"{waits(job)}, though the system has room at {show(first_room[job])}."


def _check_drops(
    jobs: Jobs, population: _Population, limit: float, when_full: str
) -> Iterator[str]:
    if when_full != "drop":
        unjustified, reason = jobs.dropped, f"but no job is dropped under 'when_full: {when_full}'"
    else:
        unjustified = jobs.dropped & (population.most_during(jobs.arrival) < limit)
        reason = "though the system has room"
    for job in where(unjustified):
        yield f"Job {jobs.ids[job]} is dropped at {show(jobs.arrival[job])}, {reason}."


def check_assignment(rows: Executions, jobs: Jobs) -> Iterator[str]:
    admitted = jobs.admitted[rows.job]
    for row in where(before(rows.assigned, admitted)):
        times = f"at {show(rows.assigned[row])}, before its job's admission"
        yield rows.says(row, f"was assigned {times} at {show(admitted[row])}")
    for row in where(before(rows.start, rows.assigned)):
        yield rows.says(row, f"starts before its assignment at {show(rows.assigned[row])}")


def check_job_finish(jobs: Jobs, last_done: Floats) -> Iterator[str]:
    """`last_done` is NaN for a job with a task that never ran."""
    for job in where(differ(jobs.finish, last_done)):
        yield (
            f"Job {jobs.ids[job]} finishes at {show(jobs.finish[job])}, "
            f"but its last task is done at {show(last_done[job])}."
        )


def check_spans(table: pd.DataFrame, jobs: Jobs) -> Iterator[str]:
    error = slack(jobs.finish)
    yield from check_job_column(table, jobs, "jet", jobs.finish - jobs.admitted, error)
    yield from check_job_column(table, jobs, "latency", jobs.finish - jobs.arrival, error)


def check_job_column(
    table: pd.DataFrame, jobs: Jobs, name: str, due: Floats, error: Floats
) -> Iterator[str]:
    if name not in table.columns:
        return
    listed, due = floats(table[name]), np.where(jobs.completed, due, np.nan)
    agree = (np.abs(listed - due) <= error) | (np.isnan(listed) & np.isnan(due))
    for job in where(~agree):
        values = f"{show(listed[job])} as its {name} instead of {show(due[job])}"
        yield f"Job {jobs.ids[job]} has {values}."


def joules_by_job(
    jobs: Jobs, rows: Executions, per_time: Floats, begin: Floats, end: Floats
) -> tuple[Floats, Floats]:
    """Each job's total, and the error that rounding the times and then the sum may cause."""

    def by_job(values: Floats) -> Floats:
        return np.bincount(rows.job, values, minlength=len(jobs.ids)).astype(float)

    total = by_job(per_time * (end - begin))
    terms = by_job(np.ones(len(end)))
    return total, by_job(per_time * slack(end)) + np.sqrt(terms) * slack(total)
