"""The derived columns of the jobs table, where present, follow from the recorded times."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .batches import BatchRows, CloudArrays
from .domains import has_power
from .history import History
from .numeric import Floats, seconds_in, show, slack, where
from .tables import Executions, Jobs, Rows, floats


def check_spans(table: pd.DataFrame, jobs: Jobs) -> Iterator[str]:
    error = slack(jobs.finish)
    yield from _check_column(table, jobs, "jet", jobs.finish - jobs.admitted, error)
    yield from _check_column(table, jobs, "latency", jobs.finish - jobs.arrival, error)


def check_pe_energy(
    table: pd.DataFrame,
    jobs: Jobs,
    rows: Rows,
    histories: Sequence[History],
    platform: Mapping[str, Any],
) -> Iterator[str]:
    watts, most = np.zeros((2, len(rows.start)))
    for history in histories:
        watts[history.rows], most[history.rows] = history.mean_watts()
    seconds = seconds_in(platform["time_unit"])
    energy, _ = _joules(jobs, rows, watts * seconds, rows.start, rows.finish)
    _, error = _joules(jobs, rows, most * seconds, rows.start, rows.finish)
    if not has_power(platform):
        energy = np.full(len(jobs.ids), np.nan)
    yield from _check_column(table, jobs, "energy", energy, error)


def check_cluster_columns(
    table: pd.DataFrame,
    jobs: Jobs,
    rows: BatchRows,
    cloud: CloudArrays,
    objective: Mapping[str, float],
) -> Iterator[str]:
    uploading = cloud.transfer_watts[rows.pe] * cloud.seconds
    computing = cloud.compute_watts[rows.pe] * cloud.seconds
    energy, error = np.add(
        _joules(jobs, rows, uploading, rows.start, rows.ready),
        _joules(jobs, rows, computing, rows.ready, rows.finish),
    )
    yield from _check_column(table, jobs, "energy", energy, error)

    per_time, per_joule = objective["latency"] * cloud.seconds, objective["energy"]
    cost = per_time * (jobs.finish - jobs.admitted) + per_joule * energy
    cost_error = per_time * slack(jobs.finish) + per_joule * error
    yield from _check_column(table, jobs, "cost", cost, cost_error)


def _joules(
    jobs: Jobs, rows: Executions, per_time: Floats, begin: Floats, end: Floats
) -> tuple[Floats, Floats]:
    """Each job's total, and the error that rounding the times and then the sum may cause."""

    def by_job(values: Floats) -> Floats:
        return np.bincount(rows.job, values, minlength=len(jobs.ids)).astype(float)

    total = by_job(per_time * (end - begin))
    terms = by_job(np.ones(len(end)))
    return total, by_job(per_time * slack(end)) + np.sqrt(terms) * slack(total)


def _check_column(
    table: pd.DataFrame, jobs: Jobs, name: str, due: Floats, error: Floats
) -> Iterator[str]:
    if name not in table.columns:
        return
    listed, due = floats(table[name]), np.where(jobs.completed, due, np.nan)
    agree = (np.abs(listed - due) <= error) | (np.isnan(listed) & np.isnan(due))
    for job in where(~agree):
        values = f"{show(listed[job])} as its {name} instead of {show(due[job])}"
        yield f"Job {jobs.ids[job]} has {values}."
