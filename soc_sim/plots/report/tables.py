"""The study's tables, as the page shows them."""

from dataclasses import replace

from soc_sim.comparison.designs import MEETS
from soc_sim.comparison.tables import Table
from soc_sim.plots.charts.study_runs import StudyRuns
from soc_sim.results.metrics import describe

_MOST_ROWS = 500
_MOST_TABLE_CHARACTERS = 100_000
_LONGEST_TEXT = 300


def page_table(table: Table, runs: StudyRuns) -> Table:
    return _shortened(_reworded(table, runs))


def tone(note: str) -> str:
    """The CSS classes of a row that has this note."""
    if not note.startswith(MEETS):
        return "alarming"
    return "meets" + " doubtful" * ("~" in note or "(but" in note) + " best" * note.endswith("BEST")


def _reworded(table: Table, runs: StudyRuns) -> Table:
    unit = runs.time_unit
    words = {describe(name).label(unit): runs.describe(name).label(unit) for name in runs.metrics}
    return replace(table, header=[words.get(cell, cell) for cell in table.header])


def _shortened(table: Table) -> Table:
    rows, size = [], 0
    for row in table.rows[:_MOST_ROWS]:
        rows.append([cut(cell) for cell in row])
        size += sum(map(len, rows[-1]))
        if size > _MOST_TABLE_CHARACTERS:
            break
    if len(rows) == len(table.rows):
        return replace(table, rows=rows)
    note = f"Shows the first {len(rows):,} of {len(table.rows):,} rows; comparison.md has them all."
    return replace(table, rows=rows, notes=[*table.notes, note])


def cut(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 1]}…"
