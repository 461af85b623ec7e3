"""What any scheduler that can be trained has, with or without torch."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from soc_sim.errors import unknown
from soc_sim.model.fields import SEED_LIMIT, AnyCase, Count, Invalid, Model, PositiveCount
from soc_sim.model.overhead import Overhead
from soc_sim.model.scenario import Scenario
from soc_sim.schedulers.reporting import Reporting
from soc_sim.schedulers.weights import WeightsMetadata
from soc_sim.support.files import write_atomically
from soc_sim.support.interrupts import careful_interrupts

CURVE = "curve.csv"
VALIDATION_SEEDS = 2 * SEED_LIMIT

CurveRow = dict[str, float]
OnStep = Callable[[CurveRow], None]


class Recipe(Model):
    """What `train:` takes. Each learner subclasses it to add keys and set its own defaults."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}

    preset: Annotated[str, AnyCase] = "default"
    seed: Count = Field(0, lt=2**31)
    iterations: Count = Field(100, le=10_000_000)
    validate_every: PositiveCount = 20

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        preset = str(data.get("preset", "default")).strip().lower()
        if preset != "default" and preset not in cls.presets:
            raise Invalid(unknown("preset", preset, ["default", *cls.presets]), "preset")
        return {**cls.presets.get(preset, {}), **data}

    @property
    def idle_keys(self) -> Mapping[str, str]:
        """The keys that do nothing beside the other settings, each with the reason."""
        return {}

    def objective(self, scenario: Scenario) -> str:
        """The metric that validation measures."""
        return scenario.objective_metric


@dataclass(frozen=True)
class Training:
    learner: type[Trainable]
    recipe: Recipe
    scenarios: Sequence[Scenario]
    overhead: Overhead | None
    trained_on: str
    key: str
    """A hash of all of the above. A checkpoint resumes only the training that wrote it."""
    importable: Callable[[], AbstractContextManager[None]] = nullcontext
    """Within it, a user's learner can import the modules beside it."""
    subject: Any = None
    """For a tuning: the scheduler's entry."""

    def fit(self, weights: Path, logs: Path, on_step: OnStep) -> WeightsMetadata:
        """Writes the weights that validated best, and leaves the learning curve in `logs`."""
        logs.mkdir(parents=True, exist_ok=True)
        with self.importable(), careful_interrupts():
            return self.learner.fit(self, weights, logs, on_step)


class Trainable(Reporting):
    """Its constructor takes `weights`, a file that `fit` wrote."""

    name: ClassVar[str]
    recipe: ClassVar[type[Recipe]]
    works_untrained: ClassVar[bool] = False

    @classmethod
    def fit(cls, training: Training, weights: Path, logs: Path, on_step: OnStep) -> WeightsMetadata:
        raise NotImplementedError

    @classmethod
    def slow_training(cls, training: Training) -> str:
        """Why that will be slower than usual, if it will."""
        return ""

    @classmethod
    def bundled_weights(cls, scenario: Any) -> Path | None:
        """Nothing means that it must be trained first."""
        return None


def training_seed(rng: np.random.Generator) -> int:
    """Runs take only seeds below the limit."""
    return SEED_LIMIT + int(rng.integers(2**63))


def progress_at(kept: CurveRow, curve: list[CurveRow]) -> CurveRow:
    """What a weights file says of the row that its weights are from."""
    reached = {name: kept[name] for name in ("iteration", "tasks", "validation")}
    return {**reached, "untrained": curve[0]["validation"]}


def gained_nothing(progress: Mapping[str, Any], sign: float = 1) -> bool:
    """Of `progress_at`. The sign is that of the metric."""
    if not progress.get("iteration") or "untrained" not in progress:
        return False
    return bool(sign * progress["validation"] >= sign * progress["untrained"])


def write_curve(logs: Path, curve: list[CurveRow]) -> None:
    write_atomically(logs / CURVE, pd.DataFrame(curve).to_csv(index=False).encode())
