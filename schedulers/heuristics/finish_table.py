"""When each of many tasks would finish on each resource, for rules that weigh all the pairs."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from soc_sim.scheduling.interface import Assign, Task, View


class FinishTable:
    """Follows the placements of one decision, and asks the view again only for what they change."""

    def __init__(self, tasks: Sequence[Task], view: View) -> None:
        self.waiting = np.zeros(0, int)
        """The rising places in `tasks` of those that were added and are not placed yet."""
        self._tasks, self._resources, self._exact = tasks, view.resources, view.in_ticks
        self._inputs_at, self._durations = np.zeros((2, len(tasks), len(view.resources)))
        graph = tasks[0].job.graph
        self._on_clusters = graph.batch is not None
        self._inputs_wait = graph.routes.shared

    def add(self, numbers: Sequence[int]) -> None:
        """Their parents must be assigned."""
        if numbers:
            self.waiting = np.union1d(self.waiting, numbers)
            self._measure(numbers, range(len(self._resources)))

    def finishes(self) -> np.ndarray:
        """In ticks, at the end of the queue, for each of `waiting` and each resource."""
        exact, durations = self._exact, self._durations[self.waiting]
        if self._on_clusters:
            return exact.earliest + durations
        free = [max(exact.free_at(resource), exact.earliest) for resource in self._resources]
        return np.asarray(np.maximum(self._inputs_at[self.waiting], free) + durations)

    def place(self, number: int, column: int) -> Iterator[Assign]:
        earliest = self._exact.earliest
        self.waiting = self.waiting[self.waiting != number]
        yield Assign(self._tasks[number], self._resources[column])
        if self._on_clusters:
            self._measure(self.waiting, [column])
        elif self._inputs_wait and self._exact.earliest > earliest:
            # Data that waits for its consumer's assignment is delayed by each one's overhead.
            self._measure(self.waiting, range(len(self._resources)))

    def _measure(self, numbers: Iterable[int], columns: Sequence[int]) -> None:
        exact = self._exact
        for number in numbers:
            task = self._tasks[number]
            for column in columns:
                pair = task, self._resources[column]
                if self._on_clusters:
                    self._durations[number, column] = exact.finish_time(*pair) - exact.earliest
                else:
                    self._durations[number, column] = exact.run_time(*pair)
                    self._inputs_at[number, column] = exact.inputs_at(*pair)
