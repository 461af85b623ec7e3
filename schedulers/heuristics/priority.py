"""Fixed priorities, without pre-emption."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush

from soc_sim.scheduling.interface import (
    Assign,
    Event,
    Resource,
    Task,
    TaskFinished,
    TaskReady,
    View,
)

_Waiting = list[tuple[int, int, int, Task]]


class FixedPriority:
    """The most urgent ready task that a free PE can run takes the free PE where it ends first.

    Nothing is queued behind a busy PE, so an urgent task never waits for more than running ones.
    """

    wakes_on = (TaskReady, TaskFinished)

    def __init__(self) -> None:
        self._busy: set[Resource] = set()
        # A heap for each set of candidates, so that a backlog for busy PEs is never scanned.
        self._waiting: dict[tuple[Resource, ...], _Waiting] = defaultdict(list)

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Assign]:
        if not self._waiting:
            # In a fork, it takes over a chip that is already at work.
            self._busy = {pe for pe in view.resources if _has_work(pe, view)}
        for event in events:
            if isinstance(event, TaskFinished) and not _has_work(event.resource, view):
                self._busy.discard(event.resource)
            elif isinstance(event, TaskReady) and event.task.status == "ready":
                task = event.task
                heap = self._waiting[tuple(view.candidates(task))]
                heappush(heap, (-task.job.priority, task.job.id, task.index, task))
        while heap := self._most_urgent_that_can_start():
            task = heappop(heap)[-1]
            free = [pe for pe in view.candidates(task) if pe not in self._busy]
            pe = view.in_ticks.best_slot(task, free).resource
            self._busy.add(pe)
            yield Assign(task, pe)

    def _most_urgent_that_can_start(self) -> _Waiting:
        able = (h for pes, h in self._waiting.items() if h and not self._busy.issuperset(pes))
        return min(able, key=lambda heap: heap[0], default=[])


def _has_work(pe: Resource, view: View) -> bool:
    return bool(view.running(pe) or view.queue(pe))
