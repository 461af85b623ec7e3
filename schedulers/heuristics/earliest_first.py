"""Placing ready tasks by always committing the (task, resource) pair that finishes first."""

from collections.abc import Iterator, Sequence
from heapq import heapify, heappop, heappush, heapreplace
from math import inf

from soc_sim.scheduling.interface import Assign, Estimates, Resource, Task, View

# With more ready tasks than this, the quadratic cost of re-checking them begins to show.
_MANY_TASKS = 40


def earliest_first(view: View) -> Iterator[Assign]:
    ready = view.ready
    many_on_pes = len(ready) > _MANY_TASKS and not ready[0].job.graph.batch
    return _by_resource(ready, view) if many_on_pes else _by_task(ready, view)


def _by_task(ready: Sequence[Task], view: View) -> Iterator[Assign]:
    # An assignment never brings another task's finish forward, so old entries are lower bounds.
    bounds = [(-inf, number) for number in range(len(ready))]
    while bounds:
        bound, number = bounds[0]
        slot = view.in_ticks.best_slot(ready[number])
        if len(bounds) == 1 or slot.finish <= bound:
            heappop(bounds)
            yield Assign(ready[number], slot.resource)
        else:
            heapreplace(bounds, (slot.finish, number))


def _by_resource(ready: Sequence[Task], view: View) -> Iterator[Assign]:
    """The same choices as `_by_task`, in n log n time."""
    exact = view.in_ticks
    contests = [_Contest(resource, ready, exact) for resource in view.resources]
    first_effect, placed = exact.earliest, set[int]()
    # Where data waits for its consumer's assignment, each placement's overhead delays it all.
    inputs_wait = ready[0].job.graph.routes.shared
    for _ in ready:
        delay = exact.earliest - first_effect if inputs_wait else 0.0
        _, number, index = min(contest.winner(exact, delay, placed) for contest in contests)
        placed.add(number)
        yield Assign(ready[number], view.resources[index])


class _Contest:
    """The ready tasks that compete for one PE, split by whether their inputs would keep it idle."""

    def __init__(self, resource: Resource, ready: Sequence[Task], exact: Estimates) -> None:
        self._resource = resource
        self._by_run_time: list[tuple[float, int]] = []
        self._by_finish: list[tuple[float, int, float, float]] = []
        for number, task in enumerate(ready):
            if (run_time := exact.run_time(task, resource)) < inf:
                inputs_at = exact.inputs_at(task, resource)
                self._by_finish.append((inputs_at + run_time, number, inputs_at, run_time))
        heapify(self._by_finish)

    def winner(self, exact: Estimates, delay: float, placed: set[int]) -> tuple[float, int, int]:
        """The earliest finish here, the task's number, and the PE's."""
        free = max(exact.free_at(self._resource), exact.earliest) - delay
        waiting, supplied = self._by_finish, self._by_run_time
        while supplied and supplied[0][1] in placed:
            heappop(supplied)
        while waiting and (waiting[0][1] in placed or waiting[0][2] <= free):
            _, number, _, run_time = heappop(waiting)
            if number not in placed:
                heappush(supplied, (run_time, number))
        finish, number = min(
            waiting[0][:2] if waiting else (inf, 0),
            (free + supplied[0][0], supplied[0][1]) if supplied else (inf, 0),
        )
        return finish + delay, number, self._resource.index
