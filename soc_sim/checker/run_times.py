"""What each task may take on each type of PE: one time, any between bounds, or one of some."""

from collections.abc import Mapping, Sequence
from math import fsum, nan
from typing import Any, NamedTuple

import numpy as np

from .tables import NANOSECONDS, Flags, Floats, Ints, amount

_BOUNDS = ("min", "mean", "max")


class _Time(NamedTuple):
    """As it is written, until it is multiplied by `scale`."""

    least: float
    most: float
    exponent: float = 1.0
    first_sample: int = 0
    samples: int = 0
    scale: float = 1.0


class RunTimes:
    """At the top frequency, in the platform's unit. Tasks are numbered as in Work."""

    def __init__(
        self,
        apps: Sequence[Mapping[str, Any]],
        platform: Mapping[str, Any],
        workload: Mapping[str, Any],
        tick: float,
        usual_speed: Floats,
    ) -> None:
        """`usual_speed` is by PE type: that of the level at which its clock starts."""
        self._platform, self._which = platform, workload.get("times", "drawn")
        self._pool: list[float] = []
        self._pooled: dict[int, tuple[_Time, float]] = {}
        usual_cv = workload["noise"]["cv"] if workload["noise"] else 0.0
        times, cvs, traffic = [], [], []
        for app in apps:
            for task in app["tasks"].values():
                written = [self._written(task, app, kind) for kind in platform["pes"]]
                times.append(np.array([self._read(*each) for each in written], dtype=float))
                has_spread = any(isinstance(time, Mapping) for time, _, _ in written)
                own_cv = task["noise"]["cv"] if task.get("noise") else usual_cv
                cvs.append(0.0 if has_spread else own_cv)
                traffic.append([amount(task["traffic"], kind) for kind in platform["pes"]])
        self.noise_cv: Floats = np.array(cvs, dtype=float)

        # By task and PE type; NaN where the type cannot run the task.
        least, most, self._exponent, first, samples, scale = np.moveaxis(np.array(times), 2, 0)
        self._scale: Floats = scale * workload.get("time_scale", 1)
        bandwidth = (platform["memory"] or {}).get("bandwidth") or np.inf
        self.traffic: Floats = np.where(np.isnan(least), 0.0, np.array(traffic) / bandwidth)
        """As the time for which it keeps the memory busy."""
        self.traffic[self.traffic <= tick / 2] = 0.0
        self.floor: Floats = np.where(self.traffic > 0, tick * usual_speed, 0.0)
        """A task with traffic takes at least a tick."""
        self.least: Floats = np.maximum(least * self._scale, self.floor)
        self.most: Floats = np.maximum(most * self._scale, self.floor)
        self.is_drawn: Flags = (self.least < self.most).any(1)
        self._first_sample, self._samples = first.astype(np.intp), samples.astype(np.intp)
        self._sorted_samples = np.array([*self._pool, nan])

    def at(self, task: Ints, kind: Ints, quantile: Floats) -> Floats:
        """Bounds are drawn as min + (max - min) u^p, and each sample as often as any other."""
        cell = task, kind
        least, count = self.least[cell], self._samples[cell]
        between = least + (self.most[cell] - least) * quantile ** self._exponent[cell]
        place = np.minimum((quantile * count).astype(np.intp), count - 1)
        sample = self._sorted_samples[self._first_sample[cell] + place] * self._scale[cell]
        return np.where(count > 0, np.maximum(sample, least), between)

    def _written(
        self, task: Mapping[str, Any], app: Mapping[str, Any], kind: str
    ) -> tuple[Any, str, float]:
        """The time, the unit of its file, and the speed that divides it."""
        kernel, spec = task["kernel"], self._platform["pes"][kind]
        if kernel in spec["kernels"]:
            return spec["kernels"][kernel], self._platform["time_unit"], 1
        time = app["kernels"].get(kernel, {}) if task["time"] is None else task["time"]
        unit = app["time_unit"] or self._platform["time_unit"]
        if self._is_by_type(time):
            return (nan if time.get(kind) is None else time[kind]), unit, 1
        return (nan if spec["accelerator"] else time), unit, spec["speed"]

    def _is_by_type(self, time: Any) -> bool:
        if not isinstance(time, Mapping) or isinstance(time.get("samples"), list):
            return False
        if time.keys() != set(_BOUNDS):
            return True
        return any(time[key] is not None and key in self._platform["pes"] for key in _BOUNDS)

    def _read(self, time: Any, unit: str, speed: float) -> _Time:
        if isinstance(time, Mapping):
            unit = time.get("time_unit") or unit
        scale = NANOSECONDS[unit] / NANOSECONDS[self._platform["time_unit"]] / speed
        if not isinstance(time, Mapping):
            return _Time(time, time, scale=scale)
        spread, mean = self._sampled(time["samples"]) if "samples" in time else _bounded(time)
        # A mean at either bound leaves no other time to draw.
        if self._which == "drawn" and spread.least < mean < spread.most:
            return spread._replace(scale=scale)
        chosen = {"best": spread.least, "worst": spread.most}.get(self._which, mean)
        return _Time(chosen, chosen, scale=scale)

    def _sampled(self, samples: list[float]) -> tuple[_Time, float]:
        """With their mean. Many tasks may share one long list."""
        if id(samples) not in self._pooled:
            spread = _Time(min(samples), max(samples), 1.0, len(self._pool), len(samples))
            self._pooled[id(samples)] = spread, fsum(samples) / len(samples)
            self._pool += sorted(samples)
        return self._pooled[id(samples)]


def _bounded(bounds: Mapping[str, Any]) -> tuple[_Time, float]:
    """With their mean."""
    least, most = bounds["min"], bounds["max"]
    mean = (least + most) / 2 if bounds["mean"] is None else bounds["mean"]
    return _Time(least, most, (most - mean) / (mean - least or 1)), mean
