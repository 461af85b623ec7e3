"""Building blocks that the networks share."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

# Finite, so that a masked option's probability times its logarithm is 0 rather than NaN.
MASKED = -1e9
_LARGEST_STANDARD_SCORE = 8.0


def as_tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def mlp(*sizes: int, activation: Callable[[], nn.Module] = nn.LeakyReLU) -> nn.Sequential:
    """No activation follows the last layer."""
    layers = [(nn.Linear(inputs, outputs), activation()) for inputs, outputs in pairwise(sizes)]
    return nn.Sequential(*[layer for pair in layers for layer in pair][:-1])


def sum_by(values: Tensor, groups: Tensor, count: int) -> Tensor:
    return values.new_zeros(count, values.shape[1]).index_add_(0, groups, values)


def mean_by(values: Tensor, groups: Tensor, count: int) -> Tensor:
    """A group with no rows gets zeros."""
    return sum_by(values, groups, count) / groups.bincount(minlength=count).clamp(min=1)[:, None]


class Standardise(nn.Module):
    """Centres and scales its inputs, by what it saw while `calibrating`."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("deviation", torch.ones(width))
        self.calibrating = False

    def forward(self, values: Tensor) -> Tensor:
        if self.calibrating and values.numel():
            self.mean.copy_(values.mean(0))
            deviation = values.std(0, correction=0)
            self.deviation.copy_(torch.where(deviation > 1e-3, deviation, 1.0))
        scores = (values - self.mean) / self.deviation
        return scores.clamp(-_LARGEST_STANDARD_SCORE, _LARGEST_STANDARD_SCORE)


@contextmanager
def calibrating(network: nn.Module) -> Iterator[None]:
    layers = [layer for layer in network.modules() if isinstance(layer, Standardise)]
    for layer in layers:
        layer.calibrating = True
    with torch.no_grad():
        yield
    for layer in layers:
        layer.calibrating = False


@contextmanager
def one_thread() -> Iterator[None]:
    """These networks are too small to gain from threads, and sums must keep their order."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
