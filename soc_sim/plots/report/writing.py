"""A results folder as one HTML file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from soc_sim.comparison.designs import conditions
from soc_sim.comparison.designs_table import one_seed_doubt
from soc_sim.comparison.runs import at_every_point, with_app_metrics
from soc_sim.errors import InputError
from soc_sim.plots.charts.study_runs import StudyRuns, spread
from soc_sim.plots.report.page import Report, report_html
from soc_sim.plots.report.sizing import Designs, deciding_metrics
from soc_sim.plots.timeline.schedule import Schedule
from soc_sim.plots.timeline.traces import is_traced, opening_of
from soc_sim.study.stored.findings import chance_of_one_seed, headline_of, tables_of
from soc_sim.study.stored.folder import ResultsFolder, is_scattered, shown_metrics, sizing_of
from soc_sim.support.files import export

MOST_RUNS = 60
MOST_TASKS = 20_000


def write_report(results: ResultsFolder, path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"cannot save a report as {str(path)!r}; end it in .html")
    summary, sizing, headline = results.grid, sizing_of(results), headline_of(results)
    finished = summary[summary["status"] == "ok"]
    best = finished[finished["scheduler"] == headline.best]
    designs = None
    if sizing and len(finished):
        summary = with_app_metrics(summary, results.apps, deciding_metrics(sizing))
        manifest, experiment = results.manifest, results.experiment
        table = at_every_point(results.designs, manifest.points, manifest.untouched)
        fixed = conditions(experiment.varied, sizing)
        doubt = one_seed_doubt(chance_of_one_seed(results), results.confirmation)
        designs = Designs(sizing, table, fixed, experiment.size, is_scattered(results), doubt)
        winners = table[table["best"]]
        best = finished.merge(winners[[*results.swept, "scheduler"]])
    report = Report(
        name=results.name,
        description=str(results.manifest.experiment.get("description") or ""),
        headline=headline.sentence,
        designs=designs,
        runs=StudyRuns(summary, results.swept, results.pool, shown_metrics(results)[0]),
        baseline=results.manifest.baseline,
        workload_paths=conditions(results.experiment.varied),
        apps=results.apps,
        tables=tables_of(results),
        leading_metrics=shown_metrics(results),
        schedules=_schedules(results, [*best["run"][:1], *_spread_runs(finished, results.swept)]),
    )
    export(path, [report_html(report)])


def _spread_runs(finished: pd.DataFrame, swept: Sequence[str]) -> pd.Series:
    """Every scheduler at sweep points spread over the study, before any second seed."""
    if swept and len(finished):
        points = finished.groupby(list(swept), sort=False).ngroup()
        room = max(1, MOST_RUNS // finished["scheduler"].nunique())
        finished = finished[points.isin(spread(range(points.max() + 1), room))]
    turns = finished.groupby([*swept, "scheduler"], sort=False).cumcount()
    return finished.loc[turns.sort_values(kind="stable").index, "run"]


def _schedules(results: ResultsFolder, runs: Sequence[str]) -> Iterator[tuple[str, Schedule, bool]]:
    for run in list(dict.fromkeys(runs))[:MOST_RUNS]:
        if is_traced(results, run):
            yield run, *opening_of(results, run, MOST_TASKS)
