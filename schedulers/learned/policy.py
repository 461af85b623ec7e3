"""A policy, and the one loop that runs it, both in training and as a scheduler."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from soc_sim.schedulers.learned.scene import Scene
from soc_sim.scheduling.interface import Action, Task, View


class Decision(NamedTuple):
    """A policy yields this, and is sent back a position in its `options`."""

    observation: object
    """Yielding the same object again reuses the network's scores."""
    options: Sequence[int]
    """Which of the network's outputs may be chosen."""
    tasks: Sequence[Task]
    """The task that each option places."""
    pes: Sequence[int] = ()
    """The index of each option's PE, if the options settle that."""


class Teacher(Protocol):
    leads: bool
    """Whether episodes follow its choices, or the policy's."""

    def shares(self, view: View, decision: Decision, scores: np.ndarray) -> np.ndarray:
        """The probability that the policy should give to each option, which it scores so."""


ActionStream = Generator[Action | Decision, Any, None]


class Policy(nn.Module, ABC):
    picks_tasks: ClassVar[bool] = True
    action = "pe"
    """What its choices mean, as `Scene` explains."""

    @abstractmethod
    def act(self, scene: Scene) -> ActionStream:
        """Makes every choice of one instant."""

    @abstractmethod
    def collate(self, observations: Sequence[Any]) -> Any:
        """The batch that `forward` takes."""

    @abstractmethod
    def forward(self, batch: Any) -> tuple[Tensor, Tensor | None]:
        """A row of scores for each observation, and the critic's values if there is a critic."""


class Transition(NamedTuple):
    """A decision as it was taken."""

    time: float
    observation: object
    options: Sequence[int]
    choice: int
    task: Task
    taught: np.ndarray | None = None
    """A teacher's share for each option."""
    scores: Any = None
    """The policy's for each option, and `value` its critic's, as they were then."""
    value: float = 0.0


@dataclass
class ScoreRequest:
    observation: object
    scores: np.ndarray = field(init=False)
    value: float = 0.0


def run_policy(
    policy: Policy,
    scene: Any,
    steps: list[Transition],
    rng: np.random.Generator | None = None,
    teacher: Teacher | None = None,
) -> Iterator[Action | ScoreRequest]:
    """The caller applies each action, and passes each request to `fill_scores`, before going on.

    Choices are sampled with `rng`, or else are the best-scored. Each is appended to `steps`.
    A `teacher` needs a scene on SimPy, which it can fork.
    """
    stream, choice, request = policy.act(scene), None, None
    while True:
        try:
            item = stream.send(choice)
        except StopIteration:
            return
        if not isinstance(item, Decision):
            choice = None
            yield item
            continue
        (observation, options, tasks, _), now = item, scene.now
        if request is None or request.observation is not observation:
            yield (request := ScoreRequest(observation))
        # Adding Gumbel noise to the scores makes their arg-max a draw from their softmax.
        noise = 0 if rng is None else rng.gumbel(size=len(options))
        scores = own = request.scores[options]
        taught = None
        if teacher:
            taught = teacher.shares(scene.view, item, scores)
            scores = np.where(taught > 0, scores, -np.inf) if teacher.leads else scores
        choice = int((scores + noise).argmax())
        steps.append(
            Transition(
                now,
                observation,
                options,
                options[choice],
                tasks[choice],
                taught,
                own,
                request.value,
            )
        )


@torch.inference_mode()
def fill_scores(policy: Policy, requests: Sequence[ScoreRequest]) -> None:
    scores, values = policy(policy.collate([request.observation for request in requests]))
    estimates = [0.0] * len(requests) if values is None else values.tolist()
    for request, row, value in zip(requests, scores.numpy(), estimates, strict=True):
        request.scores, request.value = row, value
