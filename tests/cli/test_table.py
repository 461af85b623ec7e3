import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from soc_sim import InputError
from tests.studies import GAP, study, workload

REPLAN = "schedulers.heft.replan"


@pytest.fixture(scope="module")
def results():
    schedulers = ["met", {"name": "eft", "label": "a, b"}, "heft"]
    sweep = {GAP: [20, 10], "workload.capacity": [2, 4], REPLAN: [False, True]}
    return study(workload=workload(jobs=10), schedulers=schedulers, sweep=sweep, trace=False)


def test_the_command_and_python_give_the_means_of_the_summary(cli, results):
    flags = ("--rows", "mean_gap", "--only", "a, b,met", "--relative-to", "met")
    assert "*stars* stand for bold" in cli("table", results.folder, *flags).out
    assert cli("table", results.folder, *flags, "-o", "t.csv").status == 0
    cells = results.table(rows=[GAP], only=["a, b", "met"], relative_to="met")
    assert list(pd.read_csv("t.csv")["mean"]) == pytest.approx(list(cells["mean"]))
    means = results.summary.groupby([GAP, "scheduler"])["mean_jet"].mean()
    order = [(20, "a, b"), (20, "met"), (10, "a, b"), (10, "met")]
    assert list(cells["mean"]) == pytest.approx(list(means[order]))
    assert cells["percent"][0] == pytest.approx(100 * (means[order[0]] / means[order[1]] - 1))
    # An option of a scheduler that is left out does not count their runs twice.
    assert set(cells["runs"]) == {6}


def test_by_default_it_has_the_figures_of_the_comparison(results):
    keys = [*results.swept, "scheduler"]
    cells = results.table("p95_latency", only="heft", relative_to="met")
    assert list(cells["scheduler"][:2]) == ["met", "heft"]
    cells = cells[cells["scheduler"] == "heft"].set_index(keys)
    known = results.compare("met").query("metric == 'p95_latency'").set_index(keys)
    columns = ["mean", "ci95", "difference", "difference_ci95"]
    assert cells[columns].to_numpy() == pytest.approx(known.loc[cells.index, columns].to_numpy())


def test_one_applications_metric_and_short_runs(cli, results):
    printed = cli("table", results.folder, "--metric", "long.p99_latency", "-o", "t.md")
    assert Path("t.md").read_text("utf-8").startswith("## long: p99 latency (µs); lower is")
    assert "warning: ? marks a figure for which the runs are too short" in printed.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--metric", "slrr"), "did you mean 'slr'"),
        (("--metric", "lung.mean_jet"), "did you mean 'long'"),
        (("--metric", "miss_rate"), "no run of those schedulers has a value for miss_rate"),
        (("--only", "met,hefft"), "did you mean 'heft'"),
        (("--only", ""), "no scheduler is chosen"),
        (("--relative-to", "mett"), "did you mean 'met'"),
        (("--rows", "mean_gap,capacty"), "did you mean 'capacity'"),
        (("--rows", "mean_gap"), "an average over replan would mislead"),
        (("-o", "t.pdf"), "end it in .tex, .md or .csv"),
    ],
)
def test_bad_input(cli, results, flags, message):
    printed = cli("table", results.folder, *flags)
    assert (printed.status, message in printed.err) == (2, True)


def test_a_searchs_points_are_not_averaged(cli):
    sizing = {"minimise": "mean_jet", "search": {"budget": 3}}
    sweep = {"platform.pes.slow.count": {"from": 1, "to": 9}}
    found = study(workload=workload(jobs=5), sweep=sweep, sizing=sizing, seeds=1)
    assert len(found.table()) == 6
    assert "a search tries mostly" in cli("table", found.folder, "--rows", "").err


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdfLaTeX")
def test_pdflatex_sets_it_within_the_text(results, tmp_path):
    results.table("p99_latency", tmp_path / "t.tex", relative_to="met")
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\textwidth=280pt\sloppy"
    (tmp_path / "p.tex").write_text(preamble + r"\begin{document}\input{t}\end{document}")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "p.tex"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert b"Overfull" not in (tmp_path / "p.log").read_bytes()


def test_worst_names_the_runs_behind_a_loss(results):
    lost = results.worst("met", versus="a, b", n=3)
    means = results.summary.set_index("run")["mean_jet"]
    ratios = means.filter(like="met-").to_numpy() / means.filter(regex="a.+b").to_numpy()
    assert list(lost["loss"]) == pytest.approx(sorted(ratios - 1, reverse=True)[:3])
    assert list(lost["value"]) == list(means[lost["run"]])
    assert results.run(lost["versus_run"][0]).summary[GAP] == lost[GAP][0]
    for arguments, message in [(("met", "met"), "itself"), (("met", "heft", -1), "above 0")]:
        with pytest.raises(InputError, match=message):
            results.worst(*arguments)
