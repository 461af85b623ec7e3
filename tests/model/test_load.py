"""A `load` in place of a gap."""

import numpy as np
import pytest
from scipy.optimize import linprog

import soc_sim
from benchmarks.common import RADIO_APPS
from soc_sim import InputError, InputWarning
from soc_sim.api import scenario_of

TWO = {"pes": {"cpu": {"count": 2}}}


def task(name, time):
    return {"name": name, "tasks": {"t": {"time": time}}}


def at(load, *apps, process="periodic", jobs=10, **more):
    return {"apps": apps, "arrivals": {"process": process, "load": load, **more}, "jobs": jobs}


@pytest.mark.parametrize("family", ["random_dag", "gaussian_elimination", "fft", "fork_join"])
def test_each_family_keeps_equal_pes_that_busy_on_their_fastest_tasks(family):
    keys = {"family": family, "tasks": {"from": 10, "to": 50}, "ccr": 0, "seed": "job"}
    workload = at(0.7, {"generated": keys}, jobs=8_000)
    run = soc_sim.simulate({"random_soc": {}}, workload, "met", trace=False, engine="compiled")
    assert run.summary["offered_load"] == pytest.approx(0.7, rel=1e-4)
    assert run.summary["utilisation"] == pytest.approx(0.7, rel=0.02)


def test_the_radio_mix_reaches_its_load_by_a_linear_program():
    scenario = scenario_of("ds3_soc", at(0.7, *RADIO_APPS, process="poisson"))
    weights = np.array([entry.weight for entry in scenario.workload.apps])
    rates = weights / weights.sum() / scenario.workload.arrivals.mean_gap
    work = np.concatenate(
        [rate * np.array(g.times) for rate, g in zip(rates, scenario.graphs, strict=True)]
    )
    tasks, pes = np.nonzero(work < np.inf)
    by_task, by_pe = np.eye(len(work))[:, tasks], np.eye(work.shape[1])[:, pes] * work[tasks, pes]
    busiest = linprog(
        np.append(np.zeros(len(tasks)), 1),
        np.c_[by_pe, -np.ones(len(by_pe))],
        np.zeros(len(by_pe)),
        np.c_[by_task, np.zeros(len(by_task))],
        np.ones(len(by_task)),
    )
    assert busiest.fun == pytest.approx(0.7, rel=0.02)


def test_loads_by_hand():
    assert scenario_of(TWO, at(0.5, task("a", 3))).workload.arrivals.gap == 3
    bursts = at(0.5, task("a", 3), process="bursty", burst=4)
    assert scenario_of(TWO, bursts).workload.arrivals.mean_gap == 12
    own = task("b", 1) | {"arrivals": {"process": "periodic", "load": 0.25}, "count": 2}
    workload = scenario_of(TWO, at(0.75, task("a", 3), own)).workload
    assert workload.apps[1].arrivals.gap == 4
    assert workload.arrivals.gap == pytest.approx(3, rel=1e-4)


def test_each_seeds_graph_gets_its_own_gap():
    scenario = scenario_of(TWO, at(0.6, {"random_dag": {"seed": "run", "ccr": 0}}))
    for each in map(scenario.for_seed, range(3)):
        work = sum(times[0] for times in each.graphs[0].times)
        assert work / 2 / each.workload.arrivals.gap == pytest.approx(0.6, rel=1e-4)


def test_clusters_take_a_load():
    platform = {"random_cloud": {}, "sharing": "fluid"}
    workload = {"random_batches": {"count": 5}, "arrivals": {"process": "poisson", "load": 0.4}}
    assert soc_sim.simulate(platform, workload, "eft").summary["offered_load"] == pytest.approx(
        0.4, rel=1e-4
    )


@pytest.mark.parametrize(
    ("workload", "message"),
    [
        (at(0.5, task("a", 0)), "take no time"),
        (at(0.5, task("a", 1), process="at_once"), "'load' goes with 'process: poisson'"),
        (at(0.5, task("a", 1), gap=2), "remove one"),
        (at(0.5, task("a", 1), task("b", 3) | {"period": 2}), "already offer 0.75"),
        (at(0.5, task("a", 1), jobs=None) | {"duration": 1e9}, "more than 100,000,000 jobs"),
    ],
)
def test_a_load_that_cannot_be_worked_out_says_why(workload, message):
    with pytest.raises(InputError, match=message):
        scenario_of(TWO, workload)


def test_a_sizing_warns_that_a_load_grows_with_the_design():
    experiment = {
        "platform": TWO,
        "workload": at(0.5, task("a", 3)),
        "schedulers": ["eft"],
        "sweep": {"platform.pes.cpu.count": [1, 2]},
        "sizing": {"minimise": "platform.pes.cpu.count", "constraints": {"mean_jet": 9}},
    }
    with pytest.warns(InputWarning, match="a larger design more jobs"):
        soc_sim.run(experiment, workers=1)
