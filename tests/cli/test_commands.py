"""The commands, as a newcomer meets them."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from jsonschema import Draft202012Validator

import soc_sim
from soc_sim.formats.files import KINDS, bundled
from tests.builders import HEURISTICS, ROOT, timeless
from tests.cli.commands import WITHOUT_FIGURES

SMALL = ("--set", "workload.jobs=40", "--set", "seeds=2", "--workers", 1)
OPTIONAL = {"torch", "numba", "plotly", "ortools", "distributed"}


def in_its_own_process(folder, *arguments):
    """What the command printed, and the modules that it imported."""
    command = [sys.executable, "-X", "importtime", "-m", "soc_sim", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    return home / "results/radio_mix", *in_its_own_process(home, "run", "radio_mix", *SMALL)


def test_radio_mix_prints_a_comparison_and_writes_the_contracted_files(cli, first_run):
    folder, printed, _ = first_run
    summary = pd.read_csv(folder / "summary.csv")
    assert list(summary.scheduler.unique()) == HEURISTICS
    assert all(f"\n{name} " in printed for name in HEURISTICS)
    assert "the backlog keeps growing" in printed
    assert set(summary) >= {
        *("run", "scheduler", "seed", "jobs_offered", "jobs_completed", "jobs_dropped"),
        *("tasks_completed", "mean_jet", "mean_latency", "p99_latency", "makespan", "energy"),
        *("cost", "wall_seconds"),
    }
    tasks, jobs = (pd.read_csv(folder / f"runs/heft-seed0/{t}.csv") for t in ("tasks", "jobs"))
    assert list(tasks)[:7] == ["job", "app", "task", "resource", "start", "finish", "duplicate"]
    assert list(jobs)[:6] == ["job", "app", "arrival", "admitted", "finish", "status"]
    assert len(pd.read_csv(folder / "resources.csv")) == 16 * 16
    assert (folder / "timeline.png").read_bytes().startswith(b"\x89PNG")
    assert "Checked 16 schedules of 'radio_mix': all are legal" in cli("check", folder).out

    in_python = soc_sim.run("radio_mix", overrides={"workload.jobs": 40, "seeds": 2}, workers=1)
    assert timeless(in_python.summary).equals(timeless(soc_sim.load_results(folder).summary))


def test_the_starter_project_runs_plots_and_is_never_overwritten(cli):
    assert cli("init", "my study").status == 0
    pinned = ("--set", "workload.arrivals.mean_gap=80", "--set", "workload.warmup.jobs=5")
    printed = cli("run", "my study/experiment.yaml", "--out", "out", *pinned, *SMALL)
    assert (printed.status, printed.err) == (0, "")
    assert list(soc_sim.load_results("out").summary.scheduler.unique()) == [
        "met",
        "heft",
        "Lax",
        "Greedy",
    ]
    assert cli("plot", "out", "--run", "Greedy", "--window", 0, 300, "-o", "g.svg").status == 0
    assert "Greedy" in Path("g.svg").read_text()
    assert "did you mean 'Greedy'" in cli("plot", "out", "--run", "greedy").err
    assert "4 tasks, 4 edges" in cli("check", "my study/beacon.yaml", "-o", "dag.pdf").out
    assert Path("dag.pdf").read_bytes().startswith(b"%PDF")
    assert "4 PEs" in cli("check", "my study/platform.yaml").out
    assert cli("init", "my study").status == 2


def test_check_finds_a_tampered_schedule(cli):
    experiment = {"platform": "classic_soc", "workload": {"apps": ["classic"]}}
    soc_sim.run({**experiment, "schedulers": ["heft"]}, "out")
    file = Path("out/runs/heft-seed0/tasks.csv")
    file.write_text(file.read_text().replace("27.0,40.0", "26.0,39.0"))
    printed = cli("check", "out")
    assert printed.status == 1
    assert "n2" in printed.out


@pytest.mark.parametrize("kind", KINDS)
def test_bundled_files_are_listed_valid_and_fit_the_schema(cli, kind):
    listing = cli("list").out
    own, general = (
        Draft202012Validator(json.loads(cli("schema", *which).out)) for which in ([kind], [])
    )
    for name, path in bundled(kind).items():
        paper, _, ending = name.partition("_")
        grouped = rf"^  {paper}_\* .* {ending}(,|$)"
        is_a_papers = kind == "experiment" and paper in ("masa", "mhdnnl")
        assert re.search(grouped if is_a_papers else f"^  {name} ", listing, re.MULTILINE)
        checked = cli("check", name)
        assert (checked.status, checked.err) == (0, "")
        document = yaml.safe_load(path.read_text())
        own.validate(document)
        general.validate(document)
        assert not own.is_valid({**document, "misspelt": 1})


def test_help_loads_no_heavy_library(tmp_path):
    _, imported = in_its_own_process(tmp_path, "--help")
    assert "typer" in imported
    assert not imported & {*OPTIONAL, "numpy", "pydantic", "pandas", "matplotlib"}


def test_a_study_of_heuristics_loads_only_the_libraries_that_it_needs(first_run):
    _, _, imported = first_run
    assert "matplotlib" in imported
    assert not imported & OPTIONAL


def test_the_wheel_built_from_the_sdist_runs_beside_a_users_own_schedulers_file(tmp_path):
    def python(*arguments, cwd=tmp_path, **more):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=True, **more)

    junk = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist")
    shutil.copytree(ROOT, tmp_path / "source", symlinks=True, ignore=junk)
    python("-m", "build", "--no-isolation", "--outdir", "dist", "source")
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    site = tmp_path / "site"
    shutil.unpack_archive(wheel, site, "zip")
    assert {path.name for path in site.iterdir() if "dist-info" not in path.name} == {"soc_sim"}
    for folder, _, names in os.walk(ROOT / "soc_sim", followlinks=True):
        for name in names if "__pycache__" not in folder else ():
            assert (site / Path(folder, name).relative_to(ROOT)).exists()

    (tmp_path / "schedulers.py").write_text("raise SystemExit('the wrong schedulers')")
    installed = {"env": {**os.environ, "PYTHONPATH": str(site)}}
    assert str(site) in python("-m", "soc_sim", "list", **installed).stdout
    assert "heft_rt" in python(*WITHOUT_FIGURES[1:], "run", "radio_mix", *SMALL, **installed).stdout


@pytest.mark.parametrize(("count", "is_printed"), [(4, True), (5, False)])
def test_a_large_pairwise_matrix_stays_in_its_file(cli, count, is_printed):
    suite = {"platform": {"random_soc": {"pes": 2}}, "schedulers": HEURISTICS[:count], "seeds": 2}
    suite["workload"] = {"apps": [{"random_dag": {"tasks": 5, "seed": "run"}}]}
    Path("suite.yaml").write_text(yaml.safe_dump(suite))
    printed = cli("run", "suite.yaml", "--out", "out", "--workers", 1).out
    assert ("Better / equal / worse" in printed, "out/pairwise.md" in printed) == (
        is_printed,
        not is_printed,
    )
    assert "vs round_robin" in Path("out/pairwise.md").read_text()
