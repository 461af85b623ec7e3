"""MHDNNL: several networks each propose a cluster for every task of a batch, and the cheapest plan
is taken."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, one_hot

from soc_sim.errors import InputError
from soc_sim.model.batch import Batch
from soc_sim.model.cloud.scenario import CloudScenario
from soc_sim.model.fields import SEED_LIMIT, Count, Positive, PositiveCount
from soc_sim.schedulers.learned.layers import Standardise, calibrating, one_thread
from soc_sim.schedulers.learned.learner import Learner, Trainer
from soc_sim.schedulers.planning import admitted_jobs, under_load
from soc_sim.schedulers.search.anneal.batch import anneal_batch
from soc_sim.schedulers.training import VALIDATION_SEEDS, Recipe
from soc_sim.scheduling.interface import Assign, Event, JobAdmitted, View
from soc_sim.support.jit import compiled

NO_TASK = -1
_LOOK_AHEAD = 3
_FIXED_INPUTS = 9 + _LOOK_AHEAD
TASK_INPUTS = _FIXED_INPUTS + 8
_VALIDATION_BATCHES = 100
# Labels that stay near the networks' own plans are ones that they can learn.
_LABEL_HEAT = 0.1
_MOST_MEMORY_VALUES = 20_000_000
_MOST_CHOICES_PER_BATCH = 100_000

Widths = tuple[tuple[PositiveCount, PositiveCount], ...]


class PaddedBatch(NamedTuple):
    """A batch as [queue, place in the queue, ...] arrays, with zeros where a queue is shorter.
    Stacked batches have further axes in front."""

    needs: np.ndarray
    """Data, then cycles."""
    costs: np.ndarray
    """For each cluster, alone: upload and computing time, then the energy of each."""
    tasks: np.ndarray
    """Which task each place holds."""


def _by_task(choices: np.ndarray, tasks: np.ndarray) -> np.ndarray:
    """From a cluster for each place of one batch, to a cluster for each task."""
    real = tasks != NO_TASK
    return choices[..., real][..., tasks[real].argsort()]


def _rounds(costs: np.ndarray, tasks: np.ndarray, choices: np.ndarray) -> Iterator[np.ndarray]:
    """The inputs for each place in turn, as [networks, batches, queues, clusters, inputs].

    A place's choices are read only after its inputs are yielded, so they may be filled in then.
    """
    *_, places, clusters, _ = costs.shape
    real = tasks != NO_TASK
    upload = costs[..., 0]
    alone = upload + costs[..., 1]
    later = np.concatenate(
        [upload, np.zeros_like(upload, shape=(*real.shape[:-1], _LOOK_AHEAD, clusters))], -2
    )
    fixed = np.empty((*upload.shape, _FIXED_INPUTS), np.float32)
    fixed[..., :4] = costs
    fixed[..., 4] = alone - alone.min(-1, keepdims=True)
    fixed[..., 5] = upload.argsort(-1).argsort(-1)
    fixed[..., 6] = alone.min(-1).max((-1, -2))[..., None, None, None]
    fixed[..., 7] = (real.sum(-1, keepdims=True) - real.cumsum(-1))[..., None]
    fixed[..., 8] = upload.mean(-1, keepdims=True)
    for step in range(_LOOK_AHEAD):
        fixed[..., 9 + step] = later[..., step + 1 : step + 1 + places, :]
    # For each link: its tasks, their upload and computing times and energies, the longest upload.
    load = np.zeros((*choices.shape[:-1], clusters, 6), np.float32)
    for place in range(places):
        yield _inputs(fixed, load, place)
        _add_picks(fixed, real, choices, load, place)


@compiled
def _inputs(fixed: np.ndarray, load: np.ndarray, place: int) -> np.ndarray:
    """`fixed` is for each network, or one for them all."""
    networks, batches, queues, clusters, _ = load.shape
    inputs = np.empty((networks, batches, queues, clusters, TASK_INPUTS), np.float32)
    for network, batch, cluster in np.ndindex(networks, batches, clusters):
        links = load[network, batch, :, cluster]
        on_cluster = links[:, 0].sum(), links[:, 2].sum(), links[:, 4].sum()
        for queue in range(queues):
            known = fixed[network % len(fixed), batch, queue, place, cluster]
            row = inputs[network, batch, queue, cluster]
            for column in range(_FIXED_INPUTS):
                row[column] = known[column]
            tasks, longest = links[queue, 0], links[queue, 5]
            row[-8], row[-7], row[-6] = tasks, links[queue, 1], longest
            for column in range(3):
                row[column - 5] = on_cluster[column] * clusters / queues
            row[-2], row[-1] = longest * (tasks + 1), known[0] * (tasks + 1)
    return inputs


@compiled
def _add_picks(
    fixed: np.ndarray, real: np.ndarray, choices: np.ndarray, load: np.ndarray, place: int
) -> None:
    for network, batch, queue in np.ndindex(choices.shape[:3]):
        if real[network % len(real), batch, queue, place]:
            cluster = choices[network, batch, queue, place]
            costs = fixed[network % len(fixed), batch, queue, place, cluster]
            link = load[network, batch, queue, cluster]
            link[0] += 1
            for column in range(4):
                link[1 + column] += costs[column]
            link[5] = max(link[5], costs[0])


class Ensemble(nn.Module):
    """MLPs of different widths, evaluated together.

    Each is padded to the widest. Its padding starts at 0 and gets no gradient.
    """

    def __init__(self, inputs: int, hidden: Sequence[Sequence[int]], outputs: int) -> None:
        super().__init__()
        sizes = [(inputs, *widths, outputs) for widths in hidden]
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for layer in range(len(sizes[0]) - 1):
            rows, columns = (max(size[layer + end] for size in sizes) for end in (0, 1))
            weight = torch.zeros(len(sizes), rows, columns)
            for network, size in zip(weight, sizes, strict=True):
                network[: size[layer], : size[layer + 1]].normal_(std=(2 / size[layer]) ** 0.5)
            self.weights.append(nn.Parameter(weight))
            self.biases.append(nn.Parameter(torch.zeros(len(sizes), 1, columns)))

    def forward(self, values: Tensor) -> Tensor:
        """From [networks, rows, inputs] to [networks, rows, outputs]."""
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = torch.baddbmm(bias, values.relu_() if layer else values, weight)
        return values

    def in_numpy(self) -> Callable[[np.ndarray], np.ndarray]:
        """`forward` without gradients, and twice as fast on the few rows of one decision."""
        arrays = [tensor.detach().numpy() for tensor in self.parameters()]
        layers = list(zip(arrays[: len(self.weights)], arrays[len(self.weights) :], strict=True))

        def forward(values: np.ndarray) -> np.ndarray:
            for layer, (weight, bias) in enumerate(layers):
                values = (np.maximum(values, 0, out=values) if layer else values) @ weight
                values += bias
            return values

        return forward


class MhdnnlNetworks(nn.Module):
    """With `per_task`, a network scores one task on one cluster, seeing the picks so far. The
    largest task of every queue goes first, then the second, and so on. Otherwise it maps the whole
    batch to every choice at once, as in the paper."""

    def __init__(
        self,
        queues: int,
        clusters: int,
        places: int,
        per_task: bool,
        hidden: Sequence[Sequence[int]],
    ) -> None:
        super().__init__()
        self.queues, self.clusters, self.places = queues, clusters, places
        self.per_task, self.count = per_task, len(hidden)
        inputs = TASK_INPUTS if per_task else 2 * queues * places
        self.standardise = Standardise(inputs)
        self.ensemble = Ensemble(inputs, hidden, 1 if per_task else queues * places * clusters)

    def pad(self, batch: Batch) -> PaddedBatch:
        size = batch.upload.min(1) + batch.compute.min(1)
        order = np.lexsort((-size, batch.queues) if self.per_task else (batch.queues,))
        rows = batch.queues[order]
        columns = np.arange(len(rows)) - rows.searchsorted(rows)
        shape = (self.queues, max(self.places, columns.max() + 1))
        energies = batch.upload * batch.transfer_power, batch.compute * batch.compute_power
        costs = np.stack([batch.upload, batch.compute, *energies], -1) / (size.mean() or 1)
        padded = PaddedBatch(
            needs=np.zeros((*shape, 2), np.float32),
            costs=np.zeros(shape + costs.shape[1:], np.float32),
            tasks=np.full(shape, NO_TASK),
        )
        padded.needs[rows, columns] = np.column_stack([batch.data, batch.cycles])[order]
        padded.costs[rows, columns] = costs[order]
        padded.tasks[rows, columns] = order
        return padded

    @torch.inference_mode()
    def _propose(self, padded: PaddedBatch) -> np.ndarray:
        """[networks, batches, queues, places] clusters, for [batches, ...] arrays."""
        choices = np.zeros((self.count, *padded.tasks.shape), np.int64)
        forward = self.ensemble.in_numpy()

        def scores(inputs: np.ndarray) -> np.ndarray:
            rows = inputs.reshape(len(inputs), -1, inputs.shape[-1])
            return forward(self.standardise(torch.from_numpy(rows)).numpy())

        if not self.per_task:
            needs = padded.needs.reshape(1, len(padded.needs), -1)
            return np.asarray(scores(needs).reshape(*choices.shape, -1).argmax(-1))
        for place, inputs in enumerate(_rounds(padded.costs[None], padded.tasks[None], choices)):
            choices[..., place] = scores(inputs).reshape(inputs.shape[:-1]).argmax(-1)
        return choices

    def best_proposals(self, batches: Sequence[Batch]) -> list[tuple[PaddedBatch, np.ndarray]]:
        """Equation 10. Each batch as padded, and the cheapest network's cluster for each task."""
        inputs = [self.pad(batch.as_slowed()) for batch in batches]
        choices = self._propose(PaddedBatch(*map(np.array, zip(*inputs, strict=True))))
        best = []
        for number, (batch, padded) in enumerate(zip(batches, inputs, strict=True)):
            plans = _by_task(choices[:, number], padded.tasks)
            best.append((padded, plans[batch.cost(plans).argmin()]))
        return best

    def loss(self, padded: PaddedBatch, labels: np.ndarray) -> Tensor:
        """Each network learns from its own sample: all arrays are [networks, batches, ...]."""
        wanted, real = torch.from_numpy(labels), torch.from_numpy(padded.tasks != NO_TASK)
        if not self.per_task:
            scores = self._scores(torch.from_numpy(padded.needs).flatten(2)).view(*labels.shape, -1)
            targets = one_hot(wanted, self.clusters).float()
            return binary_cross_entropy_with_logits(scores[real], targets[real])  # equation 11
        inputs = np.stack(list(_rounds(padded.costs, padded.tasks, labels)), 3)
        return cross_entropy(self._scores(torch.from_numpy(inputs))[..., 0][real], wanted[real])

    def _scores(self, inputs: Tensor) -> Tensor:
        rows = self.standardise(inputs.flatten(0, -2)).view(self.count, -1, inputs.shape[-1])
        scores: Tensor = self.ensemble(rows)
        return scores.view(*inputs.shape[:-1], -1)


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
        # Compiles the kernels, or loads them from numba's cache, so that no decision pays for that.
        one = np.zeros((1, 1, 1, 1), np.int64)
        list(_rounds(np.zeros((*one.shape, 1, 4), np.float32), one, one))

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
