"""A grid of panels, with a legend above and notes below.

The layout is set by hand, in inches. Ticks, names and labels are fitted to a panel's final size,
which matplotlib's constrained layout knows only afterwards, and that layout is a quarter slower.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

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
_SMALLEST_PANEL = 0.6
_WIDEST_COLUMN = 4
_MOST_LABEL_LINES = 3
_STEPS = (1, 2, 5, 10)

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


class _Type(NamedTuple):
    """Font sizes in points, and the room that goes with them in inches."""

    label: float
    title: float
    key: float
    note: float
    key_line: float
    note_line: float
    x_label: float
    swatch: float
    narrowest: float
    key_spacing: Mapping[str, float]


_USUAL = _Type(
    label=9,
    title=9,
    key=TEXT_SIZE,
    note=7,
    key_line=_LINE,
    note_line=0.135,
    x_label=0.24,
    swatch=0.5,
    narrowest=_SMALLEST_PANEL,
    key_spacing={},
)
_IN_A_COLUMN = _Type(
    label=8,
    title=7,
    key=7,
    note=6,
    key_line=0.14,
    note_line=0.11,
    x_label=0.15,
    swatch=0.27,
    narrowest=0.5,
    key_spacing={"handlelength": 1.5, "handletextpad": 0.35, "columnspacing": 0.9},
)


def is_narrow(size: Size | None) -> bool:
    """Whether it is meant for one column of a paper, where text is set a point smaller."""
    return size is not None and size[0] <= _WIDEST_COLUMN


def panel_grid(
    titles: Sequence[str],
    layout: PanelSize,
    labels: tuple[str, str],
    legend: Legend,
    notes: Sequence[str],
    size: Size | None = None,
) -> tuple[Figure, list[Axes]]:
    """Only the first column labels its y axis, so callers give all panels the same one.

    With a `size`, the panels take the room that is left. Panels that are too small for an axis
    label each share one.
    """
    most_columns, text = layout.most_columns, _IN_A_COLUMN if is_narrow(size) else _USUAL
    if size:
        check_size(size)
        fitting = (size[0] - layout.left - _EDGE) // (text.narrowest + layout.right)
        most_columns = max(1, min(most_columns, int(fitting)))
    rows = math.ceil(len(titles) / most_columns)
    columns = math.ceil(len(titles) / rows)
    width = size[0] if size else layout.left + columns * (layout.width + layout.right) + _EDGE
    room = width - 2 * _EDGE
    key_rows = legend_rows((label for label, _ in legend), room, text.swatch, text.key)
    lines = wrapped(" ".join(notes), text.note, room)
    title = _TITLE if any(titles) else 0.06
    top, foot = _EDGE + key_rows * text.key_line, text.x_label + len(lines) * text.note_line + _EDGE
    y_label, y_span = [literal(labels[1], 60)], 1
    if size:
        require_room(width - layout.left - _EDGE - layout.right, text.narrowest, "wider")
        least = min(layout.height, _SMALLEST_PANEL)
        layout = replace(layout, height=(size[1] - top - foot) / rows - title - layout.below)
        y_span = 1 if text_width(y_label[0], text.label) <= layout.height + layout.below else rows
        y_room = y_span * (layout.height + layout.below) + (y_span - 1) * title
        y_label = _on_lines(labels[1], text.label, max(y_room, _SMALLEST_PANEL))
        left = layout.left + (len(y_label) - 1) * text.key_line
        layout = replace(layout, left=left, width=(width - left - _EDGE) / columns - layout.right)
        require_room(layout.height, least, "taller")
    x_span = 1 if text_width(literal(labels[0], 200), text.label) <= layout.width else columns
    x_room = x_span * (layout.width + layout.right) + layout.right
    if columns == 1:
        x_room = layout.width + 2 * min(layout.left, layout.right)
    title_room = layout.width + layout.right - _EDGE / 2
    pitch = title + layout.height + layout.below
    height = top + rows * pitch + foot

    figure = new_figure(*size or (width, height))
    ink: dict[str, Any] = {"font": font(text.label), "color": INK, "va": "top"}
    panels = []
    for index, name in enumerate(titles):
        row, column = divmod(index, columns)
        left = layout.left + column * (layout.width + layout.right)
        bottom = height - top - (row + 1) * pitch + layout.below
        box = (left / width, bottom / height, layout.width / width, layout.height / height)
        axes = figure.add_axes(box)
        _style(axes)
        write_title(axes, fitted(name, text.title, title_room), text.title, "left")
        is_lowest = index + columns >= len(titles)
        if is_lowest and (x_span == 1 or (row, column) == (rows - 1, 0)):
            axes.set_xlabel(fitted(labels[0], text.label, x_room), **ink)
            across = (x_span - 1) * (layout.width + layout.right) / layout.width
            axes.xaxis.set_label_coords(0.5 + across / 2, -layout.below / layout.height)
        if column == 0 and row % y_span == 0:
            axes.set_ylabel("\n".join(y_label), **ink)
            down = (y_span - 1) * pitch / layout.height
            axes.yaxis.set_label_coords((_EDGE - layout.left) / layout.width, 0.5 - down / 2)
        axes.tick_params(axis="y", labelleft=column == 0)
        panels.append(axes)
    if legend:
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 1 - _EDGE / height)}
        add_legend(figure, legend, key_rows, prop=font(text.key), **place, **text.key_spacing)
    footer = figure.text(_EDGE / width, _EDGE / height, "\n".join(lines), gid="notes")
    footer.set(font=font(text.note), color=MUTED, va="bottom", linespacing=1.35)
    return figure, panels


def _on_lines(label: str, size: float, room: float) -> list[str]:
    if text_width(line := literal(label, 200), size) <= room:
        return [line]
    lines = wrapped(label, size, room)
    return lines if len(lines) <= _MOST_LABEL_LINES else [fitted(label, size, room)]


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
        axis.set_major_locator(MaxNLocator(max(2, min(6, int(fit))), steps=_STEPS))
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


def widest_tick(low: float, high: float, log: bool, bins: int = 6) -> float:
    """Of the labels that `scale_axis` may give."""
    ticks = (LogLocator(subs=(1, 2, 5)) if log else MaxNLocator(bins, steps=_STEPS)).tick_values(
        low, high
    )
    shown = (tick for tick in ticks if low <= tick <= high)
    return max((text_width(_tick(tick), TEXT_SIZE) for tick in shown), default=0)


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
