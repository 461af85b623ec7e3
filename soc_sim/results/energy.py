"""Energy, which is worked out here alone: watts times time, over the record's stretches."""

from math import inf, nan

import numpy as np

from soc_sim.model.scenario import Scenario
from soc_sim.results.record import ChipRows, DomainRows, RunRecord, StretchRows
from soc_sim.results.window import MeasuredWindow


def stretch_joules(
    stretches: StretchRows, scenario: Scenario, window: MeasuredWindow
) -> tuple[np.ndarray, np.ndarray]:
    """For each execution in all, and for each resource within the window."""
    start, finish, watts = stretches.start, stretches.finish, stretches.watts
    watt_ticks = watts * (finish - start)
    measured = watts * window.overlap(start, finish) if window.start else watt_ticks
    joules = _joules(stretches.by_execution(watt_ticks), scenario)
    resources = len(scenario.resource_names)
    return joules, np.bincount(stretches.resource, _joules(measured, scenario), resources)


class PowerTally:
    """What the executions' own joules leave out: idle and base power, leakage, peaks and heat."""

    def __init__(self, scenario: Scenario) -> None:
        self.peak_watts = scenario.idle_power if scenario.exclusive and scenario.has_power else nan
        self.peak_temperature = nan
        self.throttled_ticks = 0.0 if scenario.is_dynamic else nan
        self._scenario = scenario
        self._background: np.ndarray | None = None
        """Watt-ticks, by domain, on a managed chip."""
        self._managed_peak = -inf

    def add(self, record: RunRecord, window: MeasuredWindow) -> None:
        if len(record.domains.start):
            self._add_domains(record.domains, window)
        if len(record.chip.start):
            self._add_chip(record.chip, window)
        if self.peak_watts >= 0:
            plain = self._scenario.idle_power + record.counters.peak_watts
            # Sums in another order differ in their last digits, and so would the two engines.
            self.peak_watts = float(
                f"{self._managed_peak if self._managed_peak >= 0 else plain:.10g}"
            )

    def idle_joules(self, idle_ticks: np.ndarray) -> np.ndarray:
        """For each resource. A domain's are shared out by its PEs' idle time."""
        if self._background is None:
            return _joules(idle_ticks * self._scenario.idle_watts, self._scenario)
        shares = []
        for domain, watt_ticks in zip(self._scenario.domains, self._background, strict=True):
            idle = idle_ticks[domain.pes]
            weights = idle if idle.any() else np.ones(len(idle))
            shares.append(watt_ticks * weights / weights.sum())
        return _joules(np.concatenate(shares), self._scenario)

    def base_joules(self, window: MeasuredWindow) -> float:
        return float(_joules(np.array(self._scenario.base_watts * window.length), self._scenario))

    def _add_domains(self, rows: DomainRows, window: MeasuredWindow) -> None:
        watt_ticks = rows.background * window.overlap(rows.start, rows.finish)
        more = np.bincount(rows.domain, watt_ticks, len(self._scenario.domains))
        self._background = more if self._background is None else self._background + more

    def _add_chip(self, rows: ChipRows, window: MeasuredWindow) -> None:
        self._managed_peak = float(rows.watts.max(initial=self._managed_peak))
        hottest = np.fmax(self.peak_temperature, self._scenario.initial_temperature)
        self.peak_temperature = float(np.fmax.reduce(rows.temperature, initial=hottest))
        self.throttled_ticks += float(window.overlap(rows.start, rows.finish) @ rows.throttled)


def _joules(watt_ticks: np.ndarray, scenario: Scenario) -> np.ndarray:
    seconds = scenario.seconds_per_unit if scenario.has_power else nan
    return scenario.timebase.time(watt_ticks) * seconds
