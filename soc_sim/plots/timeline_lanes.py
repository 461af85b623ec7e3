"""Where a timeline's lanes lie, and their labels. Lengths are inches from the first lane down."""

import math
from collections.abc import Mapping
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
class Group:
    name: str
    top: float
    bottom: float


@dataclass(frozen=True)
class Lanes:
    centres: Mapping[str, float]
    groups: tuple[Group, ...]
    pitch: float

    @classmethod
    def of(cls, resources: Mapping[str, str], most_height: float) -> "Lanes":
        """A lane for each resource, with those of one type together."""
        count = max(1, len(resources))
        pitch = min(0.32, max(0.15, 1.6 / count), most_height / count)
        members: dict[str, list[str]] = {}
        for name, kind in resources.items():
            members.setdefault(kind, []).append(name)
        centres: dict[str, float] = {}
        groups = []
        for kind, names in members.items():
            top = len(centres) * pitch
            centres |= {name: top + (index + 0.5) * pitch for index, name in enumerate(names)}
            groups.append(Group(kind, top, len(centres) * pitch))
        return cls(centres, tuple(groups), pitch)

    @property
    def height(self) -> float:
        return max(1, len(self.centres)) * self.pitch

    @property
    def bar_height(self) -> float:
        return 0.84 * self.pitch

    def lane_labels(self) -> dict[float, str]:
        """By position; every lane's, or an even sample when lanes are thinner than text."""
        step = math.ceil(_LABEL_HEIGHT / self.pitch)
        if step > 1:
            step = 2 ** math.ceil(math.log2(step))
        return {y: _label(name) for name, y in list(self.centres.items())[::step]}

    def group_labels(self) -> dict[float, str]:
        """By position; without those that would overlap or only repeat the lanes' names."""
        labels: dict[float, str] = {}
        if all(group.name in self.centres for group in self.groups):
            return labels
        free_from = 0.0
        for group in self.groups:
            if (middle := (group.top + group.bottom) / 2) >= free_from:
                labels[middle] = _label(group.name)
                free_from = middle + _LABEL_HEIGHT
        return labels

    def margin(self) -> float:
        """The room that the labels need to the left of the axes."""
        return _column_width(self.lane_labels()) + _column_width(self.group_labels())


def _label(name: str) -> str:
    return fitted(name, LABEL_SIZE, _LABEL_ROOM)


def _column_width(labels: Mapping[float, str]) -> float:
    widths = (text_width(label, LABEL_SIZE) + 2 * _LABEL_GAP for label in labels.values())
    return max(widths, default=0)


def draw_lanes(axes: Axes, lanes: Lanes) -> None:
    across = axes.get_yaxis_transform()
    bands = [[(0, g.top), (1, g.top), (1, g.bottom), (0, g.bottom)] for g in lanes.groups[::2]]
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
    inset = lanes.pitch / 6
    brackets = [[(0, group.top + inset), (0, group.bottom - inset)] for group in lanes.groups]
    axes.add_collection(
        LineCollection(brackets, transform=beside, colors=RULE, linewidths=1, clip_on=False),
        autolim=False,
    )
    outside = offset_copy(beside, figure, x=-_LABEL_GAP)  # type: ignore[arg-type]
    for y, label in types.items():
        text = axes.text(0, y, label, transform=outside, font=font(LABEL_SIZE), color=MUTED)
        text.set(ha="right", va="center_baseline", gid="type")
