"""The tasks of all applications, numbered in one sequence, with their run times and inputs."""

from collections.abc import Mapping, Sequence
from math import nan
from typing import Any

import numpy as np

from .numeric import NANOSECONDS, Floats, Ints


class Work:
    def __init__(self, apps: Sequence[Mapping[str, Any]], platform: Mapping[str, Any]) -> None:
        by_name = {app["name"]: app for app in apps}
        self.app_index = {name: index for index, name in enumerate(by_name)}
        self.task_names: list[str] = []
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
                input_counts.append(len(task["after"]))
                parents.extend(numbers[parent] for parent in task["after"])
                volumes.extend(task["after"].values())

        # By task and PE type; NaN where the type cannot run the task.
        self.run_time: Floats = np.array(times, dtype=float)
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
