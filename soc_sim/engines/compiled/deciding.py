"""Runs a rule on the compiled engine. `scheduling.rules.placing` does so on SimPy."""

from math import inf

import numpy as np

from soc_sim.engines.compiled.asking import ask_order, ask_score, fill_in_inputs, later
from soc_sim.engines.compiled.bus import connect
from soc_sim.engines.compiled.costs import costs, slot_on
from soc_sim.engines.compiled.dispatching import await_data, line_up, put_back, take_next
from soc_sim.engines.compiled.forecast import earliest_finish, enqueue, first_fit, refresh
from soc_sim.engines.compiled.late_binding import pencil, survey
from soc_sim.engines.compiled.pes import reconsider, run_time, set_times
from soc_sim.engines.compiled.preemption import pass_turns_on, slice_end, stop, wake_by
from soc_sim.engines.compiled.state import (
    NO_PE,
    NOTHING,
    QUEUED,
    Chip,
    Live,
    Output,
    Record,
    extra,
    has_extras,
    sort_ready,
)
from soc_sim.engines.forecast_lag import MOST_KEPT_EXACT, REBUILT_PER_DECISION
from soc_sim.support.jit import heed_interrupt, inlined, unsigned


@inlined
def begin_decision(run: Record) -> None:
    run.asked = False
    run.decisions += 1
    run.earliest = max(run.now, run.thinking_until) + run.decision_ticks + run.placement_ticks
    if run.drifts:
        run.decisions_since_refresh += 1
        affordable = max(MOST_KEPT_EXACT, run.decisions_since_refresh * REBUILT_PER_DECISION)
        run.lagging = run.queued > affordable
        run.stale |= not run.lagging


@inlined
def decide(chip: Chip, live: Live, run: Record, out: Output, rng: np.random.Generator) -> None:
    begin_decision(run)
    dispatches = has_extras(live) and run.dispatches != 0
    has_slices = has_extras(live) and run.slices != 0
    if has_slices and (dispatches or run.ready):
        pass_turns_on(live, run)
    ready, late, place, ordered, kept, wake = live.ready, run.binds_late, 0, 0, 0, inf
    delay = run.earliest - run.now
    if dispatches and run.preempts and len(chip.parents):
        wake = await_data(chip, live, run)
    while place < run.ready or dispatches:
        if (run.decisions + place) % 64 == 0:
            heed_interrupt()
        if run.stale and run.looks and not (late and place):
            refresh(chip, live, run)
        if late and not place:
            survey(chip, live, run)
        if run.earliest_first:
            _bring_earliest_forward(chip, live, run, place)
        elif run.order_at and (run.reorders or ordered < run.ready):
            ask_order(chip, live, run, rng, place, place if run.reorders else ordered)
            ordered = run.ready
        elif not (place or run.plans) and run.ready > 1:
            sort_ready(live, 0, 0, run.ready)
        if late and not place:
            wake = pencil(chip, live, run, out, rng)
        follower, chosen = NOTHING, NO_PE
        if dispatches:
            slot, chosen = _dispatch(chip, live, run, out)
            if not slot:
                break
        else:
            slot = unsigned(ready[place])
            place += 1
        task = live.tasks[slot]
        if late:
            chosen = task.chosen
            if has_extras(live):
                task.holds = False
            if chosen == NO_PE:
                ready[kept] = slot
                kept += 1
            if chosen < 0:
                continue
        if chosen != NO_PE:
            task.pe = chosen
        elif run.score_at:
            task.pe, follower = _best_scored(chip, live, run, rng, task)
        else:
            task.pe, follower, _ = earliest_finish(chip, live, run, task, run.fills_gaps, True)
        assign(chip, live, run, slot, follower)
    run.ready = kept
    if dispatches and run.set_aside:
        wake = min(wake, run.supplied - delay)
        put_back(chip, live, run)
    if has_slices:
        for slot in live.lines[:-1] if dispatches else ready[:kept]:
            if slot:
                wake = min(wake, slice_end(chip, live, run, live.tasks[slot]))
    if wake < inf:
        wake_by(live, run, wake)


@extra((unsigned(NOTHING), NO_PE))
def _dispatch(chip: Chip, live: Live, run: Record, out: Output) -> tuple[int, int]:
    """The next task to start, if any, and its PE unless it has a choice."""
    for place in range(run.ready):
        line_up(chip, live, live.ready[place])
    run.ready = 0
    slot, free, number = take_next(chip, live, run)
    if slot and not free:
        line_up(chip, live, stop(chip, live, run, out, number))
    return unsigned(slot), NO_PE if free > 1 else number


@inlined
def assign(chip: Chip, live: Live, run: Record, slot: int, follower: int) -> None:
    task = live.tasks[slot]
    template = chip.templates[task.template]
    task.assigned = run.thinking_until = run.earliest
    if run.wants_job:
        live.jobs[task.job].work -= template.least_time
    if run.wants_given:
        live.pes[task.pe].given += chip.times[task.template, task.pe]
    run.last_pe, task.stage = task.pe, QUEUED
    set_times(chip, live, run, slot)
    if has_extras(live) and run.shared:
        connect(chip, live, run, slot)
    enqueue(chip, live, run, slot, follower)
    run.earliest += run.placement_ticks
    if live.pes[task.pe].head == slot and not live.pes[task.pe].running:
        # A rule that fills gaps may yet put another task first, and an agent sees it queued.
        reconsider(chip, live, run, task.pe, not (run.fills_gaps | run.by_agent))
    if run.plans and run.order_at:
        for edge in range(template.first_output, template.end_output):
            child = task.first + chip.children[edge]
            live.tasks[child].unplaced_parents -= 1
            if not live.tasks[child].unplaced_parents:
                live.ready[run.ready] = child
                run.ready += 1


@inlined
def _best_scored(
    chip: Chip, live: Live, run: Record, rng: np.random.Generator, task: Record
) -> tuple[int, int]:
    """The PE, and the queued task to go before."""
    template = chip.templates[task.template]
    first, choices = template.first_candidate, template.end_candidate - template.first_candidate
    if run.wants_inputs:
        fill_in_inputs(chip, live, run, task)
        for place in range(choices):
            offer, number = live.offers[place], chip.candidates[first + place]
            offer.start = begins = later(offer.inputs_at, live.pes[number].free)
            offer.finish = begins + run_time(chip, live, task, number)
    if run.wants_pes:
        now = run.now
        for place in range(choices):
            offer, number = live.offers[place], chip.candidates[first + place]
            offer.time = run_time(chip, live, task, number)
            offer.free = later(live.pes[number].free, now)
    if has_extras(live) and run.has_costs:
        _add_costs(chip, live, run, task)
    elif run.fills_gaps:
        for place in range(choices):
            offer, number = live.offers[place], chip.candidates[first + place]
            offer.follower = NOTHING
            if live.pes[number].head != NOTHING and offer.inputs_at < offer.start:
                begins, offer.follower = first_fit(chip, live, run, task, number, offer.inputs_at)
                offer.start, offer.finish = begins, begins + run_time(chip, live, task, number)
    for place in range(choices if has_extras(live) and run.dispatches else 0):
        pe = live.pes[chip.candidates[first + place]]
        live.offers[place].barred = pe.running or pe.head
    best = ask_score(chip, live, run, rng, task)
    return chip.candidates[template.first_candidate + best], live.offers[best].follower


@extra()
def _add_costs(chip: Chip, live: Live, run: Record, task: Record) -> None:
    template = chip.templates[task.template]
    for row in range(template.first_candidate, template.end_candidate):
        offer, number = live.offers[row - template.first_candidate], chip.candidates[row]
        time, last = run_time(chip, live, task, number), live.pes[number].tail
        offer.setup, offer.memory_wait = costs(chip, live, run, task, number, offer.start, last)
        offer.time = time + offer.setup + offer.memory_wait
        offer.finish, offer.follower = offer.start + offer.time, NOTHING
        if run.fills_gaps:
            slot = slot_on(chip, live, run, task, number, offer.inputs_at, time, True)
            offer.start, offer.finish, offer.follower = slot


@inlined
def _bring_earliest_forward(chip: Chip, live: Live, run: Record, place: int) -> None:
    """A placement changes only the finishes on its own PE, unless it takes time or memory."""
    ready, tasks, best = live.ready, live.tasks, place
    for other in range(place, run.ready if run.ready - place > 1 else 0):
        task = tasks[ready[other]]
        changes_all = run.placement_ticks or (has_extras(live) and run.has_costs)
        if not place or changes_all or task.chosen == tasks[ready[place - 1]].pe:
            task.chosen, _, task.key = earliest_finish(chip, live, run, task, False, False)
        leader = tasks[ready[best]]
        if task.key < leader.key or (task.key == leader.key and task.sequence < leader.sequence):
            best = other
    ready[place], ready[best] = ready[best], ready[place]
