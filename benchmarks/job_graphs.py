"""What it costs that every job draws a graph of its own, and whether a `load` is reached."""

import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import soc_sim
from benchmarks.common import Scorecard, best_in_turns, tenfold, timed, wall_seconds
from benchmarks.growth import peak_megabytes

PLATFORM = {"random_soc": {"pes": 4}}
FAMILIES = ("random_dag", "gaussian_elimination", "fft", "fork_join")


def stream(jobs: int, load: float = 0.6, **keys: Any) -> dict[str, Any]:
    apps = [{"generated": {"tasks": 20, "seed": "job", **keys}}]
    return {"apps": apps, "arrivals": {"process": "poisson", "load": load}, "jobs": jobs}


def seconds_per_job(scheduler: str, engine: str, jobs: int, **keys: Any) -> float:
    return (
        wall_seconds(PLATFORM, stream(jobs, **keys), scheduler, engine=engine, trace=False) / jobs
    )


def reached_load(family: str) -> float:
    """`met` gives each task its least time, so on equal PEs it is busy for just the load."""
    workload = stream(100_000, 0.7, family=family, tasks={"from": 10, "to": 50}, ccr=0)
    run = soc_sim.simulate(PLATFORM, workload, "met", trace=False, engine="compiled")
    return float(run.summary["utilisation"])


def seconds_for_the_guide() -> float:
    """Its stream's three commands, with nothing tuned before."""
    guide = (Path(__file__).parents[1] / "docs/guides/comparing-heuristics.md").read_text()
    with TemporaryDirectory() as folder:
        for text, name in re.findall(r"```\w+\n(# (\S+)\n.*?)```", guide, re.DOTALL):
            Path(folder, name).write_text(text)
        commands = re.findall(r"^python (-m soc_sim .*results/stream.*)", guide, re.MULTILINE)
        run = partial(subprocess.run, cwd=folder, env=os.environ | {"SOC_SIM_CACHE": folder})
        each = (
            partial(run, [sys.executable, *c.split()], check=True, capture_output=True)
            for c in commands
        )
        return sum(map(timed, each))


if __name__ == "__main__":
    card = Scorecard()
    for name in ("eft", "heft", "peft"):
        repeated, fresh, compiled = best_in_turns(
            partial(seconds_per_job, name, "simpy", 3_000, seed=0),
            partial(seconds_per_job, name, "simpy", 3_000),
            partial(seconds_per_job, name, "compiled", 20_000),
        )
        card.at_most(f"new graphs against one repeated, on SimPy, {name}", fresh / repeated, 3)
        card.at_least("  times as fast compiled", fresh / compiled, 5)
    for family in FAMILIES:
        card.at_most(
            f"percent off a load of 0.7, {family}", abs(reached_load(family) / 0.007 - 100), 2
        )
    # The longer run's backlog outgrows the yardsticks that are kept, so it draws each graph twice.
    swamped = (
        partial(wall_seconds, PLATFORM, stream(jobs, 2), "eft", engine="compiled", trace=False)
        for jobs in (20_000, 200_000)
    )
    card.at_most("ten times the jobs under overload, compiled", tenfold(*swamped), 30)
    for engine, jobs in (("simpy", 5_000), ("compiled", 50_000)):
        short, long = (
            peak_megabytes(PLATFORM, stream(count), "heft", trace=False, engine=engine)
            for count in (jobs, 10 * jobs)
        )
        card.at_most(f"memory for ten times the jobs, {engine}", long / short, 1.2)
    card.at_most(
        "seconds from the guide's file to its table and figure", seconds_for_the_guide(), 120
    )
    card.finish()
