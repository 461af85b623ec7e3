"""`view.fork()`. `soc_sim.scheduling.interface.Fork` documents each member."""

from dataclasses import fields, replace
from typing import Any, Protocol

from soc_sim.engines.processes.state import ResourceState, TaskState
from soc_sim.scheduling.interface import Action, Event, Scheduler, Task, View
from soc_sim.scheduling.joining import heard_by, joining_actions, still_open


class Run(Protocol):
    view: View

    def advance(self) -> list[Event]: ...

    def apply(self, action: Action) -> None: ...


class EngineFork:
    def __init__(self, run: Run) -> None:
        self.view = run.view
        self._run = run
        self._jobs: dict[int, Any] = {job.id: job for job in self.view.jobs}

    def own(self, task: Task) -> Task:
        job = self._jobs.get(task.job.id)
        return job.tasks[task.index] if job else task

    def apply(self, action: Action) -> None:
        if isinstance(action, Action):
            parts = {field.name: getattr(action, field.name) for field in fields(action)}
            action = replace(action, **{name: self._own(part) for name, part in parts.items()})
        self._run.apply(action)

    def run(self, scheduler: Scheduler) -> dict[int, float]:
        run, view = self._run, self.view
        for action in joining_actions(scheduler, view):
            run.apply(action)
        while events := run.advance():
            if heard := heard_by(scheduler, events):
                for action in still_open(scheduler.decide(heard, view) or (), view):
                    run.apply(action)
        return {number: job.last.finish for number, job in self._jobs.items()}

    def _own(self, part: Any) -> Any:
        if isinstance(part, ResourceState):
            return self.view.resources[part.index]
        return self.own(part) if isinstance(part, TaskState) else part
