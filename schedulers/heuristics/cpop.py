"""Critical path on a processor (Topcuoglu, Hariri and Wu 2002)."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from soc_sim.model.graph import Graph
from soc_sim.model.ticks import whole
from soc_sim.schedulers.heuristics.ranks import PerGraph, downward_ticks, graph_order, upward_ticks
from soc_sim.schedulers.planning import admitted_jobs
from soc_sim.scheduling.interface import Assign, Event, JobAdmitted, View


class CpopPlan(NamedTuple):
    order: list[int]
    critical: frozenset[int]
    fastest: list[int]
    """The PEs that run the whole critical path fastest; none, if no PE can run it all."""


class Cpop:
    wakes_on = (JobAdmitted,)

    def __init__(self) -> None:
        self._plan = PerGraph(cpop_plan)

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Assign]:
        for job in admitted_jobs(events):
            order, critical, fastest = self._plan(job.graph, view)
            # The paper has one job on an empty machine. On a stream, equal PEs differ in load.
            host = sorted((view.resources[pe] for pe in fastest), key=view.free_at)[:1]
            for index in order:
                among = host if host and index in critical else None
                slot = view.in_ticks.best_slot(job.tasks[index], among, fill_gaps=True)
                yield Assign(job.tasks[index], slot.resource, slot.before)


def cpop_plan(graph: Graph, view: View) -> CpopPlan:
    upward, downward = upward_ticks(graph), downward_ticks(graph)
    priorities = [whole(up + down) for up, down in zip(upward, downward, strict=True)]
    path = _critical_path(graph, upward)
    totals = graph.tick_table[path].sum(0)
    fastest = np.flatnonzero((totals == totals.min()) & (totals < inf)).tolist()
    return CpopPlan(graph_order(graph, priorities), frozenset(path), fastest)


def _critical_path(graph: Graph, upward: Sequence[float]) -> list[int]:
    """One chain, even when several tie."""
    path = []
    options = {task: upward[task] for task, parents in enumerate(graph.parents) if not parents}
    while options:
        path.append(min((-whole(rest), task) for task, rest in options.items())[1])
        options = {c: graph.routes.mean_delay(v) + upward[c] for c, v in graph.children[path[-1]]}
    return path
