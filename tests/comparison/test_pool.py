"""Pooled intervals hold the true mean as often as they say."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from soc_sim.comparison.statistics import Pool, compare, intervals

TRIALS = 2000
CCRS = np.array([-3.0, -1, 0, 1, 3])
"""What each setting adds to a result. They average 0, which is thus the true mean."""


def trials(seeds, graphs, *, by_seed=0.0, by_graph=0.0, by_run=1.0):
    """Many independent studies, with luck that a seed's runs share, a graph's, and each one's."""
    rng, shape = np.random.default_rng(0), (TRIALS, seeds, graphs, len(CCRS))
    values = CCRS + by_run * rng.normal(size=shape)
    values += by_seed * rng.normal(size=(TRIALS, seeds, 1, 1))
    values += by_graph * rng.normal(size=(TRIALS, 1, graphs, 1))
    index = pd.MultiIndex.from_product(map(range, shape), names=["trial", "seed", "graph", "ccr"])
    return pd.DataFrame({"makespan": values.ravel()}, index).reset_index()


def coverage(mean, half_width):
    return (mean.abs() <= half_width).mean()


SETTINGS = Pool(("ccr",))
GRAPHS = Pool(("ccr", "graph"), sampled=("graph",))


@pytest.mark.parametrize(
    ("pool", "study", "most"),
    [
        (SETTINGS, {"seeds": 6, "graphs": 1}, 0.965),
        (SETTINGS, {"seeds": 6, "graphs": 1, "by_seed": 10}, 0.965),
        (GRAPHS, {"seeds": 1, "graphs": 6, "by_graph": 10}, 0.965),
        (GRAPHS, {"seeds": 3, "graphs": 6, "by_graph": 10, "by_run": 0}, 0.965),
        (GRAPHS, {"seeds": 5, "graphs": 6, "by_graph": 10, "by_seed": 10}, 0.995),
    ],
)
def test_coverage(pool, study, most):
    table = intervals(trials(**study), ["trial"], "makespan", pool)
    assert 0.935 < coverage(table["mean"], table["ci95"]) < most


def test_counting_related_runs_as_independent_would_not_cover():
    table = intervals(trials(6, 1, by_seed=10), ["trial"], "makespan")
    assert coverage(table["mean"], table["ci95"]) < 0.7


def test_coverage_of_paired_differences_when_some_runs_fail():
    rng, gains = np.random.default_rng(1), trials(10, 1, by_seed=10)
    base = gains.assign(scheduler="base", makespan=rng.normal(1000, 100, len(gains)))
    new = base.assign(scheduler="new", makespan=base["makespan"] + gains["makespan"])
    new.loc[rng.random(len(new)) < 0.1, "makespan"] = np.nan
    runs = pd.concat([base, new])[["trial", "ccr", "scheduler", "seed", "makespan"]]
    table = compare(runs, ["trial"], "base", SETTINGS).query("scheduler == 'new'")
    assert 0.935 < coverage(table["difference"], table["difference_ci95"]) < 0.965


def test_the_interval_is_students_over_each_seeds_mean():
    runs = trials(6, 1, by_seed=2).query("trial == 0")
    means = runs.groupby("seed")["makespan"].mean()
    row = intervals(runs, ["trial"], "makespan", SETTINGS).iloc[0]
    assert row["ci95"] == pytest.approx(stats.t.ppf(0.975, 5) * means.sem())
    assert (row["seeds"], row["runs"]) == (6, 30)


@pytest.mark.parametrize("seeds", [1, 4])
def test_settings_alone_are_no_sample(seeds):
    base = trials(seeds, 1, by_run=0).query("trial == 0").assign(scheduler="base")
    runs = pd.concat([base, base.assign(scheduler="new", makespan=base["makespan"] * 1.1 + 0.1)])
    table = compare(runs[["ccr", "scheduler", "seed", "makespan"]], [], "base", SETTINGS)
    assert table[["ci95", "difference_ci95", "within_noise"]].isna().all(axis=None)
