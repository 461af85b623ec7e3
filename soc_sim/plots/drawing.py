"""Drawing a metric or a named figure, and choosing those that a study leaves in its folder."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from inspect import signature

import pandas as pd
from matplotlib.figure import Figure

from soc_sim.comparison.runs import of_apps
from soc_sim.comparison.settings import paths_by_name
from soc_sim.errors import InputError, InputWarning, some, unknown
from soc_sim.plots.charts.curves import (
    ARRIVAL_RATE,
    RATE_PATH,
    by_arrival_rate,
    metric_figure,
    with_app_metric,
)
from soc_sim.plots.charts.study_runs import StudyRuns
from soc_sim.plots.figures import NothingToDraw, figure_names
from soc_sim.plots.style import Size
from soc_sim.plots.timeline.figure import timeline
from soc_sim.plots.timeline.opening import TellingRun, opening, telling_runs
from soc_sim.plots.timeline.schedule import PIECES_PER_TASK, Window, is_traced, opening_of
from soc_sim.results.metrics import APP_METRICS, METRICS, app_and_metric
from soc_sim.study.stored.choices import (
    Names,
    chosen_paths,
    chosen_schedulers,
    idle_paths,
    pool_over,
    without_repeats,
)
from soc_sim.study.stored.folder import ResultsFolder, is_scattered, shown_metrics

_QUICK_TASKS = 20_000


def draw(
    results: ResultsFolder,
    name: str,
    x: str | None = None,
    runs: Sequence[str] = (),
    window: Window | None = None,
    *,
    app: str | None = None,
    size: Size | None = None,
    only: Names | None = None,
    relative_to: str | None = None,
    pool: Names | None = None,
    quick: bool = False,
) -> Figure:
    """`quick` bounds how much of a trace is read, so that it never holds up a large study."""
    study, figures = StudyRuns.of(results), figure_names()
    if study.finished.empty:
        raise InputError(f"no run in {results.folder} has finished")
    if name not in study.metrics and of_apps([name]) and app is None:
        app, name = app_and_metric(name)
    if name not in (*figures, *study.metrics):
        if name in METRICS:
            raise InputError(f"no run has a value for {name}; it does not apply to this experiment")
        raise InputError(unknown("metric", name, [*figures, *study.metrics]))
    if (runs or window is not None) and not is_against_time(name):
        others = " or ".join(filter(is_against_time, figures))
        raise InputError(f"only {others} takes runs and a window; leave them out for {name}")
    if app is not None and app not in (apps := list(results.apps["app"].unique())):
        raise InputError(unknown("application", app, apps))
    is_chosen = any(choice is not None for choice in (only, relative_to, pool))
    if is_chosen and name in figures:
        problem = f"{name} takes no choice of schedulers, baseline or pool"
        raise InputError(f"{problem}; those are for a metric, such as {shown_metrics(results)[0]}")
    if name not in figures:
        if is_chosen:
            study = _chosen(results, study, x, chosen_schedulers(results, only, relative_to), pool)
            if name not in study.metrics:
                raise InputError(f"no run of those schedulers has a value for {name}")
        if app is not None and name not in APP_METRICS:
            why = "names its own" if of_apps([name]) else "is not measured for each application"
            _ignore("app", f"{name} {why}", APP_METRICS)
        elif app is not None:
            study, name = with_app_metric(results, study, app, name), f"{app}.{name}"
        if x == ARRIVAL_RATE:
            study, x = by_arrival_rate(results, study), RATE_PATH
        if is_scattered(results):
            problem = "a search's points lie on no grid, so these curves may lack most of them"
            fix = f"draw 'designs', or open the report, which sets {name} against the objective"
            warnings.warn(f"{problem}; {fix}", InputWarning, stacklevel=3)
        return metric_figure(study, name, x, size, relative_to)
    if x is not None:
        raise InputError(f"{name} is not drawn against a swept path and takes no x; leave x out")
    options = {"runs": runs, "window": window, "app": app, "size": size, "quick": quick}
    for option in ("app", "size"):
        if options[option] is not None and not _takes(name, option):
            takers = [other for other in figures if _takes(other, option)]
            _ignore(option, f"{name} takes none", ["metrics", *takers])
    return _drawer(name)(results, **{key: options[key] for key in options if _takes(name, key)})


def _chosen(
    results: ResultsFolder,
    study: StudyRuns,
    x: str | None,
    schedulers: list[str],
    pool: Names | None,
) -> StudyRuns:
    """Without the swept paths that touch none of the schedulers, unless one of them is `x`."""
    on_x = paths_by_name(results.swept).get(x or "")
    idle = [path for path in idle_paths(results, schedulers) if path != on_x]
    swept = [path for path in results.swept if path not in idle]
    pooled = [*results.pool.paths, *chosen_paths(results, pool or ())]
    runs = pd.concat(study.summary[study.summary["scheduler"] == name] for name in schedulers)
    return study.but(
        summary=without_repeats(runs, idle).reset_index(drop=True),
        swept=swept,
        pool=pool_over(results, [path for path in swept if path in pooled], "leave it unpooled"),
    )


def is_against_time(name: str) -> bool:
    return name in figure_names() and _takes(name, "window")


def usual_figures(results: ResultsFolder) -> Iterator[tuple[str, Figure]]:
    """Those that a study leaves in its folder, by their paths there."""
    telling = telling_runs(results)
    if all(is_traced(results, each.run) for each in telling):
        yield "timeline.png", _opening_timeline(results, telling)
    measured = StudyRuns.of(results).metrics
    metrics = [name for name in shown_metrics(results) if name in measured]
    if is_scattered(results):
        metrics = []
    for name in dict.fromkeys([*metrics, *figure_names()]):
        with suppress(NothingToDraw):
            yield f"figures/{name}.png", draw(results, name, quick=True)


def _ignore(option: str, why: str, takers: Sequence[str]) -> None:
    message = f"the {option} is ignored, as {why}; it applies to {some(takers, 20)}"
    warnings.warn(message, InputWarning, stacklevel=4)


def _takes(name: str, option: str) -> bool:
    return option in signature(_drawer(name)).parameters


def _drawer(name: str) -> Callable[..., Figure]:
    drawer: Callable[..., Figure] = import_module(f"soc_sim.plots.figures.{name}").draw
    return drawer


def _opening_timeline(results: ResultsFolder, runs: Sequence[TellingRun]) -> Figure:
    """It reads further for throttling or a miss that comes late."""
    for most in (_QUICK_TASKS, 10 * _QUICK_TASKS):
        parts, whole = zip(*(opening_of(results, each.run, most) for each in runs), strict=True)
        if all(whole) or not any(each.has_trouble for each in runs) or opening(parts).is_at_trouble:
            break
    limit = f"{most:,} tasks"
    if any(schedule.pieces is not None for schedule in parts):
        limit += f" and {PIECES_PER_TASK * most:,} pieces"
    schedules = [each.titled(part) for each, part in zip(runs, parts, strict=True)]
    return timeline(schedules, cut="" if all(whole) else f"at most the first {limit} of each run")
