"""One CSV matrix, with a header row and a column of labels."""

import math
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from soc_sim.formats.files import read_text
from soc_sim.formats.line_reader import NUMBER
from soc_sim.formats.table_reader import SEPARATORS, NumberReader, Row, split_rows, try_separator
from soc_sim.formats.tree import Place

_INFINITE = ("inf", "+inf", "infinity", "∞")
_BLANK = ("", "-")


class MatrixRow(NamedTuple):
    place: Place
    label: str
    values: list[float | None]
    """None for an empty cell."""


class Matrix(NamedTuple):
    path: Path
    place: Place
    titles: list[str]
    columns: list[str]
    rows: list[MatrixRow]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    @property
    def labels(self) -> list[str]:
        return [row.label for row in self.rows]


def read_matrix(path: Path) -> Matrix:
    separator, rows = _split(read_text(path), path)
    usual = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    filled = [index for index in range(usual) if any(_cell(row, index) for row in rows)]
    first, last = (filled[0], filled[-1]) if filled else (0, 0)
    wide = (n for n, row in enumerate(rows) if all(_cell(row, i + 1) for i in range(first, last)))
    top = next(wide, len(rows))
    if first == last or top >= len(rows) - 1:
        raise rows[0].place.error("expected a header that names every column, then labelled rows")
    header, body = rows[top], rows[top + 1 :]
    for row in rows[top:]:
        if len(row.cells) <= last or any(row.cells[last + 1 :]):
            raise row.place.error(
                f"this row has {len(row.cells)} cells, and most have {usual}; give it one for each "
                "column, and put a number with a decimal comma in quotes"
            )
    span = slice(first + 1, last + 1)
    if all(cell[:1].isalpha() and cell.casefold() not in _INFINITE for cell in body[0].cells[span]):
        raise body[0].place.error(
            f"this row holds words, but the header seems to be on line {header.place.line}; "
            "keep one header row, and remove a title that has a cell in every column"
        )
    numbers = NumberReader([cell for row in body for cell in row.cells[span]], separator)
    titles = [" ".join(filter(None, row.cells)) for row in rows[:top]]
    labelled = [
        MatrixRow(place, cells[first], [_value(cell, place, numbers) for cell in cells[span]])
        for place, cells in body
    ]
    matrix = Matrix(path, header.place, titles, header.cells[span], labelled)
    _check_labels(matrix, corner=header.cells[first])
    return matrix


def _split(text: str, path: Path) -> tuple[str, list[Row]]:
    """Commas come last, since they may be decimal marks."""
    for separator in sorted(SEPARATORS, key=lambda mark: mark == ","):
        rows = list(try_separator(text, separator, path)) if separator in text else []
        if sum(any(row.cells[1:]) for row in rows) >= 2 and _mostly_split(rows):
            return separator, split_rows(text, separator, path)
    # An open quote near the top hides the separators, and this reports it.
    split_rows(text, ",", path)
    raise Place(str(path), 1).error(
        "expected a header and labelled rows, with commas, semicolons or tabs between columns"
    )


def _mostly_split(rows: list[Row]) -> bool:
    return 2 * sum(len(row.cells) > 1 for row in rows) >= len(rows)


def _cell(row: Row, index: int) -> str:
    return row.cells[index] if index < len(row.cells) else ""


def _value(cell: str, place: Place, numbers: NumberReader) -> float | None:
    if cell in _BLANK:
        return None
    return math.inf if cell.casefold() in _INFINITE else numbers.read(cell, place, "a cell")


def _check_labels(matrix: Matrix, corner: str) -> None:
    """Without its labels a matrix would lose a row and a column, and still seem whole."""
    for what, labels in (("header row", matrix.columns), ("label column", matrix.labels)):
        counts = [[str(n + start) for n in range(len(labels))] for start in (0, 1)]
        numeric = all(NUMBER.fullmatch(label.replace(",", ".")) for label in labels)
        if numeric and (labels not in counts or NUMBER.fullmatch(corner)):
            raise matrix.place.error(f"the {what} holds only numbers; add a {what} of names")
    for name, uses in Counter(matrix.columns).items():
        if uses > 1:
            raise matrix.place.error(f"two columns are named {name!r}; rename one")
    for row in matrix.rows:
        if not row.label:
            raise row.place.error("this row has no label; name it in the first column")


def folded(labels: list[str]) -> list[str]:
    return [re.sub(r"[\s_]", "", label.casefold()) for label in labels]


def order_like(labels: list[str], wanted: list[str]) -> list[int]:
    """Where each wanted label is. Labels that are not the same names go by position."""
    have, want = folded(labels), folded(wanted)
    position = {label: index for index, label in enumerate(have)}
    if len(position) == len(have) and sorted(have) == sorted(want):
        return [position[label] for label in want]
    return list(range(len(wanted)))
