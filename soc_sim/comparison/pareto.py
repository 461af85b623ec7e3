"""The points that no other beats, where less is better on every axis."""

from bisect import bisect_left, bisect_right

import numpy as np


def undominated(points: np.ndarray) -> list[bool]:
    """For rows of up to three figures, by one sweep in sorted order. Equal rows all stay."""
    padded = np.pad(points, [(0, 0), (0, 3 - points.shape[1])])
    rows = [tuple(row) for row in padded.tolist()]
    front = set()
    # The staircase of the last two figures so far: as the second rises, the third falls.
    seconds: list[float] = []
    thirds: list[float] = []
    for row in sorted(set(rows)):
        _, second, third = row
        below = bisect_right(seconds, second)
        if below and thirds[below - 1] <= third:
            continue
        front.add(row)
        start = end = bisect_left(seconds, second)
        while end < len(thirds) and thirds[end] >= third:
            end += 1
        seconds[start:end], thirds[start:end] = [second], [third]
    return [row in front for row in rows]
