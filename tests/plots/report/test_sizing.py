import pytest
from playwright.sync_api import expect

from tests.plots.report.pages import plotted
from tests.studies import study

COUNT = "platform.pes.acc.count"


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
