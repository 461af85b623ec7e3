"""The compiled event loop. It returns whenever it needs Python, and resumes where it was."""

from enum import IntEnum
from math import inf, isnan

import numpy as np

from soc_sim.engines.compiled.bus import end_latency, take_arrivals
from soc_sim.engines.compiled.deciding import decide
from soc_sim.engines.compiled.events import DELIVER, FLOW, START, WAKE_UP
from soc_sim.engines.compiled.gates import join, leave
from soc_sim.engines.compiled.jobs import admit, create, drop, finish, record_dropped
from soc_sim.engines.compiled.memory import share_memory
from soc_sim.engines.compiled.pes import start
from soc_sim.engines.compiled.state import (
    NOTHING,
    Chip,
    Feed,
    Live,
    Output,
    Record,
    extra,
    has_extras,
)
from soc_sim.model.arrivals import NO_GATE
from soc_sim.support.jit import inlined, kernel, unsigned


class Need(IntEnum):
    NONE = 0
    """The run is over."""
    READER = 1
    JOBS = 2
    SLOTS = 3
    EMPTY_LOGS = 4
    AGENT = 5


class WhenFull(IntEnum):
    WAIT = 0
    DROP = 1
    PAUSE = 2
    REPLACE = 3


@kernel
def resume(
    chip: Chip,
    live: Live,
    feed: Feed,
    out: Output,
    rng: np.random.Generator | None,
    most_rows: int,
) -> int:
    """Each pass does the first thing that is due, in the order that SimPy's `Step` gives.

    Without `rng` an agent decides, and the loop is compiled without the rule's part.
    """
    run, events = live.run[0], live.events
    while run.job_rows + run.execution_rows < most_rows:
        logged = run.piece_rows + run.transfer_rows + run.link_rows + run.memory_rows
        if has_extras(live) and logged >= most_rows:
            return Need.EMPTY_LOGS
        event = events[max(run.events - 1, 0)]
        next_event = event.time if run.events else inf
        if next_event == run.now and event.rank < WAKE_UP:
            run.events -= 1
            if event.rank < DELIVER:
                finish(chip, live, run, out, unsigned(event.rank))
            elif has_extras(live) and event.rank < FLOW:
                take_arrivals(chip, live, run, out, event.rank - DELIVER)
            elif has_extras(live) and event.rank == FLOW:
                end_latency(chip, live, run)
            else:
                start(chip, live, run, unsigned(event.rank - START))
            continue
        if run.next_job == len(feed.jobs) and not run.stream_ended:
            return Need.JOBS
        due, has_room = _next_due(run, feed), run.live < run.capacity
        has_waited = has_extras(live) and has_room and run.first_waiting != NOTHING
        if has_waited or (due <= run.now and (has_room or _waits_at_a_gate(live, run, feed))):
            if has_waited:
                number = leave(live, run)
            elif _has_slots(live, run, feed.jobs[run.next_job]):
                number = _arrive(chip, live, run, feed, out, due)
            else:
                return Need.SLOTS
            if number:
                admit(chip, live, run, unsigned(number))
        elif next_event == run.now:
            run.events -= 1
            run.asked = True
        elif run.asked:
            if run.events + len(live.pes) + len(live.links) >= len(events):
                return Need.SLOTS
            if rng is None:
                return Need.AGENT
            decide(chip, live, run, out, rng)
        elif has_extras(live) and run.memory_due == run.now:
            share_memory(live, run, out)
        elif due == inf and not run.live:
            return Need.NONE
        elif due <= run.now and run.when_full == WhenFull.DROP:
            record_dropped(run, out, feed.jobs[run.next_job])
            _take_job(run, run.now)
        else:
            # A job that must wait for a slot needs no event: it is let in when there is one.
            arrives = has_room or _is_gated(live, run) or run.when_full == WhenFull.DROP
            next_event = min(next_event, run.memory_due) if has_extras(live) else next_event
            run.now = min(next_event, due if arrives else inf)
    return Need.READER


@inlined
def _next_due(run: Record, feed: Feed) -> float:
    due = feed.jobs[run.next_job].due + run.lag if run.next_job < len(feed.jobs) else inf
    return due if due < run.duration else inf


@inlined
def _has_slots(live: Live, run: Record, coming: Record) -> bool:
    app = live.apps[coming.app]
    if has_extras(live) and run.transfer_slots + app.transfers > len(live.transfers):
        return False
    fits = run.job_slots < len(live.jobs) and run.task_slots + app.room <= len(live.tasks)
    return app.free_job != NOTHING or fits


@inlined
def _is_gated(live: Live, run: Record) -> bool:
    return has_extras(live) and run.gated != 0


@inlined
def _waits_at_a_gate(live: Live, run: Record, feed: Feed) -> bool:
    """Once some source has a gate, one job that waits must not hold up those behind it."""
    if not _is_gated(live, run):
        return False
    gate = feed.jobs[run.next_job].gate
    return run.when_full == WhenFull.WAIT or (gate != NO_GATE and not live.gates[gate].room)


@inlined
def _arrive(chip: Chip, live: Live, run: Record, feed: Feed, out: Output, due: float) -> int:
    """The job, if it may be admitted."""
    if run.when_full == WhenFull.PAUSE and due < run.now:
        run.source_end = min(run.now, run.duration)
        run.lag += run.source_end - due
        run.paused += run.source_end - due
        if run.now >= run.duration:
            run.duration = -inf
            return NOTHING
        due = run.now
    coming = feed.jobs[run.next_job]
    number = create(chip, live, run, coming, feed.noise)
    job = live.jobs[number]
    job.arrival, job.deadline = due, due + coming.deadline
    job.due = inf if isnan(job.deadline) else job.deadline
    _take_job(run, due)
    return NOTHING if _is_gated(live, run) and _is_held(live, run, out, number) else number


@extra(False)
def _is_held(live: Live, run: Record, out: Output, number: int) -> bool:
    """At its source's gate or the system's, if it is not dropped."""
    if live.jobs[number].gate != NO_GATE:
        gate = live.gates[live.jobs[number].gate]
        if not gate.room:
            replaces = gate.when_full == WhenFull.REPLACE and gate.first_waiting != NOTHING
            join(live, gate, number)
            if replaces or gate.when_full == WhenFull.DROP:
                drop(live, run, out, leave(live, gate))
            return True
        gate.room -= 1
    if run.live >= run.capacity:
        join(live, run, number)
    return run.live >= run.capacity


@inlined
def _take_job(run: Record, arrival: float) -> None:
    run.source_end = arrival
    run.offered += 1
    run.next_job += 1
