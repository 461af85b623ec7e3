"""The environment's observations. `gym.agent` and `learned.observation` make the same on SimPy,
and say what each figure is."""

from math import inf, log1p
from typing import Any, NamedTuple

import numpy as np

from soc_sim.engines.compiled.agents.stepping import (
    Choices,
    Seat,
    estimate,
    finish_in_turn,
    free_at,
    has_unassigned,
    is_idle,
    is_open,
    step,
)
from soc_sim.engines.compiled.loop import Need
from soc_sim.engines.compiled.state import NOTHING, UNASSIGNED, Record, whole
from soc_sim.support.jit import inlined, kernel, parked_at, signed, unsigned

LARGEST_FLAT, LARGEST = 20.0, 100.0
TOO_LARGE = -1
"""In place of a number of tasks, where not even one job fits."""
NO_ACTION = -1
_READY = 1
_LOG_2 = log1p(1.0)


class GraphArrays(NamedTuple):
    """Each has a first axis by run, and begins as zeros."""

    tasks: np.ndarray
    edge_features: np.ndarray
    pes: np.ndarray
    run_times: np.ndarray
    pairs: np.ndarray
    edge_index: np.ndarray
    mask: np.ndarray


@kernel
def act_all(
    kind: Any,
    addresses: np.ndarray,
    actions: np.ndarray,
    masks: np.ndarray,
    needs: np.ndarray,
    job_times: np.ndarray,
    masked: np.ndarray,
) -> None:
    """For each run whose need is `Need.AGENT`, and whose action may be `NO_ACTION`."""
    for number in range(len(addresses)):
        if needs[number] != Need.AGENT:
            continue
        seat, action = parked_at(kind, addresses[number]), actions[number]
        slot = pe = signed(NOTHING)
        if action != NO_ACTION:
            masked[number] = not masks[number, action]
            slot, pe = _choice(seat, action, masks[number])
        needs[number] = step(kind, addresses[number], slot, pe)
        job_times[number] = seat.agent[0].job_time


@inlined
def _choice(seat: Seat, action: int, mask: np.ndarray) -> tuple[int, int]:
    """An action that the mask forbids sends the first allowed task to its worst PE."""
    chip, live, agent = seat.chip, seat.live, seat.agent[0]
    is_allowed = mask[action]
    if is_allowed and agent.choices == Choices.LATE and action == len(mask) - 1:
        agent.is_deciding = False
        return signed(NOTHING), signed(0)
    row, pe = divmod(action if is_allowed else signed(mask.argmax()), len(live.pes))
    slot = live.ready[0] if agent.choices == Choices.FIRST_READY else seat.shown[row]
    template, latest = chip.templates[live.tasks[slot].template], -inf
    for place in range(template.first_candidate, 0 if is_allowed else template.end_candidate):
        finish = estimate(seat, live.tasks[slot], chip.candidates[place])[2]
        if finish > latest:
            pe, latest = signed(chip.candidates[place]), finish
    return signed(slot), pe


@kernel
def observe_flat(kind: Any, addresses: np.ndarray, seen: np.ndarray, masks: np.ndarray) -> None:
    for number in range(len(addresses)):
        seat = parked_at(kind, addresses[number])
        if seat.agent[0].jobs:
            _task_and_pes(seat, seen[number], masks[number])
        else:
            masks[number] = True


@inlined
def _task_and_pes(seat: Seat, seen: np.ndarray, mask: np.ndarray) -> None:
    chip, live, jobs = seat.chip, seat.live, seat.agent[0].jobs
    task, now, scale = live.tasks[live.ready[0]], live.run[0].now, 0.0
    for place in range(jobs):
        scale += live.jobs[seat.jobs[place]].work / live.jobs[seat.jobs[place]].size
    scale = scale / jobs if scale else 1.0
    job, template = live.jobs[task.job], chip.templates[task.template]
    seen[0] = _squashed(seat.known.means[task.template] / scale)
    seen[1] = _squashed(whole(seat.known.ranks[task.template]) / scale)
    seen[2] = _squashed((now - job.admitted) / scale)
    seen[3], seen[4] = _squashed(float(job.tasks_left)), _squashed(float(jobs))
    seen[5] = _squashed(float(live.run[0].ready))
    finishes, earliest = seat.space[0], inf
    for row in range(template.first_candidate, template.end_candidate):
        pe = chip.candidates[row]
        supplied, time, finishes[pe] = estimate(seat, task, pe)
        first, earliest = 6 + 5 * signed(pe), min(earliest, finishes[pe])
        mask[pe], seen[first], seen[first + 1] = True, _LOG_2, _squashed(time / scale)
        seen[first + 2] = _squashed((free_at(seat, pe) - now) / scale)
        seen[first + 3] = _squashed((supplied - now) / scale)
    for row in range(template.first_candidate, template.end_candidate):
        pe = chip.candidates[row]
        seen[10 + 5 * signed(pe)] = _squashed((finishes[pe] - earliest) / scale)


@inlined
def _squashed(value: float) -> float:
    return min(log1p(value), LARGEST_FLAT) if value else 0.0


@kernel
def observe_graphs(
    kind: Any, addresses: np.ndarray, arrays: GraphArrays, may_wait: bool, sizes: np.ndarray
) -> None:
    """`sizes` gets the tasks and the edges that each shows."""
    for number in range(len(addresses)):
        seat = parked_at(kind, addresses[number])
        own = GraphArrays(
            arrays.tasks[number],
            arrays.edge_features[number],
            arrays.pes[number],
            arrays.run_times[number],
            arrays.pairs[number],
            arrays.edge_index[number],
            arrays.mask[number],
        )
        own.edge_index[:] = len(own.tasks) - 1
        tasks, edges = _show_jobs(seat, own)
        sizes[number, 0], sizes[number, 1] = tasks, edges
        if tasks > 0:
            _fill(seat, own, tasks, edges)
            for pe in seat.live.pes:
                own.mask[-1, -1] |= may_wait and not is_idle(pe)


@inlined
def _show_jobs(seat: Seat, own: GraphArrays) -> tuple[int, int]:
    """Lists the rows' slots and the edges. Jobs with an open task come first, unless all plan."""
    chip, live, agent = seat.chip, seat.live, seat.agent[0]
    rows = edges = signed(0)
    for turn in range(2):
        for place in range(agent.jobs):
            job, has_open = live.jobs[seat.jobs[place]], agent.choices == Choices.PLANNED
            for slot in range(job.first, job.first + job.size):
                has_open = has_open or is_open(seat, slot)
            if has_open == turn or not has_unassigned(live, job):
                continue
            first = signed(chip.templates[job.template].first_input)
            own_edges = signed(chip.templates[job.template + job.size - 1].end_input) - first
            if (
                rows + signed(job.size) >= len(own.tasks)
                or edges + own_edges > own.edge_index.shape[1]
            ):
                return (rows, edges) if rows else (signed(TOO_LARGE), own_edges)
            for index in range(job.size):
                seat.shown[rows + signed(index)] = job.first + index
                template = chip.templates[job.template + index]
                for edge in range(template.first_input, template.end_input):
                    own.edge_index[0, edges] = rows + signed(chip.parents[edge])
                    own.edge_index[1, edges] = rows + signed(index)
                    edges += 1
            rows += signed(job.size)
    return rows, edges


@inlined
def _fill(seat: Seat, own: GraphArrays, rows: int, edges: int) -> None:
    chip, live, known = seat.chip, seat.live, seat.known
    now, is_late = live.run[0].now, seat.agent[0].choices == Choices.LATE
    total = top = highest = 0.0
    soonest = least_free = inf
    for row in range(rows):
        task = live.tasks[seat.shown[row]]
        total, highest = (
            total + known.means[task.template],
            max(highest, known.ranks[task.template]),
        )
        task.chosen = is_open(seat, seat.shown[row])
        template = chip.templates[task.template]
        for place in range(template.first_candidate, template.end_candidate if task.chosen else 0):
            pe, top = chip.candidates[place], max(top, known.ranks[task.template])
            soonest = min(soonest, finish_in_turn(seat, task, pe) - chip.times[task.template, pe])
    scale, free = total / rows if total else 1.0, seat.space[0]
    for number in range(len(free)):
        free[number] = max(free_at(seat, number), seat.pencilled[number])
        least_free = min(least_free, free[number])
    for number in range(len(free)):
        own.pes[number, 0], own.pes[number, 2] = _bounded((free[number] - least_free) / scale), 1
        own.pes[number, 1] = not is_idle(live.pes[number]) if is_late else free[number] > now
    edge = 0
    for row in range(rows):
        task, seen = live.tasks[seat.shown[row]], own.tasks[row]
        template, job = chip.templates[task.template], live.jobs[task.job]
        rank = known.ranks[task.template]
        seen[status_of(task)], seen[5] = 1, task.chosen
        seen[6] = _bounded(known.means[task.template] / scale)
        seen[7], seen[8] = _bounded(template.least_time / scale), rank / highest if highest else 0
        seen[9], seen[11] = _bounded((top - rank) / scale), _bounded((now - job.admitted) / scale)
        if job.due < inf:
            seen[12], seen[13] = 1, _bounded((job.due - now - rank) / scale)
        seen[14] = _bounded(float(job.priority))
        for place in range(template.first_candidate, template.end_candidate):
            pe = chip.candidates[place]
            own.run_times[row, pe] = _bounded(chip.times[task.template, pe] / scale)
        for each in range(template.first_input, template.end_input):
            own.edge_features[edge, 0] = _bounded(known.delays[each] / scale)
            edge += 1
        if task.chosen:
            best = _fill_pairs(seat, task, own.pairs[row], own.mask[row], soonest, scale)
            seen[10] = _bounded((best - soonest) / scale)


@inlined
def status_of(task: Record) -> int:
    is_ready = task.stage == UNASSIGNED and not task.parents_left
    return signed(_READY if is_ready else task.stage)


@inlined
def _fill_pairs(
    seat: Seat, task: Record, pairs: np.ndarray, mask: np.ndarray, soonest: float, scale: float
) -> float:
    """Returns its earliest finish."""
    chip, ahead = seat.chip, seat.known.ahead[task.template]
    template, times = chip.templates[task.template], chip.times[task.template]
    free, finishes, onward = seat.space[0], seat.space[1], seat.space[2]
    best = best_outlook = best_onward = inf
    for row in range(template.first_candidate, template.end_candidate):
        pe = chip.candidates[row]
        onward[pe] = finishes[pe] = finish_in_turn(seat, task, pe)
        best, best_outlook = min(best, finishes[pe]), min(best_outlook, finishes[pe] + ahead[pe])
    for edge in range(template.first_output, template.end_output):
        _through_child(seat, task, edge)
    for row in range(template.first_candidate, template.end_candidate):
        best_onward = min(best_onward, onward[chip.candidates[row]])
    for row in range(template.first_candidate, template.end_candidate):
        pe = chip.candidates[row]
        seen, start, mask[pe] = pairs[pe], finishes[pe] - times[pe], 1
        seen[0], seen[1] = _bounded(times[pe] / scale), _bounded((start - soonest) / scale)
        seen[2] = _bounded((finishes[pe] - best) / scale)
        seen[3] = _bounded(max(start - free[pe], 0.0) / scale)
        seen[4] = _bounded((finishes[pe] + ahead[pe] - best_outlook) / scale)
        seen[5] = _bounded((onward[pe] - best_onward) / scale)
    return best


@inlined
def _through_child(seat: Seat, task: Record, output: int) -> None:
    """Raises the task's `onward` to when that child's path would end."""
    chip, live = seat.chip, seat.live
    child = live.tasks[task.first + chip.children[output]]
    own, its = chip.templates[task.template], chip.templates[child.template]
    finishes, onward, can_start = seat.space[1], seat.space[2], seat.space[3]
    for row in range(its.first_candidate, its.end_candidate):
        pe = chip.candidates[row]
        can_start[pe] = seat.space[0, pe]
        for edge in range(its.first_input, its.end_input):
            parent = live.tasks[task.first + chip.parents[edge]]
            if parent.stage != UNASSIGNED:
                there = parent.finish + chip.delays[edge, chip.routes[parent.pe, pe]]
                can_start[pe] = max(can_start[pe], there)
    delays, ahead = chip.delays[chip.input_of_output[output]], seat.known.ahead[child.template]
    for place in range(own.first_candidate, own.end_candidate):
        source, least = chip.candidates[place], inf
        for row in range(its.first_candidate, its.end_candidate):
            pe = unsigned(chip.candidates[row])
            start = max(finishes[source] + delays[chip.routes[source, pe]], can_start[pe])
            least = min(least, start + (chip.times[child.template, pe] + ahead[pe]))
        onward[source] = max(onward[source], least)


@inlined
def _bounded(value: float) -> float:
    return min(max(value, -LARGEST), LARGEST)
