"""A PE whose speed and watts may change while it runs a task."""

from collections.abc import Sequence
from math import inf, nan
from typing import Any

from soc_sim.engines.processes.chip.pe import PE
from soc_sim.engines.processes.chip.power.manager import PowerManager
from soc_sim.engines.processes.state import Copy, TaskState
from soc_sim.model.ticks import whole


class PresentTicks:
    """A task's run time on each PE, at that PE's present frequency."""

    __slots__ = ("nominal", "slowdowns")

    def __init__(self, nominal: Sequence[float], slowdowns: list[float]) -> None:
        self.nominal, self.slowdowns = nominal, slowdowns

    def __getitem__(self, pe: int) -> float:
        ticks, slowdown = self.nominal[pe], self.slowdowns[pe]
        return ticks if slowdown == 1 or ticks == inf else whole(ticks * slowdown)


class ManagedPE(PE):
    __slots__ = (
        "_due",
        "_expected_work",
        "_governor",
        "_power",
        "_since",
        "_slowdown",
        "_work",
        "state",
    )

    def __init__(self, power: PowerManager, *plain: Any) -> None:
        super().__init__(*plain)
        self._power = power
        self.state = next(state for state in power.domains if state.spec is self.domain)
        self._governor = power.governors.get(self.state)
        self._work = self._expected_work = self._since = self._slowdown = self._due = nan

    @property
    def level(self) -> int:
        return self.state.level

    def watts_of(self, task: TaskState) -> float:
        return self.state.lone_task_watts(self._above_idle(task))

    def change(self, slowdown: float, watts: float) -> None:
        """Acts at once on the running task. Work is counted in ticks at the nominal level."""
        copy, now = self.running, self._clock.now
        assert copy
        if now == copy.start_tick:
            copy.speed, copy.watts = 1 / slowdown, watts
        else:
            copy.changes += ((now, 1 / slowdown, watts),)
        if slowdown == self._slowdown or now == self._due:
            return
        done = (now - self._since) / self._slowdown if now > self._since else 0.0
        self._work, self._expected_work = self._work - done, self._expected_work - done
        self._since, self._slowdown = now, slowdown
        copy.finish_tick = now + whole(max(self._expected_work, 0) * slowdown)
        self._due = now + whole(max(self._work, 0) * slowdown)
        self._clock.at(self._due, self._finish_rank, self._finish, copy)

    def end_as_expected(self) -> None:
        if self.running:
            self._work, self._due = (
                self._expected_work,
                max(self.running.finish_tick, self._clock.now),
            )
        super().end_as_expected()

    def _above_idle(self, task: TaskState) -> float:
        return super().watts_of(task) - self._idle_watts

    def _start(self, now: float) -> None:
        if now != self._next_start:
            return
        if self._power.may_start(self, self.state, self._above_idle(self.queue[0].task)):
            super()._start(now)
        else:
            self._next_start = None

    def _run(self, copy: Copy, noise: float) -> None:
        task = copy.task
        self._expected_work = task.job.graph.ticks[task.index][self.index]
        self._work = self._expected_work if noise == 1 else whole(self._expected_work * noise)
        self._since, self._slowdown, self._due = self._clock.now, nan, nan
        copy.changes = []
        self.state.running[self] = self._above_idle(task)
        if self._governor:
            self._governor.note_start(self.index)
        self._power.update(self.state, self)

    def _finish(self, copy: Copy) -> None:
        # Each change of speed leaves an outdated call behind.
        if copy is self.running and self._clock.now == self._due:
            super()._finish(copy)

    def _stop(self, copy: Copy) -> None:
        del self.state.running[self]
        if self._governor:
            self._governor.note_finish(self.index)
        self._power.retry_held()
        self._power.update(self.state)
