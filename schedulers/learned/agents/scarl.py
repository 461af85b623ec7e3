"""After SCARL (Cheong et al. 2019): attention points at a ready task, then at a PE for it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from soc_sim.model.fields import Count, Positive, PositiveCount
from soc_sim.schedulers.learned.agents.policy_scheduler import PolicyScheduler
from soc_sim.schedulers.learned.agents.socrates import ClockDiscountRecipe, socrates_returns
from soc_sim.schedulers.learned.layers import MASKED, mlp
from soc_sim.schedulers.learned.observation import (
    PE_INPUTS,
    graph_features,
    time_scale,
)
from soc_sim.schedulers.learned.policy import ActionStream, Decision, Policy
from soc_sim.schedulers.learned.scene import Scene
from soc_sim.scheduling.interface import Task

_WIDTH = 32
_TASK_INPUTS = 5
# Attention costs the square of the number of ready tasks, so the rest wait their turn.
_MOST_TASKS_IN_VIEW = 64

Vector = tuple[float, ...]


class ScarlRecipe(ClockDiscountRecipe):
    iterations: Count = Field(160, le=10_000_000)
    learning_rate: Positive = 3e-3
    minibatches: PositiveCount = Field(8, le=1024)


class ScarlObservation(NamedTuple):
    tasks: list[Vector]
    pes: list[Vector]
    focus: Vector
    """The task chosen last."""
    wants_pe: bool


class Attention(nn.Module):
    def __init__(self, query_width: int) -> None:
        super().__init__()
        self.items = nn.Linear(_WIDTH, _WIDTH, bias=False)
        self.query = nn.Linear(query_width, _WIDTH)
        self.weigh = nn.Linear(_WIDTH, 1, bias=False)

    def forward(self, items: Tensor, query: Tensor) -> Tensor:
        scores: Tensor = self.weigh(torch.tanh(self.items(items) + self.query(query)[:, None]))
        return scores[..., 0]

    def pool(self, items: Tensor, real: Tensor, query: Tensor) -> Tensor:
        shares: Tensor = self(items, query).masked_fill(~real, MASKED).softmax(1)
        return (shares[..., None] * items).sum(1)


class ScarlNetwork(Policy):
    def __init__(self) -> None:
        super().__init__()
        self.embed_task = mlp(_TASK_INPUTS, _WIDTH, _WIDTH, activation=nn.Tanh)
        self.embed_pe = mlp(PE_INPUTS, _WIDTH, _WIDTH, activation=nn.Tanh)
        self.pool_tasks, self.pool_pes = Attention(_WIDTH), Attention(_WIDTH)
        self.point_at_task, self.point_at_pe = Attention(3 * _WIDTH), Attention(3 * _WIDTH)

    def act(self, scene: Scene) -> ActionStream:
        tasks = list(scene.ready)
        if not tasks:
            return
        scale = time_scale([graph_features(job.graph) for job in scene.jobs])
        vectors = [self._task_inputs(task, scene, scale) for task in tasks]
        focus: Vector = (0.0,) * _TASK_INPUTS
        pes: list[Vector]
        while tasks:
            shown, choice = vectors[:_MOST_TASKS_IN_VIEW], 0
            if len(shown) > 1:
                pes = [(wait / scale, 0.0, 0.0) for wait in scene.free_in()]
                seen = ScarlObservation(shown, pes, focus, wants_pe=False)
                choice = yield Decision(seen, range(len(shown)), tasks[:])
            task, focus = tasks.pop(choice), vectors.pop(choice)
            waits, choice = scene.waits(task), 0
            if len(waits) > 1:
                pes = [tuple([time / scale for time in times]) for times in waits.values()]
                seen = ScarlObservation(shown, pes, focus, wants_pe=True)
                choice = yield Decision(seen, range(len(pes)), [task] * len(pes), list(waits))
            yield from scene.choose(task, list(waits)[choice])

    def _task_inputs(self, task: Task, scene: Scene, scale: float) -> Vector:
        job = task.job
        mean, least, rank, _, _ = graph_features(job.graph).times[task.index].tolist()
        return mean / scale, least / scale, rank / scale, scene.age(job) / scale, job.tasks_left

    def collate(self, observations: Sequence[ScarlObservation]) -> tuple[Tensor, ...]:
        tasks, real_tasks = _padded([seen.tasks for seen in observations], _TASK_INPUTS)
        pes, real_pes = _padded([seen.pes for seen in observations], PE_INPUTS)
        focus = torch.tensor([seen.focus for seen in observations])
        wants_pe = torch.tensor([[seen.wants_pe] for seen in observations])
        return tasks.log1p(), real_tasks, pes.log1p(), real_pes, focus.log1p(), wants_pe

    def forward(self, batch: tuple[Tensor, ...]) -> tuple[Tensor, None]:
        tasks, real_tasks, pes, real_pes, focus, wants_pe = batch
        tasks, pes, focus = self.embed_task(tasks), self.embed_pe(pes), self.embed_task(focus)
        pooled = (
            self.pool_tasks.pool(tasks, real_tasks, focus),
            self.pool_pes.pool(pes, real_pes, focus),
        )
        query = torch.cat([focus, *pooled], 1)
        width = max(tasks.shape[1], pes.shape[1])
        at_task, at_pe = (
            nn.functional.pad(scores, (0, width - scores.shape[1]))
            for scores in (self.point_at_task(tasks, query), self.point_at_pe(pes, query))
        )
        return torch.where(wants_pe, at_pe, at_task), None


def _padded(rows: Sequence[list[Vector]], width: int) -> tuple[Tensor, Tensor]:
    """Sets of vectors as one [sets, largest, width] tensor, and which entries are real."""
    sizes = np.array([len(row) for row in rows])
    real = np.arange(sizes.max()) < sizes[:, None]
    values = np.zeros((*real.shape, width), np.float32)
    values[real] = [vector for row in rows for vector in row]
    return torch.from_numpy(values), torch.from_numpy(real)


class Scarl(PolicyScheduler):
    name = "scarl"
    recipe = ScarlRecipe
    network_class = ScarlNetwork
    returns = socrates_returns
