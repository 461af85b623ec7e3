"""Rebuilds the forecast of every queue from what has happened."""

from collections.abc import Sequence
from heapq import heappop, heappush
from math import inf

from soc_sim.engines.processes.chip.interconnect import Interconnect
from soc_sim.engines.processes.chip.pe import PE
from soc_sim.engines.processes.state import TaskState


def replay_queues(pes: Sequence[PE], interconnect: Interconnect, now: float) -> None:
    """Plays the queues forward in time order, since any copy of a parent may deliver first."""
    busy = [pe for pe in pes if pe.queue]
    untimed_parents = _reset(pes, busy, now)
    if not busy:
        return
    heads = [0] * len(pes)
    starts: list[tuple[float, int, int]] = []

    def offer(pe: PE) -> None:
        place = heads[pe.index]
        if place < len(pe.queue) and not untimed_parents[(copy := pe.queue[place]).task]:
            copy.inputs_due = interconnect.inputs_at(copy.task, pe, max(copy.assigned, now))
            heappush(starts, (max(copy.inputs_due, pe.free), pe.index, place))

    for pe in busy:
        offer(pe)
    while starts:
        start, index, place = heappop(starts)
        if place != heads[index]:
            continue
        pe = pes[index]
        copy = pe.queue[place]
        task = copy.task
        first = len(task.copies) == 1 or all(other.finish_tick == inf for other in task.copies)
        copy.start_tick = start
        copy.finish_tick = pe.free = start + task.ticks[index]
        heads[index] += 1
        for number, _ in task.outputs:
            child = task.job.tasks[number]
            if child in untimed_parents:
                untimed_parents[child] -= first
                for consumer in child.copies:
                    other = pes[consumer.resource.index]
                    head = heads[other.index]
                    waiting = head < len(other.queue) and other.queue[head] is consumer
                    if waiting and other is not pe:
                        offer(other)
        offer(pe)
    for pe in busy:
        if heads[pe.index] < len(pe.queue):
            pe.free = inf


def _reset(pes: Sequence[PE], busy: Sequence[PE], now: float) -> dict[TaskState, int]:
    """Forgets the queued copies' times. Counts each queued task's parents with no time."""
    for pe in pes:
        pe.gaps = None
        pe.free = now
        if pe.running:
            pe.free = pe.running.finish_tick = max(pe.running.finish_tick, now)
    untimed_parents = {}
    for pe in busy:
        for copy in pe.queue:
            copy.inputs_due = copy.start_tick = copy.finish_tick = inf
            task = copy.task
            untimed = len(task.inputs) if task.parents_left else 0
            for parent, _ in task.inputs if untimed else ():
                for source in task.job.tasks[parent].copies:
                    if source.started:
                        untimed -= 1
                        break
            untimed_parents[task] = untimed
    return untimed_parents
