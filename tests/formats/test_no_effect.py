"""A setting that does nothing gets a warning, and one that does something gets none."""

import pytest

import soc_sim
from soc_sim.study.study import load_study
from tests.builders import FAULTS
from tests.studies import chain, platform, workload

LONE = {"name": "lone", "tasks": {"t": {"time": 5}}}
ONE_JOB = {"platform": platform(), "workload": {"apps": [chain("a")]}, "schedulers": ["heft"]}
UNLINKED = ONE_JOB | {"workload": workload(apps=[LONE])}
CLOUD = {
    "platform": {"random_cloud": {"clusters": 2, "queues": 1}},
    "workload": {"random_batches": {"count": 2}, "jobs": 3},
    "schedulers": ["eft"],
}
BATCH = {"q1": [{"data": 1e8, "cycles": 1e11}]}


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("ignored_columns", ["csv:1: these columns have no effect: deadline"]),
        ("one_pe_type", ["yaml:2: 'heterogeneity' cannot", "yaml:4: nothing in this study is"]),
    ],
)
def test_each_is_named_with_its_line(file, expected):
    for warning, words in zip(load_study(FAULTS / f"{file}.yaml").warnings, expected, strict=True):
        assert words in warning


def test_values_that_spell_one_thing_are_named_before_any_run():
    cases = {"a": None, "b": {"platform.pes.fast.accelerator": False}}
    (warning,) = load_study(ONE_JOB | {"sweep": {"case": cases}}).warnings
    assert "sweeping 'case' over a, b changes nothing" in warning


@pytest.mark.parametrize(
    ("experiment", "random"),
    [
        (ONE_JOB, False),
        (
            ONE_JOB
            | {"workload": {"apps": ["wifi_tx"]}, "platform": "ds3_soc", "schedulers": ["random"]},
            True,
        ),
        (ONE_JOB | {"workload": {"apps": [LONE], "noise": {"cv": 0.1}}}, True),
        (ONE_JOB | {"workload": {"apps": [LONE, chain("a")], "jobs": 9}}, True),
        (UNLINKED, True),
        (CLOUD, True),
        (CLOUD | {"workload": {"batches": [BATCH], "jobs": 3}}, False),
    ],
)
def test_seeds_are_warned_of_just_when_they_change_no_result(experiment, random):
    experiment = experiment | {"seeds": 4}
    assert bool(load_study(experiment).warnings) != random
    given = experiment["platform"], experiment["workload"], *experiment["schedulers"]
    runs = [soc_sim.simulate(*given, seed, trace=False) for seed in range(4)]
    assert (len({run.summary["mean_latency"] for run in runs}) > 1) == random


def test_an_unread_column_of_a_trace_is_named_in_a_single_run(tmp_path):
    (file := tmp_path / "t.csv").write_text("time,app,size\n0,lone,1\n")
    traced = {"apps": [LONE], "arrivals": {"process": "trace", "file": file}}
    with pytest.warns(soc_sim.InputWarning, match="no effect: size"):
        soc_sim.simulate(platform(), traced, "eft")


@pytest.mark.parametrize(
    ("key", "pes", "given"),
    [
        ("speed", {"p": {}, "a": {"accelerator": True, "speed": 2}}, {"apps": [LONE]}),
        ("ccr", {"p": {}}, {"apps": [{"random_dag": {"ccr": 2}}]}),
        ("bandwidth", {"p": {}, "q": {}}, {"apps": [{"random_dag": {"ccr": 0, "bandwidth": 2}}]}),
        (
            "gap",
            {"p": {}},
            workload(apps=[LONE | {"period": 9}], arrivals={"process": "periodic", "gap": 3}),
        ),
    ],
)
def test_a_key_with_nothing_to_act_on_is_named(key, pes, given):
    changes = {"platform": platform() | {"pes": pes}, "workload": given}
    (warning,) = load_study(ONE_JOB | changes).warnings
    assert f"{key!r} has no effect" in warning


@pytest.mark.parametrize(
    ("schedulers", "priority", "more", "warns"),
    [
        (["heft", "eft"], 1, {}, True),
        (["heft"], 1, {"capacity": 2, "when_full": "drop"}, True),
        (["heft"], 1, {"capacity": 2}, False),
        (["heft", "priority"], 1, {}, False),
        (["heft"], 0, {}, False),
    ],
)
def test_priorities_that_nothing_heeds(schedulers, priority, more, warns):
    apps = [{"app": LONE, "name": f"a{n}", "period": 9, "priority": n * priority} for n in (0, 1)]
    study = ONE_JOB | {"workload": {"apps": apps, "jobs": 9, **more}, "schedulers": schedulers}
    assert any("priorities differ" in text for text in load_study(study).warnings) == warns
