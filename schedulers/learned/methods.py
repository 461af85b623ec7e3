"""A learner's own part of training: which episodes it plays, and what each decision earns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from soc_sim.schedulers.learned.curriculum import Curriculum
from soc_sim.schedulers.learned.policy import Policy
from soc_sim.schedulers.learned.recipe import CompletionRecipe, PolicyRecipe
from soc_sim.schedulers.learned.returns import (
    JOB_BONUS,
    TIME_PENALTY,
    clock_returns,
    jet_returns,
    usual_jets,
)
from soc_sim.schedulers.learned.rollout import Episode, Setting, mean_jet

# On the classic DAG, whose critical path takes 41 at best, this makes the unit about 1.
_UNITS_IN_A_JOB = 40


class Method(ABC):
    def __init__(self, recipe: PolicyRecipe, curriculum: Curriculum) -> None:
        self.recipe = recipe
        self.curriculum = curriculum

    def settings(self, rng: np.random.Generator, progress: float, count: int) -> list[Setting]:
        return [self.curriculum.draw(rng, progress) for _ in range(count)]

    @abstractmethod
    def returns(self, episodes: Sequence[Episode], policy: Policy) -> list[np.ndarray]:
        """For each episode, from its first step at least to its last before the horizon."""


class SharedArrivals(Method):
    """Rollouts on the same arrivals are each other's baseline, job by job."""

    @property
    def group_size(self) -> int:
        return 16

    def settings(self, rng: np.random.Generator, progress: float, count: int) -> list[Setting]:
        groups = self._groups(count)
        shared = super().settings(rng, progress, len(groups))
        return [setting for setting, group in zip(shared, groups, strict=True) for _ in group]

    def returns(self, episodes: Sequence[Episode], policy: Policy) -> list[np.ndarray]:
        mean = mean_jet(episodes) or 1.0
        if len(episodes) == 1:
            return [jet_returns(episodes[0], mean, mean)]
        groups = [[episodes[index] for index in group] for group in self._groups(len(episodes))]
        return [
            jet_returns(episode, usual, mean)
            for group in groups
            for episode, usual in zip(group, usual_jets(group), strict=True)
        ]

    def _groups(self, count: int) -> list[np.ndarray]:
        return np.array_split(np.arange(count), max(1, count // self.group_size))


class CompletionMethod(Method):
    """SoCRATES's reward."""

    recipe: CompletionRecipe

    def returns(self, episodes: Sequence[Episode], policy: Policy) -> list[np.ndarray]:
        """In finished jobs: the time penalty adds the same to every return."""
        discount = self.recipe.discount
        unit = self.recipe.discount_unit or self.curriculum.job_time / _UNITS_IN_A_JOB
        penalty = TIME_PENALTY / (1 - discount)
        return [
            (clock_returns(e.times(), e.finishes(), discount, unit) + penalty) / JOB_BONUS
            for e in episodes
        ]
