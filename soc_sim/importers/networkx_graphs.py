"""Applications to and from NetworkX graphs."""

import warnings
from collections.abc import Mapping
from numbers import Real
from os import PathLike
from typing import Any

from soc_sim.errors import InputWarning, some
from soc_sim.formats.documents import kind_of, load_application
from soc_sim.formats.references import References
from soc_sim.formats.tree import Place, PlacedDict, from_python
from soc_sim.importers.project import TaskGraph, application_mapping, lost_as_a_graph

_HEADER = ("description", "time_unit", "deadline")


def from_networkx(
    graph: Any,
    *,
    time: str = "time",
    volume: str = "volume",
    name: str | None = None,
    time_unit: str | None = None,
    deadline: float | None = None,
) -> dict[str, Any]:
    """An application, as a mapping, from a directed graph.

    `time` names the node attribute that holds a number or a time for each PE type, and `volume`
    the edge attribute; parallel edges add up. A node may name a `kernel`. The other arguments
    default to the graph's own attributes.
    """
    place = Place("from_networkx")
    if not hasattr(graph, "is_directed") or not graph.is_directed():
        raise place.error("expected a directed graph, such as a networkx.DiGraph")
    header = {key: graph.graph.get(key) for key in _HEADER}
    given = {"time_unit": time_unit, "deadline": deadline}
    header |= {key: value for key, value in given.items() if value is not None}
    app = TaskGraph(name or graph.name or "app", place, **from_python(header, place))
    for kernel, times in graph.graph.get("kernels", {}).items():
        app.add_kernel(str(kernel), place, from_python(times, place))
    for node, attributes in graph.nodes(data=True):
        times, kernel = from_python(attributes.get(time), place), attributes.get("kernel")
        if times is None and kernel is None:
            has = f"it has {some(attributes)}" if attributes else "it has no attributes"
            raise place.error(f"node {node!r} has no {time!r} ({has}); set it, or pass time=NAME")
        app.add_task(str(node), place, times, kernel)
    for source, target, attributes in graph.edges(data=True):
        parent, child = str(source), str(target)
        size = from_python(attributes.get(volume, 0), place)
        if isinstance(size, bool) or not isinstance(size, Real) or size < 0:
            raise place.error(f"the {volume} of {parent} -> {child} must be 0 or more: {size!r}")
        app.set_edge(parent, child, place, (app.volume(parent, child) or 0) + size)
    keys = dict.fromkeys(key for *_, attributes in graph.edges(data=True) for key in attributes)
    if keys and volume not in keys:
        message = f"no edge has a {volume!r}, so none carries data; they have {some(keys)}"
        warnings.warn(f"{message}, which volume=NAME can pick", InputWarning, stacklevel=2)
    return application_mapping(app.validated())


def to_networkx(application: str | PathLike[str] | Mapping[str, Any]) -> Any:
    """A `networkx.DiGraph` of a bundled name, a path or a mapping, as `from_networkx` reads it."""
    import networkx

    place = Place("to_networkx")
    tree = References().document("application", from_python(application, place), place)
    if not isinstance(tree, PlacedDict) or kind_of(tree) != "application":
        raise place.error("expected an application: a bundled name, a path or a mapping")
    if "name" not in tree:
        tree.put("name", "app", place)
    app = load_application(tree)
    for loss in lost_as_a_graph(app):
        warnings.warn(f"the graph {loss}", InputWarning, stacklevel=2)
    header = {key: getattr(app, key) for key in ("name", *_HEADER)}
    used = {task.kernel for task in app.tasks.values()}
    # Kernels in use are on their nodes, so that each time has one home.
    header["kernels"] = {
        name: app.means_of(times) for name, times in app.kernels.items() if name not in used
    }
    graph = networkx.DiGraph(**{key: value for key, value in header.items() if value})
    for name, task in app.tasks.items():
        graph.add_node(name, **({"kernel": task.kernel} if task.kernel else {}))
        if (times := app.times_of(task)) != {}:
            graph.nodes[name]["time"] = dict(times) if isinstance(times, dict) else times
    for name, task in app.tasks.items():
        for parent, volume in task.after.items():
            graph.add_edge(parent, name, volume=volume)
    return graph
