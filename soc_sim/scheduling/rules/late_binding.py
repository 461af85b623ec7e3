"""`when = "pe_free"` on SimPy. `engines.compiled.late_binding` is the same, written to be fast.

The ready tasks are sorted, and each in turn is pencilled in on the PE where it scores best,
counting the earlier pencillings. Only those that come first on an idle PE are assigned. The tasks
that hold pre-emptive PEs are sorted with them, and such a PE may count as idle for an earlier task.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, repeat
from math import inf
from operator import attrgetter
from typing import Any

import numpy as np

from soc_sim.model.graph import Graph
from soc_sim.scheduling.interface import (
    Action,
    Assign,
    Estimates,
    Event,
    Job,
    JobAdmitted,
    JobFinished,
    Resource,
    Task,
    TaskFinished,
    TaskReady,
    View,
    is_unassigned,
)
from soc_sim.scheduling.power_plan import PowerPlan
from soc_sim.scheduling.ranks import PerGraph
from soc_sim.scheduling.rules.asking import Asker
from soc_sim.scheduling.rules.facts import FIXED_OF_PE, FIXED_OF_TASK
from soc_sim.scheduling.rules.reading import Reading
from soc_sim.scheduling.rules.turns import LAST_EXACT_TICK, Alarm, Turns, is_fetching

_NO_COSTS = (0.0, 0.0)


@dataclass(slots=True)
class _Pencilled:
    """One PE, as the pencillings so far leave it."""

    slowdown: float
    free: float
    gap_end: float = inf
    """A task that would finish by then comes first on it."""
    may_prefetch: bool = False
    """Where only an assignment moves data, it can travel while the PE ends its task."""
    last: Task | None = None
    """The pencilled task that ends at `free`."""
    holder: Task | None = None
    """The task that may yet be stopped for an earlier one, and its place in the order."""
    holder_place: int = 0
    before: Task | None = None
    """What the task that takes it from its holder must go before."""


class LateBinder:
    wakes_on: tuple[type, ...] = (JobAdmitted, JobFinished, TaskReady, TaskFinished)

    def __init__(self, reading: Reading) -> None:
        self._reading, self._asker = reading, Asker(reading)
        self._open = Counter[str]()
        self._held: defaultdict[str, deque[Job]] = defaultdict(deque)
        self._ready: list[Task] = []
        self._inputs: dict[Task, list[float]] = {}
        """When a ready task's data is on each of its candidates."""
        self._bound: dict[Task, int] = {}
        """The PE of each task that is assigned and unfinished, oldest first."""
        self._alarm = Alarm()
        self._turns: Turns | None = None
        self._may_resume = False
        self._power_plan = PowerPlan()
        self._path = PerGraph(lambda graph, view: FIXED_OF_TASK["path"](graph).tolist())
        self._path_after = PerGraph(lambda graph, view: FIXED_OF_PE["path"](graph).tolist())
        self._draws = bool(reading.reads(reading.score, ["random"]))

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Action]:
        if not (turns := self._turns):
            turns = self._turns = Turns(view, self._reading.preempts)
            self._may_resume = any(resource.preemptive for resource in view.resources)
        for event in events:
            self._note(event, view)
        if not self._ready:
            return
        if self._reading.overridden:
            self._asker.forget_work()
        timebase, holders = self._ready[0].job.graph.timebase, self._holders(turns, view)
        self._asker.holders, pes = holders, self._survey(holders, view)
        tasks, keys = self._in_order(holders, turns, view)
        chosen, wake = yield from self._pencil(tasks, pes, holders, view)
        self._ready = [task for task in self._ready if task not in chosen]
        for task, resource in chosen.items():
            self._bound[task] = resource.index
            del self._inputs[task]
            self._asker.note_placed(task, resource)
            yield Assign(task, resource, pes[resource.index].before)
        for task, resource in self._holders(turns, view).items() if turns.slices else ():
            equals = (other for other in self._ready if keys[other] == keys[task])
            if resource in turns.slices and any(resource in view.candidates(t) for t in equals):
                wake = min(wake, turns.slice_end(task, resource, view))
        if wake < inf:
            yield from self._alarm.by(wake, timebase, view)

    def _note(self, event: Event, view: View) -> None:
        if isinstance(event, TaskFinished):
            self._bound.pop(event.task, None)
            if self._turns:
                self._turns.note_finished(event.task)
        elif isinstance(event, TaskReady) and event.task.job.graph.parents[event.task.index]:
            if event.task.status == "ready":
                self._ready.append(event.task)
                if self._may_resume:
                    self._take_turns([event.task], view)
        elif isinstance(event, JobAdmitted):
            self._reading.refuse_clusters(event.job.graph)
            self._held[event.job.app].append(event.job)
            self._open_held_jobs(event.job.app, view)
        elif isinstance(event, JobFinished):
            self._open[event.job.app] -= 1
            self._open_held_jobs(event.job.app, view)

    def _take_turns(self, tasks: Sequence[Task], view: View) -> None:
        if self._turns and self._turns.slices:
            for task in tasks:
                self._turns.note_ready(task, view)

    def _holders(self, turns: Turns, view: View) -> dict[Task, Resource]:
        return {task: pe for task, pe in turns.holders(view).items() if task in self._bound}

    def _open_held_jobs(self, app: str, view: View) -> None:
        """On a fork, another scheduler may have begun one, which then cannot be held."""
        held, most = self._held[app], self._reading.open_jobs(len(view.resources))
        while held and (self._open[app] < most or not all(map(is_unassigned, held[0].tasks))):
            job = held.popleft()
            self._open[app] += 1
            parents = job.graph.parents
            entries = [t for t in job.tasks if not parents[t.index] and t.status == "ready"]
            self._ready += entries
            self._take_turns(entries, view)
            if begun := [task for task in job.tasks if task.status in ("queued", "running")]:
                self._take_turns(begun, view)
                copies = [view.executions(task)[0] for task in [*self._bound, *begun]]
                copies.sort(key=attrgetter("start"))
                self._bound = {copy.task: copy.resource.index for copy in copies}

    def _pencil(
        self, tasks: list[Task], pes: list[_Pencilled], holders: dict[Task, Resource], view: View
    ) -> Generator[Action, None, tuple[dict[Task, Resource], float]]:
        """It may stop holders. Returns the tasks to assign, and when to think again."""
        exact, asker, leeway = view.in_ticks, self._asker, self._reading.rule.leeway
        now, earliest = exact.now, exact.earliest
        may_hold = not tasks[0].job.graph.routes.shared
        for place, task in enumerate(tasks) if holders else ():
            if task in holders:
                pe = pes[holders[task].index]
                pe.holder, pe.holder_place, pe.may_prefetch = task, place, False
        under_cap = self._times_under_the_cap(pes, view) if view.power_budget < inf else {}
        unclaimed = {
            n for n, pe in enumerate(pes) if pe.gap_end > 0 or pe.may_prefetch or pe.holder
        }
        last_hope = self._last_places(tasks, unclaimed, view)
        chosen, wake = {}, inf
        for place, task in enumerate(tasks):
            if not self._draws and all(last_hope[number] < place for number in unclaimed):
                break
            if task in holders:
                pes[holders[task].index].holder = None
                continue
            job, candidates = task.job, view.candidates(task)
            victims = _victims(candidates, pes) if holders else ()
            ticks = under_cap.get((job.graph, task.index)) or job.graph.ticks[task.index]
            offers, resumes = [], self._may_resume and task.preemptions
            if not (may_hold and task in self._inputs):
                self._inputs[task] = [exact.inputs_at(task, each) for each in candidates]
            for resource, inputs in zip(candidates, self._inputs[task], strict=True):
                pe, supplied = pes[resource.index], inputs if inputs > earliest else earliest
                time = ticks[resource.index] * pe.slowdown
                if resumes:
                    time = _rest(task, resource, exact)
                first = supplied + time <= pe.gap_end or resource in victims
                costs = _NO_COSTS
                if job.graph.costs:
                    if first:
                        costs = exact.costs(task, resource, supplied)
                        first = supplied + time + sum(costs) <= pe.gap_end or resource in victims
                    if not first:
                        costs = exact.costs(task, resource, max(supplied, pe.free), pe.last)
                    time += sum(costs)
                free = earliest if first else pe.free
                start = supplied if supplied > free else free
                offers.append((time, supplied, free, start, start + time, *costs, first))
            names = ("time", "inputs_at", "free", "start", "finish", "setup", "memory_wait")
            best = asker.best(task, view, dict(zip(names, zip(*offers), strict=False)))  # noqa: B905
            _, supplied, _, start, finish, _, _, first = offers[best]
            resource, pe = candidates[best], pes[candidates[best].index]
            first |= pe.may_prefetch and supplied >= start
            if finish >= pe.free:
                pe.free, pe.last = finish, task
            pe.may_prefetch = False
            after = self._path_after(job.graph, view)[task.index][resource.index]
            spare = asker.job_paths[job] - (finish - now + after)
            asker.job_paths[job] += max(leeway * spare, 0.0)
            victim = pe.holder if resource in victims else None
            if victim:
                pe.holder = None
            if first and start > earliest and may_hold and start < LAST_EXACT_TICK:
                pe.gap_end, wake = -inf if victim else start, min(wake, now + (start - earliest))
            elif first:
                if victim and is_fetching(victim, view):
                    pe.before = victim
                elif victim:
                    yield from self._stop(victim, holders.pop(victim), view)
                    pe.before = next((copy.task for copy in view.queue(resource)), None)
                    pe.free, pe.last = finish, task
                chosen[task], pe.gap_end = resource, -inf
                unclaimed.discard(resource.index)
        return chosen, wake

    def _stop(self, holder: Task, resource: Resource, view: View) -> Iterator[Action]:
        assert self._turns
        yield self._turns.stop(holder, resource, view)
        self._asker.note_unplaced(holder)
        self._ready.append(holder)
        del self._bound[holder]

    def _survey(self, holders: Iterable[Task], view: View) -> list[_Pencilled]:
        """The PEs before any pencilling. It also finds each job's longest path to its end."""
        exact, asker = view.in_ticks, self._asker
        now, earliest = exact.now, exact.earliest
        may_hold = not self._ready[0].job.graph.routes.shared
        paths = asker.job_paths = {task.job: 0.0 for task in holders}
        for task in self._ready:
            path = self._path(task.job.graph, view)[task.index]
            paths[task.job] = max(paths.get(task.job, 0.0), path)
        pes = list(map(_Pencilled, map(view.slowdown, view.resources), repeat(earliest)))
        asker.ready_tasks, asker.busy_pes = len(self._ready), 0
        for task, number in self._bound.items():
            pe, job = pes[number], task.job
            if pe.gap_end < 0:
                pe.may_prefetch = False
                continue
            free = exact.free_at(view.resources[number])
            pe.free, pe.gap_end, pe.may_prefetch = max(free, earliest), -inf, not may_hold
            asker.busy_pes += 1
            if free <= now:
                ticks = job.graph.ticks[task.index][number]
                pe.free += abs(self._reading.rule.overdue) * ticks * pe.slowdown
            if job in paths:
                after = self._path_after(job.graph, view)[task.index][number]
                paths[job] = max(paths[job], free - now + after)
        return pes

    def _in_order(
        self, holders: dict[Task, Resource], turns: Turns, view: View
    ) -> tuple[list[Task], dict[Task, Any]]:
        """With each one's `order`."""
        tasks = sorted([*self._ready, *holders], key=attrgetter("job.id", "index"))
        keys = dict(zip(tasks, self._asker.keys(tasks, view), strict=True))
        if turns.slices:
            for task, resource in holders.items():
                if resource in turns.slices:
                    turns.pass_on_if_due(task, resource, view)
            tasks.sort(key=turns.tie_of)
        return sorted(tasks, key=keys.__getitem__), keys

    def _last_places(self, tasks: Sequence[Task], pes: set[int], view: View) -> dict[int, int]:
        """For each of those PEs, the last task that it can run. Later pencillings choose none."""
        places, left = dict.fromkeys(pes, -1), list(pes)
        for place in reversed(range(len(tasks))):
            ticks = tasks[place].job.graph.ticks[tasks[place].index]
            places.update((number, place) for number in left if ticks[number] < inf)
            if not (left := [number for number in left if ticks[number] == inf]):
                break
        return places

    def _times_under_the_cap(
        self, pes: Sequence[_Pencilled], view: View
    ) -> dict[tuple[Graph, int], list[float]]:
        """The run times as they count there, for the oldest ready task of each kind."""
        self._power_plan.begin(view)
        exact, times = view.in_ticks, {}
        for task in self._ready:
            if not task.preemptions and (kind := (task.job.graph, task.index)) not in times:
                starts = [max(exact.inputs_at(task, r), exact.free_at(r)) for r in view.resources]
                ticks = self._power_plan.run_times(task, np.array(starts), view)
                times[kind] = (ticks / [pe.slowdown for pe in pes]).tolist()
        return times


def _rest(task: Task, resource: Resource, exact: Estimates) -> float:
    """Of a pre-empted task, without its costs."""
    return exact.run_time(task, resource) - sum(exact.costs(task, resource))


def _victims(candidates: Sequence[Resource], pes: Sequence[_Pencilled]) -> list[Resource]:
    """For each type that has no idle PE, the PE whose holder comes last in the order."""
    victims = []
    for _, same in groupby(candidates, attrgetter("type")):
        pairs = [(pes[resource.index], resource) for resource in same]
        held = [(pe.holder_place, resource) for pe, resource in pairs if pe.holder]
        if held and all(pe.gap_end < inf for pe, _ in pairs):
            victims.append(max(held)[1])
    return victims
