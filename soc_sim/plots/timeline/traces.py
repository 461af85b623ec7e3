"""Stored traces, read in pieces so that a long one costs little memory."""

import math
from contextlib import closing
from pathlib import Path

import pandas as pd

from soc_sim.plots.timeline.schedule import Schedule, shared_links
from soc_sim.results.csv_tables import read_pieces
from soc_sim.study.stored.folder import ResultsFolder, RunTables, trace_file

_TRANSFERS_PER_TASK = 2


def is_traced(results: ResultsFolder, run: str) -> bool:
    return trace_file(results, run, "tasks").exists()


def schedule_of(run: RunTables) -> Schedule:
    return Schedule.of(run.title, run.scenario, run.required)


def opening_of(results: ResultsFolder, run: str, most_tasks: int) -> tuple[Schedule, bool]:
    """A run's first tasks, in the order of their jobs, and whether that is the whole run."""
    stored = results.run_tables(run)
    limits = {"tasks": most_tasks, "jobs": most_tasks}
    if shared_links(stored.scenario):
        limits["transfers"] = _TRANSFERS_PER_TASK * most_tasks
    tables = {name: head(trace_file(results, run, name), most + 1) for name, most in limits.items()}
    cut = [name for name, most in limits.items() if len(tables[name]) > most]
    if cut:
        tables = {name: tables[name].head(most) for name, most in limits.items()}
        last = min(tables[name]["job"].max() for name in cut)
        tables = {name: table[table["job"] <= last] for name, table in tables.items()}
    if stored.scenario.is_dynamic:
        end = max(tables["tasks"]["finish"], default=0) if cut else math.inf
        tables |= {
            name: _until(trace_file(results, run, name), end) for name in ("domains", "power")
        }
    return Schedule.of(stored.title, stored.scenario, tables.__getitem__), not cut


def _until(path: Path, end: float) -> pd.DataFrame:
    """The rows that start by then, from a table in order of start."""
    pieces = []
    with closing(read_pieces(path)) as reader:
        for piece in reader:
            pieces.append(piece[piece["start"] <= end])
            if len(pieces[-1]) < len(piece):
                break
    return pd.concat(pieces, ignore_index=True)


def head(path: Path, rows: int) -> pd.DataFrame:
    with closing(read_pieces(path, rows=rows)) as reader:
        return next(reader)
