"""20 periodic tasks on 4 cores under global fixed priority, against SimSo.

SimSo needs SimPy 2, and so an environment of its own. Without one, it is left out:

    python -m venv .venv/simso && .venv/simso/bin/pip install simso==0.8.5
"""

import json
import random
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import soc_sim
from benchmarks.common import Scorecard, best_in_turns, tenfold, timed

SIMSO_PYTHON = Path(sys.prefix, "simso/bin/python")
CORES, LOAD = 4, 0.75
IN_SIMSO = """
import json, sys, time
from simso.configuration import Configuration
from simso.core import Model

tasks, cores, duration = json.load(sys.stdin)
setup = Configuration()
setup.duration = duration * setup.cycles_per_ms
for number, (period, wcet) in enumerate(tasks):
    setup.add_task(f"t{number}", number + 1, period=period, wcet=wcet, deadline=period,
                   abort_on_miss=False, data={"priority": -number})
for number in range(cores):
    setup.add_processor(f"c{number}", number + 1)
setup.scheduler_info.clas = "simso.schedulers.FP"
began, model = time.perf_counter(), Model(setup)
model.run_model()
seconds = time.perf_counter() - began
worst = [max(job.response_time or 0 for job in task.jobs) for task in model.task_list]
print(json.dumps([seconds, worst]))
"""


def task_set() -> list[tuple[int, float]]:
    """(period, run time) in ms, with the shortest period and so the highest priority first."""
    rng = random.Random(0)
    periods = sorted(rng.sample(range(10, 100), 20))
    shares = [rng.uniform(0.5, 1.5) for _ in periods]
    scale = CORES * LOAD / sum(shares)
    return [(p, round(4 * p * share * scale) / 4) for p, share in zip(periods, shares, strict=True)]


def run(duration: int, engine: str) -> Any:
    apps = [
        {"name": f"t{number}", "tasks": {"run": {"time": time}}, "deadline": period}
        | {"period": period, "priority": -number, "capacity": 1}
        for number, (period, time) in enumerate(task_set())
    ]
    platform = {"time_unit": "ms", "pes": {"core": {"count": CORES, "preemptive": True}}}
    workload = {"apps": apps, "duration": duration}
    return soc_sim.simulate(platform, workload, "priority", engine=engine, trace=False)


def seconds(duration: int, engine: str) -> float:
    """From the call to all the metrics."""
    return timed(partial(run, duration, engine))


def in_simso(duration: int) -> tuple[float, list[float]]:
    """Its seconds, without those of starting, and each task's worst response."""
    given = json.dumps([task_set(), CORES, duration])
    command = [str(SIMSO_PYTHON), "-I", "-c", IN_SIMSO]
    printed = subprocess.run(command, input=given, capture_output=True, text=True, check=True)
    return tuple(json.loads(printed.stdout))


if __name__ == "__main__":
    card, short, long = Scorecard(), 20_000, 2_000_000
    seconds(short, "compiled")
    if SIMSO_PYTHON.exists():
        theirs, ours = in_simso(short)[1], run(short, "simpy").apps["max_latency"]
        unlike = sum(abs(a - b) > 1e-6 for a, b in zip(theirs, ours, strict=True))
        card.at_most("tasks whose worst response differs from SimSo's", unlike, 0)
        simso, simpy, compiled = best_in_turns(
            lambda: in_simso(short)[0] / short,
            lambda: seconds(short, "simpy") / short,
            lambda: seconds(long, "compiled") / long,
            rounds=5,
        )
        card.at_least("times as fast as SimSo, on SimPy", simso / simpy, 4)
        card.at_least("times as fast as SimSo, compiled", simso / compiled, 200)
    else:
        print(f"There is no {SIMSO_PYTHON}, so SimSo is left out.")
    for engine, duration in (("simpy", short), ("compiled", long // 4)):
        small, large = (partial(seconds, each, engine) for each in (duration, 10 * duration))
        card.at_most(f"ten times the jobs, {engine}", tenfold(small, large), 12, held=15)
    card.finish()
