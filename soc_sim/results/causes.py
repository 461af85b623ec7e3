"""Why each job took as long as it did: its deciding chain, and the latency's parts along it."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from soc_sim.results.record import NO_ROW, RunRecord

if TYPE_CHECKING:
    import pandas as pd


class LatencyParts(NamedTuple):
    """For each job, in ticks. They add up to its latency."""

    admission_wait: np.ndarray
    resource_wait: np.ndarray
    transfer: np.ndarray
    compute: np.ndarray


SPECIAL_PARTS = {
    "power_wait": "resource_wait",
    "preempted": "resource_wait",
    "setup": "resource_wait",
    "memory_wait": "compute",
}
"""The parts of a latency that only some chips have, and the usual part that holds each."""


def latency_parts_of(jobs: "pd.DataFrame") -> "pd.DataFrame":
    """Columns that add up to each job's latency, with each special wait apart if there is any."""
    parts = jobs[list(LatencyParts._fields)]
    for special, within in SPECIAL_PARTS.items():
        if special in jobs and jobs[special].any():
            rest = parts[within] - jobs[special]
            # A difference may leave a rounding error.
            rest = rest.mask(rest < 1e-12 * jobs[within], 0)
            parts = parts.assign(**{within: rest, special: jobs[special]})
    return parts


def deciding_rows(record: RunRecord) -> np.ndarray:
    """The executions met on the way back from each job's last, from cause to cause."""
    rows, steps = record.jobs.last, []
    while len(rows := rows[rows != NO_ROW]):
        steps.append(rows)
        rows = record.executions.cause[rows]
    return np.concatenate([rows, *steps])


def by_job(record: RunRecord, amounts: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
    """Adds up an amount that each execution has, over those rows. A dropped job has no number."""
    jobs = record.jobs
    sums = np.bincount(record.executions.job_row[rows], amounts[rows], len(jobs.job))
    return np.where(np.isnan(jobs.finish), np.nan, sums)


def _zero_by_job(record: RunRecord) -> np.ndarray:
    return np.where(np.isnan(record.jobs.finish), np.nan, 0.0)


def latency_parts(record: RunRecord, deciding: np.ndarray) -> LatencyParts:
    jobs, executions, stretches = record.jobs, record.executions, record.stretches
    # On a cluster a task starts with its upload, which is a transfer.
    lengths = stretches.finish - stretches.start
    computing = lengths if stretches.speed.all() else np.where(stretches.speed > 0, lengths, 0)
    transfer = by_job(record, executions.transfer, deciding)
    compute = by_job(record, stretches.by_execution(computing), deciding)
    # Only times too large to be exact can leave this below 0.
    waiting = np.maximum(jobs.finish - jobs.admitted - transfer - compute, 0)
    return LatencyParts(jobs.admitted - jobs.arrival, waiting, transfer, compute)


def power_wait(record: RunRecord, deciding: np.ndarray, parts: LatencyParts) -> np.ndarray:
    """For each job, the share of its `resource_wait` in which only the cap kept the PE idle."""
    waits, executions = record.power_waits, record.executions
    if not len(waits.ticks):
        return _zero_by_job(record)
    ticks = np.bincount(waits.execution_row, waits.ticks, len(executions.task))
    return np.minimum(by_job(record, ticks, deciding), parts.resource_wait)


def along_the_chain(
    record: RunRecord, deciding: np.ndarray, of_stretches: np.ndarray
) -> np.ndarray:
    """For each job, the sum of some ticks over its deciding tasks."""
    if not of_stretches.any():
        return _zero_by_job(record)
    return by_job(record, record.stretches.by_execution(of_stretches), deciding)


def preempted_wait(
    record: RunRecord, deciding: np.ndarray, parts: LatencyParts, setup: np.ndarray
) -> np.ndarray:
    """For each job, the share of its `resource_wait` in which a task was stopped or switching."""
    executions, stretches = record.executions, record.stretches
    if not stretches.resumes.any():
        return _zero_by_job(record)
    spans = by_job(record, executions.finish - executions.start, deciding)
    return np.clip(spans - parts.compute - setup, 0, parts.resource_wait)
