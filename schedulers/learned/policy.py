"""A policy asks questions and turns the answers into actions. Training and use share that path."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from typing import Any, NamedTuple

from torch import Tensor, nn

from soc_sim.interface import Action, Task, View


class Question(NamedTuple):
    observation: object
    """Asking again with the same object reuses the network's scores."""
    options: Sequence[int]
    """Which of the network's outputs may be chosen."""
    tasks: Sequence[Task]
    """The task that each option places."""


# What is sent back for a question is a position in its options.
Play = Generator[Action | Question, Any, None]


class Policy(nn.Module, ABC):
    @abstractmethod
    def play(self, view: View) -> Play:
        """Places every ready task."""

    @abstractmethod
    def collate(self, observations: Sequence[Any]) -> Any:
        """The batch that `forward` takes."""

    @abstractmethod
    def forward(self, batch: Any) -> tuple[Tensor, Tensor | None]:
        """A row of scores for each observation, and the critic's values if there is a critic."""
