"""Each execution is on a PE that can run it, has it to itself, and lasts as long as it should."""

from collections.abc import Iterator, Mapping, Sequence
from math import exp, log1p, sqrt
from typing import Any

import numpy as np

from .chip import ChipArrays, Work
from .history import History
from .numeric import Floats, before, differ, show, slack, where
from .tables import Rows

# About one draw in 10^15 is this many standard deviations low.
_RAREST_DRAW = 8


def check_durations(
    rows: Rows,
    work: Work,
    chip: ChipArrays,
    histories: Sequence[History],
    noise: Mapping[str, Any] | None,
) -> Iterator[str]:
    profiled = work.run_time[rows.task, chip.type_of_pe[rows.pe]]
    for row in where(np.isnan(profiled)):
        yield rows.says(row, "is on a PE type that cannot run it")

    speed, changes = np.ones(len(profiled)), np.zeros(len(profiled))
    for history in histories:
        speed[history.rows], changes[history.rows] = history.mean_speeds()
    # Work is rounded to a tick before it is slowed, and again at each change of speed.
    rounding = (chip.tick * (1 + changes) + slack(rows.finish) * changes) / speed
    due = profiled / speed

    cvs = np.nan_to_num(work.noise_cv, nan=noise["cv"] if noise else 0)[rows.task]
    noisy = (cvs > 0) & (profiled > 0)
    wrong = differ(rows.finish, rows.start + due, rounding)
    for row in where(wrong & ~noisy):
        lasts = rows.finish[row] - rows.start[row]
        if changes[row]:
            done = f"{show(lasts * speed[row])} of work instead of {show(profiled[row])}"
            yield rows.says(row, f"does {done}, at the frequencies of its clock")
        else:
            yield rows.says(row, f"lasts {show(lasts)} instead of {show(due[row])}")
    if noisy.any():
        yield from _check_noise(rows, np.where(noisy, due, np.nan), cvs.max(), rounding)


def _check_noise(rows: Rows, profiled: Floats, cv: float, rounding: Floats) -> Iterator[str]:
    """`profiled` is at each row's mean speed, and NaN for the rows that noise does not scale."""
    factor = (rows.finish - rows.start) / profiled
    error = (slack(rows.finish) + rounding * (1 + np.abs(factor))) / profiled

    # A real but tiny duration can vanish when added to a late start.
    for row in where((factor <= 0) & (factor + error < least_factor(cv))):
        yield rows.says(row, f"takes no positive time, though profiled at {show(profiled[row])}")

    copies = rows.copies
    at_least = copies.reduce(np.fmax, factor - error)
    at_most = copies.reduce(np.fmin, factor + error)
    for group in where(at_least > at_most):
        members = [row for row in copies.rows_of(group) if not np.isnan(factor[row])]
        factors = ", ".join(f"{show(factor[row])} on {rows.pe_name[row]}" for row in members)
        yield f"The runs of {rows.task_label(members[0])} have different noise factors: {factors}."


def least_factor(cv: float) -> float:
    """The smallest factor that log-normal noise of mean 1 can be expected ever to draw."""
    variance = log1p(cv**2)
    return exp(-variance / 2 - _RAREST_DRAW * sqrt(variance))


def check_occupancy(rows: Rows) -> Iterator[str]:
    order = np.lexsort((rows.finish, rows.start, rows.pe))
    for on_pe in np.split(order, where(np.diff(rows.pe[order]) != 0) + 1):
        finish = rows.finish[on_pe]
        # A long task can cover several later ones, so compare with the last to finish so far.
        is_latest = finish == np.maximum.accumulate(finish)
        latest = np.maximum.accumulate(np.where(is_latest, np.arange(len(on_pe)), 0))
        earlier, later = on_pe[latest[:-1]], on_pe[1:]
        starts_inside = before(rows.start[later], rows.finish[earlier])
        for pair in where(starts_inside & before(rows.start[earlier], rows.finish[later])):
            yield rows.says(later[pair], f"overlaps {rows.label(earlier[pair])}")
