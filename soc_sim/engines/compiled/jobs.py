"""A job's life: admission, its tasks becoming ready and finishing, and its rows in the record."""

from math import nan

import numpy as np

from soc_sim.engines.compiled.bus import send_outputs
from soc_sim.engines.compiled.gates import join, leave, make_room
from soc_sim.engines.compiled.memory import let_go
from soc_sim.engines.compiled.pes import inputs_at, reconsider, switch
from soc_sim.engines.compiled.state import (
    DONE,
    NOTHING,
    UNASSIGNED,
    Chip,
    Live,
    Output,
    Record,
    has_extras,
)
from soc_sim.model.arrivals import NO_GATE
from soc_sim.model.fields import MAX_TASKS
from soc_sim.results.record import NO_ROW
from soc_sim.support.jit import inlined


@inlined
def create(chip: Chip, live: Live, run: Record, coming: Record, noise: np.ndarray) -> int:
    """Gives the job that arrives its slots."""
    app = live.apps[coming.app]
    number, size, first = app.free_job, coming.size, coming.template
    if number == NOTHING:
        number = np.uint32(run.job_slots)
        live.jobs[number].first = run.task_slots
        run.job_slots += 1
        run.task_slots += app.room
    job = live.jobs[number]
    if has_extras(live) and job.transfer_room < app.transfers:
        job.first_transfer, job.transfer_room = run.transfer_slots, app.transfers
        run.transfer_slots += app.transfers
    job.template, job.size, job.work = first, size, coming.work
    app.free_job, job.next = job.next, NOTHING
    job.id, job.app, job.priority, job.gate = run.offered, coming.app, coming.priority, coming.gate
    job.tasks_left, job.admission = size, 0
    for index in range(size):
        task, template = live.tasks[job.first + index], chip.templates[first + index]
        task.job, task.template, task.first = number, first + index, job.first
        task.parents_left, task.stage = template.end_input - template.first_input, UNASSIGNED
        if has_extras(live):
            inputs_before = template.first_input - chip.templates[first].first_input
            task.resumes, task.first_transfer = False, job.first_transfer + inputs_before
        task.sequence = job.id * MAX_TASKS + np.int64(index)
        if run.noisy:
            row = coming.first_noise + np.int64(index)
            task.noise = noise[row, 0]
            for column in range(live.factors.shape[1] if has_extras(live) else 0):
                live.factors[job.first + index, column] = noise[row, column]
    return number


@inlined
def admit(chip: Chip, live: Live, run: Record, number: int) -> None:
    job = live.jobs[number]
    app, job.admitted = live.apps[job.app], run.now
    if job.id >= run.warmup_jobs:
        run.warmed_up = min(run.warmed_up, run.now)
    if not run.live:
        run.occupied_since = run.now
    run.live += 1
    job.admission = run.admissions = run.admissions + 1
    if app.open_jobs < run.open_jobs:
        _open(chip, live, run, job)
    else:
        join(live, app, number)
    run.asked = True


@inlined
def _open(chip: Chip, live: Live, run: Record, job: Record) -> None:
    app = live.apps[job.app]
    app.open_jobs += 1
    size = job.size
    if run.plans and not run.order_at:
        for index in range(size):
            live.ready[run.ready + np.int64(index)] = job.first + chip.order[job.template + index]
        run.ready += size
        return
    for index in range(size if run.plans else 0):
        task = live.tasks[job.first + index]
        task.turn, task.unplaced_parents = job.id, task.parents_left
    for index in range(size):
        if not live.tasks[job.first + index].parents_left:
            _make_ready(chip, live, run, job.first + index)


@inlined
def _make_ready(chip: Chip, live: Live, run: Record, slot: int) -> None:
    task = live.tasks[slot]
    template = chip.templates[task.template]
    live.ready[run.ready] = slot
    run.ready += 1
    run.asked = True
    task.key = template.key
    if has_extras(live) and run.slices:
        task.since, task.held, task.used = run.now if template.takes_turns else 0.0, 0.0, 0.0
    if run.binds_late:
        for row in range(template.first_candidate, template.end_candidate):
            pe = chip.candidates[row]
            live.inputs[slot, pe] = inputs_at(chip, live, task, pe, 0.0)


@inlined
def finish(chip: Chip, live: Live, run: Record, out: Output, number: int) -> None:
    pe = live.pes[number]
    slot, task = pe.running, live.tasks[pe.running]
    task.finish, task.stage = run.now, DONE
    switch(chip, live, run, task, False)
    if has_extras(live):
        let_go(live, run, task)
    template = chip.templates[task.template]
    for edge in range(template.first_output, template.end_output):
        child_slot = task.first + chip.children[edge]
        child = live.tasks[child_slot]
        child.parents_left -= 1
        if child.parents_left:
            continue
        if not run.plans:
            _make_ready(chip, live, run, child_slot)
            continue
        run.asked |= run.by_agent
        if live.pes[child.pe].head == child_slot and not live.pes[child.pe].running:
            reconsider(chip, live, run, child.pe, True)
    if has_extras(live) and run.shared and run.plans:
        send_outputs(chip, live, run, task)
    run.asked |= run.asks_when_free
    pe.running = NOTHING
    if pe.head:
        reconsider(chip, live, run, number, True)
    else:
        pe.free = run.now
    job = live.jobs[task.job]
    job.tasks_left -= 1
    if not job.tasks_left:
        _record(chip, live, run, out, job, slot)
        _retire(chip, live, run, task.job)


@inlined
def _retire(chip: Chip, live: Live, run: Record, number: int) -> None:
    job = live.jobs[number]
    app = live.apps[job.app]
    _free(live, number)
    app.open_jobs -= 1
    run.live -= 1
    run.asked |= run.by_agent
    if not run.live:
        run.occupied += run.now - run.occupied_since
    if has_extras(live) and job.gate != NO_GATE:
        make_room(live, run, job)
    if app.first_waiting:
        _open(chip, live, run, live.jobs[leave(live, app)])


@inlined
def _free(live: Live, number: int) -> None:
    job = live.jobs[number]
    app = live.apps[job.app]
    job.next, app.free_job, job.tasks_left = app.free_job, number, 0


@inlined
def drop(live: Live, run: Record, out: Output, number: int) -> None:
    """For a job that has its slots."""
    job = live.jobs[number]
    _record_job(run, out, job.id, job.app, NO_ROW, (job.arrival, nan, nan, job.deadline))
    _free(live, number)


@inlined
def _record(chip: Chip, live: Live, run: Record, out: Output, job: Record, last: int) -> None:
    base = run.execution_rows
    numbers, times = out.execution_numbers, out.execution_times
    for index in range(job.size):
        task, row = live.tasks[job.first + index], np.uint64(base) + index
        numbers[0, row], numbers[1, row], numbers[2, row] = run.job_rows, index, task.pe
        numbers[3, row] = base + task.cause if task.cause >= 0 else NO_ROW
        times[0, row], times[1, row], times[2, row] = task.assigned, task.ready, task.transfer
        times[3, row], times[4, row], times[5, row] = (task.start, task.finish, task.watts)
        if has_extras(live) and run.has_costs:
            times[6, row], times[7, row] = task.setup, task.memory_wait
    run.execution_rows += job.size
    last_row = base + np.int64(last - job.first)
    _record_job(
        run, out, job.id, job.app, last_row, (job.arrival, job.admitted, run.now, job.deadline)
    )


@inlined
def record_dropped(run: Record, out: Output, coming: Record) -> None:
    times = (run.now, nan, nan, run.now + coming.deadline)
    _record_job(run, out, run.offered, coming.app, NO_ROW, times)


@inlined
def _record_job(
    run: Record,
    out: Output,
    job: int,
    app: int,
    last: int,
    times: tuple[float, float, float, float],
) -> None:
    row, numbers = run.job_rows, out.job_numbers
    numbers[0, row], numbers[1, row], numbers[2, row] = job, app, last
    for column in range(4):
        out.job_times[column, row] = times[column]
    run.job_rows += 1
