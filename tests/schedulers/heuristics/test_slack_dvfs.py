"""`slack_dvfs`: its rule by hand, and its savings on seeds that did not choose its margin."""

from pathlib import Path

import pytest
import yaml

import soc_sim
from soc_sim import InputError, InputWarning, simulate
from soc_sim.formats.files import bundled
from tests.builders import one_task, poisson

LEVELS = [{"mhz": mhz, "volts": 0.5 + mhz / 2000} for mhz in (250, 500, 750, 1000)]
CPU = {"power": {"busy": 2, "idle": 0.1}, "levels": LEVELS, "governor": "scheduler"}
CHIP = {"pes": {"cpu": CPU}}


@pytest.mark.parametrize(
    ("deadline", "margin", "finish"),
    [(20, 0, 30), (39, 0, 30), (40, 0, 40), (70, 0, 60), (70, 0.2, 40), (70, 1, 30), (999, 0, 120)],
)
def test_it_takes_the_slowest_level_that_is_in_time(deadline, margin, finish):
    run = simulate(CHIP, one_task(30, deadline=deadline), {"name": "slack_dvfs", "margin": margin})
    assert run.summary["makespan"] == finish


def test_it_leaves_other_governors_clocks_alone():
    platform = {"pes": {"cpu": CPU, "fixed": {**CPU, "governor": 750}}}
    run = simulate(platform, one_task({"cpu": 30}, deadline=999), "slack_dvfs")
    assert set(zip(run.domains.domain, run.domains.mhz, strict=True)) == {
        ("cpu", 250),
        ("fixed", 750),
    }


def test_it_warns_when_it_has_no_clock_or_no_deadline():
    with pytest.warns(InputWarning, match="'governor: scheduler'"):
        simulate("ds3_soc", one_task(30, deadline=999), "slack_dvfs")
    with pytest.warns(InputWarning, match="'deadline'"):
        assert simulate(CHIP, one_task(30), "slack_dvfs").summary["makespan"] == 30


def test_the_command_warns_too(cli):
    experiment = {"platform": CHIP, "workload": {"apps": [one_task(30)]}}
    Path("idle.yaml").write_text(yaml.safe_dump({**experiment, "schedulers": ["slack_dvfs"]}))
    printed = cli("check", "idle.yaml")
    assert "'slack_dvfs' will slow nothing" in printed.err


def test_a_margin_is_a_share():
    with pytest.raises(InputError, match="from 0 to 1"):
        simulate(CHIP, one_task(30, deadline=99), {"name": "slack_dvfs", "margin": 20})


@pytest.mark.parametrize("seeds", [1, pytest.param(3, marks=pytest.mark.deep)])
def test_it_saves_energy_on_the_radio_mix(seeds):
    experiment = yaml.safe_load(bundled("experiment")["governors"].read_text())
    del experiment["sweep"]["case"]["powersave"], experiment["sweep"]["case"]["1000 MHz"]
    overrides = {"workload.jobs": 200, "seeds": seeds, "trace": False}
    summary = soc_sim.run(experiment, overrides=overrides, workers=1).summary
    means = summary.groupby("case")[["energy", "miss_rate"]].mean()
    assert means.miss_rate["scheduler"] <= 0.01
    assert means.energy["scheduler"] < means.energy["ondemand"]
    assert means.energy["scheduler"] <= 0.85 * means.energy["performance"]


def test_it_saves_energy_on_separate_clocks_under_noise():
    platform = {"pes": {"cpu": {**CPU, "count": 4, "per_clock": 1}}}
    workload = {
        "apps": [{"app": {"random_dag": {"heterogeneity": 0, "ccr": 0}}, "deadline": 300}],
        "arrivals": poisson(250),
        "jobs": 200,
        "noise": {"cv": 0.2},
    }
    ours = simulate(platform, workload, "slack_dvfs").summary
    platform["pes"]["cpu"]["governor"] = "performance"
    full_speed = simulate(platform, workload, "heft").summary
    assert ours["miss_rate"] <= 0.02
    assert ours["energy"] <= 0.85 * full_speed["energy"]
