"""How busy each scheduler kept each PE, cluster and shared link."""

from matplotlib.figure import Figure

from soc_sim.plots.charts.study_runs import StudyRuns
from soc_sim.plots.charts.utilisation import utilisation_figure
from soc_sim.plots.size import Size
from soc_sim.study.stored.folder import ResultsFolder


def draw(results: ResultsFolder, *, size: Size | None) -> Figure:
    runs = StudyRuns(results.grid, results.swept, results.pool)
    return utilisation_figure(runs, results.resources, results.links, size)
