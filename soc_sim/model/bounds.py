"""Times that no schedule of one job can beat, duplication included."""

from soc_sim.model.graph import Graph


def critical_path(graph: Graph) -> float:
    """The longest chain, with each task on its fastest PE and free transfers."""
    ends = [0.0] * len(graph.times)
    for task in graph.order:
        start = max((ends[parent] for parent, _ in graph.parents[task]), default=0.0)
        ends[task] = start + min(graph.times[task])
    return max(ends)
