"""MHDNNL's heterogeneous networks: MLPs of different widths, evaluated together."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn


class Ensemble(nn.Module):
    """Each network is padded to the widest. Its padding starts at 0 and gets no gradient."""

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
