"""A scheduler that a swept option does not touch is run and listed once."""

import pytest

import soc_sim
from soc_sim.plots.drawing import usual_figures
from soc_sim.study.stored.findings import tables_of

OPTION, GAP = "schedulers.heft.overhead.task", "workload.arrivals.mean_gap"
EXPERIMENT = {
    "platform": "classic_soc",
    "workload": {"apps": ["classic"], "arrivals": {"process": "poisson"}, "jobs": 4},
    "schedulers": ["eft", "met", "heft"],
    "seeds": 2,
    "metrics": ["mean_jet"],
    "sweep": {OPTION: [1, 5], GAP: [50, 100]},
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("untouched")
    soc_sim.run(EXPERIMENT, folder)
    return soc_sim.load_results(folder)


def test_it_is_run_and_listed_once(results):
    summary = results.summary
    assert dict(summary["scheduler"].value_counts()) == {"heft": 8, "eft": 4, "met": 4}
    assert list(summary[OPTION].isna()) == list(summary["scheduler"] != "heft")
    assert summary["run"][0] == "mean_gap=50-eft-seed0"
    assert len(results.run("eft").jobs) == 4
    (table,) = (table for table in tables_of(results) if table.title == "Comparison")
    assert [row[:3] for row in table.rows if row[1] == "50"] == [
        ["any", "50", "eft"],
        ["any", "50", "met"],
        ["1", "50", "heft"],
        ["5", "50", "heft"],
    ]
    assert not any("-" in row for row in table.rows)


@pytest.mark.parametrize(("baseline", "other", "sign"), [("eft", "heft", 1), ("heft", "eft", -1)])
def test_it_pairs_with_each_variant(results, baseline, other, sign):
    runs = results.summary[results.summary[GAP] == 50]
    eft = runs.loc[runs["scheduler"] == "eft", "mean_jet"].mean()
    gaps = runs[runs["scheduler"] == "heft"].groupby(OPTION)["mean_jet"].mean() - eft
    rows = results.compare(baseline).query(f"metric == 'mean_jet' and scheduler == '{other}'")
    assert list(rows.loc[rows[GAP] == 50, "difference"]) == pytest.approx(list(sign * gaps))


def test_two_such_schedulers_meet_once(results):
    counts = results.pairwise().groupby(["scheduler", "versus"])[["better", "equal", "worse"]]
    totals = counts.sum().sum(axis=1)
    assert (totals["eft", "met"], totals["eft", "heft"]) == (4, 8)
    assert "| 5 | 50 | heft |" in (results.folder / "pairwise.md").read_text()


def test_it_can_be_drawn(results):
    assert "figures/mean_jet.png" in dict(usual_figures(results))


def test_a_scheduler_that_is_not_at_every_point_keeps_its_value():
    sweep = {"schedulers.2": ["heft", "peft"], GAP: [50]}
    runs = soc_sim.run(EXPERIMENT | {"sweep": sweep, "seeds": 1}).summary
    assert list(runs["schedulers.2"].fillna("")) == ["", "", "heft", "peft"]
