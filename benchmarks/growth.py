"""How time and memory grow with the size of a run."""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.common import Scorecard, radio_mix, tenfold, wall_seconds

JOBS_FOR_A_MILLION_TASKS = 58_500


def time_ratio(small: Any, large: Any, scheduler: str) -> float:
    return tenfold(*(partial(wall_seconds, "ds3_soc", each, scheduler) for each in (small, large)))


def peak_megabytes(jobs: int, trace: bool) -> float:
    """Of the whole `run` command, tables and figures included."""
    experiment = {"platform": "ds3_soc", "workload": radio_mix(jobs), "schedulers": ["eft"]}
    with TemporaryDirectory() as folder:
        Path(folder, "big.yaml").write_text(json.dumps({**experiment, "trace": trace}))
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
    card.at_most("MB for a million traced tasks", peak_megabytes(many, True), 500)
    growth = peak_megabytes(many, False) / peak_megabytes(many // 10, False)
    card.at_most("memory for 10 times the jobs, with no trace", growth, 1.1)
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
