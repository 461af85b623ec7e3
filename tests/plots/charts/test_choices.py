"""A metric's figure for a paper: some schedulers, a baseline, a pool and a column's width."""

from itertools import combinations

import pytest
from scipy import stats

from soc_sim import InputError
from soc_sim.plots.charts.curves import metric_figure
from soc_sim.plots.charts.study_runs import StudyRuns
from tests.plots.artists import drawn, words
from tests.plots.charts.test_curves import made_up
from tests.studies import GAP, study

COLUMN = (3.5, 2.4)
SEVEN = ["heft", "peft", "cpop", "eft", "max_min", "late_bind", "lax_tuned"]


def test_differences_are_paired_over_each_seeds_mean(swept):
    figure = swept.plot_metric("mean_jet", only="eft", relative_to="met", pool="capacity")
    (axes,) = figure.axes
    assert axes.get_ylabel() == "mean JET vs met (%)"
    assert "Means over 2 values of capacity and 3 seeds" in words(figure)
    by_seed = swept.summary.groupby(["scheduler", GAP, "seed"])["mean_jet"].mean().unstack()
    gaps, base = by_seed.loc["eft"] - by_seed.loc["met"], by_seed.loc["met"].mean(axis=1)
    tops = gaps.mean(axis=1) + stats.t.ppf(0.975, 2) * gaps.sem(axis=1)
    met, eft = drawn(axes, "means")
    assert list(met.get_ydata()) == [0, 0, 0]
    assert list(eft.get_ydata()) == pytest.approx(list(100 * gaps.mean(axis=1) / base))
    ends = [segment[1, 1] for segment in drawn(axes, "interval")[1].get_segments()]
    assert ends == pytest.approx(list(100 * tops / base))


def test_the_chosen_keep_their_colours_and_take_the_order_given(swept):
    def key(**choice):
        (legend,) = swept.plot_metric("mean_jet", x="arrival_rate", app="long", **choice).legends
        pairs = zip(legend.get_texts(), legend.legend_handles, strict=True)
        return [
            (text.get_text(), line.get_color())
            for text, line in pairs
            if "over" not in text.get_text()
        ]

    assert key(only=["eft", "met"]) == key()[::-1]
    assert key(only=["eft"]) == key()[1:]


def test_an_option_of_a_scheduler_that_is_left_out_gets_no_panels():
    sweep = {GAP: [10, 20, 30], "schedulers.heft.replan": [False, True]}
    results = study(schedulers=["met", "heft"], sweep=sweep, seeds=1, trace=False)
    assert [len(results.plot_metric("slr", only=name).axes) for name in ("met", "heft")] == [1, 2]
    with pytest.raises(InputError, match="an average over replan would mislead"):
        results.plot_metric("slr", pool="replan")


def test_there_is_no_percentage_of_zero():
    def figure(values):
        summary = made_up([1, 2]).assign(mean_jet=values)
        return metric_figure(StudyRuns(summary, ["x"]), "mean_jet", baseline="a")

    assert "Left out: 2 figures where a has 0" in words(figure([0, 0, 1, 1, 2, 2, 3, 3]))
    with pytest.raises(InputError, match="no percentages"):
        figure([0, 0, 1, 1] * 2)


@pytest.mark.parametrize("baseline", [None, "heft"])
@pytest.mark.parametrize("panels", [1, 2, 3])
@pytest.mark.parametrize(
    ("path", "values", "label"),
    [
        ("workload.arrivals.rate", [0.002, 0.003, 0.004], "arrival rate (jobs/µs)"),
        ("workload.arrivals.load", [0.5, 0.7, 0.9], "load"),
        ("workload.apps.0.generated.ccr", [0.1, 1, 10], "CCR"),
    ],
)
def test_seven_schedulers_are_legible_in_a_column(path, values, label, panels, baseline):
    one = made_up(values, SEVEN).rename(columns={"x": path, "mean_jet": "slr"})
    summary = one.loc[one.index.repeat(panels)].reset_index(drop=True)
    summary["family"] = ["fft", "lu", "gauss"][:panels] * len(one)
    figure = metric_figure(StudyRuns(summary, [path, "family"]), "slr", path, COLUMN, baseline)
    figure.draw_without_rendering()
    assert "…" not in words(figure)
    assert figure.axes[0].get_xlabel() == label
    whole = figure.get_tightbbox()
    assert min(whole.x0, whole.y0, COLUMN[0] - whole.x1, COLUMN[1] - whole.y1) >= 0
    boxes = [part.get_window_extent() for part in (*figure.legends, *figure.texts)]
    for axes in figure.axes:
        assert axes.bbox.height / figure.dpi > 0.9
        low, high = axes.get_xlim()
        ticks = [t for t in axes.get_xticklabels() if low <= t.get_position()[0] <= high]
        texts = [t for t in (*ticks, axes.xaxis.label, axes.yaxis.label) if t.get_text()]
        boxes += [text.get_window_extent() for text in texts]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--only", "met"), "--only is for a metric's figure"),
        (("--metric", "power", "--relative-to", "met"), "power takes no choice"),
        (("--metric", "slr", "--only", "mett"), "did you mean 'met'"),
        (("--metric", "slr", "--pool", "capacty"), "did you mean 'capacity'"),
        (("--metric", "slr", "--size", 3.5, 1.5), "average over them with --pool capacity"),
    ],
)
def test_bad_choices(cli, swept, flags, message):
    printed = cli("plot", swept.folder, *flags, "-o", "f.png")
    assert (printed.status, message in printed.err) == (2, True)
