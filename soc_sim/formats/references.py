"""Replaces the names, paths and globs in an experiment with what they stand for."""

import glob
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from soc_sim.formats.files import Kind, bundled, find
from soc_sim.formats.samples import with_samples_read
from soc_sim.formats.table_reader import read_table
from soc_sim.formats.tree import Place, PlacedDict, PlacedList, from_python
from soc_sim.formats.yaml_reader import read_yaml
from soc_sim.model.chip.generated import APPLICATION_KEYS
from soc_sim.model.chip.workload import COST_KEYS
from soc_sim.model.sources import TracedJob

# An application that is written out in its entry has a `name` and a `deadline` of its own.
ENTRY_KEYS = (
    *("weight", "period", "arrivals", "count", "offset", "jitter"),
    *("priority", "affinity", "capacity", "when_full"),
    *COST_KEYS,
)
_MOST_REMEMBERED = 64
_APPLICATION_PATH = re.compile(r"workload\.apps(\.[^.]+(\.app)?)?")
_SUFFIXES = (".yaml", ".yml")
# `import` leaves platforms and an experiment beside its applications.
_KEYS_OF_OTHER_FILES = frozenset({"pes", "clusters", "random_soc", "workload"})


class References:
    """Reads each file once. Trees are never changed in place, so sweep points can share them."""

    def __init__(self) -> None:
        self._documents: dict[Path, PlacedDict] = {}
        self._with_samples: dict[int, tuple[Any, Any]] = {}
        """By the id of a document, which is kept too: the same with its files of samples read."""
        self.warnings: list[str] = []

    def inline(self, key: str, value: Any, place: Place) -> Any:
        """Inlines the value of `key`, and everything below it. Other values pass through."""
        if key == "platform":
            return self.document("platform", value, place)
        if key == "app":
            return self._app_or_mix(value, place)
        if key == "apps":
            return self._apps(value, place)
        if key == "batches":
            return _batches(value, place, self.warnings.append)
        if key == "arrivals" and isinstance(value, PlacedDict):
            return self._arrivals(value)
        if key in ("", "workload") and isinstance(value, PlacedDict):
            value = value.clone()
            for name in value:
                if name:
                    value[name] = self.inline(name, value[name], value.places[name])
        return value

    def at_path(self, path: str, value: Any, place: Place) -> Any:
        """Inlines a value that a sweep will put at the dotted path."""
        steps = path.split(".")
        if steps[0] == "workload" and steps[-2:] == ["arrivals", "file"]:
            return self._trace(value, place)
        if steps[:2] == ["workload", "apps"] and len(steps) == 3:
            return self.app_entry(value, place)
        return self.inline(steps[-1], value, place) if steps[0] != "schedulers" else value

    def document(self, kind: Kind, value: Any, place: Place | None) -> Any:
        if not isinstance(value, str):
            return self._samples_read(value)
        path = find(kind, value, place)
        if path not in self._documents:
            self._documents[path] = tree = with_samples_read(read_yaml(path, place))
            if "name" not in tree:
                tree.put("name", path.stem, tree.place)
        return self._documents[path]

    def _samples_read(self, document: Any) -> Any:
        """Every point of a sweep brings the same applications again."""
        known = self._with_samples
        pair = known.pop(id(document), None) or (document, with_samples_read(document))
        known[id(document)] = pair
        if len(known) > _MOST_REMEMBERED:
            del known[next(iter(known))]
        return pair[1]

    def _apps(self, value: Any, place: Place) -> Any:
        if value is None:
            return value
        entries = PlacedList(place)
        for index, item in enumerate(value if isinstance(value, list) else [value]):
            item_place = value.places[index] if isinstance(value, PlacedList) else place
            entries.put(index, self.app_entry(item, item_place), item_place)
        return entries

    def app_entry(self, item: Any, place: Place) -> Any:
        if isinstance(item, PlacedDict) and not item.keys() & APPLICATION_KEYS:
            entry = item.clone()
        else:
            entry = PlacedDict(place)
            if isinstance(item, PlacedDict):
                item = item.clone()
                for key in ENTRY_KEYS:
                    if key in item:
                        entry.put(key, item.pop(key), item.places[key])
            entry.put("app", item, place)
        if "app" in entry:
            entry["app"] = app = self._app_or_mix(entry["app"], entry.places["app"])
            # Only an entry takes a deadline that goes by the critical path.
            if isinstance(app, PlacedDict) and isinstance(app.get("deadline"), PlacedDict):
                entry["app"] = app = app.clone()
                if (deadline := app.pop("deadline")) and "deadline" not in entry:
                    entry.put("deadline", deadline, app.places["deadline"])
        if isinstance(entry.get("arrivals"), PlacedDict):
            entry["arrivals"] = self._arrivals(entry["arrivals"])
        return entry

    def _app_or_mix(self, value: Any, place: Place) -> Any:
        """A folder becomes a list, which stays one entry until a sweep has set its keys."""
        if _is_suite(value, place):
            value = from_python([value], place)
        if not isinstance(value, PlacedList):
            return self.document("application", value, place)
        mix = PlacedList(place)
        for each, where in zip(value, value.places.values(), strict=True):
            for app in _applications(each, where, self) if _is_suite(each, where) else [each]:
                mix.put(len(mix), self.document("application", app, where), where)
        return mix

    def _arrivals(self, arrivals: PlacedDict) -> PlacedDict:
        if "file" not in arrivals:
            return arrivals
        arrivals = arrivals.clone()
        arrivals["file"] = self._trace(arrivals["file"], arrivals.places["file"])
        return arrivals

    def _trace(self, file: Any, named_at: Place) -> Any:
        if not isinstance(file, str):
            return file
        rows = PlacedList(named_at)
        path, warn = named_at.folder / file, self.warnings.append
        numbers, extras = ["time", "deadline", "priority"], ["app", "deadline", "priority"]
        for place, row in read_table(path, named_at, ["app"], numbers, warn=warn, extras=extras):
            rows.put(len(rows), tuple(map(row.get, TracedJob._fields)), place)
        return PlacedDict(named_at, name=file, rows=rows)


def _batches(value: Any, place: Place, warn: Callable[[str], None]) -> Any:
    """Each entry that is a path gives way to the batches in that CSV file."""
    if isinstance(value, str):
        value = from_python([value], place)
    if not isinstance(value, PlacedList):
        return value
    batches = PlacedList(place)
    for entry, where in zip(value, value.places.values(), strict=True):
        for batch in _read_batches(entry, where, warn) if isinstance(entry, str) else [entry]:
            batches.put(len(batches), batch, batch.place if isinstance(entry, str) else where)
    return batches


def _read_batches(file: str, named_at: Place, warn: Callable[[str], None]) -> list[PlacedDict]:
    """One batch, unless a column `batch` or `time` tells several apart."""
    batches: dict[object, PlacedDict] = {}
    times: dict[int, Any] = {}
    columns = (["queue", "batch"], ["data", "cycles", "time"], ["batch"])
    for place, row in read_table(named_at.folder / file, named_at, *columns, warn, ["time"]):
        time = row.pop("time", None)
        batch = batches.setdefault(row.pop("batch", time), PlacedDict(place))
        if batch and times[id(batch)] != time:
            raise place.error("give every row of a batch the same 'time', when it arrives")
        times[id(batch)] = time
        queue = str(row.pop("queue"))
        if queue not in batch:
            batch.put(queue, PlacedList(place), place)
        batch[queue].put(len(batch[queue]), row, place)
    for batch in batches.values():
        if times[id(batch)] is not None:
            batch.put("time", times[id(batch)], batch.place)
    return sorted(batches.values(), key=lambda batch: times[id(batch)] or 0)


def with_mixes_listed(tree: PlacedDict) -> PlacedDict:
    """An experiment with an entry for each application of a mix, sharing the mix's weight."""
    workload = tree.get("workload")
    apps = workload.get("apps") if isinstance(workload, PlacedDict) else None
    if not isinstance(apps, PlacedList) or not any(map(_is_mix, apps)):
        return tree
    listed, arrivals = PlacedList(apps.place), tree["workload"].get("arrivals")
    is_traced = isinstance(arrivals, dict) and "file" in arrivals
    for entry, place in zip(apps, apps.places.values(), strict=True):
        for each in _entries_of(entry, is_traced) if _is_mix(entry) else [entry]:
            listed.put(len(listed), each, place)
    tree = tree.clone()
    tree["workload"] = tree["workload"].clone()
    tree["workload"]["apps"] = listed
    return tree


def _is_mix(entry: Any) -> bool:
    return isinstance(entry, PlacedDict) and isinstance(entry.get("app"), PlacedList)


def _entries_of(mix: PlacedDict, is_traced: bool) -> Iterator[PlacedDict]:
    for key in (key for key in ("name", "period", "arrivals", "capacity") if mix.get(key)):
        fix = "give it to the workload, or list the files one by one"
        fix = "they keep their own names" if key == "name" else fix
        raise mix.places[key].error(f"a mix of applications cannot have one {key!r}; {fix}")
    if not mix["app"]:
        raise mix.places["app"].error("this list has no application; name one")
    try:
        weight = float(mix.get("weight", 1)) / len(mix["app"])
    except (TypeError, ValueError):
        weight = mix["weight"]
    for app, place in zip(mix["app"], mix["app"].places.values(), strict=True):
        entry = mix.clone()
        entry.put("app", app, place)
        if "weight" in mix or not is_traced:
            entry.put("weight", weight, mix.places.get("weight", place))
        yield entry


def with_suites_listed(path: str, values: Any, place: Place, references: References) -> Any:
    """The values that a path is swept over, where a folder or glob stands for each of its files."""
    if not _APPLICATION_PATH.fullmatch(path):
        return values
    if isinstance(values, PlacedList):
        entries = list(zip(values, values.places.values(), strict=True))
    elif _is_suite(values, place):
        entries = [(values, place)]
    else:
        return values
    listed = PlacedList(place)
    for value, where in entries:
        for each in _applications(value, where, references) if _is_suite(value, where) else [value]:
            listed.put(len(listed), each, where)
    return listed


def _is_suite(value: Any, place: Place) -> bool:
    if not isinstance(value, str) or not value or value in bundled("application"):
        return False
    path = place.folder / os.path.expanduser(value)
    is_pattern = value.endswith("/") or glob.escape(value) != value
    return os.path.isdir(path) or (is_pattern and not os.path.isfile(path))


def _applications(suite: str, place: Place, references: References) -> list[str]:
    pattern = os.path.expanduser(suite)
    if os.path.isdir(place.folder / pattern):
        pattern = os.path.join(glob.escape(pattern), "*")
    elif suite.endswith("/") and glob.escape(suite) == suite:
        raise place.error(f"there is no folder {str(place.folder / pattern)!r}")
    found = sorted(glob.glob(pattern, root_dir=place.folder, recursive=True), key=_counting_order)
    files = [
        file
        for file in found
        if file.lower().endswith(_SUFFIXES)
        and not references.document("application", file, place).keys() & _KEYS_OF_OTHER_FILES
    ]
    if not files:
        fix = "`import` converts other formats" if found else f"it is read from {place.folder}"
        raise place.error(f"{suite!r} has no application's YAML file; {fix}")
    return files


def _counting_order(name: str) -> list[str | int]:
    """g2 comes before g10."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", name))]
