"""How fast the learners train, and how fast MHDNNL trains and decides."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any
from unittest.mock import patch

import soc_sim
from benchmarks.common import Scorecard, best_in_turns, timed, timeout_seconds
from soc_sim.schedulers.learned.layers import one_thread
from soc_sim.schedulers.learned.learner import BUNDLED_WEIGHTS, read_weights
from soc_sim.schedulers.learned.training.recipe import PolicyRecipe
from soc_sim.study.study import load_study


def decision_seconds(platform: Any, workload: Any, scheduler: str) -> float:
    return float(soc_sim.simulate(platform, workload, scheduler).summary["decision_seconds"])


def timeouts_per_training_task() -> dict[str, float]:
    """Over whole iterations of each default recipe, at full episode length, on one core."""
    costs = {}
    for run in load_study("train_classic").runs[:4]:
        training = run.plugin.training
        assert training is not None
        trainer = training.learner.trainer(training.recipe, training.scenarios)
        late = training.recipe.iterations - 10
        seconds = tasks = 0.0
        yardsticks = []
        with one_thread():
            trainer.step(0)
            # Taken in turns, so that a machine's slow spells fall on both.
            for iteration in range(late, late + 10):
                yardsticks.append(timeout_seconds())
                began = perf_counter()
                tasks += trainer.step(iteration)["tasks"]
                seconds += perf_counter() - began
        costs[f"{run.plugin.label} ({tasks / seconds:,.0f} a second)"] = (
            seconds / tasks / fmean(yardsticks)
        )
    return costs


def masa_against_bundled(folder: Path) -> tuple[float, float]:
    """Ratios of `train_classic`'s recipe to the bundled weights' on SimPy: the time to train, and
    the mean JET."""
    masa = next(run for run in load_study("train_classic").runs if run.plugin.label == "masa")
    assert masa.plugin.training is not None
    default = masa.plugin.training
    _, metadata = read_weights(BUNDLED_WEIGHTS / "masa-classic.safetensors", "masa")
    former = replace(default, recipe=default.recipe.model_validate(metadata.recipe))
    default.learner.trainer(default.recipe, default.scenarios).validate()
    seconds = []
    for name, training in {"default": default, "former": former}.items():
        fit = partial(training.fit, folder / f"{name}.safetensors", folder / name, lambda _: None)
        with patch.object(PolicyRecipe, "repays_compiling", training is default):
            seconds.append(timed(fit))
    print("seconds to train masa: {:.0f}, and {:.0f} by the bundled recipe".format(*seconds))
    new = {"name": "masa", "label": "new", "weights": str(folder / "default.safetensors")}
    runs = soc_sim.run("masa_classic", overrides={"schedulers": ["masa", new]}, workers=1).summary
    jets = runs.groupby("scheduler")["mean_jet"].mean()
    return seconds[0] / seconds[1], jets["new"] / jets["masa"]


if __name__ == "__main__":
    card = Scorecard()
    for name, cost in timeouts_per_training_task().items():
        card.at_most(f"timeouts for each task of training, {name}", cost, 280)
    with TemporaryDirectory() as os.environ["SOC_SIM_CACHE"]:
        time, jet = masa_against_bundled(Path(os.environ["SOC_SIM_CACHE"]))
        card.at_most("masa's time to train, against the bundled weights' on SimPy", time, 1 / 3)
        card.at_most("its mean JET, in % above the bundled weights'", 100 * (jet - 1), 0.5)
        for queues in (5, 10):
            system = {"random_cloud": {"queues": queues}}, {"random_batches": {"count": 100}}
            training = timed(lambda: soc_sim.simulate(*system, "mhdnnl"))  # noqa: B023
            card.at_most(f"seconds to train mhdnnl, {queues} queues", training, 60)
            network, swarm = best_in_turns(
                *(partial(decision_seconds, *system, name) for name in ("mhdnnl", "mopso"))
            )
            card.at_least(
                f"mhdnnl's decisions against mopso's, {queues} queues", swarm / network, 20, held=13
            )
    card.finish()
