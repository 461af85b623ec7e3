"""A study on a cluster ends, whatever happens to the cluster. Each test starts its own."""

import os
import shutil
from pathlib import Path

import dask
import pytest
from distributed import LocalCluster

import soc_sim
from soc_sim import InputError
from soc_sim.api.outputs import run_study
from soc_sim.study.runner import RunOptions, Watcher
from soc_sim.study.study import load_study
from tests.builders import ROOT

SCHEDULERS = """\
import os, time
from soc_sim import Assign

class Tells:
    own_metrics = ("pid",)
    def decide(self, events, view):
        self.pid = os.getpid()
        return [Assign(task, view.resources[0]) for task in view.ready]

class Sleeps:
    def decide(self, events, view):
        time.sleep(20)
"""
pytestmark = pytest.mark.filterwarnings("ignore:.* runs failed")


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("soc_sim.study.dask_cluster._CONNECT_SECONDS", 3)
    Path("mine.py").write_text(SCHEDULERS)
    shutil.copy(ROOT / "tests/faults/hangs/plug.py", tmp_path)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "3s"}),
        LocalCluster(n_workers=1, threads_per_worker=1, **loopback) as cluster,
    ):
        yield cluster


def experiment(*schedulers):
    return {"platform": "classic_soc", "workload": {"apps": ["classic"]}, "schedulers": schedulers}


def test_one_thread_runs_everything_there_and_a_crash_fails_only_its_run(cluster):
    schedulers = experiment("eft", "plug.py:Crash", "mine.py:Tells")
    summary = soc_sim.run(schedulers, cluster=cluster.scheduler_address).summary
    assert list(summary.status) == ["ok", "failed", "ok"]
    assert "crashed" in summary.error[1]
    assert summary.pid[2] != os.getpid()


@pytest.mark.parametrize(
    ("blow", "message"),
    [
        (lambda cluster: cluster.sync(cluster.scheduler.close), "lost the Dask scheduler"),
        (lambda cluster: cluster.scale(0), "has no workers"),
    ],
    ids=["scheduler", "workers"],
)
def test_a_cluster_that_dies_gives_an_error_and_keeps_what_finished(cluster, blow, message):
    class Striker(Watcher):
        def progress(self, done, total):
            if done == 1:
                blow(cluster)

    study = load_study(experiment("eft", "mine.py:Sleeps"))
    options = RunOptions(cluster=cluster.scheduler_address)
    with pytest.raises(InputError, match=f"{message}.*finished runs are kept"):
        run_study(study, Path("out"), options, Striker())
    assert [path.name for path in Path("out/runs").iterdir()] == ["eft-seed0"]
