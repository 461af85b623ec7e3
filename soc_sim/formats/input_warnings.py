"""Warnings about input that is valid, but probably not what was meant."""

from collections import Counter
from collections.abc import Hashable, Iterator
from math import inf
from statistics import fmean

from soc_sim.errors import nearest, some
from soc_sim.formats.late_times import late_times
from soc_sim.formats.phases import unseen_phases
from soc_sim.formats.tree import PlacedDict, locate
from soc_sim.model.chip.application import Application
from soc_sim.model.chip.generated import bandwidth_of
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.chip.workload import RelativeDeadline
from soc_sim.model.cloud.scenario import CloudScenario
from soc_sim.model.cloud.workload import arrival_time
from soc_sim.model.fields import KeyPath
from soc_sim.model.scenario import Scenario

_MOST_UNUSED_KERNELS = 20
# Speeds within this factor of 1 are taken to be meant as ratios.
_NEAR = 10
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
