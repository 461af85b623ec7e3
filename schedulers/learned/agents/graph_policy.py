"""What MASA and Decima share: a graph network orders the ready tasks and a rule maps each."""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from soc_sim.model.fields import AnyCase
from soc_sim.schedulers.learned.layers import Standardise, as_tensors
from soc_sim.schedulers.learned.observation import (
    STATUS_CODES,
    GraphFeatures,
    graph_features,
    time_scale,
)
from soc_sim.schedulers.learned.policy import ActionStream, Decision, Policy
from soc_sim.schedulers.learned.scene import OUTLOOK_INPUTS, Scene
from soc_sim.schedulers.learned.training.recipe import PolicyRecipe

PAPER_INPUTS = 6
RICH_INPUTS = 11
# Looking again after each pick costs the square of the number of ready tasks.
_MOST_TASKS_TO_LOOK_AGAIN = 24


class GraphRecipe(PolicyRecipe):
    inputs: Annotated[Literal["rich", "paper"], AnyCase] = "rich"


class GraphObservation(NamedTuple):
    features: list[GraphFeatures]
    statuses: bytes
    ages: list[float]
    scale: float
    ready: np.ndarray
    """Positions among all the live jobs' tasks."""
    outlooks: np.ndarray


class GraphBatch(NamedTuple):
    """The unfinished tasks of many observations, as one forest."""

    inputs: Tensor
    heights: Tensor
    parents: Tensor
    children: Tensor
    job_of_node: Tensor
    observation_of_job: Tensor
    ready: Tensor
    outlooks: Tensor
    layout: Tensor
    """[observations, most ready tasks], true where `ready` has an entry."""


class GraphPolicy(Policy):
    """With `rich` inputs, each ready task also shows where the mapper would now put it."""

    def __init__(self, rich: bool) -> None:
        super().__init__()
        self.rich = rich
        self.node_inputs = RICH_INPUTS if rich else PAPER_INPUTS
        self.outlook_inputs = OUTLOOK_INPUTS if rich else 0
        self.standardise_nodes = Standardise(self.node_inputs)
        self.standardise_outlooks = Standardise(self.outlook_inputs)

    def act(self, scene: Scene) -> ActionStream:
        tasks = list(scene.ready)
        options: list[int] = []
        while len(tasks) > 1:
            if not options or (self.rich and len(tasks) <= _MOST_TASKS_TO_LOOK_AGAIN):
                seen, options = self._observe(scene), list(range(len(tasks)))
            choice = yield Decision(seen, options, tasks)
            options = options[:choice] + options[choice + 1 :]
            task, tasks = tasks[choice], tasks[:choice] + tasks[choice + 1 :]
            yield from scene.map(task)
        for task in tasks:
            yield from scene.map(task)

    def _observe(self, scene: Scene) -> GraphObservation:
        jobs = scene.jobs
        features = [graph_features(job.graph) for job in jobs]
        statuses, ready, outlooks = scene.describe_ready(self.rich)
        ages = list(map(scene.age, jobs))
        return GraphObservation(features, statuses, ages, time_scale(features), ready, outlooks)

    def collate(self, observations: Sequence[GraphObservation]) -> GraphBatch:
        features = [each for seen in observations for each in seen.features]
        status = np.frombuffer(b"".join([seen.statuses for seen in observations]), np.uint8)
        sizes = np.array([len(each.ranks) for each in features])
        job_counts = [len(seen.features) for seen in observations]
        observation_of_job = np.repeat(np.arange(len(observations)), job_counts)
        scales = np.array([seen.scale for seen in observations])
        first_node = sizes.cumsum() - sizes
        unfinished = status != STATUS_CODES["done"]
        renumbered = unfinished.cumsum() - 1
        job = np.repeat(np.arange(len(features)), sizes)[unfinished]
        status = status[unfinished]

        scale = scales[observation_of_job]
        ages = np.array([age for seen in observations for age in seen.ages]) / scale
        times = np.concatenate([each.times for each in features])[unfinished] / scale[job, None]
        shares = [np.bincount(job, status == STATUS_CODES[s]) / sizes for s in ("blocked", "ready")]
        of_job = np.column_stack([*shares, _squash(ages), np.log(np.bincount(job))])[job]
        support = np.concatenate([each.support for each in features])[unfinished]
        inputs = np.column_stack(
            [support, _squash(times[:, 0]), status, of_job, _squash(times[:, 1:])]
        )

        edges = np.concatenate([each.edges for each in features])
        edges = edges + np.repeat(first_node, [len(each.edges) for each in features])[:, None]
        edges = renumbered[edges[unfinished[edges[:, 0]]]]

        counts = np.array([len(seen.ready) for seen in observations])
        ready = np.concatenate([seen.ready for seen in observations])
        ready += np.repeat(first_node[np.cumsum(job_counts) - job_counts], counts)
        outlooks = np.concatenate([seen.outlooks for seen in observations])
        outlooks = outlooks.reshape(len(ready), self.outlook_inputs)
        outlooks[:, :-3] /= np.repeat(scales, counts)[:, None]
        arrays = {
            "inputs": inputs[:, : self.node_inputs].astype(np.float32),
            "heights": np.concatenate([each.heights for each in features])[unfinished],
            "parents": edges[:, 0].copy(),
            "children": edges[:, 1].copy(),
            "job_of_node": job,
            "observation_of_job": observation_of_job,
            "ready": renumbered[ready],
            "outlooks": _squash(outlooks).astype(np.float32),
            "layout": np.arange(counts.max()) < counts[:, None],
        }
        return GraphBatch(**as_tensors(arrays))

    def score(
        self, scorer: torch.nn.Module, batch: GraphBatch, nodes: Tensor, y: Tensor, z: Tensor
    ) -> Tensor:
        """Scores each ready task from its own, its job's and the whole system's embedding."""
        job = batch.job_of_node[batch.ready]
        outlooks = self.standardise_outlooks(batch.outlooks)
        parts = [nodes[batch.ready], y[job], z[batch.observation_of_job[job]], outlooks]
        scores: Tensor = scorer(torch.cat(parts, 1))[:, 0]
        return scores.new_zeros(batch.layout.shape).masked_scatter(batch.layout, scores)


def _squash(times: np.ndarray) -> np.ndarray:
    """Run times span decades, and one slow PE should not drown the rest."""
    return np.asarray(np.sign(times) * np.log1p(np.abs(times)))
