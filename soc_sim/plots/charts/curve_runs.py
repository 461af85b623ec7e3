"""The runs behind a metric's curve, narrowed to one application or set against the arrival rate."""

from soc_sim.comparison.runs import with_app_metrics
from soc_sim.comparison.statistics import denoised
from soc_sim.errors import InputError
from soc_sim.plots.charts.study_runs import StudyRuns
from soc_sim.study.stored.folder import ResultsFolder

ARRIVAL_RATE = "arrival_rate"
RATE_PATH = "workload.arrivals.rate"
_GAP_PATHS = ("workload.arrivals.mean_gap", "workload.arrivals.gap")


def with_app_metric(results: ResultsFolder, runs: StudyRuns, app: str, metric: str) -> StudyRuns:
    """With the column `APP.METRIC`."""
    name = f"{app}.{metric}"
    summary = with_app_metrics(runs.summary, results.apps, [name])
    if summary[name].isna().all():
        raise InputError(f"no run has a value for {metric} of {app}")
    return StudyRuns(summary, list(runs.short_names), runs.pool)


def by_arrival_rate(results: ResultsFolder, runs: StudyRuns) -> StudyRuns:
    """With the rate in place of the swept gap. It counts bursts and every source's jobs."""
    if RATE_PATH in results.swept:
        return runs
    gap = next((path for path in _GAP_PATHS if path in results.swept), None)
    if gap is None:
        raise InputError(f"to draw against {ARRIVAL_RATE}, sweep {_GAP_PATHS[0]} or {RATE_PATH}")
    # An infeasible point has no scenario to ask.
    finished = runs.summary[runs.summary["status"] == "ok"]
    first = finished.groupby(list(results.swept), sort=False)["run"].transform("first")
    rates = first.map({run: _arrival_rate(results, run) for run in first.unique()})
    summary = runs.summary.assign(**{gap: rates}).rename(columns={gap: RATE_PATH})
    swept = [RATE_PATH if path == gap else path for path in results.swept]
    return StudyRuns(summary, swept, runs.pool.without(gap))


def _arrival_rate(results: ResultsFolder, run: str) -> float:
    """Rounded, so that the same rate from two mixes of applications is one value."""
    return denoised(results.run_tables(run).scenario.workload.arrival_rate)
