"""All that a scheduler's author needs: events, actions, the view, and `Scheduler` itself."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    import numpy as np

    from soc_sim.model.graph import Graph


class Scheduler(Protocol):
    """Each run builds a fresh instance, with the experiment's options as keyword arguments.

    An optional attribute `wakes_on`, a tuple of event classes, limits the calls to those events
    and to the wake-ups that the scheduler asked for. Another, `own_metrics`, names attributes whose
    values at the end of the run are stored and compared like any metric.
    """

    def decide(self, events: Sequence[Event], view: View) -> Iterable[Action] | None:
        """Answers the events of one instant. Each action is applied as it is yielded."""


class Resource(Protocol):
    """A processing element or a cluster."""

    @property
    def name(self) -> str: ...
    @property
    def type(self) -> str: ...
    @property
    def index(self) -> int:
        """Its place in `view.resources`."""

    @property
    def preemptive(self) -> bool:
        """Whether `Preempt` can stop its task."""


class Job(Protocol):
    """One arrival of an application."""

    @property
    def id(self) -> int:
        """Counts from 0 in order of arrival."""

    @property
    def app(self) -> str: ...
    @property
    def graph(self) -> Graph:
        """The same object for every job of the application, so it can key a cache."""

    @property
    def tasks(self) -> Sequence[Task]: ...
    @property
    def arrival(self) -> float: ...
    @property
    def admitted(self) -> float: ...
    @property
    def deadline(self) -> float | None:
        """The time by which it should finish."""

    @property
    def priority(self) -> int:
        """Higher is more urgent; 0 unless the workload says otherwise."""

    @property
    def tasks_left(self) -> int: ...


class Task(Protocol):
    """One task of one job."""

    @property
    def job(self) -> Job: ...
    @property
    def index(self) -> int:
        """Its place in `job.tasks`, and its number in `job.graph`."""

    @property
    def name(self) -> str: ...
    @property
    def parents(self) -> Sequence[Task]: ...
    @property
    def children(self) -> Sequence[Task]: ...
    @property
    def parents_left(self) -> int: ...
    @property
    def status(self) -> Literal["blocked", "ready", "queued", "running", "done"]:
        """`blocked` and `ready` tasks are unassigned; otherwise its furthest copy decides."""

    @property
    def preemptions(self) -> int:
        """How often it has been stopped. From the first on, it needs a pre-emptive resource."""


def is_unassigned(task: Task) -> bool:
    return task.status in ("blocked", "ready")


class Execution(Protocol):
    """One copy of a task on one resource. Its times are estimates until they have happened."""

    @property
    def task(self) -> Task: ...
    @property
    def resource(self) -> Resource: ...
    @property
    def start(self) -> float: ...
    @property
    def finish(self) -> float: ...
    @property
    def started(self) -> bool: ...


def work_on(resource: Resource, view: View) -> list[Execution]:
    """What runs there, and then what waits there."""
    return [*view.running(resource), *view.queue(resource)]


class Slot(NamedTuple):
    """Where and when a task would run, given `Assign(task, slot.resource, slot.before)`."""

    resource: Resource
    start: float
    finish: float
    before: Task | None


class Estimates(Protocol):
    """Expected times. One is infinite while it depends on a task that is not assigned yet."""

    @property
    def now(self) -> float: ...

    @property
    def earliest(self) -> float:
        """When the next placement would take effect: after `now`, if deciding takes time."""

    def run_time(self, task: Task, resource: Resource) -> float:
        """The profiled time, at the present frequency; infinite where the task cannot run.

        For a task that has been pre-empted, it is the switch and what was left of that time. It
        includes the `costs` that the task would meet at the end of the queue.
        """

    def costs(
        self, task: Task, resource: Resource, start: float | None = None, after: Task | None = None
    ) -> tuple[float, float]:
        """Its set-up, and its wait for memory: by default at the end of the resource's queue, or
        else if it started at that time, or came after that task."""

    def computes_from(self, task: Task) -> float:
        """When an assigned task's first copy is, or should be, through its switch and set-up."""

    def switch_time(self, resource: Resource) -> float:
        """What a pre-empted task pays to resume there."""

    def time_slice(self, resource: Resource) -> float:
        """How long a task may run there while one of equal priority waits; infinite if unset."""

    def transfer_time(self, volume: float, source: Resource, target: Resource) -> float: ...

    def mean_transfer_time(self, volume: float) -> float:
        """Mean latency plus the volume over the mean bandwidth between distinct resources."""

    def free_at(self, resource: Resource) -> float:
        """When the resource should be through its queue; `now` when it is idle."""

    def inputs_at(self, task: Task, resource: Resource) -> float:
        """When the task's last input should be on the resource; never before `now`."""

    def deliveries(self, task: Task, resource: Resource) -> Sequence[float]:
        """When each parent's data should be on the resource, in the order of `task.parents`."""

    def finish_time(self, task: Task, resource: Resource) -> float:
        """When the task would finish at the end of the resource's queue."""

    def best_slot(
        self, task: Task, among: Sequence[Resource] | None = None, fill_gaps: bool = False
    ) -> Slot:
        """The earliest finish on any candidate, or on those in `among`; the first wins a tie.

        With `fill_gaps`, the task may take an idle gap in a queue where it delays nothing.
        """


class View(Estimates, Protocol):
    """The system as it stands, read-only. It never shows future arrivals or drawn noise."""

    @property
    def in_ticks(self) -> Estimates:
        """The same times as whole numbers of ticks, whose sums and ties are exact."""

    @property
    def rng(self) -> np.random.Generator:
        """The scheduler's own stream of the run's seed."""

    @property
    def resources(self) -> Sequence[Resource]: ...
    @property
    def jobs(self) -> Sequence[Job]:
        """The admitted, unfinished jobs, oldest first."""

    @property
    def ready(self) -> Sequence[Task]:
        """A snapshot of the unassigned tasks whose parents are done, in job and file order."""

    def candidates(self, task: Task) -> Sequence[Resource]:
        """The resources that can run the task."""

    def energy(self, task: Task, resource: Resource) -> float:
        """The joules that running it there should take."""

    def share_left(self, task: Task) -> float:
        """Of its profiled work: 1 until it starts, and 0 once it has run for that long."""

    @property
    def power(self) -> float:
        """The watts that the whole platform draws now; not a number if it gives none."""

    @property
    def power_cap(self) -> float:
        """The watts that the platform may never exceed; infinite if it has no cap."""

    @property
    def power_budget(self) -> float:
        """What the cap leaves for tasks; infinite if lower levels alone always keep it.

        A start is held while its `power_need` and those of the running tasks add up to more.
        """

    def power_need(self, task: Task, resource: Resource) -> float:
        """The watts that it would add to an idle chip whose clocks are as low as they go.

        On clusters it is not a number.
        """

    @property
    def temperature(self) -> float:
        """Of the hottest node, in °C; not a number without a thermal model."""

    def levels(self, resource: Resource) -> Sequence[float]:
        """Its frequencies in MHz, slowest first; empty if the platform gives none."""

    def frequency(self, resource: Resource) -> float:
        """The level at which it runs now, which heat or the cap may hold below the one set."""

    def slowdown(self, resource: Resource) -> float:
        """Its run times now, over those in `job.graph.times`, which are its fastest in this run."""

    def governor(self, resource: Resource) -> str | float:
        """As the platform gives it. `SetFrequency` needs "scheduler"."""

    def clock_sharers(self, resource: Resource) -> Sequence[Resource]:
        """The resources whose frequency changes with its own, itself included."""

    def running(self, resource: Resource) -> Sequence[Execution]: ...

    def queue(self, resource: Resource) -> Sequence[Execution]:
        """What waits on the resource, in the order in which it will start."""

    def executions(self, task: Task) -> Sequence[Execution]:
        """The task's copies, whether queued, running or finished."""

    def fork(self) -> Fork:
        """An independent copy of the run as a scheduler knows it: no more jobs will come, and
        each task will take its expected time."""


class Fork(Protocol):
    """A run to try things on. It has its own jobs, tasks and resources."""

    @property
    def view(self) -> View: ...

    def own(self, task: Task) -> Task:
        """Its copy of a task of the run that it was forked from."""

    def apply(self, action: Action) -> None:
        """The action may name the tasks and resources of either run."""

    def run(self, scheduler: Scheduler) -> Mapping[int, float]:
        """Runs to the end, and returns the finish of each job that was live, by its id.

        The scheduler is told of every live job and ready task as if they were new. If it assigns
        a task that is assigned already, that action is skipped, with those that go with it.
        """


@dataclass(slots=True)
class JobAdmitted:
    job: Job


@dataclass(slots=True)
class JobFinished:
    job: Job


@dataclass(slots=True)
class TaskReady:
    """All of the task's parents are done. It may be assigned already."""

    task: Task


@dataclass(slots=True)
class TaskStarted:
    task: Task
    resource: Resource


@dataclass(slots=True)
class TaskFinished:
    """Sent for every copy of the task."""

    task: Task
    resource: Resource


@dataclass(slots=True)
class WakeUp:
    time: float


@dataclass(slots=True)
class Assign:
    """Queues an unassigned task, ready or not: at the end, or ahead of the queued `before`."""

    task: Task
    resource: Resource
    before: Task | None = None


@dataclass(slots=True)
class Duplicate:
    """Queues one more copy of an assigned task, on a resource that has none."""

    task: Task
    resource: Resource
    before: Task | None = None


@dataclass(slots=True)
class Retract:
    """Withdraws a copy that has not started."""

    task: Task
    resource: Resource


@dataclass(slots=True)
class Preempt:
    """Stops a running task at once. It is ready again, and keeps the work that it has done."""

    task: Task
    resource: Resource


@dataclass(slots=True)
class WakeAt:
    """Asks for a `WakeUp` at that time."""

    time: float


@dataclass(slots=True)
class SetFrequency:
    """Sets the resource's clock to one of its levels. It acts at once, on running tasks too."""

    resource: Resource
    mhz: float


Event = JobAdmitted | JobFinished | TaskReady | TaskStarted | TaskFinished | WakeUp
Action = Assign | Duplicate | Retract | Preempt | WakeAt | SetFrequency
