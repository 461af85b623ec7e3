import subprocess
import sys

import pytest
from playwright.sync_api import expect

from soc_sim.plots.report import page as page_of_report
from soc_sim.plots.report import timeline
from soc_sim.plots.style import PALETTE
from tests.plots.report.pages import plotted, point_at_longest_task
from tests.studies import (
    AWKWARD,
    GAP,
    Broken,
    cloud_study,
    hot_study,
    study,
    workload,
)


@pytest.fixture(scope="module")
def swept():
    return study(sweep={GAP: [10, 20]}, seeds=2)


@pytest.fixture(scope="module")
def report(swept, tmp_path_factory):
    return swept.report(tmp_path_factory.mktemp("swept") / "r.html")


def test_the_tables_and_charts_show_the_comparison(view, swept, report):
    page = view(report, works="metrics")
    assert page.locator("#comparison tbody tr").count() == 4
    page.select_option("#metric", "makespan (µs)")
    table = swept.compare().query("metric == 'makespan' and scheduler == 'eft'")
    line = plotted(page, "curves", "data.find(trace => trace.name == 'eft')")
    assert (line["x"], line["marker"]["color"]) == ([10, 20], PALETTE[1])
    assert line["y"] == pytest.approx(list(table["mean"]), rel=1e-5)
    assert line["error_y"]["array"] == pytest.approx(list(table["ci95"]), rel=1e-5)

    page.select_option("#jobs", "long, mean arrival gap: 10 µs")
    rows = swept.apps[swept.apps[GAP] == 10].query("app == 'long' and scheduler == 'eft'")
    parts = plotted(page, "breakdown", "data.map(trace => trace.x[1])")
    assert sum(parts) == pytest.approx(rows["mean_latency"].mean(), rel=1e-5)


def test_the_timeline_follows_the_choice_of_run_and_the_mouse(view, swept, report):
    page = view(report, works="timeline")
    before = plotted(page, "timeline", "data[0].base")
    run = "mean_gap=20-eft-seed1"
    page.select_option("#run", run)
    page.wait_for_selector(f"#timeline[data-run='{run}']")
    starts = plotted(page, "timeline", "data[0].base")
    assert before != starts == pytest.approx(list(swept.run(run).tasks["start"]), abs=1e-3)

    x, y = point_at_longest_task(page)
    expect(page.locator("#timeline .hovertext")).to_contain_text("of long, on")
    page.mouse.click(x, y)
    expect(page.locator("#job")).to_contain_text("waiting for admission +")

    def drag(distance):
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + distance, y, steps=4)
        page.mouse.up()
        return plotted(page, "timeline", "layout.xaxis.range")

    whole = plotted(page, "timeline", "layout.xaxis.range")
    start, end = drag(200)
    assert whole[0] < start < end < start + (whole[1] - whole[0]) / 4
    page.keyboard.down("Shift")
    panned = drag(-100)
    page.keyboard.up("Shift")
    assert panned[0] > start
    assert panned[1] - panned[0] == pytest.approx(end - start)
    page.click("#everything")
    assert plotted(page, "timeline", "layout.xaxis.range") == whole


def bars_of(page, trace):
    bars = plotted(page, "timeline", f"data[{trace}]")
    return [
        (y, base, base + x) for y, base, x in zip(bars["y"], bars["base"], bars["x"], strict=True)
    ]


def test_clusters_get_sub_lanes_and_their_own_words(view):
    results = cloud_study()
    page, tasks = view(results), results.run("eft").tasks
    computing, uploads = bars_of(page, 0), bars_of(page, 1)
    assert [start for _, start, _ in computing] == pytest.approx(list(tasks["ready"]), abs=1e-2)
    assert [start for _, start, _ in uploads] == pytest.approx(list(tasks["start"]), abs=1e-2)
    assert len({(y, start) for y, start, _ in uploads}) == len(tasks)
    legend = page.locator("#timeline .legendtext").all_text_contents()
    assert legend == ["upload (pale)", "computing (dark)"]
    page.mouse.click(*point_at_longest_task(page))
    expect(page.locator("#job")).to_contain_text("waiting for a cluster")
    assert "PE" not in " ".join(page.locator("section").all_text_contents())


def test_a_crowd_on_clusters_is_sampled_and_says_so(view):
    page = view(cloud_study(tasks_per_queue=200, count=1, schedulers=["round_robin"]))
    expect(page.locator("#sampling")).to_have_text("Shows 1 in 4 concurrent tasks.")
    assert len(bars_of(page, 0)) == 150
    assert plotted(page, "timeline", "layout.height") < 750


def test_transfers_lie_below_the_pes(view, on_a_bus):
    page, run = view(on_a_bus), on_a_bus.run("round_robin")
    assert page.locator("#timeline .ytick").all_text_contents()[-1] == "bus"
    places = [y for y, _, _ in bars_of(page, 0)]
    tasks, transfers = places[: len(run.tasks)], places[len(run.tasks) :]
    assert len(transfers) == len(run.transfers)
    assert max(tasks) < min(transfers) < max(transfers)


def test_names_stay_text(view, monkeypatch, awkward):
    monkeypatch.setattr(page_of_report, "MOST_RUNS", 1)
    page = view(awkward)
    assert page.title() == "</title><b>x</b> · soc_sim"
    expect(page.locator("header")).to_contain_text("<script>alert(1)</script>")
    for labels in ("#curves .legendtext", "#curves .xtick", "#timeline .legendtext"):
        assert set(page.locator(labels).all_text_contents()) == set(AWKWARD)
    assert set(AWKWARD) <= set(page.locator("#comparison td").all_text_contents())
    assert "=a_$b$%{x}.1" in page.locator("#timeline .ytick").all_text_contents()
    page.evaluate("Plotly.Fx.hover('timeline', [{curveNumber: 0, pointNumber: 0}])")
    expect(page.locator("#timeline .hovertext")).to_contain_text("<b>x</b>job 0")
    page.evaluate("Plotly.Fx.hover('curves', [{curveNumber: 8, pointNumber: 4}])")
    expect(page.locator("#curves .hovertext")).to_contain_text("platform %{x}● <b>x</b>")
    # Last, since Plotly delays the pointer's own hover, which would replace those above.
    page.mouse.click(*point_at_longest_task(page))
    assert any(f"of {name}:" in page.inner_text("#job") for name in AWKWARD)


def test_failed_overloaded_and_untraced_runs_are_said_plainly(view):
    flood = workload(arrivals={"process": "poisson", "mean_gap": 1}, jobs=300, capacity=2)
    page = view(study(workload=flood, schedulers=[Broken, "eft"], seeds=1, trace=False))
    expect(page.locator("#failed")).to_contain_text("1 of 2 runs failed")
    expect(page.locator("#failed")).to_contain_text("<i>broken</i> on purpose")
    expect(page.locator("#overloaded")).to_contain_text("1 of 2 runs were overloaded")
    expect(page.locator("#curves-note")).to_contain_text("One seed")
    expect(page.locator("#timelines")).to_contain_text("trace: true")
    assert plotted(page, "curves", "data[0].marker.color") == PALETTE[1]


def test_a_report_of_nothing_but_failures(view):
    page = view(study(schedulers=[Broken]))
    expect(page.locator("body")).to_contain_text("No run finished")
    assert page.locator("th").all_text_contents()[1] == "mean JET"


def test_a_long_run_is_cut_and_can_still_be_seen_whole(view, monkeypatch):
    monkeypatch.setattr(page_of_report, "MOST_TASKS", 3_100)
    page = view(study(workload=workload(jobs=1_600), schedulers=["eft"], seeds=1))
    expect(page.locator("#cut")).to_have_text("Shows the first 3,100 of this run's 3,200 tasks.")
    page.click("#everything")
    points = plotted(
        page, "timeline", "data.filter(t => t.mode == 'lines').flatMap(t => t.x).length"
    )
    assert points == 3 * 3_100


def test_a_crowd_of_arrivals_is_thinned_over_the_whole_run_and_says_so(view):
    single = {"name": "single", "tasks": {"only": {"time": 1}}}
    jobs = workload(apps=[single], arrivals={"process": "periodic", "gap": 10}, jobs=3_201)
    page = view(study(workload=jobs, schedulers=["eft"], seeds=1))
    page.click("#everything")
    expect(page.locator("#sampling")).to_have_text("Marks 1 in 2 arrivals.")
    marked = plotted(page, "timeline", "data.find(t => t.mode == 'markers').x")
    assert marked == list(range(0, 32_001, 20))


def test_timelines_give_way_to_the_size_limit(swept, report, tmp_path, monkeypatch):
    limit = report.stat().st_size - 1
    monkeypatch.setattr(page_of_report, "MOST_BYTES", limit)
    monkeypatch.setattr(page_of_report, "_MOST_ROWS", 3)
    text = swept.report(tmp_path / "some.html").read_text("utf-8")
    kept = text.count('class="packed"')
    assert 0 < kept < 8
    assert len(text.encode()) <= limit
    assert f"timelines of {kept} of 8 finished runs" in text
    assert "first 3 of 4 rows" in text


def test_the_command_writes_into_the_folder_unless_told_otherwise(cli, on_a_bus, tmp_path):
    folder = on_a_bus.folder
    assert cli("report", folder).status == 0
    assert cli("report", folder, "-o", "new/r.html").status == 0
    assert (tmp_path / "new/r.html").read_bytes() == (folder / "report.html").read_bytes()
    assert "end it in .html" in cli("report", folder, "-o", "summary.csv").err
    assert "cannot write" in cli("report", folder, "-o", "new/r.html/r.html").err


def test_only_the_report_imports_plotly():
    modules = "soc_sim.api, soc_sim.cli.plot, soc_sim.plots.drawing"
    modules += ", soc_sim.plots.timeline.perfetto"
    code = f"import sys, {modules}; sys.exit('plotly' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_chips_strips_keep_their_peaks_and_zoom_with_the_lanes(view, monkeypatch):
    monkeypatch.setattr(timeline, "_MOST_PIECES", 50)
    results = hot_study(100, schedulers=["eft"])
    run, page = results.summary.iloc[0], view(results)
    page.click("#everything")
    page.wait_for_function(f"() => timeline.layout.xaxis.range[1] > {0.99 * run['makespan']}")
    for axis, peak in (("y2", 1000), ("y3", run["peak_power"]), ("y4", run["peak_temperature"])):
        seen = f"data.filter(t => t.yaxis == '{axis}' && !t.hovertext)"
        lines = plotted(page, "timeline", f"{seen}.map(t => t.y)")
        assert max(map(max, lines)) == pytest.approx(peak, rel=1e-4)
        assert max(map(len, lines)) <= 4 * 50
        assert page.locator(f"#timeline .subplot.x{axis} .js-line").count() == len(lines) + 1
    shapes = plotted(page, "timeline", "layout.shapes.map(shape => shape.name)")
    assert {"throttled", "cap 5.5 W", "trip 45 °C", "trip 50 °C"} <= set(shapes)
    expect(page.locator("#timeline")).to_contain_text("temperature(°C)")


def test_a_flat_stretch_of_a_clock_can_be_read(view):
    results = hot_study(100, schedulers=["eft"])
    page, spans = view(results), results.run("eft").domains
    lowest, highest = spans["mhz"].min(), spans["mhz"].max()
    for mhz in (lowest, highest):
        own = spans[spans["mhz"] == mhz]
        span = own.loc[(own["finish"] - own["start"]).idxmax()]
        page.evaluate("range => show(range)", [span["start"], span["finish"]])
        assert plotted(page, "timeline", "layout.yaxis2.tickvals")[0] == mhz
        strip = page.locator("#timeline .nsewdrag[data-subplot=xy2]")
        low, high = plotted(page, "timeline", "layout.yaxis2.range")
        box = strip.bounding_box()
        place = {"x": box["width"] / 2, "y": box["height"] * (high - mhz) / (high - low)}
        strip.hover(position=place, force=True)
        expect(page.locator("#timeline .hovertext")).to_contain_text(f"{mhz:,.0f} MHz")
