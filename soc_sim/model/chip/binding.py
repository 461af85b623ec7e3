"""Binds an application to a machine: numbered tasks, with a run time on every PE."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from graphlib import TopologicalSorter
from statistics import fmean
from typing import Any

import numpy as np

from soc_sim.errors import nearest, some, unknown
from soc_sim.model.chip.application import Application, TaskSpec
from soc_sim.model.chip.costs import amount, numbered
from soc_sim.model.chip.machine import Machine
from soc_sim.model.chip.pe_type import PEType
from soc_sim.model.chip.platform import Platform
from soc_sim.model.chip.run_time import Bounds, Spread, WhichTimes, expected, mean_of, own_unit
from soc_sim.model.fields import CannotRun, Invalid, convert_time
from soc_sim.model.graph import Costs, Graph

TimesByType = dict[str, float]


def run_times(
    app: Application, platform: Platform, which: WhichTimes = "drawn", scale: float = 1
) -> list[TimesByType]:
    """For each unfolded task, its time on each PE type that can run it, at the nominal level.

    They include the types of which the platform has no PE.
    """
    times = []
    for name, task in app.tasks.items():
        times += [_times_by_type(app, task, platform, which, scale)] * (task.count or 1)
        if not any(platform.pes[kind].count for kind in times[-1]):
            raise _cannot_run(app, name, platform)
    return times


def has_spread(app: Application, task: TaskSpec, platform: Platform) -> bool:
    """Whether it has bounds or samples on any type of PE."""
    return any(isinstance(time, Spread) for _, time, _, _ in _written(app, task, platform))


def usual_times(app: Application, platform: Platform) -> tuple[np.ndarray, float]:
    """What new costs are drawn around. First, by task and type and as the application would write
    it: the task's mean over its own times on general-purpose types, and NaN on the other types.
    Second, the tasks' mean run time in the platform's unit, on those types where they have any."""
    rows, run_times = [], []
    for task in app.tasks.values():
        own, general, others = {}, list[float](), list[float]()
        for name, time, unit, speed in _written(app, task, platform):
            kind, mean = platform.pes[name], mean_of(time, unit)
            run_time = convert_time(mean, unit, platform.time_unit) / speed
            (others if kind.accelerator else general).append(run_time)
            if not (kind.accelerator or task.kernel in kind.kernels):
                own[name] = mean, speed
        usual = fmean([time for time, _ in own.values()] or [0])
        rows.append([usual / own[name][1] if name in own else math.nan for name in platform.pes])
        run_times.append(fmean(general or others or [0]))
    return np.array(rows), fmean(run_times)


def ticks_by_pe(
    times: np.ndarray, app: Application, platform: Platform, scale: float, machine: Machine
) -> np.ndarray:
    """From times by task and type, as that application would write them."""
    units, kinds = (app.time_unit or platform.time_unit, platform.time_unit), platform.pes.values()
    columns = [_on_its_pe(*units, scale, 1, *each) for each in zip(kinds, times.T, strict=True)]
    ticks = machine.routes.timebase.tick_array(np.stack(columns, axis=1))
    return ticks.repeat([kind.count for kind in kinds], axis=1)


def deadline_of(app: Application, platform: Platform) -> float | None:
    unit = platform.time_unit
    return app.deadline and convert_time(app.deadline, app.time_unit or unit, unit)


def bind(
    app: Application,
    times: Sequence[TimesByType],
    deadline: float | None,
    allowed: np.ndarray | None,
    machine: Machine,
) -> Graph:
    timebase = machine.routes.timebase
    number = {name: index for index, name in enumerate(app.tasks)}
    parents = tuple(
        tuple((number[parent], volume) for parent, volume in task.after.items())
        for task in app.tasks.values()
    )
    children: list[list[tuple[int, float]]] = [[] for _ in parents]
    for child, edges in enumerate(parents):
        for parent, volume in edges:
            children[parent].append((child, volume))
    ticks = ({kind: timebase.ticks(time) for kind, time in row.items()} for row in times)
    table = np.array([[row.get(kind, math.inf) for kind in machine.types] for row in ticks])
    sorter = TopologicalSorter({child: dict(edges) for child, edges in enumerate(parents)})
    return Graph(
        name=app.name,
        task_names=tuple(app.tasks),
        parents=parents,
        children=tuple(map(tuple, children)),
        tick_table=table if allowed is None else np.where(allowed, table, math.inf),
        order=tuple(sorter.static_order()),
        deadline=deadline,
        timebase=timebase,
        routes=machine.routes,
        watts=machine.watts_table([task.kernel for task in app.tasks.values()]),
    )


def with_costs(
    graphs: Sequence[Graph], apps: Sequence[Application], platform: Platform, machine: Machine
) -> tuple[Graph, ...]:
    """`apps` are as written, since a task's copies are one kernel."""
    tables = [cost_times(app, platform) for app in apps]
    if not any(table.any() for table in tables):
        return tuple(graphs)
    kernels = [
        [
            task.kernel or (app.name, name)
            for name, task in app.tasks.items()
            for _ in range(task.count or 1)
        ]
        for app in apps
    ]
    columns, found = [list(platform.pes).index(kind) for kind in machine.types], []
    for graph, numbers, table in zip(graphs, numbered(kernels), tables, strict=True):
        ticks = graph.timebase.tick_array(table.take(columns, axis=2))
        setups, traffic = np.where(np.isfinite(graph.tick_table), ticks, 0)
        times = with_time_for_traffic(graph.tick_table, traffic)
        found.append(replace(graph, tick_table=times, costs=Costs(numbers, setups, traffic)))
    return tuple(found)


def with_time_for_traffic(ticks: np.ndarray, traffic: np.ndarray) -> np.ndarray:
    """A task with traffic takes at least a tick, or its demand would be infinite."""
    return np.where(traffic > 0, np.maximum(ticks, 1), ticks)


def cost_times(app: Application, platform: Platform) -> np.ndarray:
    """[set-up or time in memory, unfolded task, PE type]; empty on a platform that has neither."""
    bandwidth, kinds = platform.memory_bandwidth or math.inf, platform.pes.items()
    if bandwidth == math.inf and not any(kind.setup for _, kind in kinds):
        return np.zeros((2, 0, 0))
    tasks = app.tasks.values()
    setups = [[amount(kind.setup, task.kernel) for _, kind in kinds] for task in tasks]
    traffic = [[amount(task.traffic, name) / bandwidth for name, _ in kinds] for task in tasks]
    is_there = [bool(kind.count) for _, kind in kinds]
    times = np.where(is_there, np.array([setups, traffic]), 0)
    return times.repeat([task.count or 1 for task in tasks], axis=1)


def rebind(graphs: Sequence[Graph], old: Machine, new: Machine) -> tuple[Graph, ...]:
    """For a machine with other numbers of the same types of PE."""
    columns = np.array([old.types.index(kind) for kind in new.types])
    return tuple(
        replace(
            graph,
            tick_table=graph.tick_table.take(columns, axis=1),
            routes=new.routes,
            costs=graph.costs
            and Costs(graph.costs[0], *(t.take(columns, axis=1) for t in graph.costs[1:])),
            watts=graph.watts.take(columns, axis=1),
        )
        for graph in graphs
    )


def _times_by_type(
    app: Application, task: TaskSpec, platform: Platform, which: WhichTimes, scale: float
) -> TimesByType:
    times = {}
    for name, time, unit, speed in _written(app, task, platform):
        kind = platform.pes[name]
        if type(time) is float and unit == platform.time_unit and not kind.levels:
            times[name] = time * scale / speed
        elif isinstance(time, (float, int)):
            times[name] = _on_its_pe(unit, platform.time_unit, scale, speed, kind, time)
        else:
            units = own_unit(time) or unit, platform.time_unit
            times[name] = expected(time, which, partial(_on_its_pe, *units, scale, speed, kind))
    return times


def _written(
    app: Application, task: TaskSpec, platform: Platform
) -> Iterator[tuple[str, float | Spread, str, float]]:
    """For each type that can run it: the time, its unit, and the speed that divides it."""
    written, unit = app.written_times_of(task), app.time_unit or platform.time_unit
    if isinstance(written, Bounds) and platform.pes.keys() & written.model_fields_set:
        # Its keys are this platform's types.
        written = written.model_dump(exclude_unset=True)
    for name, kind in platform.pes.items():
        if task.kernel is not None and task.kernel in kind.kernels:
            yield name, kind.kernels[task.kernel], platform.time_unit, 1
        elif isinstance(written, dict):
            if name in written:
                yield name, written[name], unit, 1
        elif not kind.accelerator:
            yield name, written, unit, kind.speed


def _on_its_pe(unit: str, target: str, scale: float, speed: float, kind: PEType, time: Any) -> Any:
    time = (time if unit == target else convert_time(time, unit, target)) * scale / speed
    return kind.at_nominal_level(time) if kind.levels else time


def _cannot_run(app: Application, name: str, platform: Platform) -> Invalid:
    task = app.tasks[name]
    kernels = [*app.kernels, *(kernel for kind in platform.pes.values() for kernel in kind.kernels)]
    if task.kernel is not None and task.kernel not in kernels:
        return Invalid(unknown("kernel", task.kernel, kernels), "tasks", name, "kernel")
    written = app.times_of(task)
    if isinstance(written, dict) and written.keys() & ({"min", "max"} - {*platform.pes}):
        forms = "{min, mean, max} or {min, max}, with 'min' no more than 'max'"
        return Invalid(f"write bounds as {forms}", "tasks", name, "time")
    present = [kind for kind, spec in platform.pes.items() if spec.count]
    fix = "give it a time on one of those, or add a PE that can run it"
    if isinstance(written, dict):
        needs = f"it has times for {some(written) or 'no PE type'}"
        for kind in written:
            if kind not in platform.pes and (match := nearest(kind, present)):
                fix = f"did you mean {match!r} for {kind!r}?"
    else:
        needs = "one number as a time needs a PE that is not an accelerator"
    message = f"no PE can run task {name!r} of {app.name!r}: {needs}"
    return CannotRun(f"{message}, and {platform.name!r} has {some(present)}; {fix}", "tasks", name)
