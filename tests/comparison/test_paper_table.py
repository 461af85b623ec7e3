"""Made-up runs, so that each figure and each winner can be worked out by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from soc_sim.comparison.paper_table import PaperTable
from soc_sim.comparison.settings import Settings
from soc_sim.comparison.statistics import Pool
from soc_sim.comparison.tables import latex, markdown
from soc_sim.errors import InputError

FAMILY, CCR = "workload.apps.0.generated.family", "workload.apps.0.generated.ccr"
LUCK = np.array([70.0, 90, 110, 130])
"""Of each seed. It dwarfs the differences, which only pairing can show."""
STEADY = {
    "heft": LUCK,
    "fast": LUCK - [9, 11, 9, 11],
    "close": LUCK - [12, 7, 11, 8],
    "slow": LUCK - [8, 10.1, 8, 9.9],
}


def runs_of(values, metric="makespan", **point):
    rows = [
        {**point, "scheduler": name, "seed": seed, metric: value, "overloaded": False}
        | {"status": "failed" if np.isnan(value) else "ok", "time_unit": "us"}
        for name, own in values.items()
        for seed, value in enumerate(own)
    ]
    return pd.DataFrame(rows)


def table_of(runs, metric="makespan", baseline=None, rows=(), pooled=()):
    settings = Settings({path: runs[path] for path in (*rows, *pooled)})
    schedulers = list(runs["scheduler"].unique())
    return PaperTable(runs, metric, schedulers, baseline, rows, Pool(pooled), settings)


def winners(runs, **options):
    cells = table_of(runs, **options).cells
    return list(cells["scheduler"][cells["best"]])


def half_width(values):
    return stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)


def test_the_best_is_bold_with_those_that_a_paired_test_cannot_tell_from_it():
    p = {name: stats.ttest_rel(STEADY[name], STEADY["fast"]).pvalue for name in ("close", "slow")}
    assert p["slow"] < 0.05 < p["close"]
    assert (
        winners(runs_of(STEADY)) == winners(runs_of(STEADY), baseline="slow") == ["fast", "close"]
    )


def test_where_more_is_better_the_highest_is_bold():
    runs = runs_of(STEADY, "speedup")
    assert winners(runs, metric="speedup") == ["heft"]
    assert table_of(runs, "speedup").laid_out().title == "Speedup; higher is better"


def test_a_worst_case_is_ranked_by_the_worst_run():
    runs = runs_of({"spiky": [1, 1, 1, 9], "even": [5, 5, 5, 5]}, "peak_power")
    table = table_of(runs, "peak_power").laid_out()
    assert (table.rows, table.notes[0]) == ([["9", "5"]], "The worst of 4 seeds.")
    assert (0, 1) in table.bold


def test_one_seed_ties_only_equal_figures():
    runs = runs_of({"a": [5], "b": [5.001], "c": [5]})
    assert winners(runs) == ["a", "c"]
    assert table_of(runs).laid_out().notes == [
        "Means over one seed.",
        "Bold: the best of a row, and any equal to it.",
    ]


def test_differences_are_paired_and_in_percent_of_the_baseline():
    table = table_of(runs_of(STEADY), baseline="heft")
    fast = table.cells.iloc[1]
    assert (fast["percent"], fast["percent_ci95"]) == pytest.approx((-10, half_width([9, 11] * 2)))
    assert table.laid_out().rows[0][:2] == ["100.0 ± 41.1", "-10.0 ± 1.8%"]


def test_a_baseline_of_zero_gives_absolute_differences():
    table = table_of(runs_of({"a": [0, 0], "b": [2, 2]}), baseline="a").laid_out()
    assert (table.rows, table.notes[-1]) == (
        [["0", "+2"]],
        "Where a has 0, differences are absolute.",
    )


@pytest.fixture
def swept():
    parts = [
        runs_of({k: v * scale for k, v in STEADY.items()}, **{CCR: ccr, FAMILY: family})
        for ccr, scale in ((10.0, 4), (0.5, 1))
        for family in ("lu", "fft")
    ]
    return pd.concat(parts, ignore_index=True)


def test_rows_nest_in_the_order_asked_for_and_an_outer_value_is_printed_once(swept):
    table = table_of(swept, rows=(FAMILY, CCR)).laid_out()
    assert table.header == ["family", "CCR", *STEADY]
    assert [row[:3] for row in table.rows] == [
        ["lu", "10", "400.0 ± 164.3"],
        ["", "0.5", "100.0 ± 41.1"],
        ["fft", "10", "400.0 ± 164.3"],
        ["", "0.5", "100.0 ± 41.1"],
    ]
    assert table.label == "tab:makespan-family-ccr"
    assert latex([table]).count(r"\addlinespace") == 1


def test_other_settings_are_averaged_with_the_seed_as_the_unit(swept):
    table = table_of(swept, rows=(FAMILY,), pooled=(CCR,))
    assert list(table.cells.loc[0, ["mean", "ci95"]]) == pytest.approx(
        [250, half_width(2.5 * LUCK)]
    )
    assert table.laid_out().notes[:2] == [
        "Means over 2 values of CCR and 4 seeds, with 95% confidence intervals.",
        "Averaged values differ up to 4-fold; the largest weigh most.",
    ]


def test_a_scheduler_that_failed_on_the_hardest_seed_is_marked_and_not_bold():
    runs = runs_of({"frail": [50, 50, 50, np.nan], **STEADY, "dead": [np.nan] * 4})
    assert winners(runs) == ["fast", "close"]
    table = table_of(runs).laid_out(caption="Mine.")
    assert (table.rows[0][0], table.rows[0][-1]) == ("50 (n=3)", "- (n=0)")
    assert table.title == "Mine"
    assert [note[:17] for note in table.notes] == ["Where runs failed"]


def test_so_is_one_that_never_ran_at_some_of_the_averaged_settings(swept):
    runs = swept[(swept["scheduler"] != "heft") | (swept[CCR] == 0.5)]
    runs = runs.sort_values("scheduler", key=lambda names: names != "heft", kind="stable")
    assert winners(runs, pooled=(CCR, FAMILY)) == ["fast", "close"]
    assert table_of(runs, pooled=(CCR, FAMILY)).laid_out().rows[0][0].endswith("(n=8)")


def test_an_overloaded_figure_is_marked_and_bold_only_if_none_kept_up():
    runs = runs_of(STEADY)
    some = runs.assign(overloaded=runs["scheduler"].isin(["fast", "close"]) & (runs["seed"] == 3))
    assert winners(some) == ["slow"]
    table = table_of(some).laid_out()
    assert [cell.endswith("†") for cell in table.rows[0]] == [False, True, True, False]
    assert table.notes[-1].startswith("† marks overload")
    assert winners(runs.assign(overloaded=True)) == ["fast", "close"]


def test_trainings_that_disagree_widen_the_noise():
    def with_gains(gains):
        trained = [
            runs_of({"tuned": STEADY["fast"] - gain}).assign(training_seed=number)
            for number, gain in enumerate(gains)
        ]
        return pd.concat([runs_of({"fast": STEADY["fast"]}), *trained], ignore_index=True)

    assert winners(with_gains([4.9, 5, 5.1])) == ["tuned"]
    assert winners(with_gains([-5, 5, 15])) == ["fast", "tuned"]
    table = table_of(with_gains([-5, 5, 15]), baseline="tuned")
    assert list(table.cells["runs"]) == [4, 12]
    assert not table.cells["runs_missing"].any()
    assert table.cells["percent"][0] == pytest.approx(100 * 5 / 85)
    assert "Figures and intervals cover 3 trainings of tuned." in table.laid_out().notes


def test_each_medium_shows_bold_and_keeps_text_as_text():
    runs = runs_of({"a_1 & b": LUCK, "fast": STEADY["fast"]}).assign(overloaded=True)
    table = table_of(runs, baseline="a_1 & b").laid_out("5% {less}", "tab:mine")
    assert "| 100.0 ± 41.1 † | **-10.0 ± 1.8% †** |" in markdown([table])
    written = latex([table])
    assert written.isascii()
    assert r"{\bfseries\boldmath $-$10.0}{\scriptsize$\pm$1.8\%}\textsuperscript" in written
    assert all(part in written for part in (r"a\_1 \& b", r"{5\% \{less\}.", r"\label{tab:mine}"))
    with pytest.raises(InputError, match="cannot be a LaTeX label"):
        table_of(runs).laid_out(label="a}b")
