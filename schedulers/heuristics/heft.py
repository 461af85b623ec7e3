"""Heterogeneous earliest finish time (Topcuoglu, Hariri and Wu 2002)."""

from collections.abc import Iterator, Sequence

from soc_sim.model.graph import Graph
from soc_sim.model.ticks import whole
from soc_sim.schedulers.heuristics.list_scheduler import ListScheduler
from soc_sim.schedulers.heuristics.ranks import graph_order, task_order, upward_ticks
from soc_sim.schedulers.heuristics.restarts import RestartLimit
from soc_sim.schedulers.planning import retract_unstarted, unassigned_tasks
from soc_sim.scheduling.interface import Action, Event, View
from soc_sim.scheduling.list_rule import ListRule, Order, RuleTables, When


def heft_tables(graph: Graph) -> RuleTables:
    ranks = list(map(whole, upward_ticks(graph)))
    return RuleTables(ranks, graph_order(graph, ranks))


class Heft(ListScheduler):
    """Plans each job at admission: by upward rank, each task in the gap where it ends first."""

    rule = ListRule(When.ADMITTED, Order.PRIORITY, fill_gaps=True, tables=heft_tables)

    def __init__(self, replan: bool = False) -> None:
        self._replan = replan
        self._restart_limit = RestartLimit()
        self.beyond_its_rule = "the option 'replan'" if replan else ""

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Action]:
        return self._plan_all_again(view) if self._replan else super().decide(events, view)

    def _plan_all_again(self, view: View) -> Iterator[Action]:
        yield from self._restart_limit.allowed(retract_unstarted(view), view)
        tasks = list(unassigned_tasks(view))
        ranks = {job: self._tables(job.graph, view).priorities for job in view.jobs}
        yield from self.place(task_order(tasks, [ranks[t.job][t.index] for t in tasks]), view)
