"""Warnings about settings of frequency, power and heat that do nothing, or less than they seem."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from math import inf, log
from typing import NamedTuple

import numpy as np

from soc_sim.errors import some
from soc_sim.formats.tree import PlacedDict, locate
from soc_sim.model.chip.pe_type import PEType
from soc_sim.model.chip.platform import Platform
from soc_sim.model.chip.power.thermal import Thermal
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.fields import KeyPath
from soc_sim.model.scenario import Scenario

# In a run this many times shorter than its time constant, a chip makes under a tenth of its rise.
_TOO_SLOW = 10


class Setting(NamedTuple):
    """Something that the platform gives, and the warning that it earns unless it is in use."""

    path: KeyPath
    in_use: bool
    warning: str


class PowerWarnings:
    """Takes each point of a sweep, and warns only of what none of them uses."""

    def __init__(self) -> None:
        self._in_use: dict[str, bool] = {}
        self._idle: dict[str, dict[str, None]] = {}
        self._acting: set[str] = set()

    @property
    def messages(self) -> list[str]:
        idle = (own for label, own in self._idle.items() if label not in self._acting)
        return [*chain(*idle), *(message for message, in_use in self._in_use.items() if not in_use)]

    def add_platform(self, scenario: Scenario, tree: PlacedDict) -> None:
        if isinstance(scenario, ChipScenario):
            for path, in_use, warning in _settings(scenario):
                self._note(f"{locate(tree, ('platform', *path), tree.place)}: {warning}", in_use)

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


def _settings(scenario: ChipScenario) -> Iterator[Setting]:
    platform = scenario.platform
    kernels = {task.kernel for app in scenario.apps for task in app.tasks.values() if task.kernel}
    for name, kind in platform.pes.items():
        for setting in (*_frequency(kind, platform), *_watts(kind, platform, kernels)):
            yield setting._replace(path=("pes", name, *setting.path))
    draws = any(kind.has_power for kind in platform.pes.values())
    fix = "no PE draws any power; give the types a 'power'"
    if platform.power and platform.power.cap:
        yield Setting(("power", "cap"), draws, f"'cap' has no effect, since {fix}")
    if platform.thermal:
        yield Setting(("thermal",), draws, f"no task can heat the chip, since {fix}")
        yield from _heat(platform.thermal, scenario)


def _frequency(kind: PEType, platform: Platform) -> Iterator[Setting]:
    if kind.throttle:
        warning = "'throttle' has no effect without a temperature; give the platform a 'thermal'"
        yield Setting(("throttle",), bool(platform.thermal), warning)
    if kind.ondemand:
        warning = "these settings have no effect without 'governor: ondemand'"
        yield Setting(("ondemand",), kind.governor == "ondemand", warning)
    if kind.governor != "performance" and isinstance(kind.governor, str):
        warning = "a governor has nothing to choose with one level; add more 'levels'"
        yield Setting(("governor",), len(kind.levels) > 1, warning)


def _watts(kind: PEType, platform: Platform, kernels: set[str]) -> Iterator[Setting]:
    if kind.has_power and not all(level.active for level in kind.levels[:-1]):
        warning = "without 'volts', watts fall only as fast as the frequency, so a slower level"
        in_use = kind.levels[0].volts is not None
        yield Setting(("levels",), in_use, f"{warning} saves no energy; give each its 'volts'")
    if not kind.power:
        return
    if kind.power.leakage:
        warning = "'leakage' is constant without a temperature; give the platform a 'thermal'"
        yield Setting(("power", "leakage"), bool(platform.thermal), warning)
    named = kind.power.kernels.keys()
    if named:
        # A platform may know more kernels than a workload uses, so only none at all is a slip.
        warning = f"no task uses any of these kernels ({some(named)}), so their watts are unused"
        yield Setting(("power", "kernels"), bool(named & kernels), warning)


def _heat(thermal: Thermal, scenario: ChipScenario) -> Iterator[Setting]:
    for name, kind in scenario.platform.pes.items():
        if kind.throttle and thermal.heating is not None:
            warning = f"{name!r} has a throttle, but adds no heat; give it a row of 'heating'"
            yield Setting(("thermal", "heating"), any(thermal.heating.get(name, ())), warning)
    throttles = any(kind.throttle for kind in scenario.platform.pes.values())
    # One job is a cold start by design, unless a throttle shows that heat was expected.
    if scenario.workload.job_limit == 1 and not throttles:
        return
    constant = _time_constant(thermal, scenario.seconds_per_unit)
    warms = thermal.initial is not None or constant < _TOO_SLOW * _rough_length(scenario)
    rough = float(f"{constant:.3g}")
    problem = f"the chip takes about {rough:,.12g} {scenario.platform.time_unit} to warm up"
    fix = "run for longer, or give the 'initial' temperature"
    yield Setting(("thermal",), warms, f"{problem}, and the run ends long before; {fix}")


def _time_constant(thermal: Thermal, seconds_per_unit: float) -> float:
    """Of the slowest node, in the platform's unit."""
    if not (thermal.matrix and thermal.step):
        return (thermal.resistance or 0) * (thermal.capacitance or 0) / seconds_per_unit
    kept = np.abs(np.linalg.eigvals(thermal.matrix)).max()
    return thermal.step / (-log(kept) if kept else inf)


def _rough_length(scenario: ChipScenario) -> float:
    """On the long side: the arrivals, and then one task at a time, each on its fastest PE."""
    job = max(graph.tick_table.min(axis=1).sum() for graph in scenario.graphs)
    workload = scenario.workload
    return workload.arrival_span + scenario.timebase.time(float(job)) * workload.expected_jobs
