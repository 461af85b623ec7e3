"""Each scheduler's leading metric against the time that it takes to decide."""

from matplotlib.figure import Figure

from soc_sim.comparison.runs import mixes_engines
from soc_sim.plots.charts.decision_time import quality_against_time
from soc_sim.plots.charts.study_runs import StudyRuns
from soc_sim.plots.figures import NothingToDraw
from soc_sim.plots.size import Size
from soc_sim.study.stored.folder import ResultsFolder, shown_metrics


def draw(results: ResultsFolder, *, size: Size | None) -> Figure:
    summary, metric = results.grid, shown_metrics(results)[0]
    panels = [*results.swept, "engine"] if mixes_engines(summary) else results.swept
    rows = summary[summary["status"] == "ok"]
    if metric not in rows or (rows := rows.dropna(subset=metric))["scheduler"].nunique() < 2:
        raise NothingToDraw(f"this figure needs {metric} for two schedulers or more")
    milliseconds = 1e3 * rows["decision_seconds"] / rows["jobs_completed"].where(lambda n: n > 0)
    rows = rows.assign(milliseconds=milliseconds)[milliseconds > 0]
    if rows.empty:
        raise NothingToDraw("this figure needs decision times, and no run has one")
    return quality_against_time(StudyRuns(summary, panels, results.pool), rows, metric, size)
