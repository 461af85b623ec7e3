"""No picture shows a swept path as the experiment's file spells it."""

import re

import pytest

from soc_sim.api import outputs
from soc_sim.comparison.settings import Settings
from soc_sim.plots.drawing import usual_figures
from tests.plots.artists import words
from tests.studies import GAP, chain, hot_platform, study, workload

COUNT = "platform.pes.little.count"
RAW = re.compile(r"mean_gap|\.count|a\+b")


@pytest.fixture(scope="module")
def results():
    platform = hot_platform()
    platform["pes"] = {name: pe | {"area": 1} for name, pe in platform["pes"].items()}
    picky = {"name": "b", "tasks": {"only": {"time": {"little": 5}}}}
    return study(
        platform=platform,
        workload=workload(jobs=8),
        sweep={"workload.apps": [[chain("a"), picky]], GAP: [20, 40], COUNT: [0, 1, 2]},
        sizing={"constraints": {"mean_latency": 50}},
        metrics=["mean_jet"],
        seeds=1,
    )


def test_figures_have_words_and_units(results):
    texts = {name: words(figure) for name, figure in usual_figures(results)}
    assert [name for name, text in texts.items() if RAW.search(text)] == []
    gap, count = results.designs.query("best")[[GAP, COUNT]].iloc[0]
    best = f"applications: a and b, mean arrival gap: {gap} µs, little PEs: {count}"
    assert best in texts["timeline.png"]
    assert "Labels give little PEs, scheduler." in texts["figures/designs.png"]


def test_so_do_the_reports_run_menu_and_infeasible_list(results):
    page = results.report().read_text("utf-8")
    point = "applications: a and b, mean arrival gap: 40 µs, little PEs:"
    assert f"<strong>{point} 0</strong>" in page
    assert f">eft ({point} 2)</option>" in page


def test_so_does_the_note_on_pooled_settings():
    pooled = study(sweep={GAP: [20, 40]}, pool=[GAP], seeds=1)
    assert "2 values of mean arrival gap" in words(pooled.plot_metric("mean_jet"))


def test_so_do_the_titles_of_learning_curves(tmp_path, monkeypatch):
    titles, draw_curves = [], outputs.draw_curves

    def watched(curves, *others):
        titles.extend(curves)
        draw_curves(curves, *others)

    monkeypatch.setattr(outputs, "draw_curves", watched)
    tuned = {"name": "late_bind", "train": {"iterations": 1, "jobs": 5, "population": 4}}
    study(tmp_path, schedulers=[tuned], sweep={GAP: [20, 40]}, seeds=1, metrics=["mean_jet"])
    assert titles == ["mean arrival gap: 20 µs", "mean arrival gap: 40 µs"]


@pytest.mark.parametrize(
    ("path", "values", "title"),
    [
        ("workload.apps", ["classic+r2+r3", "classic"], "applications: classic, r2 and r3"),
        ("workload.apps", ["classic+second+third+fourth", "classic"], "applications: 4"),
        ("workload.apps", ["c+++go", "c++"], "applications: c++ and go"),
        ("platform.pes.big.governor", [800, "ondemand"], "governor: 800 MHz"),
        ("platform.pes.big.governor", ["ondemand", 800], "governor: ondemand"),
        ("schedulers.mine.rate", [0.5], "rate: 0.5"),
        ("case", ["a+b_c"], "a+b_c"),
    ],
)
def test_a_value_in_words(path, values, title):
    assert Settings({path: values}).title({path: values[0]}, "us") == title


def test_an_entry_that_goes_by_its_number_says_what_it_is():
    point = {"workload.apps.0.ccr": 1, "workload.apps.1.ccr": 5, "platform.pes.2.count": 3}
    settings = Settings({path: [value] for path, value in point.items()})
    assert settings.title(point, "us") == "app 0 CCR: 1, app 1 CCR: 5, 2 PEs: 3"
