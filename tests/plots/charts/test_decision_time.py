from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from soc_sim.plots.charts.study_runs import StudyRuns
from soc_sim.plots.figures.decision_time import quality_against_time
from tests.plots.artists import drawn, words


def figure_of(points, metric="mean_jet", overloaded=()):
    summary = pd.DataFrame(
        {"scheduler": name, "seed": seed, metric: value + seed, "milliseconds": milliseconds}
        for name, (milliseconds, value) in points.items()
        for seed in (-1, 1)
    ).assign(status="ok", time_unit="us", overloaded=lambda rows: rows.scheduler.isin(overloaded))
    return quality_against_time(StudyRuns(summary, []), summary, metric)


def test_a_crowd_of_schedulers_is_named_without_overlap():
    random = np.random.default_rng(0)
    crowd = {f"heuristic_{n}": (random.uniform(0.1, 0.5), random.normal(210, 6)) for n in range(24)}
    points = crowd | {"slow": (150, 170), "poor": (0.07, 340), "learned": (6, 212)}
    figure = figure_of(points)
    figure.draw_without_rendering()
    labels = drawn(figure.axes[0], "label")
    assert sorted(label.get_text() for label in labels) == sorted(points)
    boxes = [Text.get_window_extent(label) for label in labels]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_it_shows_intervals_and_keeps_overload_off_the_front():
    points = {"a": (1, 150), "b": (2, 100), "c": (3, 120), "d": (0.5, 900)}
    figure = figure_of(points, overloaded=["b", "d"])
    (axes,) = figure.axes
    assert drawn(axes, "front")[0].get_xydata().tolist() == [[1, 150], [3, 120]]
    assert drawn(axes, "overloaded")[0].get_xydata().tolist() == [[2, 100]]
    # Student's t for one degree of freedom is 12.706, and the standard error is 1.
    ends = drawn(axes, "interval")[0].get_segments()[0][:, 1]
    assert ends == pytest.approx([150 - 12.706, 150 + 12.706], abs=1e-3)
    assert "Off the top: d (overloaded)." in words(figure)


def test_the_front_rises_where_more_is_better():
    figure = figure_of({"a": (1, 10), "b": (2, 5), "c": (3, 90)}, "throughput")
    assert drawn(figure.axes[0], "front")[0].get_xydata().tolist() == [[1, 10], [3, 90]]


def test_a_share_and_its_interval_stay_between_zero_and_one():
    summary = pd.DataFrame(
        {"scheduler": ["a", "a", "b", "b"], "seed": [0, 1, 0, 1], "miss_rate": [0, 0.9, 0.1, 1]}
    ).assign(status="ok", time_unit="us", overloaded=False, milliseconds=[1, 1, 2, 2])
    (axes,) = quality_against_time(StudyRuns(summary, []), summary, "miss_rate").axes
    assert axes.get_ylim() == (0, 1)
    assert list(drawn(axes, "interval")[0].get_segments()[0][:, 1]) == [0, 1]
