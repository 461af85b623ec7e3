"""Trains a policy: reproducibly in this process, or with asynchronous agents in their own."""

from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from copy import deepcopy
from math import nan
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
import torch
from joblib.externals.loky import ProcessPoolExecutor
from torch import nn

from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.schedulers.learned.layers import calibrating, one_thread
from soc_sim.schedulers.learned.policy import Policy
from soc_sim.schedulers.learned.training.curriculum import Curriculum, training_seed
from soc_sim.schedulers.learned.training.imitation import imitation_loss, new_teacher
from soc_sim.schedulers.learned.training.ppo import RolloutBuffer
from soc_sim.schedulers.learned.training.recipe import PolicyRecipe
from soc_sim.schedulers.learned.training.rollout import mean_jet, roll_out
from soc_sim.schedulers.learned.training.trainer import Trainer

_LAST_RATE_SHARE = 0.1
_CALIBRATION_EPISODES = 16
_LEAST_IMITATION_RATE = 1e-3
_IMITATION_EPOCHS = 3

Push = tuple[list[list[np.ndarray | None]], dict[str, float]]


class PolicyTrainer(Trainer):
    network: Policy
    recipe: PolicyRecipe

    def __init__(self, learner: Any, recipe: Any, scenarios: Sequence[ChipScenario]) -> None:
        super().__init__(learner, recipe, scenarios)
        self.curriculum = Curriculum(scenarios, recipe)
        named = list(self.network.named_parameters())
        groups = [
            {"params": [weight for name, weight in named if name.startswith("critic") == critic]}
            for critic in (False, True)
        ]
        self.optimiser = torch.optim.Adam(groups, fused=True)
        self._agents: ProcessPoolExecutor | None = None
        self._working: set[Future[Push]] = set()

    def step(self, iteration: int) -> dict[str, float]:
        recipe = self.recipe
        rng = np.random.default_rng([recipe.seed, iteration])
        progress = iteration / recipe.iterations
        if iteration == 0:
            self._calibrate(rng)
        if recipe.imitates_at(iteration):
            return self._imitate(rng, progress)
        share = 1 - (1 - _LAST_RATE_SHARE) * progress if recipe.decay else 1
        actor, critic = self.optimiser.param_groups
        actor["lr"] = share * recipe.learning_rate
        critic["lr"] = share * (recipe.critic_learning_rate or recipe.learning_rate)
        if recipe.asynchronous:
            pushes = pd.DataFrame([self._take_a_push(rng, progress) for _ in range(recipe.agents)])
            return {**pushes.mean().to_dict(), "tasks": int(pushes.tasks.sum())}
        buffer = self.collect(rng, progress, recipe.agents * recipe.episodes)
        for _ in buffer.gradients(progress):
            self.optimiser.step()
        return buffer.statistics

    def collect(self, rng: np.random.Generator, progress: float, count: int) -> RolloutBuffer:
        episodes = roll_out(self.network, self.curriculum.draw(rng, progress, count), rng)
        return RolloutBuffer(self.network, episodes, self.learner.returns, self.recipe, rng)

    def validate(self) -> float:
        return mean_jet(roll_out(self.network, self.curriculum.validation(), None))

    def close(self) -> None:
        if self._agents:
            self._agents.shutdown(kill_workers=True)

    def _imitate(self, rng: np.random.Generator, progress: float) -> dict[str, float]:
        recipe, policy = self.recipe, self.network
        assert recipe.imitate
        configs = []
        for config in self.curriculum.draw(rng, progress, recipe.agents * recipe.episodes):
            teacher = new_teacher(recipe.imitate, recipe.expert, policy, config.scenario)
            # A teacher that leads would play the episodes of a group alike.
            seed = training_seed(rng) if teacher.leads else config.seed
            configs.append(config._replace(seed=seed, teacher=teacher))
        episodes = roll_out(policy, configs, rng)
        buffer = RolloutBuffer(policy, episodes, self.learner.returns, recipe, rng)
        for group in self.optimiser.param_groups:
            group["lr"] = max(_LEAST_IMITATION_RATE, recipe.learning_rate)
        seen = []
        for batch in buffer.minibatches * _IMITATION_EPOCHS:
            self.optimiser.zero_grad()
            (loss := imitation_loss(policy, batch, recipe.entropy)).backward()
            nn.utils.clip_grad_norm_(policy.parameters(), recipe.gradient_norm)
            self.optimiser.step()
            seen.append(loss.item())
        return {**buffer.statistics, "imitation_loss": fmean(seen or [nan])}

    def _calibrate(self, rng: np.random.Generator) -> None:
        configs = self.curriculum.validation()[:_CALIBRATION_EPISODES]
        configs = [config._replace(seed=training_seed(rng)) for config in configs]
        episodes = roll_out(self.network, configs, rng)
        if observations := [step.observation for episode in episodes for step in episode.steps]:
            with calibrating(self.network):
                self.network(self.network.collate(observations[-4096:]))

    def _take_a_push(self, rng: np.random.Generator, progress: float) -> dict[str, float]:
        """Idle agents start from today's weights. The first to end pushes its gradients, however
        far the shared weights have moved since."""
        self._agents = self._agents or ProcessPoolExecutor(self.recipe.agents)
        while len(self._working) < self.recipe.agents:
            state = deepcopy((self.network.state_dict(), self.optimiser.state_dict()))
            task = (self.learner, self.recipe, self.scenarios), state, rng.spawn(1)[0], progress
            self._working.add(self._agents.submit(_agent, *task))
        finished = wait(self._working, return_when=FIRST_COMPLETED).done.pop()
        self._working.remove(finished)
        gradients, statistics = finished.result()
        for gradient in gradients:
            for weight, part in zip(self.network.parameters(), gradient, strict=True):
                weight.grad = None if part is None else torch.from_numpy(part)
            self.optimiser.step()
        return statistics


def _agent(
    arguments: tuple[Any, ...], state: tuple[Any, Any], rng: np.random.Generator, progress: float
) -> Push:
    """Learns on a copy, and reports each gradient. The copy must take the steps too: PPO's
    clipping acts only on weights that have moved, and a second pass would repeat the first."""
    trainer = PolicyTrainer(*arguments)
    weights = list(trainer.network.parameters())
    trainer.network.load_state_dict(state[0])
    trainer.optimiser.load_state_dict(state[1])
    gradients = []
    with one_thread():
        buffer = trainer.collect(rng, progress, trainer.recipe.episodes)
        for _ in buffer.gradients(progress):
            gradients.append([None if w.grad is None else w.grad.numpy() for w in weights])
            trainer.optimiser.step()
    return gradients, buffer.statistics
