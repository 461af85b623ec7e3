"""What each clock domain did in a run, in stretches with one level and one set of busy PEs."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .chip import Work
from .domains import ClockDomain
from .numeric import Flags, Floats, Ints, mean_over, sum_of_spans, where
from .spans import Spans
from .tables import Rows


class Recorded(NamedTuple):
    """The tables of a chip whose frequencies or temperature change."""

    chip: Spans
    domains: Sequence[Spans]


class History:
    """Its arrays are by stretch, except `rows` and `above_idle`, which are by execution."""

    def __init__(
        self,
        domain: ClockDomain,
        rows: Rows,
        work: Work,
        end: float,
        spans: Spans | None,
        more_edges: Floats,
    ) -> None:
        self.domain, self.spans = domain, spans
        self.rows: Ints = where((rows.pe >= domain.pes.start) & (rows.pe < domain.pes.stop))
        self._start = start = rows.start[self.rows]
        self._finish = finish = np.maximum(rows.finish[self.rows], start)
        times = np.concatenate([start, finish, spans.start if spans else [], more_edges])
        self.start: Floats = np.unique(np.append(0.0, times[(times > 0) & (times < end)]))
        self.finish: Floats = np.append(self.start[1:], end)
        self.level: Ints = np.full(len(self.start), domain.first_level)
        self.throttled: Flags = np.zeros(len(self.start), dtype=bool)
        if spans:
            row = spans.at(self.start)
            self.level = np.searchsorted(domain.mhz, spans.column("mhz"))[row]
            self.throttled = spans.throttled[row]

        by_task = np.array([domain.above_idle(kernel) for kernel in work.kernels])
        self.above_idle: Floats = by_task[rows.task[self.rows]]
        running = sum_of_spans(self.start, start, finish, np.ones(len(start)))
        # Overlapping executions are another rule's to report.
        self.busy: Ints = np.minimum(running.astype(np.intp), len(domain.pes))
        self._scale = domain.scale[self.level, np.maximum(self.busy, 1)]

    def mean_speeds(self) -> tuple[Floats, Ints]:
        """For each execution: its share of the top speed, and how often that changed."""
        return self._mean(self.domain.speed[self.level])

    def mean_watts(self) -> tuple[Floats, Floats]:
        """For each execution: its watts, and the watts by which to judge their rounding."""
        idle, idle_changes = self._mean(self.domain.idle[self.level])
        scale, scale_changes = self._mean(self._scale)
        watts = idle + scale * self.above_idle
        changes = idle_changes + scale_changes
        most = self.domain.idle.max() + self._scale.max() * np.abs(self.above_idle)
        return watts, np.where(changes, most * np.sqrt(1 + changes), watts)

    def watts(self, celsius: Floats) -> Floats:
        """Of the whole domain, if it has those temperatures."""
        domain, level = self.domain, self.level
        tasks = sum_of_spans(self.start, self._start, self._finish, self.above_idle)
        apart = np.where(self.busy, 1 - domain.included[level], 1.0)
        leakage = domain.leakage[level] * domain.leakage_growth(celsius) * apart
        return len(domain.pes) * domain.idle[level] + tasks * self._scale + leakage

    def says(self, stretch: int, complaint: str) -> str:
        assert self.spans
        return self.spans.says(self.spans.at(self.start[[stretch]])[0], complaint)

    def _mean(self, values: Floats) -> tuple[Floats, Ints]:
        return mean_over(self.start, values, self._start, self._finish)


def histories_of(
    domains: Sequence[ClockDomain], rows: Rows, work: Work, end: float, recorded: Recorded | None
) -> list[History]:
    if not recorded:
        return [History(domain, rows, work, end, None, np.zeros(0)) for domain in domains]
    chip, histories = recorded.chip, []
    for domain, spans in zip(domains, recorded.domains, strict=True):
        # One that feels the heat is judged at every temperature on record.
        edges = chip.start if domain.trips or domain.leakage.any() else np.zeros(0)
        histories.append(History(domain, rows, work, chip.finish[-1], spans, edges))
    return histories


def temperatures_at(times: Floats, chip: Spans, thermal: Mapping[str, Any] | None) -> Floats:
    """At the start of the chip's row that holds each time."""
    if not thermal:
        return np.full(len(times), np.nan)
    initial = thermal["ambient"] if thermal["initial"] is None else thermal["initial"]
    return np.append(initial, chip.column("temperature"))[chip.at(times)]
