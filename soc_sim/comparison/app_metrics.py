"""One application's metrics as columns of a table of runs, named `APP.METRIC`."""

from collections.abc import Iterable

import pandas as pd

from soc_sim.results.metrics import APP_METRICS, app_and_metric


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
