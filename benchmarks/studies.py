"""What a study costs beyond its simulations, and what a second worker gains."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

import soc_sim
from benchmarks.common import Scorecard, radio_mix, timed, wall_seconds
from benchmarks.releases import CHECKOUT, last_release


def study_seconds(experiment: dict[str, Any], workers: int) -> tuple[float, float]:
    """In all, and inside the simulations."""
    with TemporaryDirectory() as folder:
        total = timed(lambda: soc_sim.run(experiment, folder, workers=workers))
        return total, soc_sim.load_results(folder).summary["wall_seconds"].sum()


def pe_sweep(engine: str) -> dict[str, Any]:
    """3,456 designs."""
    counts = {"a7": range(1, 9), "a15": range(1, 7), "matrix": range(3), "fft": range(8)}
    counts["viterbi"] = range(3)
    return {
        "platform": "ds3_soc",
        "workload": radio_mix(150),
        "schedulers": ["eft"],
        "trace": False,
        "engine": engine,
        "sweep": {f"platform.pes.{kind}.count": list(each) for kind, each in counts.items()},
    }


def command_seconds(experiment: dict[str, Any], source: Path = CHECKOUT) -> float:
    """From the start of a new process to its end, with one worker and the code in that folder."""
    with TemporaryDirectory() as folder:
        file = Path(folder, "sweep.yaml")
        file.write_text(yaml.safe_dump(experiment))
        command = [sys.executable, "-m", "soc_sim", "run", str(file), "--workers", "1"]
        command += ["--out", str(Path(folder, "results"))]
        place = {"cwd": source, "env": {**os.environ, "PYTHONPATH": str(source)}}
        return timed(
            lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **place)
        )


if __name__ == "__main__":
    card = Scorecard()
    tiny = {"platform": "classic_soc", "workload": {"apps": ["classic"]}, "seeds": 1000}
    total, inside = study_seconds({**tiny, "schedulers": ["eft", "heft"]}, workers=1)
    card.at_most("ms outside the simulation, for each of 2,000 runs", (total - inside) / 2, 10)

    workload = radio_mix(3000)
    seeds = round(45 / wall_seconds("ds3_soc", workload, "heft"))
    minute = {"platform": "ds3_soc", "workload": workload, "schedulers": ["heft"], "seeds": seeds}
    # The seeds were counted on SimPy. Compiled, the study would last a few seconds.
    one, two = (study_seconds(minute | {"engine": "simpy"}, workers)[0] for workers in (1, 2))
    card.at_least(f"two workers against one, on a study of {one:.0f} s", one / two, 1.7)

    # These leave compiled code and bytecode in their caches.
    release = last_release()
    command_seconds({**pe_sweep("compiled"), "sweep": {}})
    command_seconds({**pe_sweep("simpy"), "sweep": {}}, release)
    # A machine's speed drifts, so the short command runs on both sides of the long one.
    before = command_seconds(pe_sweep("auto"))
    simpy = command_seconds(pe_sweep("simpy"), release)
    auto = (before + command_seconds(pe_sweep("auto"))) / 2
    what = f"auto ({auto:.0f} s) against the release's simpy ({simpy:.0f} s), on 3,456 designs"
    card.at_least(what, simpy / auto, 15, held=10)
    card.finish()
