"""Calls a rule's compiled functions. `scheduling.rules.asking` does the same on SimPy."""

import numpy as np

from soc_sim.engines.compiled.costs import costs
from soc_sim.engines.compiled.forecast import earliest_finish
from soc_sim.engines.compiled.pes import inputs_at, run_time, sent_at
from soc_sim.engines.compiled.preemption import share_left
from soc_sim.engines.compiled.state import Chip, Live, Record, has_extras, sort_ready
from soc_sim.support.jit import call_at, inlined


@inlined
def _describe(chip: Chip, live: Live, run: Record, task: Record, question: Record) -> None:
    job = live.jobs[task.job]
    question.template, question.job_id, question.now = task.template, job.id, run.now
    question.last_pe, question.ready_tasks = run.last_pe, run.ready_tasks
    question.busy_pes = run.busy_pes
    if run.wants_job:
        question.age, question.admitted = run.now - job.arrival, job.admitted
        question.deadline, question.priority = job.due, job.priority
        question.work_left, question.job_path = job.work, job.path
    if has_extras(live) and run.wants_progress:
        question.running, question.share_left = task.holds, share_left(chip, live, run, task)


@inlined
def _finish_at_best(chip: Chip, live: Live, run: Record, task: Record) -> float:
    return earliest_finish(chip, live, run, task, run.fills_gaps, False)[2]


@inlined
def ask_order(
    chip: Chip, live: Live, run: Record, rng: np.random.Generator, first: int, new: int
) -> None:
    """Sorts the ready tasks from `first` on. Those before `new` are in order already."""
    ready, tasks, question = live.ready, live.tasks, live.questions[0]
    if run.order_draws:
        for place in range(new, run.ready):
            task = tasks[ready[place]]
            task.key = task.sequence
        sort_ready(live, new, new, run.ready)
    for place in range(new, run.ready):
        task = tasks[ready[place]]
        _describe(chip, live, run, task, question)
        if run.order_draws:
            question.random = rng.random()
        if run.order_looks:
            question.earliest_finish = _finish_at_best(chip, live, run, task)
        call_at(run.order_at, run.order_data, live.questions.ctypes.data, live.offers.ctypes.data)
        task.key, task.second_key = question.key, question.second_key
        task.third_key = question.third_key
    sort_ready(live, first, new, run.ready)


@inlined
def ask_score(chip: Chip, live: Live, run: Record, rng: np.random.Generator, task: Record) -> int:
    """The place of the best of the `offers`, whose times the caller has filled in."""
    template, question = chip.templates[task.template], live.questions[1]
    _describe(chip, live, run, task, question)
    question.first_candidate = template.first_candidate
    question.choices = template.end_candidate - template.first_candidate
    if run.score_draws:
        question.random = rng.random()
    if run.score_looks:
        question.earliest_finish = _finish_at_best(chip, live, run, task)
    for place in range(question.choices if run.wants_given else 0):
        live.offers[place].given = live.pes[chip.candidates[template.first_candidate + place]].given
    for place in range(question.choices if run.wants_energy else 0):
        pe = chip.candidates[template.first_candidate + place]
        ticks = run_time(chip, live, task, pe)
        if has_extras(live) and run.has_costs:
            start = max(inputs_at(chip, live, task, pe, run.earliest), live.pes[pe].free)
            setup, wait = costs(chip, live, run, task, pe, start, live.pes[pe].tail)
            ticks += setup + wait
        seconds = ticks * run.seconds_per_tick
        live.offers[place].energy = seconds * chip.watts[task.template, pe]
    return call_at(
        run.score_at, run.score_data, live.questions.ctypes.data, live.offers.ctypes.data
    )


@inlined
def fill_in_inputs(chip: Chip, live: Live, run: Record, task: Record) -> None:
    """Each offer's `inputs_at` and `transfer`."""
    template, offers = chip.templates[task.template], live.offers
    first, choices = template.first_candidate, template.end_candidate - template.first_candidate
    for place in range(choices):
        offers[place].inputs_at, offers[place].transfer = run.earliest, 0.0
    for edge in range(template.first_input, template.end_input):
        parent = live.tasks[task.first + chip.parents[edge]]
        delays, routes, sent = chip.delays[edge], chip.routes[parent.pe], sent_at(live, parent)
        for place in range(choices):
            offer, delay = offers[place], delays[routes[chip.candidates[first + place]]]
            offer.inputs_at = later(offer.inputs_at, sent + delay)
            offer.transfer = later(offer.transfer, delay)


@inlined
def later(time: float, other: float) -> float:
    """As `max`, in one instruction, since neither is NaN."""
    return time if time > other else other
