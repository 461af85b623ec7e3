"""After Decima (Mao et al. 2019): a graph network orders tasks, each going where it ends first."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.fields import Count, NonNegative, Positive, PositiveCount
from soc_sim.schedulers.learned.agents.graph_policy import (
    GraphBatch,
    GraphPolicy,
    GraphRecipe,
)
from soc_sim.schedulers.learned.agents.policy_scheduler import PolicyScheduler
from soc_sim.schedulers.learned.layers import mlp, sum_by
from soc_sim.schedulers.learned.policy import Policy
from soc_sim.schedulers.learned.training.episodes import Episode, mean_jet

LEVELS = 8
_WIDTH = 8
# A decision answers for later jobs with a weight that fades over this share of a mean JET.
_FADE = 0.5


class DecimaRecipe(GraphRecipe):
    iterations: Count = Field(160, le=10_000_000)
    learning_rate: Positive = 3e-3
    entropy: NonNegative = 0.08
    minibatches: PositiveCount = Field(8, le=1024)

    @property
    def group_size(self) -> int:
        return 16


class DecimaNetwork(GraphPolicy):
    action = "eft"

    def __init__(self, rich: bool) -> None:
        super().__init__(rich)
        inputs = self.node_inputs
        self.lift = mlp(inputs, 16, 8, _WIDTH)
        self.f = mlp(_WIDTH, 16, 8, _WIDTH)
        self.g = mlp(_WIDTH, 16, 8, _WIDTH)
        self.job_summary = mlp(inputs + _WIDTH, 16, 8, _WIDTH)
        self.global_summary = mlp(_WIDTH, 16, 8, _WIDTH)
        self.scorer = mlp(inputs + 3 * _WIDTH + self.outlook_inputs, 32, 16, 8, 1)

    def forward(self, batch: GraphBatch) -> tuple[Tensor, None]:
        x = self.standardise_nodes(batch.inputs)
        h = self.lift(x)
        levels = batch.heights.clamp(max=LEVELS)[batch.parents]
        for level in levels.unique():  # from the leaves to the roots
            edges = levels == level
            parents, slots = batch.parents[edges].unique(return_inverse=True)
            messages = self.f(h.index_select(0, batch.children[edges]))
            h = h.index_add(0, parents, self.g(sum_by(messages, slots, len(parents))))
        nodes = torch.cat([x, h], 1)
        y = sum_by(self.job_summary(nodes), batch.job_of_node, len(batch.observation_of_job))
        z = sum_by(self.global_summary(y), batch.observation_of_job, len(batch.layout))
        return self.score(self.scorer, batch, nodes, y, z), None


def decima_returns(
    episodes: Sequence[Episode], recipe: GraphRecipe, policy: Policy
) -> list[np.ndarray]:
    """Episodes on the same arrivals are each other's baseline, job by job. The baseline of an
    episode that stands alone is the mean JET."""
    mean = mean_jet(episodes) or 1.0
    returns: list[np.ndarray] = []
    for _, same_arrivals in groupby(episodes, lambda episode: episode.config.seed):
        group = list(same_arrivals)
        usual: Sequence[np.ndarray | float] = _usual_jets(group) if len(group) > 1 else (mean,)
        returns += [_jet_returns(*pair, mean) for pair in zip(group, usual, strict=True)]
    return returns


def _jet_returns(episode: Episode, usual: np.ndarray | float, mean: float) -> np.ndarray:
    """How much sooner than `usual` the jobs that each decision could affect finished.

    Those are the jobs that were live then, and, less and less, those admitted later.
    """
    jets = episode.jets()
    times = episode.times()[:, None]
    admitted, finished = episode.admissions()[: len(jets)], episode.finishes()[: len(jets)]
    fading = np.exp(np.minimum(times - admitted, 0) / (_FADE * mean))
    weights = np.where(finished > times, fading, 0)
    return np.asarray(weights @ (usual - jets) / mean)


def _usual_jets(episodes: Sequence[Episode]) -> list[np.ndarray]:
    """For each job of each episode, that job's mean JET over episodes with the same arrivals."""
    jets = [episode.jets() for episode in episodes]
    table = np.full((len(jets), max(map(len, jets))), np.nan)
    for row, values in zip(table, jets, strict=True):
        row[: len(values)] = values
    means = np.nanmean(table, axis=0)
    return [means[: len(values)] for values in jets]


class Decima(PolicyScheduler):
    name = "decima"
    recipe = DecimaRecipe
    network_class = DecimaNetwork
    returns = decima_returns

    @classmethod
    def shape(cls, recipe: DecimaRecipe, scenarios: Sequence[ChipScenario]) -> dict[str, Any]:
        return {"rich": recipe.inputs == "rich"}
