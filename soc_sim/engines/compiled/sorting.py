"""Sorting task slots in place, with no array made."""

import numpy as np

from soc_sim.support.jit import inlined


@inlined
def sort_tasks(slots: np.ndarray, count: int, tasks: np.ndarray) -> None:
    """The most urgent first, then by `key` and `sequence`. For the usual few, this Shell's sort
    is an insertion sort."""
    stride = 1
    while stride < count // 9:
        stride = 3 * stride + 1
    while stride:
        for end in range(stride, count):
            slot, place = slots[end], end
            own = (-tasks[slot].urgency, tasks[slot].key, tasks[slot].sequence)
            while place >= stride:
                other = tasks[slots[place - stride]]
                if (-other.urgency, other.key, other.sequence) < own:
                    break
                slots[place] = slots[place - stride]
                place -= stride
            slots[place] = slot
        stride //= 3
