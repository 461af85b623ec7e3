"""Trains a policy: reproducibly in this process, or with asynchronous agents in their own."""

from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

import numpy as np
import torch
from joblib.externals.loky import ProcessPoolExecutor

from soc_sim.schedulers.learned.curriculum import training_seed
from soc_sim.schedulers.learned.gradients import Lesson
from soc_sim.schedulers.learned.layers import calibrating, one_thread
from soc_sim.schedulers.learned.methods import Method
from soc_sim.schedulers.learned.policy import Policy
from soc_sim.schedulers.learned.rollout import mean_jet, roll_out

_LAST_RATE_SHARE = 0.1
_CALIBRATION_EPISODES = 16

Push = tuple[list[list[np.ndarray | None]], dict[str, float]]


class PolicyTrainer:
    def __init__(self, policy_class: type[Policy], shape: dict[str, Any], method: Method) -> None:
        self.shape = shape
        self.memory: dict[str, torch.Tensor] = {}
        self._method = method
        self._recipe = recipe = method.recipe
        with torch.random.fork_rng():
            torch.manual_seed(recipe.seed)
            self.network = policy_class(**shape)
        named = list(self.network.named_parameters())
        groups = [
            {"params": [weight for name, weight in named if name.startswith("critic") == critic]}
            for critic in (False, True)
        ]
        self.optimiser = torch.optim.Adam(groups, fused=True)
        self._agents: ProcessPoolExecutor | None = None
        self._working: set[Future[Push]] = set()

    def step(self, iteration: int) -> dict[str, float]:
        recipe = self._recipe
        rng = np.random.default_rng([recipe.seed, iteration])
        progress = iteration / recipe.iterations
        if iteration == 0:
            self._calibrate(rng)
        share = 1 - (1 - _LAST_RATE_SHARE) * progress if recipe.decay else 1
        actor, critic = self.optimiser.param_groups
        actor["lr"] = share * recipe.learning_rate
        critic["lr"] = share * (recipe.critic_learning_rate or recipe.learning_rate)
        if recipe.asynchronous:
            return _merged([self._take_a_push(rng, progress) for _ in range(recipe.agents)])
        lesson = Lesson(self.network, self._method, rng, progress, recipe.agents * recipe.episodes)
        for _ in lesson.gradients():
            self.optimiser.step()
        return lesson.figures

    def validate(self) -> float:
        return mean_jet(roll_out(self.network, self._method.curriculum.validation(), None))

    def close(self) -> None:
        if self._agents:
            self._agents.shutdown(kill_workers=True)

    def _calibrate(self, rng: np.random.Generator) -> None:
        settings = self._method.curriculum.validation()[:_CALIBRATION_EPISODES]
        settings = [setting._replace(seed=training_seed(rng)) for setting in settings]
        episodes = roll_out(self.network, settings, rng)
        if observations := [step.observation for episode in episodes for step in episode.steps]:
            with calibrating(self.network):
                self.network(self.network.collate(observations[-4096:]))

    def _take_a_push(self, rng: np.random.Generator, progress: float) -> dict[str, float]:
        """Idle agents start from today's weights. The first to end pushes its gradients, however
        far the shared weights have moved since."""
        self._agents = self._agents or ProcessPoolExecutor(self._recipe.agents)
        while len(self._working) < self._recipe.agents:
            weights = {
                name: value.numpy().copy() for name, value in self.network.state_dict().items()
            }
            task = (
                type(self.network),
                self.shape,
                weights,
                self._method,
                rng.spawn(1)[0],
                progress,
            )
            self._working.add(self._agents.submit(_agent, *task))
        finished = wait(self._working, return_when=FIRST_COMPLETED).done.pop()
        self._working.remove(finished)
        gradients, figures = finished.result()
        for gradient in gradients:
            for weight, part in zip(self.network.parameters(), gradient, strict=True):
                weight.grad = None if part is None else torch.from_numpy(part)
            self.optimiser.step()
        return figures


def _agent(
    policy_class: type[Policy],
    shape: dict[str, Any],
    weights: dict[str, np.ndarray],
    method: Method,
    rng: np.random.Generator,
    progress: float,
) -> Push:
    policy = policy_class(**shape)
    policy.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})
    with one_thread():
        lesson = Lesson(policy, method, rng, progress, method.recipe.episodes)
        gradients = [
            [None if weight.grad is None else weight.grad.numpy() for weight in policy.parameters()]
            for _ in lesson.gradients()
        ]
    return gradients, lesson.figures


def _merged(pushes: Sequence[dict[str, float]]) -> dict[str, float]:
    merged = {}
    for name in pushes[0]:
        values = [push[name] for push in pushes if not np.isnan(push[name])]
        merged[name] = sum(values) / (1 if name == "tasks" else len(values) or np.nan)
    return merged
