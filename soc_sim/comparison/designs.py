"""Sizing: which designs meet the constraints, which is best, and which are worth considering."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from soc_sim.comparison.runs import too_short
from soc_sim.comparison.statistics import ROUNDING, denoised
from soc_sim.model.sizing import Limit, Sizing
from soc_sim.results.metrics import APP_METRICS
from soc_sim.results.overload import UNSURE

MEETS = "meets"
_OVERLOADED = "overloaded"
_PAUSES = "pauses its source"
_FRESH = "on fresh seeds"
# The whole system's figure is the sum of the applications', so it hides none of them.
_SUMMED = ("throughput", "jobs_completed", "jobs_dropped")

Varied = Mapping[str, Collection[str]]
"""The paths that each swept name sets."""
Figures = dict[str, tuple[float, float]]
"""The mean of each metric, and its interval."""
Design = Mapping[Any, Any]
"""A row of `designs`."""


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
        and not all(path.startswith(("platform", "schedulers")) for path in paths)
    ]


def designs(
    summary: pd.DataFrame,
    comparison: pd.DataFrame,
    by_app: pd.DataFrame,
    varied: Varied,
    sizing: Sizing,
) -> pd.DataFrame:
    """A row for each sweep point and scheduler."""
    keys, metrics = [*varied, "scheduler"], sizing_metrics(sizing)
    apps = list(by_app["app"].unique())
    of_apps = by_app.assign(metric=by_app["app"].astype(str) + "." + by_app["metric"].astype(str))
    figures: dict[tuple[Any, ...], Figures] = defaultdict(dict)
    for table in (comparison, of_apps):
        for *key, name, mean, ci95 in table[[*keys, "metric", "mean", "ci95"]].to_numpy(object):
            figures[tuple(key)][name] = mean, ci95
    states = summary.reindex(columns=["status", "overloaded", "paused_share"])
    runs_of: dict[tuple[Any, ...], list[Design]] = defaultdict(list)
    for key, run in zip(
        summary[keys].to_numpy(object),
        states.assign(too_short=too_short(summary)).to_dict("records"),
        strict=True,
    ):
        runs_of[tuple(key)].append(run)
    rows, comparable = [], []
    for key, runs in runs_of.items():
        identity = dict(zip(keys, key, strict=True))
        own = {name: figures[key].get(name, (math.nan, math.nan)) for name in metrics}
        if sizing.objective in varied:
            own[sizing.objective] = identity[sizing.objective], math.nan
        strain = _strain(runs)
        flattery = "" if sizing.allow_overload else strain
        verdict, doubtful = _verdict(runs, own, sizing, flattery)
        means = {name: mean for name, (mean, _) in own.items()}
        caveats = [] if verdict == flattery else [strain]
        if verdict == MEETS:
            caveats += _hidden(runs, figures[key], apps, sizing)
        caveat = "; ".join(filter(None, caveats))
        rows.append(
            {**identity, **means, "verdict": verdict, "caveat": caveat, "within_noise": doubtful}
        )
        comparable.append(not flattery)
    table = pd.DataFrame(rows).assign(pareto=False)
    fixed, rivals = conditions(varied, sizing), table[comparable]
    for _, group in rivals.groupby(fixed, sort=False) if fixed else [((), rivals)]:
        trade_off = _trade_off(group, varied, sizing).dropna(axis=1, how="all").dropna()
        table.loc[trade_off.index, "pareto"] = undominated(trade_off.map(denoised).to_numpy())
    return _with_best(table, varied, sizing)


def confirmed(
    table: pd.DataFrame, checks: pd.DataFrame, varied: Varied, sizing: Sizing
) -> pd.DataFrame:
    """The designs, less those that `checks` shows to fail on fresh seeds."""
    keys = [*varied, "scheduler"]
    again = {tuple(row[k] for k in keys): row for row in checks.to_dict("records")}
    table = table.copy()
    for index, key in enumerate(table[keys].to_numpy(object)):
        if (check := again.get(tuple(key))) is None:
            continue
        close = check.get("within_noise") is True
        if check["verdict"] == MEETS:
            table.loc[index, "within_noise"] = close or table["within_noise"][index]
        else:
            table.loc[index, "within_noise"] = close
            verdict = f"{check['verdict']} {_FRESH}"
            table.loc[index, ["verdict", "caveat"]] = [verdict, check.get("caveat", "")]
    return _with_best(table, varied, sizing)


def is_strained(design: Design) -> bool:
    """Whether it failed to take its jobs as they came, on the study's own seeds."""
    on_own_seeds = not design["verdict"].endswith(_FRESH)
    return on_own_seeds and bool({design["verdict"], design["caveat"]} & {_OVERLOADED, _PAUSES})


def merit(design: Design, sizing: Sizing) -> Merit:
    if any(math.isnan(design[name]) for name in (sizing.objective, *sizing.constraints)):
        return HOPELESS
    shortfall = 0.0
    if design["verdict"] != MEETS:
        excess = sum(_excess(design[name], limit) for name, limit in sizing.constraints.items())
        # Within the limits and yet refused, as when overloaded: count it as twice a limit.
        shortfall = excess or 1.0
    others = (design[name] for name in sizing_metrics(sizing)[1:])
    tie_breaks = tuple(math.inf if math.isnan(value) else denoised(value) for value in others)
    return Merit(shortfall, sizing.sign * denoised(design[sizing.objective]), tie_breaks)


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


def _hidden(runs: Sequence[Design], figures: Figures, apps: list[str], sizing: Sizing) -> list[str]:
    """What a design that meets the constraints may still hide."""
    pooled = [name for name in sizing.constraints if name in APP_METRICS and name not in _SUMMED]
    caveats = []
    for app in apps:
        broken = [
            name
            for name in pooled
            if f"{app}.{name}" not in sizing.constraints
            and not math.isnan(mean := figures.get(f"{app}.{name}", (math.nan,))[0])
            and not _within(mean, sizing.constraints[name])
        ]
        if broken:
            caveats.append(f"{app} breaks {' and '.join(broken)}")
    if any(run["too_short"] for run in runs) and not sizing.allow_overload:
        caveats.append(UNSURE)
    return caveats


def _verdict(
    runs: Sequence[Design], figures: Figures, sizing: Sizing, flattery: str
) -> tuple[str, bool]:
    for run in runs:
        if run["status"] != "ok":
            return run["status"], False
    for name in (sizing.objective, *sizing.constraints):
        if math.isnan(figures[name][0]):
            return f"has no {name}", False
    limits = sizing.constraints.items()
    broken = [name for name, limit in limits if not _within(figures[name][0], limit)]
    doubtful = [
        name
        for name, limit in limits
        if figures[name][1] > 0
        and len({_within(figures[name][0] + side * figures[name][1], limit) for side in (-1, 0, 1)})
        > 1
    ]
    if broken:
        return f"breaks {' and '.join(broken)}", set(broken) <= set(doubtful)
    if flattery:
        return flattery, False
    return MEETS, bool(doubtful)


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
