"""`metrics` may name one application's metric, as `APP.METRIC`."""

import pytest

import soc_sim
from soc_sim.errors import InputError
from soc_sim.plots.drawing import usual_figures
from tests.plots.artists import drawn
from tests.studies import GAP, Broken, chain, study, workload

TAIL = "long.p99_latency"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("apps") / "out"
    return study(out, schedulers=["met", "eft", Broken], metrics=[TAIL, "mean_jet"]).folder


def test_it_is_compared_as_for_that_application_alone(folder):
    results = soc_sim.load_results(folder)
    figures = ["mean", "ci95", "difference"]
    own = results.compare().query("metric == @TAIL and seeds > 0")
    alone = results.compare(by_app=True).query("app == 'long' and metric == 'p99_latency'")
    assert own[figures].to_numpy() == pytest.approx(alone[figures].to_numpy(), nan_ok=True)
    assert set(results.pairwise()["metric"]) == {TAIL}
    assert TAIL not in results.summary


def test_it_leads_the_tables_the_figures_and_the_report(folder):
    results = soc_sim.load_results(folder)
    assert "long: p99 latency (µs)" in (folder / "comparison.md").read_text("utf-8")
    assert (folder / "pairwise.csv").exists()
    assert {f"figures/{TAIL}.png", "figures/decision_time.png"} <= set(dict(usual_figures(results)))
    page = results.report().read_text("utf-8")
    assert "eft has the lowest p99 latency for long" in page
    assert '<select id="metric">\n<option>long: p99 latency (µs)</option>' in page


def test_an_applications_name_is_not_read_as_a_path(tmp_path, with_figures):
    apps = workload(apps=[{"app": chain("../x")}], jobs=3)
    study(tmp_path / "out", workload=apps, metrics=["../x.mean_jet"], seeds=1, trace=False)
    assert [path.parent.name for path in tmp_path.rglob("*x.mean_jet*")] == ["figures"]


def test_plot_takes_one_that_the_experiment_did_not_name():
    results = study(sweep={GAP: [10, 20]}, schedulers=["eft"], seeds=1)
    (line,) = drawn(results.plot_metric(TAIL).axes[0], "means")
    assert list(line.get_ydata()) == list(results.apps.query("app == 'long'")["p99_latency"])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("lnog.p99_latency", "did you mean 'long'"),
        ("long.p99_latancy", "did you mean 'p99_latency'"),
        ("long.makespan", "a figure of the whole run"),
    ],
)
def test_a_wrong_name_is_explained(name, message):
    with pytest.raises(InputError, match=message):
        study(metrics=[name])
