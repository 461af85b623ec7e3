"""Checks that the metrics which an experiment names can have a value, and its search's budget."""

import math
from collections.abc import Collection, Mapping, Sequence

from soc_sim.comparison.designs import conditions
from soc_sim.errors import some, unknown
from soc_sim.formats.experiment import Experiment
from soc_sim.formats.tree import locate
from soc_sim.results.metrics import APP_METRICS, METRICS, app_and_metric

_PATHS = ("platform.", "workload.", "objective.", "schedulers.")
_NEED_A_DEADLINE = ("miss_rate", "worst_miss_rate", "mean_tardiness")


def check_metrics(
    experiment: Experiment, own: Sequence[str], has_deadline: Mapping[str, bool], area: float
) -> None:
    """`own` are the schedulers' metrics; `has_deadline` has every application of the sweep."""
    settings, tree, known = experiment.settings, experiment.tree, [*METRICS, *own]
    for name in settings.metrics or ():
        if name not in known and (problem := _naming_problem(name, known, has_deadline)):
            raise tree.places["metrics"].error(problem)
    if sizing := settings.sizing:
        paths = {name: ["constraints", name] for name in sizing.constraints}
        objective = ["maximise" if sizing.maximise else "minimise"]
        if sizing.objective not in experiment.axes:
            paths[sizing.objective] = objective
        elif not experiment.axes[sizing.objective].ends:
            problem = f"sweep {sizing.objective!r} over numbers only, to {objective[0]} it"
            raise locate(tree, ["sizing", *objective], tree.place).error(problem)
        for name, path in paths.items():
            if (
                path is objective
                and name.startswith(_PATHS)
                and name.split(".")[0] not in has_deadline
            ):
                problem = unknown("swept path", name, experiment.swept)
                raise locate(tree, ["sizing", *path], tree.place).error(problem)
            if problem := _sizing_problem(name, known, has_deadline, area):
                raise locate(tree, ["sizing", *path], tree.place).error(problem)


def check_budget(experiment: Experiment) -> None:
    """Each condition has a search of its own, with an equal share of the budget."""
    sizing, tree = experiment.settings.sizing, experiment.tree
    if not sizing or not sizing.search:
        return
    fixed = conditions(experiment.varied, sizing)
    cases = math.prod(len(experiment.axes[name]) for name in fixed)
    if cases > sizing.search.budget:
        problem = f"each of the {cases:,} settings of {some(fixed)} needs a search of its own"
        fix = "raise the budget, sweep fewer of them, or name the path in 'maximise' or 'minimise'"
        raise locate(tree, ["sizing", "search", "budget"], tree.place).error(f"{problem}; {fix}")


def _naming_problem(name: str, known: Sequence[str], apps: Collection[str]) -> str:
    app, metric = app_and_metric(name)
    if not app and metric not in known:
        return unknown("metric", metric, known)
    if app and app not in apps:
        return unknown("application", app, apps)
    if app and metric not in APP_METRICS:
        if metric in known:
            return f"{metric!r} is a figure of the whole run; name it without an application"
        return unknown("metric", metric, APP_METRICS)
    return ""


def _sizing_problem(
    name: str, known: Sequence[str], has_deadline: Mapping[str, bool], area: float
) -> str:
    if problem := _naming_problem(name, known, has_deadline):
        return problem
    app, metric = app_and_metric(name)
    if metric == "area" and math.isnan(area):
        return "sizing by area needs an 'area' on the platform's PE types"
    due = has_deadline[app] if app else any(has_deadline.values())
    if metric in _NEED_A_DEADLINE and not due:
        return f"this constraint needs a 'deadline' on {repr(app) if app else 'some application'}"
    return ""
