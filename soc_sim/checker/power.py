"""Watts follow from what ran and at which level, and the summary follows from the watts."""

from collections.abc import Iterator, Mapping, Sequence
from math import inf, nan
from typing import Any

import numpy as np

from .domains import has_power
from .governors import check_governor, check_throttle
from .history import History, Recorded, temperatures_at
from .numeric import Floats, seconds_in, show, slack, sum_of_spans, where
from .spans import Spans

# Watts are running sums, so they keep fewer digits than times do.
_TOLERANCE = 1e-9
# Leakage is set again each time that the temperature has moved by a tenth of a degree.
_LEAKAGE_LAG = 0.1 + 1e-5


def check_power(
    platform: Mapping[str, Any],
    histories: Sequence[History],
    recorded: Recorded | None,
    summary: Mapping[str, Any],
    tick: float,
) -> Iterator[str]:
    limits = platform["power"] or {"base": 0.0, "cap": None}
    if recorded:
        chip = recorded.chip
        for history in histories:
            yield from _check_domain(history, chip, platform["thermal"], limits["cap"], tick)
        yield from _check_chip(recorded, limits["base"], limits["cap"] or inf)
        yield from _check_temperature(chip, platform)
        start, finish, watts = chip.start, chip.finish, chip.watts
    else:
        start = np.unique(np.concatenate([history.start for history in histories]))
        finish = np.append(start[1:], histories[0].finish[-1])
        parts = [(h.start, h.finish, h.watts(np.full(len(h.start), nan))) for h in histories]
        watts = limits["base"] + sum_of_spans(start, *map(np.concatenate, zip(*parts, strict=True)))
    # A summary from before the chip's power was measured has other rules for its energy.
    if has_power(platform) and _figure(summary, "mean_power") >= 0:
        seconds = seconds_in(platform["time_unit"])
        yield from _check_summary(summary, start, finish, watts, seconds)


def _check_domain(
    history: History, chip: Spans, thermal: Mapping[str, Any] | None, cap: float | None, tick: float
) -> Iterator[str]:
    assert history.spans
    celsius = temperatures_at(history.start, chip, thermal)
    yield from check_governor(history, bool(cap), tick)
    yield from check_throttle(history, celsius, thermal["hysteresis"] if thermal else 0, bool(cap))
    bounds = np.array([history.watts(celsius + lag) for lag in (-_LEAKAGE_LAG, _LEAKAGE_LAG)])
    row, error = history.spans.at(history.start), _TOLERANCE * np.abs(bounds).max()
    listed = history.spans.watts[row]
    wrong = where((listed < bounds.min(0) - error) | (listed > bounds.max(0) + error))
    for stretch in wrong[np.unique(row[wrong], return_index=True)[1]]:
        due = show(bounds[:, stretch].mean())
        yield history.says(stretch, f"draws {show(listed[stretch])} W instead of {due}")


def _check_chip(recorded: Recorded, base: float, cap: float) -> Iterator[str]:
    chip = recorded.chip
    start, finish, watts, throttled = (
        np.concatenate([getattr(spans, name) for spans in recorded.domains])
        for name in ("start", "finish", "watts", "throttled")
    )
    times = np.unique(np.append(chip.start, start))
    times = times[times < chip.finish[-1]]
    row, due = chip.at(times), base + sum_of_spans(times, start, finish, watts)
    for at in where(np.abs(chip.watts[row] - due) > _TOLERANCE * np.abs(due).max()):
        parts = f"its clocks and base draw {show(due[at])}"
        yield chip.says(row[at], f"draws {show(chip.watts[row[at]])} W, but {parts}")
    held = sum_of_spans(times, start, finish, throttled.astype(float)) > 0
    for at in where(held != chip.throttled[row]):
        yield chip.says(row[at], "disagrees with its clocks on whether it is throttled")
    for over in where(chip.watts > cap * (1 + _TOLERANCE)):
        yield chip.says(over, f"draws {show(chip.watts[over])} W, above its cap of {show(cap)}")


def _check_temperature(chip: Spans, platform: Mapping[str, Any]) -> Iterator[str]:
    """Of one node. Several cannot be told from the hottest alone."""
    thermal = platform["thermal"]
    if not (thermal and thermal["resistance"]):
        return
    constant = thermal["resistance"] * thermal["capacitance"] / seconds_in(platform["time_unit"])
    steady = thermal["ambient"] + thermal["resistance"] * chip.watts
    unsettled = temperatures_at(chip.start, chip, thermal) - steady
    due = steady + unsettled * np.exp((chip.start - chip.finish) / constant)
    error = np.abs(unsettled) * slack(chip.finish) / constant + _TOLERANCE * (1 + np.abs(steady))
    listed = chip.column("temperature")
    for row in where(~(np.abs(listed - due) <= error)):
        yield chip.says(row, f"comes to {show(listed[row])} °C instead of {show(due[row])}")


def _check_summary(
    summary: Mapping[str, Any], start: Floats, finish: Floats, watts: Floats, seconds: float
) -> Iterator[str]:
    begins, ends = _figure(summary, "window_start"), _figure(summary, "window_end")
    measured = np.clip(finish, begins, ends) - np.clip(start, begins, ends)
    joules, peak = float(watts @ measured) * seconds, watts.max()
    error = peak * (_TOLERANCE * (ends - begins) + slack(finish).max() * len(watts) ** 0.5)
    for name, due, allowed in (
        ("energy", joules, error * seconds),
        ("mean_power", joules / seconds / (ends - begins), error / (ends - begins)),
        ("peak_power", peak, 10 * _TOLERANCE * peak),
    ):
        if not abs(_figure(summary, name) - due) <= allowed:
            listed = show(_figure(summary, name))
            yield f"The summary has {listed} as its {name} instead of {show(due)}."


def _figure(summary: Mapping[str, Any], name: str) -> float:
    value = summary.get(name)
    return nan if value is None else float(value)
