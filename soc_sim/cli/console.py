"""Terminal output. Users' text is never read as markup."""

import sys

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table as RichTable

from soc_sim.results.tables import Table

INTERRUPTED = 130
# A squeezed table would cut digits off; a terminal can wrap or scroll a wide one.
_ANY_WIDTH = 10_000


def progress_bar() -> Progress:
    console = Console(stderr=True)
    title = TextColumn("{task.description}", markup=False)
    columns = (title, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


def show(table: Table, most_rows: int | None = None) -> None:
    console = Console(markup=False, emoji=False, highlight=False, width=_ANY_WIDTH)
    shown = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for index, title in enumerate(table.header):
        is_text = index < table.labels or title == "note"
        shown.add_column(title.replace(" (", "\n("), justify="left" if is_text else "right")
    for row in table.rows[:most_rows]:
        shown.add_row(*row)
    console.print(f"\n{table.title}", style="bold")
    console.print(shown)
    if most_rows is not None and len(table.rows) > most_rows:
        console.print(f"... and {len(table.rows) - most_rows} more rows, in comparison.md")
    for note in table.notes:
        console.print(note, style="dim")
