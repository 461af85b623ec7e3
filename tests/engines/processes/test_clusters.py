"""Batches on clusters, against hand calculation, equation 9 and queueing theory."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import soc_sim
from soc_sim import Assign, Duplicate, InputError, Retract, SchedulerError, WakeAt, simulate
from soc_sim.api import scenario_of
from soc_sim.schedulers.search.mopso import pareto_front
from tests.builders import ROOT, examples, poisson, scripted

CLUSTER = {"speed": 1e11, "compute_power": 10, "transfer_power": 0.5}
TASKS = [{"data": 1e8, "cycles": 1e11}, {"data": 2e8, "cycles": 2e11}]
BATCH = {"batches": [{"q1": TASKS}]}
GREEDY = f"{ROOT}/soc_sim/cli/starter/my_scheduler.py:Greedy"


def cloud(clusters=("east",), queues=("q1",), **more):
    links = {queue: {"bandwidth": 1e8} for queue in queues}
    return {"clusters": dict.fromkeys(clusters, CLUSTER), "queues": links, **more}


def generated(queues, clusters, seed=0, **more):
    return {"random_cloud": {"queues": queues, "clusters": clusters, "seed": seed}, **more}


def figures(run):
    return tuple(run.summary[name] for name in ("mean_jet", "energy", "cost"))


@pytest.mark.parametrize(
    ("clusters", "expected"), [(["east"], (8, 63, 13.5)), (["east", "west"], (4, 31.5, 6.75))]
)
def test_the_hand_example(clusters, expected):
    assert figures(simulate(cloud(clusters), BATCH, "round_robin")) == pytest.approx(expected)


def test_the_cost_stays_in_seconds_and_follows_the_objective():
    run = simulate(cloud(time_unit="ms"), BATCH, "eft", objective={"latency": 1, "energy": 0.5})
    assert figures(run) == pytest.approx((8000, 63, 39.5))


def test_fluid_sharing_hands_a_finished_share_on():
    # Both upload at half speed until 2. The second ends its upload at 3, when the first has had
    # the cluster to itself for the 1 s that it needs; it then computes alone until 5.
    run = simulate(cloud(sharing="fluid"), BATCH, "round_robin")
    assert run.tasks[["ready", "finish"]].to_numpy().ravel() == pytest.approx([2, 3, 3, 5])
    assert run.summary["energy"] == pytest.approx(0.5 * (2 + 3) + 10 * (1 + 2))


def test_a_fixed_batch_starts_when_its_last_task_is_placed():
    first = lambda t, pe, view: [Assign(t["q1.0"], pe[1]), WakeAt(5)]  # noqa: E731
    second = lambda t, pe, view: [  # noqa: E731
        Retract(t["q1.0"], pe[1]),
        *(Assign(task, pe[0]) for task in view.jobs[0].tasks),
    ]
    run = simulate(cloud(["east", "west"]), BATCH, scripted(first, second))
    assert (list(run.tasks.start), list(run.tasks.finish)) == ([5, 5], [9, 13])


def test_clusters_refuse_duplicates():
    plan = scripted(lambda t, pe, view: [Assign(t["q1.0"], pe[0]), Duplicate(t["q1.0"], pe[1])])
    with pytest.raises(SchedulerError, match="each task once"):
        simulate(cloud(["east", "west"]), BATCH, plan)


def equation_9(platform, tasks):
    """The paper's equations 1 to 9, term by term."""
    latencies, energy = [], 0
    for task in tasks.itertuples():
        cluster, here = platform.clusters[task.resource], tasks[tasks.resource == task.resource]
        bandwidth = platform.queues[task.queue].to(task.resource) / (here.queue == task.queue).sum()
        upload, compute = task.data / bandwidth, task.cycles / (cluster.speed / len(here))
        latencies.append(upload + compute)
        energy += cluster.transfer_power * upload + cluster.compute_power * compute
    return 0.9 * max(latencies) + 0.1 * energy


@examples(15)
@given(st.integers(1, 5), st.integers(1, 4), st.integers(0, 99))
def test_the_simulated_cost_and_the_vectorised_one_equal_equation_9(queues, clusters, seed):
    system = generated(queues, clusters, seed), {"random_batches": {"count": 2}}
    run, scenario = simulate(*system, "random", seed), scenario_of(*system)
    for job, tasks in run.tasks.groupby("job"):
        chosen = [list(scenario.platform.clusters).index(name) for name in tasks.resource]
        expected = equation_9(scenario.platform, tasks)
        assert run.jobs.cost[job] == pytest.approx(expected, rel=1e-9)
        assert scenario.batch(seed, job).cost([[chosen]] * 2) == pytest.approx(expected, rel=1e-9)
    assert run.summary["cost"] >= run.summary["cost_bound"] * (1 - 1e-9)


def test_a_stream_on_one_cluster_is_a_processor_sharing_queue():
    # M/G/1-PS: the mean latency is E[S] / (1 - load), whatever the spread of S.
    batches = [{"q1": [{"data": 0, "cycles": seconds * 1e11}]} for seconds in (0.2, 0.4, 2.4)]
    workload = {"batches": batches, "arrivals": poisson(2.5), "jobs": 25_000}
    summary = simulate(cloud(sharing="fluid"), workload, "round_robin", trace=False).summary
    assert summary["mean_latency"] == pytest.approx(1 / (1 - 0.4), rel=0.03)


@pytest.mark.parametrize("sharing", ["fixed", "fluid"])
@pytest.mark.parametrize("clusters", [["east"], ["east", "west"]])
def test_unequal_and_empty_queues_work_under_every_scheduler(clusters, sharing):
    platform = cloud(clusters, ["q1", "q2", "q3"], sharing=sharing)
    workload = {"batches": [{"q1": TASKS * 2, "q2": [], "q3": TASKS[:1]}, {"q2": TASKS}]}
    brief = [{"name": "mopso", "iterations": 5}, {"name": "mhdnnl", "train": {"iterations": 2}}]
    for name in ["random", "round_robin", "met", "eft", "etf", "anneal", "optimal", GREEDY, *brief]:
        run = simulate(platform, workload, name)
        assert run.summary["tasks_completed"] == 7
        assert run.check() == []
        assert run.summary["bound_gap"] > -1e-9


def test_searches_against_exhaustive_search():
    system = generated(3, 3), {"random_batches": {"count": 3}}
    every = np.indices((3,) * 12, np.int8).reshape(12, -1).T
    batches = [scenario_of(*system).batch(0, job) for job in range(3)]
    least = np.mean([min(b.cost(part).min() for part in np.array_split(every, 9)) for b in batches])
    runs = {name: simulate(*system, name).summary for name in ("optimal", "anneal", "mopso")}
    assert runs["optimal"]["proved"]
    assert runs["optimal"]["cost"] == pytest.approx(least)
    assert runs["anneal"]["cost"] <= 1.005 * least
    assert runs["mopso"]["cost"] <= 1.06 * least


def test_exact_search_does_not_lean_on_its_first_guess(monkeypatch):
    system = generated(2, 3), {"random_batches": {"count": 1}}
    every = list(itertools.product(range(3), repeat=8))
    monkeypatch.setattr("soc_sim.schedulers.search.optimal.default_moves", lambda batch: 0)
    found = simulate(*system, "optimal").summary["cost"]
    assert found == pytest.approx(scenario_of(*system).batch(0, 0).cost(every).min())
    cut_short = simulate(*system, {"name": "optimal", "limit": 1e-7}).summary
    assert not cut_short["proved"]
    assert cut_short["cost"] * (1 - cut_short["optimality_gap"]) <= found < cut_short["cost"]


def test_the_swarm_finds_a_whole_known_front():
    def evaluate(choices):
        waste = np.abs(choices[:, 1:] - 2).sum(1)
        return np.column_stack([choices[:, 0] + waste, 9 - choices[:, 0] + waste]).astype(float)

    front = pareto_front(evaluate, np.array([10, 5, 5, 5]), np.random.default_rng(0), 50, 50, 100)
    assert front.objectives.tolist() == [[n, 9 - n] for n in range(10)]
    small = pareto_front(evaluate, np.array([10, 5, 5, 5]), np.random.default_rng(0), 50, 50, 4)
    assert len(small.objectives) == 4


def test_mopso_stores_its_front_and_runs_the_cheapest_point():
    run = simulate(generated(6, 4), {"random_batches": {"count": 1}}, "mopso")
    front = run.pareto
    assert len(front) > 1
    assert front.latency.is_monotonic_increasing
    assert front.energy.is_monotonic_decreasing
    assert front.chosen[(0.9 * front.latency + 0.1 * front.energy).idxmin()]
    chosen = front[front.chosen].iloc[0]
    assert figures(run)[:2] == pytest.approx((chosen.latency, chosen.energy))


def test_batches_from_a_spreadsheet(tmp_path):
    file = tmp_path / "tasks.csv"
    file.write_text(
        "Tasks\r\nBatch;Queue;Data;Cycles\r\na;q1;1E8;1e11\r\nb;q1;0;0\r\na;q1;2,0e8;2e11\r\n"
    )
    assert list(simulate(cloud(), {"batches": file}, "eft").jobs.cost) == pytest.approx([13.5, 0])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("speed: 1e11}", "speed: 0}", ":3: .*above 0"),
        (", west: 1e8", "", ":6: .*no link to cluster 'west'"),
        ("- q1", "- q2", ":9: .*did you mean 'q1'|:9: .*choose from q1"),
        ("[eft]", "[heft]", ":10: 'heft' cannot schedule on clusters"),
        (
            "  batches",
            "  arrivals: {process: periodic, gap: 1}\n  jobs: 2\n  batches",
            ":8: .*fluid",
        ),
        ("[{data: 1, cycles: 1}]", "[]", ":9: .*1 to 200,000 tasks"),
    ],
)
def test_bad_clusters_are_refused_with_the_line(tmp_path, old, new, message):
    text = (
        "platform:\n  clusters:\n    east: {speed: 1e11}\n    west: {speed: 2e11}\n  queues:\n"
        "    q1: {bandwidth: {east: 1e8, west: 1e8}}\nworkload:\n  batches:\n"
        "    - q1: [{data: 1, cycles: 1}]\nschedulers: [eft]\n"
    )
    Path(tmp_path, "e.yaml").write_text(text.replace(old, new))
    with pytest.raises(InputError, match=message):
        soc_sim.run(tmp_path / "e.yaml")


def test_a_cluster_study_sweeps_checks_and_reproduces(cli):
    changes = ["schedulers=[round_robin, eft]", "sweep.platform.random_cloud.clusters=[2, 6]"]
    assert cli("run", "cloud_batches", "--out", "out", *(f"--set={c}" for c in changes)).status == 0
    assert cli("check", "out").status == 0
    results = soc_sim.load_results("out")
    assert results.summary.cost.equals(soc_sim.run("out/manifest.json").summary.cost)
    costs = results.compare().query("metric == 'cost' and scheduler == 'eft'")
    assert costs["mean"].is_monotonic_decreasing
    assert (costs.difference < 0).all()


def test_the_pareto_front_is_in_the_platforms_unit():
    run = simulate(cloud(("east", "west"), time_unit="ms"), BATCH, "mopso")
    assert list(run.pareto.query("chosen")["latency"]) == [4000]


def test_a_cluster_with_no_power_gets_a_warning():
    platform = {**cloud(), "clusters": {"east": CLUSTER, "west": {"speed": 1e11}}}
    with pytest.warns(soc_sim.InputWarning, match="no energy for west"):
        simulate(platform, BATCH, "eft")
