import pytest
from playwright.sync_api import expect

from soc_sim.errors import InputWarning
from tests.plots.report.pages import plotted
from tests.studies import GAP, chain, study, workload

COUNT = "platform.pes.acc.count"
RARE = {"process": "periodic", "gap": 100}
CPUS = "platform.pes.<i>cpu</i>.count"


def sized(sizing):
    """Four jobs of 10 µs share the accelerators, so the last ends at 40, 20, 20 or 10 µs."""
    return study(
        platform={"time_unit": "us", "pes": {"acc": {"area": 2}}},
        workload={"apps": [{"name": "radar", "tasks": {"t": {"time": 10}}}], "jobs": 4},
        schedulers=["eft"],
        seeds=1,
        sweep={COUNT: [1, 2, 3, 4]},
        sizing=sizing,
    )


def colour_of(page, verdict):
    remark = page.locator("#comparison .remark", has_text=verdict).first
    return remark.evaluate("cell => getComputedStyle(cell).color")


@pytest.mark.parametrize(
    ("sizing", "wish", "best"),
    [
        ({"constraints": {"max_latency": 25}}, "lowest area", 2),
        ({"maximise": COUNT, "constraints": {"radar.max_latency": 25}}, "highest acc PEs", 4),
    ],
)
def test_the_goal_the_limits_and_the_best_design_stand_out(view, sizing, wish, best):
    page = view(sized(sizing))
    expect(page.locator("#headline")).to_contain_text(f"The best design has the {wish}")
    expect(page.locator("#headline")).to_contain_text("worst latency (µs) at most 25.")
    assert colour_of(page, "meets") != colour_of(page, "breaks")
    expect(page.locator("#comparison tr.best td:first-child")).to_have_text(str(best))
    assert f"acc PEs: {best}" in page.locator("#run option:checked").inner_text()

    assert plotted(page, "curves", "data[0].y") == [40, 20, 20, 10]
    assert plotted(page, "curves", "layout.shapes.map(line => line.y0)") == [25]
    expect(page.locator("#curves")).to_contain_text("at most 25")


@pytest.fixture(scope="module")
def searched():
    return search(25)


@pytest.fixture(scope="module")
def report(searched):
    return searched.report()


def search(limit, budget=15):
    return study(
        platform={"time_unit": "us", "pes": {"acc": {"area": 2}, "<i>cpu</i>": {"area": 3}}},
        workload={"apps": [{"name": "radar", "tasks": {"t": {"time": 10}}}], "jobs": 12},
        schedulers=["eft"],
        seeds=1,
        sweep={COUNT: {"from": 1, "to": 8}, CPUS: {"from": 0, "to": 4}},
        sizing={"constraints": {"max_latency": limit}, "search": {"budget": budget}},
    )


def test_a_search_opens_on_its_best_design_and_admits_its_extent(view, searched, report):
    page = view(report, works=None)
    (best,) = searched.designs[searched.designs["best"]].to_dict("records")
    name = f"acc PEs: {best[COUNT]}, <i>cpu</i> PEs: {best[CPUS]}"
    expect(page.locator("#answer")).to_contain_text(f"The best found is {name}, eft.")
    expect(page.locator("#answer")).to_contain_text("tried 15 of 40 points")
    assert page.locator("#jobs option:checked").inner_text() == name


def test_a_search_shows_every_design_against_the_objective(view, searched, report):
    page, designs = view(report, works=None), searched.designs
    dots, key = plotted(page, "curves", "data.filter(trace => trace.name)")
    assert (key["showlegend"], key["marker"]["symbol"]) == (True, "circle")
    assert dots["mode"] == "markers"
    assert (dots["x"], dots["y"]) == (list(designs["area"]), list(designs["max_latency"]))
    hollow = [symbol.endswith("-open") for symbol in dots["marker"]["symbol"]]
    assert hollow == list(designs["verdict"] != "meets")
    assert all("&lt;i&gt;cpu" in text for text in dots["hovertext"])
    (mark,) = plotted(page, "curves", "layout.annotations")
    assert [[mark["x"], mark["y"]]] == designs[designs["best"]][
        ["area", "max_latency"]
    ].values.tolist()


def test_curves_of_a_search_point_to_the_report(searched):
    with pytest.warns(InputWarning, match="no grid.*sets max_latency against the objective"):
        searched.plot_metric("max_latency")


def test_the_answer_keeps_its_caveat():
    # The pooled mean lies between those of the short and the long jobs.
    sizing = {"minimise": "mean_jet", "constraints": {"mean_latency": 9}}
    flow = workload(arrivals=RARE)
    page = study(schedulers=["eft"], workload=flow, seeds=10, sizing=sizing, trace=False).report()
    assert "The best is eft, but long breaks mean_latency." in page.read_text("utf-8")


def test_a_search_that_finds_nothing_says_so(view):
    expect(view(search(5, budget=4)).locator("#answer")).to_contain_text(
        "No design that was tried meets"
    )


def test_a_share_and_its_interval_stay_between_zero_and_one(view):
    flow = workload(apps=[{"app": chain("short"), "deadline": 8}], jobs=10)
    sizing = {"minimise": "mean_jet", "constraints": {"miss_rate": 0.5}}
    results = study(
        workload=flow,
        schedulers=["eft"],
        seeds=2,
        sweep={GAP: [4, 6, 30]},
        sizing=sizing,
        trace=False,
    )
    assert results.compare().query("metric == 'miss_rate'").eval("mean + ci95").max() > 1
    page = view(results)
    line = plotted(page, "curves", "data[0]")
    tops = map(sum, zip(line["y"], line["error_y"]["array"], strict=True))
    assert max(tops) == pytest.approx(1)
    assert plotted(page, "curves", "layout.yaxis.range") == pytest.approx([0, 1])
