"""Predict earliest finish time (Arabnejad and Barbosa 2014)."""

import numpy as np

from soc_sim.model.graph import Graph
from soc_sim.model.ticks import whole_array
from soc_sim.schedulers.heuristics.list_scheduler import ListScheduler
from soc_sim.schedulers.heuristics.ranks import graph_order, optimistic_ticks
from soc_sim.scheduling.list_rule import ListRule, Order, RuleTables, When


def peft_tables(graph: Graph) -> RuleTables:
    costs = optimistic_ticks(graph)
    ranks = whole_array(costs.mean(1, where=np.isfinite(graph.tick_table))).tolist()
    return RuleTables(ranks, graph_order(graph, ranks), whole_array(costs).tolist())


class Peft(ListScheduler):
    """HEFT, with each task on the PE where its finish plus its optimistic cost is least."""

    rule = ListRule(When.ADMITTED, Order.PRIORITY, fill_gaps=True, tables=peft_tables)
