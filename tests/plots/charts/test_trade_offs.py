from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.text import Text

from soc_sim.plots.charts.study_runs import StudyRuns
from soc_sim.plots.figures.designs import design_front
from tests.plots.artists import drawn

RUNS = StudyRuns(pd.DataFrame({"scheduler": ["eft"], "status": "ok", "seed": 0}), [])


def panel_of(places, limit=None):
    designs = pd.DataFrame(places, columns=["across", "latency"])
    names = [f"{n}, 2, eft" for n in designs.index]
    designs = designs.assign(name=names, energy=1.0, meets=True, pareto=True)
    figure = design_front(RUNS, designs.assign(best=designs.index == 0), [], ("x", "y"), [], limit)
    figure.draw_without_rendering()
    return figure.axes[0]


def test_close_designs_are_named_clear_of_each_other_and_of_the_rings():
    places = [(10 + 0.12 * n, 100 + 4 * (n % 3)) for n in range(7)] + [(7, 130), (14, 70)]
    axes = panel_of(places)
    boxes = [Text.get_window_extent(label) for label in drawn(axes, "label")]
    assert len(boxes) == len(places)
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    ring = 5.7 * axes.figure.dpi / 72
    centres = axes.transData.transform(places)
    assert not any(box.padded(ring).count_contains(centres) for box in boxes)


def test_names_keep_off_the_limit():
    axes = panel_of([(1, 100), (2, 96), (3, 50)], limit=100)
    _, line = axes.transData.transform((1, 100))
    assert not any(Text.get_window_extent(name).containsy(line) for name in drawn(axes, "label"))


def test_the_best_is_named_in_the_middle_of_a_crowd():
    axes = panel_of([(0.5, 1.5), *np.random.default_rng(0).uniform((0, 1), (1, 2), (3_000, 2))])
    assert [label.get_text() for label in drawn(axes, "label")] == ["0, 2, eft"]
