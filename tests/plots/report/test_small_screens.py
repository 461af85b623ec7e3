"""Taps, and tables and labels that outgrow the screen."""

import pytest
from playwright.sync_api import expect

from tests.plots.report.pages import plotted
from tests.studies import GAP, study, workload

CASES = ["performance", "conservative", "ondemand", "powersave", "the_last_of_them"]
IN_SIGHT = """cell => {
    cell.scrollIntoView({block: "center", container: "nearest", inline: "nearest"});
    const box = cell.closest(".scroll"), edges = box.getBoundingClientRect();
    return [0, box.scrollWidth].every((left) => {
        box.scrollLeft = left;
        const own = cell.getBoundingClientRect();
        return own.width > 0 && edges.left - 1 <= own.left && own.right <= edges.right + 1;
    });
}"""


@pytest.fixture(scope="module")
def results():
    cases = {name: {GAP: 1 + 10 * n} for n, name in enumerate(CASES)}
    waits = ["mean_latency", "mean_jet", "p50_latency", "p95_latency", "p99_latency", "makespan"]
    return study(
        workload=workload(jobs=60),
        schedulers=["eft", "met", "etf", "random", "round_robin"],
        sweep={"case": cases},
        metrics=[*waits, "throughput", "utilisation", "mean_transfer", "mean_compute"],
        seeds=2,
    )


@pytest.fixture(scope="module")
def report(results):
    return results.report()


def test_a_tap_chooses_the_tasks_job_and_keeps_the_zoom(view, phone):
    page = view(study(workload=workload(jobs=200), schedulers=["eft"], seeds=1))
    page.evaluate("show([100, 200])")
    page.locator("#timeline").scroll_into_view_if_needed()
    bars = page.locator("#timeline .bars .point path").evaluate_all(
        "bars => bars.map(bar => bar.getBoundingClientRect().toJSON())"
    )
    inside = (n for n, bar in enumerate(bars) if bar["left"] > 100 and bar["right"] < 340)
    index = max(inside, key=lambda n: bars[n]["width"])
    job, bar = plotted(page, "timeline", f"data[0].customdata[{index}]"), bars[index]
    finger = {"x": bar["x"] + bar["width"] / 2, "y": bar["y"] + bar["height"] / 2}
    phone.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [finger]})
    phone.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(page.locator("#job")).to_contain_text(f"job {job} of")
    # Long enough for a second click, had the tap been taken for two.
    page.wait_for_timeout(400)
    expect(page.locator("#job-number")).to_have_value(str(job))
    assert plotted(page, "timeline", "layout.xaxis.range") == [100, 200]


def test_a_wide_table_keeps_labels_and_verdicts_in_sight_and_counts_the_rest(view, report):
    page = view(report)
    row, more = page.locator("#comparison tbody tr").first, page.locator("#comparison .more")
    expect(more).to_contain_text("more rows")
    expect(more).to_contain_text("more column")
    for cell in (row.locator("td").first, row.locator("td").nth(1), row.locator("td").last):
        assert cell.inner_text()
        assert cell.evaluate(IN_SIGHT)
    page.locator("#comparison .scroll").evaluate("box => box.scrollTo(1e6, 1e6)")
    expect(more).to_be_empty()


def test_on_a_phone_labels_and_verdicts_get_lines_of_their_own(view, phone, report):
    page = view(report)
    row = page.locator("#comparison tbody tr").first
    assert row.locator("td").last.evaluate(IN_SIGHT)
    label = row.evaluate("row => getComputedStyle(row, '::before').content")
    assert label == f'"performance · {row.locator("td").nth(1).text_content()}"'
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    labels = page.locator("#curves .xtick text").all()
    assert [label.text_content() for label in labels] == CASES
    for label in labels:
        expect(label).to_be_visible()
        box = label.bounding_box()
        assert 0 <= box["x"] <= box["x"] + box["width"] <= 390
