"""Terminal output. Users' text is never read as markup."""

import re
import shutil
import sys
import textwrap
from typing import NamedTuple

from rich import box
from rich.cells import cell_len
from rich.console import Console, JustifyMethod
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table as RichTable

from soc_sim.comparison.tables import Table

INTERRUPTED = 130
# A squeezed table would cut digits off; a terminal can wrap or scroll a wide one.
_ANY_WIDTH = 10_000
_USUAL_WIDTH = 100
_GAP = 2
_REMARK_WIDTH = 28


class _Column(NamedTuple):
    title: str
    cells: list[str]
    width: int
    is_text: bool


def progress_bar() -> Progress:
    console = Console(stderr=True)
    title = TextColumn("{task.description}", markup=False)
    columns = (title, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


def say(text: str, indent: str) -> None:
    print(_wrapped(text, indent))


def say_hanging(text: str) -> None:
    """Later lines are indented, so that each of several such texts shows where it starts."""
    print(_wrapped(text, later="  "))


def announce(sentence: str) -> None:
    if sentence:
        _console().print(f"\n{_wrapped(sentence)}", style="bold")


def show(table: Table, most_rows: int | None = None) -> None:
    """Columns that do not fit continue in a block below, so that no figure is cut or left out."""
    console, rows = _console(), [list(row) for row in table.rows[:most_rows]]
    # Stars, as in Markdown, since output to a file has no bold.
    for row, place in table.bold:
        rows[row][place] = f"*{rows[row][place]}*"
    columns = [
        _column(title, [row[index] for row in rows], is_label=index < table.labels)
        for index, title in enumerate(table.header)
    ]
    console.print(f"\n{_wrapped(table.title)}", style="bold")
    for number, block in enumerate(_blocks(columns, table.labels)):
        shown = RichTable(
            box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True
        )
        for column in block:
            justify: JustifyMethod = "left" if column.is_text else "right"
            shown.add_column(column.title, justify=justify, width=column.width)
        for cells in zip(*(column.cells for column in block), strict=True):
            shown.add_row(*cells)
        if number:
            console.line()
        console.print(shown)
    if len(rows) < len(table.rows):
        console.print(f"... and {len(table.rows) - len(rows)} more rows, in comparison.md")
    for note in [*table.notes, *(["Here, *stars* stand for bold."] if table.bold else ())]:
        console.print(_wrapped(note), style="dim")


def _column(title: str, cells: list[str], is_label: bool) -> _Column:
    title, is_remark = title.replace(" (", "\n("), not is_label and title == "note"
    # A unit or a limit in brackets stays on one line.
    width = max(map(cell_len, [*cells, *re.findall(r"\(.*\)|\S+", title)]))
    if is_remark:
        width = min(width, max([_REMARK_WIDTH, *map(cell_len, " ".join(cells).split())]))
    return _Column(title, cells, width, is_label or is_remark)


def _blocks(columns: list[_Column], labels: int) -> list[list[_Column]]:
    """Each repeats the labels. Remarks qualify the leading figure, so they stay beside it."""
    names, (first, *figures) = columns[:labels], columns[labels:]
    remarks = [column for column in figures if column.is_text]
    blocks = [[*names, first, *remarks]]
    for column in (column for column in figures if not column.is_text):
        if sum(each.width + _GAP for each in blocks[-1]) + column.width > _width():
            blocks.append([*names, column])
        elif len(blocks) == 1:
            blocks[0].insert(len(blocks[0]) - len(remarks), column)
        else:
            blocks[-1].append(column)
    return blocks


def _console() -> Console:
    return Console(markup=False, emoji=False, highlight=False, width=_ANY_WIDTH)


def _width() -> int:
    return shutil.get_terminal_size((_USUAL_WIDTH, 0)).columns


def _wrapped(text: str, indent: str = "", later: str = "") -> str:
    wrapper = textwrap.TextWrapper(
        _width(), indent, later or 2 * indent, break_long_words=False, break_on_hyphens=False
    )
    return wrapper.fill(text)
