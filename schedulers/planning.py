"""Steps that the planners share."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import pairwise
from math import inf

import numpy as np

from soc_sim.model.batch import Batch
from soc_sim.model.graph import Graph
from soc_sim.scheduling.interface import (
    Action,
    Assign,
    Duplicate,
    Event,
    Execution,
    Job,
    JobAdmitted,
    Retract,
    Scheduler,
    Task,
    View,
    is_unassigned,
)

_MOST_RESTARTS = 3

NewScheduler = Callable[[], Scheduler]
"""An option of this type is written as an entry of `schedulers` is."""


def admitted_jobs(events: Sequence[Event]) -> list[Job]:
    return [event.job for event in events if isinstance(event, JobAdmitted)]


def finish_tick(copy: Execution) -> float:
    return copy.task.job.graph.timebase.ticks(copy.finish) if copy.finish < inf else inf


def joined_midway(jobs: Sequence[Job]) -> list[Job]:
    """Those that another scheduler began, as happens on a fork."""
    return [job for job in jobs if not all(map(is_unassigned, job.tasks))]


def complete_greedily(jobs: Sequence[Job], view: View) -> Iterator[Assign]:
    """Puts each unassigned task of those jobs where it finishes first."""
    for task in (job.tasks[index] for job in jobs for index in job.graph.order):
        if is_unassigned(task):
            yield Assign(task, view.in_ticks.best_slot(task).resource)


def assign_batch(job: Job, clusters: Iterable[int], view: View) -> Iterator[Assign]:
    """Each task to the cluster of that number."""
    return map(Assign, job.tasks, [view.resources[cluster] for cluster in clusters])


def retract_unstarted(view: View) -> list[Retract]:
    """Withdraws everything that the live jobs have queued."""
    return [
        Retract(queued.task, resource)
        for resource in view.resources
        for queued in view.queue(resource)
        if queued.task.job.tasks_left
    ]


class RestartLimit:
    """Keeps replanning from starving a task of its data.

    On a shared interconnect a retraction cancels the task's transfers. Were arrivals closer
    together than a transfer is long, replanning at each of them would never let the task run.
    """

    def __init__(self) -> None:
        self._restarts: dict[Task, int] = {}

    def allowed(self, retractions: Iterable[Retract], view: View) -> list[Retract]:
        """Counts them, and leaves out those of tasks that have lost their transfers too often."""
        self._restarts = {task: n for task, n in self._restarts.items() if task.job.tasks_left}
        return [retraction for retraction in retractions if self._allows(retraction, view)]

    def _allows(self, retraction: Retract, view: View) -> bool:
        if not _restarts_transfers(retraction, view):
            return True
        count = self._restarts[retraction.task] = self._restarts.get(retraction.task, 0) + 1
        return count <= _MOST_RESTARTS


def _restarts_transfers(retraction: Retract, view: View) -> bool:
    task, job = retraction.task, retraction.task.job
    if task.parents_left or not job.graph.routes.shared:
        return False
    return any(
        volume and all(c.resource is not retraction.resource for c in view.executions(job.tasks[p]))
        for p, volume in job.graph.parents[task.index]
    )


def unassigned_tasks(view: View) -> Iterator[Task]:
    for job in view.jobs:
        yield from filter(is_unassigned, job.tasks)


def edge_list(graph: Graph) -> tuple[np.ndarray, list[float]]:
    """Rows of (parent, child), and the volume of each."""
    parent, child, volume = graph.wiring
    return np.column_stack([parent, child]), volume.tolist()


def requeue(
    queues: Sequence[Sequence[Task]], fixed: Container[Execution], view: View
) -> Iterator[Action]:
    """Makes each resource's queue, behind its `fixed` copies, the given one.

    Copies that are already in the right order stay, since a retraction cancels their transfers
    and a placement may cost overhead.
    """
    retractions, placements = [], []
    for resource, wanted in zip(view.resources, queues, strict=True):
        places = {task: place for place, task in enumerate(wanted)}
        kept = [-1]
        for copy in view.queue(resource):
            if places.get(copy.task, -1) > kept[-1]:
                kept.append(places[copy.task])
            elif copy not in fixed and copy.task.job.tasks_left:
                retractions.append(Retract(copy.task, resource))
        for after, before in pairwise([*kept, len(wanted)]):
            follower = wanted[before] if before < len(wanted) else None
            placements += [(task, resource, follower) for task in wanted[after + 1 : before]]
    yield from retractions
    for task, resource, follower in placements:
        kind = Assign if is_unassigned(task) else Duplicate
        yield kind(task, resource, follower)


under_load = Batch.under_load
