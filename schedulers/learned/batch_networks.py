"""How MHDNNL's networks see a batch and propose clusters for it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, one_hot

from soc_sim.model.batch import Batch
from soc_sim.schedulers.learned.ensemble import Ensemble
from soc_sim.schedulers.learned.layers import Standardise

NO_TASK = -1
_LOOK_AHEAD = 3
_TASK_INPUTS = 17 + _LOOK_AHEAD


class Sheet(NamedTuple):
    """A batch as [queue, place in the queue, ...] arrays, with zeros where a queue is shorter.
    Stacked sheets have further axes in front."""

    needs: np.ndarray
    """Data, then cycles."""
    costs: np.ndarray
    """For each cluster, alone: upload and computing time, then the energy of each."""
    tasks: np.ndarray
    """Which task each place holds."""


def sheet_of(batch: Batch, queues: int, places: int, largest_first: bool) -> Sheet:
    size = batch.upload.min(1) + batch.compute.min(1)
    order = np.lexsort((-size if largest_first else 0 * size, batch.queues))
    rows = batch.queues[order]
    columns = np.arange(len(rows)) - rows.searchsorted(rows)
    shape = (queues, max(places, columns.max() + 1))
    energies = batch.upload * batch.transfer_power, batch.compute * batch.compute_power
    costs = np.stack([batch.upload, batch.compute, *energies], -1) / (size.mean() or 1)
    sheet = Sheet(
        np.zeros((*shape, 2), np.float32),
        np.zeros(shape + costs.shape[1:], np.float32),
        np.full(shape, NO_TASK),
    )
    sheet.needs[rows, columns] = np.column_stack([batch.data, batch.cycles])[order]
    sheet.costs[rows, columns] = costs[order]
    sheet.tasks[rows, columns] = order
    return sheet


def by_task(choices: np.ndarray, tasks: np.ndarray) -> np.ndarray:
    """From a cluster for each place of one sheet, to a cluster for each task."""
    real = tasks != NO_TASK
    return choices[..., real][..., tasks[real].argsort()]


class BatchNetworks(nn.Module):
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
        inputs = _TASK_INPUTS if per_task else 2 * queues * places
        self.standardise = Standardise(inputs)
        self.ensemble = Ensemble(inputs, hidden, 1 if per_task else queues * places * clusters)

    def sheet(self, batch: Batch) -> Sheet:
        return sheet_of(batch, self.queues, self.places, self.per_task)

    @torch.inference_mode()
    def propose(self, sheets: Sheet) -> np.ndarray:
        """[networks, sheets, queues, places] clusters, for [sheets, ...] arrays."""
        choices = np.zeros((self.count, *sheets.tasks.shape), np.int64)
        if not self.per_task:
            needs = torch.from_numpy(sheets.needs).flatten(1).expand(self.count, -1, -1)
            return self._scores(needs).view(*choices.shape, -1).argmax(-1).numpy()
        for place, inputs in enumerate(_rounds(sheets.costs[None], sheets.tasks[None], choices)):
            choices[..., place] = self._scores(torch.from_numpy(inputs))[..., 0].numpy().argmax(-1)
        return choices

    def loss(self, sheets: Sheet, labels: np.ndarray) -> Tensor:
        """Each network learns from its own sample: all arrays are [networks, sheets, ...]."""
        wanted, real = torch.from_numpy(labels), torch.from_numpy(sheets.tasks != NO_TASK)
        if not self.per_task:
            scores = self._scores(torch.from_numpy(sheets.needs).flatten(2)).view(*labels.shape, -1)
            targets = one_hot(wanted, self.clusters).float()
            return binary_cross_entropy_with_logits(scores[real], targets[real])  # equation 11
        inputs = np.stack(list(_rounds(sheets.costs, sheets.tasks, labels)), 3)
        return cross_entropy(self._scores(torch.from_numpy(inputs))[..., 0][real], wanted[real])

    def _scores(self, inputs: Tensor) -> Tensor:
        rows = self.standardise(inputs.flatten(0, -2)).view(self.count, -1, inputs.shape[-1])
        scores: Tensor = self.ensemble(rows)
        return scores.view(*inputs.shape[:-1], -1)


def _rounds(costs: np.ndarray, tasks: np.ndarray, choices: np.ndarray) -> Iterator[np.ndarray]:
    """The inputs for each place in turn, as [networks, sheets, queues, clusters, inputs].

    A place's choices are read only after its inputs are yielded, so they may be filled in then.
    """
    *_, queues, places, clusters, _ = costs.shape
    real = tasks != NO_TASK
    upload = costs[..., 0]
    alone = upload + costs[..., 1]
    later = np.concatenate(
        [upload, np.zeros_like(upload, shape=(*real.shape[:-1], _LOOK_AHEAD, clusters))], -2
    )
    fixed = np.empty((*upload.shape, 9 + _LOOK_AHEAD), np.float32)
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
        inputs = np.empty((*load.shape[:-1], _TASK_INPUTS), np.float32)
        inputs[..., : fixed.shape[-1]] = fixed[..., place, :, :]
        on_cluster = load.sum(-3, keepdims=True) * (clusters / queues)
        inputs[..., -8:-5] = load[..., (0, 1, 5)]
        inputs[..., -5:-2] = on_cluster[..., (0, 2, 4)]
        inputs[..., -2] = load[..., 5] * (load[..., 0] + 1)
        inputs[..., -1] = upload[..., place, :] * (load[..., 0] + 1)
        yield inputs
        picked = (choices[..., place, None] == np.arange(clusters)) & real[..., place, None]
        load[..., 0] += picked
        load[..., 1:5] += costs[..., place, :, :] * picked[..., None]
        load[..., 5] = np.maximum(load[..., 5], upload[..., place, :] * picked)
