"""One run on the compiled engine: Python feeds it jobs and hands its record on."""

from collections.abc import Mapping, Sequence
from math import inf
from time import perf_counter
from typing import Any

import numpy as np

from soc_sim.engines.compiled.feeding import Coming, Handover, Rerun, shared_chip, shared_feeds
from soc_sim.engines.compiled.loop import Need, WhenFull, resume
from soc_sim.engines.compiled.recording import RecordWriter
from soc_sim.engines.compiled.rules import FAULTS, CompiledRule
from soc_sim.engines.compiled.state import (
    APP,
    EVENT,
    GATE,
    JOB,
    LINK,
    OFFER,
    PE,
    QUESTION,
    RUN,
    TASK,
    TRANSFER,
    Chip,
    Live,
    chip_arrays,
    with_costs,
    with_lines,
    with_links,
    with_paths,
    with_rests,
    with_tables,
)
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.graph_block import AnyGraph, task_count
from soc_sim.model.overhead import Overhead, blind_spots
from soc_sim.model.streams import Stream, stream
from soc_sim.results import record
from soc_sim.results.record import (
    RecordReader,
)
from soc_sim.scheduling.rules import facts
from soc_sim.scheduling.rules.reading import Reading
from soc_sim.support.stopwatch import TimeOffCpu

_FIRST_JOB_SLOTS = 32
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
    held = 0
    blocks = iter(rerun.feeds if rerun else shared_feeds(scenario, seed, lambda: held))
    began, coming = perf_counter(), next(blocks)
    graphs: Sequence[AnyGraph] = [*scenario.graphs, *coming.own]
    drawing = perf_counter() - began
    rule, settings = CompiledRule(reading, scenario, graphs), _rule_settings(reading, scenario)
    chip = coming.chip if rerun or coming.own else shared_chip(scenario)
    chip = _for_the_rule(chip, graphs, rule, settings, scenario)
    live = _empty_system(scenario, settings, chip, overhead)
    live = _with_room_for(live, chip, graphs, rule, coming)
    writer, run = RecordWriter(scenario, live), live.run[0]
    draws = settings["order_draws"] or settings["score_draws"]
    rng = stream(seed, Stream.SCHEDULER) if draws else _UNUSED_RNG
    feed, seconds, parts = coming.feed, 0.0, 0
    run["stream_ended"] = len(feed.jobs) == scenario.workload.job_limit
    # With room for no row it returns at once, compiled or loaded.
    resume(chip, live, feed, writer.out, rng, 0)
    first_began, off_cpu = perf_counter(), TimeOffCpu()
    while True:
        off_cpu.lost(perf_counter())
        began = perf_counter()
        try:
            need = resume(chip, live, feed, writer.out, rng, record.ROWS_IN_A_PART)
        except FAULTS as fault:
            rule.check(live, fault)
            raise
        ended = perf_counter()
        seconds += max(ended - began - off_cpu.lost(ended), 0)
        writer.empty_logs(run)
        if need == Need.JOBS:
            coming = next(blocks)
            if coming.own:
                rule.check(live)
                handover, old = Handover(scenario, live, graphs, coming), chip
                graphs, held = handover.graphs, handover.held
                rule = CompiledRule(reading, scenario, graphs)
                chip = _for_the_rule(chip_arrays(graphs), graphs, rule, settings, scenario)
                handover.renumber(old, chip)
                live = _with_room_for(live, chip, graphs, rule, coming)
            feed = coming.feed
            run["next_job"], run["stream_ended"] = 0, not len(feed.jobs)
        elif need == Need.SLOTS:
            live = _with_more_slots(live)
            writer.fit_to(live)
        elif need != Need.EMPTY_LOGS:
            parts += 1
            if need == Need.NONE or parts.bit_count() == 1:
                rule.check(live)
            reader(writer.take_part(live, seconds, is_last=need == Need.NONE))
            if need == Need.NONE:
                return perf_counter() - first_began + drawing


def _for_the_rule(
    chip: Chip,
    graphs: Sequence[AnyGraph],
    rule: CompiledRule,
    settings: Mapping[str, float],
    scenario: ChipScenario,
) -> Chip:
    chip, machine = with_tables(chip, rule.tables), scenario.machine
    chip = with_paths(chip, graphs) if settings["binds_late"] else chip
    chip = with_costs(chip, graphs) if scenario.has_costs else chip
    chip = with_links(chip, graphs) if scenario.links else chip
    if settings["preempts"]:
        chip = with_rests(chip, np.array(machine.preemptive))
    if settings["dispatches"] or settings["slices"]:
        chip = with_lines(chip, np.array(machine.slice_ticks) > 0)
    return chip


def _with_room_for(
    live: Live, chip: Chip, graphs: Sequence[AnyGraph], rule: CompiledRule, coming: Coming
) -> Live:
    """Sets all that depends on the templates."""
    run = live.run[0]
    run["whole_templates"] = task_count(graphs)
    for name, address in rule.settings.items():
        run[name] = address
    live.questions["job_id"] = -1
    for block in coming.own if run["shared"] else ():
        edges = np.diff(block.wiring.child.searchsorted(block.shapes.starts)).max()
        live.apps["transfers"][block.app] = max(live.apps["transfers"][block.app], edges)
    return live._replace(no_fit=np.zeros((*(chip.times.shape if run["fills_gaps"] else (0, 0)), 3)))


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
        "wants_transfer": "transfer" in score,
    }


def _empty_system(
    scenario: ChipScenario, rule: Mapping[str, float], chip: Chip, overhead: Overhead | None
) -> Live:
    workload, ticks = scenario.workload, scenario.timebase.ticks
    has_costs, blind_to = scenario.has_costs, blind_spots(overhead)
    settings = {
        "warmed_up": inf,
        "supplied": inf,
        "peak_watts": -inf,
        "duration": ticks(workload.duration) if workload.duration else inf,
        "decision_ticks": ticks(overhead.decision) if overhead else 0,
        "placement_ticks": ticks(overhead.task) if overhead else 0,
        "capacity": min(workload.capacity or inf, 2**62),
        "warmup_jobs": workload.warmup.jobs if workload.warmup else 0,
        "when_full": WhenFull[workload.when_full.upper()],
        "noisy": bool(scenario.noise_cv),
        "drifts": scenario.has_noise_or_contention or (has_costs and "setup" in blind_to),
        "has_costs": has_costs,
        "sees_setup": "setup" not in blind_to,
        "sees_memory": "memory" not in blind_to,
        "shared": bool(scenario.links),
        "memory_due": inf,
        "transfer_slots": 1,
        "gated": bool(workload.gates),
        "refreshes": 1,
        "last_pe": -1,
        "job_slots": 1,
        "task_slots": 1,
        "seconds_per_tick": scenario.timebase.tick * scenario.seconds_per_unit,
        **rule,
    }
    run = np.array([tuple(settings.get(name, 0) for name in RUN.names or ())], RUN)
    apps, pes = np.zeros(len(scenario.graphs), APP), np.zeros(len(chip.routes), PE)
    apps["room"] = [len(graph.task_names) for graph in scenario.graphs]
    questions = np.zeros(2, QUESTION)
    pes["next_start"], questions["share_left"] = inf, 1
    machine = scenario.machine
    pes["idle_watts"], pes["domain"] = machine.idle_watts, [d.pes.start for d in machine.domain_of]
    if rule["preempts"]:
        pes["preemptive"], pes["switch"] = machine.preemptive, machine.switch_ticks
        pes["slice"] = machine.slice_ticks
    pes["type"] = np.arange(len(machine.counts)).repeat(machine.counts)
    gates = np.zeros(len(workload.gates), GATE)
    for gate, (_, source) in zip(gates, workload.gates, strict=True):
        gate["room"] = min(source.capacity or 0, 2**62)
        gate["when_full"] = WhenFull[source.when_full.upper()]
    crowding = np.ones((len(pes) if machine.is_crowded else 0, len(pes) + 1))
    for row, domain in zip(crowding, machine.domain_of, strict=False):
        row[: len(domain.pes) + 1] = domain.points[domain.nominal].crowding
    tasks = 1 + scenario.largest_job + _FIRST_JOB_SLOTS * min(scenario.largest_job, 64)
    needs = (
        rule["preempts"],
        rule["dispatches"],
        workload.gates,
        scenario.draws,
        has_costs,
        scenario.links,
    )
    links = np.zeros(len(scenario.links) + 1, LINK)
    links["due"], share_space = inf, np.zeros((6, len(pes) + 1), np.int64)
    share_space[0] = 1
    if scenario.links:
        apps["transfers"] = [sum(map(len, graph.parents)) for graph in scenario.graphs]
    return Live(
        run,
        apps,
        pes,
        jobs=np.zeros(_FIRST_JOB_SLOTS, JOB),
        tasks=np.zeros(tasks, TASK),
        ready=np.zeros(tasks, np.uint32),
        questions=questions,
        offers=np.zeros(len(pes), OFFER),
        events=np.zeros(2 * (len(pes) + len(links)) + 8, EVENT),
        inputs=np.zeros((tasks, len(pes) if rule["binds_late"] else 0)),
        no_fit=np.zeros((0, 0, 3)),
        crowding=crowding,
        gates=gates,
        links=links,
        transfers=np.zeros(1 + apps["transfers"].max(), TRANSFER),
        shares=np.zeros((3, len(pes) + 1)),
        share_space=share_space,
        extras=any(needs) or None,
        lines=np.zeros(chip.templates["line"].max() + 2, np.uint32),
        factors=np.zeros((tasks, len(machine.counts) if scenario.draws else 0)),
    )


def _with_more_slots(live: Live) -> Live:
    run = live.run[0]
    full = {
        "jobs": 2 * run["job_slots"] > len(live.jobs),
        "events": run["events"] + len(live.pes) + len(live.links) >= len(live.events),
        "transfers": run["transfer_slots"] + live.apps["transfers"].max() > len(live.transfers),
    }
    names = [name for name, is_full in full.items() if is_full]
    if not names or 2 * run["task_slots"] > len(live.tasks):
        names += ["tasks", "ready", "inputs", "factors"]
    arrays = {name: getattr(live, name) for name in names}
    doubled: Any = {name: np.concatenate([a, np.zeros_like(a)]) for name, a in arrays.items()}
    return live._replace(**doubled)
