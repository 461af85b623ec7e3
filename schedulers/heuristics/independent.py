"""Rules made for independent tasks, which the ready tasks are."""

from collections.abc import Iterator, Sequence
from math import inf

import numpy as np

from soc_sim.schedulers.heuristics.finish_table import FinishTable
from soc_sim.scheduling.interface import Assign, Event, TaskReady, View


class OpportunisticLoadBalancing:
    """Each task to the resource that is free first, however slow (Braun et al. 2001)."""

    wakes_on = (TaskReady,)

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Assign]:
        for task in view.ready:
            yield Assign(task, min(view.candidates(task), key=view.in_ticks.free_at))


class MaxMin:
    """Repeatedly places the task whose earliest finish is latest (Ibarra and Kim 1977)."""

    wakes_on = (TaskReady,)

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Assign]:
        for table in _until_all_are_placed(view):
            finishes = table.finishes()
            row = finishes.min(1).argmax()
            yield from table.place(table.waiting[row], int(finishes[row].argmin()))


class Sufferage:
    """In each pass, a resource goes to the task that would lose most by taking its second choice
    (Maheswaran et al. 1999)."""

    wakes_on = (TaskReady,)

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Assign]:
        for table in _until_all_are_placed(view):
            finishes, numbers = table.finishes(), table.waiting
            choices, best = finishes.argmin(1), finishes.min(1)
            finishes[np.arange(len(choices)), choices] = inf
            neediest_first = np.argsort(best - finishes.min(1), kind="stable")
            _, winners = np.unique(choices[neediest_first], return_index=True)
            for row in sorted(neediest_first[winners]):
                yield from table.place(numbers[row], choices[row])


def _until_all_are_placed(view: View) -> Iterator[FinishTable]:
    if ready := view.ready:
        table = FinishTable(ready, view)
        table.add(range(len(ready)))
        while len(table.waiting):
            yield table
