"""Checks a finished schedule against the rules, from plain data alone.

This package imports nothing else from soc_sim, so that a mistake in the engine or the model is
not repeated here. Each rule is a generator of sentences.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from .chip import ChipArrays, ChipRows, Work, check_completion, check_durations, check_occupancy
from .clusters import check_cluster_schedule
from .jobs import check_admission, check_assignment, check_spans
from .power import (
    DOMAIN_COLUMNS,
    POWER_COLUMNS,
    Recorded,
    Spans,
    activities_of,
    check_pe_energy,
    check_power,
    check_recorded,
    clock_domains,
    mean_speeds,
    needs_tables,
    spans_by_domain,
)
from .tables import (
    MAX_VIOLATIONS,
    TASK_COLUMNS,
    Jobs,
    check_columns,
    check_job_table,
    check_shapes,
    check_task_table,
    collect,
)
from .transfers import (
    TRANSFER_COLUMNS,
    Transfers,
    check_ideal_inputs,
    check_shared_inputs,
    check_transfer_table,
)

__all__ = ["CHECKERS", "MAX_VIOLATIONS", "check_cluster_schedule", "check_schedule"]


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
    if problems := collect(check_shapes(tasks, jobs, TASK_COLUMNS)):
        return problems
    chip = ChipArrays(platform, tick)
    work = Work(apps, platform)
    job_table = Jobs(jobs, work.app_index)
    if problems := collect(check_job_table(job_table)):
        return problems
    rows = ChipRows(tasks, job_table, work, chip)
    if problems := collect(check_task_table(rows, job_table)):
        return problems

    clocks, recorded = clock_domains(platform), None
    end = max(rows.finish.max(initial=0.0), (summary or {}).get("window_end") or 0.0)
    if needs_tables(platform, clocks) and end > 0:
        if domains is None or power is None:
            return ["The chip's power varies, but the domains or the power table is missing."]
        if problems := collect(
            check_columns("domains", domains, DOMAIN_COLUMNS),
            check_columns("power", power, POWER_COLUMNS),
        ):
            return problems
        recorded = Recorded(Spans("the chip", power), spans_by_domain(domains, clocks))
        if problems := collect(check_recorded(recorded, domains, clocks, end)):
            return problems
    activities = activities_of(clocks, rows, work, end, recorded)

    if platform["interconnect"]["model"] == "shared":
        if transfers is None:
            return ["The interconnect is shared, but there is no transfers table."]
        if problems := collect(check_columns("transfers", transfers, TRANSFER_COLUMNS)):
            return problems
        sent = Transfers(transfers, job_table, work, chip)
        if problems := collect(check_transfer_table(sent, job_table)):
            return problems
        input_rules = check_shared_inputs(sent, rows, work, chip)
    else:
        input_rules = check_ideal_inputs(rows, work, chip)
    speed, changes = mean_speeds(activities, rows)
    return collect(
        check_completion(rows, job_table, work),
        check_durations(rows, work, chip, speed, changes, workload["noise"]),
        check_occupancy(rows),
        check_assignment(rows, job_table),
        input_rules,
        check_admission(job_table, workload["capacity"], workload["when_full"]),
        check_spans(jobs, job_table),
        check_pe_energy(jobs, job_table, rows, activities, platform),
        check_power(platform, activities, recorded, summary or {}, tick),
    )


CHECKERS: Mapping[str, Callable[..., list[str]]] = {
    "PEs": check_schedule,
    "clusters": check_cluster_schedule,
}
