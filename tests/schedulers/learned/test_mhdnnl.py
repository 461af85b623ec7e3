"""MHDNNL learns, is cached, and refuses weights that do not fit."""

import os
from pathlib import Path

import pandas as pd
import pytest
import torch

from soc_sim import InputError, simulate
from soc_sim.api import scenario_of
from soc_sim.schedulers.learned.learner import read_weights
from soc_sim.schedulers.learned.mhdnnl import (
    LOAD_INPUTS,
    Ensemble,
    Mhdnnl,
    MhdnnlNetworks,
    MhdnnlRecipe,
)
from tests.builders import poisson

WORKLOAD = {"random_batches": {"count": 20}}
FLUID = {"random_cloud": {"queues": 4, "clusters": 3}, "sharing": "fluid"}
BRIEF = {"name": "mhdnnl", "train": {"iterations": 2}}
DECIMA = "soc_sim.schedulers.learned.agents.decima"


def generated(queues, clusters):
    return {"random_cloud": {"queues": queues, "clusters": clusters}}


def cost(scheduler):
    return simulate(generated(4, 3), WORKLOAD, scheduler).summary["cost"]


def test_the_default_comes_near_the_optimum_from_scratch():
    trained, untrained = (cost({"name": "mhdnnl", "train": {"iterations": n}}) for n in (25, 0))
    assert trained < 1.05 * cost("anneal") < 0.9 * cost("round_robin")
    assert trained < 0.95 * untrained


def test_the_paper_preset_imitates_its_own_best_proposals_once_the_memory_is_half_full():
    cost({"name": "mhdnnl", "preset": "paper", "train": {"iterations": 120}})
    curve = pd.read_csv(next(Path(os.environ["SOC_SIM_CACHE"]).glob("*/curve.csv")))
    assert curve.loss.first_valid_index() == 52
    assert curve.loss.iloc[-1] < curve.loss[52] / 2


def test_padding_never_takes_part_so_the_networks_keep_their_own_widths():
    ensemble = Ensemble(3, [[2], [5]], 1)
    ensemble(torch.randn(2, 64, 3)).sum().backward()
    assert not ensemble.weights[0].grad[0, :, 2:].any()
    assert not ensemble.weights[1].grad[0, 2:].any()
    assert ensemble.weights[0].grad[1].any(0).all()


def test_it_trains_once_for_a_platform(monkeypatch):
    brief = {"name": "mhdnnl", "train": {"iterations": 2}}
    first = cost(brief)
    monkeypatch.setattr("soc_sim.schedulers.learned.learner.Learner.fit", pytest.fail)
    assert cost(brief) == first
    assert len(list(Path(os.environ["SOC_SIM_CACHE"]).iterdir())) == 1


def test_weights_for_another_shape_are_refused(cli):
    options = ("--scheduler", "mhdnnl", "--out", "w.safetensors", "--set", "train.iterations=1")
    assert cli("train", "cloud_batches", *options).status == 0
    given = {"name": "mhdnnl", "weights": "w.safetensors"}
    summary = simulate(generated(10, 5), WORKLOAD, given).summary
    assert (summary["cost_evaluations"], summary["trained_on"][:19]) == (8, "batch on cloud_10x5")
    with pytest.raises(InputError, match="10 queues and 5 clusters, not 4 and 3"):
        cost(given)


def test_decisions_use_the_same_function_that_training_fits():
    torch.manual_seed(0)
    ensemble, rows = Ensemble(4, [[3, 5], [6, 2]], 2), torch.randn(2, 7, 4)
    for bias in ensemble.biases:
        torch.nn.init.normal_(bias)
    expected = ensemble(rows).detach().numpy()
    assert ensemble.in_numpy()(rows.numpy()) == pytest.approx(expected, abs=1e-5)


def test_a_training_that_ends_before_its_first_update_says_so():
    brief = {"name": "mhdnnl", "train": {"preset": "paper", "iterations": 3}}
    assert simulate(generated(4, 3), WORKLOAD, brief).summary["trained_on"] == "nothing"


def test_a_memory_too_small_for_the_threshold_still_counts_as_trained(monkeypatch):
    monkeypatch.setattr("soc_sim.schedulers.learned.mhdnnl._MOST_MEMORY_VALUES", 5000)
    brief = {"name": "mhdnnl", "train": {"preset": "paper", "iterations": 3}}
    assert simulate(generated(4, 3), WORKLOAD, brief).summary["trained_on"].startswith("batch on")


def stream(gap):
    return {"random_batches": {"count": 40, "tasks_per_queue": 3}, "arrivals": poisson(gap)}


def last_weights():
    files = Path(os.environ["SOC_SIM_CACHE"]).glob("*/weights.safetensors")
    return read_weights(max(files, key=os.path.getmtime), "mhdnnl")[0]


def test_on_overlapping_batches_it_beats_the_best_rule_and_its_untrained_self():
    entries = ["max_min", *({"name": "mhdnnl", "train": {"iterations": n}} for n in (0, 20))]
    rule, untrained, trained = (
        sum(simulate(FLUID, stream(8), entry, seed=seed).summary["cost"] for seed in range(3))
        for entry in entries
    )
    assert trained < 0.95 * min(rule, untrained)


def test_it_learns_about_load_only_where_it_meets_some():
    def heeds_load(workload):
        simulate(FLUID, workload, BRIEF)
        return bool(last_weights()["ensemble.weights.0"][:, LOAD_INPUTS].any())

    assert heeds_load(stream(8))
    assert not heeds_load(WORKLOAD)


def test_the_paper_preset_trains_alike_at_any_gap():
    def weights(gap):
        train = {"preset": "paper", "iterations": 3, "threshold": 10}
        simulate(FLUID, stream(gap), {"name": "mhdnnl", "train": train})
        return last_weights()["ensemble.weights.0"]

    assert weights(8).equal(weights(1000))


def test_under_load_it_still_trains_only_on_look_alikes_of_written_batches(monkeypatch):
    sizes, proposals = set(), MhdnnlNetworks.best_proposals

    def spy(self, batches):
        sizes.update(size for batch in batches for size in batch.data)
        return proposals(self, batches)

    batches = [{"time": time, "q1": [{"data": 3e8, "cycles": 1e11}]} for time in (0, 1, 2)]
    scenario = scenario_of(FLUID, {"batches": batches})
    monkeypatch.setattr(MhdnnlNetworks, "best_proposals", spy)
    Mhdnnl.trainer(MhdnnlRecipe(), [scenario]).step(0)
    assert len(sizes) >= 16
    assert 3e8 not in sizes

    sizes.clear()
    Mhdnnl.trainer(MhdnnlRecipe(task_sets=2), [scenario]).step(0)
    assert len(sizes) == 2


@pytest.mark.parametrize(("base", "name"), [("torch.nn", "Module"), (DECIMA, "Decima")])
def test_a_users_network_for_pes_is_refused_before_any_training(cli, base, name):
    Path("net.py").write_text(f"from {base} import {name}\nclass Net({name}): pass\n")
    schedulers = "--set=schedulers=[mhdnnl, net.py:Net]"
    for command in (["run"], ["train", "--scheduler", "Net", "--out", "w.safetensors"]):
        printed = cli(*command, "cloud_batches", schedulers)
        assert printed.status == 2
        assert "'Net' trains only on PEs; on clusters, use mhdnnl, or" in printed.err
        assert "observation='graph'" in printed.err
    assert not list(Path(os.environ["SOC_SIM_CACHE"]).glob("*"))
