"""Steps that the planners share."""

from collections.abc import Iterator, Sequence

from soc_sim.interface import Event, Job, JobAdmitted, Retract, Task, View


def admitted_jobs(events: Sequence[Event]) -> list[Job]:
    return [event.job for event in events if isinstance(event, JobAdmitted)]


def retract_unstarted(view: View) -> list[Retract]:
    """Withdraws everything that the live jobs have queued."""
    return [
        Retract(queued.task, resource)
        for resource in view.resources
        for queued in view.queue(resource)
        if queued.task.job.tasks_left
    ]


def unassigned_tasks(view: View) -> Iterator[Task]:
    for job in view.jobs:
        for task in job.tasks:
            if task.status in ("blocked", "ready"):
                yield task
