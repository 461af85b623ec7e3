"""Trains a policy by PPO: reproducibly in this process, or with asynchronous agents in theirs.

A teacher may first show it how a bundled scheduler chooses.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import chain
from math import nan
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
import torch
from joblib.externals.loky import ProcessPoolExecutor
from scipy.special import softmax
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.schedulers.catalogue import BUNDLED
from soc_sim.schedulers.learned.expert import EXPERT_OPTIONS, Expert
from soc_sim.schedulers.learned.layers import MASKED, calibrating, one_thread
from soc_sim.schedulers.learned.learner import Trainer
from soc_sim.schedulers.learned.observation import graph_features
from soc_sim.schedulers.learned.policy import Decision, Policy, Teacher, Transition
from soc_sim.schedulers.learned.training.episodes import (
    Curriculum,
    Episode,
    mean_jet,
    roll_out,
)
from soc_sim.schedulers.learned.training.recipe import PolicyRecipe
from soc_sim.schedulers.training import training_seed
from soc_sim.scheduling.interface import Scheduler, View

# PPO's limit on how far one batch may move a probability. A first pass starts at a ratio of 1,
# where the loss has the gradient of -log p * advantage.
_CLIP = 0.2
_MOST_STEPS_AT_ONCE = 4096
_LOSSES = ("actor_loss", "critic_loss", "entropy")
_LAST_RATE_SHARE = 0.1
_CALIBRATION_EPISODES = 16
_LEAST_IMITATION_RATE = 1e-3
_IMITATION_EPOCHS = 3
# A PE that takes twice as long is 2⁸ times less likely.
_SHARPNESS = 8

# From the episodes, the recipe and the policy: what each step before an episode's horizon earned.
Returns = Callable[[Sequence[Episode], Any, Policy], list[np.ndarray]]
# From an asynchronous agent: each of its gradients, and its row of the curve.
Push = tuple[list[list[np.ndarray | None]], dict[str, float]]


class PlanTeacher:
    """It leads, since each departure from its plan would cost a new one."""

    leads = True

    def __init__(self, new_scheduler: Callable[[], Scheduler]) -> None:
        self._expert = Expert(new_scheduler)

    def shares(self, view: View, decision: Decision, scores: np.ndarray) -> np.ndarray:
        """Any task that is next on its PE leads to the same schedule, so the policy's own
        preference among those stands."""
        plan, tasks = self._expert.plan(view), decision.tasks
        offered = set(tasks)
        heads = {pe: task for task, pe in reversed(plan.items())}
        due = offered & set(heads.values()) or {next(task for task in plan if task in offered)}
        pes = decision.pes or [plan[task] for task in tasks]
        right = [task in due and plan[task] == pe for task, pe in zip(tasks, pes, strict=True)]
        return softmax(np.where(right, scores, -np.inf))


class EarlyFinishTeacher:
    """`eft` for a policy that picks only PEs, so that PEs which nearly tie are nearly as likely.
    The policy plays, and so is also taught how to go on after its own mistakes."""

    leads = False

    def shares(self, view: View, decision: Decision, scores: np.ndarray) -> np.ndarray:
        task, exact = decision.tasks[0], view.in_ticks
        scale = graph_features(task.job.graph).typical_time or 1.0
        finishes = np.array([exact.finish_time(task, view.resources[pe]) for pe in decision.pes])
        return softmax(-_SHARPNESS * np.log1p((finishes - exact.now) / scale))


def new_teacher(
    name: str, options: Mapping[str, Any], policy: Policy, scenario: ChipScenario
) -> Teacher:
    if name == "eft" and not policy.picks_tasks:
        return EarlyFinishTeacher()
    scheduler = BUNDLED[name].load()
    if BUNDLED[name].extra != "learn":
        return PlanTeacher(partial(scheduler, **{**EXPERT_OPTIONS.get(name, {}), **options}))
    learned = scheduler(scheduler.bundled_weights(scenario))
    learned.check_fit(scenario)
    return PlanTeacher(lambda: learned)


@dataclass
class Minibatch:
    inputs: Any
    action_mask: Tensor
    choices: Tensor
    returns: Tensor
    advantages: Tensor
    old_log_probabilities: Tensor
    taught: Tensor
    """A teacher's share for each output; empty without one."""


class RolloutBuffer:
    """The steps of one iteration's episodes, shuffled into minibatches."""

    def __init__(
        self,
        policy: Policy,
        episodes: Sequence[Episode],
        returns: Returns,
        recipe: PolicyRecipe,
        rng: np.random.Generator,
    ) -> None:
        self._policy, self._recipe = policy, recipe
        self.statistics = {
            "tasks": sum(len(episode.task_finishes) for episode in episodes),
            "mean_jet": mean_jet(episodes),
            **dict.fromkeys(_LOSSES, nan),
        }
        earned = [
            (step, value)
            for episode, values in zip(episodes, returns(episodes, recipe, policy), strict=True)
            for step, value in zip(episode.steps, values.tolist(), strict=False)
            if step.time < episode.config.horizon
        ]
        parts = max(recipe.minibatches, len(earned) // _MOST_STEPS_AT_ONCE + 1)
        self.minibatches = [
            self._minibatch(*zip(*(earned[index] for index in part), strict=True))
            for part in np.array_split(rng.permutation(len(earned)), parts)
            if len(part)
        ]
        if recipe.normalise and len(earned) > 1:
            advantages = torch.cat([batch.advantages for batch in self.minibatches])
            mean, deviation = advantages.mean(), advantages.std() + 1e-8
            for batch in self.minibatches:
                batch.advantages = (batch.advantages - mean) / deviation

    def gradients(self, progress: float) -> Iterator[None]:
        """Leaves each minibatch's gradient on the policy in turn, for the caller to apply."""
        entropy_weight = self._recipe.entropy * (1 - progress if self._recipe.decay else 1)
        seen = []
        for batch in self.minibatches * self._recipe.epochs:
            self._policy.zero_grad()
            actor, critic, entropy, weighted_log = losses(self._policy, batch)
            (actor + critic - entropy_weight * entropy).backward()
            nn.utils.clip_grad_norm_(self._policy.parameters(), self._recipe.gradient_norm)
            seen.append((-weighted_log.item(), critic.item(), entropy.item()))
            yield
        for index, name in enumerate(_LOSSES if seen else ()):
            self.statistics[name] = fmean(row[index] for row in seen)

    def _minibatch(self, steps: Sequence[Transition], earned: Sequence[float]) -> Minibatch:
        rows = np.repeat(np.arange(len(steps)), [len(step.options) for step in steps])
        columns = np.fromiter(chain.from_iterable(step.options for step in steps), int)
        shape = len(steps), columns.max() + 1
        allowed, scores = np.zeros(shape, bool), np.zeros(shape, np.float32)
        allowed[rows, columns] = True
        scores[rows, columns] = np.concatenate([step.scores for step in steps])
        shares = [step.taught for step in steps if step.taught is not None]
        taught = np.zeros(shape if shares else 0, np.float32)
        if shares:
            taught[rows, columns] = np.concatenate(shares)
        mask, choices = torch.from_numpy(allowed), torch.tensor([[step.choice] for step in steps])
        returns = torch.tensor(earned, dtype=torch.float32)
        logs = _log_probabilities(torch.from_numpy(scores), mask)
        return Minibatch(
            inputs=self._policy.collate([step.observation for step in steps]),
            action_mask=mask,
            choices=choices,
            returns=returns,
            advantages=returns - torch.tensor([step.value for step in steps]),
            old_log_probabilities=logs.gather(1, choices)[:, 0],
            taught=torch.from_numpy(taught),
        )


def losses(policy: Policy, batch: Minibatch) -> tuple[Tensor, ...]:
    """The actor's loss, the critic's, the policy's entropy, and the mean of log p * advantage."""
    scores, values = policy(batch.inputs)
    logs = _log_probabilities(scores, batch.action_mask)
    chosen = logs.gather(1, batch.choices)[:, 0]
    ratios = (chosen - batch.old_log_probabilities).exp()
    held = ratios.clamp(1 - _CLIP, 1 + _CLIP)
    actor = -torch.minimum(ratios * batch.advantages, held * batch.advantages).mean()
    critic = _critic_loss(batch, values)
    return actor, critic, -(logs.exp() * logs).sum(1).mean(), (chosen * batch.advantages).mean()


def _imitation_loss(policy: Policy, batch: Minibatch, exploration: float) -> Tensor:
    """Rewards can correct the teacher only where the policy still tries other choices, so the
    share `exploration` is spread evenly. A critic learns the returns meanwhile."""
    scores, values = policy(batch.inputs)
    evenly = batch.action_mask / batch.action_mask.sum(1, keepdim=True)
    taught = batch.taught.lerp(evenly, min(exploration, 1))
    actor = cross_entropy(_masked(scores, batch.action_mask), taught)
    return actor + _critic_loss(batch, values)


def _critic_loss(batch: Minibatch, values: Tensor | None) -> Tensor:
    return torch.zeros(()) if values is None else (batch.returns - values).square().mean() / 2


def _log_probabilities(scores: Tensor, allowed: Tensor) -> Tensor:
    return _masked(scores, allowed).log_softmax(1)


def _masked(scores: Tensor, allowed: Tensor) -> Tensor:
    """The last outputs may be no step's options."""
    return scores[:, : allowed.shape[1]].masked_fill(~allowed, MASKED)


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
        self._working: list[Future[Push]] = []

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
            (loss := _imitation_loss(policy, batch, recipe.entropy)).backward()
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
            self._working.append(self._agents.submit(_agent, *task))
        wait(self._working, return_when=FIRST_COMPLETED)
        finished = next(push for push in self._working if push.done())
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
