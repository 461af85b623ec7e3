import numpy as np
import pandas as pd
import pytest

from soc_sim.comparison.pairwise import losses, pairwise, pairwise_table


def runs(metric, **results):
    rows = [
        {"ccr": number % 2, "scheduler": name, "seed": number // 2, metric: value}
        for name, values in results.items()
        for number, value in enumerate(values)
    ]
    return pd.DataFrame(rows)


def outcomes(table):
    return table[["scheduler", "versus", "better", "equal", "worse"]].to_numpy().tolist()


def test_counts_follow_the_metrics_sign_forgive_rounding_and_skip_failures():
    results = {"a": [1, 1, 0.1 + 0.2, 5, np.nan, 0], "b": [2, 1.000001, 0.3, 4, 1, 0]}
    least = pairwise(runs("makespan", **results), [], ["ccr"], "makespan")
    most = pairwise(runs("speedup", **results), [], ["ccr"], "speedup")
    assert outcomes(least) == [["a", "b", 2, 2, 1], ["b", "a", 1, 2, 2]]
    assert outcomes(most) == [["a", "b", 1, 2, 2], ["b", "a", 2, 2, 1]]


def test_each_sweep_point_has_its_own_counts_which_a_table_can_add_up():
    counts = pairwise(runs("slr", a=[1, 3, 1, 2], b=[2, 2, 2, 2]), ["ccr"], [], "slr")
    assert pairwise_table(counts, ["ccr"]).rows[::2] == [
        ["0", "a", "-", "2 / 0 / 0"],
        ["1", "a", "-", "0 / 1 / 1"],
    ]
    assert pairwise_table(counts, []).rows == [["a", "-", "2 / 1 / 1"], ["b", "1 / 1 / 2", "-"]]


def test_one_scheduler_has_no_pairs():
    assert pairwise(runs("slr", a=[1, 2]), ["ccr"], [], "slr").empty


@pytest.mark.parametrize(
    ("metric", "seeds", "shares"),
    [("makespan", [4, 1, 0], [np.inf, 0.5, 0.1]), ("speedup", [2], [0.25])],
)
def test_losses_go_by_their_share_and_leave_out_wins_ties_and_failures(metric, seeds, shares):
    values = {"mine": [110, 3, 6, 7, 1, np.nan], "rival": [100, 2, 8, 7, 0, 1]}
    rows = [(k, n, v, f"{k}{n}") for k, own in values.items() for n, v in enumerate(own)]
    runs = pd.DataFrame(rows[::-1], columns=["scheduler", "seed", metric, "run"])
    lost = losses(runs, [], metric, "mine", "rival")
    assert (list(lost["seed"]), list(lost["loss"])) == (seeds, pytest.approx(shares))
    assert list(lost["versus_run"]) == [f"rival{seed}" for seed in seeds]
