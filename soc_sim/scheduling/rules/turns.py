"""Pre-emption and time slices under `pe_free`. `engines.compiled.preemption` has the same."""

from dataclasses import dataclass
from math import inf

from soc_sim.model.ticks import Timebase
from soc_sim.scheduling.interface import (
    Preempt,
    Resource,
    Retract,
    Task,
    View,
    WakeAt,
    is_unassigned,
    work_on,
)

# Past this, a wake-up's time may not come back as the tick that was meant.
LAST_EXACT_TICK = 1e15


@dataclass(slots=True)
class _Turn:
    since: float
    """When the task became ready, or just after its last slice ended."""
    held: float = 0.0
    """How long it had had its PE by then. Of slices that end together, the longest goes last."""
    used: float = 0.0
    """Of its present slice, before it was last pre-empted."""


class Turns:
    """Settles ties in the order, among tasks that can run on a PE with a time slice."""

    def __init__(self, view: View, preempts: bool) -> None:
        self.preemptive = [pe for pe in view.resources if pe.preemptive and preempts]
        """The PEs whose tasks the rule may stop."""
        slices = ((pe, view.in_ticks.time_slice(pe)) for pe in self.preemptive)
        self.slices = {pe: ticks for pe, ticks in slices if ticks < inf}
        self._turns: dict[Task, _Turn] = {}

    def holders(self, view: View) -> dict[Task, Resource]:
        """The task that comes first on each of those, unless it cannot be stopped."""
        firsts = ((copy.task, pe) for pe in self.preemptive for copy in work_on(pe, view)[:1])
        return {task: pe for task, pe in firsts if _can_be_stopped(task, view)}

    def note_ready(self, task: Task, view: View) -> None:
        if not self.slices.keys().isdisjoint(view.candidates(task)):
            self._turns[task] = _Turn(view.in_ticks.now)

    def note_finished(self, task: Task) -> None:
        self._turns.pop(task, None)

    def tie_of(self, task: Task) -> tuple[float, float]:
        turn = self._turns.get(task)
        return (turn.since, turn.held) if turn else (0.0, 0.0)

    def pass_on_if_due(self, holder: Task, pe: Resource, view: View) -> None:
        """At the end of a slice, it goes behind every equal that is ready by now."""
        turn, ran = self._turns[holder], _ticks_run(holder, view)
        if ran > 0 and not (turn.used + ran) % self.slices[pe]:
            turn.since, turn.held = view.in_ticks.now + 0.5, ran

    def slice_end(self, holder: Task, pe: Resource, view: View) -> float:
        ran, length = _ticks_run(holder, view), self.slices[pe]
        used = (self._turns[holder].used + max(ran, 0)) % length
        return view.in_ticks.now - min(ran, 0) + length - used

    def stop(self, holder: Task, pe: Resource, view: View) -> Preempt | Retract:
        """It keeps the rest of its slice, or a busy task above it could starve its equals."""
        if holder.status != "running":
            return Retract(holder, pe)
        if pe in self.slices:
            turn = self._turns[holder]
            turn.used = (turn.used + max(_ticks_run(holder, view), 0)) % self.slices[pe]
        return Preempt(holder, pe)


def _can_be_stopped(task: Task, view: View) -> bool:
    """On a fork, another scheduler may have placed it early, copied it or placed its children."""
    if task.parents_left:
        return False
    return len(view.executions(task)) == 1 and all(map(is_unassigned, task.children))


def is_fetching(holder: Task, view: View) -> bool:
    """On a shared interconnect, a task that was withdrawn would lose its data, and might so starve.
    The task that takes its PE goes before it in the queue instead."""
    graph = holder.job.graph
    if not (graph.routes.shared and graph.parents[holder.index]) or holder.preemptions:
        return False
    (copy,) = view.executions(holder)
    return not copy.started or graph.timebase.ticks(copy.start) == view.in_ticks.now


def _ticks_run(holder: Task, view: View) -> float:
    """Without its switch and set-up. It is negative until then."""
    ran = view.in_ticks.now - view.in_ticks.computes_from(holder)
    return ran if holder.status == "running" else min(ran, 0.0)


class Alarm:
    """Asks for a wake-up only if none will come sooner."""

    def __init__(self) -> None:
        self._ticks: list[float] = []

    def by(self, tick: float, timebase: Timebase, view: View) -> list[WakeAt]:
        now = view.in_ticks.now
        self._ticks = [each for each in self._ticks if each > now]
        if tick >= min(self._ticks, default=inf):
            return []
        self._ticks.append(tick)
        return [WakeAt(timebase.time(tick))]
