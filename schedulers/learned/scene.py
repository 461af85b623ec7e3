"""All that a policy may ask of a run, so that it is written once for both engines."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, Protocol

import numpy as np

from soc_sim.schedulers.heuristics.deft import Placement, actions_for, mapped
from soc_sim.schedulers.learned.observation import (
    STATUS_CODES,
    Encoded,
    GraphEncoder,
    Waiting,
    graph_features,
    ticks_since_admission,
)
from soc_sim.schedulers.planning import finish_tick, unassigned_tasks
from soc_sim.scheduling.interface import Action, Assign, Job, Task, View

OUTLOOK_INPUTS = 12

Waits = dict[int, tuple[float, float, float]]
"""For each PE that can run a task: the wait for it, the run time, and the wait for the inputs."""
Progress = list[tuple[int, int, list[tuple[int, float]]]]
"""For each task: its status, its unfinished parents, and each copy's PE and time to its finish."""


class Scene(Protocol):
    """Times are in ticks, but for `now`. Of a task, a policy reads only `job` and `index`.

    It is made for a policy's `action`. Under `pe`, that gives a ready task to a PE. Under `eft` and
    `deft` it picks a ready task for that rule to `map`. `task_and_pe` and `late` are as in
    `SchedulingEnv`.
    """

    @property
    def now(self) -> float: ...
    @property
    def jobs(self) -> Sequence[Job]: ...
    @property
    def ready(self) -> Sequence[Task]: ...
    def has_choice(self) -> bool: ...
    def age(self, job: Job) -> float: ...
    def progress(self, job: Job) -> Progress: ...
    def free_in(self) -> list[float]: ...
    def waits(self, task: Task) -> Waits: ...

    def graph(self) -> tuple[dict[str, np.ndarray], Any]:
        """The arrays of `GraphEncoder`, and by their rows at least the open tasks."""

    def describe_ready(self, with_outlooks: bool) -> tuple[bytes, np.ndarray, np.ndarray]:
        """The statuses of the live jobs' tasks, the places of the ready ones among them, and for
        each of those a row on where the mapper would put it."""

    def choose(self, task: Task, pe: int) -> Sequence[Action]:
        """The caller applies what it returns."""

    def map(self, task: Task) -> Sequence[Action]: ...


class ViewScene:
    def __init__(self, view: View, action: str) -> None:
        self.view, self._action = view, action
        self.late = Waiting(view) if action == "late" else None
        self._placements: dict[Task, Placement] = {}

    @property
    def now(self) -> float:
        return self.view.now

    @property
    def jobs(self) -> Sequence[Job]:
        return self.view.jobs

    @property
    def ready(self) -> Sequence[Task]:
        return self.view.ready

    def has_choice(self) -> bool:
        if self._action == "task_and_pe":
            return any(unassigned_tasks(self.view))
        return bool(self.late.open_tasks() if self.late else self.view.ready)

    def age(self, job: Job) -> float:
        return ticks_since_admission(job, self.view)

    def progress(self, job: Job) -> Progress:
        executions, now = self.view.executions, self.view.in_ticks.now
        return [
            (
                STATUS_CODES[task.status],
                task.parents_left,
                [(copy.resource.index, finish_tick(copy) - now) for copy in executions(task)],
            )
            for task in job.tasks
        ]

    def free_in(self) -> list[float]:
        exact = self.view.in_ticks
        return [exact.free_at(pe) - exact.now for pe in self.view.resources]

    def waits(self, task: Task) -> Waits:
        exact, now = self.view.in_ticks, self.view.in_ticks.now
        return {
            pe.index: (
                exact.free_at(pe) - now,
                exact.run_time(task, pe),
                exact.inputs_at(task, pe) - now,
            )
            for pe in self.view.candidates(task)
        }

    def graph(self) -> Encoded:
        late = self.late
        return GraphEncoder().encode(self.view, late.open_tasks() if late else None, late)

    def describe_ready(self, with_outlooks: bool) -> tuple[bytes, np.ndarray, np.ndarray]:
        jobs, ready = self.jobs, self.ready
        first = dict(zip(jobs, accumulate([0, *(len(job.tasks) for job in jobs)]), strict=False))
        return (
            bytes([STATUS_CODES[task.status] for job in jobs for task in job.tasks]),
            np.array([first[task.job] + task.index for task in ready]),
            np.array(self._outlooks(ready) if with_outlooks else [], float),
        )

    def choose(self, task: Task, pe: int) -> Sequence[Action]:
        resource = self.view.resources[pe]
        return self.late.choose(task, resource) if self.late else [Assign(task, resource)]

    def map(self, task: Task) -> Sequence[Action]:
        placement = self._placements.get(task) or self._placement(task)
        self._placements = {}
        return actions_for(task, placement)

    def _placement(self, task: Task) -> Placement:
        return mapped(task, self.view, self._action == "deft")

    def _outlooks(self, ready: Sequence[Task]) -> list[tuple[float, ...]]:
        view, exact, ticks = self.view, self.view.in_ticks, ready[0].job.graph.timebase.ticks
        self._placements = {task: self._placement(task) for task in ready}
        wanted, finishes, _ = zip(*self._placements.values(), strict=True)
        ranks = [graph_features(task.job.graph).ranks[task.index] for task in ready]
        earliest, highest, waits = ticks(min(finishes)), max(ranks), self.free_in()
        outlooks: list[tuple[float, ...]] = []
        for rank, (task, (resource, ends, copied)) in zip(
            ranks, self._placements.items(), strict=True
        ):
            times, finish = task.job.graph.ticks[task.index], ticks(ends)
            run_time, wait = times[resource.index], waits[resource.index]
            others = [pe for pe in view.candidates(task) if pe is not resource]
            elsewhere = exact.best_slot(task, others).finish if others else finish + run_time
            outlooks.append(
                (
                    finish - exact.now,
                    finish - earliest,
                    rank - highest,
                    run_time,
                    run_time - min(times),
                    finish - run_time - (exact.now + wait),
                    wait,
                    elsewhere - finish,
                    sum(waits) / len(waits),
                    # The rest are counts, not times.
                    copied is not None,
                    wanted.count(resource) - 1,
                    len(ready),
                )
            )
        return outlooks
