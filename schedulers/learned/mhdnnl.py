"""MHDNNL: several networks each propose a cluster for every task of a batch, and the cheapest plan
is taken."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, one_hot

from soc_sim.engines.processes.simulation import Simulation
from soc_sim.errors import InputError
from soc_sim.model.batch import Batch, LiveTasks, smallest_batch
from soc_sim.model.cloud.scenario import CloudScenario
from soc_sim.model.fields import SEED_LIMIT, Count, Positive, PositiveCount
from soc_sim.schedulers.learned.layers import Standardise, calibrating, one_thread
from soc_sim.schedulers.learned.learner import Learner, Trainer
from soc_sim.schedulers.planning import admitted_jobs, assign_batch
from soc_sim.schedulers.search.anneal.batch import anneal_batch
from soc_sim.schedulers.training import VALIDATION_SEEDS, Recipe, training_seed
from soc_sim.scheduling.interface import Assign, Event, Job, JobAdmitted, View
from soc_sim.support.jit import compiled

NO_TASK = -1
_LOOK_AHEAD = 3
_FIXED_INPUTS = 9 + _LOOK_AHEAD
TASK_INPUTS = _FIXED_INPUTS + 8
_LOAD_WIDTH = 8
LOAD_INPUTS = slice(_FIXED_INPUTS, _FIXED_INPUTS + _LOAD_WIDTH)
_VALIDATION_BATCHES = 100
# Long enough for a load to build up.
_EPISODE_BATCHES = 50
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
    """For each cluster, alone: upload and computing time, then the energy of each. Any inputs
    about the load follow."""
    tasks: np.ndarray
    """Which task each place holds."""


class Proposal(NamedTuple):
    batch: Batch
    padded: PaddedBatch
    plan: np.ndarray
    """The cheapest network's cluster for each task."""


def _load_inputs(batch: Batch) -> np.ndarray:
    """[task, cluster, input]: what the task would meet there of the live tasks, in seconds."""
    inputs = np.zeros((*batch.upload.shape, _LOAD_WIDTH))
    if batch.live and (forecast := batch.problem.forecast):
        problem = batch.problem
        _meet(problem.queues, problem.upload, problem.compute, batch.live, forecast.slack, inputs)
        inputs[..., 6:] = inputs[..., [0, 3]] * forecast.watts
    return inputs


@compiled
def _meet(
    queues: np.ndarray,
    upload: np.ndarray,
    compute: np.ndarray,
    live: LiveTasks,
    slack: np.ndarray,
    inputs: np.ndarray,
) -> None:
    """For the link, then the cluster: by how much the task and the live ones there delay each
    other, how much of that delays their batches, and all the work that they have left."""
    for other, cluster in enumerate(live.clusters):
        for task, queue in enumerate(queues):
            uploads = (
                upload[task, cluster],
                live.upload[other] if queue == live.queues[other] else 0,
            )
            computing = compute[task, cluster], live.compute[other]
            for first, (own, left) in ((0, uploads), (3, computing)):
                inputs[task, cluster, first] += min(own, left)
                inputs[task, cluster, first + 1] += max(min(own, left) - slack[other], 0)
                inputs[task, cluster, first + 2] += left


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
    fixed = np.empty((*upload.shape, _FIXED_INPUTS + costs.shape[-1] - 4), np.float32)
    fixed[..., :4], fixed[..., _FIXED_INPUTS:] = costs[..., :4], costs[..., 4:]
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
    width = fixed.shape[-1] + TASK_INPUTS - _FIXED_INPUTS
    inputs = np.empty((networks, batches, queues, clusters, width), np.float32)
    for network, batch, cluster in np.ndindex(networks, batches, clusters):
        links = load[network, batch, :, cluster]
        on_cluster = links[:, 0].sum(), links[:, 2].sum(), links[:, 4].sum()
        for queue in range(queues):
            known = fixed[network % len(fixed), batch, queue, place, cluster]
            row = inputs[network, batch, queue, cluster]
            for column in range(len(known)):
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
    batch to every choice at once, as in the paper.

    With `forecasts`, it also sees the work that other batches have left, and plans are priced by
    what they add under fluid sharing.
    """

    def __init__(
        self,
        queues: int,
        clusters: int,
        places: int,
        per_task: bool,
        hidden: Sequence[Sequence[int]],
        forecasts: bool = False,
    ) -> None:
        super().__init__()
        self.queues, self.clusters, self.places = queues, clusters, places
        self.per_task, self.count = per_task, len(hidden)
        self.forecasts = forecasts
        inputs = (
            TASK_INPUTS + (_LOAD_WIDTH if forecasts else 0) if per_task else 2 * queues * places
        )
        self.standardise = Standardise(inputs)
        self.ensemble = Ensemble(inputs, hidden, 1 if per_task else queues * places * clusters)
        if forecasts:
            # A load that training never meets must not sway the networks at random.
            self.ensemble.weights[0].data[:, LOAD_INPUTS] = 0

    def sees(self, job: Job, view: View) -> Batch:
        batch = cast(Batch, job.graph.batch)
        # The paper's networks see a batch's sizes alone, and plan as for an empty cloud.
        return batch.under_load(view, exact=self.forecasts) if self.per_task else batch

    def pad(self, batch: Batch) -> PaddedBatch:
        load = [_load_inputs(batch)] if self.forecasts else []
        batch = batch.as_slowed()
        size = batch.upload.min(1) + batch.compute.min(1)
        order = np.lexsort((-size, batch.queues) if self.per_task else (batch.queues,))
        rows = batch.queues[order]
        columns = np.arange(len(rows)) - rows.searchsorted(rows)
        shape = (self.queues, max(self.places, columns.max() + 1))
        energies = batch.upload * batch.transfer_power, batch.compute * batch.compute_power
        costs = np.dstack([batch.upload, batch.compute, *energies, *load]) / (size.mean() or 1)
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

    def best_proposals(self, batches: Sequence[Batch]) -> list[Proposal]:
        """Equation 10."""
        inputs = [self.pad(batch) for batch in batches]
        choices = self._propose(PaddedBatch(*map(np.array, zip(*inputs, strict=True))))
        best = []
        for number, (batch, padded) in enumerate(zip(batches, inputs, strict=True)):
            plans = _by_task(choices[:, number], padded.tasks)
            best.append(Proposal(batch, padded, plans[batch.cost(plans).argmin()]))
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


class _Rehearsal(CloudScenario):
    """A cloud and its arrivals, with the batches of a training."""

    def __init__(self, scenario: CloudScenario, draw: Callable[[int, int], Batch]) -> None:
        vars(self).update(vars(scenario))
        self._draw = draw

    def batch(self, seed: int, job: int) -> Batch:
        return self._draw(seed, job)


def _training_batch(scenario: CloudScenario, seed: int, number: int) -> Batch:
    if scenario.workload.random_batches:
        return scenario.batch(seed, number)
    # Written batches are what it will be judged on, so it trains on look-alikes.
    rng = np.random.default_rng([seed, number])
    model = scenario.batch(seed, int(rng.integers(scenario.workload.usual_jobs)))
    drawn = rng.integers(len(model.data), size=len(model.data))
    size = rng.uniform(0.5, 1.5, len(drawn))
    return scenario.batch_of(model.queues, model.data[drawn] * size, model.cycles[drawn] * size)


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
        pool, seed = recipe.task_sets, SEED_LIMIT + recipe.seed

        def from_pool(scenario: CloudScenario, *_: int) -> Batch:
            return _training_batch(scenario, seed, int(rng.integers(cast(int, pool))))

        if self.network.forecasts:
            played = self._play(recipe.steps, from_pool if pool else _training_batch, rng)
            proposals = [played[n] for n in rng.choice(len(played), recipe.steps, replace=False)]
        else:
            batches = [self._batch(seed, int(rng.integers(pool)) if pool else n) for n in numbers]
            played = proposals = self.network.best_proposals(batches)
        self._remember(numbers, proposals, rng)
        row = {"tasks": sum(len(each.plan) for each in played), "cost": _mean_cost(played)}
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
        if self.network.forecasts:
            # Loads vary far more than batches do.
            rng = np.random.default_rng(VALIDATION_SEEDS)
            return _mean_cost(self._play(4 * _VALIDATION_BATCHES, _training_batch, rng))
        tens = (self._validation[first : first + 10] for first in range(0, _VALIDATION_BATCHES, 10))
        return _mean_cost([each for ten in tens for each in self.network.best_proposals(ten)])

    def _play(
        self, batches: int, draw: Callable[..., Batch], rng: np.random.Generator
    ) -> list[Proposal]:
        """Runs episodes of every scenario alike, until the networks have placed that many."""
        played: list[Proposal] = []
        while len(played) < batches:
            for scenario in self.scenarios:
                rehearsal, seed = _Rehearsal(scenario, partial(draw, scenario)), training_seed(rng)
                episode = list(islice(self._episode(rehearsal, seed), _EPISODE_BATCHES))
                # A short duration may end before anything arrives.
                played += episode or self.network.best_proposals([rehearsal.batch(seed, 0)])
        return played

    def _episode(self, scenario: CloudScenario, seed: int) -> Iterator[Proposal]:
        """Each batch meets the load that the networks' own earlier plans have left."""
        simulation = Simulation(scenario, seed, wakes_on=Mhdnnl.wakes_on)
        while events := simulation.advance():
            for job in admitted_jobs(events):
                (best,) = self.network.best_proposals([self.network.sees(job, simulation.view)])
                yield best
                for action in assign_batch(job, best.plan, simulation.view):
                    simulation.apply(action)

    def _remember(
        self, numbers: range, proposals: Sequence[Proposal], rng: np.random.Generator
    ) -> None:
        """Stores each batch's best plan, perhaps improved."""
        for number, (batch, padded, plan) in zip(numbers, proposals, strict=True):
            if self.recipe.label_moves:
                moves = min(self.recipe.label_moves * len(plan), _most_moves(batch))
                plan = anneal_batch(batch, plan, moves, rng, _LABEL_HEAT)
            labels = np.where(padded.tasks == NO_TASK, 0, plan[padded.tasks])
            for name, array in {**padded._asdict(), "labels": labels}.items():
                self.memory[name].numpy()[number % self._capacity] = array

    def _sample_size(self) -> int:
        """By default, about as many task-cluster pairs whatever the platform's size."""
        return self.recipe.sample or max(1, 600 // self._choices)

    def _loss(self, rng: np.random.Generator, stored: int, size: int) -> torch.Tensor:
        drawn = rng.integers(stored, size=(self.recipe.networks, size))
        padded = PaddedBatch(*(self.memory[name].numpy()[drawn] for name in PaddedBatch._fields))
        return self.network.loss(padded, self.memory["labels"].numpy()[drawn])

    def _batch(self, seed: int, number: int) -> Batch:
        return _training_batch(self.scenarios[number % len(self.scenarios)], seed, number)


def _mean_cost(proposals: Sequence[Proposal]) -> float:
    """What the batches of a run each add sums to the cost of them all."""
    return fmean(float(batch.cost(plan)) for batch, _, plan in proposals)


def _most_moves(batch: Batch) -> int:
    """A move costs a pass over the tasks, and a forecast's is far slower."""
    if batch.live:
        return 200_000 // (len(batch.data) + len(batch.live.jobs))
    return 2_000_000 // len(batch.data)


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
        _load_inputs(smallest_batch(self.network.forecasts))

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
        shape = {**sizes, "per_task": recipe.per_task, "hidden": hidden}
        if recipe.per_task and any(each.platform.sharing == "fluid" for each in scenarios):
            shape["forecasts"] = True
        return shape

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
            with one_thread():
                (best,) = self.network.best_proposals([self.network.sees(job, view)])
            yield from assign_batch(job, best.plan, view)

    def run_summary(self, as_planned: bool) -> dict[str, Any]:
        return {**super().run_summary(as_planned), "cost_evaluations": self.network.count}
