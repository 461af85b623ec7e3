"""A scenario and a rule, flattened into the arrays that the compiled code reads."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from soc_sim.engines.compiled.state import TEMPLATE, Chip
from soc_sim.model.graph import Graph
from soc_sim.scheduling.list_rule import RuleTables


def chip_arrays(graphs: Sequence[Graph], tables: Sequence[RuleTables]) -> Chip:
    """The tasks of all the graphs are numbered in one sequence. `tables` may be empty."""
    times = np.concatenate([graph.tick_table for graph in graphs])
    inputs = [edges for graph in graphs for edges in graph.parents]
    outputs = [edges for graph in graphs for edges in graph.children]
    able = np.isfinite(times)
    templates = np.zeros(len(times), TEMPLATE)
    for name, counts in (
        ("input", map(len, inputs)),
        ("output", map(len, outputs)),
        ("candidate", able.sum(1).tolist()),
    ):
        bounds = np.fromiter(accumulate(counts, initial=0), np.uint32)
        templates[f"first_{name}"], templates[f"end_{name}"] = bounds[:-1], bounds[1:]
    templates["priority"] = [value for table in tables for value in table.priorities] or 0
    biases = [table.biases for table in tables if len(table.biases)]
    routes = graphs[0].routes
    return Chip(
        templates=templates,
        times=times,
        biases=np.concatenate(biases) if biases else np.zeros_like(times),
        watts=np.concatenate([graph.watts for graph in graphs]).astype(float, order="C"),
        candidates=able.nonzero()[1].astype(np.uint32),
        order=np.array([task for table in tables for task in table.order], np.uint32),
        parents=np.array([parent for edges in inputs for parent, _ in edges], np.uint32),
        delays=routes.delay_table([volume for edges in inputs for _, volume in edges]),
        routes=routes.between.astype(np.uint32),
        children=np.array([child for edges in outputs for child, _ in edges], np.uint32),
    )
