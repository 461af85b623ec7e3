"""The choice of points, with a formula in place of simulations."""

from soc_sim.comparison.designs import Merit
from soc_sim.formats.axes import RangeAxis
from soc_sim.formats.tree import Place, from_python
from soc_sim.study.design_search import explore


def test_a_long_search_repeats_no_point_and_reaches_the_edge_of_the_constraint():
    place, asked = Place("test"), []
    axes = [RangeAxis(name, from_python({"from": 0, "to": 19}, place), place) for name in "xy"]

    def judge(points):
        asked.extend(points)
        return [Merit(max(0, 7 - x) + max(0, 12 - y), x + y) for x, y in points]

    tried = explore(axes, {}, 135, 0, judge)
    assert len(asked) == len(set(asked)) == 135
    assert min(tried, key=tried.get) == (7, 12)
