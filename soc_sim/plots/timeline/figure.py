"""Timelines: what each PE, cluster or link did and when, for several schedules on one time axis."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter
from matplotlib.transforms import offset_copy

from soc_sim.errors import InputError, unknown
from soc_sim.plots.style import (
    INK,
    MUTED,
    POINTS_PER_INCH,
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
from soc_sim.plots.timeline.bars import draw_bars, draw_chain, draw_transfers, latency_summary
from soc_sim.plots.timeline.jobs import MARK_ROW, Colouring, Entry, draw_marks, mark_rows
from soc_sim.plots.timeline.lanes import Panel, draw_lanes, lay_out
from soc_sim.plots.timeline.opening import opening
from soc_sim.plots.timeline.schedule import (
    Schedule,
    Window,
    checked_window,
    in_window,
    job_window,
    run_span,
    shared_unit,
)
from soc_sim.plots.timeline.steps import WalkColouring, draw_steps, summary, with_steps
from soc_sim.plots.timeline.strips import (
    MARGIN,
    Strip,
    clocks_left_out,
    draw_strips,
    strip_height,
    strips_of,
)
from soc_sim.plots.timeline.walk import ChainFigure, Walk, windows_around
from soc_sim.results.wording import unit_symbol

# Inches. The layout is set by hand, as names are fitted to bars before anything is rendered.
_WIDTH = 10.0
_RIGHT = 0.35
_TITLE = 0.27
_TICKS = 0.24
_FOOT = 0.27
_STRIP_GAP = 0.15
_LEGEND_ROW = 0.165
_TEXT_LINE = 0.14
_NARROWEST = 1.5
_LOWEST = 0.2
_SHORTEST_TITLE = 1.0
_TITLE_SIZE = 10
_NOTE_SIZE = 7
_COLOUR_BY = ("auto", "job", "app")

_Block = list[tuple[Axes, float]]
"""One run's lanes and then its strips, each with its height."""


class _Shown(NamedTuple):
    """One run's panel."""

    schedule: Schedule
    layout: Panel
    window: Window
    colouring: Colouring | WalkColouring


class _Margins(NamedTuple):
    left: float
    top: float = 0
    title: float = _TITLE
    """Above each run."""
    foot: float = _FOOT


def timeline(
    schedules: Sequence[Schedule],
    *,
    window: tuple[float, float] | None = None,
    colour_by: Literal["auto", "job", "app"] = "auto",
    job: int | None = None,
    chain: ChainFigure | None = None,
    cut: str = "",
    size: Size | None = None,
) -> Figure:
    """A panel for each schedule, with a lane for each PE, cluster and shared link.

    A chip whose frequency, power, temperature or memory was traced gets strips below its lanes.
    `window` is the time to show; by default their `opening`, or the life of `job`.
    `colour_by="auto"` colours by job if there is one application, else by application.
    `job` greys all other jobs and traces the chain of tasks that decided that job's finish.
    `chain` does the like for each schedule's worst instance of it, each in a window of its own.
    `cut` says how the schedules were cut short, in place of when the run ends.
    With a `size`, the lanes and strips take the room that is left, and text keeps its own size.
    """
    span = run_span(schedules)
    unit = unit_symbol(shared_unit(schedules))
    if colour_by not in _COLOUR_BY:
        raise InputError(unknown("colour_by", colour_by, _COLOUR_BY))
    window = None if window is None else checked_window(window)
    reason = ""
    if chain is None:
        life = None if job is None else job_window(schedules, job)
        if not (window := window or life):
            window, reason, _ = opening(schedules)
        colouring = Colouring.of(schedules, colour_by, job)
        layouts = zip(schedules, lay_out(schedules, [window] * len(schedules), job), strict=True)
        runs = [_Shown(schedule, layout, window, colouring) for schedule, layout in layouts]
        pin_later = window[1] >= (life or span)[1]
    elif job is None:
        runs, pin_later = _around_walks(schedules, chain, window), False
    else:
        raise InputError("a timeline follows either a job or a chain; leave one of them out")
    extent = _extent([run.window for run in runs], span, unit, reason, cut)
    draw = partial(_draw, runs, job, pin_later, extent)
    if size is None:
        return draw(_WIDTH, 1)[0]
    check_size(size)
    # The legend's height is known only after drawing, and names are fitted to the final bars.
    trial, blocks, _ = draw(size[0], 1)
    marks = MARK_ROW * sum(map(mark_rows, schedules))
    stretch = 1 + (size[1] - trial.get_figheight()) / (_filled(blocks) - marks)
    strips = (height for block in blocks for _, height in block[1:])
    lowest = min([*(run.layout.lanes.height for run in runs), *strips])
    fix = "taller, or draw fewer runs" if len(schedules) > 1 else "taller"
    require_room(stretch * lowest, min(lowest, _LOWEST), fix)
    figure, blocks, margins = draw(size[0], stretch)
    _stack(figure, blocks, margins, size[1])
    return figure


def _around_walks(
    schedules: Sequence[Schedule], chain: ChainFigure, window: Window | None
) -> list[_Shown]:
    walks = [Walk.of(schedule, chain) for schedule in schedules]
    windows = [window] * len(walks) if window else windows_around(walks)
    layouts = lay_out(schedules, windows, None)
    return [
        _Shown(schedule, with_steps(layout, walk), own, WalkColouring.of(schedule, walk))
        for schedule, layout, own, walk in zip(schedules, layouts, windows, walks, strict=True)
    ]


def _draw(
    runs: Sequence[_Shown],
    job: int | None,
    pin_later: bool,
    extent: str,
    width: float,
    stretch: float,
) -> tuple[Figure, list[_Block], _Margins]:
    """`stretch` multiplies the heights of the lanes and strips."""
    schedules = [run.schedule for run in runs]
    layouts = [run.layout.stretched(stretch) for run in runs]
    unit = unit_symbol(shared_unit(schedules))
    strips = [strips_of(schedule) for schedule in schedules]
    left = max(
        MARGIN if any(strips) else 0.4, *(layout.lanes.margin() + 0.05 for layout in layouts)
    )
    room = width - left - _RIGHT
    require_room(room, _NARROWEST, "wider")
    heights = [
        layout.lanes.height + mark_rows(run) * MARK_ROW
        for run, layout in zip(schedules, layouts, strict=True)
    ]
    figure = new_figure(width, 1)
    panels = [figure.add_axes((0, 0, 1, 1)) for _ in schedules]
    for axes, run in zip(panels[1:], runs[1:], strict=True):
        if run.window == runs[0].window:
            axes.sharex(panels[0])
    blocks = [
        [(axes, height), *_add_strips(figure, axes, own, stretch, room)]
        for axes, height, own in zip(panels, heights, strips, strict=True)
    ]
    _stack(figure, blocks, _Margins(left))

    title = _TITLE
    marks: dict[str, Artist] = {}
    key: dict[str, Artist] = {}
    shown = []
    for axes, (schedule, _, window, colouring), layout in zip(panels, runs, layouts, strict=True):
        axes.set(xlim=window, ylim=(layout.lanes.height, -mark_rows(schedule) * MARK_ROW))
        _style_time_axis(axes, room)
        draw_lanes(axes, layout.lanes)
        jobs = colouring.paint(schedule.jobs)
        bars = colouring.paint(layout.tasks[in_window(layout.tasks, window)], are_tasks=True)
        key |= draw_bars(axes, bars, schedule.kind.uploads)
        if layout.transfers is not None:
            key |= draw_transfers(axes, colouring.paint(layout.transfers))
        finding = ""
        if isinstance(colouring, WalkColouring):
            key |= draw_steps(axes, layout, bars, colouring.walk, unit)
            finding, jobs = summary(colouring.walk, unit), jobs[~jobs["faded"]]
        elif job is not None:
            key |= draw_chain(axes, schedule, layout.tasks[layout.tasks["on_chain"]])
            finding = latency_summary(schedule, job)
        marks |= draw_marks(axes, jobs, pin_later)
        title = max(title, _write_titles(axes, schedule, finding, room))
        if bars.empty:
            note = axes.text(0.5, 0.5, "no tasks in this window", transform=axes.transAxes)
            note.set(font=font(TEXT_SIZE), color=MUTED, ha="center", va="center")
        arrived = jobs["arrival"].between(*window) & (jobs["status"] != "dropped")
        shown.append(jobs[arrived | jobs["job"].isin(bars["job"])])

    below = [axes for block in blocks for axes, _ in block[1:]]
    key |= draw_strips(list(zip(below, (strip for own in strips for strip in own), strict=True)))
    last, _ = blocks[-1][-1]
    last.set_xlabel(f"Time ({unit})", font=font(9), color=INK, labelpad=4)
    notes = dict.fromkeys(
        [*layouts[-1].notes, *(n for s in schedules for n in clocks_left_out(s.chip))]
    )
    foot = _write_notes(last, ". ".join(notes), extent, room)
    legend = _add_legend(figure, colouring.legend(pd.concat(shown)), left, 0.08)
    legend += _add_legend(figure, marks | key, left, 0.08 + legend)
    margins = _Margins(left, legend + 0.1, title, foot)
    _stack(figure, blocks, margins)
    return figure, blocks, margins


def _add_strips(
    figure: Figure, lanes: Axes, strips: Sequence[Strip], stretch: float, room: float
) -> _Block:
    block = []
    for strip in strips:
        axes = figure.add_axes((0, 0, 1, 1), sharex=lanes)
        _style_time_axis(axes, room)
        block.append((axes, stretch * strip_height(strip)))
    return block


def _filled(blocks: Sequence[_Block]) -> float:
    return sum(height for block in blocks for _, height in block)


def _stack(
    figure: Figure, blocks: Sequence[_Block], margins: _Margins, total: float | None = None
) -> None:
    """Sizes the figure to hold the blocks, or the blocks to fill a height of `total`."""
    left, top, title, foot = margins
    gaps = top + foot + sum(title + _STRIP_GAP * (len(block) - 1) + _TICKS for block in blocks)
    total, width = total or gaps + _filled(blocks), figure.get_figwidth()
    scale = (total - gaps) / _filled(blocks)
    figure.set_size_inches(width, total)
    for block in blocks:
        top += title - _STRIP_GAP
        for axes, height in block:
            top += _STRIP_GAP + scale * height
            sides = (width - left - _RIGHT) / width, scale * height / total
            axes.set_position((left / width, 1 - top / total, *sides))
            axes.tick_params(axis="x", labelbottom=axes is block[-1][0])
        top += _TICKS


def _style_time_axis(axes: Axes, room: float) -> None:
    digits = max(len(_precise(time)) for time in axes.get_xlim())
    fitting = int(room / text_width("0" * (digits + 2), TEXT_SIZE))
    bins = max(2, min(fitting, 10 if digits < 9 else 6))
    axes.xaxis.set_major_locator(MaxNLocator(bins, steps=[1, 2, 5, 10]))
    formatter = ScalarFormatter(useOffset=False)
    formatter.set_powerlimits((-6, 10))
    axes.xaxis.set_major_formatter(formatter)
    axes.tick_params(axis="x", labelsize=TEXT_SIZE, labelcolor=INK, color=MUTED, length=3, pad=2)
    axes.set(facecolor="white", axisbelow=True)
    axes.grid(False)
    axes.grid(axis="x", color="#e0e0e0", linewidth=0.5)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines["left"].set(color=RULE, linewidth=0.6, zorder=1)
    axes.spines["bottom"].set(color=MUTED, linewidth=0.6, zorder=1)


def _write_titles(axes: Axes, schedule: Schedule, finding: str, room: float) -> float:
    """Returns their height. The finding goes below the title if it does not fit beside it."""
    beside = room - text_width(finding, TEXT_SIZE) - 0.2 if finding else room
    if beside >= _SHORTEST_TITLE:
        write_title(axes, literal(finding, len(finding)), TEXT_SIZE, "right")
        write_title(axes, fitted(schedule.title, _TITLE_SIZE, beside), _TITLE_SIZE, "left")
        return _TITLE
    lines = wrapped(finding, TEXT_SIZE, room)
    below = axes.annotate("\n".join(lines), (0, 1), (0, 3), "axes fraction", "offset points")
    below.set(font=font(TEXT_SIZE), color=INK, va="bottom")
    rise = len(lines) * _TEXT_LINE
    write_title(axes, fitted(schedule.title, _TITLE_SIZE, room), _TITLE_SIZE, "left", rise)
    return _TITLE + rise


def _extent(windows: Sequence[Window], span: Window, unit: str, reason: str, cut: str) -> str:
    window, *others = set(windows)
    if others:
        return "Each run at its own worst time, on one scale"
    if window[0] <= span[0] and window[1] >= span[1] and not cut:
        return "The whole run"
    start, end, last = map(_precise, (*window, span[1]))
    whole = cut or f"a run that ends at {last} {unit}"
    return ", ".join(filter(None, [f"{start} to {end} {unit} of {whole}", reason]))


def _write_notes(axes: Axes, sampling: str, extent: str, room: float) -> float:
    """Beside the axis's label, or below it where they would touch it. Returns the foot's height."""
    beside = all(text_width(text, _NOTE_SIZE) < room / 2 - 0.4 for text in (sampling, extent))
    foot = _FOOT
    for text, side, gid in ((sampling, "left", "sampling"), (extent, "right", "extent")):
        lines = [text] if beside else wrapped(text, _NOTE_SIZE, room)
        foot += 0 if beside else len(lines) * _TEXT_LINE
        corner, drop = (1 if side == "right" else 0, 0), 27 + (foot - _FOOT) * POINTS_PER_INCH
        note = axes.annotate("\n".join(lines), corner, (0, -drop), "axes fraction", "offset points")
        note.set(font=font(_NOTE_SIZE), color=MUTED, ha=side, gid=gid)
    return foot


def _precise(time: float) -> str:
    """Unlike `number`, tells apart the ends of a short window late in a run."""
    return f"{round(time, 1):,.12g}" if abs(time) >= 1000 else f"{time:.5g}"


def _add_legend(figure: Figure, entries: Mapping[str, Entry], left: float, top: float) -> float:
    """Adds rows of entries `top` inches down, and returns their height."""
    if not entries:
        return 0
    room = figure.get_figwidth() - left - _RIGHT
    rows = legend_rows(entries, room, 4 * TEXT_SIZE / POINTS_PER_INCH)
    shift = offset_copy(figure.transFigure, figure, left, -top)
    corner = {"loc": "upper left", "bbox_to_anchor": (0, 1), "bbox_transform": shift}
    add_legend(figure, entries.items(), rows, **corner)
    return rows * _LEGEND_ROW + 0.03
