"""A compiled run that stops at each of an agent's choices.

Kernels reach it through the address of its `Seat`, so one call can step many unlike runs.
"""

from collections.abc import Sequence
from enum import IntEnum
from math import inf
from typing import Any, NamedTuple

import numpy as np

from soc_sim.engines.compiled.costs import costs
from soc_sim.engines.compiled.deciding import assign, begin_decision
from soc_sim.engines.compiled.feeding import Feeding
from soc_sim.engines.compiled.forecast import refresh
from soc_sim.engines.compiled.loop import Need, resume
from soc_sim.engines.compiled.pes import inputs_at
from soc_sim.engines.compiled.recording import RecordWriter
from soc_sim.engines.compiled.running import CompiledRun
from soc_sim.engines.compiled.state import (
    NOTHING,
    UNASSIGNED,
    Chip,
    Feed,
    Live,
    Output,
    Record,
    has_extras,
    record_of,
    sort_ready,
    with_rests,
)
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.graph_block import AnyGraph
from soc_sim.scheduling.ranks import mean_ticks, optimistic_ticks, upward_ticks
from soc_sim.scheduling.rules.facts import once_for_each_graph
from soc_sim.support.jit import Parked, inlined, kernel, parked_at, unsigned

_JOBS_IN_A_BLOCK = 256


class Choices(IntEnum):
    """Which tasks an agent may give to a PE."""

    FIRST_READY = 0
    READY = 1
    PLANNED = 2
    """Any whose parents are assigned."""
    LATE = 3
    """Ready ones that an idle PE can run. One that is given to a busy PE waits for it."""


AGENT = record_of(
    times="finished_time job_time",
    counts="choices is_deciding jobs finished_jobs finished_size "
    "tells_finishes has_copies is_inexact",
)
"""`job_time` is the time that all jobs have spent in the system, and `finished_time` that of the
finished ones. `finished_size` is the last one's, and `jobs` are live. `outlooks` explains the last
two."""


class Known(NamedTuple):
    """By template, in ticks."""

    means: np.ndarray
    ranks: np.ndarray
    ahead: np.ndarray
    delays: np.ndarray
    """By input: the mean time of its transfer."""


class Seat(NamedTuple):
    chip: Chip
    live: Live
    feed: Feed
    out: Output
    known: Known
    agent: np.ndarray
    jobs: np.ndarray
    """The slots of the live jobs, in order of admission."""
    shown: np.ndarray
    """The slot of each row of the last observation."""
    pencilled: np.ndarray
    """By PE: when the tasks that wait for it would be through."""
    space: np.ndarray
    """A few rows by PE to work in."""


class SteppedRun:
    def __init__(
        self,
        scenario: ChipScenario,
        seed: int,
        choices: Choices,
        head_start: int = 0,
        has_copies: bool = False,
    ) -> None:
        """`head_start` more jobs arrive together with the first."""
        self._scenario, self._has_copies = scenario, has_copies
        settings = {
            "by_agent": True,
            "plans": choices == Choices.PLANNED,
            "asks_when_free": choices == Choices.LATE,
            "has_copies": has_copies,
            "open_jobs": inf,
        }
        feeding = Feeding(scenario, seed, most_jobs=max(_JOBS_IN_A_BLOCK, 2 * head_start))
        self.run = run = CompiledRun(scenario, feeding, settings, self._prepare)
        if head_start:
            due = run.feed.jobs["due"]
            run.live.run["lag"] = -(start := due[min(head_start, len(due) - 1)])
            due.clip(start, out=due)
        self.brings_jobs = bool((run.feed.jobs["due"][:1] < run.live.run["duration"]).any())
        self._writer = RecordWriter(scenario, run.live, most=1)
        self.agent = np.zeros(1, AGENT)
        self.agent["choices"], self.agent["has_copies"] = choices, has_copies
        pes = len(scenario.resource_names)
        self._lists = np.zeros(0, np.uint32), np.zeros(0, np.uint32)
        self._by_pe = np.zeros(pes), np.zeros((4, pes))
        self._park()

    def supply(self, need: int) -> None:
        self.run.supply(need)
        self._writer.fit_to(self.run.live)
        self._park()

    def _park(self) -> None:
        run = self.run
        if len(self._lists[0]) < len(run.live.jobs) or len(self._lists[1]) < len(run.live.tasks):
            self._lists = (
                np.zeros(len(run.live.jobs), np.uint32),
                np.zeros(len(run.live.tasks), np.uint32),
            )
        parts = run.chip, run.live, run.feed, self._writer.out, self._known, self.agent
        self.seat = Seat(*parts, *self._lists, *self._by_pe)
        self.parked = Parked(self.seat)

    def _prepare(self, chip: Chip, graphs: Sequence[AnyGraph]) -> tuple[Chip, dict[str, int]]:
        scenario, kept = self._scenario, self._scenario.kept
        # Many runs that share their tables keep those in the processor's cache.
        key = "stepped", self._has_copies, scenario.machine.counts.tobytes()
        if scenario.has_job_graphs or key not in kept:
            known = Known._make(map(np.concatenate, zip(*map(_known, graphs), strict=True)))
            indexes = np.concatenate([graph.indexes for graph in graphs])
            chip = chip._replace(order=indexes.astype(np.uint32))
            every = np.ones(len(chip.routes), bool)
            kept[key] = with_rests(chip, every) if self._has_copies else chip, known
        chip, self._known = kept[key]
        return chip, {}


@once_for_each_graph
def _known(graph: AnyGraph) -> Known:
    means, ranks = (np.array(ticks(graph)) for ticks in (mean_ticks, upward_ticks))
    return Known(
        means, ranks, optimistic_ticks(graph), graph.routes.mean_delay(graph.wiring.volume)
    )


@inlined
def advance(seat: Seat) -> Any:
    """Runs to the next choice, which is `Need.AGENT`, or until it needs something else."""
    chip, live, out = seat.chip, seat.live, seat.out
    run, agent = live.run[0], seat.agent[0]
    while not (agent.is_deciding and has_choice(seat)):
        agent.is_deciding = False
        # With room for one row, it returns after each job that ends.
        need = resume(chip, live, seat.feed, out, None, 1)
        run.piece_rows = run.transfer_rows = run.link_rows = run.memory_rows = 0
        if need == Need.AGENT:
            begin_decision(run)
            if run.stale:
                refresh(chip, live, run)
            _look_around(seat)
        elif need == Need.READER:
            agent.finished_size, run.job_rows, run.execution_rows = run.execution_rows, 0, 0
            admitted, finish = out.job_times[1, 0], out.job_times[2, 0]
            if finish >= admitted:
                agent.finished_time += finish - admitted
                agent.finished_jobs += 1
                if agent.tells_finishes:
                    return Need.READER
        elif need != Need.EMPTY_LOGS:
            if need == Need.NONE:
                agent.jobs, agent.job_time = 0, agent.finished_time
            return need
    return Need.AGENT


@inlined
def _look_around(seat: Seat) -> None:
    live, agent, slots = seat.live, seat.agent[0], seat.jobs
    run, count, spent = live.run[0], 0, agent.finished_time
    for slot in range(1, run.job_slots):
        job = live.jobs[slot]
        if job.tasks_left and job.admission:
            place = count
            while place and live.jobs[slots[place - 1]].admission > job.admission:
                slots[place] = slots[place - 1]
                place -= 1
            slots[place] = slot
            count += 1
            spent += run.now - job.admitted
    agent.is_deciding, agent.jobs, agent.job_time = True, count, spent
    seat.pencilled[:] = 0.0
    if run.plans:
        run.ready = 0
    elif run.ready > 1:
        sort_ready(live, 0, 0, run.ready)


@inlined
def has_choice(seat: Seat) -> bool:
    live, agent = seat.live, seat.agent[0]
    if agent.choices == Choices.PLANNED:
        for place in range(agent.jobs - 1, -1, -1):
            if has_unassigned(live, live.jobs[seat.jobs[place]]):
                return True
        return False
    for place in range(live.run[0].ready):  # noqa: SIM110
        if is_open(seat, live.ready[place]):
            return True
    return False


@inlined
def has_unassigned(live: Live, job: Record) -> bool:
    for slot in range(job.first, job.first + job.size):
        if live.tasks[slot].stage == UNASSIGNED:
            return True
    return False


@inlined
def is_open(seat: Seat, slot: int) -> bool:
    """Whether the agent may choose that task now."""
    chip, live, choices = seat.chip, seat.live, seat.agent[0].choices
    task = live.tasks[slot]
    template = chip.templates[task.template]
    if task.stage != UNASSIGNED:
        return False
    if choices == Choices.PLANNED:
        for edge in range(template.first_input, template.end_input):
            if live.tasks[task.first + chip.parents[edge]].stage == UNASSIGNED:
                return False
        return True
    if task.parents_left:
        return False
    if choices != Choices.LATE:
        return choices == Choices.READY or slot == live.ready[0]
    if task.waits_in != live.run[0].decisions:
        for row in range(template.first_candidate, template.end_candidate):
            if is_idle(live.pes[chip.candidates[row]]):
                return True
    return False


@inlined
def is_idle(pe: Record) -> bool:
    return pe.running == NOTHING and pe.head == NOTHING


@inlined
def free_at(seat: Seat, pe: int) -> float:
    return max(seat.live.pes[pe].free, seat.live.run[0].now)


@inlined
def estimate(seat: Seat, task: Record, pe: int) -> tuple[float, float, float]:
    """When its inputs would be there, how long it would take, and when it would end."""
    chip, live = seat.chip, seat.live
    run, time = live.run[0], chip.times[task.template, pe]
    supplied = inputs_at(chip, live, task, pe, run.earliest)
    start = max(supplied, live.pes[pe].free)
    if has_extras(live) and run.has_costs:
        setup, wait = costs(chip, live, run, task, pe, start, live.pes[pe].tail)
        time += setup + wait
    return supplied, time, start + time


@inlined
def finish_in_turn(seat: Seat, task: Record, pe: int) -> float:
    """Behind the tasks that wait for that PE."""
    return max(estimate(seat, task, pe)[2], seat.pencilled[pe] + seat.chip.times[task.template, pe])


@inlined
def choose(seat: Seat, slot: int, pe: int) -> None:
    live = seat.live
    run, task = live.run[0], live.tasks[slot]
    if seat.agent[0].choices == Choices.LATE and not is_idle(live.pes[pe]):
        task.waits_in, seat.pencilled[pe] = run.decisions, finish_in_turn(seat, task, pe)
        return
    kept = 0
    for place in range(run.ready):
        live.ready[kept] = live.ready[place]
        kept += live.ready[place] != slot
    run.ready, task.pe = kept, pe
    assign(seat.chip, live, run, slot, NOTHING)


@kernel
def step(kind: Any, address: int, slot: int, pe: int) -> int:
    """Makes that choice, unless the slot is `NOTHING`, and goes on as `advance` does."""
    seat = parked_at(kind, address)
    if slot != NOTHING:
        choose(seat, unsigned(slot), unsigned(pe))
    return advance(seat).value
