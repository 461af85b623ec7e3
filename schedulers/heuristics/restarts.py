"""Keeps replanning from starving a task of its data."""

from collections.abc import Iterable

from soc_sim.scheduling.interface import Retract, Task, View

MOST_RESTARTS = 3


class RestartLimit:
    """On a shared interconnect a retraction cancels the task's transfers. Were arrivals closer
    together than a transfer is long, replanning at each of them would never let the task run.
    """

    def __init__(self) -> None:
        self._restarts: dict[Task, int] = {}

    def allowed(self, retractions: Iterable[Retract], view: View) -> list[Retract]:
        """Counts them, and leaves out those of tasks that have lost their transfers too often."""
        self._restarts = {task: n for task, n in self._restarts.items() if task.job.tasks_left}
        return [retraction for retraction in retractions if self._allows(retraction, view)]

    def _allows(self, retraction: Retract, view: View) -> bool:
        if not _restarts_transfers(retraction, view):
            return True
        count = self._restarts[retraction.task] = self._restarts.get(retraction.task, 0) + 1
        return count <= MOST_RESTARTS


def _restarts_transfers(retraction: Retract, view: View) -> bool:
    task, job = retraction.task, retraction.task.job
    if task.parents_left or not job.graph.routes.shared:
        return False
    return any(
        volume and all(c.resource is not retraction.resource for c in view.executions(job.tasks[p]))
        for p, volume in job.graph.parents[task.index]
    )
