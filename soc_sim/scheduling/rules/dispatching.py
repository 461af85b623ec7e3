"""An `eager` rule on SimPy. `engines.compiled.dispatching` is the same, written to be fast.

No PE stands idle while a task that it can run is ready, and nothing is queued behind a busy one.
A task that finds no PE free takes a pre-emptive one from the task that comes last in the order.
"""

from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from math import inf
from operator import attrgetter
from typing import Any, NamedTuple

from soc_sim.model.ticks import Timebase
from soc_sim.scheduling.interface import (
    Action,
    Assign,
    Event,
    Job,
    Resource,
    Task,
    TaskFinished,
    TaskReady,
    View,
    work_on,
)
from soc_sim.scheduling.rules.asking import Asker
from soc_sim.scheduling.rules.reading import Reading
from soc_sim.scheduling.rules.turns import LAST_EXACT_TICK, Alarm, Turns, is_fetching

_Ranked = tuple[Any, tuple[float, float], int, int, Task]
"""A task behind what sorts it: its order, its turn, its job and its number."""
_NO_TURN = (0.0, 0.0)
# Of tasks whose data is on none of the PEs that they could take. This bounds a decision's cost.
MOST_SET_ASIDE = 64
_SAME_FOR_A_WHOLE_JOB = frozenset({"priority", "deadline", "admitted", "job_id"})


class _Line(NamedTuple):
    """The ready tasks with the same candidates, so that a backlog for busy PEs is never scanned."""

    heap: list[_Ranked]
    pes: Sequence[Resource]
    preemptive: Sequence[Resource]


class Dispatcher:
    wakes_on: tuple[type, ...] = (TaskReady, TaskFinished)

    def __init__(self, reading: Reading) -> None:
        self._reading, self._asker = reading, Asker(reading)
        self._lines: dict[tuple[Resource, ...], _Line] = {}
        self._idle: set[Resource] = set()
        self._holders: dict[Resource, _Ranked] = {}
        """Of the busy PEs that may be taken from their tasks."""
        self._passed: dict[Resource, list[_Ranked]] = {}
        """Those that go on fetching behind each holder, the next last."""
        self._unsupplied: list[tuple[float, int, int, Task]] = []
        """A heap of the ready tasks whose data is on none of their PEs yet."""
        self._awaits_data = False
        self._turns: Turns
        self._timebase: Timebase
        self._alarm = Alarm()
        self._has_begun = False
        order = reading.order
        is_pure = not (order.problem or order.may_read_all or reading.overridden)
        self._asks_once_a_job = is_pure and order.reads.keys() <= _SAME_FOR_A_WHOLE_JOB
        self._keys_of_jobs: dict[Job, Any] = {}

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Action]:
        if not self._has_begun:
            if not view.jobs:
                return
            self._take_over(view)
        idle, holders, turns, new = self._idle, self._holders, self._turns, []
        keys = self._keys_of_jobs
        if self._reading.overridden:
            self._asker.forget_work()
        for event in events:
            if type(event) is TaskFinished:
                if not (view.running(pe := event.resource) or view.queue(pe)):
                    idle.add(pe)
                if pe in holders:
                    del holders[pe]
                    if self._passed.get(pe):
                        holders[pe] = self._passed[pe].pop()
                if turns.slices:
                    turns.note_finished(event.task)
                if keys and not (job := event.task.job).tasks_left:
                    keys.pop(job, None)
            elif type(event) is TaskReady and (task := event.task).status == "ready":
                if self._awaits_data and (supplied := _supplied(task, view)):
                    heappush(self._unsupplied, (supplied, task.job.id, task.index, task))
                elif (job := task.job) in keys and not turns.slices:
                    self._line_up((keys[job], _NO_TURN, job.id, task.index, task), view)
                else:
                    new.append(task)
        delay = view.in_ticks.earliest - view.in_ticks.now if self._awaits_data else 0.0
        while self._unsupplied and self._unsupplied[0][0] <= view.in_ticks.earliest:
            new.append(heappop(self._unsupplied)[-1])
        for ranked in self._ranked(new, view) if new else ():
            self._line_up(ranked, view)
        if turns.slices:
            self._pass_turns_on(view)
        wake = inf
        aside: list[_Ranked] = []
        while line := self._first_that_can_start():
            task, before = (ranked := heappop(line.heap))[-1], None
            if free := [pe for pe in line.pes if pe in idle]:
                idle.remove(pe := self._best(task, free, view))
            else:
                pe, supplied = self._victim(ranked, line, len(aside) < MOST_SET_ASIDE, view)
                if supplied:
                    aside.append(ranked)
                    wake = min(wake, supplied - delay)
                    continue
                yield from self._displace(pe, view)
                before = passed[-1][-1] if (passed := self._passed.get(pe)) else None
            if line.preemptive and pe.preemptive:
                holders[pe] = ranked
            self._asker.note_placed(task, pe)
            yield Assign(task, pe, before)
        for ranked in aside:
            self._line_up(ranked, view)
        if self._unsupplied:
            wake = min(wake, self._unsupplied[0][0] - delay)
        if turns.slices:
            wake = min(wake, self._first_slice_end(view))
        if wake < inf:
            yield from self._alarm.by(wake, self._timebase, view)

    def _victim(
        self, ranked: _Ranked, line: _Line, may_wait: bool, view: View
    ) -> tuple[Resource, float]:
        """The PE of the last task after it, of those that have its data. If none has, also the
        tick at which one will."""
        holders, task = self._holders, ranked[-1]
        pes = [pe for pe in line.preemptive if holders.get(pe, ranked) > ranked]
        if may_wait and self._awaits_data and task.job.graph.parents[task.index]:
            exact = view.in_ticks
            ticks = [exact.inputs_at(task, pe) for pe in pes]
            if exact.earliest < (soonest := min(ticks)) < LAST_EXACT_TICK:
                return pes[0], soonest
            pes = [pe for pe, tick in zip(pes, ticks, strict=True) if tick == soonest]
        return max(pes, key=holders.__getitem__), 0.0

    def _displace(self, pe: Resource, view: View) -> Iterator[Action]:
        holder = (ranked := self._holders[pe])[-1]
        if is_fetching(holder, view):
            self._passed.setdefault(pe, []).append(ranked)
            return
        yield self._turns.stop(holder, pe, view)
        self._asker.note_unplaced(holder)
        self._line_up(ranked, view)

    def _take_over(self, view: View) -> None:
        """In a fork, the chip is at work already."""
        graph = view.jobs[0].graph
        self._reading.refuse_clusters(graph)
        self._has_begun, self._timebase = True, graph.timebase
        self._turns = turns = Turns(view, self._reading.preempts)
        # On a shared interconnect, only an assignment makes the data set out.
        self._awaits_data = bool(turns.preemptive) and not graph.routes.shared
        self._idle.update(pe for pe in view.resources if not work_on(pe, view))
        for task, pe in turns.holders(view).items():
            if len(work_on(pe, view)) == 1:
                (self._holders[pe],) = self._ranked([task], view)

    def _ranked(self, tasks: list[Task], view: View) -> list[_Ranked]:
        if len(tasks) > 1:
            tasks.sort(key=attrgetter("job.id", "index"))
        turns, ranked = self._turns, []
        for task, key in zip(tasks, self._asker.keys(tasks, view), strict=True):
            if self._asks_once_a_job and task.job.tasks_left > 1:
                self._keys_of_jobs[task.job] = key
            if turns.slices:
                turns.note_ready(task, view)
            tie = turns.tie_of(task) if turns.slices else _NO_TURN
            ranked.append((key, tie, task.job.id, task.index, task))
        return ranked

    def _line_up(self, ranked: _Ranked, view: View) -> None:
        pes = tuple(view.candidates(ranked[-1]))
        if not (line := self._lines.get(pes)):
            preemptive = [pe for pe in pes if pe.preemptive and self._reading.preempts]
            line = self._lines[pes] = _Line([], pes, preemptive)
        heappush(line.heap, ranked)

    def _first_that_can_start(self) -> _Line | None:
        first, holders = None, self._holders
        for line in self._lines.values():
            if not line.heap or (first and first.heap[0] < line.heap[0]):
                continue
            if not self._idle.isdisjoint(line.pes):
                first = line
                continue
            head = line.heap[0]
            for pe in line.preemptive:
                if holders.get(pe, head) > head:
                    first = line
                    break
        return first

    def _best(self, task: Task, free: Sequence[Resource], view: View) -> Resource:
        if len(free) == 1:
            return free[0]
        best_slot = view.in_ticks.best_slot
        if self._reading.score_is_finish:
            return best_slot(task, free).resource
        _, starts, finishes, _ = zip(*[best_slot(task, (pe,)) for pe in free], strict=True)
        return free[self._asker.best(task, view, {"start": starts, "finish": finishes}, free)]

    def _pass_turns_on(self, view: View) -> None:
        turns = self._turns
        for pe in turns.slices.keys() & self._holders.keys():
            key, _, job, index, task = self._holders[pe]
            turns.pass_on_if_due(task, pe, view)
            self._holders[pe] = key, turns.tie_of(task), job, index, task

    def _first_slice_end(self, view: View) -> float:
        """Only a slice for which an equal task waits needs to end."""
        turns, wake = self._turns, inf
        for line in self._lines.values():
            for pe in line.preemptive if line.heap else ():
                holder = self._holders.get(pe)
                if holder and pe in turns.slices and holder[0] == line.heap[0][0]:
                    wake = min(wake, turns.slice_end(holder[-1], pe, view))
        return wake


def _supplied(task: Task, view: View) -> float:
    """When its data is first on one of its PEs, if it could stop another task before then."""
    pes, exact = view.candidates(task), view.in_ticks
    if not (task.job.graph.parents[task.index] and any(pe.preemptive for pe in pes)):
        return 0.0
    tick = min([exact.inputs_at(task, pe) for pe in pes])
    return tick if exact.earliest < tick < LAST_EXACT_TICK else 0.0
