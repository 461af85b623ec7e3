"""The engine's jobs, tasks and copies. Schedulers see them through the interface's protocols.

Attributes are in ticks. The properties that the interface names are in the platform's unit.
"""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from itertools import count, repeat
from math import inf, isnan
from operator import attrgetter
from typing import Any, Literal, NamedTuple, Self

from soc_sim.model.chip.domain import Domain
from soc_sim.model.graph import Graph
from soc_sim.model.routes import Delays

Edges = tuple[tuple[int, Delays], ...]

_UNFILLED = object()
_ATOMS = frozenset({int, float, bool, str, type(None)})


class Linked:
    """State that refers to much other state. Jobs, queues and transfers link up too deeply for
    `deepcopy`'s recursion, so their attributes are filled in from a list instead."""

    __slots__ = ()

    def never_changes(self, name: str) -> bool:
        """Whether a copy may share that attribute, which spares looking through it."""
        return False

    def __deepcopy__(self, memo: dict[Any, Any]) -> Self:
        copied = memo[id(self)] = object.__new__(type(self))
        outermost = _UNFILLED not in memo
        unfilled = memo.setdefault(_UNFILLED, [])
        unfilled.append((self, copied))
        while outermost and unfilled:
            original, blank = unfilled.pop()
            for name in _slots(original.__class__):
                value = getattr(original, name, _UNFILLED)
                if value is not _UNFILLED:
                    fixed = type(value) in _ATOMS or original.never_changes(name)
                    setattr(blank, name, value if fixed else deepcopy(value, memo))
        if outermost:
            del memo[_UNFILLED]
        return copied


@cache
def _slots(kind: type) -> list[str]:
    return [name for base in kind.__mro__ for name in vars(base).get("__slots__", ())]


class ResourceState(Linked):
    """What PEs and clusters have in common."""

    __slots__ = ("domain", "index", "name", "queue", "type")

    def __init__(self, index: int, name: str, kind: str) -> None:
        self.index = index
        self.name = name
        self.type = kind
        self.queue: list[Copy] = []
        self.domain: Domain | None = None

    @property
    def level(self) -> int:
        """Of its clock domain."""
        return 0

    def reconsider(self) -> None:
        """The head of its queue may be able to start at another time."""

    def __repr__(self) -> str:
        return f"<{self.name}>"


@dataclass(slots=True, eq=False)
class TaskTemplate(Linked):
    """What a task shares with the same task of every job. Each row is by resource."""

    work: Sequence[float]
    """Its ticks at full speed."""
    ticks: Any
    """The same at the present speed."""
    watts: Sequence[float]
    inputs: Edges
    outputs: Edges
    candidates: tuple[Any, ...]
    fastest_first: tuple[tuple[float, int, Any], ...]
    """On a chip: each candidate's work and index, and the candidate."""

    def never_changes(self, name: str) -> bool:
        return name in ("work", "watts", "inputs", "outputs") or getattr(self, name) is self.work


def task_templates(graph: Graph, resources: Sequence[ResourceState]) -> list[TaskTemplate]:
    def timed(edges: Sequence[tuple[int, float]]) -> Edges:
        return tuple([(task, graph.routes.delays(volume)) for task, volume in edges])

    def able(row: Sequence[float]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        found = tuple([r for r in resources if row[r.index] < inf])
        return found, () if graph.batch else tuple(
            sorted([(row[r.index], r.index, r) for r in found])
        )

    candidates = {row: able(row) for row in set(graph.ticks)}
    rows = zip(graph.ticks, graph.watts_by_task, graph.parents, graph.children, strict=True)
    return [
        TaskTemplate(work, work, watts, timed(parents), timed(children), *candidates[work])
        for work, watts, parents, children in rows
    ]


class Arrival(NamedTuple):
    job: int
    app: int
    tick: float
    deadline: float
    """Not a number for a job that has none."""
    priority: int = 0
    draws: tuple[int, int] = (0, 0)
    """Its source and its number there, which key its noise."""


class JobState(Linked):
    __slots__ = (
        "admitted_tick",
        "arrived",
        "copies_left",
        "graph",
        "id",
        "is_planned",
        "last",
        "tasks",
        "tasks_left",
    )

    last: Copy
    """The copy that finished the job."""

    def __init__(
        self, arrived: Arrival, graph: Graph, templates: Sequence[TaskTemplate], admitted: float
    ) -> None:
        self.id = arrived.job
        self.arrived = arrived
        self.graph = graph
        self.admitted_tick = admitted
        self.tasks = tuple(map(TaskState, repeat(self), count(), templates))
        self.tasks_left = len(self.tasks)
        self.copies_left = 0
        self.is_planned = False
        """Whether it has had a duplicate, or a task assigned before it was ready."""

    @property
    def arrival(self) -> float:
        return self.graph.timebase.time(self.arrived.tick)

    @property
    def admitted(self) -> float:
        return self.graph.timebase.time(self.admitted_tick)

    @property
    def app(self) -> str:
        return self.graph.name

    @property
    def priority(self) -> int:
        return self.arrived.priority

    @property
    def deadline(self) -> float | None:
        tick = self.arrived.deadline
        return None if isnan(tick) else self.graph.timebase.time(tick)

    def __repr__(self) -> str:
        return f"<job {self.id} ({self.app})>"


class TaskState(Linked):
    __slots__ = (
        "copies",
        "done",
        "index",
        "inputs",
        "job",
        "outputs",
        "parents_left",
        "template",
        "ticks",
    )

    def __init__(self, job: JobState, index: int, template: TaskTemplate) -> None:
        self.job = job
        self.index = index
        self.template = template
        self.ticks, self.inputs, self.outputs = template.ticks, template.inputs, template.outputs
        self.parents_left = len(template.inputs)
        self.copies: tuple[Copy, ...] = ()
        self.done = False

    @property
    def name(self) -> str:
        return self.job.graph.task_names[self.index]

    @property
    def parents(self) -> tuple[TaskState, ...]:
        return tuple(self.job.tasks[index] for index, _ in self.inputs)

    @property
    def children(self) -> tuple[TaskState, ...]:
        return tuple(self.job.tasks[index] for index, _ in self.outputs)

    @property
    def status(self) -> Literal["blocked", "ready", "queued", "running", "done"]:
        if self.done:
            return "done"
        if not self.copies:
            return "blocked" if self.parents_left else "ready"
        for copy in self.copies:
            if copy.started:
                return "running"
        return "queued"

    def never_changes(self, name: str) -> bool:
        return name in ("inputs", "outputs") or (name == "ticks" and type(self.ticks) is tuple)

    def copy_on(self, resource: object) -> Copy | None:
        for copy in self.copies:
            if copy.resource is resource:
                return copy
        return None

    def last_parent_done(self, by: float) -> Copy | None:
        """Of the parents that were done by then, the first copy of the one that was done last."""
        last = None
        for parent, _ in self.inputs:
            done = [c for c in self.job.tasks[parent].copies if c.finished and c.finish_tick <= by]
            first = min(done, key=attrgetter("finish_tick"), default=None)
            if first and (not last or first.finish_tick >= last.finish_tick):
                last = first
        return last

    def __repr__(self) -> str:
        return f"<task {self.name!r} of job {self.job.id}>"


class Copy(Linked):
    """One execution of a task. Its start and finish are forecasts until they happen.

    `results.record.ExecutionRows` explains the attributes that the record keeps.
    """

    __slots__ = (
        "assigned",
        "cause",
        "finish_tick",
        "finished",
        "inputs_due",
        "ready",
        "resource",
        "row",
        "start_tick",
        "started",
        "stretches",
        "task",
        "transfer",
    )

    start_tick: float
    finish_tick: float
    inputs_due: float
    """The forecast of `ready`."""
    transfer: float
    cause: Copy | None
    stretches: bytes
    """Once it has finished: each `recorder.stretch`, one after the other."""
    row: int

    def __init__(self, task: TaskState, resource: ResourceState, assigned: float) -> None:
        self.task = task
        self.resource: Any = resource
        """A PE or a cluster."""
        self.assigned = assigned
        self.started = self.finished = False
        self.ready = inf
        """Infinite until it is known."""

    @property
    def start(self) -> float:
        return self.task.job.graph.timebase.time(self.start_tick)

    @property
    def finish(self) -> float:
        return self.task.job.graph.timebase.time(self.finish_tick)

    def __repr__(self) -> str:
        return f"<{self.task.name!r} of job {self.task.job.id} on {self.resource.name}>"
