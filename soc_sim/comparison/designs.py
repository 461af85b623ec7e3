"""Sizing: which designs meet the constraints, which is best, and which are worth considering."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from soc_sim.comparison.over_runs import RAREST_SHARE
from soc_sim.comparison.runs import (
    UNMEASURED,
    for_each_app,
    of_apps,
    rows_of,
    too_short,
    unmeasured_apps,
    with_app_metrics,
)
from soc_sim.comparison.statistics import ROUNDING, intervals
from soc_sim.errors import some
from soc_sim.model.sizing import Limit, Sizing
from soc_sim.model.ticks import as_written, magnitude
from soc_sim.results.latencies import DIGITS
from soc_sim.results.metrics import APP_METRICS, SAMPLE, OverRuns, app_and_metric, describe
from soc_sim.results.wording import number

MEETS = "meets"
TOO_FEW = "too few jobs to tell"
_DESIGNERS_CHOICE = re.compile(r"platform|schedulers|workload\.apps\..+\.affinity(\.|$)")
_BREAKS = "breaks"
_OVERLOADED = "overloaded"
_PAUSES = "pauses its source"
_FRESH = "on fresh seeds"
# The whole system's figure is the sum of the applications', so it hides none of them.
_SUMMED = ("throughput", "jobs_completed", "jobs_dropped")
# Each is that figure of the application which fares worst.
_WORST_OF_APPS = {"worst_miss_rate": "miss_rate", "max_latency": "max_latency"}
_MOST_CULPRITS = 3
_MOST_TIMES_AS_MANY = 1_000
# A design that may well meet the constraints comes before any that breaks one.
_UNDECIDED = 1e-13

Varied = Mapping[str, Collection[str]]
"""The paths that each swept name sets."""
Design = Mapping[Any, Any]
"""A row of `designs`."""


class _Figure(NamedTuple):
    """A metric over a design's runs, as `intervals` gives it."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    lack: float = 0


class _Verdict(NamedTuple):
    words: str
    within_noise: bool = False
    needs: str = ""
    """What it would take to tell."""


Figures = Mapping[str, _Figure]


class Merit(NamedTuple):
    """The less, the better."""

    shortfall: float
    """0 for a design that meets the constraints; otherwise, how far it is from that."""
    objective: float
    tie_breaks: tuple[float, ...] = ()


HOPELESS = Merit(1e300, math.inf)
"""That of a design without figures."""


def latency_metric(sizing: Sizing) -> str:
    """The one that the experiment cares about, if it names any."""
    named = [sizing.objective, *sizing.constraints]
    return next((name for name in named if name.endswith(("_latency", "_jet"))), "mean_latency")


def sizing_metrics(sizing: Sizing) -> list[str]:
    names = [sizing.objective, *sizing.constraints, "area", latency_metric(sizing), "energy"]
    return list(dict.fromkeys(names))


def bounds(limit: Limit) -> dict[str, float]:
    """The ends that a limit has, by their words."""
    ends = {"at least": limit.at_least, "at most": limit.at_most}
    return {f"{side} {value:.12g}": value for side, value in ends.items() if value is not None}


def conditions(varied: Varied, sizing: Sizing | None = None) -> list[str]:
    """Swept names that are not the designer's to choose, so each value has its own best."""
    return [
        name
        for name, paths in varied.items()
        if not (sizing and name == sizing.objective)
        and not all(map(_DESIGNERS_CHOICE.match, paths))
    ]


def designs(runs: pd.DataFrame, apps: pd.DataFrame, varied: Varied, sizing: Sizing) -> pd.DataFrame:
    """A row for each sweep point and scheduler. `runs` has the column `SAMPLE`."""
    keys, metrics = [*varied, "scheduler"], sizing_metrics(sizing)
    figures = _figures(runs, apps, keys, sizing)
    states = runs.reindex(columns=["status", "overloaded", "paused_share", SAMPLE])
    runs_of: dict[tuple[Any, ...], list[Design]] = defaultdict(list)
    records = states.assign(too_short=too_short(runs)).to_dict("records")
    for key, run in zip(rows_of(runs, keys), records, strict=True):
        runs_of[key].append(run)
    rows, comparable = [], []
    for key, own_runs in runs_of.items():
        identity = dict(zip(keys, key, strict=True))
        own = {name: figures[key].get(name, _Figure()) for name in metrics}
        if sizing.objective in varied:
            own[sizing.objective] = _Figure(identity[sizing.objective])
        strain = _strain(own_runs)
        flattery = "" if sizing.allow_overload else strain
        verdict = _verdict(own_runs, {**figures[key], **own}, sizing, flattery)
        caveats = [verdict.needs, "" if verdict.words == flattery else strain]
        if verdict.words == MEETS:
            caveats += _hidden(figures[key], sizing)
        elif verdict.words.startswith(_BREAKS):
            caveats += _culprits(figures[key], sizing)
        rows.append(
            identity
            | {name: figure.value for name, figure in own.items()}
            | {"verdict": verdict.words, "caveat": "; ".join(filter(None, caveats))}
            | {"within_noise": verdict.within_noise}
        )
        # The runs that failed may have been the hardest.
        comparable.append(not flattery and all(run["status"] == "ok" for run in own_runs))
    table = pd.DataFrame(rows).assign(pareto=False)
    fixed, rivals = conditions(varied, sizing), table[comparable]
    for _, group in rivals.groupby(fixed, sort=False) if fixed else [((), rivals)]:
        trade_off = _trade_off(group, varied, sizing).dropna(axis=1, how="all").dropna()
        table.loc[trade_off.index, "pareto"] = undominated(trade_off.map(as_written).to_numpy())
    return _with_best(table, varied, sizing)


def _figures(
    runs: pd.DataFrame, apps: pd.DataFrame, keys: list[str], sizing: Sizing
) -> dict[tuple[Any, ...], dict[str, _Figure]]:
    """By design. Each application has its own for any constraint that pools them all."""
    names, columns = sizing_metrics(sizing), ["mean", "low", "high", "lack"]
    figures: dict[tuple[Any, ...], dict[str, _Figure]] = defaultdict(dict)
    runs = with_app_metrics(runs, apps, names)
    for name in (name for name in names if name in runs and name not in keys):
        table = intervals(runs, keys, name, lone_ranges=name in sizing.constraints).reset_index()
        for key, figure in zip(rows_of(table, keys), rows_of(table, columns), strict=True):
            figures[key][name] = _Figure(*figure)
    worst = [_WORST_OF_APPS[name] for name in sizing.constraints if name in _WORST_OF_APPS]
    if (own := dict.fromkeys(_pooled_constraints(sizing) + worst)) and apps["app"].nunique() > 1:
        apps = for_each_app(runs, apps)
        for name in own:
            table = intervals(apps, [*keys, "app"], name).reset_index()
            for *design, app, value, lack in rows_of(table, [*keys, "app", "mean", "lack"]):
                figures[tuple(design)].setdefault(f"{app}.{name}", _Figure(value, lack=lack))
    return figures


def _pooled_constraints(sizing: Sizing) -> list[str]:
    return [name for name in sizing.constraints if name in APP_METRICS and name not in _SUMMED]


def confirmed(
    table: pd.DataFrame, checks: pd.DataFrame, varied: Varied, sizing: Sizing
) -> pd.DataFrame:
    """The designs, less those that `checks` shows to fail on fresh seeds."""
    keys = [*varied, "scheduler"]
    again = {tuple(row[k] for k in keys): row for row in checks.to_dict("records")}
    table = table.copy()
    for index, key in enumerate(table[keys].to_numpy(object)):
        if (check := again.get(tuple(key))) is not None and check["verdict"] != MEETS:
            table.loc[index, "within_noise"] = check.get("within_noise") is True
            verdict = f"{check['verdict']} {_FRESH}"
            table.loc[index, ["verdict", "caveat"]] = [verdict, check.get("caveat", "")]
    return _with_best(table, varied, sizing)


def is_strained(design: Design) -> bool:
    """Whether it failed to take its jobs as they came, on the study's own seeds."""
    on_own_seeds = not design["verdict"].endswith(_FRESH)
    return on_own_seeds and (
        design["verdict"] in (_OVERLOADED, _PAUSES) or has_strain_caveat(design)
    )


def has_strain_caveat(design: Design) -> bool:
    return design["caveat"].partition(";")[0] in (_OVERLOADED, _PAUSES)


def is_undecided(design: Design) -> bool:
    """Whether its runs neither showed that it meets the constraints, nor that it does not."""
    return bool(design["verdict"].startswith((TOO_FEW, UNMEASURED)))


def merit(design: Design, sizing: Sizing) -> Merit:
    if any(math.isnan(design[name]) for name in (sizing.objective, *sizing.constraints)):
        return HOPELESS
    shortfall = 0.0
    if design["verdict"] != MEETS:
        excess = sum(_excess(design[name], limit) for name, limit in sizing.constraints.items())
        # Within the limits and yet refused, as when overloaded: count it as twice a limit.
        shortfall = excess or (_UNDECIDED if is_undecided(design) else 1.0)
    others = (design[name] for name in sizing_metrics(sizing)[1:])
    tie_breaks = tuple(math.inf if math.isnan(value) else as_written(value) for value in others)
    return Merit(shortfall, sizing.sign * as_written(design[sizing.objective]), tie_breaks)


def _excess(value: float, limit: Limit) -> float:
    """As a share of the limit, so that metrics in different units add up."""
    if _within(value, limit):
        return 0.0
    edges = [edge for edge in (limit.at_least, limit.at_most) if edge is not None]
    nearest = min(edges, key=lambda edge: abs(value - edge))
    return abs(value - nearest) / (nearest or 1)


def _trade_off(group: pd.DataFrame, varied: Varied, sizing: Sizing) -> pd.DataFrame:
    """The three figures of the Pareto front. Less is better in each."""
    figures = group[["area", latency_metric(sizing), "energy"]]
    if sizing.maximise or sizing.objective in varied:
        figures = figures.drop(
            columns=sizing.objective if sizing.objective in figures else "energy"
        )
        return figures.assign(objective=sizing.sign * group[sizing.objective])
    return figures


def undominated(points: np.ndarray) -> list[bool]:
    """For rows of up to three figures, by one sweep in sorted order. Equal rows all stay."""
    padded = np.pad(points, [(0, 0), (0, 3 - points.shape[1])])
    rows = [tuple(row) for row in padded.tolist()]
    front = set()
    # The staircase of the last two figures so far: as the second rises, the third falls.
    seconds: list[float] = []
    thirds: list[float] = []
    for row in sorted(set(rows)):
        _, second, third = row
        below = bisect_right(seconds, second)
        if below and thirds[below - 1] <= third:
            continue
        front.add(row)
        start = end = bisect_left(seconds, second)
        while end < len(thirds) and thirds[end] >= third:
            end += 1
        seconds[start:end], thirds[start:end] = [second], [third]
    return [row in front for row in rows]


def _with_best(table: pd.DataFrame, varied: Varied, sizing: Sizing) -> pd.DataFrame:
    fixed, rows = conditions(varied, sizing), table.to_dict("records")
    meeting = [index for index, row in enumerate(rows) if row["verdict"] == MEETS]
    best: dict[tuple[Any, ...], int] = {}
    for index in sorted(meeting, key=lambda index: merit(rows[index], sizing)):
        best.setdefault(tuple(rows[index][name] for name in fixed), index)
    return table.assign(best=table.index.isin(best.values()))


def _hidden(figures: Figures, sizing: Sizing) -> list[str]:
    """What a design that meets the constraints may still hide."""
    broken, pooled = defaultdict(list), _pooled_constraints(sizing)
    for name in of_apps(figures):
        (app, metric), value = app_and_metric(name), figures[name].value
        is_hidden = metric in pooled and name not in sizing.constraints and not math.isnan(value)
        if is_hidden and not _within(value, sizing.constraints[metric]):
            broken[app].append(metric)
    caveats = [f"{app} breaks {' and '.join(metrics)}" for app, metrics in broken.items()]
    if figures.get(sizing.objective, _Figure()).lack > 1:
        caveats.append(f"the runs are too short to trust its {sizing.objective}")
    return caveats


def _culprits(figures: Figures, sizing: Sizing) -> list[str]:
    """The applications that break a limit on the worst of them, the worst first."""
    caveats = []
    for name, metric in _WORST_OF_APPS.items():
        if (limit := sizing.constraints.get(name)) is None or limit.at_most is None:
            continue
        over = {}
        for each in of_apps(figures):
            (app, own), value = app_and_metric(each), figures[each].value
            if own == metric and value > limit.at_most and not _within(value, limit):
                over[app] = value
        if over:
            worst, *others = sorted(over, key=lambda app: -over[app])
            told = [f"{worst} has {metric} {number(over[worst])}"]
            told += [f"{app} {number(over[app])}" for app in others[: _MOST_CULPRITS - 1]]
            if len(over) > len(told):
                told.append(f"and {len(over) - len(told):,} more")
            caveats.append(", ".join(told))
    return caveats


def _verdict(runs: Sequence[Design], figures: Figures, sizing: Sizing, flattery: str) -> _Verdict:
    for run in runs:
        if run["status"] != "ok":
            return _Verdict(run["status"])
    unseen = unmeasured_apps(run[SAMPLE] for run in runs)
    unmeasured = _Verdict(f"{UNMEASURED} {some(unseen)}") if unseen else None
    for name in (sizing.objective, *sizing.constraints):
        if math.isnan(figures[name].value):
            return unmeasured or _Verdict(f"has no {name}")
    limits = sizing.constraints
    if broken := [name for name in limits if not _within(figures[name].value, limits[name])]:
        is_close = all(_may_be_within(figures[name], limits[name]) for name in broken)
        return _Verdict(f"{_BREAKS} {' and '.join(broken)}", is_close)
    if flattery:
        return _Verdict(flattery)
    if unmeasured:
        return unmeasured
    noise = {name: _lack_to_fit(name, figures[name], limit) for name, limit in limits.items()}
    lacks = {name: max(lack, figures[name].lack) for name, lack in noise.items()}
    for name in of_apps(figures):
        # One application's jobs say nothing of another's worst case.
        metric = app_and_metric(name)[1]
        if describe(metric).over_runs is OverRuns.WORST and lacks.get(metric, math.inf) <= 1:
            lacks.setdefault(name, figures[name].lack)
    needs = [_needs(name, lack) for name, lack in lacks.items() if lack > 1]
    if any(run["too_short"] for run in runs) and not sizing.allow_overload:
        needs.append("it may not keep up")
    if needs:
        return _Verdict(TOO_FEW, any(lack > 1 for lack in noise.values()), "; ".join(needs))
    return _Verdict(MEETS)


def _may_be_within(figure: _Figure, limit: Limit) -> bool:
    return figure.low <= (math.inf if limit.at_most is None else limit.at_most) and (
        figure.high >= (limit.at_least or -math.inf) and figure.low < figure.high
    )


def _lack_to_fit(name: str, figure: _Figure, limit: Limit) -> float:
    """About how many times the jobs would bring the whole interval within the limit."""
    value, lacks = figure.value, [0.0]
    if limit.at_most == 0 and describe(name).most == 1:
        limit = Limit(at_most=RAREST_SHARE)
    high = figure.high
    if describe(name).over_runs is OverRuns.PERCENTILE and high > 0:
        # It was rounded up, which no number of jobs would undo.
        high = max(value, high - 10 ** (magnitude(high) + 1 - DIGITS))
    for end, edge in ((figure.low, limit.at_least), (high, limit.at_most)):
        if edge is not None and not math.isnan(end) and not _within(end, limit):
            ratio = abs((end - value) / (edge - value)) if edge != value else math.inf
            # Noise falls with the root of the jobs, but what no job showed falls with their number.
            lacks.append(ratio**2 if value else ratio)
    return max(lacks)


def _needs(name: str, lack: float) -> str:
    if lack > _MOST_TIMES_AS_MANY:
        return f"{name} needs over {_MOST_TIMES_AS_MANY:,} times as many"
    return f"{name} needs about {float(f'{math.ceil(lack):.2g}'):,.0f} times as many"


def _strain(runs: Sequence[Design]) -> str:
    """Why a design's figures look better than it is. Even a short pause moves later deadlines."""
    finished = [run for run in runs if run["status"] == "ok"]
    if any(run["overloaded"] > 0 for run in finished):
        return _OVERLOADED
    return _PAUSES if any(run["paused_share"] > 0 for run in finished) else ""


def _within(value: float, limit: Limit) -> bool:
    """Sums of areas and means over seeds carry rounding errors."""
    low = limit.at_least is None or value >= limit.at_least * (1 - ROUNDING)
    return low and (limit.at_most is None or value <= limit.at_most * (1 + ROUNDING))
