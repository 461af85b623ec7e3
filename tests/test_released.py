"""What users stored with a release still opens. Never regenerate the files in `released/`."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import soc_sim
from tests.builders import ROOT

STORED = sorted(path.parent for path in (ROOT / "tests/released").glob("*/*/manifest.json"))
FIGURES = ["jobs_completed", "mean_jet", "mean_latency", "makespan", "energy"]


@pytest.fixture(params=STORED, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def stored(request, cli):
    shutil.copytree(request.param.parent, "copy")
    return Path("copy", request.param.name)


def test_a_results_folder_opens_whole(stored, cli):
    results = soc_sim.load_results(stored)
    written = pd.read_csv(stored / "summary.csv")
    assert set(written.columns) <= set(results.summary.columns)
    assert results.summary[FIGURES].to_numpy() == pytest.approx(written[FIGURES].to_numpy())
    for run, tasks in zip(written["run"], written["tasks_completed"], strict=True):
        assert len(results.run(run).tasks.query("not duplicate")) == tasks
    for command in ("check", "plot", "report"):
        assert cli(command, stored).status == 0


@pytest.mark.parametrize("metric", ["mean_jet", "max_latency"])
def test_a_results_folder_gives_a_papers_table_and_figure(stored, cli, metric):
    written = pd.read_csv(stored / "summary.csv")
    baseline = written["scheduler"].iloc[-1]
    flags = ("--metric", metric, "--rows", "", "--relative-to", baseline)
    assert cli("table", stored).status == 0
    for name in ("t.tex", "t.md", "t.csv"):
        assert cli("table", stored, *flags, "-o", name).status == 0
    only = ("--only", written["scheduler"].iloc[0], "--size", 3.5, 2.4, "-o", "f.pdf")
    assert cli("plot", stored, *flags[:2], *flags[4:], *only).status == 0
    expected = written.groupby("scheduler", sort=False)[metric].agg(metric.partition("_")[0])
    assert list(pd.read_csv("t.csv")["mean"]) == pytest.approx(list(expected))


@pytest.mark.parametrize("source", ["{}.yaml", "{}/manifest.json"])
def test_files_and_weights_give_the_stored_figures(stored, source):
    again = soc_sim.run(source.format(stored), workers=1).summary
    written = pd.read_csv(stored / "summary.csv")
    assert again[FIGURES].to_numpy() == pytest.approx(written[FIGURES].to_numpy())
