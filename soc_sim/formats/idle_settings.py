"""Warnings about a chip's settings that do nothing, apart from those of power."""

from collections.abc import Iterator, Mapping
from itertools import compress
from math import inf
from typing import cast

import numpy as np

from soc_sim.errors import some, unknown
from soc_sim.model.chip.application import Application
from soc_sim.model.chip.binding import has_spread
from soc_sim.model.chip.generated import LayerKeys
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.fields import KeyPath

Setting = tuple[KeyPath, bool, str]
"""Its path, whether it is in use, and the warning that it earns if it never is."""


def real_time_settings(scenario: ChipScenario) -> Iterator[Setting]:
    platform, workload = scenario.platform, scenario.workload
    for name, kind in platform.pes.items():
        for key in ("switch_time", "time_slice"):
            if getattr(kind, key):
                warning = f"{key!r} has no effect without 'preemptive: true'"
                yield ("platform", "pes", name, key), kind.preemptive, warning
    if workload.times != "drawn":
        warning = "'times' has no effect, since no run time has bounds or samples"
        yield ("workload", "times"), any(_spreads(scenario)), warning
    if workload.noise_cv:
        warning = "'noise' has no effect, since every task has bounds or samples"
        yield ("workload", "noise"), not all(_spreads(scenario)), warning
    for index, (entry, app) in enumerate(zip(workload.apps, scenario.apps, strict=True)):
        path = ("workload", "apps", index)
        if entry.when_full != "wait":
            warning = "'when_full' has no effect, since this entry has no 'capacity'"
            yield (*path, "when_full"), bool(entry.capacity), warning
        yield from _absent_pes(scenario, index)
        noisy = (name for name, task in app.tasks.items() if task.noise and task.noise.cv)
        if both := [name for name in noisy if has_spread(app, app.tasks[name], platform)]:
            warning = f"the 'noise' of {some(both)} has no effect beside bounds or samples"
            yield (*path, "app", "tasks", both[0], "noise"), False, warning


def _spreads(scenario: ChipScenario) -> Iterator[bool]:
    for app in scenario.apps:
        yield from (has_spread(app, task, scenario.platform) for task in app.tasks.values())


def _absent_pes(scenario: ChipScenario, index: int) -> Iterator[Setting]:
    affinity = scenario.workload.apps[index].affinity or ()
    lists = affinity.values() if isinstance(affinity, Mapping) else [affinity]
    for entry in dict.fromkeys(entry for entries in lists for entry in entries):
        is_there = entry in scenario.resource_names or entry in scenario.resource_types
        warning = f"the platform has no {entry!r}, so the affinity goes without it"
        yield ("workload", "apps", index, "affinity"), is_there, warning


def drawing_settings(scenario: ChipScenario) -> Iterator[Setting]:
    families = {"stages": "fork_join", **dict.fromkeys(LayerKeys.model_fields, "random_dag")}
    for index, entry in enumerate(scenario.workload.apps):
        path = ("workload", "apps", index)
        if entry.generated and (keys := entry.generated.generated):
            for key in sorted(keys.model_fields_set & families.keys()):
                warning = f"{key!r} has no effect without 'family: {families[key]}'"
                yield (*path, "app", "generated", key), keys.family == families[key], warning
        elif not entry.generated and entry.seed is not None:
            written = cast(Application, entry.app).tasks.values()
            has_volumes = any(any(task.parents.values()) for task in written)
            warning = "'seed' has no effect, since 'ccr' only scales this application's volumes"
            draws = bool(entry.heterogeneity or (entry.ccr and not has_volumes))
            yield (*path, "seed"), draws, f"{warning}; give it a 'heterogeneity'"


def cost_settings(scenario: ChipScenario) -> Iterator[Setting]:
    yield from _set_up(scenario)
    yield from _traffic(scenario)
    interconnect, path = scenario.platform.interconnect, ("platform", "interconnect", "mesh")
    if interconnect.mesh:
        warning = "the mesh has no effect, since the interconnect has no 'bandwidth' or 'latency'"
        yield path, bool(interconnect.bandwidth or interconnect.latency), warning
        for pe in interconnect.mesh.at:
            warning = f"the platform has no {pe!r}, so it is not placed; PEs count from 0"
            yield (*path, "at", pe), pe in scenario.resource_names, warning


def _tasks_on(scenario: ChipScenario, index: int, kind: str) -> list[str]:
    """Of one application, those that this type of PE can run."""
    graph, is_of_kind = scenario.graphs[index], np.array(scenario.resource_types) == kind
    can_run = (graph.tick_table[:, is_of_kind] < inf).sum(1)
    return list(compress(graph.task_names, can_run))


def _set_up(scenario: ChipScenario) -> Iterator[Setting]:
    for name, kind in scenario.platform.pes.items():
        if not (isinstance(kind.setup, Mapping) and kind.count):
            continue
        apps = enumerate(scenario.apps)
        tasks = [app.tasks[task] for n, app in apps for task in _tasks_on(scenario, n, name)]
        kernels = sorted({task.kernel for task in tasks if task.kernel})
        for kernel in kind.setup:
            fix = unknown("kernel", kernel, kernels) if kernels else "give the task a 'kernel'"
            warning = f"no task has this set-up on {name!r}: {fix}"
            yield ("platform", "pes", name, "setup", kernel), kernel in kernels, warning


def _traffic(scenario: ChipScenario) -> Iterator[Setting]:
    platform, is_limited = scenario.platform, bool(scenario.platform.memory_bandwidth)
    has_traffic = False
    for index, app in enumerate(scenario.apps):
        if not (users := {name: task for name, task in app.tasks.items() if task.traffic}):
            continue
        path, has_traffic = ("workload", "apps", index, "app", "tasks"), True
        warning = "'traffic' has no effect, since the platform's 'memory' has no 'bandwidth'"
        yield ("platform",), is_limited, warning
        runs_on = {kind: set(_tasks_on(scenario, index, kind)) for kind in platform.pes}
        for name, task in users.items():
            times = app.times_of(task)
            for kind in task.traffic if isinstance(task.traffic, Mapping) else ():
                if isinstance(times, dict) and kind in times:
                    continue  # An application may be written for several chips.
                if kind not in platform.pes:
                    warning = f"the platform has no PE type {kind!r}, so this traffic is unused"
                    yield (*path, name, "traffic"), False, warning
                elif platform.pes[kind].count:
                    warning = f"the task does not run on {kind!r}, so this traffic is unused"
                    yield (*path, name, "traffic"), name in runs_on[kind], warning
    if is_limited:
        warning = "the memory's bandwidth has no effect, since no task has 'traffic'"
        yield ("platform", "memory"), has_traffic, warning
