"""Published schedules, DS3's figures and queueing theory."""

import pytest

from soc_sim import simulate
from tests.builders import (
    HEURISTICS,
    RADIO_OPTIMA,
    REFERENCE,
    cpus,
    one_task,
    placements,
    poisson,
    worked_example,
)

# They give the same schedules, and the compiled one gives these long runs many times sooner.
ENGINES = ["compiled", pytest.param("simpy", marks=pytest.mark.deep)]


@pytest.mark.parametrize(
    ("example", "scheduler", "makespan"),
    [
        ("topcuoglu_2002", "heft", 80),
        ("arabnejad_barbosa_2014", "heft", 133),
        ("small_cases/gap_insertion", "heft", 13),
        ("topcuoglu_2002", "deft", 73),
        ("arabnejad_barbosa_2014", "deft", 118),
        ("small_cases/duplication", "deft", 13),
        ("topcuoglu_2002", "cpop", 86),
        ("arabnejad_barbosa_2014", "cpop", 167),
        ("topcuoglu_2002", "peft", 85),
        ("arabnejad_barbosa_2014", "peft", 122),
    ],
)
def test_worked_examples_match_task_by_task(example, scheduler, makespan):
    case, platform, app = worked_example(example)
    expected = case["expected"][scheduler]["schedule"]
    run = simulate(platform, app, scheduler)
    assert run.summary["makespan"] == makespan
    assert placements(run) == {
        (str(row["task"]), f"p{row['pe']}.0"): (row["start"], row["finish"]) for row in expected
    }
    assert run.summary["duplicates"] == sum(row.get("duplicate", False) for row in expected)
    assert run.tasks["duplicate"].sum() == run.summary["duplicates"]


def test_bundled_classic_is_the_published_example():
    assert simulate("classic_soc", "classic", "heft").summary["makespan"] == 80
    assert simulate("classic_soc", "classic", {"name": "heft", "replan": True}).jobs.jet[0] == 80


def test_deft_appends_where_heft_fills_a_gap():
    case, platform, app = worked_example("small_cases/gap_insertion")
    expected = case["expected"]["append_only"]["makespan"]
    assert simulate(platform, app, "deft").summary["makespan"] == expected


@pytest.mark.parametrize("load", [0.5, 0.7])
@pytest.mark.parametrize("engine", ENGINES)
def test_one_pe_matches_m_d_1(load, engine):
    workload = {"apps": [one_task(1)], "arrivals": poisson(1 / load), "jobs": 60_000}
    summary = simulate(cpus(), workload, "eft", trace=False, engine=engine).summary
    assert summary["mean_latency"] == pytest.approx(1 + load / (2 * (1 - load)), rel=0.03)
    assert summary["utilisation"] == pytest.approx(load, rel=0.02)
    assert not summary["overloaded"]


@pytest.mark.parametrize("engine", ENGINES)
def test_one_noisy_pe_matches_m_g_1(engine):
    load, cv = 0.5, 0.8
    workload = {"apps": [one_task(1)], "arrivals": poisson(2), "jobs": 60_000, "noise": {"cv": cv}}
    summary = simulate(cpus(), workload, "random", trace=False, engine=engine).summary
    expected = 1 + load * (1 + cv**2) / (2 * (1 - load))
    assert summary["mean_latency"] == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(("scheduler", "ds3"), [("eft", 155.04), ("etf", 155.20)])
def test_replaying_ds3s_arrivals_gives_its_mean_jet(scheduler, ds3):
    arrivals = {"process": "trace", "file": REFERENCE / "ds3_arrivals.csv"}
    run = simulate("ds3_soc", {"apps": list(RADIO_OPTIMA), "arrivals": arrivals}, scheduler)
    assert run.summary["jobs_completed"] == 300
    assert run.summary["mean_jet"] == pytest.approx(ds3, rel=0.05)
    assert run.check() == []


@pytest.mark.parametrize(("app", "optimum"), RADIO_OPTIMA.items())
def test_no_schedule_without_duplicates_beats_the_optimum(app, optimum):
    summaries = [simulate("ds3_soc", app, name).summary for name in HEURISTICS]
    best = min(summary["makespan"] for summary in summaries if not summary["duplicates"])
    assert optimum <= best <= 1.05 * optimum


def test_masa_soc_adds_and_overrides_kernels():
    tasks = simulate("masa_soc", {"apps": ["wifi_tx"], "jobs": 40}, "random").tasks
    durations = (tasks.finish - tasks.start).groupby([tasks.task, tasks.resource]).max()
    expected = {"a15.0": 118, "a7.0": 150, "acc1.0": 55, "acc2.0": 16, "acc3.0": 50}
    assert durations["ifft_1"].to_dict() == expected
    assert durations["scramble"].to_dict() == {"a15.0": 10, "a7.0": 22, "acc1.0": 8}


@pytest.mark.parametrize(
    ("order", "first"),
    [("rank", "long"), ("finish", "short"), ("shortest", "short"), ("ratio", "picky")],
)
def test_the_simple_orders_over_the_deft_mapper(order, first):
    times = {"long": (9, 30), "short": (1, 1.5), "picky": (2, 20)}
    app = {"tasks": {name: {"time": {"a": a, "b": b}} for name, (a, b) in times.items()}}
    tasks = simulate({"pes": {"a": {}, "b": {}}}, app, {"name": "ready_deft", "order": order}).tasks
    assert tasks.query("resource == 'a.0' and start == 0")["task"].tolist() == [first]
