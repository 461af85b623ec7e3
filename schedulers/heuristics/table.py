"""Replays a fixed mapping and order for each application, after DS3 (Arda et al. 2020)."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from math import inf
from pathlib import Path
from typing import NamedTuple

from soc_sim.engines.processes.simulation import Simulation
from soc_sim.errors import InputError, some, unknown
from soc_sim.formats.table_reader import read_table
from soc_sim.formats.tree import Place
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.graph import Graph
from soc_sim.schedulers.planning import NewScheduler, admitted_jobs
from soc_sim.schedulers.reporting import Reporting
from soc_sim.scheduling.interface import (
    Action,
    Assign,
    Duplicate,
    Event,
    JobAdmitted,
    Preempt,
    Scheduler,
    TaskStarted,
    View,
    is_unassigned,
)
from soc_sim.scheduling.joining import heard_by


class _Placement(NamedTuple):
    task: int
    pe: int


class TableReplay(Reporting):
    """A job is queued whole, behind all earlier jobs. None of them can come to wait for it, so
    tables that work alone cannot deadlock together."""

    wakes_on = (JobAdmitted,)

    def __init__(self, file: Path | None = None, from_: NewScheduler | None = None) -> None:
        if (file is None) == (from_ is None):
            raise InputError("give table either a CSV 'file', or a scheduler as 'from: heft'")
        self.warnings: list[str] = []
        self._file = _TableFile(file, self.warnings.append) if file else None
        self._new_planner = from_
        self._tables: dict[str, list[_Placement]] = {}

    def check_fit(self, scenario: ChipScenario) -> None:
        if scenario.has_job_graphs:
            problem = "one table cannot serve jobs that each draw a graph under 'seed: job'"
            raise InputError(f"{problem}; use a planner such as heft, or 'seed: run'")
        if self._file:
            self.prepare(scenario)

    def prepare(self, scenario: ChipScenario) -> None:
        if self._file:
            self._file.check_apps(scenario.app_names)
        for app, graph in enumerate(scenario.graphs):
            if not scenario.workload.sources[app].copies:
                continue
            if self._file:
                self._tables[graph.name] = self._file.placements(graph, scenario.resource_names)
            elif self._new_planner:
                self._tables[graph.name] = _rehearse(self._new_planner(), scenario, app)

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Action]:
        if not self._tables:
            raise InputError("table cannot take over a run that has begun; use another scheduler")
        for job in admitted_jobs(events):
            for index, pe in self._tables[job.app]:
                task = job.tasks[index]
                kind = Assign if is_unassigned(task) else Duplicate
                yield kind(task, view.resources[pe])


def _rehearse(scheduler: Scheduler, scenario: ChipScenario, app: int) -> list[_Placement]:
    """What the scheduler does with one job alone, in order of starting. The seed is fixed, so every
    seed of a study replays one table. A pre-empted task counts once, where it first started."""
    alone = scenario.one_job_of(app)
    if isinstance(scheduler, Reporting):
        scheduler.prepare(alone)
    simulation = Simulation(alone, seed=0, label=type(scheduler).__name__)
    placements = []
    stopped: set[int] = set()
    while events := simulation.advance():
        for start in (event for event in events if isinstance(event, TaskStarted)):
            if start.task.index not in stopped:
                placements.append(_Placement(start.task.index, start.resource.index))
            stopped.discard(start.task.index)
        if wanted := heard_by(scheduler, events):
            for action in scheduler.decide(wanted, simulation.view) or ():
                simulation.apply(action)
                if isinstance(action, Preempt):
                    stopped.add(action.task.index)
    return placements


class _Row(NamedTuple):
    place: Place
    app: str | None
    task: str
    resource: str


class _TableFile:
    """A table as a CSV file, and its check against an application and a chip."""

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self._place = Place(str(path), 1)
        text, optional = ("app", "task", "resource"), ("app", "order")
        rows = read_table(path, None, text, ("order",), optional, warn)
        self._rows = [
            _Row(place, str(row.get("app", "")) or None, str(row["task"]), str(row["resource"]))
            for place, row in sorted(rows, key=lambda each: each[1].get("order", 0))
        ]

    def check_apps(self, names: Sequence[str]) -> None:
        for row in self._rows:
            if row.app and row.app not in names:
                raise row.place.error(unknown("application", row.app, names))

    def placements(self, graph: Graph, pe_names: Sequence[str]) -> list[_Placement]:
        """Each PE's in the table's order, and each after a copy of every parent."""
        tasks = {name: index for index, name in enumerate(graph.task_names)}
        pes = {name: index for index, name in enumerate(pe_names)}
        rows: dict[_Placement, _Row] = {}
        for row in self._rows:
            if row.app not in (None, graph.name):
                continue
            if row.task not in tasks:
                raise row.place.error(f"in {graph.name!r}: {unknown('task', row.task, tasks)}")
            if row.resource not in pes:
                raise row.place.error(unknown("PE", row.resource, pes))
            placement = _Placement(tasks[row.task], pes[row.resource])
            ticks = graph.ticks[placement.task]
            if ticks[placement.pe] == inf:
                able = some(name for name, pe in pes.items() if ticks[pe] < inf)
                raise row.place.error(f"{row.resource} cannot run {row.task!r}; use one of {able}")
            if placement in rows:
                raise row.place.error(f"{row.task!r} is on {row.resource} twice; remove one row")
            rows[placement] = row
        listed = {row.task for row in rows.values()}
        if missing := [name for name in tasks if name not in listed]:
            problem = f"these tasks of {graph.name!r} have no row: {some(missing)}"
            raise self._place.error(f"{problem}; add one for each")
        return _in_running_order(rows, graph)


def _in_running_order(rows: dict[_Placement, _Row], graph: Graph) -> list[_Placement]:
    queues: dict[int, deque[_Placement]] = defaultdict(deque)
    for placement in rows:
        queues[placement.pe].append(placement)
    parents_left = [len(parents) for parents in graph.parents]
    held_up: dict[int, list[deque[_Placement]]] = defaultdict(list)
    order, done, to_try = [], set(), list(queues.values())
    while to_try:
        queue = to_try.pop()
        while queue and not parents_left[task := queue[0].task]:
            order.append(queue.popleft())
            for child, _ in () if task in done else graph.children[task]:
                parents_left[child] -= 1
                if not parents_left[child]:
                    to_try += held_up.pop(child, [])
            done.add(task)
        if queue:
            held_up[queue[0].task].append(queue)
    stuck = [queue[0] for queue in queues.values() if queue]
    if not stuck:
        return order
    # The first in the graph's order waits for a parent that is behind another task on its PE.
    rank = {task: number for number, task in enumerate(graph.order)}
    first = min(stuck, key=lambda placement: rank[placement.task])
    parent = next(graph.task_names[p] for p, _ in graph.parents[first.task] if p not in done)
    row = rows[first]
    raise row.place.error(
        f"this order deadlocks: {row.task!r} holds up {row.resource} while it waits for "
        f"{parent!r}, which can then never start; put parents before their children"
    )
