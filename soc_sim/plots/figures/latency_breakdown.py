"""Where each scheduler's latency goes."""

from matplotlib.figure import Figure

from soc_sim.plots.charts.breakdown import breakdown_figure
from soc_sim.plots.charts.study_runs import StudyRuns
from soc_sim.plots.size import Size
from soc_sim.study.stored.folder import ResultsFolder


def draw(results: ResultsFolder, *, app: str | None, size: Size | None) -> Figure:
    runs = StudyRuns(results.grid, results.swept, results.pool)
    return breakdown_figure(runs, results.apps, size, app)
