"""From episodes to gradients of the actor-critic loss, for all four policy learners."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import nan
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from soc_sim.schedulers.learned.layers import MASKED
from soc_sim.schedulers.learned.methods import Method
from soc_sim.schedulers.learned.policy import Policy
from soc_sim.schedulers.learned.rollout import Step, mean_jet, roll_out

# PPO's limit on how far one batch may move a probability. A first pass starts at a ratio of 1,
# where the loss has the gradient of -log p * advantage.
_CLIP = 0.2
_MOST_STEPS_AT_ONCE = 4096


@dataclass
class Minibatch:
    inputs: Any
    open: Tensor
    choices: Tensor
    returns: Tensor
    advantages: Tensor
    old_log_probabilities: Tensor


class Lesson:
    """One batch of episodes, and the gradients that it gives."""

    def __init__(
        self, policy: Policy, method: Method, rng: np.random.Generator, progress: float, count: int
    ) -> None:
        self._policy = policy
        self._recipe = recipe = method.recipe
        self._entropy_weight = recipe.entropy * (1 - progress if recipe.decay else 1)
        episodes = roll_out(policy, method.settings(rng, progress, count), rng)
        self.figures = {
            "tasks": sum(episode.tasks_done for episode in episodes),
            "mean_jet": mean_jet(episodes),
            **dict.fromkeys(("actor_loss", "critic_loss", "entropy"), nan),
        }
        earned = [
            (step, value)
            for episode, returns in zip(episodes, method.returns(episodes, policy), strict=True)
            for step, value in zip(episode.steps, returns.tolist(), strict=False)
            if step.time < episode.horizon
        ]
        parts = max(recipe.minibatches, len(earned) // _MOST_STEPS_AT_ONCE + 1)
        self._minibatches = [
            self._minibatch(*zip(*(earned[index] for index in part), strict=True))
            for part in np.array_split(rng.permutation(len(earned)), parts)
            if len(part)
        ]
        if recipe.normalise and len(earned) > 1:
            advantages = torch.cat([batch.advantages for batch in self._minibatches])
            for batch in self._minibatches:
                batch.advantages = (batch.advantages - advantages.mean()) / (
                    advantages.std() + 1e-8
                )

    def gradients(self) -> Iterator[None]:
        """Leaves each minibatch's gradient on the policy in turn, for the caller to apply."""
        seen = []
        for batch in self._minibatches * self._recipe.epochs:
            self._policy.zero_grad()
            actor, critic, entropy, weighted_log = losses(self._policy, batch)
            (actor + critic - self._entropy_weight * entropy).backward()
            nn.utils.clip_grad_norm_(self._policy.parameters(), self._recipe.gradient_norm)
            seen.append((-weighted_log.item(), critic.item(), entropy.item()))
            yield
        for index, name in enumerate(("actor_loss", "critic_loss", "entropy") if seen else ()):
            self.figures[name] = fmean(row[index] for row in seen)

    @torch.no_grad()
    def _minibatch(self, steps: Sequence[Step], earned: Sequence[float]) -> Minibatch:
        inputs = self._policy.collate([step.observation for step in steps])
        scores, values = self._policy(inputs)
        is_open = np.zeros(scores.shape, bool)
        rows = np.repeat(np.arange(len(steps)), [len(step.options) for step in steps])
        is_open[rows, [option for step in steps for option in step.options]] = True
        mask, choices = torch.from_numpy(is_open), torch.tensor([[step.choice] for step in steps])
        returns = torch.tensor(earned, dtype=torch.float32)
        advantages = returns if values is None else returns - values
        old = _log_probabilities(scores, mask).gather(1, choices)[:, 0]
        return Minibatch(inputs, mask, choices, returns, advantages, old)


def losses(policy: Policy, batch: Minibatch) -> tuple[Tensor, ...]:
    """The actor's loss, the critic's, the policy's entropy, and the mean of log p * advantage."""
    scores, values = policy(batch.inputs)
    logs = _log_probabilities(scores, batch.open)
    chosen = logs.gather(1, batch.choices)[:, 0]
    ratios = (chosen - batch.old_log_probabilities).exp()
    held = ratios.clamp(1 - _CLIP, 1 + _CLIP)
    actor = -torch.minimum(ratios * batch.advantages, held * batch.advantages).mean()
    critic = torch.zeros(()) if values is None else (batch.returns - values).square().mean() / 2
    return actor, critic, -(logs.exp() * logs).sum(1).mean(), (chosen * batch.advantages).mean()


def _log_probabilities(scores: Tensor, is_open: Tensor) -> Tensor:
    return scores.masked_fill(~is_open, MASKED).log_softmax(1)
