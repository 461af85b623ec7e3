"""The tuner, on problems whose best setting is known."""

from pathlib import Path

import pytest
import yaml

import soc_sim
from soc_sim import Assign, InputError, Rule, simulate, tunable
from soc_sim.model.fields import SEED_LIMIT
from soc_sim.schedulers.weights import read_arrays
from soc_sim.study.plugins import tuning
from tests.builders import FAULTS, cpus, one_task, poisson

BRIEF = {"iterations": 15, "population": 8, "jobs": 60}
# Serving the short job first is best for the mean, and worst for the long job.
MIX = {"apps": [one_task(1, "short"), one_task(9, "long")], "arrivals": poisson(6), "jobs": 200}


class BySize(Rule):
    when = "pe_free"
    size: float = tunable(0, -1, 1)

    def order(self, task):
        return self.size * task.least_time


class Bowl:
    """No rule. Its own metric is least at known values."""

    own_metrics = ("height",)
    shift = tunable(0.0, -5, 5)

    def __init__(self, scale=tunable(1.0, 0.001, 1000), count=tunable(1, 0, 9)):
        self.height = (self.shift - 2) ** 2 + abs(scale / 0.02 - 1) + abs(count - 9)

    def decide(self, events, view):
        for task in view.ready:
            yield Assign(task, view.resources[0])


def tuned_values(entry, workload=MIX):
    return yaml.safe_load(f"{{{simulate(cpus(), workload, entry).summary['tuned_values']}}}")


@pytest.mark.parametrize(
    ("metric", "sign"), [("mean_jet", 1), ("long.mean_latency", -1), ("short.p95_latency", 1)]
)
def test_it_aims_at_the_metric_that_is_named(metric, sign):
    assert tuned_values({"name": BySize, "train": {**BRIEF, "metric": metric}})["size"] * sign > 0


def test_any_scheduler_is_tuned_in_whole_numbers_and_by_ratios():
    entry = {"name": Bowl, "train": {"metric": "height", "iterations": 90}}
    found = tuned_values(entry, one_task(1))
    assert found == pytest.approx({"shift": 2, "scale": 0.02, "count": 9}, rel=0.05)
    assert type(found["count"]) is int


def test_an_option_that_is_given_stays():
    entry = {"name": Bowl, "scale": 0.02, "count": 7, "train": {"metric": "height"}}
    summary = simulate(cpus(), one_task(1), entry).summary
    assert summary["height"] == pytest.approx(2, abs=0.01)
    assert summary["tuned_values"].startswith("shift: ")


def test_a_list_of_tunables_keeps_its_form():
    class Listed(Rule):
        when = "pe_free"
        weights = (tunable(0.0, -1, 1), 5)

        def order(self, task):
            return self.weights[0] * self.weights[1] * task.least_time

    first, second = tuned_values({"name": Listed, "train": BRIEF})["weights"]
    assert (first > 0, second) == (True, 5)


def test_it_never_meets_an_experiments_seed_and_compiles_a_rule(monkeypatch):
    met, real = set(), tuning.run_on

    def spy(engine, scenario, scheduler, seed, *others):
        met.add((engine, seed >= SEED_LIMIT))
        return real(engine, scenario, scheduler, seed, *others)

    monkeypatch.setattr(tuning, "run_on", spy)
    tuned_values({"name": BySize, "train": {**BRIEF, "iterations": 2}})
    assert met == {("compiled", True)}


@pytest.mark.filterwarnings("ignore:.*without .volts.")
def test_it_validates_on_the_system_that_really_runs(tmp_path):
    brief = {"schedulers.tuned.train": {"iterations": 1, "population": 4}, "workload.jobs": 30}
    file = FAULTS / "tuning_ignores_power.yaml"
    summary = soc_sim.run(file, tmp_path, overrides=brief, workers=1).summary
    (weights,) = tmp_path.glob("training/*/*.safetensors")
    real = summary.mean_jet[summary.scheduler == "tuned"].mean()
    # Without its throttle, the chip gives a quarter of that.
    assert read_arrays(weights, None)[1].progress["validation"] == pytest.approx(real, rel=0.25)


@pytest.mark.parametrize(("across", "tunings"), [({}, 2), ({"across": "all"}, 1)])
def test_the_commands_print_the_values_and_a_file_keeps_them(cli, across, tunings):
    source = Path(__file__).read_text()
    rule = source[source.index("class BySize") : source.index("class Bowl")]
    Path("by_size.py").write_text(f"from soc_sim import Rule, tunable\n{rule}")
    entry = {"name": "by_size.py:BySize", "train": BRIEF | across}
    sweep = {"workload.arrivals.mean_gap": [6, 8]}
    experiment = {"platform": cpus(), "workload": MIX, "schedulers": [entry], "sweep": sweep}
    Path("e.yaml").write_text(yaml.safe_dump(experiment))
    assert "Tuned BySize" in cli("run", "e.yaml", "--out=out", "--workers=1").out
    assert len(list(Path("out/training").iterdir())) == tunings
    printed = cli("train", "e.yaml", "--scheduler=BySize", "--out=w.safetensors").out
    values = yaml.safe_load(printed.split("Tuned BySize: ")[1].splitlines()[0])
    by_file, by_hand, untuned = (
        simulate(cpus(), MIX, {"name": entry["name"], **options}).summary["mean_jet"]
        for options in ({"weights": "w.safetensors"}, values, {})
    )
    assert by_file == by_hand < untuned
    overridden = {"name": entry["name"], "weights": "w.safetensors", "size": 0}
    assert simulate(cpus(), MIX, overridden).summary["tuned_values"] == ""


def test_one_tuning_cannot_cover_a_sweep_of_the_schedulers_own_option():
    experiment = {"platform": cpus(), "workload": MIX, "sweep": {"schedulers.a.overdue": [1, 2]}}
    entry = {"name": BySize, "label": "a", "train": {"across": "all"}}
    with pytest.raises(InputError, match=r"cannot cover schedulers\.a\.overdue"):
        soc_sim.run({**experiment, "schedulers": [entry]})


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"name": "eft", "train": {}}, "nothing to train; give an option a default by tunable"),
        ({"name": BySize, "size": 1, "train": {}}, "nothing to tune"),
        ({"name": BySize, "train": {"metric": "shrt.miss_rate"}}, "did you mean 'short'"),
        ({"name": BySize, "train": {"metric": "miss_rate"}}, "no such figure"),
        ({"name": BySize, "iterations": 3}, "go under 'train'"),
    ],
)
def test_a_wrong_entry_is_explained(entry, words):
    with pytest.raises(InputError, match=words):
        simulate(cpus(), MIX, entry)


def test_a_failure_names_the_values_that_were_tried():
    class Divides(BySize):
        def order(self, task):
            return task.age / self.size

    with pytest.raises(InputError, match=r"failed with size: 0\.0: .*ZeroDivisionError"):
        simulate(cpus(), MIX, {"name": Divides, "train": BRIEF})


@pytest.mark.parametrize("numbers", [(3, 0, 2), (1, 1, 1), (1, 0, float("inf")), ("a", 0, 1)])
def test_a_range_must_hold_its_default(numbers):
    with pytest.raises(InputError, match="needs"):
        tunable(*numbers)


def test_the_busiest_link_is_that_of_the_links_means(tmp_path):
    """Each run's one job keeps one of two links busy for 8 of its 10 µs."""
    apps = [
        {"name": to, "tasks": {"a": {"time": {"p": 1}}, "b": {"time": {to: 1}, "after": {"a": 8}}}}
        for to in "qr"
    ]
    links = [{"between": ["p", to], "bandwidth": 1} for to in "qr"]
    platform = {"pes": {name: {} for name in "pqr"}}
    platform["interconnect"] = {"model": "shared", "links": links}
    entry = {"name": "late_bind", "train": {"iterations": 0, "metric": "link_utilisation"}}
    workload = {"apps": apps, "jobs": 1, "arrivals": {"process": "poisson", "mean_gap": 50}}
    entry["train"]["jobs"] = 1
    soc_sim.run({"platform": platform, "workload": workload, "schedulers": [entry]}, tmp_path)
    (weights,) = tmp_path.glob("training/*/*.safetensors")
    assert 0.4 <= read_arrays(weights, None)[1].progress["validation"] < 0.7
