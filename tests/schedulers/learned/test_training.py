"""The `train` command, weights files and the bundled weights."""

import json
import math
import re
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import soc_sim
from soc_sim import InputError, simulate
from soc_sim.formats.files import bundled
from soc_sim.schedulers.learned.learner import BUNDLED_WEIGHTS, read_weights, write_weights
from soc_sim.schedulers.learned.training.ppo import PolicyTrainer
from soc_sim.study.stored.findings import tables_of
from soc_sim.study.study import load_study
from tests.builders import RADIO_OPTIMA, cpus, poisson

BRIEF = {"iterations": 6, "validate_every": 2, "episodes": 4, "validation_episodes": 2}
# As the guide to learning gives it.
SLOWER_MASA = {"minibatches": 4, "learning_rate": 3e-3, "iterations": 160}
ONE_STREAM = {
    "platform": "classic_soc",
    "workload": {
        "apps": [{"random_dag": {"tasks": 4, "shape": 2}}],
        "arrivals": poisson(60),
        "jobs": 5,
        "capacity": 3,
    },
}


def train(cli, out, *more):
    recipe = {**BRIEF, "minibatches": 2, "episode_time": 200}
    experiment = {**ONE_STREAM, "schedulers": [{"name": "masa", "train": recipe}]}
    Path("e.yaml").write_text(json.dumps(experiment))
    return cli("train", "e.yaml", "--scheduler", "masa", "--out", out, *more)


def stream(apps, gap, jobs):
    return {
        "apps": apps,
        "arrivals": poisson(gap),
        "jobs": jobs,
        "capacity": 3,
        "when_full": "pause",
    }


def test_training_repeats_exactly_even_across_an_interrupt(cli, monkeypatch):
    assert train(cli, "whole.safetensors").status == 0
    step, seen = PolicyTrainer.step, []

    def interrupted(self, iteration):
        seen.append(iteration)
        if seen == [0, 1, 2, 3]:
            raise KeyboardInterrupt
        return step(self, iteration)

    monkeypatch.setattr(PolicyTrainer, "step", interrupted)
    assert train(cli, "resumed.safetensors").status == 130
    assert not Path("resumed.safetensors").exists()
    assert "unfinished training" in train(cli, "resumed.safetensors", "--set=train.seed=1").err
    assert train(cli, "resumed.safetensors").status == 0
    assert seen[4:] == [2, 3, 4, 5]
    assert Path("resumed.safetensors").read_bytes() == Path("whole.safetensors").read_bytes()
    curves = [pd.read_csv(f"{name}.training/curve.csv") for name in ("whole", "resumed")]
    assert curves[0].drop(columns="seconds").equals(curves[1].drop(columns="seconds"))
    assert Path("whole.training/curve.png").exists()
    assert any(Path("whole.training/tensorboard").glob("events.*"))

    assert "whole.previous.safetensors" in train(cli, "whole.safetensors", "--set=train.seed=1").err
    assert Path("whole.safetensors").read_bytes() != Path("resumed.safetensors").read_bytes()


def test_an_experiment_trains_for_each_point_and_caches(cli, monkeypatch):
    recipe = {**BRIEF, "iterations": 1}
    schedulers = [
        {"name": "scarl", "train": recipe},
        {"name": "scarl", "label": "once", "train": {**recipe, "across": "all"}},
    ]
    workload = {**ONE_STREAM["workload"], "when_full": "pause"}
    experiment = {**ONE_STREAM, "workload": workload, "schedulers": schedulers}
    experiment["sweep"] = {"workload.capacity": [1, 2]}
    first = soc_sim.run(experiment, "out", workers=1).summary
    assert [re.search("capacity (.*PEs)", text)[1] for text in first.trained_on[:2]] == [
        "1 (pause); 3 PEs",
        "1 (pause), 2 (pause); 3 PEs",
    ]
    kept = {path.name for path in Path("out/training").iterdir()}
    assert kept == {"capacity=1-scarl", "capacity=2-scarl", "once"}
    assert Path("out/figures/training.png").exists()
    monkeypatch.setattr("soc_sim.schedulers.learned.learner.Learner.fit", pytest.fail)
    assert soc_sim.run(experiment, workers=1).summary.mean_jet.equals(first.mean_jet)


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[-5] ^= 1
    path.write_bytes(content)


def with_version_2(path):
    with safe_open(path, "pt") as file:
        metadata = json.loads(file.metadata()["soc_sim"])
    tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
    save_file(tensors, path, {"soc_sim": json.dumps({**metadata, "version": 2})})


def rewritten(change):
    def spoil(path):
        tensors, metadata = read_weights(path, "masa")
        change(tensors)
        write_weights(path, tensors, metadata)

    return spoil


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "not a safetensors file"),
        (lambda path: path.write_bytes(b"\x80\x04pickle"), "not a safetensors file"),
        (flip_a_bit, "checksum"),
        (with_version_2, "version 2 is newer"),
        (rewritten(lambda tensors: tensors.pop("lift.bias")), "do not make a masa network"),
        (rewritten(lambda tensors: tensors["lift.bias"].fill_(math.nan)), "not finite"),
        (
            lambda p: p.write_bytes((BUNDLED_WEIGHTS / "scarl-classic.safetensors").read_bytes()),
            "for 'scarl'",
        ),
        (Path.unlink, "there is no file"),
    ],
)
def test_bad_weights_never_become_a_silent_random_policy(tmp_path, spoil, message):
    path = tmp_path / "w.safetensors"
    path.write_bytes((BUNDLED_WEIGHTS / "masa-classic.safetensors").read_bytes())
    spoil(path)
    with pytest.raises(InputError, match=message):
        simulate("classic_soc", "classic", {"name": "masa", "weights": path})


def test_only_socrates_is_tied_to_one_shape():
    workload = {"apps": [{"random_dag": {"tasks": 90, "shape": 8}}], "jobs": 2}
    for name in ("masa", "decima", "scarl"):
        assert simulate(cpus(17, bandwidth=1), workload, name).check() == []
    with pytest.raises(InputError, match="do not fit: they know classic"):
        simulate("classic_soc", workload, "socrates")


def test_the_bundled_classic_weights_beat_heft():
    workload = stream(["classic"], 60, 80)
    jets = {
        n: simulate("classic_soc", workload, n).summary["mean_jet"]
        for n in ("heft", "masa", "decima", "socrates", "scarl", "met")
    }
    assert jets["masa"] < 0.96 * jets["heft"]
    assert jets["decima"] < jets["heft"]
    assert max(jets["socrates"], jets["scarl"]) < jets["met"]


def test_the_bundled_radio_weights_are_far_from_random():
    workload = {**stream(list(RADIO_OPTIMA), 100, 20), "noise": {"cv": 0.1}}
    random = simulate("ds3_soc", workload, "random").summary["mean_jet"]
    for name in ("masa", "decima", "socrates", "scarl"):
        run = simulate("ds3_soc", workload, {"name": name, "overhead": {"task": 0.1}})
        assert run.summary["mean_jet"] < random / 2
        assert "on ds3_soc" in run.summary["trained_on"]
        assert run.check() == []


@pytest.mark.parametrize(
    "workload", [*RADIO_OPTIMA, {**stream(list(RADIO_OPTIMA), 60, 40), "capacity": 12}]
)
def test_socrates_is_within_a_tenth_of_met_on_the_radio_applications(workload):
    met, socrates = (
        simulate("ds3_soc", workload, name).summary["mean_jet"] for name in ("met", "socrates")
    )
    assert socrates <= 1.1 * met


@pytest.mark.parametrize("setup", ["classic", "radio"])
def test_each_bundled_file_was_made_by_its_experiments_recipe(setup):
    for run in load_study(bundled("experiment")[f"train_{setup}"]).runs[:4]:
        training = run.plugin.training
        _, metadata = read_weights(
            BUNDLED_WEIGHTS / f"{run.plugin.label}-{setup}.safetensors", run.plugin.label
        )
        expected = training.recipe
        if (run.plugin.label, setup) == ("masa", "classic"):
            expected = type(expected).model_validate(SLOWER_MASA)
        assert training.learner.recipe.model_validate(metadata.recipe) == expected
        assert metadata.trained_on == training.trained_on


def test_without_the_extra_the_install_command_is_given(cli, monkeypatch):
    monkeypatch.setattr(
        "soc_sim.study.plugins.loader.find_spec", lambda n: n != "torch" and find_spec(n)
    )
    printed = cli("run", "demo")
    assert printed.status == 2
    assert 'pip install ".[learn]"' in printed.err


def test_train_false_is_not_taken_for_a_recipe():
    with pytest.raises(InputError, match="leave 'train' out"):
        simulate("classic_soc", "classic", {"name": "masa", "train": False})


def test_training_across_a_sweep_leaves_out_its_infeasible_points():
    experiment = {
        "platform": {"pes": {"cpu": {}, "acc": {"accelerator": True}}},
        "workload": {"apps": [{"tasks": {"t": {"time": {"acc": 1}}}}]},
        "schedulers": [{"name": "scarl", "train": {**BRIEF, "across": "all"}}],
        "sweep": {"platform.pes.acc.count": [0, 1, 2]},
    }
    with pytest.warns(soc_sim.InputWarning, match="infeasible"):
        summary = soc_sim.run(experiment).summary
    assert list(summary["status"]) == ["infeasible", "ok", "ok"]
    assert "; 2, 3 PEs" in summary["trained_on"][1]


def test_a_policy_that_never_had_a_choice_was_trained_on_nothing():
    one_task = {"tasks": {"only": {"time": 1}}}
    summary = simulate(cpus(), one_task, {"name": "masa", "train": BRIEF}).summary
    assert summary["trained_on"] == "nothing"


def test_a_training_that_gained_nothing_says_so():
    entry = {"name": "masa", "train": {**BRIEF, "learning_rate": 1e-12}}
    experiment = {
        "platform": "classic_soc",
        "workload": {"apps": ["classic"]},
        "schedulers": [entry, "masa"],
    }
    entry["label"] = "idle"
    notes = tables_of(soc_sim.run(experiment, workers=1))[0].notes
    assert notes[-1] == "idle: in 1 run, its training validated no better than no training."
