"""A sizing study's question, as the report puts it."""

import pandas as pd

from soc_sim.model.sizing import Limit, Sizing
from soc_sim.plots.charts.study_runs import StudyRuns
from soc_sim.results.metrics import app_and_metric


def goal(sizing: Sizing, runs: StudyRuns) -> str:
    limits = [
        f"{runs.label(name)} {' and '.join(bounds(limit))}"
        for name, limit in sizing.constraints.items()
    ]
    extreme = "highest" if sizing.maximise else "lowest"
    wish = f"The best design has the {extreme} {runs.label(sizing.objective)}"
    return f"{wish} among those with {', and '.join(limits)}." if limits else f"{wish}."


def bounds(limit: Limit) -> dict[str, float]:
    """The ends that a limit has, by their words."""
    ends = {"at least": limit.at_least, "at most": limit.at_most}
    return {f"{side} {value:.12g}": value for side, value in ends.items() if value is not None}


def deciding_metrics(sizing: Sizing) -> list[str]:
    """Constraints first: their curves show where designs start to meet them."""
    return [*sizing.constraints, sizing.objective]


def with_app_metrics(summary: pd.DataFrame, apps: pd.DataFrame, sizing: Sizing) -> pd.DataFrame:
    """The summary, with a column for each APP.METRIC that decides, so that it gets a curve."""
    columns = {}
    for name in deciding_metrics(sizing):
        app, metric = app_and_metric(name)
        if name not in summary and metric in apps:
            columns[name] = summary["run"].map(apps[apps["app"] == app].set_index("run")[metric])
    return summary.assign(**columns)
