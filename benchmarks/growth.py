"""How time and memory grow with the size of a run."""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import soc_sim
from benchmarks.common import Scorecard, best_in_turns, radio_mix, tenfold, wall_seconds

JOBS_FOR_A_MILLION_TASKS = 58_500
SHARED_BUS = {
    "pes": {"a": {"count": 2}, "b": {"count": 2, "speed": 2}},
    "interconnect": {"bandwidth": 10, "model": "shared"},
}


def time_ratio(small: Any, large: Any, scheduler: str) -> float:
    return tenfold(*(partial(wall_seconds, "ds3_soc", each, scheduler) for each in (small, large)))


def swamped(jobs: int) -> dict[str, Any]:
    arrivals = {"process": "poisson", "mean_gap": 5}
    apps = [{"random_dag": {"tasks": 10}}]
    return {"apps": apps, "jobs": jobs, "arrivals": arrivals, "noise": {"cv": 0.3}}


def seconds_beside(idle_sources: int, jobs: int, engine: str) -> float:
    """One source gives nearly all the jobs."""
    app = {"tasks": {"t": {"time": 0.5}}}
    idle = {"app": app, "name": "idle", "count": idle_sources, "period": 1e9}
    workload = {"apps": [{"app": app, "period": 1}, idle], "jobs": jobs}
    run = soc_sim.simulate(
        {"pes": {"c": {"count": 4}}}, workload, "eft", trace=False, engine=engine
    )
    return float(run.summary["wall_seconds"])


def radio_megabytes(jobs: int, **settings: Any) -> float:
    return peak_megabytes("ds3_soc", radio_mix(jobs), "eft", **settings)


def peak_megabytes(platform: Any, workload: Any, scheduler: str, **settings: Any) -> float:
    """Of the whole `run` command, tables and figures included."""
    experiment = {"platform": platform, "workload": workload, "schedulers": [scheduler]}
    with TemporaryDirectory() as folder:
        Path(folder, "big.yaml").write_text(json.dumps(experiment | settings))
        command = [sys.executable, "-m", "soc_sim", "run", "big.yaml"]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError("the run failed")
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


if __name__ == "__main__":
    card = Scorecard()
    # These come first, because a child's peak starts from this process's own size.
    many = JOBS_FOR_A_MILLION_TASKS
    # This leaves the compiled code in numba's cache.
    radio_megabytes(1, engine="compiled")
    # Left to `auto`, only the larger run would load the compiled engine.
    for engine in ("simpy", "compiled"):
        peak = partial(radio_megabytes, engine=engine)
        held = 570 if engine == "compiled" else None
        card.at_most(f"MB for a million traced tasks, {engine}", peak(many, trace=True), 500, held)
        growth = peak(many, trace=False) / peak(many // 10, trace=False)
        card.at_most(f"memory for 10 times the jobs, with no trace, {engine}", growth, 1.1)
    huge = {"pes": {"a": {"count": 1024}}, "interconnect": {"bandwidth": 10}}
    mopso = peak_megabytes(huge, {"apps": [{"random_dag": {"tasks": 200}}]}, "mopso", trace=False)
    card.at_most("MB for mopso with 200 tasks on 1,024 PEs", mopso, 400)
    for engine, jobs in (("simpy", 20_000), ("compiled", 500_000)):
        one, crowd = best_in_turns(*(partial(seconds_beside, n, jobs, engine) for n in (1, 1000)))
        card.at_most(
            f"time beside 1,000 idle sources, over that beside one, {engine}", crowd / one, 2
        )
    for name in ("heft_rt", "edf"):
        ratio = tenfold(*(partial(wall_seconds, SHARED_BUS, swamped(n), name) for n in (300, 3000)))
        card.at_most(f"time for 10 times the jobs, swamped, noisy and shared, {name}", ratio, 15)
    for name in ("eft", "heft"):
        ratio = time_ratio(radio_mix(500), radio_mix(5000), name)
        card.at_most(f"time for 10 times the jobs, {name}", ratio, 15)
        for capacity in (12, None):
            small, large = (radio_mix(jobs, 10, capacity=capacity) for jobs in (500, 5000))
            ratio = time_ratio(small, large, name)
            card.at_most(f"  overloaded, capacity {capacity or 'unlimited'}", ratio, 15)
        for shape in (1, 5):
            small, large = ({"random_dag": {"tasks": n, "shape": shape}} for n in (1000, 10_000))
            ratio = time_ratio(small, large, name)
            card.at_most(
                f"time for 10 times the tasks of one DAG, {name}, shape {shape}", ratio, 15
            )
    card.finish()
