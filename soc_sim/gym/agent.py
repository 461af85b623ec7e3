"""Runs an agent that was trained in `SchedulingEnv` as a scheduler."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from soc_sim.errors import SchedulerError
from soc_sim.gym.mode import Mode
from soc_sim.scheduling.interface import Assign, Event, TaskReady, View


class AgentScheduler(ABC):
    """Subclass it, and give the four settings the values that the environment had.

    Without `max_tasks` and `max_edges` nothing is padded, which suits a graph network.
    """

    observation = "flat"
    action = "pe"
    max_tasks: int | None = None
    max_edges: int | None = None
    wakes_on = (TaskReady,)

    @abstractmethod
    def act(self, observation: Any, mask: np.ndarray) -> int:
        """An action whose entry in the mask is true."""

    @cached_property
    def _mode(self) -> Mode:
        # A released subclass may use these names for things of its own.
        words = [(self.observation, "flat"), (self.action, "pe")]
        observation, action = (word if isinstance(word, str) else usual for word, usual in words)
        return Mode(observation, action, self.max_tasks, self.max_edges)

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Assign]:
        while self._mode.has_choice(view):
            decision = self._mode.decision(view)
            action = int(self.act(decision.observation, decision.mask))
            picks_task = self._mode.picks_task
            if not 0 <= action < len(decision.mask) or (picks_task and not decision.mask[action]):
                problem = "the mask forbids" if picks_task else "is no PE"
                raise SchedulerError(
                    f"{type(self).__name__}.act returned {action}, which {problem}"
                )
            yield decision.assign(action, view)
