"""The Python reader of a `ListRule`. `compiled.deciding` is the other."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress
from typing import Any

from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.schedulers.heuristics.earliest_first import earliest_first
from soc_sim.schedulers.heuristics.ranks import PerGraph
from soc_sim.schedulers.planning import admitted_jobs
from soc_sim.scheduling.interface import (
    Action,
    Assign,
    Event,
    JobAdmitted,
    Resource,
    Slot,
    Task,
    TaskReady,
    View,
)
from soc_sim.scheduling.list_rule import Choice, ListRule, Order, RuleTables, When


class ListScheduler:
    rule: ListRule
    wakes_on: tuple[type, ...]
    beyond_its_rule = ""
    """What it does that `rule` does not describe, and so keeps it off the compiled engine."""
    _turn = 0

    def __init_subclass__(cls) -> None:
        if "rule" in vars(cls) and "wakes_on" not in vars(cls):
            cls.wakes_on = (JobAdmitted,) if cls.rule.when is When.ADMITTED else (TaskReady,)

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Action]:
        if self.rule.order is Order.EARLIEST_FINISH:
            return earliest_first(view)
        return self.place(self._tasks_in_order(events, view), view)

    def place(self, tasks: Iterable[Task], view: View) -> Iterator[Assign]:
        rule, best_slot = self.rule, view.in_ticks.best_slot
        for task in tasks:
            if rule.choice is not Choice.EARLIEST_FINISH:
                yield Assign(task, self._simple_choice(task, view))
            elif rule.tables and (biases := self._tables(task.job.graph, view).biases):
                resource, _, _, before = self._biased_slot(task, biases[task.index], view)
                yield Assign(task, resource, before)
            else:
                resource, _, _, before = best_slot(task, None, rule.fill_gaps)
                yield Assign(task, resource, before)

    def compiled_arrays(self, scenario: ChipScenario) -> tuple[Any, Any]:
        from soc_sim.engines.compiled.tables import chip_arrays

        graphs, tables = scenario.graphs, self.rule.tables
        return chip_arrays(graphs, list(map(tables, graphs)) if tables else []), None

    @cached_property
    def _tables(self) -> PerGraph[RuleTables]:
        tables = self.rule.tables
        return PerGraph(lambda graph, view: tables(graph) if tables else RuleTables(()))

    def _tasks_in_order(self, events: Sequence[Event], view: View) -> Sequence[Task]:
        if self.rule.when is When.ADMITTED:
            jobs = admitted_jobs(events)
            return [
                job.tasks[index] for job in jobs for index in self._tables(job.graph, view).order
            ]
        ready = view.ready
        if self.rule.order is Order.PRIORITY and len(ready) > 1:
            return sorted(ready, key=lambda t: -self._tables(t.job.graph, view).priorities[t.index])
        return ready

    def _biased_slot(self, task: Task, biases: Sequence[float], view: View) -> Slot:
        best_slot, fill_gaps = view.in_ticks.best_slot, self.rule.fill_gaps
        slots = [best_slot(task, (pe,), fill_gaps) for pe in view.candidates(task)]
        return min(slots, key=lambda slot: slot.finish + biases[slot.resource.index])

    def _simple_choice(self, task: Task, view: View) -> Resource:
        candidates = view.candidates(task)
        if self.rule.choice is Choice.RANDOM:
            return candidates[int(view.rng.random() * len(candidates))]
        if self.rule.choice is Choice.IN_TURN:
            chosen = next((r for r in candidates if r.index >= self._turn), candidates[0])
            self._turn = chosen.index + 1
            return chosen
        exact = view.in_ticks
        ticks = [exact.run_time(task, resource) for resource in candidates]
        least = min(ticks)
        return min(compress(candidates, [time == least for time in ticks]), key=exact.free_at)
