"""Comparisons over many graphs, from the experiment to its tables."""

import shutil

import pandas as pd
import pytest
import yaml
from scipy import stats

import soc_sim
from soc_sim import InputError

GRAPH = "workload.apps.0.random_dag"
SUITE = {
    "platform": {"random_soc": {"pes": 3}},
    "workload": {"apps": [{"random_dag": {"tasks": 12, "seed": "run"}}]},
    "schedulers": ["heft", "eft"],
    "metrics": ["slr"],
    "trace": False,
}


def assert_students_interval_over(results, column):
    means = results.summary.pivot_table("slr", column, "scheduler")
    gaps = means["eft"] - means["heft"]
    row = results.compare().set_index(["scheduler", "metric"]).loc["eft", "slr"]
    assert row["difference"] == pytest.approx(gaps.mean())
    assert row["difference_ci95"] == pytest.approx(stats.t.ppf(0.975, len(gaps) - 1) * gaps.sem())
    assert row["difference_ci95"] > 0


def test_pooling_a_setting_over_seeds(tmp_path, with_figures):
    pooled = {"seeds": 4, "sweep": {f"{GRAPH}.ccr": [0.1, 1, 10]}, "pool": [f"{GRAPH}.ccr"]}
    results = soc_sim.run(SUITE | pooled, tmp_path)
    assert_students_interval_over(results, "seed")
    counts = pd.read_csv(tmp_path / "pairwise.csv")
    spans = results.summary.pivot_table("makespan", [f"{GRAPH}.ccr", "seed"], "scheduler")
    assert counts["better"][0] == (spans["heft"] < spans["eft"]).sum() > 0
    assert list(counts["worse"]) == list(results.pairwise("makespan")["worse"])
    assert "vs eft" in (tmp_path / "pairwise.tex").read_text()
    assert "3 values of ccr and 4 seeds" in (tmp_path / "comparison.md").read_text()
    assert results.plot_metric("slr", x="ccr").axes[0].get_xscale() == "log"


def test_pooling_the_graphs_seed_needs_no_second_run_seed():
    sweep = {f"{GRAPH}.seed": [1, 2, 3, 4], f"{GRAPH}.ccr": [1, 10]}
    results = soc_sim.run(SUITE | {"sweep": sweep, "pool": list(sweep)})
    assert_students_interval_over(results, f"{GRAPH}.seed")


def folder_suite(root, path, value):
    (root / "graphs").mkdir()
    for size in (2, 3, 10):
        tasks = {f"t{n}": {"time": 1 + n * n} for n in range(size + 2)}
        (root / "graphs" / f"g{size}.yaml").write_text(yaml.safe_dump({"tasks": tasks}))
    (root / "graphs" / "platform.yaml").write_text("pes: {cpu: {}}")
    (root / "graphs" / "g2.dot").write_text("digraph {}")
    file = root / "suite.yaml"
    file.write_text(yaml.safe_dump(SUITE | {"sweep": {path: value}, "pool": [path]}))
    return file


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("workload.apps", "graphs"),
        ("workload.apps.0", ["graphs/g?.yaml", "graphs/g10.yaml"]),
        ("workload.apps.0.app", "**/g*.yaml"),
    ],
)
def test_a_folder_of_graphs_is_a_suite_that_its_manifest_holds(tmp_path, path, value):
    results = soc_sim.run(folder_suite(tmp_path, path, value), tmp_path / "out")
    assert list(results.summary[path].unique()) == ["g2", "g3", "g10"]
    assert_students_interval_over(results, path)
    shutil.rmtree(tmp_path / "graphs")
    assert_students_interval_over(soc_sim.run(tmp_path / "out" / "manifest.json"), path)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("grafs/", r"suite.yaml:\d+.*there is no folder"),
        ("graphs/*.dot", "`import` converts"),
        ("graphs/h*.yaml", "has no application's YAML file"),
    ],
)
def test_a_suite_without_graphs(tmp_path, value, message):
    with pytest.raises(InputError, match=message):
        soc_sim.run(folder_suite(tmp_path, "workload.apps", value))


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"pool": ["ccr"]}, "unknown swept path 'ccr'"),
        ({"pool": [f"{GRAPH}.ccr"] * 2}, "twice"),
        ({"sweep": None}, "nothing is swept"),
        ({"sizing": {"minimise": "slr"}}, "remove 'pool'"),
    ],
)
def test_bad_pools(more, message):
    with pytest.raises(InputError, match=message):
        soc_sim.run(SUITE | {"sweep": {f"{GRAPH}.ccr": [1, 2]}, "pool": [f"{GRAPH}.ccr"]} | more)
