"""DOT graphs: daggen's and SimGrid's `size`, the `weight` of scheduling benchmarks, and ours."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from soc_sim.errors import InputError, some
from soc_sim.formats.importers.dot_syntax import Attributes, DotFile, DotGraph
from soc_sim.formats.importers.lines import NUMBER, read_number
from soc_sim.formats.importers.options import GIGABIT_IN_BYTES, Options, make_up_platform
from soc_sim.formats.importers.project import Project
from soc_sim.formats.importers.task_graph import TaskGraph
from soc_sim.formats.tree import Place
from soc_sim.formats.yaml_reader import parse_yaml

# The attribute that holds a node's cost, and the ones that may then hold an edge's volume.
_DIALECTS = {"time": ("size", "volume"), "size": ("size",), "weight": ("weight", "size")}
_USUAL_SPEED = 1e9
_WORK = "Times are amounts of work, which the platform's speed turns into seconds"


def read(paths: Sequence[Path], options: Options) -> Project:
    project = Project()
    costs: dict[str, None] = {}
    for path in paths:
        file = DotFile(path)
        for graph in file.graphs:
            app = project.add(TaskGraph(path.stem, file.place()))
            used = {key for attributes in graph.nodes.values() for key in attributes}
            cost = next((key for key in _DIALECTS if key in used), "time")
            costs[cost] = None
            _set_header(app, graph, cost, file, project)
            _add_tasks(app, graph, cost, file, project)
            _add_edges(app, graph, _DIALECTS[cost], file, project)
    if len(costs) > 1:
        raise InputError(f"these graphs measure tasks differently ({some(costs)}); import apart")
    if "size" in costs:
        project.read("a node's size as work, done at --speed per s, and an edge's as bytes")
        make_up_platform(project, options, "s", speed=_USUAL_SPEED, bandwidth=GIGABIT_IN_BYTES)
        return project
    apps = [graph.validated() for graph in project.apps]
    tables = [app.times_of(task) for app in apps for task in app.tasks.values()]
    types = dict.fromkeys(kind for times in tables if isinstance(times, dict) for kind in times)
    if all(isinstance(times, dict) for times in tables):
        options.refuse("the graph gives each PE type's times", "speed")
    make_up_platform(project, options, apps[0].time_unit, bandwidth=1, types=list(types))
    return project


def _set_header(
    app: TaskGraph, graph: DotGraph, cost: str, file: DotFile, project: Project
) -> None:
    used = ("deadline",) if cost == "size" else ("deadline", "time_unit")
    _note_unused(graph.attributes, used, "graph", project)
    if cost == "size":
        app.settings["description"] = _WORK
    else:
        app.settings["time_unit"] = graph.attributes.get("time_unit")
    if deadline := graph.attributes.get("deadline"):
        app.settings["deadline"] = read_number(deadline, file.place(deadline), "the deadline")


def _add_tasks(app: TaskGraph, graph: DotGraph, cost: str, file: DotFile, project: Project) -> None:
    any_cost = any(cost in attributes for attributes in graph.nodes.values())
    for name, attributes in graph.nodes.items():
        time, kernel = None, attributes.get("kernel")
        if text := attributes.get(cost, "").strip():
            time = _time(text, file.place(cost, attributes[cost]), f"the {cost} of {name!r}")
        elif kernel is None and any_cost:
            time = 0
            project.made_up(f"a time of 0 for nodes with no {cost}", name)
        elif kernel is None:
            time = 1
            project.made_up("a time of 1 for each task, since no node has a size, time or weight")
        app.add_task(name, file.place(name), time, kernel)
        _note_unused(attributes, (cost, "kernel"), "node", project)


def _time(text: str, place: Place, what: str) -> Any:
    """One number, or a mapping such as {big: 2, little: 5}."""
    if not text.startswith("{"):
        return read_number(text, place, what)
    times = parse_yaml(text, Place(str(place)))
    if not isinstance(times, dict):
        raise place.error(f"{what} must be a number, or a mapping such as {{big: 2, little: 5}}")
    return {kind: read_number(str(time), place, what) for kind, time in times.items()}


def _add_edges(
    app: TaskGraph, graph: DotGraph, keys: tuple[str, ...], file: DotFile, project: Project
) -> None:
    for parent, child, attributes in graph.edges:
        key = next((key for key in keys if key in attributes), keys[0])
        text = attributes.get(key, "").strip()
        volume = 0.0
        # SimGrid marks an edge that only orders its tasks with -1.
        if text and not (text.startswith("-") and NUMBER.fullmatch(text)):
            volume = read_number(text, file.place(key, attributes[key]), f"an edge's {key}")
        if (earlier := app.volume(parent, child)) is not None:
            volume = max(volume, earlier)
            project.changed("a repeated edge counts once, at its largest", f"{parent} -> {child}")
        app.set_edge(parent, child, file.place(parent, child), volume)
        _note_unused(attributes, (key,), "edge", project)


def _note_unused(attributes: Attributes, used: Sequence[str], of: str, project: Project) -> None:
    if unused := [key for key in attributes if key not in used]:
        project.left_out(f"{of} attributes", *unused)
