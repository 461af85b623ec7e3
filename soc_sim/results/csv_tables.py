"""Result tables as CSV. Numbers keep every digit, and users' text stays text in a spreadsheet."""

from __future__ import annotations

import io
import re
from collections.abc import Generator, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from types import NoneType
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic_core import to_json

from soc_sim.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

TEXT_COLUMNS = (
    "app",
    "chain",
    "domain",
    "error",
    "latencies",
    "link",
    "overload",
    "parent",
    "queue",
    "resource",
    "run",
    "scheduler",
    "source",
    "status",
    "step",
    "target",
    "task",
    "time_unit",
    "trained_on",
    "training_warning",
    "type",
    "verdict",
)
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first. The
# apostrophe is among them so that reading can always take one off.
_NEEDS_APOSTROPHE = ("=", "+", "-", "@", "\t", "\r", "\n", "'")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_CHUNK = 20_000


def rows_csv(rows: Sequence[Mapping[str, Any]]) -> bytes:
    header = dict.fromkeys(chain.from_iterable(rows))
    # A row with every column in its usual place needs no look-ups.
    order = list(header)
    cells = (row.values() if list(row) == order else map(row.get, order) for row in rows)
    columns = zip(*map(tuple, cells), strict=True)
    return columns_csv(dict(zip(header, columns, strict=True)))


def frame_csv(frame: pd.DataFrame) -> bytes:
    columns = {
        name: frame[name].to_numpy()
        if frame[name].dtype in (float, int, bool)
        else frame[name].to_numpy(object, na_value=None)
        for name in frame
    }
    return columns_csv(columns)


def columns_csv(columns: Mapping[str, np.ndarray | Sequence[Any]]) -> bytes:
    """What the module `csv` would write, but a column at a time, which is several times as fast."""
    content = io.BytesIO()
    content.write(_lines([[_cell(name)] for name in columns]) or b"\r\n")
    for first in range(0, max(map(len, columns.values()), default=0), _CHUNK):
        content.write(_lines([_cells(each[first : first + _CHUNK]) for each in columns.values()]))
    return content.getvalue()


def read_csv(path: Path, text: Iterable[str] = ()) -> pd.DataFrame:
    import pandas as pd

    return pd.concat(read_chunks(path, text=text), ignore_index=True)


def read_chunks(
    path: Path, columns: Sequence[str] | None = None, rows: int = 50_000, text: Iterable[str] = ()
) -> Generator[pd.DataFrame, None, None]:
    """So that a long trace costs little memory."""
    import pandas as pd

    text = [*TEXT_COLUMNS, *text]
    # Before version 3, pandas reads floats inexactly unless asked.
    exact = {"float_precision": "round_trip"} if pd.__version__ < "3" else {}
    try:
        with pd.read_csv(
            path,
            usecols=None if columns is None else lambda name: name in columns,
            dtype=dict.fromkeys(text, object),
            keep_default_na=False,
            na_values=[""],
            chunksize=rows,
            low_memory=False,
            **exact,
        ) as reader:
            for chunk in reader:
                # A chain's name begins its columns' names.
                chunk.columns = [name.removeprefix("'") for name in chunk.columns]
                for name in chunk.columns.intersection(text):
                    codes, cells = pd.factorize(chunk[name])
                    words = [cell.removeprefix("'") for cell in cells]
                    # The code of an empty cell is -1.
                    chunk[name] = np.array([*words, ""], dtype=object)[codes]
                yield chunk
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot read this table ({error}); run it again") from None


def _lines(columns: Sequence[Sequence[str]]) -> bytes:
    if len(columns) == 1:
        # A reader would skip a blank line.
        columns = [[cell or '""' for cell in columns[0]]]
    return "\r\n".join([*map(",".join, zip(*columns, strict=True)), ""]).encode()


def _cells(column: np.ndarray | Sequence[Any]) -> list[str]:
    if isinstance(column, np.ndarray) and column.dtype == float:
        return _float_cells(column)
    values = column.tolist() if isinstance(column, np.ndarray) else column
    is_typed = isinstance(column, np.ndarray) and column.dtype.kind in "biu"
    if not is_typed:
        kinds = set(map(type, values)) - {NoneType}
        if kinds <= {float, np.float64}:
            return _float_cells(np.array(values, float))
        if len(kinds) > 1:
            # As keys, 1, 1.0 and True would be one.
            return list(map(_cell, values))
    cells = {value: _cell(value) for value in set(values)}
    return list(map(cells.__getitem__, values))


def _float_cells(column: np.ndarray) -> list[str]:
    """pydantic finds the digits of `repr` ten times as fast, but has other rules for exponents."""
    if np.isnan(column).all():
        return [""] * len(column)
    text = to_json(column.tolist(), inf_nan_mode="null").decode()
    cells, size = text[1:-1].replace("null", "").split(","), np.abs(column)
    with_exponent = np.flatnonzero(((size > 0) & (size < 1e-4)) | (size >= 1e15))
    for row, value in zip(with_exponent.tolist(), column[with_exponent].tolist(), strict=True):
        cells[row] = repr(value)
    return cells


def _cell(value: Any) -> str:
    if not isinstance(value, str):
        return "" if value is None or value != value else str(value)
    text = f"'{value}" if value.lstrip(" ").startswith(_NEEDS_APOSTROPHE) else value
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
