"""What a stored study found: its headline and tables, for the terminal and for documents."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from soc_sim.comparison.designs_table import designs_table
from soc_sim.comparison.headline import Headline, headline, headline_of_points
from soc_sim.comparison.runs import listed_once, time_unit
from soc_sim.comparison.statistics import Chance
from soc_sim.comparison.tables import (
    Table,
    breakdown_table,
    comparison_table,
    estimate_notes,
    figures_table,
    pause_notes,
    with_trainings,
)
from soc_sim.formats.experiment import Point
from soc_sim.formats.overrides import entry_name
from soc_sim.results.metrics import metrics_in
from soc_sim.schedulers.catalogue import BUNDLED
from soc_sim.study.stored.folder import ResultsFolder, shown_metrics, sizing_of

_DISTRIBUTION = ("p50_latency", "p95_latency", "p99_latency", "throughput", "utilisation")
_FOR_EACH_APP = ("mean_jet", "p50_latency", "p95_latency", "p99_latency", "miss_rate")
_MOST_ROWS_BY_APP = 5_000


def headline_of(results: ResultsFolder) -> Headline:
    runs, swept, metrics = results.grid, results.swept, shown_metrics(results)
    chance = chance_of_one_seed(results)
    found = headline(runs, swept, metrics[0], results.manifest.baseline, results.pool, chance)
    if found.sentence or sizing_of(results):
        return found
    return Headline(headline_of_points(runs, swept, metrics, results.pool, chance), None)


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
    comparison = with_trainings(comparison, results.summary)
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
    tails.notes.extend(estimate_notes(results.grid, _DISTRIBUTION))
    is_one_graph_each = results.pool and results.apps["run"].is_unique
    apps = 1 if is_one_graph_each else results.apps["app"].nunique()
    too_long = apps > 1 and apps * len(tails.rows) > _MOST_ROWS_BY_APP
    if too_long:
        tails.notes.append("Too many rows to show each application; see comparison_by_app.csv.")
    yield tails
    if apps > 1 and not too_long:
        by_app, keys = results.compare(by_app=True) if by_app is None else by_app, [*swept, "app"]
        by_app = with_trainings(by_app, results.summary)
        metrics = [name for name in _FOR_EACH_APP if (by_app["metric"] == name).any()]
        if metrics:
            yield figures_table("Each application", by_app, keys, metrics, unit)
            yield breakdown_table(by_app, keys, unit)


def chance_of_one_seed(results: ResultsFolder) -> Chance | None:
    """Nothing where there are several seeds, since their spread speaks for itself."""
    if results.summary["seed"].nunique() > 1:
        return None
    points = _unlike_points(results)
    labels = dict.fromkeys(label for point in points for label in _seeded(point))
    return Chance(any(point.scenario().depends_on_seed for point in points), tuple(labels))


def _unlike_points(results: ResultsFolder) -> list[Point]:
    """Of those that ran. A platform adds no chance, so a large sweep of them needs only one."""
    experiment, manifest = results.experiment, results.manifest
    telling = [
        name
        for name, paths in experiment.varied.items()
        if not all(path.startswith("platform") for path in paths)
    ]
    finished = set(results.summary.loc[results.summary["status"] == "ok", "run"])
    ran = (manifest.points[run.point] for run in manifest.runs if run.run in finished)
    unlike = {tuple(values[name] for name in telling): values for values in ran}
    return list(experiment.points(map(experiment.indices_of, unlike.values())))


def _seeded(point: Point) -> Iterator[str]:
    """A user's own scheduler always may be."""
    listed: Any = point.tree["schedulers"]
    for entry in listed if isinstance(listed, list) else [listed]:
        own = entry if isinstance(entry, dict) else {"name": entry}
        name = entry_name(own["name"])
        if name not in BUNDLED or BUNDLED[name].seeded:
            yield str(own.get("label") or name.rpartition(":")[2])
