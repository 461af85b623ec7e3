"""A time limit holds against any scheduler, and costs a study one process."""

import os
import sys
import threading
from pathlib import Path
from types import ModuleType

import pytest

import soc_sim
from soc_sim import Assign
from tests.builders import ROOT, timeless

SCHEDULERS = """\
import os, re, time
from soc_sim import Assign

class Quick:
    def decide(self, events, view):
        print("a scheduler may print")
        with open("processes.txt", "a") as file:
            print(os.getpid(), file=file)
        return [Assign(task, view.resources[0]) for task in view.ready]

class Raises:
    def decide(self, events, view):
        raise KeyError("my own slip")

class HoldsTheGil:
    def decide(self, events, view):
        re.match("(a+)+b", "a" * 99)

class NeverBuilt(Quick):
    def __init__(self):
        time.sleep(3600)
"""
SLOW_TO_PREPARE = """\
import os, time
from numba import njit
from numba.extending import overload
from mine import Quick

if os.getpid() != int(os.environ["PLANNER"]):
    time.sleep(1.2)

def one(): ...

@overload(one)
def compile_one():
    time.sleep(1.2)
    return lambda: 1

class Compiles(Quick):
    def __init__(self):
        njit(lambda: one())()

class ThenHangs(Compiles):
    def decide(self, events, view):
        time.sleep(3600)
"""
pytestmark = pytest.mark.filterwarnings("ignore:.* runs failed")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(SCHEDULERS)


def run(schedulers, time_limit, seeds=1, **options):
    experiment = {"platform": "classic_soc", "workload": {"apps": ["classic"]}}
    settings = {"schedulers": schedulers, "time_limit": time_limit, "seeds": seeds}
    return soc_sim.run(experiment | settings, **options).summary


def processes():
    return set(map(int, Path("processes.txt").read_text().split()))


def test_an_endless_run_is_stopped_and_says_where_it_was():
    places = {"HoldsTheGil": "decide", "NeverBuilt": "__init__"}
    schedulers = [*(f"mine.py:{name}" for name in places), "mine.py:Raises", "heft"]
    summary = run(schedulers, 0.5, out="out", workers=1)
    assert list(summary.status) == ["failed", "failed", "failed", "ok"]
    stopped = "stopped at the time limit of 0.5 s"
    assert list(summary.error[:3]) == [stopped, stopped, "KeyError: 'my own slip'"]
    for name, place in places.items():
        assert f"in {place}" in Path(f"out/runs/{name}-seed0/error.txt").read_text()


@pytest.mark.parametrize("workers", [1, 2])
def test_runs_share_their_processes_which_end_with_the_study(workers):
    import psutil

    limited = run(["mine.py:Quick", "random"], 1e30, seeds=4, workers=workers)
    assert 1 <= len(processes()) <= workers
    assert not any(map(psutil.pid_exists, processes()))
    assert timeless(limited).equals(timeless(run(["mine.py:Quick", "random"], None, 4, workers=1)))


def test_importing_and_compiling_do_not_count(monkeypatch):
    monkeypatch.setenv("PLANNER", str(os.getpid()))
    Path("slow.py").write_text(SLOW_TO_PREPARE)
    summary = run(["slow.py:Compiles", "slow.py:ThenHangs"], 1, workers=1)
    assert list(summary.status) == ["ok", "failed"]
    assert "time limit" in summary.error[1]


def test_a_class_from_python_runs_or_is_told_why_not(monkeypatch):
    chosen = 1

    class Local:
        def decide(self, events, view):
            return [Assign(task, view.resources[chosen]) for task in view.ready]

    class Locked(Local):
        lock = threading.Lock()

    monkeypatch.setitem(sys.modules, "only_here", module := ModuleType("only_here"))
    module.Unfindable = type("Unfindable", (Local,), {"__module__": "only_here"})
    summary = run([Locked, module.Unfindable, Local], 60, workers=1)
    assert summary.error[:2].str.contains("put the scheduler in a file").all()
    assert summary.makespan[2] == 130


@pytest.mark.parametrize(
    ("file", "seconds", "place"), [("retry", 0.5, "plug.py"), ("anneal_time_limit", 2, "anneal")]
)
def test_neither_a_catch_all_nor_a_kernel_escapes(file, seconds, place):
    summary = soc_sim.run(ROOT / f"tests/faults/hangs/{file}.yaml", "out", workers=1).summary
    assert list(summary.error) == [f"stopped at the time limit of {seconds} s"]
    assert place in next(Path("out/runs").glob("*/error.txt")).read_text()
