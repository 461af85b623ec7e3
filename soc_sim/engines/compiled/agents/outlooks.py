"""What the bundled learners see, and the mappers of `masa` and `decima`. `learned.scene` has the
same on SimPy.

The engine runs no duplicates. But where every forecast comes true, a copy needs only to hold its
PE, and to leave a note in `live.inputs` of when its output will be there. Each task is then given
its start, and a template without inputs. Should a copy's output overtake data that a queued task
awaits, that start is wrong, and the run says that it `is_inexact`.
"""

from math import inf
from typing import Any

import numpy as np

from soc_sim.engines.compiled.agents.observing import status_of
from soc_sim.engines.compiled.agents.stepping import Seat, choose, estimate, free_at, step
from soc_sim.engines.compiled.loop import Need
from soc_sim.engines.compiled.state import NOTHING, QUEUED, UNASSIGNED, Record, whole
from soc_sim.support.jit import inlined, kernel, parked_at, signed, unsigned

_NO_COPY = -1


@kernel
def map_and_step(kind: Any, address: int, slot: int, horizon: float) -> int:
    """Places that task, if there is one, and then any that is alone in being ready.

    The run is over once every live job was admitted at the `horizon` or later.
    """
    seat = parked_at(kind, address)
    live, agent = seat.live, seat.agent[0]
    while True:
        if slot != NOTHING:
            _map(seat, unsigned(slot))
        need = step(kind, address, signed(NOTHING), signed(0))
        if need != Need.AGENT or live.run[0].ready > 1:
            return need
        if agent.is_inexact or live.jobs[seat.jobs[0]].admitted >= horizon:
            return need
        slot = signed(live.ready[0])


@inlined
def _map(seat: Seat, slot: int) -> None:
    live = seat.live
    run, task = live.run[0], live.tasks[slot]
    pe, finish, copied = _placement(seat, task)
    if not seat.agent[0].has_copies:
        choose(seat, slot, pe)
        return
    if copied != _NO_COPY:
        _copy(seat, task.first + seat.chip.parents[copied], pe)
    live.inputs[slot] = inf
    live.inputs[slot, pe] = finish
    run.earliest = finish - seat.chip.times[task.template, pe]
    task.template += run.whole_templates
    choose(seat, slot, pe)
    run.earliest = run.thinking_until = run.now


@inlined
def _copy(seat: Seat, slot: int, pe: int) -> None:
    chip, live = seat.chip, seat.live
    task = live.tasks[slot]
    finish, template = _finish(seat, task, pe), chip.templates[_whole(seat, task)]
    for output in range(template.first_output, template.end_output):
        child, edge = task.first + chip.children[output], chip.input_of_output[output]
        for other in range(len(live.pes) if live.tasks[child].stage != UNASSIGNED else 0):
            is_pending = live.run[0].now < live.inputs[child, other] < inf
            if is_pending or (live.tasks[child].stage == QUEUED and live.tasks[child].pe == other):
                sooner = finish + chip.delays[edge, chip.routes[pe, other]]
                seat.agent[0].is_inexact |= sooner < _delivery(seat, task.first, edge, other)
    live.inputs[slot, pe] = finish


@inlined
def _whole(seat: Seat, task: Record) -> int:
    """Its template with inputs."""
    return unsigned(task.template % seat.live.run[0].whole_templates)


@inlined
def _delivery(seat: Seat, first: int, edge: int, pe: int) -> float:
    """From whichever copy of the parent delivers first."""
    chip, finishes, soonest = seat.chip, seat.live.inputs[first + seat.chip.parents[edge]], inf
    for source in range(len(finishes)):
        if finishes[source] < soonest:
            soonest = min(soonest, finishes[source] + chip.delays[edge, chip.routes[source, pe]])
    return soonest


@inlined
def _finish(seat: Seat, task: Record, pe: int) -> float:
    if not seat.agent[0].has_copies:
        return estimate(seat, task, pe)[2]
    template, start = seat.chip.templates[_whole(seat, task)], free_at(seat, pe)
    for edge in range(template.first_input, template.end_input):
        start = max(start, _delivery(seat, task.first, edge, pe))
    return start + seat.chip.times[task.template, pe]


@inlined
def _earliest(seat: Seat, task: Record, barred: int) -> tuple[int, float]:
    chip, best, least = seat.chip, signed(0), inf
    template = chip.templates[task.template]
    for row in range(template.first_candidate, template.end_candidate):
        pe = signed(chip.candidates[row])
        finish = _finish(seat, task, pe)
        if pe != barred and finish < least:
            best, least = pe, finish
    return best, least


@inlined
def _placement(seat: Seat, task: Record) -> tuple[int, float, int]:
    """Its PE, its finish, and the input whose parent is copied there."""
    chip, live, copied = seat.chip, seat.live, signed(_NO_COPY)
    best, least = _earliest(seat, task, -1)
    template = chip.templates[task.template]
    may_copy = seat.agent[0].has_copies and template.end_input > template.first_input
    for row in range(template.first_candidate, template.end_candidate if may_copy else 0):
        pe = signed(chip.candidates[row])
        time, last, latest, others = chip.times[task.template, pe], signed(0), 0.0, 0.0
        if free_at(seat, pe) + time >= least:
            continue
        for edge in range(template.first_input, template.end_input):
            delivery = _delivery(seat, task.first, edge, pe)
            others = max(others, min(latest, delivery))
            if delivery >= latest:
                last, latest = signed(edge), delivery
        parent = task.first + chip.parents[last]
        finish = max(_finish(seat, live.tasks[parent], pe), others) + time
        if live.inputs[parent, pe] == inf and finish < least:
            best, least, copied = pe, finish, last
    return best, least, copied


@kernel
def describe_ready(
    kind: Any, address: int, statuses: np.ndarray, rows: np.ndarray, outlooks: np.ndarray
) -> int:
    """The statuses of the live jobs' tasks, whose number it returns, and the places among them of
    the ready ones. It fills in as many `outlooks` as there are."""
    seat, count = parked_at(kind, address), signed(0)
    live = seat.live
    for place in range(seat.agent[0].jobs):
        job = live.jobs[seat.jobs[place]]
        for slot in range(job.first, job.first + job.size):
            statuses[count], seat.shown[slot] = status_of(live.tasks[slot]), count
            count += 1
    for place in range(len(rows)):
        rows[place] = seat.shown[live.ready[place]]
    if len(outlooks):
        _fill_outlooks(seat, outlooks)
    return count


@inlined
def _fill_outlooks(seat: Seat, outlooks: np.ndarray) -> None:
    chip, live, wanted = seat.chip, seat.live, seat.space[0]
    now, backlog, earliest, highest = live.run[0].now, 0.0, inf, 0.0
    for number in range(len(wanted)):
        backlog, wanted[number] = backlog + (free_at(seat, number) - now), 0
    for place in range(len(outlooks)):
        task, seen = live.tasks[live.ready[place]], outlooks[place]
        pe, finish, copied = _placement(seat, task)
        time, free, rank = (
            chip.times[task.template, pe],
            free_at(seat, pe),
            whole(seat.known.ranks[task.template]),
        )
        elsewhere = _earliest(seat, task, pe)[1]
        seen[0], seen[1], seen[2], seen[3] = finish - now, finish, rank, time
        seen[4], seen[5] = time - chip.templates[task.template].least_time, finish - time - free
        seen[6], seen[7] = free - now, elsewhere - finish if elsewhere < inf else time
        seen[8], seen[9], seen[11] = backlog / len(wanted), copied != _NO_COPY, len(outlooks)
        task.chosen, earliest, highest = pe, min(earliest, finish), max(highest, rank)
        wanted[pe] += 1
    for place in range(len(outlooks)):
        seen = outlooks[place]
        seen[1], seen[2] = seen[1] - earliest, seen[2] - highest
        seen[10] = wanted[live.tasks[live.ready[place]].chosen] - 1


@kernel
def describe_pes(kind: Any, address: int, slot: int, waits: np.ndarray) -> None:
    """By PE: the wait for it, and for any task the run time there and the wait for its inputs."""
    seat = parked_at(kind, address)
    now, task = seat.live.run[0].now, seat.live.tasks[slot]
    for pe in range(len(waits)):
        waits[pe, 0], waits[pe, 1] = free_at(seat, pe) - now, inf
        if slot != NOTHING and seat.chip.times[task.template, pe] < inf:
            supplied, waits[pe, 1], _ = estimate(seat, task, pe)
            waits[pe, 2] = supplied - now
