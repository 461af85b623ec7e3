"""Array types, and how times are compared, shared out and printed."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]

# Some tens of ulps, and no absolute part: a nanosecond still counts after an hour in seconds.
RELATIVE_TOLERANCE = 1e-14

NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}


def seconds_in(time_unit: str) -> float:
    return NANOSECONDS[time_unit] / NANOSECONDS["s"]


def slack(times: Floats) -> Floats:
    """How far rounding alone may have moved these times."""
    return RELATIVE_TOLERANCE * np.abs(times)


def before(first: Floats, second: Floats, error: float | Floats = 0.0) -> Flags:
    """Where `first` is earlier than rounding can explain; false for NaN.

    A time that is worked out here, and not read, has the `error` of a tick besides.
    """
    return first + slack(first) + error < second


def differ(first: Floats, second: Floats, error: float | Floats = 0.0) -> Flags:
    return before(first, second, error) | before(second, first, error)


def where(flags: Flags) -> Ints:
    return flags.nonzero()[0]


def show(time: float) -> str:
    """Every digit, since a violation may lie in the last few."""
    return repr(float(time)).removesuffix(".0")


def service(channel: Ints, begin: Floats, end: Floats, tick: float) -> tuple[Floats, Floats]:
    """For each interval, the time at the channel's full rate that it got, and the possible error.

    The error follows the clock and not the amount, since rounding moves a recorded time by a part
    of its size however short the interval is. An interval's own ends, and each change of share
    between them, may so add or take one `slack` and one tick.
    """
    end = np.maximum(begin, end)
    received, changes = np.zeros(len(begin)), np.zeros(len(begin))
    order = np.argsort(channel, kind="stable")
    # A running sum for each channel stays below the clock, so its own rounding is within the error.
    for users in np.split(order, where(np.diff(channel[order]) != 0) + 1):
        times, places = np.unique(np.concatenate([begin[users], end[users]]), return_inverse=True)
        first, last = np.split(places, 2)
        joins, leaves = (np.bincount(at, minlength=len(times)) for at in (first, last))
        sharers = np.cumsum(joins - leaves)[:-1]
        each = np.where(sharers > 0, np.diff(times) / np.maximum(sharers, 1), 0.0)
        so_far = np.concatenate([[0.0], np.cumsum(each)])
        received[users] = so_far[last] - so_far[first]
        changes[users] = last - first + 1
    return received, changes * (slack(end) + tick)


def sum_of_spans(times: Floats, start: Floats, finish: Floats, values: Floats) -> Floats:
    """At each of the sorted times: the sum of the values of the spans that hold from then on."""
    joins, leaves = (
        np.bincount(np.searchsorted(times, ends), values, len(times) + 1)
        for ends in (start, finish)
    )
    return np.cumsum(joins - leaves, dtype=float)[:-1]


def mean_over(times: Floats, values: Floats, start: Floats, finish: Floats) -> tuple[Floats, Ints]:
    """Each value holds from its time on. For each span: their mean, and how often they change."""
    changed = np.append(True, np.diff(values) != 0)
    times, values = times[changed], values[changed]
    first = np.maximum(np.searchsorted(times, start, side="right") - 1, 0)
    last = np.maximum(np.searchsorted(times, finish) - 1, first)
    so_far = np.append(0.0, np.cumsum(values[:-1] * np.diff(times)))
    total = so_far[last] - so_far[first]
    total += values[last] * (finish - times[last]) - values[first] * (start - times[first])
    return np.divide(total, finish - start, out=values[first], where=last > first), last - first
