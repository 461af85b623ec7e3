"""A latency's parts name what truly held the job up."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import soc_sim
from soc_sim import simulate
from tests.builders import EVERY_HEURISTIC, FAULTS, examples, systems

PARTS = ["resource_wait", "transfer", "compute"]


def test_waiting_to_be_assigned_is_no_transfer():
    run = soc_sim.run(FAULTS / "wrong_chain.yaml", workers=1).run("etf")
    assert run.jobs.loc[0, PARTS].tolist() == [0, 1, 1010]
    assert list(run.tasks.query("critical").task) == ["slow", "join"]


@pytest.mark.parametrize(
    ("model", "parts"), [("ideal", [40, 0, 1010]), ("shared", [40, 1005, 1010])]
)
def test_under_overhead_the_parent_that_made_it_ready_decides(model, parts):
    # With ideal transfers the early parent's data comes last, at 1,035, but before the assignment.
    platform = {"pes": {"cpu": {}, "npu": {}}, "interconnect": {"model": model, "bandwidth": 1}}
    tasks = {
        "slow": {"time": {"cpu": 1000}},
        "fast": {"time": {"npu": 10}},
        "join": {"time": {"cpu": 10}, "after": {"slow": 0, "fast": 1005}},
    }
    run = simulate(platform, {"tasks": tasks}, {"name": "eft", "overhead": {"decision": 20}})
    assert run.jobs.loc[0, PARTS].tolist() == parts


@pytest.mark.parametrize("scheduler", EVERY_HEURISTIC, ids=str)
@examples(5)
@given(systems(), st.sampled_from(["ideal", "shared"]), st.sampled_from([0, 2]), st.booleans())
def test_transfers_never_exceed_what_the_edges_can_take(scheduler, system, model, overhead, sends):
    platform, workload = system
    platform["interconnect"] = {"model": model, "bandwidth": 1, "latency": 0.5 * sends}
    for app in workload["apps"]:
        for task in app["tasks"].values():
            task["after"] = list(task["after"])
    entry = scheduler if isinstance(scheduler, dict) else {"name": scheduler}
    run = simulate(
        platform, {**workload, "noise": {"cv": 0.5}}, {**entry, "overhead": {"task": overhead}}
    )
    assert set(run.tasks.transfer) <= {0, 0.5 * sends}
    chain = run.tasks.query("critical")
    for _, steps in chain.sort_values(["start", "finish"]).groupby("job"):
        assert (
            steps.start.to_numpy()[1:] >= (steps.finish + steps.transfer.shift(-1))[:-1] - 1e-9
        ).all()


def test_the_checker_accepts_a_transfer_cancelled_at_a_tiny_share_of_its_volume():
    assert soc_sim.run(FAULTS / "checker_false_alarm.yaml", workers=1).run("deft").check() == []
