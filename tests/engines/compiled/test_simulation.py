"""The compiled engine gives what SimPy does, task by task and column by column."""

import random

import pytest

import soc_sim
from benchmarks.equivalence import RULES, differences
from benchmarks.scenarios import random_system
from soc_sim import InputError, simulate
from soc_sim.plots.figures import decision_time
from soc_sim.schedulers.heuristics.heft import Heft
from tests.builders import cpus, one_task, poisson
from tests.studies import study

pytestmark = pytest.mark.filterwarnings("ignore::soc_sim.errors.InputWarning")


@pytest.mark.parametrize("first", range(0, 600, 200))
def test_the_engines_agree_on_random_scenarios(first):
    assert [found for number in range(first, first + 200) for found in differences(number)] == []


def test_the_engines_agree_on_real_time_systems():
    assert [found for number in range(240) for found in differences(number, real_time=True)] == []


def test_the_engines_agree_on_set_up_memory_and_the_shared_bus():
    found = (differences(number, costs=True, real_time=number % 2) for number in range(240))
    assert list(filter(None, found)) == []


def test_the_engines_agree_where_jobs_draw_their_own_graphs():
    found = (differences(n, graphs=True, real_time=n % 3 == 0, costs=n % 7 < 3) for n in range(150))
    assert list(filter(None, found)) == []


def test_the_open_jobs_of_late_binding_count_by_application_and_not_by_graph():
    assert differences(625, graphs=True, costs=True, drawn_rule=6) == []


def test_a_question_keeps_its_facts_until_it_is_checked(monkeypatch):
    """A decision that asked nothing once changed them, and the check then raised a false alarm."""
    monkeypatch.setattr("soc_sim.results.record.ROWS_IN_A_PART", 11)
    workload = {"apps": ["classic"], "arrivals": {"process": "poisson", "mean_gap": 30}, "jobs": 40}
    entry = {"name": "late_bind", "crowded_time": 1, "loaded_time": 1}
    for seed in range(20):
        runs = (
            simulate("classic_soc", workload, entry, seed, engine=e) for e in ("simpy", "compiled")
        )
        assert len({run.summary["mean_jet"] for run in runs}) == 1


@pytest.mark.parametrize(
    "rule", [pytest.param(n, marks=[pytest.mark.deep] * (n >= 12)) for n in range(60)]
)
def test_the_engines_agree_on_random_rules(rule):
    scenarios = range(30 * rule, 30 * rule + 30)
    found = (differences(n, drawn_rule=rule, real_time=n % 2, costs=n % 3 == 0) for n in scenarios)
    assert list(filter(None, found)) == []


def test_they_agree_on_long_queues_and_across_parts_and_blocks(monkeypatch):
    monkeypatch.setattr("soc_sim.results.record.ROWS_IN_A_PART", 50)
    monkeypatch.setattr("soc_sim.engines.compiled.feeding._JOBS_IN_A_BLOCK", 7)
    found = (differences(n, jobs=150, real_time=30 <= n < 45, costs=n >= 42) for n in range(50))
    assert list(filter(None, found)) == []


@pytest.mark.parametrize("name", RULES)
def test_compiled_traces_pass_the_checker(name):
    for seed in range(15):
        run = simulate(*random_system(random.Random(seed), 12), name, seed, engine="compiled")
        assert (run.summary["engine"], run.check()) == ("compiled", [])


class Subclass(Heft):
    def decide(self, events, view):
        return super().decide(events, view)


@pytest.mark.parametrize(
    ("platform", "workload", "scheduler", "words"),
    [
        (cpus(2, model="shared", bandwidth=1, mesh={"columns": 2}), one_task(1), "eft", "mesh"),
        ({"random_cloud": {}}, {"random_batches": {}}, "eft", "clusters"),
        (cpus(), one_task(1), "deft", "'deft'.*not a Rule"),
        (cpus(), one_task(1), Subclass, "its own 'decide'"),
        (cpus(), one_task(1), {"name": "heft", "replan": True}, "'replan'"),
    ],
)
def test_what_is_uncovered_is_named(platform, workload, scheduler, words):
    with pytest.raises(InputError, match=words):
        simulate(platform, workload, scheduler, engine="compiled")
    experiment = {"platform": platform, "schedulers": [scheduler], "engine": "compiled"}
    with pytest.raises(InputError, match=words):
        soc_sim.run(
            {**experiment, "workload": {"apps": [workload]} if "tasks" in workload else workload}
        )


def test_auto_compiles_what_it_can_of_a_large_study_and_nothing_of_a_small_one(monkeypatch):
    monkeypatch.setattr("soc_sim.engines.choice._WORTH_COMPILING_TASKS", 180)
    assert set(study(schedulers=["eft", "deft"], seeds=2).summary.engine) == {"simpy"}
    results = study(schedulers=["eft", "deft"], seeds=3)
    assert list(results.summary.engine) == ["compiled"] * 3 + ["simpy"] * 3
    compared = results.compare().set_index(["scheduler", "metric"])["difference"]
    assert compared.notna()["deft", "mean_jet"]
    assert compared.isna()["deft", "decision_seconds"]


def test_decision_times_of_two_engines_are_shown_apart(monkeypatch, tmp_path):
    monkeypatch.setattr("soc_sim.engines.choice._WORTH_COMPILING_TASKS", 1)
    results = study(tmp_path, schedulers=["eft", "deft"], metrics=["mean_jet", "decision_seconds"])
    titles = [axes.get_title("left") for axes in decision_time.draw(results, size=None).axes]
    assert titles == ["engine: compiled", "engine: simpy"]
    assert "come from two engines" in (tmp_path / "comparison.md").read_text()


def test_auto_keeps_a_very_wide_etf_on_simpy(monkeypatch):
    monkeypatch.setattr("soc_sim.engines.choice._WORTH_COMPILING_TASKS", 1)
    burst = {"apps": [one_task(1)], "jobs": 5001}
    assert simulate(cpus(), burst, "etf").summary["engine"] == "simpy"
    assert (
        simulate(cpus(), {**burst, "arrivals": poisson(2)}, "etf").summary["engine"] == "compiled"
    )


def test_the_engines_agree_on_a_gap_that_an_early_finish_opens_in_a_long_queue():
    assert differences(2661) == []
