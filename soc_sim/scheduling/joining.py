"""Lets a new scheduler join a run that is under way. What is assigned already stays so."""

from collections.abc import Iterable, Iterator, Sequence

from soc_sim.scheduling.interface import (
    Action,
    Assign,
    Duplicate,
    Event,
    JobAdmitted,
    Scheduler,
    TaskReady,
    View,
    WakeUp,
    is_unassigned,
)


def joining_actions(scheduler: Scheduler, view: View) -> Iterator[Action]:
    """Its answer to being told of every live job and ready task, as if they had just come."""
    events: list[Event] = [*map(JobAdmitted, view.jobs), *map(TaskReady, view.ready)]
    if heard := heard_by(scheduler, events):
        yield from still_open(scheduler.decide(heard, view) or (), view)


def heard_by(scheduler: Scheduler, events: Sequence[Event]) -> list[Event]:
    kinds = getattr(scheduler, "wakes_on", None)
    return [e for e in events if kinds is None or type(e) in kinds or isinstance(e, WakeUp)]


def still_open(actions: Iterable[Action], view: View) -> Iterator[Action]:
    for action in actions:
        if isinstance(action, Assign) and not is_unassigned(action.task):
            continue
        if isinstance(action, Duplicate) and any(
            copy.resource is action.resource for copy in view.executions(action.task)
        ):
            continue
        yield action
