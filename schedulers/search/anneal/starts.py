"""Where a search starts: the standing plan, with the new jobs added in several ways."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from soc_sim.model.graph import Graph
from soc_sim.schedulers.heuristics.cpop import cpop_plan
from soc_sim.schedulers.heuristics.peft import peft_tables
from soc_sim.schedulers.heuristics.ranks import task_order, upward_rank_order
from soc_sim.schedulers.search.timer import NONE, TWINS, Plan, Problem, blank_plan, inputs_at
from soc_sim.scheduling.interface import Job, Task, View
from soc_sim.support.jit import compiled, unsigned

# A list scheduler that adds this much of a run time to the finish leans towards fast PEs.
_LEANINGS = (0.0, 0.5, 1.5, 4.0)


class StartRule(NamedTuple):
    order: list[int]
    biases: np.ndarray
    """[task, PE]: added to the finish when the PE is chosen."""


def list_rules(graph: Graph, view: View) -> list[StartRule]:
    """PEFT, CPOP, HEFT, and HEFTs that lean towards fast PEs."""
    times = np.nan_to_num(graph.tick_table, posinf=0)
    peft, cpop, by_rank = (
        peft_tables(graph),
        cpop_plan(graph, view),
        upward_rank_order(graph, view),
    )
    on_path = np.zeros_like(times)
    for pe in cpop.fastest[:1]:
        on_path[list(cpop.critical)] = np.where(np.arange(times.shape[1]) == pe, 0, math.inf)
    return [
        StartRule(list(peft.order), np.array(peft.biases)),
        StartRule(cpop.order, on_path),
        *(StartRule(by_rank, share * times) for share in _LEANINGS),
    ]


class Starts:
    def __init__(
        self, problem: Problem, tasks: Sequence[Task], new_jobs: Sequence[Job], view: View
    ) -> None:
        self._problem = problem
        number = {task: index for index, task in enumerate(tasks)}
        self._spans = [slice(number[job.tasks[0]], number[job.tasks[-1]] + 1) for job in new_jobs]
        standing = [task for task in tasks if task.status == "queued"]
        copies = [sorted(view.executions(task), key=lambda copy: copy.finish) for task in standing]
        self._order = [number[t] for t in task_order(standing, [-each[0].start for each in copies])]
        self._pes = {
            number[task]: [copy.resource.index for copy in each]
            for task, each in zip(standing, copies, strict=True)
        }

    def by_list_rules(self, rules: Sequence[Sequence[StartRule]]) -> Iterator[Plan]:
        """`rules` has a row for each new job. These plans have no duplicates."""
        pinned = np.full(self._problem.times.shape, math.inf)
        pinned[list(self._pes), [pes[0] for pes in self._pes.values()]] = 0
        for column in zip(*rules, strict=True):
            order, biases = list(self._order), pinned.copy()
            for span, rule in zip(self._spans, column, strict=True):
                order += [span.start + index for index in rule.order]
                biases[span] = rule.biases + self._problem.prices[span]
            plan = blank_plan(order)
            list_schedule(self._problem, plan, biases)
            yield plan

    def followed_by(self, solos: Sequence[Plan]) -> Plan:
        """The standing plan as it is, then each new job's own."""
        orders = [solo.order + span.start for span, solo in zip(self._spans, solos, strict=True)]
        plan = blank_plan([*self._order, *(task for order in orders for task in order.tolist())])
        for task, (first, *extra) in self._pes.items():
            plan.pins[task] = first
            plan.twins[task, : len(extra)] = extra[:TWINS]
        for span, solo in zip(self._spans, solos, strict=True):
            plan.pins[span], plan.twins[span] = solo.pins, solo.twins
        return plan


@compiled
def list_schedule(p: Problem, plan: Plan, biases: np.ndarray) -> None:
    """Takes the tasks in order, each to the idle gap with the least finish plus bias. Then
    rewrites the plan so that timing it gives that schedule."""
    count, pes = p.times.shape
    # Each PE's tasks are a list linked from its last, where most searches end at once.
    last, previous = np.full(pes, NONE), np.full(count, NONE)
    starts = np.zeros(count)
    for task in plan.order:
        least, here, follower = math.inf, NONE, NONE
        for pe in range(pes):
            duration = p.times[task, pe]
            if duration + biases[task, pe] == math.inf:
                continue
            ready = max(inputs_at(p, plan, unsigned(task), pe), p.free[pe])
            after = last[pe]
            start, before = ready if after == NONE else max(ready, plan.finishes[after]), NONE
            while after != NONE and starts[after] >= ready + duration:
                ahead = previous[after]
                opening = ready if ahead == NONE else max(ready, plan.finishes[ahead])
                fits = opening + duration <= starts[after]
                if fits and opening < plan.finishes[after]:
                    start, before = opening, after
                after = ahead
            if start + duration + biases[task, pe] < least:
                least, here, follower = start + duration + biases[task, pe], pe, before
                starts[task] = start
        plan.pins[task] = plan.pes[task] = here
        plan.finishes[task] = starts[task] + p.times[task, here]
        if follower == NONE:
            previous[task], last[here] = last[here], task
        else:
            previous[task], previous[follower] = previous[follower], task
    # A task that takes no time sorts ahead of one that starts with it, and parents stay first.
    middles = (starts + plan.finishes)[plan.order]
    plan.order[:] = plan.order[np.argsort(middles, kind="mergesort")]
