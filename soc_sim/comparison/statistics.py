"""Means over seeds with 95% intervals, and paired differences from a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from soc_sim.comparison.settings import short_names
from soc_sim.results.metrics import TRAINING_SEED, metrics_in

CONFIDENCE = 0.95
WALL_CLOCK = "_seconds"
"""The ending of the metrics that differ between two runs of one seed."""
# A difference this small a share of the mean comes from rounding, however steady it is.
ROUNDING = 1e-12
_BASE_TRAINING = "baseline_training_seed"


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

    def note(
        self, runs: pd.DataFrame, has_intervals: bool, names: Mapping[str, str] | None = None
    ) -> str:
        names = names or short_names(self.paths)
        counts = {name: runs[path].nunique() for path, name in names.items()}
        parts = [f"{count:,} values of {name}" for name, count in counts.items() if count > 1]
        seeds = runs["seed"].nunique()
        over = " and ".join([*parts, f"{seeds:,} seeds" if seeds > 1 else "one seed"])
        if has_intervals:
            return f"Means over {over}, with 95% confidence intervals."
        return f"Means over {over}. Intervals need seeds or graphs that give different results."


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


def denoised(value: float) -> float:
    """Rounded, so that figures which differ only by `ROUNDING` tie."""
    return float(f"{value:.12g}")


def intervals(
    frame: pd.DataFrame, by: Sequence[str], value: str, pool: Pool | None = None
) -> pd.DataFrame:
    """For each group: `seeds`, `mean`, and `ci95`, the half-width of Student's t interval."""
    return _intervals(frame, frame.groupby(list(by), sort=False, dropna=False), value, pool)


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
    trained = [TRAINING_SEED] if TRAINING_SEED in table else []
    runs = table.melt([*point, "scheduler", "seed", *trained], metrics, "metric", "value")
    runs["value"] = runs["value"].astype(float)
    runs["engine"] = np.tile(table["engine"], len(metrics)) if "engine" in table else ""
    pair = [*point, "seed", "metric"]
    base = runs.loc[runs["scheduler"] == baseline, [*pair, "value", "engine", *trained]]
    renamed = {"value": "base", "engine": "base_engine", TRAINING_SEED: _BASE_TRAINING}
    runs = runs.merge(base.rename(columns=renamed), on=pair, how="left")
    # A wall-clock time on one engine says nothing of a time on the other.
    timed = runs["metric"].isin([name for name in metrics if name.endswith(WALL_CLOCK)])
    runs["base"] = runs["base"].mask(timed & (runs["engine"] != runs["base_engine"]))
    runs["difference"] = (runs["value"] - runs["base"]).where(runs["scheduler"] != baseline)
    runs["base"] = runs["base"].where(runs["difference"].notna())

    keys = [*by, "scheduler", "metric"]
    groups = runs.groupby(keys, sort=False, dropna=False)
    result, paired = (_intervals(runs, groups, each, pool) for each in ("value", "difference"))
    base_mean = groups["base"].mean()
    varies, base_varies = (
        _varies(
            _intervals(runs, groups, each, pool)["ci95"] > 0
            if pool
            else groups[each].max() > groups[each].min(),
            keys,
        )
        for each in ("value", "base")
    )
    result["ci95"] = result["ci95"].where(varies)
    paired["ci95"] = paired["ci95"].where(varies | base_varies)
    result["baseline"] = baseline
    result["baseline_mean"] = base_mean
    result["difference"] = paired["mean"]
    result["difference_ci95"] = paired["ci95"]
    margin = np.maximum(paired["ci95"], ROUNDING * base_mean.abs())
    result["within_noise"] = (paired["mean"].abs() <= margin).astype("boolean").mask(margin.isna())
    return result.reset_index()


def _varies(by_metric: pd.Series, keys: list[str]) -> np.ndarray:
    """For each group, whether the seed changed any result. Copies of one run are no sample."""
    table = by_metric.rename("varies").reset_index()
    timed = table["metric"].isin([m for m in table["metric"].unique() if m.endswith(WALL_CLOCK)])
    simulated = table.assign(varies=table["varies"] & ~timed)
    by_run = simulated.groupby(keys[:-1], sort=False, dropna=False)["varies"]
    return np.asarray(by_run.transform("any") | timed, bool)
