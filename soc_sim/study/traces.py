"""Stored traces, read in pieces so that a long one costs little memory."""

from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path

import pandas as pd

from soc_sim.errors import InputError
from soc_sim.plots.schedule import Schedule
from soc_sim.results.csv_tables import TEXT_COLUMNS
from soc_sim.study.results import Results

_PIECE_ROWS = 50_000


def trace_file(results: Results, run: str, table: str) -> Path:
    return results.folder / "runs" / run / f"{table}.csv"


def is_traced(results: Results, run: str) -> bool:
    return trace_file(results, run, "tasks").exists()


def pieces(
    path: Path, columns: Sequence[str] | None = None, rows: int | None = None
) -> Generator[pd.DataFrame, None, None]:
    try:
        with pd.read_csv(
            path,
            usecols=None if columns is None else lambda name: name in columns,
            dtype=dict.fromkeys(TEXT_COLUMNS, object),
            keep_default_na=False,
            na_values=[""],
            chunksize=rows or _PIECE_ROWS,
        ) as reader:
            for piece in reader:
                for name in piece.columns.intersection(TEXT_COLUMNS):
                    # An apostrophe keeps a spreadsheet from running a name as a formula.
                    plain = {word: word.removeprefix("'") for word in piece[name].dropna().unique()}
                    piece[name] = piece[name].map(plain)
                yield piece
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot read this table ({error}); run it again") from None


def opening_of(results: Results, run: str, most_tasks: int) -> tuple[Schedule, bool]:
    """A run's first tasks, in the order of their jobs, and whether that is the whole run."""
    tasks, jobs = (_head(trace_file(results, run, t), most_tasks + 1) for t in ("tasks", "jobs"))
    whole = max(len(tasks), len(jobs)) <= most_tasks
    if not whole:
        tasks = tasks[tasks["job"].isin(jobs["job"])].head(most_tasks)
        jobs = jobs[jobs["job"] <= tasks["job"].max()]
    stored = results.run(run)
    platform = stored._scenario.platform
    return Schedule(stored._title, platform.time_unit, platform.pe_types(), tasks, jobs), whole


def _head(path: Path, rows: int) -> pd.DataFrame:
    with closing(pieces(path, rows=rows)) as reader:
        return next(reader)
