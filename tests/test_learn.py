"""A user's own network, on the bundled agents' trainer."""

from pathlib import Path

import pandas as pd
import pytest
import torch

import soc_sim
from soc_sim import InputError, simulate
from soc_sim.api import scenario_of
from soc_sim.engines.processes.simulation import Simulation
from soc_sim.schedulers.learned.agents.pair_policy import PairPolicy
from soc_sim.schedulers.learned.scene import ViewScene
from soc_sim.schedulers.learned.training.ppo import PolicyTrainer
from soc_sim.study.study import load_study

NETWORK = """
import torch
from soc_sim.learn import PAIR_FEATURES

class Linear(torch.nn.Module):
    def __init__(self, gain=10):
        super().__init__()
        self.gain = torch.tensor(float(gain))
        self.layer = torch.nn.Linear(len(PAIR_FEATURES), 1)
        torch.nn.init.zeros_(self.layer.weight)
        self.dropout = torch.nn.Dropout()

    def forward(self, graphs):
        from helper import seen
        return self.gain * self.layer(self.dropout(seen(graphs)))
"""
PLATFORM = {"random_soc": {"pes": 3}}
GRAPHS = {"apps": [{"random_dag": {"tasks": 8, "seed": "run"}}]}
BRIEF = {"iterations": 2, "episodes": 4, "validation_episodes": 2, "validate_every": 1}


@pytest.fixture(autouse=True)
def _files(cli):
    Path("net.py").write_text(NETWORK)
    Path("helper.py").write_text("def seen(graphs):\n    return graphs.pairs\n")


def experiment(*schedulers, **more):
    return {"platform": PLATFORM, "workload": GRAPHS, "schedulers": list(schedulers), **more}


def entry(**recipe):
    return {"name": "net.py:Linear", "train": {**BRIEF, **recipe}}


def training_of(scheduler):
    return load_study(experiment(scheduler)).runs[0].plugin.training


def test_imitation_takes_a_network_from_nothing_to_near_its_expert():
    taught = entry(iterations=8, episodes=8, imitate="heft", imitation=1, learning_rate=0.03)
    untrained = {**entry(iterations=0), "label": "untrained"}
    summary = soc_sim.run(experiment("heft", taught, untrained, seeds=20), workers=1).summary
    means = summary.groupby("scheduler").makespan.mean()
    assert means["Linear"] < 1.1 * means["heft"] < 0.9 * means["untrained"]


def test_the_train_command_resumes_and_its_weights_run(cli, monkeypatch):
    Path("e.yaml").write_text(str(experiment(entry(imitate="peft", network={"gain": 2}))))
    command = ("train", "e.yaml", "--scheduler", "Linear", "--out")
    assert cli(*command, "whole.safetensors").status == 0
    step, stops = PolicyTrainer.step, [1]

    def interrupted(self, iteration):
        if iteration in stops:
            stops.clear()
            raise KeyboardInterrupt
        return step(self, iteration)

    monkeypatch.setattr(PolicyTrainer, "step", interrupted)
    assert [cli(*command, "w.safetensors").status for _ in range(2)] == [130, 0]
    assert Path("w.safetensors").read_bytes() == Path("whole.safetensors").read_bytes()
    assert list(pd.read_csv("w.training/curve.csv").imitation_loss.notna()) == [False, True, False]
    run = simulate("ds3_soc", "wifi_tx", {"name": "net.py:Linear", "weights": "w.safetensors"})
    assert run.check() == []
    assert run.summary["trained_on"].startswith("random_8_run on random_soc")


@pytest.mark.parametrize("file", ["net.py", "helper.py"])
def test_the_cache_notices_a_change_to_the_code(file):
    before = training_of(entry()).key
    assert training_of(entry()).key == before
    Path(file).write_text(Path(file).read_text() + "\nCHANGED = True\n")
    assert training_of(entry()).key != before


def test_each_episode_draws_its_own_graph():
    training = training_of(entry())
    trainer = training.learner.trainer(training.recipe, training.scenarios)
    configs = trainer.curriculum.validation()
    assert len({str(c.scenario.for_seed(c.seed).graphs[0].times) for c in configs}) == 2


def test_a_subclass_of_decima_trains_beside_a_network_in_workers():
    Path("mine.py").write_text(
        "from soc_sim.schedulers.learned.agents.decima import Decima\nclass Mine(Decima): ...\n"
    )
    both = experiment({"name": "mine.py:Mine", "train": BRIEF}, entry())
    summary = soc_sim.run(both, workers=2).summary
    assert list(summary.trained_on.str[:8]) == ["random_8"] * 2
    assert training_of("mine.py:Mine").key != training_of({"name": "decima", "train": {}}).key


def test_joined_observations_keep_their_own_rows():
    policy, seen = PairPolicy(torch.nn.Identity()), []
    for platform, workload in [("classic_soc", "classic"), ("ds3_soc", "wifi_tx")]:
        simulation = Simulation(scenario_of(platform, workload))
        simulation.advance()
        seen.append(next(policy.act(ViewScene(simulation.view, policy.action))).observation)
    graphs = policy.collate(seen)
    for task, pe in (graphs.pair_index, graphs.run_index):
        assert graphs.task_batch[task].equal(graphs.pe_batch[pe])
    assert graphs.task_batch[graphs.edge_index[0]].equal(graphs.task_batch[graphs.edge_index[1]])
    assert graphs.task_batch[graphs.edge_index[0]].bincount()[0] == 15


@pytest.mark.parametrize(
    ("seen", "recipe", "message"),
    [
        ("graphs.pairs[1:]", {}, "one score for each pair"),
        ("graphs.pairs / 0", {}, "not a finite number"),
        ("graphs.pairs", {"network": {"gian": 1}}, "gian"),
    ],
)
def test_a_faulty_network_is_told_what_is_wrong(seen, recipe, message):
    Path("helper.py").write_text(f"def seen(graphs):\n    return {seen}\n")
    with pytest.raises(InputError, match=message):
        simulate(PLATFORM, GRAPHS, entry(**recipe))


def test_the_train_command_refuses_a_scheduler_that_cannot_learn(cli):
    Path("rule.py").write_text("class Rule:\n    def decide(self, events, view): ...\n")
    printed = cli("train", "demo", "--scheduler", "rule.py:Rule", "--out", "w.safetensors")
    assert printed.status == 2
    assert "train" in printed.err
