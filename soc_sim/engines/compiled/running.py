"""A compiled run's arrays: how they begin, and how they grow and change as it goes on."""

from collections.abc import Callable, Mapping, Sequence
from math import inf
from time import perf_counter
from typing import Any

import numpy as np

from soc_sim.engines.compiled.feeding import Coming, Feeding, Handover
from soc_sim.engines.compiled.loop import Need, WhenFull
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
    with_links,
)
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.graph_block import AnyGraph, task_count
from soc_sim.model.overhead import Overhead, blind_spots

_FIRST_JOB_SLOTS = 32

Prepare = Callable[[Chip, Sequence[AnyGraph]], tuple[Chip, Mapping[str, int]]]
"""Adds what the scheduler needs to a chip of those graphs, with any settings that follow."""


class CompiledRun:
    def __init__(
        self,
        scenario: ChipScenario,
        feeding: Feeding,
        settings: Mapping[str, float],
        prepare: Prepare,
        overhead: Overhead | None = None,
    ) -> None:
        self._scenario, self._prepare, self._feeding = scenario, prepare, feeding
        self._blocks = iter(feeding)
        began, coming = perf_counter(), next(self._blocks)
        self.drawing_seconds = perf_counter() - began
        self.graphs: Sequence[AnyGraph] = [*scenario.graphs, *coming.own]
        self.chip, more = self._prepared(feeding.chip(coming))
        self.live, self.feed = _empty_system(scenario, settings, self.chip, overhead), coming.feed
        self._fit_to_the_chip(more, coming)
        self.live.run["stream_ended"] = len(self.feed.jobs) == scenario.workload.job_limit

    def supply(self, need: int) -> None:
        """Jobs or slots."""
        if need == Need.SLOTS:
            self.live = _with_more_slots(self.live)
            return
        coming = next(self._blocks)
        if coming.own:
            handover, old = Handover(self._scenario, self.live, self.graphs, coming), self.chip
            self.graphs, self._feeding.held = handover.graphs, handover.held
            self.chip, more = self._prepared(chip_arrays(self.graphs))
            handover.renumber(old, self.chip)
            self._fit_to_the_chip(more, coming)
        self.feed, run = coming.feed, self.live.run[0]
        run["next_job"], run["stream_ended"] = 0, not len(self.feed.jobs)

    def _prepared(self, chip: Chip) -> tuple[Chip, Mapping[str, int]]:
        chip = with_costs(chip, self.graphs) if self._scenario.has_costs else chip
        chip = with_links(chip, self.graphs) if self._scenario.links else chip
        return self._prepare(chip, self.graphs)

    def _fit_to_the_chip(self, settings: Mapping[str, int], coming: Coming) -> None:
        live, run = self.live, self.live.run[0]
        for name, value in {"whole_templates": task_count(self.graphs), **settings}.items():
            run[name] = value
        live.questions["job_id"] = -1
        for block in coming.own if run["shared"] else ():
            edges = np.diff(block.wiring.child.searchsorted(block.shapes.starts)).max()
            live.apps["transfers"][block.app] = max(live.apps["transfers"][block.app], edges)
        if run["fills_gaps"]:
            self.live = live._replace(no_fit=np.zeros((*self.chip.times.shape, 3)))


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
    if rule.get("preempts"):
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
        rule.get("preempts"),
        rule.get("dispatches"),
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
        inputs=np.zeros(
            (tasks, len(pes) if rule.get("binds_late") or rule.get("has_copies") else 0)
        ),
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
