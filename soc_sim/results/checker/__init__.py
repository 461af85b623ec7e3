"""Checks a finished schedule against the rules, from plain data alone.

This package imports nothing else from soc_sim, so that a mistake in the engine or the model is
not repeated here. Each rule is a generator of sentences.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import pandas as pd

from .admission import check_admission
from .completion import check_completion
from .durations import check_durations
from .hardware import Hardware
from .occupancy import check_occupancy
from .precedence import check_precedence
from .tables import Jobs, Rows, check_columns, check_job_table, check_task_table
from .work import Work

__all__ = ["MAX_VIOLATIONS", "check_schedule"]

MAX_VIOLATIONS = 100


def check_schedule(
    platform: Mapping[str, Any],
    workload: Mapping[str, Any],
    apps: Sequence[Mapping[str, Any]],
    tasks: pd.DataFrame,
    jobs: pd.DataFrame,
) -> list[str]:
    """One sentence for each violation, up to MAX_VIOLATIONS; none when the schedule is legal.

    `platform`, `workload` and `apps` are the models' JSON dumps. A malformed table (unknown
    names, missing times) is reported alone, since the other rules would only echo it.
    """
    if len(jobs) == 0:
        return ["The jobs table is empty."]
    if problems := _collect(check_columns(tasks, jobs)):
        return problems
    hardware = Hardware(platform)
    work = Work(apps, platform)
    job_table = Jobs(jobs, work)
    if problems := _collect(check_job_table(job_table)):
        return problems
    rows = Rows(tasks, job_table, work, hardware)
    if problems := _collect(check_task_table(rows, job_table)):
        return problems
    return _collect(
        check_completion(rows, job_table, work),
        check_durations(rows, work, hardware, workload["noise"]),
        check_occupancy(rows),
        check_precedence(rows, job_table, work, hardware),
        check_admission(job_table, workload["capacity"], workload["when_full"]),
    )


def _collect(*rules: Iterator[str]) -> list[str]:
    return list(islice((sentence for rule in rules for sentence in rule), MAX_VIOLATIONS))
