"""On a stream, each baseline takes account of the work that is already there."""

import pytest
from hypothesis import given, settings

import soc_sim
from soc_sim import simulate
from tests.builders import FAULTS, cpus, periodic, systems


def test_cpop_spreads_critical_paths_over_equal_pes():
    chain = {"tasks": {"a": {"time": 5}, "b": {"time": 5, "after": {"a": 9}}}}
    run = simulate(
        cpus(4, bandwidth=1), {"apps": [chain], "arrivals": periodic(3), "jobs": 20}, "cpop"
    )
    assert run.summary["mean_jet"] == 10


@pytest.mark.parametrize("scheduler", ["optimal", "mopso"])
def test_a_search_uses_an_idle_gap(scheduler):
    results = soc_sim.run(
        FAULTS / "idle_gap.yaml", overrides={"schedulers": [scheduler]}, workers=1
    )
    assert list(results.run(scheduler).jobs.jet) == [101, 10]


@settings(max_examples=25)
@given(systems())
def test_a_search_gets_the_finish_that_it_timed_among_the_gaps(system):
    run = simulate(*system, {"name": "mopso", "particles": 8, "iterations": 3})
    assert run.check() == []
    assert list(run.pareto.query("chosen").latency) == list(run.jobs.jet.dropna())
    assert simulate(*system, {"name": "optimal", "limit": 0.01}).check() == []


@pytest.mark.parametrize(
    ("anneal", "iterations"),
    [({"moves": 5000}, 15), pytest.param({}, 40, marks=pytest.mark.deep)],
)
def test_on_a_busy_cloud_the_searches_count_its_load(anneal, iterations):
    schedulers = [
        "eft",
        "round_robin",
        {"name": "anneal", **anneal},
        {"name": "mopso", "iterations": 20},
        {"name": "mhdnnl", "train": {"iterations": iterations}},
        {"name": "mopso", "iterations": 20, "preset": "paper", "label": "paper"},
    ]
    overrides = {"schedulers": schedulers}
    results = soc_sim.run(FAULTS / "busy_cloud.yaml", overrides=overrides, workers=1)
    cost = results.summary.groupby("scheduler")["cost"].mean()
    assert cost["anneal"] <= cost["eft"]
    assert max(cost["mopso"], cost["mhdnnl"]) < cost["round_robin"] < cost["paper"]


def test_ready_deft_copies_a_parent_rather_than_wait_for_its_data():
    tasks = {"a": {"time": 1}, **{name: {"time": 5, "after": {"a": 20}} for name in "bc"}}
    run = simulate(cpus(2, bandwidth=1), {"tasks": tasks}, "ready_deft")
    assert (run.summary["makespan"], run.summary["duplicates"]) == (7, 1)
    assert list(run.tasks.assigned) == [0, 1, 1, 1]
