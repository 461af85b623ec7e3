"""Checks a finished schedule against the rules, from plain data alone.

This package imports nothing else from soc_sim, so that a mistake in the engine or the model is
not repeated here. Each rule is a generator of sentences.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import pandas as pd

from .admission import check_admission
from .chains import CHAIN_COLUMNS, ChainRun, check_chains
from .chip import ChipArrays, ChipRows, Work, check_completion, check_cost_columns, check_job_costs
from .clusters import check_cluster_schedule
from .durations import Pace, check_durations
from .jobs import check_assignment, check_spans
from .memory import MEMORY_COLUMNS, MemoryUse, check_memory, check_no_waits
from .pieces import (
    PIECE_COLUMNS,
    PieceRows,
    Pieces,
    check_affinity,
    check_occupancy,
    check_piece_counts,
    check_piece_table,
    check_preemptions,
    jobs_that_end_promptly,
)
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
    usual_speeds,
)
from .run_times import RunTimes
from .setup import check_setups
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
    check_hops,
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
    pieces: pd.DataFrame | None = None,
    chains: pd.DataFrame | None = None,
    memory: pd.DataFrame | None = None,
    links: pd.DataFrame | None = None,
) -> list[str]:
    """One sentence for each violation, up to MAX_VIOLATIONS; none when the schedule is legal.

    `platform`, `workload` and `apps` are the models' JSON dumps; a shared interconnect needs
    `transfers`. Further `apps` with a `job` are the graphs that those jobs drew for themselves.
    A malformed table (unknown names, missing times) is reported alone, since the
    other rules would only echo it. Run and transfer times may be off by a `tick`. A chip
    with a governor, heat, leakage or a cap needs `domains` and `power`, pre-empted tasks need
    `pieces`, and traffic in a limited memory needs `memory`. A `summary` has its energy, power,
    pre-emptions, use of memory and chains checked, and so have the worst walks in `chains`
    and the hops of a mesh in `links`.
    """
    if problems := collect(check_shapes(tasks, jobs, TASK_COLUMNS)):
        return problems
    chip = ChipArrays(platform, tick)
    work = Work(apps)
    job_table = Jobs(jobs, work.app_index)
    if problems := collect(check_job_table(job_table)):
        return problems
    rows = ChipRows(tasks, job_table, work, chip)
    if problems := collect(check_task_table(rows, job_table), check_cost_columns(rows)):
        return problems
    listed = None
    if pieces is not None and len(pieces):
        if problems := collect(check_columns("pieces", pieces, PIECE_COLUMNS)):
            return problems
        listed = PieceRows(pieces, rows, job_table, work, chip)
        if problems := collect(check_piece_table(listed, job_table)):
            return problems
    if problems := collect(check_piece_counts(tasks, rows, listed)):
        return problems
    held = Pieces(rows, listed, chip)
    rows.input_pe = held.pe[held.is_first]
    if chains is not None and (problems := collect(check_columns("chains", chains, CHAIN_COLUMNS))):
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
    activities = activities_of(clocks, held, work, end, recorded)

    if platform["interconnect"]["model"] == "shared":
        if transfers is None:
            return ["The interconnect is shared, but there is no transfers table."]
        if problems := collect(check_columns("transfers", transfers, TRANSFER_COLUMNS)):
            return problems
        sent = Transfers(transfers, job_table, work, chip)
        if problems := collect(check_transfer_table(sent, job_table)):
            return problems
        input_rules: Iterator[str] = chain(
            check_shared_inputs(sent, rows, work, chip),
            check_hops(sent, links, chip, summary or {}),
        )
    else:
        input_rules = check_ideal_inputs(rows, work, chip)
    times = RunTimes(apps, platform, workload, tick, usual_speeds(clocks, chip))
    pace = Pace(*mean_speeds(activities, held))
    uses_memory = times.traffic[held.task, chip.type_of_pe[held.pe]] > 0
    memory_rules: Iterator[str] = iter(())
    if uses_memory.any():
        if memory is None:
            return ["Tasks have traffic in a limited memory, but there is no memory table."]
        if problems := collect(check_columns("memory", memory, MEMORY_COLUMNS)):
            return problems
        use = MemoryUse(held, times, chip, activities, pace)
        pace, memory_rules = use.pace, check_memory(use, memory, summary or {}, tick)
    # A change of frequency can round the rest of a task to nothing, late in an instant.
    prompt = None if recorded else jobs_that_end_promptly(held, job_table, uses_memory)
    return collect(
        check_completion(rows, job_table, work),
        check_preemptions(held, rows, chip, summary or {}),
        check_setups(held, platform, apps, work, chip),
        check_durations(held, rows, times, chip, pace),
        check_no_waits(held, uses_memory),
        memory_rules,
        check_occupancy(held),
        check_affinity(held, workload.get("apps", ()), apps, work, times, chip),
        check_assignment(rows, job_table),
        input_rules,
        check_admission(job_table, workload, prompt),
        check_spans(jobs, job_table),
        check_job_costs(jobs, job_table, tasks, rows),
        check_pe_energy(jobs, job_table, held, activities, platform),
        check_power(platform, activities, recorded, summary or {}, tick),
        check_chains(ChainRun(workload, jobs, job_table, rows, work, tick), summary, chains)
        if workload.get("chains")
        else iter(()),
    )


CHECKERS: Mapping[str, Callable[..., list[str]]] = {
    "PEs": check_schedule,
    "clusters": check_cluster_schedule,
}
