"""Watts against time, with a panel for each run."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, StepPatch

from soc_sim.model.fields import convert_time
from soc_sim.plots.charts.panels import Legend, PanelSize, panel_grid, panel_width, scale_axis
from soc_sim.plots.charts.power_data import (
    COMPUTING,
    MOST_STEPS,
    UPLOADING,
    PowerSteps,
    power_steps,
)
from soc_sim.plots.size import Size
from soc_sim.plots.style import (
    MUTED,
    PALETTE,
    TEXT_SIZE,
    colours,
    fitted,
    joule_multiple,
    literal,
    number,
    shade,
    write_title,
)
from soc_sim.plots.timeline.schedule import Schedule, shared_unit
from soc_sim.plots.timeline.strips import LIMIT
from soc_sim.plots.timeline.window import Window, checked_window
from soc_sim.results.wording import unit_symbol

_WIDTH = 7.0
_PHASES = {UPLOADING: shade(PALETTE[0], 0.55), COMPUTING: PALETTE[0]}
_PEAK: dict[str, Any] = {"color": MUTED, "linewidth": 0.5}
_UNMEASURED: dict[str, Any] = {
    "facecolor": "#ffffffa0",
    "edgecolor": "0.6",
    "hatch": "///",
    "lw": 0,
}


class RunPower(NamedTuple):
    schedule: Schedule
    spans: pd.DataFrame
    measured: Window


def power_figure(
    runs: Sequence[RunPower], window: Window | None, notes: Sequence[str], size: Size | None = None
) -> Figure:
    """With no window, the area of a panel over its measured window is its run's energy."""
    unit, kind = shared_unit([run.schedule for run in runs]), runs[0].schedule.kind
    symbol = unit_symbol(unit)
    last = max(run.measured[1] for run in runs)
    window = (0.0, last or 1.0) if window is None else checked_window(window)
    all_steps = [power_steps(run.spans, window, run.measured[0]) for run in runs]
    fills = _PHASES if kind.uploads else colours(name for s in all_steps for name in s.watts)
    hatched = any(run.measured[0] > window[0] for run in runs)
    area = "the area after the warm-up" if hatched else "the area"
    about = f"{kind.power_note} At top right: {area}, as energy."
    peaks = [steps.peaks.high.max() for steps in all_steps if steps.peaks]
    caps = [run.schedule.chip.cap if run.schedule.chip else math.inf for run in runs]
    if peaks:
        about += f" Averaged over bins of {number((window[1] - window[0]) / MOST_STEPS)} {symbol}."
    if len(fills) > len(PALETTE):
        about += f" Colours repeat after {len(PALETTE)} types."
    legend: Legend = [
        (literal(name, 30), Patch(facecolor=colour)) for name, colour in fills.items()
    ]
    del legend[len(PALETTE) :]
    if hatched:
        legend.append(("not measured", Patch(**_UNMEASURED)))
    if peaks:
        legend.append(("peak in each bin", Line2D([], [], **_PEAK)))
    if min(caps) < math.inf:
        legend.append(("cap", Line2D([], [], **LIMIT)))
    figure, panels = panel_grid(
        [run.schedule.title for run in runs],
        PanelSize(_WIDTH, 2.4 if len(runs) == 1 else 1.3, below=0.26, most_columns=1),
        (f"time ({symbol})", "power (W)"),
        legend,
        [about, *notes],
        size,
    )
    peaks += [np.max(sum(steps.watts.values()), initial=0) for steps in all_steps]
    peak = max([*peaks, *filter(math.isfinite, caps)]) or 1
    for axes, steps, cap, run in zip(panels, all_steps, caps, runs, strict=True):
        schedule, _, (start, _) = run
        scale_axis(axes.xaxis, *window, log=False)
        scale_axis(axes.yaxis, 0, 1.05 * peak, log=False)
        if start > window[0]:
            axes.axvspan(window[0], min(start, window[1]), **_UNMEASURED, gid="warm-up", zorder=3)
        if steps.peaks:
            axes.plot(steps.peaks.times, steps.peaks.high, gid="peak", **_PEAK)
        if cap < math.inf:
            axes.axhline(cap, gid="limit", **LIMIT)
        areas = _draw_stack(axes, steps, fills)
        joules = float(areas[steps.edges[:-1] >= start].sum()) * convert_time(1.0, unit, "s")
        factor, energy_unit = joule_multiple(joules)
        write_title(axes, f"{number(joules * factor)} {energy_unit}", TEXT_SIZE, "right")
        write_title(axes, fitted(schedule.title, 9, panel_width(axes) - 1), 9, "left")
    return figure


def _draw_stack(axes: Axes, steps: PowerSteps, fills: Mapping[str, str]) -> np.ndarray:
    """Returns the area of each step."""
    floor = np.zeros(len(steps.edges) - 1)
    for name, watts in steps.watts.items() if len(floor) else ():
        layer = StepPatch(floor + watts, steps.edges, baseline=floor)  # type: ignore[arg-type]
        layer.set(facecolor=fills[name], linewidth=0, snap=False, gid="power", zorder=2)
        # Unlike `stairs`, this does not walk every step to update the limits.
        axes.add_artist(layer)
        floor = floor + watts
    return np.asarray(floor * np.diff(steps.edges))
