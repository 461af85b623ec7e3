"""The Python reader of a `ListRule`. `compiled.deciding` is the other."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from heapq import heapify, heappop, heappush, heapreplace
from itertools import compress
from math import inf
from typing import Any

from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.schedulers.heuristics.ranks import PerGraph
from soc_sim.schedulers.planning import admitted_jobs
from soc_sim.scheduling.interface import (
    Action,
    Assign,
    Estimates,
    Event,
    JobAdmitted,
    Resource,
    Slot,
    Task,
    TaskReady,
    View,
)
from soc_sim.scheduling.list_rule import Choice, ListRule, Order, RuleTables, When

# With more ready tasks than this, the quadratic cost of re-checking them begins to show.
_MANY_TASKS = 40
# Looking up an enum's member takes as long as a function call, and each decision needs several.
_WHEN_READY, _FIRST_COME, _EARLIEST_FINISH = When.READY, Order.FIRST_COME, Choice.EARLIEST_FINISH


class ListScheduler:
    rule: ListRule
    wakes_on: tuple[type, ...]
    uncovered_option = ""
    """An option that `rule` does not describe, and that so keeps it off the compiled engine."""
    _turn = 0

    def __init_subclass__(cls) -> None:
        if "rule" in vars(cls) and "wakes_on" not in vars(cls):
            cls.wakes_on = (JobAdmitted,) if cls.rule.when is When.ADMITTED else (TaskReady,)

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Action]:
        rule = self.rule
        if rule.order is _FIRST_COME and rule.when is _WHEN_READY:
            return self.place(view.ready, view)
        if rule.order is Order.EARLIEST_FINISH:
            return _earliest_first(view)
        return self.place(self._tasks_in_order(events, view), view)

    def place(self, tasks: Iterable[Task], view: View) -> Iterator[Assign]:
        rule = self.rule
        for task in tasks:
            if rule.choice is not _EARLIEST_FINISH:
                yield Assign(task, self._simple_choice(task, view))
            elif rule.tables and (biases := self._tables(task.job.graph, view).biases):
                resource, _, _, before = self._biased_slot(task, biases[task.index], view)
                yield Assign(task, resource, before)
            else:
                slot = view.in_ticks.best_slot(task, None, rule.fill_gaps)
                yield Assign(task, slot.resource, slot.before)

    def compiled_arrays(self, scenario: ChipScenario) -> tuple[Any, Any]:
        from soc_sim.engines.compiled.state import chip_arrays

        graphs, tables = scenario.graphs, self.rule.tables
        return chip_arrays(graphs, list(map(tables, graphs)) if tables else []), None

    @cached_property
    def _tables(self) -> PerGraph[RuleTables]:
        tables = self.rule.tables
        return PerGraph(lambda graph, view: tables(graph) if tables else RuleTables(()))

    def _tasks_in_order(self, events: Sequence[Event], view: View) -> Sequence[Task]:
        if self.rule.when is not _WHEN_READY:
            jobs = admitted_jobs(events)
            return [
                job.tasks[index] for job in jobs for index in self._tables(job.graph, view).order
            ]
        ready = view.ready
        if len(ready) > 1:
            return sorted(ready, key=lambda t: -self._tables(t.job.graph, view).priorities[t.index])
        return ready

    def _biased_slot(self, task: Task, biases: Sequence[float], view: View) -> Slot:
        best_slot, fill_gaps = view.in_ticks.best_slot, self.rule.fill_gaps
        slots = [best_slot(task, (pe,), fill_gaps) for pe in view.candidates(task)]
        return min(slots, key=lambda slot: slot.finish + biases[slot.resource.index])

    def _simple_choice(self, task: Task, view: View) -> Resource:
        candidates = view.candidates(task)
        if self.rule.choice is Choice.RANDOM:
            return candidates[int(view.rng.random() * len(candidates))]
        if self.rule.choice is Choice.IN_TURN:
            chosen = next((r for r in candidates if r.index >= self._turn), candidates[0])
            self._turn = chosen.index + 1
            return chosen
        exact = view.in_ticks
        ticks = [exact.run_time(task, resource) for resource in candidates]
        least = min(ticks)
        return min(compress(candidates, [time == least for time in ticks]), key=exact.free_at)


def _earliest_first(view: View) -> Iterator[Assign]:
    """Always commits the (ready task, resource) pair that finishes first."""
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
