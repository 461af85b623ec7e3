"""Late binding: a task goes to a PE only when that PE is free. Both engines run this code.

The ready tasks are sorted, and each in turn is pencilled in on the PE where it scores best,
counting the earlier pencillings. Only those that come first on an idle PE are chosen.
"""

from math import inf, isnan
from typing import NamedTuple

import numpy as np

from soc_sim.engines.compiled.state import NO_PE, Chip, Record, sort_tasks
from soc_sim.support.jit import inlined, kernel

# Past this, a wake-up's time may not come back as the tick that was meant.
_LAST_EXACT_TICK = 1e15


class Weights(NamedTuple):
    """The first five weigh a task's place in the order, and the rest a PE's score for it."""

    work: float
    """Its job's unassigned work, at least times."""
    slack: float
    """Its job's longest path to the end, less its own."""
    path: float
    age: float
    laxity: float
    """The time to its job's deadline, less that path."""
    ahead: float
    """The least time from its finish on that PE to the job's end."""
    lateness: float
    """How much it would lengthen its job's longest path."""
    leeway: float
    """When a task is pencilled in with time to spare, its job's later tasks get this many times
    as much. Paths leave out waiting, so such a job is held up by something else."""
    time: float
    crowded_time: float
    """Its run time, times the ready tasks for each PE."""
    loaded_time: float
    """Its run time, times the share of PEs that are busy."""
    idling: float
    """How long the PE would wait for its data."""
    waiting: float
    """How long the task would wait for the PE."""
    overdue: float
    """How much longer a task that should have ended will run, as a share of its time."""
    energy: float
    """Its joules, as the time in which a typical PE would spend them. It is part of the biases."""


class Policy(NamedTuple):
    weights: Weights
    ahead: np.ndarray
    """[template, PE]."""
    ranks: np.ndarray
    """For each template, the least of its time and `ahead`."""
    least: np.ndarray
    open_jobs: int
    """How many jobs of one application it works on at once, which bounds a decision's cost."""
    may_hold: bool
    """Whether data moves without an assignment, so that a task can wait for it unassigned."""


NO_POLICY = Policy(
    Weights(*[0.0] * len(Weights._fields)), np.zeros((0, 0)), np.zeros(0), np.zeros(0), 0, False
)


@inlined
def bind(
    policy: Policy,
    chip: Chip,
    tasks: np.ndarray,
    jobs: np.ndarray,
    pes: np.ndarray,
    ready: np.ndarray,
    count: int,
    inputs: np.ndarray,
    now: float,
    earliest: float,
) -> float:
    """Sorts `ready` and sets each task's `chosen`. Returns when to think again at the latest."""
    _set_keys(policy, chip, tasks, jobs, pes, ready, count, now)
    sort_tasks(ready, count, tasks)
    unclaimed = busy = 0
    w, wake = policy.weights, inf
    for number, pe in enumerate(pes):
        idle = not (pe.running or pe.head)
        # Where only an assignment moves data, it can travel while the PE ends its task.
        pe.may_prefetch = not (policy.may_hold or idle or pe.head)
        if idle or pe.may_prefetch:
            unclaimed += 1
        if not idle:
            busy += 1
        pe.pencilled = earliest if idle else max(pe.free, earliest)
        pe.gap_end = inf if idle else -inf
        if pe.running and pe.free <= now:
            pe.pencilled += (
                abs(w.overdue) * chip.times[tasks[pe.running].template, number] * pe.slowdown
            )
    price = w.time + (w.crowded_time * count + w.loaded_time * busy) / len(pes)
    for place in range(count):
        task = tasks[ready[place]]
        job = jobs[task.job]
        task.chosen = NO_PE
        if not unclaimed:
            continue
        number, begins, first = _best_pe(
            policy, chip, task, job, pes, inputs[ready[place]], price, now, earliest
        )
        pe = pes[number]
        finish = begins + chip.times[task.template, number] * pe.slowdown
        first |= pe.may_prefetch and inputs[ready[place], number] >= begins
        pe.pencilled, pe.may_prefetch = max(pe.pencilled, finish), False
        spare = job.path - (finish - now + policy.ahead[task.template, number])
        job.path += max(w.leeway * spare, 0.0)
        if first and begins > earliest and policy.may_hold and begins < _LAST_EXACT_TICK:
            pe.gap_end, wake = begins, min(wake, now + (begins - earliest))
        elif first:
            task.chosen, pe.gap_end = number, -inf
            unclaimed -= 1
    return wake


@inlined
def _set_keys(
    policy: Policy,
    chip: Chip,
    tasks: np.ndarray,
    jobs: np.ndarray,
    pes: np.ndarray,
    ready: np.ndarray,
    count: int,
    now: float,
) -> None:
    for place in range(count):
        jobs[tasks[ready[place]].job].path = 0.0
    for place in range(count):
        task = tasks[ready[place]]
        jobs[task.job].path = max(jobs[task.job].path, policy.ranks[task.template])
    for number, pe in enumerate(pes):
        slot = pe.running or pe.head
        if slot:
            job, left = jobs[tasks[slot].job], max(pe.free - now, 0.0)
            job.path = max(job.path, left + policy.ahead[tasks[slot].template, number])
    w = policy.weights
    for place in range(count):
        task = tasks[ready[place]]
        job = jobs[task.job]
        task.urgency = job.priority
        task.key = (
            w.work * job.work
            + w.slack * (job.path - policy.ranks[task.template])
            + w.path * job.path
            - w.age * (now - job.admitted)
            - chip.templates[task.template].priority
        )
        if not isnan(job.deadline):
            task.key += w.laxity * (job.deadline - now - job.path)


@inlined
def _best_pe(
    policy: Policy,
    chip: Chip,
    task: Record,
    job: Record,
    pes: np.ndarray,
    inputs: np.ndarray,
    price: float,
    now: float,
    earliest: float,
) -> tuple[int, float, bool]:
    """With the task's start there, and whether it would come first on an idle PE."""
    w, template = policy.weights, chip.templates[task.template]
    least, best = inf, (chip.candidates[template.first_candidate], inf, False)
    for row in range(template.first_candidate, template.end_candidate):
        number = chip.candidates[row]
        pe, ahead = pes[number], policy.ahead[task.template, number]
        time = chip.times[task.template, number] * pe.slowdown
        supplied = max(inputs[number], earliest)
        first = supplied + time <= pe.gap_end
        free = earliest if first else pe.pencilled
        begins = max(supplied, free)
        finish = begins + time - now
        score = (
            finish
            + w.ahead * ahead
            + w.lateness * max(finish + ahead - job.path, 0.0)
            + price * time
            + w.idling * (begins - free)
            + w.waiting * (begins - supplied)
            + chip.biases[task.template, number]
        )
        if score < least:
            least, best = score, (number, begins, first)
    return best


@kernel
def bind_all(
    policy: Policy,
    chip: Chip,
    tasks: np.ndarray,
    jobs: np.ndarray,
    pes: np.ndarray,
    ready: np.ndarray,
    inputs: np.ndarray,
    now: float,
    earliest: float,
) -> float:
    """The entry from Python."""
    return bind(policy, chip, tasks, jobs, pes, ready, len(ready), inputs, now, earliest)
