"""Duplication-based earliest finish time: re-run a parent when that beats waiting for its data."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from math import inf
from typing import Annotated, Literal

from soc_sim.model.fields import AnyCase
from soc_sim.schedulers.planning import admitted_jobs
from soc_sim.scheduling.interface import (
    Action,
    Assign,
    Duplicate,
    Event,
    JobAdmitted,
    Resource,
    Task,
    TaskReady,
    View,
)
from soc_sim.scheduling.ranks import PerGraph, upward_rank_order, upward_ranks

Placement = tuple[Resource, float, Task | None]
"""A PE, the finish there, and any parent to copy there first."""


class Deft:
    """Plans each job at admission in HEFT's order, append only, copying a parent if that helps."""

    wakes_on = (JobAdmitted,)

    def __init__(self) -> None:
        self._order = PerGraph(upward_rank_order)

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Action]:
        for job in admitted_jobs(events):
            for index in self._order(job.graph, view):
                yield from deft_actions(job.tasks[index], view)


class ReadyDeft:
    """MASA's mapper with no network, under one of a few simple orders of the ready tasks."""

    wakes_on = (TaskReady,)

    def __init__(
        self,
        order: Annotated[
            Literal["rank", "finish", "shortest", "regret", "ratio"], AnyCase
        ] = "rank",
        duplicate: bool = True,
    ) -> None:
        self._order, self._duplicate, self._ranks = order, duplicate, PerGraph(upward_ranks)

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Action]:
        def urgency(task: Task) -> tuple[int, float]:
            return task.job.id, -self._ranks(task.job.graph, view)[task.index]

        if self._order == "rank":
            for task in sorted(view.ready, key=urgency):
                yield from self._place(task, view)
        while view.ready:
            yield from self._place(min(view.ready, key=partial(self._key, view)), view)

    def _place(self, task: Task, view: View) -> list[Action]:
        return actions_for(task, mapped(task, view, self._duplicate))

    def _key(self, view: View, task: Task) -> float:
        pe, finish, _ = mapped(task, view, self._duplicate)
        times = [view.in_ticks.run_time(task, each) for each in view.candidates(task)]
        there = view.in_ticks.run_time(task, pe)
        ratio = there * len(times) / (sum(times) or 1)
        keys = {"finish": finish, "shortest": there, "regret": there - min(times), "ratio": ratio}
        return keys[self._order]


def mapped(task: Task, view: View, duplicate: bool) -> Placement:
    """`deft_choice`, or without duplicates the earliest finish."""
    if duplicate:
        return deft_choice(task, view)
    slot = view.best_slot(task)
    return slot.resource, slot.finish, None


def actions_for(task: Task, placement: Placement) -> list[Action]:
    resource, _, copied = placement
    assign = Assign(task, resource)
    return [assign] if copied is None else [Duplicate(copied, resource), assign]


def deft_actions(task: Task, view: View) -> list[Action]:
    return actions_for(task, deft_choice(task, view))


def deft_choice(task: Task, view: View) -> Placement:
    """The DEFT mapper: where the task ends first, when, and the parent to copy there, if any."""
    exact = view.in_ticks
    best_resource, _, best_finish, _ = exact.best_slot(task)
    copied = None
    graph = task.job.graph
    if graph.parents[task.index]:
        for resource in view.candidates(task):
            run_time = exact.run_time(task, resource)
            if exact.free_at(resource) + run_time >= best_finish:
                continue
            parent, start = _copy_last_input(task, resource, view)
            if start + run_time < best_finish:
                best_resource, best_finish, copied = resource, start + run_time, parent
    return best_resource, graph.timebase.time(best_finish), copied


def _copy_last_input(task: Task, resource: Resource, view: View) -> tuple[Task, float]:
    """The parent whose data comes last, and the tick at which the task would start if that parent
    ran here again. Copying any other parent cannot help."""
    edges = task.job.graph.parents[task.index]
    last, others = 0, 0.0
    if len(edges) > 1:
        *_, (others, _), (_, last) = sorted(zip(view.in_ticks.deliveries(task, resource), count()))
    parent = task.job.tasks[edges[last][0]]
    for copy in view.executions(parent):
        if copy.resource is resource:
            return parent, inf
    return parent, max(view.in_ticks.finish_time(parent, resource), others)
