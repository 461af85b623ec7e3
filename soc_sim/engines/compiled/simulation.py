"""A rule's run on the compiled engine: Python feeds it jobs and hands its record on."""

from collections.abc import Mapping, Sequence
from time import perf_counter
from typing import cast

import numpy as np

from soc_sim.engines.compiled.feeding import Rerun, SharedFeeding
from soc_sim.engines.compiled.loop import Need, resume
from soc_sim.engines.compiled.recording import RecordWriter
from soc_sim.engines.compiled.rules import FAULTS, CompiledRule
from soc_sim.engines.compiled.running import CompiledRun
from soc_sim.engines.compiled.state import (
    Chip,
    with_lines,
    with_paths,
    with_rests,
    with_tables,
)
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.graph_block import AnyGraph
from soc_sim.model.overhead import Overhead
from soc_sim.model.streams import Stream, stream
from soc_sim.results import record
from soc_sim.results.record import (
    RecordReader,
)
from soc_sim.scheduling.rules import facts
from soc_sim.scheduling.rules.reading import Reading
from soc_sim.support.stopwatch import TimeOffCpu

_UNUSED_RNG = stream(0, Stream.SCHEDULER)


def simulate(
    scenario: ChipScenario,
    seed: int,
    reading: Reading,
    overhead: Overhead | None,
    reader: RecordReader,
    rerun: Rerun | None = None,
) -> float:
    """Returns its seconds, without those of compiling."""
    settings, rule = _rule_settings(reading, scenario), cast(CompiledRule, None)

    def prepare(chip: Chip, graphs: Sequence[AnyGraph]) -> tuple[Chip, Mapping[str, int]]:
        nonlocal rule
        rule = CompiledRule(reading, scenario, graphs)
        chip, machine = with_tables(chip, rule.tables), scenario.machine
        chip = with_paths(chip, graphs) if reading.binds_late else chip
        if settings["preempts"]:
            chip = with_rests(chip, np.array(machine.preemptive))
        if reading.dispatches or settings["slices"]:
            chip = with_lines(chip, np.array(machine.slice_ticks) > 0)
        return chip, rule.settings

    run = CompiledRun(scenario, rerun or SharedFeeding(scenario, seed), settings, prepare, overhead)
    writer, most = RecordWriter(scenario, run.live, record.ROWS_IN_A_PART), record.ROWS_IN_A_PART
    draws = settings["order_draws"] or settings["score_draws"]
    rng = stream(seed, Stream.SCHEDULER) if draws else _UNUSED_RNG
    # With room for no row it returns at once, compiled or loaded.
    resume(run.chip, run.live, run.feed, writer.out, rng, 0)
    first_began, off_cpu, seconds, parts = perf_counter(), TimeOffCpu(), 0.0, 0
    while True:
        off_cpu.lost(perf_counter())
        began = perf_counter()
        try:
            need = resume(run.chip, run.live, run.feed, writer.out, rng, most)
        except FAULTS as fault:
            rule.check(run.live, fault)
            raise
        ended = perf_counter()
        seconds += max(ended - began - off_cpu.lost(ended), 0)
        writer.empty_logs(run.live.run[0])
        if need in (Need.JOBS, Need.SLOTS):
            if need == Need.JOBS and scenario.has_job_graphs:
                rule.check(run.live)
            run.supply(need)
            writer.fit_to(run.live)
        elif need != Need.EMPTY_LOGS:
            parts += 1
            if need == Need.NONE or parts.bit_count() == 1:
                rule.check(run.live)
            reader(writer.take_part(run.live, seconds, is_last=need == Need.NONE))
            if need == Need.NONE:
                return perf_counter() - first_began + run.drawing_seconds


def _rule_settings(reading: Reading, scenario: ChipScenario) -> dict[str, float]:
    """It works out only the facts that the rule reads, and looks ahead only when SimPy would."""
    order, score = (code.reads.keys() for code in (reading.order, reading.score))
    starts = reading.fills_gaps or bool(score & {"start", "finish", "inputs_at"})
    starts |= scenario.has_costs
    waits = reading.binds_late or reading.dispatches
    forecasts = {"free", "transfer", "earliest_finish"}
    return {
        "plans": reading.plans,
        "binds_late": reading.binds_late,
        "asks_when_free": waits,
        "fills_gaps": reading.fills_gaps,
        "reorders": reading.reorders,
        "earliest_first": reading.earliest_first,
        "open_jobs": reading.open_jobs(len(scenario.resource_names)),
        "dispatches": reading.dispatches,
        "preempts": reading.preempts and scenario.preempts,
        "slices": reading.preempts and any(scenario.machine.slice_ticks),
        "overdue": reading.rule.overdue,
        "leeway": reading.rule.leeway,
        "looks": waits or starts or bool(forecasts & (order | score)),
        "order_looks": "earliest_finish" in order,
        "score_looks": "earliest_finish" in score,
        "order_draws": "random" in order,
        "score_draws": "random" in score,
        "wants_inputs": starts or "transfer" in score,
        "wants_pes": "time" in score or "free" in score,
        "wants_job": bool({*facts.OF_JOB, "job_path"} & (order | score)),
        "wants_progress": bool({*facts.OF_PROGRESS} & (order | score)),
        "wants_energy": "energy" in score,
        "wants_given": "given" in score,
        "wants_transfer": "transfer" in score,
    }
