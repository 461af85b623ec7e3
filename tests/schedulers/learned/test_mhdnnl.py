"""MHDNNL learns, is cached, and refuses weights that do not fit."""

import os
from pathlib import Path

import pandas as pd
import pytest
import torch

from soc_sim import InputError, simulate
from soc_sim.schedulers.learned.mhdnnl import Ensemble

WORKLOAD = {"random_batches": {"count": 20}}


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
