"""`late_bind`'s parameters as one vector, without those that could change nothing."""

from collections.abc import Sequence

import numpy as np

from soc_sim.schedulers.heuristics.late_bind.parameters import UNTUNED, Lookahead, Parameters

# A minute of tuning cannot tell more entries than this from noise.
_MOST_TABLE_ENTRIES = 2_000
_TABLE_SCALE = 2.0


class SearchSpace:
    """The weights come first. Tasks that look alike, such as parallel branches, share entries."""

    def __init__(self, lookaheads: Sequence[Lookahead], idle_weights: Sequence[str]) -> None:
        self._weights = [name for name in UNTUNED._fields if name not in idle_weights]
        self._types = list(dict.fromkeys(kind for each in lookaheads for kind in each.types))
        rows: dict[tuple[str, str], list[int]] = {}
        entries: dict[object, int] = {}
        for each in lookaheads:
            for task, times, ahead in zip(each.tasks, each.chip.times, each.ahead, strict=True):
                able = {kind for kind, time in zip(each.types, times, strict=True) if time < np.inf}
                likeness = task[0], times.tobytes(), ahead.tobytes()
                # With one type to run on, a bias has nothing to choose. Entry -1 stays 0.
                columns = [True, *(len(able) > 1 and kind in able for kind in self._types)]
                rows[task] = rows.get(task) or [
                    entries.setdefault((likeness, column), len(entries)) if counts else -1
                    for column, counts in enumerate(columns)
                ]
        if len(entries) > _MOST_TABLE_ENTRIES:
            rows, entries = {}, {}
        self._tasks = list(rows)
        self._entries = np.array(list(rows.values()), int).reshape(-1, 1 + len(self._types))
        self.weight_count = len(self._weights)
        self.start = np.append(
            [getattr(UNTUNED, name) for name in self._weights], np.zeros(len(entries))
        )

    def parameters(self, point: np.ndarray) -> Parameters:
        weights = UNTUNED._replace(**dict(zip(self._weights, point.tolist(), strict=False)))
        table = np.append(point[self.weight_count :] * _TABLE_SCALE, 0)[self._entries]
        return Parameters(weights, self._types, self._tasks, table)
