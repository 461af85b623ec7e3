"""A chip's clock domains as the platform describes them: their levels, and the watts at each."""

from collections.abc import Mapping
from math import nan
from typing import Any

import numpy as np

from .numeric import NANOSECONDS, Floats

_KELVIN = 273.15
_USUAL_PERIOD_NS = 10_000
_NO_LEVELS: tuple[Mapping[str, Any]] = ({"mhz": nan, "volts": None, "active": None},)
_NO_POWER: Mapping[str, Any] = {"busy": None, "idle": 0.0, "kernels": {}, "leakage": None}


class ClockDomain:
    """Its arrays are by level, slowest first."""

    def __init__(self, name: str, pes: range, spec: Mapping[str, Any], time_unit: str) -> None:
        self.name, self.pes = name, pes
        levels, self._power = spec["levels"] or _NO_LEVELS, spec["power"] or _NO_POWER
        self.mhz: Floats = np.array([level["mhz"] for level in levels], dtype=float)
        self.speed: Floats = self.mhz / self.mhz[-1] if spec["levels"] else np.ones(1)
        self.governor = spec["governor"] if len(levels) > 1 else "performance"
        self.is_governed = self.governor in ("ondemand", "scheduler")
        self.first_level = 0 if self.governor == "powersave" else len(levels) - 1
        if not isinstance(self.governor, str):
            self.first_level = self.mhz.tolist().index(self.governor)
        written = spec["ondemand"] and spec["ondemand"]["period"]
        self.period: float = written or _USUAL_PERIOD_NS / NANOSECONDS[time_unit]
        self.trips = {
            float(celsius): self.mhz.tolist().index(mhz)
            for celsius, mhz in spec["throttle"].items()
        }

        volts = np.array([level["volts"] or 1.0 for level in levels])
        volts /= volts[-1]
        self.idle: Floats = self._power["idle"] * volts
        leakage = self._power["leakage"]
        self.leakage: Floats = (leakage["watts"] if leakage else 0.0) * len(pes) * volts
        self._fill_in_watts([level["active"] for level in levels], self.speed * volts**2)

    def _fill_in_watts(self, active: list[list[float] | None], switching: Floats) -> None:
        idle, busy, leakage = (self._power[key] for key in ("idle", "busy", "leakage"))
        if busy is None:
            busy = active[-1][0] - (len(active[-1]) - 1) * idle if active[-1] else idle
        self._busy = busy
        # By level and number of busy PEs: what becomes of a task's written watts above idle.
        self.scale: Floats = np.zeros((len(active), len(self.pes) + 1))
        # The share of the leakage that the watts of busy PEs hold already.
        self.included: Floats = np.zeros(len(active))
        sharing, source = np.arange(1, len(self.pes) + 1), len(active) - 1
        for level in reversed(range(len(active))):
            source = level if active[level] else source
            self.scale[level, 1:] = ratio = switching[level] / switching[source]
            if listed := active[source]:
                above_idle = np.array(listed[: len(self.pes)]) - len(listed) * self.idle[source]
                self.scale[level, 1:] *= above_idle / sharing / (busy - idle)
                self.included[level] = ratio if leakage and leakage["included"] else 0.0

    def above_idle(self, kernel: str | None) -> float:
        """A task's watts as written for the top level, less an idle PE's."""
        return float(self._power["kernels"].get(kernel, self._busy) - self._power["idle"])

    def leakage_growth(self, celsius: Floats) -> Floats:
        """Over the written leakage, which holds where the temperature is not a number."""
        leakage = self._power["leakage"]
        if not leakage:
            return np.ones(len(celsius))
        now, written = np.maximum(celsius + _KELVIN, 1), leakage["at"] + _KELVIN
        growth = (now / written) ** 2 * np.exp(leakage["activation"] * (1 / written - 1 / now))
        return np.where(np.isnan(celsius), 1.0, growth)


def clock_domains(platform: Mapping[str, Any]) -> list[ClockDomain]:
    domains, first = [], 0
    for kind, spec in platform["pes"].items():
        pes = range(first, first + spec["count"])
        size = spec["per_clock"] or len(pes) or 1
        for offset in range(0, len(pes), size):
            name = kind if size >= len(pes) else f"{kind}.{offset}"
            shared = pes[offset : offset + size]
            domains.append(ClockDomain(name, shared, spec, platform["time_unit"]))
        first = pes.stop
    return domains


def has_power(platform: Mapping[str, Any]) -> bool:
    """A type of which there are no PEs counts too."""
    return bool(platform["power"] and platform["power"]["base"]) or any(
        spec["power"] or any(level["active"] for level in spec["levels"])
        for spec in platform["pes"].values()
    )


def needs_tables(platform: Mapping[str, Any], domains: list[ClockDomain]) -> bool:
    """Whether the tasks alone cannot tell the chip's frequencies and watts."""
    return bool(
        platform["thermal"]
        or (platform["power"] and platform["power"]["cap"])
        or any(domain.is_governed or domain.leakage.any() for domain in domains)
    )
