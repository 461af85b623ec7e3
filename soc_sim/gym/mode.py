"""What an agent sees and may do. Training and deployment share this one encoding."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from soc_sim.errors import InputError, unknown
from soc_sim.gym.flat import LARGEST_INPUT, FlatEncoder
from soc_sim.schedulers.learned.graph_observation import LARGEST, GraphEncoder, may_assign
from soc_sim.scheduling.interface import Assign, Task, View

_CHOICES = {"observation": ("flat", "graph"), "action": ("pe", "task_and_pe")}


class Decision(NamedTuple):
    observation: Any
    mask: np.ndarray
    tasks: list[Task]
    """Action `n` gives task `n // PEs` to PE `n % PEs`."""

    def assign(self, action: int, view: View) -> Assign:
        row, pe = divmod(action, len(view.resources))
        return Assign(self.tasks[row], view.resources[pe])


class Mode:
    def __init__(
        self, observation: str, action: str, max_tasks: int | None, max_edges: int | None
    ) -> None:
        for key, value in {"observation": observation, "action": action}.items():
            if value not in _CHOICES[key]:
                raise InputError(unknown(key, value, _CHOICES[key]))
        self.picks_task = action == "task_and_pe"
        self.is_plain = observation == "flat" and not self.picks_task
        self._is_graph = observation == "graph"
        self._flat, self._graph = FlatEncoder(), GraphEncoder(max_tasks, max_edges)

    def has_choice(self, view: View) -> bool:
        if self.picks_task:
            return any(may_assign(task) for job in view.jobs for task in job.tasks)
        return bool(view.ready)

    def decision(self, view: View) -> Decision:
        """With nothing to assign, the observation is empty and the mask allows everything."""
        pes = len(view.resources)
        task = None if self.picks_task else next(iter(view.ready), None)
        if self.is_plain and not task:
            return Decision(np.zeros(FlatEncoder.size(pes), np.float32), np.ones(pes, bool), [])
        if task and self.is_plain:
            mask = np.isfinite(task.job.graph.times[task.index])
            return Decision(self._flat.encode(task, view), mask, [task])
        arrays, tasks = self._graph.encode(view, task)
        allowed = arrays["mask"].astype(bool)
        mask = allowed.ravel() if self.picks_task else allowed.max(0)
        observation = arrays if self._is_graph else _flattened(arrays)
        return Decision(observation, mask | ~mask.any(), [task] if task else tasks)

    def space_of(self, observation: Any) -> spaces.Space[Any]:
        if self.is_plain:
            return spaces.Box(0, LARGEST_INPUT, observation.shape, np.float32)
        if not self._is_graph:
            return spaces.Box(-LARGEST, LARGEST, observation.shape, np.float32)
        bounds: dict[str, tuple[float, float]] = {
            "mask": (0, 1),
            "edge_index": (0, len(observation["tasks"]) - 1),
        }
        return spaces.Dict(
            {
                name: spaces.Box(*bounds.get(name, (-LARGEST, LARGEST)), array.shape, array.dtype)
                for name, array in observation.items()
            }
        )


def _flattened(arrays: dict[str, np.ndarray]) -> np.ndarray:
    return np.concatenate([arrays[name].ravel() for name in ("tasks", "pes", "pairs")])
