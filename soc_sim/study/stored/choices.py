"""What a reader asks of a stored study: which metric, schedulers and settings to show."""

import re
from collections.abc import Collection, Sequence

import pandas as pd

from soc_sim.comparison.paper_table import PaperTable
from soc_sim.comparison.runs import of_apps, require_one_engine, with_app_metrics
from soc_sim.comparison.settings import Settings, paths_by_name, swept_path
from soc_sim.comparison.statistics import Pool
from soc_sim.errors import InputError, unknown
from soc_sim.results.metrics import METRICS, app_and_metric, metrics_in
from soc_sim.study.stored.folder import ResultsFolder, finished_runs, shown_metrics

Names = str | Sequence[str]
"""A list, or one text with commas between the names."""


def paper_table(
    results: ResultsFolder,
    metric: str | None,
    rows: Names | None,
    only: Names | None,
    relative_to: str | None,
) -> PaperTable:
    metric = metric or shown_metrics(results)[0]
    schedulers = chosen_schedulers(results, only, relative_to)
    runs = measured_runs(results, metric, schedulers)
    idle = idle_paths(results, schedulers)
    if rows is None:
        paths = [path for path in results.pool.others(results.swept) if path not in idle]
    else:
        paths = chosen_paths(results, rows)
    hidden = [path for path in results.swept if path not in paths]
    runs = without_repeats(runs, [path for path in hidden if path in idle])
    pool = pool_over(results, [path for path in hidden if path not in idle], "give it rows")
    settings = Settings({path: results.grid[path].unique() for path in results.swept})
    return PaperTable(runs, metric, schedulers, relative_to, paths, pool, settings)


def chosen_schedulers(
    results: ResultsFolder, only: Names | None, baseline: str | None = None
) -> list[str]:
    """A baseline that was not asked for comes first."""
    labels = list(results.summary["scheduler"].unique())
    chosen = labels if only is None else _listed(only, labels)
    if not chosen:
        raise InputError("no scheduler is chosen; name some, or leave the choice out for all")
    if baseline is not None and baseline not in chosen:
        chosen = [baseline, *chosen]
    for name in chosen:
        if name not in labels:
            raise InputError(unknown("scheduler", name, labels))
    return chosen


def chosen_paths(results: ResultsFolder, names: Names) -> list[str]:
    listed = _listed(names, paths_by_name(results.swept))
    return list(dict.fromkeys(swept_path(name, results.swept) for name in listed))


def measured_runs(results: ResultsFolder, metric: str, schedulers: Sequence[str]) -> pd.DataFrame:
    """Theirs, failed ones too, once it is sure that they can be compared on that metric."""
    known = metrics_in(finished_runs(results))
    if metric not in known and of_apps([metric]):
        app, apps = app_and_metric(metric)[0], list(results.apps["app"].unique())
        if app not in apps:
            raise InputError(unknown("application", app, apps))
    elif metric not in (*known, *METRICS):
        raise InputError(unknown("metric", metric, known))
    runs = with_app_metrics(results.grid, results.apps, [metric])
    runs = runs[runs["scheduler"].isin(schedulers)].reset_index(drop=True)
    if metric not in metrics_in(runs):
        raise InputError(f"no run of those schedulers has a value for {metric}")
    require_one_engine(runs, metric)
    return runs


def idle_paths(results: ResultsFolder, schedulers: Sequence[str]) -> list[str]:
    """The swept paths that touch none of those schedulers."""
    untouched = results.manifest.untouched
    return [p for p in results.swept if all(p in untouched.get(name, ()) for name in schedulers)]


def without_repeats(runs: pd.DataFrame, idle: Sequence[str]) -> pd.DataFrame:
    """Every value of an idle path has the same runs, so the first will do."""
    for path in idle:
        runs = runs[runs[path] == runs[path].iloc[0]]
    return runs


def pool_over(results: ResultsFolder, paths: Sequence[str], fix: str) -> Pool:
    """Refuses an average that stands for nothing, unless the experiment itself pools so."""
    for path in results.pool.others(paths):
        if results.grid[path].nunique() < 2:
            continue
        name = Settings.of_points(results.manifest.points).short_names[path]
        if results.experiment.search:
            why = "a search tries mostly the points near its best"
        elif path.startswith("schedulers."):
            why = "each of its values makes another scheduler"
        else:
            continue
        raise InputError(f"an average over {name} would mislead, as {why}; {fix}")
    return Pool.of({**results.manifest.experiment, "pool": paths})


def _listed(names: Names, known: Collection[str]) -> list[str]:
    """A known name may itself hold a comma."""
    if isinstance(names, str):
        whole = "".join(f"{re.escape(name)}|" for name in sorted(known, key=len, reverse=True))
        names = re.findall(rf"\s*({whole}[^,]*?)\s*(?:,|$)", names)
    return [name for name in dict.fromkeys(names) if name]
