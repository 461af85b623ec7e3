import numpy as np
import pandas as pd
import pytest

from soc_sim.plots.timeline import strips
from soc_sim.plots.timeline.strips import Signal
from tests.plots.artists import drawn, spans, words
from tests.studies import hot_platform, hot_study

pytestmark = pytest.mark.filterwarnings("error")


def test_bins_keep_the_area_and_a_peak_of_one_instant():
    rows = pd.DataFrame({"start": range(1000), "finish": range(1, 1001), "watts": [1, 2] * 500})
    rows.loc[617, "watts"] = 90
    times, low, mean, high = Signal.steps(rows, "watts").envelope((-5, 2000), 7)
    assert (len(times), low.min(), high.max()) == (14, 1, 90)
    assert mean[1:] @ np.diff(times) == pytest.approx(rows["watts"].sum())


def test_a_window_cuts_a_ramp_where_it_crosses():
    rows = pd.DataFrame({"start": [0, 10], "finish": [10, 20], "celsius": [40, 20]})
    times, _, mean, _ = Signal.ramps(rows, "celsius", 30).envelope((5, 15), 9)
    assert (list(times), list(mean)) == ([5, 10, 10, 15], [35, 40, 40, 30])


@pytest.mark.parametrize(("jobs", "pieces"), [(8, 500), (30, 10)])
def test_strips_show_the_peaks_and_the_limits_on_the_lanes_time_axis(jobs, pieces, monkeypatch):
    monkeypatch.setattr(strips, "_MOST_PIECES", pieces)
    run = hot_study(jobs, schedulers=["eft"]).run("eft")
    window = (0, run.summary["window_end"])
    _, clock, power, heat = run.plot_timeline(window=window).axes
    peaks = (1000, run.summary["peak_power"], run.summary["peak_temperature"])
    for axes, peak in zip((clock, power, heat), peaks, strict=True):
        (line,) = drawn(axes, "signal")
        bands = [band.get_paths()[0].vertices[:, 1].max() for band in drawn(axes, "range")]
        assert max([*line.get_ydata(), *bands]) == pytest.approx(peak)
        assert bool(bands) == (pieces == 10)
        assert peak < axes.get_ylim()[1]
        assert len(line.get_xdata()) <= 2 * pieces
        assert axes.get_xlim() == window
    assert [line.get_ydata()[0] for line in drawn(power, "limit")] == [5.5]
    assert "trip 45 °C, trip 50 °C" in words(heat.figure)


def test_the_shaded_time_is_the_throttled_time(hot):
    run = hot.run("eft")
    end = run.summary["window_end"]
    heat = run.plot_timeline(window=(0, end)).axes[-1]
    shaded = sum(finish - start for _, start, finish in spans(heat, "throttled"))
    assert 0 < shaded == pytest.approx(end * run.summary["throttled_share"])


def test_many_clocks_without_heat_in_a_window_after_the_run():
    chip = hot_platform(cap=None, count=7, per_clock=1, throttle={}) | {"thermal": None}
    figure = hot_study(platform=chip, schedulers=["eft"]).plot_timeline(window=(1e6, 2e6))
    assert [axes.get_ylabel().split()[-1] for axes in figure.axes[1:]] == ["(MHz)"] * 4 + ["(W)"]
    assert "4 of 7 clocks" in words(figure)
