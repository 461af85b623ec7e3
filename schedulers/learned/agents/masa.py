"""MASA (Peng and Wang 2023): a graph encoder with self-attention orders tasks for DEFT."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.fields import AnyCase, Count, NonNegative, Positive, PositiveCount
from soc_sim.schedulers.learned.agents.decima import decima_returns
from soc_sim.schedulers.learned.agents.graph_policy import (
    GraphBatch,
    GraphPolicy,
    GraphRecipe,
)
from soc_sim.schedulers.learned.agents.policy_scheduler import PolicyScheduler
from soc_sim.schedulers.learned.layers import mlp, sum_by
from soc_sim.schedulers.learned.policy import Policy
from soc_sim.schedulers.learned.training.episodes import Episode, mean_jet


class MasaRecipe(GraphRecipe):
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {
            "inputs": "paper",
            "width": 8,
            "reward": "completions",
            "iterations": 200,
            "episodes": 1,
            "episode_time": 10_000,
            "random_lengths": True,
            "validate_every": 10,
            "learning_rate": 3e-4,
            "critic_learning_rate": 1e-4,
            "decay": False,
            "entropy": 0.1,
            "epochs": 1,
            "minibatches": 1,
            "gradient_norm": 1e9,
            "normalise": False,
        }
    }

    iterations: Count = Field(50, le=10_000_000)
    learning_rate: Positive = 5e-3
    entropy: NonNegative = 0.08
    epochs: PositiveCount = Field(2, le=100)
    minibatches: PositiveCount = Field(16, le=1024)
    width: PositiveCount = Field(16, le=1024)
    rounds: Count = Field(3, le=64)
    reward: Annotated[Literal["job_time", "completions"], AnyCase] = "job_time"
    rda: bool = True
    discount: NonNegative = Field(0.98, le=1)
    shared_arrivals: PositiveCount = Field(8, le=1024)

    @property
    def rewards_whole_jobs(self) -> bool:
        return self.reward == "job_time" and self.rda

    @property
    def group_size(self) -> int:
        return self.shared_arrivals if self.rewards_whole_jobs else 1

    @property
    def idle_keys(self) -> Mapping[str, str]:
        if self.rewards_whole_jobs:
            return {"discount": "'reward: job_time' with 'rda' is not discounted"}
        return {"shared_arrivals": "only 'reward: job_time' with 'rda' compares episodes"}


class MasaNetwork(GraphPolicy):
    """Width 8 gives the paper's sizes."""

    action = "deft"

    def __init__(self, rich: bool, width: int, rounds: int) -> None:
        super().__init__(rich)
        self.rounds = rounds
        self.lift = nn.Linear(self.node_inputs, width)
        self.f = mlp(width, 2 * width, width)
        self.g = mlp(width, 2 * width, width)
        self.query_key_value = nn.Linear(width, 3 * width, bias=False)
        self.psi = mlp(width, 2 * width, width)
        self.scorer = mlp(3 * width + self.outlook_inputs, 4 * width, 2 * width, width, 1)
        self.critic = mlp(width + self.outlook_inputs, 4 * width, 2 * width, 1)

    def forward(self, batch: GraphBatch) -> tuple[Tensor, Tensor]:
        x = e = self.lift(self.standardise_nodes(batch.inputs))
        for _ in range(self.rounds):  # equation 6
            messages = self.f(e).index_select(0, batch.children)
            e = x + self.g(sum_by(messages, batch.parents, len(e)))
        y = self._attend(e, batch)
        z = sum_by(self.psi(y), batch.observation_of_job, len(batch.layout))
        return self.score(self.scorer, batch, e, y, z), self._value(z, batch)  # equation 9

    def _attend(self, e: Tensor, batch: GraphBatch) -> Tensor:
        """Equations 7 and 8, over each job's unfinished tasks."""
        sizes = torch.bincount(batch.job_of_node)
        real = torch.arange(int(sizes.max())) < sizes[:, None]
        places = real.flatten().nonzero()[:, 0]
        table = e.new_zeros(real.numel(), 3 * e.shape[1]).index_copy(
            0, places, self.query_key_value(e)
        )
        query, key, value = table.view(len(real), 1, real.shape[1], -1).chunk(3, dim=3)
        output = scaled_dot_product_attention(query, key, value, real[:, None, None])
        y = sum_by(output.flatten(0, 2).index_select(0, places) * e, batch.job_of_node, len(real))
        # A mean keeps large jobs on the scale of those that it was trained on.
        return y / sizes[:, None] if self.rich else y

    def _value(self, z: Tensor, batch: GraphBatch) -> Tensor:
        if not self.rich:
            return self.critic(z.detach())[:, 0]
        rows = batch.layout.nonzero()[:, 0]
        outlook = sum_by(self.standardise_outlooks(batch.outlooks), rows, len(z))
        summary = torch.cat([z, outlook / batch.layout.sum(1, keepdim=True)], 1)
        return self.critic(summary)[:, 0]


def masa_returns(
    episodes: Sequence[Episode], recipe: MasaRecipe, policy: Policy
) -> list[np.ndarray]:
    """The default is Decima's return. The others are discounted from decision to decision."""
    if recipe.rewards_whole_jobs:
        return decima_returns(episodes, recipe, policy)
    returns, usual = [], mean_jet(episodes) or 1.0
    for episode in episodes:
        if recipe.reward == "completions":
            rewards = completion_rewards(episode, recipe.rda)
        else:
            rewards = _job_time_rewards(episode, usual)
        # The episode ends on time, so the critic stands in for what would have followed.
        count = int(episode.times().searchsorted(episode.config.horizon))
        after = 0.0
        if count < len(episode.steps):
            with torch.no_grad():
                after = policy(policy.collate([episode.steps[count].observation]))[1].item()
        returns.append(_discounted(rewards[:count], recipe.discount, after))
    return returns


def completion_rewards(episode: Episode, rda: bool) -> np.ndarray:
    """Equations 15 and 19: the tasks completed after each decision, up to the next instant with
    one or, with reward dynamic alignment, up to the finish of the decision's own task."""
    times, completions = episode.times(), np.array(list(episode.task_finishes.values()))
    if rda:
        ends = np.array([episode.task_finishes.get(step.task, inf) for step in episode.steps])
    else:
        ends = np.append(times, inf)[times.searchsorted(times, "right")]
    counts = completions.searchsorted(ends, "right") - completions.searchsorted(times, "right")
    return np.asarray(counts, float)


def _job_time_rewards(episode: Episode, usual_jet: float) -> np.ndarray:
    """Between one decision and the next: one for each finished job, less the job-time spent.

    Job-time alone is constant while the system is full, however badly it is scheduled.
    """
    admitted, finished = episode.admissions(), episode.finishes()
    edges = np.append(episode.times(), finished[np.isfinite(finished)].max())
    edges = np.maximum.accumulate(edges)[:, None]
    spent = (np.clip(edges, admitted, finished) - admitted).sum(1)
    return np.asarray(np.diff((finished <= edges).sum(1) - spent / usual_jet))


def _discounted(rewards: np.ndarray, discount: float, after: float) -> np.ndarray:
    returns = np.empty(len(rewards))
    for index in reversed(range(len(rewards))):
        returns[index] = after = rewards[index] + discount * after
    return returns


class Masa(PolicyScheduler):
    name = "masa"
    recipe = MasaRecipe
    network_class = MasaNetwork
    returns = masa_returns

    @classmethod
    def shape(cls, recipe: MasaRecipe, scenarios: Sequence[ChipScenario]) -> dict[str, Any]:
        return {"rich": recipe.inputs == "rich", "width": recipe.width, "rounds": recipe.rounds}
