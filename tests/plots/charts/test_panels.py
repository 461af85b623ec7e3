import pytest

from soc_sim.plots.charts.panels import FRONT, MOST_SCATTERS
from tests.plots.artists import drawn
from tests.studies import GAP, hot_study


@pytest.fixture(scope="module")
def wide():
    return hot_study(jobs=5, sweep={GAP: list(range(20, 21 + MOST_SCATTERS))})


@pytest.mark.parametrize("name", ["decision_time", "energy_latency"])
def test_scatters_share_their_front_and_their_room(wide, name, monkeypatch):
    monkeypatch.setitem(FRONT, "color", "#123456")
    panels = wide.plot_metric(name).axes
    assert [drawn(axes, "front")[0].get_color() for axes in panels] == ["#123456"] * MOST_SCATTERS
