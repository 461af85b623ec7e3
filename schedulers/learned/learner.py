"""What every learned scheduler has: a network from a weights file, and the loop that trains one,
with its validation, curves and checkpoints."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from time import perf_counter
from typing import Any, ClassVar

import torch
from torch import nn

from soc_sim.errors import InputError
from soc_sim.results.metrics import UNTRAINED
from soc_sim.schedulers.learned.layers import one_thread
from soc_sim.schedulers.training import (
    CurveRow,
    OnStep,
    Recipe,
    Trainable,
    Training,
    gained_nothing,
    progress_at,
    write_curve,
)
from soc_sim.schedulers.weights import WeightsMetadata, damaged, read_arrays, write_arrays

BUNDLED_WEIGHTS = Path(__file__).parent / "bundled"
_CHECKPOINT = "checkpoint.safetensors"
# Larger tensors are stored at half precision.
_MOST_EXACT_VALUES = 100_000

Tensors = dict[str, torch.Tensor]


def write_weights(path: Path, tensors: Tensors, metadata: WeightsMetadata) -> None:
    arrays = {name: tensor.detach().contiguous().numpy() for name, tensor in tensors.items()}
    write_arrays(path, arrays, metadata)


def read_weights(path: Path, scheduler: str) -> tuple[Tensors, WeightsMetadata]:
    arrays, metadata = read_arrays(path, scheduler)
    return {name: torch.tensor(array) for name, array in arrays.items()}, metadata


class Trainer(ABC):
    """A way of learning. `step` must depend only on the iteration and on the tensors that a
    checkpoint holds."""

    optimiser: torch.optim.Optimizer

    def __init__(self, learner: Any, recipe: Any, scenarios: Sequence[Any]) -> None:
        self.learner, self.recipe, self.scenarios = learner, recipe, scenarios
        self.shape: dict[str, Any] = learner.shape(recipe, scenarios)
        with torch.random.fork_rng():
            torch.manual_seed(recipe.seed)
            self.network = learner.new_network(self.shape)
        self.memory: dict[str, torch.Tensor] = {}
        """Any other state that must survive an interrupt."""

    @property
    def has_updated_weights(self) -> bool:
        """An optimiser has no state until its first step, and a checkpoint restores that state."""
        return bool(self.optimiser.state)

    @abstractmethod
    def step(self, iteration: int) -> dict[str, float]:
        """Learns a little. Returns a row of the learning curve, with `tasks` simulated."""

    @abstractmethod
    def validate(self) -> float:
        """The mean JET or cost on seeds of its own; lower is better."""

    def close(self) -> None:  # noqa: B027
        """Ends any processes that it started."""


class Learner(Trainable):
    network_class: ClassVar[type[nn.Module]]
    trainer_class: ClassVar[type[Trainer]]

    def __init__(self, weights: Path) -> None:
        tensors, self.metadata = read_weights(weights, self.name)
        self._source = weights
        try:
            self.network: Any = self.empty_network(self.metadata.shape)
            exact = {n: t.float() if t.dtype == torch.half else t for n, t in tensors.items()}
            self.network.load_state_dict(exact, assign=True)
        except (RuntimeError, TypeError, ValueError):
            raise damaged(weights, f"its tensors do not make a {self.name} network") from None
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise damaged(weights, "some are not finite numbers")

    @classmethod
    def shape(cls, recipe: Any, scenarios: Sequence[Any]) -> dict[str, Any]:
        """The network's constructor arguments."""
        return {}

    @classmethod
    def new_network(cls, shape: dict[str, Any]) -> nn.Module:
        return cls.network_class(**shape)

    @classmethod
    def empty_network(cls, shape: dict[str, Any]) -> nn.Module:
        """With no storage, a shape from a damaged file cannot exhaust memory."""
        with torch.device("meta"):
            return cls.new_network(shape)

    @classmethod
    def trainer(cls, recipe: Recipe, scenarios: Sequence[Any]) -> Trainer:
        return cls.trainer_class(cls, recipe, scenarios)

    @classmethod
    def fit(cls, training: Training, weights: Path, logs: Path, on_step: OnStep) -> WeightsMetadata:
        """Writes the trained weights that validated best."""
        # TensorBoard is slow to import, and only training needs it.
        from torch.utils.tensorboard import SummaryWriter

        recipe = training.recipe
        with one_thread(), closing(cls.trainer(recipe, training.scenarios)) as trainer:
            metadata = WeightsMetadata(
                scheduler=cls.name,
                shape=trainer.shape,
                recipe=recipe.model_dump(),
                trained_on=training.trained_on,
            )
            best, curve = _resume(training, trainer, logs / _CHECKPOINT)
            if not curve:
                best, untrained = _as_stored(trainer), trainer.validate()
                curve = [{"iteration": 0, "tasks": 0, "seconds": 0, "validation": untrained}]
            with SummaryWriter(logs / "tensorboard", purge_step=len(curve)) as tensorboard:
                on_step(curve[-1])
                while len(curve) <= recipe.iterations:
                    curve.append(row := _step(trainer, recipe, curve[-1]))
                    for name, value in row.items():
                        tensorboard.add_scalar(name, value, row["iteration"])
                    if "validation" in row:
                        best = _as_stored(trainer) if _best_row(curve) is row else best
                        metadata.progress = {"key": training.key, "curve": curve}
                        write_weights(logs / _CHECKPOINT, _everything(trainer, best), metadata)
                        write_curve(logs, curve)
                    on_step(row)
        write_curve(logs, curve)
        if not trainer.has_updated_weights:
            metadata.trained_on = UNTRAINED
        metadata.progress = progress_at(_best_row(curve), curve)
        write_weights(weights, best, metadata)
        (logs / _CHECKPOINT).unlink(missing_ok=True)
        return metadata

    def run_summary(self, as_planned: bool) -> dict[str, Any]:
        summary = {"trained_on": self.metadata.trained_on}
        if gained_nothing(self.metadata.progress):
            summary["training_warning"] = "its training validated no better than no training"
        return summary


def _step(trainer: Trainer, recipe: Recipe, previous: CurveRow) -> CurveRow:
    began, done = perf_counter(), int(previous["iteration"])
    row = {"iteration": done + 1, **trainer.step(done)}
    row["tasks"] += previous["tasks"]
    if (done + 1) % recipe.validate_every == 0 or done + 1 == recipe.iterations:
        row["validation"] = trainer.validate()
    row["seconds"] = previous["seconds"] + perf_counter() - began
    return row


def _best_row(curve: list[CurveRow]) -> CurveRow:
    """Of the trained networks, if there are any; the latest wins a tie."""
    return min(reversed(curve[1:] or curve), key=lambda row: row.get("validation", math.inf))


def _as_stored(trainer: Trainer) -> Tensors:
    return {
        name: tensor.half()
        if tensor.numel() > _MOST_EXACT_VALUES and tensor.dtype == torch.float
        else tensor.clone()
        for name, tensor in trainer.network.state_dict().items()
    }


def _everything(trainer: Trainer, best: Tensors) -> Tensors:
    moments = trainer.optimiser.state_dict()["state"]
    groups = {"best": best, "network": trainer.network.state_dict(), "memory": trainer.memory}
    groups |= {str(number): state for number, state in moments.items()}
    return {
        f"{group}/{name}": t for group, tensors in groups.items() for name, t in tensors.items()
    }


def _resume(
    training: Training, trainer: Trainer, checkpoint: Path
) -> tuple[Tensors, list[CurveRow]]:
    if not checkpoint.exists():
        return {}, []
    tensors, metadata = read_weights(checkpoint, training.learner.name)
    if metadata.progress.get("key") != training.key:
        raise InputError(
            f"{checkpoint} is from an unfinished training with other settings or code; "
            "finish that one, delete the file, or choose another --out"
        )
    groups: dict[str, dict[str, Any]] = {}
    for path, tensor in tensors.items():
        group, name = path.split("/", 1)
        groups.setdefault(group, {})[name] = tensor
    trainer.network.load_state_dict(groups["network"])
    trainer.memory.update(groups.get("memory", {}))
    moments = {int(number): state for number, state in groups.items() if number.isdecimal()}
    trainer.optimiser.load_state_dict({**trainer.optimiser.state_dict(), "state": moments})
    return groups["best"], metadata.progress["curve"]
