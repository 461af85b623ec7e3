"""What another scheduler would assign next, for an agent to imitate."""

from collections.abc import Callable, Collection, Mapping
from operator import attrgetter
from typing import Any

from soc_sim.schedulers.learned.observation import may_assign
from soc_sim.schedulers.planning import unassigned_tasks
from soc_sim.scheduling.interface import Execution, Scheduler, Task, View
from soc_sim.scheduling.rules.rule import Rule

# An action cannot express a duplicate.
EXPERT_OPTIONS: Mapping[str, Mapping[str, Any]] = {"anneal": {"duplicate": False}}


class Expert:
    """It plays the scheduler out on a fork, and reads that schedule off in order of start. The
    plan is kept for as long as it is followed and no new job comes."""

    def __init__(self, new_scheduler: Callable[[], Scheduler]) -> None:
        self._new_scheduler = new_scheduler
        self._plan: dict[Task, int] = {}
        self.has_overtaken = False
        """Whether it has moved or overtaken a task in a queue, which no action can do."""

    def choice(self, view: View, among: Collection[Task]) -> tuple[Task, int]:
        """One of those tasks, and the index of its PE."""
        return next((t, pe) for t, pe in self.plan(view).items() if t in among and may_assign(t))

    def plan(self, view: View) -> dict[Task, int]:
        """The PE of each unassigned task, in order of start."""
        if not self._is_followed(view):
            self._plan = self._played_out(view)
        return self._plan

    def _is_followed(self, view: View) -> bool:
        for task, pe in list(self._plan.items()):
            if copies := view.executions(task):
                if copies[0].resource.index != pe:
                    return False
                del self._plan[task]
        return len(self._plan) == len(list(unassigned_tasks(view)))

    def _played_out(self, view: View) -> dict[Task, int]:
        plan, overtakes = _schedule(self._new_scheduler(), view)
        if overtakes:
            self.has_overtaken = True
            # At the end of the queue whose gap it was meant for, a task could wait very long.
            if isinstance(rule := self._new_scheduler(), Rule) and rule.fill_gaps:
                rule.fill_gaps = False
                plan, _ = _schedule(rule, view)
        return plan


def _schedule(scheduler: Scheduler, view: View) -> tuple[dict[Task, int], bool]:
    """The plan, and whether it moves a queued task or starts another before it."""
    fork = view.fork()
    fork.run(scheduler)

    def first_copy(task: Task) -> Execution:
        return min(fork.view.executions(fork.own(task)), key=attrgetter("finish"))

    firsts = {task: first_copy(task) for task in unassigned_tasks(view)}
    queued = [(pe.index, first_copy(copy.task)) for pe in view.resources for copy in view.queue(pe)]
    lasts = {pe: copy.start for pe, copy in queued}
    overtakes = any(copy.resource.index != pe for pe, copy in queued) or any(
        copy.start < lasts.get(copy.resource.index, 0) for copy in firsts.values()
    )
    in_order = sorted(firsts, key=lambda task: (firsts[task].start, firsts[task].finish))
    return {task: firsts[task].resource.index for task in in_order}, overtakes
