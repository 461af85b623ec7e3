"""What a reader comes to the report for, all asked of one study in which much goes wrong."""

import pytest
from playwright.sync_api import expect

from tests.plots.report.pages import choose_run, plotted, type_job
from tests.studies import GAP, Broken, chain, study, workload

COUNT = "platform.pes.slow.count"
FIRST, SECOND = (f"a_name_that_is_much_too_long_{n}_to_fit_into_any_legend" for n in (1, 2))


@pytest.fixture(scope="module")
def results():
    picky = {"name": "picky", "tasks": {"only": {"time": {"slow": 5}}}}
    apps = [{"app": chain("long", scale=2), "deadline": 18}, {"app": picky}]
    schedulers = [Broken, {"name": "random", "label": FIRST}, {"name": "eft", "label": SECOND}]
    return study(
        workload=workload(apps=apps, jobs=60, capacity=4, when_full="drop", warmup={"jobs": 5}),
        schedulers=schedulers,
        sweep={COUNT: [0, 1, 2, 3], GAP: [6, 900]},
        metrics=["mean_latency", "miss_rate"],
        seeds=2,
    )


@pytest.fixture(scope="module")
def report(results):
    return results.report()


def run_of(results, scheduler, seed=0, gap=6):
    runs = results.summary.set_index([COUNT, GAP, "scheduler", "seed"])
    return runs.loc[(2, gap, scheduler, seed), "run"]


def jobs_of(results, scheduler):
    return results.run(run_of(results, scheduler)).jobs.set_index("job")


def listed(page, name):
    return page.locator(f"#{name} button").evaluate_all("all => all.map(one => +one.value)")


def in_view(page, job):
    start, end = plotted(page, "timeline", "layout.xaxis.range")
    return start <= job["arrival"] and job["finish"] <= end


def test_the_page_opens_on_the_best_scheduler(view, report):
    page = view(report, works=None)
    expect(page.locator("#headline")).to_contain_text(f"{SECOND} has the lowest mean latency")
    assert page.locator("#run option:checked").inner_text().startswith(SECOND)


def test_crashes_and_infeasible_points_are_told_apart(view, report):
    page = view(report, works=None)
    for words in ("12 of 48 runs failed", "<i>broken</i> on purpose", "The baseline, Broken,"):
        expect(page.locator("#failed")).to_contain_text(words)
    expect(page.locator("#infeasible")).to_contain_text("12 of 48 runs were infeasible")
    expect(page.locator("#infeasible li").first).to_contain_text(
        "PEs: 0, mean arrival gap: 6 µs, 6"
    )
    expect(page.locator("#curves-note")).to_contain_text("12 of 48 runs, which failed")


def test_the_slowest_jobs_and_missed_deadlines_are_a_click_away(view, results, report):
    page, run = view(report, works="timeline"), run_of(results, FIRST)
    choose_run(page, run)
    jobs = jobs_of(results, FIRST).query("not warmup")
    slowest = jobs["latency"].nlargest(8)
    assert listed(page, "slowest") == list(slowest.index)
    assert listed(page, "missed") == list(jobs["tardiness"].nlargest(8).index)
    miss_rate = results.summary.set_index("run").loc[run, "miss_rate"]
    missed = round(miss_rate * jobs["deadline"].count())
    expect(page.locator("#missed")).to_contain_text(f"{missed} missed deadlines after the warm-up")

    page.click("#slowest button >> nth=0")
    start, end = plotted(page, "timeline", "layout.xaxis.range")
    assert in_view(page, jobs.loc[slowest.index[0]])
    assert end - start < 1.5 * slowest.iloc[0]
    expect(page.locator("#job-number")).to_have_value(str(slowest.index[0]))
    expect(page.locator("#job")).to_contain_text("Its chain is outlined")

    page.click("#everything")
    page.press("#job-number", "Enter")
    assert plotted(page, "timeline", "layout.xaxis.range") == [start, end]

    type_job(page, jobs.query("status == 'dropped'").index[0])
    assert page.inner_text("#job").endswith(" was dropped.")
    type_job(page, 60)
    expect(page.locator("#job")).to_have_text("This run has jobs 0 to 59, and no job 60.")


def test_the_view_follows_a_job_to_other_schedulers_but_not_to_other_jobs(view, results, report):
    page = view(report, works="timeline")
    slow, quick = jobs_of(results, FIRST), jobs_of(results, SECOND)
    job = (slow["latency"] / quick["latency"]).idxmax()
    for other in (run_of(results, FIRST, seed=1), run_of(results, FIRST, gap=900)):
        choose_run(page, run_of(results, SECOND))
        type_job(page, job)
        assert not in_view(page, slow.loc[job])
        choose_run(page, run_of(results, FIRST))
        assert in_view(page, slow.loc[job])
        expect(page.locator("#job")).to_contain_text(f"job {job} of")

        choose_run(page, other)
        expect(page.locator("#job")).to_contain_text(f"its job {job} is another job")
        expect(page.locator("#job-number")).to_have_value("")


def test_a_curve_can_be_read(view, results, report):
    page = view(report, works="metrics")
    assert page.locator("#curves .xtick").all_text_contents() == ["1", "2", "3"]
    first, second = page.locator("#curves .legendtext").all_text_contents()
    assert "_1_" in first
    assert "_2_" in second

    page.locator("#curves .scatterlayer .point").first.hover(force=True)
    means = results.summary.groupby([COUNT, GAP, "scheduler"])["mean_latency"].mean()[1, 6]
    for label, name in ((first, FIRST), (second, SECOND)):
        expect(page.locator("#curves .hovertext")).to_contain_text(f"{label} {means[name]:.4g}")

    page.select_option("#metric", index=1)
    zeros = (results.summary.groupby([COUNT, GAP, "scheduler"])["miss_rate"].mean() == 0).sum()
    page.check("#log")
    expect(page.locator("#curves-note")).to_contain_text(f"leaves out {zeros} means of zero")

    page.click("#curves .legendtoggle >> nth=0")
    page.wait_for_function("() => curves.data[0].visible == 'legendonly'")
    page.select_option("#metric", "makespan (µs)")
    shown = plotted(page, "curves", "data.filter(t => t.name && t.visible === true)")
    assert {trace["name"] for trace in shown} == {second}
    assert first not in shown[0]["hovertext"][0]


def test_on_a_phone_panels_stack_and_a_swipe_scrolls(view, phone, report):
    page = view(report)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    upper, lower = (panel.bounding_box() for panel in page.locator("#curves .nsewdrag").all())
    assert upper["width"] == lower["width"] > 250
    assert upper["y"] + upper["height"] < lower["y"]
    for chart in ("curves", "timeline"):
        axis = page.locator(f"#{chart} .infolayer [class^=x][class$=title]").last.bounding_box()
        assert page.locator(f"#{chart} .legend").bounding_box()["y"] >= axis["y"] + axis["height"]

    for chart in ("curves", "breakdown", "timeline"):
        area = page.locator(f"#{chart} .nsewdrag").first
        area.evaluate("area => area.scrollIntoView({block: 'center'})")
        box, before = area.bounding_box(), page.evaluate("scrollY")
        ranges = plotted(page, chart, "layout.xaxis.range")
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        for step, kind in enumerate(["touchStart", *["touchMove"] * 4]):
            finger = {"x": x + 5 * step, "y": y + 20 * step}
            phone.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
        phone.send("Input.dispatchTouchEvent", {"type": "touchCancel", "touchPoints": []})
        page.wait_for_function(f"() => scrollY < {before - 40}")
        assert plotted(page, chart, "layout.xaxis.range") == ranges


def test_without_a_sweep_the_charts_put_the_best_first(view):
    plain = study(schedulers=["random", "eft", "met"], metrics=["mean_latency"], trace=False)
    means = plain.summary.groupby("scheduler")[["mean_latency", "throughput"]].mean()
    quickest = means["mean_latency"].sort_values()
    assert quickest.index[0] != "random"
    page = view(plain)
    for chart in ("curves", "breakdown"):
        assert plotted(page, chart, "layout.yaxis.ticktext") == list(quickest.index)
    dots = plotted(page, "curves", "data.filter(t => t.name).map(t => [t.y[0], t.name, t.x[0]])")
    assert [name for _, name, _ in sorted(dots)] == list(quickest.index)
    parts = plotted(page, "breakdown", "data.map(part => part.x)")
    assert list(map(sum, zip(*parts, strict=True))) == pytest.approx(list(quickest), rel=1e-4)

    page.select_option("#metric", label="throughput (jobs/µs)")
    rows = plotted(page, "curves", "layout.yaxis.ticktext")
    assert means["throughput"][rows].is_monotonic_decreasing

    assert page.locator("#curves .legendtext").all_text_contents() == rows
    page.click("#curves .legendtoggle >> nth=0")
    expect(page.locator("#curves .scatterlayer .point")).to_have_count(2)
