"""The chosen job is followed to another run exactly if it has the same arrival and graph there."""

import pytest
from playwright.sync_api import expect

from tests.plots.report.pages import choose_run, type_job
from tests.studies import GAP, chain, cloud_study, study, workload

SAME = {
    "shared": {"platform.interconnect.model": "shared"},
    "noisy": {"workload.noise": {"cv": 0.5}},
    "due": {"workload.apps.0.deadline": 50},
}
OTHER = {
    "slower": {GAP: 11},
    "longer": {"workload.apps": [{"app": chain("only", scale=2)}]},
    "renamed": {"workload.apps": [{"app": chain("another")}]},
}


def follows(page, first, second):
    choose_run(page, first)
    type_job(page, 2)
    choose_run(page, second)
    kept = page.input_value("#job-number") == "2"
    expect(page.locator("#job")).to_contain_text("job 2 of" if kept else "is another job")
    return kept


def test_a_case_that_leaves_the_jobs_alone_keeps_the_job(view):
    jobs = workload(apps=[{"app": chain("only")}], jobs=5)
    cases = {"plain": {}} | SAME | OTHER
    page = view(study(workload=jobs, schedulers=["eft"], sweep={"case": cases}, seeds=2))
    plain = "case=plain-eft-seed0"
    kept = [case for case in SAME | OTHER if follows(page, plain, f"case={case}-eft-seed0")]
    assert kept == list(SAME)
    assert not follows(page, plain, "case=plain-eft-seed1")


def test_another_seed_draws_another_graph_for_the_same_arrival(view):
    app = {"app": {"random_dag": {}}, "seed": "job"}
    jobs = workload(apps=[app], arrivals={"process": "periodic", "gap": 500}, jobs=3)
    page = view(study(workload=jobs, seeds=2))
    assert follows(page, "eft-seed0", "met-seed0")
    assert not follows(page, "eft-seed0", "eft-seed1")


def test_a_paused_source_sends_the_same_jobs_at_other_times(view):
    results = cloud_study(schedulers=["eft", "round_robin"])
    arrivals = [results.run(name).jobs["arrival"][2] for name in ("eft", "round_robin")]
    assert arrivals[0] != pytest.approx(arrivals[1], rel=0.01)
    assert follows(view(results), "eft-seed0", "round_robin-seed0")
