"""Each clock is at a level that its governor and its throttle allow."""

from collections.abc import Iterator

import numpy as np

from .history import History
from .numeric import Flags, Floats, Ints, differ, show, where

# A temperature this near to a trip or a release may have been taken for either side of it.
_DOUBT = 1e-11


def check_governor(history: History, has_cap: bool, tick: float) -> Iterator[str]:
    domain, level, throttled = history.domain, history.level, history.throttled
    wrong = throttled & (level >= domain.first_level)
    if not domain.is_governed:
        wrong |= ~throttled & (level != domain.first_level)
    for stretch in _firsts(wrong, level):
        state = f"{'throttled' if throttled[stretch] else 'unthrottled'} {_at(history, stretch)}"
        yield history.says(stretch, f"is {state}, under the governor {domain.governor!r}")
    if domain.governor != "ondemand":
        return
    earlier = np.append(domain.first_level, level[:-1])
    chosen = (level != earlier) & ~throttled & ~np.append(False, throttled[:-1])
    samples = np.rint(history.start / domain.period)
    off_beat = differ(history.start, samples * domain.period, samples * tick) | (samples == 0)
    for stretch in where(chosen & off_beat):
        yield history.says(stretch, f"is {_at(history, stretch)}, set between two samples")
    for stretch in where(chosen & (level > earlier) & (level != domain.first_level)):
        yield history.says(stretch, f"is {_at(history, stretch)}, but ondemand rises to the top")
    # With a cap, a sample can step down from a level that held only within its instant.
    for stretch in where(chosen & (level < earlier - 1) & (not has_cap)):
        yield history.says(stretch, f"is {_at(history, stretch)}, but ondemand falls by one level")


def check_throttle(
    history: History, celsius: Floats, hysteresis: float, has_cap: bool
) -> Iterator[str]:
    """`celsius` is by stretch."""
    highest = _heat_limit(history, celsius - _DOUBT, hysteresis)
    for stretch in _firsts(history.level > highest, history.level):
        limit = f"{show(history.domain.mhz[highest[stretch]])} MHz at {show(celsius[stretch])} °C"
        yield history.says(stretch, f"is {_at(history, stretch)}, but its throttle allows {limit}")
    if has_cap:
        return
    lowest = _heat_limit(history, celsius + _DOUBT, hysteresis)
    for stretch in _firsts(history.throttled & (history.level < lowest), history.level):
        yield history.says(stretch, f"is held {_at(history, stretch)} by neither heat nor a cap")


def _heat_limit(history: History, celsius: Floats, hysteresis: float) -> Ints:
    limit = np.full(len(celsius), len(history.domain.mhz) - 1)
    for trip, level in history.domain.trips.items():
        held = _latest(celsius >= trip) > _latest(celsius <= trip - hysteresis)
        limit[held] = np.minimum(limit[held], level)
    return limit


def _latest(flags: Flags) -> Ints:
    return np.maximum.accumulate(np.where(flags, np.arange(len(flags)), -1))


def _firsts(wrong: Flags, level: Ints) -> Ints:
    """A fault that lasts for several stretches is told once."""
    goes_on = np.append(False, wrong[:-1] & (np.diff(level) == 0))
    return where(wrong & ~goes_on)


def _at(history: History, stretch: int) -> str:
    return f"at {show(history.domain.mhz[history.level[stretch]])} MHz"
