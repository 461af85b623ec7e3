"""Stored runs as a Perfetto trace."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from soc_sim.errors import InputError
from soc_sim.plots.timeline.perfetto import trace_text
from soc_sim.plots.timeline.schedule import Trace
from soc_sim.plots.timeline.traces import is_traced
from soc_sim.plots.timeline.window import Window, checked_window
from soc_sim.results.csv_tables import read_pieces
from soc_sim.study.folder_format import MANIFEST, RUN_DATA
from soc_sim.study.stored.folder import ResultsFolder, first_runs, trace_file
from soc_sim.support.files import export


def write_trace(
    results: ResultsFolder, path: Path, runs: Sequence[str], window: Window | None
) -> None:
    """By default, every scheduler's first run from start to end."""
    if path.name.lower() in (MANIFEST, RUN_DATA):
        raise InputError(f"results folders keep the name {path.name} for themselves; use another")
    window = None if window is None else checked_window(window)
    traces: dict[str, Trace[Iterable[pd.DataFrame]]] = {}
    for run in map(results.run_tables, runs or first_runs(results)):
        name = run.summary["run"]
        if not is_traced(results, name):
            raise run.lacks("tasks")
        traces[name] = Trace.of(run.title, run.scenario, partial(_pieces, results, name))
    export(path, trace_text(traces.values(), window))


def _pieces(results: ResultsFolder, run: str, table: str) -> Iterable[pd.DataFrame]:
    return read_pieces(trace_file(results, run, table))
