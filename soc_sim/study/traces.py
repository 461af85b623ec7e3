"""Stored traces, read in pieces so that a long one costs little memory."""

from contextlib import closing
from pathlib import Path

import pandas as pd

from soc_sim.plots.schedule import Schedule
from soc_sim.results.csv_tables import read_pieces
from soc_sim.study.results import Results


def trace_file(results: Results, run: str, table: str) -> Path:
    return results.folder / "runs" / run / f"{table}.csv"


def is_traced(results: Results, run: str) -> bool:
    return trace_file(results, run, "tasks").exists()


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
    with closing(read_pieces(path, rows=rows)) as reader:
        return next(reader)
