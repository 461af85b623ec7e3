"""A policy's episodes are the same on both engines."""

import math
import warnings

import numpy as np
import pytest
import torch

from benchmarks.common import radio_mix
from soc_sim.api import scenario_of
from soc_sim.schedulers.learned.agents.decima import DecimaNetwork
from soc_sim.schedulers.learned.agents.masa import MasaNetwork
from soc_sim.schedulers.learned.agents.pair_policy import PairPolicy
from soc_sim.schedulers.learned.agents.scarl import ScarlNetwork
from soc_sim.schedulers.learned.agents.socrates import Socrates, SocratesNetwork, SocratesRecipe
from soc_sim.schedulers.learned.training import episodes
from soc_sim.schedulers.learned.training.episodes import EpisodeConfig, roll_out
from soc_sim.study.study import load_study
from tests.builders import poisson

LINKED = {
    "random_soc": {"pes": 3},
    "interconnect": {"links": [{"between": ["p0", "p2"], "bandwidth": 0.05}]},
}
DRAWN = [{"generated": {"tasks": 12, "ccr": 3, "seed": "job"}}]
SYSTEMS = {
    "classic": (
        "classic_soc",
        {
            "apps": ["classic"],
            "arrivals": poisson(30),
            "jobs": 9,
            "capacity": 3,
            "when_full": "pause",
        },
    ),
    "radio": ("ds3_soc", radio_mix(5, 40)),
    "noisy": ("ds3_soc", radio_mix(4, 40, noise={"cv": 0.3})),
    "drawn": ({"random_soc": {}}, {"apps": DRAWN, "arrivals": poisson(60), "jobs": 8}),
    "unequal links": (LINKED, {"apps": DRAWN, "arrivals": poisson(60), "jobs": 8}),
}


class Greedy(torch.nn.Module):
    def forward(self, graphs):
        return -graphs.pairs[:, 2] - graphs.pairs[:, 5]


POLICIES = {
    "masa": lambda _: MasaNetwork(rich=True, width=4, rounds=1),
    "the paper's masa": lambda _: MasaNetwork(rich=False, width=4, rounds=1),
    "decima": lambda _: DecimaNetwork(rich=True),
    "scarl": lambda _: ScarlNetwork(),
    "socrates": lambda scenario: SocratesNetwork(**Socrates.shape(SocratesRecipe(), [scenario])),
    "planning": lambda _: PairPolicy(Greedy()),
    "late": lambda _: PairPolicy(Greedy(), "late"),
}


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("name", POLICIES)
def test_an_episode_is_the_same_on_both_engines(name, system, monkeypatch):
    with warnings.catch_warnings(action="ignore"):
        scenario = scenario_of(*SYSTEMS[system])
    torch.manual_seed(0)
    policy, on_simpy, play = POLICIES[name](scenario), [], episodes._play_on_simpy
    monkeypatch.setattr(episodes, "_play_on_simpy", lambda *a: on_simpy.append(a) or play(*a))
    for seed, horizon, head_start in ((0, math.inf, 0), (1, 100, 2)):
        config = EpisodeConfig(scenario, seed, horizon, head_start=head_start)
        ours, theirs = (
            roll_out(policy, [config._replace(may_compile=may)], None)[0] for may in (True, False)
        )
        assert [(s.time, s.choice) for s in ours.steps] == [
            (s.time, s.choice) for s in theirs.steps
        ]
        assert ours.jets().tolist() == theirs.jets().tolist()
        assert list(ours.task_finishes.values()) == list(theirs.task_finishes.values())
        batches = (policy.collate([step.observation for step in e.steps]) for e in (ours, theirs))
        for own, other in zip(*batches, strict=True):
            np.testing.assert_allclose(own, other, 1e-5, 1e-6)
    if "masa" not in name or system not in ("noisy", "unequal links"):
        assert len(on_simpy) == 2


def test_a_long_training_says_when_it_stays_on_simpy():
    workload = {"apps": ["classic"], "noise": {"cv": 0.1}}
    entries = [{"name": name, "train": {}} for name in ("masa", "decima")]
    study = load_study({"platform": "classic_soc", "workload": workload, "schedulers": entries})
    (warning,) = study.warnings
    assert "'masa' trains on SimPy, since the compiled engine lacks duplicates together" in warning
