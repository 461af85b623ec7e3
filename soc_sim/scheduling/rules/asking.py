"""Calls a rule's two functions on SimPy, with the facts that they read."""

from collections import defaultdict
from collections.abc import Callable, Container, Mapping, Sequence
from itertools import repeat
from math import inf
from typing import Any
from weakref import WeakKeyDictionary

from soc_sim.model.graph import Graph
from soc_sim.scheduling.interface import Job, Resource, Task, View, is_unassigned
from soc_sim.scheduling.rules import facts
from soc_sim.scheduling.rules.reading import Facts, Reading, Tables, about_task

# A larger graph's tasks are described anew each time, which saves memory.
_MOST_KEPT_TASKS = 5_000

Columns = Mapping[str, Sequence[float]]
"""Facts of a task's candidates, by name. Times are in ticks."""
_Described = tuple[Facts, list[Facts]]


class Asker:
    def __init__(self, reading: Reading) -> None:
        self._reading, self._rule = reading, reading.rule
        self._described: WeakKeyDictionary[Graph, dict[int, Any]] = WeakKeyDictionary()
        self._work: dict[Job, list[float]] = {}
        """The least ticks of each job's unassigned tasks, and their number."""
        self.last_pe = -1
        self._given = defaultdict[int, float](float)
        self.holders: Container[Task] = ()
        self.job_paths: dict[Job, float] = {}
        self.ready_tasks = self.busy_pes = 0
        of_task = (*facts.CHANGING_OF_TASK, *facts.TEXT_OF_TASK)
        self._for_order = self._getters(_OF_TASK, reading.reads(reading.order, of_task))
        self._for_score = self._getters(_OF_TASK, reading.reads(reading.score, of_task))
        of_pe = reading.reads(reading.score, (*facts.CHANGING_OF_PE, *facts.TEXT_OF_PE))
        self._of_pe = self._getters({**_OF_PE, "given": self._given_to}, of_pe)
        self.wants_slots = reading.fills_gaps or "start" in of_pe or "finish" in of_pe

    def _getters(self, getters: Mapping[str, Any], names: Sequence[str]) -> list[Any]:
        """With whether each gives ticks that must be converted."""
        in_ticks = self._reading.in_ticks
        return [(name, getters.get(name), name in facts.TIMES and not in_ticks) for name in names]

    def tables(self, graph: Graph, view: View) -> Tables:
        return self._reading.tables(graph, lambda: [pe.type for pe in view.resources])

    def keys(self, tasks: Sequence[Task], view: View) -> list[Any]:
        """Each one's `order`, in a form that can be compared."""
        reading, timebase, answers = self._reading, tasks[0].job.graph.timebase, []
        for task in tasks:
            described, _ = self._describe(task, view, self._for_order)
            try:
                answers.append(self._rule.order(described))
            except Exception as error:
                raise reading.failure("order", _about(task, view), error) from error
        if (keys := reading.comparable(answers, timebase)) is not None:
            return list(keys)
        pairs = zip(tasks, answers, strict=True)
        bad = (pair for pair in pairs if not reading.comparable([answers[0], pair[1]], timebase))
        task, answer = next(bad)
        raise reading.bad_answer("order", _about(task, view), [answer])

    def best(
        self, task: Task, view: View, given: Columns, among: Sequence[Resource] | None = None
    ) -> int:
        """The place, among its candidates or those, of the PE with the least `score`."""
        described, pes = self._describe(task, view, self._for_score)
        among = among or view.candidates(task)
        if len(among) < len(pes):
            by_index = dict(zip(_able(task), pes, strict=True))
            pes = [by_index[pe.index] for pe in among]
        timebase = task.job.graph.timebase
        for name, getter, converts in self._of_pe:
            column = given[name] if name in given else getter(task, among, view)
            if converts:
                coarser, finer = timebase.coarser, timebase.finer
                column = [ticks * coarser / finer for ticks in column]
            # A loop would take twice as long.
            any(map(setattr, pes, repeat(name), column))
        score = self._rule.score
        try:
            answers = [score(described, pe) for pe in pes]
        except Exception as error:
            raise self._reading.failure("score", _about(task, view), error) from error
        if (place := self._reading.least(answers, timebase)) is None:
            raise self._reading.bad_answer("score", _about(task, view), answers)
        return place

    def _describe(self, task: Task, view: View, getters: list[Any]) -> _Described:
        """The task's facts, and the fixed ones of its candidates."""
        graph = task.job.graph
        try:
            described, pes = self._described[graph][task.index]
        except KeyError:
            described, pes = self._fixed_facts(task, view)
        for name, getter, converts in getters:
            value = getter(self, task, view)
            setattr(described, name, graph.timebase.time(value) if converts else value)
        return described, pes

    def _fixed_facts(self, task: Task, view: View) -> _Described:
        graph, index = task.job.graph, task.index
        of_task, of_pe, *_ = self.tables(graph, view)
        rows = [(name, table[index].tolist()) for name, table in of_pe.items()]
        able = () if self._reading.score_is_finish else _able(task)
        pes = [Facts({name: row[pe] for name, row in rows}) for pe in able]
        found = Facts({name: column.item(index) for name, column in of_task.items()}), pes
        if len(graph.task_names) <= _MOST_KEPT_TASKS:
            self._described.setdefault(graph, {})[index] = found
        return found

    def note_placed(self, task: Task, resource: Resource) -> None:
        self.last_pe = resource.index
        self._given[resource.index] += task.job.graph.ticks[task.index][resource.index]
        if self._work and (work := self._work.get(task.job)):
            work[0] -= min(task.job.graph.ticks[task.index])
            work[1] -= 1
            if not work[1]:
                del self._work[task.job]

    def _given_to(self, task: Task, pes: Sequence[Resource], view: View) -> list[float]:
        return [self._given[pe.index] for pe in pes]

    def note_unplaced(self, task: Task) -> None:
        self._work.pop(task.job, None)

    def forget_work(self) -> None:
        """For when other code may have placed or retracted tasks."""
        self._work.clear()

    def work_left(self, task: Task, view: View) -> float:
        job = task.job
        if job not in self._work:
            times = [min(job.graph.ticks[each.index]) for each in filter(is_unassigned, job.tasks)]
            self._work[job] = [sum(times), len(times)]
        return self._work[job][0]

    def earliest_finish(self, task: Task, view: View) -> float:
        return view.in_ticks.best_slot(task, None, self._reading.fills_gaps).finish


def _able(task: Task) -> list[int]:
    """The candidates that it had before any pre-emption."""
    return [pe for pe, ticks in enumerate(task.job.graph.ticks[task.index]) if ticks < inf]


def _about(task: Task, view: View) -> str:
    return about_task(task.name, task.job.id, task.job.app, view.now)


def _ticks(task: Task, time: float | None) -> float:
    return inf if time is None else task.job.graph.timebase.ticks(time)


def _transfers(task: Task, pes: Sequence[Resource], view: View) -> Sequence[float]:
    job, exact = task.job, view.in_ticks
    if job.graph.batch:
        return [exact.inputs_at(task, pe) - exact.earliest for pe in pes]
    longest = [0.0] * len(pes)
    for parent, volume in () if task.preemptions else job.graph.parents[task.index]:
        delays = job.graph.routes.delays(volume)
        for copy in view.executions(job.tasks[parent])[:1]:
            row = delays[copy.resource.index]
            longest = list(map(max, longest, [row[pe.index] for pe in pes]))
    return longest


_OF_TASK: Mapping[str, Callable[[Asker, Task, View], Any]] = {
    "now": lambda asker, task, view: view.in_ticks.now,
    "age": lambda asker, task, view: view.in_ticks.now - _ticks(task, task.job.arrival),
    "admitted": lambda asker, task, view: _ticks(task, task.job.admitted),
    "deadline": lambda asker, task, view: _ticks(task, task.job.deadline),
    "priority": lambda asker, task, view: task.job.priority,
    "job_id": lambda asker, task, view: task.job.id,
    "work_left": Asker.work_left,
    "earliest_finish": Asker.earliest_finish,
    "random": lambda asker, task, view: view.rng.random(),
    "last_pe": lambda asker, task, view: asker.last_pe,
    "job_path": lambda asker, task, view: asker.job_paths[task.job],
    "ready_tasks": lambda asker, task, view: asker.ready_tasks,
    "busy_pes": lambda asker, task, view: asker.busy_pes,
    "running": lambda asker, task, view: int(task in asker.holders),
    "share_left": lambda asker, task, view: view.share_left(task),
    "name": lambda asker, task, view: task.name,
    "app": lambda asker, task, view: task.job.app,
}
_OF_PE: Mapping[str, Callable[[Task, Sequence[Resource], View], Sequence[Any]]] = {
    "time": lambda task, pes, view: list(map(view.in_ticks.run_time, repeat(task), pes)),
    "setup": lambda task, pes, view: [view.in_ticks.costs(task, pe)[0] for pe in pes],
    "memory_wait": lambda task, pes, view: [view.in_ticks.costs(task, pe)[1] for pe in pes],
    "transfer": _transfers,
    "energy": lambda task, pes, view: [view.energy(task, pe) for pe in pes],
    "free": lambda task, pes, view: list(map(view.in_ticks.free_at, pes)),
    "inputs_at": lambda task, pes, view: list(map(view.in_ticks.inputs_at, repeat(task), pes)),
    "name": lambda task, pes, view: [pe.name for pe in pes],
    "type": lambda task, pes, view: [pe.type for pe in pes],
}
