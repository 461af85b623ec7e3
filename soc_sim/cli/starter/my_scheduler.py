from soc_sim import Assign


class Greedy:
    """Sends each ready task to the resource where it would finish first."""

    def decide(self, events, view):
        for task in view.ready:
            yield Assign(task, min(view.candidates(task), key=lambda r: view.finish_time(task, r)))
