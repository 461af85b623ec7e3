"""The domains and power tables as arrays, and what must hold before other rules can read them."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from .domains import ClockDomain
from .numeric import Flags, Floats, Ints, show, where
from .tables import Names, floats

DOMAIN_COLUMNS = ("domain", "start", "finish", "mhz", "throttled", "watts")
POWER_COLUMNS = ("start", "finish", "watts", "temperature", "throttled")


class Spans:
    """The rows of the chip or of one clock domain, in order of time."""

    def __init__(self, owner: str, table: pd.DataFrame) -> None:
        self.owner = owner
        self._table = table.iloc[floats(table["start"]).argsort(kind="stable")]
        self.start, self.finish, self.watts = map(self.column, ("start", "finish", "watts"))
        self.throttled: Flags = self._table["throttled"].to_numpy(dtype=bool)

    def column(self, name: str) -> Floats:
        return floats(self._table[name])

    def at(self, times: Floats) -> Ints:
        """The row that holds from each time on."""
        return np.searchsorted(self.start, times, side="right") - 1

    def says(self, row: int, complaint: str) -> str:
        span = f"From {show(self.start[row])} to {show(self.finish[row])}"
        return f"{span}, {self.owner} {complaint}."


def spans_by_domain(table: pd.DataFrame, domains: Sequence[ClockDomain]) -> list[Spans]:
    numbers = Names(table["domain"]).look_up({each.name: n for n, each in enumerate(domains)})
    return [
        Spans(f"the clock of {domain.name}", table[numbers == number])
        for number, domain in enumerate(domains)
    ]


def check_domain_names(table: pd.DataFrame, domains: Sequence[ClockDomain]) -> Iterator[str]:
    for name in sorted(set(Names(table["domain"]).distinct) - {each.name for each in domains}):
        yield f"The domains table names {name!r}, a clock that the platform does not have."


def check_cover(spans: Spans, end: float) -> Iterator[str]:
    """Its rows follow each other from time 0, at least to `end`."""
    due = np.append(0.0, spans.finish)
    for row in where(spans.start != due[:-1]):
        yield spans.says(row, f"has a row that should start at {show(due[row])}")
    for row in where(~(spans.start <= spans.finish) | ~np.isfinite(spans.watts)):
        yield spans.says(row, "has a row that runs backwards or lacks a number")
    if due[-1] < end:
        yield f"The rows of {spans.owner} end at {show(due[-1])}, and the run at {show(end)}."


def check_frequencies(spans: Spans, domain: ClockDomain) -> Iterator[str]:
    mhz = spans.column("mhz")
    for row in where(~np.isin(np.nan_to_num(mhz), np.nan_to_num(domain.mhz))):
        yield spans.says(row, f"is at {show(mhz[row])} MHz, which is not one of its levels")
