"""The table says what its figures hide."""

import pytest
import yaml

import soc_sim
from soc_sim.study.stored import findings
from soc_sim.study.stored.findings import tables_of
from tests.builders import FAULTS
from tests.studies import study

POOLED = FAULTS / "sizing_hides_app.yaml"
PAUSED = FAULTS / "pause_hides_misses.yaml"


def run(file, **overrides):
    return soc_sim.run(file, overrides=overrides, workers=1)


def test_the_verdict_names_an_application_that_the_pool_hides():
    results = run(POOLED)
    assert list(results.designs.verdict) == ["meets", "meets"]
    assert list(results.designs.best) == [True, False]
    hidden = "camera breaks miss_rate and p99_latency"
    assert list(results.designs.caveat) == [hidden, "camera breaks p99_latency"]
    designs, comparison, *_ = tables_of(results)
    assert designs.rows[0][-1].startswith(f"meets (but {hidden})")
    assert hidden in designs.notes[0]
    worst = comparison.header.index("worst application's miss rate")
    assert [row[worst] for row in comparison.rows] == ["1", "0"]


@pytest.mark.parametrize("name", ["cam.v2.miss_rate", "worst_miss_rate"])
def test_a_constraint_can_single_out_an_application(name):
    experiment = yaml.safe_load(POOLED.read_text().replace("camera", "cam.v2"))
    sizing = {"minimise": "cam.v2.p99_latency", "constraints": {name: 0.01}}
    results = run(experiment | {"sizing": sizing})
    assert list(results.designs.verdict) == [f"breaks {name}", "meets"]
    assert list(results.designs["cam.v2.p99_latency"]) == [90_000, 10_000]
    assert "cam.v2: p99 latency (µs) 10000." in tables_of(results)[0].notes[0]


@pytest.mark.parametrize(
    ("limit", "note"),
    [
        ({"worst_miss_rate": 0.01}, "breaks worst_miss_rate (camera has miss_rate 1)"),
        ({"max_latency": 30_000}, "breaks max_latency (camera has max_latency 90000)"),
    ],
)
def test_a_limit_on_the_worst_application_names_those_that_break_it(limit, note):
    experiment = yaml.safe_load(POOLED.read_text())
    results = run(experiment | {"sizing": {"minimise": "area", "constraints": limit}})
    assert tables_of(results)[0].rows[-1][-1].startswith(note)


def test_cases_of_one_scheduler_get_a_headline_in_the_terminal_and_the_report(cli, tmp_path):
    app = {"name": "a", "tasks": {"t": {"time": 10}}}
    cases = {"plain": {}, "quick": {"platform.pes.p.speed": 2}}
    experiment = {
        "platform": {"pes": {"p": {}}},
        "workload": {"apps": [app]},
        "schedulers": ["eft"],
    }
    (tmp_path / "e.yaml").write_text(yaml.safe_dump(experiment | {"sweep": {"case": cases}}))
    sentence = "Of the 2 cases, quick has the lowest mean JET: 50.0% below plain"
    assert sentence in cli("run", "e.yaml", "--out", "out").out
    assert sentence in soc_sim.load_results("out").report().read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("camra.miss_rate", "application 'camra'.*camera"),
        ("camera.mis_rate", "metric 'mis_rate'.*miss_rate"),
        ("camera.energy", "whole run"),
        ("camera.miss_rate", "'deadline' on 'camera'"),
    ],
)
def test_a_constraint_that_cannot_apply_is_refused(name, words):
    experiment = yaml.safe_load(POOLED.read_text().replace("deadline: 30000, ", ""))
    with pytest.raises(soc_sim.InputError, match=words):
        run(experiment | {"sizing": {"constraints": {name: 1}}})


@pytest.mark.parametrize(("when_full", "misses"), [("pause", 0), ("wait", 0.99)])
def test_pauses_that_moved_deadlines_are_noted(when_full, misses):
    for more in ({}, {"sizing": {"minimise": "miss_rate", "allow_overload": True}}):
        results = run(PAUSED, **{"workload.when_full": when_full}, **more)
        table = tables_of(results)[0]
        assert results.summary["miss_rate"][0] == misses
        assert ("Pauses moved the deadlines" in " ".join(table.notes)) == (when_full == "pause")
        assert "worst application's miss rate" not in table.header


def test_equal_runs_give_no_interval():
    with pytest.warns(soc_sim.InputWarning):
        results = run(FAULTS / "one_pe_type.yaml")
    jets = results.compare().query("metric == 'mean_jet'")
    assert jets[["ci95", "difference_ci95", "within_noise"]].isna().all(axis=None)
    table = tables_of(results)[0]
    assert not any("±" in cell for row in table.rows for cell in row[:-1])
    assert table.notes == ["All 5 seeds gave the same results, so those have no intervals."]


def test_a_steady_scheduler_is_still_paired_with_a_random_one():
    results = study(workload={"apps": [{"random_dag": {}}]}, schedulers=["random", "heft"])
    heft = results.compare().query("metric == 'mean_jet' and scheduler == 'heft'").iloc[0]
    assert heft.isna()["ci95"]
    assert heft["difference_ci95"] > 0


def test_a_run_too_short_to_judge_says_so_everywhere(cli, tmp_path):
    rows = [[time, "a"] for time in range(8)]
    app = {"name": "a", "tasks": {"t": {"time": 10}}}
    workload = {"apps": [app], "arrivals": {"process": "trace", "file": {"rows": rows}}}
    experiment = {"platform": {"pes": {"p": {}}}, "workload": workload, "schedulers": ["eft"]}
    (tmp_path / "e.yaml").write_text(yaml.safe_dump(experiment))
    assert "eft-seed0: too short to tell" in cli("run", "e.yaml", "--out", "out").out
    results = soc_sim.load_results("out")
    assert tables_of(results)[0].rows[0][-1] == "too short to tell"
    page = results.report().read_text("utf-8")
    assert "1 of 1 runs were too short to tell" in page
    assert "were overloaded" not in page
    sized = run(experiment | {"sizing": {"minimise": "mean_jet"}})
    verdict = sized.designs.loc[0, ["verdict", "caveat", "best"]]
    assert list(verdict) == ["too few jobs to tell", "it may not keep up", False]


def test_schedulers_that_never_meet_get_no_column_of_differences():
    cases = {"a": {"schedulers": ["eft"]}, "b": {"schedulers": ["met"]}}
    apart, together = (tables_of(study(**each))[0] for each in ({"sweep": {"case": cases}}, {}))
    for table, paired in ((apart, False), (together, True)):
        assert any(title.startswith("vs ") for title in table.header) == paired
        assert ("paired by seed" in " ".join(table.notes)) == paired


def test_weights_that_training_left_alone_are_called_untrained():
    results = study(schedulers=[{"name": "late_bind", "train": {"iterations": 0}}], seeds=1)
    assert list(results.summary["trained_on"]) == ["nothing"]
    assert (
        tables_of(results)[0].notes[-1].startswith("late_bind: the weights are the untrained ones")
    )


@pytest.mark.parametrize("seeds", [1, 2])
def test_identical_results_are_called_the_same(seeds):
    results = study(schedulers=["eft", {"name": "eft", "label": "twin"}, "met"], seeds=seeds)
    differences = {row[0]: row[2] for row in tables_of(results)[0].rows}
    assert differences["twin"] == "same"
    assert "%" in differences["met"]


def test_a_rise_in_latency_has_a_unit_and_no_exponent():
    rows = [[time, "a"] for time in range(8)]
    app = {"name": "a", "tasks": {"t": {"time": 10_001}}}
    workload = {"apps": [app], "arrivals": {"process": "trace", "file": {"rows": rows}}}
    results = study(platform={"time_unit": "us", "pes": {"p": {}}}, workload=workload, seeds=1)
    assert results.summary["overload"][0].endswith("latency rose from 15001 to 75001 µs")


@pytest.mark.parametrize(("most_rows", "shown"), [(4, True), (3, False)])
def test_tables_by_application_give_way_to_their_csv_when_too_long(monkeypatch, most_rows, shown):
    monkeypatch.setattr(findings, "_MOST_ROWS_BY_APP", most_rows)
    workload = {"apps": ["wifi_tx", "range_detection"], "jobs": 6}
    experiment = {"platform": "ds3_soc", "workload": workload, "schedulers": ["eft", "heft"]}
    tables = {table.title: table for table in tables_of(soc_sim.run(experiment))}
    assert ("Each application" in tables) is shown
    assert ("comparison_by_app.csv" in " ".join(tables["Tails and load"].notes)) is not shown
