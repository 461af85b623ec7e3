"""Warnings about input that is valid, but probably not what was meant."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import chain
from math import inf, log
from statistics import fmean
from typing import NamedTuple

import numpy as np

from soc_sim.errors import nearest, some
from soc_sim.formats.idle_settings import cost_settings, drawing_settings, real_time_settings
from soc_sim.formats.late_times import late_times
from soc_sim.formats.phases import unseen_phases
from soc_sim.formats.tree import PlacedDict, locate
from soc_sim.model.chip.application import Application
from soc_sim.model.chip.generated import bandwidth_of
from soc_sim.model.chip.pe_type import PEType
from soc_sim.model.chip.platform import Platform
from soc_sim.model.chip.power import Ondemand, Thermal
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.chip.workload import RelativeDeadline
from soc_sim.model.cloud.scenario import CloudScenario
from soc_sim.model.cloud.workload import arrival_time
from soc_sim.model.fields import KeyPath
from soc_sim.model.scenario import Scenario

_MOST_UNUSED_KERNELS = 20
# Speeds within this factor of 1 are taken to be meant as ratios.
_NEAR = 10
# In a run this many times shorter than its time constant, a chip makes under a tenth of its rise.
_TOO_SLOW = 10
# A throttle that switches this often keeps a run going for many minutes.
_TOO_MANY_SWITCHES = 1e7

WarningAt = tuple[KeyPath, str]
Bandwidths = dict[Hashable, float]


def input_warnings(scenario: Scenario, tree: PlacedDict, bandwidths: Bandwidths) -> list[str]:
    """`bandwidths` is shared by the points of one sweep, and starts empty."""
    if isinstance(scenario, ChipScenario):
        found = [*_workload(scenario, bandwidths), *_platform(scenario)]
        if "time_unit" not in tree["platform"]:
            found += _unstated_unit(scenario)
        if tree.get("sizing"):
            found += [*unseen_phases(scenario.workload), *_moving_targets(scenario)]
        for index, app in enumerate(scenario.apps):
            prefix = ("workload", "apps", index, "app")
            found += [((*prefix, *path), text) for path, text in _misspelt_types(app, scenario)]
    elif isinstance(scenario, CloudScenario):
        found = list(_clusters(scenario))
        workload = tree["workload"]
        if "arrivals" in workload and any(map(arrival_time, workload.get("batches") or ())):
            problem = "the batches' 'time' has no effect, since the workload has 'arrivals'"
            found.append((("workload", "arrivals"), problem))
    found += _flow(scenario)
    return [f"{locate(tree, path, tree.place)}: {text}" for path, text in found]


def _flow(scenario: Scenario) -> Iterator[WarningAt]:
    if scenario.workload.when_full != "wait" and not scenario.workload.capacity:
        yield ("workload", "when_full"), "'when_full' has no effect without a 'capacity'"
    yield from late_times(scenario)


def _clusters(scenario: CloudScenario) -> Iterator[WarningAt]:
    clusters = scenario.platform.clusters
    powers = {"compute_power", "transfer_power"}
    without = [name for name, spec in clusters.items() if not powers & spec.model_fields_set]
    if without and scenario.objective.energy:
        problem = f"the cost counts no energy for {some(without)}"
        yield ("platform", "clusters", without[0]), f"{problem}: no 'compute_power'"


def _unstated_unit(scenario: ChipScenario) -> Iterator[WarningAt]:
    unit = scenario.platform.time_unit
    other = next((app for app in scenario.apps if app.time_unit not in (None, unit)), None)
    if other and (settings := _in_the_platforms_unit(scenario)):
        problem = f"{other.name!r} is in {other.time_unit}, but the platform states no unit"
        effect = f"so these are in {unit}: {some(settings)}"
        fix = (
            f"give the platform 'time_unit: {other.time_unit}', or 'time_unit: {unit}' if so meant"
        )
        yield ("platform",), f"{problem}, {effect}; {fix}"


def _in_the_platforms_unit(scenario: ChipScenario) -> list[str]:
    """The settings that would mean something else in another unit."""
    platform, workload = scenario.platform, scenario.workload
    tasks = [task for app in scenario.apps for task in app.tasks.values()]
    volumes = [volume for task in tasks for volume in task.after.values()]
    routes = scenario.machine.routes.kinds if len(scenario.resource_names) > 1 else ()
    kinds = platform.pes.values()
    in_use = {
        "bandwidth": any(volumes) and any(route.bandwidth < inf for route in routes),
        "latency": volumes and any(route.latency for route in routes),
        "the PEs' kernels": any(task.kernel in kind.kernels for task in tasks for kind in kinds),
        "set-up and switch times": any(kind.setup or kind.switch_time for kind in kinds),
        "the memory's bandwidth": scenario.has_traffic,
        "ondemand's period": any(kind.ondemand and kind.ondemand.period for kind in kinds),
        "the thermal step": platform.thermal and platform.thermal.step,
        "the workload's times": workload.written_times
        or any(isinstance(e.deadline, float) for e in workload.apps),
        **{f"the times of {app.name!r}": not app.time_unit for app in scenario.apps},
    }
    return [name for name, is_used in in_use.items() if is_used]


def _misspelt_types(app: Application, scenario: ChipScenario) -> Iterator[WarningAt]:
    types = scenario.platform.pes
    tables: list[tuple[KeyPath, object]] = [
        *((("kernels", name), times) for name, times in app.kernels.items()),
        *((("tasks", name, "time"), task.time) for name, task in app.tasks.items()),
    ]
    uses = Counter(kind for _, times in tables if isinstance(times, dict) for kind in times)
    seen = set(types)
    for path, times in tables:
        if not isinstance(times, dict):
            continue
        for kind in times:
            if kind in seen:
                continue
            # Applications may know more types than a platform has. It is a slip only when a
            # similar type has no time of its own here, or when no other task knows this one.
            rare = uses[kind] == 1 and len(tables) > 1
            if match := nearest(kind, [name for name in types if rare or name not in times]):
                seen.add(kind)
                problem = f"the platform has no PE type {kind!r}, so this time is unused"
                yield (*path, kind), f"{problem}; did you mean {match!r}?"
    used = sorted({task.kernel for task in app.tasks.values() if task.kernel})
    for kernel in sorted(app.kernels.keys() - set(used))[:_MOST_UNUSED_KERNELS]:
        if match := nearest(kernel, used, cutoff=0.75):
            yield ("kernels", kernel), f"no task uses this kernel; did you mean {match!r}?"


def _platform(scenario: ChipScenario) -> Iterator[WarningAt]:
    tasks = [(name, task) for app in scenario.apps for name, task in app.tasks.items()]
    used = {task.kernel for _, task in tasks if task.kernel}
    types = scenario.platform.pes
    defined = {kernel for kind in types.values() for kernel in kind.kernels}
    own_times = {name for name, task in tasks if not task.kernel}
    for name, kind in types.items():
        if kind.accelerator and kind.speed != 1:
            problem = "'speed' has no effect on an accelerator"
            yield ("platform", "pes", name, "speed"), f"{problem}; change its kernels' times"
        for kernel in kind.kernels:
            if kernel in used:
                continue
            path = ("platform", "pes", name, "kernels", kernel)
            if kernel in own_times:
                yield path, f"this does not apply to the task {kernel!r}, which names no 'kernel'"
                continue
            alike = [other for other in sorted(used - defined) if abs(len(other) - len(kernel)) < 3]
            if match := nearest(kernel, alike, cutoff=0.75):
                yield path, f"no task uses the kernel {kernel!r}; did you mean {match!r}?"
    for key, figure, without in (
        ("power", "energy", [name for name, kind in types.items() if not kind.has_power]),
        ("area", "area", [name for name, kind in types.items() if kind.area is None]),
    ):
        present = [name for name in without if types[name].count]
        if present and len(without) < len(types):
            problem = f"{figure} leaves out {some(present)}: no {key!r}"
            yield ("platform", "pes", present[0]), problem


def _workload(scenario: ChipScenario, bandwidths: Bandwidths) -> Iterator[WarningAt]:
    workload = scenario.workload
    streams = workload.arrival_rate or len(workload.apps) > 1
    if streams and not (workload.jobs or workload.duration or workload.finite_jobs):
        yield ("workload",), "only one job will arrive; give 'jobs' or 'duration' for more"
    for key in (
        ("gap", "mean_gap", "rate", "load") if all(s.arrivals for s in workload.sources) else ()
    ):
        if getattr(workload.arrivals, key):
            problem = f"{key!r} has no effect, since every app has a 'period' or 'arrivals'"
            yield ("workload", "arrivals", key), problem
    for index, entry in enumerate(workload.apps):
        if workload.duration and entry.offset >= workload.duration:
            problem = "this app has no jobs, since its 'offset' is past the 'duration'"
            yield ("workload", "apps", index, "offset"), problem
        yield from (
            (("workload", "apps", index), text)
            for text in _drawn_costs(scenario, index, bandwidths)
        )


def _drawn_costs(scenario: ChipScenario, index: int, bandwidths: Bandwidths) -> Iterator[str]:
    entry, app, platform = scenario.workload.apps[index], scenario.apps[index], scenario.platform
    family = generated.family if (generated := entry.generated) else None
    keys = dict(family) if family else entry.cost_keys
    given = {key for key in (family.model_fields_set if family else keys) if keys[key]}
    if "ccr" in keys:
        scale = keys.get("bandwidth") or bandwidth_of(platform)
        if bandwidths.setdefault((app.name, *keys.items()), scale) != scale:
            what = "a generated graph" if family else "this application"
            problem = f"{what} scales its volumes with the swept bandwidth, to keep its ccr"
            yield f"{problem}; give it a 'bandwidth' of its own"
        speeds = [kind.speed for kind in platform.pes.values() if not kind.accelerator]
        if family and keys["ccr"] and not min(speeds) / _NEAR <= 1 <= max(speeds) * _NEAR:
            problem = "its 'ccr' holds at a speed of 1, and the platform's PEs are far from that"
            yield f"{problem}, so the true ratio is about {keys['ccr'] * fmean(speeds):.3g}"
    net = platform.interconnect
    free = not (net.bandwidth or net.links) or len(scenario.resource_names) == 1
    for key in sorted(given & {"ccr", "bandwidth"}):
        if free:
            yield f"{key!r} has no effect, since the platform's transfers are free"
        elif not any(any(task.after.values()) for task in app.tasks.values()):
            yield f"{key!r} has no effect, since the application sends no data"
    general = sum(not kind.accelerator for kind in platform.pes.values())
    if "heterogeneity" in given and general == 1:
        problem = "'heterogeneity' cannot make PEs differ, since they are all of one type"
        yield f"{problem}; give each PE a type of its own"


def _moving_targets(scenario: ChipScenario) -> Iterator[WarningAt]:
    """A sizing should put the same demand on every design."""
    if scenario.workload.has_loads:
        problem = "a 'load' sends a larger design more jobs, so the designs meet unequal demands"
        yield ("workload",), f"{problem}; give a gap or a 'rate'"
    for index, entry in enumerate(scenario.workload.apps):
        if isinstance(entry.deadline, RelativeDeadline):
            problem = "a design with slower types of PE gets a later deadline"
            yield ("workload", "apps", index, "deadline"), f"{problem}; give it as a time"


class _PowerSetting(NamedTuple):
    """Something that the platform gives, and the warning that it earns unless it is in use."""

    path: KeyPath
    in_use: bool
    warning: str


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
            for path, in_use, warning in _power_settings(scenario):
                self._note(f"{locate(tree, ('platform', *path), tree.place)}: {warning}", in_use)
            for path, in_use, warning in chain(
                real_time_settings(scenario), cost_settings(scenario), drawing_settings(scenario)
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


def _power_settings(scenario: ChipScenario) -> Iterator[_PowerSetting]:
    platform = scenario.platform
    kernels = {task.kernel for app in scenario.apps for task in app.tasks.values() if task.kernel}
    for name, kind in platform.pes.items():
        for setting in (*_frequency(kind, platform), *_watts(kind, platform, kernels)):
            yield setting._replace(path=("pes", name, *setting.path))
    draws = any(kind.has_power for kind in platform.pes.values())
    fix = "no PE draws any power; give the types a 'power'"
    if platform.power and platform.power.cap:
        yield _PowerSetting(("power", "cap"), draws, f"'cap' has no effect, since {fix}")
    if platform.thermal:
        yield _PowerSetting(("thermal",), draws, f"no task can heat the chip, since {fix}")
        yield from _heat(platform.thermal, scenario)


def _frequency(kind: PEType, platform: Platform) -> Iterator[_PowerSetting]:
    if kind.throttle:
        warning = "'throttle' has no effect without a temperature; give the platform a 'thermal'"
        yield _PowerSetting(("throttle",), bool(platform.thermal), warning)
    if kind.ondemand:
        warning = "these settings have no effect without 'governor: ondemand'"
        yield _PowerSetting(("ondemand",), kind.governor == "ondemand", warning)
        yield from _ds3_settings(kind.ondemand)
    if kind.governor != "performance" and isinstance(kind.governor, str):
        warning = "a governor has nothing to choose with one level; add more 'levels'"
        yield _PowerSetting(("governor",), len(kind.levels) > 1, warning)


def _ds3_settings(ondemand: Ondemand) -> Iterator[_PowerSetting]:
    is_used, idle = ondemand.rule == "ds3", "has no effect under 'rule: linux', which"
    if "down" in ondemand.model_fields_set:
        warning = f"'down' {idle} follows any load up to 'up'; remove it"
        yield _PowerSetting(("ondemand", "down"), is_used, warning)
    if "load" in ondemand.model_fields_set and ondemand.load == "sum":
        warning = f"'load: sum' {idle} watches the busiest PE; remove it"
        yield _PowerSetting(("ondemand", "load"), is_used, warning)


def _watts(kind: PEType, platform: Platform, kernels: set[str]) -> Iterator[_PowerSetting]:
    if kind.has_power and not all(level.active for level in kind.levels[:-1]):
        warning = "without 'volts', watts fall only as fast as the frequency, so a slower level"
        warning += " saves no energy; give each its 'volts'"
        yield _PowerSetting(("levels",), kind.levels[0].volts is not None, warning)
    if not kind.power:
        return
    if kind.power.leakage:
        warning = "'leakage' is constant without a temperature; give the platform a 'thermal'"
        yield _PowerSetting(("power", "leakage"), bool(platform.thermal), warning)
    for key in kind.power.below_idle:
        warning = f"{key[-1]!r} is below 'idle', so a task saves power; give all that its PE draws"
        yield _PowerSetting(("power", *key), False, f"{warning}, not what it adds")
    named = kind.power.kernels.keys()
    if named:
        # A platform may know more kernels than a workload uses, so only none at all is a slip.
        warning = f"no task uses any of these kernels ({some(named)}), so their watts are unused"
        yield _PowerSetting(("power", "kernels"), bool(named & kernels), warning)


def _heat(thermal: Thermal, scenario: ChipScenario) -> Iterator[_PowerSetting]:
    for name, kind in scenario.platform.pes.items():
        if kind.throttle and thermal.heating is not None:
            warning = f"{name!r} has a throttle, but adds no heat; give it a row of 'heating'"
            yield _PowerSetting(("thermal", "heating"), any(thermal.heating.get(name, ())), warning)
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
        yield _PowerSetting(("thermal",), is_calm, f"{problem}; {thermal.fix_for_swings}")
    length = scenario.workload.arrival_span + work
    warms = thermal.initial is not None or constant < _TOO_SLOW * length
    rough = float(f"{constant:.3g}")
    problem = f"the chip takes about {rough:,.12g} {scenario.platform.time_unit} to warm up"
    fix = "run for longer, or give the 'initial' temperature"
    yield _PowerSetting(("thermal",), warms, f"{problem}, and the run ends long before; {fix}")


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
