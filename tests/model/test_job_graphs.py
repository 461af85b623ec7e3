"""A graph for every job, one set of keys, redrawn costs, mixes and relative deadlines."""

import random
import warnings
from statistics import fmean

import networkx as nx
import numpy as np
import pytest

import soc_sim
from benchmarks.scenarios import contended_system, with_costs, with_job_graphs, with_real_time
from soc_sim import InputError, InputWarning
from soc_sim.api import scenario_of
from soc_sim.checker import check_schedule
from soc_sim.model import arrivals
from soc_sim.model.chip import job_graphs
from soc_sim.scheduling.rules import facts

SOC = {"random_soc": {"pes": 3}}
FAMILIES = ["random_dag", "gaussian_elimination", "fft", "fork_join"]
DIAMOND = {
    "name": "diamond",
    "tasks": {
        "a": {"time": 10},
        "b": {"time": 20, "after": {"a": 1}},
        "c": {"time": 40, "after": {"a": 3}},
        "d": {"time": 10, "after": {"b": 2, "c": 2}},
    },
}


def stream(*apps, jobs=30, **more):
    arrivals = {"process": "poisson", "mean_gap": 150}
    return {"apps": list(apps), "arrivals": arrivals, "jobs": jobs, **more}


def fresh(family="random_dag", **keys):
    return {"generated": {"family": family, "tasks": {"from": 5, "to": 20}, "seed": "job", **keys}}


class Watcher(soc_sim.Rule):
    def decide(self, events, view):
        vars(self).setdefault("_graphs", {}).update((job.id, job.graph) for job in view.jobs)
        return super().decide(events, view)


def graphs_met(workload, seed=0, platform=SOC, **options):
    soc_sim.simulate(platform, workload, watcher := Watcher(**options), seed)
    return [graph for _, graph in sorted(watcher._graphs.items())]


def contents(graphs):
    return [(graph.task_names, graph.parents, graph.times) for graph in graphs]


def critical_path(graph):
    dag = nx.DiGraph()
    for task, times in enumerate(graph.times):
        dag.add_edge((task, "in"), (task, "out"), weight=min(times))
        dag.add_edges_from((((p, "out"), (task, "in")) for p, _ in graph.parents[task]), weight=0)
    return nx.dag_longest_path_length(dag)


@pytest.mark.parametrize("family", FAMILIES)
def test_each_job_has_its_own_graph_which_only_the_seed_changes(family, monkeypatch):
    workload = stream(fresh(family))
    met = contents(graphs_met(workload))
    assert len(set(met)) == 30
    assert len({len(names) for names, _, _ in met}) > 1
    assert not set(met) & set(contents(graphs_met(workload, seed=1)))
    monkeypatch.setattr(arrivals, "TASKS_IN_A_BLOCK", 50)
    busier = workload | {"arrivals": {"process": "periodic", "gap": 9}, "capacity": 2}
    assert contents(graphs_met(busier, when="admitted")) == met


@pytest.mark.parametrize(
    ("family", "tasks", "own"),
    [
        ("random_dag", 17, {"tasks": 17}),
        ("fft", 27, {"points": 4}),
        ("fft", 28, {"points": 8}),
        ("fft", 1, {"points": 2}),
        ("gaussian_elimination", 20, {"size": 6}),
        ("gaussian_elimination", 50, {"size": 10}),
        ("fork_join", 20, {"width": 18}),
    ],
)
def test_one_set_of_keys_gives_the_familys_nearest_size(family, tasks, own):
    keys = {"ccr": 2, "seed": 3}
    general, by_name = (
        {"generated": {"family": family, "tasks": tasks, **keys}},
        {family: own | keys},
    )
    assert contents(scenario_of(SOC, general).graphs) == contents(scenario_of(SOC, by_name).graphs)


def test_drawn_costs_have_the_stated_means_and_ranges():
    platform = {"random_soc": {"pes": 3, "bandwidth": 4}}
    graphs = graphs_met(stream(fresh(ccr=2, heterogeneity=1, mean_time=5), jobs=300), 0, platform)
    times = np.concatenate([graph.times for graph in graphs])
    volumes = [volume for graph in graphs for edges in graph.parents for _, volume in edges]
    assert times.mean() == pytest.approx(5, rel=0.02)
    assert fmean(volumes) / 4 == pytest.approx(2 * 5, rel=0.02)
    assert 2.7 < (times.max(1) / times.min(1)).max() < 1.01 * 1.5 / 0.5
    assert {len(graph.times) for graph in graphs} == set(range(5, 21))


def test_ratios_and_deadlines_go_by_each_jobs_own_graph():
    workload = stream(fresh() | {"deadline": {"critical_path": 2}}, DIAMOND, warmup={"jobs": 5})
    graphs, run = graphs_met(workload), soc_sim.simulate(SOC, workload, "eft")
    jobs, paths = run.jobs, np.array(list(map(critical_path, graphs)))
    serial = np.array([np.sum(graph.times, 0).min() for graph in graphs])
    assert run.summary["slr"] == pytest.approx((jobs["jet"] / paths)[5:].mean())
    assert run.summary["speedup"] == pytest.approx(serial[5:].sum() / jobs["jet"][5:].sum())
    assert paths[5:].mean() <= run.summary["jet_bound"] <= run.summary["mean_jet"]
    due = np.where(jobs["app"] == "diamond", np.nan, 2 * paths)
    assert np.allclose(jobs["deadline"] - jobs["arrival"], due, equal_nan=True)
    names = run.tasks.groupby("job")["task"].agg(tuple)
    assert list(names) == [graph.task_names for graph in graphs]


def test_a_job_that_ends_long_after_it_was_drawn_keeps_its_yardsticks(monkeypatch):
    workload = stream(fresh(), DIAMOND)
    usual = soc_sim.simulate(SOC, workload, "eft").summary
    monkeypatch.setattr(job_graphs, "_MOST_REMEMBERED_JOBS", 4)
    forgetful = soc_sim.simulate(SOC, workload, "eft").summary
    for name in ("slr", "speedup", "jet_bound", "makespan_bound"):
        assert forgetful[name] == usual[name]


def test_a_relative_deadline_stays_when_the_run_times_are_scaled():
    workload = {"apps": [DIAMOND | {"deadline": {"critical_path": 1.5}}], "time_scale": 2}
    jobs = soc_sim.simulate(SOC, workload, "eft").jobs
    assert jobs["deadline"].tolist() == [1.5 * (10 + 40 + 10)]


@pytest.mark.parametrize("links", [[], [{"from": "p0", "to": "p1", "bandwidth": 0.3}]])
def test_a_blocks_tables_are_those_of_its_graphs(links):
    scenario = scenario_of(SOC | {"interconnect": {"links": links}}, stream(fresh(jump=3)))
    (block,) = scenario.for_seed(0).draw_graphs(np.arange(20), np.zeros(20, int))
    apart = [
        type(g)(**{f: getattr(g, f) for f in g.__dataclass_fields__ if f != "drawn_in"})
        for g in block.graphs
    ]
    for table in (*facts.FIXED_OF_TASK.values(), *facts.FIXED_OF_PE.values()):
        assert np.array_equal(table(block), np.concatenate(list(map(table, apart))))


@pytest.mark.parametrize("number", range(40))
def test_random_streams_pass_the_checker_and_keep_their_bounds(number):
    rng = random.Random(number)
    system = contended_system(rng, 8)
    system = with_real_time(rng, system) if number % 2 else system
    system = with_job_graphs(rng, with_costs(rng, system) if number % 3 else system)
    with warnings.catch_warnings(action="ignore"):
        run = soc_sim.simulate(*system, rng.choice(["heft", "late_bind", "deft", "edf"]), number)
    assert run.check() == []
    assert not run.summary["jet_bound"] > run.summary["mean_jet"] * (1 + 1e-9)
    assert not run.summary["makespan_bound"] > run.summary["makespan"] * (1 + 1e-9)


def test_the_checker_holds_each_job_to_its_own_graph():
    workload = stream(fresh("fft", tasks=15), jobs=2)
    run = soc_sim.simulate(SOC, workload, "eft")
    for seed, is_legal in ((0, True), (1, False)):
        inputs = scenario_of(SOC, workload).checker_inputs(seed, 2)
        assert (check_schedule(tasks=run.tasks, jobs=run.jobs, **inputs) == []) == is_legal


def test_a_ccr_scales_a_written_applications_volumes_in_proportion():
    platform = {"pes": {"cpu": {"count": 2, "speed": 2}}, "interconnect": {"bandwidth": 5}}
    (graph,) = scenario_of(platform, {"apps": [{"app": DIAMOND, "ccr": 0.5}]}).graphs
    # The mean task takes 10 here, so the mean edge must carry 0.5 * 10 * 5.
    assert graph.parents == ((), ((0, 12.5),), ((0, 37.5),), ((1, 25), (2, 25)))
    assert graph.times[0] == (5, 5)


def test_a_ccr_gives_volumes_to_edges_that_have_none():
    app = {"tasks": {"a": {"time": 4}, "b": {"time": 4, "count": 400, "after": "a"}}}
    (graph,) = scenario_of(SOC, {"apps": [{"app": app, "ccr": 3}]}).graphs
    assert fmean(volume for _, volume in graph.children[0]) == pytest.approx(12, rel=0.04)


def test_heterogeneity_redraws_general_times_around_their_mean():
    platform = {"pes": {"slow": {}, "fast": {"speed": 2}, "dsp": {"accelerator": True}}}
    app = {"time_unit": "ms", "tasks": {"t": {"time": {"slow": 6, "fast": 1, "dsp": 0.5}}}}
    platform["time_unit"] = "us"

    def times(**keys):
        workload = stream({"app": app, **keys}, jobs=500)
        return np.array([graph.times[0] for graph in graphs_met(workload, 0, platform)])

    assert (times(heterogeneity=0) == [3500, 3500, 500]).all()
    drawn = times(heterogeneity=1, seed="job")
    assert drawn.mean(0) == pytest.approx([3500, 3500, 500], rel=0.04)
    assert drawn.min(0) == pytest.approx([1750, 1750, 500], rel=0.04)
    assert len(np.unique(times(heterogeneity=1, seed="run"), axis=0)) == 1
    app["tasks"]["t"]["time"] = 6
    assert (times(heterogeneity=0) == [6000, 3000, np.inf]).all()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "flows").mkdir()
    for name, time in (("g1", 1), ("g2", 2), ("g10", 4)):
        text = f"tasks: {{a: {{time: {time}}}, b: {{time: {time}, after: {{a: 7}}}}}}"
        (tmp_path / "flows" / f"{name}.yaml").write_text(text)
    return tmp_path / "flows"


def test_a_folder_is_a_mix_that_shares_its_weight(folder):
    workload = stream({"app": str(folder), "weight": 3}, DIAMOND, jobs=3000)
    shares = soc_sim.simulate(SOC, workload, "eft").jobs["app"].value_counts(normalize=True)
    assert shares.to_dict() == pytest.approx(
        dict.fromkeys(["g1", "g2", "g10", "diamond"], 0.25), abs=0.03
    )


def test_a_sweep_reaches_every_file_of_a_mix_and_the_results_need_no_folder(folder, tmp_path):
    experiment = {
        "platform": SOC,
        "workload": stream(f"{folder}/", jobs=20, arrivals={"process": "periodic", "gap": 99}),
        "schedulers": ["round_robin"],
        "sweep": {"workload.apps.0.ccr": [1, 3]},
    }
    soc_sim.run(experiment, tmp_path / "out", workers=1)
    folder.rename(tmp_path / "gone")
    results = soc_sim.load_results(tmp_path / "out")
    assert results.apps["mean_transfer"].tolist() == pytest.approx([1, 2, 4, 3, 6, 12])
    assert results.run(results.summary["run"].iloc[1]).check() == []


def test_any_key_of_a_platform_stands_beside_random_soc():
    keys = {"interconnect": {"model": "shared"}, "pes": {"p1": {"speed": 2}, "dsp": {}}}
    platform = scenario_of({"random_soc": {"pes": 2, "bandwidth": 3}, **keys}, DIAMOND).platform
    assert (platform.interconnect.model, platform.interconnect.bandwidth) == ("shared", 3)
    assert {name: kind.speed for name, kind in platform.pes.items()} == {"p0": 1, "p1": 2, "dsp": 1}


SPREAD = {"tasks": {"t": {"time": {"min": 1, "max": 2}}}}


@pytest.mark.parametrize(
    ("workload", "scheduler", "message"),
    [
        (stream(fresh(tasks={"from": 9, "to": 3})), "eft", "swap them"),
        (stream(fresh("fftt")), "eft", "did you mean 'fft'"),
        (stream(fresh(tasks=200_000, density=1)), "eft", "edges"),
        (stream(fresh(ccr=1) | {"ccr": 2}), "eft", "has its own 'ccr'"),
        (stream({"app": DIAMOND, "seed": "job"}), "eft", "nothing to draw"),
        (stream({"app": SPREAD, "heterogeneity": 1}), "eft", "bounds or samples"),
        (stream({"app": [DIAMOND, SPREAD], "period": 5}), "eft", "cannot have one 'period'"),
        (stream(fresh(), chains={"c": ["random_dag.t3"]}), "eft", "sizes differ"),
        (stream(fresh()), {"name": "table", "from": "heft"}, "one table cannot serve"),
    ],
)
def test_bad_input_names_its_cause(workload, scheduler, message):
    with pytest.raises(InputError, match=message):
        soc_sim.simulate(SOC, workload, scheduler)


@pytest.mark.parametrize(
    ("app", "message"),
    [
        (fresh("fft", density=0.5), "'density' has no effect without 'family: random_dag'"),
        ({"app": DIAMOND, "ccr": 1, "seed": "job"}, "'seed' has no effect"),
        ({"app": SPREAD, "ccr": 1}, "sends no data"),
    ],
)
def test_an_idle_key_gets_a_warning(app, message):
    with pytest.warns(InputWarning, match=message):
        scenario_of(SOC, stream(app))


def test_a_generated_ccr_on_very_fast_pes_gets_a_warning():
    platform = {"pes": {"cpu": {"count": 2, "speed": 100}}, "interconnect": {"bandwidth": 1}}
    with pytest.warns(InputWarning, match="the true ratio is about 200"):
        scenario_of(platform, stream(fresh(ccr=2)))


def test_a_slip_in_a_mix_is_reported_once(folder):
    with pytest.raises(InputError) as caught:
        scenario_of(SOC, stream({"app": [DIAMOND, str(folder)], "heterogeneity": 2}))
    assert str(caught.value).count("below 2") == 1
