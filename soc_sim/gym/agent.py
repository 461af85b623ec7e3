"""What an agent sees and may do, in `SchedulingEnv` and as a scheduler. Both use one encoding."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from soc_sim.errors import InputError, SchedulerError, unknown
from soc_sim.schedulers.learned.observation import (
    LARGEST,
    GraphEncoder,
    graph_features,
    ticks_since_admission,
    time_scale,
)
from soc_sim.schedulers.learned.scene import ViewScene
from soc_sim.scheduling.interface import Action, Event, Task, TaskFinished, TaskReady, View

_TASK_INPUTS = 6
_PE_INPUTS = 5
_LARGEST_INPUT = 20.0
_CHOICES = {"observation": ("flat", "graph"), "action": ("pe", "task_and_pe", "late")}


class Decision(NamedTuple):
    observation: Any
    mask: np.ndarray
    tasks: list[Task]
    """Action `n` gives task `n // PEs` to PE `n % PEs`."""


class Mode:
    def __init__(
        self, observation: str, action: str, max_tasks: int | None, max_edges: int | None
    ) -> None:
        for key, value in {"observation": observation, "action": action}.items():
            if value not in _CHOICES[key]:
                raise InputError(unknown(key, value, _CHOICES[key]))
        self.picks_task, self.is_late = action != "pe", action == "late"
        self.is_plain = observation == "flat" and not self.picks_task
        self.is_graph = observation == "graph"
        self._graph = GraphEncoder(max_tasks, max_edges)
        self._action = action

    def begin_instant(self, view: View) -> None:
        self._scene = ViewScene(view, self._action)

    def has_choice(self) -> bool:
        return self._scene.has_choice()

    def decision(self) -> Decision:
        """With nothing to assign, the observation is empty and the mask allows everything."""
        view, late = self._scene.view, self._scene.late
        pes = len(view.resources)
        first = [] if self.picks_task else list(view.ready[:1])
        if self.is_plain and not first:
            empty = np.zeros(_TASK_INPUTS + pes * _PE_INPUTS, np.float32)
            return Decision(empty, np.ones(pes, bool), [])
        if self.is_plain:
            mask = np.isfinite(first[0].job.graph.times[first[0].index])
            return Decision(self._task_and_pes(first[0], view), mask, first)
        arrays, tasks = self._graph.encode(view, late.open_tasks() if late else first, late)
        if late and tasks:
            arrays["mask"][-1, -1] = not all(map(late.is_idle, view.resources))
        return Decision(self.observation_of(arrays), self.mask_of(arrays["mask"]), first or tasks)

    def observation_of(self, arrays: dict[str, np.ndarray]) -> Any:
        """The arrays may have a first axis by environment, as may the next method's."""
        if self.is_graph:
            return arrays
        shape = (*arrays["mask"].shape[:-2], -1)
        return np.concatenate([arrays[n].reshape(shape) for n in ("tasks", "pes", "pairs")], -1)

    def mask_of(self, pairs: np.ndarray) -> np.ndarray:
        allowed = pairs.astype(bool)
        mask: Any = allowed.reshape(*pairs.shape[:-2], -1) if self.picks_task else allowed.any(-2)
        mask[~mask.any(-1)] = True
        return np.asarray(mask)

    def choice(self, decision: Decision, action: int, view: View) -> tuple[Any, Any]:
        """The task and the PE. Both are None for the action that lets all tasks wait."""
        row, pe = divmod(action, len(view.resources))
        if self.is_late and action == len(decision.mask) - 1:
            return None, None
        return decision.tasks[row], view.resources[pe]

    def carry_out(self, task: Any, pe: Any) -> Sequence[Action]:
        if task:
            return self._scene.choose(task, pe.index)
        assert self._scene.late
        self._scene.late.let_all_wait()
        return []

    def _task_and_pes(self, task: Task, view: View) -> np.ndarray:
        """One ready task and the PEs, as a vector."""
        job, exact = task.job, view.in_ticks
        scale = time_scale([graph_features(live.graph) for live in view.jobs])
        mean, _, rank, _, _ = graph_features(job.graph).times[task.index]
        counts = [job.tasks_left, len(view.jobs), len(view.ready)]
        earliest = exact.best_slot(task).finish
        pes = np.zeros((len(view.resources), _PE_INPUTS))
        for pe in view.candidates(task):
            waits = exact.free_at(pe) - exact.now, exact.inputs_at(task, pe) - exact.now
            later = exact.finish_time(task, pe) - earliest
            pes[pe.index] = scale, exact.run_time(task, pe), *waits, later
        times = np.array([mean, rank, ticks_since_admission(job, view)])
        inputs = np.concatenate([times / scale, counts, pes.ravel() / scale])
        return np.asarray(np.log1p(inputs).clip(0, _LARGEST_INPUT), np.float32)

    def space_of(self, observation: Any) -> spaces.Space[Any]:
        if self.is_plain:
            return spaces.Box(0, _LARGEST_INPUT, observation.shape, np.float32)
        if not self.is_graph:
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


class _WakesOn:
    """On the class too, where a subclass may extend it."""

    def __get__(self, agent: Any, kind: Any) -> tuple[type, ...]:
        return (TaskReady, TaskFinished) if (agent or kind).action == "late" else (TaskReady,)


class AgentScheduler(ABC):
    """Subclass it, and give the four settings the values that the environment had.

    Without `max_tasks` and `max_edges` nothing is padded, which suits a graph network.
    """

    observation = "flat"
    action = "pe"
    max_tasks: int | None = None
    max_edges: int | None = None
    wakes_on: Any = _WakesOn()

    @abstractmethod
    def act(self, observation: Any, mask: np.ndarray) -> int:
        """An action whose entry in the mask is true."""

    @cached_property
    def _mode(self) -> Mode:
        # A released subclass may use these names for things of its own.
        words = [(self.observation, "flat"), (self.action, "pe")]
        observation, action = (word if isinstance(word, str) else usual for word, usual in words)
        return Mode(observation, action, self.max_tasks, self.max_edges)

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Action]:
        self._mode.begin_instant(view)
        while self._mode.has_choice():
            decision = self._mode.decision()
            action = int(self.act(decision.observation, decision.mask))
            picks_task = self._mode.picks_task
            if not 0 <= action < len(decision.mask) or (picks_task and not decision.mask[action]):
                problem = "the mask forbids" if picks_task else "is no PE"
                raise SchedulerError(
                    f"{type(self).__name__}.act returned {action}, which {problem}"
                )
            yield from self._mode.carry_out(*self._mode.choice(decision, action, view))
