"""What all figures share: colours, fonts, sizes, legends, users' text, and saving."""

import math
import textwrap
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import cycle
from os import PathLike
from pathlib import Path
from typing import Any, Literal
from unicodedata import category, east_asian_width

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.legend_handler import HandlerTuple
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from numpy import array_split

from soc_sim.errors import InputError

# Six of Okabe and Ito's colours, and twelve more chosen to lie far from them and each other
# under normal vision and the three kinds of colour blindness. The first six differ in hue.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#332288", "#920000"),
    *("#56b4e9", "#d55e00", "#eedd88", "#663333", "#b66dff", "#aaddcc"),
    *("#aa3377", "#666633", "#999933", "#99ddff", "#225555", "#785ef0"),
)
# Their number is coprime with the palette's, so pairs of colour and marker seldom repeat.
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*", "<", ">", "p", "h", "d")

INK = "#222222"
MUTED = "#666666"
RULE = "#bbbbbb"
ALARM = "#c1121f"
STOPPED = "#a970d8"
"""The time for which a task is pre-empted."""

TEXT_SIZE = 8
POINTS_PER_INCH = 72
DPI = 200
_FONT = "DejaVu Sans"
_CJK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "WenQuanYi Zen Hei"),
    *("Droid Sans Fallback", "PingFang SC", "Hiragino Sans", "Arial Unicode MS"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic"),
)
_SAVING: dict[str, dict[str, Any]] = {
    # The usual level takes half as long again, for a file that is an eighth smaller.
    ".png": {"pil_kwargs": {"compress_level": 3}},
    ".svg": {"metadata": {"Date": None}},
    ".pdf": {"metadata": {"CreationDate": None}},
}

_LARGEST = 50

Size = tuple[float, float]
"""A whole figure's width and height, in inches."""


def colours(names: Iterable[str]) -> dict[str, str]:
    """A colour for each name, in the order given. They repeat after 18 names."""
    return dict(zip(dict.fromkeys(names), cycle(PALETTE)))


def markers(names: Iterable[str]) -> dict[str, str]:
    """A marker for each name, to go with `colours` in line plots."""
    return dict(zip(dict.fromkeys(names), cycle(MARKERS)))


def shade(colour: str, amount: float) -> str:
    """The colour moved towards white (up to 1) or towards black (down to -1)."""
    target = 1.0 if amount > 0 else 0.0
    red, green, blue = (part + (target - part) * abs(amount) for part in to_rgb(colour))
    return to_hex((red, green, blue))


@cache
def ink_on(colour: str) -> str:
    """Black or white, whichever has the higher WCAG contrast with the colour."""
    red, green, blue = (
        part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4
        for part in to_rgb(colour)
    )
    return "black" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.179 else "white"


def shortened(text: object, most: int) -> str:
    """A user's text on one line of at most `most` characters."""
    line = "".join(" " if category(c) in ("Cc", "Cs", "Zl", "Zp") else c for c in str(text))
    if len(line) <= most:
        return line
    # Long names tend to differ at their ends.
    tail = (most - 1) // 3
    return f"{line[: most - 1 - tail]}…{line[len(line) - tail :]}"


def literal(text: object, most: int = 40) -> str:
    """`shortened`, and safe as any matplotlib label."""
    line = shortened(text, most)
    # Legends hide a label that starts with an underscore; a zero-width space prevents that.
    return ("\u200b" if line.startswith("_") else "") + line.replace("$", r"\$")


def fitted(text: object, size: float, room: float) -> str:
    """`literal`, cut to take at most `room` inches at font size `size`."""
    most = max(1, min(len(str(text)), int(4 * room * POINTS_PER_INCH / size)))
    while most > 1 and text_width(literal(text, most), size) > room:
        most -= 1
    return literal(text, most)


def wrapped(text: str, size: float, room: float) -> list[str]:
    """`literal` lines of at most about `room` inches at font size `size`."""
    characters = max(1, int(0.94 * room * len(text) / text_width(text, size))) if text else 1
    return [literal(line, characters) for line in textwrap.wrap(text, characters)]


def text_width(label: str, size: float) -> float:
    """The inches that a `literal` label takes in `font(size)`, without needing a renderer."""
    # Hinting widens small text a little.
    return 1.03 * sum(map(_advance, label.replace(r"\$", "$"))) * size / POINTS_PER_INCH


@cache
def _advance(character: str) -> float:
    """A character's width as a fraction of the font size."""
    if east_asian_width(character) in "WF":
        return 1.15
    with _no_glyph_warnings():
        # Only a glyph between two others is measured with its side bearings.
        between, without = (
            text_to_path.get_text_width_height_descent(sample, font(100), ismath=False)[0]
            for sample in (f"|{character}|", "||")
        )
    return float(between - without) / 100


def font(size: float) -> FontProperties:
    """The font that matplotlib ships, so that a layout is the same on every machine."""
    return FontProperties(family=[_FONT, "sans-serif"], size=size)


def write_title(
    axes: Axes, text: str, size: float, side: Literal["left", "right"], rise: float = 0
) -> None:
    """`rise` leaves so many inches free below it."""
    title = axes.set_title(text, loc=side, y=1, pad=4 + rise * POINTS_PER_INCH)
    title.set(font=font(size), color=INK)


def legend_rows(labels: Iterable[str], room: float, swatch: float, size: float = TEXT_SIZE) -> int:
    """`room` is the width to fill, and `swatch` what an entry takes beside its text, in inches."""
    widths = [text_width(label, size) + swatch for label in labels]
    if sum(widths) <= room:
        return min(1, len(widths))
    for rows in range(2, len(widths)):
        # As matplotlib fills the columns.
        columns = array_split(widths, math.ceil(len(widths) / rows))
        if sum(map(max, columns)) <= room:
            return rows
    return len(widths)


def add_legend(
    figure: Figure, entries: Collection[tuple[str, Any]], rows: int, **options: Any
) -> None:
    """An entry has a label, and an artist or a tuple of them."""
    usual: dict[str, Any] = {"prop": font(TEXT_SIZE), "handletextpad": 0.5, "columnspacing": 1.5}
    figure.legend(
        [handle for _, handle in entries],
        [label for label, _ in entries],
        ncols=math.ceil(len(entries) / rows),
        handler_map={tuple: HandlerTuple(ndivide=None, pad=0)},
        labelcolor=INK,
        frameon=False,
        borderpad=0,
        borderaxespad=0,
        labelspacing=0.45,
        **usual | options,
    )


def joule_multiple(joules: float) -> tuple[float, str]:
    """A unit in which so much energy is at least 1, after the factor that converts to it."""
    multiples = ((1.0, "J"), (1e3, "mJ"), (1e6, "µJ"), (1e9, "nJ"))
    return next(((factor, unit) for factor, unit in multiples if joules * factor >= 1), (1.0, "J"))


def number(value: float) -> str:
    """A time or volume in about four digits, with no exponent at everyday sizes."""
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"


def check_size(size: Size) -> None:
    if not all(0 < side <= _LARGEST for side in size):
        raise InputError(f"a figure's size is in inches, above 0 and up to {_LARGEST}")


class NoRoom(InputError):
    """The size that was asked for is too small."""


def require_room(room: float, least: float, fix: str) -> None:
    if room < least:
        raise NoRoom(f"that size leaves no room for the figure's panels; make it {fix}")


class _AnyScriptFigure(Figure):
    def draw(self, renderer: RendererBase) -> None:
        with _any_script(self):
            super().draw(renderer)


def new_figure(width: float, height: float, **options: Any) -> Figure:
    """A white figure, sized in inches, that draws names in any script without warnings."""
    return _AnyScriptFigure(figsize=(width, height), facecolor="white", **options)


def save(figure: Figure, path: str | PathLike[str]) -> None:
    """Writes a PNG, SVG or PDF file, by its suffix. The same figure gives the same bytes."""
    file = Path(path)
    suffix = file.suffix.lower()
    if suffix not in _SAVING:
        raise InputError(f"cannot save a figure as {str(file)!r}; end it in .png, .svg or .pdf")
    # Matplotlib takes these from rcParams alone. Publishers refuse its default Type 3 fonts.
    settings: dict[Any, Any] = {"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "0"}
    # Agg cannot draw 2**16 pixels in either direction.
    dpi = min(DPI, 60_000 / max(figure.get_size_inches()))
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with rc_context(settings), _any_script(figure):
            figure.savefig(file, format=suffix[1:], dpi=dpi, **_SAVING[suffix])
    except OSError as error:
        raise InputError(f"cannot write {str(file)!r}: {error.strerror or error}") from error


def saved(figure: Figure, path: str | PathLike[str] | None) -> Figure:
    if path is not None:
        save(figure, path)
    return figure


@contextmanager
def _any_script(figure: Figure) -> Iterator[None]:
    """Lends installed CJK fonts to the text that may need them."""
    if fallbacks := _installed_cjk_fonts():
        for text in figure.findobj(Text):
            if any(east_asian_width(character) in "WF" for character in text.get_text()):
                text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *fallbacks])))
    with _no_glyph_warnings():
        yield


@cache
def _installed_cjk_fonts() -> list[str]:
    installed = {entry.name for entry in fontManager.ttflist}
    return [name for name in _CJK_FONTS if name in installed]


@contextmanager
def _no_glyph_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from")
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        yield
