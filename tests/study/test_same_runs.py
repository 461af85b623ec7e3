"""Swept values that gave the same runs are named, and no others."""

import re
import warnings

import pytest

import soc_sim
from soc_sim.api import outputs
from soc_sim.study.study import load_study
from tests.builders import FAULTS, cpus
from tests.formats.test_no_effect import CLOUD, LONE, ONE_JOB, UNLINKED
from tests.studies import workload

STREAM = ONE_JOB | {"workload": workload()}
LONE_JOB = ONE_JOB | {"platform": cpus(), "workload": {"apps": [LONE]}}


@pytest.fixture(autouse=True)
def _without_comparisons(monkeypatch):
    """They take most of a small study's time."""
    monkeypatch.setattr(outputs, "write_comparison", lambda results, store: None)


def alike(experiment, sweep):
    """By swept path, the values that a warning names."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        soc_sim.run(experiment | {"sweep": sweep}, workers=1)
    pattern = r"sweeping '(.*)' over (.*) (?:gave the same runs|changes nothing)"
    texts = [str(each.message) for each in caught if each.category is soc_sim.InputWarning]
    return re.findall(pattern, "\n".join(texts))


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("speed_ignored", "yaml:4: sweeping 'platform.pes.a15.speed' over 0.25, 1, 4 gave the"),
        ("unused_bus", "yaml:9: sweeping 'platform.interconnect.bandwidth' over 2, 8 gave the"),
    ],
)
def test_the_line_is_named_for_new_and_reused_runs(cli, file, words):
    printed = cli("run", FAULTS / f"{file}.yaml", "--out", "out", "--workers", 1)
    assert (printed.status, printed.err.count(words)) == (0, 1)
    with pytest.warns(soc_sim.InputWarning, match=words) as caught:
        soc_sim.run(FAULTS / f"{file}.yaml", "out", workers=1)
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.parametrize(
    ("experiment", "path", "values", "named"),
    [
        (ONE_JOB, "platform.pes.fast.speed", [1, 2], ""),
        (ONE_JOB, "platform.pes.fast.speed", [1, 1.000001], ""),
        (ONE_JOB, "platform.name", ["a", "b"], "a, b"),
        (ONE_JOB, "platform.interconnect.model", ["ideal", "shared"], ""),
        (UNLINKED, "platform.interconnect.bandwidth", [1, 2], "1, 2"),
        (UNLINKED, "platform.interconnect.latency", [1, 2], "1, 2"),
        (UNLINKED, "workload.apps.lone.weight", [1, 2], "1, 2"),
        (STREAM, "platform.interconnect.bandwidth", [1, 2], ""),
        (STREAM, "schedulers.heft.replan", [False, True], ""),
        (STREAM, "workload.apps.long.weight", [1, 2], ""),
        (STREAM, "workload.apps.long.deadline", [10, 20], ""),
        (STREAM, "workload.arrivals.mean_gap", [1, 2], ""),
        (STREAM, "workload.capacity", [1, 30], ""),
        (STREAM, "workload.capacity", [1, 30, 40], "30, 40"),
        (CLOUD, "workload.random_batches.count", [1, 2], "1, 2"),
        (CLOUD, "workload.random_batches.tasks_per_queue", [1, 2], ""),
        (CLOUD, "platform.random_cloud.seed", [1, 2], ""),
        (LONE_JOB, "platform.pes.cpu.area", [1, 2], ""),
        (LONE_JOB, "platform.pes.cpu.count", [2, 3], ""),
    ],
)
def test_a_sweep_is_judged_by_its_figures(experiment, path, values, named):
    assert alike(experiment, {path: values}) == ([(path, named)] if named else [])


def test_a_value_that_matters_at_some_other_setting_is_no_slip():
    assert (
        alike(ONE_JOB, {"platform.pes.fast.count": [0, 1], "platform.pes.fast.speed": [1, 2]}) == []
    )


def test_infeasible_points_tell_nothing():
    experiment = ONE_JOB | {"workload": {"apps": [{"tasks": {"t": {"time": {"fast": 1}}}}]}}
    sweep = {"platform.pes.fast.count": [0, 1], "platform.pes.fast.speed": [1, 2]}
    assert alike(experiment, sweep) == [("platform.pes.fast.speed", "1, 2")]
    none = {"platform.pes.fast.count": 0}
    assert alike(experiment, {"case": {"able": None, "a": none, "b": none}}) == []


class Broken:
    def __init__(self, level: int = 0):
        pass

    def decide(self, events, view):
        raise RuntimeError("broken")


def test_failed_runs_tell_nothing():
    experiment = LONE_JOB | {"schedulers": ["eft", {"name": Broken, "label": "broken"}]}
    assert alike(experiment, {"platform.interconnect.latency": [1, 2]}) == []
    assert alike(experiment, {"schedulers.broken.level": [1, 2]}) == []


def test_only_the_scheduler_whose_option_is_swept_is_judged():
    both, sweep = {"schedulers": ["eft", "heft"]}, {"schedulers.heft.replan": [False, True]}
    assert alike(STREAM | both, sweep) == []
    assert alike(LONE_JOB | both, sweep) == [("schedulers.heft.replan", "False, True")]


def test_values_that_spell_one_thing_are_named_once():
    cases = {"a": None, "b": {"platform.pes.cpu.speed": 1}}
    assert alike(LONE_JOB, {"case": cases}) == [("case", "a, b")]


def test_a_value_must_be_tried_with_all_the_other_settings():
    sweep = {"platform.interconnect.latency": [1, 2], "platform.pes.cpu.speed": [1, 2]}
    experiment = load_study(LONE_JOB | {"sweep": sweep}).experiment
    points = list(experiment.points())
    path = "platform.interconnect.latency"
    assert experiment.alike_values(path, points, ["same"] * 4) == [1, 2]
    assert experiment.alike_values(path, points[::2], ["same"] * 2) == []
