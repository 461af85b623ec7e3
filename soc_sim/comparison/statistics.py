"""Figures over seeds with 95% intervals, and paired differences from a baseline."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from soc_sim.comparison.over_runs import CONFIDENCE, Combined, combined
from soc_sim.comparison.settings import short_names
from soc_sim.results.metrics import SAMPLE, TRAINING_SEED, OverRuns, describe, metrics_in

WALL_CLOCK = "_seconds"
"""The ending of the metrics that differ between two runs of one seed."""
# A difference this small a share of the mean comes from rounding, however steady it is.
ROUNDING = 1e-12
_UNLIKE = 3
_BASE_TRAINING = "baseline_training_seed"
_OF_ALL_JOBS = "Of all the jobs of", "Percentiles and miss rates are those of all the runs' jobs."
# What leads a note on that kind alone, and what a note on means adds for it.
_METHODS = MappingProxyType(
    {
        OverRuns.MEAN: ("Means over", ""),
        OverRuns.WORST: ("The worst of", "Peaks and worst cases are the worst of all the runs."),
        OverRuns.PERCENTILE: _OF_ALL_JOBS,
        OverRuns.RATE: _OF_ALL_JOBS,
        OverRuns.WORST_RATE: _OF_ALL_JOBS,
        OverRuns.BUSIEST_LINK: ("Means over", ""),
    }
)


class Chance(NamedTuple):
    in_workload: bool = True
    schedulers: tuple[str, ...] = ()
    """The labels of those that may draw random numbers themselves."""

    @property
    def matters(self) -> bool:
        return self.in_workload or bool(self.schedulers)


@dataclass(frozen=True)
class Pool:
    paths: tuple[str, ...] = ()
    sampled: tuple[str, ...] = ()
    """Those whose values are independent draws, such as graphs. The others are chosen settings."""

    @classmethod
    def of(cls, experiment: Mapping[str, Any]) -> "Pool":
        """From an experiment whose applications are written out."""
        paths = tuple(experiment.get("pool") or ())
        return cls(paths, tuple(p for p in paths if _is_sampled(p, experiment["sweep"][p])))

    def __bool__(self) -> bool:
        return bool(self.paths)

    def others(self, swept: Sequence[str]) -> list[str]:
        return [path for path in swept if path not in self.paths]

    def without(self, path: str | None) -> "Pool":
        return Pool(*(tuple(p for p in each if p != path) for each in (self.paths, self.sampled)))

    @staticmethod
    def extent(runs: pd.DataFrame, names: Mapping[str, str]) -> str:
        """Such as `3 values of CCR and 10 seeds`, given a name for each pooled path."""
        counts = [(name, runs[path].nunique()) for path, name in names.items()]
        parts = [f"{count:,} values of {name}" for name, count in counts if count > 1]
        seeds = runs["seed"].nunique()
        last = f"{seeds:,} seeds" if seeds > 1 else "one seed"
        return f"{', '.join(parts)} and {last}" if parts else last

    def note(
        self,
        runs: pd.DataFrame,
        metrics: Sequence[str],
        has_intervals: bool,
        names: Mapping[str, str] | None = None,
    ) -> str:
        over = self.extent(runs, names or short_names(self.paths))
        if has_intervals:
            return method(metrics, over)
        fix = "Intervals need seeds or graphs that give different results."
        return f"{method(metrics, over, has_intervals=False)} {fix}"


def method(metrics: Sequence[str], over: str, has_intervals: bool = True) -> str:
    """How the figures of those metrics came from the runs, as a table's or a figure's note."""
    kinds = dict.fromkeys(describe(name).over_runs for name in metrics)
    has_intervals &= [*kinds] != [OverRuns.WORST]
    ending = ", with 95% confidence intervals." if has_intervals else "."
    if len(kinds) == 1:
        return f"{_METHODS[next(iter(kinds))][0]} {over}{ending}"
    others = dict.fromkeys(_METHODS[kind][1] for kind in kinds)
    return " ".join([f"Means over {over}{ending}", *filter(None, others)])


def scale_notes(runs: pd.DataFrame, by: Sequence[str], metric: str, pool: Pool) -> list[str]:
    """A mean over settings of very different sizes says little of the small ones."""
    if not pool or describe(metric).over_runs is not OverRuns.MEAN:
        return []
    cell = [*by, "scheduler"]
    means = runs.groupby([*cell, *pool.paths])[metric].mean().astype(float)
    ends = means[means > 0].groupby(level=cell).agg(["min", "max"])
    if not (ratio := (ends["max"] / ends["min"]).max()) >= _UNLIKE:
        return []
    return [f"Averaged values differ up to {ratio:,.0f}-fold; the largest weigh most."]


def _is_sampled(path: str, values: Any) -> bool:
    steps = path.split(".")
    if steps[-1] == "seed":
        return True
    return steps[0] == "workload" and isinstance(values, list) and all(map(_is_graph, values))


def _is_graph(value: Any) -> bool:
    """A generated one is not: two that share a seed are related."""
    if isinstance(value, list):
        return bool(value) and all(map(_is_graph, value))
    return isinstance(value, dict) and (
        isinstance(value.get("tasks"), dict | list)
        or _is_graph(value.get("app", value.get("apps")))
    )


def intervals(
    frame: pd.DataFrame,
    by: Sequence[str],
    metric: str,
    pool: Pool | None = None,
    *,
    lone_ranges: bool = False,
) -> pd.DataFrame:
    """For each group: `seeds`, the figure as `mean`, and `ci95`, half the width of its interval.

    `low` and `high` are the interval's ends, and `lack` is that of `Combined`. With `lone_ranges`,
    one seed has those ends too, where its jobs give them.
    """
    group = frame.groupby(list(by), sort=False, dropna=False).ngroup().to_numpy()
    found = combined(frame, group, [metric], lone_ranges=lone_ranges)[metric]
    runs = frame.assign(**_by_run(found, group))
    return _figures(runs, runs.groupby(list(by), sort=False, dropna=False), pool, _is_worst(metric))


def _by_run(found: Combined, group: np.ndarray) -> dict[str, np.ndarray]:
    """The names have a space, so that they clash with no metric and no swept path."""
    figures = {name: getattr(found, name)[group] for name in ("figure", "low", "high", "lack")}
    return {f" {name}": column for name, column in {"value": found.stand_ins, **figures}.items()}


def _is_worst(metric: str) -> bool:
    return describe(metric).over_runs is OverRuns.WORST


def _figures(runs: pd.DataFrame, groups: Any, pool: Pool | None, is_worst: Any) -> pd.DataFrame:
    """From the columns of `_by_run`. A worst case is what was seen, so it has no interval."""
    table = _intervals(runs, groups, " value", pool)
    figure, low, high, lack = groups[[" figure", " low", " high", " lack"]].first().to_numpy().T
    by_seed = table["ci95"].mask(np.broadcast_to(is_worst, len(table))).to_numpy(float)
    return table.assign(
        mean=figure,
        ci95=np.maximum(by_seed, np.maximum(high - figure, figure - low)),
        low=np.fmin(low, figure - by_seed),
        high=np.fmax(high, figure + by_seed),
        lack=np.where(np.isnan(figure), 0, np.nan_to_num(lack)),
    )


def _intervals(frame: pd.DataFrame, groups: Any, value: str, pool: Pool | None) -> pd.DataFrame:
    if pool or TRAINING_SEED in frame:
        trainings = [name for name in (TRAINING_SEED, _BASE_TRAINING) if name in frame]
        return _pooled_intervals(
            frame, groups, value, [*(pool.sampled if pool else ()), *trainings]
        )
    table: pd.DataFrame = groups[value].agg(seeds="count", mean="mean", ci95="sem")
    table["ci95"] *= stdtrit(table["seeds"] - 1, (1 + CONFIDENCE) / 2)
    return table


def _pooled_intervals(
    frame: pd.DataFrame, groups: Any, value: str, drawn: Sequence[str]
) -> pd.DataFrame:
    """Runs that share a seed are related, and so are those that share a graph or a training.

    So each seed counts once, however many runs it has, and so does each of those. Where several
    vary, their half-widths add in quadrature, which errs on the wide side.
    """
    table: pd.DataFrame = groups[value].agg(runs="count", mean="mean")
    known = frame[value].notna().to_numpy()
    group = groups.ngroup().to_numpy()[known]
    runs, mean = table["runs"].to_numpy(), table["mean"].to_numpy(float)
    shares = (frame[value].to_numpy(float)[known] - mean[group]) / runs[group]
    squares, sampled = np.zeros(len(table)), np.zeros(len(table), bool)
    for column in ("seed", *drawn):
        totals = pd.Series(shares).groupby([group, pd.factorize(frame[column])[0][known]]).sum()
        owner = totals.index.get_level_values(0).to_numpy(int)
        draws = np.bincount(owner, minlength=len(table))
        freedom = np.maximum(draws - 1, 1)
        variance = np.bincount(owner, totals**2, len(table)) * draws / freedom
        squares += variance * stdtrit(freedom, (1 + CONFIDENCE) / 2) ** 2
        sampled |= draws > 1
        if column == "seed":
            table.insert(0, "seeds", draws)
    half_width = np.sqrt(squares)
    half_width[half_width <= ROUNDING * groups[value].std().fillna(0) + ROUNDING * abs(mean)] = 0
    return table.assign(ci95=np.where(sampled, half_width, np.nan))


def compare(
    table: pd.DataFrame, by: Sequence[str], baseline: str, pool: Pool | None = None
) -> pd.DataFrame:
    """A row for each value of `by`, scheduler and metric, from a table with a row for each seed.

    A seed offers every scheduler the same jobs, so differences are taken seed by seed. That
    cancels the luck of the arrivals, which the means' own intervals still hold. The paths of
    `pool` are averaged over, and are not in `by`.
    """
    point = [*by, *(pool.paths if pool else ())]
    metrics = [name for name in metrics_in(table) if name not in point]
    group = table.groupby([*by, "scheduler"], sort=False, dropna=False).ngroup().to_numpy()
    runs = _paired_runs(table, group, point, metrics, baseline, pool)
    _pair_again_where_runs_are_missing(runs, table, group, metrics)

    firsts = np.unique(group, return_index=True)[1]
    of_metric = np.arange(len(metrics)).repeat(len(firsts))

    def by_metric(figure: Callable[[str], Any], kind: type = bool) -> np.ndarray:
        return np.array(list(map(figure, metrics)), kind)[of_metric]

    groups = runs.groupby(" cell")
    paired, base_mean = _intervals(runs, groups, "difference", pool), groups["base"].mean()
    result = _figures(runs, groups, pool, by_metric(_is_worst))
    if "runs" in result:
        # A run has a row here for each of the baseline's trainings.
        result["runs"] = groups[" runs"].first().astype(int)
    timed = by_metric(lambda name: name.endswith(WALL_CLOCK))
    varies, base_varies = (
        _varies(
            _intervals(runs, groups, each, pool)["ci95"] > 0
            if pool
            else groups[each].max() > groups[each].min(),
            timed,
            np.tile(np.arange(len(firsts)), len(metrics)),
        )
        for each in ("own", "base_own")
    )
    result["ci95"] = result["ci95"].where(varies)
    paired["ci95"] = paired["ci95"].where(varies | base_varies)
    result["baseline"] = baseline
    result["baseline_mean"] = base_mean
    result["difference"] = paired["mean"]
    result["difference_ci95"] = paired["ci95"]
    margin = np.maximum(paired["ci95"], ROUNDING * base_mean.abs())
    result["within_noise"] = (paired["mean"].abs() <= margin).astype("boolean").mask(margin.isna())
    result["over_runs"] = by_metric(lambda name: describe(name).over_runs.value, object)
    result["too_short"] = result["lack"] > 1
    names = table[[*by, "scheduler"]].iloc[np.tile(firsts, len(metrics))]
    names = names.reset_index(drop=True).infer_objects().assign(metric=by_metric(str, object))
    figures = result.drop(columns=["low", "high", "lack"]).reset_index(drop=True)
    return pd.concat([names, figures], axis=1)


def compare_one(
    runs: pd.DataFrame, by: Sequence[str], metric: str, baseline: str, pool: Pool
) -> pd.DataFrame:
    """`compare` on one metric, with the differences also in `percent` of the baseline's figure."""
    others = runs.columns.intersection([TRAINING_SEED, SAMPLE])
    table = runs[[*by, *pool.paths, "scheduler", "seed", *others, metric]]
    figures = compare(table, by, baseline, pool)
    base = figures["baseline_mean"].abs().where(figures["baseline_mean"] != 0)
    return figures.assign(
        percent=100 * figures["difference"] / base,
        percent_ci95=100 * figures["difference_ci95"] / base,
    )


def _paired_runs(
    table: pd.DataFrame,
    group: np.ndarray,
    point: Sequence[str],
    metrics: Sequence[str],
    baseline: str,
    pool: Pool | None,
) -> pd.DataFrame:
    """A row for each metric, run and baseline's run on the same jobs, if there is one.

    Its ` cell` numbers the metric and group, since grouping by one number is far quicker.
    """
    same_jobs = table.groupby([*point, "seed"], sort=False, dropna=False).ngroup().to_numpy()
    rows = pd.DataFrame({"jobs": same_jobs, "row": np.arange(len(table))})
    is_base = (table["scheduler"] == baseline).to_numpy(bool)
    pairs = rows.merge(rows[is_base], on="jobs", how="left")
    row = np.tile(pairs["row_x"], len(metrics))
    base_row = np.tile(pairs["row_y"].fillna(-1).astype(int), len(metrics))
    metric = np.arange(len(metrics)).repeat(len(pairs))
    cell = metric * (group.max(initial=-1) + 1) + group[row]

    own = table[list(metrics)].to_numpy(float, na_value=np.nan).T
    found = [_by_run(each, group) for each in combined(table, group, metrics).values()]
    columns = {
        name: np.reshape([each[name] for each in found], own.shape)
        for name in (" value", " figure", " low", " high", " lack")
    }
    counts = np.reshape([np.bincount(group, ~np.isnan(each))[group] for each in own], own.shape)
    is_paired = (base_row >= 0) & ~is_base[row]
    if "engine" in table:
        # A wall-clock time on one engine says nothing of a time on the other.
        timed = np.array([name.endswith(WALL_CLOCK) for name in metrics], bool)[metric]
        engine = pd.factorize(table["engine"])[0]
        is_paired &= ~timed | (engine[row] == engine[base_row])
    base = np.where(is_paired, columns[" value"][metric, base_row], np.nan)
    difference = columns[" value"][metric, row] - base
    draws = table.reset_index(drop=True).filter(["seed", TRAINING_SEED, *(pool or Pool()).sampled])
    runs = {
        **{name: draws[name].to_numpy()[row] for name in draws},
        **{name: column[metric, row] for name, column in columns.items()},
        " cell": cell,
        " metric": metric,
        " row": row,
        " runs": counts[metric, row],
        "own": own[metric, row],
        "difference": difference,
        "base": np.where(np.isnan(difference), np.nan, base),
        "base_row": base_row,
        "base_runs": counts[metric, base_row],
        "base_own": np.where(np.isnan(difference), np.nan, own[metric, base_row]),
    }
    if TRAINING_SEED in table:
        runs[_BASE_TRAINING] = draws[TRAINING_SEED].reindex(base_row).to_numpy()
    return pd.DataFrame(runs, copy=False)


def _pair_again_where_runs_are_missing(
    runs: pd.DataFrame, table: pd.DataFrame, group: np.ndarray, metrics: Sequence[str]
) -> None:
    """Stand-ins hold for a whole group. A difference must cover only the runs that both have."""
    others = [n for n, name in enumerate(metrics) if describe(name).over_runs is not OverRuns.MEAN]
    paired = runs[runs["difference"].notna() & runs[" metric"].isin(others)]
    pairs = paired.groupby(" cell")["own"].transform("count")
    partial = paired[(pairs != paired[" runs"]) | (pairs != paired["base_runs"])]
    for _, rows in partial.groupby(" metric"):
        numbers, name = pd.factorize(group[rows[" row"]])[0], metrics[rows[" metric"].iloc[0]]
        own, base = (
            combined(table.iloc[rows[side]], numbers, [name])[name].stand_ins
            for side in (" row", "base_row")
        )
        runs.loc[rows.index, "base"], runs.loc[rows.index, "difference"] = base, own - base


def _varies(by_cell: pd.Series, timed: np.ndarray, group: np.ndarray) -> np.ndarray:
    """For each cell, whether the seed changed any result. Copies of one run are no sample."""
    return np.asarray(np.bincount(group, by_cell.to_numpy(bool) & ~timed)[group] > 0) | timed
