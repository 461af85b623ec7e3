"""The JSON of SAGA and dagbench: a task graph, and the network that runs it."""

import math
import re
from collections.abc import Container, Sequence
from itertools import combinations
from pathlib import Path

from pydantic import Field

from soc_sim.errors import unknown
from soc_sim.formats.files import read_text
from soc_sim.importers.json_models import JsonObject, parse_json
from soc_sim.importers.lines import put_once
from soc_sim.importers.platform import (
    PlatformOptions,
    interconnect_of,
    make_up_platform,
    note_no_unit,
    platform_mapping,
)
from soc_sim.importers.project import Project, TaskGraph
from soc_sim.model.chip.platform import MAX_PES
from soc_sim.model.fields import NonNegative, Positive

# How JSON writers spell the speed of a link that takes no time.
_UNLIMITED = (None, math.inf, "Infinity", "inf")


class _Task(JsonObject):
    name: str
    cost: NonNegative


class _Dependency(JsonObject):
    source: str
    target: str
    size: NonNegative


class _Graph(JsonObject):
    tasks: list[_Task]
    dependencies: list[_Dependency]
    network: JsonObject | None = None


class _Node(JsonObject):
    name: str
    speed: Positive


class _Link(JsonObject):
    source: str
    target: str


class _LimitedLink(_Link):
    speed: NonNegative


class _Network(JsonObject):
    nodes: list[_Node] = Field(min_length=1, max_length=MAX_PES)
    edges: tuple[_Link, ...] = ()


class _Document(JsonObject):
    """A graph may also be saved alone. The network is checked only if it is used."""

    task_graph: _Graph | None = None
    network: JsonObject | None = None


def is_saga(path: Path) -> bool:
    """Tells it from WfFormat, which has the same suffix."""
    keys = re.findall(r'"(task_graph|dependencies|workflow)"\s*:\s*[{[]', read_text(path), re.I)
    found = {key.casefold() for key in keys}
    return "task_graph" in found or found == {"dependencies"}


def read_saga(paths: Sequence[Path], options: PlatformOptions) -> Project:
    project = Project()
    networks = []
    for path in paths:
        document = _Document.read(parse_json(path))
        if document.task_graph:
            _note_others(document, ("name", "task_graph", "network"), project)
        graph = document.task_graph or _Graph.read(document.written)
        _note_others(graph, ("name", "tasks", "dependencies", "network"), project)
        _read_graph(graph, project.add(TaskGraph(path.stem, document.place)), project)
        if document.task_graph and document.network and graph.network:
            project.left_out("the network in task_graph, for the one beside it, in", path.name)
        if network := document.network or graph.network:
            networks.append(network.written)
    project.read("a task's cost as its time at speed 1, and a dependency's size as its volume")
    if networks and options.pes is None:
        _set_platform([_Network.read(network) for network in networks], options, project)
    else:
        if networks:
            project.left_out("the network, since --pes is given")
        make_up_platform(project, options, None, bandwidth=1)
    return project


def _read_graph(graph: _Graph, app: TaskGraph, project: Project) -> None:
    for task in graph.tasks:
        app.add_task(task.name, task.place, task.cost)
        _note_others(task, ("name", "cost"), project)
    for edge in graph.dependencies:
        if app.volume(edge.source, edge.target) not in (None, edge.size):
            raise edge.place.error(f"{edge.source} -> {edge.target} is given two sizes; remove one")
        app.set_edge(edge.source, edge.target, edge.place, edge.size)
        _note_others(edge, ("source", "target", "size"), project)


def _set_platform(networks: list[_Network], options: PlatformOptions, project: Project) -> None:
    options.refuse("the network gives each node's speed", "speed")
    first, *others = networks
    speeds = _node_speeds(first, project)
    links = _link_speeds(first, speeds, project)
    for other in others:
        if _node_speeds(other, project) != speeds or _link_speeds(other, speeds, project) != links:
            raise other.place.error(
                f"this network differs from that of {first.place.source}; import each into its "
                "own folder, or give --pes to run all the graphs on identical PEs"
            )
    unlinked = [pair for pair in combinations(sorted(speeds), 2) if not links.get(pair)]
    if not unlinked:
        options.refuse("the network links every pair of nodes", "bandwidth")
    for one, other_end in unlinked:
        if options.bandwidth is None:
            raise first.place.error(
                f"no data could pass between {one} and {other_end}; add an edge with a speed "
                "above 0, or give --bandwidth for the pairs that have none"
            )
        links[one, other_end] = options.bandwidth
        project.made_up(f"links at bandwidth {options.bandwidth:g}", f"{one}-{other_end}")
    pes = {name: {"count": 1, "speed": speed} for name, speed in speeds.items()}
    project.platform = platform_mapping(None, pes, interconnect_of(links))
    project.read("the network's nodes as PEs", *speeds)
    note_no_unit(project)


def _node_speeds(network: _Network, project: Project) -> dict[str, float]:
    _note_others(network, ("nodes", "edges"), project)
    speeds = {}
    for node in network.nodes:
        if node.name in speeds:
            raise node.place.error(f"two nodes are named {node.name!r}; rename one")
        speeds[node.name] = node.speed
        _note_others(node, ("name", "speed"), project)
    return speeds


def _link_speeds(
    network: _Network, nodes: dict[str, float], project: Project
) -> dict[tuple[str, str], float]:
    links: dict[tuple[str, str], float] = {}
    for edge in network.edges:
        one, other = sorted((edge.source, edge.target))
        for end in (one, other):
            if end not in nodes:
                raise edge.place.error(unknown("node", end, nodes))
        _note_others(edge, ("source", "target", "speed"), project)
        if one == other:
            project.left_out("each node's edge to itself, since data that stays takes no time")
            continue
        is_unlimited = edge.written.get("speed", 0) in _UNLIMITED
        speed = math.inf if is_unlimited else _LimitedLink.read(edge.written).speed
        put_once(links, (one, other), speed, edge.place, "the edge")
    return links


def _note_others(entry: JsonObject, used: Container[str], project: Project) -> None:
    if others := [key for key in entry.written if key not in used]:
        project.left_out("keys", *others)
