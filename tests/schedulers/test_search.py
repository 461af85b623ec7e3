"""`anneal`, `optimal` and the lower bounds."""

import itertools
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from soc_sim import InputError, simulate
from soc_sim.schedulers.search.anneal.scheduler import Anneal
from tests.builders import HEURISTICS, RADIO_OPTIMA, applications, cpus, poisson, systems
from tests.engines.processes.test_properties import Forecasts

OPTIMA = [("classic_soc", "classic", 73), *(("ds3_soc", *each) for each in RADIO_OPTIMA.items())]


@pytest.mark.parametrize(("platform", "app", "optimum"), OPTIMA)
def test_optimal_proves_the_known_optima_and_anneal_finds_them(platform, app, optimum):
    exact = simulate(platform, app, "optimal").summary
    assert (exact["makespan"], exact["proved"], exact["optimality_gap"]) == (optimum, True, 0)
    searched = simulate(platform, app, {"name": "anneal", "duplicate": False}).summary
    assert (searched["makespan"], searched["duplicates"]) == (optimum, 0)
    assert exact["jet_bound"] <= optimum


def test_duplication_beats_the_optimum_without_it():
    run = simulate("classic_soc", "classic", "anneal")
    assert run.summary["makespan"] < 73
    assert run.check() == []


def brute_force(tasks, pes, bandwidth):
    best = math.inf
    for order in itertools.permutations(tasks):
        if any(order.index(p) > order.index(name) for name in order for p in tasks[name]["after"]):
            continue
        for choice in itertools.product(*(tasks[name]["time"] for name in order)):
            free, end, where = dict.fromkeys(pes, 0), {}, dict(zip(order, choice, strict=True))
            for name, pe in where.items():
                after = tasks[name]["after"].items()
                inputs = [end[p] + (where[p] != pe) * volume / bandwidth for p, volume in after]
                free[pe] = end[name] = max([free[pe], *inputs]) + tasks[name]["time"][pe]
            best = min(best, max(end.values()))
    return best


@settings(max_examples=30)
@given(applications(["a", "b"], most_tasks=5), st.sampled_from([2, 3]))
def test_optimal_equals_brute_force(app, bandwidth):
    platform = {"pes": {"a": {}, "b": {}}, "interconnect": {"bandwidth": bandwidth}}
    with pytest.MonkeyPatch.context() as patch:
        # With no search behind its first guess, the solver must do the work.
        patch.setattr("soc_sim.schedulers.search.anneal.planner._MOST_PLACEMENTS", 0)
        summary = simulate(platform, app, "optimal").summary
    assert summary["makespan"] == pytest.approx(
        brute_force(app["tasks"], "ab", bandwidth), abs=1e-6
    )
    # Thirds cannot be whole ticks, so they may leave a sliver of a gap.
    assert summary["proved"] or (bandwidth == 3 and summary["optimality_gap"] < 1e-6)


def test_optimal_claims_no_more_than_it_knows():
    wide = {"random_dag": {"tasks": 40}}
    cut_short = simulate("classic_soc", wide, {"name": "optimal", "limit": 0.02}).summary
    assert not cut_short["proved"]
    assert 0 < cut_short["optimality_gap"] < 0.5
    stream = simulate("classic_soc", {"apps": ["classic"], "jobs": 2}, "optimal").summary
    assert not stream["proved"]
    assert "not for the stream" in stream["verdict"]
    noisy = simulate("classic_soc", {"apps": ["classic"], "noise": {"cv": 1}}, "optimal").summary
    assert not noisy["proved"]
    with pytest.raises(InputError, match="up to 500 tasks"):
        simulate("classic_soc", {"random_dag": {"tasks": 501}}, "optimal")


@settings(max_examples=60)
@given(systems(), st.booleans())
def test_anneals_plans_are_legal_and_run_as_forecast(system, duplicate):
    watched = Forecasts(Anneal(moves=300, duplicate=duplicate))
    run = simulate(*system, watched)
    assert run.check() == []
    assert watched.compared == len(run.tasks)
    assert duplicate or not run.summary["duplicates"]


@settings(max_examples=40)
@given(systems(), st.sampled_from(HEURISTICS))
def test_no_result_is_below_its_bound(system, heuristic):
    for scheduler in [heuristic, {"name": "anneal", "moves": 1000}]:
        summary = simulate(*system, scheduler, trace=False).summary
        assert summary["mean_jet"] >= summary["jet_bound"] * (1 - 1e-9)
        assert summary["makespan"] >= summary["makespan_bound"] * (1 - 1e-9)


def test_the_bounds_are_tight_on_plain_cases():
    wide = {"tasks": {name: {"time": 6} for name in "abc"}}
    platform = {"pes": {"fast": {"speed": 2}, "slow": {}}}
    summary = simulate(platform, {"apps": [wide], "jobs": 4}, "anneal").summary
    assert summary["jet_bound"] == pytest.approx(6, rel=0.02)
    assert summary["makespan_bound"] == pytest.approx(24, rel=0.02)
    assert simulate("ds3_soc", "range_detection", "heft").summary["jet_bound"] == 176
    assert math.isnan(
        simulate(cpus(), {"apps": [wide], "noise": {"cv": 1}}, "eft").summary["bound_gap"]
    )


@settings(max_examples=40)
@given(systems(), st.integers(0, 99))
def test_even_with_no_moves_anneal_is_no_worse_than_any_list_scheduler(system, seed):
    platform, workload = system
    for app in (workload["apps"][0], {"random_dag": {"tasks": 30, "seed": seed}}):
        names = ["heft", "cpop", "peft", {"name": "anneal", "moves": 0}]
        *listed, own = (simulate(platform, app, name).summary["makespan"] for name in names)
        assert own <= min(listed) * (1 + 1e-12)


def test_anneal_is_well_ahead_of_heft_on_a_stream_and_repeats():
    workload = {"apps": ["classic"], "arrivals": poisson(60), "jobs": 60, "capacity": 3}
    heft, first, again = (
        simulate("classic_soc", workload, name) for name in ("heft", "anneal", "anneal")
    )
    assert first.summary["mean_jet"] < 0.85 * heft.summary["mean_jet"]
    assert first.tasks.equals(again.tasks)


def test_optimal_does_not_build_a_model_that_its_limit_cannot_pay_for(monkeypatch):
    monkeypatch.setattr("soc_sim.schedulers.search.optimal._Model", None)
    platform = {"pes": {"a": {"count": 128}}, "interconnect": {"bandwidth": 10}}
    run = simulate(platform, {"random_dag": {"tasks": 100}}, {"name": "optimal", "limit": 1})
    assert run.summary["verdict"].startswith("not proved")
    assert run.check() == []


def test_anneal_moves_work_that_is_stuck_behind_an_overrun():
    """Were the plan kept, one PE would end long before the other with most draws."""
    tasks = {f"t{number}": {"time": 10} for number in range(16)}
    workload = {"apps": [{"app": {"tasks": tasks}}], "noise": {"cv": 0.5}}
    for seed in range(3):
        run = simulate({"pes": {"cpu": {"count": 2}}}, workload, "anneal", seed)
        ends = run.tasks.groupby("resource").finish.max()
        assert run.tasks.start.max() <= ends.min() + 2.5
