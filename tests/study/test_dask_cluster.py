"""A study on a cluster ends, whatever happens to the cluster."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import dask
import psutil
import pytest
from distributed import LocalCluster

import soc_sim
from soc_sim import InputError
from soc_sim.api.outputs import run_study
from soc_sim.study.runner import RunOptions, Watcher
from soc_sim.study.study import load_study
from tests.builders import FAULTS, timeless

SCHEDULERS = """\
import os, re, time
from pathlib import Path
from soc_sim import Assign

class Tells:
    own_metrics = ("pid",)
    def decide(self, events, view):
        self.pid = os.getpid()
        return [Assign(task, view.resources[0]) for task in view.ready]

class Reads:
    def __init__(self, table: Path):
        self.turn = int(table.read_text())
    def decide(self, events, view):
        import knobs
        return [Assign(task, view.resources[self.turn + knobs.STEP]) for task in view.ready]

class HoldsTheGil:
    def decide(self, events, view):
        re.match("(a+)+b", "a" * 99)

class Sleeps:
    def decide(self, events, view):
        time.sleep(20)
"""
pytestmark = pytest.mark.filterwarnings("ignore:.* runs failed")


@contextmanager
def local_cluster(**options):
    loopback = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "3s"}),
        LocalCluster(n_workers=1, threads_per_worker=1, **loopback, **options) as cluster,
    ):
        yield cluster


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(SCHEDULERS)
    Path("knobs.py").write_text("STEP = 1")


@pytest.fixture(scope="module")
def cluster():
    with local_cluster() as cluster:
        yield cluster


def experiment(*schedulers, **more):
    system = {"platform": "classic_soc", "workload": {"apps": ["classic"]}}
    return {**system, "schedulers": schedulers, **more}


def test_a_crash_or_a_hang_fails_only_its_own_run(cluster):
    shutil.copy(FAULTS / "hangs/plug.py", ".")
    limited = experiment("eft", "plug.py:Crash", "mine.py:HoldsTheGil", time_limit=0.5)
    summary = soc_sim.run(limited, cluster=cluster.scheduler_address).summary
    assert list(summary.status) == ["ok", "failed", "failed"]
    assert "crashed" in summary.error[1]
    assert "time limit" in summary.error[2]


def test_one_child_serves_a_study_and_needs_none_of_the_users_files(cluster):
    Path("table.txt").write_text("1")
    reads = {"name": "mine.py:Reads", "table": "table.txt"}
    here = soc_sim.run(experiment("random", reads, "mine.py:Tells", seeds=3), "first", workers=1)
    for name in ("mine.py", "knobs.py", "table.txt"):
        Path(name).unlink()
    there = soc_sim.run("first/manifest.json", cluster=cluster.scheduler_address)
    assert set(there.summary.status) == {"ok"}
    ours, theirs = (timeless(each.summary).drop(columns="pid") for each in (here, there))
    assert theirs.equals(ours)
    assert there.run("Reads").check() == []
    (child,) = there.summary.pid.dropna().unique()
    assert child != os.getpid()
    assert not psutil.pid_exists(int(child))


@pytest.mark.parametrize(
    ("blow", "message"),
    [
        (lambda cluster: cluster.sync(cluster.scheduler.close), "lost the Dask scheduler"),
        (lambda cluster: cluster.scale(0), "has no workers"),
    ],
    ids=["scheduler", "workers"],
)
def test_a_cluster_that_dies_gives_an_error_and_keeps_what_finished(monkeypatch, blow, message):
    class Striker(Watcher):
        def progress(self, done, total):
            if done == 1:
                blow(doomed)

    monkeypatch.setattr("soc_sim.study.dask_cluster._CONNECT_SECONDS", 3)
    study = load_study(experiment("eft", "mine.py:Sleeps"))
    with local_cluster(processes=False) as doomed:
        options = RunOptions(cluster=doomed.scheduler_address)
        with pytest.raises(InputError, match=f"{message}.*finished runs are kept"):
            run_study(study, Path("out"), options, Striker())
    assert [path.name for path in Path("out/runs").iterdir()] == ["eft-seed0"]
