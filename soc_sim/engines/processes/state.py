"""The engine's jobs, tasks and copies. Schedulers see them through the interface's protocols.

Attributes are in ticks. The properties that the interface names are in the platform's unit.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from itertools import count, repeat
from math import inf, isnan
from operator import attrgetter
from typing import Any, Literal, NamedTuple, Self

from soc_sim.model.arrivals import NO_GATE
from soc_sim.model.chip.domain import Domain
from soc_sim.model.graph import Graph
from soc_sim.model.routes import Delays

Edges = tuple[tuple[int, Delays], ...]

_FROM_TEMPLATE = ("template", "inputs", "outputs")
_FROM_TEMPLATE_AT_FIXED_SPEEDS = (*_FROM_TEMPLATE, "ticks")
_UNFILLED = object()
_ATOMS = frozenset({int, float, bool, str, bytes, type(None)})


class Linked:
    """State that refers to much other state. Jobs, queues and transfers link up too deeply for
    `deepcopy`'s recursion, so their attributes are filled in from a list instead."""

    __slots__ = ()

    def unchanging(self) -> Collection[str]:
        """The attributes that a copy may share, which spares looking through them."""
        return ()

    def __deepcopy__(self, memo: dict[Any, Any]) -> Self:
        copied = memo[id(self)] = object.__new__(type(self))
        outermost = _UNFILLED not in memo
        unfilled = memo.setdefault(_UNFILLED, [])
        unfilled.append((self, copied))
        while outermost and unfilled:
            original, blank = unfilled.pop()
            shared = original.unchanging()
            for name in _slots(original.__class__):
                value = getattr(original, name, _UNFILLED)
                if type(value) in _ATOMS or name in shared or value == ():
                    setattr(blank, name, value)
                elif value is not _UNFILLED:
                    setattr(blank, name, memo.get(id(value)) or deepcopy(value, memo))
        if outermost:
            del memo[_UNFILLED]
        return copied


@cache
def _slots(kind: type) -> list[str]:
    return [name for base in kind.__mro__ for name in vars(base).get("__slots__", ())]


class ResourceState(Linked):
    """What PEs and clusters have in common."""

    __slots__ = ("domain", "index", "name", "preemptive", "queue", "type")

    def __init__(self, index: int, name: str, kind: str) -> None:
        self.index = index
        self.name = name
        self.type = kind
        self.preemptive = False
        self.queue: list[Copy] = []
        self.domain: Domain | None = None

    @property
    def level(self) -> int:
        """Of its clock domain."""
        return 0

    def reconsider(self) -> None:
        """The head of its queue may be able to start at another time."""

    def unchanging(self) -> Collection[str]:
        return ("domain",)

    def __repr__(self) -> str:
        return f"<{self.name}>"


@dataclass(slots=True)
class TaskTemplate:
    """What a task shares with the same task of every job and every fork. Rows are by resource."""

    work: Sequence[float]
    """Its ticks at full speed."""
    watts: Sequence[float]
    inputs: Edges
    outputs: Edges
    fastest_first: Sequence[tuple[float, int]]
    """On a chip: the work on each candidate, and the candidate's index."""
    kernel: int = 0
    setups: Sequence[float] = ()
    traffic: Sequence[float] = ()
    """These three are the graph's `costs`, if it has any."""
    demands: Sequence[float] = ()
    """The share of the memory that it should take at full speed."""
    past: Past | None = None
    """A task that has been pre-empted has a template of its own, for what is left of it."""


class Past(NamedTuple):
    """What a pre-empted task has done. Forks share it."""

    first: Copy
    preemptions: int
    true_share_left: float
    expected_share_left: float
    stretches: bytes
    """Of its last piece."""
    earlier: Past | None

    def all_stretches(self) -> bytes:
        pieces, past = [self.stretches], self
        while past.earlier:
            pieces.append((past := past.earlier).stretches)
        return b"".join(reversed(pieces))


class JobTemplate:
    def __init__(self, graph: Graph, resources: Sequence[ResourceState]) -> None:
        delays, every = graph.routes.delays, tuple(resources)
        indexes, self.graph = range(len(resources)), graph
        self.tasks, self.candidates = [], []
        known: dict[Any, tuple[Any, Any]] = {}
        rows = zip(graph.ticks, graph.watts_by_task, graph.parents, graph.children, strict=True)
        for work, watts, parents, children in rows:
            if not (choices := known.get(work)):
                able = tuple([r for r in every if work[r.index] < inf]) if inf in work else every
                by_time = [] if graph.batch else sorted(zip(work, indexes, strict=True))
                choices = known[work] = able, by_time[: len(able)]
            inputs = tuple([(task, delays(volume)) for task, volume in parents])
            outputs = tuple([(task, delays(volume)) for task, volume in children])
            self.tasks.append(TaskTemplate(work, watts, inputs, outputs, choices[1]))
            self.candidates.append(choices[0])
        if costs := graph.costs:
            demands = costs.traffic / graph.tick_table.clip(1)
            for task, *own in zip(
                self.tasks, *(t.tolist() for t in (*costs, demands)), strict=True
            ):
                task.kernel, task.setups, task.traffic, task.demands = own
        self.ticks: Sequence[Any] = graph.ticks
        """By task and resource, at the resource's present speed."""


class Arrival(NamedTuple):
    job: int
    app: int
    tick: float
    deadline: float
    """Not a number for a job that has none."""
    priority: int = 0
    draws: tuple[int, int] = (0, 0)
    """Its source and its number there, which key its noise."""
    gate: int = NO_GATE
    graph: Callable[[], Graph] | None = None
    """Makes its own, if it has one. A waiting job takes less memory without."""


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

    def __init__(self, arrived: Arrival, template: JobTemplate, admitted: float) -> None:
        self.id = arrived.job
        self.arrived = arrived
        self.graph = template.graph
        self.admitted_tick = admitted
        columns = template.tasks, template.ticks, template.candidates
        self.tasks = tuple(map(TaskState, repeat(self), count(), *columns))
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

    def unchanging(self) -> Collection[str]:
        return "arrived", "graph"

    def __repr__(self) -> str:
        return f"<job {self.id} ({self.app})>"


class TaskState(Linked):
    __slots__ = (
        "candidates",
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

    def __init__(
        self,
        job: JobState,
        index: int,
        template: TaskTemplate,
        ticks: Any,
        candidates: tuple[Any, ...],
    ) -> None:
        self.job = job
        self.index = index
        self.template, self.ticks, self.candidates = template, ticks, candidates
        self.inputs, self.outputs = template.inputs, template.outputs
        self.parents_left = len(template.inputs)
        self.copies: tuple[Copy, ...] = ()
        self.done = False

    @property
    def name(self) -> str:
        return self.job.graph.task_names[self.index]

    @property
    def parents(self) -> tuple[TaskState, ...]:
        return tuple(self.job.tasks[index] for index, _ in self.job.graph.parents[self.index])

    @property
    def children(self) -> tuple[TaskState, ...]:
        return tuple(self.job.tasks[index] for index, _ in self.outputs)

    @property
    def preemptions(self) -> int:
        return self.template.past.preemptions if self.template.past else 0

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

    def unchanging(self) -> Collection[str]:
        return (
            _FROM_TEMPLATE_AT_FIXED_SPEEDS if self.ticks is self.template.work else _FROM_TEMPLATE
        )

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
        "memory_wait",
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
    memory_wait: float
    """As it was expected when the copy was placed, on a chip that has such costs."""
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
