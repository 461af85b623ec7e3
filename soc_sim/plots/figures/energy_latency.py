"""What each scheduler and setting pays in energy for its latency."""

from matplotlib.figure import Figure

from soc_sim.comparison.designs import conditions
from soc_sim.plots.charts.energy_latency import energy_against_latency
from soc_sim.plots.charts.study_runs import StudyRuns
from soc_sim.plots.figures import NothingToDraw
from soc_sim.plots.size import Size
from soc_sim.study.stored.folder import ResultsFolder


def draw(results: ResultsFolder, *, size: Size | None) -> Figure:
    runs = StudyRuns(results.grid, results.swept, results.pool)
    latency = "mean_latency" if "mean_latency" in runs.metrics else "mean_jet"
    if not {"energy", latency} <= set(runs.metrics):
        raise NothingToDraw("this figure needs a platform that gives powers, and finished jobs")
    rows = runs.finished.dropna(subset=["energy", latency])
    points = rows[[*runs.swept, "scheduler"]].drop_duplicates()
    if len(points) < 2 or not rows["energy"].any():
        raise NothingToDraw("this figure needs the energy of two schedulers or settings, or more")
    workloads = results.pool.others(conditions(results.experiment.varied))
    if workloads and not points.duplicated(workloads).any():
        # Each panel would hold one point.
        workloads = []
    return energy_against_latency(runs, rows, latency, workloads, size)
