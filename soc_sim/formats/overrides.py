"""Sets a value by its dotted path, for `--set` and for sweeps."""

from typing import Any

from soc_sim.errors import unknown
from soc_sim.formats.references import ENTRY_KEYS
from soc_sim.formats.tree import Place, PlacedDict, PlacedList
from soc_sim.formats.yaml_reader import parse_yaml

# Users choose the keys of these, so a misspelt one would quietly add an entry.
_NAMED_ENTRIES = frozenset({"pes", "tasks", "clusters", "queues"})


def parse_assignment(text: str) -> tuple[str, Any, Place]:
    place = Place(f"--set {text}")
    path, equals, value = text.partition("=")
    if not equals or not path.strip():
        raise place.error("write PATH=VALUE, such as workload.jobs=100")
    return path.strip(), parse_yaml(value, place), place


def set_path(tree: PlacedDict, path: str, value: Any, place: Place) -> PlacedDict:
    """A tree with the value set. It shares every branch that the path does not touch."""
    if path.startswith("sweep."):
        sweep = tree["sweep"].clone() if isinstance(tree.get("sweep"), PlacedDict) else None
        sweep = sweep or PlacedDict(place)
        sweep.put(path.removeprefix("sweep."), value, place)
        path, value = "sweep", sweep
    changed: PlacedDict = _set(tree, "", path.split("."), value, place)
    return changed


def _set(node: Any, parent_key: str, steps: list[str], value: Any, place: Place) -> Any:
    if not steps:
        return value
    if isinstance(node, PlacedList):
        index, rest = _entry(node, steps, place)
        items = node.clone()
        child = _set(_opened(parent_key, node, index), "", rest, value, place)
        items.put(index, child, node.places[index] if rest else place)
        return items
    if node is None:
        node = PlacedDict(place)
    if not isinstance(node, PlacedDict):
        raise place.error(f"the path goes on past {parent_key!r}, which holds a single value")
    key, rest = _longest_match(list(node), steps) or (steps[0], steps[1:])
    if key not in node and parent_key in _NAMED_ENTRIES and (rest or not isinstance(value, dict)):
        raise place.error(unknown(f"entry of {parent_key!r}:", key, node))
    # A mix has no deadline or name but its entry's.
    is_passed_on = "app" in node and not isinstance(node["app"], PlacedList) and not parent_key
    if is_passed_on and key not in (*node, *ENTRY_KEYS):
        key, rest = "app", steps
    mapping = node.clone()
    child = _set(node.get(key), key, rest, value, place)
    mapping.put(key, child, node.places.get(key, place) if rest else place)
    return mapping


def _entry(items: PlacedList, steps: list[str], place: Place) -> tuple[int, list[str]]:
    """A list's entries go by their number from 0, or by name."""
    names = [entry_name(item) for item in items]
    if match := _longest_match(names, steps):
        if names.count(match[0]) > 1:
            raise place.error(f"several entries are named {match[0]!r}; use a label or a number")
        return names.index(match[0]), match[1]
    if steps[0].isdecimal() and int(steps[0]) < len(items):
        return int(steps[0]), steps[1:]
    known = [name or str(number) for number, name in enumerate(names)]
    raise place.error(unknown("entry", steps[0], known))


def _opened(parent_key: str, items: PlacedList, index: int) -> Any:
    """A scheduler given by its bare name can still take options."""
    if parent_key == "schedulers" and not isinstance(items[index], dict):
        return PlacedDict(items.places[index], name=items[index])
    return items[index]


def _longest_match(names: list[str], steps: list[str]) -> tuple[str, list[str]] | None:
    """Names may hold dots themselves."""
    for length in range(len(steps), 0, -1):
        if (name := ".".join(steps[:length])) in names and name:
            return name, steps[length:]
    return None


def entry_name(item: Any) -> str:
    if isinstance(item, dict):
        return entry_name(item.get("label") or item.get("name") or item.get("app"))
    if isinstance(item, type):
        return item.__name__
    return item if isinstance(item, str) else ""
