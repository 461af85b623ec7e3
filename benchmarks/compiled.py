"""How much faster the compiled engine is on the radio mix, from the call to all its metrics."""

import os
import subprocess
import sys
from functools import partial
from tempfile import TemporaryDirectory

import soc_sim
from benchmarks.common import Scorecard, best_in_turns, radio_mix, tenfold, timed

TIMES_AS_FAST = {
    "eft": 70,
    **dict.fromkeys(["random", "round_robin", "met", "etf", "heft", "heft_rt", "peft"], 25),
    "late_bind": 25,
}
FIRST_RUN = "import soc_sim; soc_sim.simulate('ds3_soc', {'apps': ['wifi_tx']}, 'eft', engine=%r)"


def seconds(scheduler: str, jobs: int, engine: str, trace: bool = False) -> float:
    workload = radio_mix(jobs)
    return timed(
        lambda: soc_sim.simulate("ds3_soc", workload, scheduler, engine=engine, trace=trace)
    )


def times_as_fast(scheduler: str, trace: bool) -> float:
    """Each engine gets a run of about a second's worth of jobs."""
    few, many = 2_000, 100_000
    on_simpy, compiled = best_in_turns(
        partial(seconds, scheduler, few, "simpy", trace),
        partial(seconds, scheduler, many, "compiled", trace),
    )
    return (on_simpy / few) / (compiled / many)


def compiling_seconds() -> float:
    with TemporaryDirectory() as empty:
        command = [sys.executable, "-c", FIRST_RUN % "compiled"]
        environment = {**os.environ, "NUMBA_CACHE_DIR": empty}
        return timed(lambda: subprocess.run(command, env=environment, check=True))


if __name__ == "__main__":
    card = Scorecard()
    for name, target in TIMES_AS_FAST.items():
        held = min(target, 42)
        card.at_least(f"times as fast as SimPy, {name}", times_as_fast(name, False), target, held)
        card.at_least("  with the trace", times_as_fast(name, True), target / 2, held / 2)
    for name in ("eft", "heft", "late_bind"):
        short, long = (partial(seconds, name, jobs, "compiled") for jobs in (20_000, 200_000))
        card.at_most(f"ten times the jobs, {name}", tenfold(short, long), 12)
    card.at_most("seconds to compile", compiling_seconds(), 30, held=40)
    card.finish()
