"""The training loop that all learners share: validation, checkpoints, curves and resuming."""

import math
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from time import perf_counter
from typing import Any, cast

import torch
from torch.utils.tensorboard import SummaryWriter

from soc_sim.errors import InputError
from soc_sim.results.metrics import UNTRAINED
from soc_sim.schedulers.learned.layers import one_thread
from soc_sim.schedulers.learned.training.trainer import Trainer
from soc_sim.schedulers.learned.weights import Tensors, read_weights, write_weights
from soc_sim.schedulers.training import CurveRow, Recipe, Training, write_curve
from soc_sim.schedulers.weights import WeightsMetadata

CHECKPOINT = "checkpoint.safetensors"
# Larger tensors are stored at half precision.
_MOST_EXACT_VALUES = 100_000


def fit(
    training: Training, weights: Path, logs: Path, on_step: Callable[[CurveRow], None]
) -> WeightsMetadata:
    """Writes the trained weights that validated best."""
    recipe, learner = training.recipe, cast(Any, training.learner)
    with one_thread(), closing(learner.trainer(recipe, training.scenarios)) as trainer:
        metadata = WeightsMetadata(
            scheduler=training.learner.name,
            shape=trainer.shape,
            recipe=recipe.model_dump(),
            trained_on=training.trained_on,
        )
        best, curve = _resume(training, trainer, logs / CHECKPOINT)
        if not curve:
            best = _as_stored(trainer)
            curve = [{"iteration": 0, "tasks": 0, "seconds": 0, "validation": trainer.validate()}]
        with SummaryWriter(logs / "tensorboard", purge_step=len(curve)) as tensorboard:
            on_step(curve[-1])
            while len(curve) <= recipe.iterations:
                curve.append(row := _step(trainer, recipe, curve[-1]))
                for name, value in row.items():
                    tensorboard.add_scalar(name, value, row["iteration"])
                if "validation" in row:
                    best = _as_stored(trainer) if _best_row(curve) is row else best
                    metadata.progress = {"key": training.key, "curve": curve}
                    write_weights(logs / CHECKPOINT, _everything(trainer, best), metadata)
                    write_curve(logs, curve)
                on_step(row)
    write_curve(logs, curve)
    if not trainer.has_updated_weights:
        metadata.trained_on = UNTRAINED
    kept = _best_row(curve)
    metadata.progress = {name: kept[name] for name in ("iteration", "tasks", "validation")}
    metadata.progress["untrained"] = curve[0]["validation"]
    write_weights(weights, best, metadata)
    (logs / CHECKPOINT).unlink(missing_ok=True)
    return metadata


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
