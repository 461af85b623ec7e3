"""What MHDNNL's networks see of a batch, and how they propose a cluster for each task."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, one_hot

from soc_sim.model.batch import Batch
from soc_sim.schedulers.learned.layers import Standardise
from soc_sim.support.jit import compiled

NO_TASK = -1
_LOOK_AHEAD = 3
_FIXED_INPUTS = 9 + _LOOK_AHEAD
TASK_INPUTS = _FIXED_INPUTS + 8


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

    @staticmethod
    def compile_kernels() -> None:
        """Compiles them, or loads them from numba's cache, so that no decision pays for that."""
        one = np.zeros((1, 1, 1, 1), np.int64)
        list(_rounds(np.zeros((*one.shape, 1, 4), np.float32), one, one))

    def pad(self, batch: Batch) -> PaddedBatch:
        size = batch.upload.min(1) + batch.compute.min(1)
        order = np.lexsort((-size if self.per_task else 0 * size, batch.queues))
        rows = batch.queues[order]
        columns = np.arange(len(rows)) - rows.searchsorted(rows)
        shape = (self.queues, max(self.places, columns.max() + 1))
        energies = batch.upload * batch.transfer_power, batch.compute * batch.compute_power
        costs = np.stack([batch.upload, batch.compute, *energies], -1) / (size.mean() or 1)
        padded = PaddedBatch(
            np.zeros((*shape, 2), np.float32),
            np.zeros(shape + costs.shape[1:], np.float32),
            np.full(shape, NO_TASK),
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
