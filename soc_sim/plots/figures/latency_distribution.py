"""The tail of each scheduler's latencies, read from the traces."""

from contextlib import closing

import numpy as np
from matplotlib.figure import Figure

from soc_sim.plots.charts.latency_tails import latency_tails
from soc_sim.plots.charts.study_runs import StudyRuns
from soc_sim.plots.figures import NothingToDraw
from soc_sim.plots.size import Size
from soc_sim.plots.timeline.traces import is_traced
from soc_sim.results.csv_tables import read_pieces
from soc_sim.study.stored.folder import ResultsFolder, trace_file

_MOST_POINTS = 6
_QUICK_FILES = 200
_QUICK_JOBS = 500_000
_CUT = "From the first seeds and jobs only; plot --metric latency_distribution reads all."


def draw(results: ResultsFolder, *, quick: bool, app: str | None, size: Size | None) -> Figure:
    runs = StudyRuns(results.grid, results.swept, results.pool)
    points, notes = runs.points(_MOST_POINTS)
    lines = len(points) * len(runs.schedulers)
    most_seeds = max(1, _QUICK_FILES // lines) if quick else len(runs.finished)
    panels, cut = [], False
    for title, rows in points:
        samples = {}
        for scheduler, own in rows.groupby("scheduler", sort=False):
            traced = [run for run in own["run"][:most_seeds] if is_traced(results, run)]
            most_jobs = _QUICK_JOBS // (lines * max(1, len(traced))) if quick else None
            sample = np.concatenate(
                [[], *(_latencies(results, run, most_jobs, app) for run in traced)]
            )
            cut |= len(sample) < own["jobs_measured"].sum()
            if len(sample):
                samples[scheduler] = sample
        if samples:
            panels.append((title, samples))
    if not panels:
        fix = "it needs 'trace: true', and jobs that finish after any warm-up"
        raise NothingToDraw(f"there are no latencies to draw; {fix}")
    if cut and quick:
        notes.append(_CUT)
    about = f"Completed jobs{f' of {app}' if app else ''} after any warm-up, pooled over seeds."
    return latency_tails(runs, panels, [about, *notes, *runs.left_out], size)


def _latencies(results: ResultsFolder, run: str, most: int | None, app: str | None) -> np.ndarray:
    found = [np.empty(0)]
    columns = ["latency", "warmup", *(["app"] if app else [])]
    with closing(read_pieces(trace_file(results, run, "jobs"), columns)) as reader:
        for jobs in reader:
            measured = jobs[~jobs["warmup"]]
            if app:
                measured = measured[measured["app"] == app]
            found.append(measured["latency"].dropna().to_numpy(float))
            if most is not None and sum(map(len, found)) >= most:
                break
    return np.concatenate(found)[:most]
