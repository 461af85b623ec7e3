"""What every learned scheduler has: a network from a weights file, and a way to train one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Protocol

import torch
from torch import nn

from soc_sim.schedulers.learned.recipe import Recipe
from soc_sim.schedulers.learned.weights import damaged, read_weights
from soc_sim.schedulers.reporting import Reporting

BUNDLED_WEIGHTS = Path(__file__).parent / "bundled"


class Trainer(Protocol):
    """`step` must depend only on the iteration and on the tensors that a checkpoint holds."""

    @property
    def network(self) -> nn.Module: ...
    @property
    def optimiser(self) -> torch.optim.Optimizer: ...

    shape: dict[str, Any]
    memory: dict[str, torch.Tensor]
    """Any other state that must survive an interrupt."""

    def step(self, iteration: int) -> dict[str, float]:
        """Learns a little. Returns a row of the learning curve, with `tasks` simulated."""

    def validate(self) -> float:
        """The mean JET or cost on seeds of its own; lower is better."""

    def close(self) -> None: ...


class Learner(Reporting, ABC):
    name: ClassVar[str]
    recipe: ClassVar[type[Recipe]]
    network_class: ClassVar[type[nn.Module]]

    def __init__(self, weights: Path) -> None:
        tensors, self.card = read_weights(weights, self.name)
        self._source = weights
        try:
            # With no storage, a shape from a damaged file cannot exhaust memory.
            with torch.device("meta"):
                self.network: Any = self.network_class(**self.card.shape)
            exact = {name: tensor.float() for name, tensor in tensors.items()}
            self.network.load_state_dict(exact, assign=True)
        except (RuntimeError, TypeError, ValueError):
            raise damaged(weights, f"its tensors do not make a {self.name} network") from None
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise damaged(weights, "some are not finite numbers")

    @classmethod
    @abstractmethod
    def trainer(cls, recipe: Any, scenarios: Sequence[Any]) -> Trainer: ...

    @classmethod
    @abstractmethod
    def bundled_weights(cls, scenario: Any) -> Path | None:
        """Nothing means that it must be trained first."""

    def run_summary(self, as_planned: bool) -> dict[str, Any]:
        return {"trained_on": self.card.trained_on}
