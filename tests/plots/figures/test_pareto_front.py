import pytest

from soc_sim.plots import drawing
from tests.plots.artists import drawn
from tests.studies import cloud_study, powered_study

pytestmark = pytest.mark.filterwarnings("error")


def test_the_front_is_the_first_jobs_beside_every_schedulers_result():
    results = cloud_study(count=2, time_unit="ms", schedulers=["round_robin", "mopso"])
    axes = results.plot_metric("pareto_front").axes[0]
    front = results.run("mopso").pareto.query("job == 0").sort_values("latency")
    points = front[["latency", "energy"]].to_numpy()
    assert drawn(axes, "front")[0].get_xydata() == pytest.approx(points)
    assert drawn(axes, "chosen")[0].get_xydata() == pytest.approx(points[front["chosen"]])
    for dot, name in zip(drawn(axes, "achieved"), ("round_robin", "mopso"), strict=True):
        assert list(dot.get_xydata()[0]) == list(results.run(name).jobs.loc[0, ["jet", "energy"]])
    assert axes.get_xlabel() == "JET (ms)"


def test_a_front_on_pes_is_in_the_platforms_unit():
    results = powered_study(jobs=1, schedulers=["mopso"])
    axes = results.plot_metric("pareto_front").axes[0]
    assert {"figures/pareto_front.png", "figures/power.png"} <= set(
        dict(drawing.usual_figures(results))
    )
    job = results.run("mopso").jobs.iloc[0]
    assert axes.get_ylabel() == "energy of the job (µJ)"
    chosen = drawn(axes, "chosen")[0].get_xydata()[0]
    assert list(chosen) == pytest.approx([job["jet"], 1e6 * job["energy"]])
