"""A processing element: one task at a time, without pre-emption, strictly in queue order."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

from soc_sim.engine.clock import Alarm, Clock, Process
from soc_sim.interface import TaskStarted

if TYPE_CHECKING:
    from soc_sim.engine.board import Board
    from soc_sim.engine.forecast import Forecast
    from soc_sim.engine.gaps import Gaps
    from soc_sim.engine.state import Copy


class PE:
    __slots__ = (
        "_alarm",
        "_next_start",
        "busy_time",
        "free",
        "gaps",
        "index",
        "last_finish",
        "name",
        "queue",
        "running",
        "type",
    )

    def __init__(self, index: int, name: str, kind: str, clock: Clock) -> None:
        self.index = index
        self.name = name
        self.type = kind
        self.queue: list[Copy] = []
        self.running: Copy | None = None
        self.busy_time = 0.0
        self.last_finish = 0.0
        self.free = 0.0
        """The forecast of when the queue will be empty."""
        self.gaps: Gaps | None = None
        """The forecast's idle gaps, kept only while a scheduler asks for them."""
        self._alarm = Alarm(clock)
        self._next_start = 0.0

    def process(self, board: Board, forecast: Forecast, watts: float) -> Process:
        alarm, queue, noise = self._alarm, self.queue, board.noise
        while True:
            yield alarm
            start = self._next_start
            copy = self.running = queue.pop(0)
            task = copy.task
            duration = task.times[self.index]
            copy.started = True
            if copy.start != start:
                copy.start, copy.finish = start, start + duration
                forecast.stale = True
            if self.gaps:
                self.gaps.expire(copy)
            if board.tell_started:
                board.events.append(TaskStarted(task, self))
            if noise:
                duration *= noise[task.job][task.index]
            finish = start + duration

            yield alarm.rearm().set(finish)
            alarm.rearm()
            copy.finish = self.last_finish = finish
            self.busy_time += duration
            task.job.energy += watts * duration
            board.finish(copy)
            self.running = None
            if queue:
                self.reconsider(finish)

    def reconsider(self, now: float) -> None:
        """Sets the alarm for when the head of the queue can start, from what has happened."""
        if self.running:
            return
        if not self.queue or self.queue[0].task.parents_left:
            self._alarm.cancel()
            return
        copy = self.queue[0]
        job = copy.task.job
        here = self.index
        ready, source = job.admitted, None
        for parent, delays in copy.task.inputs:
            delivery, sender = inf, None
            for candidate in job.tasks[parent].copies:
                if candidate.finished:
                    time = candidate.finish + delays[candidate.resource.index][here]
                    if time < delivery:
                        delivery, sender = time, candidate
            if delivery >= ready:
                ready, source = delivery, sender
        copy.ready, copy.source = ready, source
        self._next_start = start = ready if ready > now else now
        self._alarm.set(start)

    def __repr__(self) -> str:
        return f"<PE {self.name}>"
