"""Swept settings and their values, in the words that a reader of tables and figures knows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from soc_sim.errors import InputError, unknown
from soc_sim.results.metrics import TIME, Metric

_SHORT_LIST = 20
# Tables join a list's names with a plus, and a name such as `c++` may end in more of them.
_JOINT = re.compile(r"(?<=.)\+(?=[^+])")
# By the last step of the path.
_WORDS = MappingProxyType(
    {
        "mean_gap": ("mean arrival gap", TIME),
        "gap": ("arrival gap", TIME),
        "rate": ("arrival rate", f"jobs/{TIME}"),
        "period": ("period", TIME),
        "deadline": ("deadline", TIME),
        "duration": ("duration", TIME),
        "offset": ("offset", TIME),
        "jitter": ("jitter", TIME),
        "latency": ("latency", TIME),
        "mean_time": ("mean task time", TIME),
        "bandwidth": ("bandwidth", f"data/{TIME}"),
        "cap": ("power cap", "W"),
        "ambient": ("ambient temperature", "°C"),
        "governor": ("governor", "MHz"),
        "capacity": ("capacity", "jobs"),
        "burst": ("burst", "jobs"),
        "apps": ("applications", ""),
        "pes": ("PEs", ""),
        "count": ("PEs", ""),
        "ccr": ("CCR", ""),
        "cv": ("coefficient of variation", ""),
    }
)
# What an entry of each list is called, since its number alone says nothing.
_ENTRIES = MappingProxyType(
    {"apps": "app", "schedulers": "scheduler", "links": "link", "levels": "level"}
)


def short_names(paths: Sequence[str]) -> dict[str, str]:
    """The shortest telling end of each swept path: `mean_gap`, but `fft.count`."""
    names = {}
    for path in paths:
        steps = path.split(".")
        length = 2 if steps[-1] in ("count", "weight", "period", "speed", "cv", "seed") else 1
        while length < len(steps) and any(
            other != path and other.split(".")[-length:] == steps[-length:] for other in paths
        ):
            length += 1
        names[path] = ".".join(steps[-length:])
    return names


def paths_by_name(paths: Sequence[str]) -> dict[str, str]:
    """A swept path goes by its short name, and by its full one."""
    return {short: path for path, short in short_names(paths).items()} | {p: p for p in paths}


def swept_path(name: str, paths: Sequence[str]) -> str:
    if name not in (known := paths_by_name(paths)):
        raise InputError(unknown("swept path", name, known))
    return known[name]


class Settings:
    """`values` has all that each swept path takes, since a value is named beside the others."""

    def __init__(self, values: Mapping[str, Iterable[Any]]) -> None:
        self.short_names = short_names(list(values))
        self._values = {path: list(dict.fromkeys(own)) for path, own in values.items()}
        self._names = {path: _value_names(path, own) for path, own in self._values.items()}

    @classmethod
    def of_points(cls, points: Sequence[Mapping[str, Any]]) -> "Settings":
        return cls({path: [point[path] for point in points] for path in points[0]})

    def describe(self, path: str) -> Metric:
        """Any steps before the last are users' names, which stay as they are written."""
        *owner, key = self.short_names[path].split(".")
        above = path.removesuffix(f".{self.short_names[path]}").rpartition(".")[2]
        if owner and owner[0].isdecimal() and above in _ENTRIES:
            owner.insert(0, _ENTRIES[above])
        plain = (key.replace("_", " "), "")
        # A scheduler's option may share its name with one of ours, but not its meaning.
        is_other = path.startswith("schedulers.") or (key == "count" and ".pes." not in path)
        words, unit = plain if is_other else _WORDS.get(key, plain)
        if all(isinstance(value, str) for value in self._values[path]):
            unit = ""
        return Metric(path, title=" ".join([*owner, words]), unit=unit)

    def value_names(self, path: str) -> Mapping[Any, str]:
        return self._names[path]

    def title(self, point: Mapping[str, Any], time_unit: str) -> str:
        """Such as `mean arrival gap: 20 µs, fft PEs: 2`."""
        return ", ".join(self._phrase(path, value, time_unit) for path, value in point.items())

    def _phrase(self, path: str, value: Any, time_unit: str) -> str:
        name, setting = self._names[path].get(value, str(value)), self.describe(path)
        if path == "case":
            return name
        unit = setting.symbol(time_unit) if not isinstance(value, str) else ""
        return f"{setting.title}: {name} {unit}".rstrip()


def _value_names(path: str, values: Sequence[Any]) -> dict[Any, str]:
    """Long lists of applications go by their lengths, where those tell them apart."""
    names = {value: str(value) for value in values}
    if not path.endswith(".apps") or not any("+" in name for name in names.values()):
        return names
    lengths = {value: str(_length(name)) for value, name in names.items()}
    if max(map(len, names.values())) > _SHORT_LIST and len(set(lengths.values())) == len(lengths):
        return lengths
    return {value: _listed(name) for value, name in names.items()}


def _listed(label: str) -> str:
    *others, last = _JOINT.split(label)
    return f"{', '.join(others)} and {last}" if others else last


def _length(label: str) -> int:
    counted = re.fullmatch(r"(\d+) entries", label)
    return int(counted[1]) if counted else len(_JOINT.split(label))
