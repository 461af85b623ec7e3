"""A grid of panels, with a legend above and notes below.

The layout is set by hand, in inches. Ticks, names and labels are fitted to a panel's final size,
which matplotlib's constrained layout knows only afterwards, and that layout is a quarter slower.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from soc_sim.plots.charts.study_runs import StudyRuns
from soc_sim.plots.style import (
    ALARM,
    INK,
    MUTED,
    RULE,
    TEXT_SIZE,
    Size,
    add_legend,
    check_size,
    fitted,
    font,
    legend_rows,
    literal,
    new_figure,
    require_room,
    text_width,
    wrapped,
    write_title,
)

GRID = "#e4e4e4"
_NAME_ROOM = 1.6
_EDGE = 0.1
_TITLE = 0.24
_LINE = 0.17
_NOTE_SIZE = 7
_NOTE_LINE = 0.135
_SWATCH = 0.5
_SMALLEST_PANEL = 0.6

Legend = list[tuple[str, Artist]]


@dataclass(frozen=True)
class PanelSize:
    """A panel's size, and the room around it for tick labels."""

    width: float
    height: float
    left: float = 0.7
    right: float = 0.25
    below: float = 0.22
    most_columns: int = 3


def panel_grid(
    titles: Sequence[str],
    layout: PanelSize,
    labels: tuple[str, str],
    legend: Legend,
    notes: Sequence[str],
    size: Size | None = None,
) -> tuple[Figure, list[Axes]]:
    """Only the first column labels its y axis, so callers give all panels the same one.

    With a `size`, the panels take the room that is left, and text keeps its own size.
    """
    most_columns = layout.most_columns
    if size:
        check_size(size)
        fitting = (size[0] - layout.left - _EDGE) // (_SMALLEST_PANEL + layout.right)
        most_columns = max(1, min(most_columns, int(fitting)))
    rows = math.ceil(len(titles) / most_columns)
    columns = math.ceil(len(titles) / rows)
    if size:
        layout = replace(layout, width=(size[0] - layout.left - _EDGE) / columns - layout.right)
        require_room(layout.width, _SMALLEST_PANEL, "wider")
    width = layout.left + columns * (layout.width + layout.right) + _EDGE
    room = width - 2 * _EDGE
    key_rows = legend_rows((label for label, _ in legend), room, _SWATCH)
    lines = wrapped(" ".join(notes), _NOTE_SIZE, room)
    title = _TITLE if any(titles) else 0.06
    label_room = layout.width + (2 * min(layout.left, layout.right) if columns == 1 else 0)
    title_room = layout.width + layout.right - _EDGE
    top, foot = _EDGE + key_rows * _LINE, 0.24 + len(lines) * _NOTE_LINE + _EDGE
    if size:
        least = min(layout.height, _SMALLEST_PANEL)
        layout = replace(layout, height=(size[1] - top - foot) / rows - title - layout.below)
        require_room(layout.height, least, "taller")
    pitch = title + layout.height + layout.below
    height = top + rows * pitch + foot

    figure = new_figure(*size or (width, height))
    panels = []
    for index, text in enumerate(titles):
        row, column = divmod(index, columns)
        left = layout.left + column * (layout.width + layout.right)
        bottom = height - top - (row + 1) * pitch + layout.below
        box = (left / width, bottom / height, layout.width / width, layout.height / height)
        axes = figure.add_axes(box)
        _style(axes)
        write_title(axes, fitted(text, 9, title_room), 9, "left")
        if index + columns >= len(titles):
            axes.set_xlabel(fitted(labels[0], 9, label_room), font=font(9), color=INK, va="top")
            axes.xaxis.set_label_coords(0.5, -layout.below / layout.height)
        if column == 0:
            axes.set_ylabel(literal(labels[1], 60), font=font(9), color=INK, va="top")
            axes.yaxis.set_label_coords((_EDGE - layout.left) / layout.width, 0.5)
        else:
            axes.tick_params(axis="y", labelleft=False)
        panels.append(axes)
    if legend:
        add_legend(
            figure, legend, key_rows, loc="upper center", bbox_to_anchor=(0.5, 1 - _EDGE / height)
        )
    footer = figure.text(_EDGE / width, _EDGE / height, "\n".join(lines), gid="notes")
    footer.set(font=font(_NOTE_SIZE), color=MUTED, va="bottom", linespacing=1.35)
    return figure, panels


def panel_width(axes: Axes) -> float:
    return axes.bbox.width / axes.figure.dpi


def add_colour_bar(axes: Axes, scale: ScalarMappable, **options: Any) -> Colorbar:
    """In the room to the right of the panel."""
    width = panel_width(axes)
    beside = axes.inset_axes((1 + 0.12 / width, 0, 0.1 / width, 1))
    bar = axes.figure.colorbar(scale, cax=beside, **options)
    bar.ax.tick_params(labelsize=TEXT_SIZE, length=0)
    bar.ax.spines["outline"].set_visible(False)
    return bar


def scale_axis(axis: Axis, low: float, high: float, log: bool) -> None:
    """Plain numbers at round values, on a linear or a log axis."""
    name = "x" if axis is axis.axes.xaxis else "y"
    axis.axes.set(**{f"{name}scale": "log" if log else "linear"})
    axis.axes.set(**{f"{name}lim": (low, high)})
    # Labels lie side by side on an x axis, so fewer fit.
    label = text_width(_tick(float(f"{high:.2g}")), TEXT_SIZE) + 0.05 if name == "x" else _LINE
    fit = (
        (axis.axes.bbox.width if name == "x" else axis.axes.bbox.height)
        / axis.axes.figure.dpi
        / label
    )
    if log:
        few_decades = high / low < (200 if name == "x" else 3_000)
        closest = math.log(high / low) / fit
        steps = [(1, 2, 5), (1, 3)] if few_decades else []
        subs = next((each for each in steps if math.log(each[1]) >= closest), (1,))
        axis.set_major_locator(LogLocator(subs=subs, numticks=8))
        axis.set_minor_locator(NullLocator())
    else:
        axis.set_major_locator(MaxNLocator(max(2, min(6, int(fit))), steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(value)))
    axis.grid(True, color=GRID, linewidth=0.5)


def padded(low: float, high: float, log: bool) -> tuple[float, float]:
    if log:
        factor = (high / low) ** 0.05
        return low / factor, high * factor
    margin = 0.05 * (high - low) if high - low > 1e-9 * abs(high) else 0.1 * abs(high) or 1
    return low - margin, high + margin


def within(ends: tuple[float, float], possible: tuple[float, float]) -> tuple[float, float]:
    return max(ends[0], possible[0]), min(ends[1], possible[1])


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """A row for each name, at y = 0, 1, ... from the top."""
    axes.set_yticks(range(len(names)), [fitted(name, TEXT_SIZE, _NAME_ROOM) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def name_columns(axes: Axes, names: Sequence[str], width: float) -> None:
    """A column for each name, at x = 0, 1, ...; only every so many are labelled in a crowd."""
    places = range(0, len(names), math.ceil(len(names) * 0.17 / width))
    labels = [fitted(names[place], TEXT_SIZE, _NAME_ROOM) for place in places]
    if _fit_side_by_side(names, width):
        axes.set_xticks(places, labels)
    else:
        axes.set_xticks(places, labels, rotation=90)
    axes.set_xlim(-0.5, len(names) - 0.5)
    axes.tick_params(axis="x", length=0)


def room_beside(names: Sequence[str]) -> float:
    """What `name_rows` needs to the left of a panel."""
    return min(_NAME_ROOM, max(text_width(literal(name), TEXT_SIZE) for name in names)) + 0.2


def room_below(names: Sequence[str], width: float) -> float:
    """What `name_columns` needs below a panel."""
    return PanelSize.below if _fit_side_by_side(names, width) else room_beside(names)


def scheduler_legend(runs: StudyRuns, linestyle: Literal["", "-"]) -> Legend:
    return [
        (literal(name, 30), Line2D([], [], linestyle=linestyle, **scheduler_style(runs, name)))
        for name in runs.schedulers
    ]


def scheduler_style(runs: StudyRuns, name: str) -> dict[str, Any]:
    colour, marker = runs.colours[name], runs.markers[name]
    return {"color": colour, "marker": marker, "markersize": 4.5, "linewidth": 1.2}


def ring_style(colour: str, size: float, width: float) -> dict[str, Any]:
    """A hollow circle, to draw around a point."""
    circle = {"linestyle": "", "marker": "o", "markerfacecolor": "none"}
    return {**circle, "markersize": size, "markeredgecolor": colour, "markeredgewidth": width}


OVERLOADED = ring_style(ALARM, 10, 0.9)


def _fit_side_by_side(names: Sequence[str], width: float) -> bool:
    return (room_beside(names) - 0.12) * len(names) <= width


def _tick(value: float) -> str:
    return f"{value:,.7g}" if value == 0 or 1e-4 <= abs(value) < 1e6 else f"{value:.4g}"


def _style(axes: Axes) -> None:
    axes.set(facecolor="white", axisbelow=True)
    axes.grid(False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set(color=RULE, linewidth=0.6)
    axes.tick_params(labelsize=TEXT_SIZE, labelcolor=INK, color=RULE, length=3, pad=2)
