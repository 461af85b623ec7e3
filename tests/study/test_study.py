"""Studies give the same numbers however they are run, and never lose a finished run."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import soc_sim
from soc_sim import InputError, load_results
from tests.builders import timeless

SCHEDULERS = """\
import os, time
from pathlib import Path
from soc_sim import Assign
import knobs

calls = []

class Mine:
    def __init__(self, table: Path):
        # Module-level state must not pass from one run to the next.
        calls.append(1)
        self.turn = int(table.read_text()) + knobs.STEP + len(calls)
        time.sleep(float(os.environ.get("DAWDLE", 0)))

    def decide(self, events, view):
        for task in view.ready:
            self.turn += 1
            yield Assign(task, view.resources[self.turn % 3])

class Raises:
    def decide(self, events, view):
        raise KeyError("my own slip")

class Spins:
    def decide(self, events, view):
        while True:
            try:
                sum(range(100))
            except Exception:
                pass

class Crashes:
    def decide(self, events, view):
        os._exit(3)
"""
EXPERIMENT = """\
platform: classic_soc
workload:
  apps: [classic, {random_dag: {seed: 1}}]
  arrivals: {process: poisson, mean_gap: 50}
  jobs: 10
  noise: {cv: 0.2}
schedulers: [random, deft, {name: mine.py:Mine, table: table.txt}]
seeds: 3
sweep: {workload.capacity: [1, 3]}
"""
FILES = {"e.yaml": EXPERIMENT, "mine.py": SCHEDULERS, "knobs.py": "STEP = 1", "table.txt": "0"}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)


@pytest.fixture
def expected():
    return timeless(soc_sim.run("e.yaml", workers=1).summary)


def start(*more, **environment):
    command = [sys.executable, "-m", "soc_sim", "run", "e.yaml", "--out", "out", *more]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env={**os.environ, **environment}, **pipes)


def stored():
    return timeless(load_results("out").summary)


def clock_readings(**options):
    """A run that is reused keeps its wall time."""
    summary = soc_sim.run("e.yaml", "out", workers=1, **options).summary
    return dict(zip(summary.run, summary.wall_seconds, strict=True))


def test_two_workers_another_hash_seed_and_two_commands_at_once(expected):
    both = [start("--workers", "2", PYTHONHASHSEED=seed, DAWDLE="0.2") for seed in ("1", "2")]
    errors = "".join(process.communicate()[1] for process in both)
    assert [process.returncode for process in both] == [0, 0]
    assert "Reusing 18 of 18 runs" in errors
    assert stored().equals(expected)


@pytest.mark.parametrize(("blow", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_study_resumes(expected, cli, blow, status):
    process = start("--workers", "1", DAWDLE="30")
    while len(list(Path("out").glob("runs/*"))) < 6:
        assert process.poll() is None
        time.sleep(0.02)
    process.send_signal(blow)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == status
    with pytest.raises(InputError, match="run the same command again"):
        load_results("out")
    assert "Reusing 6 of 18 runs" in cli("run", "e.yaml", "--out", "out").err
    assert stored().equals(expected)


def test_a_full_disk_and_a_cut_file_are_made_good(expected, cli, monkeypatch):
    write = Path.write_bytes

    def fill_up(path, content):
        if len(list(Path("out").glob("runs/*"))) == 3:
            write(path, content[:10])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        printed = cli("run", "e.yaml", "--out", "out")
    assert printed.status == 1
    assert "No space left on device. Finished runs are kept" in printed.err
    assert len(list(Path("out").glob("runs/*"))) == 3
    Path("out/runs/capacity=1-random-seed0/tasks.csv").write_text("job")
    assert "Reusing 2 of 18 runs" in cli("run", "e.yaml", "--out", "out").err
    assert stored().equals(expected)
    assert cli("check", "out").status == 0


def test_more_seeds_and_schedulers_run_only_what_is_new():
    before = clock_readings()
    Path("e.yaml").write_text(EXPERIMENT.replace("[random,", "[eft, random,") + "# a comment")
    after = clock_readings(overrides={"seeds": 4})
    assert len(after) == 32
    assert before.items() <= after.items()
    assert not Path("out/superseded").exists()


@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        ("mine.py", "+= 1", "+= 2", "Mine"),
        ("knobs.py", "1", "2", "Mine"),
        ("table.txt", "0", "1", "Mine"),
        ("e.yaml", "mean_gap: 50", "mean_gap: 51", "seed"),
    ],
)
def test_a_changed_input_reruns_what_it_touches_and_keeps_the_old(file, old, new, changed):
    before = clock_readings()
    old_summary = stored()
    Path(file).write_text(FILES[file].replace(old, new))
    with pytest.warns(UserWarning, match="kept in out/superseded/1"):
        after = clock_readings()
    assert {run for run in before if before[run] != after[run]} == {
        r for r in before if changed in r
    }
    assert not stored().equals(old_summary)
    assert timeless(load_results("out/superseded/1").summary).equals(old_summary)
    Path(file).write_text(FILES[file])
    with pytest.warns(UserWarning, match="superseded/2"):
        assert clock_readings() == before


def test_other_results_are_never_overwritten(cli):
    Path("out").mkdir()
    Path("out/summary.csv").write_text("precious")
    assert cli("run", "e.yaml", "--out", "out").status == 2
    assert cli("run", "e.yaml", "--out", "out", "--overwrite").status == 0
    assert Path("out/superseded/1/summary.csv").read_text() == "precious"
    refused = cli("run", "e.yaml", "--out", "out", "--set", "name=other")
    assert refused.status == 2
    assert "another experiment, 'e'" in refused.err


def test_the_manifest_alone_reproduces_the_study(expected):
    soc_sim.run("e.yaml", "out")
    shutil.move("out/manifest.json", "kept.json")
    shutil.rmtree("out")
    for name in FILES:
        Path(name).unlink()
    assert timeless(soc_sim.run("kept.json").summary).equals(expected)


def test_reading_results_runs_no_code_and_refuses_a_newer_format():
    soc_sim.run("e.yaml", "out")
    manifest = json.loads(Path("out/manifest.json").read_text())
    manifest["code"]["mine.py"]["knobs"][1] = "raise SystemExit"
    Path("out/manifest.json").write_text(json.dumps(manifest))
    assert load_results("out").run("Mine").check() == []
    Path("out/manifest.json").write_text(json.dumps({**manifest, "version": 3}))
    with pytest.raises(InputError, match="version 3 is newer"):
        load_results("out")


@pytest.mark.parametrize(
    ("name", "workers", "reason"),
    [
        ("Raises", 1, "KeyError: 'my own slip'"),
        ("Spins", 1, "time limit of 0.5 s"),
        ("Crashes", 2, "crashed"),
    ],
)
def test_a_bad_scheduler_fails_only_its_own_runs(cli, name, workers, reason):
    changes = [f"schedulers=[mine.py:{name}, eft]", "seeds=1", "time_limit=0.5", "sweep="]
    settings = [word for change in changes for word in ("--set", change)]
    printed = cli("run", "e.yaml", "--out", "out", "--workers", workers, *settings)
    assert printed.status == 1
    assert reason in printed.err
    assert list(stored().status) == ["failed", "ok"]
    assert "Traceback" in Path(f"out/runs/{name}-seed0/error.txt").read_text()
    assert "Reusing 1 of 2" in cli("run", "e.yaml", "--out", "out", "--workers", 2, *settings).err


def test_a_study_whose_runs_all_fail_still_reports(cli):
    printed = cli("run", "e.yaml", "--set", "schedulers=mine.py:Raises")
    assert printed.status == 1
    assert "6 of 6 runs failed" in printed.err
    assert (
        'raise KeyError("my own slip")' in next(Path().glob("results/e/runs/*/*.txt")).read_text()
    )


def test_a_dask_cluster_needs_none_of_the_users_files(expected, tmp_path_factory):
    from distributed import LocalCluster

    soc_sim.run("e.yaml", "first", workers=1)
    for name in FILES:
        Path(name).unlink()
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=2, **loopback) as cluster:
        address = cluster.scheduler_address
        remote = soc_sim.run("first/manifest.json", cluster=address)
        endless = {"schedulers": ["mine.py:Spins"], "seeds": 1, "time_limit": 0.2}
        with pytest.warns(UserWarning, match="time limit"):
            soc_sim.run("first/manifest.json", overrides=endless, cluster=address)
    assert timeless(remote.summary).equals(expected)
    assert remote.run("Mine").check() == []


@pytest.mark.filterwarnings("ignore:.*sweeping .platform.name. over")
def test_names_stay_text_in_tables_and_paths():
    names = ["<b>x</b>", "=1+1", "a_$b$", "../x", "'quoted", "NA", "01", "HEFT", "heft"]
    apps = [{"name": name, "tasks": {name: {"time": 1}}} for name in names]
    experiment = {
        "platform": {"pes": {"=cmd": {}}},
        "workload": {"apps": apps, "jobs": 60},
        "schedulers": [{"name": "eft", "label": name} for name in names],
        "sweep": {"platform.name": ["../../up", "@sum"]},
    }
    results = soc_sim.run(experiment, "out")
    assert list(results.summary.scheduler) == names * 2
    assert set(results.run("../x").tasks.task) == set(results.apps.app) == set(names)
    assert results.run("=1+1").check() == []
    assert {path.name for path in Path().iterdir()} == {*FILES, "out"}
    assert len({path.name.lower() for path in Path("out/runs").iterdir()}) == 18
    for file in Path("out").rglob("*.csv"):
        cells = pd.read_csv(file, dtype=str, header=None, keep_default_na=False).stack()
        assert not cells.str.startswith(("=", "@", "+")).any()
    latex, markdown = (Path(f"out/comparison.{kind}").read_text() for kind in ("tex", "md"))
    assert r"\textless{}b\textgreater{}x" in latex
    assert r"a\_\$b\$" in latex
    assert "&lt;b&gt;x" in markdown
    assert r"a\_\$b\$" in markdown


def test_fresh_results_are_not_undone_by_older_ones():
    first = clock_readings()
    with pytest.warns(UserWarning, match="superseded"):
        fresh = clock_readings(fresh=True)
    with pytest.warns(UserWarning, match="superseded"):
        assert clock_readings(overrides={"seeds": 2}).items() <= fresh.items()
    assert clock_readings() == fresh != first


def test_a_rerun_leaves_the_users_own_files():
    clock_readings()
    own = [Path("out", name) for name in ("figures/paper.pdf", "runs/notes/a.txt", "report.html")]
    for path in own:
        path.parent.mkdir(exist_ok=True)
        path.touch()
    clock_readings()
    assert all(path.exists() for path in own)
    clock_readings(overrides={"seeds": 4})
    assert [path.exists() for path in own] == [True, True, False]


def test_results_in_hand_never_mix_with_a_later_study():
    earlier = soc_sim.run("e.yaml", "out", workers=1)
    with pytest.warns(UserWarning, match="superseded"):
        clock_readings(overrides={"workload.jobs": 3})
    with pytest.raises(InputError, match="another study has since run"):
        earlier.run("deft")


def test_lists_of_files_and_constants_from_elsewhere_are_tracked(tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    source = SCHEDULERS.replace("table: Path", "table: list[Path]").replace("table.r", "table[0].r")
    Path("mine.py").write_text(
        source.replace("import knobs", "from far import STEP").replace("knobs.", "")
    )
    Path("e.yaml").write_text(EXPERIMENT.replace("table.txt", "[table.txt]") + "trace: false")

    def reused(step, table):
        (elsewhere / "far.py").write_text(f"STEP = {step}")
        Path("table.txt").write_text(table)
        process = start("--set", "seeds=1", PYTHONPATH=str(elsewhere), PYTHONDONTWRITEBYTECODE="1")
        return "Reusing 4 of 6" in process.communicate()[1]

    assert [reused(1, "0"), reused(2, "0"), reused(2, "1")] == [False, True, True]
