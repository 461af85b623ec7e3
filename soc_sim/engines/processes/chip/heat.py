"""The chip's temperature, worked out only when it is needed, so that idle time costs nothing."""

from collections.abc import Sequence
from math import ceil, exp, inf, log, nextafter
from typing import Protocol

import numpy as np

from soc_sim.engines.processes.environment import Environment, Step
from soc_sim.engines.processes.jobs import LiveJobs
from soc_sim.errors import InputError
from soc_sim.model.chip.power import Thermal
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.ticks import as_written

_DOUBLINGS = 48
_FLOAT_NOISE = 1e-12
# Closer to a mark than this, the temperature is not watched step by step.
_LEAST_MARGIN = 1e-6
# A swing is a rise or a fall of the temperature. The most would take ten minutes or so.
_SWINGS_TO_JUDGE_BY = 5_000
_MOST_SWINGS_IN_A_WAIT = 10_000_000


class Heat(Protocol):
    def temperature(self, now: float) -> float:
        """Of the hottest node. Time must not go back from call to call."""

    def draw(self, now: float, watts: Sequence[float]) -> None:
        """From now on: each clock domain's watts, then the base power."""

    def may_leave(self, low: float, high: float) -> float:
        """The first tick at which it may be at either mark, if the watts stay as they are."""


def heat_model(scenario: ChipScenario, spec: Thermal) -> Heat:
    if spec.step:
        types = [domain.type for domain in scenario.machine.domains]
        return SteppedNodes(spec, types, max(scenario.timebase.ticks(spec.step), 1))
    return OneNode(spec, scenario.seconds_per_tick)


def _without_noise(celsius: float) -> float:
    """A temperature that equals a trip in decimals must do so in any unit of power."""
    decimal = round(celsius, 9)
    return decimal if abs(decimal - celsius) < _FLOAT_NOISE else celsius


class OneNode:
    """C dT/dt = P - (T - ambient) / R, solved exactly."""

    def __init__(self, spec: Thermal, seconds_per_tick: float) -> None:
        self._ambient, self._resistance = spec.ambient, spec.resistance or 0.0
        self._time_constant = as_written(
            self._resistance * (spec.capacitance or 0.0) / seconds_per_tick
        )
        self._since, self._celsius, self._steady = 0.0, spec.starts_at, spec.ambient

    def temperature(self, now: float) -> float:
        left = exp((self._since - now) / self._time_constant)
        return self._steady + (self._celsius - self._steady) * left

    def draw(self, now: float, watts: Sequence[float]) -> None:
        self._since, self._celsius = now, self.temperature(now)
        self._steady = _without_noise(self._ambient + self._resistance * sum(watts))

    def may_leave(self, low: float, high: float) -> float:
        if low <= self._steady <= high:
            return inf
        mark = high if self._steady > high else low
        ratio = max((self._celsius - self._steady) / (mark - self._steady), 1)
        ticks = max(ceil(self._time_constant * log(ratio)), 1)
        return max(self._since + ticks, nextafter(self._since, inf))


class SteppedNodes:
    """rises' = matrix @ rises + heating @ (each source's mean watts over the step)."""

    def __init__(self, spec: Thermal, types: Sequence[str], step: float) -> None:
        self._ambient, self._step = spec.ambient, step
        self._heating = spec.heating_table(types) / step
        self._resistances = spec.resistances(types)
        powers = [np.array(spec.matrix)]
        while len(powers) < _DOUBLINGS and np.abs(powers[-1]).max() > 1e-12:
            powers.append(powers[-1] @ powers[-1])
        self._powers = np.array(powers)
        """The matrices of 1, 2, 4, ... steps."""
        self._rises = np.full(len(powers[0]), spec.starts_at - spec.ambient)
        self._celsius, self._last_move = spec.starts_at, 0.0
        self._watts: Sequence[float] = [0.0] * (len(types) + 1)
        self._spans: list[Sequence[float]] = []
        self._lengths: list[float] = []
        """The watts drawn so far in this step, and the ticks for which each lasted."""
        self._since, self._step_end = 0.0, step

    def temperature(self, now: float) -> float:
        if now >= self._step_end:
            self._take_steps(now)
        return self._celsius

    def draw(self, now: float, watts: Sequence[float]) -> None:
        if now >= self._step_end:
            self._take_steps(now)
        if now > self._since:
            self._spans.append(self._watts)
            self._lengths.append(now - self._since)
        self._since, self._watts = now, watts

    def may_leave(self, low: float, high: float) -> float:
        began = self._step_end - self._step
        if self._since > began:
            return self._step_end
        margin = max(min(self._celsius - low, high - self._celsius), _LEAST_MARGIN)
        # An early look does no harm, and costs less than working out a later one.
        if 2 * self._last_move > margin:
            return self._step_end
        unsettled = self._rises - self._resistances @ self._watts
        too_far = np.abs(self._powers @ unsettled - unsettled).max(1) > margin
        if not too_far.any():
            return inf
        return began + self._step * 2.0 ** max(int(too_far.argmax()) - 1, 0)

    def _take_steps(self, now: float) -> None:
        lengths = [*self._lengths, self._step_end - self._since]
        watt_ticks = np.dot(lengths, [*self._spans, self._watts])
        # Late in a run, floats may lie too far apart for the lengths to add up to one step.
        if (length := sum(lengths)) != self._step:
            watt_ticks *= self._step / length
        self._rises = self._powers[0].dot(self._rises) + self._heating.dot(watt_ticks)
        self._spans, self._lengths = [], []
        if more := int((now - self._step_end) // self._step):
            steady = self._resistances @ self._watts
            decay = np.linalg.matrix_power(self._powers[0], more)
            self._rises = steady + decay @ (self._rises - steady)
        self._since = min(self._step_end + more * self._step, now)
        self._step_end = max(self._since + self._step, nextafter(now, inf))
        before = self._celsius
        self._celsius = _without_noise(self._ambient + max(self._rises.tolist()))
        self._last_move = abs(self._celsius - before) / (more + 1)


class SwingWatch:
    """Ends a run whose temperature turns so often that the next thing due is out of reach."""

    def __init__(self, scenario: ChipScenario, env: Environment, live: LiveJobs) -> None:
        self._scenario, self._env, self._live = scenario, env, live
        self._celsius, self._is_rising = scenario.initial_temperature, True
        self._progress = (0, 0)
        self._swings, self._since = 0, 0.0

    def note(self, celsius: float) -> None:
        turned = celsius < self._celsius if self._is_rising else celsius > self._celsius
        self._celsius = celsius
        if not turned:
            return
        self._is_rising = not self._is_rising
        self._swings += 1
        now, progress = self._env.now, (self._live.tasks_admitted, self._live.tasks_done)
        if progress == self._progress:
            if self._swings < _SWINGS_TO_JUDGE_BY:
                return
            swing = (now - self._since) / self._swings
            if self._end_of_wait() - now > swing * _MOST_SWINGS_IN_A_WAIT:
                raise self._error(swing)
        self._progress, self._swings, self._since = progress, 0, now

    def _end_of_wait(self) -> float:
        if self._live.all_done:
            return self._scenario.duration_ticks
        work = self._env.next_due_before(Step.WAKE_UP)
        return work if work < inf else self._env.next_due_before(Step.GOVERN)

    def _error(self, swing: float) -> InputError:
        platform, time = self._scenario.platform, self._scenario.timebase.time
        assert platform.thermal
        return InputError(
            f"at time {time(self._env.now):.6g} {platform.time_unit}, the chip turns between "
            f"heating and cooling every {time(swing):.2g} {platform.time_unit}, too often for "
            f"the run to end; {platform.thermal.fix_for_swings}"
        )
