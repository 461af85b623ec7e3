"""MHDNNL: several networks each propose a plan for the batch, and the cheapest is taken."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar, cast

import numpy as np
import torch
from pydantic import Field

from soc_sim.errors import InputError
from soc_sim.model.batch import Batch
from soc_sim.model.cloud.scenario import CloudScenario
from soc_sim.model.fields import SEED_LIMIT, Count, Positive, PositiveCount
from soc_sim.schedulers.learned.layers import calibrating, one_thread
from soc_sim.schedulers.learned.learner import Learner
from soc_sim.schedulers.learned.mhdnnl.networks import NO_TASK, MhdnnlNetworks, PaddedBatch
from soc_sim.schedulers.learned.training.trainer import Trainer
from soc_sim.schedulers.planning import admitted_jobs, under_load
from soc_sim.schedulers.training import VALIDATION_SEEDS, Recipe
from soc_sim.scheduling.interface import Assign, Event, JobAdmitted, View

_VALIDATION_BATCHES = 100
# Labels that stay near the networks' own plans are ones that they can learn.
_LABEL_HEAT = 0.1
_MOST_MEMORY_VALUES = 20_000_000
_MOST_CHOICES_PER_BATCH = 100_000

Widths = tuple[tuple[PositiveCount, PositiveCount], ...]


class MhdnnlRecipe(Recipe):
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {
            "per_task": False,
            "widths": ((100, 200), (30, 50), (10, 10)),
            "label_moves": 0,
            "iterations": 2000,
            "validate_every": 100,
            "task_sets": 1000,
            "steps": 10,
            "threshold": 512,
            "updates": 1,
            "sample": 128,
            "learning_rate": 0.01,
            "decay": False,
        }
    }

    iterations: Count = Field(250, le=10_000_000)
    validate_every: PositiveCount = 25
    networks: PositiveCount = Field(8, le=64)
    widths: Widths = Field(((32, 64), (16, 32), (10, 10)), min_length=1, max_length=8)
    per_task: bool = True
    label_moves: Count = 200
    task_sets: PositiveCount | None = None
    steps: PositiveCount = Field(16, le=10_000)
    memory: PositiveCount = Field(1024, le=1_000_000)
    threshold: PositiveCount = 16
    updates: PositiveCount = 8
    sample: PositiveCount | None = Field(None, le=10_000)
    learning_rate: Positive = 0.005
    decay: bool = True


class MhdnnlTrainer(Trainer):
    """Every network imitates the best plans, from one shared replay memory."""

    network: MhdnnlNetworks
    recipe: MhdnnlRecipe

    def __init__(self, learner: Any, recipe: Any, scenarios: Sequence[CloudScenario]) -> None:
        super().__init__(learner, recipe, scenarios)
        self._choices = self.network.queues * self.network.places * self.network.clusters
        self.optimiser = torch.optim.Adam(self.network.parameters(), fused=True)
        self._validation = [self._batch(VALIDATION_SEEDS, n) for n in range(_VALIDATION_BATCHES)]
        self._capacity = min(recipe.memory, _MOST_MEMORY_VALUES // (4 * self._choices))
        padded = self.network.pad(self._validation[0])
        self.memory = {
            name: torch.from_numpy(np.zeros((self._capacity, *array.shape), array.dtype))
            for name, array in {**padded._asdict(), "labels": padded.tasks}.items()
        }

    def step(self, iteration: int) -> dict[str, float]:
        recipe = self.recipe
        rng = np.random.default_rng([recipe.seed, iteration])
        numbers = range(iteration * recipe.steps, (iteration + 1) * recipe.steps)
        pool = recipe.task_sets
        seed = SEED_LIMIT + recipe.seed
        batches = [self._batch(seed, int(rng.integers(pool)) if pool else n) for n in numbers]
        row = {
            "tasks": sum(len(batch.data) for batch in batches),
            "cost": self._remember(numbers, batches, rng),
        }
        stored = min(numbers.stop, self._capacity)
        threshold = min(recipe.threshold, self._capacity)
        if stored < threshold:
            return row
        if numbers.start < threshold:
            with calibrating(self.network):
                self._loss(rng, stored, max(16, self._sample_size()))
        share = 1 - 0.95 * iteration / recipe.iterations if recipe.decay else 1
        self.optimiser.param_groups[0]["lr"] = share * recipe.learning_rate
        losses = []
        for _ in range(recipe.updates):
            self.optimiser.zero_grad()
            (loss := self._loss(rng, stored, self._sample_size())).backward()
            self.optimiser.step()
            losses.append(loss.item())
        return {**row, "loss": fmean(losses)}

    def validate(self) -> float:
        costs = []
        for first in range(0, _VALIDATION_BATCHES, 10):
            batches = self._validation[first : first + 10]
            plans = self.network.best_proposals(batches)
            costs += [float(b.cost(plan)) for b, (_, plan) in zip(batches, plans, strict=True)]
        return fmean(costs)

    def _remember(
        self, numbers: range, batches: Sequence[Batch], rng: np.random.Generator
    ) -> float:
        """Stores each batch's best plan, perhaps improved. Returns the plans' own mean cost."""
        costs = []
        proposals = self.network.best_proposals(batches)
        for number, batch, (padded, plan) in zip(numbers, batches, proposals, strict=True):
            costs.append(float(batch.cost(plan)))
            if self.recipe.label_moves:
                from soc_sim.schedulers.search.anneal.batch import anneal_batch

                moves = min(self.recipe.label_moves * len(plan), 2_000_000 // len(plan))
                plan = anneal_batch(batch, plan, moves, rng, _LABEL_HEAT)
            labels = np.where(padded.tasks == NO_TASK, 0, plan[padded.tasks])
            for name, array in {**padded._asdict(), "labels": labels}.items():
                self.memory[name].numpy()[number % self._capacity] = array
        return fmean(costs)

    def _sample_size(self) -> int:
        """By default, about as many task-cluster pairs whatever the platform's size."""
        return self.recipe.sample or max(1, 600 // self._choices)

    def _loss(self, rng: np.random.Generator, stored: int, size: int) -> torch.Tensor:
        drawn = rng.integers(stored, size=(self.recipe.networks, size))
        padded = PaddedBatch(*(self.memory[name].numpy()[drawn] for name in PaddedBatch._fields))
        return self.network.loss(padded, self.memory["labels"].numpy()[drawn])

    def _batch(self, seed: int, number: int) -> Batch:
        scenario: CloudScenario = self.scenarios[number % len(self.scenarios)]
        if scenario.workload.random_batches:
            return scenario.batch(seed, number)
        # Written batches are what it will be judged on, so it trains on look-alikes.
        rng = np.random.default_rng([seed, number])
        model = scenario.batch(seed, int(rng.integers(scenario.workload.usual_jobs)))
        drawn = rng.integers(len(model.data), size=len(model.data))
        size = rng.uniform(0.5, 1.5, len(drawn))
        return scenario.batch_of(model.queues, model.data[drawn] * size, model.cycles[drawn] * size)


class Mhdnnl(Learner):
    name = "mhdnnl"
    recipe = MhdnnlRecipe
    network_class = MhdnnlNetworks
    trainer_class = MhdnnlTrainer
    wakes_on = (JobAdmitted,)

    def __init__(self, weights: Path) -> None:
        super().__init__(weights)
        self.network.compile_kernels()

    @classmethod
    def shape(cls, recipe: MhdnnlRecipe, scenarios: Sequence[CloudScenario]) -> dict[str, Any]:
        queues, clusters = scenarios[0].bandwidth.shape
        if any(scenario.bandwidth.shape != (queues, clusters) for scenario in scenarios):
            raise InputError(
                "one mhdnnl network cannot span different numbers of queues or clusters"
            )
        places = max(scenario.longest_queue for scenario in scenarios)
        if queues * places * clusters > _MOST_CHOICES_PER_BATCH:
            size = "queues x longest queue x clusters"
            raise InputError(f"mhdnnl trains on {size} up to {_MOST_CHOICES_PER_BATCH:,}")
        rng = np.random.default_rng(recipe.seed)
        hidden = [
            [int(rng.integers(min(w), max(w) + 1)) for w in recipe.widths]
            for _ in range(recipe.networks)
        ]
        sizes = {"queues": queues, "clusters": clusters, "places": places}
        return {**sizes, "per_task": recipe.per_task, "hidden": hidden}

    def check_fit(self, scenario: CloudScenario) -> None:
        network, (queues, clusters) = self.network, scenario.bandwidth.shape
        if (network.queues, network.clusters) != (queues, clusters):
            trained = f"{network.queues} queues and {network.clusters} clusters"
            problem = f"{trained}, not {queues} and {clusters}"
        elif not network.per_task and scenario.longest_queue > network.places:
            problem = f"queues of up to {network.places} tasks, not {scenario.longest_queue}"
        else:
            return
        fix = "leave out 'weights' to train for this platform"
        raise InputError(f"the weights in {self._source.name} are for {problem}; {fix}")

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Assign]:
        for job in admitted_jobs(events):
            batch = cast(Batch, job.graph.batch)
            # The paper's networks see a batch's sizes alone, and plan as for an empty cloud.
            batch = under_load(batch, view) if self.network.per_task else batch
            with one_thread():
                ((_, clusters),) = self.network.best_proposals([batch])
            yield from map(Assign, job.tasks, [view.resources[k] for k in clusters.tolist()])

    def run_summary(self, as_planned: bool) -> dict[str, Any]:
        return {**super().run_summary(as_planned), "cost_evaluations": self.network.count}
