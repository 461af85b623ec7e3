"""Warnings about a chip's settings that do nothing."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, compress
from math import inf, log
from typing import cast

import numpy as np

from soc_sim.errors import some, unknown
from soc_sim.formats.tree import PlacedDict, locate
from soc_sim.model.chip.application import Application
from soc_sim.model.chip.binding import has_spread
from soc_sim.model.chip.generated import LayerKeys
from soc_sim.model.chip.pe_type import PEType
from soc_sim.model.chip.platform import Platform
from soc_sim.model.chip.power import Ondemand, Thermal
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.fields import KeyPath
from soc_sim.model.scenario import Scenario

# In a run this many times shorter than its time constant, a chip makes under a tenth of its rise.
_TOO_SLOW = 10
# A throttle that switches this often keeps a run going for many minutes.
_TOO_MANY_SWITCHES = 1e7

_Setting = tuple[KeyPath, bool, str]
"""Its path, whether it is in use, and the warning that it earns if it never is."""


class IdleSettings:
    """Warns of settings that do nothing at any point of a sweep."""

    def __init__(self) -> None:
        self._in_use: dict[str, bool] = {}
        self._idle: dict[str, dict[str, None]] = {}
        self._acting: set[str] = set()

    @property
    def messages(self) -> list[str]:
        idle = (own for label, own in self._idle.items() if label not in self._acting)
        return [*chain(*idle), *(message for message, in_use in self._in_use.items() if not in_use)]

    def add_settings(self, scenario: Scenario, tree: PlacedDict) -> None:
        if isinstance(scenario, ChipScenario):
            for path, in_use, warning in chain(
                _power_settings(scenario),
                _real_time_settings(scenario),
                _cost_settings(scenario),
                _drawing_settings(scenario),
            ):
                self._note(f"{locate(tree, path, tree.place)}: {warning}", in_use)

    def add_preemption(self, scenario: Scenario, place: object, may_preempt: bool) -> None:
        if scenario.preempts:
            problem = "no scheduler here pre-empts, so each task runs to its end even on a PE"
            fix = "use priority, edf, or a rule that acts on 'pe_free'"
            self._note(f"{place}: {problem} that is 'preemptive'; {fix}", may_preempt)

    def add_scheduler(self, scenario: Scenario, place: object, may_set_frequency: bool) -> None:
        if any(domain.governor == "scheduler" for domain in scenario.domains):
            problem = (
                "no scheduler here sets a frequency, so 'governor: scheduler' stays at the top"
            )
            fix = "use slack_dvfs or one of your own, or another governor"
            self._note(f"{place}: {problem} level; {fix}", may_set_frequency)

    def add_governors(self, warnings: Mapping[str, Sequence[str]]) -> None:
        """By scheduler, why it slows nothing at this point. The reason may differ at the next."""
        for label, messages in warnings.items():
            self._idle.setdefault(label, {}).update(dict.fromkeys(messages))
            if not messages:
                self._acting.add(label)

    def _note(self, message: str, in_use: bool) -> None:
        self._in_use[message] = in_use or self._in_use.get(message, False)


def _real_time_settings(scenario: ChipScenario) -> Iterator[_Setting]:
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


def _absent_pes(scenario: ChipScenario, index: int) -> Iterator[_Setting]:
    affinity = scenario.workload.apps[index].affinity or ()
    lists = affinity.values() if isinstance(affinity, Mapping) else [affinity]
    for entry in dict.fromkeys(entry for entries in lists for entry in entries):
        is_there = entry in scenario.resource_names or entry in scenario.resource_types
        warning = f"the platform has no {entry!r}, so the affinity goes without it"
        yield ("workload", "apps", index, "affinity"), is_there, warning


def _drawing_settings(scenario: ChipScenario) -> Iterator[_Setting]:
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


def _cost_settings(scenario: ChipScenario) -> Iterator[_Setting]:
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


def _set_up(scenario: ChipScenario) -> Iterator[_Setting]:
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


def _traffic(scenario: ChipScenario) -> Iterator[_Setting]:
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


def _power_settings(scenario: ChipScenario) -> Iterator[_Setting]:
    platform = scenario.platform
    kernels = {task.kernel for app in scenario.apps for task in app.tasks.values() if task.kernel}
    for name, kind in platform.pes.items():
        for path, in_use, warning in (
            *_frequency(kind, platform),
            *_watts(kind, platform, kernels),
        ):
            yield ("platform", "pes", name, *path), in_use, warning
    draws = any(kind.has_power for kind in platform.pes.values())
    fix = "no PE draws any power; give the types a 'power'"
    if platform.power and platform.power.cap:
        yield ("platform", "power", "cap"), draws, f"'cap' has no effect, since {fix}"
    if platform.thermal:
        yield ("platform", "thermal"), draws, f"no task can heat the chip, since {fix}"
        yield from _heat(platform.thermal, scenario)


def _frequency(kind: PEType, platform: Platform) -> Iterator[_Setting]:
    if kind.throttle:
        warning = "'throttle' has no effect without a temperature; give the platform a 'thermal'"
        yield ("throttle",), bool(platform.thermal), warning
    if kind.ondemand:
        warning = "these settings have no effect without 'governor: ondemand'"
        yield ("ondemand",), kind.governor == "ondemand", warning
        yield from _ds3_settings(kind.ondemand)
    if kind.governor != "performance" and isinstance(kind.governor, str):
        warning = "a governor has nothing to choose with one level; add more 'levels'"
        yield ("governor",), len(kind.levels) > 1, warning


def _ds3_settings(ondemand: Ondemand) -> Iterator[_Setting]:
    is_used, idle = ondemand.rule == "ds3", "has no effect under 'rule: linux', which"
    if "down" in ondemand.model_fields_set:
        warning = f"'down' {idle} follows any load up to 'up'; remove it"
        yield ("ondemand", "down"), is_used, warning
    if "load" in ondemand.model_fields_set and ondemand.load == "sum":
        warning = f"'load: sum' {idle} watches the busiest PE; remove it"
        yield ("ondemand", "load"), is_used, warning


def _watts(kind: PEType, platform: Platform, kernels: set[str]) -> Iterator[_Setting]:
    if kind.has_power and not all(level.active for level in kind.levels[:-1]):
        warning = "without 'volts', watts fall only as fast as the frequency, so a slower level"
        warning += " saves no energy; give each its 'volts'"
        yield ("levels",), kind.levels[0].volts is not None, warning
    if not kind.power:
        return
    if kind.power.leakage:
        warning = "'leakage' is constant without a temperature; give the platform a 'thermal'"
        yield ("power", "leakage"), bool(platform.thermal), warning
    for key in kind.power.below_idle:
        warning = f"{key[-1]!r} is below 'idle', so a task saves power; give all that its PE draws"
        yield ("power", *key), False, f"{warning}, not what it adds"
    named = kind.power.kernels.keys()
    if named:
        # A platform may know more kernels than a workload uses, so only none at all is a slip.
        warning = f"no task uses any of these kernels ({some(named)}), so their watts are unused"
        yield ("power", "kernels"), bool(named & kernels), warning


def _heat(thermal: Thermal, scenario: ChipScenario) -> Iterator[_Setting]:
    for name, kind in scenario.platform.pes.items():
        if kind.throttle and thermal.heating is not None:
            warning = f"{name!r} has a throttle, but adds no heat; give it a row of 'heating'"
            heats = any(thermal.heating.get(name, ()))
            yield ("platform", "thermal", "heating"), heats, warning
    trips = [trip for kind in scenario.platform.pes.values() for trip in kind.throttle]
    # One job is a cold start by design, unless a throttle shows that heat was expected.
    if scenario.workload.job_limit == 1 and not trips:
        return
    constant = _time_constant(thermal, scenario.seconds_per_unit)
    work = _rough_work(scenario)
    if trips:
        rise = max(min(trips) - thermal.ambient, 1)
        swing = max(constant * thermal.hysteresis / rise, thermal.step or 0)
        is_calm = work <= swing * _TOO_MANY_SWITCHES
        problem = "once a throttle trips, it may switch so often that the run hardly moves"
        yield ("platform", "thermal"), is_calm, f"{problem}; {thermal.fix_for_swings}"
    length = scenario.workload.arrival_span + work
    warms = thermal.initial is not None or constant < _TOO_SLOW * length
    rough = float(f"{constant:.3g}")
    problem = f"the chip takes about {rough:,.12g} {scenario.platform.time_unit} to warm up"
    fix = "run for longer, or give the 'initial' temperature"
    yield ("platform", "thermal"), warms, f"{problem}, and the run ends long before; {fix}"


def _time_constant(thermal: Thermal, seconds_per_unit: float) -> float:
    """Of the slowest node, in the platform's unit."""
    if not (thermal.matrix and thermal.step):
        return (thermal.resistance or 0) * (thermal.capacitance or 0) / seconds_per_unit
    kept = np.abs(np.linalg.eigvals(thermal.matrix)).max()
    return thermal.step / (-log(kept) if kept else inf)


def _rough_work(scenario: ChipScenario) -> float:
    """On the long side: one task at a time, each on its fastest PE."""
    job = max(graph.tick_table.min(axis=1).sum() for graph in scenario.graphs)
    return scenario.timebase.time(float(job)) * scenario.workload.expected_jobs
