"""What an import makes: applications, a platform, an experiment, and notes for the user."""

import re
import unicodedata
from collections.abc import Hashable
from functools import partialmethod
from typing import Any

from soc_sim.errors import some, unknown
from soc_sim.formats.tree import Place, PlacedDict
from soc_sim.formats.validation import located
from soc_sim.model.chip.application import Application
from soc_sim.model.fields import MAX_TASKS

MAX_EDGES = 2_000_000
_LONGEST_NAME = 50
_MOST_EXAMPLES = 24
# Our own two files, and the names that Windows keeps for devices.
_RESERVED = re.compile(r"experiment|platform|con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


class TaskGraph:
    """An application in the making, which remembers the line behind each task and edge."""

    def __init__(self, name: str, place: Place, **settings: Any) -> None:
        self.name = name
        self.place = place
        self.settings = settings
        """The application's other keys, such as `time_unit`. Those that are None are left out."""
        self.kernels = PlacedDict(place)
        self.tasks = PlacedDict(place)
        self.edge_count = 0

    def add_task(self, name: str, place: Place, time: Any = None, kernel: Any = None) -> None:
        """With a kernel, the time is the kernel's."""
        if name in self.tasks:
            raise place.error(f"two tasks are named {name!r}; rename one")
        if name == "<<":
            raise place.error("YAML reserves the name '<<'; rename the task")
        if len(self.tasks) == MAX_TASKS:
            raise place.error(f"an application has at most {MAX_TASKS:,} tasks; split it")
        self.tasks.put(name, task := PlacedDict(place), place)
        if kernel is None:
            task["time"] = time
            return
        task["kernel"] = kernel = str(kernel)
        if time is not None:
            self.add_kernel(kernel, place, time)

    def add_kernel(self, name: str, place: Place, time: Any) -> None:
        if self.kernels.get(name, time) != time:
            raise place.error(
                f"the kernel {name!r} is given two times, {self.kernels[name]} and {time}; "
                "make them agree, or take the kernel off the task that differs"
            )
        self.kernels.put(name, time, place)

    def volume(self, parent: str, child: str) -> Any:
        """None where there is no such edge."""
        return self.tasks.get(child, {}).get("after", {}).get(parent)

    def set_edge(self, parent: str, child: str, place: Place, volume: Any = 0) -> None:
        for end in (parent, child):
            if end not in self.tasks:
                raise place.error(unknown("task", end, self.tasks))
        task = self.tasks[child]
        if "after" not in task:
            task.put("after", PlacedDict(place), place)
        if parent not in task["after"]:
            self.edge_count += 1
        if self.edge_count > MAX_EDGES:
            raise place.error(f"an imported graph has at most {MAX_EDGES:,} edges; split it")
        task["after"].put(parent, volume, place)

    def tree(self) -> PlacedDict:
        entries = {"name": self.name, **self.settings, "kernels": self.kernels or None}
        given = {key: value for key, value in entries.items() if value is not None}
        return PlacedDict(self.place, **given, tasks=self.tasks)

    def validated(self) -> Application:
        if not self.tasks:
            raise self.place.error("this graph has no tasks")
        tree = self.tree()
        with located(tree, self.place):
            return Application.model_validate(tree)


def application_mapping(app: Application) -> dict[str, Any]:
    """As a person would write it: no defaults, and a list for parents that send no data."""
    mapping = {"name": app.name, **app.model_dump(exclude_defaults=True)}
    for task in mapping["tasks"].values():
        if "after" in task and not any(task["after"].values()):
            task["after"] = list(task["after"])
    return mapping


def lost_as_a_graph(app: Application) -> list[str]:
    """What DOT and NetworkX cannot hold, each to follow the name of the graph."""
    lost = ["has only the means of bounds and samples"] if app.has_spreads else []
    for key in ("noise", "traffic"):
        if names := [name for name, task in app.tasks.items() if getattr(task, key)]:
            lost.append(f"leaves out the {key} of {some(names)}")
    return lost


class Names:
    """Hands out names that are safe for a file on any disk, and differ in more than their case."""

    def __init__(self, reserved: re.Pattern[str] | None = None) -> None:
        self._reserved = reserved
        self._copies: dict[str, int] = {}
        """For each name that is taken, the last number that was put after it."""

    def take(self, wanted: str) -> str:
        name = stem = file_stem(wanted)
        copy = self._copies.get(_folded(stem), 1)
        while _folded(name) in self._copies or (self._reserved and self._reserved.fullmatch(name)):
            copy += 1
            name = f"{stem}_{copy}"
        self._copies |= {_folded(name): 1, _folded(stem): copy}
        return name


def _folded(name: str) -> str:
    return name.upper().casefold()


class Project:
    def __init__(self) -> None:
        self.apps: list[TaskGraph] = []
        self.platform: dict[str, Any] = {}
        self.experiment: dict[str, Any] = {"workload": {}, "schedulers": ["heft", "eft"]}
        """All but the references to the platform and the applications."""
        self.mix: list[dict[str, Any]] = []
        """The keys of each application's entry. Without a mix, each runs alone, as one job."""
        self._notes: dict[tuple[str, str], dict[str, None]] = {}
        self._cases: dict[tuple[str, str], set[Hashable]] = {}
        self._names = Names(_RESERVED)

    def add(self, app: TaskGraph) -> TaskGraph:
        app.name = self._names.take(app.name)
        self.apps.append(app)
        return app

    def notes(self) -> list[str]:
        """One line for each kind of note, with its examples gathered."""
        lines = [
            self._line(heading, what, examples)
            for wanted in ("Read", "Made up", "Changed", "Left out", "Warning")
            for (heading, what), examples in self._notes.items()
            if heading == wanted
        ]
        return [_printable(line) for line in lines]

    def _line(self, heading: str, what: str, examples: dict[str, None]) -> str:
        if cases := self._cases.get((heading, what)):
            what += f" ({len(cases):,})"
        return f"{heading}: {what}{': ' if examples else ''}{some(examples, _MOST_EXAMPLES)}"

    def _count(self, heading: str, what: str, case: Hashable, *examples: object) -> None:
        """A note that also says how many distinct cases there are."""
        self._note(heading, what, *examples)
        self._cases.setdefault((heading, what), set()).add(case)

    def _note(self, heading: str, what: str, *examples: object) -> None:
        self._notes.setdefault((heading, what), {}).update(dict.fromkeys(map(str, examples)))

    read = partialmethod(_note, "Read")
    made_up = partialmethod(_note, "Made up")
    changed = partialmethod(_note, "Changed")
    left_out = partialmethod(_note, "Left out")
    warn = partialmethod(_note, "Warning")
    count_changed = partialmethod(_count, "Changed")
    count_left_out = partialmethod(_count, "Left out")


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in text)


def file_stem(name: str) -> str:
    """Dots go too, since they separate the steps of a `--set` path."""
    words = re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFKC", name))
    return words.strip("_-")[:_LONGEST_NAME] or "app"
