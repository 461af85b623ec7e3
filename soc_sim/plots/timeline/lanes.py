"""A timeline's lanes and their labels. Lengths are inches from the first lane down."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.transforms import offset_copy

from soc_sim.plots.style import INK, MUTED, RULE, fitted, font, text_width

LABEL_SIZE = 7
_LABEL_HEIGHT = 0.115
_LABEL_ROOM = 1.2
_LABEL_GAP = 0.07


@dataclass(frozen=True)
class Band:
    name: str
    top: float
    bottom: float

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


@dataclass(frozen=True)
class Lanes:
    lanes: Sequence[Band]
    groups: Sequence[Band]
    stripes: Sequence[Band]
    """Every other one is shaded."""

    @property
    def height(self) -> float:
        return self.lanes[-1].bottom

    def stretched(self, factor: float) -> "Lanes":
        def scaled(bands: Sequence[Band]) -> list[Band]:
            return [Band(band.name, factor * band.top, factor * band.bottom) for band in bands]

        return Lanes(scaled(self.lanes), scaled(self.groups), scaled(self.stripes))

    @property
    def thinnest(self) -> float:
        return min(lane.bottom - lane.top for lane in self.lanes)

    def lane_labels(self) -> dict[float, str]:
        """By position; every lane's, or an even sample of those that are thinner than text."""
        step = 2 ** max(0, math.ceil(math.log2(_LABEL_HEIGHT / self.thinnest)))
        return _apart(
            [
                lane
                for index, lane in enumerate(self.lanes)
                if index % step == 0 or lane.bottom - lane.top >= _LABEL_HEIGHT
            ]
        )

    def group_labels(self) -> dict[float, str]:
        """By position; none if they would only repeat the lanes' names."""
        names = {lane.name for lane in self.lanes}
        return {} if all(group.name in names for group in self.groups) else _apart(self.groups)

    def margin(self) -> float:
        """The room that the labels need to the left of the axes."""
        return _column_width(self.lane_labels()) + _column_width(self.group_labels())


def _apart(bands: Sequence[Band]) -> dict[float, str]:
    """Their labels, without those that would overlap."""
    labels, free_from = {}, 0.0
    for band in bands:
        if band.middle >= free_from:
            labels[band.middle] = fitted(band.name, LABEL_SIZE, _LABEL_ROOM)
            free_from = band.middle + _LABEL_HEIGHT
    return labels


def _column_width(labels: Mapping[float, str]) -> float:
    widths = (text_width(label, LABEL_SIZE) + 2 * _LABEL_GAP for label in labels.values())
    return max(widths, default=0)


def draw_lanes(axes: Axes, lanes: Lanes) -> None:
    across = axes.get_yaxis_transform()
    bands = [[(0, g.top), (1, g.top), (1, g.bottom), (0, g.bottom)] for g in lanes.stripes[::2]]
    axes.add_collection(
        PolyCollection(bands, transform=across, facecolors="#f4f4f4", linewidths=0, zorder=0),
        autolim=False,
    )
    axes.axhline(0, color=RULE, linewidth=0.6, zorder=1)
    names = lanes.lane_labels()
    axes.set_yticks(list(names), list(names.values()), fontproperties=font(LABEL_SIZE), color=INK)
    axes.tick_params(axis="y", length=0, pad=3)

    types = lanes.group_labels()
    if not types:
        return
    figure = axes.get_figure()
    beside = offset_copy(across, figure, x=-_column_width(names))  # type: ignore[arg-type]
    inset = lanes.thinnest / 6
    brackets = [[(0, group.top + inset), (0, group.bottom - inset)] for group in lanes.groups]
    axes.add_collection(
        LineCollection(brackets, transform=beside, colors=RULE, linewidths=1, clip_on=False),
        autolim=False,
    )
    outside = offset_copy(beside, figure, x=-_LABEL_GAP)  # type: ignore[arg-type]
    for y, label in types.items():
        text = axes.text(0, y, label, transform=outside, font=font(LABEL_SIZE), color=MUTED)
        text.set(ha="right", va="center_baseline", gid="type")
