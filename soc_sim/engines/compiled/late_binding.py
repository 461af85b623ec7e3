"""`when = "pe_free"`. `scheduling.rules.late_binding` is the same, written to be read."""

from math import inf

import numpy as np

from soc_sim.engines.compiled.asking import ask_score, fill_in_inputs, later
from soc_sim.engines.compiled.costs import costs
from soc_sim.engines.compiled.pes import inputs_at, run_time
from soc_sim.engines.compiled.preemption import stop
from soc_sim.engines.compiled.state import (
    NO_PE,
    NOTHING,
    PES_WITH_A_BIT,
    STAYS,
    Chip,
    Live,
    Output,
    Record,
    extra,
    has_extras,
)
from soc_sim.scheduling.rules.turns import LAST_EXACT_TICK
from soc_sim.support.jit import choose, inlined

NO_HOLDER = -1


@inlined
def survey(chip: Chip, live: Live, run: Record) -> None:
    """The PEs before any pencilling, and each job's longest path to its end. The tasks that hold
    pre-emptive PEs join the ready ones, to be sorted with them."""
    tasks, jobs, ready = live.tasks, live.jobs, live.ready
    waiting = run.ready
    for number in range(len(live.pes) if has_extras(live) and run.preempts else 0):
        pe = live.pes[number]
        pe.holder_place = NO_HOLDER
        if pe.preemptive and (pe.running or pe.head):
            ready[run.ready] = pe.running or pe.head
            tasks[ready[run.ready]].holds = True
            run.ready += 1
    for place in range(run.ready):
        jobs[tasks[ready[place]].job].path = 0.0
    for place in range(waiting):
        task = tasks[ready[place]]
        jobs[task.job].path = max(jobs[task.job].path, chip.templates[task.template].path)
    busy = unclaimed = 0
    for number, pe in enumerate(live.pes):
        slot = pe.running or pe.head
        if has_extras(live):
            pe.last_pencilled = NOTHING
            pe.may_prefetch = run.shared and slot and pe.tail == (NOTHING if pe.running else slot)
        if not slot:
            pe.pencilled, pe.gap_end = run.earliest, inf
            unclaimed |= 1 << min(number, PES_WITH_A_BIT)
            continue
        busy += 1
        if has_extras(live) and (pe.preemptive or pe.may_prefetch):
            unclaimed |= 1 << min(number, PES_WITH_A_BIT)
        template, job = tasks[slot].template, jobs[tasks[slot].job]
        pe.pencilled, pe.gap_end = max(pe.free, run.earliest), -inf
        if pe.free <= run.now and (pe.running or has_extras(live)):
            pe.pencilled += abs(run.overdue) * chip.times[template, number]
        job.path = max(job.path, max(pe.free - run.now, 0.0) + chip.paths[template, number])
    run.unclaimed, run.ready_tasks, run.busy_pes = unclaimed, waiting, busy


@inlined
def pencil(chip: Chip, live: Live, run: Record, out: Output, rng: np.random.Generator) -> float:
    """Sets `chosen` for each of the sorted tasks. Returns when to think again at the latest."""
    tasks, ready, wanted, wake = live.tasks, live.ready, 0, inf
    for place in range(run.ready - 1, -1, -1):
        task = tasks[ready[place]]
        wanted |= chip.templates[task.template].candidate_bits
        task.chosen, task.wanted_from_here = NO_PE, wanted
        if has_extras(live) and task.holds:
            task.chosen, live.pes[task.pe].holder_place = STAYS, place
    for place in range(run.ready):
        slot = ready[place]
        task = tasks[slot]
        if not (run.unclaimed & task.wanted_from_here or run.score_draws):
            break
        if has_extras(live) and task.holds:
            live.pes[task.pe].holder_place = NO_HOLDER
            continue
        template, job = chip.templates[task.template], live.jobs[task.job]
        if run.wants_transfer:
            fill_in_inputs(chip, live, run, task)
        _make_offers(chip, live, run, slot)
        best = ask_score(chip, live, run, rng, task)
        offer, number = live.offers[best], chip.candidates[template.first_candidate + best]
        pe = live.pes[number]
        prefetches = has_extras(live) and pe.may_prefetch != 0 and offer.inputs_at >= offer.start
        if has_extras(live):
            pe.may_prefetch = False
            pe.last_pencilled = slot if offer.finish >= pe.pencilled else pe.last_pencilled
        pe.pencilled = max(pe.pencilled, offer.finish)
        spare = job.path - (offer.finish - run.now + chip.paths[task.template, number])
        job.path += max(run.leeway * spare, 0.0)
        displaces = has_extras(live) and offer.displaces != 0
        if displaces:
            pe.holder_place = NO_HOLDER
        elif not (offer.is_first or prefetches):
            continue
        if run.earliest < offer.start < LAST_EXACT_TICK and not (has_extras(live) and run.shared):
            pe.gap_end = -inf if displaces else offer.start
            wake = min(wake, run.now + (offer.start - run.earliest))
        else:
            if displaces:
                tasks[stop(chip, live, run, out, number)].chosen = NO_PE
                pe.pencilled, pe.last_pencilled = offer.finish, slot
            task.chosen, pe.gap_end = number, -inf
            if number < PES_WITH_A_BIT:
                run.unclaimed &= ~(1 << np.int64(number))
    return wake


@inlined
def _make_offers(chip: Chip, live: Live, run: Record, slot: int) -> None:
    task, earliest = live.tasks[slot], run.earliest
    template = chip.templates[task.template]
    if has_extras(live) and run.preempts:
        _choose_victims(chip, live, template)
    for place in range(template.end_candidate - template.first_candidate):
        offer, number = live.offers[place], chip.candidates[template.first_candidate + place]
        pe, time = live.pes[number], run_time(chip, live, task, number)
        supplied = later(live.inputs[slot, number], earliest)
        if has_extras(live) and run.shared:
            supplied = inputs_at(chip, live, task, number, earliest)
        is_first = (supplied + time <= pe.gap_end) | (has_extras(live) and offer.displaces != 0)
        if has_extras(live) and run.has_costs:
            setup = wait = 0.0
            if is_first:
                setup, wait = costs(chip, live, run, task, number, supplied, pe.tail)
                is_first = supplied + time + setup + wait <= pe.gap_end or offer.displaces != 0
            if not is_first:
                start, last = later(supplied, pe.pencilled), pe.last_pencilled or pe.tail
                setup, wait = costs(chip, live, run, task, number, start, last)
            offer.setup, offer.memory_wait, time = setup, wait, time + setup + wait
        offer.is_first = is_first
        free = choose(is_first, earliest, pe.pencilled)
        begins = later(supplied, free)
        offer.time, offer.inputs_at, offer.free = time, supplied, free
        offer.start, offer.finish = begins, begins + time


@extra()
def _choose_victims(chip: Chip, live: Live, template: Record) -> None:
    """For each type that has no idle PE, the PE whose holder comes last in the order."""
    first, end = template.first_candidate, template.end_candidate
    victim, last, has_idle = first, NO_HOLDER, False
    for row in range(first, end):
        pe, live.offers[row - first].displaces = live.pes[chip.candidates[row]], False
        has_idle |= pe.gap_end == inf
        if pe.holder_place > last:
            victim, last = row, pe.holder_place
        if row + 1 == end or live.pes[chip.candidates[row + 1]].type != pe.type:
            if last != NO_HOLDER and not has_idle:
                live.offers[victim - first].displaces = True
            last, has_idle = NO_HOLDER, False
