"""How a task's inputs reach its PE: the protocol, and the `ideal` interconnect."""

from collections.abc import Sequence
from math import inf
from typing import Protocol

from soc_sim.engines.processes.state import Copy, ResourceState, TaskState


class Interconnect(Protocol):
    def connect(self, consumer: Copy) -> None:
        """The copy has been assigned."""

    def disconnect(self, consumer: Copy) -> None:
        """The copy has been retracted."""

    def send_outputs(self, sender: Copy) -> None:
        """The copy has finished."""

    def settle_inputs(self, consumer: Copy) -> bool:
        """Once its parents are done: sets `ready`, `transfer` and `cause`, if all is known."""

    def deliveries(self, task: TaskState, pe: ResourceState, assigned: float) -> Sequence[float]:
        """When each parent's data is expected on the PE, for a copy assigned at that time."""

    def inputs_at(self, task: TaskState, pe: ResourceState, assigned: float) -> float:
        """The latest of those and of `assigned`."""


class IdealInterconnect:
    """Data sets out for every PE when its parent finishes, and nothing slows it."""

    def connect(self, consumer: Copy) -> None:
        pass

    def disconnect(self, consumer: Copy) -> None:
        pass

    def send_outputs(self, sender: Copy) -> None:
        pass

    def settle_inputs(self, consumer: Copy) -> bool:
        job, here = consumer.task.job, consumer.resource.index
        ready, cause = job.admitted_tick, None
        for parent, delays in consumer.task.inputs:
            delivery, sender = inf, None
            for copy in job.tasks[parent].copies:
                if copy.finished:
                    time = copy.finish_tick + delays[copy.resource.index][here]
                    if time < delivery:
                        delivery, sender = time, copy
            if delivery >= ready:
                ready, cause = delivery, sender
        consumer.ready, consumer.cause = ready, cause
        consumer.transfer = ready - cause.finish_tick if cause else 0.0
        if consumer.assigned > ready and len(consumer.task.inputs) > 1:
            self._blame_the_assignment(consumer)
        return True

    def _blame_the_assignment(self, consumer: Copy) -> None:
        """Its data was there first, so the parent that made it ready is what held it up."""
        task, ready = consumer.task, consumer.ready
        if cause := task.last_parent_done(ready):
            delay = dict(task.inputs)[cause.task.index][cause.resource.index][
                consumer.resource.index
            ]
            consumer.cause, consumer.transfer = cause, min(delay, ready - cause.finish_tick)

    def deliveries(self, task: TaskState, pe: ResourceState, assigned: float) -> list[float]:
        tasks, here = task.job.tasks, pe.index
        return [
            min(
                [c.finish_tick + delays[c.resource.index][here] for c in tasks[parent].copies],
                default=inf,
            )
            for parent, delays in task.inputs
        ]

    def inputs_at(self, task: TaskState, pe: ResourceState, assigned: float) -> float:
        # Every placement comes here, and going through `deliveries` slows a run by a tenth.
        ready, tasks, here = assigned, task.job.tasks, pe.index
        for parent, delays in task.inputs:
            delivery = inf
            for copy in tasks[parent].copies:
                time = copy.finish_tick + delays[copy.resource.index][here]
                if time < delivery:
                    delivery = time
            if delivery > ready:
                ready = delivery
        return ready
