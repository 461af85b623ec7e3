"""Checks a finished schedule against the rules, from plain data alone.

This package imports nothing else from soc_sim, so that a mistake in the engine or the model is
not repeated here. Each rule is a generator of sentences.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import pandas as pd

from .admission import check_admission
from .batch_rules import check_batch_completion, check_fixed, check_fluid, check_phase_order
from .batches import BATCH_COLUMNS, Batches, BatchRows, CloudArrays, check_batch_table
from .chip import ChipArrays, Work
from .completion import check_completion
from .deliveries import SharedDeliveries, check_ends, check_every_copy_sends, check_starts
from .domains import clock_domains, needs_tables
from .durations import check_durations, check_occupancy
from .history import Recorded, histories_of
from .job_columns import check_cluster_columns, check_pe_energy, check_spans
from .power import check_power
from .precedence import check_assignment, check_precedence, ideal_arrival
from .spans import (
    DOMAIN_COLUMNS,
    POWER_COLUMNS,
    Spans,
    check_cover,
    check_domain_names,
    check_frequencies,
    spans_by_domain,
)
from .tables import (
    JOB_COLUMNS,
    TASK_COLUMNS,
    Jobs,
    Rows,
    check_columns,
    check_job_table,
    check_task_table,
)
from .transfers import TRANSFER_COLUMNS, Transfers, check_transfer_table, check_transfers

__all__ = ["CHECKERS", "MAX_VIOLATIONS", "check_cluster_schedule", "check_schedule"]

MAX_VIOLATIONS = 100


def check_schedule(
    platform: Mapping[str, Any],
    workload: Mapping[str, Any],
    apps: Sequence[Mapping[str, Any]],
    tasks: pd.DataFrame,
    jobs: pd.DataFrame,
    transfers: pd.DataFrame | None = None,
    tick: float = 0.0,
    domains: pd.DataFrame | None = None,
    power: pd.DataFrame | None = None,
    summary: Mapping[str, Any] | None = None,
) -> list[str]:
    """One sentence for each violation, up to MAX_VIOLATIONS; none when the schedule is legal.

    `platform`, `workload` and `apps` are the models' JSON dumps; a shared interconnect needs
    `transfers`. A malformed table (unknown names, missing times) is reported alone, since the
    other rules would only echo it. Run and transfer times may be off by a `tick`. A chip
    with a governor, heat, leakage or a cap needs `domains` and `power`. A `summary` has its
    energy and power checked.
    """
    if problems := _collect(_check_shapes(tasks, jobs, TASK_COLUMNS)):
        return problems
    chip = ChipArrays(platform, tick)
    work = Work(apps, platform)
    job_table = Jobs(jobs, work.app_index)
    if problems := _collect(check_job_table(job_table)):
        return problems
    rows = Rows(tasks, job_table, work, chip)
    if problems := _collect(check_task_table(rows, job_table)):
        return problems

    clocks, recorded = clock_domains(platform), None
    end = max(rows.finish.max(initial=0.0), (summary or {}).get("window_end") or 0.0)
    if needs_tables(platform, clocks) and end > 0:
        if domains is None or power is None:
            return ["The chip's power varies, but the domains or the power table is missing."]
        if problems := _collect(
            check_columns("domains", domains, DOMAIN_COLUMNS),
            check_columns("power", power, POWER_COLUMNS),
        ):
            return problems
        recorded = Recorded(Spans("the chip", power), spans_by_domain(domains, clocks))
        if problems := _collect(
            check_domain_names(domains, clocks),
            *(check_cover(spans, end) for spans in (recorded.chip, *recorded.domains)),
            *map(check_frequencies, recorded.domains, clocks),
        ):
            return problems
    histories = histories_of(clocks, rows, work, end, recorded)

    if platform["interconnect"]["model"] == "shared":
        if transfers is None:
            return ["The interconnect is shared, but there is no transfers table."]
        if problems := _collect(check_columns("transfers", transfers, TRANSFER_COLUMNS)):
            return problems
        sent = Transfers(transfers, job_table, work, chip)
        if problems := _collect(check_transfer_table(sent, job_table)):
            return problems
        deliveries = SharedDeliveries(sent, rows, chip)
        data_rules = [
            check_precedence(rows, work, deliveries.arrival, tick),
            check_transfers(sent, work, chip),
            check_starts(deliveries),
            check_ends(deliveries, work),
            check_every_copy_sends(deliveries, work),
        ]
    else:
        data_rules = [check_precedence(rows, work, ideal_arrival(rows, chip), tick)]
    return _collect(
        check_completion(rows, job_table, work),
        check_durations(rows, work, chip, histories, workload["noise"]),
        check_occupancy(rows),
        check_assignment(rows, job_table),
        *data_rules,
        check_admission(job_table, workload["capacity"], workload["when_full"]),
        check_spans(jobs, job_table),
        check_pe_energy(jobs, job_table, rows, histories, platform),
        check_power(platform, histories, recorded, summary or {}, tick),
    )


def check_cluster_schedule(
    platform: Mapping[str, Any],
    workload: Mapping[str, Any],
    objective: Mapping[str, float],
    batches: Sequence[Mapping[str, Any]],
    tasks: pd.DataFrame,
    jobs: pd.DataFrame,
    tick: float = 0.0,
    **_of_chips: object,
) -> list[str]:
    """As `check_schedule`, for clusters.

    `batches[j]` holds the tasks of job j, as three sequences of one length: "queues" (positions
    among the platform's queues), "data" and "cycles".
    """
    if problems := _collect(_check_shapes(tasks, jobs, (*TASK_COLUMNS, *BATCH_COLUMNS))):
        return problems
    cloud = CloudArrays(platform, tick)
    job_table = Jobs(jobs, {"batch": 0})
    if problems := _collect(check_job_table(job_table)):
        return problems
    expected = Batches(batches, job_table, cloud)
    rows = BatchRows(tasks, job_table, expected, cloud)
    if problems := _collect(
        check_task_table(rows, job_table), check_batch_table(rows, job_table, expected)
    ):
        return problems
    check_sharing = check_fluid if platform["sharing"] == "fluid" else check_fixed
    return _collect(
        check_batch_completion(rows, job_table, expected),
        check_assignment(rows, job_table),
        check_phase_order(rows),
        check_sharing(rows, cloud, workload["noise"]["cv"] if workload["noise"] else 0),
        check_admission(job_table, workload["capacity"], workload["when_full"]),
        check_spans(jobs, job_table),
        check_cluster_columns(jobs, job_table, rows, cloud, objective),
    )


CHECKERS: Mapping[str, Callable[..., list[str]]] = {
    "PEs": check_schedule,
    "clusters": check_cluster_schedule,
}


def _check_shapes(
    tasks: pd.DataFrame, jobs: pd.DataFrame, task_columns: Sequence[str]
) -> Iterator[str]:
    if len(jobs) == 0:
        yield "The jobs table is empty."
        return
    yield from check_columns("tasks", tasks, task_columns)
    yield from check_columns("jobs", jobs, JOB_COLUMNS)


def _collect(*rules: Iterator[str]) -> list[str]:
    return list(islice((sentence for rule in rules for sentence in rule), MAX_VIOLATIONS))
