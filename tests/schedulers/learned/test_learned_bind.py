import random
import subprocess
import sys
import warnings

import numpy as np
import pytest

import soc_sim
from benchmarks.common import radio_mix
from benchmarks.learned_bind.train import untrained
from benchmarks.scenarios import random_system, with_job_graphs
from soc_sim import InputError, simulate
from soc_sim.schedulers.learned.learned_bind import LearnedBind
from soc_sim.schedulers.learned.learner import BUNDLED_WEIGHTS
from tests.builders import poisson


def schedule(run):
    return run.tasks[["job", "task", "resource", "start"]].to_numpy().tolist()


@pytest.mark.parametrize("number", range(12))
def test_both_engines_give_one_legal_schedule(number):
    system = random_system(rng := random.Random(number), 8)
    system = with_job_graphs(rng, system) if number % 2 else system
    with warnings.catch_warnings(action="ignore"):
        ours, theirs = (simulate(*system, "learned_bind", engine=e) for e in ("simpy", "compiled"))
    assert schedule(ours) == schedule(theirs)
    assert ours.check() == []


def test_untrained_it_is_late_bind():
    rule, system = LearnedBind(), ("ds3_soc", radio_mix(20, 50))
    rule.vector = untrained()
    assert schedule(simulate(*system, rule)) == schedule(simulate(*system, "late_bind"))


def test_it_beats_late_bind_on_cores_of_unequal_speed():
    platform = {
        "pes": {"big": {"speed": 3}, "little": {"count": 4}},
        "interconnect": {"bandwidth": 1},
    }
    apps = [{"generated": {"family": "gaussian_elimination", "tasks": 27, "ccr": 0.3}}]
    workload = {"apps": apps, "arrivals": {"process": "poisson", "load": 0.7}, "jobs": 2000}
    ours, theirs = (
        simulate(platform, workload, name, trace=False, engine="compiled").summary["mean_jet"]
        for name in ("learned_bind", "late_bind")
    )
    assert ours < 0.95 * theirs


def test_it_is_trained_further_on_a_users_chip(tmp_path):
    workload = {"apps": ["classic"], "arrivals": poisson(60), "jobs": 1000, "capacity": 3}
    train = {"iterations": 30, "population": 12, "jobs": 150}
    entries = ["learned_bind", {"name": "learned_bind", "label": "further", "train": train}]
    experiment = {"platform": "classic_soc", "workload": workload, "schedulers": entries}
    summary = soc_sim.run(experiment | {"engine": "compiled", "trace": False}, workers=1).summary
    assert np.diff(summary["mean_jet"]) < 0
    assert summary["trained_on"][1].startswith("600 random systems, then classic on")


def test_no_further_training_leaves_the_bundled_weights_and_says_so():
    entry = {"name": "learned_bind", "train": {"iterations": 0}}
    assert simulate("classic_soc", "classic", entry).summary["trained_on"] == "600 random systems"


def test_another_schedulers_weights_are_refused():
    entry = {"name": "learned_bind", "weights": str(BUNDLED_WEIGHTS / "masa-radio.safetensors")}
    with pytest.raises(InputError, match="holds weights for 'masa'"):
        simulate("classic_soc", "classic", entry)


def test_it_needs_no_torch():
    run = "soc_sim.simulate('classic_soc', 'classic', 'learned_bind')"
    code = f"import sys, soc_sim; {run}; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("name", ["late_bind", "learned_bind"])
def test_it_must_bind_late(name):
    with pytest.raises(InputError, match="cannot run with these options: 'job_path' is known only"):
        simulate("classic_soc", "classic", {"name": name, "when": "ready"})
