"""A chip's PEs and links, and the tasks of its applications, as arrays."""

from collections.abc import Mapping, Sequence
from math import nan
from typing import Any

import numpy as np

from .numeric import NANOSECONDS, Floats, Ints, slack

_BUS = 0


class ChipArrays:
    def __init__(self, platform: Mapping[str, Any], tick: float) -> None:
        self.tick = tick
        self.pe_index: dict[str, int] = {}
        pes_named: dict[str, list[int]] = {}
        types: list[int] = []
        for type_index, (kind, spec) in enumerate(platform["pes"].items()):
            pes_named[kind] = []
            for number in range(spec["count"]):
                pe = self.pe_index[f"{kind}.{number}"] = len(types)
                pes_named[kind].append(pe)
                pes_named[f"{kind}.{number}"] = [pe]
                types.append(type_index)
        self.type_of_pe: Ints = np.array(types, dtype=np.intp)
        self._wire(platform["interconnect"], pes_named)

    def _wire(self, interconnect: Mapping[str, Any], pes_named: Mapping[str, list[int]]) -> None:
        shape = (len(self.pe_index), len(self.pe_index))
        bandwidth, latency = interconnect["bandwidth"] or np.inf, interconnect["latency"]
        self.link_names = ["bus"]
        self.link: Ints = np.full(shape, _BUS, dtype=np.intp)
        bandwidths = [bandwidth]
        self._latency = np.full(shape, latency, dtype=float)
        self.round_down = interconnect["round_down"]
        for link in interconnect["links"]:
            ends, number = link["between"], _BUS
            if link["bandwidth"]:
                number = len(bandwidths)
                bandwidths.append(link["bandwidth"])
                self.link_names.append(
                    "<->".join(ends) if ends else f"{link['from']}->{link['to']}"
                )
            for source, target in [ends, ends[::-1]] if ends else [(link["from"], link["to"])]:
                pairs = np.ix_(pes_named[source], pes_named[target])
                self.link[pairs] = number
                self._latency[pairs] = latency if link["latency"] is None else link["latency"]
        self.link_bandwidth: Floats = np.array(bandwidths, dtype=float)
        self._bandwidth = self.link_bandwidth[self.link]

    def transfer_time(self, source: Ints, target: Ints, volume: Floats) -> Floats:
        time = self._latency[source, target] + volume / self._bandwidth[source, target]
        if self.round_down:
            time = np.floor(time + slack(time) + self.tick / 2)
        return np.where(source == target, 0.0, time)

    def latency_and_load(self, source: Ints, target: Ints, volume: Floats) -> tuple[Floats, Floats]:
        """A shared transfer's latency, and the volume that then flows: none if it has no row."""
        latency, bandwidth = self._latency[source, target], self._bandwidth[source, target]
        limited = np.isfinite(bandwidth) & (source != target)
        if self.round_down:
            whole = self.transfer_time(source, target, volume)
            latency = np.minimum(latency, whole)
            volume = (whole - latency) * np.where(limited, bandwidth, 0.0)
        return np.where(source == target, 0.0, latency), np.where(limited, volume, 0.0)


class Work:
    """The tasks of all applications, numbered in one sequence."""

    def __init__(self, apps: Sequence[Mapping[str, Any]], platform: Mapping[str, Any]) -> None:
        by_name = {app["name"]: app for app in apps}
        self.app_index = {name: index for index, name in enumerate(by_name)}
        self.task_names: list[str] = []
        self.kernels: list[str | None] = []
        self.tasks_of_app: list[dict[str, int]] = []
        times: list[list[float]] = []
        input_counts: list[int] = []
        parents: list[int] = []
        volumes: list[float] = []
        for app in by_name.values():
            numbers = {name: n for n, name in enumerate(app["tasks"], len(self.task_names))}
            self.tasks_of_app.append(numbers)
            self.task_names.extend(numbers)
            for task in app["tasks"].values():
                times.append(_run_times(task, app, platform))
                self.kernels.append(task["kernel"])
                input_counts.append(len(task["after"]))
                parents.extend(numbers[parent] for parent in task["after"])
                volumes.extend(task["after"].values())

        # By task and PE type; NaN where the type cannot run the task.
        self.run_time: Floats = np.array(times, dtype=float)
        own_noise = [
            task.get("noise") for app in by_name.values() for task in app["tasks"].values()
        ]
        # NaN for a task that has the workload's.
        self.noise_cv: Floats = np.array([noise["cv"] if noise else nan for noise in own_noise])
        # A task's inputs are consecutive entries of `parent` and `volume`.
        self.input_count: Ints = np.array(input_counts, dtype=np.intp)
        self.first_input: Ints = np.cumsum(self.input_count) - self.input_count
        self.parent: Ints = np.array(parents, dtype=np.intp)
        self.child: Ints = np.repeat(np.arange(len(input_counts)), self.input_count)
        self.volume: Floats = np.array(volumes, dtype=float)


def _run_times(
    task: Mapping[str, Any], app: Mapping[str, Any], platform: Mapping[str, Any]
) -> list[float]:
    kernel = task["kernel"]
    written = task["time"] if kernel is None else app["kernels"].get(kernel, {})
    unit = platform["time_unit"]
    scale = NANOSECONDS[app["time_unit"] or unit] / NANOSECONDS[unit]
    times = []
    for kind, spec in platform["pes"].items():
        if kernel in spec["kernels"]:
            times.append(spec["kernels"][kernel])
        elif isinstance(written, Mapping):
            times.append(written.get(kind, nan) * scale)
        else:
            times.append(nan if spec["accelerator"] else written * scale / spec["speed"])
    return times
