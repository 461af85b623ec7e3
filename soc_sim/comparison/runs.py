"""A table with a row for each run: what it says as a whole, and the rows and columns it implies."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from soc_sim.comparison.over_runs import NO_JOBS, JobSample, RunSample
from soc_sim.comparison.statistics import WALL_CLOCK
from soc_sim.errors import InputError
from soc_sim.results.metrics import ALL_APPS, APP_METRICS, SAMPLE, TRAINING_SEED, app_and_metric
from soc_sim.results.overload import TOO_SHORT

UNMEASURED = "no measured job of"

Untouched = Mapping[str, Sequence[str]]
"""By scheduler, the swept paths that do not touch it."""


def time_unit(summary: pd.DataFrame) -> str:
    return str(next((unit for unit in summary.get("time_unit", ()) if unit), ""))


def is_on_clusters(summary: pd.DataFrame) -> bool:
    return "cost" in summary and bool(summary["cost"].notna().any())


def mixes_engines(runs: pd.DataFrame) -> bool:
    """If so, their wall-clock times cannot be set against each other."""
    return "engine" in runs and runs.loc[runs["status"] == "ok", "engine"].nunique() > 1


def require_one_engine(runs: pd.DataFrame, metric: str) -> None:
    if metric.endswith(WALL_CLOCK) and mixes_engines(runs):
        fix = "choose schedulers that ran on one, or run with 'engine: simpy'"
        raise InputError(f"{metric} comes from two engines, so it cannot be compared; {fix}")


def trainings(runs: pd.DataFrame) -> pd.Series:
    """By scheduler, how many runs it has on the same jobs: one for each training."""
    seeds = runs.reindex(columns=[TRAINING_SEED])[TRAINING_SEED]
    return seeds.groupby(runs["scheduler"], sort=False).nunique().clip(lower=1)


def too_short(runs: pd.DataFrame) -> pd.Series:
    """For each run, whether it ended before an overload could be told from chance."""
    symptoms = runs.get("overload", pd.Series("", runs.index))
    return symptoms.astype(str).str.startswith(TOO_SHORT)


def of_apps(names: Iterable[str]) -> list[str]:
    """Those of the names that have the form `APP.METRIC`."""
    parts = {name: app_and_metric(name) for name in names}
    return [name for name, (app, metric) in parts.items() if app and metric in APP_METRICS]


def with_app_metrics(runs: pd.DataFrame, apps: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """`apps` has the columns of apps.csv. Other names than `APP.METRIC` add nothing."""
    columns = {}
    for name in of_apps(names):
        app, metric = app_and_metric(name)
        if name not in runs and metric in apps:
            columns[name] = runs["run"].map(apps[apps["app"] == app].set_index("run")[metric])
    return runs.assign(**columns)


def with_samples(
    runs: pd.DataFrame, apps: pd.DataFrame, links: pd.DataFrame, samples: pd.DataFrame
) -> pd.DataFrame:
    """With the column `SAMPLE`, from the tables of those names."""
    names = ["run", "app", "jobs_due", "correlation", "latencies", "estimated"]
    stored = {(run, app): rest for run, app, *rest in rows_of(samples, names)}
    names = ["run", "app", "jobs_measured", "jobs_completed", "miss_rate", "max_latency"]
    of_apps: dict[str, dict[str, JobSample]] = defaultdict(dict)
    for run, app, measured, completed, rate, longest in rows_of(apps, names):
        if (run, app) in stored:
            due, correlation, packed, estimated = stored[run, app]
            of_apps[run][app] = JobSample(
                measured=int(measured),
                warm_up=int(completed - measured),
                due=int(due),
                missed=rate * due if due else 0.0,
                longest=longest if measured else 0.0,
                correlation=correlation,
                latencies=(packed,),
                estimated=estimated is True,
            )
    of_links: dict[str, dict[str, float]] = defaultdict(dict)
    for run, link, utilisation in rows_of(links, ["run", "link", "utilisation"]):
        of_links[run][link] = utilisation
    cells = []
    for run in runs["run"].tolist():
        correlation = stored[run, ALL_APPS][1] if (run, ALL_APPS) in stored else 0.0
        together = _together(list(of_apps[run].values()), correlation)
        cells.append(RunSample(together, of_apps[run], of_links[run]))
    return runs.assign(**{SAMPLE: pd.Series(cells, runs.index, object)})


def for_each_app(runs: pd.DataFrame, apps: pd.DataFrame) -> pd.DataFrame:
    """`apps` with the column `SAMPLE`, from `runs` that have it."""
    samples = dict(rows_of(runs, ["run", SAMPLE]))
    own = ((app, samples[run].of(app)) for run, app in rows_of(apps, ["run", "app"]))
    cells = [RunSample(jobs, {app: jobs}, {}) for app, jobs in own]
    return apps.assign(**{SAMPLE: pd.Series(cells, apps.index, object)})


def unmeasured_apps(samples: Iterable[RunSample]) -> list[str]:
    """Those that were meant to have jobs, and had no measured one in any of these runs."""
    measured: Counter[str] = Counter()
    for sample in samples:
        measured.update({app: jobs.measured for app, jobs in sample.apps.items()})
    return [app for app, jobs in measured.items() if not jobs]


def _together(apps: Sequence[JobSample], correlation: float) -> JobSample:
    if len(apps) < 2:
        return apps[0] if apps else NO_JOBS
    return JobSample(
        measured=sum(app.measured for app in apps),
        warm_up=sum(app.warm_up for app in apps),
        due=sum(app.due for app in apps),
        missed=sum(app.missed for app in apps),
        longest=max(app.longest for app in apps),
        # Unlike applications in turn can hide how alike each one's own jobs are.
        correlation=max(correlation, *(app.correlation for app in apps)),
        latencies=tuple(packed for app in apps for packed in app.latencies),
        estimated=any(app.estimated for app in apps),
    )


def rows_of(table: pd.DataFrame, names: Sequence[str]) -> Iterator[Any]:
    columns = table.reindex(columns=names)
    return zip(*(columns[name].tolist() for name in names), strict=True)


def at_every_point(
    runs: pd.DataFrame, points: Sequence[Mapping[str, Any]], untouched: Untouched
) -> pd.DataFrame:
    """Each shared run's rows, repeated for the sweep points that it stands for."""
    if not untouched or runs.empty:
        return runs
    grid = pd.DataFrame({path: pd.Series([p[path] for p in points]) for path in points[0]})
    rows, parts = runs.assign(_row=range(len(runs))), []
    for label, own in rows.groupby("scheduler", sort=False):
        paths = list(untouched.get(str(label), ()))
        on = [path for path in grid if path not in paths]
        own = own.drop(columns=paths).astype(dict.fromkeys(on, object))
        places = grid.astype(dict.fromkeys(on, object)).assign(_point=grid.index)
        parts.append(own.merge(places, on=on) if on else own.merge(places, "cross"))
    every = pd.concat(parts)
    ranks = {label: rank for rank, label in enumerate(runs["scheduler"].unique())}
    every["_rank"] = every["scheduler"].map(ranks)
    every = every.sort_values(["_point", "_rank", "_row"]).reset_index(drop=True)
    return every.astype(grid.dtypes.to_dict())[runs.columns]


def listed_once(table: pd.DataFrame, untouched: Untouched, rival: str | pd.Series) -> pd.DataFrame:
    """Without the rows that repeat another, as a path touches neither scheduler nor rival.

    The row that stays has None for that path.
    """
    rivals = pd.Series(rival, table.index)
    for path in [path for path in table if any(path in each for each in untouched.values())]:
        labels = [label for label, paths in untouched.items() if path in paths]
        alike = table["scheduler"].isin(labels) & rivals[table.index].isin(labels)
        if alike.any():
            is_first = table[path] == table.loc[alike, path].iloc[0]
            table = table.astype({path: object})
            table.loc[alike, path] = None
            table = table[~alike | is_first]
    return table.reset_index(drop=True)
