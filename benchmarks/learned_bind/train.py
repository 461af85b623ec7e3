"""Makes learned_bind's bundled weights, by evolution strategies (Salimans et al. 2017).

python -m benchmarks.learned_bind.train OUT.safetensors [START.safetensors]

It takes half an hour of one core. From given weights, it runs only the last stage.
"""

import sys
import warnings
from math import log
from pathlib import Path
from statistics import fmean
from time import process_time
from typing import Any, NamedTuple

import numpy as np

from benchmarks.learned_bind.systems import for_training
from soc_sim import bundled_scheduler
from soc_sim.api import scenario_of
from soc_sim.engines.choice import run_on
from soc_sim.engines.compiled.feeding import Rerun
from soc_sim.results.metrics import UNTRAINED
from soc_sim.results.tally import Tally
from soc_sim.schedulers.heuristics.late_bind.parameters import UNTUNED
from soc_sim.schedulers.heuristics.late_bind.scheduler import LateBind
from soc_sim.schedulers.learned.learned_bind import SHAPES, LearnedBind, NetworkSpace
from soc_sim.schedulers.training import VALIDATION_SEEDS, training_seed
from soc_sim.schedulers.weights import WeightsMetadata

SYSTEMS, HELD_OUT = 600, 100
TASKS_IN_A_RUN, PAIRS = 2_500, 48


class Stage(NamedTuple):
    steps: int
    noise: float
    first_rate: float
    last_rate: float
    least_share: float
    """Of saturation, at which a system runs."""


STAGES = (Stage(900, 0.15, 0.03, 0.015, 0.25), Stage(1_300, 0.07, 0.016, 0.002, 0.1))


def untrained() -> np.ndarray:
    """Untuned `late_bind`, with random gates before weights of 0."""
    rng, known = np.random.default_rng(0), UNTUNED
    parts = {name: np.zeros(shape) for name, shape in SHAPES.items()}
    parts["order_base"][:3] = known.work, known.slack, known.path
    parts["score_base"][:5] = known.time, known.ahead, known.lateness, known.idling, known.waiting
    parts["spare_time"][:] = known.leeway
    for gates in (parts["order_gates"], parts["score_gates"]):
        gates[:, 1:] = rng.normal(0, 1, gates[:, 1:].shape)
        gates[:, 0] = 0.3 - 0.4 * gates[:, 1:].sum(1)
    return np.concatenate([part.ravel() for part in parts.values()])


def system(number: int, tasks: int, stage: Stage) -> Any:
    platform, workload = for_training(number, stage.least_share)
    size = fmean(len(app["tasks"]) for app in workload["apps"])
    return scenario_of(platform, workload | {"jobs": round(tasks / size)})


def log_jet(scheduler: Any, scenario: Any, seed: int, rerun: Rerun | None = None) -> float:
    if isinstance(scheduler, np.ndarray):
        vector, scheduler = scheduler, LearnedBind.__new__(LearnedBind)
        scheduler.vector = vector
    tally = Tally(scenario)
    run_on("compiled", scenario, scheduler, seed, tally.add, "", None, rerun)
    return log(tally.sums().jet)


def log_jets(scheduler: Any, scenarios: list[Any]) -> np.ndarray:
    return np.array([log_jet(scheduler, each, VALIDATION_SEEDS) for each in scenarios])


def train(out: Path, stage: Stage, weights: np.ndarray) -> np.ndarray:
    steps, noise, first_rate, last_rate, _ = stage
    systems = [system(number, TASKS_IN_A_RUN, stage) for number in range(SYSTEMS)]
    held_out = [system(SYSTEMS + number, 4 * TASKS_IN_A_RUN, stage) for number in range(HELD_OUT)]
    baseline = log_jets(LateBind(), held_out)
    rules = LateBind(), bundled_scheduler("heft")
    best_rule = np.minimum(*(log_jets(rule, systems) for rule in rules))
    rng, momentum, square = np.random.default_rng(steps), 0 * weights, 0.0
    average, spreads = weights, np.full(SYSTEMS, 0.02)
    say = np.ones(SYSTEMS)
    for step in range(1, steps + 1):
        gradient = 0 * weights
        for number in rng.choice(SYSTEMS, PAIRS, p=say / say.sum()):
            scenario = systems[number]
            seed, change = training_seed(rng), rng.normal(0, noise, len(weights))
            rerun = Rerun(scenario, seed)
            up, down = (log_jet(weights + s * change, scenario, seed, rerun) for s in (1, -1))
            # Every draw counts alike, however much or little a scheduler matters there.
            spreads[number] += (abs(up - down) - spreads[number]) / 6
            gradient += np.clip((up - down) / spreads[number], -3, 3) * change
        momentum = 0.8 * momentum + 0.2 * gradient
        square += (float(np.mean(gradient**2)) - square) / min(step, 20)
        rate = first_rate + (last_rate - first_rate) * step / steps
        weights = weights - rate * momentum / square**0.5
        average = average + (weights - average) / min(step, 30)
        if step % 100 == 0 or step == steps:
            # Systems on which a plain rule is still better are drawn more often.
            behind = log_jets(average, systems) - best_rule
            say = (say + np.interp(behind, [-0.015, 0.015], [1, 5])) / 2
            gains = np.expm1(log_jets(average, held_out) - baseline)
            print(
                f"step {step}, {process_time():.0f} s: {gains.mean():+.2%} on late_bind, "
                f"worse on {np.mean(gains > 0):.0%}, by {gains.max():.1%} at most",
                flush=True,
            )
            recipe = {"stages": STAGES, "pairs": PAIRS}
            about = WeightsMetadata(scheduler="", shape={}, recipe=recipe, trained_on=UNTRAINED)
            NetworkSpace(average, f"{SYSTEMS} random systems").write(average, out, about)
    return average


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    vector = LearnedBind(Path(sys.argv[2])).vector if sys.argv[2:] else untrained()
    for each in STAGES[-1:] if sys.argv[2:] else STAGES:
        vector = train(Path(sys.argv[1]), each, vector)
