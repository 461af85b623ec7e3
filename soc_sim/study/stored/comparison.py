"""The tables that compare a study's schedulers, for the terminal, documents and the report."""

from collections.abc import Iterator

import pandas as pd

from soc_sim.comparison.designs_table import designs_table
from soc_sim.comparison.headline import Headline, headline
from soc_sim.comparison.shared_runs import listed_once
from soc_sim.comparison.tables import (
    Table,
    breakdown_table,
    comparison_table,
    figures_table,
    pause_notes,
    time_unit,
)
from soc_sim.results.metrics import metrics_in
from soc_sim.study.stored.chance import chance_of_one_seed
from soc_sim.study.stored.folder import ResultsFolder, shown_metrics, sizing_of

_DISTRIBUTION = ("p50_latency", "p95_latency", "p99_latency", "throughput", "utilisation")
_FOR_EACH_APP = ("mean_jet", "p50_latency", "p95_latency", "p99_latency", "miss_rate")
_MOST_ROWS_BY_APP = 5_000


def headline_of(results: ResultsFolder) -> Headline:
    metric, baseline = shown_metrics(results)[0], results.manifest.baseline
    chance = chance_of_one_seed(results)
    return headline(results.grid, results.swept, metric, baseline, results.pool, chance)


def tables_of(results: ResultsFolder) -> list[Table]:
    return list(each_table(results, results.compare()))


def leading_pairwise(results: ResultsFolder) -> pd.DataFrame | None:
    """Nothing, unless two schedulers have the leading metric on the same jobs."""
    if shown_metrics(results)[0] not in metrics_in(results.grid):
        return None
    counts = results.pairwise()
    return None if counts.empty else counts


def each_table(
    results: ResultsFolder, comparison: pd.DataFrame, by_app: pd.DataFrame | None = None
) -> Iterator[Table]:
    """The main table first, then the details, from the results' `compare()`."""
    swept, unit = results.pool.others(results.swept), time_unit(results.summary)
    if not comparison.empty and (sizing := sizing_of(results)):
        designs = designs_table(
            results.designs,
            results.confirmation,
            results.experiment,
            sizing,
            unit,
            chance_of_one_seed(results),
        )
        designs.notes.extend(pause_notes(results.summary))
        yield designs
    runs = listed_once(results.grid, results.manifest.untouched, results.manifest.baseline)
    yield comparison_table(comparison, runs, swept, shown_metrics(results), results.pool)
    if comparison.empty:
        return
    yield breakdown_table(comparison, swept, unit)
    tails = figures_table("Tails and load", comparison, swept, _DISTRIBUTION, unit)
    is_one_graph_each = results.pool and results.apps["run"].is_unique
    apps = 1 if is_one_graph_each else results.apps["app"].nunique()
    too_long = apps > 1 and apps * len(tails.rows) > _MOST_ROWS_BY_APP
    if too_long:
        tails.notes.append("Too many rows to show each application; see comparison_by_app.csv.")
    yield tails
    if apps > 1 and not too_long:
        by_app, keys = results.compare(by_app=True) if by_app is None else by_app, [*swept, "app"]
        metrics = [name for name in _FOR_EACH_APP if (by_app["metric"] == name).any()]
        yield figures_table("Each application", by_app, keys, metrics, unit)
        yield breakdown_table(by_app, keys, unit)
