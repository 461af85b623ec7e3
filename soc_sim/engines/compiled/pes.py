"""What truly happens on the PEs. `processes.chip.pe` is the same, written to be read."""

from math import inf

from soc_sim.engines.compiled.events import FINISH, START, add_event, cancel_event
from soc_sim.engines.compiled.memory import take_on_costs
from soc_sim.engines.compiled.state import NOTHING, RUNNING, Chip, Live, Record, has_extras, whole
from soc_sim.support.jit import inlined


@inlined
def sent_at(live: Live, parent: Record) -> float:
    """Over shared links, data sets out only once its consumer is assigned."""
    if has_extras(live) and live.run[0].shared:
        return max(parent.finish, live.run[0].earliest)
    return parent.finish


@inlined
def delivery(chip: Chip, live: Live, task: Record, edge: int, pe: int) -> float:
    parent = live.tasks[task.first + chip.parents[edge]]
    return sent_at(live, parent) + chip.delays[edge, chip.routes[parent.pe, pe]]


@inlined
def inputs_at(chip: Chip, live: Live, task: Record, pe: int, floor: float) -> float:
    template = chip.templates[task.template]
    for edge in range(template.first_input, template.end_input):
        floor = max(floor, delivery(chip, live, task, edge, pe))
    return floor


@inlined
def _settle_inputs(chip: Chip, live: Live, task: Record) -> None:
    template = chip.templates[task.template]
    task.ready, task.transfer, task.cause = live.jobs[task.job].admitted, 0.0, -1
    for edge in range(template.first_input, template.end_input):
        time = delivery(chip, live, task, edge, task.pe)
        if time >= task.ready:
            task.ready, task.cause = time, chip.parents[edge]
            task.transfer = time - live.tasks[task.first + chip.parents[edge]].finish
    if task.assigned > task.ready and template.end_input - template.first_input > 1:
        latest = -inf
        for edge in range(template.first_input, template.end_input):
            parent = live.tasks[task.first + chip.parents[edge]]
            if parent.finish >= latest:
                latest, task.cause = parent.finish, chip.parents[edge]
                delay = chip.delays[edge, chip.routes[parent.pe, task.pe]]
                task.transfer = min(delay, task.ready - latest)


@inlined
def true_work(chip: Chip, run: Record, task: Record) -> float:
    """All of it, on its PE."""
    ticks = chip.times[task.template, task.pe]
    return whole(ticks * task.noise) if run.noisy else ticks


@inlined
def work_left(task: Record, in_all: float, share: float) -> float:
    return whole(in_all * share) if task.resumes else in_all


@inlined
def run_time(chip: Chip, live: Live, task: Record, pe: int) -> float:
    """As expected."""
    ticks = chip.times[task.template, pe]
    if has_extras(live) and task.resumes:
        return work_left(task, ticks, task.expected_share) + live.pes[pe].switch
    return ticks


@inlined
def set_times(chip: Chip, live: Live, run: Record, slot: int) -> None:
    """For a task that has been given a PE."""
    task = live.tasks[slot]
    task.time = task.duration = run_time(chip, live, task, task.pe)
    if not run.noisy:
        return
    pe = live.pes[task.pe]
    if has_extras(live) and live.factors.shape[1]:
        task.noise = live.factors[slot, pe.type]
    task.duration = true_work(chip, run, task)
    if has_extras(live) and task.resumes:
        task.duration = work_left(task, task.duration, task.true_share) + pe.switch


@inlined
def start(chip: Chip, live: Live, run: Record, number: int) -> None:
    pe = live.pes[number]
    task = live.tasks[pe.head]
    pe.running, pe.head, pe.next_start = pe.head, task.behind, inf
    live.tasks[pe.head].ahead = NOTHING
    if pe.head == NOTHING:
        pe.tail = NOTHING
    run.queued -= 1
    task.start, task.stage = run.now, RUNNING
    switch(chip, live, run, task, True)
    task.finish = run.now + task.time
    due = run.now + task.duration
    if has_extras(live):
        due = take_on_costs(chip, live, run, task, true_work(chip, run, task))
    add_event(live, run, due, FINISH + number)


@inlined
def reconsider(chip: Chip, live: Live, run: Record, number: int, may_start: bool) -> None:
    """For an idle PE whose queue has a new head, or whose head's parents are now done.

    A start that nothing can come before needs no event, which saves a quarter of the time.
    """
    pe = live.pes[number]
    task = live.tasks[pe.head]
    if pe.next_start < inf:
        cancel_event(live, run, START + number)
        pe.next_start = inf
    shared = has_extras(live) and run.shared != 0
    if task.parents_left or (shared and task.awaited):
        return
    if not shared:
        _settle_inputs(chip, live, task)
    time = max(run.now, task.ready, task.assigned)
    if may_start and time == run.now and time + task.duration > time:
        start(chip, live, run, number)
    else:
        pe.next_start = time
        add_event(live, run, time, START + number)


@inlined
def switch(chip: Chip, live: Live, run: Record, task: Record, on: bool) -> None:
    """The task starts or finishes. Afterwards, its `watts` are their mean over its run."""
    if run.now > run.watts_since:
        run.peak_watts, run.watts_since = max(run.peak_watts, run.watts), run.now
    pe, alone = live.pes[task.pe], chip.watts[task.template, task.pe]
    change = alone - pe.idle_watts if on else pe.idle_watts - alone
    if not len(live.crowding):
        run.watts += change
        task.watts = alone
        return
    domain, factors = live.pes[pe.domain], live.crowding[task.pe]
    domain.crowded += factors[domain.busy] * (run.now - domain.crowded_since)
    domain.crowded_since = run.now
    run.watts -= factors[domain.busy] * domain.above_idle
    domain.above_idle += change
    domain.busy += 1 if on else -1
    run.watts += factors[domain.busy] * domain.above_idle
    if on:
        task.watts = domain.crowded
    else:
        mean_factor = (domain.crowded - task.watts) / max(run.now - task.start, 1)
        task.watts = pe.idle_watts + (alone - pe.idle_watts) * mean_factor
        if not domain.busy:
            domain.crowded = 0.0
